"""Copies between layouts, and accumulation."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import buffers
from glassgrad._kernels.kernel import Kernel, Map

_COPY, _CAT = (Kernel("copies", name) for name in ("copy", "cat"))
ASSIGN = Map("assign", lambda target, source: np.full_like(target, source), 1, reads_them=False)
_ADD = Map("add_", lambda target, source: (target + source).astype(target.dtype), written=1)


def copy(array: Array) -> Array:
    """A C-ordered copy."""
    result = _COPY.on_arrays(array)
    return array.copy(order="C") if result is None else result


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


def copy_into(target: Array, source: Any) -> None:
    """Broadcast and cast `source`, an array or a number, into `target`, which it may overlap."""
    if ASSIGN.on_arrays(target, source) is None:
        target[...] = source


def add_into(target: Array, source: Array) -> None:
    """Add `source` to `target`, in place."""
    if _ADD.on_arrays(target, source) is None:
        target += source


def concatenate(arrays: Sequence[Array], dim: int) -> Array:
    """Join arrays of one dtype along `dim`."""
    result = _CAT.on_arrays(arrays, dim)
    return backend_of(arrays[0]).concatenate(arrays, dim) if result is None else result


def zeros(shape: Shape, dtype: Any) -> Array:
    """C-ordered zeros on the CPU."""
    if math.prod(shape) * np.dtype(dtype).itemsize < buffers.SMALLEST_RESULT:
        return np.zeros(shape, dtype)
    result = buffers.empty(shape, dtype)
    if not buffers.is_pooled(result):
        return np.zeros(shape, dtype)  # Fresh pages are zero already.
    copy_into(result, 0)
    return result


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
