"""Looking for NaNs and infinities, once a kernel has hinted that it made one."""

import math
from typing import Any

from glassgrad._core.batched import BatchedArray
from glassgrad._core.meta import is_meta
from glassgrad._core.tensor import Tensor
from glassgrad._graph.regions import Buffer, Region
from glassgrad._graph.sparse import SparseArray


def array_in(value: Any) -> Any:
    """The array behind a tensor, region or buffer. It has the values of a sparse or batched one."""
    if type(value) is Region:
        value = value.values
    elif type(value) is Buffer:
        value = value.value
    array = value._array if isinstance(value, Tensor) else value
    while type(array) is BatchedArray:
        array = array.memory
    return array.values._array if type(array) is SparseArray else array


def has_nan(value: Any) -> bool:
    """Whether a value, or any in a nest of tuples and lists, has a NaN."""
    if isinstance(value, (tuple, list)):
        return any(map(has_nan, value))
    array = array_in(value)
    if hasattr(array, "dtype") and not is_meta(array):
        return bool((array != array).any())
    return isinstance(array, float) and array != array


def has_infinity(value: Any) -> bool:
    """As `has_nan`, for an infinity of either sign."""
    if isinstance(value, (tuple, list)):
        return any(map(has_infinity, value))
    array = array_in(value)
    return hasattr(array, "dtype") and not is_meta(array) and bool((abs(array) == math.inf).any())
