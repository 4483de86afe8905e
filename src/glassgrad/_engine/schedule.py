"""Which nodes a backward pass runs, and when its leaves are ready."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from operator import attrgetter

from glassgrad._graph.node import AccumulateGrad, Edges, Node

_rank_of = attrgetter("_rank")


def reachable(roots: Iterable[Node], oldest_rank: float = float("inf")) -> list[Node]:
    """The nodes at and below `roots`, down to `oldest_rank`."""
    found = list(dict.fromkeys(roots))
    seen = set(found)
    for node in found:
        for edge in node._edges:
            if edge is not None and edge not in seen and edge._rank <= oldest_rank:
                seen.add(edge)
                found.append(edge)
    return found


def edges_towards(roots: Iterable[Node], targets: Collection[Node]) -> dict[Node, Edges]:
    """For each node that leads to a target, its edges with None for those that do not."""
    wanted: dict[Node, Edges] = {}
    nodes = reachable(roots, max(map(_rank_of, targets)))
    leading: set[Node | None] = set(targets)
    nodes.sort(key=_rank_of, reverse=True)
    for node in nodes:
        edges = node._edges
        if not leading.isdisjoint(edges):
            if not leading.issuperset(edges):
                edges = [edge if edge in leading else None for edge in edges]
            wanted[node] = edges
            leading.add(node)
    return wanted


def leaf_turns(roots: Iterable[Node]) -> list[tuple[float, Node]]:
    """For each leaf, a rank just after that of the last node to send it a gradient."""
    turns: dict[Node, float] = {}
    for node in reachable(roots):
        for position, edge in enumerate(node._edges, 1):
            if type(edge) is AccumulateGrad:
                turn = node._rank + position / (4 * len(node._edges))
                turns[edge] = max(turn, turns.get(edge, turn))
    return [(turn, leaf) for leaf, turn in turns.items()]
