"""One round of a sum: the middle axis of a C-ordered (outer, length, inner) shrinks by `chunk`."""

from glassgrad._core.types import Array
from glassgrad._kernels.compiled.jit import kernel
from glassgrad._kernels.compiled.sums import sum_of
from glassgrad._kernels.compiled.vectors import lanes_of, load, splat, store


@kernel
def sum_rows(part: int, start: int, stop: int, x: Array, out: Array, chunk: int) -> None:
    """Where `inner` is 1. An item is one element of `out`."""
    length, chunks = x.shape[1], out.shape[1]
    row, piece = divmod(start, chunks)
    for _ in range(start, stop):
        first = piece * chunk
        out[row, piece, 0] = sum_of(x, row * length + first, min(chunk, length - first), ())
        row, piece = (row + 1, 0) if piece + 1 == chunks else (row, piece + 1)


@kernel
def sum_columns(part: int, start: int, stop: int, x: Array, out: Array, chunk: int) -> None:
    """An item is one vector of `out`."""
    length, inner, chunks = x.shape[1], x.shape[2], out.shape[1]
    across = -(-inner // lanes_of(x))
    while start < stop:
        line, vector = divmod(start, across)
        block, piece = divmod(line, chunks)
        count = min(across - vector, stop - start)
        origin = (block * length + piece * chunk) * inner
        for column in range(vector * lanes_of(x), (vector + count) * lanes_of(x), lanes_of(x)):
            subtotal = splat(x, 0)
            for row in range(min(chunk, length - piece * chunk)):
                subtotal += load(x, origin + row * inner + column, inner - column)
            store(out, line * inner + column, inner - column, subtotal)
        start += count
