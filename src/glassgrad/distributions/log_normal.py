"""The log-normal distribution."""

from __future__ import annotations

from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Parameter
from glassgrad.distributions.normal import Normal
from glassgrad.distributions.transformed_distribution import TransformedDistribution, of_base
from glassgrad.distributions.transforms import ExpTransform

__all__ = ["LogNormal"]


class LogNormal(TransformedDistribution):
    """The exponential of `Normal(loc, scale)`."""

    arg_constraints = Normal.arg_constraints
    support = constraints.positive
    loc, scale = of_base("loc"), of_base("scale")

    def __init__(self, loc: Parameter, scale: Parameter, validate_args: bool | None = None) -> None:
        super().__init__(Normal(loc, scale, validate_args), ExpTransform(), validate_args)

    @property
    def mean(self) -> Tensor:
        return (self.loc + self.scale**2 / 2).exp()

    @property
    def mode(self) -> Tensor:
        return (self.loc - self.scale**2).exp()

    @property
    def variance(self) -> Tensor:
        return (self.scale**2).expm1() * self.mean**2

    def entropy(self) -> Tensor:
        return self.base_dist.entropy() + self.loc
