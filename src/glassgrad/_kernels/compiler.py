"""Loads the builder of kernels on first use, so that importing glassgrad does not."""

import functools
import importlib
import os
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from glassgrad._core.errors import warn_at_user
from glassgrad._core.interrupts import is_from_signal, uninterrupted

T = TypeVar("T")

building = threading.RLock()
# A child forked while another thread imports or compiles would find a lock held for ever. So a
# fork waits for these, in the order that a compiling thread takes them.
fork_waits_for: list[Any] = [building]


@functools.cache
def can_build() -> bool:
    """Whether there is native code at all. The first call loads llvmlite."""
    if os.environ.get("GLASSGRAD_NO_NUMBA", "0") not in ("", "0"):
        return False
    try:
        _check_interpreter()
        imported("glassgrad._kernels.builder.entry").check()
    except (ImportError, OSError, AttributeError, RuntimeError) as error:
        if isinstance(error, RecursionError) or is_from_signal(error):
            raise
        if not (isinstance(error, ModuleNotFoundError) and error.name == "llvmlite"):
            warn_at_user(f"glassgrad cannot run native code here, so it runs on NumPy: {error}")
        return False
    # Freeing one large block tells glibc to reuse mid-size ones, and not to unmap them. Without
    # it, page faults take a third of a step on 1,000 by 32 elements.
    np.empty(8 << 20, np.uint8)
    return True


def _check_interpreter() -> None:
    """Kernels read a reference count and a type at the head of each object, under the GIL."""
    if (sys.implementation.name, sys.byteorder, object.__basicsize__) != ("cpython", "little", 16):
        raise OSError("it needs a 64-bit, little-endian CPython that is not free-threaded")


def imported(name: str) -> Any:
    def load() -> Any:
        _guard_forks()
        return importlib.import_module(name)

    return alone(load)


def alone(action: Callable[[], T]) -> T:
    """Run a step of building, which neither another thread, a fork nor Ctrl-C may come into."""

    def locked() -> T:
        with building:
            return action()

    return uninterrupted(locked)


@functools.cache
def _guard_forks() -> None:
    def acquire() -> None:
        for lock in fork_waits_for:
            lock.acquire()

    def release() -> None:
        for lock in reversed(fork_waits_for):
            lock.release()

    if hasattr(os, "register_at_fork"):
        # llvmlite imports this, which has fork handlers too. Its own must be in place before a
        # fork starts to wait, and must run after ours, which the last one registered ensures.
        importlib.import_module("logging")
        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)
