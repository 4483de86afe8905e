"""Rules for the forms of results that ops of several subjects share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.errors import broadcast_shape
from glassgrad._core.forms import (
    Result,
    as_first,
    as_image,
    as_operands,
    broadcast,
    columns,
    like_first,
)
from glassgrad._core.types import NumpyDtype, Shape, Shaped

BOOL, INT32, INT64 = np.dtype(np.bool_), np.dtype(np.int32), np.dtype(np.int64)


def real_part(computed: NumpyDtype) -> NumpyDtype:
    return dtypes.dtype_of(computed).to_real()._numpy


def as_complex(computed: NumpyDtype) -> NumpyDtype:
    return dtypes.dtype_of(computed).to_complex()._numpy


def scalar() -> Shape:
    return ()


def reduced_shape(shape: Shape, dims: Sequence[int], keepdim: bool) -> Shape:
    gone = {dim % len(shape) for dim in dims} if shape else set()
    return tuple(1 if d in gone else n for d, n in enumerate(shape) if keepdim or d not in gone)


def reduced(self: Shaped, dims: Shape, keepdim: bool) -> Shape:
    return reduced_shape(self.shape, dims, keepdim)


def reduced_along(self: Shaped, dim: int | Shape | None, keepdim: bool) -> Shape:
    """For one dimension or several. None is all."""
    dims = range(self.ndim) if dim is None else dim if isinstance(dim, Sequence) else (dim,)
    return reduced_shape(self.shape, dims, keepdim)


def batch_of(self: Shaped) -> Shape:
    """One value for each matrix."""
    return self.shape[:-2]


def diagonal_of(self: Shaped) -> Shape:
    """One value for each element of each matrix's diagonal."""
    return (*self.shape[:-2], min(self.shape[-2:]))


def loss_shape(operands: Sequence[Shaped], reduction: str) -> Shape:
    shape = broadcast(operands)
    return shape if reduction == "none" else ()


def loss_layout(result_shape: Shape, operands: Sequence[Shaped]) -> Shape:
    return as_operands(result_shape, operands) if result_shape else ()


# The shape of the first tensor: in rows, in its own order, as an image, and column by column.
IN_ROWS = Result(like_first)
LIKE_INPUT = Result(like_first, layout=as_first)
LIKE_IMAGE = Result(like_first, layout=as_image)
IN_COLUMNS = Result(like_first, layout=columns)
# Of an elementwise test, and of an elementwise op that makes complex numbers real.
TRUTH = Result(broadcast, BOOL, as_operands)
MAGNITUDE = Result(broadcast, real_part, as_operands)
LOSS = Result(loss_shape, layout=loss_layout)
# LAPACK's code for each matrix.
INFO = Result(batch_of, INT32)


def solution_shape(self: Shaped, other: Shaped) -> Shape:
    return (*broadcast_shape([self.shape[:-2], other.shape[:-2]]), *other.shape[-2:])


# Of a system with the matrices `self` and the right-hand sides `other`.
SOLUTION = Result(solution_shape, layout=columns)
