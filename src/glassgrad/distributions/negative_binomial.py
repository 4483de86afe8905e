"""The negative binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import BinaryOdds, Parameter
from glassgrad.distributions.gamma import Gamma

__all__ = ["NegativeBinomial"]


class NegativeBinomial(BinaryOdds):
    """The number of successes before `total_count` failures."""

    arg_constraints = {
        "total_count": constraints.nonnegative,
        "probs": constraints.half_open_interval(0.0, 1.0),
        "logits": constraints.real,
    }
    support = constraints.nonnegative_integer
    total_count: Tensor

    def __init__(
        self,
        total_count: Parameter,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._bind_counted(total_count, probs, logits, validate_args)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.logits.exp()

    @property
    def mode(self) -> Tensor:
        return ((self.total_count - 1) * self.logits.exp()).floor().clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 + self.logits.exp())

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        rates = Gamma(self.total_count, (-self.logits).exp(), validate_args=False)
        return gg.poisson(rates.sample(sample_shape))

    def log_prob(self, value: Tensor) -> Tensor:
        count, trials = self.total_count, self.total_count + self._checked(value)
        orders = trials.lgamma() - count.lgamma() - (value + 1).lgamma()
        return orders.where(trials != 0, 0.0) + self._log_likelihood(value, count)
