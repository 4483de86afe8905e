"""The categorical distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import ClassOdds
from glassgrad.distributions.constraints import Constraint

__all__ = ["Categorical"]


class Categorical(ClassOdds):
    """An index into the last dimension of `probs` or `logits`, which need not be normalised."""

    has_enumerate_support = True

    def __init__(
        self,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._bind_odds(probs, logits, validate_args, is_vector=False)

    @constraints.dependent_property(is_discrete=True)
    def support(self) -> Constraint:
        return constraints.integer_interval(0, self._num_events - 1)

    @property
    def mean(self) -> Tensor:
        return self._param.new_full(self._batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.probs.argmax(-1)

    @property
    def variance(self) -> Tensor:
        return self.mean

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return self._draw_classes(sample_shape)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_prob_of(self._checked(value))

    def entropy(self) -> Tensor:
        return self._entropy_of_choice()

    def enumerate_support(self, expand: bool = True) -> Tensor:
        return self._spread(gg.arange(self._num_events, device=self._param.device), expand)
