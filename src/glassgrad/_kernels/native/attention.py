"""Attention, one head and one block of queries at a time.

The scores are held transposed, `[key, query]`. A row of them is then one long vector, and the
softmax needs no sum across lanes. Arrays are `[batch, head, position, feature]`, of any strides,
and arrive as handles. `lowest` is the most negative number of their dtype.
"""

import math
from typing import Any

from glassgrad._kernels.native import gemm, scalars, simd
from glassgrad._kernels.native.gemm import entry, routines
from glassgrad._kernels.native.instructions import by_width
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.machine import (
    ceil_div,
    clear,
    data_of,
    pointer_to,
    row_of,
    size_of,
    stride_of,
)
from glassgrad._kernels.native.tuning import CACHE_LINE, PANEL_BYTES, QUERIES

__all__ = ["QUERIES", "attend", "attend_backward", "routines"]

_MOST_PREFETCHED = 32 << 10
_row_of_zeros = simd.zeros_of(QUERIES)


@inline
def _rows(handle: int, head: Any, first: int) -> Any:
    """One head's matrix, from position `first`."""
    address = data_of(handle) + head[0] * stride_of(handle, 0) + head[1] * stride_of(handle, 1)
    return address + first * stride_of(handle, 2), stride_of(handle, 2), stride_of(handle, 3)


@inline
def _prefetch(handles: Any, head: Any) -> None:
    """Ask for a short head's rows all at once. They lie apart, so the processor would not."""
    for handle in handles:
        address, step, itemsize = _rows(handle, head, 0)
        rows, row_bytes = size_of(handle, 2), size_of(handle, 3) * itemsize
        for row in range(rows if rows * row_bytes <= _MOST_PREFETCHED else 0):
            for at in range(0, row_bytes, CACHE_LINE):
                simd.prefetch(address + row * step + at)


@inline
def _transpose(table: int, matrix: Any, queries: int, columns: int, target: int) -> None:
    """Copy `matrix[query, column]` to `[column, query]`, with zeros for absent queries."""
    step = QUERIES * entry(table, gemm.ITEMSIZE)
    if queries < QUERIES:
        clear(target, columns * step)
    source = (matrix[0], matrix[2], matrix[1])
    gemm.copy_block(table, (columns, queries), source, (target, step), 0)


@inline
def _scale_rows(address: int, count: int, step: int, factors: Any) -> None:
    for _ in range(count):
        simd.store(address, simd.multiply(simd.load(address, factors), factors))
        address += step


@inline
def _softmax(scores: int, keys: int, step: int, visible: int, lowest: Any) -> None:
    """In place, down each column. Query `q` of the block sees the keys up to `visible + q`."""
    zeros = _row_of_zeros(lowest)
    top, hidden = simd.full_like(zeros, lowest), simd.full_like(zeros, -math.inf)
    for key in range(keys):
        row = simd.load(scores + key * step, zeros)
        if key > visible:
            row = simd.keep_from(key - visible, row, hidden)
            simd.store(scores + key * step, row)
        top = simd.larger(top, row)
    for key in range(keys):
        simd.store(scores + key * step, simd.subtract(simd.load(scores + key * step, zeros), top))
    values = pointer_to(scores, lowest)
    for i in range(keys * QUERIES):
        # Weights this small change no sum, and products that underflow are very slow.
        values[i] = scalars.bounded_exp(values[i], by_width(lowest, -60.0, -600.0))
    total, ones = zeros, simd.full_like(zeros, 1)
    for key in range(keys):
        total = simd.add(total, simd.load(scores + key * step, zeros))
    # The sum is at least 1, unless the query sees no key. Then its weights stay zero.
    _scale_rows(scores, keys, step, simd.divide(ones, simd.larger(total, ones)))


@inline
def _weights(table: int, work: Any, operands: Any, settings: Any, head: Any, first: int) -> Any:
    """Leave a block's attention weights in `scores`. Return the numbers of its queries and keys."""
    scratch, flipped, scores = work
    query, key, _, mask = operands
    causal, scale, lowest = settings
    itemsize, features = entry(table, gemm.ITEMSIZE), size_of(query, 3)
    step = QUERIES * itemsize
    queries, keys = min(QUERIES, size_of(query, 2) - first), size_of(key, 2)
    if causal:
        keys = min(keys, first + queries)
    _transpose(table, _rows(query, head, first), queries, features, flipped)
    _scale_rows(flipped, features, step, simd.full_like(_row_of_zeros(lowest), scale))
    if mask:
        _transpose(table, _rows(mask, head, first), queries, keys, scores)
    right = (flipped, step, itemsize, PANEL_BYTES)
    sizes = (keys, QUERIES, features)
    gemm.multiply(table, scratch, sizes, _rows(key, head, 0), right, (scores, step), 0, mask)
    _softmax(scores, keys, step, first if causal else keys, lowest)
    return queries, keys


@inline
def _product(table: int, scratch: int, sizes: Any, a: Any, b: Any, c: Any, accumulate: int) -> None:
    gemm.multiply(table, scratch, sizes, a, gemm.unpacked(table, b), (c[0], c[1]), 0, accumulate)


@kernel
def attend(
    part: int, start: int, stop: int, table: int, operands: Any, settings: Any, arrays: Any
) -> None:
    query, key, value, _ = operands
    output, scratches, transposes, tiles = arrays
    itemsize, blocks = entry(table, gemm.ITEMSIZE), ceil_div(size_of(query, 2), QUERIES)
    scratch, scores = row_of(scratches, part), row_of(tiles, part)
    work = (scratch, row_of(transposes, part), scores)
    for item in range(start, stop):
        index, block = divmod(item, blocks)
        head, first = divmod(index, size_of(query, 1)), block * QUERIES
        if not block:
            _prefetch((query, key, value), head)
        queries, keys = _weights(table, work, operands, settings, head, first)
        sizes, by_query = (queries, size_of(value, 3), keys), (scores, itemsize, QUERIES * itemsize)
        result = _rows(output, head, first)
        _product(table, scratch, sizes, by_query, _rows(value, head, 0), result, 0)


@inline
def _softmax_backward(weights: int, grads: int, keys: int, step: int, scale: Any) -> None:
    zeros = _row_of_zeros(scale)
    mean, factor = zeros, simd.full_like(zeros, scale)
    for key in range(keys):
        weight, grad = simd.load(weights + key * step, zeros), simd.load(grads + key * step, zeros)
        mean = simd.add(mean, simd.multiply(weight, grad))
    for key in range(keys):
        weight, grad = simd.load(weights + key * step, zeros), simd.load(grads + key * step, zeros)
        change = simd.multiply(simd.multiply(weight, factor), simd.subtract(grad, mean))
        simd.store(grads + key * step, change)


@kernel
def attend_backward(
    part: int, start: int, stop: int, table: int, operands: Any, settings: Any, arrays: Any
) -> None:
    """The weights are computed again: saving them would take memory quadratic in the length."""
    query, key, value, _ = operands
    grad, grad_query, grad_key, grad_value, scratches, transposes, tiles = arrays
    itemsize, features, width = entry(table, gemm.ITEMSIZE), size_of(key, 3), size_of(value, 3)
    scratch, flipped, weights = (
        row_of(scratches, part),
        row_of(transposes, part),
        row_of(tiles, part),
    )
    step, changes = QUERIES * itemsize, weights + stride_of(tiles, 1)
    for item in range(start, stop):
        head = divmod(item, size_of(query, 1))
        _prefetch((query, key, value, grad), head)
        into_key, into_value = _rows(grad_key, head, 0), _rows(grad_value, head, 0)
        # The last block sees the most keys, so it goes first and the others add to its results.
        blocks = ceil_div(size_of(query, 2), QUERIES)
        for done in range(blocks):
            first = (blocks - 1 - done) * QUERIES
            work = (scratch, flipped, weights)
            queries, keys = _weights(table, work, operands, settings, head, first)
            if not done:
                for unseen in range(keys, size_of(key, 2)):
                    clear(into_key[0] + unseen * into_key[1], features * itemsize)
                    clear(into_value[0] + unseen * into_value[1], width * itemsize)
            incoming, by_key = _rows(grad, head, first), (weights, step, itemsize)
            _product(table, scratch, (keys, width, queries), by_key, incoming, into_value, done)

            _transpose(table, incoming, queries, width, flipped)
            by_key, right = (changes, step, itemsize), (flipped, step, itemsize)
            _product(
                table, scratch, (keys, QUERIES, width), _rows(value, head, 0), right, by_key, 0
            )
            _softmax_backward(weights, changes, keys, step, settings[1])

            asking, by_query = _rows(query, head, first), (changes, itemsize, step)
            _product(table, scratch, (keys, features, queries), by_key, asking, into_key, done)
            sizes, into_query = (queries, features, keys), _rows(grad_query, head, first)
            _product(table, scratch, sizes, by_query, _rows(key, head, 0), into_query, 0)
