"""Written by `python -m tools.generate` from `_table/logic.py`: edit that."""

from __future__ import annotations

from typing import Any, cast

from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number, require_tensors
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    compute,
)
from glassgrad._dispatch.writing import apply_inplace, detour
from glassgrad._table import logic as table


def eq(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self == other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("eq", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.eq, (input, other), out)
        return diverted
    plan = None
    array = table.eq.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.eq, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(eq, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def eq_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `eq`."""
    return apply_inplace(table.eq, input, (other,))


table.eq.bind(eq)
bind(eq, "eq")
bind(eq_, "eq_")


def ne(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self != other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("ne", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.ne, (input, other), out)
        return diverted
    plan = None
    array = table.ne.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.ne, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(ne, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def ne_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `ne`."""
    return apply_inplace(table.ne, input, (other,))


table.ne.bind(ne)
bind(ne, "ne", "not_equal")
bind(ne_, "ne_", "not_equal_")


def lt(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self < other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("lt", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.lt, (input, other), out)
        return diverted
    plan = None
    array = table.lt.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.lt, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(lt, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def lt_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `lt`."""
    return apply_inplace(table.lt, input, (other,))


table.lt.bind(lt)
bind(lt, "lt", "less")
bind(lt_, "lt_", "less_")


def le(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self <= other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("le", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.le, (input, other), out)
        return diverted
    plan = None
    array = table.le.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.le, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(le, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def le_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `le`."""
    return apply_inplace(table.le, input, (other,))


table.le.bind(le)
bind(le, "le", "less_equal")
bind(le_, "le_", "less_equal_")


def gt(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self > other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("gt", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.gt, (input, other), out)
        return diverted
    plan = None
    array = table.gt.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.gt, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(gt, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def gt_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `gt`."""
    return apply_inplace(table.gt, input, (other,))


table.gt.bind(gt)
bind(gt, "gt", "greater")
bind(gt_, "gt_", "greater_")


def ge(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self >= other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("ge", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.ge, (input, other), out)
        return diverted
    plan = None
    array = table.ge.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.ge, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(ge, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def ge_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `ge`."""
    return apply_inplace(table.ge, input, (other,))


table.ge.bind(ge)
bind(ge, "ge", "greater_equal")
bind(ge_, "ge_", "greater_equal_")


def logical_and(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return whether both elements are nonzero."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("logical_and", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.logical_and, (input, other), out)
        return diverted
    plan = None
    array = table.logical_and.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.logical_and, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(logical_and, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def logical_and_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `logical_and`."""
    return apply_inplace(table.logical_and, input, (other,))


table.logical_and.bind(logical_and)
bind(logical_and, "logical_and")
bind(logical_and_, "logical_and_")


def logical_or(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return whether either element is nonzero."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("logical_or", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.logical_or, (input, other), out)
        return diverted
    plan = None
    array = table.logical_or.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.logical_or, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(logical_or, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def logical_or_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `logical_or`."""
    return apply_inplace(table.logical_or, input, (other,))


table.logical_or.bind(logical_or)
bind(logical_or, "logical_or")
bind(logical_or_, "logical_or_")


def logical_xor(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return whether exactly one element is nonzero."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("logical_xor", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.logical_xor, (input, other), out)
        return diverted
    plan = None
    array = table.logical_xor.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.logical_xor, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(logical_xor, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def logical_xor_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `logical_xor`."""
    return apply_inplace(table.logical_xor, input, (other,))


table.logical_xor.bind(logical_xor)
bind(logical_xor, "logical_xor")
bind(logical_xor_, "logical_xor_")


def logical_not(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element is zero."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.logical_not, (input,), out)
        return diverted
    plan = None
    array = table.logical_not.launch(input)
    if array is None:
        try:
            plan, array = compute(table.logical_not, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(logical_not, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def logical_not_(input: Tensor) -> Tensor:
    """The in-place form of `logical_not`."""
    return apply_inplace(table.logical_not, input, ())


table.logical_not.bind(logical_not)
bind(logical_not, "logical_not")
bind(logical_not_, "logical_not_")


def bitwise_and(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return `input & other`, for integers or booleans."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("bitwise_and", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.bitwise_and, (input, other), out)
        return diverted
    plan = None
    array = table.bitwise_and.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.bitwise_and, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(bitwise_and, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def bitwise_and_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `bitwise_and`."""
    return apply_inplace(table.bitwise_and, input, (other,))


table.bitwise_and.bind(bitwise_and)
bind(bitwise_and, "bitwise_and")
bind(bitwise_and_, "bitwise_and_")


def bitwise_or(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return `input | other`, for integers or booleans."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("bitwise_or", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.bitwise_or, (input, other), out)
        return diverted
    plan = None
    array = table.bitwise_or.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.bitwise_or, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(bitwise_or, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def bitwise_or_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `bitwise_or`."""
    return apply_inplace(table.bitwise_or, input, (other,))


table.bitwise_or.bind(bitwise_or)
bind(bitwise_or, "bitwise_or")
bind(bitwise_or_, "bitwise_or_")


def bitwise_xor(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return `input ^ other`, for integers or booleans."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("bitwise_xor", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.bitwise_xor, (input, other), out)
        return diverted
    plan = None
    array = table.bitwise_xor.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.bitwise_xor, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(bitwise_xor, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def bitwise_xor_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `bitwise_xor`."""
    return apply_inplace(table.bitwise_xor, input, (other,))


table.bitwise_xor.bind(bitwise_xor)
bind(bitwise_xor, "bitwise_xor")
bind(bitwise_xor_, "bitwise_xor_")


def bitwise_not(input: Tensor, *, out: Any = None) -> Tensor:
    """Return `~input`, for integers or booleans."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.bitwise_not, (input,), out)
        return diverted
    plan = None
    array = table.bitwise_not.launch(input)
    if array is None:
        try:
            plan, array = compute(table.bitwise_not, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(bitwise_not, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def bitwise_not_(input: Tensor) -> Tensor:
    """The in-place form of `bitwise_not`."""
    return apply_inplace(table.bitwise_not, input, ())


table.bitwise_not.bind(bitwise_not)
bind(bitwise_not, "bitwise_not")
bind(bitwise_not_, "bitwise_not_")


def bitwise_left_shift(
    input: Tensor | Number, other: Tensor | Number, *, out: Any = None
) -> Tensor:
    """Return `input << other`."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("bitwise_left_shift", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.bitwise_left_shift, (input, other), out)
        return diverted
    plan = None
    array = table.bitwise_left_shift.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.bitwise_left_shift, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(bitwise_left_shift, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def bitwise_left_shift_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `bitwise_left_shift`."""
    return apply_inplace(table.bitwise_left_shift, input, (other,))


table.bitwise_left_shift.bind(bitwise_left_shift)
bind(bitwise_left_shift, "bitwise_left_shift")
bind(bitwise_left_shift_, "bitwise_left_shift_")


def bitwise_right_shift(
    input: Tensor | Number, other: Tensor | Number, *, out: Any = None
) -> Tensor:
    """Return `input >> other`, keeping the sign."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("bitwise_right_shift", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.bitwise_right_shift, (input, other), out)
        return diverted
    plan = None
    array = table.bitwise_right_shift.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.bitwise_right_shift, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(bitwise_right_shift, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def bitwise_right_shift_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `bitwise_right_shift`."""
    return apply_inplace(table.bitwise_right_shift, input, (other,))


table.bitwise_right_shift.bind(bitwise_right_shift)
bind(bitwise_right_shift, "bitwise_right_shift")
bind(bitwise_right_shift_, "bitwise_right_shift_")


def isnan(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element is NaN."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.isnan, (input,), out)
        return diverted
    plan = None
    array = table.isnan.launch(input)
    if array is None:
        try:
            plan, array = compute(table.isnan, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(isnan, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.isnan.bind(isnan)
bind(isnan, "isnan")


def isinf(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element is infinite."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.isinf, (input,), out)
        return diverted
    plan = None
    array = table.isinf.launch(input)
    if array is None:
        try:
            plan, array = compute(table.isinf, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(isinf, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.isinf.bind(isinf)
bind(isinf, "isinf")


def isfinite(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element is neither infinite nor NaN."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.isfinite, (input,), out)
        return diverted
    plan = None
    array = table.isfinite.launch(input)
    if array is None:
        try:
            plan, array = compute(table.isfinite, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(isfinite, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.isfinite.bind(isfinite)
bind(isfinite, "isfinite")


def isposinf(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element is positive infinity."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.isposinf, (input,), out)
        return diverted
    plan = None
    array = table.isposinf.launch(input)
    if array is None:
        try:
            plan, array = compute(table.isposinf, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(isposinf, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.isposinf.bind(isposinf)
bind(isposinf, "isposinf")


def isneginf(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element is negative infinity."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.isneginf, (input,), out)
        return diverted
    plan = None
    array = table.isneginf.launch(input)
    if array is None:
        try:
            plan, array = compute(table.isneginf, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(isneginf, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.isneginf.bind(isneginf)
bind(isneginf, "isneginf")


def isreal(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element has a zero imaginary part."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.isreal, (input,), out)
        return diverted
    plan = None
    array = table.isreal.launch(input)
    if array is None:
        try:
            plan, array = compute(table.isreal, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(isreal, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.isreal.bind(isreal)
bind(isreal, "isreal")


def signbit(input: Tensor, *, out: Any = None) -> Tensor:
    """Return whether each element has its sign bit set, as -0.0 does."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.signbit, (input,), out)
        return diverted
    plan = None
    array = table.signbit.launch(input)
    if array is None:
        try:
            plan, array = compute(table.signbit, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(signbit, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.signbit.bind(signbit)
bind(signbit, "signbit")


def within(
    input: Tensor | Number, other: Tensor | Number, rtol: float, atol: float, equal_nan: bool
) -> Tensor:
    """Return whether |input - other| <= atol + rtol * |other|."""
    state = local.state
    if isinstance(rtol, Tensor):
        rtol = as_number(rtol)
    if isinstance(atol, Tensor):
        atol = as_number(atol)
    if isinstance(equal_nan, Tensor):
        equal_nan = as_number(equal_nan)
    if state.interceptors:
        diverted: Tensor = divert(table.within, (input, other, rtol, atol, equal_nan))
        return diverted
    plan = None
    array = table.within.launch(input, other, rtol, atol, equal_nan)
    if array is None:
        plan, array = compute(table.within, (input, other, rtol, atol, equal_nan), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.within.bind(within)


def member_of(input: Tensor, other: Tensor) -> Tensor:
    """Return whether each element of `input` occurs in `other`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.member_of, (input, other))
        return diverted
    plan = None
    array = table.member_of.launch(input, other)
    if array is None:
        plan, array = compute(table.member_of, (input, other), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.member_of.bind(member_of)


def check_all(input: Tensor, problem: str) -> None:
    """Raise a RuntimeError unless every element is true."""
    state = local.state
    if state.interceptors:
        divert(table.check_all, (input, problem))
        return
    compute(table.check_all, (input, problem), state)


table.check_all.bind(check_all)
