"""Describes a node's saved values without unpacking them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from glassgrad._core.sites import place
from glassgrad._core.tensor import Tensor
from glassgrad._graph.journal import HIDDEN
from glassgrad._graph.messages import describe
from glassgrad._graph.node import Node
from glassgrad._graph.regions import raw
from glassgrad._graph.saved import NUMBER_TYPES, Freed, Packed, count_changed
from glassgrad.autograd.function import BackwardCFunction
from glassgrad.debug._report import size_text
from glassgrad.utils._recompute import _Ticket

_RECOMPUTED = "dropped by a checkpoint, and computed again in backward"


class SavedValue(NamedTuple):
    name: str
    what: str
    state: str
    is_output: bool = False
    is_overwritten: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {', '.join(filter(None, (self.what, self.state)))}"


def entries(node: Node) -> Iterator[tuple[str, int | None, Any]]:
    """The name, source and entry of each saved value."""
    count = len(node._saved_origins if isinstance(node, BackwardCFunction) else node._sources)
    for index in range(count if node._saved else 0):
        (name, source), saved = node._source(index), node._saved[index]
        if type(saved) is list:
            yield from ((f"{name}[{i}]", source, part) for i, part in enumerate(saved))
        else:
            yield name, source, saved


def saved_values(node: Node) -> list[SavedValue]:
    return [_described(node, *entry) for entry in entries(node)]


def _described(node: Node, name: str, source: int | None, saved: Any) -> SavedValue:
    if saved is None:
        return SavedValue(name, "", "not saved, because no gradient needs it")
    if type(saved) is Freed:
        return SavedValue(name, "", f"freed by the backward at {place(saved.site)}")
    if type(saved) is Packed and isinstance(saved.data, _Ticket):
        kept = saved.data.original is not None
        return SavedValue(name, "", "kept by a checkpoint" if kept else _RECOMPUTED)
    if type(saved) is Packed:
        kind = (
            _sized(raw(saved.data)) if isinstance(saved.data, Tensor) else type(saved.data).__name__
        )
        return SavedValue(name, kind, "packed by a saved-tensor hook")
    if isinstance(saved, NUMBER_TYPES):
        return SavedValue(name, f"the number {saved}", "")
    if type(saved) is not tuple:
        return SavedValue(name, _sized(saved), "alive, private to the kernel")
    array, journal, clock, storage = saved[:4]
    is_output = source is not None and source < 0
    past = journal.past(storage, array, clock) if journal.clock != clock else None
    if past is None:
        return SavedValue(name, _sized(array), "alive", is_output)
    if not count_changed(past.saved, past.seen) or (node._op is not None and name in node._op.kept):
        return SavedValue(
            name, _sized(array), "kept from a write: backward uses the old values", is_output
        )
    outcome = "warns" if past.kind == HIDDEN else "raises"
    state = f"overwritten at {place(past.site)}, so backward {outcome}"
    return SavedValue(name, _sized(array), state, is_output, is_overwritten=True)


def _sized(array: Any) -> str:
    return f"{describe(array)}, {size_text(array.nbytes)}"
