"""The F distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter
from glassgrad.distributions.gamma import Gamma

__all__ = ["FisherSnedecor"]


class FisherSnedecor(Family):
    """The ratio of two chi-squared variables, each divided by its degrees of freedom."""

    arg_constraints = {"df1": constraints.positive, "df2": constraints.positive}
    support = constraints.positive
    has_rsample = True
    df1: Tensor
    df2: Tensor

    def __init__(self, df1: Parameter, df2: Parameter, validate_args: bool | None = None) -> None:
        self._bind(validate_args, df1=df1, df2=df2)

    @property
    def mean(self) -> Tensor:
        return self.df2 / (self.df2 - 2).where(self.df2 > 2, math.nan)

    @property
    def mode(self) -> Tensor:
        return (1 - 2 / self.df1).where(self.df1 > 2, math.nan) * self.df2 / (self.df2 + 2)

    @property
    def variance(self) -> Tensor:
        spare = (self.df2 - 4).where(self.df2 > 4, math.nan)
        return 2 * self.mean**2 * (self.df1 + self.df2 - 2) / (self.df1 * spare)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        above, below = (
            Gamma(df / 2, df, False).rsample(sample_shape) for df in (self.df1, self.df2)
        )
        return (above / below).clamp(min=gg.finfo(above.dtype).tiny)

    def log_prob(self, value: Tensor) -> Tensor:
        a, b, ratio = self.df1 / 2, self.df2 / 2, self._checked(value) * self.df1 / self.df2
        log_beta = a.lgamma() + b.lgamma() - (a + b).lgamma()
        return a * ratio.log() - (a + b) * ratio.log1p() - value.log() - log_beta
