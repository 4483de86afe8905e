"""Elementary functions without branches or library calls, so that loops over them vectorise.

Each takes a float32, a float64 or a vector of them, computes in that type, is right to a few units
in the last place, and treats NaN, infinities and overflow as NumPy does. Only `sin`, `cos` and
`power` branch, to leave rare arguments to the C library.
"""

import math
from collections.abc import Callable
from typing import Any

import numba

from glassgrad._kernels.native.instructions import (
    absolute,
    any_lane,
    by_width,
    ceil,
    copysign,
    floor,
    library_cos,
    library_pow,
    library_sin,
    like,
    multiply_add,
    polynomial,
    power_of_two,
    rint,
    split_exponent,
    sqrt,
    trunc,
    where,
)

__all__ = [
    "absolute",
    "bell",
    "ceil",
    "clip",
    "copysign",
    "cos",
    "erf",
    "exp",
    "expm1",
    "floor",
    "isnan",
    "like",
    "log",
    "log1p",
    "masked",
    "maximum",
    "minimum",
    "multiply_add",
    "near_sin_cos",
    "normal_cdf",
    "power",
    "rint",
    "scalar",
    "sigmoid",
    "sign",
    "sin",
    "sqrt",
    "tanh",
    "trunc",
    "where",
]


def scalar(function: Callable[..., Any]) -> Any:
    """Compile a function of numbers, to be inlined into the loops that call it."""
    # A caller's licence to reorder sums must not reach in: the steps below rely on their order.
    return numba.njit(
        function,
        forceinline=True,
        error_model="numpy",
        fastmath=False,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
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
_MOST_FACTORS = 8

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


@scalar
def isnan(x: Any) -> Any:
    return x != x


@scalar
def maximum(a: Any, b: Any) -> Any:
    return where((a >= b) | (a != a), a, b)


@scalar
def minimum(a: Any, b: Any) -> Any:
    return where((a <= b) | (a != a), a, b)


@scalar
def clip(x: Any, low: Any, high: Any) -> Any:
    if low is not None:
        x = maximum(x, low)
    if high is not None:
        x = minimum(x, high)
    return x


@scalar
def masked(x: Any, dropped: Any) -> Any:
    return where(dropped, like(x, 0), x)


@scalar
def sign(x: Any) -> Any:
    return where(x > like(x, 0), like(x, 1), where(x < like(x, 0), like(x, -1), absolute(x)))


@scalar
def _reduced_exp(x: Any) -> Any:
    """The `(n, q)` with `exp(x) = 2**n * (1 + q)`."""
    n = rint(x * like(x, _LOG2_E))
    r = multiply_add(n, by_width(x, -_LN2_HIGH_32, -_LN2_HIGH_64), x)
    r = multiply_add(n, by_width(x, -_LN2_LOW_32, -_LN2_LOW_64), r)
    return n, multiply_add(r * r, polynomial(r, _EXP_32, _EXP_64), r)


@scalar
def exp(x: Any) -> Any:
    # A product that underflows takes some hundred cycles, and masked scores are all -inf.
    vanishes = x < by_width(x, -104.0, -746.0)
    top = by_width(x, 89.0, 710.0)
    n, q = _reduced_exp(where(vanishes, like(x, 0), where(x > top, top, x)))
    # Two steps reach the subnormal numbers and the last binade.
    half = floor(n * like(x, 0.5))
    first = power_of_two(half)
    return where(vanishes, like(x, 0), multiply_add(q, first, first) * power_of_two(n - half))


@scalar
def bounded_exp(x: Any, low: Any) -> Any:
    """A cheaper `exp` for `x <= 0`, which is zero below `low`. It must be normal at `low`."""
    vanishes = x < low
    n, q = _reduced_exp(where(vanishes, like(x, 0), x))
    scale = power_of_two(n)
    return where(vanishes, like(x, 0), multiply_add(q, scale, scale))


@scalar
def _bounded_expm1(x: Any) -> Any:
    """`expm1` where `exp(x)` is a normal number."""
    n, q = _reduced_exp(x)
    scale = power_of_two(n)
    return multiply_add(q, scale, scale - like(x, 1))


@scalar
def expm1(x: Any) -> Any:
    low, top = like(x, -40), by_width(x, 89.0, 710.0)
    n, q = _reduced_exp(where(x < low, low, where(x > top, top, x)))
    # Past 2**64 the subtracted one is lost, so the rest of the power can follow it.
    near = where(n > like(x, 64), like(x, 64), n)
    scale = power_of_two(near)
    return copysign(multiply_add(q, scale, scale - like(x, 1)) * power_of_two(n - near), x)


@scalar
def log(x: Any) -> Any:
    zero, one = like(x, 0), like(x, 1)
    subnormal = x < by_width(x, 2.0**-126, 2.0**-1022)
    m, e = split_exponent(x * where(subnormal, like(x, 2.0**54), one))
    above = m > like(x, _ROOT_TWO)
    f = where(above, m * like(x, 0.5), m) - one
    e += where(above, one, zero) - where(subnormal, like(x, 54), zero)
    s = f / (f + like(x, 2))
    square = s * s
    # 2s = f - sf, which keeps the rounding of the quotient out of the leading term.
    tail = s * multiply_add(square, polynomial(square, _ATANH_32, _ATANH_64), -f)
    small = multiply_add(e, by_width(x, _LN2_LOW_32, _LN2_LOW_64), tail) + f
    result = multiply_add(e, by_width(x, _LN2_HIGH_32, _LN2_HIGH_64), small)
    # A negative number's NaN is computed, so that the processor flags its birth.
    infinity = like(x, math.inf)
    edge = where(x == zero, -infinity, x * infinity + infinity)
    return where((x > zero) & (x < infinity), result, edge)


@scalar
def log1p(x: Any) -> Any:
    total = x + like(x, 1)
    lost = (x - (total - like(x, 1))) / total
    return copysign(log(total) + where(lost == lost, lost, like(x, 0)), x)


@scalar
def sigmoid(x: Any) -> Any:
    return like(x, 1) / (like(x, 1) + exp(-x))


@scalar
def tanh(x: Any) -> Any:
    size, top = absolute(x), like(x, 20)
    size = where(size > top, top, size)
    grown = _bounded_expm1(size + size)
    return copysign(grown / (grown + like(x, 2)), x)


@scalar
def erf(x: Any) -> Any:
    size, top = absolute(x), by_width(x, 4.0, 6.0)
    size = where(size > top, top, size)
    return copysign(_bounded_expm1(-size * polynomial(size, _ERF_32, _ERF_64)), x)


@scalar
def bell(x: Any) -> Any:
    return bounded_exp(x * x * like(x, -0.5), by_width(x, -80.0, -700.0))


@scalar
def normal_cdf(x: Any) -> Any:
    """A kernel that also needs `bell(x)` computes that once."""
    t = like(x, 1) / multiply_add(absolute(x), 0.25, 1)
    tail = bell(x) * (t * polynomial(t - like(x, 0.5), _TAIL_32, _TAIL_64))
    return where(x > like(x, 0), like(x, 1) - tail, tail)


@scalar
def near_sin_cos(x: Any) -> Any:
    """The sine and the cosine of an angle that is not `_is_far`."""
    quarters = rint(x * like(x, 2 / math.pi))
    angle = x
    for part in range(4):
        angle = multiply_add(quarters, -by_width(x, _HALF_PI_32[part], _HALF_PI_64[part]), angle)
    angle = where(quarters == like(x, 0), x, angle)
    sine = angle * polynomial(angle * angle, _SIN_32, _SIN_64)
    cosine = polynomial(angle * angle, _COS_32, _COS_64)
    quadrant = multiply_add(floor(quarters * like(x, 0.25)), -4, quarters)
    first, second, third = quadrant == like(x, 1), quadrant == like(x, 2), quadrant == like(x, 3)
    sine, cosine = where(first | third, cosine, sine), where(first | third, sine, cosine)
    return where(second | third, -sine, sine), where(first | second, -cosine, cosine)


@scalar
def _is_far(x: Any) -> Any:
    """Whether any lane holds too many right angles to subtract them exactly."""
    return any_lane(absolute(x) > by_width(x, 2.0**12, 2.0**20))


@scalar
def sin(x: Any) -> Any:
    return library_sin(x) if _is_far(x) else near_sin_cos(x)[0]


@scalar
def cos(x: Any) -> Any:
    return library_cos(x) if _is_far(x) else near_sin_cos(x)[1]


@scalar
def power(x: Any, exponent: float) -> Any:
    """`x` to the power of a plain number."""
    if exponent == 0.5:
        return sqrt(x)
    if exponent == -1:
        return like(x, 1) / x
    if not 0 <= exponent <= _MOST_FACTORS or exponent != floor(exponent):
        return library_pow(x, exponent)
    result = like(x, 1)
    for _ in range(int(exponent)):
        result *= x
    return result
