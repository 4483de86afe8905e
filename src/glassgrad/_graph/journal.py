"""What writes to a storage have replaced, for as long as a saved value could need it.

Each write ticks the journal's clock, stamps the elements that it covers, and logs their old
values. A saved value knows the clock at which it was saved, so it is intact if none of its
elements has a later stamp. Otherwise a private copy of the storage is rolled back to that time.
A value that lies to one side of all later writes, as in a buffer filled in order, needs no stamps.
"""

from __future__ import annotations

import math
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.layout import address, span
from glassgrad._core.locks import process_lock
from glassgrad._core.meta import is_meta
from glassgrad._core.sites import Site
from glassgrad._core.storage import Storage
from glassgrad._core.types import Array, HostArray, Shape
from glassgrad._graph.staleness import note_write

# The kinds of write. After one kind, a lesser or equal one changes no verdict on an element.
HIDDEN = 0  # one that PyTorch does not count, such as through `.data`: a warning
UNTRACKED = 1  # with grad mode off, such as an optimizer step: an error
TRACKED = 2  # in grad mode: backward uses the old values

# Backward may run in several threads on one graph, and they share each journal's replay.
_replay_lock = process_lock()


@dataclass(slots=True)
class Window:
    """Where a view lies in its storage, in bytes."""

    shape: Shape
    strides: Shape
    offset: int
    dtype: Any
    unit: int  # the bytes that one mark stands for

    def on(self, flat: Array) -> Array:
        """The same view of a copy of the storage."""
        if type(flat) is np.ndarray:
            return np.ndarray(self.shape, self.dtype, flat, self.offset, self.strides)
        memory: Any = flat.data
        return backend_of(flat).ndarray(self.shape, self.dtype, memory + self.offset, self.strides)

    def marks(self, marks: HostArray) -> HostArray:
        """The same elements of a host array of marks. Those of several units gain a dimension."""
        unit, size = self.unit, marks.itemsize
        shape = self.shape
        strides = self.strides if unit == size else [s // unit * size for s in self.strides]
        if self.dtype.itemsize != unit:
            shape, strides = (*shape, self.dtype.itemsize // unit), (*strides, size)
        return np.ndarray(shape, marks.dtype, marks, self.offset // unit * size, strides)


def _unit(storage: Storage) -> int:
    """The two parts of a complex number are written, and so marked, apart."""
    dtype = storage.array.dtype
    return int(dtype.itemsize // 2 if dtype.kind == "c" else dtype.itemsize)


def _reach(array: Array) -> int:
    """The bytes from its first element to the end of its last."""
    if array.flags.c_contiguous:
        return int(array.nbytes)
    return span(array.shape, array.strides) - 1 + array.itemsize


@dataclass(slots=True)
class Entry:
    window: Window
    index: Any  # an advanced index into the window, or `...`
    old: Array
    kind: int
    site: Site
    end: int  # of the window, in bytes


class Past(NamedTuple):
    """A saved value that has been written to."""

    saved: Array  # its values when it was saved
    seen: Array  # the same, but for what writes outside grad mode have done to them
    kind: int  # of the write to blame if the two differ
    site: Site | None


class Journal:
    """Made whenever a value is saved from a fresh storage, so it starts as class defaults."""

    clock = 0
    last_save = 0
    last_unrecorded = 0  # the last write that was not TRACKED
    last_unknown = 0  # the last write that was only reported, after the fact
    log: list[Entry | None]
    logged = 0  # elements
    units = 0  # of the storage, once a write to part of it has been logged
    # Stamping waits until a question needs it, and has been done for the first `stamped` writes.
    stamps: HostArray | None = None
    stamped = 0
    # A run of the log, as its start and stop, and the range of bytes that holds all its writes.
    hull: tuple[int, int, float, float] | None = None
    origin = unit = 0
    # A write to the whole storage retires the journal: `snapshot` is the memory before it.
    snapshot: Array | None = None
    retired_by: tuple[int, Site, int]  # kind, site, and the version before it
    # The state of the storage at the first TRACKED write after that, which ends all watching.
    final: tuple[Array, int, Site | None, Site | None] | None = None
    replay: Replay | None = None

    def tick(self, entry: Entry | None = None) -> None:
        if not self.clock:
            self.log = []
        self.log.append(entry)
        self.clock += 1

    def window(self, storage: Storage, array: Array) -> Window:
        if not self.origin:
            self.origin, self.unit = address(storage.array), _unit(storage)
        offset = address(array) - self.origin
        return Window(array.shape, array.strides, offset, array.dtype, self.unit)

    def _current_stamps(self) -> HostArray:
        with _replay_lock:
            if self.stamps is None:
                self.stamps = np.zeros(self.units, np.int32)
            for clock, entry in enumerate(self.log[self.stamped :], self.stamped + 1):
                if entry is not None:
                    entry.window.marks(self.stamps)[entry.index] = clock
                self.stamped = clock
            return self.stamps

    def _misses(self, start: int, end: int, clock: int) -> bool:
        """True if these bytes lie to one side of all the writes since `clock`."""
        first, stop, low, high = self.hull or (clock, clock, math.inf, -math.inf)
        log = self.log
        for entry in log[clock:first] + log[stop:]:
            if entry is not None:
                low, high = min(low, entry.window.offset), max(high, entry.end)
        self.hull = min(first, clock), len(log), low, high
        return end <= low or high <= start

    def record(self, storage: Storage, array: Array, index: Any, kind: int, site: Site) -> None:
        """Log a write to `array[index]`, which is about to happen."""
        whole = index is ... and array.nbytes >= storage.array.nbytes
        if whole or array.itemsize % (self.unit or _unit(storage)):
            self.retire(storage, kind, site)
            return
        if not self.units:
            self.units = storage.nbytes // _unit(storage)
        elif self.logged > 2 * self.units + 4096:
            # An old graph must not make the log grow for ever. Its later saves get a new journal.
            self.retire(storage, HIDDEN, site)
            finish_retired(storage, kind)
            return
        if type(array) is not np.ndarray:
            index = ...  # the stamps are on the host, and fetching the index would synchronise
        window = self.window(storage, array)
        if self.clock > self.last_save:
            if self._is_logged(window.marks(self._current_stamps())[index], kind):
                self.replay = None
                return
        if index is ...:
            old = array.copy()
        else:
            old = array[index]
            index = tuple(part.copy() if type(part) is np.ndarray else part for part in index)
        self.tick(Entry(window, index, old, kind, site, window.offset + _reach(array)))
        self.logged += old.size
        if kind != TRACKED:
            self.last_unrecorded = self.clock

    def _is_logged(self, stamps: Array, kind: int) -> bool:
        """Whether the log has all that a saved value could need to know of these elements."""
        if not stamps.size or stamps.min() <= self.last_save:
            return not stamps.size
        entries = (self.log[stamp - 1] for stamp in np.unique(stamps))
        return all(entry is not None and entry.kind >= kind for entry in entries)

    def retire(self, storage: Storage, kind: int, site: Site) -> None:
        self.tick()
        self.snapshot = storage.flat().copy()
        self.retired_by = kind, site, storage.version
        storage.weak_journal = None
        if kind == TRACKED:
            self.final = self.snapshot, storage.version, None, None
            return
        # The values may yet be put back, so the verdict waits for backward.
        if storage.retired_journals is None:
            storage.retired_journals = weakref.WeakSet()
        storage.retired_journals.add(self)

    def is_intact(self, storage: Storage, array: Array, clock: int) -> bool:
        """Whether no write that was logged has touched `array` since `clock`."""
        if not array.size or (self.snapshot is None and not self.units):
            return True
        if self.snapshot is not None or array.itemsize % self.unit:
            return False
        start = address(array) - self.origin
        if self._misses(start, start + _reach(array), clock):
            return True
        stamps = self.window(storage, array).marks(self._current_stamps())
        return bool(np.maximum.reduce(stamps, None) <= clock)

    def past(self, storage: Storage, array: Array, clock: int) -> Past | None:
        """What `array` held at `clock`, or None if no write has touched it since."""
        if self.is_intact(storage, array, clock):
            return None
        # Aliases share a journal, but each counts only its own writes.
        counts_writes = storage.owner is None or storage.last_write is not None
        storage = keeper_of(storage) or storage
        window = self.window(storage, array)
        regular = not array.itemsize % self.unit
        with _replay_lock:
            harmless = self.last_unrecorded <= clock and (
                self.snapshot is None or self.retired_by[0] == TRACKED
            )
            if harmless and self.snapshot is not None and self.clock == clock + 1:
                saved = window.on(self.snapshot)
                return Past(saved, saved, TRACKED, None)
            replay = self.replay
            if replay is None or not replay.can_reach(self, clock, judging=not harmless):
                replay = self.replay = Replay(self, storage, judging=not harmless)
            replay.roll_back(self.log, clock)
            saved = window.on(replay.values).copy()
            if harmless:
                return Past(saved, saved, TRACKED, None)
            assert replay.seen is not None and replay.blame is not None
            seen = window.on(replay.seen).copy()
            blame = window.marks(replay.blame) if regular else replay.blame
            if regular and type(saved) is np.ndarray:
                blame = blame[saved != seen]
            kind, site = self._culprit(storage, int(blame.max(initial=0)))
            return Past(saved, seen, kind if counts_writes else HIDDEN, site)

    def since_retiring(self, storage: Storage) -> tuple[int, Site | None]:
        """The gravest kind of write from the one that retired this journal on, and its line."""
        kind, site, version = self.retired_by
        _, now, last, last_hidden = self.final or _state_of(storage, storage.array)
        if now == version:
            return HIDDEN, last_hidden
        return UNTRACKED, site if kind == UNTRACKED else last

    def _culprit(self, storage: Storage, blame: int) -> tuple[int, Site | None]:
        if not blame:
            return HIDDEN, storage.last_hidden_write
        entry = self.log[-blame % _KIND_WEIGHT - 1]
        return self.since_retiring(storage) if entry is None else (entry.kind, entry.site)


_KIND_WEIGHT = 2**40


class Replay:
    """A copy of the storage that moves back in time as backward descends."""

    def __init__(self, journal: Journal, storage: Storage, judging: bool) -> None:
        now = storage.flat() if journal.final is None else journal.final[0]
        self.values = (now if journal.snapshot is None else journal.snapshot).copy()
        self.clock = self.started = journal.clock
        self.seen = now.copy() if judging else None
        # For each element, the gravest and then earliest write between `values` and `seen`.
        self.blame = np.zeros(now.nbytes // _unit(storage), np.int64) if judging else None
        if (
            self.blame is not None
            and journal.snapshot is not None
            and journal.retired_by[0] != TRACKED
        ):
            self.blame[:] = (journal.since_retiring(storage)[0] + 1) * _KIND_WEIGHT - self.clock

    def can_reach(self, journal: Journal, clock: int, judging: bool) -> bool:
        if clock > self.clock:
            return False
        if not judging:
            return True
        # Writes after a journal has retired do not tick its clock.
        settled = journal.snapshot is None or journal.final is not None
        return self.seen is not None and self.started == journal.clock and settled

    def roll_back(self, log: list[Entry | None], clock: int) -> None:
        for position in range(self.clock, clock, -1):
            entry = log[position - 1]
            if entry is None:
                continue
            window, index = entry.window, entry.index
            window.on(self.values)[index] = entry.old
            if self.seen is None or self.blame is None:
                continue
            blame = window.marks(self.blame)
            if entry.kind == TRACKED:
                # Whatever followed was done to the new value, which nobody had saved by then.
                window.on(self.seen)[index] = entry.old
                blame[index] = 0
            else:
                blame[index] = np.maximum(blame[index], (entry.kind + 1) * _KIND_WEIGHT - position)
        self.clock = clock


def _state_of(storage: Storage, memory: Array) -> tuple[Array, int, Site | None, Site | None]:
    return memory, storage.version, storage.last_write, storage.last_hidden_write


def finish_retired(storage: Storage, kind: int) -> None:
    """Before a TRACKED write, fix the memory that retired journals will be judged against."""
    if kind == TRACKED and storage.retired_journals:
        final = _state_of(storage, storage.flat().copy())
        for journal in storage.retired_journals:
            journal.final, journal.replay = final, None
        storage.retired_journals = None


def keeper_of(storage: Storage) -> Storage | None:
    """The Storage that has the journal. One for each `.data` would make a loop quadratic."""
    return storage if storage.owner is None else storage.owner.for_aliases


def live_journal(storage: Storage) -> Journal | None:
    """The storage's journal, if a saved value still holds it."""
    if storage.owner is not None:
        keeper = storage.owner.for_aliases
        return live_journal(keeper) if keeper is not None and storage.is_saved_alias else None
    if storage.journal is not None:
        storage.weak_journal = weakref.ref(storage.journal)
        storage.journal = None
        storage.needs_opening = True
    return None if storage.weak_journal is None else storage.weak_journal()


def open_journal(storage: Storage) -> Journal:
    """The journal for a value that is being saved from a storage with a history."""
    if storage.inference:
        raise RuntimeError(
            "Inference tensors cannot be saved for backward. Make a normal tensor with clone(), "
            "or use no_grad() in place of inference_mode()."
        )
    if (owner := storage.owner) is not None:
        storage.is_saved_alias = True
        if owner.for_aliases is None:
            owner.for_aliases = Storage()
            owner.for_aliases.array = owner.array
        storage = owner.for_aliases
    journal = live_journal(storage)
    if journal is None:
        journal = Journal()
        storage.weak_journal, storage.needs_opening = weakref.ref(journal), True
    journal.last_save = journal.clock
    return journal


def log_write(storage: Storage, array: Array, index: Any, kind: int, site: Site) -> None:
    """Tell every version counter on this memory of a write that is about to happen."""
    owner = storage.owner or storage
    if owner.on_write is not None:
        owner.on_write(owner, site)
    if owner.awaiting_update is not None:
        note_write(owner, array.size if index is ... else 1, site)
    if owner.for_aliases is not None:
        _log(owner.for_aliases, array, index, kind if storage.is_saved_alias else HIDDEN, site)
    if storage is owner:
        _log(owner, array, index, kind, site)
    else:
        _log(owner, array, index, HIDDEN, site)
        _count(storage, kind, site)


def _log(storage: Storage, array: Array, index: Any, kind: int, site: Site) -> None:
    if storage.journal is not None or storage.needs_opening:
        has_values = array.size and not is_meta(array)
        if has_values and storage.retired_journals:
            finish_retired(storage, kind)
        if (journal := live_journal(storage)) is not None:
            if has_values:
                journal.record(storage, array, index, kind, site)
            else:
                journal.tick()
    _count(storage, kind, site)


def _count(storage: Storage, kind: int, site: Site) -> None:
    if kind == HIDDEN:
        storage.last_hidden_write = site
    else:
        storage.version += 1
        storage.last_write = site
