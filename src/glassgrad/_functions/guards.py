"""Argument checks and conversions that several functions share."""

import math
import operator
from collections.abc import Sequence
from typing import Any

from glassgrad._core import dtypes
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number, Shape
from glassgrad._dispatch.arguments import as_number, scalar_for

_LARGEST = {
    dtypes.float16: 65504.0,
    dtypes.bfloat16: 2.0**128 - 2.0**120,
    dtypes.float32: 2.0**128 - 2.0**104,
}


def is_inexact(dtype: dtypes.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def inexact(input: Tensor) -> Tensor:
    """`input`, in the default dtype if it holds integers or booleans."""
    return input if is_inexact(input.dtype) else input.to(dtypes.get_default_dtype())


def accumulable(input: Tensor, dtype: dtypes.dtype | None) -> Tensor:
    """`input` in the dtype of its sums and products: `dtype` if given, and int64 for integers."""
    if dtype is None:
        return input if is_inexact(input.dtype) else input.to(dtypes.int64)
    return input.to(dtype)


def integers(values: Any) -> Shape:
    """One integer or a sequence of them, as a tuple."""
    if type(values) is tuple or isinstance(values, Sequence) or getattr(values, "ndim", 0) > 0:
        return tuple(map(operator.index, values))
    return (operator.index(values),)


def distinct_dims(dims: Any, ndim: int) -> Shape:
    """`dims` without negative numbers, in the order given."""
    if type(dims) is tuple and len(dims) == 1:
        return (wrap_dim(dims[0], ndim),)
    wrapped = tuple([wrap_dim(dim, ndim) for dim in integers(dims)])
    for dim in wrapped:
        if wrapped.count(dim) > 1:
            raise RuntimeError(f"dim {dim} appears multiple times in the list of dims")
    return wrapped


def nonempty_dims(name: str, input: Tensor, dims: Shape) -> Shape:
    """`dims`, for a reduction that has no result for zero elements."""
    for dim in dims:
        if input.shape[dim] == 0:
            raise IndexError(f"{name}(): Expected reduction dim {dim} to have non-zero size.")
    return dims


def nonempty(name: str, input: Tensor, error: type[Exception] = RuntimeError) -> Tensor:
    if input.numel() == 0:
        raise error(
            f"{name}(): Expected reduction dim to be specified for input.numel() == 0. "
            "Specify the reduction dim with the 'dim' argument."
        )
    return input


def at_least_vector(input: Tensor) -> Tensor:
    return input if input.ndim else input.reshape(1)


def fitted(value: Any, dtype: dtypes.dtype) -> Number:
    """`value` as the Python number that an element of `dtype` would hold."""
    number = as_number(scalar_for(dtype._numpy, as_number(value)))
    if dtype in _LARGEST and _LARGEST[dtype] < abs(number) < math.inf:
        raise RuntimeError(
            f"value cannot be converted to type {dtype._title} without overflow: {number}"
        )
    converted: Number = (bool, int, float, complex)[dtype._category](number)
    return converted
