"""`ops.NAMESPACE.NAME` is an operator that `library` has defined."""

from __future__ import annotations

import importlib as _importlib
import os as _os
import pathlib as _pathlib
import typing as _typing

from glassgrad.library._operators import namespace as _namespace

__all__ = ["load_library", "loaded_libraries"]

# The compiled libraries whose operators glassgrad has itself, by folder and name.
_OURS = {("torchvision", "_C"): "detection", ("torchvision", "image"): "images"}

loaded_libraries: set[str] = set()


def load_library(path: str | _os.PathLike[str]) -> None:
    """Define the operators of one of torchvision's libraries. Others raise `OSError`."""
    file = _pathlib.Path(path)
    module = _OURS.get((file.parent.name, file.name.partition(".")[0]))
    if module is None:
        raise OSError(
            f"Could not load this library: {file}. glassgrad cannot run code that was compiled "
            "against PyTorch."
        )
    _importlib.import_module(f"glassgrad._vision.{module}")
    loaded_libraries.add(_os.path.realpath(file))


def __getattr__(name: str) -> _typing.Any:
    if name.startswith("__"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return _namespace(name)
