"""The multivariate normal distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family
from glassgrad.distributions.utils import _standard_normal, lazy_property

__all__ = ["MultivariateNormal"]


def times_vectors(matrices: Tensor, vectors: Tensor) -> Tensor:
    if matrices.ndim == 2:  # one product for the whole batch
        return vectors @ matrices.mT
    return (matrices @ vectors.unsqueeze(-1)).squeeze(-1)


def half_log_det(factor: Tensor) -> Tensor:
    return factor.diagonal(0, -2, -1).log().sum(-1)


def mahalanobis(factor: Tensor, offsets: Tensor) -> Tensor:
    """Return xᵀ(LLᵀ)⁻¹x for each vector x."""
    if factor.ndim == 2:  # one solve for the whole batch
        rows = offsets.reshape(-1, offsets.shape[-1])
        white = linalg.solve_triangular(factor.mT, rows, upper=True, left=False)
    else:
        white = linalg.solve_triangular(factor, offsets.unsqueeze(-1), upper=False).squeeze(-1)
    distances = (white**2).sum(-1)
    return distances.reshape(offsets.shape[:-1]) if factor.ndim == 2 else distances


def _factor_of_inverse(precision: Tensor) -> Tensor:
    # Reversing the order of the variables gives P = UUᵀ, and so P⁻¹ = U⁻ᵀU⁻¹.
    upper = linalg.cholesky(precision.flip(-2, -1)).flip(-2, -1)
    identity = gg.eye(upper.shape[-1], dtype=upper.dtype, device=upper.device)
    return linalg.solve_triangular(upper.mT, identity, upper=False)


class _Gaussian(Family):
    """A normal vector. Its covariance is factored once, before any broadcasting."""

    support = constraints.real_vector
    has_rsample = True
    loc: Tensor
    _unbroadcasted_scale_tril: Any

    def _across_batch(self, matrices: Tensor) -> Tensor:
        return matrices.expand((*self._batch_shape, *self._event_shape, *self._event_shape))

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._across_batch(self._unbroadcasted_scale_tril)

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        factor = self._unbroadcasted_scale_tril
        return self._across_batch(factor @ factor.mT)

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return self._across_batch(gg.cholesky_inverse(self._unbroadcasted_scale_tril))

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def mode(self) -> Tensor:
        return self.loc

    def _log_volume(self) -> Tensor:
        """Return log √det(2π · covariance)."""
        raise NotImplementedError

    def _distance(self, offsets: Tensor) -> Tensor:
        """Return the squared Mahalanobis length of each vector."""
        raise NotImplementedError

    def log_prob(self, value: Tensor) -> Tensor:
        return -0.5 * self._distance(self._checked(value) - self.loc) - self._log_volume()

    def entropy(self) -> Tensor:
        return (self._log_volume() + 0.5 * self._event_shape[0]).expand(self._batch_shape)


class MultivariateNormal(_Gaussian):
    """A Gaussian vector, given its covariance, its precision or the covariance's lower factor."""

    arg_constraints = {
        "loc": constraints.real_vector,
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
    }

    def __init__(
        self,
        loc: Tensor,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        if loc.ndim < 1:
            raise ValueError("loc must be at least one-dimensional.")
        forms = {
            "covariance_matrix": covariance_matrix,
            "precision_matrix": precision_matrix,
            "scale_tril": scale_tril,
        }
        given = [(name, matrix) for name, matrix in forms.items() if matrix is not None]
        if len(given) != 1:
            raise ValueError(
                "Exactly one of covariance_matrix or precision_matrix or scale_tril may be "
                "specified."
            )
        ((name, matrix),) = given
        if matrix.ndim < 2:
            raise ValueError(f"{name} must be at least two-dimensional, not {matrix.ndim}D")
        if matrix.shape[-2:] != (loc.shape[-1],) * 2:
            raise ValueError(
                f"{name} of shape {list(matrix.shape)} does not suit loc of shape {list(loc.shape)}"
            )
        batch = gg.broadcast_shapes(loc.shape[:-1], matrix.shape[:-2])
        self.loc = loc.expand(*batch, -1)
        setattr(self, name, matrix.expand(*batch, -1, -1))
        super().__init__(batch, loc.shape[-1:], validate_args)
        if scale_tril is None:
            matrix = (
                linalg.cholesky(matrix) if precision_matrix is None else _factor_of_inverse(matrix)
            )
        self._unbroadcasted_scale_tril = matrix

    @property
    def variance(self) -> Tensor:
        return (self.scale_tril**2).sum(-1)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        noise = _standard_normal(
            self._extended_shape(sample_shape), self.loc.dtype, self.loc.device
        )
        return self.loc + times_vectors(self._unbroadcasted_scale_tril, noise)

    def _log_volume(self) -> Tensor:
        spread = half_log_det(self._unbroadcasted_scale_tril)
        return spread + 0.5 * self._event_shape[0] * math.log(math.tau)

    def _distance(self, offsets: Tensor) -> Tensor:
        return mahalanobis(self._unbroadcasted_scale_tril, offsets)
