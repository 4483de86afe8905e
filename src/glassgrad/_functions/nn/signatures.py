"""Checks and geometry that are worked out once for each combination of shapes and options."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_SIGNATURES = 1024


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or type(value) in (int, bool, str)


def by_signature(function: Function) -> Function:
    """Remember the results for ints, strings and sequences of them. A tensor's value may change."""

    @functools.lru_cache(_MOST_SIGNATURES, typed=True)
    def remembered(*args: Any) -> Any:
        if not _is_constant(args):
            raise TypeError
        return function(*args)

    def lookup(*args: Any) -> Any:
        try:
            return remembered(*args)
        except TypeError:
            pass
        with contextlib.suppress(TypeError):
            return remembered(*[tuple(each) if type(each) is list else each for each in args])
        return function(*args)

    return cast(Function, lookup)
