"""The innermost loop of every matrix product and convolution: one tile, held in registers.

    C[i, :] = (C[i, :] if accumulate else 0) + bias + sum over k of A[i, k] * B[k, :]

`A[i, k]` is at `a + a_rows[i] + a_depths[k]`, and `C[i, :]` at `c + c_rows[i]`. These tables of
offsets describe a strided matrix as well as the patches of an image, so neither is ever copied.
B is a panel: rows of whole registers, at most PANEL_BYTES wide.
"""

from __future__ import annotations

from typing import NamedTuple

from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.blocks import ceil_div, load_up_to, prefetch, register_lanes
from glassgrad._kernels.builder.calls import shared_routine
from glassgrad._kernels.builder.flow import (
    Memory,
    Stack,
    jump,
    label,
    load,
    otherwise,
    place,
    pointer,
    repeat,
    span,
    store,
    store_first,
    when,
)
from glassgrad._kernels.builder.linker import IS_ARM, IS_X86, REGISTER_BYTES
from glassgrad._kernels.builder.tuning import (
    CACHE_LINE,
    FETCH_LINES,
    NARROW_TILE_ROWS,
    PANEL_BYTES,
    PANEL_VECTORS,
    SHORT_TILE_ROWS,
    WIDE_TILE_ROWS,
)
from glassgrad._kernels.builder.values import (
    WORD,
    Operand,
    Value,
    Variable,
    as_value,
    constant,
    instruction,
    multiply_add,
    smaller,
    type_name,
    where,
)

_NARROW_UNROLL = 2


class _Tile(NamedTuple):
    rows: Value
    last_columns: Value  # How many lanes of the last vector belong to C.
    depth: Value
    a: Value
    a_rows: Memory
    a_depths: Memory
    a_step: Value  # What `a_depths` goes up by, or 0 if it is uneven.
    b: Value
    b_step: Value
    c: Value
    c_rows: Memory
    bias: Value
    accumulate: Value
    a_ahead: Value  # From this tile's rows of A to the next one's.
    fetch: Value
    fetch_step: Value


def settled(value: Value) -> Value:
    """`value`, computed and in a register before any later load. It costs no instruction."""
    if not (IS_X86 or IS_ARM):
        return value
    constraints = f"={'v' if IS_X86 else 'w'},0,~{{memory}}"
    text = f'call {value.type} asm sideeffect "", "{constraints}"({value.typed})'
    return instruction(text, value.dtype, value.lanes)


def _load_at(base: str, offset: Operand, dtype: NumpyDtype, lanes: int = 1) -> Value:
    """Read past a pointer. Unlike a sum of words, that shares one index among all the rows."""
    address = instruction(f"getelementptr i8, {base}, {as_value(offset).typed}", WORD)
    return instruction(f"load {type_name(dtype, lanes)}, ptr {address.text}, align 1", dtype, lanes)


class _TileWriter:
    """Writes the code of one shape of tile. If `lanewise`, A holds vectors and not numbers."""

    def __init__(self, dtype: NumpyDtype, tile: _Tile, height: int, vectors: int, lanewise: bool):
        self.dtype, self.lanes, self.tile = dtype, register_lanes(dtype), tile
        self.height, self.vectors, self.lanewise = height, vectors, lanewise
        # Only the main tile has the registers to spare for prefetching.
        self.prefetches = (height, vectors, lanewise) == (WIDE_TILE_ROWS, PANEL_VECTORS, False)
        self.a_rows = self._row_addresses(tile.a, tile.a_rows)
        self.a_pointers = [pointer(row) for row in self.a_rows]
        self.b = Variable(tile.b)
        bias = self._vectors_at(tile.bias)
        self.sums = [[Variable(vector) for vector in bias] for _ in range(height)]

    def write(self) -> None:
        tile, done = self.tile, constant(0)
        if self.prefetches:
            for row in self._row_addresses(tile.c, tile.c_rows):
                for offset in range(0, PANEL_BYTES, CACHE_LINE):
                    prefetch(row + offset)
            done = tile.depth - tile.depth % self.height
            self._main_loop(done)
        elif self.height > SHORT_TILE_ROWS:
            done = tile.depth & -_NARROW_UNROLL
            self._unrolled_loop(done, _NARROW_UNROLL)
        for k in span(done, tile.depth):
            self._step(tile.a_depths[k])
        with when(tile.accumulate != 0):
            self._store_rows(True)
            otherwise()
            self._store_rows(False)

    def _main_loop(self, stop: Value) -> None:
        """The usual steps of A get loops of their own, a sixth faster than one on the table."""
        after = label()
        for step in (self.dtype.itemsize, WIDE_TILE_ROWS * self.dtype.itemsize):
            with when(self.tile.a_step == step):
                self._unrolled_loop(stop, self.height, step)
                jump(after)
        self._unrolled_loop(stop, self.height)
        place(after)

    def _unrolled_loop(self, stop: Value, unroll: int, a_step: int = 0) -> None:
        tile, fetch = self.tile, Variable(self.tile.fetch)
        for k in span(0, stop * (a_step or 1), unroll * (a_step or 1)):
            for turn in range(unroll):
                self._step(offset := k + turn * a_step if a_step else tile.a_depths[k + turn])
                if self.prefetches and not a_step:
                    # One row at each step covers the next tile, whichever way A is laid out.
                    prefetch(self.a_rows[turn] + (offset + tile.a_ahead))
            if self.prefetches:
                for line in range(FETCH_LINES):
                    prefetch(fetch + line * CACHE_LINE)
                fetch.set(fetch + tile.fetch_step)

    def _step(self, offset: Value) -> None:
        right = self._vectors_at(self.b.now)
        self.b.set(self.b + self.tile.b_step)
        for row, base, sums in zip(self.a_rows, self.a_pointers, self.sums):
            if self.lanewise:
                left = self._vectors_at(row + offset)
            else:
                left = [_load_at(base, offset, self.dtype).spread(self.lanes)] * self.vectors
            for x, y, total in zip(left, right, sums):
                # Left free, LLVM hoists later loads, and spills 60 vectors on each turn.
                total.set(settled(multiply_add(x, y, total)))

    def _store_rows(self, accumulate: bool) -> None:
        """One row after another, because the rows of an image's gradient overlap."""
        tile, after = self.tile, label()
        for index, sums in enumerate(self.sums):
            if index:
                jump(after, tile.rows <= index)
            row = tile.c + tile.c_rows[index]
            for vector, total in enumerate(sums[:-1]):
                at = row + vector * REGISTER_BYTES
                store(at, total + load(at, self.dtype, self.lanes) if accumulate else total.now)
            at, last = row + (self.vectors - 1) * REGISTER_BYTES, sums[-1].now
            if accumulate:
                last = last + load_up_to(at, self.dtype, self.lanes, tile.last_columns)
            store_first(at, last, tile.last_columns)
        place(after)

    def _row_addresses(self, base: Value, table: Memory) -> list[Value]:
        """Rows that the tile lacks repeat its first."""
        return [base + table[where(self.tile.rows > row, row, 0)] for row in range(self.height)]

    def _vectors_at(self, address: Value) -> list[Value]:
        base, offsets = pointer(address), range(0, self.vectors * REGISTER_BYTES, REGISTER_BYTES)
        return [_load_at(base, offset, self.dtype, self.lanes) for offset in offsets]


def _tile_of_any_shape(dtype: NumpyDtype, tile: _Tile, vectors: Value, lanewise: bool) -> None:
    after = label()
    for width in range(PANEL_VECTORS, 0, -1):
        with when(vectors == width):
            tallest = WIDE_TILE_ROWS if width == PANEL_VECTORS else NARROW_TILE_ROWS
            for height in (1, SHORT_TILE_ROWS):
                with when(tile.rows <= height):
                    _TileWriter(dtype, tile, height, width, lanewise).write()
                    jump(after)
            _TileWriter(dtype, tile, tallest, width, lanewise).write()
            jump(after)
    place(after)


@shared_routine(17)
def panel(
    dtype: NumpyDtype,
    lanewise: bool,
    rows: Value,
    columns: Value,
    depth: Value,
    a: Value,
    a_rows: Value,
    a_depths: Value,
    a_step: Value,
    b: Value,
    b_step: Value,
    c: Value,
    c_rows: Value,
    bias: Value,
    accumulate: Value,
    fetch: Value,
    fetch_step: Value,
    fetch_rows: Value,
    fetch_bytes: Value,
) -> None:
    """Multiply any number of rows of A by one panel. A `bias` of 0 is none.

    Meanwhile prefetch `fetch_rows` rows of `fetch_bytes`, which are `fetch_step` apart.
    """
    lanes = register_lanes(dtype)
    vectors, initial = ceil_div(columns, lanes), Stack(PANEL_VECTORS * lanes, dtype)
    last_columns = columns - (vectors - 1) * lanes
    for first in span(0, columns, lanes):
        values = Variable(constant(0, dtype, lanes))
        with when(bias != 0):
            values.set(load_up_to(bias + first * dtype.itemsize, dtype, lanes, columns - first))
        store(initial.at(first), values.now)
    tallest = where(vectors == PANEL_VECTORS, WIDE_TILE_ROWS, NARROW_TILE_ROWS)
    offsets, row, fetched_rows, fetched_bytes = Memory(a_rows), *map(Variable, (0, 0, 0))
    with repeat() as leave:
        leave((rest := rows - row) <= 0)
        in_halves = (tallest < rest) & (rest <= 2 * SHORT_TILE_ROWS)
        height = where(in_halves, SHORT_TILE_ROWS, smaller(rest, tallest))
        ahead = offsets[smaller(row + height, rows - 1)] - offsets[row]
        fetching = fetched_rows < fetch_rows
        source = where(fetching, fetch + fetched_rows * fetch_step + fetched_bytes, b)
        with when(fetching):
            fetched_bytes.set(fetched_bytes + FETCH_LINES * CACHE_LINE)
            with when(fetched_bytes >= fetch_bytes):
                fetched_rows.set(fetched_rows + depth // WIDE_TILE_ROWS)
                fetched_bytes.set(0)
        left = (height, last_columns, depth, a, offsets.from_(row), Memory(a_depths), a_step)
        right = (b, b_step, c, Memory(c_rows).from_(row), initial.address, accumulate)
        tile = _Tile(*left, *right, ahead, source, where(fetching, fetch_step, 0))
        _tile_of_any_shape(dtype, tile, vectors, lanewise)
        row.set(row + height)
