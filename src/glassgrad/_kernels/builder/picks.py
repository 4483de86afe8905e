"""The one loop around every read and write through indices.

Indices first become *offsets*, in bytes, into the *table* that they pick from. So all are checked
before anything is written, and nothing can change them afterwards. The loop then moves elements
between the table and the *other* array: the result of a read, or the values of a write.
"""

from __future__ import annotations

import numpy as np

from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.calls import scratch, shared_routine
from glassgrad._kernels.builder.flow import Memory, Stack, give, load, otherwise, span, store, when
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine, call_address
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    BOOL,
    BYTE,
    INT,
    WORD,
    Operand,
    Value,
    Variable,
    any_lane,
    constant,
    folded,
    larger,
    smaller,
    where,
)

READ, WRITE, ADD = range(3)
# The words of a dimension: its size, and the stride of the table, the other array and the offsets.
SIZE, TABLE, OTHER, OFFSETS, DIM_WORDS = range(5)
_GRAIN, _WIDE, _ON_STACK = 1 << 14, 16, 1024


def words(count: Value) -> Memory:
    """Room for `count` words, until the function ends."""
    address = Variable(Stack(_ON_STACK).address)
    with when(count > _ON_STACK):
        address.set(scratch(8 * count))
    return Memory(address.now)


def row_start(
    row: Value, data: Value, shape: Memory, strides: Memory, outer_dims: Operand
) -> Value:
    """The address of a row, counted in C order through the first `outer_dims` dimensions."""
    start, rest = Variable(data), Variable(row)
    for back in span(1, outer_dims):
        dim = outer_dims - back
        start.set(start + rest % shape[dim] * strides[dim])
        rest.set(rest // shape[dim])
    with when(constant(0) + outer_dims > 0):
        start.set(start + rest * strides[0])
    return start.now


@Routine
def add_offsets(
    offsets: Value, shape: Value, ndim: Value, handle: Value, size: Value, stride: Value, how: Value
) -> None:
    """Broadcast an index to `shape`, and give whether it is within `size`.

    The first bit of `how` counts negative indices from the end. The second adds to the offsets.
    """
    index, sizes, steps = NativeArray(handle), Memory(shape), Stack(MOST_DIMS)
    count, lanes = product(sizes, 0, ndim), lanes_for(WORD)
    turn, kept = where(how & 1 != 0, size, 0), -(how >> 1)
    with when(index.in_rows & (index.size == count) & (index.bytes_each == 8) & (kept == 0)):
        outside = Variable(constant(0, BOOL, lanes))
        for at in vectors(0, count, lanes):
            place = at.load(index.elements)
            place = where(place < 0, place + turn, place)
            outside.set(outside | (place < 0) | (place >= size))
            at.store(Memory(offsets), place * stride)
        give(~any_lane(outside.now))
    for dim in span(ndim):
        own, steps[dim] = dim - ndim + index.ndim, 0
        with when(own >= 0):
            steps[dim] = where(index.shape[own] == 1, 0, index.strides[own])
    width, step, is_long = sizes[ndim - 1], steps[ndim - 1], index.bytes_each == 8
    for row in span(count // width):
        start = row_start(row, index.data, sizes, steps, ndim - 1)
        line = Memory(offsets).from_(row * width)
        for column in span(width):
            given = Variable(load(start + column * step, INT).to(WORD))
            with when(is_long):
                given.set(load(start + column * step))
            place = where(given < 0, given + turn, given)
            with when((place < 0) | (place >= size)):
                give(0)
            line[column] = (line[column] & kept) + place * stride
    give(1)


@Routine
def count_true(data: Value, size: Value) -> None:
    lanes = lanes_for(INT)
    total = Variable(constant(0, WORD, lanes))
    for at in vectors(0, size, lanes):
        total.set(total + at.load(Memory(data, BOOL)).to(WORD))
    give(folded(lambda a, b: a + b, total.now))


@Routine
def offsets_of_mask(offsets: Value, handle: Value, strides: Value, count: Value) -> None:
    """For the `count` true elements of a mask in C order. It uses one more word than that."""
    mask, found = NativeArray(handle, BYTE), Variable(0)
    last = mask.ndim - 1
    width, step = mask.shape[last], Memory(strides)[last]
    for row in span(product(mask.shape, 0, last)):
        start = row_start(row, constant(0), mask.shape, Memory(strides), last)
        line, offset = mask.elements.from_(row * width), Variable(start)
        for column in span(width):
            Memory(offsets)[found] = offset
            found.set(found + (line[column] != 0).to(WORD))
            offset.set(offset + step)
            with when(found > count):  # Another thread is writing to the mask.
                give(0)
    give(found == count)


@Routine
def _merge(merged: Value, given: Value, ndim: Value) -> None:
    """List the dimensions innermost first, joined where possible. Give their number."""
    dims, kept = Memory(merged), Variable(0)
    for back in span(ndim):
        dim = Memory(given).from_((ndim - 1 - back) * DIM_WORDS)
        with when(dim[SIZE] > 1):
            last, joins = dims.from_(larger(kept - 1, 0) * DIM_WORDS), Variable(kept > 0)
            with when(joins):
                for field in span(TABLE, DIM_WORDS):
                    joins.set(joins & (dim[field] == last[field] * last[SIZE]))
            with when(joins):
                last[SIZE] *= dim[SIZE]
                otherwise()
                for field in span(DIM_WORDS):
                    dims[kept * DIM_WORDS + field] = dim[field]
                kept.set(kept + 1)
    for word in span(kept * DIM_WORDS, 2 * DIM_WORDS):
        dims[word] = where(word % DIM_WORDS == SIZE, 1, 0)
    give(larger(kept, 1))


def _transfer(mode: int, dtype: NumpyDtype, table: Value, other: Value, lanes: int = 1) -> None:
    if mode == READ:
        store(other, load(table, dtype, lanes))
    elif mode == WRITE:
        store(table, load(other, dtype, lanes))
    else:
        held, term = load(table, dtype, lanes), load(other, dtype, lanes)
        store(table, held | term if dtype == BOOL else held + term)


@shared_routine(6)
def _block(
    mode: int,
    dtype: NumpyDtype,
    given: Value,
    table: Value,
    other: Value,
    offsets: Value,
    lowest: Value,
    limit: Value,
) -> None:
    """Two dimensions. Of whole rows, only those with an offset from `lowest` to `limit` move."""
    width, table_step, other_step, offsets_step = (Memory(given)[at] for at in range(DIM_WORDS))
    rows, *strides = (Memory(given)[DIM_WORDS + at] for at in range(DIM_WORDS))
    size, lanes = dtype.itemsize, lanes_for(dtype)
    is_dense = (table_step == size) & (other_step == size) & (width >= lanes)
    # The last vector of a row overlaps the one before, which a sum cannot have.
    whole = where(is_dense, width & -lanes if mode == ADD else width, 0)
    for row in span(rows):
        here, there, picks = (
            Variable(start + row * stride)
            for start, stride in zip((table, other, offsets), strides)
        )
        with when(offsets_step == 0):
            with when(((offset := load(picks)) >= lowest) & (offset < limit)):
                start = here + offset
                for column in span(0, whole, lanes):
                    at = smaller(column, whole - lanes) * size
                    _transfer(mode, dtype, start + at, there + at, lanes)
                for column in span(whole, width):
                    _transfer(mode, dtype, start + column * table_step, there + column * other_step)
            otherwise()
            for _ in span(width):
                _transfer(mode, dtype, here + load(picks), there)
                here.set(here + table_step)
                there.set(there + other_step)
                picks.set(picks + offsets_step)


def block_for(mode: int, dtype: NumpyDtype) -> Value:
    """The address of the inner loops. Dtypes of one size share those that only move bits."""
    return _block(mode, dtype if mode == ADD else np.dtype(f"u{dtype.itemsize}")).value


@Routine
def run(
    block: Value,
    given: Value,
    rank: Value,
    handle: Value,
    other: Value,
    offsets: Value,
    writes: Value,
) -> None:
    """Run `block` on all the dimensions. An element is written by one thread, in index order."""
    table, dims, total = NativeArray(handle), Stack(MOST_DIMS * DIM_WORDS), Variable(1)
    ndim = _merge(dims.address, given, rank)
    for dim in span(ndim):
        total.set(total * dims[dim * DIM_WORDS])
    outermost = (ndim - 1) * DIM_WORDS
    # Writes that may meet are shared by where they land if they are rows, or else not at all.
    may_meet = (writes != 0) & (dims[outermost + TABLE] == 0)
    has_rows = (dims[OFFSETS] == 0) & (dims[SIZE] >= _WIDE) & (dims[TABLE] != 0)
    is_serial = (writes != 0) & (~table.in_rows | (may_meet & ~has_rows))
    grains = where(is_serial, 0, total // _GRAIN)
    by_offset, origin = may_meet & (grains > 1), table.data
    pieces = where(by_offset, table.size * table.bytes_each, dims[outermost])
    with shared_out(pieces, grains) as (start, stop):
        own, blocks = Stack(MOST_DIMS * DIM_WORDS), Variable(1)
        for word in span(larger(ndim, 2) * DIM_WORDS):
            own[word] = dims[word]
        own[outermost] = where(by_offset, dims[outermost], stop - start)
        first = where(by_offset, 0, start)
        for dim in span(2, ndim):
            blocks.set(blocks * own[dim * DIM_WORDS])
        for item in span(blocks):
            starts = [
                Variable(base + first * own[outermost + field])
                for field, base in enumerate((origin, other, offsets), TABLE)
            ]
            rest = Variable(item)
            for dim in span(2, ndim):
                outer = own.from_(dim * DIM_WORDS)
                for field, address in enumerate(starts, TABLE):
                    address.set(address + rest % outer[SIZE] * outer[field])
                rest.set(rest // outer[SIZE])
            bounds = where(by_offset, start, -(1 << 62)), where(by_offset, stop, 1 << 62)
            call_address(block, own.address, *starts, *bounds)
