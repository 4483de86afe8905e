"""The LKJ distribution (Lewandowski, Kurowicka and Joe, 2009)."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter
from glassgrad.distributions.beta import Beta
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.utils import broadcast_all

__all__ = ["LKJCholesky"]


class LKJCholesky(Family):
    """Cholesky factors of correlation matrices M, weighted by det(M)^(concentration - 1)."""

    arg_constraints = {"concentration": constraints.positive}
    support = constraints.corr_cholesky

    def __init__(
        self, dim: int, concentration: Parameter = 1.0, validate_args: bool | None = None
    ) -> None:
        if dim < 2:
            raise ValueError(
                f"Expected dim to be an integer greater than or equal to 2. Found dim={dim}."
            )
        self.dim = dim
        (self.concentration,) = broadcast_all(concentration)
        Distribution.__init__(self, self.concentration.shape, (dim, dim), validate_args)

    def _rows(self) -> tuple[Tensor, Tensor]:
        """The beta distribution of the squared length of each row, left of the diagonal."""
        like = self.concentration
        count = gg.arange(self.dim, dtype=like.dtype, device=like.device).clamp(min=1)
        return count / 2, like.unsqueeze(-1) + (self.dim - 1 - count) / 2

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        lengths = Beta(*self._rows()).sample(sample_shape).unsqueeze(-1)
        shape = self._extended_shape(sample_shape)
        directions = gg.randn(shape, dtype=lengths.dtype, device=lengths.device).tril(-1)
        tiny = gg.finfo(lengths.dtype).tiny
        below = lengths.sqrt() * directions / directions.norm(dim=-1, keepdim=True).clamp(min=tiny)
        return below + gg.diag_embed((1 - (below * below).sum(-1)).clamp(min=tiny).sqrt())

    def log_prob(self, value: Tensor) -> Tensor:
        # Each row's part left of the diagonal lies in a ball, with a density of its own.
        a, b = (part[..., 1:] for part in self._rows())
        diagonal = self._checked(value).diagonal(0, -2, -1)[..., 1:]
        log_volume = a * math.log(math.pi) + b.lgamma() - (a + b).lgamma()
        return (2 * (b - 1) * diagonal.log() - log_volume).sum(-1)
