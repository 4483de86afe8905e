"""Products of a sparse matrix and a dense one.

`entries` has three rows: each entry's row, its column, and its place among the values. The
entries are sorted by row. Unlike CSR's offsets, this takes no memory for an empty row.
"""

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array
from glassgrad._kernels.scatter import plain_add_at

# In multiplications: the least that is worth SciPy's loop.
_SCIPY_WORK = 4096


def product(values: Array, entries: Array, dense: Array, count: int) -> Array:
    """The sparse matrix, which has `count` rows, times `dense`."""
    xp, shape = backend_of(dense), (count, dense.shape[1])
    work = len(values) * shape[1]
    rows, columns, places = entries
    if xp is NUMPY and work >= _SCIPY_WORK:
        from scipy.sparse import coo_array

        result: Array = coo_array((values[places], (rows, columns)), (count, len(dense))) @ dense
        return result
    result = xp.zeros(shape, dense.dtype)
    plain_add_at(result, rows, values[places][:, None] * dense[columns])
    return result


def sampled(left: Array, right: Array, entries: Array) -> Array:
    """For each entry, the dot product of its row of `left` and its column's row of `right`."""
    rows, columns, places = entries
    out: Array = backend_of(left).empty(len(rows), left.dtype)
    out[places] = (left[rows] * right[columns]).sum(1)
    return out


def sorting_order(keys: Array) -> Array:
    """The stable `argsort` of a NumPy vector of int64, none of which is negative."""
    bits = len(keys).bit_length()
    if not len(keys) or int(keys.max()).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    # NumPy has vector instructions for `sort`, and none for a stable `argsort`.
    return np.sort(keys << bits | np.arange(len(keys))) & ((1 << bits) - 1)
