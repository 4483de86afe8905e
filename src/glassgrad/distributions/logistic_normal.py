"""The logistic-normal distribution."""

from __future__ import annotations

from glassgrad.distributions import constraints
from glassgrad.distributions._family import Parameter
from glassgrad.distributions.normal import Normal
from glassgrad.distributions.transformed_distribution import TransformedDistribution
from glassgrad.distributions.transforms import StickBreakingTransform

__all__ = ["LogisticNormal"]


class LogisticNormal(TransformedDistribution):
    """n + 1 probabilities, from n normal variables by stick breaking."""

    arg_constraints = {
        "loc": constraints.real_vector,
        "scale": constraints.independent(constraints.positive, 1),
    }
    support = constraints.simplex

    def __init__(self, loc: Parameter, scale: Parameter, validate_args: bool | None = None) -> None:
        base = Normal(loc, scale, validate_args)
        base = base.expand(base.batch_shape or (1,))
        self.loc, self.scale = base.loc, base.scale
        super().__init__(base, StickBreakingTransform(), validate_args)
