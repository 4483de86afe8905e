"""Which memory a tensor is a window on. Nothing here reads or writes an element."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.forms import as_first
from glassgrad._core.layout import element_strides, expanded_dims, same_elements, strided
from glassgrad._core.sites import user_site
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, share
from glassgrad._core.types import Array, Shape
from glassgrad._graph.node import AccumulateGrad


def replace_memory(
    tensor: Tensor, window: Tensor, storage: Storage, *, rearranges: bool = False
) -> None:
    """Point `tensor` at the elements of `window`. A leaf stays the same leaf, with its hooks.

    If this `rearranges` its own elements, an earlier graph's gradient no longer fits, even where
    the shape is the same.
    """
    array, before = window._array, tensor._storage
    is_cast = array.dtype != tensor._array.dtype
    tensor._array, tensor._storage, tensor._view = array, storage, None
    if tensor._extra is None:
        return
    if storage is not before:
        tensor._extra.former_base = None
    if (old := tensor._extra.accumulator) is not None:
        key = _arrangement(array) if rearranges else array.shape
        fits = key == (_arrangement(old._array) if rearranges else old._shape)
        node = old if fits else _other_accumulator(tensor, old, key)
        if is_cast or node is not old:
            node._dtype = array.dtype
        if node._updates is not None:
            node._updates.move(array, storage, user_site())
        node._follow(tensor)
        tensor._extra.accumulator = node
        if tensor._edge is old:
            tensor._edge = node


def _arrangement(array: Array) -> tuple[Shape, Shape]:
    moving = zip(array.shape, element_strides(array))
    return array.shape, tuple(stride for size, stride in moving if size > 1)


def _other_accumulator(leaf: Tensor, old: AccumulateGrad, key: tuple[Any, ...]) -> AccumulateGrad:
    """A leaf that gets its shape back before backward, as after offloading, gets its node back."""
    extra = leaf._extras()
    if extra.former_accumulators is None:
        extra.former_accumulators = weakref.WeakValueDictionary()
    former: Any = extra.former_accumulators
    node = former.get(key) or AccumulateGrad(leaf)
    former[old._shape] = former[_arrangement(old._array)] = old
    node._hooks = old._hooks
    return node


def become_view(tensor: Tensor, view: Tensor) -> None:
    """Turn the view `tensor` into `view`, which has the same base."""
    tensor._array, tensor._view = view._array, view._view


def is_same_window(first: Tensor, second: Tensor) -> bool:
    """Whether two tensors are the very same elements in the same arrangement."""
    if first.is_meta and memory_of(first) is not memory_of(second):
        return False
    return type(first._array) is type(second._array) and same_elements(first._array, second._array)


def is_twin(first: Tensor, second: Tensor) -> bool:
    """Whether one is a `twin` of the other."""
    return first._array is second._array


def memory_of(tensor: Tensor) -> Storage:
    """The one Storage that stands for all those on this memory."""
    return tensor._storage.owner or tensor._storage


def whole_memory(tensor: Tensor, dtype: dtypes.dtype) -> Tensor:
    """All the storage of `tensor`, as a vector of as many whole elements of `dtype` as fit."""
    data = tensor._storage.flat().view(np.uint8)
    return share(data[: len(data) - len(data) % dtype.itemsize].view(dtype._numpy), tensor._storage)


def placed_on(memory: Tensor, shape: Shape, strides: Shape, offset: int) -> Tensor:
    """A tensor on part of the vector `memory` that is no view of it. The caller checks bounds."""
    return share(
        strided(memory._array, shape, strides, 0 if 0 in shape else offset), memory._storage
    )


def repeated_dims(tensor: Tensor) -> Shape:
    """The dimensions along which one element is repeated."""
    return expanded_dims(tensor._array) if 0 in tensor._array.strides else ()


def order_of(tensor: Tensor) -> Shape:
    """The dimensions from outermost to innermost, as a copy of `tensor` has them."""
    array = tensor._array
    return tuple(range(array.ndim)) if array.flags.c_contiguous else as_first([array])


def provider_of(tensor: Tensor) -> object:
    """The object, such as a mapped file, that lent the memory. None if NumPy allocated it."""
    source: Any = tensor._storage.array
    while isinstance(source, np.ndarray):
        source = source.base
    return getattr(source, "obj", source)
