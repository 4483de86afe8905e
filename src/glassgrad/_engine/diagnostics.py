"""The warnings that a backward pass gives: stale graphs, and NaNs that reach a leaf."""

from __future__ import annotations

import traceback
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from glassgrad._core.clock import History
from glassgrad._core.errors import NanGradientWarning, StaleGraphWarning, warn_at_user
from glassgrad._core.sites import Site
from glassgrad._engine.infinities import expects_overflow
from glassgrad._graph import messages
from glassgrad._graph.nans import array_in, has_infinity, has_nan
from glassgrad._graph.node import AccumulateGrad, Edges, Node
from glassgrad._graph.op import REINTERPRETS, SELECTS
from glassgrad._graph.saved import count_changed
from glassgrad._graph.staleness import Updates

# The warning that blamed each node, for the pictures of the graph.
BLAMED: WeakKeyDictionary[Node, str] = WeakKeyDictionary()


def note_gradient(leaf: AccumulateGrad, rank: float) -> None:
    """If the leaf changes from now on, what was computed from it so far is stale."""
    if leaf._updates is None:
        leaf._updates = Updates(leaf)
    leaf._updates.note_gradient(rank)
    History.last_gradient_rank = rank


def stale_leaf(node: Node, wanted: Edges) -> tuple[AccumulateGrad, Site] | None:
    """The leaf that, in this order, `node` read, got a gradient and changed; and at which line."""
    for edge in wanted:
        reads_all = not node._runs_user_code and not (node._op and node._op.passed)
        view: Any = node if node._is_view else edge
        while view is not None and view._is_view:
            reads_all = reads_all and view._kind not in (SELECTS, REINTERPRETS)
            view = view._edges[0]
        if type(view) is not AccumulateGrad or (updates := view._updates) is None:
            continue
        # A view follows its leaf, unless that has moved to other memory.
        if node._is_view and (edge is not view or node._rank < updates.moved_rank):
            continue
        if (site := updates.since(node._rank, reads_all)) is not None:
            saved = [each for each in _saved(node) if each[3] is view._storage]
            if not saved or any(map(_differs_now, saved)):
                return view, site
    return None


def _differs_now(saved: tuple[Any, ...]) -> bool:
    array, journal, clock, storage = saved[:4]
    past = journal.past(storage, array, clock) if journal.clock != clock else None
    return past is not None and count_changed(past.saved, array) > 0


def check_stale(node: Node, wanted: Edges) -> None:
    if not node._is_stale and not node._overwritten and (found := stale_leaf(node, wanted)):
        node._is_stale = True
        BLAMED[node] = messages.stale_graph(node, *found)
        warn_at_user(BLAMED[node], StaleGraphWarning)


def _saved(node: Node) -> list[tuple[Any, ...]]:
    values = node._saved if type(node._saved) is tuple else ()
    return [saved for saved in values if type(saved) is tuple]


class NanTrail:
    """The nodes at which NaNs and infinities were born during one backward pass."""

    def __init__(self) -> None:
        self.births: list[tuple[Node, bool, bool, bool]] = []
        self.infinite_from: Node | None = None  # the last to run, and so the nearest to a leaf
        self.warned = False
        self.is_scaled = expects_overflow()

    def examine(self, node: Node, grad: Any, results: Sequence[Any]) -> None:
        """Called for a node that made a NaN in forward, or whose backward may just have."""
        if self.is_scaled and not _left_its_domain(node):
            return
        if has_infinity(results) and not has_infinity(grad):
            self.infinite_from = node
        passes_nan = has_nan(results)
        if node._nan_born or (
            passes_nan and not has_nan(grad) and not has_nan([s[0] for s in _saved(node)])
        ):
            node._nan_in_backward = not node._nan_born
            self.births.append((node, node._nan_born, passes_nan, _is_unselected(grad, results)))

    def check(self, leaf: AccumulateGrad, grad: Any) -> None:
        if (source := self.infinite_from) is not None and has_infinity(grad):
            leaf._infinite_from = messages.name_of(source), source._site
            History.infinite_gradients += 1
        if self.warned or not self.births or not has_nan(grad):
            return
        self.warned = True
        if _sampler_will_reject():
            return
        # A NaN that travels down this very path is the likelier cause; then the earliest made.
        node, in_forward, _, unselected = max(
            self.births, key=lambda birth: (birth[2], birth[1] and birth[0]._rank + 2**62)
        )
        BLAMED[node] = messages.nan_gradient(node, in_forward, unselected, leaf)
        warn_at_user(BLAMED[node], NanGradientWarning)


def _sampler_will_reject() -> bool:
    """Whether Pyro's HMC asked for this gradient. It tries steps that diverge, and drops them."""
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return "pyro.ops.integrator" in callers


def _left_its_domain(node: Node) -> bool:
    """Whether an op such as `sqrt` made a NaN in forward, with no overflow to account for it."""
    saved = [each[0] for each in _saved(node)]
    is_elementwise = node._op is not None and node._op.elementwise
    return node._nan_born and is_elementwise and bool(saved) and not has_infinity(saved)


def _is_unselected(grad: Any, results: Sequence[Any]) -> bool:
    """Whether the NaNs came out just where a zero went in."""
    incoming = array_in(grad)
    for result in map(array_in, results):
        if has_nan(result) and getattr(incoming, "shape", None) == result.shape:
            return bool(((incoming == 0) | (result == result)).all())
    return False
