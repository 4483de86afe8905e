"""Locks that a fork leaves open."""

from __future__ import annotations

import functools
import os
import threading
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")


def process_lock() -> threading.RLock:
    """A re-entrant lock that a forked child finds open, whichever thread held it at the fork."""
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lock._at_fork_reinit)  # type: ignore[attr-defined]
    return lock


class cached_property(functools.cached_property[T]):
    """As in Python 3.12. In 3.11 all instances share a lock, which a fork can leave held."""

    if not TYPE_CHECKING:

        def __get__(self, instance: Any, owner: Any = None) -> Any:
            if instance is None:
                return self
            value = vars(instance)[self.attrname] = self.func(instance)
            return value
