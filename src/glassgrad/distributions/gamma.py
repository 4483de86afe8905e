"""The gamma distribution."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter
from glassgrad.distributions._reparameterized import standard_gamma
from glassgrad.distributions.exp_family import ExponentialFamily

__all__ = ["Gamma"]


class Gamma(Family, ExponentialFamily):
    """A density proportional to x^(concentration - 1) · exp(-rate · x)."""

    arg_constraints = {"concentration": constraints.positive, "rate": constraints.positive}
    support = constraints.nonnegative
    has_rsample = True
    concentration: Tensor
    rate: Tensor

    def __init__(
        self, concentration: Parameter, rate: Parameter, validate_args: bool | None = None
    ) -> None:
        self._bind(validate_args, concentration=concentration, rate=rate)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def mode(self) -> Tensor:
        return ((self.concentration - 1) / self.rate).clamp(min=0)

    @property
    def variance(self) -> Tensor:
        return self.concentration / self.rate**2

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        value = standard_gamma(self.concentration.expand(shape)) / self.rate
        # An underflow to zero would have an infinite log_prob. Lift it, keeping its gradient.
        return value + (gg.finfo(value.dtype).tiny - value.detach()).clamp(min=0)

    def log_prob(self, value: Tensor) -> Tensor:
        value = self._checked(gg.as_tensor(value, dtype=self.rate.dtype, device=self.rate.device))
        shape, rate = self.concentration, self.rate
        return shape * rate.log() + gg.xlogy(shape - 1, value) - rate * value - shape.lgamma()

    def cdf(self, value: Tensor) -> Tensor:
        return gg.igamma(self.concentration, self.rate * self._checked(value))

    def entropy(self) -> Tensor:
        shape = self.concentration
        return shape - self.rate.log() + shape.lgamma() + (1 - shape) * shape.digamma()
