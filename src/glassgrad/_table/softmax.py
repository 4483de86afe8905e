"""Softmax, the likelihood of classes, and the mean squared error."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glassgrad._core.forms import Result
from glassgrad._core.types import Array, Backend, Index, Shape, Shaped
from glassgrad._dispatch.namespaces import array_ops
from glassgrad._kernels import reductions
from glassgrad._kernels import softmax as kernels
from glassgrad._kernels.gpu import rows
from glassgrad._kernels.numpy import likelihood
from glassgrad._table.declare import LINEAR, MATCHING, Kernel, Ops, Sample, op, sample
from glassgrad._table.shapes import IN_ROWS, INT64, LOSS

_SOFTMAX_SAMPLES = [sample((2, 3), dim=1), sample((2, 3, 2), dim=1), sample((), dim=0)]
_REDUCTIONS = ("none", "mean", "sum")


def _total(ops: Ops, values: Array, dim: int) -> Array:
    return ops.sum(values, (dim,), True) if values.ndim else values


@op(
    None,
    samples=[sample((2, 3), (2, 3), 1, logs) for logs in (False, True)],
    form=IN_ROWS,
    public=False,
    kernel=kernels.BACKWARD,
)
def softmax_backward(xp: Backend, self: Array, output: Array, dim: int, logs: bool) -> Array:
    """The gradient of a softmax, or with `logs` of a log-softmax, from that of its `output`."""
    if (fused := rows.softmax(dim, logs, self, output)) is not None:
        return fused
    dims = (dim,) if output.ndim else ()
    if logs:
        return self - xp.exp(output) * reductions.sum(self, dims, True)
    return output * (self - reductions.sum(self * output, dims, True))


@op(
    "SoftmaxBackward0",
    self=lambda ops, grad, result, dim: result * (grad - _total(ops, grad * result, dim)),
    fused=lambda ops, grad, result, dim: (ops.softmax_backward(grad, result, dim, False),),
    form=IN_ROWS,
    accepts="f",
    public=False,
    samples=_SOFTMAX_SAMPLES,
    kernel=kernels.SOFTMAX,
)
def softmax_along(xp: Backend, self: Array, dim: int) -> Array:
    return kernels.softmax(self, dim, False)


@op(
    "LogSoftmaxBackward0",
    self=lambda ops, grad, result, dim: grad - ops.exp(result) * _total(ops, grad, dim),
    fused=lambda ops, grad, result, dim: (ops.softmax_backward(grad, result, dim, True),),
    form=IN_ROWS,
    accepts="f",
    public=False,
    samples=_SOFTMAX_SAMPLES,
    kernel=kernels.LOG_SOFTMAX,
)
def log_softmax_along(xp: Backend, self: Array, dim: int) -> Array:
    return kernels.softmax(self, dim, True)


@op(
    "NllLossBackwardBackward0",
    self=lambda ops, grad, classes: ops.own_class_scores(grad, classes),
    form=lambda shape: shape,
    jvp=LINEAR,
    accepts="f",
    public=False,
    samples=lambda rng: [sample((4,), rng.integers(3, size=4), shape=(4, 3))],
)
def spread_to_classes(xp: Backend, self: Array, classes: Index, shape: Shape) -> Array:
    return likelihood.spread(self, classes, shape)


@op(
    "NllLossBackwardBackwardBackward0",
    self=lambda ops, grad, classes, self_shape: ops.spread_to_classes(grad, classes, self_shape),
    form=lambda classes: classes.shape,
    jvp=LINEAR,
    accepts="f",
    public=False,
    samples=lambda rng: [sample((4, 3), rng.integers(3, size=4))],
)
def own_class_scores(xp: Backend, self: Array, classes: Index) -> Array:
    return self[likelihood.places(classes, self.shape)]


def _likelihood_samples(rng: Any, shape: Shape = (5, 3)) -> list[Sample]:
    target = rng.permutation(math.prod(shape) // 3).reshape(shape[:1] + shape[2:]) % 3
    return [
        sample(shape, target, weight, reduction=reduction, ignore_index=1)
        for reduction in _REDUCTIONS
        for weight in (None, rng.uniform(1, 2, 3))
    ]


def _each_item(target: Shaped) -> Shape:
    return target.shape


_LIKELIHOOD = (
    lambda target, reduction: target.shape if reduction == "none" else (),
    Result(_each_item, INT64),
    _each_item,
)


_NLL_LOSS = Kernel("softmax", "nll_loss")


def _nll_loss(
    scores: Array, target: Index, weight: Array | None, reduction: str, ignore_index: int
) -> tuple[Array, Array, Array]:
    count = scores.shape[min(1, scores.ndim - 1)]
    classes, ignored = likelihood.checked_classes(target, count, ignore_index)
    own = scores[likelihood.places(classes, scores.shape)]
    loss, slopes = likelihood.weighted_loss(own, classes, ignored, weight, reduction)
    return loss, classes, slopes


def _nll_loss_grad(
    ops: Ops, grad: Array, classes: Index, slopes: Array, self_shape: Shape
) -> Array:
    return ops.spread_to_classes(ops.zeroed(grad * slopes, slopes == 0), classes, self_shape)


def _own_gradients(xp: Backend, grad: Array, slopes: Array) -> Array:
    return xp.where(slopes == 0, 0, grad * slopes)


@op(
    None,
    form=lambda shape: shape,
    public=False,
    samples=[sample((), (2,), np.array([2, 0]), shape=(2, 3))],
    kernel=Kernel("softmax", "nll_loss_backward"),
)
def nll_loss_backward(
    xp: Backend, self: Array, slopes: Array, classes: Index, shape: Shape
) -> Array:
    """The gradient of scores of this shape, from that of their loss."""
    return likelihood.spread(_own_gradients(xp, self, slopes), classes, shape)


@op(
    "NllLossBackward0",
    self=_nll_loss_grad,
    fused=lambda ops, grad, classes, slopes, self_shape: (
        ops.nll_loss_backward(grad, slopes, classes, self_shape),
    ),
    form=_LIKELIHOOD,
    aux=("classes", "slopes"),
    promote=MATCHING,
    accepts="f",
    public=False,
    samples=_likelihood_samples,
    kernel=_NLL_LOSS,
)
def nll_loss(
    xp: Backend, self: Array, target: Index, weight: Array | None, reduction: str, ignore_index: int
) -> tuple[Array, Array, Array]:
    return _nll_loss(self, target, weight, reduction, ignore_index)


@op(
    "NllLoss2DBackward0",
    self=_nll_loss_grad,
    fused=lambda ops, grad, classes, slopes, self_shape: (
        ops.nll_loss_backward(grad, slopes, classes, self_shape),
    ),
    form=_LIKELIHOOD,
    aux=("classes", "slopes"),
    promote=MATCHING,
    accepts="f",
    public=False,
    samples=lambda rng: _likelihood_samples(rng, (2, 3, 2, 2)),
    kernel=_NLL_LOSS,
)
def spatial_nll_loss(
    xp: Backend, self: Array, target: Index, weight: Array | None, reduction: str, ignore_index: int
) -> tuple[Array, Array, Array]:
    return _nll_loss(self, target, weight, reduction, ignore_index)


def _cross_entropy_grad(ops: Ops, grad: Array, self: Array, classes: Index, slopes: Array) -> Array:
    sparse = _nll_loss_grad(ops, grad, classes, slopes, self.shape)
    return sparse - ops.softmax_along(self, 1) * _total(ops, sparse, 1)


@op(
    None,
    domain=(0.5, 2),
    samples=[sample((2, 3), (), (2,), np.array([2, 0]), (2,), (2,))],
    form=IN_ROWS,
    public=False,
    kernel=Kernel("softmax", "cross_entropy_backward"),
)
def cross_entropy_backward(
    xp: Backend, self: Array, grad: Array, slopes: Array, classes: Index, tops: Array, totals: Array
) -> Array:
    """The gradient of the logits `self`, from that of their loss."""
    fused = rows.cross_entropy_backward(self, grad, slopes, classes, tops, totals)
    if fused is not None:
        return fused
    own = _own_gradients(xp, grad, slopes)
    gradient = xp.exp(self - tops[:, None]) * (-own / totals)[:, None]
    gradient[likelihood.places(classes, self.shape)] += own
    return gradient


def _cross_entropy_fused(
    ops: Ops, grad: Array, self: Array, classes: Index, slopes: Array, tops: Array, totals: Array
) -> tuple[Array]:
    return (ops.cross_entropy_backward(self, grad, slopes, classes, tops, totals),)


@op(
    "NllLossBackward0",
    self=_cross_entropy_grad,
    fused=_cross_entropy_fused,
    form=(*_LIKELIHOOD, _each_item, _each_item),
    aux=("classes", "slopes", "tops", "totals"),
    kept=("self",),
    promote=MATCHING,
    accepts="f",
    public=False,
    samples=_likelihood_samples,
    kernel=Kernel("softmax", "cross_entropy"),
)
def fused_cross_entropy(
    xp: Backend, self: Array, target: Index, weight: Array | None, reduction: str, ignore_index: int
) -> tuple[Array, ...]:
    """For a matrix of logits. It stores no log-probabilities, and no gradient of them."""
    fused: tuple[Array, ...] = rows.cross_entropy(self, target, weight, reduction, ignore_index)
    if fused:
        return fused
    classes, ignored = likelihood.checked_classes(target, self.shape[1], ignore_index)
    tops = self.max(1)
    totals = reductions.sum(xp.exp(self - tops[:, None]), (1,), False)
    own = self[likelihood.places(classes, self.shape)] - tops - xp.log(totals)
    loss, slopes = likelihood.weighted_loss(own, classes, ignored, weight, reduction)
    return loss, classes, slopes, tops, totals


@op(None, elementwise=True, accepts="f", public=False, samples=[sample((3,), (3,), (), scale=0.5)])
def mse_loss_backward(xp: Backend, self: Array, target: Array, grad: Array, scale: float) -> Array:
    return (self - target) * (grad * scale)


def _mse_grad(ops: Ops, grad: Array, self: Array, target: Array, reduction: str) -> Array:
    if ops.first_order and self.shape == target.shape:
        terms = math.prod(self.shape) if reduction == "mean" else 1
        return ops.mse_loss_backward(self, target, grad, 2 / (terms or 1))
    errors = ops.sub(self, target)
    terms = math.prod(errors.shape) if reduction == "mean" else 1
    return ops.mul(errors, grad * (2 / (terms or 1)))


@op(
    "MseLossBackward0",
    self=_mse_grad,
    target=lambda ops, grad, self, target, reduction: _mse_grad(ops, grad, target, self, reduction),
    form=LOSS,
    accepts="f",
    public=False,
    samples=[sample((2, 3), (2, 3), reduction=how) for how in _REDUCTIONS],
    kernel=Kernel("losses", "mse_loss"),
)
def mse_loss(xp: Backend, self: Array, target: Array, reduction: str) -> Array:
    ops = array_ops(xp)
    errors = ops.sub(self, target)
    squares = ops.mul(errors, errors)
    if reduction == "none":
        return squares
    total = reductions.sum(squares, tuple(range(squares.ndim)), False)
    return total / squares.size if reduction == "mean" else total
