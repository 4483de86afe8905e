"""The hooks of one node, and the handles that remove them."""

from __future__ import annotations

import itertools
import weakref
from collections import OrderedDict
from collections.abc import Callable
from typing import Any, Self

HookTable = OrderedDict[int, Callable[..., Any]]
_next_id = itertools.count().__next__


class Hooks:
    """In the order in which they run."""

    def __init__(self) -> None:
        self.tensor: HookTable = OrderedDict()
        self.retained: dict[int, weakref.ref[Any]] = {}
        self.before: HookTable = OrderedDict()
        self.accumulated: HookTable = OrderedDict()
        self.after: HookTable = OrderedDict()


class RemovableHandle:
    """Removes a hook: call `remove()`, or use it as a context manager."""

    __module__ = "glassgrad.utils.hooks"  # what pickles name, even before that is imported

    def __init__(self, hooks_dict: Any, *, extra_dict: Any = None) -> None:
        extras = extra_dict if isinstance(extra_dict, list) else [extra_dict]
        self._tables = [weakref.ref(t) for t in (hooks_dict, *extras) if t is not None]
        self.id = _next_id()

    def remove(self) -> None:
        for reference in self._tables:
            if (table := reference()) is not None:
                table.pop(self.id, None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()

    def __getstate__(self) -> tuple[int, list[Any]]:
        return self.id, [table for r in self._tables if (table := r()) is not None]

    def __setstate__(self, state: tuple[int, list[Any]]) -> None:
        self.id = state[0]
        self._tables = [weakref.ref(table) for table in state[1]]


def add_hook(table: HookTable, hook: Callable[..., Any]) -> RemovableHandle:
    if not callable(hook):
        raise TypeError(f"a hook must be callable, but got {type(hook).__name__}")
    handle = RemovableHandle(table)
    table[handle.id] = hook
    return handle
