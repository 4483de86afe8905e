"""The decorator that changes nothing, with or without options."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

from glassgrad._namespace import rename

T = TypeVar("T", bound=Callable[..., Any])


@overload
def unchanged(fn: T, *options: Any, **named_options: Any) -> T: ...
@overload
def unchanged(fn: bool | None = None, *options: Any, **named_options: Any) -> Callable[[T], T]: ...
def unchanged(fn: Any = None, *options: Any, **named_options: Any) -> Any:
    """Return `fn` as it is. Called with options alone, return a decorator that does so."""
    return fn if callable(fn) else unchanged


rename(unchanged, "glassgrad.compat.jit", "unused")  # Pickles name no private module.
