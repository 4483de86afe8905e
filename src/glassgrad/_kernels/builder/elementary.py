"""Elementary functions without branches or library calls, so that they work on whole vectors.

Each takes float32 or float64 values, computes in that type, is right to a few units in the last
place, and treats NaN, infinities and overflow as NumPy does. Only `sin`, `cos` and `power` branch,
to leave rare arguments to the C library.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.dtypes import F32
from glassgrad._kernels.builder.flow import Stack, either, span
from glassgrad._kernels.builder.linker import call_c
from glassgrad._kernels.builder.values import (
    Operand,
    Value,
    alike,
    any_lane,
    intrinsic,
    multiply_add,
    where,
)

# ln 2 in two parts. The first is short enough that its product with an exponent is exact.
_LN2_HIGH_32 = 355 / 512
_LN2_LOW_32 = math.log(2) - _LN2_HIGH_32
_LN2_HIGH_64 = 6.93147180369123816490e-01
_LN2_LOW_64 = 1.90821492927058770002e-10
_LOG2_E = 1 / math.log(2)
_ROOT_TWO = math.sqrt(2)
# π / 2 in four parts, likewise.
_HALF_PI_32 = (1.5703125, 0.0004837512969970703, 7.549533620476723e-08, 2.563344151594519e-12)
_HALF_PI_64 = (
    1.5707963267341256,
    6.077100506303966e-11,
    2.0222662487111665e-21,
    8.4784276603689e-32,
)

# Taylor series of (exp(r) - 1 - r) / r², of (2 atanh(s) - 2s) / s³, of sin(a) / a and of cos(a).
_EXP_64 = tuple(1 / math.factorial(k) for k in range(2, 14))
_EXP_32 = _EXP_64[:6]
_ATANH_64 = tuple(2 / k for k in range(3, 23, 2))
_ATANH_32 = _ATANH_64[:4]
_SIN_64 = tuple((-1) ** k / math.factorial(2 * k + 1) for k in range(9))
_SIN_32 = _SIN_64[:5]
_COS_64 = tuple((-1) ** k / math.factorial(2 * k) for k in range(9))
_COS_32 = _COS_64[:6]

# Least-squares fits of -log(erfc(x)) / x on [0, 4] and [0, 6], weighted by erf's relative error.
_ERF_32 = (
    *(1.128379207713556, 0.6366164475488127, 0.10281493238904954, -0.019323596821109554),
    *(2.0869025987602934e-4, 1.2495071305053207e-3, -3.8022452128917765e-4, 4.06104488045e-5),
)
_ERF_64 = (
    *(1.1283791670955126, 0.6366197723676179, 0.10277260329970155, -0.01912844695514405),
    *(-2.0919532184554112e-4, 1.6962111702599069e-3, -5.901497705640095e-4),
    *(2.5964758940106507e-5, 6.426756606480758e-5, -2.9284067465407463e-5),
    *(2.742847053853765e-6, 3.6198627271612796e-6, -2.4747253485896152e-6),
    *(8.824937270449286e-7, -1.8861893657271003e-7, 1.4133751518922211e-8),
    *(5.998254581209665e-9, -2.727572835648217e-9, 6.045736581958069e-10),
    *(-8.546487142635824e-11, 7.821319508283171e-12, -4.259706297724857e-13),
    1.0542461805571513e-14,
)

# Fits of Φ(-z) exp(z² / 2) / t in t - 1/2, where t = 1 / (1 + z / 4), by relative error.
_TAIL_32 = (
    *(0.1888212933857374, 0.30394841509433423, 0.3871340684639344, 0.3730342765580372),
    *(0.2417566582400616, 0.06044784854814961, -0.05868330035847563, -0.05022847984701503),
    0.02616935890484975,
)
_TAIL_64 = (
    *(0.18882128260393782, 0.30394832098594554, 0.3871374007422688, 0.3730437159195616),
    *(0.24158629955377978, 0.060321511701491415, -0.055675077162241834, -0.05218618885117629),
    *(0.008534009431371873, 0.029580100139015107, -4.8793428771709286e-4, -0.017993232684645605),
    *(7.258985147973207e-4, 0.012116340944041343, -0.002508271651080351, -0.008323901883348533),
    *(0.004043972349303312, 0.004967590090134972, -0.0041233387472939245, -0.0018179025993483092),
    0.002135924685908274,
)


def _by_width(x: Value, single: Any, double: Any) -> Any:
    return single if x.dtype == F32 else double


def _polynomial(x: Value, single: Sequence[float], double: Sequence[float]) -> Value:
    """Horner's rule. The constant term is first."""
    terms = list(_by_width(x, single, double))
    # The high terms go in pairs, which shortens the chain of dependent steps.
    square, total = x * x, x.like(terms.pop())
    while len(terms) > 2:
        total = multiply_add(total, square, multiply_add(terms.pop(), x, terms.pop()))
    for term in reversed(terms):
        total = multiply_add(total, x, term)
    return total


def _layout(x: Value) -> tuple[Any, int, int]:
    """The integers of the same width, the bits of the fraction, and the bias of the exponent."""
    return (np.dtype("u4"), 23, 127) if x.dtype == F32 else (np.dtype("u8"), 52, 1023)


def _power_of_two(exponent: Value) -> Value:
    """2 to the power of a whole number, held in a float, within the normal range."""
    integer, bits, bias = _layout(exponent)
    # Adding 2**bits leaves the biased exponent in the lowest bits of the sum.
    return ((exponent + (2.0**bits + bias)).bits_as(integer) << bits).bits_as(exponent.dtype)


def _split_exponent(x: Value) -> tuple[Value, Value]:
    """The `(m, e)` with `x = m * 2**e` and `1 <= m < 2`, for a positive, normal `x`."""
    integer, bits, bias = _layout(x)
    word = x.bits_as(integer)
    mantissa = (word & ((1 << bits) - 1)) | (bias << bits)
    # The exponent field becomes the lowest bits of the float 2**bits.
    field = (word >> bits) | ((bias + bits) << bits)
    return mantissa.bits_as(x.dtype), field.bits_as(x.dtype) - (2.0**bits + bias)


def from_library(name: str, *operands: Operand) -> Value:
    """The C library's function `name`, lane by lane."""
    values = alike(*operands)
    dtype, lanes = values[0].dtype, values[0].lanes
    if lanes == 1:
        return call_c(name + "f" * (dtype == F32), *values, result=dtype)
    spilled = [Stack(lanes, dtype) for _ in values]
    for memory, value in zip(spilled, values):
        memory[0] = value
    for lane in span(lanes):
        arguments = [memory[lane] for memory in spilled]
        spilled[0][lane] = call_c(name + "f" * (dtype == F32), *arguments, result=dtype)
    return spilled[0].vector(0, lanes)


def maximum(a: Operand, b: Operand) -> Value:
    """NaN if either is."""
    a, b = alike(a, b)
    return where((a >= b) | (a != a), a, b)


def minimum(a: Operand, b: Operand) -> Value:
    a, b = alike(a, b)
    return where((a <= b) | (a != a), a, b)


def sqrt(x: Value) -> Value:
    return intrinsic("sqrt", x)


def _copysign(size: Value, sign: Value) -> Value:
    return intrinsic("copysign", size, sign)


def _at_most(x: Value, top: float) -> Value:
    """A NaN stays."""
    return where(x > top, top, x)


def _reduced_exp(x: Value) -> tuple[Value, Value]:
    """The `(n, q)` with `exp(x) = 2**n * (1 + q)`."""
    n = intrinsic("rint", x * _LOG2_E)
    r = multiply_add(n, _by_width(x, -_LN2_HIGH_32, -_LN2_HIGH_64), x)
    r = multiply_add(n, _by_width(x, -_LN2_LOW_32, -_LN2_LOW_64), r)
    return n, multiply_add(r * r, _polynomial(r, _EXP_32, _EXP_64), r)


def exp(x: Value) -> Value:
    # A product that underflows takes some hundred cycles, and masked scores are all -inf.
    vanishes = x < _by_width(x, -104.0, -746.0)
    n, q = _reduced_exp(where(vanishes, 0, _at_most(x, _by_width(x, 89.0, 710.0))))
    # Two steps reach the subnormal numbers and the last binade.
    half = intrinsic("floor", n * 0.5)
    first = _power_of_two(half)
    return where(vanishes, 0, multiply_add(q, first, first) * _power_of_two(n - half))


def bounded_exp(x: Value, low: Operand) -> Value:
    """A cheaper `exp` for `x <= 0`, which is zero below `low`. It must be normal at `low`."""
    vanishes = x < low
    n, q = _reduced_exp(where(vanishes, 0, x))
    scale = _power_of_two(n)
    return where(vanishes, 0, multiply_add(q, scale, scale))


def _bounded_expm1(x: Value) -> Value:
    """`expm1` where `exp(x)` is a normal number."""
    n, q = _reduced_exp(x)
    scale = _power_of_two(n)
    return multiply_add(q, scale, scale - 1)


def expm1(x: Value) -> Value:
    n, q = _reduced_exp(where(x < -40, -40, _at_most(x, _by_width(x, 89.0, 710.0))))
    # Past 2**64 the subtracted one is lost, so the rest of the power can follow it.
    near = _at_most(n, 64)
    scale = _power_of_two(near)
    return _copysign(multiply_add(q, scale, scale - 1) * _power_of_two(n - near), x)


def log(x: Value) -> Value:
    subnormal = x < _by_width(x, 2.0**-126, 2.0**-1022)
    m, e = _split_exponent(x * where(subnormal, 2.0**54, x.like(1)))
    above = m > _ROOT_TWO
    f = where(above, m * 0.5, m) - 1
    e += where(above, 1, x.like(0)) - where(subnormal, 54, x.like(0))
    s = f / (f + 2)
    square = s * s
    # 2s = f - sf, which keeps the rounding of the quotient out of the leading term.
    tail = s * multiply_add(square, _polynomial(square, _ATANH_32, _ATANH_64), -f)
    small = multiply_add(e, _by_width(x, _LN2_LOW_32, _LN2_LOW_64), tail) + f
    result = multiply_add(e, _by_width(x, _LN2_HIGH_32, _LN2_HIGH_64), small)
    # A NaN or an infinity is computed, so that the processor flags its birth.
    usual = (x > 0) & (x < math.inf)

    def at_edges() -> Value:
        others = where(x == 0, 1, x) * math.inf + math.inf
        return where(usual, result, where(x == 0, -1 / where(usual, 1, abs(x)), others))

    return either(any_lane(~usual), at_edges, lambda: result)


def log1p(x: Value) -> Value:
    total = x + 1
    lost = (x - (total - 1)) / total
    return _copysign(log(total) + where(lost == lost, lost, 0), x)


def sigmoid(x: Value) -> Value:
    return 1 / (1 + exp(-x))


def tanh(x: Value) -> Value:
    size = _at_most(abs(x), 20)
    grown = _bounded_expm1(size + size)
    return _copysign(grown / (grown + 2), x)


def erf(x: Value) -> Value:
    size = _at_most(abs(x), _by_width(x, 4.0, 6.0))
    return _copysign(_bounded_expm1(-size * _polynomial(size, _ERF_32, _ERF_64)), x)


def normal_cdf(x: Value) -> Value:
    """A kernel that also needs `exp(x * x * -0.5)` computes that once."""
    t = 1 / multiply_add(abs(x), 0.25, 1)
    tail = exp(x * x * -0.5) * (t * _polynomial(t - 0.5, _TAIL_32, _TAIL_64))
    return where(x > 0, 1 - tail, tail)


def near_sin_cos(x: Value) -> tuple[Value, Value]:
    """The sine and the cosine of an angle that is not far from zero: see `_near_or_far`."""
    quarters = intrinsic("rint", x * (2 / math.pi))
    angle = x
    for part in _by_width(x, _HALF_PI_32, _HALF_PI_64):
        angle = multiply_add(quarters, -part, angle)
    angle = where(quarters == 0, x, angle)
    sine = angle * _polynomial(angle * angle, _SIN_32, _SIN_64)
    cosine = _polynomial(angle * angle, _COS_32, _COS_64)
    quadrant = multiply_add(intrinsic("floor", quarters * 0.25), -4, quarters)
    first, second, third = quadrant == 1, quadrant == 2, quadrant == 3
    sine, cosine = where(first | third, cosine, sine), where(first | third, sine, cosine)
    return where(second | third, -sine, sine), where(first | second, -cosine, cosine)


def _near_or_far(name: str, x: Value, near: Value) -> Value:
    # These hold too many right angles to subtract them exactly.
    far = abs(x) > _by_width(x, 2.0**12, 2.0**20)
    return either(any_lane(far), lambda: where(far, from_library(name, x), near), lambda: near)


def sin(x: Value) -> Value:
    return _near_or_far("sin", x, near_sin_cos(x)[0])


def cos(x: Value) -> Value:
    return _near_or_far("cos", x, near_sin_cos(x)[1])


def power(x: Value, exponent: Value) -> Value:
    """`x ** exponent`."""
    if x.dtype != F32:
        return from_library("pow", x, exponent)
    # With twice the bits, the logarithm's error is lost in the rounding.
    wide = np.dtype("f8")
    usual = (x > 0) & (x < math.inf) & (abs(exponent) < math.inf)
    near = exp(log(where(usual, x, 1).to(wide)) * where(usual, exponent, 1).to(wide)).to(F32)
    return either(
        any_lane(~usual), lambda: where(usual, near, from_library("pow", x, exponent)), lambda: near
    )
