"""Elementwise losses. Each includes its reduction, so a loss is one node, as in PyTorch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import HOST_TYPES, defer_check
from glassgrad._core.forms import Result
from glassgrad._core.types import Array, Backend, Index, Shape
from glassgrad._kernels.numpy.alignment import ctc
from glassgrad._table.declare import MATCHING, Kernel, Ops, op, sample
from glassgrad._table.shapes import IN_ROWS, LOSS, loss_layout, loss_shape

# These keep the binary cross-entropy and its gradient finite at probabilities 0 and 1.
_LEAST_LOG = -100
_LEAST_VARIANCE = 1e-12


def _reduced(losses: Array, reduction: str, weight: Array | None = None) -> Array:
    losses = losses if weight is None else losses * weight
    if reduction == "none":
        return losses
    return losses.sum() / losses.size if reduction == "mean" else losses.sum()


def _chain(grad: Any, slope: Any, reduction: str, weight: Any = None) -> Any:
    """The gradient of an input, given each loss's slope with respect to it."""
    slope = slope if weight is None else slope * weight
    count = math.prod(slope.shape) if reduction == "mean" else 1
    return slope * (grad / count if count > 1 else grad)


def _share(self: Any, reduction: str) -> float:
    """What each loss counts for in the reduced one."""
    return 1 / (math.prod(self.shape) or 1) if reduction == "mean" else 1.0


def _weighted(grad: Any, weight: Any) -> Any:
    return grad if weight is None else grad * weight


def _clipped(ops: Ops, error: Any, bound: float) -> Any:
    return ops.where(error < -bound, -bound, ops.where(error > bound, bound, error))


def _huber(xp: Backend, error: Array, delta: float) -> Array:
    size = abs(error)
    return xp.where(size < delta, 0.5 * size * size, delta * (size - 0.5 * delta))


@op(
    None,
    elementwise=True,
    accepts="f",
    public=False,
    samples=[sample((3,), (3,), (), scale=0.5, delta=1.0)],
)
def huber_loss_backward(
    xp: Backend, self: Array, target: Array, grad: Array, scale: float, delta: float
) -> Array:
    return xp.clip(self - target, -delta, delta) * (grad * scale)


def _huber_grad(
    ops: Ops, grad: Any, self: Any, target: Any, reduction: str, delta: float, scale: float = 1.0
) -> Any:
    if ops.first_order:
        return ops.huber_loss_backward(self, target, grad, scale * _share(self, reduction), delta)
    return _chain(grad * scale, _clipped(ops, self - target, delta), reduction)


@op(
    "HuberLossBackward0",
    self=lambda ops, grad, self, target, reduction, delta: _huber_grad(
        ops, grad, self, target, reduction, delta
    ),
    target=lambda ops, grad, self, target, reduction, delta: _huber_grad(
        ops, grad, target, self, reduction, delta
    ),
    form=LOSS,
    accepts="f",
    public=False,
    samples=[sample((2, 3), (2, 3), reduction="mean", delta=1.0)],
    kernel=Kernel("losses", "huber_loss"),
)
def huber_loss(xp: Backend, self: Array, target: Array, reduction: str, delta: float) -> Array:
    """Half the squared error, continued linearly beyond `delta`."""
    return _reduced(_huber(xp, self - target, delta), reduction)


@op(
    "SmoothL1LossBackward0",
    self=lambda ops, grad, self, target, reduction, beta: _huber_grad(
        ops, grad, self, target, reduction, beta, 1 / beta
    ),
    target=lambda ops, grad, self, target, reduction, beta: _huber_grad(
        ops, grad, target, self, reduction, beta, 1 / beta
    ),
    form=LOSS,
    accepts="f",
    public=False,
    samples=[sample((2, 3), (2, 3), reduction="none", beta=0.7)],
    kernel=Kernel("losses", "smooth_l1_loss"),
)
def smooth_l1_loss(xp: Backend, self: Array, target: Array, reduction: str, beta: float) -> Array:
    """The Huber loss divided by `beta`, so that its outer slope is one."""
    return _reduced(_huber(xp, self - target, beta) / beta, reduction)


@op(
    "SoftMarginLossBackward0",
    self=lambda ops, grad, self, target, reduction: _chain(
        grad, -target * ops.sigmoid(-self * target), reduction
    ),
    target=lambda ops, grad, self, target, reduction: _chain(
        grad, -self * ops.sigmoid(-self * target), reduction
    ),
    form=LOSS,
    accepts="f",
    public=False,
    samples=[sample((2, 3), (2, 3), reduction="sum")],
)
def soft_margin_loss(xp: Backend, self: Array, target: Array, reduction: str) -> Array:
    """log(1 + exp(-target · self))."""
    return _reduced(xp.logaddexp(0, -self * target), reduction)


@op(
    None,
    elementwise=True,
    accepts="f",
    public=False,
    domain=(0.1, 0.9),
    samples=[sample((3,), (3,), (), scale=0.5)],
)
def binary_cross_entropy_backward(
    xp: Backend, self: Array, target: Array, grad: Array, scale: float
) -> Array:
    return (self - target) / xp.maximum(self * (1 - self), _LEAST_VARIANCE) * (grad * scale)


def _probability_grad(
    ops: Ops, grad: Any, self: Any, target: Any, weight: Any, reduction: str
) -> Any:
    if ops.first_order:
        share = _share(self, reduction)
        return ops.binary_cross_entropy_backward(self, target, _weighted(grad, weight), share)
    variance = self * (1 - self)
    slope = (self - target) / ops.where(variance < _LEAST_VARIANCE, _LEAST_VARIANCE, variance)
    return _chain(grad, slope, reduction, weight)


def _probability_target_grad(ops: Ops, grad: Any, self: Any, weight: Any, reduction: str) -> Any:
    return _chain(grad, ops.log((1 - self) / self), reduction, weight)


@op(
    "BinaryCrossEntropyBackward0",
    self=_probability_grad,
    target=_probability_target_grad,
    form=LOSS,
    promote=MATCHING,
    accepts="f",
    public=False,
    domain=(0.1, 0.9),
    samples=[sample((2, 3), (2, 3), weight=None, reduction="mean")],
    kernel=Kernel("losses", "binary_cross_entropy"),
)
def binary_cross_entropy(
    xp: Backend, self: Array, target: Array, weight: Array | None, reduction: str
) -> Array:
    """-target · log(self) - (1 - target) · log(1 - self)."""
    for name, values in (("input", self), ("target", target)):
        valid = (values >= 0) & (values <= 1)
        if not isinstance(valid, HOST_TYPES):
            defer_check(~valid, RuntimeError, f"all elements of {name} should be between 0 and 1")
        elif not valid.all():
            raise RuntimeError(
                f"all elements of {name} should be between 0 and 1, but one is {values[~valid][0]}"
            )
    log_yes, log_no = xp.maximum(xp.log(self), _LEAST_LOG), xp.maximum(xp.log1p(-self), _LEAST_LOG)
    return _reduced((target - 1) * log_no - target * log_yes, reduction, weight)


@op(None, elementwise=True, accepts="f", public=False, samples=[sample((3,), (3,), (), scale=0.5)])
def logit_loss_backward(
    xp: Backend, self: Array, target: Array, grad: Array, scale: float
) -> Array:
    small = xp.exp(-abs(self))
    return (xp.where(self < 0, small, 1) / (1 + small) - target) * (grad * scale)


def _logit_grad(
    ops: Ops, grad: Any, self: Any, target: Any, weight: Any, pos_weight: Any, reduction: str
) -> Any:
    if pos_weight is None and ops.first_order:
        share = _share(self, reduction)
        return ops.logit_loss_backward(self, target, _weighted(grad, weight), share)
    if pos_weight is None:
        return _chain(grad, ops.sigmoid(self) - target, reduction, weight)
    positive = pos_weight * target
    return _chain(grad, (positive + 1 - target) * ops.sigmoid(self) - positive, reduction, weight)


def _logit_target_grad(
    ops: Ops, grad: Any, self: Any, weight: Any, pos_weight: Any, reduction: str
) -> Any:
    slope = -self
    if pos_weight is not None:
        slope = slope + (pos_weight - 1) * ops.logaddexp(-self, ops.zeros_like(self))
    return _chain(grad, slope, reduction, weight)


@op(
    "BinaryCrossEntropyWithLogitsBackward0",
    self=_logit_grad,
    target=_logit_target_grad,
    form=Result(
        loss_shape, layout=lambda result_shape, target: loss_layout(result_shape, [target])
    ),
    accepts="f",
    public=False,
    samples=[sample((2, 3), (2, 3), weight=None, pos_weight=None, reduction="mean")],
    kernel=Kernel("losses", "binary_cross_entropy_with_logits"),
)
def binary_cross_entropy_with_logits(
    xp: Backend,
    self: Array,
    target: Array,
    weight: Array | None,
    pos_weight: Array | None,
    reduction: str,
) -> Array:
    """The binary cross-entropy of sigmoid(self), with the positive term times `pos_weight`."""
    surprise = xp.maximum(-self, 0) + xp.log1p(xp.exp(-abs(self)))
    if pos_weight is not None:
        surprise = surprise * (1 + (pos_weight - 1) * target)
    return _reduced((1 - target) * self + surprise, reduction, weight)


@op(
    None,
    outputs=("losses", "slopes"),
    form=(lambda labels: (len(labels),), IN_ROWS),
    accepts="f",
    public=False,
    samples=[
        sample(
            (4, 1, 3),
            [np.array([1, 2])],
            lengths=(4,),
            blank=0,
            zero_infinity=False,
            with_slopes=True,
        )
    ],
)
def ctc_terms(
    xp: Backend,
    self: Array,
    labels: Sequence[Index],
    lengths: Shape,
    blank: int,
    zero_infinity: bool,
    with_slopes: bool,
) -> tuple[Array, Array]:
    """The CTC loss of each sequence, and its slope by each score: the negated posterior."""
    classes = self.shape[2]
    if any(((label < 0) | (label >= classes)).any() for label in labels):
        raise RuntimeError(f"ctc_loss expects every target to be a class in [0, {classes})")
    losses, slopes = xp.zeros(len(labels), self.dtype), xp.zeros(self.shape, self.dtype)
    for row, (label, length) in enumerate(zip(labels, lengths)):
        loss, posterior = ctc(self[:length, row], label, blank, with_slopes)
        if not (zero_infinity and xp.isinf(loss)):
            losses[row], slopes[:length, row] = loss, -posterior
    return losses, slopes
