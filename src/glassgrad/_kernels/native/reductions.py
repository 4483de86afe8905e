"""One round of a reduction: the middle of a C-ordered (outer, length, inner) shrinks by `chunk`."""

import math
from typing import Any

from glassgrad._core.types import Array
from glassgrad._kernels.native.instructions import any_lane
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.scalars import like, maximum, minimum
from glassgrad._kernels.native.sums import sum_of
from glassgrad._kernels.native.vectors import lanes_of, largest, load, padded, splat, store


def _kernels(name: str, of_row: Any, combine: Any) -> tuple[Any, Any]:
    """The kernel for an `inner` of 1, and the kernel for any other."""

    def rows(part: int, start: int, stop: int, x: Array, out: Array, chunk: int) -> None:
        """An item is one element of `out`."""
        length, chunks = x.shape[1], out.shape[1]
        row, piece = divmod(start, chunks)
        for _ in range(start, stop):
            first = piece * chunk
            out[row, piece, 0] = of_row(x, row * length + first, min(chunk, length - first))
            row, piece = (row + 1, 0) if piece + 1 == chunks else (row, piece + 1)

    def columns(part: int, start: int, stop: int, x: Array, out: Array, chunk: int) -> None:
        """An item is one vector of `out`."""
        length, inner, chunks = x.shape[1], x.shape[2], out.shape[1]
        across = -(-inner // lanes_of(x))
        while start < stop:
            line, vector = divmod(start, across)
            block, piece = divmod(line, chunks)
            count = min(across - vector, stop - start)
            origin = (block * length + piece * chunk) * inner
            for column in range(vector * lanes_of(x), (vector + count) * lanes_of(x), lanes_of(x)):
                at, left = origin + column, inner - column
                result = load(x, at, left)
                for row in range(1, min(chunk, length - piece * chunk)):
                    result = combine(result, load(x, at + row * inner, left))
                store(out, line * inner + column, left, result)
            start += count

    return kernel(rows, name=f"{name}_rows"), kernel(columns, name=f"{name}_columns")


@inline
def _add(a: Any, b: Any) -> Any:
    return a + b


@inline
def _row_sum(x: Array, start: int, length: int) -> Any:
    return sum_of(x, start, length, ())


@inline
def _signed_peak(x: Array, start: int, length: int, sign: int) -> Any:
    """The largest of a row times `sign`, or NaN if it has one."""
    peaks = splat(x, -math.inf)
    for i in range(0, length, lanes_of(x)):
        peaks = maximum(peaks, padded(load(x, start + i, length - i) * sign, length - i, -math.inf))
    return like(x, math.nan) if any_lane(peaks != peaks) else largest(peaks)


@inline
def _row_max(x: Array, start: int, length: int) -> Any:
    return _signed_peak(x, start, length, 1)


@inline
def _row_min(x: Array, start: int, length: int) -> Any:
    return -_signed_peak(x, start, length, -1)


KERNELS = {
    "sum": _kernels("sum", _row_sum, _add),
    "max": _kernels("max", _row_max, maximum),
    "min": _kernels("min", _row_min, minimum),
}
