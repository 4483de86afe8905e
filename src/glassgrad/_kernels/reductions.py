"""Reductions."""

from glassgrad._core.types import Array, Shape


def sum(array: Array, dims: Shape, keepdim: bool) -> Array:
    """Add up over `dims`, in the array's own dtype."""
    return array.sum(dims, array.dtype, keepdims=keepdim)
