"""The short way's key: one object for each shape, dtype and order of small tensors on the CPU.

Reading an array's shape, dtype, size and type takes as long as a small op itself. Two tensors
that have the very same `SmallForm` need none of that, nor do their result and its gradient.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import Array, NumpyDtype, Shape

# Work on fewer elements stays on NumPy, so small programs never load Numba.
THRESHOLD = 32_769
# Work on two or more dimensions starts sooner: matrix products have usually loaded Numba already.
MATRIX_THRESHOLD = 16_384
_MOST_CACHED = 1024
_PAGE = 4096


def is_large(array: Array) -> bool:
    """Whether `array` is of the size, dtype and device that compiled kernels are for."""
    if array.size < MATRIX_THRESHOLD or (array.ndim < 2 and array.size < THRESHOLD):
        return False
    return type(array) is np.ndarray and (array.dtype == F32 or array.dtype == F64)


@functools.cache
def keep_freed_memory() -> None:
    """Free one large block, which tells glibc to reuse NumPy's temporaries and not unmap them.

    Without it, page faults take a third of a step on 1,000 by 32 elements.
    """
    np.empty(8 << 20, np.uint8)


class Constants(dict[Any, Array]):
    """Numbers as 0-d arrays of one dtype, which a ufunc takes twice as fast."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def __missing__(self, number: Any) -> Array:
        # 0.0 and -0.0 are equal keys, so zeros are filed under their text.
        key = number or repr(number)
        if (array := self.get(key)) is None:
            if len(self) > _MOST_CACHED:
                self.clear()
            with np.errstate(all="ignore"):
                exact = np.array(number if abs(number) < 2**64 else number * 1.0)
                array = self[key] = exact.astype(self.dtype)
        return array


class _ByDtype(dict[Any, Constants]):
    def __missing__(self, dtype: Any) -> Constants:
        return self.setdefault(dtype, Constants(dtype))


CONSTANTS = _ByDtype()


class SmallForm:
    __slots__ = ("constants", "dtype", "in_rows", "shape")

    def __init__(self, shape: Shape, dtype: NumpyDtype, in_rows: bool) -> None:
        self.shape, self.dtype, self.in_rows = shape, dtype, in_rows
        self.constants = CONSTANTS[dtype]


# That of every other tensor.
NO_FORM = SmallForm((), F32, False)
_forms: dict[tuple[Shape, bool, Shape | None], SmallForm] = {}


def form_of(array: Array) -> SmallForm:
    dtype = array.dtype
    if (dtype is not F32 and dtype is not F64) or type(array) is not np.ndarray:
        return NO_FORM
    order = None if array.flags.c_contiguous else _order_of_results(array.shape, array.strides)
    key = array.shape, dtype is F32, order
    if (form := _forms.get(key)) is None:
        if len(_forms) > _MOST_CACHED:
            _forms.clear()
        if array.nbytes > _PAGE:
            keep_freed_memory()
        has_none = is_large(array) or order == ()
        form = _forms[key] = NO_FORM if has_none else SmallForm(array.shape, dtype, order is None)
    return form


@functools.lru_cache(_MOST_CACHED)
def _order_of_results(shape: Shape, strides: Shape) -> Shape | None:
    """The order that NumPy and the table both give: None for rows, and () if they may differ."""
    order = layout.memory_order(shape, strides)
    if order != layout.agreed_order(shape, (strides,)):
        return ()
    if order == tuple(range(len(shape))):
        return None
    return () if layout.may_overlap(shape, strides) else order
