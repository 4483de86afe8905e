"""Reductions other than sums: extremes, products, spreads and norms.

`dims` is always a sorted tuple of dimensions, and is empty only for a 0-d tensor.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glassgrad._core.batched import is_readable
from glassgrad._core.forms import Result
from glassgrad._core.types import Array, Backend, Mask, Shape
from glassgrad._kernels import moments, reductions
from glassgrad._table.axes import count
from glassgrad._table.declare import LINEAR, TO_FLOAT, Kernel, Ops, OpsOnTensors, Tips, op, sample
from glassgrad._table.shapes import BOOL, INT64, real_part, reduced, reduced_along, scalar

_SAMPLES = [sample((2, 3, 2), dims=(0, 2), keepdim=False), sample((2, 3), dims=(1,), keepdim=True)]


def _shared_among(ops: Ops, grad: Array, chosen: Array, dims: Shape) -> Array:
    """Divide a reduction's gradient evenly among the elements that `chosen` marks."""
    ties = ops.sum(ops.cast(chosen, grad), dims, True)
    return ops.where(chosen, ops.restore_dims(grad, chosen.shape, dims) / ties, 0)


def _equal_to_result(ops: Ops, self: Array, result: Array, dims: Shape) -> Array:
    result = ops.restore_dims(result, self.shape, dims)
    return (self == result) | ((self != self) & (result != result))


def _extreme_grad(ops: Ops, grad: Array, self: Array, result: Array, dims: Shape) -> Array:
    return _shared_among(ops, grad, _equal_to_result(ops, self, result, dims), dims)


def _chosen_grad(ops: Ops, grad: Array, self: Array, result: Array) -> Array:
    return _extreme_grad(ops, grad, self, result, tuple(range(self.ndim)))


@op(
    "AmaxBackward0",
    self=_extreme_grad,
    form=reduced,
    accepts="biuf",
    public=False,
    samples=_SAMPLES,
    kernel=Kernel("reductions", "amax"),
)
def amax_over(xp: Backend, self: Array, dims: Shape, keepdim: bool) -> Array:
    """Return the largest element over `dims`."""
    return reductions.extreme("max", self, dims, keepdim)


@op(
    "AminBackward0",
    self=_extreme_grad,
    form=reduced,
    accepts="biuf",
    public=False,
    samples=_SAMPLES,
    kernel=Kernel("reductions", "amin"),
)
def amin_over(xp: Backend, self: Array, dims: Shape, keepdim: bool) -> Array:
    """Return the smallest element over `dims`."""
    return reductions.extreme("min", self, dims, keepdim)


@op(
    "MaxBackward1",
    self=_chosen_grad,
    form=scalar,
    accepts="biuf",
    public=False,
    samples=[sample((2, 3))],
    kernel=Kernel("reductions", "amax"),
)
def max_of_all(xp: Backend, self: Array) -> Array:
    """Return the largest element."""
    return reductions.extreme("max", self, tuple(range(self.ndim)), False)


@op(
    "MinBackward1",
    self=_chosen_grad,
    form=scalar,
    accepts="biuf",
    public=False,
    samples=[sample((2, 3))],
    kernel=Kernel("reductions", "amin"),
)
def min_of_all(xp: Backend, self: Array) -> Array:
    """Return the smallest element."""
    return reductions.extreme("min", self, tuple(range(self.ndim)), False)


def _lower_median(xp: Backend, values: Array) -> Array:
    if values.size == 0:
        return xp.asarray(xp.nan).astype(values.dtype)
    middle = (values.size - 1) // 2
    return xp.partition(values.ravel(), middle)[middle]


@op(
    "MedianBackward0",
    self=_chosen_grad,
    form=scalar,
    accepts="iuf",
    public=False,
    samples=[sample((2, 3))],
)
def median_of_all(xp: Backend, self: Array) -> Array:
    """Return the lower of the middle elements, or NaN if there is one."""
    return (
        reductions.extreme("max", self, tuple(range(self.ndim)), False)
        if xp.isnan(self).any()
        else _lower_median(xp, self)
    )


@op(
    "NanmedianBackward0",
    self=_chosen_grad,
    form=scalar,
    accepts="iuf",
    public=False,
    samples=[sample((2, 3))],
)
def nanmedian_of_all(xp: Backend, self: Array) -> Array:
    """Return the lower of the middle elements, passing over NaN."""
    return _lower_median(xp, self[self == self])


@op(
    None,
    form=Result(reduced, BOOL),
    public=False,
    samples=_SAMPLES,
    kernel=Kernel("reductions", "any_true"),
)
def any_over(xp: Backend, self: Array, dims: Shape, keepdim: bool) -> Array:
    """Return whether some element over `dims` is nonzero."""
    return xp.any(self, axis=dims, keepdims=keepdim)


@op(
    None,
    form=Result(reduced, BOOL),
    public=False,
    samples=_SAMPLES,
    kernel=Kernel("reductions", "all_true"),
)
def all_over(xp: Backend, self: Array, dims: Shape, keepdim: bool) -> Array:
    """Return whether every element over `dims` is nonzero."""
    return xp.all(self, axis=dims, keepdims=keepdim)


@op(
    None,
    form=Result(reduced, INT64),
    public=False,
    samples=[sample(np.eye(2, 3, dtype=bool), dims=(1,), keepdim=False)],
    kernel=Kernel("reductions", "count"),
)
def count_over(xp: Backend, self: Mask, dims: Shape, keepdim: bool) -> Array:
    """Return the sum of booleans or integers over `dims`, as int64."""
    return self.sum(dims, INT64, keepdims=keepdim)


def _products_of_others(ops: OpsOnTensors, self: Any, result: Any, dim: int) -> Any:
    """For each element, the product of the rest along `dim`. `result` has kept that dimension."""
    if not self.numel() or (ops.first_order and is_readable(result) and result.all()):
        return result / self
    # No division, so that derivatives of every order are right at zeros, and near them.
    one, rest = ops.ones_like(result), self.shape[dim] - 1
    before = ops.cat([one, self.narrow(dim, 0, rest)], dim).cumprod(dim)
    after = ops.cat([self.narrow(dim, 1, rest), one], dim).flip(dim).cumprod(dim).flip(dim)
    return before * after


def _prod_of_all_grad(ops: Ops, grad: Any, self: Any, result: Any) -> Any:
    return grad * _products_of_others(ops, self.reshape(-1), result.reshape(1), 0).reshape(
        self.shape
    )


@op(
    "ProdBackward0",
    self=_prod_of_all_grad,
    form=scalar,
    on_tensors=True,
    public=False,
    samples=[sample((2, 3))],
    kernel=Kernel("reductions", "prod"),
)
def prod_of_all(xp: Backend, self: Array) -> Array:
    """Return the product of all elements."""
    return self.prod(dtype=self.dtype)


def _prod_along_grad(ops: Ops, grad: Any, self: Any, result: Any, dim: int, keepdim: bool) -> Any:
    if not keepdim:
        grad, result = grad.unsqueeze(dim), result.unsqueeze(dim)
    return grad * _products_of_others(ops, self, result, dim)


@op(
    "ProdBackward1",
    self=_prod_along_grad,
    form=reduced_along,
    on_tensors=True,
    public=False,
    samples=[sample((2, 3), dim=1, keepdim=False)],
    kernel=Kernel("reductions", "prod"),
)
def prod_along(xp: Backend, self: Array, dim: int, keepdim: bool) -> Array:
    """Return the product along `dim`."""
    return self.prod(axis=dim, dtype=self.dtype, keepdims=keepdim)


def _logsumexp_grad(ops: Ops, grad: Array, self: Array, result: Array, dims: Shape) -> Array:
    weights = ops.exp(self - ops.restore_dims(result, self.shape, dims))
    return ops.restore_dims(grad, self.shape, dims) * weights


@op(
    "LogsumexpBackward0",
    self=_logsumexp_grad,
    form=reduced,
    promote=TO_FLOAT,
    public=False,
    samples=_SAMPLES,
    kernel=Kernel("reductions", "logsumexp"),
)
def logsumexp_over(xp: Backend, self: Array, dims: Shape, keepdim: bool) -> Array:
    """Return log(sum(exp(x))) over `dims`."""
    if self.size == 0:
        return xp.log(self.sum(axis=dims, keepdims=keepdim))
    peak = self.real.max(axis=dims, keepdims=True)
    peak = xp.where(xp.isinf(peak), 0, peak)
    total = reductions.sum(xp.exp(self - peak), dims, keepdim)
    return xp.log(total) + peak.reshape(total.shape)


def _sum_of_squares(values: Array, dims: Shape, keepdim: bool) -> Array:
    squares = (values * values.conj()).real if values.dtype.kind == "c" else values * values
    return reductions.sum(squares, dims, keepdim)


def _shaped(statistic: Array, dims: Shape, keepdim: bool, dtype: Any) -> Array:
    """One of the `moments`, as a result."""
    return (statistic if keepdim else statistic.squeeze(dims)).astype(dtype, copy=False)


@op(
    "MeanBackward1",
    self=lambda ops, grad, self_shape, dims: ops.expand(
        ops.restore_dims(grad, self_shape, dims) / max(count(self_shape, dims), 1), self_shape
    ),
    form=reduced,
    jvp=LINEAR,
    accepts="fc",
    public=False,
    samples=_SAMPLES,
)
def center_over(xp: Backend, self: Array, dims: Shape, keepdim: bool) -> Array:
    """Return the mean over `dims`, so exactly that equal values do not deviate from it."""
    return _shaped(moments.wide_mean(self, dims), dims, keepdim, self.dtype)


def _variance(self: Array, dims: Shape, correction: float) -> Array:
    return moments.squared_deviations(self, dims) / max(count(self.shape, dims) - correction, 0)


def _deviations_times(
    ops: Ops, factor: Array, deviations: Array, dims: Shape, correction: float
) -> Array:
    freedom = count(deviations.shape, dims) - correction
    scale = 1 / freedom if freedom > 0 else math.inf
    return (ops.restore_dims(factor, deviations.shape, dims) * scale) * deviations


def _var_grad(ops: Ops, grad: Array, self: Array, dims: Shape, correction: float) -> Array:
    deviations = self - ops.center_over(self, dims, True)
    return _deviations_times(ops, 2 * grad, deviations, dims, correction)


def _over_nonzero(ops: Ops, grad: Array, divisor: Array) -> Array:
    """grad / divisor, or zero where the divisor is: the subgradient at the tip of a cone."""
    zero = divisor == 0
    return ops.where(zero, 0, grad / ops.where(zero, 1, divisor))


_SPREAD_SAMPLES = [sample((2, 3, 2), dims=(0, 2), correction=1, keepdim=False)]


@op(
    "VarBackward0",
    self=_var_grad,
    form=Result(reduced, real_part),
    holomorphic=False,
    accepts="fc",
    public=False,
    samples=_SPREAD_SAMPLES,
    kernel=Kernel("reductions", "var"),
)
def var_over(xp: Backend, self: Array, dims: Shape, correction: float, keepdim: bool) -> Array:
    """Return the variance over `dims`."""
    return _shaped(_variance(self, dims, correction), dims, keepdim, self.real.dtype)


def _std_grad(
    ops: Ops, grad: Array, self: Array, result: Array, dims: Shape, correction: float
) -> Array:
    # Dividing the deviations first keeps every factor in range, however large the spread.
    zero = result == 0
    spread = ops.restore_dims(ops.where(zero, 1, result), self.shape, dims)
    standard = (self - ops.center_over(self, dims, True)) / spread
    return _deviations_times(ops, ops.where(zero, 0, grad), standard, dims, correction)


@op(
    "StdBackward0",
    self=_std_grad,
    tips=lambda result, dims: Tips(result == 0, dims, is_round=True),
    form=Result(reduced, real_part),
    holomorphic=False,
    accepts="fc",
    public=False,
    samples=_SPREAD_SAMPLES,
    kernel=Kernel("reductions", "std"),
)
def std_over(xp: Backend, self: Array, dims: Shape, correction: float, keepdim: bool) -> Array:
    """Return the standard deviation over `dims`."""
    return _shaped(xp.sqrt(_variance(self, dims, correction)), dims, keepdim, self.real.dtype)


def _norm_grad(
    ops: Ops, grad: Array, self: Array, result: Array, ord: float, dims: Shape
) -> Array | None:
    if ord == 0:
        return None
    if math.isinf(ord):
        return ops.sgn(self) * _extreme_grad(ops, grad, ops.abs(self), result, dims)
    if ord == 2:
        return self * ops.restore_dims(_over_nonzero(ops, grad, result), self.shape, dims)
    slope = ops.restore_dims(grad, self.shape, dims) * ops.sgn(self)
    if ord == 1:
        return slope
    ratio = _over_nonzero(ops, ops.abs(self), ops.restore_dims(result, self.shape, dims))
    zero = ratio == 0
    return ops.where(zero, 0, slope * ops.where(zero, 1, ratio) ** (ord - 1))


@op(
    "LinalgVectorNormBackward0",
    self=_norm_grad,
    tips=lambda result, ord, dims: Tips(result == 0, dims, is_round=1 < ord < math.inf),
    form=Result(reduced, real_part),
    holomorphic=False,
    accepts="fc",
    public=False,
    samples=[
        sample((2, 3), ord=ord, dims=(1,), keepdim=False) for ord in (1, 2, 3, -1.5, math.inf)
    ],
    kernel=Kernel("reductions", "norm"),
)
def norm_over(xp: Backend, self: Array, ord: float, dims: Shape, keepdim: bool) -> Array:
    """Return the vector norm of order `ord` over `dims`."""
    if ord == 2:
        return xp.sqrt(_sum_of_squares(self, dims, keepdim))
    magnitudes = xp.abs(self)
    if math.isinf(ord):
        return (magnitudes.max if ord > 0 else magnitudes.min)(axis=dims, keepdims=keepdim)
    if ord == 0:
        return (self != 0).sum(axis=dims, keepdims=keepdim).astype(magnitudes.dtype)
    if ord == 1:
        return reductions.sum(magnitudes, dims, keepdim)
    return reductions.sum(magnitudes**ord, dims, keepdim) ** (1 / ord)
