"""Whether backward adds to a gradient that an optimizer has applied already."""

from __future__ import annotations

import weakref
from typing import Any

from glassgrad._core.meta import is_meta
from glassgrad._core.sites import Site
from glassgrad._core.tensor import Tensor

# A few steps on one growing gradient can be meant, as within one sequence.
MOST_STEPS = 5


class Leftover:
    """Follows a `.grad` from one step to the next. Only backward and clipping may change it."""

    def __init__(self, grad: Tensor, steps: int) -> None:
        self.steps = steps  # how many have applied this gradient
        self.added_at: Site | None = None
        self.remember(grad)

    def remember(self, grad: Tensor) -> None:
        self._grad, self._state = weakref.ref(grad), _state_of(grad)

    def is_intact(self, grad: Tensor | None) -> bool:
        """Whether `grad` is the one remembered, and nothing has written to it."""
        if grad is None or grad is not self._grad():
            return False
        now = _state_of(grad)
        return now[0] == self._state[0] and now[1] is self._state[1] and _is_nonzero(grad)

    def was_added_to(self, grad: Tensor | None) -> bool:
        """Whether backward, and nothing else, has changed `grad` since the step."""
        return self.added_at is not None and self.is_intact(grad)


def _state_of(grad: Tensor) -> tuple[tuple[int, int], Any]:
    storage = grad._storage
    return (id(storage), storage.version), storage.last_hidden_write


def _is_nonzero(grad: Tensor) -> bool:
    # The values show a clearing inside the step, or through NumPy.
    return not is_meta(grad._array) and bool(grad._array.any())
