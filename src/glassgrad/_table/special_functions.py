"""The functions of `glassgrad.special` that have no top-level name."""

from __future__ import annotations

import math
from typing import Any

from glassgrad._core.types import Array, Backend
from glassgrad._kernels.numpy.special import library_for
from glassgrad._table.declare import ELEMENTWISE, TO_FLOAT, op, sample


def _scipy(name: str, *operands: Array) -> Array:
    values: Array = getattr(library_for(operands[-1]), name)(*operands)
    if name == "airy":  # Ai comes with its derivative, and with Bi.
        values = values[0]
    return values.astype(operands[-1].dtype, copy=False)


# SciPy takes a step for each degree. From here on, families that have another way take that.
_HIGH_DEGREE = 1 << 12


def _polynomial(xp: Backend, family: str, degree: Array, x: Array) -> Array:
    if family.startswith("hermite"):  # Long overflowed, or still zero: only the parity matters.
        degree = xp.minimum(degree, _HIGH_DEGREE + degree % 2)
    high = degree > _HIGH_DEGREE
    if not family.startswith("cheby") or not high.any():
        return _scipy(f"eval_{family}", degree, x)
    size, count = abs(x).astype(xp.float64), degree.astype(xp.float64)
    inner, outer = xp.arccos(size), xp.arccosh(size)
    if family == "chebyt":
        value = xp.where(size <= 1, xp.cos(count * inner), xp.cosh(count * outer))
    else:
        inside = xp.where(size == 1, count + 1, xp.sin((count + 1) * inner) / xp.sin(inner))
        value = xp.where(size <= 1, inside, xp.sinh((count + 1) * outer) / xp.sinh(outer))
    value = xp.where((x < 0) & (degree % 2 == 1), -value, value).astype(x.dtype)
    return xp.where(high, value, _scipy(f"eval_{family}", xp.where(high, 0, degree), x))


def _i1_over_x(ops: Any, x: Any, i1: Any, scaled: bool = False) -> Any:
    """Return I₁(x) / x. Near zero it is the series, as the quotient's derivative cancels."""
    near = ops.abs(x) < 0.03
    small = ops.where(near, x, 0.0)
    square = small * small
    series = 0.5 + square * (1 / 16 + square * (1 / 384 + square / 18432))
    if scaled:
        series = series * ops.exp(-small * ops.sign(small))
    return ops.where(near, series, i1 / ops.where(near, 1.0, x))


@op(
    "SpecialEntrBackward0",
    self=lambda ops, grad, self: -grad * (1 + ops.log(self)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    domain=(0.2, 2),
    public=False,
)
def entr(xp: Backend, self: Array) -> Array:
    """Return -x log x: 0 at zero, and -inf below it."""
    return _scipy("entr", self)


@op(
    "SpecialErfcxBackward0",
    self=lambda grad, self, result: 2 * grad * (self * result - 1 / math.sqrt(math.pi)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    public=False,
)
def erfcx(xp: Backend, self: Array) -> Array:
    """Return exp(x²) · erfc(x), without overflow for large x."""
    return _scipy("erfcx", self)


@op(
    "SpecialI0EBackward0",
    self=lambda ops, grad, self, result: grad * (ops.i1e(self) - ops.sign(self) * result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    public=False,
)
def i0e(xp: Backend, self: Array) -> Array:
    """Return exp(-|x|) · I₀(x)."""
    return _scipy("i0e", self)


@op(
    "SpecialI1Backward0",
    self=lambda ops, grad, self, result: grad * (ops.i0(self) - _i1_over_x(ops, self, result)),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    public=False,
)
def i1(xp: Backend, self: Array) -> Array:
    """Return I₁(x), the modified Bessel function of the first kind and order one."""
    return _scipy("i1", self)


@op(
    "SpecialI1EBackward0",
    self=lambda ops, grad, self, result: (
        grad * (ops.i0e(self) - ops.sign(self) * result - _i1_over_x(ops, self, result, True))
    ),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    public=False,
)
def i1e(xp: Backend, self: Array) -> Array:
    """Return exp(-|x|) · I₁(x)."""
    return _scipy("i1e", self)


def _log_ndtr_grad(ops: Any, grad: Any, self: Any, result: Any) -> Any:
    # Far to the left, the exponent would be the small difference of two huge numbers.
    left = self < -3
    tail = math.sqrt(2 / math.pi) / ops.erfcx(ops.where(left, self, 0.0) * -math.sqrt(0.5))
    exponent = ops.where(left, 0.0, -0.5 * self * self - result)
    return grad * ops.where(left, tail, ops.exp(exponent) / math.sqrt(math.tau))


@op(
    "SpecialLogNdtrBackward0",
    self=_log_ndtr_grad,
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    public=False,
)
def log_ndtr(xp: Backend, self: Array) -> Array:
    """Return the logarithm of the standard normal distribution function."""
    return _scipy("log_ndtr", self)


@op(
    "SpecialNdtriBackward0",
    self=lambda ops, grad, result: grad * math.sqrt(math.tau) * ops.exp(0.5 * result * result),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    domain=(0.1, 0.9),
    public=False,
)
def ndtri(xp: Backend, self: Array) -> Array:
    """Return the quantile of the standard normal distribution."""
    return _scipy("ndtri", self)


def _xlog1py_grad_self(ops: Any, grad: Any, self: Any, other: Any) -> Any:
    return grad * ops.log1p(ops.where((self == 0) & (other <= -1), 0.0, other))


@op(
    "SpecialXlog1PyBackward0",
    self=_xlog1py_grad_self,
    other=lambda grad, self, other: grad * self / (other + 1),
    jvp=ELEMENTWISE,
    promote=TO_FLOAT,
    accepts="f",
    numbers=("self", "other"),
    domain=(0.2, 2),
    public=False,
)
def xlog1py(xp: Backend, self: Array, other: Array) -> Array:
    """Return self · log(1 + other), which is 0 where `self` is 0 and `other` is not NaN."""
    return xp.where((self == 0) & ~xp.isnan(other), 0, self * xp.log1p(other))


def _zeta_grad_self(ops: Any, grad: Any) -> Any:
    raise NotImplementedError(
        "the derivative for 'zeta' with respect to its exponent is not implemented."
    )


@op(
    "SpecialZetaBackward0",
    self=_zeta_grad_self,
    other=lambda ops, grad, self, other: grad * -self * ops.zeta(self + 1, other),
    elementwise=True,
    promote=TO_FLOAT,
    accepts="f",
    numbers=("self", "other"),
    cpu_only=True,
    public=False,
    samples=[],
)
def zeta(xp: Backend, self: Array, other: Array) -> Array:
    """Return the Hurwitz zeta function: the sum of (k + other)^-self over k ≥ 0."""
    return _scipy("zeta", self, other)


@op(
    None,
    samples=[sample((2, 3), name="j0")],
    elementwise=True,
    promote=TO_FLOAT,
    accepts="f",
    cpu_only=True,
    public=False,
)
def tabulated(xp: Backend, self: Array, name: str) -> Array:
    """Evaluate SciPy's function `name`, without a derivative."""
    return _scipy(name, self)


@op(
    None,
    samples=[sample((2, 3), (3,), family="chebyt", shifted=False)],
    elementwise=True,
    promote=TO_FLOAT,
    accepts="f",
    cpu_only=True,
    numbers=("self", "n"),
    public=False,
)
def orthogonal_polynomial(xp: Backend, self: Array, n: Array, family: str, shifted: bool) -> Array:
    """Evaluate the polynomial of degree `n`, rounded towards zero; negative degrees give 0."""
    exists = xp.isfinite(n) & (n > -1)
    degree, x = xp.where(exists, n, 0).astype(xp.int64), 2 * self - 1 if shifted else self
    if family in ("chebyv", "chebyw"):
        previous = xp.where(degree > 0, _polynomial(xp, "chebyu", degree - 1, x), 0)
        value = _polynomial(xp, "chebyu", degree, x) + (
            previous if family == "chebyw" else -previous
        )
    else:
        value = _polynomial(xp, family, degree, x)
    return xp.where(exists, value, 0)
