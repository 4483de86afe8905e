"""The multivariate normal distribution with a low-rank plus diagonal covariance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions.multivariate_normal import (
    _Gaussian,
    half_log_det,
    mahalanobis,
    times_vectors,
)
from glassgrad.distributions.utils import _standard_normal, lazy_property

__all__ = ["LowRankMultivariateNormal"]


class LowRankMultivariateNormal(_Gaussian):
    """A Gaussian vector with the covariance `cov_factor @ cov_factor.T + diag(cov_diag)`.

    Sampling, `log_prob` and `entropy` never form that matrix.
    """

    arg_constraints = {
        "loc": constraints.real_vector,
        "cov_factor": constraints.independent(constraints.real, 2),
        "cov_diag": constraints.independent(constraints.positive, 1),
    }

    def __init__(
        self, loc: Tensor, cov_factor: Tensor, cov_diag: Tensor, validate_args: bool | None = None
    ) -> None:
        if loc.ndim < 1:
            raise ValueError("loc must be at least one-dimensional.")
        event = loc.shape[-1:]
        if cov_factor.shape[-2:-1] != event or cov_diag.shape[-1:] != event:
            raise ValueError(
                f"cov_factor must be a batch of matrices with {event[0]} rows and cov_diag a batch "
                f"of vectors as long, not {list(cov_factor.shape)} and {list(cov_diag.shape)}"
            )
        batch = gg.broadcast_shapes(loc.shape[:-1], cov_factor.shape[:-2], cov_diag.shape[:-1])
        self.loc, self.cov_diag = loc.expand(*batch, -1), cov_diag.expand(*batch, -1)
        self.cov_factor = cov_factor.expand(*batch, -1, -1)
        super().__init__(batch, event, validate_args)
        self._factor, self._diagonal = cov_factor, cov_diag
        # Woodbury's identity needs only the small matrix I + WᵀD⁻¹W.
        identity = gg.eye(cov_factor.shape[-1], dtype=cov_factor.dtype, device=cov_factor.device)
        capacitance = identity + cov_factor.mT @ (cov_factor / cov_diag.unsqueeze(-1))
        self._capacitance_tril = linalg.cholesky(capacitance)

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        new = super().expand(batch_shape, _instance)
        for derived in ("scale_tril", "covariance_matrix", "precision_matrix"):
            vars(new).pop(derived, None)
        return new

    @lazy_property
    def _unbroadcasted_scale_tril(self) -> Tensor:
        return linalg.cholesky(self._factor @ self._factor.mT + self._diagonal.diag_embed())

    @property
    def variance(self) -> Tensor:
        return (self.cov_factor**2).sum(-1) + self.cov_diag

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape, dtype, device = self._extended_shape(sample_shape), self.loc.dtype, self.loc.device
        shared = _standard_normal((*shape[:-1], self._factor.shape[-1]), dtype, device)
        own = _standard_normal(shape, dtype, device)
        return self.loc + times_vectors(self._factor, shared) + self._diagonal.sqrt() * own

    def _log_volume(self) -> Tensor:
        spread = 0.5 * (math.tau * self._diagonal).log().sum(-1)
        return spread + half_log_det(self._capacitance_tril)

    def _distance(self, offsets: Tensor) -> Tensor:
        scaled = offsets / self._diagonal
        explained = mahalanobis(self._capacitance_tril, times_vectors(self._factor.mT, scaled))
        return (offsets * scaled).sum(-1) - explained
