"""Elementwise functions that check their arguments or choose among table ops."""

import math
from typing import Any, NamedTuple

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_float, as_number, require_tensors
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.writing import apply_inplace, update
from glassgrad._functions.creation.ranges import arange
from glassgrad._functions.guards import fitted, inexact, is_inexact
from glassgrad._functions.math.arithmetic import result_type
from glassgrad._functions.math.limits import finfo
from glassgrad._functions.orders import in_rows
from glassgrad._functions.returns import results_of
from glassgrad._table import choices
from glassgrad._table.generated.choices import (
    clamp_numbers,
    clamp_tensors,
    masked_fill_number,
    masked_fill_tensor,
    replace_nonfinite,
)
from glassgrad._table.generated.exponentials import split_float
from glassgrad._table.generated.gamma import digamma_derivative
from glassgrad._table.generated.logic import member_of, within
from glassgrad._table.generated.rounding import next_float

_REAL = (int, float)


@results_of("frexp")
class _Frexp(NamedTuple):
    mantissa: Tensor
    exponent: Tensor


@public(method=True, out=True, aliases=("clip",))
def clamp(
    input: Tensor, min: Tensor | Number | None = None, max: Tensor | Number | None = None
) -> Tensor:
    """Bound each element to [min, max]. Where `min` exceeds `max`, the result is `max`.

    >>> clamp(tensor([-2.0, 0.5, 3.0]), 0, 1)
    tensor([0.0000, 0.5000, 1.0000])
    """
    if isinstance(min, Tensor) or isinstance(max, Tensor):
        return clamp_tensors(input, min, max)
    if min is None and max is None:
        raise RuntimeError("torch.clamp: At least one of 'min' or 'max' must not be None")
    min, max = as_number(min), as_number(max)
    if not input.dtype.is_floating_point:
        for bound in (min, max):
            input = input if bound is None else input.to(result_type(input, bound))
    if input.dtype.is_floating_point:
        min, max = -math.inf if min is None else min, math.inf if max is None else max
    return clamp_numbers(input, min, max)


@method(aliases=("clip_",))
def clamp_(
    input: Tensor, min: Tensor | Number | None = None, max: Tensor | Number | None = None
) -> Tensor:
    """The in-place form of `clamp`."""
    low, high = -math.inf if min is None else min, math.inf if max is None else max
    if type(low) in _REAL and type(high) in _REAL and (min is not None or max is not None):
        if input.dtype.is_floating_point:
            return apply_inplace(choices.clamp_numbers, input, (low, high))
    return update(clamp, input, (min, max), {}, reads_old_values=True)


def checked_mask(name: str, mask: Tensor) -> Tensor:
    require_tensors(name, mask=mask)
    if mask.dtype is not dtypes.bool_:
        raise RuntimeError(
            f"{name} only supports boolean masks, but got mask with dtype {mask.dtype}"
        )
    return mask


def checked_value(name: str, value: Tensor, like: Tensor) -> Tensor:
    """A 0-d tensor to fill `like` with."""
    if value.ndim:
        raise RuntimeError(
            f"{name} only supports a 0-dimensional value tensor, but got tensor with {value.ndim} "
            "dimension(s)."
        )
    if value.dtype is not like.dtype and not value.is_meta:
        fitted(value.detach(), like.dtype)
    return value.to(like.device, like.dtype)


@public(method=True)
def masked_fill(input: Tensor, mask: Tensor, value: Tensor | Number) -> Tensor:
    """Return `input` with `value` wherever `mask` is true."""
    checked_mask("masked_fill_", mask)
    if isinstance(value, Tensor):
        return masked_fill_tensor(input, mask, checked_value("masked_fill_", value, input))
    return masked_fill_number(input, mask, fitted(value, input.dtype))


@public
def fill(input: Tensor, value: Tensor | Number) -> Tensor:
    """Return a tensor like `input` with `value` everywhere."""
    return input.clone().fill_(value)


@public(method=True, out=True, inplace=True)
def square(input: Tensor) -> Tensor:
    """Return each element times itself."""
    return input**2


@public(method=True)
def positive(input: Tensor) -> Tensor:
    """Return `input` itself, as unary plus does."""
    if input.dtype is dtypes.bool_:
        raise RuntimeError("The `+` operator, on a bool tensor is not supported.")
    return input


@public(method=True, out=True, inplace=True)
def float_power(input: Tensor | Number, exponent: Tensor | Number) -> Tensor:
    """Return `input` to the power `exponent`, in double precision."""
    if not isinstance(exponent, Tensor):
        require_tensors("float_power", input=input)
    wide = dtypes.complex128 if result_type(input, exponent).is_complex else dtypes.float64
    base, power = (x.to(wide) if isinstance(x, Tensor) else x for x in (input, exponent))
    result: Any = base**power
    return result  # type: ignore[no-any-return]


@public(method=True, out=True, inplace=True)
def nan_to_num(
    input: Tensor, nan: float | None = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Tensor:
    """Replace NaN with `nan`, and infinities with the given numbers or the dtype's extremes."""
    if not is_inexact(input.dtype):
        return input.clone()
    nan, largest = as_number(nan), finfo(input.dtype).max
    return replace_nonfinite(
        input,
        nan or 0.0,
        largest if posinf is None else posinf,
        -largest if neginf is None else neginf,
    )


@public(method=True, out=True, inplace=True)
def nextafter(input: Tensor, other: Tensor) -> Tensor:
    """Return the float next to each element, in the direction of `other`."""
    require_tensors("nextafter", input=input, other=other)
    dtype = result_type(input, other)
    if dtype not in (dtypes.float16, dtypes.bfloat16):
        return next_float(input, other)
    # Table ops widen these dtypes, and rounding back would undo the step: count in the bits.
    input, other = input.to(dtype), other.to(dtype)
    start = input.detach().where(input != 0, input.detach().copysign(other.detach()))
    outward = (input == 0) | ((other > input) == (input > 0))
    stepped = (start.view(dtypes.int16) + (2 * outward.to(dtypes.int16) - 1)).view(dtype)
    return stepped.where((input < other) | (input > other), input.maximum(other))


@public(method=True, out=True)
def frexp(input: Tensor) -> _Frexp:
    """Return `mantissa` and `exponent` such that input = mantissa * 2^exponent."""
    return _Frexp(*split_float(input))


@public(out=True)
def polygamma(n: int, input: Tensor) -> Tensor:
    """Return the `n`th derivative of the digamma function."""
    if n < 0:
        raise RuntimeError(f"polygamma(n, x) does not support negative n, but got {n}.")
    return digamma_derivative(input, n)


@method(name="polygamma")
def _polygamma(self: Tensor, n: int) -> Tensor:
    """Return the `n`th derivative of the digamma function."""
    return polygamma(n, self)


@method
def polygamma_(self: Tensor, n: int) -> Tensor:
    """Replace each element with the `n`th derivative of the digamma function there."""
    return self.copy_(polygamma(n, self))


@public(method=True, out=True, inplace=True)
def mvlgamma(input: Tensor, p: int) -> Tensor:
    """Return the logarithm of the multivariate gamma function of dimension `p`."""
    if p < 1:
        raise RuntimeError(f"p has to be greater than or equal to 1, but got {p}")
    input = in_rows(inexact(input))
    halves = arange(p, dtype=input.dtype, device=input.device) / 2
    return (input.unsqueeze(-1) - halves).lgamma().sum(-1) + p * (p - 1) / 4 * math.log(math.pi)


@public(method=True)
def isclose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> Tensor:
    """Return whether |input - other| <= atol + rtol * |other|, for each pair."""
    require_tensors("isclose", input=input, other=other)
    if input.dtype is not other.dtype:
        raise RuntimeError(f"{input.dtype} did not match {other.dtype}")
    for name, tolerance in (("rtol", rtol), ("atol", atol)):
        if tolerance < 0:
            raise RuntimeError(f"{name} must be greater than or equal to zero, but got {tolerance}")
    return within(input, other, as_float(rtol), as_float(atol), equal_nan)


@public(method=True)
def allclose(
    input: Tensor, other: Tensor, rtol: float = 1e-05, atol: float = 1e-08, equal_nan: bool = False
) -> bool:
    """Return whether `isclose` holds for every pair."""
    return bool(isclose(input, other, rtol, atol, equal_nan).all())


@public(method=True)
def equal(input: Tensor, other: Tensor) -> bool:
    """Return whether two tensors have the same shape and elements."""
    require_tensors("equal", input=input, other=other)
    return input.shape == other.shape and bool((input == other).all())


@public(out=True)
def isin(
    elements: Tensor | Number,
    test_elements: Tensor | Number,
    *,
    assume_unique: bool = False,
    invert: bool = False,
) -> Tensor:
    """Return whether each of `elements` is among `test_elements`, or is not if `invert`."""
    if isinstance(elements, Tensor) and isinstance(test_elements, Tensor):
        found = member_of(elements, test_elements)
    elif isinstance(test_elements, Tensor):
        found = (test_elements == elements).any()
    elif isinstance(elements, Tensor):
        found = elements == test_elements
    else:
        raise TypeError("isin(): at least one of 'elements' and 'test_elements' must be a Tensor")
    return ~found if invert else found
