"""Finding, in a syntax tree, the PyTorch names that glassgrad lacks."""

from __future__ import annotations

import ast
import functools
import importlib
from collections.abc import Iterator
from types import ModuleType

from glassgrad import _placeholders
from glassgrad._namespace import has_module, load_module, module_behind, module_exists
from glassgrad.compat._hook import COMPANIONS

_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


def missing_names(tree: ast.Module) -> list[tuple[int, str]]:
    """Each (line, dotted name) that the program uses and glassgrad lacks, in order."""
    uses = _uses(tree, {})
    return sorted({(line, missing) for line, name in uses if (missing := first_missing(name))})


def placeholder_names(tree: ast.Module) -> list[tuple[int, str, bool]]:
    """Each (line, dotted name, whether it raises) that the program uses and that only exists."""
    found = {(line, *use) for line, name in _uses(tree, {}) if (use := _placeholder_in(name))}
    # `torch.fx.Tracer` is also a use of `torch.fx`.
    return sorted(
        (line, name, raises)
        for line, name, raises in found
        if not any(at == line and other.startswith(f"{name}.") for at, other, _ in found)
    )


def _placeholder_in(name: str) -> tuple[str, bool] | None:
    root, _, path = name.partition(".")
    if root != "torch" or first_missing(name):
        return None
    kind = _placeholders.KINDS.get(path)
    if kind and kind.startswith("="):
        target = _placeholder_in(f"torch.{kind[1:].replace(':', '.').lstrip('.')}")
        return target and (name, target[1])
    if kind:
        return name, kind not in (_placeholders.IDLE, _placeholders.DECORATOR)
    is_module = path in _placeholders.MODULES and not module_exists(module_behind(path))
    return (name, False) if is_module or path in _placeholders.CONSTANTS else None


@functools.cache
def first_missing(name: str) -> str | None:
    """The shortest prefix of the dotted `name` that does not resolve, if there is one."""
    root, *parts = name.split(".")
    if root != "torch":
        return root if root in COMPANIONS else None
    value: object = importlib.import_module("glassgrad")
    for count, part in enumerate(parts, 1):
        path = ".".join(parts[:count])
        if hasattr(value, part):
            value = getattr(value, part)
        elif has_module(path):
            value = load_module(path)
        elif isinstance(value, (ModuleType, type)):
            return f"torch.{path}"
        else:
            break  # What a function or an instance holds may be set while the program runs.
    return None


def _uses(scope: ast.AST, outer: dict[str, str]) -> Iterator[tuple[int, str]]:
    """The dotted names that `scope` reaches through imports, its own or those in `outer`."""
    nodes = list(_own_nodes(scope))
    local = {node.arg for node in nodes if isinstance(node, ast.arg)}
    local |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    imported = {name: path for name, path in outer.items() if name not in local}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                root = alias.name.partition(".")[0]
                imported[alias.asname or root] = alias.name if alias.asname else root
                yield alias.lineno, alias.name
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            for alias in node.names:
                path = node.module if alias.name == "*" else f"{node.module}.{alias.name}"
                imported[alias.asname or alias.name] = path
                yield alias.lineno, path
    for node in nodes:
        if isinstance(node, _SCOPES):
            yield from _uses(node, imported)
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
            root, *rest = _dotted(node)
            if root in imported:
                yield node.lineno, ".".join([imported[root], *rest])


def _own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Every node in `scope`, but for the insides of the functions that it defines."""
    pending = list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, _SCOPES):
            pending.extend(ast.iter_child_nodes(node))


def _dotted(node: ast.expr) -> list[str]:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return [node.id if isinstance(node, ast.Name) else "", *reversed(parts)]
