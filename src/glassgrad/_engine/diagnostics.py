"""The warnings that a backward pass gives: stale graphs, and NaNs that reach a leaf."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.clock import History
from glassgrad._core.errors import NanGradientWarning, StaleGraphWarning, warn_at_user
from glassgrad._graph import messages
from glassgrad._graph.nans import array_in, has_nan
from glassgrad._graph.node import AccumulateGrad, Edges, Node


def note_gradient(leaf: AccumulateGrad, rank: float) -> None:
    """If the leaf is overwritten from now on, what was computed from it so far is stale."""
    memory = leaf._storage.owner or leaf._storage
    memory.gradient_rank = History.last_gradient_rank = rank
    memory.unwritten = leaf._size


def stale_leaf(node: Node, wanted: Edges) -> AccumulateGrad | None:
    """The leaf that, in this order, `node` read, got a gradient, and was overwritten."""
    for edge in () if node._is_view else wanted:
        while edge is not None and edge._is_view:
            edge = edge._edges[0]
        if type(edge) is not AccumulateGrad:
            continue
        storage = edge._storage
        # A node that saved the leaf compares its values, and complains itself if they differ.
        if node._rank > (storage.owner or storage).stale_rank < 0:
            if not any(saved[3] is storage for saved in _saved(node)):
                return edge
    return None


def check_stale(node: Node, wanted: Edges) -> None:
    if not node._is_stale and not node._overwritten and (leaf := stale_leaf(node, wanted)):
        node._is_stale = True
        site = (leaf._storage.owner or leaf._storage).stale_site
        warn_at_user(messages.stale_graph(node, leaf, site), StaleGraphWarning)


def _saved(node: Node) -> list[tuple[Any, ...]]:
    values = node._saved if type(node._saved) is tuple else ()
    return [saved for saved in values if type(saved) is tuple]


class NanTrail:
    """The nodes at which NaNs were born during one backward pass."""

    def __init__(self) -> None:
        self.births: list[tuple[Node, bool, bool, bool]] = []
        self.warned = False

    def examine(self, node: Node, grad: Any, results: Sequence[Any]) -> None:
        """Called for a node that made a NaN in forward, or whose backward may just have."""
        passes_nan = has_nan(results)
        if node._nan_born or (
            passes_nan and not has_nan(grad) and not has_nan([s[0] for s in _saved(node)])
        ):
            node._nan_in_backward = not node._nan_born
            self.births.append((node, node._nan_born, passes_nan, _is_unselected(grad, results)))

    def check(self, leaf: AccumulateGrad, grad: Any) -> None:
        if self.warned or not has_nan(grad):
            return
        self.warned = True
        # A NaN that travels down this very path is the likelier cause; then the earliest made.
        node, in_forward, _, unselected = max(
            self.births, key=lambda birth: (birth[2], birth[1] and birth[0]._rank + 2**62)
        )
        warn_at_user(messages.nan_gradient(node, in_forward, unselected, leaf), NanGradientWarning)


def _is_unselected(grad: Any, results: Sequence[Any]) -> bool:
    """Whether the NaNs came out just where a zero went in."""
    incoming = array_in(grad)
    for result in map(array_in, results):
        if has_nan(result) and getattr(incoming, "shape", None) == result.shape:
            return bool(((incoming == 0) | (result == result)).all())
    return False
