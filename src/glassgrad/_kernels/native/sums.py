"""Sums along a row, for the kernels that need one."""

from typing import Any

from glassgrad._core.types import Array
from glassgrad._kernels.native.jit import inline
from glassgrad._kernels.native.vectors import lanes_of, load, padded, splat, total

# Rounding error grows with the length of a running sum, so long rows are added up in blocks.
_BLOCK = 1024


def summing(term: Any) -> Any:
    """Make `add_up(array, start, length, extra)`, the sum of `term(array, at, left, *extra)`.

    `term` gives the vector at the flat position `at`, of which `left` lanes or more are in the row.
    """
    term = inline(term)

    def add_up(array: Array, start: int, length: int, extra: Any) -> Any:
        result = splat(array, 0)
        at, stop = start, start + length
        while at < stop:
            subtotal, end = splat(array, 0), min(at + _BLOCK, stop)
            while at < end:
                subtotal += padded(term(array, at, stop - at, *extra), stop - at, 0)
                at += lanes_of(array)
            result += subtotal
        return total(result)

    add_up.__qualname__ = f"{term.__name__}.add_up"
    return inline(add_up)


@summing
def sum_of(array: Array, at: int, left: int) -> Any:
    return load(array, at, left)


@summing
def sum_of_products(array: Array, at: int, left: int, other: Array) -> Any:
    return load(array, at, left) * load(other, at, left)
