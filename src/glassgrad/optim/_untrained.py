"""The warning for an optimizer that steps although no backward ever reaches its parameters."""

from __future__ import annotations

import sys
import weakref
from collections.abc import Iterator
from typing import Any

from glassgrad._core.clock import backward_count, next_rank
from glassgrad._core.errors import UntrainedParameterWarning, warn_at_user
from glassgrad._core.locks import process_lock
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import Site, quote, user_frame
from glassgrad._core.tensor import Tensor

_optimizers: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
_registry_lock = process_lock()


class UntrainedWatch:
    """Follows an optimizer until its first gradient or its one warning; then it is dropped."""

    def __init__(self, optimizer: Any) -> None:
        self._made_at = _construction_site(optimizer)
        self._backwards, self._rank = backward_count(), next_rank()
        with _registry_lock:
            _optimizers[id(optimizer)] = optimizer

    def settle(self, optimizer: Any) -> bool:
        """Judge the step that has just run, and return whether there is no more to watch for."""
        if has_gradient(optimizer):
            return True
        backwards, since = self._backwards, self._rank
        self._backwards, self._rank = backward_count(), next_rank()
        if backwards == self._backwards or is_strict():
            return False
        if not any(param.requires_grad for param in _params(optimizer)):
            return False  # frozen on purpose
        if _another_was_trained(optimizer, since) and not _only_holder(optimizer):
            return False  # a phase in which it is another optimizer's turn
        warn_at_user(
            f"{type(optimizer).__name__}.step() changed nothing: backward has run, but none of "
            "this optimizer's parameters has ever had a gradient at a step.\n"
            f"  optimizer made at {quote(self._made_at)}\n"
            "If the model's parameters were replaced or copied since, make the optimizer after "
            "that. Otherwise look for a detach() or no_grad() on the way to the loss, or a "
            "zero_grad() between backward and the step.",
            UntrainedParameterWarning,
        )
        return True


def _construction_site(optimizer: Any) -> Site:
    frame = user_frame()
    while frame.f_back and frame.f_code.co_name == "__init__":
        if frame.f_locals.get("self") is not optimizer:
            break
        frame = frame.f_back  # a subclass's constructor
    return frame.f_code, frame.f_lasti


def has_gradient(optimizer: Any) -> bool:
    return any(param._grad is not None for param in _params(optimizer))


def _params(optimizer: Any) -> Iterator[Tensor]:
    return (param for group in optimizer.param_groups for param in group["params"])


def _another_was_trained(optimizer: Any, since: float) -> bool:
    with _registry_lock:
        others = [other for other in _optimizers.values() if other is not optimizer]
    mine = set(map(id, _params(optimizer)))
    return any(
        (param._storage.owner or param._storage).gradient_rank < since  # ranks count down
        and id(param) not in mine
        for other in others
        for param in _params(other)
    )


def _only_holder(optimizer: Any) -> bool:
    """Whether nothing else refers to the parameters, so that no later phase can use them."""
    # Interpreters differ in what they count, so measure an object that only a list holds.
    (alone,) = map(sys.getrefcount, [object()])
    state_keys = set(map(id, optimizer.state))
    for params in (group["params"] for group in optimizer.param_groups):
        for identity, count in zip(map(id, params), map(sys.getrefcount, params)):
            if count > alone + (identity in state_keys):
                return False
    return True
