"""Widening and narrowing half precision, which NumPy does one element at a time."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad._core.types import Array
from glassgrad._kernels.kernel import Map


@functools.cache
def _kernel_to(dtype: Any) -> Callable[..., Any]:
    return Map("convert", lambda source: source.astype(dtype)).on_arrays


def converted(array: Array, dtype: Any) -> Array:
    """`array` in `dtype`: itself, if it has that already."""
    if array.dtype == dtype or 2 not in (array.itemsize, dtype.itemsize):
        return array.astype(dtype, copy=False)
    result: Array | None = _kernel_to(dtype)(array)
    if result is not None:
        return result
    with np.errstate(all="ignore"):
        return array.astype(dtype)
