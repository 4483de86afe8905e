"""Copies signatures into a stub file, with the imports that their annotations need."""

from __future__ import annotations

import ast
import copy
from collections.abc import Collection
from dataclasses import dataclass, replace

from tools.table import Module, decorator_call

_OUT = ast.parse("Tensor | Sequence[Tensor] | None", mode="eval").body
_IMPORTS = {
    "Any": "from typing import Any",
    "overload": "from typing import overload",
    "Sequence": "from collections.abc import Sequence",
    "Tensor": "from glassgrad._core.tensor import Tensor",
    "builtins": "import builtins",
}


@dataclass(frozen=True)
class Export:
    """A definition in `module`, and what its decorator makes of it."""

    module: Module
    defined_as: str
    gains_out: bool = False
    in_place: bool = False
    getter: bool = False
    setter: bool = False
    static: bool = False

    def as_in_place(self) -> Export:
        return replace(self, in_place=True)

    def signatures(self) -> list[ast.FunctionDef]:
        """Its overloads, or else the definition itself."""
        found = [
            statement
            for statement in self.module.tree.body
            if isinstance(statement, ast.FunctionDef) and statement.name == self.defined_as
        ]
        overloads = [function for function in found if decorator_call(function, "overload")]
        return found[-1:] if self.in_place or not overloads else overloads


class Stub:
    """The scope of a stub. Its `members` may shadow builtins and imports, as `Tensor.int` does."""

    def __init__(self, members: Collection[str]) -> None:
        self._members = members
        self._imports = dict(_IMPORTS)

    def imports(self) -> list[str]:
        # The guard tells mypy to break import cycles here, and not within the layers above.
        ours = [line for line in self._imports.values() if "glassgrad." in line]
        others = [line for line in self._imports.values() if line not in ours]
        guarded = ["if TYPE_CHECKING:", *(f"    {line}" for line in ours)]
        return ["from typing import TYPE_CHECKING", *others, *guarded]

    def define(self, name: str, export: Export, *, as_method: bool = False) -> list[str]:
        signatures = export.signatures()
        lines = []
        for signature in signatures:
            returns = "Tensor" if export.in_place else self._note(signature.returns, export.module)
            if export.setter:
                return [f"{name}: {returns}"]
            lines += ["@staticmethod"] * export.static
            lines += ["@property"] * export.getter + ["@overload"] * (len(signatures) > 1)
            lines.append(
                f"def {name}({self._parameters(signature, export, as_method)}) -> {returns}: ..."
            )
        if name in ("__eq__", "__ne__"):  # Elementwise, so not the bool that `object` promises.
            lines[-1] += "  # type: ignore[override]"
        return lines

    def _parameters(self, function: ast.FunctionDef, export: Export, as_method: bool) -> str:
        arguments = copy.deepcopy(function.args)
        for argument in ast.walk(arguments):
            if isinstance(argument, ast.arg):
                argument.annotation = ast.Name(self._note(argument.annotation, export.module))
        arguments.defaults = [_default(value) for value in arguments.defaults]
        arguments.kw_defaults = [value and _default(value) for value in arguments.kw_defaults]
        if as_method and not export.static:
            (arguments.posonlyargs or arguments.args)[0] = ast.arg("self")
        if export.gains_out:
            arguments.kwonlyargs.append(ast.arg("out", _OUT))
            arguments.kw_defaults.append(ast.Constant(None))
        return ast.unparse(arguments)

    def _note(self, annotation: ast.expr | None, module: Module) -> str:
        note = copy.deepcopy(annotation) or ast.Name("Any")
        for part in ast.walk(note):
            if isinstance(part, ast.Name):
                part.id = self._spelling(part.id, module)
        return ast.unparse(note)

    def _spelling(self, name: str, module: Module) -> str:
        """How the stub says what `module` calls `name`."""
        source = module.imports.get(name)
        if name in _IMPORTS:
            return name
        if name in module.definitions:
            statement = f"from {module.name} import {name}"
        elif source is None:
            return f"builtins.{name}" if name in self._members else name
        else:
            original = next(a.name for a in source.names if (a.asname or a.name) == name)
            origin = f"from {source.module} " if isinstance(source, ast.ImportFrom) else ""
            statement = f"{origin}import {original}"
        while True:
            renamed = statement if statement.endswith(f" {name}") else f"{statement} as {name}"
            if name not in self._members and self._imports.setdefault(name, renamed) == renamed:
                return name
            name = f"_{name}"


def _default(value: ast.expr) -> ast.expr:
    try:
        ast.literal_eval(value)
    except ValueError:
        return ast.Constant(...)
    return value
