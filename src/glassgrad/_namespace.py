"""Where PyTorch's names live in this package, and loading them on first use."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# `torch.X` is `glassgrad.X`, but for these modules and everything under them.
RELOCATED = {
    "_dynamo": "compat.compiler",
    "_tensor": "serialization._rebuild",
    "_utils": "serialization._rebuild",
    "accelerator": "compat.accelerator",
    "amp": "compat.amp",
    "amp.autocast_mode": "compat.amp",
    "amp.grad_scaler": "compat.amp",
    "autograd.profiler": "compat.autograd_profiler",
    "backends": "compat.backends",
    "compiler": "compat.compiler",
    "cpu": "compat.cpu",
    "cuda.amp": "compat.cuda_amp",
    "jit": "compat.jit",
    "mps": "compat.mps",
    "multiprocessing": "compat.multiprocessing",
    "nn.attention": "compat.attention",
    "nn.attention.bias": "compat.attention_bias",
    "onnx": "compat.onnx",
    "profiler": "compat.profiler",
    "storage": "serialization._storage",
    "torch_version": "compat.torch_version",
    "types": "compat.types",
    "utils.model_zoo": "compat.model_zoo",
    "utils.tensorboard": "compat.tensorboard",
    "version": "compat.version",
    "xpu": "compat.mps",
}


def module_behind(path: str) -> str:
    """The name of the module that stands for `torch.PATH`, whether or not it exists."""
    parts = path.split(".")
    for length in range(len(parts), 0, -1):
        moved = RELOCATED.get(".".join(parts[:length]))
        if moved is not None:
            return ".".join(["glassgrad", moved, *parts[length:]])
    return f"glassgrad.{path}"


def module_exists(name: str) -> bool:
    return name in sys.modules or _is_on_disk(name)


# Libraries probe for missing names with `hasattr` in every forward pass.
@functools.cache
def _is_on_disk(name: str) -> bool:
    try:
        return importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:  # The parent is not a package.
        return False


@functools.cache
def _table() -> Any:
    return importlib.import_module("glassgrad._placeholders")


def has_module(path: str) -> bool:
    """Whether `torch.PATH` can be imported, if only as a placeholder."""
    return module_exists(module_behind(path)) or path in _table().MODULES


def load_module(path: str) -> ModuleType:
    """The module that stands for `torch.PATH`."""
    if module_exists(module_behind(path)) or path not in _table().MODULES:
        return importlib.import_module(module_behind(path))
    return _placeholder_module(path)


@functools.cache
def _placeholder_module(path: str) -> ModuleType:
    module = importlib.util.module_from_spec(ModuleSpec(f"torch.{path}", None, is_package=True))
    vars(module)["__getattr__"] = lazy_attributes(module.__name__, path=path)
    return module


def _placeholder(path: str) -> Any:
    table = _table()
    if path in table.CONSTANTS:
        return table.CONSTANTS[path]
    kind = table.KINDS[path]
    if kind == table.DTYPE:
        return importlib.import_module("glassgrad._core.absent_dtypes").absent_dtype(path)
    return find(*kind[1:].split(":")) if kind.startswith("=") else table.make(path)


def lacks(name: str) -> str:
    """The message for the missing PyTorch name `name`."""
    return f"glassgrad lacks {name}. `glassgrad check PATH` lists every such name in a program."


def lazy_attributes(
    package: str, names: Mapping[str, str] | None = None, *, path: str | None = None
) -> Callable[[str], Any]:
    """A module `__getattr__` that imports submodules, and `names`, when they are first used.

    It also finds the rows of `_placeholders.py`.
    `names` gives the module that defines each name. `path` is the package's path under `torch`,
    where that is not its path under `glassgrad`.
    """
    prefix = package.partition(".")[2] if path is None else path

    def attribute(name: str) -> Any:
        dotted = f"{prefix}.{name}".lstrip(".")
        is_plain = name.isidentifier() and (name[:2] != "__" or name == "__config__")
        if names and name in names:
            value = getattr(importlib.import_module(f"glassgrad.{names[name]}"), name)
            if name[0] != "_" and package in sys.modules and hasattr(value, "__qualname__"):
                rename(value, package, name)
        elif is_plain and module_exists(module_behind(dotted)):
            value = importlib.import_module(module_behind(dotted))
        # Placeholders are not bound to their module, so that `dir` lists only what is real.
        elif is_plain and (dotted in _table().KINDS or dotted in _table().CONSTANTS):
            return _placeholder(dotted)
        elif is_plain and dotted in _table().MODULES:
            return _placeholder_module(dotted)
        else:
            raise AttributeError(
                f"module '{package}' has no attribute '{name}': {lacks(f'torch.{dotted}')}"
            )
        setattr(sys.modules.get(package) or _placeholder_module(prefix), name, value)
        return value

    return attribute


def publish(namespace: dict[str, Any], home: str | None = None) -> None:
    """Give the private definitions that a module exports its path, which is what pickles store."""
    home = home or namespace["__name__"]
    exported = [(name, namespace[name]) for name in namespace["__all__"] if name in namespace]
    # Of several names for one object, its own comes first.
    exported.sort(key=lambda pair: getattr(pair[1], "__name__", None) != pair[0])
    for name, value in exported:
        if hasattr(value, "__qualname__") and hasattr(value, "__module__"):
            rename(value, home, name)


def rename(definition: Any, home: str, path: str) -> None:
    """Make a class or function of a private module go by a public path."""
    if definition.__module__.startswith("glassgrad.") and "._" in definition.__module__:
        definition.__module__, definition.__qualname__ = home, path
        definition.__name__ = path.rpartition(".")[2]


def find(module: str, name: str) -> Any:
    """The object at a dotted `name` in the module that stands for `torch.MODULE`."""
    home = load_module(module) if module else sys.modules["glassgrad"]
    return functools.reduce(getattr, name.split(".") if name else (), home)
