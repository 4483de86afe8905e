"""The generalized Pareto distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter

__all__ = ["GeneralizedPareto"]


class GeneralizedPareto(Family):
    """Excesses over `loc`. A positive concentration gives a heavy tail, a negative one an end."""

    arg_constraints = {
        "loc": constraints.real,
        "scale": constraints.positive,
        "concentration": constraints.real,
    }
    has_rsample = True
    loc: Tensor
    scale: Tensor
    concentration: Tensor

    def __init__(
        self,
        loc: Parameter,
        scale: Parameter,
        concentration: Parameter,
        validate_args: bool | None = None,
    ) -> None:
        self._bind(validate_args, loc=loc, scale=scale, concentration=concentration)

    @constraints.dependent_property(is_discrete=False, event_dim=0)
    def support(self) -> constraints.Constraint:
        end = self.loc - self.scale / self.concentration
        return constraints.interval(self.loc, end.where(self.concentration < 0, math.inf))

    @property
    def mean(self) -> Tensor:
        exists = self.concentration < 1
        mean = self.loc + self.scale / (1 - self.concentration.where(exists, 0))
        return mean.where(exists, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        exists = self.concentration < 0.5
        c = self.concentration.where(exists, 0)
        return (self.scale**2 / ((1 - c) ** 2 * (1 - 2 * c))).where(exists, math.nan)

    def _hazard(self, value: Tensor) -> Tensor:
        """log(1 + c z) / c. Near c = 0 it is a series, so that c keeps its gradient."""
        z = (self._checked(value) - self.loc) / self.scale
        near = self.concentration.abs() < 1e-8
        c, t = self.concentration.where(~near, 1), (self.concentration * z).where(near, 0)
        return gg.where(near, z * (1 - t / 2 + t * t / 3), (c * z).log1p() / c)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return self.icdf(gg.rand(shape, dtype=self.loc.dtype, device=self.loc.device))

    def log_prob(self, value: Tensor) -> Tensor:
        return -self.scale.log() - (1 + self.concentration) * self._hazard(value)

    def log_survival_function(self, value: Tensor) -> Tensor:
        """Return the logarithm of the probability of a sample above `value`."""
        return -self._hazard(value)

    def log_cdf(self, value: Tensor) -> Tensor:
        """Return the logarithm of `cdf`."""
        return self.cdf(value).log()

    def cdf(self, value: Tensor) -> Tensor:
        return -(-self._hazard(value)).expm1()

    def icdf(self, value: Tensor) -> Tensor:
        hazard = -(-value).log1p()
        near = self.concentration.abs() < 1e-8
        c, t = self.concentration.where(~near, 1), (self.concentration * hazard).where(near, 0)
        z = gg.where(near, hazard * (1 + t / 2 + t * t / 6), (c * hazard).expm1() / c)
        return self.loc + self.scale * z

    def entropy(self) -> Tensor:
        return self.scale.log() + self.concentration + 1
