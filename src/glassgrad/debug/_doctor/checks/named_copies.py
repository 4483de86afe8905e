"""A write into an indexed copy whose name is never read.

The run shows that it is a copy, and the source that nothing goes on to use it.
"""

from __future__ import annotations

import ast
import linecache

from glassgrad._core.sites import Site, line_number, place, user_frame, user_site
from glassgrad._graph.lost_writes import copied_at
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.check import Args, Check, Outputs
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.source import is_installed
from glassgrad.debug._doctor.values import tensors_in

_SELECTIONS = {"gather", "index_select", "masked_select", "take"}
_FORMS = {"dim", "dtype", "ndim", "numel", "shape", "size"}
_SCOPES = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


class NamedCopies(Check):
    subject = "writes into an indexed copy that is never read"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._judged: set[Site] = set()

    def wants(self, op: Op) -> bool:
        return bool(op.writes)

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        for target in tensors_in(args[:1]):
            made = copied_at(target._storage.owner or target._storage)
            if made is None or is_installed(made) or (site := user_site()) in self._judged:
                return
            self._judged.add(site)
            if made[0] is site[0] and (name := _unread_name(made, site)):
                self.found[place(made)] = Finding(
                    "lost-write",
                    f"The write into {name} is lost",
                    site,
                    f"Indexing with a mask, a list or a tensor made it as a copy at {place(made)}, "
                    "and nothing reads it afterwards.",
                    "Assign to the original through one subscript, as in x[mask, 0] = value.",
                    {"variable": name, "made_at": place(made)},
                )


def _unread_name(made: Site, written: Site) -> str | None:
    """The variable that gets the copy, if all its uses are writes, or lead up to this one."""
    file, first, last = made[0].co_filename, line_number(made), line_number(written)
    if not file.endswith(".py"):
        return None  # Another cell of a notebook may read it.
    scope: ast.AST = ast.parse("".join(linecache.getlines(file)))
    for node in ast.walk(scope):
        if isinstance(node, _SCOPES) and node.lineno <= first <= (node.end_lineno or 0):
            scope = node
    nodes = list(ast.walk(scope))
    name = next(filter(None, (_copy_named(node, first) for node in nodes)), None)
    if name is None or isinstance(scope, ast.ClassDef) or _is_shared(name, scope, nodes):
        return None
    writes = [node for node in nodes if isinstance(node, ast.stmt) and _writes_to(node) == name]
    if not any(node.lineno <= last <= (node.end_lineno or 0) for node in writes):
        return None
    idle: list[ast.AST] = [
        node
        for node in nodes
        if (isinstance(node, ast.Attribute) and node.attr in _FORMS)
        or (isinstance(node, (ast.Compare, ast.BinOp)) and first < node.lineno < last)
    ]
    excused = {part for node in [*writes, *idle] for part in ast.walk(node)}
    uses = (node for node in nodes if isinstance(node, ast.Name) and node.id == name)
    return name if all(isinstance(use.ctx, ast.Store) or use in excused for use in uses) else None


def _is_shared(name: str, scope: ast.AST, nodes: list[ast.AST]) -> bool:
    """Whether code outside the scope can read the variable."""
    if isinstance(scope, ast.Module):
        return user_frame().f_globals.get("__spec__") is not None  # of an imported module
    return any(
        (isinstance(node, (ast.Global, ast.Nonlocal)) and name in node.names)
        or (isinstance(node, ast.Name) and node.id in ("locals", "vars"))
        for node in nodes
    )


def _copy_named(node: ast.AST, line: int) -> str | None:
    match node:
        case ast.Assign([ast.Name(name)], value) if node.lineno <= line <= (node.end_lineno or 0):
            match value:
                case ast.Subscript():
                    return name
                case ast.Call(ast.Attribute(_, method)) if method in _SELECTIONS:
                    return name
    return None


def _writes_to(statement: ast.stmt) -> str | None:
    target: ast.expr | None = None
    match statement:
        case ast.Assign([ast.Subscript() as target]) | ast.AugAssign(target):
            pass
        case ast.Expr(ast.Call(ast.Attribute(target, method))) if method.endswith("_"):
            pass
        case _:
            return None
    while isinstance(target, (ast.Subscript, ast.Attribute)):
        target = target.value
    return target.id if isinstance(target, ast.Name) else None
