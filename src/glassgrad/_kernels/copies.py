"""Copies between layouts, and accumulation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import threads
from glassgrad._kernels.native import buffers, compiler, walks
from glassgrad._kernels.native.walks import THRESHOLD

# A copy moves bits, so the float kernels serve every dtype of their width.
_FLOAT_OF_SIZE = {dtype.itemsize: dtype for dtype in walks.FLOATS}


def copy(array: Array) -> Array:
    """A C-ordered copy."""
    if array.size < THRESHOLD or type(array) is not np.ndarray:
        return array.copy(order="C")
    result = buffers.empty(array.shape, array.dtype)
    copy_into(result, array)
    return result


def contiguous(array: Array) -> Array:
    """`array` itself if it is C-ordered, else a copy that is."""
    return array if array.flags.c_contiguous else copy(array)


def aligned(array: Array) -> Array:
    """`array`, or a copy with the same strides if its elements straddle their natural places.

    NumPy would add such an array up in other pieces, or copy it into another layout for BLAS.
    Either changes the rounding.
    """
    if type(array) is not np.ndarray or array.flags.aligned:
        return array
    result = filled(NUMPY, array.shape, layout.element_strides(array), None, array.dtype)
    result[...] = array
    return result


def copy_into(target: Array, source: Array) -> None:
    """Broadcast and cast `source` into `target`, which it may overlap."""
    if target.size >= THRESHOLD and _alike(target, source):
        dtype = _FLOAT_OF_SIZE.get(target.itemsize)
        if dtype is not None and (compiled := compiler.load("copies")):
            if walks.launch(compiled.copying(dtype), (source,), (), dtype, target) is not None:
                return
    target[...] = source


def add_into(target: Array, source: Array) -> None:
    """Add `source` to `target`, in place."""
    if walks.is_large(target) and _alike(target, source) and (compiled := compiler.load("copies")):
        kernel = compiled.adding(target.dtype)
        if walks.launch(kernel, (target, source), (), target.dtype, target) is not None:
            return
    target += source


def add_rows(target: Array, rows: Array, values: Array) -> None:
    """Add `values[i]` to `target[rows[i]]`, for a matrix `target`. Repeated rows accumulate."""
    width = target.shape[1]
    rows = rows.reshape(-1).astype(np.int64, copy=False)
    values = values.reshape(rows.size, width)
    xp = backend_of(target)
    if xp is not NUMPY or not target.flags.c_contiguous:
        xp.add.at(target, rows, values)
        return
    if rows.size:
        # Checked first, because a row that is far out of range wraps around when it is multiplied.
        least, most, count = int(rows.min()), int(rows.max()), len(target)
        if least < -count or most >= count:
            wrong = most if most >= count else least
            raise IndexError(f"index {wrong} is out of bounds for dimension 0 with size {count}")
        if least < 0:
            rows = np.where(rows < 0, rows + count, rows)
    if walks.is_large(values) and _alike(target, values) and (compiled := compiler.load("copies")):
        parts = threads.parts_for(values.size, walks.GRAIN)
        operands = (target, contiguous(rows), contiguous(values), parts)
        threads.parallel_for(compiled.add_rows, parts, parts, *operands)
    else:
        # `add.at` is some ten times faster on one dimension.
        elements = (rows * width)[:, None] + np.arange(width)
        np.add.at(np.reshape(target, -1), elements.reshape(-1), values.reshape(-1))


def concatenate(arrays: Sequence[Array], dim: int) -> Array:
    """Join arrays of one dtype along `dim`."""
    first = arrays[0]
    if type(first) is not np.ndarray or sum([array.size for array in arrays]) < THRESHOLD:
        return backend_of(first).concatenate(arrays, dim)
    dim = range(first.ndim)[dim]
    before, after = first.shape[:dim], first.shape[dim + 1 :]
    if any(a.ndim != first.ndim or a.shape != (*before, a.shape[dim], *after) for a in arrays):
        return np.concatenate(arrays, dim)  # It names the mismatch.
    length = sum([array.shape[dim] for array in arrays])
    result = buffers.empty((*before, length, *after), first.dtype)
    start = 0
    for array in arrays:
        stop = start + array.shape[dim]
        copy_into(result[(slice(None),) * dim + (slice(start, stop),)], array)
        start = stop
    return result


def zeros(shape: Shape, dtype: Any) -> Array:
    """C-ordered zeros on the CPU."""
    if not shape or math.prod(shape) < THRESHOLD:
        return np.zeros(shape, dtype)
    result = buffers.empty(shape, dtype)
    if not buffers.is_pooled(result):
        return np.zeros(shape, dtype)  # Fresh pages are zero already.
    copy_into(result, np.zeros((), dtype))
    return result


def _alike(target: Array, source: Array) -> bool:
    return type(target) is np.ndarray is type(source) and target.dtype == source.dtype


def warm_up(dtype: Any) -> None:
    block = zeros((THRESHOLD, 1), dtype)
    add_into(block, copy(block))
    add_rows(block, np.arange(THRESHOLD), copy(block))


def filled(xp: Backend, shape: Shape, strides: Shape, value: Any, dtype: Any) -> Array:
    """An array with `strides`, in elements, and `value` everywhere. None leaves it unfilled."""
    in_rows = strides == layout.contiguous_strides(shape)
    extent = shape if in_rows else (layout.span(shape, strides),)
    if value is None:
        memory = xp.empty(extent, dtype)
    elif type(value) is int and value == 0:
        memory = zeros(extent, dtype) if xp is NUMPY else xp.zeros(extent, dtype)
    else:
        memory = xp.full(extent, value, dtype)
    return memory if in_rows else layout.strided(memory, shape, strides)


def in_order(array: Array, order: Shape) -> Array:
    """A copy whose dimensions are nested in memory as in `order`, outermost first."""
    if order == tuple(range(len(order))):
        return copy(array)
    return copy(array.transpose(order)).transpose(sorted(order, key=order.__getitem__))
