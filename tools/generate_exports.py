"""Writes the list of public functions, and the types of Tensor's methods."""

from __future__ import annotations

import ast
from pathlib import Path

from tools.table import PACKAGE, DeclarationError, declarations, decorator_call, modules_in

HEAD = '"""Written by `python -m tools.generate`: {}."""\n'
SHADOWED = ("bool", "int", "float", "complex", "type", "property")


class Exports:
    def __init__(self) -> None:
        self.functions: dict[str, tuple[str, str]] = {}
        self.methods: dict[str, tuple[str, str]] = {}
        self.modules: set[str] = set()

    def add(self, table: dict[str, tuple[str, str]], name: str, module: str, value: str) -> None:
        if name in table:
            raise DeclarationError(f"`{name}` is exported by both {table[name][0]} and {module}")
        table[name] = module, value
        self.modules.add(module)

    def add_table_ops(self) -> None:
        for op in declarations():
            module = op.module.name.replace(".table.", ".generated.")
            self.modules.add(module)
            for name in op.names:
                if op.is_public:
                    self.add(self.functions, name, module, op.name)
                if op.is_method:
                    self.add(self.methods, name, module, f"{name} = {{}}.{op.name}")
                if op.is_method and op.literal("inplace", False):
                    self.add(self.methods, f"{name}_", module, f"{name}_ = {{}}.{op.name}_")

    def add_decorated(self, module: str, function: ast.FunctionDef | ast.ClassDef) -> None:
        public, method = decorator_call(function, "public"), decorator_call(function, "method")
        for call in filter(None, (public, method)):
            given = {keyword.arg: keyword.value for keyword in call.keywords}
            options = {
                k: ast.literal_eval(v) for k, v in given.items() if not isinstance(v, ast.Name)
            }
            for name in (options.get("name", function.name), *options.get("aliases", ())):
                if call is public:
                    self.add(self.functions, name, module, function.name)
                if options.get("getter") and isinstance(function, ast.FunctionDef):
                    self.add(
                        self.methods, name, module, _property(name, function, "setter" in given)
                    )
                elif call is method or options.get("method"):
                    # Within the import cycle, mypy cannot yet see through the decorator.
                    self.add(self.methods, name, module, _stub(name, _returns(function)))
                if options.get("inplace"):
                    self.add(self.methods, f"{name}_", module, _stub(f"{name}_", "Tensor"))

    def api(self) -> str:
        lines = [HEAD.format("every public function")]
        for module in sorted(m for m in self.modules if "._ops." in m):
            package, _, topic = module.rpartition(".")
            if all(source != module for source, _ in self.functions.values()):
                lines.append(f"from {package} import {topic} as {_alias(module)}  # noqa: F401")
        for name, (module, function) in sorted(self.functions.items()):
            lines.append(f"from {module} import {function}" + f" as {name}" * (name != function))
        return "\n".join([*lines, f"__all__ = {sorted(self.functions)!r}\n"])

    def method_types(self) -> str:
        lines = [
            HEAD.format("the types of Tensor's methods"),
            "from __future__ import annotations\nimport builtins\nfrom typing import TYPE_CHECKING, Any",
            "if TYPE_CHECKING:",
            "    from glassgrad._core.tensor import Tensor",
            "    from glassgrad._graph.node import Node",
        ]
        for module in sorted({module for module, _ in self.methods.values()}):
            package, _, topic = module.rpartition(".")
            lines.append(f"    from {package} import {topic} as {_alias(module)}")
        lines += [
            "class TensorMethods:",
            '    """Empty at run time, when each of these functions is bound where it is defined."""',
            "    __slots__ = ()",
            "    if TYPE_CHECKING:",
        ]
        for _, (module, text) in sorted(self.methods.items()):
            lines += ["        " + line for line in text.format(_alias(module)).splitlines()]
        return "\n".join(lines) + "\n"


def _alias(module: str) -> str:
    return "_" + "_".join(part.strip("_") for part in module.split(".")[-2:])


def _stub(name: str, returns: str) -> str:
    excuse = "  # type: ignore[override]" * (name in ("__eq__", "__ne__"))
    return f"def {name}(self, *args: Any, **kwargs: Any) -> {returns}: ...{excuse}"


def _returns(function: ast.FunctionDef | ast.ClassDef) -> str:
    annotation = getattr(function, "returns", None)
    returns = ast.unparse(annotation) if annotation else "Any"
    parts = [f"builtins.{part}" if part in SHADOWED else part for part in returns.split(" | ")]
    known = all(p in ("Tensor", "Node", "None") or p.startswith("builtins.") for p in parts)
    return " | ".join(parts) if known else "Any"


def _property(name: str, getter: ast.FunctionDef, settable: bool) -> str:
    note = _returns(getter)
    return f"{name}: {note}" if settable else f"@property\ndef {name}(self) -> {note}: ..."


def files() -> dict[Path, str]:
    exports = Exports()
    exports.add_table_ops()
    for module in modules_in(PACKAGE / "_ops") + modules_in(PACKAGE / "_engine"):
        for function in module.tree.body:
            if isinstance(function, (ast.FunctionDef, ast.ClassDef)):
                exports.add_decorated(module.name, function)
    generated = PACKAGE / "_ops" / "generated"
    return {
        generated / "__init__.py": HEAD.format("the code of each op in the table"),
        generated / "api.py": exports.api(),
        PACKAGE / "_core" / "generated" / "__init__.py": HEAD.format(
            "types that upper layers supply"
        ),
        PACKAGE / "_core" / "generated" / "methods.py": exports.method_types(),
    }
