"""A write through NumPy to a value that backward needs, which no version counter sees."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.sites import Site, place, quote, user_site
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad._graph.regions import raw
from glassgrad.debug._doctor.check import Args, Check, Outputs, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding, counted
from glassgrad.debug._doctor.source import (
    holders,
    last_name,
    line_matching,
    running_code,
    with_inner_code,
)
from glassgrad.debug._doctor.values import (
    saved_by,
)

_WRITES = (
    r"\b{0}(\[.*\]\s*[-+*/]?=(?!=)|\s*[-+*/]=|\.(fill|sort|put)\()"
    r"|(out=|shuffle\(|copyto\(){0}\b"
)
_MOST_BYTES = 1 << 26  # that are copied in one step


class Copy(NamedTuple):
    array: Any
    values: Any
    writes: tuple[int, Site | None]  # that were counted
    site: Site
    rank: float  # of the node that saved it, or of the moment that NumPy got it
    is_export: bool


def _writes(storage: Storage) -> tuple[int, Site | None]:
    return storage.version, storage.last_hidden_write


class NumpyWrites(Check):
    subject = "writes through NumPy to saved values"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._copies: weakref.WeakKeyDictionary[Storage, list[Copy]] = weakref.WeakKeyDictionary()
        self._bytes = 0

    def wants(self, op: Op) -> bool:
        return op is WAY_OUT or (op.node is not None and bool(op.node._sources))

    def on_op(self, op: Op, args: Args, outputs: Outputs) -> None:
        edge = outputs[0]._edge if outputs else None
        if edge is None and not (op is WAY_OUT and args[1] in ("numpy()", "DLPack")):
            return
        for tensor in args:
            if isinstance(tensor, Tensor):
                storage = tensor._storage.owner or tensor._storage
                if storage.exported and type(array := raw(tensor)) is np.ndarray:
                    if self._bytes < _MOST_BYTES:
                        self._bytes += array.nbytes
                        rank = (edge._owner or edge)._rank if edge else next_rank()
                        copy = Copy(
                            array, array.copy(), _writes(storage), user_site(), rank, not edge
                        )
                        self._copies.setdefault(storage, []).append(copy)

    def before_backward(self, current: Pass) -> None:
        changed = {
            storage: found
            for storage, copies in self._copies.items()
            if (
                found := [
                    copy
                    for copy in copies
                    if copy.writes == _writes(storage)
                    and copy.array.tobytes() != copy.values.tobytes()
                ]
            )
        }
        for node in current.nodes if changed else ():
            for _, _, array, storage in saved_by(node):
                for copy in changed.get(storage.owner or storage, ()):
                    # Ranks count down: NumPy must have got it after this node saved it.
                    if copy.rank == node._rank or (copy.is_export and copy.rank < node._rank):
                        if _touches(copy, array) and place(node._site) not in self.found:
                            self.found[place(node._site)] = _finding(node, copy)

    def forget_values(self) -> None:
        self._copies.clear()
        self._bytes = 0

    def findings(self) -> Iterable[Finding]:
        return {finding.location: finding for finding in self.found.values()}.values()


def _touches(copy: Copy, saved: Any) -> bool:
    """Whether an element that has changed is among the saved ones."""
    places = np.argwhere(np.atleast_1d(copy.array != copy.values))
    whole = np.atleast_1d(copy.array)
    some = places[:: len(places) // 64 + 1]
    return any(np.shares_memory(whole[tuple(slice(i, i + 1) for i in at)], saved) for at in some)


def _finding(node: Node, copy: Copy) -> Finding:
    def shares(value: Any) -> bool:
        return type(value) is np.ndarray and np.may_share_memory(value, copy.array)

    codes = with_inner_code([copy.site[0], *running_code()])
    sites = (line_matching(_WRITES.format(last_name(name)), codes) for name, _ in holders(shares))
    count = int((copy.array != copy.values).sum())
    return Finding(
        "numpy-write",
        "A value that backward needs was overwritten through NumPy",
        next(filter(None, sites), copy.site),
        f"{count} of {counted(copy.array.size, 'element')} changed, so the gradient is wrong. "
        f"It was saved by {name_of(node)} at {quote(node._site)}",
        "Copy the array before it is changed, or change it after backward.",
        {"changed": count, "saved_at": place(node._site)},
    )
