"""Checks and geometry that are worked out once for each combination of shapes and options."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from glassgrad._core.size import Size

Function = TypeVar("Function", bound=Callable[..., Any])

_MOST_SIGNATURES = 1024
_ELEMENTS = frozenset({int, tuple, Size, type(None)})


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
        key = args
        for value in args:
            if isinstance(value, (tuple, list)):
                # The cache tells 2.0 from 2, but not (2.0,) from (2,).
                if not _ELEMENTS.issuperset(map(type, value)):
                    return function(*args)
                if type(value) is list:
                    key = tuple([tuple(each) if type(each) is list else each for each in args])
        try:
            return remembered(*key)
        except TypeError:
            pass
        return function(*args)

    return cast(Function, lookup)
