"""Pins every public name and signature in tests/public_surface.txt.

`python -m tools.surface` records additions. It refuses a change that could break a user's program,
unless given `--allow-breaking`.
"""

from __future__ import annotations

import argparse
import ast
import enum
import functools
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from inspect import Parameter
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import glassgrad
from glassgrad._namespace import RELOCATED
from glassgrad.nn.modules._lookup import Shortcut

PINNED = Path(__file__).parents[1] / "tests" / "public_surface.txt"
HEAD = "# Written by `python -m tools.surface`. Each line is a promise: do not edit or remove it.\n"
# What a path leads to: "module", "attribute", "def(x, y=1)", "class(x)" and so on.
Surface = dict[str, str]
SUBCLASS_OF = " < "
# The constructor is pinned with its class, and the others are Python's business.
_UNPINNED = ("__init__", "__new__", "__annotate__", "__annotate_func__", "__repr__")
PACKAGE = str(Path(glassgrad.__file__).parent)


def public_modules(package: ModuleType = glassgrad) -> Iterator[ModuleType]:
    yield package
    for found in pkgutil.iter_modules(getattr(package, "__path__", ())):
        if not found.name.startswith("_"):
            yield from public_modules(importlib.import_module(f"{package.__name__}.{found.name}"))


def _is_ours(value: object) -> bool:
    return str(getattr(value, "__module__", "")).partition(".")[0] == "glassgrad"


def _is_handwritten(value: object) -> bool:
    """Not so the methods that `dataclass` and its like make, which vary with Python's version."""
    return isinstance(value, FunctionType) and value.__code__.co_filename.startswith(PACKAGE)


class _Text(str):
    __repr__ = str.__str__


def _default(value: object) -> object:
    """A default, as an expression that is the same in every process."""
    if value is Parameter.empty or value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is tuple:
        return tuple(_default(part) for part in value)
    if isinstance(value, glassgrad.dtype | glassgrad.layout | glassgrad.memory_format):
        return _Text(repr(value))
    if isinstance(value, enum.Enum):
        return _Text(f"{type(value).__name__}.{value.name}")
    return _Text(value.__name__ if isinstance(value, FunctionType | type) else "...")


def _signature(function: Any, bound: bool = False) -> str:
    parameters = list(inspect.signature(function).parameters.values())
    if bound and parameters and parameters[0].kind is not Parameter.VAR_POSITIONAL:
        del parameters[0]
    # `signature` looks through the wrapper that adds `out=`.
    names = [parameter.name for parameter in parameters]
    if "out" in (getattr(function, "__kwdefaults__", None) or ()) and "out" not in names:
        parameters.append(Parameter("out", Parameter.KEYWORD_ONLY, default=None))
    plain = [Parameter(p.name, p.kind, default=_default(p.default)) for p in parameters]
    return str(inspect.Signature(sorted(plain, key=lambda parameter: parameter.kind)))


def _constructor(cls: type) -> str:
    for base in filter(_is_ours, cls.__mro__):
        for name in ("__init__", "__new__"):
            if name in vars(base) and not issubclass(cls, enum.Enum):
                return _signature(getattr(base, name), bound=True)
    return ""


@functools.cache
def _instance_attributes(cls: type) -> set[str]:
    """Those that the class itself annotates, or that its `__init__` assigns to `self`."""
    if not _is_ours(cls):
        return set()
    defined = {name for name, value in vars(cls).items() if not isinstance(value, Shortcut)}
    annotated = {name for name in inspect.get_annotations(cls) if name not in defined}
    constructor = vars(cls).get("__init__")
    if not (constructor and _is_handwritten(constructor)):
        return annotated
    return annotated | {
        node.attr
        for node in ast.walk(ast.parse(f"if True:\n{inspect.getsource(constructor)}"))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) == "self"
    }


def describe(owner: Any, name: str) -> str:
    in_class = isinstance(owner, type)
    if in_class and any(name in _instance_attributes(base) for base in owner.__mro__):
        return "attribute"
    value = inspect.getattr_static(owner, name) if in_class else getattr(owner, name)
    if isinstance(value, ModuleType):
        return "module"
    if isinstance(value, property):
        return "attribute" if value.fset else "read-only"
    if isinstance(value, staticmethod | classmethod):
        value, in_class = value.__func__, isinstance(value, classmethod)
    if _is_ours(value) and isinstance(value, type):
        return "class" + _constructor(value)
    if _is_ours(value) and inspect.isfunction(inspect.unwrap(value)):
        return "def" + _signature(value, bound=in_class)
    return "attribute"


def _is_promised(name: str, value: object) -> bool:
    if name.startswith("_"):
        return name.endswith("__") and _is_handwritten(value) and name not in _UNPINNED
    return not isinstance(value, Shortcut)  # These come and go as modules are used.


def _own(cls: type) -> dict[str, object]:
    return {**vars(cls), **dict.fromkeys(_instance_attributes(cls))}


def _members(cls: type, listed: dict[type, str]) -> set[str]:
    """The public names of `cls`, but for those that it inherits from another public class."""
    inherited = {a for base in cls.__mro__[1:] if base in listed for a in base.__mro__}
    return {
        name
        for base in cls.__mro__
        if _is_ours(base) and base not in inherited
        for name, value in _own(base).items()
        if _is_promised(name, value)
    }


def current() -> Surface:
    surface: Surface = {}
    classes: dict[type, str] = {}  # each under its shortest path
    for module in sorted(public_modules(), key=lambda m: (m.__name__.count("."), m.__name__)):
        surface.setdefault(module.__name__, "module")
        for name in sorted(module.__all__):
            path, value = f"{module.__name__}.{name}", getattr(module, name)
            surface[path] = describe(module, name)
            if isinstance(value, type) and _is_ours(value):
                classes.setdefault(value, path)
    for path in RELOCATED:
        if not path.startswith("_") and look_up(f"glassgrad.{path}"):
            surface[f"glassgrad.{path}"] = "module"
    for cls, path in classes.items():
        surface |= {f"{path}.{name}": describe(cls, name) for name in _members(cls, classes)}
        if base := next((base for base in cls.__mro__[1:] if base in classes), None):
            surface[path + SUBCLASS_OF + classes[base]] = "subclass"
    return surface


def _resolve(path: str) -> Any:
    """The module of that name, if there is one: a function may shadow it in its package."""
    try:
        return importlib.import_module(path)
    except ModuleNotFoundError:
        owner, _, name = path.rpartition(".")
        return getattr(_resolve(owner), name)


def look_up(path: str) -> str | None:
    """What `path` leads to now, even if it is inherited or listed under another name."""
    try:
        if SUBCLASS_OF in path:
            cls, base = map(_resolve, path.split(SUBCLASS_OF))
            return "subclass" if issubclass(cls, base) else None
        owner, _, name = path.rpartition(".")
        holder = _resolve(owner)
        is_listed = name in getattr(holder, "__all__", (name,))
        found = describe(holder, name)
        return found if is_listed or found == "module" else None
    except AttributeError:
        return None


@functools.cache
def _arguments(description: str) -> ast.arguments:
    signature = "".join(description.partition("(")[1:]) or "()"
    (function,) = ast.parse(f"def f{signature}: ...").body
    assert isinstance(function, ast.FunctionDef)
    return function.args


def _defaults(arguments: ast.arguments) -> dict[str, str | None]:
    """The default of each named parameter; None for one that is required."""
    positional = [*arguments.posonlyargs, *arguments.args]
    required = [None] * (len(positional) - len(arguments.defaults))
    values = [*required, *arguments.defaults, *arguments.kw_defaults]
    named = [*positional, *arguments.kwonlyargs]
    return {a.arg: ast.unparse(value) if value else None for a, value in zip(named, values)}


def incompatibility(old: str, new: str) -> str | None:
    """Why a program written for `old` could fail with `new`, if it could."""
    old_kind, new_kind = old.partition("(")[0], new.partition("(")[0]
    if old_kind != new_kind:
        return None if (old_kind, new_kind) == ("read-only", "attribute") else "its kind changed"
    before, after = _arguments(old), _arguments(new)
    was, now = _defaults(before), _defaults(after)
    places = [a.arg for a in (*after.posonlyargs, *after.args)]
    keywords = [a.arg for a in (*after.args, *after.kwonlyargs)]
    # Nobody can tell that a positional-only parameter has been renamed.
    renamed = {a.arg: name for a, name in zip(before.posonlyargs, places)}
    was = {renamed.get(name, name): default for name, default in was.items()}
    for place, argument in enumerate((*before.posonlyargs, *before.args)):
        if places[place : place + 1] != [renamed.get(argument.arg, argument.arg)]:
            return f"`{argument.arg}` is no longer argument {place + 1}"
    for argument in (*before.args, *before.kwonlyargs):
        if argument.arg not in keywords:
            return f"`{argument.arg}` is no longer a keyword"
    for name, default in now.items():
        if default is None and was.get(name, "") is not None:
            return f"`{name}` is now required"
        if was.get(name) not in (None, default):
            return f"the default of `{name}` changed"
    if (before.vararg and not after.vararg) or (before.kwarg and not after.kwarg):
        return "it takes fewer arguments"
    return None


def broken_promises(pinned: Surface, surface: Surface) -> list[str]:
    problems = []
    for path, old in pinned.items():
        new = surface.get(path) or look_up(path)
        if new is None:
            problems.append(f"{path}: removed")
        elif new != old and (reason := incompatibility(old, new)):
            problems.append(f"{path}: {reason}\n    was {old}\n    now {new}")
    return problems


def read(path: Path = PINNED) -> Surface:
    lines = path.read_text(encoding="utf-8").splitlines()[1:]
    return dict(line.split(": ", 1) for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--allow-breaking", action="store_true", help="record removals too")
    surface = current()
    if not parser.parse_args().allow_breaking and (problems := broken_promises(read(), surface)):
        sys.exit("\n".join(["These changes would break programs that use glassgrad:", *problems]))
    lines = [f"{path}: {surface[path]}\n" for path in sorted(surface)]
    PINNED.write_text(HEAD + "".join(lines), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
