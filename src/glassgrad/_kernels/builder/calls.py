"""What the writer of a kernel uses to take its arguments, make its results, or decline.

A writer is a function with a parameter for each argument of the call. An array arrives as a
`NativeArray`; an int, float or bool as a `Value`; None as None; anything else as a `NativeObject`.
"""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.entry import (
    DECLINED,
    ON_TENSORS,
    ArrayKind,
    Kind,
    Unsupported,
    Variant,
    code_of_dtype,
)
from glassgrad._kernels.builder.flow import Memory, Stack, give, span, when
from glassgrad._kernels.builder.linker import Routine, call_c
from glassgrad._kernels.builder.objects import (
    MOST_DIMS,
    NativeArray,
    allocate,
    array_in,
    drop,
    has_type,
    hold,
    items_of,
    known,
    none,
)
from glassgrad._kernels.builder.values import (
    BOOL,
    BYTE,
    INT,
    WORD,
    Operand,
    Value,
    Variable,
    as_value,
    where,
    writing,
)

FLOATS = (F32, F64)
_MOST_BYTES = 2.0**48


class NativeObject:
    """An argument that is neither an array nor a number."""

    def __init__(self, handle: Value, mode: Value) -> None:
        self.handle, self.mode = handle, mode

    def items(self) -> tuple[Memory, Value]:
        """The objects in a tuple or list, and their number."""
        items, count = items_of(self.handle)
        decline(count < 0)
        return items, count

    def integers(self) -> tuple[Stack, Value]:
        """The values in a short tuple or list of ints, and their number."""
        values = Stack(MOST_DIMS)
        decline((count := _read_integers(self.handle, values.address)) < 0)
        return values, count

    def array_in(self, item: Value, dtype: NumpyDtype | None = None) -> NativeArray:
        """The array of one of the `items`. Hold the GIL for as long as it is used."""
        decline((handle := array_in(item, self.mode & ON_TENSORS)) == 0)
        array = NativeArray(handle, dtype or WORD)
        decline(array.ndim > MOST_DIMS)
        if dtype is not None:
            decline(code_of_dtype(array.dtype_object) != code_of_dtype(dtype_object(dtype)))
        return array

    def is_text(self, text: str) -> Value:
        decline(~has_type(self.handle, str))
        other = known(f"text.{text}", _interned(text))
        return call_c("PyUnicode_Compare", self.handle, other, result=INT) == 0


_interned = functools.cache(sys.intern)


@Routine
def _read_integers(sequence: Value, values: Value) -> None:
    items, count = items_of(sequence)
    overflow = Stack(1, INT)
    for position in span(count):
        with when((position >= MOST_DIMS) | ~has_type(items[position], int)):
            give(-1)
        number = call_c("PyLong_AsLongLongAndOverflow", items[position], overflow.address)
        Memory(values)[position] = number
        with when(overflow[0] != 0):
            give(-1)
    give(count)


def variant(write: Callable[..., None], kinds: list[Kind]) -> Variant:
    try:
        inspect.signature(write).bind(*kinds)
    except TypeError:
        raise Unsupported from None

    def function(details: Value, words: Value, mode: Value) -> None:
        write(*[_argument(kind, Memory(words)[at], mode) for at, kind in enumerate(kinds)])

    return [Routine(function).address]


def _argument(kind: Kind, word: Value, mode: Value) -> Any:
    if isinstance(kind, ArrayKind):
        return NativeArray(word, *kind)
    if kind is object:
        return NativeObject(word, mode)
    if kind is float or kind is int:
        return word.bits_as(F64) if kind is float else word
    return None if kind is None else word != 0


def require(condition: object) -> None:
    """Write no code for these kinds of argument, unless what is known of them already holds."""
    if not condition:
        raise Unsupported


def require_floats(*arrays: Any) -> NumpyDtype:
    """That they are arrays of one dtype, float32 or float64. Those after the first may be None."""
    given = [arrays[0], *[array for array in arrays[1:] if array is not None]]
    require(all(isinstance(a, NativeArray) and a.dtype == given[0].dtype for a in given))
    require(given[0].dtype in FLOATS)
    dtype: NumpyDtype = given[0].dtype
    return dtype


def typed(argument: Any, kind: type) -> Any:
    """`argument`, which has to be of `kind`. An int or a bool serves as a float."""
    if kind in (int, bool, float):
        require(isinstance(argument, Value))
        require(kind is float or argument.dtype == (WORD if kind is int else BOOL))
        return argument.to(F64) if kind is float else argument
    require(isinstance(argument, kind))
    return argument


def _leave(result: Operand) -> None:
    for owned in writing.function.owned:
        drop(owned)
    give(result)


def decline(condition: Value) -> None:
    """Leave the call to NumPy if the condition holds. Nothing may have been changed yet."""
    with when(condition):
        _leave(DECLINED)


def own(reference: Value) -> Value:
    """Take a new reference, until the function ends. Pass on an error, or a routine's declining."""
    with when((reference == 0) | (reference == DECLINED)):
        _leave(reference)
    function = writing.function
    function.owned.append(held := Variable(reference))
    function.prologue.append(held.cleared)
    return reference


def finish(*results: NativeArray | None) -> None:
    """Return one result, or a tuple of several."""
    handles = [none() if result is None else result.handle for result in results]
    if len(handles) > 1:
        handles = [own(made := call_c("PyTuple_New", len(handles))), *handles]
        for position, handle in enumerate(handles[1:]):
            call_c("PyTuple_SetItem", made, position, hold(handle), result=INT)
    _leave(hold(handles[0]))


def dtype_object(dtype: NumpyDtype) -> Value:
    return known(f"dtype.{dtype.name}", _kept(dtype))


_kept = functools.cache(lambda dtype: dtype)


@Routine
def allocate_rows(dtype: Value, itemsize: Value, ndim: Value, shape: Value) -> None:
    size, roughly = Variable(itemsize), Variable(itemsize.to(F64))
    for dim in span(ndim):
        size.set(size * Memory(shape)[dim])
        roughly.set(roughly * Memory(shape)[dim].to(F64))
    with when(roughly > _MOST_BYTES):
        give(DECLINED)
    give(allocate(dtype, ndim, shape, 0, size))


def new_array(dtype: NumpyDtype, ndim: Operand, shape: Memory) -> NativeArray:
    """An uninitialised array in C order."""
    made = allocate_rows(dtype_object(dtype), dtype.itemsize, ndim, shape.address)
    return NativeArray(own(made), dtype)


def new_shaped(dtype: NumpyDtype, *sizes: Operand) -> NativeArray:
    shape = Stack(len(sizes))
    for dim, size in enumerate(sizes):
        shape[dim] = size
    return new_array(dtype, len(sizes), shape)


def new_like(array: NativeArray, dtype: NumpyDtype | None = None) -> NativeArray:
    return new_array(dtype or array.dtype, array.ndim, array.shape)


def scratch(size: Operand) -> Value:
    """The address of `size` bytes of working memory, on a cache line, until the function ends."""
    return as_value((new_shaped(BYTE, size + 63).data + 63) & -64)


def wrapped(dim: Any, ndim: Value) -> Value:
    """A dimension, counted from the first."""
    dim = typed(dim, int)
    decline((dim < -ndim) | (dim >= ndim))
    return where(dim < 0, dim + ndim, dim)


def same_shape(first: NativeArray, second: NativeArray) -> Value:
    same = Variable(first.ndim == second.ndim)
    for dim in span(where(same, first.ndim, 0)):
        same.set(same & (first.shape[dim] == second.shape[dim]))
    return same.now


def shared_routine(count: int) -> Callable[[Callable[..., None]], Callable[..., Routine]]:
    """For code that several kernels call: `f(*settings)` is the routine `f(*settings, *words)`."""

    def decorate(write: Callable[..., None]) -> Callable[..., Routine]:
        return functools.cache(lambda *given: Routine(functools.partial(write, *given), count))

    return decorate
