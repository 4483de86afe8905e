"""Reads the op table's declarations from their source."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SOURCE = Path(__file__).resolve().parent.parent / "src"
PACKAGE = SOURCE / "glassgrad"


class DeclarationError(Exception):
    """A declaration that the generator cannot follow."""


@dataclass
class Module:
    name: str
    path: Path
    tree: ast.Module
    definitions: dict[str, ast.AST]
    imports: dict[str, ast.Import | ast.ImportFrom]


@functools.cache
def read_module(name: str) -> Module:
    path = SOURCE.joinpath(*name.split(".")).with_suffix(".py")
    return parse_module(name, path, path.read_text(encoding="utf-8"))


def parse_module(name: str, path: Path, text: str) -> Module:
    tree = ast.parse(text, str(path))
    module = Module(name, path, tree, {}, {})
    for statement in tree.body:
        if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
            module.definitions[statement.name] = statement
        elif isinstance(statement, (ast.Assign, ast.AnnAssign)) and statement.value is not None:
            targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
            for part in (part for target in targets for part in ast.walk(target)):
                if isinstance(part, ast.Name):
                    module.definitions[part.id] = statement.value
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            for alias in statement.names:
                module.imports[alias.asname or alias.name.split(".")[0]] = statement
    return module


def modules_in(folder: Path) -> list[Module]:
    paths = sorted(p for p in folder.rglob("*.py") if p.name != "__init__.py")
    paths = [p for p in paths if "generated" not in p.relative_to(SOURCE).parts]
    return [read_module(".".join(p.relative_to(SOURCE).with_suffix("").parts)) for p in paths]


@dataclass
class Formula:
    """A lambda, or the name of a function, and what it asks for."""

    expression: ast.expr
    parameters: list[str]


@dataclass
class Parameter:
    name: str
    annotation: ast.expr
    default: ast.expr | None

    @property
    def note(self) -> str:
        return ast.unparse(self.annotation)

    @property
    def is_operand(self) -> bool:
        return "Array" in self.note

    @property
    def is_tensor(self) -> bool:
        return any(word in self.note for word in ("Array", "Index", "Mask"))

    @property
    def is_number(self) -> bool:
        kinds = set(self.note.split(" | ")) - {"None"}
        return kinds <= {"bool", "int", "float", "Number"}

    @property
    def is_sequence(self) -> bool:
        return self.is_tensor and "[" in self.note


class Declaration:
    """One `@op(...)` and the body below it."""

    def __init__(self, module: Module, body: ast.FunctionDef, call: ast.Call) -> None:
        self.module, self.body, self.name = module, body, body.name
        self.node_name: str | None = ast.literal_eval(call.args[0])
        self.options = {str(keyword.arg): keyword.value for keyword in call.keywords}
        arguments = body.args.args[1:]
        if body.args.kwonlyargs or body.args.vararg or body.args.posonlyargs:
            raise self.error("a body takes plain parameters only: no `*` or `/`")
        if not any(
            isinstance(s, ast.ImportFrom) and s.module == "__future__" for s in module.tree.body
        ):
            raise self.error("a table module needs `from __future__ import annotations`")
        defaults = [None] * (len(arguments) - len(body.args.defaults)) + list(body.args.defaults)
        self.parameters = [
            Parameter(argument.arg, argument.annotation or ast.Name("Any"), default)
            for argument, default in zip(arguments, defaults)
        ]
        self.by_name = {parameter.name: parameter for parameter in self.parameters}
        operands = [p.name for p in self.parameters if p.is_operand]
        self.formulas = {name: self._formula(name) for name in operands if name in self.options}
        self.joint = self._formula("joint") if "joint" in self.options else None
        self.fused = self._formula("fused") if "fused" in self.options else None
        self.differentiable: tuple[str, ...] = self.literal("differentiable", tuple(self.formulas))
        self.writes: tuple[str, ...] = self.literal("writes", ())
        self.returns_nothing = ast.unparse(body.returns or ast.Name("Any")) == "None"
        self.outputs: tuple[str, ...] = self.literal("outputs", ()) or ("result",)
        self.read_for: dict[str, tuple[str, ...]] = self.literal("read_for", {})
        self.aux: tuple[str, ...] = self.literal("aux", ())
        self.is_public: bool = self.literal("public", True)
        self.is_method: bool = self.literal("method", self.is_public)
        self.names: tuple[str, ...] = (self.name, *self.literal("aliases", ()))
        self.view = self.symbol("view")
        self.elementwise = self.literal("elementwise", self.symbol("jvp") == "ELEMENTWISE")
        if self.node_name and not self.differentiable and self.view != "SELECTS":
            raise self.error("it names a node, but has no formula")
        if not ("form" in self.options or self.elementwise or self.view or self.returns_nothing):
            raise self.error("it does not declare the `form` of its result")

    def error(self, problem: str) -> DeclarationError:
        return DeclarationError(f"{self.module.path}:{self.body.lineno}: {self.name}: {problem}")

    def literal(self, option: str, default: Any) -> Any:
        if option not in self.options:
            return default
        value: ast.AST = self.options[option]
        if isinstance(value, ast.Name):
            value = self.module.definitions.get(value.id, value)
        try:
            return ast.literal_eval(ast.unparse(value))
        except ValueError:
            raise self.error(f"`{option}` must be a literal") from None

    def symbol(self, option: str) -> str | None:
        return ast.unparse(self.options[option]) if option in self.options else None

    def _formula(self, option: str) -> Formula:
        expression = self.options[option]
        found: ast.AST | None = expression
        if isinstance(expression, ast.Name):
            found = self.module.definitions.get(expression.id)
            source = self.module.imports.get(expression.id)
            if found is None and isinstance(source, ast.ImportFrom) and source.module:
                found = read_module(source.module).definitions.get(expression.id)
        if not isinstance(found, (ast.Lambda, ast.FunctionDef)):
            raise self.error(f"`{option}` must be a lambda or the name of a function")
        arguments = found.args.args
        return Formula(expression, [argument.arg for argument in arguments])


def decorator_call(function: ast.FunctionDef | ast.ClassDef, name: str) -> ast.Call | None:
    """The decorator `@name` or `@name(...)` of `function`, as a call."""
    for decorator in function.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        if isinstance(call.func, ast.Name) and call.func.id == name:
            return call
    return None


@functools.cache
def declarations() -> list[Declaration]:
    found: dict[str, Declaration] = {}
    for module in modules_in(PACKAGE / "_table"):
        for body in module.tree.body:
            if isinstance(body, ast.FunctionDef) and (call := decorator_call(body, "op")):
                declaration = Declaration(module, body, call)
                if body.name in found:
                    raise declaration.error(f"{found[body.name].module.name} declares it too")
                found[body.name] = declaration
    return list(found.values())
