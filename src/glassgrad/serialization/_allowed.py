"""The classes and functions that the user trusts a checkpoint to call."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from glassgrad.serialization._names import torch_name

Global: TypeAlias = Callable[..., Any] | tuple[Callable[..., Any], str]

# With repeats, so that leaving a `safe_globals` block keeps what was allowed before it.
_allowed: list[Global] = []


def add_safe_globals(safe_globals: Iterable[Global]) -> None:
    """Let `load` use these classes and functions, or `(callable, "module.name")` pairs."""
    entries = list(safe_globals)
    for entry in entries:
        value = entry[0] if isinstance(entry, tuple) and len(entry) == 2 else entry
        if not callable(value):
            raise TypeError(f"a safe global is a class or a function, not {entry!r}")
    _allowed.extend(entries)


def get_safe_globals() -> list[Global]:
    """Return what `add_safe_globals` and `safe_globals` have allowed."""
    return list(dict.fromkeys(_allowed))


def clear_safe_globals() -> None:
    """Forget all that has been allowed."""
    _allowed.clear()


@contextlib.contextmanager
def safe_globals(safe_globals: Iterable[Global]) -> Iterator[None]:
    """Let `load` use these classes and functions inside a `with` block."""
    entries = list(safe_globals)
    add_safe_globals(entries)
    try:
        yield
    finally:
        for entry in entries:
            if entry in _allowed:
                _allowed.remove(entry)


def allowed_by_name() -> dict[str, Any]:
    names = {}
    for entry in _allowed:
        if isinstance(entry, tuple):
            names[entry[1]] = entry[0]
        else:
            names[".".join(torch_name(entry) or (entry.__module__, entry.__qualname__))] = entry
    return names
