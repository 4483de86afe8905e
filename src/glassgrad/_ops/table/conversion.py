"""Copies: in another layout, dtype or device, or conjugated."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.devices import cuda_backend, moved
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import copies
from glassgrad._ops.declare import LINEAR, UNCHANGED, op, sample


def _copied(array: Array, order: Shape) -> Array:
    if order == tuple(range(len(order))):
        return copies.copy(array)
    return copies.copy(array.transpose(order)).transpose(np.argsort(order).tolist())


@op(
    "CloneBackward0",
    self=lambda grad: grad,
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3, 4), order=(2, 0, 1))],
)
def clone(xp: Backend, self: Array, order: Shape) -> Array:
    """A copy whose dimensions are nested in memory as in `order`, outermost first."""
    return _copied(self, order)


@op(
    "UnsafeViewBackward0",
    self=lambda ops, grad, self_shape: ops.reshape(grad, self_shape),
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3), shape=(3, 2))],
)
def reshaped_copy(xp: Backend, self: Array, shape: Shape) -> Array:
    """What `reshape` returns where no view has that shape."""
    return copies.copy(self).reshape(shape)


@op(
    "ToCopyBackward0",
    self=lambda grad: grad,  # the engine casts it back
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3), dtype=np.dtype("complex128"))],
)
def convert(xp: Backend, self: Array, dtype: Any) -> Array:
    """A copy in another dtype."""
    if self.dtype.kind == "c" and dtype.kind not in "cb":
        self = self.real
    return self.astype(dtype, order="K" if 0 not in self.strides else "C")


@op(
    "ToCopyBackward0",
    self=lambda ops, grad, from_host, to_host: ops.transfer(grad, to_host, from_host),
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=[sample((2, 3), from_host=True, to_host=True)],
)
def transfer(xp: Backend, self: Array, from_host: bool, to_host: bool) -> Array:
    """A copy on the CPU, or on the GPU."""
    return moved(self, np if to_host else cuda_backend())


@op(
    "ConjBackward0",
    self=lambda ops, grad: ops.conj(grad),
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
