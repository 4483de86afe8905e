"""Ops that read no tensor. The last parameter of each is the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.capacity import check_room
from glassgrad._core.devices import CPU, NUMPY, backend_of, device, moved
from glassgrad._core.forms import Result, as_first, rows
from glassgrad._core.layout import contiguous_strides, strides_in_order
from glassgrad._core.types import Array, Backend, NumpyDtype, Shape, Values
from glassgrad._kernels import copies
from glassgrad._table.declare import Kernel, op, sample

_FLOAT = np.dtype(np.float32)


def given_dtype(dtype: NumpyDtype) -> NumpyDtype:
    return dtype


def _strides_in_rows(result_shape: Shape) -> Shape:
    return contiguous_strides(result_shape)


def _not_negative(shape: Shape) -> Shape:
    if shape and min(shape) < 0:
        raise RuntimeError(
            f"Trying to create tensor with negative dimension {min(shape)}: {list(shape)}"
        )
    return shape


# The layout of an op that reads no tensor gives strides, not an order, since it may leave gaps.
AS_TOLD = Result(_not_negative, given_dtype, lambda strides: strides)
VECTOR = Result(lambda count: (count,), given_dtype, _strides_in_rows)


@op(
    None,
    form=AS_TOLD,
    public=False,
    samples=[sample(shape=(2, 3), strides=(1, 4), value=2, dtype=_FLOAT, device=CPU)],
    kernel=Kernel("fresh", "filled"),
)
def filled(
    xp: Backend, shape: Shape, strides: Shape, value: Any, dtype: NumpyDtype, device: device
) -> Array:
    """A tensor with `value` everywhere. With None, its memory is left as it was found."""
    try:
        return copies.filled(xp, _not_negative(shape), strides, value, dtype)
    except ValueError as error:
        raise RuntimeError(f"cannot make a tensor of size {list(shape)}: {error}") from None


@op(
    None,
    form=Result(lambda height, width: (height, width), given_dtype, _strides_in_rows),
    public=False,
    samples=[sample(height=2, width=3, dtype=_FLOAT, device=CPU)],
    kernel=Kernel("fresh", "unit_matrix"),
)
def unit_matrix(xp: Backend, height: int, width: int, dtype: NumpyDtype, device: device) -> Array:
    """Ones on the diagonal, and zeros elsewhere."""
    matrix: Array = filled.body(xp, (height, width), (width or 1, 1), 0, dtype, device)
    matrix.reshape(-1)[: min(height, width) * (width + 1) : width + 1] = 1
    return matrix


def _copy_order(values: Values) -> Shape:
    keeps_order = values.ndim > 1 and min(values.strides) > 0
    return as_first([values]) if keeps_order else rows(values.shape)


@op(
    None,
    form=Result(
        lambda values: values.shape,
        given_dtype,
        lambda values: strides_in_order(values.shape, _copy_order(values)),
    ),
    public=False,
    samples=[sample(values=np.ones((2, 3)).T, dtype=_FLOAT, device=CPU)],
    kernel=Kernel("fresh", "from_values"),
)
def from_values(xp: Backend, values: Values, dtype: NumpyDtype, device: device) -> Array:
    """A copy of an array."""
    order: Any = "K" if values.ndim > 1 and min(values.strides) > 0 else "C"
    return moved(backend_of(values).array(values, dtype, order=order), xp)


@op(
    None,
    form=VECTOR,
    public=False,
    samples=[sample(1, 2, count=3, dtype=_FLOAT, device=CPU)],
    kernel=Kernel("fresh", "progression"),
)
def progression(
    xp: Backend, first: Any, step: Any, count: int, dtype: NumpyDtype, device: device
) -> Array:
    """`count` numbers, from `first` on in steps of `step`."""
    if xp is NUMPY:
        check_room((count,), 8)  # Near 2**63, NumPy's range is empty.
    places = xp.arange(count)
    values = places if (first, step) == (0, 1) else first + step * places
    return values.astype(dtype, copy=False)


@op(
    None,
    form=VECTOR,
    public=False,
    samples=[sample(0.0, 1.0, base=2.0, count=3, dtype=_FLOAT, device=CPU)],
    kernel=Kernel("fresh", "evenly_spaced"),
)
def evenly_spaced(
    xp: Backend, start: Any, end: Any, base: Any, count: int, dtype: NumpyDtype, device: device
) -> Array:
    """`count` numbers from `start` to `end`, or `base` to the power of each if there is one."""
    check_room((count,), 8)
    if base is None and dtype == _FLOAT:
        start, end = np.float32(start), np.float32(end)  # PyTorch's step is rounded too
    # Each half counts from its own end, so that both ends are exact.
    step, places = (end - start) / max(count - 1, 1), np.arange(count)
    values = np.where(places < max(count // 2, 1), start + step * places, end - step * places[::-1])
    return moved((values if base is None else base**values).astype(dtype), xp)
