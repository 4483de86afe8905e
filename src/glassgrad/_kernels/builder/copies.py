"""Copies between layouts, and joins."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._kernels.builder import maps, walk
from glassgrad._kernels.builder.calls import (
    NativeObject,
    allocate_rows,
    decline,
    finish,
    new_like,
    own,
    typed,
    wrapped,
)
from glassgrad._kernels.builder.entry import ArrayKind, code_of_dtype
from glassgrad._kernels.builder.flow import Memory, Stack, give, span, when
from glassgrad._kernels.builder.linker import Routine, call_c, outside
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, drop, hold, product
from glassgrad._kernels.builder.values import Value, Variable, where

# Below this many bytes, a plain loop is done before the walk has been planned.
_SMALL = 1 << 16
_ITEMSIZES = {1: "uint8", 2: "int16", 4: "int32", 8: "int64"}
_descriptions: list[Any] = []


def _description_for(itemsize: Value) -> Value:
    """That of the element kernel which moves the bits of such elements."""
    if not _descriptions:
        table = np.zeros((max(_ITEMSIZES) + 1, walk.DESCRIPTION_WORDS), np.int64)
        for size, name in _ITEMSIZES.items():
            kind = ArrayKind(np.dtype(name), False)
            words = maps.variant(lambda target, source: source, 1, False, False, [kind, kind])
            table[size] = words[1 : 1 + walk.DESCRIPTION_WORDS]
        _descriptions.append(table)
    return Memory(outside("copies", _descriptions[0].ctypes.data)).at(
        itemsize * walk.DESCRIPTION_WORDS
    )


def _copy_block(
    to: Value,
    to_strides: Value,
    source: Value,
    source_strides: Value,
    shape: Value,
    ndim: Value,
    itemsize: Value,
) -> None:
    """Copy between two windows of one shape that do not overlap. It may release the GIL."""
    dims, order, origins = Stack(MOST_DIMS * walk.DIM_WORDS), Stack(MOST_DIMS), Stack(2)
    for dim in span(ndim):
        entry, own_dim = dims.from_(dim * walk.DIM_WORDS), ndim - 1 - dim
        for field, listed in enumerate((shape, to_strides, source_strides)):
            entry[field] = Memory(listed)[own_dim]
        order[dim] = dim
        with when(entry[0] == 0):
            give(0)
    origins[0], origins[1] = to, source
    walk.walk(_description_for(itemsize), 0, origins.address, dims.address, order.address, ndim)


copy_block = Routine(_copy_block)


def copy_of(array: NativeArray) -> NativeArray:
    """A copy in C order."""
    copy = new_like(array)
    windows = (copy.data, copy.strides.address, array.data, array.strides.address)
    copy_block(*windows, array.shape.address, array.ndim, array.itemsize)
    return copy


def contiguous(array: NativeArray, needed: Value | None = None) -> NativeArray:
    """`array` if it is in C order, or else a copy that is."""
    handle = Variable(array.handle)
    with when(~array.in_rows if needed is None else needed):
        handle.set(copy_of(array).handle)
    return NativeArray(handle.now, array.dtype)


def _join(listed: Any, dim: Any, stacking: bool) -> None:
    listed = typed(listed, NativeObject)
    # Another thread could change a list while the GIL is released.
    decline(listed.items()[1] == 0)
    parts = NativeObject(own(call_c("PySequence_Tuple", listed.handle)), listed.mode)
    items, count = parts.items()
    first = parts.array_in(items[0])
    code, ndim, shape = (
        code_of_dtype(first.dtype_object),
        first.ndim + int(stacking),
        Stack(MOST_DIMS + 1),
    )
    decline((code == 0) | (ndim > MOST_DIMS))
    dim, length = wrapped(dim, ndim), Variable(0)
    for position in span(count):
        part = parts.array_in(items[position])
        decline((part.ndim != first.ndim) | (code_of_dtype(part.dtype_object) != code))
        # Images that have their channels last give a result that has.
        decline((part.ndim > 3) & ~part.in_rows & (part.strides[1] < part.strides[part.ndim - 1]))
        for other in span(first.ndim):
            decline((part.shape[other] != first.shape[other]) & ((other != dim) | stacking))
        length.set(length + (1 if stacking else part.shape[dim]))
    for other in span(first.ndim):
        shape[other + (other >= dim).to(dim.dtype) * int(stacking)] = first.shape[other]
    shape[dim], itemsize = length, first.bytes_each
    result = NativeArray(own(allocate_rows(first.dtype_object, itemsize, ndim, shape.address)))
    outer, step = product(shape, 0, dim), product(shape, dim + 1, ndim) * itemsize
    strides, to = Stack(MOST_DIMS), Variable(result.data)
    for other in span(first.ndim):
        strides[other] = result.strides[other + (other >= dim).to(dim.dtype) * int(stacking)]
    for position in span(count):
        part = parts.array_in(items[position])
        size = step if stacking else part.shape[dim] * step
        is_plain = part.in_rows & (outer * size < _SMALL)
        with when(is_plain):
            steps = (to, length * step, itemsize, part.data, size, itemsize)
            walk.move(*steps, outer, size // itemsize, itemsize)
        with when(~is_plain):
            source = NativeArray(hold(part.handle))
            windows = (to, strides.address, source.data, source.strides.address)
            copy_block(*windows, source.shape.address, source.ndim, itemsize)
            drop(source.handle)
        to.set(to + size)
    finish(result)


def cat(tensors: Any, dim: Any) -> None:
    _join(tensors, dim, stacking=False)


def stack(tensors: Any, dim: Any) -> None:
    _join(tensors, dim, stacking=True)


def roll(array: Any, shifts: Any, dims: Any) -> None:
    """Along at most one dimension."""
    array = contiguous(typed(array, NativeArray))
    (amounts, count), (listed, given) = (
        typed(each, NativeObject).integers() for each in (shifts, dims)
    )
    decline((count != 1) | (given > 1) | (array.size == 0))
    first, stop = Variable(0), Variable(array.ndim)
    with when(given == 1):
        first.set(wrapped(listed[0], array.ndim))
        stop.set(first + 1)
    outer, length = product(array.shape, 0, first), product(array.shape, first, stop)
    inner, size = product(array.shape, stop, array.ndim), array.itemsize
    shift = amounts[0] % length
    moved, width = where(shift < 0, shift + length, shift) * inner, length * inner
    result = new_like(array)
    for to, source, run in ((moved, 0, width - moved), (0, width - moved, moved)):
        targets, sources = result.elements.at(to), array.elements.at(source)
        walk.move(targets, width * size, size, sources, width * size, size, outer, run, size)
    finish(result)


def copy(array: Any) -> None:
    finish(copy_of(typed(array, NativeArray)))
