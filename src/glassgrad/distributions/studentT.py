"""Student's t distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter
from glassgrad.distributions.gamma import Gamma
from glassgrad.distributions.utils import _standard_normal

__all__ = ["StudentT"]


class StudentT(Family):
    """Student's t with `df` degrees of freedom, shifted by `loc` and stretched by `scale`."""

    arg_constraints = {
        "df": constraints.positive,
        "loc": constraints.real,
        "scale": constraints.positive,
    }
    support = constraints.real
    has_rsample = True
    df: Tensor
    loc: Tensor
    scale: Tensor

    def __init__(
        self,
        df: Parameter,
        loc: Parameter = 0.0,
        scale: Parameter = 1.0,
        validate_args: bool | None = None,
    ) -> None:
        self._bind(validate_args, df=df, loc=loc, scale=scale)

    @property
    def mean(self) -> Tensor:
        return self.loc.where(self.df > 1, math.nan)

    @property
    def mode(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        finite = self.scale**2 * self.df / (self.df - 2).where(self.df > 2, 1.0)
        return finite.where(self.df > 2, math.inf).where(self.df > 1, math.nan)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        normal = _standard_normal(self._extended_shape(sample_shape), self.df.dtype, self.df.device)
        precision = Gamma(self.df / 2, self.df / 2, validate_args=False).rsample(sample_shape)
        return self.loc + self.scale * normal * precision.rsqrt()

    def _log_width(self) -> Tensor:
        half = self.df / 2
        log_beta = half.lgamma() - (half + 0.5).lgamma() + 0.5 * math.log(math.pi)
        return self.scale.log() + 0.5 * self.df.log() + log_beta

    def log_prob(self, value: Tensor) -> Tensor:
        z = (self._checked(value) - self.loc) / self.scale
        return -0.5 * (self.df + 1) * (z**2 / self.df).log1p() - self._log_width()

    def entropy(self) -> Tensor:
        half = self.df / 2
        return self._log_width() + (half + 0.5) * ((half + 0.5).digamma() - half.digamma())
