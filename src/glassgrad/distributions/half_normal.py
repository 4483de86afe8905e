"""The half-normal distribution."""

from __future__ import annotations

import math

from glassgrad._api import Tensor
from glassgrad.distributions._family import Parameter
from glassgrad.distributions._folded import Folded
from glassgrad.distributions.normal import Normal

__all__ = ["HalfNormal"]


class HalfNormal(Folded):
    """The magnitude of `Normal(0, scale)`."""

    def __init__(self, scale: Parameter, validate_args: bool | None = None) -> None:
        super().__init__(Normal(0, scale, validate_args=False), validate_args)

    @property
    def mean(self) -> Tensor:
        return self.scale * math.sqrt(2 / math.pi)

    @property
    def variance(self) -> Tensor:
        return self.scale**2 * (1 - 2 / math.pi)
