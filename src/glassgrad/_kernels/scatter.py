"""Writes through advanced indices that may repeat."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of, checked_index, gpu
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels.kernel import Kernel

ALL = slice(None)
# These take the target and the values, and then a subscript, or an index and a dimension.
PUT, ADD_AT = Kernel("gathers", "put"), Kernel("gathers", "add_at")
PUT_ALONG, ADD_ALONG = Kernel("gathers", "put_along"), Kernel("gathers", "add_along")
PUT_SLICES, ADD_TO_SLICES = Kernel("gathers", "put_slices"), Kernel("gathers", "add_to_slices")
WITHIN = Kernel("keys", "within")

# The dtypes for which CuPy has `add.at`, but for float16, in which a sum would stall.
_ATOMIC_TYPES = "ilqILQfd"


def along(index: Any, dim: int, arange: Callable[[int], Any]) -> tuple[Any, ...]:
    """The subscript that takes `index` along `dim`, and each element's own place elsewhere."""
    ones = (1,) * index.ndim
    return tuple(
        index if d == dim else arange(size).reshape((*ones[:d], size, *ones[d + 1 :]))
        for d, size in enumerate(index.shape)
    )


@dataclass(slots=True)
class Along:
    """Stands for the whole of `along`'s subscript, which a kernel does not need."""

    index: Array
    dim: int


def add_at(target: Array, index: tuple[Any, ...], values: Array) -> None:
    """`target[index] += values`, with every repeat of an index counted."""
    if index and type(first := index[0]) is Along:
        if ADD_ALONG.on_arrays(target, values, first.index, first.dim) is not None:
            return
        index = along(first.index, first.dim, backend_of(target).arange)
    if ADD_AT.on_arrays(target, values, index) is not None:
        return
    xp = backend_of(target)
    if len(index) == 1 and getattr(index[0], "dtype", None) == np.bool_:
        target[index] += values
    elif xp is NUMPY and target.itemsize == 2 and target.dtype.kind not in "iu":
        _add_in_float32(target, index, values)
    elif xp is NUMPY and target.ndim > 1 and target.flags.c_contiguous and _picks_rows(index):
        values = np.broadcast_to(values, index[0].shape + target.shape[1:])
        _add_rows(target.reshape(len(target), math.prod(target.shape[1:])), index[0], values)
    elif xp is NUMPY or target.dtype.char in _ATOMIC_TYPES:
        plain_add_at(target, index, values)
    elif target.dtype.kind == "c":
        add_at(target.real, index, values.real)
        add_at(target.imag, index, values.imag)
    else:
        wide = target.astype(np.int32 if target.dtype.kind in "biu" else np.float32)
        plain_add_at(wide, index, values)
        target[...] = wide


def plain_add_at(target: Array, index: Any, values: Array) -> None:
    """The backend's `add.at`, in a fixed order if that is asked for."""
    xp = backend_of(target)
    # The order of atomic adds cannot show if all but one in each place add zero.
    if gpu.deterministic and xp is not NUMPY and target.dtype.kind == "f":
        places = xp.arange(target.size).reshape(target.shape)[index]
        order = xp.argsort(places.reshape(-1), kind="stable")
        terms = xp.broadcast_to(xp.asarray(values, target.dtype), places.shape)
        ranked, sums = places.reshape(-1)[order], terms.reshape(-1)[order]
        for doublings in range(max(ranked.size - 1, 0).bit_length()):
            gap = 1 << doublings
            sums[gap:] += xp.where(ranked[gap:] == ranked[:-gap], sums[:-gap], 0)
        sums[:-1] = xp.where(ranked[:-1] == ranked[1:], 0, sums[:-1])
        values = xp.empty(places.shape, target.dtype)
        values.reshape(-1)[order] = sums
    xp.add.at(target, index, values)


def _add_rows(matrix: Array, rows: Array, values: Array) -> None:
    """NumPy's `add.at` is some ten times faster on one dimension."""
    (count, width), rows = matrix.shape, rows.reshape(-1).astype(np.int64, copy=False)
    # Checked first, because a row that is far out of range wraps around when it is multiplied.
    if rows.size and not -count <= (least := rows.min()) <= (most := rows.max()) < count:
        wrong = least if least < -count else most
        raise IndexError(f"index {wrong} is out of bounds for dimension 0 with size {count}")
    elements = (rows * width)[:, None] + np.arange(width)
    np.add.at(np.reshape(matrix, -1), elements.reshape(-1), values.reshape(-1))


def _add_in_float32(target: Array, index: tuple[Any, ...], values: Array) -> None:
    """`add_at` for half precision: each element is rounded once, however often it is indexed."""
    old, values = np.asarray(target[index], np.float32), np.asarray(values, np.float32)
    if old.size and (found := _places(NUMPY, target.shape, index)):
        places, outer, inner = found
        distinct, groups = np.unique(places.reshape(-1), return_inverse=True)
        sums = np.zeros((math.prod(outer), len(distinct), math.prod(inner)), np.float32)
        terms = np.broadcast_to(values, old.shape).reshape(len(sums), len(groups), -1)
        rows = np.arange(len(sums))[:, None] * len(distinct) + groups
        add_at(sums.reshape(-1, sums.shape[2]), (rows,), terms)
        values = sums.take(groups, 1).reshape(old.shape)
    target[index] = old + values


def check_bounds(shape: Shape, index: tuple[Any, ...]) -> None:
    """Have the device check the index arrays of a subscript, as NumPy does of itself."""
    dim = 0
    for part in index:
        is_mask = type(part) is not slice and part.dtype == np.bool_
        if type(part) is not slice and not is_mask:
            checked_index(part, shape[dim])
        dim += part.ndim if is_mask else 1


def put_on_device(target: Array, index: tuple[Any, ...], values: Array) -> None:
    """`target[index] = values`. Threads race on a repeated index, so all get its last value."""
    xp = backend_of(target)
    if np.ndim(values) and (found := _places(xp, target.shape, index)):
        places, outer, inner = found
        flat = places.reshape(-1)
        order = xp.argsort(flat, kind="stable")
        last = order[xp.searchsorted(flat[order], flat, "right") - 1]
        shape = outer + places.shape + inner
        values = xp.broadcast_to(values.reshape(values.shape[-len(shape) :]), shape)
        values = values.reshape(outer + flat.shape + inner).take(last, len(outer)).reshape(shape)
    target[index] = values


def _picks_rows(index: tuple[Any, ...]) -> bool:
    return len(index) == 1 and type(index[0]) is np.ndarray


def _places(xp: Backend, shape: Shape, index: tuple[Any, ...]) -> tuple[Array, Shape, Shape] | None:
    """The indices as one, and the sizes around them in `array[index]`; None if all are masks."""
    parts = [part for part in index if type(part) is not slice]
    if all(part.dtype == np.bool_ for part in parts):
        return None
    picked: list[tuple[int, Array]] = []
    dim = 0
    for part in index:
        if type(part) is slice:
            dim += 1
            continue
        for positions in xp.nonzero(part) if part.dtype == np.bool_ else (part,):
            picked.append((dim, positions))
            dim += 1
    places: Any = 0  # an array from the first dimension on
    for dim, positions in picked:
        places = places * shape[dim] + positions.astype(np.int64) % max(shape[dim], 1)
    # Indexed dimensions stay in place if they are neighbours, and otherwise come first.
    dims = [dim for dim, _ in picked]
    before = dims[0] if dims[-1] - dims[0] + 1 == len(dims) else 0
    rest = tuple(size for dim, size in enumerate(shape) if dim not in dims)
    return places, rest[:before], rest[before:]


def last_writes(xp: Backend, shape: Shape, index: tuple[Any, ...]) -> Array | None:
    """Which elements of `array[index]` no later one repeats; None if that is all of them."""
    if (found := _places(xp, shape, index)) is None:
        return None
    places, outer, inner = found
    flat = places.reshape(-1)
    if xp is NUMPY and (room := int(flat.max(initial=0)) + 1) < 16 * flat.size:
        # Where the indices are dense, noting each place's last writer beats sorting them.
        writers, turns = np.empty(room, np.int64), np.arange(flat.size)
        writers[flat] = turns
        kept: Array = writers[flat] == turns
    else:
        order = xp.argsort(flat, kind="stable")
        kept = xp.ones(flat.size, np.bool_)
        kept[order[:-1]] = flat[order[:-1]] != flat[order[1:]]
    if xp is NUMPY and kept.all():
        return None
    return kept.reshape((1,) * len(outer) + places.shape + (1,) * len(inner))
