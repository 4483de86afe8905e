"""Work along one dimension, written once for rows and for columns.

An array is seen as `(outer, length, inner)`, and a line runs along `length`. With an `inner` of 1
a line's elements are neighbours, and fill vectors. Otherwise each lane has a line of its own.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.flow import (
    Memory,
    Stack,
    load_first,
    otherwise,
    span,
    store,
    store_first,
    when,
)
from glassgrad._kernels.builder.linker import VECTOR_BYTES
from glassgrad._kernels.builder.objects import NativeArray, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    Operand,
    Value,
    Variable,
    as_value,
    first_lanes,
    folded,
    smaller,
    where,
)

# A thread takes this many neighbouring columns at a time.
_BAND = 256


def lanes_for(dtype: NumpyDtype) -> int:
    return VECTOR_BYTES // max(4, dtype.itemsize)


@dataclass
class Place:
    """One vector's worth of a line. `count` is how many lanes are in use, or None for all."""

    offset: Value
    position: Value  # along the line, of the first lane
    count: Value | None
    lanes: int

    def load(self, memory: Memory, offset: Operand | None = None) -> Value:
        """Unused lanes are zero."""
        at = self.offset if offset is None else offset
        if self.count is None:
            return memory.vector(at, self.lanes)
        return load_first(memory.at(at), memory.dtype, self.lanes, self.count)

    def store(self, memory: Memory, value: Value, offset: Operand | None = None) -> None:
        address = memory.at(self.offset if offset is None else offset)
        if self.count is None:
            store(address, value.spread(self.lanes))
        else:
            store_first(address, value.spread(self.lanes), self.count)

    def padded(self, value: Value, fill: Operand) -> Value:
        return (
            value if self.count is None else where(first_lanes(self.count, self.lanes), value, fill)
        )


def vectors(first: Operand, length: Value, lanes: int) -> Iterator[Place]:
    """The places of `length` neighbours. The body is written twice: the last one is partial."""
    whole = length & -lanes
    for position in span(0, whole, lanes):
        yield Place(first + position, position, None, lanes)
    with when(whole < length):
        yield Place(first + whole, whole, length - whole, lanes)


@dataclass
class Line:
    first: Value
    length: Value
    index: Value  # of its own element, in an array that has one for each line
    lanes: int
    # For columns: the step along them, and how many there are.
    step: Value | None = None
    count: Value | None = None

    def __iter__(self) -> Iterator[Place]:
        if self.step is None:
            yield from vectors(self.first, self.length, self.lanes)
        else:
            for position in span(self.length):
                yield Place(self.first + position * self.step, position, self.count, self.lanes)

    @property
    def is_row(self) -> bool:
        return self.step is None

    def reduce(
        self,
        combine: Callable[[Value, Value], Value],
        identity: Value,
        term: Callable[[Place], Value],
    ) -> Value:
        total = Variable(identity.spread(self.lanes))
        for place in self:
            value = term(place)
            total.set(combine(total.now, place.padded(value, identity) if self.is_row else value))
        return folded(combine, total.now) if self.is_row else total.now

    def get(self, memory: Memory) -> Value:
        """The line's own element."""
        if self.is_row:
            return memory[self.index]
        return Place(self.index, self.index, self.count, self.lanes).load(memory)

    def put(self, memory: Memory, value: Value) -> None:
        if self.is_row:
            memory[self.index] = value
        else:
            Place(self.index, self.index, self.count, self.lanes).store(memory, value)


@dataclass
class Lines:
    """The steps are in elements."""

    outer: Value
    length: Value
    inner: Value
    outer_step: Value
    step: Value

    @classmethod
    def along(cls, array: NativeArray, first: Operand, stop: Operand) -> Lines:
        """Of an array in C order, with the dimensions from `first` to `stop` as one."""
        length, inner = product(array.shape, first, stop), product(array.shape, stop, array.ndim)
        return cls(product(array.shape, 0, first), length, inner, length * inner, inner)

    def each(self, dtype: NumpyDtype, grain: int, piece: Value | None = None) -> Iterator[Line]:
        """The lines, on threads that each have `grain` elements or more.

        With `piece`, each is cut into lines of that length, and their own elements lie as
        `(outer, pieces, inner)`. The body is written twice, and may not decline.
        """
        lanes, inner = lanes_for(dtype), self.inner
        piece = self.length if piece is None else piece
        pieces, bands = (self.length + piece - 1) // piece, (inner + _BAND - 1) // _BAND
        grains = self.outer * self.length * inner // grain
        with shared_out(self.outer * pieces * bands, grains) as (start, stop):
            for item in span(start, stop):
                row, part, band = Variable(item), Variable(0), Variable(0)
                with when(pieces * bands > 1):
                    band.set(item % bands)
                    part.set(item // bands % pieces)
                    row.set(item // bands // pieces)
                first = row * self.outer_step + part * piece * self.step
                length, index = (
                    smaller(piece, self.length - part * piece),
                    (row * pieces + part) * inner,
                )
                with when(inner == 1):
                    yield Line(first, length, index, lanes)
                    otherwise()
                    for column in span(band * _BAND, smaller(band * _BAND + _BAND, inner), lanes):
                        count = as_value(inner - column)
                        yield Line(first + column, length, index + column, lanes, self.step, count)

    def are_short_rows(self, dtype: NumpyDtype) -> Value:
        lanes = lanes_for(dtype)
        return (self.inner == 1) & (self.length <= 3 * lanes // 4) & (self.outer >= lanes)

    def each_turned(self, source: Memory, grain: int) -> Iterator[tuple[Line, Memory]]:
        """Short rows as the columns of a copy, so that each lane has one."""
        lanes, length = lanes_for(source.dtype), self.length
        with shared_out(self.outer, self.outer * length // grain) as (start, stop):
            turned = Stack(_BAND * lanes, source.dtype)
            for first in span(start, stop, _BAND):
                rows = smaller(stop - first, _BAND)
                for position in span(length):
                    for row in span(rows):
                        at = (first + row) * self.outer_step + position
                        turned[position * _BAND + row] = source[at]
                for row in span(0, rows, lanes):
                    yield Line(row, length, first + row, lanes, as_value(_BAND), rows - row), turned
