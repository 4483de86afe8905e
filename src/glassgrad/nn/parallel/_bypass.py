"""The warning for a step on gradients that were never averaged, which lets ranks drift apart."""

from __future__ import annotations

import weakref
from collections.abc import Sequence

from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.tensor import Tensor
from glassgrad._engine.step_checks import STEP_CHECKS
from glassgrad._graph.leftovers import Leftover
from glassgrad._graph.node import Node, running_pass
from glassgrad.distributed._groups import ProcessGroup

# What a penalty on the weights does to them. Its gradient is the same on every rank.
_PENALTIES = ("Pow", "Abs", "Norm", "LinalgVectorNorm", "Sum", "Mean")


class BypassWatch:
    """Follows the gradients that parameters get outside the wrapper and outside `no_sync`."""

    def __init__(self, members: ProcessGroup) -> None:
        self._members = members
        self._wrapped_at = user_site()
        self._silent = members.size() == 1
        self._local: dict[int, tuple[Tensor, Leftover, Site | None]] = {}
        self._pass: float | None = None
        self._uses: dict[int, Site | None] = {}
        self._collectives = 0
        weakref.finalize(self, STEP_CHECKS.pop, id(self), None)

    def note(self, parameter: Tensor) -> None:
        if self._silent or parameter.grad is None:
            return
        if (running := running_pass()).rank != self._pass:
            self._pass, self._uses = running.rank, _uses_of_leaves(running.roots)
        if (leaf := id(parameter._edge)) in self._uses:
            self._local[id(parameter)] = parameter, Leftover(parameter.grad, 0), self._uses[leaf]
            self._collectives = self._members._collectives_started()
            watch = weakref.ref(self)
            STEP_CHECKS[id(self)] = lambda held: live._check(held) if (live := watch()) else None

    def clear(self) -> None:
        self._local.clear()
        STEP_CHECKS.pop(id(self), None)

    def _check(self, held: set[int]) -> None:
        exchanged = self._collectives != self._members._collectives_started()
        for key in held & self._local.keys():
            parameter, gradient, site = self._local.pop(key)
            if (grad := parameter.grad) is None or not (grad.to_dense() != 0).any():
                continue
            if exchanged and not gradient.is_intact(grad):
                continue  # The program has averaged it by hand.
            self._silent = True
            self.clear()
            warn_at_user(
                "This step applies gradients that were not averaged, because the forward pass "
                "bypassed DistributedDataParallel. The ranks' models will drift apart.\n"
                f"  wrapped at {quote(self._wrapped_at)}\n  used at {quote(site)}\n"
                f"  applied at {quote(user_site())}\n"
                "Call the wrapper, not its module or a method of that module.",
                GradientWarning,
            )
            return


def _uses_of_leaves(roots: Sequence[Node]) -> dict[int, Site | None]:
    """By the `id` of a leaf's node, a line that used it for more than a penalty."""
    uses: dict[int, Site | None] = {}
    seen, stack = set(roots), list(roots)
    while stack:
        node = stack.pop()
        squares = len(node._edges) == 2 and node._edges[0] is node._edges[1]
        for edge in filter(None, node._edges):
            if not edge._edges and not squares and not node.name().startswith(_PENALTIES):
                uses[id(edge)] = node._site
            if edge not in seen:
                seen.add(edge)
                stack.append(edge)
    return uses
