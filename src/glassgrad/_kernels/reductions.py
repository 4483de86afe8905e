"""Sums and extremes over any dims.

A sum's error grows as a pairwise sum's does, and its bits are the same on any number of threads.
"""

import functools
import itertools
import math
from typing import Any, Literal

import numpy as np

from glassgrad._core import layout
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies, threads
from glassgrad._kernels.native import buffers, compiler, walks
from glassgrad._kernels.native.walks import FLOAT32, FLOAT64, THRESHOLD

_ROW_CHUNK = 8192
_COLUMN_CHUNK = 32
_CACHE_LINE = 64
# NumPy adds pairwise only along the innermost dim. Beyond this many terms, that shows in float32.
_LONGEST_RUNNING_SUM = 2048
# PyTorch's means start a new partial sum after this many terms.
_LONGEST_RUNNING_MEAN = 16


def sum(array: Array, dims: Shape, keepdim: bool) -> Array:
    """Add up over `dims`, in the array's own dtype."""
    if array.size > _LONGEST_RUNNING_SUM:
        if walks.is_large(array) and (compiled := compiler.load("reductions")):
            return _reduce(compiled.KERNELS["sum"], array, tuple(dims), keepdim)
        if array.dtype == FLOAT32 and type(array) is np.ndarray and _runs_long(array, dims):
            total: Array = array.sum(dims, FLOAT64, keepdims=keepdim).astype(FLOAT32)
            return total
    return copies.aligned(array).sum(dims, array.dtype, keepdims=keepdim)


def mean(array: Array, dims: Shape, keepdim: bool) -> Array:
    """The mean over `dims`, in the array's own dtype."""
    count = math.prod([array.shape[dim] for dim in dims])
    if count > _LONGEST_RUNNING_MEAN and array.dtype == FLOAT32 and type(array) is np.ndarray:
        is_compiled = walks.is_large(array) and compiler.available()
        if not is_compiled and _runs_long(array, dims, _LONGEST_RUNNING_MEAN):
            wide: Array = array.sum(dims, FLOAT64, keepdims=keepdim) / count
            return wide.astype(FLOAT32)
    return sum(array, dims, keepdim) / count


def extreme(which: Literal["max", "min"], array: Array, dims: Shape, keepdim: bool) -> Array:
    """The largest or the smallest over `dims`; NaN where there is one."""
    if walks.is_large(array) and (compiled := compiler.load("reductions")):
        return _reduce(compiled.KERNELS[which], array, tuple(dims), keepdim)
    found: Array = getattr(array, which)(dims, keepdims=keepdim)
    return found


def _runs_long(array: Array, dims: Shape, most: int = _LONGEST_RUNNING_SUM) -> bool:
    terms = 1
    for dim in dims:
        if array.strides[dim] != array.itemsize:
            terms *= array.shape[dim]
    return terms > most and not (len(dims) == array.ndim and array.flags.forc)


def _reduce(kernels: tuple[Any, Any], array: Array, dims: Shape, keepdim: bool) -> Array:
    order, rounds, kept, back, shape = _plan(array.shape, array.strides, dims, keepdim)
    partial = copies.contiguous(array.transpose(order))
    result = buffers.empty(shape, array.dtype)
    for index, (outer, length, inner, chunk) in enumerate(rounds, 1):
        source = partial.reshape(outer, length, inner)
        smaller = (outer, -(-length // chunk), inner)
        if index == len(rounds) and back is None:
            partial = result.reshape(smaller)
        else:
            partial = buffers.empty(smaller, array.dtype)
        kernel = kernels[inner > 1]
        items = outer * smaller[1] * -(-inner * array.itemsize // _CACHE_LINE)
        parts = threads.parts_for(source.size, walks.GRAIN)
        threads.parallel_for(kernel, items, parts, source, partial, chunk)
    if back is not None or not rounds:
        arranged = partial.reshape(kept).transpose(back or range(len(kept)))
        copies.copy_into(result.reshape(arranged.shape), arranged)
    return result


@functools.lru_cache(maxsize=1024)
def _plan(shape: Shape, strides: Shape, dims: Shape, keepdim: bool) -> tuple[Any, ...]:
    """How to reduce an array.

    That is the dims in memory order; each round's (outer, length, inner, chunk); the shape that is
    left; the permutation that restores its order, if any; and the result's shape.
    """
    reduced = {range(len(shape))[dim] for dim in dims}
    order = layout.memory_order(shape, strides)
    rounds = []
    outer, inner = math.prod(shape), 1
    wide = [dim for dim in reversed(order) if shape[dim] > 1]
    for is_reduced, group in itertools.groupby(wide, reduced.__contains__):
        length = math.prod(shape[dim] for dim in group)
        outer //= length
        chunk = _ROW_CHUNK if inner == 1 else _COLUMN_CHUNK
        while is_reduced and length > 1:
            rounds.append((outer, length, inner, chunk))
            length = -(-length // chunk)
        inner *= length
    left = [dim for dim in reversed(wide) if dim not in reduced]
    back = None if left == sorted(left) else tuple(left.index(dim) for dim in sorted(left))
    sizes = [1 if d in reduced else n for d, n in enumerate(shape) if keepdim or d not in reduced]
    return order, rounds, tuple(shape[dim] for dim in left), back, tuple(sizes)


def warm_up(dtype: Any) -> None:
    array = np.zeros((THRESHOLD, 2), dtype)
    for dims in ((0,), (1,)):
        sum(array, dims, False)
        extreme("max", array, dims, False)
        extreme("min", array, dims, False)
