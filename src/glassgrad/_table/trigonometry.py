"""Circular and hyperbolic functions."""

from __future__ import annotations

import math

from glassgrad._core.types import Array, Backend
from glassgrad._table.declare import ELEMENTWISE, TO_FLOAT, Ops, op


@op(
    "SinBackward0",
    self=lambda ops, grad, self: grad * ops.cos(self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def sin(xp: Backend, self: Array) -> Array:
    """Return the sine of each element."""
    return xp.sin(self)


@op(
    "CosBackward0",
    self=lambda ops, grad, self: grad * -ops.sin(self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def cos(xp: Backend, self: Array) -> Array:
    """Return the cosine of each element."""
    return xp.cos(self)


@op(
    "TanBackward0",
    self=lambda grad, result: grad * (1 + result * result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(-0.9, 0.9),
)
def tan(xp: Backend, self: Array) -> Array:
    """Return the tangent of each element."""
    return xp.tan(self)


@op(
    "AsinBackward0",
    self=lambda ops, grad, self: grad / ops.sqrt(1 - self * self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    aliases=("arcsin",),
    domain=(-0.9, 0.9),
)
def asin(xp: Backend, self: Array) -> Array:
    """Return the inverse sine of each element."""
    return xp.arcsin(self)


@op(
    "AcosBackward0",
    self=lambda ops, grad, self: -grad / ops.sqrt(1 - self * self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    aliases=("arccos",),
    domain=(-0.9, 0.9),
)
def acos(xp: Backend, self: Array) -> Array:
    """Return the inverse cosine of each element."""
    return xp.arccos(self)


@op(
    "AtanBackward0",
    self=lambda grad, self: grad / (1 + self * self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    aliases=("arctan",),
)
def atan(xp: Backend, self: Array) -> Array:
    """Return the inverse tangent of each element."""
    return xp.arctan(self)


@op(
    "SinhBackward0",
    self=lambda ops, grad, self: grad * ops.cosh(self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def sinh(xp: Backend, self: Array) -> Array:
    """Return the hyperbolic sine of each element."""
    return xp.sinh(self)


@op(
    "CoshBackward0",
    self=lambda ops, grad, self: grad * ops.sinh(self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def cosh(xp: Backend, self: Array) -> Array:
    """Return the hyperbolic cosine of each element."""
    return xp.cosh(self)


@op(
    "AsinhBackward0",
    self=lambda ops, grad, self: grad / ops.sqrt(self * self + 1),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    aliases=("arcsinh",),
)
def asinh(xp: Backend, self: Array) -> Array:
    """Return the inverse hyperbolic sine of each element."""
    return xp.arcsinh(self)


@op(
    "AcoshBackward0",
    self=lambda ops, grad, self: grad / (ops.sqrt(self - 1) * ops.sqrt(self + 1)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    aliases=("arccosh",),
    domain=(1.2, 3),
)
def acosh(xp: Backend, self: Array) -> Array:
    """Return the inverse hyperbolic cosine of each element."""
    return xp.arccosh(self)


@op(
    "AtanhBackward0",
    self=lambda grad, self: grad / (1 - self * self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    aliases=("arctanh",),
    domain=(-0.9, 0.9),
)
def atanh(xp: Backend, self: Array) -> Array:
    """Return the inverse hyperbolic tangent of each element."""
    return xp.arctanh(self)


@op(
    "Deg2RadBackward0",
    self=lambda grad: grad * (math.pi / 180),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
)
def deg2rad(xp: Backend, self: Array) -> Array:
    """Convert degrees to radians."""
    return self * (math.pi / 180)


@op(
    "Rad2DegBackward0",
    self=lambda grad: grad * (180 / math.pi),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
)
def rad2deg(xp: Backend, self: Array) -> Array:
    """Convert radians to degrees."""
    return self * (180 / math.pi)


def _sinc_grad(ops: Ops, grad: Array, self: Array, result: Array) -> Array:
    # Near zero the quotient cancels to noise, and its derivative more so. The series does not.
    near = ops.abs(self) < 0.05
    slope = (ops.cos(self * math.pi) - result) / ops.where(near, 1, self)
    angle = ops.where(near, self, 0) * math.pi
    square, series = angle * angle, 1 / 45360 - angle * angle / 3991680
    series = square * (square * (square * series - 1 / 840) + 1 / 30) - 1 / 3
    return grad * ops.where(near, angle * series * math.pi, slope)


@op("SincBackward0", self=_sinc_grad, jvp=ELEMENTWISE, promote=TO_FLOAT, inplace=True)
def sinc(xp: Backend, self: Array) -> Array:
    """Return sin(πx) / (πx), which is 1 at zero."""
    return xp.where(self == 0, 1, xp.sin(self * math.pi) / (self * math.pi))


def _over_squared_radius(ops: Ops, value: Array, y: Array, x: Array) -> Array:
    squared = y * y + x * x
    origin = squared == 0
    return ops.where(origin, 0, value / ops.where(origin, 1, squared))


@op(
    "Atan2Backward0",
    self=lambda ops, grad, self, other: grad * _over_squared_radius(ops, other, self, other),
    other=lambda ops, grad, self, other: grad * _over_squared_radius(ops, -self, self, other),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=(),
    inplace=True,
    aliases=("arctan2",),
)
def atan2(xp: Backend, self: Array, other: Array) -> Array:
    """Return the angle of the point (`other`, `input`), in [-π, π]."""
    return xp.arctan2(self, other)


@op(
    "HypotBackward0",
    self=lambda grad, self, result: grad * (self / result),
    other=lambda grad, other, result: grad * (other / result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=(),
    inplace=True,
)
def hypot(xp: Backend, self: Array, other: Array) -> Array:
    """Return sqrt(input² + other²) without overflowing on the squares.

    >>> hypot(tensor([5.0]), tensor([12.0]))
    tensor([13.])
    """
    return xp.hypot(self, other)
