"""New arrays: filled, counted out, or copied from one other.

The dtype of a result is an argument here, and so known only as the code runs.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from glassgrad._core.devices import CPU
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels import buffers
from glassgrad._kernels.builder import walk
from glassgrad._kernels.builder.calls import (
    NativeObject,
    allocate_rows,
    decline,
    dtype_object,
    finish,
    new_array,
    new_like,
    new_shaped,
    own,
    require,
    typed,
    wrapped,
)
from glassgrad._kernels.builder.copies import copy_block
from glassgrad._kernels.builder.entry import DECLINED
from glassgrad._kernels.builder.flow import Memory, Stack, give, otherwise, span, when
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine, call_c
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, allocate, known, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    BOOL,
    INT,
    WORD,
    Value,
    Variable,
    as_value,
    counting,
    larger,
    smaller,
    where,
)

# The elements that are worth another thread, and the bytes below which one `memcpy` is quickest.
_GRAIN, _SMALL = 1 << 15, 1 << 16
_NUMERIC = (F32, F64, WORD)
# Beyond the pool, the bodies check for room first, and get zeros from the system for nothing.
_MOST_ELEMENTS = buffers.LARGEST // 8


def _each_dtype(dtype: Any, choices: tuple[NumpyDtype, ...]) -> Iterator[NumpyDtype]:
    """The loop's body runs for the choice that `dtype` is, and has to finish. Others decline."""
    for choice in choices:
        with when(typed(dtype, NativeObject).handle == dtype_object(choice)):
            yield choice
    give(DECLINED)


def _on_cpu(device: Any) -> None:
    decline(typed(device, NativeObject).handle != known("cpu", CPU))


def _clear(address: Value, size: Value) -> None:
    call_c("memset", address, as_value(0).to(INT), size)


@Routine
def _fill(data: Value, size: Value, pattern: Value) -> None:
    """Repeat a word over `size` bytes."""
    words, octets, whole = Memory(data), Memory(data, np.dtype(np.uint8)), size >> 3
    with shared_out(whole, whole // _GRAIN) as (start, stop):
        for at in vectors(start, stop - start, lanes_for(WORD)):
            at.store(words, pattern)
    for position in span(whole * 8, size):
        octets[position] = (pattern >> ((position & 7) * 8)).to(octets.dtype)


def _pattern(value: Value, dtype: NumpyDtype) -> Value:
    """A word of elements that are all `value`."""
    if dtype == BOOL:
        return value.to(BOOL).to(WORD) * 0x0101010101010101
    if dtype == F32:
        bits = value.to(F32).bits_as(INT).to(WORD) & 0xFFFFFFFF
        return bits | (bits << 32)
    return value.to(dtype).bits_as(WORD)


def filled(shape: Any, strides: Any, value: Any, dtype: Any, device: Any) -> None:
    """In rows."""
    _on_cpu(device)
    (sizes, ndim), (steps, count) = (typed(x, NativeObject).integers() for x in (shape, strides))
    decline(ndim != count)
    reach = Variable(1)
    for position in span(ndim):
        size = sizes[dim := ndim - 1 - position]
        decline((size < 1) | (size > _MOST_ELEMENTS) | (steps[dim] != reach))
        reach.set(reach * size)
        decline(reach > _MOST_ELEMENTS)
    is_float = value is not None and typed(value, Value).dtype == F64
    for chosen in _each_dtype(dtype, (F32, F64) if is_float else (*_NUMERIC, BOOL)):
        result = new_array(chosen, ndim, sizes)
        if value is not None:
            _fill(result.data, reach * chosen.itemsize, _pattern(value, chosen))
        finish(result)


def unit_matrix(height: Any, width: Any, dtype: Any, device: Any) -> None:
    _on_cpu(device)
    decline((typed(height, int) < 1) | (typed(width, int) < 1))
    decline(height.to(F64) * width.to(F64) > _MOST_ELEMENTS)
    for chosen in _each_dtype(dtype, _NUMERIC):
        result = new_shaped(chosen, height, width)
        _fill(result.data, height * width * chosen.itemsize, 0)
        for row in span(smaller(height, width)):
            result.elements[row * (width + 1)] = 1
        finish(result)


def progression(first: Any, step: Any, count: Any, dtype: Any, device: Any) -> None:
    _on_cpu(device)
    require(all(isinstance(x, Value) and x.dtype != BOOL for x in (first, step)))
    decline((typed(count, int) < 1) | (count > _MOST_ELEMENTS))
    wide = WORD if first.dtype == step.dtype == WORD else F64
    for chosen in _each_dtype(dtype, _NUMERIC if wide == WORD else (F32, F64)):
        result = new_shaped(chosen, count)
        lanes, by = lanes_for(WORD), step.to(wide)
        with shared_out(count, count // _GRAIN) as (start, stop):
            numbers = counting(lanes).to(wide)
            offsets = numbers * by
            for at in vectors(start, stop - start, lanes):
                here = at.offset.to(wide)
                gone = here * by + offsets if wide == WORD else (here + numbers) * by
                at.store(result.elements, (first.to(wide) + gone).to(chosen))
        finish(result)


def evenly_spaced(start: Any, end: Any, base: Any, count: Any, dtype: Any, device: Any) -> None:
    _on_cpu(device)
    require(base is None)
    decline((typed(count, int) < 1) | (count > _MOST_ELEMENTS))
    for chosen in _each_dtype(dtype, (F32, F64)):
        low, high = (typed(bound, float).to(chosen) for bound in (start, end))
        step = ((high - low) / larger(count - 1, 1).to(chosen)).to(F64)
        result, half = new_shaped(chosen, count), larger(count // 2, 1)
        for at in span(half):
            result.elements[at] = (low.to(F64) + step * at.to(F64)).to(chosen)
        for at in span(half, count):
            result.elements[at] = (high.to(F64) - step * (count - 1 - at).to(F64)).to(chosen)
        finish(result)


def _copy_in_order(array: NativeArray, result: NativeArray, strides: Memory) -> None:
    with when(array.in_rows & result.in_rows & (array.size * array.itemsize < _SMALL)):
        call_c("memcpy", result.data, array.data, array.size * array.itemsize)
        otherwise()
        windows = (result.data, strides.address, array.data, array.strides.address)
        copy_block(*windows, array.shape.address, array.ndim, array.itemsize)
    finish(result)


def clone(array: Any, order: Any) -> None:
    dims, count = typed(order, NativeObject).integers()
    decline((count != typed(array, NativeArray).ndim) | (array.size == 0))
    strides, reach, seen = Stack(MOST_DIMS), Variable(array.itemsize), Variable(0)
    for position in span(count):
        decline(((dim := dims[count - 1 - position]) < 0) | (dim >= count))
        strides[dim] = reach
        reach.set(reach * array.shape[dim])
        seen.set(seen | (as_value(1) << dim))
    decline((seen + 1 != as_value(1) << count) | (array.size > 1 << 44))
    made = allocate(array.dtype_object, count, array.shape.address, strides.address, reach)
    _copy_in_order(array, NativeArray(own(made), array.dtype), strides)


def reshaped_copy(array: Any, shape: Any) -> None:
    sizes, ndim = typed(shape, NativeObject).integers()
    for dim in span(ndim):
        decline(sizes[dim] < 1)
    decline(product(sizes, 0, ndim) != typed(array, NativeArray).size)
    strides, reach = Stack(MOST_DIMS), Variable(array.itemsize)
    for position in span(array.ndim):
        strides[dim := array.ndim - 1 - position] = reach
        reach.set(reach * array.shape[dim])
    made = allocate_rows(array.dtype_object, array.itemsize, ndim, sizes.address)
    _copy_in_order(array, NativeArray(own(made), array.dtype), strides)


def convert(array: Any, dtype: Any) -> None:
    """Of an array in rows."""
    source = typed(array, NativeArray).dtype
    require(source.kind in "biu" or source in (F32, F64))
    decline(~array.in_rows | ((size := array.size) == 0))
    for chosen in _each_dtype(dtype, _NUMERIC):
        result = new_like(array, chosen)
        given, made = array.elements, result.elements
        with shared_out(size, size // _GRAIN) as (start, stop):
            for at in vectors(start, stop - start, min(lanes_for(source), lanes_for(chosen))):
                values = at.load(given)
                converted = values.to(chosen)
                if source.kind == "f" and chosen == WORD:  # one result for all that is out of range
                    converted = where(abs(values) < 2.0**63, converted, -(2**63))
                at.store(made, converted)
        finish(result)


def from_values(values: Any, dtype: Any, device: Any) -> None:
    _on_cpu(device)
    convert(values, dtype)


def flip(array: Any, dims: Any) -> None:
    """Of an array in rows, along one dimension."""
    listed, count = typed(dims, NativeObject).integers()
    decline((count != 1) | ~typed(array, NativeArray).in_rows | (array.size == 0))
    dim, size = wrapped(listed[0], array.ndim), array.itemsize
    outer, length = product(array.shape, 0, dim), array.shape[dim]
    inner, result = product(array.shape, dim + 1, array.ndim), new_like(array)
    step = inner * size
    block, last = length * step, array.data + (length - 1) * step
    with when(inner == 1):
        walk.move(result.data, block, size, last, block, -size, outer, length, size)
        otherwise()
        for at in span(outer):
            to, source = result.data + at * block, last + at * block
            walk.move(to, step, size, source, -step, size, length, inner, size)
    finish(result)


def _triangle(array: Any, diagonal: Any, upper: bool) -> None:
    decline((typed(array, NativeArray).ndim < 2) | ~array.in_rows | (array.size == 0))
    height, width, size = array.shape[array.ndim - 2], array.shape[array.ndim - 1], array.itemsize
    diagonal = smaller(larger(typed(diagonal, int), -height), width) + int(not upper)
    result = new_like(array)
    with shared_out(array.size // width, array.size // _GRAIN) as (start, stop):
        for row in span(start, stop):
            cut = smaller(larger(row % height + diagonal, 0), width) * size
            sides = [(row * width * size, cut), (row * width * size + cut, width * size - cut)]
            (kept, count), (blank, rest) = reversed(sides) if upper else sides
            call_c("memcpy", result.data + kept, array.data + kept, count)
            _clear(result.data + blank, rest)
    finish(result)


def tril(array: Any, diagonal: Any) -> None:
    _triangle(array, diagonal, upper=False)


def triu(array: Any, diagonal: Any) -> None:
    _triangle(array, diagonal, upper=True)
