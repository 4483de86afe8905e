"""The chi-squared distribution."""

from __future__ import annotations

from glassgrad._api import Tensor
from glassgrad.distributions._family import Parameter
from glassgrad.distributions.gamma import Gamma

__all__ = ["Chi2"]


class Chi2(Gamma):
    """The sum of the squares of `df` standard normals."""

    def __init__(self, df: Parameter, validate_args: bool | None = None) -> None:
        super().__init__(0.5 * df, 0.5, validate_args)

    @property
    def df(self) -> Tensor:
        return 2 * self.concentration
