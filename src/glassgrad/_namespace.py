"""Where PyTorch's names live in this package, and loading them on first use."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable, Mapping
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
    "autograd.profiler": "compat.profiler",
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
    "utils.tensorboard": "compat.tensorboard",
    "version": "compat.version",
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
    try:
        return name in sys.modules or importlib.util.find_spec(name) is not None
    except ModuleNotFoundError:  # The parent is not a package.
        return False


def lacks(name: str) -> str:
    """The message for the missing PyTorch name `name`."""
    return f"glassgrad lacks {name}. `glassgrad check PATH` lists every such name in a program."


def lazy_attributes(
    package: str, names: Mapping[str, str] | None = None, *, path: str | None = None
) -> Callable[[str], Any]:
    """A module `__getattr__` that imports submodules, and `names`, when they are first used.

    `names` gives the module that defines each name. `path` is the package's path under `torch`,
    where that is not its path under `glassgrad`.
    """
    prefix = package.partition(".")[2] if path is None else path

    def attribute(name: str) -> Any:
        dotted = f"{prefix}.{name}".lstrip(".")
        if names and name in names:
            value = getattr(importlib.import_module(f"glassgrad.{names[name]}"), name)
        elif name.isidentifier() and name[:2] != "__" and module_exists(module_behind(dotted)):
            value = importlib.import_module(module_behind(dotted))
        else:
            raise AttributeError(
                f"module '{package}' has no attribute '{name}': {lacks(f'torch.{dotted}')}"
            )
        setattr(sys.modules[package], name, value)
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
    home = importlib.import_module(module_behind(module) if module else "glassgrad")
    return functools.reduce(getattr, name.split(".") if name else (), home)
