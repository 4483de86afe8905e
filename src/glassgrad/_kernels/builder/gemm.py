"""The matrix product of one thread, which all the dense kernels share.

Steps are in bytes. A product needs SCRATCH_BYTES of working memory that start on a cache line.
"""

from __future__ import annotations

import operator
from typing import NamedTuple

from glassgrad._core.dtypes import F32
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.blocks import ceil_div, copy_block, prefetch, register_lanes
from glassgrad._kernels.builder.calls import shared_routine
from glassgrad._kernels.builder.flow import (
    Memory,
    give,
    load,
    load_first,
    repeat,
    span,
    store,
    when,
)
from glassgrad._kernels.builder.lines import vectors
from glassgrad._kernels.builder.linker import REGISTER_BYTES, VECTOR_BYTES, Routine
from glassgrad._kernels.builder.tiles import panel
from glassgrad._kernels.builder.tuning import (
    CACHE_LINE,
    CLOSE_ROWS,
    CONFLICTING_STEP,
    DEPTH,
    DOT_DEPTH,
    DOT_SIDE,
    IN_PLACE_ROWS,
    IN_PLACE_STEP,
    MOST_BLOCK_ROWS,
    PACK_CONFLICTING_PANELS,
    PACK_TRANSPOSED_PANELS,
    PANEL_BYTES,
    ROW_BLOCK_BYTES,
    STREAMS,
    WIDE_TILE_ROWS,
)
from glassgrad._kernels.builder.values import (
    Operand,
    Value,
    Variable,
    as_value,
    constant,
    folded,
    larger,
    multiply_add,
    smaller,
    where,
)

# A packed panel, and the three tables of offsets.
_PACKED_A = DEPTH * PANEL_BYTES + 8 * (DEPTH + 2 * MOST_BLOCK_ROWS)
# Then a block of A, with room for rounding its rows up and padding them.
SCRATCH_BYTES = _PACKED_A + ROW_BLOCK_BYTES + 2 * CACHE_LINE * (MOST_BLOCK_ROWS + DEPTH)
_PACKED_AT_ONCE = 8


class Matrix(NamedTuple):
    """A right operand that is packed has a `panel_step`, from one panel of columns to the next."""

    address: Operand
    row_step: Operand
    column_step: Operand
    panel_step: Operand | None = None

    @property
    def transposed(self) -> Matrix:
        return Matrix(self.address, self.column_step, self.row_step)

    def from_(self, row: Operand, column: Operand = 0) -> Matrix:
        address = self.address + row * self.row_step + column * self.column_step
        return Matrix(address, self.row_step, self.column_step)


def panel_columns(dtype: NumpyDtype) -> int:
    return PANEL_BYTES // dtype.itemsize


def multiply(
    dtype: NumpyDtype,
    scratch: Operand,
    sizes: tuple[Operand, Operand, Operand],
    a: Matrix,
    b: Matrix,
    c: Matrix,
    bias: Operand = 0,
    accumulate: Operand = 0,
) -> None:
    """`c = a @ b + bias`, or `c +=` that. The rows of `c` are dense, as is `bias`.

    `sizes` is (rows, columns, depth), none of them zero.
    """
    step = b.column_step * panel_columns(dtype) if b.panel_step is None else b.panel_step
    operands = (*a[:3], *b[:3], step, *c[:2], bias, accumulate)
    _multiply(dtype)(scratch, *sizes, *operands)


def packed_bytes(dtype: NumpyDtype, depth: Operand, columns: Operand) -> Value:
    """The room that `pack` needs."""
    return ceil_div(columns, panel_columns(dtype)) * depth * PANEL_BYTES


def pack(dtype: NumpyDtype, depth: Operand, columns: Operand, b: Matrix, target: Value) -> Matrix:
    """Copy a right operand into the layout that is read fastest, and return the copy."""
    width, count = panel_columns(dtype), as_value(columns)
    step = smaller((count * dtype.itemsize + (REGISTER_BYTES - 1)) & -REGISTER_BYTES, PANEL_BYTES)
    for column in span(0, count, width):
        address, row_step, column_step, _ = b.from_(0, column)
        block = (depth, smaller(count - column, width), address, row_step, column_step)
        copy_block(dtype)(*block, target + column // width * depth * step, step, 1)
    return Matrix(target, step, dtype.itemsize, step * depth)


@Routine
def _pack_tiles(
    source: Value,
    step: Value,
    size: Value,
    deep: Value,
    target: Value,
    piece: Value,
    tile_bytes: Value,
) -> None:
    """Copy `size` bytes from each of `deep` rows into `[tile, depth, the tile's rows]`."""
    lanes = register_lanes(F32)
    for first in span(0, deep, _PACKED_AT_ONCE):
        at, tile, rows = Variable(0), Variable(target + first * piece), source + first * step
        with when((piece <= REGISTER_BYTES) & (first + _PACKED_AT_ONCE <= deep)):
            fetched = Variable(0)
            with repeat() as leave:
                leave(at + REGISTER_BYTES > size)
                with when(at >= fetched):
                    for ahead in range(_PACKED_AT_ONCE, 2 * _PACKED_AT_ONCE):
                        prefetch(rows + ahead * step + fetched)
                    fetched.set(fetched + CACHE_LINE)
                # Whole vectors overshoot the piece. What follows overwrites that.
                for row in range(_PACKED_AT_ONCE):
                    store(tile + row * piece, load(rows + row * step + at, F32, lanes))
                at.set(at + piece)
                tile.set(tile + tile_bytes)
        for start in span(at, size, piece):
            for k in span(smaller(deep - first, _PACKED_AT_ONCE)):
                for done in span(0, smaller(piece, size - start), REGISTER_BYTES):
                    words = (size - start - done) >> 2
                    values = load_first(rows + k * step + start + done, F32, lanes, words)
                    store(tile + k * piece + done, values)
            tile.set(tile + tile_bytes)


def _even_blocks(count: Value, most: Value) -> Value:
    """The size of equal blocks: a short last one would pay as much for its pass over C."""
    size = Variable(count)
    with when(count > most):
        size.set(ceil_div(count, ceil_div(count, most)))
    return size.now


@shared_routine(15)
def _multiply(
    dtype: NumpyDtype,
    scratch: Value,
    m: Value,
    n: Value,
    k: Value,
    a: Value,
    a_row: Value,
    a_step: Value,
    b: Value,
    b_step: Value,
    b_column: Value,
    b_panel: Value,
    c: Value,
    c_row: Value,
    bias: Value,
    accumulate: Value,
) -> None:
    itemsize, width, copy = dtype.itemsize, panel_columns(dtype), copy_block(dtype)
    along_sum = (a_step == itemsize) & (b_step == itemsize) & (b_panel == b_column * width)
    is_thin = ((smaller(m, n) <= DOT_SIDE) & (k >= DOT_DEPTH)) | (larger(m, n) == 1)
    with when(is_thin & along_sum):
        give(_dots(dtype)(m, n, k, a, a_row, b, b_column, c, c_row, bias, accumulate))

    dense, few = b_column == itemsize, m <= IN_PLACE_ROWS
    close = (b_step <= IN_PLACE_STEP) & (b_step & (REGISTER_BYTES - 1) == 0)
    close = close & ((m <= CLOSE_ROWS) | (b_step <= PANEL_BYTES))
    # An address may decide what is copied, but never the depth, which decides the rounding.
    in_place = dense & (few | (close & (b & (REGISTER_BYTES - 1) == 0)))
    depth = _even_blocks(k, where(dense & few & ~close, STREAMS, DEPTH))
    height = _even_blocks(m, smaller(ceil_div(ROW_BLOCK_BYTES, depth * itemsize), MOST_BLOCK_ROWS))

    in_tiles = (a_row == itemsize) & (a_step > IN_PLACE_STEP // 4)
    in_tiles = in_tiles & (n >= PACK_TRANSPOSED_PANELS * width) & ~few
    in_rows = (a_step == itemsize) & (a_row > 0) & (a_row & (CONFLICTING_STEP - 1) == 0)
    in_rows = in_rows & (n >= PACK_CONFLICTING_PANELS * width) & ~few
    step = where(in_tiles, WIDE_TILE_ROWS * itemsize, a_step)
    row_step = where(in_rows, (ceil_div(depth * itemsize, CACHE_LINE) | 1) * CACHE_LINE, a_row)
    tile_bytes = where(in_tiles, depth * step + CACHE_LINE, WIDE_TILE_ROWS * row_step)
    a_depths = Memory(scratch + DEPTH * PANEL_BYTES)
    a_rows, c_rows = a_depths.from_(DEPTH), a_depths.from_(DEPTH + MOST_BLOCK_ROWS)
    for i in span(depth):
        a_depths[i] = i * step
    for i in span(height):
        a_rows[i] = i // WIDE_TILE_ROWS * tile_bytes + i % WIDE_TILE_ROWS * row_step
        c_rows[i] = i * c_row

    row, first, column, source = map(Variable, (0, 0, 0, 0))
    with repeat() as leave:
        rows, deep = smaller(height, m - row), smaller(depth, k - first)
        columns = smaller(n - column, width)
        copied = ~in_place | (columns * itemsize & (REGISTER_BYTES - 1) != 0)
        packed_step = (columns * itemsize + (REGISTER_BYTES - 1)) & -REGISTER_BYTES
        with when(copied):
            copy(deep, columns, b + source, b_step, b_column, scratch, packed_step, 1)
        right = (where(copied, scratch, b + source), where(copied, packed_step, b_step))
        block, packed = a + row * a_row + first * a_step, scratch + _PACKED_A
        with when(in_tiles & (column == 0)):
            _pack_tiles(block, a_step, rows * itemsize, deep, packed, step, tile_bytes)
        with when(in_rows & (column == 0)):
            copy(rows, deep, block, a_row, a_step, packed, row_step, 1)
        # The first pass over A takes the tile's general loop, which prefetches it.
        known_step = where((column != 0) | in_tiles | in_rows, step, 0)
        block = where(in_tiles | in_rows, packed, block)
        left = (rows, columns, deep, block, a_rows.address, a_depths.address, known_step)
        start = where((bias != 0) & (first == 0), bias + column * itemsize, 0)
        result = (c + row * c_row + column * itemsize, c_rows.address, start, accumulate | first)

        column.set(column + width)
        source.set(source + b_panel)
        with when(column >= n):
            column.set(0)
            first.set(first + depth)
            with when(first >= k):
                first.set(0)
                row.set(row + height)
            source.set(first * b_step)
        # If dense rows are not aligned, their first line came with the panel before.
        fetch = (
            b + source + where(dense, CACHE_LINE - 1, 0),
            where(dense, b_step, b_column),
            where(row < m, where(dense, depth, width), 0),
            where(dense, PANEL_BYTES, depth * itemsize),
        )
        panel(dtype, False)(*left, *right, *result, *fetch)
        leave(row >= m)


@shared_routine(11)
def _dots(
    dtype: NumpyDtype,
    m: Value,
    n: Value,
    k: Value,
    a: Value,
    a_row: Value,
    b: Value,
    b_column: Value,
    c: Value,
    c_row: Value,
    bias: Value,
    accumulate: Value,
) -> None:
    """The product as dot products, four at a time, for results too narrow to fill a vector."""
    lanes, tall, last = VECTOR_BYTES // dtype.itemsize, m > n, larger(m, n) - 1
    many, many_step = where(tall, a, b), where(tall, a_row, b_column)
    few, few_step = where(tall, b, a), where(tall, b_column, a_row)
    for first in span(0, last + 1, 4):
        four = [Memory(many + smaller(first + i, last) * many_step, dtype) for i in range(4)]
        for j in span(smaller(m, n)):
            shared = Memory(few + j * few_step, dtype)
            sums = [Variable(constant(0, dtype, lanes)) for _ in four]
            for at in vectors(0, k, lanes):
                x = at.load(shared)
                for total, other in zip(sums, four):
                    total.set(multiply_add(x, at.load(other), total))
            for i, total in enumerate(sums):
                with when(first + i <= last):
                    row, column = where(tall, first + i, j), where(tall, j, first + i)
                    result = Memory(c + row * c_row, dtype)
                    value = Variable(folded(operator.add, total.now))
                    with when(bias != 0):
                        value.set(value + Memory(bias, dtype)[column])
                    with when(accumulate != 0):
                        value.set(value + result[column])
                    result[column] = value.now
