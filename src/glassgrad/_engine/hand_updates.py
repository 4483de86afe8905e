"""The warning for a gradient that is never cleared, in a loop that has no optimizer."""

from __future__ import annotations

from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import Site, quote
from glassgrad._core.statements import reads_attribute
from glassgrad._core.tensor import Tensor
from glassgrad._engine.replacements import has_optimizer
from glassgrad._graph.leftovers import MOST_STEPS, Leftover

# Backwards that pass unexamined once the gradient was found cleared.
_PAUSE = 12


class HandUpdates:
    """Follows a leaf for as long as backward finds a gradient there to add to."""

    def __init__(self) -> None:
        self.pause: float = 0
        self._leftover: Leftover | None = None
        self._writes: tuple[Site | None, ...] = ()
        self._updated_at: Site | None = None

    def before_adding(self, leaf: Tensor) -> None:
        if self._leftover is None:
            return
        if not self._leftover.is_intact(leaf._grad):
            self._leftover, self.pause = None, _PAUSE
            return
        for site, earlier in zip(_last_writes(leaf), self._writes):
            if site is not None and site is not earlier:
                self._leftover.steps += 1
                self._updated_at = site
                break

    def after_adding(self, leaf: Tensor, grad: Tensor, site: Site) -> None:
        steps = 0 if self._leftover is None else self._leftover.steps
        self._leftover, self._writes = Leftover(grad, steps), _last_writes(leaf)
        if steps < MOST_STEPS - 1 or self._updated_at is None:
            return
        self._leftover, self.pause = None, float("inf")
        # A target network is updated too, and piles up gradients, but does not use them.
        if reads_attribute(self._updated_at, "grad") and not has_optimizer(leaf):
            warn_at_user(
                f"A gradient has not been cleared for {MOST_STEPS} updates, so each update also "
                f"applies the gradients of the earlier ones.\n  added to at {quote(site)}\n"
                f"  applied at {quote(self._updated_at)}\n"
                "Set .grad to None between each update and the next backward.",
                GradientWarning,
            )


def _last_writes(leaf: Tensor) -> tuple[Site | None, ...]:
    storage = leaf._storage
    hidden = (storage.owner or storage).last_hidden_write
    return storage.last_write, hidden, leaf._extra.swapped_at if leaf._extra else None
