"""Comparisons, logical and bitwise operations, and tests of each element."""

from __future__ import annotations

import numpy as np

from glassgrad._core.forms import Result, like_first
from glassgrad._core.types import Array, Backend, Mask
from glassgrad._table.declare import op, sample
from glassgrad._table.shapes import BOOL, TRUTH


@op(None, form=TRUTH, elementwise=True, inplace=True, numbers=("other",))
def eq(xp: Backend, self: Array, other: Array) -> Array:
    """Return self == other."""
    return self == other


@op(None, form=TRUTH, elementwise=True, inplace=True, aliases=("not_equal",), numbers=("other",))
def ne(xp: Backend, self: Array, other: Array) -> Array:
    """Return self != other."""
    return self != other


@op(
    None,
    form=TRUTH,
    elementwise=True,
    inplace=True,
    accepts="biuf",
    aliases=("less",),
    numbers=("other",),
)
def lt(xp: Backend, self: Array, other: Array) -> Array:
    """Return self < other."""
    return self < other


@op(
    None,
    form=TRUTH,
    elementwise=True,
    inplace=True,
    accepts="biuf",
    aliases=("less_equal",),
    numbers=("other",),
)
def le(xp: Backend, self: Array, other: Array) -> Array:
    """Return self <= other."""
    return self <= other


@op(
    None,
    form=TRUTH,
    elementwise=True,
    inplace=True,
    accepts="biuf",
    aliases=("greater",),
    numbers=("other",),
)
def gt(xp: Backend, self: Array, other: Array) -> Array:
    """Return self > other."""
    return self > other


@op(
    None,
    form=TRUTH,
    elementwise=True,
    inplace=True,
    accepts="biuf",
    aliases=("greater_equal",),
    numbers=("other",),
)
def ge(xp: Backend, self: Array, other: Array) -> Array:
    """Return self >= other."""
    return self >= other


@op(None, form=TRUTH, elementwise=True, numbers=(), inplace=True)
def logical_and(xp: Backend, self: Array, other: Array) -> Array:
    """Return whether both elements are nonzero."""
    return xp.logical_and(self, other)


@op(None, form=TRUTH, elementwise=True, numbers=(), inplace=True)
def logical_or(xp: Backend, self: Array, other: Array) -> Array:
    """Return whether either element is nonzero."""
    return xp.logical_or(self, other)


@op(None, form=TRUTH, elementwise=True, numbers=(), inplace=True)
def logical_xor(xp: Backend, self: Array, other: Array) -> Array:
    """Return whether exactly one element is nonzero."""
    return xp.logical_xor(self, other)


@op(None, form=TRUTH, elementwise=True, inplace=True)
def logical_not(xp: Backend, self: Array) -> Array:
    """Return whether each element is zero."""
    return xp.logical_not(self)


@op(None, elementwise=True, accepts="biu", numbers=("self", "other"), inplace=True)
def bitwise_and(xp: Backend, self: Array, other: Array) -> Array:
    """Return `input & other`, for integers or booleans."""
    return self & other


@op(None, elementwise=True, accepts="biu", numbers=("self", "other"), inplace=True)
def bitwise_or(xp: Backend, self: Array, other: Array) -> Array:
    """Return `input | other`, for integers or booleans."""
    return self | other


@op(None, elementwise=True, accepts="biu", numbers=("self", "other"), inplace=True)
def bitwise_xor(xp: Backend, self: Array, other: Array) -> Array:
    """Return `input ^ other`, for integers or booleans."""
    return self ^ other


@op(None, elementwise=True, accepts="biu", inplace=True)
def bitwise_not(xp: Backend, self: Array) -> Array:
    """Return `~input`, for integers or booleans."""
    return ~self


@op(None, elementwise=True, accepts="iu", numbers=("self", "other"), inplace=True)
def bitwise_left_shift(xp: Backend, self: Array, other: Array) -> Array:
    """Return `input << other`."""
    return self << other


@op(None, elementwise=True, accepts="iu", numbers=("self", "other"), inplace=True)
def bitwise_right_shift(xp: Backend, self: Array, other: Array) -> Array:
    """Return `input >> other`, keeping the sign."""
    return self >> other


@op(None, form=TRUTH, elementwise=True)
def isnan(xp: Backend, self: Array) -> Array:
    """Return whether each element is NaN."""
    return xp.isnan(self)


@op(None, form=TRUTH, elementwise=True)
def isinf(xp: Backend, self: Array) -> Array:
    """Return whether each element is infinite."""
    return xp.isinf(self)


@op(None, form=TRUTH, elementwise=True)
def isfinite(xp: Backend, self: Array) -> Array:
    """Return whether each element is neither infinite nor NaN."""
    return xp.isfinite(self)


@op(None, form=TRUTH, elementwise=True, accepts="biuf")
def isposinf(xp: Backend, self: Array) -> Array:
    """Return whether each element is positive infinity."""
    return self == xp.inf


@op(None, form=TRUTH, elementwise=True, accepts="biuf")
def isneginf(xp: Backend, self: Array) -> Array:
    """Return whether each element is negative infinity."""
    return self == -xp.inf


@op(None, form=TRUTH, elementwise=True)
def isreal(xp: Backend, self: Array) -> Array:
    """Return whether each element has a zero imaginary part."""
    return self.imag == 0


@op(None, form=TRUTH, elementwise=True, accepts="biuf")
def signbit(xp: Backend, self: Array) -> Array:
    """Return whether each element has its sign bit set, as -0.0 does."""
    return xp.signbit(self)


@op(
    None,
    form=TRUTH,
    elementwise=True,
    public=False,
    samples=[sample((3,), (3,), rtol=0.5, atol=0.5, equal_nan=False)],
)
def within(
    xp: Backend, self: Array, other: Array, rtol: float, atol: float, equal_nan: bool
) -> Array:
    """Return whether |input - other| <= atol + rtol * |other|."""
    return xp.isclose(self, other, rtol, atol, equal_nan)


@op(None, form=Result(like_first, BOOL), public=False, samples=[sample((2, 3), (4,))])
def member_of(xp: Backend, self: Array, other: Array) -> Array:
    """Return whether each element of `input` occurs in `other`."""
    return xp.isin(self, other)


@op(None, public=False, samples=[sample(np.ones(2, bool), problem="")])
def check_all(xp: Backend, self: Mask, problem: str) -> None:
    """Raise a RuntimeError unless every element is true."""
    if not self.all():
        raise RuntimeError(problem)
