"""Invertible maps, for building distributions and for constraining parameters."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Size, Tensor
from glassgrad._namespace import publish as _publish
from glassgrad.distributions import constraints
from glassgrad.distributions._transform_base import (
    CatTransform,
    ComposeTransform,
    IndependentTransform,
    StackTransform,
    Transform,
    identity_transform,
    require_dims,
)
from glassgrad.distributions._transform_base import _InverseTransform as _InverseTransform
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.utils import (
    _softplus,
    _sum_rightmost,
    broadcast_all,
    tril_matrix_to_vec,
    vec_to_tril_matrix,
)

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "CatTransform",
    "ComposeTransform",
    "CorrCholeskyTransform",
    "CumulativeDistributionTransform",
    "ExpTransform",
    "IndependentTransform",
    "LowerCholeskyTransform",
    "PositiveDefiniteTransform",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StackTransform",
    "StickBreakingTransform",
    "TanhTransform",
    "Transform",
    "identity_transform",
]


class _Increasing(Transform):
    """An increasing map of real numbers, with no parameters."""

    domain = constraints.real
    bijective = True
    _compared: tuple[str, ...] | None = ()

    @property
    def sign(self) -> Any:
        return 1


class ExpTransform(_Increasing):
    """y = exp(x)."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return x.exp()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x


def _inside_unit_interval(y: Tensor) -> Tensor:
    limits = gg.finfo(y.dtype)
    return y.clamp(limits.tiny, 1 - limits.eps)


class SigmoidTransform(_Increasing):
    """y = 1 / (1 + exp(-x)), never exactly 0 or 1."""

    codomain = constraints.unit_interval

    def _call(self, x: Tensor) -> Tensor:
        return _inside_unit_interval(x.sigmoid())

    def _inverse(self, y: Tensor) -> Tensor:
        y = _inside_unit_interval(y)
        return y.log() - (-y).log1p()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -_softplus(x) - _softplus(-x)


class SoftplusTransform(_Increasing):
    """y = log(1 + exp(x))."""

    codomain = constraints.positive

    def _call(self, x: Tensor) -> Tensor:
        return _softplus(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return y + (-(-y).expm1()).log()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return -_softplus(-x)


def _log_sech(x: Tensor) -> Tensor:
    return math.log(2) - gg.logaddexp(x, -x)


class TanhTransform(_Increasing):
    """y = tanh(x). Use `cache_size=1` where the output may round to ±1."""

    codomain = constraints.interval(-1.0, 1.0)

    def _call(self, x: Tensor) -> Tensor:
        return x.tanh()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return 2 * _log_sech(x)


class CumulativeDistributionTransform(_Increasing):
    """y = distribution.cdf(x)."""

    codomain = constraints.unit_interval
    _compared = ("distribution",)

    def __init__(self, distribution: Distribution, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        self.distribution, self.domain = distribution, distribution.support

    def _call(self, x: Tensor) -> Tensor:
        return self.distribution.cdf(x)

    def _inverse(self, y: Tensor) -> Tensor:
        return self.distribution.icdf(y)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return self.distribution.log_prob(x)


class AbsTransform(Transform):
    """y = |x|."""

    domain, codomain = constraints.real, constraints.positive
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.abs()

    def _inverse(self, y: Tensor) -> Tensor:
        return y


class _Broadcasting(Transform):
    """A scalar bijection whose parameters, named in `_compared`, broadcast with its input."""

    bijective = True
    _compared: tuple[str, ...]

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        shapes = (getattr(getattr(self, name), "shape", ()) for name in self._compared)
        return gg.broadcast_shapes(shape, *shapes)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return self.forward_shape(shape)


class PowerTransform(_Broadcasting):
    """y = x ** exponent, for positive x."""

    domain = codomain = constraints.positive
    _compared = ("exponent",)

    def __init__(self, exponent: Tensor | float, cache_size: int = 0) -> None:
        super().__init__(cache_size)
        (self.exponent,) = broadcast_all(exponent)

    @property
    def sign(self) -> Any:
        return self.exponent.sign()

    def _call(self, x: Tensor) -> Tensor:
        return x.pow(self.exponent)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.pow(1 / self.exponent)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (self.exponent * y / x).abs().log()


class AffineTransform(_Broadcasting):
    """y = loc + scale · x, on values that span `event_dim` dimensions."""

    _compared = ("loc", "scale", "event_dim")

    def __init__(
        self, loc: Tensor | float, scale: Tensor | float, event_dim: int = 0, cache_size: int = 0
    ) -> None:
        super().__init__(cache_size)
        self.loc, self.scale = loc, scale
        reals = constraints.real
        self.domain = constraints.independent(reals, event_dim) if event_dim else reals
        self.codomain = self.domain

    @property
    def sign(self) -> Any:
        if isinstance(self.scale, Tensor):
            return self.scale.sign()
        return int(self.scale > 0) - int(self.scale < 0)

    def _call(self, x: Tensor) -> Tensor:
        return self.loc + self.scale * x

    def _inverse(self, y: Tensor) -> Tensor:
        return (y - self.loc) / self.scale

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        scale = self.scale if isinstance(self.scale, Tensor) else y.new_full((), self.scale)
        return _sum_rightmost(scale.abs().log().expand(self.forward_shape(x.shape)), self.event_dim)


class ReshapeTransform(Transform):
    """Reshapes the trailing dimensions from `in_shape` to `out_shape`."""

    bijective = True
    _compared = ("in_shape", "out_shape")

    def __init__(
        self, in_shape: Sequence[int], out_shape: Sequence[int], cache_size: int = 0
    ) -> None:
        if math.prod(in_shape) != math.prod(out_shape):
            raise ValueError(
                f"in_shape, out_shape have different numbers of elements: {in_shape}, {out_shape}"
            )
        super().__init__(cache_size)
        self.in_shape, self.out_shape = Size(in_shape), Size(out_shape)
        self.domain = constraints.independent(constraints.real, len(in_shape))
        self.codomain = constraints.independent(constraints.real, len(out_shape))

    def _call(self, x: Tensor) -> Tensor:
        return x.reshape(self.forward_shape(x.shape))

    def _inverse(self, y: Tensor) -> Tensor:
        return y.reshape(self.inverse_shape(y.shape))

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return x.new_zeros(_replace_tail(x.shape, self.in_shape, ()))

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _replace_tail(shape, self.in_shape, self.out_shape)

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        return _replace_tail(shape, self.out_shape, self.in_shape)


def _replace_tail(shape: Sequence[int], old: Sequence[int], new: Sequence[int]) -> Size:
    require_dims(shape, len(old))
    cut = len(shape) - len(old)
    if tuple(shape[cut:]) != tuple(old):
        raise ValueError(f"Shape mismatch: expected {tuple(old)} but got {tuple(shape[cut:])}")
    return Size((*shape[:cut], *new))


class SoftmaxTransform(Transform):
    """Maps a vector to the simplex by normalising exp(x). It is not one to one."""

    domain, codomain = constraints.real_vector, constraints.simplex
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.softmax(-1)

    def _inverse(self, y: Tensor) -> Tensor:
        return y.log()


class StickBreakingTransform(Transform):
    """Maps n reals one to one onto n + 1 probabilities: each takes a share of what is left."""

    domain, codomain = constraints.real_vector, constraints.simplex
    bijective = True
    _compared = ()

    @staticmethod
    def _centring(x: Tensor) -> Tensor:
        """Return the shift of the log-odds that sends zero to equal probabilities."""
        return gg.arange(x.shape[-1], 0, -1, dtype=x.dtype, device=x.device).log()

    def _call(self, x: Tensor) -> Tensor:
        share = _inside_unit_interval((x - self._centring(x)).sigmoid())
        one = x.new_ones(*x.shape[:-1], 1)
        return gg.cat([share, one], -1) * gg.cat([one, (1 - share).cumprod(-1)], -1)

    def _inverse(self, y: Tensor) -> Tensor:
        taken, left = y[..., :-1], y[..., 1:].flip(-1).cumsum(-1).flip(-1)
        return taken.log() - left.clamp(min=gg.finfo(y.dtype).tiny).log() + self._centring(taken)

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        return (y[..., :-1].log() - _softplus(x - self._centring(x))).sum(-1)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        require_dims(shape, 1)
        return Size((*shape[:-1], shape[-1] + 1))

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        require_dims(shape, 1)
        return Size((*shape[:-1], shape[-1] - 1))


class LowerCholeskyTransform(Transform):
    """Maps a matrix to its lower triangle, with the diagonal exponentiated."""

    domain, codomain = constraints.independent(constraints.real, 2), constraints.lower_cholesky
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        return x.tril(-1) + x.diagonal(0, -2, -1).exp().diag_embed()

    def _inverse(self, y: Tensor) -> Tensor:
        return y.tril(-1) + y.diagonal(0, -2, -1).log().diag_embed()


class PositiveDefiniteTransform(Transform):
    """Maps a matrix to LLᵀ, where L is its `LowerCholeskyTransform`."""

    domain, codomain = constraints.independent(constraints.real, 2), constraints.positive_definite
    _compared = ()

    def _call(self, x: Tensor) -> Tensor:
        factor = LowerCholeskyTransform()(x)
        return factor @ factor.mT

    def _inverse(self, y: Tensor) -> Tensor:
        return LowerCholeskyTransform().inv(linalg.cholesky(y))


class CorrCholeskyTransform(Transform):
    """Maps n(n - 1)/2 reals one to one onto the Cholesky factors of n by n correlations.

    Along each row, tanh(x) is the signed fraction taken of the length that is left.
    """

    domain, codomain = constraints.real_vector, constraints.corr_cholesky
    bijective = True
    _compared = ()

    @staticmethod
    def _log_length_left(lower: Tensor) -> Tensor:
        shrink = _log_sech(lower).tril(-1)
        return shrink.cumsum(-1) - shrink

    def _call(self, x: Tensor) -> Tensor:
        lower = vec_to_tril_matrix(x, -1)
        identity = gg.eye(lower.shape[-1], dtype=x.dtype, device=x.device)
        return (lower.tanh() + identity) * self._log_length_left(lower).exp()

    def _inverse(self, y: Tensor) -> Tensor:
        squares_left = (y * y).flip(-1).cumsum(-1).flip(-1)
        return (tril_matrix_to_vec(y, -1) * tril_matrix_to_vec(squares_left, -1).rsqrt()).atanh()

    def log_abs_det_jacobian(self, x: Tensor, y: Tensor) -> Tensor:
        lengths = tril_matrix_to_vec(self._log_length_left(vec_to_tril_matrix(x, -1)), -1)
        return (lengths + 2 * _log_sech(x)).sum(-1)

    def forward_shape(self, shape: Sequence[int]) -> Sequence[int]:
        require_dims(shape, 1)
        size = math.isqrt(2 * shape[-1]) + 1
        return _replace_tail(shape, [size * (size - 1) // 2], [size, size])

    def inverse_shape(self, shape: Sequence[int]) -> Sequence[int]:
        require_dims(shape, 2)
        size = shape[-1]
        return _replace_tail(shape, [size, size], [size * (size - 1) // 2])


_publish(globals())
