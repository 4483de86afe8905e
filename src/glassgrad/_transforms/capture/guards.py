"""The Python state that a call could read, as it was at one moment."""

from __future__ import annotations

import contextlib
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from glassgrad._core.sites import Site
from glassgrad._core.tensor import Tensor

ABSENT: Any = type("Absent", (), {"__repr__": lambda _: "nothing"})()
PLAIN = frozenset((type(None), bool, int, float, complex, str, bytes, range, type(...)))
# What a cell is part of.
ENTRY, ITEM, ATTRIBUTE, REFERENCE = range(4)
_READERS: dict[int, Callable[..., Any]] = {
    ENTRY: dict.get,
    ITEM: lambda holder, key, _: holder[key],
    ATTRIBUTE: getattr,
    REFERENCE: lambda holder, *_: holder(),
}


def is_equal(a: Any, b: Any) -> bool:
    """Whether no program could tell two immutable values apart, but by `is`."""
    if a is b or type(a) is not type(b):
        return a is b
    if isinstance(a, tuple):
        return len(a) == len(b) and all(map(is_equal, a, b))
    return (type(a) in PLAIN or isinstance(a, np.number)) and repr(a) == repr(b)


class Cell:
    """One place that holds a value: an entry of a dict, an item of a list, or an attribute."""

    __slots__ = ("before", "holder", "is_read", "key", "kind", "name", "site", "value")

    def __init__(self, kind: int, holder: Any, key: Any, name: str, site: Site | None) -> None:
        self.kind, self.holder, self.key, self.name, self.site = kind, holder, key, name, site
        self.value, self.is_read = self.read(), True
        self.before = self.value  # of one that varies, at the start of the latest call

    @property
    def identity(self) -> tuple[int, Any]:
        return id(self.holder), self.key

    def read(self) -> Any:
        try:
            return _READERS[self.kind](self.holder, self.key, ABSENT)
        except (ValueError, IndexError):  # an empty closure, or a list that has shrunk
            return ABSENT

    def write(self, value: Any) -> None:
        if self.kind == ATTRIBUTE:
            action: Any = object.__delattr__ if value is ABSENT else object.__setattr__
            action(self.holder, self.key, *[value] * (value is not ABSENT))
        elif value is ABSENT:
            del self.holder[self.key]
        else:
            self.holder[self.key] = value


class ClassCell(Cell):
    """An attribute of a class. Python caches those, and must be told of a write."""

    __slots__ = ("owner",)

    def __init__(self, owner: type, namespace: dict[str, Any], key: str, site: Site | None) -> None:
        super().__init__(ENTRY, namespace, key, key, site)
        self.owner = owner

    def write(self, value: Any) -> None:
        if value is ABSENT:
            type.__delattr__(self.owner, self.key)
        else:
            type.__setattr__(self.owner, self.key, value)


class Whole:
    """The keys of a dict, the length of a list, the members of a set or the bytes of an array."""

    def __init__(
        self, holder: Any, summary: Callable[[Any], Any], name: str, site: Site | None
    ) -> None:
        self.holder, self.summary, self.name, self.site = holder, summary, name, site
        self.value = summary(holder)

    def holds(self) -> bool:
        return bool(self.summary(self.holder) == self.value)


def contents(array: Any) -> tuple[Any, ...]:
    return array.shape, array.dtype, array.tobytes()


class Snapshot:
    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self.wholes: list[Whole] = []
        # Lists that are only appended to, with their lengths.
        self.logs: list[tuple[list[Any], int]] = []
        # Cells whose tensors differ from call to call, and so count as arguments.
        self.varying: list[Cell] = []
        self.tensors: list[Tensor] = []
        self.objects: dict[int, Any] = {}
        # Objects whose attributes are read, with the first of those.
        self.opened: dict[int, tuple[str, Site | None]] = {}
        self.has_dynamic_names = False
        self._columns: list[tuple[Any, ...]] = []

    def arm(self) -> None:
        """Arrange the guards so that `holds` runs no Python for each."""
        # They are put in place whole, since Ctrl-C or another thread may come at any point.
        armed, summaries = [], []
        for kind, reader in _READERS.items():
            if cells := [cell for cell in self.cells if cell.kind == kind]:
                holders, keys, values = zip(*[(c.holder, c.key, c.value) for c in cells])
                columns = (
                    (holders, keys) if kind == ITEM else (holders, keys, [ABSENT] * len(cells))
                )
                armed.append((operator.getitem if kind == ITEM else reader, columns, values))
        for summary, group in itertools.groupby(
            sorted(self.wholes, key=lambda w: id(w.summary)), lambda w: w.summary
        ):
            wholes = list(group)
            summaries.append((summary, [w.holder for w in wholes], [w.value for w in wholes]))
        self._columns, self._summaries = armed, summaries

    def holds(self) -> bool:
        for summary, holders, expected in self._summaries:
            if list(map(summary, holders)) != expected:
                return False
        try:
            for reader, columns, values in self._columns:
                if not all(map(operator.is_, map(reader, *columns), values)):
                    break
            else:
                return True
        except ValueError:
            return False
        if self.changed():
            return False
        for cell in self.cells:  # Some have been given equal values.
            if not is_equal(value := cell.read(), cell.value):
                return False
            cell.value = value
        self.arm()
        return True

    def changed(self) -> list[Cell | Whole]:
        cells = [cell for cell in self.cells if not is_equal(cell.read(), cell.value)]
        return [*cells, *[whole for whole in self.wholes if not whole.holds()]]

    @contextlib.contextmanager
    def restoring(self) -> Iterator[None]:
        """Undo what a block stores."""
        present = [(cell, cell.read()) for cell in (*self.cells, *self.varying)]
        holders = [(w.holder, w.summary, w.summary(w.holder), w.holder.copy()) for w in self.wholes]
        lengths = [(log, len(log)) for log, _ in self.logs]
        try:
            yield
        finally:
            for holder, summary, value, items in holders:
                if summary(holder) != value:
                    _refill(holder, items)
            for cell, value in present:
                _put(cell, value)
            for log, length in lengths:
                del log[length:]

    @contextlib.contextmanager
    def rewound(self, others: list[tuple[Cell, Any]]) -> Iterator[None]:
        """For a block, put all as it was, and `others` as given. Undo what the block does."""
        earlier = [*[(cell, cell.value) for cell in self.cells], *others]
        with contextlib.ExitStack() as undo:
            for log, _ in self.logs:
                undo.callback(log.__delitem__, slice(len(log), None))
            for whole in self.wholes:
                if not whole.holds():
                    undo.callback(_refill, whole.holder, whole.holder.copy())
                    _reshape(whole)
            for cell, value in earlier:
                undo.callback(_put, cell, cell.read())
                _put(cell, value)
            yield


def _put(cell: Cell, value: Any) -> None:
    if cell.kind != REFERENCE and cell.read() is not value:
        cell.write(value)


def _reshape(whole: Whole) -> None:
    """Give a container its earlier keys or length. Its cells bring the values."""
    holder, earlier = whole.holder, whole.value
    if isinstance(holder, np.ndarray):
        _refill(holder, np.frombuffer(earlier[2], earlier[1]).reshape(earlier[0]))
    elif isinstance(holder, dict):
        if whole.summary is not len or not earlier:
            _refill(holder, dict.fromkeys(earlier or ()))
    else:
        _refill(holder, earlier if isinstance(holder, set) else [None] * earlier)


def _refill(holder: Any, items: Any) -> None:
    if isinstance(holder, np.ndarray):
        holder[...] = items
    elif isinstance(holder, dict) and list(holder)[: len(items)] == list(items):
        for key in holder.keys() - items.keys():
            del holder[key]
    else:
        holder.clear()
        (holder.update if isinstance(holder, (dict, set)) else holder.extend)(items)
