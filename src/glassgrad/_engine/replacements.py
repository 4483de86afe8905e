"""How the layers below the optimizers ask what they hold, and tell them of a replacement."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Any, Protocol

from glassgrad._core.locks import process_lock
from glassgrad._core.tensor import Tensor


class Listener(Protocol):
    held: set[int]  # the `id` of each of an optimizer's parameters

    def note_replacement(self, module: Any, name: str) -> None: ...


_listeners: weakref.WeakSet[Listener] = weakref.WeakSet()
_lock = process_lock()


def listen(listener: Listener) -> None:
    with _lock:
        _listeners.add(listener)


def has_optimizer(tensor: Tensor) -> bool:
    with _lock:
        return any(id(tensor) in listener.held for listener in _listeners)


def announce_replacement(module: Any, name: str, old: Iterable[Tensor]) -> None:
    """Call before the member `name`, whose parameters are `old`, leaves `module`."""
    if not _listeners:
        return
    with _lock:
        listeners = list(_listeners)
    identities = set(map(id, old))
    for listener in listeners:
        if not identities.isdisjoint(listener.held):
            listener.note_replacement(module, name)
