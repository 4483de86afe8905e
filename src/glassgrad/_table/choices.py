"""Elementwise choices between values: bounds, extremes, masks and interpolation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import HOST_TYPES
from glassgrad._core.forms import broadcast
from glassgrad._core.types import Array, Backend, Mask, Number
from glassgrad._kernels.numpy.special import typed_like
from glassgrad._table.declare import ELEMENTWISE, MATCHING, Ops, op, sample


def _share(ops: Ops, grad: Array, loses: Array, ties: Array) -> Array:
    return ops.where(loses, 0, ops.where(ties, grad / 2, grad))


@op(
    "MaximumBackward0",
    self=lambda ops, grad, self, other: _share(ops, grad, self < other, self == other),
    other=lambda ops, grad, self, other: _share(ops, grad, other < self, self == other),
    jvp=ELEMENTWISE,
    accepts="biuf",
    numbers=(),
)
def maximum(xp: Backend, self: Array, other: Array) -> Array:
    """Return the larger of each pair, or NaN if either is. Equal elements share the gradient."""
    return xp.maximum(self, other)


@op(
    "MinimumBackward0",
    self=lambda ops, grad, self, other: _share(ops, grad, self > other, self == other),
    other=lambda ops, grad, self, other: _share(ops, grad, other > self, self == other),
    jvp=ELEMENTWISE,
    accepts="biuf",
    numbers=(),
)
def minimum(xp: Backend, self: Array, other: Array) -> Array:
    """Return the smaller of each pair, or NaN if either is. Equal elements share the gradient."""
    return xp.minimum(self, other)


@op(
    "FmaxBackward0",
    self=lambda ops, grad, self, other: ops.where((self >= other) | (other != other), grad, 0),
    other=lambda ops, grad, self, other: ops.where((self >= other) | (other != other), 0, grad),
    jvp=ELEMENTWISE,
    accepts="biuf",
    numbers=(),
)
def fmax(xp: Backend, self: Array, other: Array) -> Array:
    """Return the larger of each pair, passing over NaN."""
    return xp.fmax(self, other)


@op(
    "FminBackward0",
    self=lambda ops, grad, self, other: ops.where((self <= other) | (other != other), grad, 0),
    other=lambda ops, grad, self, other: ops.where((self <= other) | (other != other), 0, grad),
    jvp=ELEMENTWISE,
    accepts="biuf",
    numbers=(),
)
def fmin(xp: Backend, self: Array, other: Array) -> Array:
    """Return the smaller of each pair, passing over NaN."""
    return xp.fmin(self, other)


@op(
    "ClampBackward1",
    self=lambda ops, grad, self, min, max: ops.where((self >= min) & (self <= max), grad, 0),
    jvp=ELEMENTWISE,
    accepts="biuf",
    public=False,
    samples=[sample((2, 3), min=-1.0, max=1.0), sample((2, 3), min=-np.inf, max=0.5)],
)
def clamp_numbers(xp: Backend, self: Array, min: float | None, max: float | None) -> Array:
    """Bound each element by two numbers. An open end is infinite, or None for integers."""
    return xp.clip(self, min, max)


def _clamp_tensors_grads(
    ops: Ops,
    grad: Array,
    self: Array,
    min: Array | None,
    max: Array | None,
    wanted: Sequence[Any],
) -> tuple[Array | None, ...]:
    masks: tuple[Array | None, ...]
    if max is None:
        masks = (self >= min, self < min, None)
    elif min is None:
        masks = (self <= max, None, self > max)
    else:
        masks = (
            (self >= min) & (self <= max),
            (self < min) & (min < max),
            (self > max) | (max < min),
        )
    return tuple(ops.where(mask, grad, 0) if want else None for mask, want in zip(masks, wanted))


@op(
    "ClampBackward0",
    joint=_clamp_tensors_grads,
    differentiable=("self", "min", "max"),
    elementwise=True,
    accepts="biuf",
    public=False,
    samples=[sample((4, 3), (3,), (4, 1)), sample((4, 3), None, (3,))],
)
def clamp_tensors(xp: Backend, self: Array, min: Array | None, max: Array | None) -> Array:
    """Bound each element by two tensors, of which one may be None."""
    raised = self if min is None else xp.maximum(self, min)
    return raised if max is None else xp.minimum(raised, max)


@op(
    "ClampMinBackward1",
    self=lambda ops, grad, self, min: ops.where(self >= min, grad, 0),
    min=lambda ops, grad, self, min: ops.where(self < min, grad, 0),
    jvp=ELEMENTWISE,
    accepts="biuf",
    numbers=("min",),
    inplace=True,
    with_number="ClampMinBackward0",
)
def clamp_min(xp: Backend, self: Array, min: Array) -> Array:
    """Raise each element to at least `min`."""
    return xp.maximum(self, min)


@op(
    "ClampMaxBackward1",
    self=lambda ops, grad, self, max: ops.where(self <= max, grad, 0),
    max=lambda ops, grad, self, max: ops.where(self > max, grad, 0),
    jvp=ELEMENTWISE,
    accepts="biuf",
    numbers=("max",),
    inplace=True,
    with_number="ClampMaxBackward0",
)
def clamp_max(xp: Backend, self: Array, max: Array) -> Array:
    """Lower each element to at most `max`."""
    return xp.minimum(self, max)


@op(
    "HeavisideBackward0",
    self=lambda ops, grad: ops.zeros_like(grad),
    values=lambda ops, grad, self: ops.where(self == 0, grad, 0),
    jvp=ELEMENTWISE,
    promote=MATCHING,
    accepts="biuf",
    numbers=(),
    inplace=True,
)
def heaviside(xp: Backend, self: Array, values: Array) -> Array:
    """Return 0 for negative elements, 1 for positive ones, and `values` at zero."""
    return xp.where(self == 0, values, (self > 0).astype(self.dtype))


@op(
    "LerpBackward1",
    self=lambda grad, weight: grad * (1 - weight),
    end=lambda grad, weight: grad * weight,
    weight=lambda grad, self, end: grad * (end - self),
    jvp=ELEMENTWISE,
    accepts="fc",
    numbers=("weight",),
    inplace=True,
    with_number="LerpBackward0",
)
def lerp(xp: Backend, self: Array, end: Array, weight: Array) -> Array:
    """Return input + weight * (end - input), which is exact at both ends."""
    gap = end - self
    if weight.ndim == 0 and isinstance(weight, HOST_TYPES):
        result: Array = self + weight * gap if abs(weight) < 0.5 else end - gap * (1 - weight)
        return result
    return xp.where(xp.abs(weight) < 0.5, self + weight * gap, end - gap * (1 - weight))


@op(
    "NanToNumBackward0",
    self=lambda ops, grad, self: ops.where(ops.isfinite(self), grad, 0),
    jvp=ELEMENTWISE,
    public=False,
    samples=[sample((2, 3), nan=0.0, posinf=9.0, neginf=-9.0)],
)
def replace_nonfinite(xp: Backend, self: Array, nan: float, posinf: float, neginf: float) -> Array:
    """Replace NaN and both infinities with numbers."""
    return xp.nan_to_num(self, nan=nan, posinf=posinf, neginf=neginf)


@op(
    "MaskedFillBackward0",
    self=lambda ops, grad, mask: ops.where(mask, 0, grad),
    form=broadcast,
    elementwise=True,
    public=False,
    samples=[sample((2, 3), np.array([True, False, True]), value=2.0)],
)
def masked_fill_number(xp: Backend, self: Array, mask: Mask, value: Number) -> Array:
    """Return `input` with a number wherever `mask` is true."""
    return xp.where(mask, typed_like(self, value), self)


@op(
    "MaskedFillBackward1",
    self=lambda ops, grad, mask: ops.where(mask, 0, grad),
    value=lambda ops, grad, mask: ops.where(mask, grad, 0),
    form=broadcast,
    elementwise=True,
    public=False,
    samples=[sample((2, 3), np.array([True, False, True]), ())],
)
def masked_fill_tensor(xp: Backend, self: Array, mask: Mask, value: Array) -> Array:
    """Return `input` with a 0-d tensor's value wherever `mask` is true."""
    return xp.where(mask, value, self)
