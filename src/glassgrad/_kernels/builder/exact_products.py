"""Small matrix products whose sizes and strides are constants of the code, for tapes.

Each is an instruction whose block has the addresses of the result and then of each operand.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterator
from typing import NamedTuple

from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.blocks import register_lanes
from glassgrad._kernels.builder.flow import Memory, load, span, store
from glassgrad._kernels.builder.linker import Routine
from glassgrad._kernels.builder.tiles import settled
from glassgrad._kernels.builder.values import (
    Operand,
    Value,
    Variable,
    constant,
    folded,
    multiply_add,
)

# The sums that fit in sixteen registers beside their factors, and the most rows in a tile.
_SUMS, _MOST_ROWS = 12, 6


class Product(NamedTuple):
    """`c = a @ b + addend`, with strides in bytes. With no `a`, it is a row of ones.

    The rows of `c` and `addend` are dense. So are those of `b`, or else it is one dense column
    and the rows of `a` are dense. `addend` may be `c`.
    """

    dtype: NumpyDtype
    rows: int
    columns: int
    depth: int
    c_row: int
    a: tuple[int, int] | None
    b_row: int
    addend_row: int | None


@functools.lru_cache(1024)
def address_of(product: Product) -> int:
    def write(block: Value) -> None:
        words = Memory(block)
        writer = _Writer(product, *[words[position] for position in range(4)])
        size = product.dtype.itemsize
        is_dots = product.columns == 1 and product.b_row == size and product.depth > 1
        (writer.dots if is_dots and (product.a or (0, size))[1] == size else writer.tiles)()

    return Routine(write).address


def _pieces(count: int, size: int) -> Iterator[tuple[Operand, int]]:
    """The start and size of a loop's pieces, and then of the shorter one that is left."""
    whole = count - count % size
    for start in span(0, whole, size) if whole > size else [0] * (whole > 0):
        yield start, size
    if count > whole:
        yield whole, count - whole


class _Writer:
    def __init__(self, product: Product, c: Value, a: Value, b: Value, addend: Value) -> None:
        self.product, self.dtype, self.size = product, product.dtype, product.dtype.itemsize
        self.c, self.a, self.b, self.addend = c, a, b, addend

    def tiles(self) -> None:
        rows, columns = self.product.rows, self.product.columns
        lanes = min(register_lanes(self.dtype), 1 << (columns.bit_length() - 1))
        width = lanes * max(3, min(8, _SUMS // rows))
        # A last vector overlaps the one before it, which must be in the same tile.
        tail = lanes + columns % lanes if 0 < columns % width < lanes else 0
        for column, count in _pieces(columns - tail, width):
            self._columns(column, count, lanes)
        if tail:
            self._columns(columns - tail, tail, lanes)

    def _columns(self, column: Operand, count: int, lanes: int) -> None:
        offsets = [min(at, count - lanes) * self.size for at in range(0, count, lanes)]
        for row, height in _pieces(self.product.rows, min(_SUMS // len(offsets), _MOST_ROWS)):
            self._tile(row, height, column * self.size, offsets, lanes)

    def _tile(
        self, row: Operand, height: int, start: Operand, offsets: list[int], lanes: int
    ) -> None:
        product, dtype = self.product, self.dtype
        sums = [[Variable(constant(0, dtype, lanes)) for _ in offsets] for _ in range(height)]
        a_row, a_step = product.a or (0, 0)
        a, b = Variable(self.a + row * a_row), Variable(self.b + start)
        for _, steps in _pieces(product.depth, 4):
            for step in range(steps):
                right = [load(b + (step * product.b_row + at), dtype, lanes) for at in offsets]
                for at, totals in enumerate(sums):
                    left = self._left(a + (at * a_row + step * a_step), 1).spread(lanes)
                    for total, factor in zip(totals, right):
                        value = multiply_add(left, factor, total)
                        total.set(settled(value) if lanes == register_lanes(dtype) else value)
            a.set(a + steps * a_step)
            b.set(b + steps * product.b_row)
        for at, totals in enumerate(sums):
            self._store(row + at, [start + each for each in offsets], [t.now for t in totals])

    def dots(self) -> None:
        product, dtype, size = self.product, self.dtype, self.size
        a_row, depth = (product.a or (0, 0))[0], product.depth
        lanes = min(register_lanes(dtype), 1 << (depth.bit_length() - 1))
        for row, height in _pieces(product.rows, 4):
            starts = [self.a + (row + at) * a_row for at in range(height)]
            sums = [Variable(constant(0, dtype, lanes)) for _ in starts]
            for at, _ in _pieces(depth - depth % lanes, lanes):
                right = load(self.b + at * size, dtype, lanes)
                for start, total in zip(starts, sums):
                    total.set(multiply_add(self._left(start + at * size, lanes), right, total))
            for position, (start, total) in enumerate(zip(starts, sums)):
                value = folded(operator.add, total.now)
                for last in range((depth - depth % lanes) * size, depth * size, size):
                    factors = self._left(start + last, 1), load(self.b + last, dtype)
                    value = multiply_add(*factors, value)
                self._store(row + position, [0], [value])

    def _left(self, address: Value, lanes: int) -> Value:
        if self.product.a is None:
            return constant(1, self.dtype, lanes)
        return load(address, self.dtype, lanes)

    def _store(self, row: Operand, starts: list[Operand], values: list[Value]) -> None:
        if (step := self.product.addend_row) is not None:
            values = [
                value + load(self.addend + row * step + start, self.dtype, value.lanes)
                for start, value in zip(starts, values)
            ]
        for start, value in zip(starts, values):
            store(self.c + row * self.product.c_row + start, value)
