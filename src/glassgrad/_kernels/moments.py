"""Means that deviations are taken from, and sums of squared deviations.

Both come in double precision. Equal values have exactly their own mean, and no spread.
"""

import math

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.dtypes import F64
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import reductions


def wide_mean(array: Array, dims: Shape) -> Array:
    """The mean over `dims`, which stay with size 1."""
    count = math.prod([array.shape[dim] for dim in dims])
    wide = np.promote_types(array.dtype, F64)
    if array.dtype != wide:
        mean: Array = array.sum(dims, wide, keepdims=True) / count
        return mean
    # There is no wider type, so the mean of the deviations corrects the first sum's rounding.
    xp, rough = backend_of(array), reductions.sum(array, dims, True) / count
    error = reductions.sum(array - rough, dims, True) / count
    return xp.where(xp.isfinite(error), rough + error, rough)


def squared_deviations(array: Array, dims: Shape) -> Array:
    """The sum of |x - mean|² over `dims`, which stay with size 1."""
    return _sum_of_squares(array - wide_mean(array, dims), dims)


def _sum_of_squares(deviations: Array, dims: Shape) -> Array:
    if deviations.dtype.kind == "c":
        return reductions.sum((deviations * deviations.conj()).real, dims, True)
    deviations *= deviations
    return reductions.sum(deviations, dims, True)
