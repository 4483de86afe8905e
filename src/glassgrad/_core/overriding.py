"""The little of `__torch_function__` that every program loads. `overrides/` has the rest."""

from __future__ import annotations

import functools
import importlib
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.tensor import Tensor


class _Overriding(threading.local):
    modes: tuple[Any, ...] = ()  # the innermost is last
    asks_arguments = True
    asks_anyone = True


overriding = _Overriding()


def _disabled_torch_function_impl(
    func: Callable[..., Any], types: Any, args: Iterable[Any] = (), kwargs: Any = None
) -> Any:
    """As a class's `__torch_function__`, this makes its instances count as plain tensors."""
    before, overriding.asks_arguments = overriding.asks_arguments, False
    try:
        return func(*args, **(kwargs or {}))
    finally:
        overriding.asks_arguments = before


@functools.cache
def protocol() -> Any:
    """Make the public functions look for overrides from now on, and return the module that does."""
    importlib.import_module("glassgrad.overrides._functions").open_routes()
    return importlib.import_module("glassgrad.overrides._protocol")


def missed_override(args: Iterable[Any], kwargs: dict[str, Any]) -> bool:
    """Whether a function that has just failed should be given to `call_again`.

    Nothing announces a class that has a `__torch_function__` and is no tensor. So the first
    function that fails on an instance starts the protocol.
    """
    if not _has_stranger((*args, *kwargs.values())):
        return False
    protocol()
    # A call that has come through a route has been offered already.
    caller = sys._getframe(1).f_back
    return caller is not None and not IN_LIBRARY[caller.f_code.co_filename]


def _has_stranger(values: Iterable[Any]) -> bool:
    return any(
        _has_stranger(value)
        if isinstance(value, list | tuple)
        else hasattr(type(value), "__torch_function__") and not isinstance(value, Tensor)
        for value in values
    )


def call_again(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls from this file are offered to overrides, as a program's are."""
    return function(*args, **kwargs)


def declined(operator: str, tensor: Tensor, other: object) -> Tensor:
    """What an operator returns for an operand that it does not know: usually NotImplemented."""
    result: Tensor = NotImplemented
    if not protocol.cache_info().currsize and _has_stranger((other,)):
        protocol()
        result = getattr(Tensor, operator)(tensor, other)
    return result


class _Remembering(functools.partial[Any]):
    settings: dict[str, Any]

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return protocol().run_under(self.settings, super().__call__, *args, **kwargs)


def under_present_overrides(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, to be run later with the modes and switches that are in force now."""
    if not protocol.cache_info().currsize:
        return function
    remembering = _Remembering(function)
    remembering.settings = dict(vars(overriding))
    return remembering
