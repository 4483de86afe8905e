"""Powers, exponentials and logarithms beyond the basic ones."""

from __future__ import annotations

import math

from glassgrad._core.forms import Result, as_first, like_first
from glassgrad._core.types import Array, Backend
from glassgrad._table.declare import ELEMENTWISE, TO_FLOAT, Ops, op, sample
from glassgrad._table.shapes import INT32, LIKE_INPUT


@op(
    "ReciprocalBackward0",
    self=lambda grad, result: -grad * (result * result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(0.5, 3),
)
def reciprocal(xp: Backend, self: Array) -> Array:
    """Return 1 / x for each element."""
    return 1 / self


@op(
    "RsqrtBackward0",
    self=lambda grad, result: -0.5 * grad * (result * result * result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(0.5, 3),
)
def rsqrt(xp: Backend, self: Array) -> Array:
    """Return 1 / sqrt(x) for each element."""
    return 1 / xp.sqrt(self)


@op(
    "Exp2Backward0",
    self=lambda grad, result: grad * result * math.log(2),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def exp2(xp: Backend, self: Array) -> Array:
    """Return 2 to the power of each element."""
    return xp.exp2(self)


@op(
    "Expm1Backward0",
    self=lambda grad, result: grad * (result + 1),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
)
def expm1(xp: Backend, self: Array) -> Array:
    """Return exp(x) - 1, accurately for small x."""
    return xp.expm1(self)


@op(
    "Log2Backward0",
    self=lambda grad, self: grad / (self * math.log(2)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(0.5, 3),
)
def log2(xp: Backend, self: Array) -> Array:
    """Return the base 2 logarithm of each element."""
    return xp.log2(self)


@op(
    "Log10Backward0",
    self=lambda grad, self: grad / (self * math.log(10)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(0.5, 3),
)
def log10(xp: Backend, self: Array) -> Array:
    """Return the base 10 logarithm of each element."""
    return xp.log10(self)


@op(
    "Log1PBackward0",
    self=lambda grad, self: grad / (self + 1),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    domain=(0.5, 3),
)
def log1p(xp: Backend, self: Array) -> Array:
    """Return log(1 + x), accurately for small x."""
    return xp.log1p(self)


@op(
    "LogaddexpBackward0",
    self=lambda ops, grad, self, other: grad * ops.sigmoid(self - other),
    other=lambda ops, grad, self, other: grad * ops.sigmoid(other - self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=(),
)
def logaddexp(xp: Backend, self: Array, other: Array) -> Array:
    """Return log(exp(input) + exp(other)) without overflowing."""
    return xp.logaddexp(self, other)


@op(
    "Logaddexp2Backward0",
    self=lambda ops, grad, self, other: grad * ops.sigmoid((self - other) * math.log(2)),
    other=lambda ops, grad, self, other: grad * ops.sigmoid((other - self) * math.log(2)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=(),
)
def logaddexp2(xp: Backend, self: Array, other: Array) -> Array:
    """Return log2(2^input + 2^other) without overflowing."""
    return xp.logaddexp2(self, other)


def _log_unless_masked(ops: Ops, x: Array, y: Array) -> Array:
    """log(y), or zero where x = 0 hides a logarithm that does not exist."""
    return ops.log(ops.where((x == 0) & (y <= 0), 1, y))


@op(
    "XlogyBackward0",
    self=lambda ops, grad, self, other: grad * _log_unless_masked(ops, self, other),
    other=lambda grad, self, other: grad * self / other,
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=("self", "other"),
    inplace=True,
    domain=(0.5, 3),
)
def xlogy(xp: Backend, self: Array, other: Array) -> Array:
    """Return input * log(other), which is zero wherever `input` is."""
    return xp.where((self == 0) & (other == other), 0, self * xp.log(other))


def _logit_grad(ops: Ops, grad: Array, self: Array, eps: float | None) -> Array:
    if eps is None:
        return grad / ops.where((self >= 0) & (self <= 1), self * (1 - self), math.nan)
    inside = (self >= eps) & (self <= 1 - eps)
    return ops.where(inside, grad / ops.where(inside, self * (1 - self), 1), 0)


@op(
    "LogitBackward0",
    self=_logit_grad,
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    inplace=True,
    domain=(0.1, 0.9),
)
def logit(xp: Backend, self: Array, eps: float | None = None) -> Array:
    """Return log(x / (1 - x)), after clamping x to [eps, 1 - eps] if `eps` is given."""
    if eps is not None:
        self = xp.where(self < eps, eps, xp.minimum(self, 1 - eps))
    return xp.log(self / (1 - self))


@op(
    "LdexpBackward0",
    self=lambda ops, grad, other: grad * ops.exp2(other),
    other=lambda grad, result: grad * result * math.log(2),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    numbers=(),
    inplace=True,
)
def ldexp(xp: Backend, self: Array, other: Array) -> Array:
    """Return input * 2^other."""
    return self * xp.exp2(other)


@op(
    "FrexpBackward0",
    self=lambda ops, grad, exponent: grad / ops.exp2(ops.cast(exponent, grad)),
    form=(LIKE_INPUT, Result(like_first, INT32, as_first)),
    outputs=("mantissa", "exponent"),
    accepts="f",
    public=False,
    samples=[sample((2, 3))],
)
def split_float(xp: Backend, self: Array) -> tuple[Array, Array]:
    """Return m and e such that x = m * 2^e and 0.5 <= |m| < 1."""
    mantissa, exponent = xp.frexp(self)
    return mantissa, exponent
