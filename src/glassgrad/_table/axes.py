"""Index tuples, shapes and counts along dimensions."""

import math
from typing import Any

from glassgrad._core.types import Shape


def at(index: Any, dim: int) -> tuple[Any, ...]:
    """The subscript that takes `index` along `dim`, and all of the other dimensions."""
    return (slice(None),) * dim + (index,)


def count(shape: Shape, dims: Shape) -> int:
    """How many elements a reduction over `dims` combines into one."""
    return math.prod(shape[dim] for dim in dims)


def resized(shape: Shape, dim: int, size: int) -> Shape:
    """`shape` with `size` at `dim`."""
    return (*shape[:dim], size, *shape[dim + 1 :])


def lying_along(dim: int, ndim: int) -> Shape:
    """The shape that makes a vector broadcast along `dim` of `ndim` dimensions."""
    return resized((1,) * ndim, dim, -1)
