"""Copies: in another layout, dtype or device, or conjugated."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.devices import CPU, backend_for, device, moved
from glassgrad._core.forms import Result, as_first, like_first
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import copies
from glassgrad._kernels.conversions import converted
from glassgrad._table.declare import LINEAR, UNCHANGED, Kernel, op, sample
from glassgrad._table.shapes import LIKE_INPUT


@op(
    "CloneBackward0",
    self=lambda grad: grad,
    form=Result(like_first, layout=lambda order: order),
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3, 4), order=(2, 0, 1))],
    kernel=Kernel("fresh", "clone"),
)
def clone(xp: Backend, self: Array, order: Shape) -> Array:
    """A copy whose dimensions are nested in memory as in `order`, outermost first."""
    return copies.in_order(self, order)


@op(
    "UnsafeViewBackward0",
    self=lambda ops, grad, self_shape: ops.reshape(grad, self_shape),
    form=lambda shape: shape,
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3), shape=(3, 2))],
    kernel=Kernel("fresh", "reshaped_copy"),
)
def reshaped_copy(xp: Backend, self: Array, shape: Shape) -> Array:
    """What `reshape` returns where no view has that shape."""
    return copies.copy(self).reshape(shape)


@op(
    "ToCopyBackward0",
    self=lambda grad: grad,  # the engine casts it back
    form=Result(like_first, lambda dtype: dtype, as_first),
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3), dtype=np.dtype("complex128"))],
    kernel=Kernel("fresh", "convert"),
)
def convert(xp: Backend, self: Array, dtype: Any) -> Array:
    """A copy in another dtype."""
    if self.dtype.kind == "c" and dtype.kind not in "cb":
        self = self.real
    if 2 in (self.itemsize, dtype.itemsize) and self.dtype != dtype and 0 not in self.strides:
        return converted(self, dtype)
    return self.astype(dtype, order="K" if 0 not in self.strides else "C")


@op(
    "ToCopyBackward0",
    self=lambda ops, grad, source, target: ops.transfer(grad, target, source),
    form=LIKE_INPUT,
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3), source=CPU, target=CPU)],
)
def transfer(xp: Backend, self: Array, source: device, target: device) -> Array:
    """A copy on another device."""
    return moved(self, backend_for(target))


@op(
    "ConjBackward0",
    self=lambda ops, grad: ops.conj(grad),
    form=LIKE_INPUT,
    jvp=LINEAR,
    holomorphic=False,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=lambda rng: [sample(rng.random(3) + 1j * rng.random(3))],
)
def conjugate(xp: Backend, self: Array) -> Array:
    """The complex conjugate, as a copy."""
    return xp.conj(self)
