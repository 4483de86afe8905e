"""The binomial distribution."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import BinaryOdds, Parameter
from glassgrad.distributions.constraints import Constraint

__all__ = ["Binomial"]


class Binomial(BinaryOdds):
    """The number of successes in `total_count` trials."""

    arg_constraints = {"total_count": constraints.nonnegative_integer, **BinaryOdds.arg_constraints}
    has_enumerate_support = True
    total_count: Tensor

    def __init__(
        self,
        total_count: Parameter = 1,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self._bind_counted(total_count, probs, logits, validate_args)

    @constraints.dependent_property(is_discrete=True)
    def support(self) -> Constraint:
        return constraints.integer_interval(0, self.total_count)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def mode(self) -> Tensor:
        return ((self.total_count + 1) * self.probs).floor().minimum(self.total_count)

    @property
    def variance(self) -> Tensor:
        return self.total_count * self.probs * (1 - self.probs)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return gg.binomial(
            self.total_count.detach().expand(shape), self.probs.detach().expand(shape)
        )

    def _log_pmf(self, successes: Tensor, failures: Tensor) -> Tensor:
        orders = (
            (self.total_count + 1).lgamma() - (successes + 1).lgamma() - (failures + 1).lgamma()
        )
        return orders + self._log_likelihood(successes, failures)

    def log_prob(self, value: Tensor) -> Tensor:
        return self._log_pmf(self._checked(value), self.total_count - value)

    def _counts(self) -> Tensor:
        most = int(self.total_count.max())
        return gg.arange(most + 1, dtype=self._param.dtype, device=self._param.device)

    def entropy(self) -> Tensor:
        counts = self._spread(self._counts(), expand=False)
        possible = counts.minimum(self.total_count)
        log_pmf = self._log_pmf(possible, self.total_count - possible)
        return -(log_pmf.exp() * log_pmf).where(counts == possible, 0.0).sum(0)

    def enumerate_support(self, expand: bool = True) -> Tensor:
        if self.total_count.min() != self.total_count.max():
            raise NotImplementedError(
                "Inhomogeneous total count not supported by `enumerate_support`."
            )
        return self._spread(self._counts(), expand)
