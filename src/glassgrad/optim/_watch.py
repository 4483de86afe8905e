"""What an optimizer looks for around its steps: parameters that do not train, and leftovers.

A *look* examines every parameter. Most steps take none, unless the last found something.
"""

from __future__ import annotations

import weakref
from typing import Any

from glassgrad._core.clock import History
from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.sites import quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._engine import infinities
from glassgrad._engine.replacements import listen
from glassgrad._engine.step_checks import STEP_CHECKS
from glassgrad._graph.leftovers import MOST_STEPS, Leftover
from glassgrad._graph.node import AccumulateGrad
from glassgrad.optim._untrained import Replacement, Untrained, has_gradient, params_of

_STEPS_BETWEEN_LOOKS = 16
_FIRST_LOOKS = 3


class Watch:
    """Follows one optimizer, and gives each kind of warning at most once."""

    def __init__(self, optimizer: Any) -> None:
        self.steps = 0
        self.next_look = 1
        self.held: set[int] = set()
        self.untrained = Untrained(optimizer)
        self._look_until = _FIRST_LOOKS
        self._infinite_gradients = 0
        self._warned_of_nan = self._warned_of_leftovers = False
        self._leftovers: list[tuple[Tensor, AccumulateGrad, Leftover]] = []
        self.adopt(optimizer)
        listen(self)

    def adopt(self, optimizer: Any) -> None:
        """Take note of the optimizer's parameters."""
        self.held = set(map(id, params_of(optimizer)))
        for param in params_of(optimizer):
            param._storage.rebuilt_from = None  # It is meant as a new leaf.

    def note_replacement(self, module: Any, name: str) -> None:
        replacements = self.untrained.replacements
        known = replacements.get((id(module), name))
        if known is None or known.module() is not module:
            before = weakref.WeakValueDictionary({id(p): p for p in module.parameters()})
            known = Replacement(weakref.ref(module), before, user_site())
            replacements[id(module), name] = known
            self.next_look, self._look_until = self.steps + 1, self.steps + _FIRST_LOOKS
        elif not known.fresh_parameters():  # It was put back, as after an evaluation.
            known.site = user_site()

    def before_step(self, optimizer: Any) -> None:
        self.steps += 1
        if STEP_CHECKS:
            for check in list(STEP_CHECKS.values()):
                check(self.held)
        local.state.invalid = False
        # Look on both sides of the step: it may clear the gradients, or its closure make them.
        if self.untrained.is_idle and has_gradient(optimizer):
            self.untrained.is_idle = False

    def after_step(self, optimizer: Any) -> None:
        if local.state.invalid or self._infinite_gradients != History.infinite_gradients:
            self._infinite_gradients = History.infinite_gradients
            if not self._warned_of_nan:
                self._warned_of_nan = True  # first, as the warning may be raised
                self._warned_of_nan = infinities.check_step(params_of(optimizer))
        if self.steps >= self.next_look:
            self.next_look = self.steps + 1
            suspicious = self.untrained.look(optimizer) | self._follow_gradients(optimizer)
            if not suspicious and self.steps >= self._look_until:
                self.next_look = self.steps + _STEPS_BETWEEN_LOOKS

    def _follow_gradients(self, optimizer: Any) -> bool:
        """Start to follow the gradients, or go on with those that were not cleared."""
        followed, self._leftovers = self._leftovers, []
        if self._warned_of_leftovers:
            return False
        for param, leaf, leftover in followed:
            if leaf._leftover is leftover:
                leaf._leftover = None
                if leftover.was_added_to(param._grad):
                    self._follow(param, leftover.steps + 1)
                    if leftover.steps + 1 == MOST_STEPS:
                        self._warn_of_leftovers(optimizer, leftover)
                        return False
        if not self._leftovers and (not followed or self.steps < self._look_until):
            for param in params_of(optimizer):
                self._follow(param, 1)
        return bool(self._leftovers)

    def _follow(self, param: Tensor, steps: int) -> None:
        if param._grad is not None and type(leaf := param._edge) is AccumulateGrad:
            leaf._leftover = Leftover(param._grad, steps)
            self._leftovers.append((param, leaf, leaf._leftover))

    def _warn_of_leftovers(self, optimizer: Any, leftover: Leftover) -> None:
        self._warned_of_leftovers = True
        for _, leaf, _ in self._leftovers:
            leaf._leftover = None
        warn_at_user(
            f"A gradient has not been cleared for {MOST_STEPS} steps of "
            f"{type(optimizer).__name__}, so each step also applies the gradients of the earlier "
            f"ones.\n  added to at {quote(leftover.added_at)}\n  applied at {quote(user_site())}\n"
            "Call this optimizer's zero_grad() between each step and the next backward.",
            GradientWarning,
        )
