"""The memory that a graph keeps alive."""

from __future__ import annotations

import gc
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from glassgrad._core.layout import root_of
from glassgrad._core.sites import Site, place, quote, source_text
from glassgrad._core.tensor import Tensor
from glassgrad._engine.schedule import reachable
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.regions import raw
from glassgrad._graph.saved import Freed, Packed
from glassgrad._graph.views import edge_of
from glassgrad.debug._report import Report, columns, size_text
from glassgrad.debug._saved import entries
from glassgrad.nn import Module

_MOST_ROWS = 30


class MemoryReport(Report):
    """`total` bytes, and `by_line`: those first saved at each `file:line`, largest first.

    `in_leaves` is the part of the total that belongs to leaves, which would be alive anyway.
    `in_nodes` is no part of it: it is an estimate for the nodes themselves.
    """

    in_nodes = 0  # what a pickle of version 0.1.0 has

    def __init__(
        self,
        by_site: dict[Site | None, int],
        in_leaves: int,
        nodes: int,
        in_nodes: int = 0,
        notes: Sequence[str] = (),
    ) -> None:
        self.in_nodes = in_nodes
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
        own = f"The nodes themselves take about {size_text(in_nodes)} more."
        super().__init__([head, *columns(rows, numeric=1), *more, own, *notes])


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


def memory(loss: Tensor | Iterable[Tensor] | Module | None = None) -> MemoryReport:
    """The bytes that the graph below `loss` keeps alive, by line, each storage counted once.

    With no argument, take every live graph; with a model, those that reach its parameters.
    """
    if loss is not None and not isinstance(loss, Module):
        return memory_below(roots_of(loss))
    tensors = [each for each in gc.get_objects() if issubclass(type(each), Tensor)]
    edges = (getattr(tensor, "_edge", None) for tensor in tensors)
    roots = [edge for edge in edges if edge is not None and type(edge) is not AccumulateGrad]
    if loss is None:
        return memory_below(roots, _holders(roots))
    params = list(loss.parameters())
    reaching = {param._edge for param in params} - {None}
    for node in sorted(reachable(roots), key=lambda node: -node._rank):
        if any(edge in reaching for edge in node._edges):
            reaching.add(node)
    roots = [root for root in roots if root in reaching]
    grads = [param._grad for param in params if param._grad is not None]
    sizes = [size_text(_bytes_of(group)) for group in (params, grads, loss.buffers())]
    own = "The model's parameters take {}, their gradients {} and its buffers {}.".format(*sizes)
    return memory_below(roots, [*_holders(roots), own])


def _bytes_of(tensors: Iterable[Tensor]) -> int:
    return sum({id(root): root.nbytes for root in (root_of(raw(t)) for t in tensors)}.values())


def _holders(roots: Sequence[Node]) -> list[str]:
    counts = Counter(quote(root._site) for root in roots)
    return [f"Live tensors with a history: {n}, from {line}" for line, n in counts.most_common(5)]


def _own_bytes(node: Node) -> int:
    parts = (node, node._edges, node._site, node._shape, node._rank, node._saved)
    return sum(map(sys.getsizeof, parts))


def memory_below(roots: Sequence[Node], notes: Sequence[str] = ()) -> MemoryReport:
    nodes = sorted(reachable(roots), key=lambda node: -node._rank)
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
    freed = Counter(place(node._saved.site) for node in nodes if type(node._saved) is Freed)
    gone = [
        f"The backward at {line} has freed what {count} of them saved."
        for line, count in freed.most_common(3)
    ]
    shown = sum(node._owner is None for node in nodes)
    return MemoryReport(by_site, in_leaves, shown, sum(map(_own_bytes, nodes)), [*gone, *notes])
