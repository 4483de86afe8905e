"""Products of a sparse matrix and a dense one.

`entries` has three rows: each entry's row, its column, and its place among the values. The
entries are sorted by row. Unlike CSR's offsets, this takes no memory for an empty row.
"""

from typing import Any

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import threads
from glassgrad._kernels.copies import contiguous
from glassgrad._kernels.native import buffers, compiler

# In multiplications.
_THRESHOLD = 4096
_GRAIN = 16_384


def product(values: Array, entries: Array, dense: Array, count: int) -> Array:
    """The sparse matrix, which has `count` rows, times `dense`."""
    xp, shape = backend_of(dense), (count, dense.shape[1])
    work = len(values) * shape[1]
    if compiled := _compiled_for(dense, work):
        out = buffers.empty(shape, dense.dtype)
        operands = out, contiguous(values), contiguous(entries), contiguous(dense)
        parts = min(threads.parts_for(work, _GRAIN), len(values))
        threads.parallel_for(compiled.product, len(values), parts, *operands)
        return out
    rows, columns, places = entries
    if xp is NUMPY and work >= _THRESHOLD:
        from scipy.sparse import coo_array

        result: Array = coo_array((values[places], (rows, columns)), (count, len(dense))) @ dense
        return result
    result = xp.zeros(shape, dense.dtype)
    xp.add.at(result, rows, values[places][:, None] * dense[columns])
    return result


def sampled(left: Array, right: Array, entries: Array) -> Array:
    """For each entry, the dot product of its row of `left` and its column's row of `right`."""
    count, width = entries.shape[1], left.shape[1]
    out: Array = backend_of(left).empty(count, left.dtype)
    if compiled := _compiled_for(left, count * width):
        operands = out, contiguous(entries), contiguous(left), contiguous(right)
        parts = threads.parts_for(count * width, _GRAIN)
        threads.parallel_for(compiled.sampled, count, parts, *operands)
    else:
        rows, columns, places = entries
        out[places] = (left[rows] * right[columns]).sum(1)
    return out


def _compiled_for(dense: Array, work: int) -> Any:
    is_plain = type(dense) is np.ndarray and dense.dtype.char in "fd"
    # A few entries in a large matrix are not worth making the whole of it contiguous.
    return compiler.load("sparse") if is_plain and work >= max(_THRESHOLD, len(dense)) else None


def sorting_order(keys: Array) -> Array:
    """The stable `argsort` of a NumPy vector of int64, none of which is negative."""
    bits = len(keys).bit_length()
    if not len(keys) or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # NumPy has vector instructions for `sort`, and none for a stable `argsort`.
    return np.sort(keys << bits | np.arange(len(keys))) & ((1 << bits) - 1)


def warm_up(dtype: Any) -> None:
    entries, dense = np.zeros((3, 1), np.int64), np.zeros((1, _THRESHOLD), dtype)
    product(sampled(dense, dense, entries), entries, dense, 1)
