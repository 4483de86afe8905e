"""The inverse gamma distribution."""

from __future__ import annotations

import math

from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Parameter
from glassgrad.distributions.gamma import Gamma
from glassgrad.distributions.transformed_distribution import TransformedDistribution, of_base
from glassgrad.distributions.transforms import PowerTransform

__all__ = ["InverseGamma"]


class InverseGamma(TransformedDistribution):
    """The reciprocal of `Gamma(concentration, rate)`."""

    arg_constraints = Gamma.arg_constraints
    support = constraints.positive
    concentration, rate = of_base("concentration"), of_base("rate")

    def __init__(
        self, concentration: Parameter, rate: Parameter, validate_args: bool | None = None
    ) -> None:
        base = Gamma(concentration, rate, validate_args)
        super().__init__(base, PowerTransform(-base.rate.new_ones(())), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.rate / (self.concentration - 1)).where(self.concentration > 1, math.inf)

    @property
    def mode(self) -> Tensor:
        return self.rate / (self.concentration + 1)

    @property
    def variance(self) -> Tensor:
        return (self.mean**2 / (self.concentration - 2)).where(self.concentration > 2, math.inf)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + 2 * (self.rate.log() - self.concentration.digamma())
