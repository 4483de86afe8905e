"""When each leaf was updated, which tells whether a node that read it is stale.

An update is a change of values after a gradient. The first write to a leaf's memory after its
gradient notes what it holds, and that is compared only when somebody asks, or at the next update.
"""

from __future__ import annotations

import math
import weakref
import zlib
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.devices import device_of
from glassgrad._core.sites import Site
from glassgrad._core.storage import Storage
from glassgrad._core.types import Array

if TYPE_CHECKING:
    from glassgrad._graph.node import AccumulateGrad

# A leaf of up to this many elements is compared in full, and a larger one by a sample.
_MOST_COMPARED = 1024
_SAMPLED = 64

# The rank of the gradient that an update followed, and the line of the update.
Update: TypeAlias = tuple[float, Site | None]
_NONE: Update = (math.inf, None)


class Updates:
    """Those of one leaf. Ranks count down, so a node with a higher rank is from before."""

    gradient_rank: float = 0
    # The last updates that are known to have changed it: any, and any that wrote all of it.
    changed = replaced = _NONE
    moved_rank = math.inf  # when it last went to other memory, and left its views behind

    # The update that is under way, and what the leaf held before it.
    _open = _NONE
    _values = b""
    _checksum: int | None = None
    _written: float = 0
    _verdict: tuple[int, bool] | None = None  # and the memory's count of writes at that time
    # A checksum at every step would cost as much as the step, so it is taken only until the first
    # change has shown whether the sample notices this leaf's updates.
    _sample_serves: bool | None = None

    def __init__(self, leaf: AccumulateGrad) -> None:
        self._point_at(leaf._array, leaf._storage)

    def _point_at(self, array: Array, storage: Storage) -> None:
        self._array, self.memory = array, storage.owner or storage
        if self.memory.awaiting_update is None:
            self.memory.awaiting_update = set()
        self._awaiting = self.memory.awaiting_update
        self._reference = weakref.ref(self, self._awaiting.discard)
        hash(self._reference)  # `discard` needs it, and a dead reference cannot work it out
        # Reading a GPU's memory would wait for it.
        self._sample = _sample_of(array) if type(array) is np.ndarray else None

    def note_gradient(self, rank: float) -> None:
        self.memory.gradient_rank = self.gradient_rank = rank
        self._awaiting.add(self._reference)

    def begin(self, site: Site) -> None:
        """Call before the first write after a gradient."""
        self._settle()
        self._open, self._written = (self.gradient_rank, site), self.memory.written
        if self._sample is not None:
            self._values = self._sample.tobytes()
            unproven = self._sample_serves is None and self._sample is not self._array
            self._checksum = _checksum_of(self._array) if unproven else None

    def move(self, array: Array, storage: Storage, site: Site) -> None:
        """The leaf is about to become `array`, which has its shape."""
        awaiting = self._reference in self._awaiting
        self._awaiting.discard(self._reference)
        if array.dtype != self._array.dtype or device_of(array) != device_of(self._array):
            self._settle()  # a conversion is no update
        elif awaiting:
            self.begin(site)
            awaiting = False
        self._point_at(array, storage)
        self._written, self._verdict, self.moved_rank = -math.inf, None, next_rank()
        if awaiting:
            self._awaiting.add(self._reference)

    def since(self, rank: float, reads_all: bool) -> Site | None:
        """The line of an update after `rank`. One of a part counts only if the node `reads_all`."""
        if rank > self._open[0] and (reads_all or self._is_whole()) and self._has_changed():
            return self._open[1]
        known = self.changed if reads_all else self.replaced
        return known[1] if rank > known[0] else None

    def _settle(self) -> None:
        if self._open is not _NONE and self._has_changed():
            self.changed = self._open
            if self._is_whole():
                self.replaced = self._open
        self._open, self._verdict = _NONE, None

    def _is_whole(self) -> bool:
        return self.memory.written - self._written >= self._array.size

    def _has_changed(self) -> bool:
        if self._sample is not None and self._sample.tobytes() != self._values:
            self._sample_serves = True
            return True
        written = self.memory.written
        if self._sample is not None and self._checksum is not None:
            if self._verdict is None or self._verdict[0] != written:
                self._verdict = written, _checksum_of(self._array) != self._checksum
            if self._verdict[1]:
                self._sample_serves = False
            return self._verdict[1]
        is_blind = self._sample is None or self._sample_serves is False
        return is_blind and written - self._written >= self.memory.array.size


def _sample_of(array: Array) -> Array:
    if array.size <= _MOST_COMPARED:
        return array
    each = int(_SAMPLED ** (1 / sum(size > 1 for size in array.shape)))
    steps = [-(-size // each) for size in array.shape]
    return array[tuple(slice(step // 2, None, step) for step in steps)]


def _checksum_of(array: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(array).view(np.uint8).data)


def note_write(memory: Storage, count: int, site: Site) -> None:
    """Call before `count` elements of the memory of some leaves are overwritten."""
    while memory.awaiting_update:
        try:
            updates = memory.awaiting_update.pop()()
        except KeyError:  # another thread took the last
            break
        if updates is not None:
            updates.begin(site)
    memory.written += count
