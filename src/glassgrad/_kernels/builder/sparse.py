"""Products of a sparse matrix and a dense one. `_kernels/sparse.py` describes the entries."""

from __future__ import annotations

import operator
from typing import Any

from glassgrad._kernels.builder.calls import (
    decline,
    finish,
    new_shaped,
    require,
    require_floats,
    typed,
)
from glassgrad._kernels.builder.copies import contiguous
from glassgrad._kernels.builder.flow import Memory, give, repeat, span
from glassgrad._kernels.builder.lines import Place, lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine
from glassgrad._kernels.builder.objects import NativeArray
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    WORD,
    Value,
    Variable,
    any_lane,
    constant,
    folded,
    multiply_add,
    smaller,
    where,
)

# In multiplications.
_GRAIN = 16_384
# So many sums at once stay in registers, and share each entry's loads.
_SUMS = 4


@Routine
def _strays(indices: Value, count: Value, bound: Value) -> None:
    """Whether any of the indices is outside `range(bound)`."""
    signs = Variable(constant(0, WORD, lanes_for(WORD)))
    for at in vectors(0, count, signs.lanes):
        index = at.load(Memory(indices))
        signs.set(signs | index | (bound - 1 - index))
    give(any_lane(signs < 0))


def _entries(entries: Any, height: Value, dense: NativeArray) -> tuple[list[Memory], Value]:
    """Their rows, columns and places, all in range, and their number."""
    require(typed(entries, NativeArray).dtype == WORD)
    decline((entries.ndim != 2) | (dense.ndim != 2))
    count = entries.shape[1]
    decline((entries.shape[0] != 3) | (count == 0) | (dense.size == 0) | (height <= 0))
    # A few entries in a large matrix are not worth making the whole of it contiguous.
    decline(~dense.in_rows & (count * dense.shape[1] < dense.shape[0]))
    listed = contiguous(entries).elements
    fields = [listed.from_(field * count) for field in range(3)]
    for field, bound in zip(fields, (height, dense.shape[0], count)):
        decline(_strays(field.address, count, bound) != 0)
    return fields, count


def product(values: Any, dense: Any, entries: Any, by_column: Any, height: Any) -> None:
    """Threads share the entries. A row that two shares meet in belongs to the later one."""
    dtype, height = require_floats(values, typed(dense, NativeArray)), typed(height, int)
    (rows, columns, places), count = _entries(entries, height, dense)
    decline(values.size != count)
    factors, source = contiguous(values).elements, contiguous(dense).elements
    width, lanes = dense.shape[1], lanes_for(dtype)
    out = new_shaped(dtype, height, width)

    def row_at(entry: Value) -> Value:
        return where(entry == 0, 0, where(entry >= count, height, rows[smaller(entry, count - 1)]))

    def write(row: Value, first: Value, end: Value, column: Value, sums: int) -> None:
        starts = [column + vector * lanes for vector in range(sums)]
        spots = [Place(at, at, width - at if at is starts[-1] else None, lanes) for at in starts]
        totals = [Variable(constant(0, dtype, lanes)) for _ in spots]
        for entry in span(first, end):
            factor, other = factors[places[entry]], source.from_(columns[entry] * width)
            for at, total in zip(spots, totals):
                total.set(multiply_add(factor, at.load(other), total.now))
        for at, total in zip(spots, totals):
            at.store(out.elements.from_(row * width), total.now)

    with shared_out(count, count * width // _GRAIN) as (start, stop):
        end, first_row = Variable(start), row_at(start)
        with repeat() as leave:
            leave(end == 0)
            leave(rows[end - 1] != first_row)
            end.set(end - 1)
        for row in span(first_row, row_at(stop)):
            first, column = end.now, Variable(0)
            with repeat() as leave:
                leave(end >= count)
                leave(rows[end] != row)
                end.set(end + 1)
            for sums in (_SUMS, 1):
                with repeat() as leave:
                    leave(width - column <= (sums - 1) * lanes)
                    write(row, first, end.now, column.now, sums)
                    column.set(column + sums * lanes)
    finish(out)


def sampled(left: Any, right: Any, entries: Any, by_column: Any) -> None:
    dtype = require_floats(left, typed(right, NativeArray))
    decline(left.ndim != 2)
    (rows, columns, places), count = _entries(entries, left.shape[0], right)
    width, lanes = left.shape[1], lanes_for(dtype)
    decline((right.shape[1] != width) | (~left.in_rows & (count * width < left.shape[0])))
    a, b, out = contiguous(left).elements, contiguous(right).elements, new_shaped(dtype, count)
    with shared_out(count, count * width // _GRAIN) as (start, stop):
        for entry in span(start, stop):
            row, column = a.from_(rows[entry] * width), b.from_(columns[entry] * width)
            total = Variable(constant(0, dtype, lanes))
            for at in vectors(0, width, lanes):
                total.set(multiply_add(at.load(row), at.load(column), total.now))
            out.elements[places[entry]] = folded(operator.add, total.now)
    finish(out)
