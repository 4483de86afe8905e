"""The ops on the parts of a sparse matrix. `_kernels/sparse.py` describes `by_row`.

`by_column` is the same for the transposed matrix. Only the formulas read it.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.devices import NUMPY
from glassgrad._core.forms import Result, like_first
from glassgrad._core.types import Array, Backend, Index
from glassgrad._kernels import sparse as kernels
from glassgrad._kernels.kernel import Kernel
from glassgrad._table.declare import MATCHING, MULTILINEAR, op, sample
from glassgrad._table.shapes import INT64


def _sample_entries() -> tuple[Any, Any]:
    """Of a 3 by 4 matrix, with an empty row and a repeated entry."""
    by_row = np.array([[0, 0, 2, 2, 2], [3, 1, 0, 1, 1], [1, 4, 0, 2, 3]])
    return by_row, by_row[[1, 0, 2]][:, [2, 1, 3, 4, 0]].copy()


@op(
    None,
    form=Result(like_first, INT64),
    public=False,
    samples=lambda rng: [sample(rng.integers(3, size=5))],
)
def sorting_order(xp: Backend, self: Index) -> Array:
    """The positions that sort a vector of indices, with equal ones left in their order."""
    return kernels.sorting_order(self) if xp is NUMPY else xp.argsort(self, kind="stable")


@op(
    "SparseAddmmBackward0",
    self=lambda ops, grad, dense, by_row, by_column: ops.sampled_product(
        grad, dense, by_row, by_column
    ),
    dense=lambda ops, grad, self, dense_shape, by_row, by_column: ops.sparse_product(
        self, grad, by_column, by_row, dense_shape[0]
    ),
    form=lambda dense, count: (count, dense.shape[1]),
    jvp=MULTILINEAR,
    promote=MATCHING,
    accepts="iufc",
    kernel=Kernel("sparse", "product"),
    public=False,
    samples=lambda rng: [sample((5,), (4, 2), *_sample_entries(), count=3)],
)
def sparse_product(
    xp: Backend, self: Array, dense: Array, by_row: Index, by_column: Index | None, count: int
) -> Array:
    """The matrix of `count` rows whose entries have the values `self`, times `dense`."""
    return kernels.product(self, by_row, dense, count)


@op(
    "SparseSampledAddmmBackward0",
    self=lambda ops, grad, other, self_shape, by_row, by_column: ops.sparse_product(
        grad, other, by_row, by_column, self_shape[0]
    ),
    other=lambda ops, grad, self, other_shape, by_row, by_column: ops.sparse_product(
        grad, self, by_column, by_row, other_shape[0]
    ),
    form=lambda by_row: (by_row.shape[1],),
    jvp=MULTILINEAR,
    promote=MATCHING,
    accepts="iufc",
    kernel=Kernel("sparse", "sampled"),
    public=False,
    samples=lambda rng: [sample((3, 2), (4, 2), *_sample_entries())],
)
def sampled_product(
    xp: Backend, self: Array, other: Array, by_row: Index, by_column: Index | None
) -> Array:
    """The elements of `self @ other.T` at a sparse matrix's entries."""
    return kernels.sampled(self, other, by_row)
