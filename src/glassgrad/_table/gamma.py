"""The error and gamma functions, and their relatives with a top-level name."""

from __future__ import annotations

import math

from glassgrad._core.types import Array, Backend
from glassgrad._kernels.numpy import special
from glassgrad._kernels.numpy.special import library_for
from glassgrad._table.declare import ELEMENTWISE, TO_FLOAT, Ops, op, sample


@op(
    "ErfBackward0",
    self=lambda ops, grad, self: grad * ops.exp(-self * self) * (2 / math.sqrt(math.pi)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
)
def erf(xp: Backend, self: Array) -> Array:
    """Return the error function of each element."""
    return special.erf(self)


@op(
    "ErfcBackward0",
    self=lambda ops, grad, self: grad * ops.exp(-self * self) * (-2 / math.sqrt(math.pi)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
)
def erfc(xp: Backend, self: Array) -> Array:
    """Return 1 - erf(x), accurately for large x."""
    return library_for(self).erfc(self)


@op(
    "ErfinvBackward0",
    self=lambda ops, grad, result: grad * ops.exp(result * result) * (math.sqrt(math.pi) / 2),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
    domain=(-0.9, 0.9),
)
def erfinv(xp: Backend, self: Array) -> Array:
    """Return the inverse error function of each element."""
    return library_for(self).erfinv(self)


@op(
    "LgammaBackward0",
    self=lambda ops, grad, self: grad * ops.digamma(self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
    domain=(0.5, 3),
)
def lgamma(xp: Backend, self: Array) -> Array:
    """Return log |Γ(x)| for each element."""
    return xp.where(xp.isinf(self), xp.inf, library_for(self).gammaln(self))


@op(
    "DigammaBackward0",
    self=lambda ops, grad, self: grad * ops.digamma_derivative(self, 1),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
    domain=(0.5, 3),
)
def digamma(xp: Backend, self: Array) -> Array:
    """Return the derivative of log Γ at each element."""
    return library_for(self).digamma(self)


@op(
    "I0Backward0",
    self=lambda ops, grad, self: grad * ops.i1(self),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    inplace=True,
    accepts="f",
)
def i0(xp: Backend, self: Array) -> Array:
    """Return the modified Bessel function of the first kind and order zero."""
    return library_for(self).i0(self)


@op(
    "PolygammaBackward0",
    self=lambda ops, grad, self, n: grad * ops.digamma_derivative(self, n + 1),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    public=False,
    domain=(0.5, 3),
    samples=[sample((2, 3), n=0), sample((2, 3), n=2)],
)
def digamma_derivative(xp: Backend, self: Array, n: int) -> Array:
    """Return the `n`th derivative of the digamma function."""
    return library_for(self).polygamma(xp.asarray(n), xp.asarray(self)).astype(self.dtype)


def _gamma_density(ops: Ops, a: Array, x: Array) -> Array:
    return ops.exp(ops.xlogy(a - 1, x) - x - ops.lgamma(a))


def _lower_gamma_by_shape(ops: Ops, a: Array, x: Array) -> Array:
    """The derivative of P(a, x) by a, from P = Σ x^(a+k) e^-x / Γ(a+k+1), term by term."""
    constant = (x == 0) | (x == math.inf)
    x = ops.where(constant, 1, x)
    # The terms fall like Poisson weights on both sides of k = x - a.
    reach = 9 * ops.sqrt(x) + 15
    first = a + 1 + ops.clamp_numbers(ops.floor(x - a - reach), 0, math.inf)
    reaches = [] if getattr(x, "is_meta", False) else reach.reshape((-1,)).tolist()
    terms = 2 * int(max((each for each in reaches if each == each), default=1))
    shapes = (first + k for k in range(terms))
    total = sum(_gamma_density(ops, s, x) * (ops.log(x) - ops.digamma(s)) for s in shapes)
    return ops.where(constant, 0, total)


@op(
    "IgammaBackward0",
    self=lambda ops, grad, self, other: grad * _lower_gamma_by_shape(ops, self, other),
    other=lambda ops, grad, self, other: grad * _gamma_density(ops, self, other),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=(),
    cpu_only=True,
    inplace=True,
    domain=(0.5, 3),
)
def igamma(xp: Backend, self: Array, other: Array) -> Array:
    """Return the regularized lower incomplete gamma function P(input, other)."""
    return library_for(self).gammainc(self, other)


@op(
    "IgammacBackward0",
    self=lambda ops, grad, self, other: -grad * _lower_gamma_by_shape(ops, self, other),
    other=lambda ops, grad, self, other: -grad * _gamma_density(ops, self, other),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=(),
    cpu_only=True,
    inplace=True,
    domain=(0.5, 3),
)
def igammac(xp: Backend, self: Array, other: Array) -> Array:
    """Return the regularized upper incomplete gamma function 1 - P(input, other)."""
    return library_for(self).gammaincc(self, other)
