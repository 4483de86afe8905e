"""Reads and writes through indices, as subscripts or along one dimension, on `picks`' loop."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder import picks
from glassgrad._kernels.builder.calls import (
    FLOATS,
    NativeObject,
    allocate_rows,
    decline,
    dtype_object,
    finish,
    own,
    require,
    same_shape,
    typed,
    wrapped,
)
from glassgrad._kernels.builder.copies import contiguous, copy_of
from glassgrad._kernels.builder.entry import code_of_dtype
from glassgrad._kernels.builder.flow import Memory, Stack, give, otherwise, span, when
from glassgrad._kernels.builder.keys import is_full_slice
from glassgrad._kernels.builder.linker import Routine
from glassgrad._kernels.builder.objects import (
    MOST_DIMS,
    NativeArray,
    call_python,
    drop,
    hold,
    known,
    none,
    product,
)
from glassgrad._kernels.builder.picks import (
    ADD,
    DIM_WORDS,
    OFFSETS,
    OTHER,
    READ,
    SIZE,
    TABLE,
    WRITE,
)
from glassgrad._kernels.builder.values import (
    BOOL,
    INT,
    WORD,
    Operand,
    Value,
    Variable,
    constant,
    is_bfloat,
    larger,
    where,
)

# The options of a call: negative indices count from the end; the result's order follows the inputs.
_FROM_END, _KEEPS_ORDER = 1, 2
_MOST_OFFSETS = 2.0**40
_RAVEL = np.ndarray.ravel


@Routine
def _descends(shape: Value, strides: Value, ndim: Value) -> None:
    """Whether the dimensions that move are nested in C order."""
    outer = Variable(1 << 62)
    for dim in span(ndim):
        with when((Memory(shape)[dim] > 1) & ((stride := Memory(strides)[dim]) != 0)):
            with when(stride >= outer):
                give(0)
            outer.set(stride)
    give(1)


@Routine
def _end(handle: Value) -> None:
    array = NativeArray(handle)
    end = Variable(array.data + array.bytes_each)
    for dim in span(array.ndim):
        end.set(end + (array.shape[dim] - 1) * array.strides[dim])
    give(end)


@Routine
def _move(
    block: Value,
    given: Value,
    ndim: Value,
    handle: Value,
    values: Value,
    number: Value,
    offsets: Value,
) -> None:
    """Write `values`, broadcast, or the `number` at that address. With neither, read."""
    table, dims, shape = NativeArray(handle), Memory(given), Stack(MOST_DIMS)
    for dim in span(ndim):
        shape[dim], dims[dim * DIM_WORDS + OTHER] = dims[dim * DIM_WORDS], 0
    with when((values | number) == 0):
        made = allocate_rows(table.dtype_object, table.bytes_each, ndim, shape.address)
        result = NativeArray(own(made))
        for dim in span(ndim):
            dims[dim * DIM_WORDS + OTHER] = result.strides[dim]
        with when(result.size > 0):
            picks.run(block, given, ndim, handle, result.data, offsets, 0)
        finish(result)
    decline(~table.is_writeable)
    for dim in span(table.ndim):
        decline((table.strides[dim] <= 0) & (table.shape[dim] > 1))
    other = Variable(number)
    with when(values != 0):
        source = NativeArray(values)
        decline(source.ndim > ndim)
        decline((source.data < _end(handle)) & (table.data < _end(values)))
        for dim in span(source.ndim):
            entry = dims.from_((dim + ndim - source.ndim) * DIM_WORDS)
            with when(source.shape[dim] != 1):
                decline(source.shape[dim] != entry[SIZE])
                entry[OTHER] = source.strides[dim]
        other.set(source.data)
    with when(product(shape, 0, ndim) > 0):
        picks.run(block, given, ndim, handle, other, offsets, 1)
    finish(table)


def _room(shape: Memory, ndim: Value) -> Memory:
    roughly = Variable(1.0)
    for dim in span(ndim):
        roughly.set(roughly * shape[dim].to(F64))
    decline(roughly > _MOST_OFFSETS)
    return picks.words(product(shape, 0, ndim) + 1)


@Routine
def _by_subscript(
    block: Value,
    handle: Value,
    values: Value,
    number: Value,
    listed: Value,
    count: Value,
    options: Value,
) -> None:
    """`listed` has an index, or 0, for each leading dimension. A mask must be the only one."""
    table, indices, picked = NativeArray(handle), Memory(listed), Stack(MOST_DIMS)
    rank, first, last, arrays = Variable(0), Variable(-1), Variable(0), Variable(0)
    mask, covered, keeps_order = Variable(0), Variable(count), options & _KEEPS_ORDER != 0
    decline((count > table.ndim) | (table.size == 0))
    for at in span(count):
        with when(indices[at] != 0):
            index = NativeArray(indices[at])
            first.set(where(first < 0, at, first))
            last.set(at)
            arrays.set(arrays + 1)
            rank.set(larger(rank, index.ndim))
            decline(index.ndim == 0)
            with when(index.bytes_each == 1):
                mask.set(index.handle)
                otherwise()
                ordered = _descends(index.shape.address, index.strides.address, index.ndim)
                decline(keeps_order & (ordered == 0))
    decline(arrays == 0)
    with when(mask != 0):
        index = NativeArray(mask, BOOL)
        decline((arrays > 1) | (count + index.ndim - 1 > table.ndim))
        for dim in span(index.ndim):
            decline(index.shape[dim] != table.shape[first + dim])
        mask.set(contiguous(index).handle)
        picked[0] = picks.count_true(NativeArray(mask).data, index.size)
        rank.set(1)
        covered.set(first + index.ndim)
        otherwise()
        for dim in span(rank):
            picked[dim] = 1
        for at in span(count):
            with when(indices[at] != 0):
                index = NativeArray(indices[at])
                for dim in span(index.ndim):
                    size, place = index.shape[dim], dim + rank - index.ndim
                    decline(
                        (size == 0) | (size != 1) & (picked[place] != 1) & (picked[place] != size)
                    )
                    picked[place] = larger(size, picked[place])
    offsets = _room(picked, rank)
    with when(mask != 0):
        strides = table.strides.at(first)
        decline(picks.offsets_of_mask(offsets.address, mask, strides, picked[0]) == 0)
        otherwise()
        for at in span(count):
            with when(indices[at] != 0):
                how = (options & _FROM_END) | where(at == first, 0, 2)
                along = indices[at], table.shape[at], table.strides[at]
                decline(picks.add_offsets(offsets.address, picked.address, rank, *along, how) == 0)
    # Indexed dimensions stay in place if they are neighbours, and otherwise come first.
    before = where(last - first + 1 == arrays, first, 0)
    dims, kept = Stack(2 * MOST_DIMS * DIM_WORDS), Variable(0)
    sizes, steps = Stack(MOST_DIMS), Stack(MOST_DIMS)
    for dim in span(table.ndim):
        is_picked = Variable((mask != 0) & (dim >= first) & (dim < covered))
        with when((mask == 0) & (dim < count)):
            is_picked.set(indices[dim] != 0)
        with when(~is_picked):
            entry = dims.from_((kept + where(kept < before, 0, rank)) * DIM_WORDS)
            entry[SIZE] = sizes[kept] = table.shape[dim]
            entry[TABLE] = steps[kept] = table.strides[dim]
            entry[OFFSETS] = 0
            kept.set(kept + 1)
    decline(kept + rank > MOST_DIMS)
    decline(keeps_order & (_descends(sizes.address, steps.address, kept) == 0))
    for dim in span(rank):
        entry = dims.from_((before + dim) * DIM_WORDS)
        entry[SIZE], entry[TABLE] = picked[dim], 0
        entry[OFFSETS] = 8 * product(picked, dim + 1, rank)
    moved = _move(block, dims.address, kept + rank, handle, values, number, offsets.address)
    finish(NativeArray(own(moved)))


@Routine
def _along(
    block: Value, handle: Value, values: Value, number: Value, listed: Value, along: Value
) -> None:
    """Each element of the index gives a place in one dimension, and keeps its own in the rest."""
    table, index, distinct = NativeArray(handle), NativeArray(listed), Stack(MOST_DIMS)
    ndim, dims = table.ndim, Stack(MOST_DIMS * DIM_WORDS)
    decline((index.ndim != ndim) | (index.size == 0))
    with when(values != 0):
        decline(~same_shape(NativeArray(values), index))
    for dim in span(ndim):
        decline((dim != along) & (index.shape[dim] > table.shape[dim]))
        distinct[dim] = where(index.strides[dim] == 0, 1, index.shape[dim])
    offsets, target = _room(distinct, ndim), (table.shape[along], table.strides[along])
    decline(picks.add_offsets(offsets.address, distinct.address, ndim, listed, *target, 0) == 0)
    for dim in span(ndim):
        entry = dims.from_(dim * DIM_WORDS)
        entry[SIZE], entry[TABLE] = index.shape[dim], where(dim == along, 0, table.strides[dim])
        entry[OFFSETS] = where(distinct[dim] == 1, 0, 8 * product(distinct, dim + 1, ndim))
    moved = _move(block, dims.address, ndim, handle, values, number, offsets.address)
    finish(NativeArray(own(moved)))


def index_array(index: Any) -> NativeArray:
    require(typed(index, NativeArray).dtype in (WORD, INT))
    checked: NativeArray = index
    return checked


def _exactly(number: Value, dtype: NumpyDtype) -> Value:
    """The address of `number` in `dtype`. One that does not fit is declined."""
    if dtype.kind == "f" or is_bfloat(dtype):
        stored = number.to(F64).to(dtype)
        largest = 2.0**128 - 2.0**120 if is_bfloat(dtype) else float(np.finfo(dtype).max)
        decline((abs(number.to(F64)) > largest) & (abs(number.to(F64)) < np.inf))
    else:
        stored = number.to(dtype)
        decline(stored.to(number.dtype) != number)
    cell = Stack(1, dtype)
    cell[0] = stored
    return cell.address


def _operands(mode: int, table: Any, values: Any = None) -> tuple[Operand, ...]:
    """The first four arguments of `_by_subscript` and `_along`."""
    dtype = typed(table, NativeArray).dtype
    # A sum in half precision is rounded once, however often its index repeats.
    require(mode != ADD or dtype in FLOATS or dtype.kind in "biu")
    block = picks.block_for(mode, dtype)
    if mode == READ:
        return block, table.handle, 0, 0
    if isinstance(values, Value):
        return block, table.handle, 0, _exactly(values, dtype)
    require(typed(values, NativeArray).dtype == dtype)
    return block, table.handle, values.handle, 0


def _subscript(operands: tuple[Operand, ...], indices: Any, options: int) -> None:
    """`indices` has arrays, and None or a full slice for the dimensions between them."""
    items, count = typed(indices, NativeObject).items()
    decline(count > MOST_DIMS)
    listed = Stack(MOST_DIMS)
    codes = [code_of_dtype(dtype_object(dtype)) for dtype in (WORD, INT, BOOL)]
    for at in span(count):
        listed[at] = 0
        with when((items[at] != none()) & ~is_full_slice(items[at])):
            index = indices.array_in(items[at])
            code = code_of_dtype(index.dtype_object)
            decline((code != codes[0]) & (code != codes[1]) & (code != codes[2]))
            listed[at] = index.handle
    for at in span(count):  # Once the GIL is released, another thread could change the list.
        hold(listed[at])
    outcome = _by_subscript(*operands, listed.address, count, options)
    for at in span(count):
        drop(listed[at])
    finish(NativeArray(own(outcome)))


def _slices(operands: tuple[Operand, ...], index: Any, dim: Value, options: int = 0) -> None:
    listed = Stack(MOST_DIMS)
    for at in span(dim):
        listed[at] = 0
    listed[dim] = index_array(index).handle
    finish(NativeArray(own(_by_subscript(*operands, listed.address, dim + 1, options))))


def _elements(mode: int, table: Any, values: Any, index: Any, dim: Any) -> None:
    operands = _operands(mode, table, values)
    finish(NativeArray(own(_along(*operands, index_array(index).handle, wrapped(dim, table.ndim)))))


def _write_slices(mode: int, table: Any, values: Any, index: Any, dim: Any) -> None:
    operands, dim = _operands(mode, table, values), wrapped(dim, table.ndim)
    decline(index_array(index).ndim != 1)
    if isinstance(values, NativeArray):
        decline(values.ndim != table.ndim)
        for other in span(table.ndim):
            decline(values.shape[other] != where(other == dim, index.shape[0], table.shape[other]))
    _slices(operands, index, dim)


def indexed(table: Any, indices: Any) -> None:
    _subscript(_operands(READ, table), indices, _FROM_END | _KEEPS_ORDER)


def put(table: Any, values: Any, indices: Any) -> None:
    _subscript(_operands(WRITE, table, values), indices, _FROM_END)


def add_at(table: Any, values: Any, indices: Any) -> None:
    _subscript(_operands(ADD, table, values), indices, _FROM_END)


def put_along(table: Any, values: Any, index: Any, dim: Any) -> None:
    _elements(WRITE, table, values, index, dim)


def add_along(table: Any, values: Any, index: Any, dim: Any) -> None:
    _elements(ADD, table, values, index, dim)


def put_slices(table: Any, values: Any, index: Any, dim: Any) -> None:
    _write_slices(WRITE, table, values, index, dim)


def add_to_slices(table: Any, values: Any, index: Any, dim: Any) -> None:
    _write_slices(ADD, table, values, index, dim)


def gather(table: Any, index: Any, dim: Any) -> None:
    _elements(READ, table, None, index, dim)


def index_select(table: Any, index: Any, dim: Any) -> None:
    _slices(_operands(READ, table), index, wrapped(dim, table.ndim))


def embedding(table: Any, index: Any, padding_idx: Any, scale_grad_by_freq: Any) -> None:
    _slices(_operands(READ, table), index, constant(0))


def take(table: Any, index: Any) -> None:
    decline(~typed(table, NativeArray).in_rows)
    flat = NativeArray(own(call_python(known("ravel", _RAVEL), table.handle)), table.dtype)
    _slices(_operands(READ, flat), index, constant(0), _FROM_END)


def masked_select(table: Any, mask: Any) -> None:
    require(typed(mask, NativeArray).dtype == BOOL)
    listed = Stack(1)
    listed[0] = mask.handle
    finish(NativeArray(own(_by_subscript(*_operands(READ, table), listed.address, 1, 0))))


def scatter(table: Any, index: Any, values: Any, dim: Any) -> None:
    put_along(copy_of(typed(table, NativeArray)), values, index, dim)


def scatter_add(table: Any, index: Any, values: Any, dim: Any) -> None:
    add_along(copy_of(typed(table, NativeArray)), values, index, dim)


def index_copy(table: Any, index: Any, values: Any, dim: Any) -> None:
    put_slices(copy_of(typed(table, NativeArray)), values, index, dim)


def index_add(table: Any, index: Any, values: Any, dim: Any) -> None:
    add_to_slices(copy_of(typed(table, NativeArray)), values, index, dim)
