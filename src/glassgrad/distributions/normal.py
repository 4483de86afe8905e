"""The normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import special
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter
from glassgrad.distributions.exp_family import ExponentialFamily
from glassgrad.distributions.utils import _standard_normal

__all__ = ["Normal"]

_LOG_SQRT_TAU = 0.5 * math.log(math.tau)


class Normal(Family, ExponentialFamily):
    """The Gaussian with the mean `loc` and the standard deviation `scale`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    loc: Tensor
    scale: Tensor

    def __init__(self, loc: Parameter, scale: Parameter, validate_args: bool | None = None) -> None:
        self._bind(validate_args, loc=loc, scale=scale)

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def stddev(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.scale**2

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape = self._extended_shape(sample_shape)
        return self.loc + _standard_normal(shape, self.loc.dtype, self.loc.device) * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        z = (self._checked(value) - self.loc) / self.scale
        return -0.5 * z**2 - self.scale.log() - _LOG_SQRT_TAU

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 * ((self.loc - self._checked(value)) / (self.scale * math.sqrt(2))).erfc()

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * special.ndtri(value)

    def entropy(self) -> Tensor:
        return 0.5 + _LOG_SQRT_TAU + self.scale.log()
