"""The Cauchy distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter

__all__ = ["Cauchy"]


class Cauchy(Family):
    """The heavy-tailed density with the median `loc` and the half width `scale`."""

    arg_constraints = {"loc": constraints.real, "scale": constraints.positive}
    support = constraints.real
    has_rsample = True
    loc: Tensor
    scale: Tensor

    def __init__(self, loc: Parameter, scale: Parameter, validate_args: bool | None = None) -> None:
        self._bind(validate_args, loc=loc, scale=scale)

    @property
    def mean(self) -> Tensor:
        return self.loc.new_full(self._batch_shape, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.loc.new_full(self._batch_shape, math.inf)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = self.loc.new_empty(self._extended_shape(sample_shape)).cauchy_()
        return self.loc + noise * self.scale

    def log_prob(self, value: Tensor) -> Tensor:
        z = (self._checked(value) - self.loc) / self.scale
        return -(z**2).log1p() - (math.pi * self.scale).log()

    def cdf(self, value: Tensor) -> Tensor:
        return 0.5 + ((self._checked(value) - self.loc) / self.scale).atan() / math.pi

    def icdf(self, value: Tensor) -> Tensor:
        return self.loc + self.scale * (math.pi * (value - 0.5)).tan()

    def entropy(self) -> Tensor:
        return (4 * math.pi * self.scale).log()
