"""The Wishart distribution."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Tensor
from glassgrad._core.errors import warn_at_user
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family, Parameter
from glassgrad.distributions.chi2 import Chi2
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.exp_family import ExponentialFamily
from glassgrad.distributions.multivariate_normal import _factor_of_inverse, half_log_det
from glassgrad.distributions.utils import lazy_property

__all__ = ["Wishart"]


class Wishart(Family, ExponentialFamily):
    """The sum of the outer products of `df` normal vectors that have the given covariance."""

    arg_constraints = {
        "covariance_matrix": constraints.positive_definite,
        "precision_matrix": constraints.positive_definite,
        "scale_tril": constraints.lower_cholesky,
        "df": constraints.positive,
    }
    support = constraints.positive_definite
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        df: Parameter,
        covariance_matrix: Tensor | None = None,
        precision_matrix: Tensor | None = None,
        scale_tril: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        forms = zip(Wishart.arg_constraints, (covariance_matrix, precision_matrix, scale_tril))
        given = [(name, matrix) for name, matrix in forms if matrix is not None]
        if len(given) != 1:
            raise ValueError(
                "Exactly one of covariance_matrix or precision_matrix or scale_tril may be "
                "specified."
            )
        ((name, matrix),) = given
        if matrix.ndim < 2:
            raise ValueError(f"{name} must be at least two-dimensional")
        degrees, size = gg.as_tensor(df, dtype=matrix.dtype, device=matrix.device), matrix.shape[-1]
        if (degrees <= size - 1).any():
            raise ValueError(f"Value of df={df} expected to be greater than ndim - 1 = {size - 1}.")
        if (degrees < size).any():
            warn_at_user(
                "Low df values detected. Singular samples are highly likely to occur for "
                "ndim - 1 < df < ndim.",
                UserWarning,
            )
        batch = gg.broadcast_shapes(matrix.shape[:-2], degrees.shape)
        self.df = degrees.expand(batch)
        setattr(self, name, matrix.expand(*batch, -1, -1))
        Distribution.__init__(self, batch, (size, size), validate_args)
        if name == "covariance_matrix":
            matrix = linalg.cholesky(matrix)
        elif name == "precision_matrix":
            matrix = _factor_of_inverse(matrix)
        self._unbroadcasted_scale_tril = matrix

    @lazy_property
    def scale_tril(self) -> Tensor:
        return self._unbroadcasted_scale_tril.expand(self._extended_shape())

    @lazy_property
    def covariance_matrix(self) -> Tensor:
        factor = self._unbroadcasted_scale_tril
        return (factor @ factor.mT).expand(self._extended_shape())

    @lazy_property
    def precision_matrix(self) -> Tensor:
        return gg.cholesky_inverse(self._unbroadcasted_scale_tril).expand(self._extended_shape())

    @property
    def mean(self) -> Tensor:
        return self.df[..., None, None] * self.covariance_matrix

    @property
    def mode(self) -> Tensor:
        factor = self.df - self._event_shape[0] - 1
        return factor.where(factor > 0, math.nan)[..., None, None] * self.covariance_matrix

    @property
    def variance(self) -> Tensor:
        matrix = self.covariance_matrix
        diagonal = matrix.diagonal(0, -2, -1)
        products = diagonal.unsqueeze(-1) * diagonal.unsqueeze(-2)
        return self.df[..., None, None] * (matrix**2 + products)

    def _degrees(self) -> Tensor:
        """Those of each diagonal element in Bartlett's decomposition."""
        steps = gg.arange(self._event_shape[0], dtype=self.df.dtype, device=self.df.device)
        return self.df.unsqueeze(-1) - steps

    def rsample(
        self, sample_shape: Sequence[int] = (), max_try_correction: int | None = None
    ) -> Tensor:
        """Draw by Bartlett's decomposition. A sample that rounds to singular is drawn again."""
        result = self._draw(sample_shape)
        for _ in range(10 if max_try_correction is None else max_try_correction):
            is_valid = self.support.check(result.detach())
            if is_valid.all():
                break
            result = result.where(is_valid[..., None, None], self._draw(sample_shape))
        return result

    def _draw(self, sample_shape: Sequence[int]) -> Tensor:
        squares = Chi2(self._degrees()).rsample(sample_shape)
        noise = gg.diag_embed(squares.sqrt().clamp(min=gg.finfo(squares.dtype).eps))
        rows, columns = gg.tril_indices(noise.shape[-2], noise.shape[-1], -1)
        noise[..., rows, columns] = gg.randn(
            (*noise.shape[:-2], len(rows)), dtype=noise.dtype, device=noise.device
        )
        factor = self._unbroadcasted_scale_tril @ noise
        return factor @ factor.mT

    def _log_integral(self, df: Tensor, log_det: Tensor) -> Tensor:
        size = self._event_shape[0]
        return df / 2 * (size * math.log(2) + log_det) + gg.mvlgamma(df / 2, size)

    def log_prob(self, value: Tensor) -> Tensor:
        factor, size = self._unbroadcasted_scale_tril, self._event_shape[0]
        trace = gg.cholesky_solve(self._checked(value), factor).diagonal(0, -2, -1).sum(-1)
        log_det: Tensor = linalg.slogdet(value)[1]
        exponent = ((self.df - size - 1) * log_det - trace) / 2
        return exponent - self._log_integral(self.df, 2 * half_log_det(factor))

    def entropy(self) -> Tensor:
        size, log_det = self._event_shape[0], 2 * half_log_det(self._unbroadcasted_scale_tril)
        expected = (self._degrees() / 2).digamma().sum(-1) + size * math.log(2) + log_det
        exponent = ((self.df - size - 1) * expected - self.df * size) / 2
        return self._log_integral(self.df, log_det) - exponent

    @property
    def _natural_params(self) -> tuple[Tensor, Tensor]:
        return -self.precision_matrix / 2, (self.df - self._event_shape[0] - 1) / 2

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        x, y = natural_params
        return self._log_integral(2 * y + self._event_shape[0] + 1, -linalg.slogdet(-2 * x)[1])
