"""The Pareto distribution."""

from __future__ import annotations

from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Parameter
from glassgrad.distributions.constraints import Constraint
from glassgrad.distributions.exponential import Exponential
from glassgrad.distributions.transformed_distribution import TransformedDistribution
from glassgrad.distributions.transforms import AffineTransform, ExpTransform
from glassgrad.distributions.utils import broadcast_all

__all__ = ["Pareto"]


class Pareto(TransformedDistribution):
    """Values from `scale` upwards, exceeding x with the probability (scale / x)^alpha."""

    arg_constraints = {"alpha": constraints.positive, "scale": constraints.positive}

    def __init__(
        self, scale: Parameter, alpha: Parameter, validate_args: bool | None = None
    ) -> None:
        self.scale, self.alpha = broadcast_all(scale, alpha)
        steps = [ExpTransform(), AffineTransform(0, self.scale)]
        super().__init__(Exponential(self.alpha, validate_args=False), steps, validate_args)

    @constraints.dependent_property
    def support(self) -> Constraint:
        return constraints.greater_than_eq(self.scale)

    @property
    def mean(self) -> Tensor:
        return self.scale * self.alpha / (self.alpha - 1).clamp(min=0)

    @property
    def mode(self) -> Tensor:
        return self.scale

    @property
    def variance(self) -> Tensor:
        return self.mean**2 / (self.alpha * (self.alpha - 2).clamp(min=0))

    def entropy(self) -> Tensor:
        return (self.scale / self.alpha).log() + 1 + 1 / self.alpha
