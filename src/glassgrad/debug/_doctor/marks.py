"""Follows values that have no history: do they come back into a loss, or leave for Python?"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._graph.node import Node
from glassgrad._graph.op import Op
from glassgrad.debug._doctor.values import Tags, tensors_in

_NONE: frozenset[Hashable] = frozenset()


class Marks:
    """A mark passes from an op's operands to its results, until a node takes it into a graph."""

    def __init__(self) -> None:
        self.fed: set[Hashable] = set()  # into a graph that backward has run
        self.left: dict[Hashable, str] = {}  # with the way out
        self._on: Tags[frozenset[Hashable]] = Tags()
        self._at_rank: dict[float, frozenset[Hashable]] = {}

    def put(self, tensors: Iterable[Tensor], mark: Hashable) -> None:
        for tensor in tensors:
            self._on.set(tensor, (self._on.get(tensor) or _NONE) | {mark})

    def follow(self, op: Op, args: Sequence[Any], outputs: Sequence[Tensor]) -> None:
        if not self._on.entries:
            return
        marks = _NONE
        for tensor in tensors_in(args):
            if (found := self._on.get(tensor)) is not None:
                marks = marks | found if marks else found
        if not marks:
            return
        if op is WAY_OUT:
            self.left = dict.fromkeys(marks, args[1]) | self.left
        elif op.writes and isinstance(target := args[0], Tensor):
            outputs = (target,) if target._view is None else (target, target._view.base)
        for output in outputs:
            if (edge := output._edge) is None or op.writes and not edge._edges:
                self._on.set(output, marks | (self._on.get(output) or _NONE))
            else:
                self._at_rank[edge._rank] = marks

    def reach(self, nodes: Iterable[Node]) -> None:
        if self._at_rank:
            for node in nodes:
                self.fed.update(self._at_rank.get(node._rank, ()))

    def forget_values(self) -> None:
        self._on.entries.clear()
        self._at_rank.clear()
