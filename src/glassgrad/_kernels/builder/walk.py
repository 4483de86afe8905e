"""The one loop around every elementwise kernel: broadcasting, any strides, and threads.

An element kernel is `kernel(block)`. Its block holds a number of rows and their width, the address
of the call's words, and for each array a pointer, its stride between rows, and its step along one.
It takes whole vectors: the width is at least one, and each step is 0 or that of neighbours. The
walk brings whatever else there is through small buffers.
"""

import numpy as np

from glassgrad._kernels.builder.flow import (
    Memory,
    Stack,
    give,
    load,
    otherwise,
    repeat,
    span,
    store,
    when,
)
from glassgrad._kernels.builder.linker import Routine, call_address, call_c
from glassgrad._kernels.builder.objects import MOST_DIMS
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import Value, Variable, larger, smaller, where

MOST_ARRAYS = 16
# The words of a block, and of each array in it.
ROWS, WIDTH, WORDS, ARRAYS = range(4)
POINTER, ROW_STRIDE, STEP, FIELDS = range(4)
_BLOCK_WORDS = ARRAYS + FIELDS * MOST_ARRAYS
# The words that describe a kernel: the arrays are those that it writes, then those that it reads.
KERNEL, LANES, GRAIN, COUNT, OUTPUTS, IN_PLACE, ITEMSIZES = range(7)
DESCRIPTION_WORDS = ITEMSIZES + MOST_ARRAYS
# A dimension is its size, then the stride of each array.
DIM_WORDS = 1 + MOST_ARRAYS

# In elements: what a buffer holds, with room to pad it, and what a thread takes at a time.
_TILE, _PADDING, _CHUNK = 512, 64, 4096
# An array that is read across its rows keeps this many cache lines in use.
_CROSSWISE_WIDTH = 32


def _move(
    to: Value,
    to_row: Value,
    to_step: Value,
    source: Value,
    source_row: Value,
    source_step: Value,
    rows: Value,
    width: Value,
    itemsize: Value,
) -> None:
    with when((to_step == itemsize) & (source_step == itemsize) & (width * itemsize >= 64)):
        for row in span(rows):
            call_c("memcpy", to + row * to_row, source + row * source_row, width * itemsize)
        give(0)
    # The longer loop goes inside.
    turn = (width < 8) & (rows > width)
    pairs = ((rows, width), (to_row, to_step), (source_row, source_step))
    outer, to_row, source_row = (where(turn, b, a) for a, b in pairs)
    inner, to_step, source_step = (where(turn, a, b) for a, b in pairs)
    for size in (4, 8, 1, 2):
        with when(itemsize == size):
            for row in span(outer):
                here, there = Variable(to + row * to_row), Variable(source + row * source_row)
                for _ in span(inner):
                    store(here, load(there, np.dtype(f"u{size}")))
                    here.set(here + to_step)
                    there.set(there + source_step)
            give(0)


move = Routine(_move)


def _array(block: Memory, slot: Value) -> Memory:
    return block.from_(ARRAYS + FIELDS * slot)


def _is_direct(about: Memory, slot: Value, step: Value) -> Value:
    return (step == about[ITEMSIZES + slot]) | ((step == 0) & (slot >= about[OUTPUTS]))


@Routine
def _run_tile(
    description: Value, given: Value, row: Value, column: Value, rows: Value, width: Value
) -> None:
    """Run the kernel on a part of a block that fits the buffers."""
    about, whole, block = Memory(description), Memory(given), Stack(_BLOCK_WORDS)
    buffers, starts = Stack((_TILE + _PADDING) * MOST_ARRAYS), Stack(MOST_ARRAYS)
    count, lanes = rows * width, about[LANES]
    padding = -count & (lanes - 1)
    # The last vector of a row overlaps the one before, which an update in place cannot have.
    as_one_row = (width < lanes) | ((about[IN_PLACE] != 0) & (width & (lanes - 1) != 0))
    block[ROWS], block[WORDS] = where(as_one_row, 1, rows), whole[WORDS]
    block[WIDTH] = where(as_one_row, count + padding, width)
    for slot in span(about[COUNT]):
        source, array, size = _array(whole, slot), _array(block, slot), about[ITEMSIZES + slot]
        stride, step = source[ROW_STRIDE], source[STEP]
        start = source[POINTER] + row * stride + column * step
        is_dense = (step == size) & ((rows == 1) | (stride == width * size)) & (padding == 0)
        is_uniform = (step == 0) & ((rows == 1) | (stride == 0)) & (slot >= about[OUTPUTS])
        with when(where(as_one_row, is_dense | is_uniform, _is_direct(about, slot, step))):
            array[POINTER], array[ROW_STRIDE], array[STEP], starts[slot] = start, stride, step, 0
            otherwise()
            buffer = buffers.at((_TILE + _PADDING) * slot)
            array[POINTER], array[ROW_STRIDE], array[STEP] = buffer, width * size, size
            starts[slot] = start
            with when(slot >= about[OUTPUTS]):
                move(buffer, width * size, size, start, stride, step, rows, width, size)
                # Copies of a real element flag no NaN that the result does not have.
                with when(as_one_row & (padding != 0)):
                    move(buffer + count * size, 0, size, start, 0, 0, 1, padding, size)
    call_address(about[KERNEL], block.address)
    for slot in span(about[OUTPUTS]):
        with when(starts[slot] != 0):
            target, size = _array(whole, slot), about[ITEMSIZES + slot]
            buffer, steps = _array(block, slot)[POINTER], (target[ROW_STRIDE], target[STEP])
            move(starts[slot], *steps, buffer, width * size, size, rows, width, size)


@Routine
def _run_block(description: Value, given: Value, is_crosswise: Value) -> None:
    about, block = Memory(description), Memory(given)
    rows, width, lanes = block[ROWS], block[WIDTH], about[LANES]
    direct, done = Variable(width >= lanes), Variable(0)
    for slot in span(about[COUNT]):
        direct.set(direct & _is_direct(about, slot, _array(block, slot)[STEP]))
    with when(direct):
        done.set(where(about[IN_PLACE] != 0, width & -lanes, width))
        block[WIDTH] = done
        call_address(about[KERNEL], given)
        with when(done == width):
            give(0)
    across = smaller(width - done, where(is_crosswise != 0, _CROSSWISE_WIDTH, _TILE))
    most = _TILE // across
    down = where(most >= lanes, most & -lanes, most)
    for row in span(0, rows, down):
        for column in span(done, width, across):
            sizes = smaller(down, rows - row), smaller(across, width - column)
            _run_tile(description, given, row, column, *sizes)


def _merged(dims: Memory, order: Memory, ndim: Value, count: Value) -> tuple[Memory, Value]:
    """At least two dimensions, innermost first, joined where all arrays allow it."""
    merged, kept = Stack(MOST_DIMS * DIM_WORDS), Variable(0)
    for position in span(ndim):
        dim = dims.from_(order[position] * DIM_WORDS)
        with when(dim[0] > 1):
            last, joins = merged.from_(larger(kept - 1, 0) * DIM_WORDS), Variable(kept > 0)
            with when(joins):
                for slot in span(1, count + 1):
                    joins.set(joins & (dim[slot] == last[slot] * last[0]))
            with when(joins):
                last[0] *= dim[0]
                otherwise()
                for word in span(count + 1):
                    merged[kept * DIM_WORDS + word] = dim[word]
                kept.set(kept + 1)
    for position in span(kept, 2):
        for word in span(count + 1):
            merged[position * DIM_WORDS + word] = where(word == 0, 1, 0)
    return merged, larger(kept, 2)


def _choose_rows(dims: Memory, ndim: Value, count: Value) -> Value:
    """Put second the dimension that suits a block. Return whether an array lies across the rows."""
    chosen, is_crosswise = Variable(1), Variable(False)
    for dim in span(2, where(dims[0] * dims[DIM_WORDS] < _TILE // 4, ndim, 0)):
        chosen.set(where(dims[dim * DIM_WORDS] > dims[chosen * DIM_WORDS], dim, chosen))
    for dim in span(1, ndim):
        for slot in span(1, count + 1):
            stride = dims[dim * DIM_WORDS + slot]
            with when((stride > 0) & (stride < dims[slot])):
                chosen.set(dim)
                is_crosswise.set(True)
    with when(chosen != 1):
        for word in span(count + 1):
            first, second = DIM_WORDS + word, chosen * DIM_WORDS + word
            dims[first], dims[second] = dims[second], dims[first]
    return is_crosswise.now


def _walk(
    description: Value, words: Value, origins: Value, given: Value, order: Value, rank: Value
) -> None:
    """Run a kernel on arrays that start at `origins`. `order` lists the dims, innermost first."""
    about, starts = Memory(description), Stack(MOST_ARRAYS)
    count = about[COUNT]
    for slot in span(count):
        starts[slot] = Memory(origins)[slot]
    dims, ndim = _merged(Memory(given), Memory(order), rank, count)
    is_crosswise = _choose_rows(dims, ndim, count)
    width, rows, blocks = dims[0], dims[DIM_WORDS], Variable(1)
    for dim in span(2, ndim):
        blocks.set(blocks * dims[dim * DIM_WORDS])
    across, down, columns, bands = Variable(width), Variable(rows), Variable(1), Variable(1)
    grains = Variable(0)
    with when(width * rows * blocks >= 2 * about[GRAIN]):
        grains.set(width * rows * blocks // about[GRAIN])
        chunk = smaller(_CHUNK, about[GRAIN] // 4)
        across.set(where(width > 2 * chunk, chunk & -_PADDING, width))
        down.set(larger(chunk // across, where(is_crosswise, _TILE // _CROSSWISE_WIDTH, 1)))
        columns.set((width + across - 1) // across)
        bands.set((rows + down - 1) // down)
    with shared_out(blocks * bands * columns, grains) as (start, stop):
        block, item = Stack(_BLOCK_WORDS), Variable(start)
        with repeat() as leave:
            leave(item >= stop)
            piece, band, rest = Variable(0), Variable(0), Variable(0)
            with when(item != 0):
                piece.set(item % columns)
                band.set(item // columns % bands)
                rest.set(item // columns // bands)
            # As many items as make one block.
            along = smaller(columns - piece, stop - item)
            below = where(columns == 1, smaller(bands - band, stop - item), 1)
            row, column = band * down, piece * across
            block[ROWS] = smaller(below * down, rows - row)
            block[WIDTH], block[WORDS] = smaller(along * across, width - column), words
            for slot in span(count):
                array, step, stride = (
                    _array(block, slot),
                    dims[1 + slot],
                    dims[DIM_WORDS + 1 + slot],
                )
                array[POINTER] = starts[slot] + row * stride + column * step
                array[ROW_STRIDE], array[STEP] = stride, step
            for dim in span(2, ndim):
                outer = dims.from_(dim * DIM_WORDS)
                for slot in span(count):
                    _array(block, slot)[POINTER] += rest % outer[0] * outer[1 + slot]
                rest.set(rest // outer[0])
            _run_block(description, block.address, is_crosswise)
            item.set(item + along * below)


walk = Routine(_walk)
