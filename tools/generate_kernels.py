"""Writes a function on vectors for the body and the formulas of each `compiled=True` op.

The code is the table's own, with `xp.f` and `ops.f` turned into `native.scalars.f` or into
another op's function. Whatever depends on the operands' dtype or rank is decided here, for floats.
"""

from __future__ import annotations

import ast
import copy
from pathlib import Path

from tools.table import PACKAGE, Declaration, Module, declarations, read_module

NAMESPACES = ("xp", "ops")
# NumPy's and the table's names for what `native.scalars` calls otherwise.
SPELLINGS = {"abs": "absolute", "true_divide": "divide"}
OPERATORS = {"add": ast.Add, "subtract": ast.Sub, "multiply": ast.Mult, "divide": ast.Div}
HEAD = '''\
"""Written by `python -m tools.generate` from the op table. Change the table."""
import math
from typing import Any
from glassgrad._kernels.native import scalars
from glassgrad._kernels.native.scalars import scalar
'''


class Untranslatable(Exception):
    """Code that has no meaning on vectors."""


def scalar_names() -> list[str]:
    listed = read_module("glassgrad._kernels.native.scalars").definitions["__all__"]
    names: list[str] = ast.literal_eval(ast.unparse(listed))
    return names


def parsed(text: str) -> ast.expr:
    return ast.parse(text, mode="eval").body


def without_namespaces(arguments: list[ast.expr]) -> list[ast.expr]:
    return [a for a in arguments if not (isinstance(a, ast.Name) and a.id in NAMESPACES)]


def definition(module: Module, name: str) -> tuple[Module, ast.AST] | None:
    """Where a global name is defined, if that is in the package."""
    if name in module.definitions:
        return module, module.definitions[name]
    source = module.imports.get(name)
    if isinstance(source, ast.ImportFrom) and (source.module or "").startswith("glassgrad._table."):
        return definition(read_module(str(source.module)), name)
    return None


class Functions:
    """The translated functions, each after those that it calls."""

    def __init__(self) -> None:
        self.ops = {op.name: op for op in declarations()}
        self.scalars = scalar_names()
        self.written: dict[str, str] = {}

    def add(self, name: str, module: Module, function: ast.AST) -> str:
        if name in self.written:
            return name
        if not isinstance(function, (ast.FunctionDef, ast.Lambda)):
            raise Untranslatable(f"`{name}` is not a function")
        function = copy.deepcopy(function)
        parameters = [a.arg for a in function.args.args if a.arg not in NAMESPACES]
        stored = [
            n
            for n in ast.walk(function)
            if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)
        ]
        translator = Translator(self, module, {*parameters, *(n.id for n in stored)})
        body: list[ast.stmt] = (
            function.body if isinstance(function.body, list) else [ast.Return(function.body)]
        )
        lines = [line for s in translator.block(body) for line in ast.unparse(s).splitlines()]
        signature = ", ".join(f"{parameter}: Any" for parameter in parameters)
        self.written[name] = "\n    ".join([f"@scalar\ndef {name}({signature}) -> Any:", *lines])
        return name

    def body_of(self, op: Declaration) -> str:
        return self.add(f"{op.name}_forward", op.module, op.body)


class Translator(ast.NodeTransformer):
    def __init__(self, functions: Functions, module: Module, local_names: set[str]) -> None:
        self.functions, self.module, self.local_names = functions, module, local_names

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        """The statements that can run. Docstrings go, and so do branches for other dtypes."""
        kept: list[ast.stmt] = []
        for statement in statements:
            if isinstance(statement, ast.If):
                test = self.visit(statement.test)
                if isinstance(test, ast.Constant):
                    kept += self.block(statement.body if test.value else statement.orelse)
                else:
                    kept.append(
                        ast.If(test, self.block(statement.body), self.block(statement.orelse))
                    )
            elif isinstance(statement, (ast.Return, ast.Assign, ast.AugAssign)):
                kept.append(ast.fix_missing_locations(self.visit(statement)))
            elif not (
                isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
            ):
                raise Untranslatable(f"`{ast.unparse(statement).splitlines()[0]}`")
            if kept and isinstance(kept[-1], ast.Return):
                break
        return kept

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        test = self.visit(node.test)
        if isinstance(test, ast.Constant):
            chosen: ast.AST = self.visit(node.body if test.value else node.orelse)
            return chosen
        return ast.IfExp(test, self.visit(node.body), self.visit(node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        open_values: list[ast.expr] = []
        for value in map(self.visit, node.values):
            if not isinstance(value, ast.Constant):
                open_values.append(value)
            elif bool(value.value) == isinstance(node.op, ast.Or):
                return value
        if len(open_values) > 1:
            return ast.BoolOp(node.op, open_values)
        return open_values[0] if open_values else ast.Constant(isinstance(node.op, ast.And))

    def _folded(self, node: ast.expr) -> ast.AST:
        """A test of constants alone, as its outcome."""
        self.generic_visit(node)
        if all(
            isinstance(part, ast.Constant)
            for part in ast.iter_child_nodes(node)
            if isinstance(part, ast.expr)
        ):
            return ast.Constant(eval(ast.unparse(node), {}))
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        return self._folded(node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        return self._folded(node) if isinstance(node.op, ast.Not) else self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Pow):
            return self._call("scalars.power", [node.left, node.right])
        return self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        text = ast.unparse(node)
        if text.endswith(".dtype.kind"):
            return ast.Constant("f")
        if node.attr == "ndim":
            return ast.Constant(1)
        if text.startswith("math."):
            return node
        raise Untranslatable(f"`{text}`")

    def visit_Name(self, node: ast.Name) -> ast.AST:
        if node.id in self.local_names:
            return node
        found = definition(self.module, node.id)
        if found is None or not isinstance(found[1], ast.expr):
            raise Untranslatable(f"`{node.id}`")
        value: ast.AST = Translator(self.functions, found[0], set()).visit(copy.deepcopy(found[1]))
        return value

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee, text = node.func, ast.unparse(node.func)
        if node.keywords:
            raise Untranslatable(f"the keyword arguments of `{text}`")
        if isinstance(callee, ast.Attribute) and callee.attr == "astype":
            model = ast.unparse(node.args[0]).removesuffix(".dtype")
            return self._call("scalars.like", [parsed(model), callee.value])
        if text in ("ops.zeros_like", "ops.ones_like"):
            return self._call("scalars.like", [*node.args, ast.Constant(int("ones" in text))])
        if text == "ops.cast":
            return self._call("scalars.like", node.args[::-1])
        if text.endswith((".dtype.type", ".conj")) and node.args:
            same: ast.AST = self.visit(node.args[0])
            return same
        if text.startswith("math."):
            return self._call(text, node.args)
        if isinstance(callee, ast.Name):
            if found := definition(self.module, text):
                name = f"_{found[0].name.rpartition('.')[2]}_{text.lstrip('_')}"
                return self._call(self.functions.add(name, *found), without_namespaces(node.args))
            return self._library_call(text, text, node.args)
        if not isinstance(callee, ast.Attribute):
            raise Untranslatable(f"`{text}`")
        owner = ast.unparse(callee.value)
        if owner == "ops" and SPELLINGS.get(callee.attr, callee.attr) not in self.functions.scalars:
            return self._op_call(callee.attr, node.args)
        is_library = owner in NAMESPACES or owner in self.module.imports
        return self._library_call(
            text, callee.attr, node.args if is_library else [callee.value, *node.args]
        )

    def _call(self, name: str, arguments: list[ast.expr]) -> ast.AST:
        return ast.Call(parsed(name), [self.visit(argument) for argument in arguments], [])

    def _op_call(self, name: str, arguments: list[ast.expr]) -> ast.AST:
        op = self.functions.ops.get(name)
        if op is None or not op.elementwise:
            raise Untranslatable(f"`ops.{name}`")
        defaults = [p.default for p in op.parameters[len(arguments) :] if p.default]
        return self._call(self.functions.body_of(op), [*arguments, *defaults])

    def _library_call(self, text: str, name: str, arguments: list[ast.expr]) -> ast.AST:
        name = SPELLINGS.get(name, name)
        if name in OPERATORS:
            return ast.BinOp(self.visit(arguments[0]), OPERATORS[name](), self.visit(arguments[1]))
        if name == "negative":
            return ast.UnaryOp(ast.USub(), self.visit(arguments[0]))
        if name not in self.functions.scalars:
            raise Untranslatable(f"`{text}`, which `native/scalars.py` lacks")
        return self._call(f"scalars.{name}", arguments)


def kinds_of(op: Declaration, names: list[str]) -> str:
    """A letter for each parameter: an `a`rray of floats, a `m`ask or a `n`umber."""

    def kind(name: str) -> str:
        parameter = op.by_name.get(name)
        if parameter is None or parameter.is_operand:
            return "a"
        return "m" if parameter.is_tensor else "n"

    return "".join(kind(name) for name in names if name not in NAMESPACES)


def kernels_of(op: Declaration, functions: Functions) -> dict[str, str]:
    entries = {op.name: f"({functions.body_of(op)}, {kinds_of(op, list(op.by_name))!r})"}
    for operand, formula in op.formulas.items():
        kinds = kinds_of(op, formula.parameters)
        if len(kinds.replace("n", "")) < 2:
            continue  # It reads the gradient alone, and there is nothing to fuse.
        name, source = f"{op.name}_grad_{operand}", formula.expression
        found = definition(op.module, source.id) if isinstance(source, ast.Name) else None
        entries[name] = f"({functions.add(name, *(found or (op.module, source)))}, {kinds!r})"
    return entries


def files() -> dict[Path, str]:
    functions = Functions()
    entries: dict[str, str] = {}
    for op in declarations():
        if op.literal("compiled", False):
            try:
                entries |= kernels_of(op, functions)
            except Untranslatable as problem:
                raise op.error(f"it is `compiled`, but kernels cannot do {problem}") from None
    listing = "".join(f"{name!r}: {entry}," for name, entry in entries.items())
    table = f"# Each function, and the kinds of its parameters.\nKERNELS = {{{listing}}}\n"
    folder = PACKAGE / "_kernels" / "native" / "generated"
    return {
        folder / "__init__.py": '"""Written by `python -m tools.generate` from the op table."""\n',
        folder / "elementwise.py": "\n".join([HEAD, *functions.written.values(), table]),
    }
