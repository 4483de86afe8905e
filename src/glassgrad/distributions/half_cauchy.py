"""The half-Cauchy distribution."""

from __future__ import annotations

import math

from glassgrad._api import Tensor
from glassgrad.distributions._family import Parameter
from glassgrad.distributions._folded import Folded
from glassgrad.distributions.cauchy import Cauchy

__all__ = ["HalfCauchy"]


class HalfCauchy(Folded):
    """The magnitude of `Cauchy(0, scale)`."""

    def __init__(self, scale: Parameter, validate_args: bool | None = None) -> None:
        super().__init__(Cauchy(0, scale, validate_args=False), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.scale.new_full(self._batch_shape, math.inf)

    @property
    def variance(self) -> Tensor:
        return self.base_dist.variance
