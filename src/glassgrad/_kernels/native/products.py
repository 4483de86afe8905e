"""Matrix products, shared among threads."""

from typing import Any

from glassgrad._kernels.native import gemm
from glassgrad._kernels.native.gemm import SCRATCH_BYTES, entry, routines
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.machine import ceil_div, data_of, row_of, size_of, stride_of
from glassgrad._kernels.native.tuning import PACK_COST, PANEL_BYTES, READ_COST, VECTOR_BYTES

__all__ = [
    "PANEL_BYTES",
    "SCRATCH_BYTES",
    "VECTOR_BYTES",
    "multiply_all",
    "pack_panels",
    "routines",
]


@inline
def _grid(batch: int, m: int, vectors: int, lanes: int, parts: int) -> Any:
    """The cheapest way to cut a product: into how many pieces by batch, rows and columns."""
    best, lowest = (1, 1, 1), -1
    for layers in range(1, min(parts, batch) + 1):
        rest = ceil_div(parts + 1, layers) - 1
        for across in range(1, min(rest, vectors) + 1):
            down = ceil_div(rest + 1, across) - 1
            rows, wide = ceil_div(m, down), ceil_div(vectors, across)
            cost = ceil_div(batch, layers) * (rows * (wide + READ_COST) + PACK_COST * wide * lanes)
            if lowest < 0 or cost < lowest:
                best, lowest = (layers, down, across), cost
    return best


@inline
def _piece(count: int, index: int, pieces: int) -> Any:
    return ceil_div(count * index, pieces), ceil_div(count * (index + 1), pieces)


@inline
def _matrix(handle: int, dim: int, layer: int) -> Any:
    return row_of(handle, layer), stride_of(handle, dim), stride_of(handle, dim + 1)


@kernel
def multiply_all(
    part: int, start: int, stop: int, table: int, scratch: int, dim: int, jobs: Any
) -> None:
    """Do one thread's share of up to three products, each given as handles (a, b, c, bias).

    `dim` is 1 if the operands have a batch dimension. `scratch` has a row for each thread.
    """
    itemsize, lanes = entry(table, gemm.ITEMSIZE), entry(table, gemm.LANES)
    mine = row_of(scratch, part)
    for job in range(3):
        a, b, c, bias = jobs[4 * job], jobs[4 * job + 1], jobs[4 * job + 2], jobs[4 * job + 3]
        if not c:
            continue
        batch, m, n = size_of(c, 0) if dim else 1, size_of(c, dim), size_of(c, dim + 1)
        vectors = ceil_div(n, lanes)
        layers, down, across = _grid(batch, m, vectors, lanes, size_of(scratch, 0))
        layer, place = divmod(part, down * across)
        band, strip = divmod(place, across)
        top, bottom = _piece(m, band, down)
        left, right = _piece(vectors, strip, across)
        left, right = left * lanes, min(right * lanes, n)
        if layer >= layers or top == bottom:
            continue
        sizes = (bottom - top, right - left, size_of(a, dim + 1))
        shift = data_of(bias) + left * itemsize if bias else 0
        first, last = _piece(batch, layer, layers)
        for i in range(first, last):
            x, y, z = _matrix(a, dim, i), _matrix(b, dim, i), _matrix(c, dim, i)
            rows = (x[0] + top * x[1], x[1], x[2])
            columns = gemm.unpacked(table, (y[0] + left * y[2], y[1], y[2]))
            block = (z[0] + top * z[1] + left * itemsize, z[1])
            gemm.multiply(table, mine, sizes, rows, columns, block, shift, 0)


@kernel
def pack_panels(part: int, start: int, stop: int, table: int, source: int, target: int) -> None:
    """Copy `source[batch, depth, columns]` into `target[batch, panel, depth, panel's columns]`."""
    width = entry(table, gemm.PANEL_COLUMNS)
    for item in range(start, stop):
        layer, panel = divmod(item, size_of(target, 1))
        address, row_step, column_step = _matrix(source, 1, layer)
        sizes = (size_of(source, 1), min(width, size_of(source, 2) - panel * width))
        block = (address + panel * width * column_step, row_step, column_step)
        packed = row_of(target, layer) + panel * stride_of(target, 1)
        gemm.copy_block(table, sizes, block, (packed, stride_of(target, 2)), 1)
