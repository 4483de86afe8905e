"""The multinomial distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import ClassOdds
from glassgrad.distributions.binomial import Binomial
from glassgrad.distributions.constraints import Constraint

__all__ = ["Multinomial"]


class Multinomial(ClassOdds):
    """How often each class is chosen in `total_count` draws."""

    def __init__(
        self,
        total_count: int = 1,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(total_count, int):
            raise NotImplementedError("inhomogeneous total_count is not supported")
        if total_count < 0:
            raise ValueError(f"total_count must not be negative, but is {total_count}")
        self.total_count = total_count
        self._bind_odds(probs, logits, validate_args, is_vector=True)

    @constraints.dependent_property(is_discrete=True, event_dim=1)
    def support(self) -> Constraint:
        return constraints.multinomial(self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        classes = self._draw_classes((self.total_count, *sample_shape)).movedim(0, -1)
        counts = classes.new_zeros(self._extended_shape(sample_shape))
        return counts.scatter_add(-1, classes, gg.ones_like(classes)).to(self._param.dtype)

    def log_prob(self, value: Tensor) -> Tensor:
        logits = self.logits.where((self._checked(value) != 0) | self.logits.isfinite(), 0.0)
        orders = (value.sum(-1) + 1).lgamma() - (value + 1).lgamma().sum(-1)
        return orders + (logits * value).sum(-1)

    def entropy(self) -> Tensor:
        each = Binomial(self.total_count, self.probs, validate_args=False)
        counts = each.enumerate_support(expand=False)
        mean_log_factorial = (each.log_prob(counts).exp() * (counts + 1).lgamma()).sum((0, -1))
        log_orders = math.lgamma(self.total_count + 1) - mean_log_factorial
        return self.total_count * self._entropy_of_choice() - log_orders
