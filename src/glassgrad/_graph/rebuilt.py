"""Tensors that `tensor(...)` built from tensors that need gradients, and so without their history.

That is right for a log or a target, so building one only leaves a note on the leaves behind it.
The warning waits for a sign that a gradient was meant to pass.
"""

from __future__ import annotations

import weakref
from collections.abc import Container, Sequence
from typing import NamedTuple

from glassgrad._core.clock import History, next_rank
from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad, Node, RunningPass

ADVICE = (
    "tensor(...) copies values and drops their history. Join them with stack() or cat(), or "
    "detach() them if they are meant as constants."
)
# Logging must stay cheap, so only the leaves this near to the sources get a note.
_MOST_NODES = 48


class Rebuilt(NamedTuple):
    """The note on a leaf whose value went into such a tensor."""

    rank: float
    # The tensor's memory, if it is a matrix of single elements, such as a rotation.
    matrix: Storage | None
    requires_grad: bool
    origin: Origin

    def has_trained_leaf(self) -> bool:
        """Whether any leaf behind the tensor has had a gradient, as behind a logged loss."""
        return any((leaf := ref()) and leaf._outcome is not None for ref in self.origin.leaves)

    def is_factor(self) -> bool:
        """Whether it is a matrix that a node has saved, which no log or target is."""
        return self.matrix is not None and bool(self.matrix.journal or self.matrix.weak_journal)


class Origin(NamedTuple):
    """The note on the tensor's own storage."""

    site: Site
    leaves: list[weakref.ref[AccumulateGrad]]
    joined: bool  # from a sequence, not from one tensor


def note_rebuilt(result: Tensor, sources: Sequence[Node], joined: bool) -> None:
    """`result` holds the values of tensors whose edges are `sources`."""
    if result.dtype._category < 2:
        return
    if result._edge is None and (last := History.last_gradient_rank):
        # What was computed before the last backward is only being logged.
        sources = [s for s in sources if s._rank < last or type(s) is AccumulateGrad]
        if not sources:
            return
    leaves = _leaves_near(sources)
    origin = result._storage.rebuilt_from = Origin(user_site(), [*map(weakref.ref, leaves)], joined)
    is_matrix = joined and sum(size > 1 for size in result._sizes) > 1
    matrix = result._storage if is_matrix else None
    note = Rebuilt(next_rank(), matrix, result._edge is not None, origin)
    for leaf in leaves:
        leaf._rebuilt = note


def _leaves_near(sources: Sequence[Node]) -> list[AccumulateGrad]:
    found = list(dict.fromkeys(sources))
    seen, most = set(found), 4 * len(found) + _MOST_NODES
    for node in found:
        if len(found) >= most:
            break
        for edge in node._edges:
            if edge is not None and edge not in seen:
                seen.add(edge)
                found.append(edge)
    return [node for node in found if type(node) is AccumulateGrad]


def check_rebuilt(node: AccumulateGrad, running: RunningPass, asked_for: Container[Node]) -> None:
    """A gradient has reached `node`, which is such a tensor or went into one."""
    if (note := node._rebuilt) is not None:
        node._rebuilt = None
        if note.is_factor() and not note.requires_grad:
            if any(root._rank < note.rank for root in running.roots):
                _warn(note.origin)
        elif note.requires_grad and running.wanted is not None:  # This pass may not reach it.
            for other in _all_leaves(running.roots):
                if other not in asked_for:
                    _check_dead_end(other, running)
    if node not in asked_for:
        _check_dead_end(node, running)


def _all_leaves(roots: Sequence[Node]) -> list[AccumulateGrad]:
    seen, stack = set(roots), list(roots)
    while stack:
        fresh = {edge for edge in stack.pop()._edges if edge is not None} - seen
        seen |= fresh
        stack += fresh
    return [node for node in seen if type(node) is AccumulateGrad]


def _check_dead_end(node: AccumulateGrad, running: RunningPass) -> None:
    """Warn if `node` was rebuilt and then made to require grad, as if to keep the history."""
    origin = node._storage.rebuilt_from
    if origin is None:
        return
    node._storage.rebuilt_from = None
    leaf = node._leaf()
    if leaf is not None and type(leaf) is not Tensor:
        return  # a parameter, which starts from those values
    # A copy of one tensor is an old way to start a new leaf, unless it stands in for the loss.
    if origin.joined or node in running.roots:
        _warn(origin)


def _warn(origin: Origin) -> None:
    site = origin.site
    leaves = [leaf for ref in origin.leaves if (leaf := ref()) and leaf._leaf() is not None]
    if all(leaf._explained_at == site for leaf in leaves):
        return
    for leaf in leaves:
        leaf._explained_at = site
    warn_at_user(
        "The gradient stops at a tensor that was built from tensors that require grad, and does "
        f"not reach them.\n  built at {quote(site)}\n{ADVICE}",
        GradientWarning,
    )
