"""Rounding, signs and integer division."""

from __future__ import annotations

from glassgrad._core.types import Array, Backend
from glassgrad._kernels.numpy import division
from glassgrad._table.declare import ELEMENTWISE, TO_FLOAT, op


@op(
    "CeilBackward0",
    self=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    inplace=True,
    accepts="iuf",
)
def ceil(xp: Backend, self: Array) -> Array:
    """Round each element up to a whole number."""
    return xp.ceil(self)


@op(
    "FloorBackward0",
    self=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    inplace=True,
    accepts="iuf",
)
def floor(xp: Backend, self: Array) -> Array:
    """Round each element down to a whole number."""
    return xp.floor(self)


@op(
    "TruncBackward0",
    self=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    inplace=True,
    aliases=("fix",),
    accepts="iuf",
)
def trunc(xp: Backend, self: Array) -> Array:
    """Round each element towards zero."""
    return xp.trunc(self)


@op("FracBackward0", self=lambda grad: grad, jvp=ELEMENTWISE, inplace=True, accepts="f")
def frac(xp: Backend, self: Array) -> Array:
    """Return the fractional part of each element, with its sign."""
    return self - xp.trunc(self)


@op(
    "SignBackward0",
    self=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    inplace=True,
    accepts="biuf",
)
def sign(xp: Backend, self: Array) -> Array:
    """Return -1, 0 or 1 by the sign of each element. NaN gives 0."""
    return self if self.dtype.kind == "b" else (self > 0).astype(self.dtype) - (self < 0)


@op(
    "RoundBackward0",
    self=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    accepts="iuf",
    inplace=True,
)
def round(xp: Backend, self: Array, decimals: int = 0) -> Array:
    """Round each element to `decimals` places. Ties go to the even neighbour."""
    return xp.around(self, decimals)


@op(
    "CopysignBackward0",
    self=lambda ops, grad, self, result: grad * ops.sign(self) * ops.sign(result),
    other=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=("other",),
    inplace=True,
    with_number="CopysignBackward1",
)
def copysign(xp: Backend, self: Array, other: Array) -> Array:
    """Return the magnitude of `input` with the sign of `other`."""
    return xp.copysign(self, other)


@op(
    "NextafterBackward0",
    self=lambda ops, grad, self, other: ops.where(self != other, grad, 0),
    other=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    accepts="f",
    public=False,
)
def next_float(xp: Backend, self: Array, other: Array) -> Array:
    """Return the float next to `input` in the direction of `other`."""
    return xp.nextafter(self, other)


def _nonzero_divisor(other: Array) -> Array:
    if other.dtype.kind != "f" and not other.all():
        raise RuntimeError("ZeroDivisionError: an integer tensor was divided by zero")
    return other


@op(
    "FloorDivideBackward0",
    self=lambda ops, grad: ops.zeros_like(grad),
    other=lambda ops, grad: ops.zeros_like(grad),
    jvp=ELEMENTWISE,
    accepts="iuf",
    inplace=True,
    domain=(0.5, 3),
)
def floor_divide(xp: Backend, self: Array, other: Array) -> Array:
    """Divide and round down, as Python's `//` does."""
    return division.floor_divide(xp, self, _nonzero_divisor(other))


@op(
    "RemainderBackward1",
    self=lambda grad: grad,
    other=lambda ops, grad, self, other: -grad * ops.floor_divide(self, other),
    jvp=ELEMENTWISE,
    accepts="iuf",
    numbers=("self", "other"),
    inplace=True,
    domain=(0.5, 3),
    with_number="RemainderBackward0",
)
def remainder(xp: Backend, self: Array, other: Array) -> Array:
    """Return the remainder that has the sign of `other`, as Python's `%` does."""
    return division.remainder(xp, self, _nonzero_divisor(other))


@op(
    "FmodBackward1",
    self=lambda grad: grad,
    other=lambda ops, grad, self, other: -grad * ops.trunc(self / other),
    jvp=ELEMENTWISE,
    accepts="iuf",
    numbers=("other",),
    inplace=True,
    domain=(0.5, 3),
    with_number="FmodBackward0",
)
def fmod(xp: Backend, self: Array, other: Array) -> Array:
    """Return the remainder that has the sign of `input`, as C's `fmod` does."""
    return division.fmod(xp, self, _nonzero_divisor(other))


@op(None, elementwise=True, accepts="iu", numbers=(), inplace=True)
def gcd(xp: Backend, self: Array, other: Array) -> Array:
    """Return the greatest common divisor of each pair of integers."""
    return xp.gcd(self, other)


@op(None, elementwise=True, accepts="iu", numbers=(), inplace=True)
def lcm(xp: Backend, self: Array, other: Array) -> Array:
    """Return the least common multiple of each pair of integers."""
    return xp.lcm(self, other)
