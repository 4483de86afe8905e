"""Memory for large results, reused so that a training step causes no page faults."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import mmap
import weakref
from typing import Any

import numpy as np

from glassgrad._core.types import Array, HostArray, Shape

SMALLEST = 32 << 10
# Below this, a call from native code to `empty` costs more than the pool saves.
SMALLEST_RESULT = 128 << 10
LARGEST = 256 << 20
CAPACITY = 2 << 30
# The pool holds at most HEADROOM times the most that was ever in use at once, plus SLACK.
HEADROOM = 1.5
SLACK = 64 << 20

_CACHE_LINE = 64
_PAGE = 4096
_HUGE_PAGES_FROM = 4 << 20


class Block(mmap.mmap):
    """Memory that is not an array, so that NumPy makes the array on it the base of all views."""

    __slots__ = ("lease", "offset")
    lease: _Lease | None
    offset: int


class _Lease(weakref.ref[Any]):
    """Watches the array that a block is lent to."""

    __slots__ = ("block",)
    block: Block


class _SizeClass:
    __slots__ = ("blocks", "give_back", "last_used", "returned", "size")

    def __init__(self, size: int) -> None:
        self.size = size
        self.blocks: set[Block] = set()
        self.returned: list[_Lease] = []
        # A callback written in Python would swallow a Ctrl-C that arrived while it ran.
        self.give_back: Any = self.returned.append
        self.last_used = 0

    def release_one(self) -> bool:
        """Hand an idle block back to the system, if there is one."""
        try:
            block = self.returned.pop().block
        except IndexError:
            return False
        block.lease = None
        self.blocks.discard(block)
        return True


# Each change to these is one atomic call, so threads and forks need no lock.
_classes: dict[int, _SizeClass] = {}
_clock = itertools.count()
_most_in_use = 0


def empty(shape: Shape, dtype: Any, strides: Shape | None = None) -> HostArray:
    """An uninitialised array, C-ordered or with the given gapless `strides`, in bytes.

    A large one is recycled when its last view dies.
    """
    size = _pooled_size(shape, dtype)
    if not size:
        return np.ndarray(shape, dtype, None, 0, strides)
    group = _classes.get(size) or _classes.setdefault(size, _SizeClass(size))
    group.last_used = next(_clock)
    try:
        block = group.returned.pop().block
    except IndexError:
        fresh = _grow(group)
        if fresh is None:
            return np.ndarray(shape, dtype, None, 0, strides)
        block = fresh
    array = np.ndarray(shape, dtype, block, block.offset, strides)
    block.lease = lease = _Lease(array, group.give_back)
    lease.block = block
    return array


@functools.lru_cache(4096)
def _pooled_size(shape: Shape, dtype: Any) -> int:
    """The size of the block for such an array, or 0 if it is not for the pool."""
    size: int = int(math.prod(shape)) * np.dtype(dtype).itemsize
    if not SMALLEST <= size <= LARGEST:
        return 0
    # Four classes to each doubling.
    return ((size - 1) | ((1 << (size.bit_length() - 3)) - 1)) + 1


def is_pooled(array: Array) -> bool:
    """Whether `array` stands for a whole pool buffer, which nothing else can reach."""
    return type(array.base) is Block


def held_bytes() -> int:
    """The size of all the pool's blocks, idle or in use."""
    return sum(group.size * len(group.blocks) for group in list(_classes.values()))


def release_idle() -> None:
    """Hand every idle block back to the system."""
    global _most_in_use
    _most_in_use = 0
    for group in list(_classes.values()):
        while group.release_one():
            pass


def _grow(group: _SizeClass) -> Block | None:
    """A new block, or None if the pool is full or the system refuses."""
    if not _make_room(group.size):
        return None
    try:
        # ACCESS_COPY keeps the memory private after a fork.
        block = Block(-1, group.size + _PAGE, access=mmap.ACCESS_COPY)
    except OSError:
        release_idle()
        return None
    if group.size >= _HUGE_PAGES_FROM and hasattr(mmap, "MADV_HUGEPAGE"):
        with contextlib.suppress(OSError):
            block.madvise(mmap.MADV_HUGEPAGE)
    # Arrays that start at one offset in their pages compete for the same cache sets.
    block.offset = next(_clock) * 5 * _CACHE_LINE % _PAGE
    group.blocks.add(block)
    return block


def _make_room(size: int) -> bool:
    """Release idle blocks, of the sizes longest unused first, until `size` more bytes fit."""
    global _most_in_use
    groups = sorted(_classes.values(), key=lambda group: group.last_used)
    held = held_bytes() + size
    in_use = held - sum(group.size * len(group.returned) for group in groups)
    _most_in_use = max(_most_in_use, in_use)
    limit = min(CAPACITY, HEADROOM * _most_in_use + SLACK)
    for group in groups:
        while held > limit and group.release_one():
            held -= group.size
    return held <= CAPACITY
