"""The memory that a graph keeps alive."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from glassgrad._core.layout import root_of
from glassgrad._core.sites import Site, place, source_text
from glassgrad._core.tensor import Tensor
from glassgrad._engine.schedule import reachable
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.regions import raw
from glassgrad._graph.saved import Packed
from glassgrad._graph.views import edge_of
from glassgrad.debug._report import Report, columns, size_text
from glassgrad.debug._saved import entries

_MOST_ROWS = 30


class MemoryReport(Report):
    """`total` bytes, and `by_line`: those first saved at each `file:line`, largest first.

    `in_leaves` is the part of the total that belongs to leaves, which would be alive anyway.
    """

    def __init__(self, by_site: dict[Site | None, int], in_leaves: int, nodes: int) -> None:
        lines: Counter[str] = Counter()
        texts = {}
        for site, count in by_site.items():
            lines[place(site)] += count
            texts[place(site)] = source_text(site)
        self.by_line: dict[str, int] = dict(lines.most_common())
        self.total = sum(by_site.values())
        self.in_leaves = in_leaves
        rows = [(size_text(n), line, texts[line]) for line, n in lines.most_common(_MOST_ROWS)]
        head = (
            f"{nodes} nodes keep {size_text(self.total)} alive, {size_text(in_leaves)} of "
            "it in leaves."
        )
        more = [f"... and {len(lines) - _MOST_ROWS} more lines"] * (len(lines) > _MOST_ROWS)
        super().__init__([head, *columns(rows, numeric=1), *more])


def roots_of(tensors: Tensor | Iterable[Tensor]) -> list[Node]:
    given = [tensors] if isinstance(tensors, Tensor) else list(tensors)
    for tensor in given:
        if not isinstance(tensor, Tensor):
            raise TypeError(f"expected a tensor or several, but got {type(tensor).__name__}")
    return [edge for tensor in given if (edge := edge_of(tensor)) is not None]


def _allocations(node: Node, journals: set[int]) -> Iterator[Any]:
    """The arrays that own the memory of what `node` saved, and of the old values kept for it."""
    for _, _, saved in entries(node):
        if type(saved) is Packed and isinstance(saved.data, Tensor):
            yield root_of(raw(saved.data))
        elif type(saved) is tuple:
            yield root_of(saved[3].array)
            journal = saved[1]
            if journal.clock and id(journal) not in journals:
                journals.add(id(journal))
                yield from (entry.old for entry in journal.log if entry is not None)
                yield from (
                    array for array in (journal.snapshot, journal.stamps) if array is not None
                )
        elif getattr(saved, "ndim", 0):
            yield root_of(saved)


def memory(loss: Tensor | Iterable[Tensor]) -> MemoryReport:
    """The bytes that the graph below `loss` keeps alive, by line, each storage counted once."""
    nodes = sorted(reachable(roots_of(loss)), key=lambda node: -node._rank)
    leaves = {id(root_of(raw(node.variable))) for node in nodes if type(node) is AccumulateGrad}
    by_site: Counter[Site | None] = Counter()
    seen: set[int] = set()
    journals: set[int] = set()
    in_leaves = 0
    for node in nodes:
        for array in _allocations(node, journals):
            if id(array) not in seen:
                seen.add(id(array))
                by_site[node._site] += array.nbytes
                in_leaves += array.nbytes * (id(array) in leaves)
    return MemoryReport(by_site, in_leaves, sum(node._owner is None for node in nodes))
