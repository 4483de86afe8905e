"""`torch.compile`, `torch.compiler` and `torch._dynamo`. Code always runs eagerly."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, overload

from glassgrad.compat._unchanged import T, unchanged

__all__ = [
    "allow_in_graph",
    "assume_constant_result",
    "compile",
    "config",
    "cudagraph_mark_step_begin",
    "disable",
    "graph_break",
    "is_compiling",
    "is_dynamo_compiling",
    "is_exporting",
    "mark_dynamic",
    "reset",
]

# Programs set options here. None has an effect.
config = SimpleNamespace(suppress_errors=False, cache_size_limit=8, recompile_limit=8)

assume_constant_result = disable = unchanged


@overload
def compile(model: T, **options: Any) -> T: ...
@overload
def compile(model: None = None, **options: Any) -> Callable[[T], T]: ...
def compile(model: Any = None, **options: Any) -> Any:
    """Return `model` itself, which runs eagerly and computes the same values."""
    if model is not None and not callable(model):
        raise TypeError(f"compile() takes a function or a module, not {type(model).__name__}")
    return unchanged(model)


def allow_in_graph(fn: T) -> T:
    """Return `fn`, a function or a list of them, as it is."""
    return fn


def is_compiling() -> bool:
    """Return False."""
    return False


def reset() -> None:
    """Do nothing: there is no compiled graph."""


def mark_dynamic(tensor: object, index: object, **bounds: Any) -> None:
    """Do nothing: every size may vary already."""


is_dynamo_compiling = is_exporting = is_compiling
cudagraph_mark_step_begin = graph_break = reset
