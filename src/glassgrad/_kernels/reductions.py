"""Sums and extremes over any dims.

A sum's error grows as a pairwise sum's does, and its bits are the same on any number of threads.
"""

import math
from typing import Literal

import numpy as np

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies
from glassgrad._kernels.kernel import Kernel

_SUM, _MEAN = Kernel("reductions", "sum"), Kernel("reductions", "mean")
_EXTREMES = {which: Kernel("reductions", f"a{which}") for which in ("max", "min")}
# NumPy adds pairwise only along the innermost dim. Beyond this many terms, that shows in float32.
_LONGEST_RUNNING_SUM = 2048
# PyTorch's means start a new partial sum after this many terms.
_LONGEST_RUNNING_MEAN = 16


def sum(array: Array, dims: Shape, keepdim: bool) -> Array:
    """Add up over `dims`, in the array's own dtype."""
    if (total := _in_runs(_SUM, array, dims, keepdim)) is not None:
        return total
    if _runs_long(array, dims, _LONGEST_RUNNING_SUM):
        wide: Array = array.sum(dims, F64, keepdims=keepdim)
        return wide.astype(F32)
    return copies.aligned(array).sum(dims, array.dtype, keepdims=keepdim)


def mean(array: Array, dims: Shape, keepdim: bool) -> Array:
    """The mean over `dims`, in the array's own dtype."""
    if (found := _in_runs(_MEAN, array, dims, keepdim)) is not None:
        return found
    count = math.prod([array.shape[dim] for dim in dims])
    if _runs_long(array, dims, _LONGEST_RUNNING_MEAN):
        wide: Array = array.sum(dims, F64, keepdims=keepdim) / count
        return wide.astype(F32)
    return sum(array, dims, keepdim) / count


def extreme(which: Literal["max", "min"], array: Array, dims: Shape, keepdim: bool) -> Array:
    """The largest or the smallest over `dims`; NaN where there is one."""
    found = _in_runs(_EXTREMES[which], array, dims, keepdim)
    return getattr(array, which)(dims, keepdims=keepdim) if found is None else found


def _in_runs(kernel: Kernel, array: Array, dims: Shape, keepdim: bool) -> Array | None:
    """A kernel takes neighbouring dimensions, so others go one run of them at a time."""
    result: Array | None = kernel.on_arrays(array, dims, keepdim)
    if result is not None or len(dims) < 2 or type(array) is not np.ndarray:
        return result
    listed = sorted(range(array.ndim)[dim] for dim in dims)
    gaps = [at for at in range(1, len(listed)) if listed[at] > listed[at - 1] + 1]
    if not gaps or (part := kernel.on_arrays(array, listed[gaps[-1] :], keepdim)) is None:
        return None
    return _in_runs(kernel, part, tuple(listed[: gaps[-1]]), keepdim)


def _runs_long(array: Array, dims: Shape, most: int) -> bool:
    if array.dtype != F32 or type(array) is not np.ndarray:
        return False
    terms = math.prod([array.shape[d] for d in dims if array.strides[d] != array.itemsize])
    return terms > most and not (len(dims) == array.ndim and array.flags.forc)
