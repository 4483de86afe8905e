"""The sizes from which Numba's kernels run."""

from collections.abc import Sequence

import numpy as np

from glassgrad._core import layout
from glassgrad._core.types import Array, Shape

THRESHOLD = 32_769
FLOAT32, FLOAT64 = FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
FUSED_THRESHOLD = 4096


def is_worth_fusing(array: Array) -> bool:
    return array.size >= FUSED_THRESHOLD and type(array) is np.ndarray and array.dtype in FLOATS


def dense_strides(shape: Shape, order: Sequence[int], itemsize: int) -> Shape:
    """The strides in bytes of a gapless array whose dims lie in `order`, outermost first."""
    return tuple([step * itemsize for step in layout.strides_in_order(shape, tuple(order))])
