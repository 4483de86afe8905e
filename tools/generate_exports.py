"""Writes the list of public functions, and the stubs that give them and Tensor's methods types."""

from __future__ import annotations

import ast
import functools
from pathlib import Path

from tools import generate_ops
from tools.stubs import Export, Stub
from tools.table import (
    PACKAGE,
    DeclarationError,
    Module,
    declarations,
    decorator_call,
    modules_in,
    parse_module,
    read_module,
)

HEAD = '"""Written by `python -m tools.generate`: {}."""\n'
GENERATED = PACKAGE / "_table" / "generated"
API = PACKAGE / "_api" / "generated"
# Where `@public` and `@method` may stand.
LAYERS = ("_functions", "_tensor", "_engine")
# The ops of these topics are imported by the package that uses them.
LOADED_ON_USE = {"glassgrad._table.generated.sparse"}
TENSOR_METHODS = '''\
class TensorMethods:
    """Empty at run time, when `_api/binding.py` attaches the methods. See `methods.pyi`."""

    __slots__ = ()
'''


class Exports:
    def __init__(self) -> None:
        self.functions: dict[str, Export] = {}
        self.methods: dict[str, Export] = {}
        self.modules: set[str] = set()

    def add(self, table: dict[str, Export], name: str, export: Export) -> None:
        if name in table:
            both = f"{table[name].module.name} and {export.module.name}"
            raise DeclarationError(f"`{name}` is exported by both {both}")
        table[name] = export
        self.modules.add(export.module.name)

    def add_table_ops(self) -> None:
        for op in declarations():
            module = _generated_from(op.module.name)
            self.modules.add(module.name)
            for name in (operators := op.literal("operators", ())):
                self.add(self.methods, name, Export(module, operators[0]))
            for name in op.names:
                if op.is_public:
                    self.add(self.functions, name, Export(module, op.name))
                if op.is_method:
                    self.add(self.methods, name, Export(module, op.name))
                if op.is_method and op.literal("inplace", False):
                    self.add(self.methods, f"{name}_", Export(module, f"{op.name}_"))

    def add_decorated(self, module: Module, function: ast.FunctionDef | ast.ClassDef) -> None:
        public, method = decorator_call(function, "public"), decorator_call(function, "method")
        for call in filter(None, (public, method)):
            given = {keyword.arg: keyword.value for keyword in call.keywords}
            options = {
                k: ast.literal_eval(v) for k, v in given.items() if not isinstance(v, ast.Name)
            }
            plain = Export(
                module,
                function.name,
                getter="getter" in given,
                setter="setter" in given,
                static="static" in given,
            )
            for name in (options.get("name", function.name), *options.get("aliases", ())):
                if call is public:
                    export = Export(module, function.name, gains_out=options.get("out", False))
                    self.add(self.functions, name, export)
                if call is method or options.get("method"):
                    self.add(self.methods, name, plain)
                if options.get("inplace"):
                    self.add(self.methods, f"{name}_", plain.as_in_place())

    def names(self) -> list[str]:
        return sorted([*self.functions, *_in_place_functions(), *_foreach_functions()])

    def api(self) -> str:
        lines = [HEAD.format("every public function"), "from glassgrad._api import by_name"]
        imported = {export.module.name for export in self.functions.values()}
        for module in sorted(self.modules - imported - LOADED_ON_USE):
            package, _, topic = module.rpartition(".")
            alias = f"_{package.rpartition('.')[2].lstrip('_')}_{topic}"
            lines.append(f"from {package} import {topic} as {alias}  # noqa: F401")
        lines += [_import(name, export) for name, export in sorted(self.functions.items())]
        return "\n".join(
            [
                *lines,
                "_called_by_name = by_name.functions()",
                "globals().update(_called_by_name)",
                f"__all__ = {sorted(self.functions)!r}",
                "__all__ += _called_by_name\n",
            ]
        )

    def api_types(self) -> str:
        stub = Stub(self.names())
        imports, lines = [], []
        for name, export in sorted(self.functions.items()):
            if export.gains_out:
                lines += stub.define(name, export)
            else:
                imports.append(_import(name, export))
        for name in _in_place_functions():
            lines += stub.define(name, self.methods[name])
        for name in _foreach_functions():
            lines.append(f"def {name}(*args: Any, **kwargs: Any) -> Sequence[Tensor]: ...")
        head = [HEAD.format("the types of the public functions"), *imports, *stub.imports()]
        return "\n".join([*head, f"__all__ = {self.names()!r}", *lines, ""])

    def method_types(self) -> str:
        stub = Stub(self.methods)
        body = [
            f"    {line}"
            for name, export in sorted(self.methods.items())
            for line in stub.define(name, export, as_method=True)
        ]
        head = [HEAD.format("the types of Tensor's methods"), *stub.imports()]
        return "\n".join([*head, "class TensorMethods:", "    __slots__ = ()", *body, ""])


@functools.cache
def _generated_from(table: str) -> Module:
    """The code for a module of the table, as it is about to be written."""
    path = GENERATED / f"{table.rpartition('.')[2]}.py"
    return parse_module(
        table.replace("._table.", "._table.generated."), path, generate_ops.files()[path]
    )


def _import(name: str, export: Export) -> str:
    renaming = f" as {name}" * (name != export.defined_as)
    return f"from {export.module.name} import {export.defined_as}{renaming}"


def _words_in(table: str) -> list[str]:
    """The names that `by_name.py` lists in `table`."""
    parts = ast.walk(read_module("glassgrad._api.by_name").definitions[table])
    return " ".join(str(part.value) for part in parts if isinstance(part, ast.Constant)).split()


def _in_place_functions() -> list[str]:
    return _words_in("_IN_PLACE_FUNCTIONS")


def _foreach_functions() -> list[str]:
    both = [name + suffix for name in _words_in("_WITH_IN_PLACE_FORM") for suffix in ("", "_")]
    return [f"_foreach_{name}" for name in (*both, *_words_in("_OTHERS"))]


def files() -> dict[Path, str]:
    exports = Exports()
    exports.add_table_ops()
    for module in (m for layer in LAYERS for m in modules_in(PACKAGE / layer)):
        for function in module.tree.body:
            if isinstance(function, (ast.FunctionDef, ast.ClassDef)):
                exports.add_decorated(module, function)
    core = PACKAGE / "_core" / "generated"
    return {
        GENERATED / "__init__.py": HEAD.format("the code of each op in the table"),
        API / "__init__.py": HEAD.format("the list of public functions"),
        API / "functions.py": exports.api(),
        API / "functions.pyi": exports.api_types(),
        core / "__init__.py": HEAD.format("types that upper layers supply"),
        core / "methods.py": HEAD.format("the base of Tensor") + TENSOR_METHODS,
        core / "methods.pyi": exports.method_types(),
    }
