"""Plans a threaded walk over arrays of any strides, and launches elementwise kernels on it."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core import layout
from glassgrad._core.small import THRESHOLD as THRESHOLD
from glassgrad._core.small import is_large as is_large
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import threads
from glassgrad._kernels.native import buffers

# The fewest elements that are worth a thread.
GRAIN = 8192
FLOAT32, FLOAT64 = FLOATS = (np.dtype(np.float32), np.dtype(np.float64))

FUSED_THRESHOLD = 4096

# A plan starts with this many numbers: tile length, tiles in a row, row length, rows, outer dims.
# The arrays' strides along a row and between rows follow, then each outer dim's size and strides.
HEADER = 5
_TILE = 2048
# An operand that is read across its rows keeps this many cache lines in use.
_CROSSWISE_TILE = 32

# A shape, and strides in bytes.
Layout = tuple[Shape, Shape]


class Walk(NamedTuple):
    shape: Shape
    strides: Shape
    plan: Array
    tiles: int
    size: int


def is_worth_fusing(array: Array) -> bool:
    """`is_large` for a kernel that takes the place of many passes by NumPy, and so pays sooner."""
    return array.size >= FUSED_THRESHOLD and type(array) is np.ndarray and array.dtype in FLOATS


def launch(
    kernel: Any,
    arrays: Sequence[Array],
    numbers: tuple[float | None, ...],
    dtype: Any,
    out: Array | None,
) -> Array | None:
    """Run a kernel from `native.strided.mapping`, whose dtypes the caller has checked.

    Return None, with nothing written, if the shapes do not broadcast or `out` is no safe target.
    """
    layouts = tuple([(array.shape, array.strides) for array in arrays])
    walk = plan_walk(layouts, None if out is None else (out.shape, out.strides), dtype.itemsize)
    if walk is None:
        return None
    shape, strides, plan, tiles, size = walk
    if out is None:
        out = buffers.empty(shape, dtype, strides)
    elif not out.flags.writeable or any(_clashes(array, out) for array in arrays):
        return None
    parts = threads.parts_for(size, GRAIN)
    threads.parallel_for(kernel, tiles, parts, plan, (id(out), *map(id, arrays)), numbers)
    return out


def dense_strides(shape: Shape, order: Sequence[int], itemsize: int) -> Shape:
    """The strides in bytes of a gapless array whose dims lie in `order`, outermost first."""
    return tuple([step * itemsize for step in layout.strides_in_order(shape, tuple(order))])


def _clashes(array: Array, out: Array) -> bool:
    """Whether writing an element of `out` could change another element of `array`."""
    if array is out or not np.may_share_memory(array, out):
        return False
    return not layout.same_elements(array, out)


@functools.lru_cache(maxsize=2048)
def plan_walk(layouts: tuple[Layout, ...], target: Layout | None, itemsize: int) -> Walk | None:
    shape = _broadcast([shape for shape, _ in (layouts if target is None else (*layouts, target))])
    if shape is None or 0 in shape or (target is not None and target[0] != shape):
        return None
    sources = [layout.broadcast_strides(*each, shape) for each in layouts]
    if target is None:
        order = layout.agreed_order(shape, sources)
        strides = dense_strides(shape, order, itemsize)
    else:
        strides = target[1]
        order = layout.memory_order(shape, strides)
        if layout.may_overlap(shape, strides):
            return None

    dims = _merged([(shape[d], [strides[d], *(each[d] for each in sources)]) for d in order])
    dims += [(1, [0] * (len(sources) + 1))] * (2 - len(dims))
    (width, steps), *others = dims
    longest = _TILE
    crosswise = [dim for dim in others if any(0 < a < b for a, b in zip(dim[1], steps))]
    if crosswise:
        others.remove(crosswise[0])
        others.insert(0, crosswise[0])
        longest = _CROSSWISE_TILE
    (rows, row_steps), *outer = others
    # Tiles of even length, in whole vectors.
    tile = 16 * math.ceil(width / math.ceil(width / longest) / 16)
    tiles = math.ceil(width / tile)
    plan = [tile, tiles, width, rows, len(outer), *steps, *row_steps]
    for length, outer_steps in outer:
        plan += [length, *outer_steps]
    size = math.prod(shape)
    return Walk(shape, strides, np.array(plan, np.int64), size // width * tiles, size)


def _broadcast(shapes: Sequence[Shape]) -> Shape | None:
    result = [1] * max(map(len, shapes))
    for shape in shapes:
        for dim in range(-len(shape), 0):
            if result[dim] == 1:
                result[dim] = shape[dim]
            elif shape[dim] not in (1, result[dim]):
                return None
    return tuple(result)


def _merged(dims: Sequence[tuple[int, list[int]]]) -> list[tuple[int, list[int]]]:
    """The (size, strides) of `dims`, innermost first, joined where all arrays allow it."""
    merged: list[tuple[int, list[int]]] = []
    for size, strides in reversed(dims):
        if merged and strides == [merged[-1][0] * stride for stride in merged[-1][1]]:
            merged[-1] = (merged[-1][0] * size, merged[-1][1])
        elif size > 1:
            merged.append((size, strides))
    return merged
