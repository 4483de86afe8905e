"""The innermost loop of every matrix product and convolution: one tile, held in registers.

    C[i, :] = (C[i, :] if accumulate else 0) + bias + sum over k of A[i, k] * B[k, :]

`A[i, k]` is at `a + a_rows[i] + a_depths[k]`, and `C[i, :]` at `c + c_rows[i]`. These tables of
offsets describe a strided matrix as well as the patches of an image, so neither is ever copied.
B is a panel: rows of whole vectors, at most PANEL_BYTES wide.
"""

from typing import Any, NamedTuple

from numba.core import cgutils, types

from glassgrad._kernels.native.jit import WORD, intrinsic, native
from glassgrad._kernels.native.machine import ceil_div, on_stack, pointer_to
from glassgrad._kernels.native.simd import Lanes, load_first, register_of_zeros, store
from glassgrad._kernels.native.tuning import (
    CACHE_LINE,
    FETCH_LINES,
    FREE_MASKS,
    NARROW_TILE_ROWS,
    PANEL_BYTES,
    PANEL_VECTORS,
    SHORT_TILE_ROWS,
    VECTOR_BYTES,
    WIDE_TILE_ROWS,
)

_NARROW_UNROLL = 2
_NO_BIAS = (0,) * (PANEL_BYTES // 8)


class _Tile(NamedTuple):
    """A tile's arguments, as LLVM values."""

    rows: Any
    last_columns: Any  # How many lanes of the last vector belong to C.
    depth: Any
    a: Any
    a_rows: Any
    a_depths: Any
    a_step: Any  # What `a_depths` goes up by, or 0 if it is uneven.
    b: Any
    b_step: Any
    c: Any
    c_rows: Any
    bias: Any
    accumulate: Any
    a_ahead: Any  # From this tile's rows of A to the next one's.
    fetch: Any
    fetch_step: Any


class _TileWriter:
    """Writes the code of one shape of tile. If `lanewise`, A holds vectors and not numbers."""

    def __init__(self, lanes: Lanes, tile: _Tile, height: int, vectors: int, lanewise: bool):
        self.lanes, self.builder, self.tile = lanes, lanes.builder, tile
        self.height, self.vectors, self.lanewise = height, vectors, lanewise
        # Only the main tile has the registers to spare for prefetching.
        self.prefetches = (height, vectors, lanewise) == (WIDE_TILE_ROWS, PANEL_VECTORS, False)
        self.a_rows = self._row_addresses(tile.a, tile.a_rows)
        self.b = self._variable(lanes.offset(tile.b, 0))
        bias = self._vectors_at(tile.bias)
        self.sums = [[self._variable(vector) for vector in bias] for _ in range(height)]

    def write(self) -> None:
        lanes, builder, tile = self.lanes, self.builder, self.tile
        done = WORD(0)
        if self.prefetches:
            for row in self._row_addresses(tile.c, tile.c_rows):
                for offset in range(0, PANEL_BYTES, CACHE_LINE):
                    lanes.prefetch(lanes.offset(row, offset))
            done = self._main_loop()
        elif self.height > SHORT_TILE_ROWS:
            done = self._unrolled_loop(_NARROW_UNROLL)
        with lanes.loop(done, tile.depth) as k:
            self._step(k)
        with builder.if_else(cgutils.is_not_null(builder, tile.accumulate)) as branches:
            for accumulate, branch in zip((True, False), branches):
                with branch:
                    self._finish(accumulate)

    def _main_loop(self) -> Any:
        """The usual steps of A get loops of their own, a sixth faster than one on the table."""
        builder, tile, itemsize = self.builder, self.tile, self.lanes.itemsize
        stop = self._whole_turns(self.height)
        general, after = builder.append_basic_block("any"), builder.append_basic_block("done")
        by_step = builder.switch(tile.a_step, general)
        for step in (itemsize, WIDE_TILE_ROWS * itemsize, 0):
            block = builder.append_basic_block("even") if step else general
            if step:
                by_step.add_case(step, block)
            builder.position_at_end(block)
            self._unrolled_loop(self.height, step)
            builder.branch(after)
        builder.position_at_end(after)
        return stop

    def _whole_turns(self, unroll: int) -> Any:
        return self.builder.sub(self.tile.depth, self.builder.urem(self.tile.depth, WORD(unroll)))

    def _unrolled_loop(self, unroll: int, a_step: int = 0) -> Any:
        lanes, builder, tile = self.lanes, self.builder, self.tile
        stop = self._whole_turns(unroll)
        fetch = self._variable(lanes.offset(tile.fetch, 0))
        with lanes.loop(WORD(0), stop, unroll) as k:
            for turn in range(unroll):
                offset = self._step(builder.add(k, WORD(turn)), a_step)
                if self.prefetches and not a_step:
                    # One row at each step covers the next tile, whichever way A is laid out.
                    ahead = builder.add(offset, tile.a_ahead)
                    lanes.prefetch(lanes.offset(self.a_rows[turn], ahead))
            if self.prefetches:
                source = builder.load(fetch)
                for line in range(FETCH_LINES):
                    lanes.prefetch(lanes.offset(source, line * CACHE_LINE))
                builder.store(lanes.offset(source, tile.fetch_step), fetch)
        return stop

    def _step(self, k: Any, a_step: int = 0) -> Any:
        lanes, builder = self.lanes, self.builder
        offset = builder.mul(k, WORD(a_step)) if a_step else self._entry(self.tile.a_depths, k)
        b = builder.load(self.b)
        right = self._vectors_at(b)
        builder.store(lanes.offset(b, self.tile.b_step), self.b)
        for row, sums in zip(self.a_rows, self.sums):
            a = lanes.offset(row, offset)
            left = self._vectors_at(a) if self.lanewise else [lanes.broadcast(a)] * self.vectors
            for x, y, total in zip(left, right, sums):
                # Left free, LLVM hoists later loads, and spills 60 vectors on each turn.
                builder.store(lanes.settled(lanes.multiply_add(x, y, builder.load(total))), total)
        return offset

    def _finish(self, accumulate: bool) -> None:
        builder, tile = self.builder, self.tile
        mask = self.lanes.first(tile.last_columns)
        if FREE_MASKS:
            self._store_rows(accumulate, mask)
            return
        whole = builder.icmp_signed("==", tile.last_columns, WORD(self.lanes.count))
        with builder.if_else(whole) as branches:
            for last_mask, branch in zip((None, mask), branches):
                with branch:
                    self._store_rows(accumulate, last_mask)

    def _store_rows(self, accumulate: bool, last_mask: Any) -> None:
        """One row after another, because the rows of an image's gradient overlap."""
        lanes, builder, tile = self.lanes, self.builder, self.tile
        after = builder.append_basic_block("stored")
        for index, sums in enumerate(self.sums):
            present = builder.append_basic_block("row")
            builder.cbranch(builder.icmp_signed("<", WORD(index), tile.rows), present, after)
            builder.position_at_end(present)
            row = lanes.offset(tile.c, self._entry(tile.c_rows, WORD(index)))
            for vector, total in enumerate(sums):
                address = lanes.offset(row, vector * VECTOR_BYTES)
                mask = last_mask if vector == self.vectors - 1 else None
                value = builder.load(total)
                if accumulate:
                    value = builder.fadd(value, lanes.load(address, mask))
                lanes.store(address, value, mask)
        builder.branch(after)
        builder.position_at_end(after)

    def _row_addresses(self, base: Any, table: Any) -> list[Any]:
        """Rows that the tile lacks repeat its first."""
        builder = self.builder
        rows = (WORD(row) for row in range(self.height))
        kept = (
            builder.select(builder.icmp_signed("<", i, self.tile.rows), i, WORD(0)) for i in rows
        )
        return [self.lanes.offset(base, self._entry(table, row)) for row in kept]

    def _entry(self, table: Any, index: Any) -> Any:
        return self.builder.load(self.builder.gep(self.lanes.pointer(table, WORD), [index]))

    def _vectors_at(self, address: Any) -> list[Any]:
        offsets = range(0, self.vectors * VECTOR_BYTES, VECTOR_BYTES)
        return [self.lanes.load(self.lanes.offset(address, offset)) for offset in offsets]

    def _variable(self, value: Any) -> Any:
        return cgutils.alloca_once_value(self.builder, value)


def _tile_of_any_shape(lanewise: bool) -> Any:
    @intrinsic
    def run_tile(_: Any, zero: Any, vectors: Any, arguments: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
            lanes, tile = Lanes(builder, zero), _Tile(*cgutils.unpack_tuple(builder, args[2]))
            after = builder.append_basic_block("tile.after")
            by_width = builder.switch(args[1], after)
            for width in range(1, PANEL_VECTORS + 1):
                by_width.add_case(width, block := builder.append_basic_block("width"))
                builder.position_at_end(block)
                tallest = WIDE_TILE_ROWS if width == PANEL_VECTORS else NARROW_TILE_ROWS
                for height in (1, SHORT_TILE_ROWS, tallest):
                    with builder.if_then(builder.icmp_signed("<=", tile.rows, WORD(height))):
                        _TileWriter(lanes, tile, height, width, lanewise).write()
                        builder.branch(after)
                builder.branch(after)
            builder.position_at_end(after)

        words = types.UniTuple(types.int64, len(_Tile._fields))
        return types.none(zero, types.int64, words), write

    return run_tile


def compile_panel(dtype: Any, lanewise: bool) -> Any:
    """The routine that multiplies any number of rows of A by one panel.

    Meanwhile it prefetches `fetch_rows` rows of `fetch_bytes`, which are `fetch_step` apart.
    """
    zero, lanes = dtype.type(0), VECTOR_BYTES // dtype.itemsize
    run_tile = _tile_of_any_shape(lanewise)

    def panel(
        rows: int,
        columns: int,
        depth: int,
        a: int,
        a_rows: int,
        a_depths: int,
        a_step: int,
        b: int,
        b_step: int,
        c: int,
        c_rows: int,
        bias: int,
        accumulate: int,
        fetch: int,
        fetch_step: int,
        fetch_rows: int,
        fetch_bytes: int,
    ) -> None:
        vectors = ceil_div(columns, lanes)
        last_columns = columns - (vectors - 1) * lanes
        initial = on_stack(_NO_BIAS)
        if bias:
            for i in range(vectors):
                at = i * VECTOR_BYTES
                values = load_first(bias + at, columns - i * lanes, register_of_zeros(zero))
                store(initial + at, values)
        tallest = WIDE_TILE_ROWS if vectors == PANEL_VECTORS else NARROW_TILE_ROWS
        offsets = pointer_to(a_rows, rows)
        row = fetched_rows = fetched_bytes = 0
        while row < rows:
            height = min(rows - row, tallest)
            if tallest < rows - row <= 2 * SHORT_TILE_ROWS:
                height = SHORT_TILE_ROWS
            ahead = offsets[min(row + height, rows - 1)] - offsets[row]
            source, source_step = b, 0
            if fetched_rows < fetch_rows:
                source, source_step = fetch + fetched_rows * fetch_step + fetched_bytes, fetch_step
                fetched_bytes += FETCH_LINES * CACHE_LINE
                if fetched_bytes >= fetch_bytes:
                    fetched_rows, fetched_bytes = fetched_rows + depth // WIDE_TILE_ROWS, 0
            left = (height, last_columns, depth, a, a_rows + 8 * row, a_depths, a_step)
            right = (b, b_step, c, c_rows + 8 * row, initial, accumulate)
            run_tile(zero, vectors, left + right + (ahead, source, source_step))
            row += height

    return native(panel, f"{'lanewise' if lanewise else 'matrix'}_tiles_{dtype}")
