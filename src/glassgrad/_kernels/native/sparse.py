"""Products of a sparse matrix, whose entries are sorted by row, and a dense one."""

from typing import Any

from glassgrad._core.types import Array
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.vectors import lanes_of, load, splat, store, total


@inline
def _row_at(rows: Array, entry: int, count: int) -> Any:
    """The row at which one thread's share ends, and the next one's begins."""
    return 0 if entry == 0 else count if entry >= rows.size else rows[entry]


@kernel
def product(
    part: int, start: int, stop: int, out: Array, values: Array, entries: Array, dense: Array
) -> None:
    """Write every row of `out`. A row that two shares meet in belongs to the later one."""
    rows, columns, places = entries[0], entries[1], entries[2]
    count, width, lanes = out.shape[0], out.shape[1], lanes_of(out)
    first, first_row = start, _row_at(rows, start, count)
    while first > 0 and rows[first - 1] == first_row:
        first -= 1
    for row in range(first_row, _row_at(rows, stop, count)):
        end = first
        while end < rows.size and rows[end] == row:
            end += 1
        column = 0
        # Four sums at once stay in registers, and share each entry's loads.
        while width - column > 3 * lanes:
            left = width - column - 3 * lanes
            a = b = c = d = splat(out, 0)
            for entry in range(first, end):
                value, at = splat(out, values[places[entry]]), columns[entry] * width + column
                a += value * load(dense, at, lanes)
                b += value * load(dense, at + lanes, lanes)
                c += value * load(dense, at + 2 * lanes, lanes)
                d += value * load(dense, at + 3 * lanes, left)
            at = row * width + column
            store(out, at, lanes, a)
            store(out, at + lanes, lanes, b)
            store(out, at + 2 * lanes, lanes, c)
            store(out, at + 3 * lanes, left, d)
            column += 4 * lanes
        while column < width:
            left, a = width - column, splat(out, 0)
            for entry in range(first, end):
                value = splat(out, values[places[entry]])
                a += value * load(dense, columns[entry] * width + column, left)
            store(out, row * width + column, left, a)
            column += lanes
        first = end


@kernel
def sampled(
    part: int, start: int, stop: int, out: Array, entries: Array, left: Array, right: Array
) -> None:
    width = left.shape[1]
    for entry in range(start, stop):
        row, column = entries[0, entry] * width, entries[1, entry] * width
        sums = splat(out, 0)
        for at in range(0, width, lanes_of(out)):
            sums += load(left, row + at, width - at) * load(right, column + at, width - at)
        out[entries[2, entry]] = total(sums)
