"""Distributions of the magnitude of a variable that is symmetric about zero."""

from __future__ import annotations

import math

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions.cauchy import Cauchy
from glassgrad.distributions.normal import Normal
from glassgrad.distributions.transformed_distribution import TransformedDistribution, of_base
from glassgrad.distributions.transforms import AbsTransform


class Folded(TransformedDistribution):
    arg_constraints = {"scale": constraints.positive}
    support = constraints.nonnegative
    scale = of_base("scale")

    def __init__(self, base: Normal | Cauchy, validate_args: bool | None) -> None:
        super().__init__(base, AbsTransform(), validate_args)

    @property
    def mode(self) -> Tensor:
        return gg.zeros_like(self.scale)

    def log_prob(self, value: Tensor) -> Tensor:
        both_signs = self.base_dist.log_prob(self._checked(value)) + math.log(2)
        return both_signs.where(value >= 0, -math.inf)

    def cdf(self, value: Tensor) -> Tensor:
        return 2 * self.base_dist.cdf(self._checked(value)) - 1

    def icdf(self, value: Tensor) -> Tensor:
        return self.base_dist.icdf((value + 1) / 2)

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() - math.log(2)
