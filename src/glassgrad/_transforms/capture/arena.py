"""Lays memories out in one block, so that those which are never alive together share bytes."""

from __future__ import annotations

import bisect
from collections.abc import Sequence

from glassgrad._transforms.capture.places import Memory

_ALIGNMENT = 64


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def size_of(memory: Memory) -> int:
    """The bytes that it takes in a block, with its margins."""
    return max(_aligned(memory.layout.extent), _ALIGNMENT) + 2 * _aligned(memory.margin)


def put(memory: Memory, start: int) -> None:
    memory.offset = start + _aligned(memory.margin)


class _Gaps:
    """The free parts of the block. Neighbours are joined, and the smallest that fits is taken."""

    def __init__(self) -> None:
        self.by_size: list[tuple[int, int]] = []
        self.ends: dict[int, int] = {}
        self.starts: dict[int, int] = {}
        self.top = 0

    def _remove(self, start: int) -> int:
        end = self.ends.pop(start)
        del self.starts[end], self.by_size[bisect.bisect_left(self.by_size, (end - start, start))]
        return end

    def take(self, size: int) -> int:
        position = bisect.bisect_left(self.by_size, (size, 0))
        if position < len(self.by_size):
            start = self.by_size[position][1]
        else:
            start = self.starts.get(self.top, self.top)
        end = self._remove(start) if start in self.ends else start
        self.top = max(self.top, start + size)
        if end > start + size:
            self.give(start + size, end)
        return start

    def give(self, start: int, end: int) -> None:
        if start in self.starts:
            self._remove(start := self.starts[start])
        if end in self.ends:
            end = self._remove(end)
        self.ends[start], self.starts[end] = end, start
        bisect.insort(self.by_size, (end - start, start))


def lay_out(memories: Sequence[Memory]) -> int:
    """Give each its `offset`, from its `first` and `last` instruction. Return the block's size."""
    gaps = _Gaps()
    dying = sorted(memories, key=lambda memory: memory.last, reverse=True)
    for memory in sorted(memories, key=lambda memory: memory.first):
        while dying[-1].last < memory.first:
            dead = dying.pop()
            start = dead.offset - _aligned(dead.margin)
            gaps.give(start, start + size_of(dead))
        put(memory, gaps.take(size_of(memory)))
    return gaps.top
