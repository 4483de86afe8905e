"""The matrix product of one thread, which all the dense kernels share.

They reach it, and the routines under it, through a table of addresses: `routines(dtype)`.
So it is compiled once, and most of its callers serve float32 and float64 with the same code.

A matrix is `(address, row step, column step)`, in bytes. The right operand has a fourth entry,
the step from one panel of columns to the next. The result's rows are dense: `(address, row step)`.
"""

import functools
from typing import Any

import numpy as np

from glassgrad._kernels.native import simd
from glassgrad._kernels.native.blocks import compile_copy
from glassgrad._kernels.native.jit import inline, native
from glassgrad._kernels.native.machine import call, ceil_div, pointer_to
from glassgrad._kernels.native.tiles import compile_panel
from glassgrad._kernels.native.tuning import (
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
    VECTOR_BYTES,
    WIDE_TILE_ROWS,
)

ITEMSIZE, LANES, PANEL_COLUMNS, _MULTIPLY, _PANEL, _COPY, _DOTS = range(7)
# A packed panel, and the three tables of offsets.
_PACKED_A = DEPTH * PANEL_BYTES + 8 * (DEPTH + 2 * MOST_BLOCK_ROWS)
# Then a block of A, with room for rounding its rows up and padding them.
SCRATCH_BYTES = _PACKED_A + ROW_BLOCK_BYTES + 2 * CACHE_LINE * (MOST_BLOCK_ROWS + DEPTH)
NO_FETCH = (0, 0, 0, 0)
_PACKED_AT_ONCE = 8


@inline
def entry(table: int, index: int) -> Any:
    return pointer_to(table, table)[index]


@inline
def multiply(
    routines: int, scratch: int, sizes: Any, a: Any, b: Any, c: Any, bias: int, accumulate: int
) -> None:
    """`c = a @ b + bias`, or `c +=` that. `sizes` is (rows, columns, depth), none of them zero."""
    call(entry(routines, _MULTIPLY), (routines, scratch) + sizes + a + b + c + (bias, accumulate))


@inline
def unpacked(routines: int, b: Any) -> Any:
    """A plain matrix as a right operand."""
    return b + (b[2] * entry(routines, PANEL_COLUMNS),)


@inline
def copy_block(routines: int, sizes: Any, source: Any, target: Any, padded: int) -> None:
    call(entry(routines, _COPY), sizes + source + target + (padded,))


@inline
def _pack_tiles(source: int, step: int, size: int, deep: int, target: Any) -> None:
    """Copy `size` bytes from each of `deep` rows into `[tile, depth, the tile's rows]`."""
    address, piece, tile_bytes = target
    zeros = simd.register_of_zeros(np.float32(0))
    quick = piece <= VECTOR_BYTES
    first = 0
    while first < deep:
        at, tile, rows = 0, address + first * piece, source + first * step
        if quick and first + _PACKED_AT_ONCE <= deep:
            fetched = 0
            while at + VECTOR_BYTES <= size:
                if at >= fetched:
                    for k in range(_PACKED_AT_ONCE):
                        simd.prefetch(rows + (k + _PACKED_AT_ONCE) * step + fetched)
                    fetched += CACHE_LINE
                # Whole vectors overshoot the piece. What follows overwrites that.
                for k in range(_PACKED_AT_ONCE):
                    simd.store(tile + k * piece, simd.load(rows + k * step + at, zeros))
                at, tile = at + piece, tile + tile_bytes
        while at < size:
            for k in range(min(_PACKED_AT_ONCE, deep - first)):
                done = 0
                while done < min(piece, size - at):
                    words = (size - at - done) >> 2
                    values = simd.load_first(rows + k * step + at + done, words, zeros)
                    simd.store(tile + k * piece + done, values)
                    done += VECTOR_BYTES
            at, tile = at + piece, tile + tile_bytes
        first += _PACKED_AT_ONCE


def _multiply(
    routines: int,
    scratch: int,
    m: int,
    n: int,
    k: int,
    a: int,
    a_row: int,
    a_step: int,
    b: int,
    b_step: int,
    b_column: int,
    b_panel: int,
    c: int,
    c_row: int,
    bias: int,
    accumulate: int,
) -> None:
    itemsize, width = entry(routines, ITEMSIZE), entry(routines, PANEL_COLUMNS)
    plain = b_panel == b_column * width
    if min(m, n) <= DOT_SIDE and k >= DOT_DEPTH and a_step == b_step == itemsize and plain:
        operands = (m, n, k, a, a_row, b, b_column, c, c_row, bias, accumulate)
        call(entry(routines, _DOTS), operands)
        return

    dense = b_column == itemsize
    close = b_step <= IN_PLACE_STEP and b_step & (VECTOR_BYTES - 1) == 0
    close = close and (m <= CLOSE_ROWS or b_step <= PANEL_BYTES)
    streamed = dense and m <= IN_PLACE_ROWS and not close
    # An address may decide what is copied, but never the depth, which decides the rounding.
    in_place = dense and (m <= IN_PLACE_ROWS or (close and b & (VECTOR_BYTES - 1) == 0))
    # Blocks of even size: a short last one would pay as much for its pass over C.
    depth = ceil_div(k, ceil_div(k, STREAMS if streamed else DEPTH))
    height = min(ceil_div(ROW_BLOCK_BYTES, depth * itemsize), MOST_BLOCK_ROWS)
    height = ceil_div(m, ceil_div(m, height))

    a_depths = scratch + DEPTH * PANEL_BYTES
    a_rows = a_depths + 8 * DEPTH
    c_rows = a_rows + 8 * MOST_BLOCK_ROWS
    in_tiles = a_row == itemsize and a_step > IN_PLACE_STEP // 4
    in_tiles = in_tiles and n >= PACK_TRANSPOSED_PANELS * width and m > IN_PLACE_ROWS
    in_rows = a_step == itemsize and a_row > 0 and a_row & (CONFLICTING_STEP - 1) == 0
    in_rows = in_rows and n >= PACK_CONFLICTING_PANELS * width and m > IN_PLACE_ROWS
    step, row_step, tile_bytes = a_step, a_row, WIDE_TILE_ROWS * a_row
    if in_tiles:
        step = WIDE_TILE_ROWS * itemsize
        tile_bytes = depth * step + CACHE_LINE
    elif in_rows:
        row_step = (ceil_div(depth * itemsize, CACHE_LINE) | 1) * CACHE_LINE
        tile_bytes = WIDE_TILE_ROWS * row_step
    for i in range(depth):
        pointer_to(a_depths, i)[i] = i * step
    for i in range(height):
        tile = ceil_div(i + 1, WIDE_TILE_ROWS) - 1
        pointer_to(a_rows, i)[i] = tile * tile_bytes + (i - tile * WIDE_TILE_ROWS) * row_step
        pointer_to(c_rows, i)[i] = i * c_row

    row = first = column = source = 0
    while row < m:
        rows, deep, columns = min(height, m - row), min(depth, k - first), min(width, n - column)
        panel = (b + source, b_step)
        if not in_place or (columns * itemsize) & (VECTOR_BYTES - 1):
            panel = (scratch, ceil_div(columns * itemsize, VECTOR_BYTES) * VECTOR_BYTES)
            copy_block(routines, (deep, columns), (b + source, b_step, b_column), panel, 1)
        block, packed = a + row * a_row + first * a_step, scratch + _PACKED_A
        if in_tiles and not column:
            _pack_tiles(block, a_step, rows * itemsize, deep, (packed, step, tile_bytes))
        elif in_rows and not column:
            copy_block(routines, (rows, deep), (block, a_row, a_step), (packed, row_step), 1)
        if in_tiles or in_rows:
            block = packed
        # The first pass over A takes the tile's general loop, which prefetches it.
        warm = column or in_tiles or in_rows
        left = (rows, columns, deep, block, a_rows, a_depths, step if warm else 0)
        start = bias + column * itemsize if bias and not first else 0
        result = (c + row * c_row + column * itemsize, c_rows, start, accumulate | first)

        column += width
        source += b_panel
        if column >= n:
            column, first = 0, first + depth
            if first >= k:
                first, row = 0, row + height
            source = first * b_step
        fetch = (b + source, b_column, width, depth * itemsize)
        if dense:
            # If the rows are not aligned, their first line came with the panel before.
            fetch = (b + source + CACHE_LINE - 1, b_step, depth, PANEL_BYTES)
        call(entry(routines, _PANEL), left + panel + result + (fetch if row < m else NO_FETCH))


@inline
def _four_dots(shared: int, others: Any, depth: int, lanes: int, zero: Any) -> Any:
    zeros = simd.register_of_zeros(zero)
    s0 = s1 = s2 = s3 = zeros
    at = 0
    while depth >= lanes:
        x = simd.load(shared + at, zeros)
        s0 = simd.add(s0, simd.multiply(x, simd.load(others[0] + at, zeros)))
        s1 = simd.add(s1, simd.multiply(x, simd.load(others[1] + at, zeros)))
        s2 = simd.add(s2, simd.multiply(x, simd.load(others[2] + at, zeros)))
        s3 = simd.add(s3, simd.multiply(x, simd.load(others[3] + at, zeros)))
        at += VECTOR_BYTES
        depth -= lanes
    if depth:
        x = simd.load_first(shared + at, depth, zeros)
        s0 = simd.add(s0, simd.multiply(x, simd.load_first(others[0] + at, depth, zeros)))
        s1 = simd.add(s1, simd.multiply(x, simd.load_first(others[1] + at, depth, zeros)))
        s2 = simd.add(s2, simd.multiply(x, simd.load_first(others[2] + at, depth, zeros)))
        s3 = simd.add(s3, simd.multiply(x, simd.load_first(others[3] + at, depth, zeros)))
    return simd.total(s0), simd.total(s1), simd.total(s2), simd.total(s3)


def _compile_dots(dtype: Any) -> Any:
    """The product as dot products, for results too narrow to fill a vector."""
    zero, lanes = dtype.type(0), VECTOR_BYTES // dtype.itemsize

    def dots(
        m: int,
        n: int,
        k: int,
        a: int,
        a_row: int,
        b: int,
        b_column: int,
        c: int,
        c_row: int,
        bias: int,
        accumulate: int,
    ) -> None:
        tall = m > n
        many, many_step, few, few_step = (
            (a, a_row, b, b_column) if tall else (b, b_column, a, a_row)
        )
        first, last = 0, max(m, n) - 1
        while first <= last:
            four = (
                many + first * many_step,
                many + min(first + 1, last) * many_step,
                many + min(first + 2, last) * many_step,
                many + min(first + 3, last) * many_step,
            )
            for j in range(min(m, n)):
                sums = _four_dots(few + j * few_step, four, k, lanes, zero)
                for i in range(min(4, last + 1 - first)):
                    row, column = (first + i, j) if tall else (j, first + i)
                    result = pointer_to(c + row * c_row, zero)
                    value = sums[i] + (pointer_to(bias, zero)[column] if bias else zero)
                    result[column] = result[column] + value if accumulate else value
            first += 4

    return native(dots, f"dot_products_{dtype}")


# Machine code and tables live as long as the process: kernels hold their bare addresses.
_alive: list[object] = []


@functools.cache
def _driver() -> Any:
    return native(_multiply, "matrix_product")


@functools.cache
def panel_routine(dtype: Any, lanewise: bool) -> int:
    """The address of `tiles.compile_panel`'s routine."""
    _alive.append(routine := compile_panel(dtype, lanewise))
    return int(routine.address)


@functools.cache
def routines(dtype: Any) -> int:
    """The address of the table of sizes and routines for `dtype`."""
    driver, copy, dots = _driver(), compile_copy(dtype), _compile_dots(dtype)
    sizes = [dtype.itemsize, VECTOR_BYTES // dtype.itemsize, PANEL_BYTES // dtype.itemsize]
    addresses = [driver.address, panel_routine(dtype, False), copy.address, dots.address]
    table = np.array(sizes + addresses, np.int64)
    _alive.append((table, driver, copy, dots))
    return int(table.ctypes.data)
