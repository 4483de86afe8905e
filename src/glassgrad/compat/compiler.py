"""`torch.compile`, `torch.compiler` and `torch._dynamo`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, overload

from glassgrad._namespace import lazy_attributes
from glassgrad._transforms.capture.compiled import ALL
from glassgrad.compat._compiled import CompiledFunction, compiled_module
from glassgrad.compat._unchanged import T, unchanged
from glassgrad.nn.modules.module import Module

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

# Programs set options here. None has an effect: see `docs/compile.md`.
config = SimpleNamespace(suppress_errors=False, cache_size_limit=8, recompile_limit=8)

assume_constant_result = disable = unchanged


@overload
def compile(model: T, **options: Any) -> T: ...
@overload
def compile(model: None = None, **options: Any) -> Callable[[T], T]: ...
def compile(model: Any = None, **options: Any) -> Any:
    """Return a function or module that does what `model` does, from a tape where it can.

    With `fullgraph=True` it warns where it cannot, and with `disable=True` it returns `model`.
    Other options choose among PyTorch's compilers, and change nothing here.
    """
    if model is None:
        return functools.partial(compile, **options)
    if not callable(model):
        raise TypeError(f"compile() takes a function or a module, not {type(model).__name__}")
    if options.get("disable") or isinstance(model, (type, CompiledFunction)):
        return model
    wrap = compiled_module if isinstance(model, Module) else CompiledFunction
    return wrap(model, bool(options.get("fullgraph")))


def allow_in_graph(fn: T) -> T:
    """Return `fn`, a function or a list of them, as it is."""
    return fn


def is_compiling() -> bool:
    """Return False, so that code takes the same branches as it does eagerly."""
    return False


def reset() -> None:
    """Drop every capture, and try again where functions were left to run eagerly."""
    for compiled in list(ALL):
        compiled.reset()


def graph_break() -> None:
    """Do nothing: a function is captured whole, or not at all."""


def mark_dynamic(tensor: object, index: object, **bounds: Any) -> None:
    """Do nothing: each shape that recurs gets a capture of its own."""


is_dynamo_compiling = is_exporting = is_compiling
cudagraph_mark_step_begin = graph_break

__getattr__ = lazy_attributes(__name__, path="_dynamo")
