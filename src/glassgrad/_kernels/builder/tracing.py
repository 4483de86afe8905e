"""Turns NumPy code on arrays into vector code, by running it on symbols.

A `Symbol` takes part in NumPy's ufuncs and promotion as an array would. One that is `weak` stands
for a Python number, whose value is known only when the kernel runs. Code may branch on it, and is
then run once for each way through.
"""

from __future__ import annotations

import contextvars
import functools
import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder import elementary
from glassgrad._kernels.builder.entry import Unsupported
from glassgrad._kernels.builder.flow import either, jump, label, place
from glassgrad._kernels.builder.linker import HAS_FLOAT16
from glassgrad._kernels.builder.values import (
    BOOL,
    HALF,
    WORD,
    Value,
    any_lane,
    constant,
    intrinsic,
    is_bfloat,
    where,
)

_MOST_WAYS = 64


class Symbol(NDArrayOperatorsMixin):
    ndim = 1
    # If it is an int that the kernel is given: told of the dtype in which that must not be zero.
    require_nonzero: Callable[[NumpyDtype], None] | None = None

    def __init__(self, value: Value, weak: bool = False, is_scalar: bool = False) -> None:
        self.value, self.weak, self.is_scalar = value, weak, is_scalar
        self.dtype = value.dtype

    def astype(self, dtype: Any, copy: bool = False) -> Symbol:
        dtype = np.dtype(dtype)
        # Without the instructions, LLVM would call conversion routines that are not linked.
        if dtype.kind == "c" or (dtype == HALF and not HAS_FLOAT16):
            raise Unsupported
        converted = Symbol(self.value.to(dtype))
        if self.weak or dtype == self.dtype:
            converted.require_nonzero = self.require_nonzero
        return converted

    def all(self) -> bool:
        """True of a divisor that is a number, since the kernel declines a call where it is not."""
        if self.require_nonzero is None or self.dtype.kind not in "iu":
            raise Unsupported
        self.require_nonzero(self.dtype)
        return True

    def apply(self, name: str) -> Symbol:
        """A function of `elementary` that NumPy lacks."""
        return Symbol(getattr(elementary, name)(self.value))

    def conj(self) -> Symbol:
        return self

    real = property(conj)
    imag = property(lambda self: _filled(self, 0))

    def __bool__(self) -> bool:
        if not self.weak:
            raise Unsupported
        return _way.get().decide(self.value.to(BOOL))

    def __array__(self, *args: Any, **kwargs: Any) -> Any:
        raise Unsupported

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Symbol:
        if method != "__call__" or options or ufunc.__name__ not in _UFUNCS:
            raise Unsupported
        weak = all(map(_is_weak, operands))
        kinds = [_symbol(each).dtype if weak else _promoting(each) for each in operands]
        *dtypes, result = ufunc.resolve_dtypes((*kinds, None))
        rule, takes = _UFUNCS[ufunc.__name__]
        if rule is _power and not _is_weak(operands[1]) and _symbol(operands[0]).value.lanes == 1:
            rule = _general_power  # On a GPU, one lane does not mean one exponent for all.
        if any(d.kind not in takes or (d.kind == "f" and d not in (F32, F64)) for d in dtypes):
            raise Unsupported
        return Symbol(rule(*map(_converted, operands, dtypes)).to(result), weak)

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function not in _FUNCTIONS:
            raise Unsupported
        return _FUNCTIONS[function](*args, **kwargs)


def _is_weak(operand: Any) -> bool:
    return operand.weak if isinstance(operand, Symbol) else type(operand) in (bool, int, float)


def _symbol(operand: Any) -> Symbol:
    if isinstance(operand, Symbol):
        return operand
    array = np.asarray(operand)
    if array.ndim or array.dtype.kind not in "biuf":
        raise Unsupported
    return Symbol(constant(array.item(), array.dtype), _is_weak(operand))


def _promoting(operand: Any) -> Any:
    """What stands for an operand in NumPy's promotion."""
    symbol = _symbol(operand)
    if is_bfloat(symbol.dtype):
        raise Unsupported
    return {F64: float, WORD: int}.get(symbol.dtype, symbol.dtype) if symbol.weak else symbol.dtype


def _converted(operand: Any, dtype: NumpyDtype) -> Value:
    if not isinstance(operand, Symbol):
        return constant(np.array(operand, dtype).item(), dtype)
    if operand.weak and operand.dtype == WORD and dtype.kind in "iu" and dtype != WORD:
        raise Unsupported  # NumPy checks that the number fits.
    return operand.value.to(dtype)


def _where(condition: Any, chosen: Any, other: Any) -> Symbol:
    kinds = [_promoting(each) for each in (chosen, other)]
    dtype = np.result_type(*[kind() if isinstance(kind, type) else kind for kind in kinds])
    sides = _converted(chosen, dtype), _converted(other, dtype)
    return Symbol(where(_converted(condition, BOOL), *sides))


def _clip(x: Any, low: Any, high: Any) -> Any:
    raised = x if low is None else np.maximum(x, low)
    return raised if high is None else np.minimum(raised, high)


def _around(x: Symbol, decimals: Any = 0) -> Any:
    if x.dtype.kind != "f":
        raise Unsupported
    if decimals == 0:
        return np.rint(x)
    scale = Symbol(elementary.from_library("pow", 10.0, abs(decimals).value.to(F64)), weak=True)
    return np.rint(x * scale) / scale if decimals > 0 else np.rint(x / scale) * scale


def _nan_to_num(x: Symbol, *, nan: Any, posinf: Any, neginf: Any) -> Any:
    most = float(np.finfo(x.dtype).max)
    low, high = -most if neginf is None else neginf, most if posinf is None else posinf
    return _where(x != x, nan, _where(x == math.inf, high, _where(x == -math.inf, low, x)))


def _isclose(a: Symbol, b: Symbol, rtol: Any, atol: Any, equal_nan: bool) -> Any:
    is_finite = np.isfinite(b)
    finite = _where(is_finite, b, 0)
    close = (abs(a - finite) <= atol + rtol * abs(finite)) & is_finite | (a == b)
    return close | ((a != a) & (b != b)) if equal_nan else close


def _filled(like: Symbol, number: Any) -> Symbol:
    return _symbol(number).astype(like.dtype)


_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.where: _where,
    np.clip: _clip,
    np.nan_to_num: _nan_to_num,
    np.around: _around,
    np.isclose: _isclose,
    np.full_like: _filled,
    np.zeros_like: lambda like: _filled(like, 0),
    np.ones_like: lambda like: _filled(like, 1),
}


def _general_power(x: Value, exponent: Value) -> Value:
    lanes = max(x.lanes, exponent.lanes)
    return elementary.power(x.spread(lanes), exponent.spread(lanes))


def _power(x: Value, exponent: Value) -> Value:
    general = functools.partial(_general_power, x, exponent)
    if exponent.lanes > 1:
        return general()
    special = (exponent == -1) | (exponent == 1) | (exponent == 2)

    def other_than_root() -> Value:
        return either(
            special, lambda: where(exponent == -1, 1 / x, where(exponent == 1, x, x * x)), general
        )

    return either(exponent == 0.5, lambda: elementary.sqrt(x), other_than_root)


def _floor_divide(a: Value, b: Value) -> Value:
    """As in NumPy, dividing an integer by zero gives zero."""
    if a.dtype.kind == "f":
        return _floor_divide_floats(a, b)
    top, bottom = a.to(WORD), where(b == 0, 1, b.to(WORD))
    lanes = max(a.lanes, b.lanes)

    def exactly() -> Value:
        # The processor traps on the least integer over -1.
        divisor = where(bottom == -1, 1, bottom)
        quotient = top // divisor
        is_above = (quotient * divisor != top) & ((top ^ divisor) < 0)
        return where(bottom == -1, -top, quotient - is_above.to(WORD)).spread(lanes)

    def in_floats() -> Value:
        # Vectors divide only floats. Under 2**53, no quotient rounds to the next whole number.
        return intrinsic("floor", top.to(F64) / bottom.to(F64)).to(WORD)

    is_large = any_lane((top > 2**52) | (top < -(2**52)) | (bottom > 2**52) | (bottom < -(2**52)))
    quotient = either(is_large, exactly, in_floats) if a.dtype == WORD else in_floats()
    return where(b == 0, 0, quotient.to(a.dtype))


def _floor_divide_floats(a: Value, b: Value) -> Value:
    """From the exact remainder, since the rounded quotient may be the next whole number."""
    rest, quotient = elementary.from_library("fmod", a, b), a / b
    nearly = (a - rest) / b
    nearly = where((rest != 0) & ((rest < 0) ^ (b < 0)), nearly - 1, nearly)
    whole = intrinsic("floor", nearly)
    whole = where(nearly - whole > 0.5, whole + 1, whole)
    return where(b == 0, quotient, intrinsic("copysign", whole, quotient))


def _shift(rule: Any) -> Callable[..., Value]:
    """A count that is negative or too large shifts every bit out."""

    def shifted(a: Value, count: Value) -> Value:
        last = 8 * a.dtype.itemsize - 1
        return where((count < 0) | (count > last), rule(rule(a, last), 1), rule(a, count & last))

    return shifted


def _remainder(a: Value, b: Value) -> Value:
    """With the sign of `b`."""
    if a.dtype.kind != "f":
        return where(b == 0, 0, a - _floor_divide(a, b) * b)
    rest = elementary.from_library("fmod", a, b)
    moved = where((rest < 0) ^ (b < 0), rest + b, rest)
    return where(rest == 0, intrinsic("copysign", rest, b), moved)


def _unless_bool(rule: Any, on_bools: Any) -> Callable[..., Value]:
    return lambda *values: (on_bools if values[0].dtype == BOOL else rule)(*values)


def _on_truths(rule: Any) -> Callable[..., Value]:
    return lambda *values: rule(*[value.to(BOOL) for value in values])


def _gap(a: Value, b: Value) -> Value:
    return where(a == b, 0, abs(where(a == b, 0, a) - where(a == b, 0, b)))


def _logaddexp(a: Value, b: Value) -> Value:
    return elementary.maximum(a, b) + elementary.log1p(elementary.exp(-_gap(a, b)))


def _logaddexp2(a: Value, b: Value) -> Value:
    ratio = elementary.from_library("exp2", -_gap(a, b))
    return elementary.maximum(a, b) + elementary.log1p(ratio) * math.log2(math.e)


# For each ufunc: its code, and the kinds of dtype that it has code for.
_UFUNCS: dict[str, tuple[Callable[..., Value], str]] = {
    "add": (_unless_bool(operator.add, operator.or_), "biuf"),
    "subtract": (operator.sub, "iuf"),
    "multiply": (_unless_bool(operator.mul, operator.and_), "biuf"),
    "divide": (operator.truediv, "f"),
    "negative": (operator.neg, "iuf"),
    "absolute": (abs, "iuf"),
    "fabs": (abs, "f"),
    "square": (lambda x: x * x, "iuf"),
    "reciprocal": (lambda x: 1 / x, "f"),
    "conjugate": (lambda x: x, "iuf"),
    "power": (_power, "f"),
    "remainder": (_remainder, "iuf"),
    "floor_divide": (_floor_divide, "iuf"),
    "left_shift": (_shift(operator.lshift), "iu"),
    "right_shift": (_shift(operator.rshift), "iu"),
    "maximum": (elementary.maximum, "biuf"),
    "minimum": (elementary.minimum, "biuf"),
    "fmax": (lambda a, b: where((a >= b) | (b != b), a, b), "biuf"),
    "fmin": (lambda a, b: where((a <= b) | (b != b), a, b), "biuf"),
    "sign": (lambda x: where(x > 0, 1, where(x < 0, -1, abs(x))), "if"),
    "signbit": (lambda x: intrinsic("copysign", 1, x) < 0, "f"),
    "isnan": (lambda x: x != x, "biuf"),
    "isinf": (lambda x: abs(x) == math.inf, "f"),
    "isfinite": (lambda x: abs(x) < math.inf, "f"),
    "equal": (operator.eq, "biuf"),
    "not_equal": (operator.ne, "biuf"),
    "less": (operator.lt, "biuf"),
    "less_equal": (operator.le, "biuf"),
    "greater": (operator.gt, "biuf"),
    "greater_equal": (operator.ge, "biuf"),
    "bitwise_and": (operator.and_, "biu"),
    "bitwise_or": (operator.or_, "biu"),
    "bitwise_xor": (operator.xor, "biu"),
    "invert": (operator.invert, "biu"),
    "logical_and": (_on_truths(operator.and_), "biuf"),
    "logical_or": (_on_truths(operator.or_), "biuf"),
    "logical_xor": (_on_truths(operator.xor), "biuf"),
    "logical_not": (_on_truths(operator.invert), "biuf"),
    "logaddexp": (_logaddexp, "f"),
    "logaddexp2": (_logaddexp2, "f"),
    "expit": (elementary.sigmoid, "f"),
}
for _name in ("sqrt", "exp", "expm1", "log", "log1p", "tanh", "erf", "sin", "cos"):
    _UFUNCS[_name] = getattr(elementary, _name), "f"
for _name in ("floor", "ceil", "trunc", "rint", "copysign"):
    _UFUNCS[_name] = functools.partial(intrinsic, _name), "f"
for _name in "exp2 log2 log10 tan sinh cosh hypot fmod arcsin arccos arctan arctan2".split():
    _UFUNCS[_name] = functools.partial(elementary.from_library, _name.replace("arc", "a")), "f"
for _name in ("erfc", "nextafter"):
    _UFUNCS[_name] = functools.partial(elementary.from_library, _name), "f"
for _name in ("sinh", "cosh", "tanh"):
    _UFUNCS[f"arc{_name}"] = functools.partial(elementary.from_library, f"a{_name}"), "f"


class _Way:
    """One way through a function. At a new branch, the other side is left `waiting`."""

    def __init__(self, waiting: list[list[bool]]) -> None:
        self.waiting, self.outcomes, self.passed = waiting, waiting.pop(), 0
        self.left_for = label()

    def decide(self, condition: Value) -> bool:
        if self.passed == len(self.outcomes):
            self.waiting.append([*self.outcomes, False])
            self.outcomes.append(True)
        outcome = self.outcomes[self.passed]
        self.passed += 1
        jump(self.left_for, ~condition if outcome else condition)
        return outcome


_way = contextvars.ContextVar[_Way]("way")


def each_way(function: Callable[..., Any], symbols: list[Any]) -> Iterator[Any]:
    """The result of `function` for each way through its branches on numbers.

    What the caller writes for one result runs only if the numbers take that way.
    """
    waiting: list[list[bool]] = [[]]
    end = label()
    for _ in range(_MOST_WAYS):
        way = _Way(waiting)
        token = _way.set(way)
        try:
            result = function(*symbols)
        except Exception:  # Whatever the reason, NumPy will run it, or raise.
            raise Unsupported from None
        finally:
            _way.reset(token)
        yield result
        jump(end)
        place(way.left_for)
        if not waiting:
            place(end)
            return
    raise Unsupported
