"""Dimensions, shapes and strides: where an array's elements lie in memory."""

from __future__ import annotations

import ctypes
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.types import Array, Shape

MAX_DIMENSIONS = 64  # NumPy's limit
_SEQUENCES = (tuple, list, range)
_word_at = ctypes.c_size_t.from_address


class _Named:
    def __init__(self, name: str) -> None:
        self._name = name

    def __repr__(self) -> str:
        return f"torch.{self._name}"

    def __reduce__(self) -> str:
        return self._name


class memory_format(_Named):
    """An order of dimensions in memory."""


class layout(_Named):
    """How a tensor's elements are stored."""


contiguous_format = memory_format("contiguous_format")
preserve_format = memory_format("preserve_format")
channels_last = memory_format("channels_last")
channels_last_3d = memory_format("channels_last_3d")
strided_layout = layout("strided")
sparse_coo = layout("sparse_coo")
sparse_csr = layout("sparse_csr")
sparse_csc = layout("sparse_csc")


def wrap_dim(dim: int, ndim: int) -> int:
    """`dim` counted from the front. A 0-d tensor accepts 0 and -1."""
    if type(dim) is int and -ndim <= dim < ndim:
        return dim % ndim
    dim, ndim = operator.index(dim), ndim or 1
    if not -ndim <= dim < ndim:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-ndim}, {ndim - 1}], "
            f"but got {dim})"
        )
    return dim % ndim


def wrap_dims(dims: int | Sequence[int] | None, ndim: int) -> Shape:
    """The dimensions to reduce, sorted. None or an empty sequence means all."""
    if type(dims) is int and -ndim <= dims < ndim:
        return (dims % ndim,)
    if dims is None:
        return tuple(range(ndim))
    if type(dims) is tuple:
        found: list[int] = []
        for dim in dims:
            if type(dim) is not int or not -ndim <= dim < ndim or dim % ndim in found:
                break
            found.append(dim % ndim)
        else:
            found.sort()
            return tuple(found or range(ndim))
    elif not isinstance(dims, Sequence):
        dim = wrap_dim(dims, ndim)
        return (dim,) if ndim else ()
    wrapped = sorted(wrap_dim(dim, ndim) for dim in dims)
    for first, second in zip(wrapped, wrapped[1:]):
        if first == second:
            raise RuntimeError(f"dim {first} appears multiple times in the list of dims")
    return tuple(wrapped if wrapped and ndim else range(ndim))


def as_shape(sizes: Sequence[Any]) -> Shape:
    """The sizes of a call written as either `f(2, 3)` or `f((2, 3))`."""
    if len(sizes) == 1 and isinstance(sizes[0], _SEQUENCES):
        sizes = sizes[0]
    if type(sizes) is tuple:
        for size in sizes:
            if type(size) is not int:
                break
        else:
            return sizes
    try:
        return tuple(map(operator.index, sizes))
    except TypeError:
        raise TypeError(f"argument 'size' must be tuple of ints, but got {sizes!r}") from None


def address(array: Array) -> int:
    """Where the first element is."""
    if type(array) is np.ndarray:
        # A tenth of the time of `array.ctypes.data`. NumPy's ABI fixes the field's place.
        return _word_at(id(array) + object.__basicsize__).value
    memory: Any = array.data
    return int(memory.ptr)


@functools.lru_cache(4096)
def contiguous_strides(shape: Shape) -> Shape:
    return strides_in_order(shape, tuple(range(len(shape))))


def strides_in_order(shape: Shape, order: Shape) -> Shape:
    """Gapless strides, in elements, with the dimensions nested as in `order`, outermost first."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim] = step
        step *= shape[dim] or 1
    return tuple(strides)


def format_order(memory_format: memory_format, ndim: int) -> Shape:
    if memory_format is contiguous_format:
        return tuple(range(ndim))
    ranks = {channels_last: 4, channels_last_3d: 5}
    if memory_format not in ranks:
        raise RuntimeError(f"unsupported memory format {memory_format}")
    if ndim != ranks[memory_format]:
        raise RuntimeError(
            f"required rank {ranks[memory_format]} tensor to use {memory_format._name} format"
        )
    return (0, *range(2, ndim), 1)


@functools.lru_cache(4096)
def memory_order(shape: Shape, strides: Shape) -> Shape:
    """The dimensions from outermost to innermost. Those that take no steps keep their places."""
    stepping = [d for d, size in enumerate(shape) if size > 1 and strides[d]]
    ranked = iter(sorted(stepping, key=lambda d: -strides[d]))
    return tuple(next(ranked) if d in stepping else d for d in range(len(shape)))


def element_strides(array: Array) -> Shape:
    """The strides as PyTorch reports them. NumPy zeroes those of new and of empty dimensions."""
    return _in_elements(array.shape, array.strides, array.itemsize)


@functools.lru_cache(4096)
def _in_elements(shape: Shape, in_bytes: Shape, itemsize: int) -> Shape:
    strides = [stride // itemsize for stride in in_bytes]
    if 0 in strides:
        if 0 in shape:
            return contiguous_strides(shape)
        following = 1
        for dim in reversed(range(len(shape))):
            if shape[dim] == 1 and not strides[dim]:
                strides[dim] = following
            following = strides[dim] * shape[dim]
    return tuple(strides)


@functools.lru_cache(4096)
def reshaped_strides(shape: Shape, strides: Shape, new_shape: Shape) -> Shape | None:
    """Strides that show the same elements, in order, in `new_shape`; None if there are none."""
    if 0 in shape:
        return contiguous_strides(new_shape)
    # Each run is a stretch of dimensions that steps evenly through memory: [count, stride].
    runs: list[list[int]] = []
    for size, stride in zip(shape, strides):
        if size > 1 and runs and runs[-1][1] == size * stride:
            runs[-1] = [runs[-1][0] * size, stride]
        elif size > 1:
            runs.append([size, stride])
    result, left, step = [], 1, 1
    for size in reversed(new_shape):
        if size > 1 and left == 1:
            left, step = runs.pop()
        if left % size:
            return None
        result.append(step)
        left, step = left // size, step * size
    return tuple(reversed(result))


def span(shape: Shape, strides: Shape) -> int:
    """The distance from the first element to the last, plus one."""
    return 0 if 0 in shape else 1 + sum((n - 1) * step for n, step in zip(shape, strides))


@functools.lru_cache(4096)
def is_dense(shape: Shape, strides: Shape, itemsize: int = 1) -> bool:
    """Whether the elements fill a block of memory, each place once, in any order."""
    for stride, size in sorted(zip(strides, shape)):
        if size > 1 and stride != itemsize:
            return 0 in shape
        itemsize *= size
    return True


def may_overlap(shape: Shape, strides: Shape) -> bool:
    """False if no two elements can share a place."""
    reach = 0
    for stride, size in sorted(zip(strides, shape)):
        if size > 1 and stride <= reach:
            return 0 not in shape
        reach += (size - 1) * stride
    return False


def expanded_dims(array: Array) -> Shape:
    """The dimensions along which one element is repeated."""
    if 0 not in array.strides or not array.size:
        return ()
    return tuple(d for d, size in enumerate(array.shape) if size > 1 and not array.strides[d])


def same_layout(first: Array, second: Array) -> bool:
    """Whether two arrays of one shape and dtype take the same steps through memory."""
    pairs = zip(first.shape, first.strides, second.strides)
    return (
        first.strides == second.strides
        or not first.size
        or all(n == 1 or a == b for n, a, b in pairs)
    )


def same_elements(first: Array, second: Array) -> bool:
    """Whether two arrays are one and the same window on memory."""
    alike = first.shape == second.shape and first.dtype == second.dtype
    return alike and same_layout(first, second) and address(first) == address(second)


def strided(array: Array, shape: Shape, strides: Shape, offset: int = 0) -> Array:
    """A view that starts `offset` elements from the first of `array`. The caller checks bounds."""
    itemsize = array.itemsize
    steps = tuple([stride * itemsize for stride in strides])
    if type(array) is not np.ndarray:
        if restrided := getattr(array, "restrided", None):  # on the meta device
            view: Array = restrided(shape, steps, offset * itemsize)
            return view
    elif array.flags.c_contiguous and offset >= 0:
        try:
            return np.ndarray(shape, array.dtype, array, offset * itemsize, steps)
        except (ValueError, TypeError):  # it reaches beyond `array`, into the rest of its storage
            pass
    as_strided: Callable[..., Array] = (
        np.lib.stride_tricks.as_strided if type(array) is np.ndarray else _restrided
    )
    if offset:
        array = as_strided(array, (2,), (offset * itemsize,))[1:]
    return as_strided(array, shape, steps)


def _restrided(array: Any, shape: Shape, steps: Shape) -> Any:
    # CuPy's `as_strided` leaves `base` unset, so its views would pass for unshared memory.
    view = array.view()
    view._set_shape_and_strides(shape, steps, True, True)
    return view


def root_of(array: Array) -> Array:
    """The array that `array` is a view of, or itself."""
    return array.base if type(array.base) is type(array) else array


@functools.lru_cache(4096)
def broadcast_strides(own: Shape, strides: Shape, shape: Shape) -> Shape:
    """The strides of an array of the shape `own`, once it is broadcast to `shape`."""
    missing = len(shape) - len(own)
    kept = (stride if a == b else 0 for stride, a, b in zip(strides, own, shape[missing:]))
    return (0,) * missing + tuple(kept)


def agreed_order(shape: Shape, sources: Sequence[Shape]) -> Shape:
    """The dims, outermost first. Of two dims, the first operand that moves along both decides."""

    def is_outside(a: int, b: int) -> bool | None:
        for strides in sources:
            if strides[a] and strides[b]:
                if strides[a] != strides[b]:
                    return strides[a] > strides[b]
                if shape[a] > shape[b]:
                    return True
        return None

    order = list(reversed(range(len(shape))))
    for placed in range(1, len(order)):
        moving = placed
        for other in reversed(range(placed)):
            verdict = is_outside(order[other], order[moving])
            if verdict:
                order[other], order[moving], moving = order[moving], order[other], other
            elif verdict is not None:
                break
    return tuple(order[::-1])
