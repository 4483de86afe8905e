"""Writes through advanced indices that may repeat."""

import math
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import copies


def add_at(target: Array, index: tuple[Any, ...], values: Array) -> None:
    """`target[index] += values`, with every repeat of an index counted."""
    xp = backend_of(target)
    if len(index) == 1 and getattr(index[0], "dtype", None) == np.bool_:
        target[index] += values
    elif xp is np and target.ndim > 1 and target.flags.c_contiguous and _picks_rows(index):
        values = np.broadcast_to(values, index[0].shape + target.shape[1:])
        copies.add_rows(target.reshape(len(target), math.prod(target.shape[1:])), index[0], values)
    else:
        xp.add.at(target, index, values)


def _picks_rows(index: tuple[Any, ...]) -> bool:
    return len(index) == 1 and type(index[0]) is np.ndarray


def last_writes(xp: Backend, shape: Shape, index: tuple[Any, ...]) -> Array | None:
    """Which elements of `array[index]` no later one repeats; None if that is all of them."""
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
    places: Array = 0
    for dim, positions in picked:
        places = places * shape[dim] + positions.astype(np.int64) % max(shape[dim], 1)
    flat = places.reshape(-1)
    order = xp.argsort(flat, kind="stable")
    kept = xp.ones(flat.size, np.bool_)
    kept[order[:-1]] = flat[order[:-1]] != flat[order[1:]]
    if xp is np and kept.all():
        return None
    # Indexed dimensions stay in place if they are neighbours, and otherwise come first.
    first, last = picked[0][0], picked[-1][0]
    before = first if last - first + 1 == len(picked) else 0
    after = len(shape) - len(picked) - before
    return kept.reshape((1,) * before + places.shape + (1,) * after)
