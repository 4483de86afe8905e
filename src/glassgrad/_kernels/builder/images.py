"""Batches of images, which lie in C order or with their channels innermost."""

from __future__ import annotations

from typing import Any

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    dtype_object,
    finish,
    own,
    require,
    typed,
)
from glassgrad._kernels.builder.copies import copy_block
from glassgrad._kernels.builder.entry import DECLINED
from glassgrad._kernels.builder.flow import Memory, Stack, give, span, when
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, allocate, hold
from glassgrad._kernels.builder.values import (
    BOOL,
    WORD,
    Operand,
    Value,
    Variable,
    constant,
    larger,
    smaller,
    where,
)

_MOST_BYTES = 2.0**48


def _from_inside(position: Value, ndim: Value, channels_last: Value) -> Value:
    """The dimension that is at `position` in memory, counting from the innermost."""
    moved = where(position == 0, 1, where(position == ndim - 1, 0, ndim - position))
    return where(channels_last != 0, moved, ndim - 1 - position)


@Routine
def _has_channels_last(handle: Value) -> None:
    image = NativeArray(handle)
    with when(image.in_rows | (image.ndim < 4) | (image.ndim > 5)):
        give(0)
    reach, pixels = Variable(1), Variable(1)
    for position in span(image.ndim):
        dim = _from_inside(position, image.ndim, constant(1))
        with when(image.shape[dim] > 1):
            with when(image.strides[dim] < reach):
                give(0)
            reach.set(image.strides[dim] * image.shape[dim])
        pixels.set(pixels * where(dim > 1, image.shape[dim], 1))
    give((image.shape[1] > 1) & (pixels > 1))


def has_channels_last(image: NativeArray) -> Value:
    """As the function of this name in `_core/forms.py`."""
    return _has_channels_last(image.handle) != 0


@Routine
def _allocate(dtype: Value, itemsize: Value, ndim: Value, shape: Value, last: Value) -> None:
    strides, size, roughly = Stack(MOST_DIMS), Variable(itemsize), Variable(itemsize.to(F64))
    for position in span(ndim):
        dim = _from_inside(position, ndim, last)
        strides[dim] = size
        size.set(size * Memory(shape)[dim])
        roughly.set(roughly * Memory(shape)[dim].to(F64))
    with when((roughly > _MOST_BYTES) | (roughly <= 0)):
        give(DECLINED)
    give(allocate(dtype, ndim, shape, where(last != 0, strides.address, 0), size))


def new_image(dtype: NumpyDtype, ndim: Operand, shape: Memory, channels_last: Value) -> NativeArray:
    """An uninitialised array. An empty one is declined."""
    made = _allocate(dtype_object(dtype), dtype.itemsize, ndim, shape.address, channels_last)
    return NativeArray(own(made), dtype)


@Routine
def _in_format(handle: Value, last: Value) -> None:
    image = NativeArray(handle)
    itemsize, ndim = image.bytes_each, image.ndim
    is_dense, size = Variable(True), Variable(itemsize)
    for position in span(ndim):
        dim = _from_inside(position, ndim, last)
        is_dense.set(is_dense & ((image.shape[dim] == 1) | (image.strides[dim] == size)))
        size.set(size * image.shape[dim])
    with when(is_dense):
        give(hold(handle))
    shape = image.shape.address
    copy = NativeArray(own(_allocate(image.dtype_object, itemsize, ndim, shape, last)))
    windows = (copy.data, copy.strides.address, image.data, image.strides.address)
    copy_block(*windows, shape, ndim, itemsize)
    finish(copy)


def in_format(image: NativeArray, channels_last: Value | bool = False) -> NativeArray:
    """`image` if it is in that format and has no gaps, or else a copy that is."""
    return NativeArray(own(_in_format(image.handle, channels_last)), image.dtype)


def fill(memory: Memory, first: Operand, count: Value, value: Value | None = None) -> None:
    """With zeros, unless there is a `value`."""
    value = constant(0, memory.dtype) if value is None else value
    for at in vectors(first, count, lanes_for(memory.dtype)):
        at.store(memory, value)


def pad(array: Any, widths: Any, value: Any) -> None:
    dtype = typed(array, NativeArray).dtype
    require(isinstance(value, Value))
    require(dtype in (F32, F64) or dtype == value.dtype or (dtype, value.dtype) == (BOOL, WORD))
    listed, count = typed(widths, NativeObject).integers()
    decline((count & 1 != 0) | (count > 2 * array.ndim))
    shape, kept, starts = Stack(MOST_DIMS), Stack(MOST_DIMS), Stack(MOST_DIMS)
    source = Variable(array.data)
    for dim in span(array.ndim):
        pair, before, after = 2 * (array.ndim - 1 - dim), Variable(0), Variable(0)
        with when(pair < count):
            before.set(listed[pair])
            after.set(listed[pair + 1])
        decline((smaller(before, after) < -(1 << 48)) | (larger(before, after) > 1 << 48))
        shape[dim], starts[dim] = array.shape[dim] + before + after, larger(before, 0)
        decline(shape[dim] <= 0)
        kept[dim] = larger(array.shape[dim] + smaller(before, 0) + smaller(after, 0), 0)
        source.set(source - smaller(before, 0) * array.strides[dim])
    result = new_image(dtype, array.ndim, shape, has_channels_last(array))
    fill(result.elements, 0, result.size, value.to(dtype))
    target = Variable(result.data)
    for dim in span(array.ndim):
        target.set(target + starts[dim] * result.strides[dim])
    windows = (target, result.strides.address, source, array.strides.address)
    copy_block(*windows, kept.address, array.ndim, array.itemsize)
    finish(result)
