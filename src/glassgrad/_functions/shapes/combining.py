"""Bringing several tensors together: broadcasting, stacking and grids."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.capacity import check_room
from glassgrad._core.errors import broadcast_shape, warn_at_user
from glassgrad._core.size import Size
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._functions.guards import at_least_vector, integers
from glassgrad._table.axes import resized
from glassgrad._table.generated.joins import cat, stack


def _listed(tensors: Sequence[Any]) -> Sequence[Tensor]:
    """The tensors that came as separate arguments, or as one sequence."""
    return tensors[0] if len(tensors) == 1 and not isinstance(tensors[0], Tensor) else tensors


@public
def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """Return the shape that tensors of `shapes` broadcast to."""
    each = [integers(shape) for shape in shapes]
    if any(size < 0 for shape in each for size in shape):
        raise RuntimeError(f"Trying to create tensor with negative dimension: {each}")
    return Size(broadcast_shape(each))


@public
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Return the tensors, expanded to one shape."""
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    return tuple(tensor if tensor.shape == shape else tensor.expand(shape) for tensor in tensors)


@public(method=True)
def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    """Return `input.expand(size)`."""
    return input.expand(size)


def _with_at_least(ndim: int, tensor: Tensor) -> Tensor:
    tensor = at_least_vector(tensor)
    if ndim > 1 and tensor.ndim == 1:
        tensor = tensor.unsqueeze(0)
    return tensor.unsqueeze(-1) if ndim > 2 and tensor.ndim == 2 else tensor


def _each_with_at_least(ndim: int, tensors: Sequence[Any]) -> Any:
    views = tuple(_with_at_least(ndim, tensor) for tensor in _listed(tensors))
    return views[0] if len(tensors) == 1 and isinstance(tensors[0], Tensor) else views


@public
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """View each tensor with at least one dimension."""
    return _each_with_at_least(1, tensors)


@public
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """View each tensor with at least two dimensions. A vector becomes a row."""
    return _each_with_at_least(2, tensors)


@public
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """View each tensor with at least three dimensions. A vector becomes (1, n, 1)."""
    return _each_with_at_least(3, tensors)


def _stackable(name: str, ndim: int, tensors: Sequence[Tensor]) -> list[Tensor]:
    if not tensors:
        raise RuntimeError(f"{name} expects a non-empty TensorList")
    return [_with_at_least(ndim, tensor) for tensor in tensors]


@public(out=True)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join vectors end to end, and other tensors along their second dimension."""
    parts = _stackable("hstack", 1, tensors)
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


@public(out=True, aliases=("row_stack",))
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their first dimension. Vectors become rows."""
    return cat(_stackable("vstack", 2, tensors), 0)


@public(out=True)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their third dimension, after `atleast_3d`."""
    return cat(_stackable("dstack", 3, tensors), 2)


@public(out=True)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension. Vectors become columns."""
    parts = _stackable("column_stack", 1, tensors)
    return cat([part.unsqueeze(1) if part.ndim == 1 else part for part in parts], 1)


@public
def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: str | None = None
) -> tuple[Tensor, ...]:
    """Expand vectors to the coordinates of a grid. With "xy", the first two dimensions swap."""
    axes = _listed(tensors)
    if indexing is None:
        warn_at_user("torch.meshgrid: pass the indexing argument; 'ij' is assumed.", UserWarning)
    elif indexing not in ("ij", "xy"):
        raise RuntimeError(
            f'torch.meshgrid: indexing must be one of "xy" or "ij", but received: {indexing}'
        )
    if not axes:
        raise RuntimeError("meshgrid expects a non-empty TensorList")
    for axis in axes:
        if axis.ndim > 1:
            raise RuntimeError(
                "torch.meshgrid: Expected 0D or 1D tensor in the tensor list but got: "
                f"{list(axis.shape)}"
            )
        if axis.dtype is not axes[0].dtype:
            raise RuntimeError(
                f"meshgrid expects all tensors to have the same dtype, but got {axes[0].dtype} and "
                f"{axis.dtype}"
            )
    dims = list(range(len(axes)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    shape = [axes[dim].numel() for dim in dims]
    ones = (1,) * len(axes)
    return tuple(
        axis.view(resized(ones, dim, axis.numel())).expand(shape) for axis, dim in zip(axes, dims)
    )


@public
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """Return a row for each way to take one element from each vector."""
    for tensor in tensors:
        if tensor.ndim != 1:
            raise RuntimeError(f"Expect a 1D vector, but got shape {list(tensor.shape)}")
    if len(tensors) == 1:
        return tensors[0]
    return stack([grid.flatten() for grid in meshgrid(*tensors, indexing="ij")], 1)


@public
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """Return a row for each way to choose `r` elements of a vector."""
    if input.ndim != 1 or r < 0:
        raise RuntimeError(
            f"Expect a 1D vector and a non-negative r, but got shape {list(input.shape)} and {r}"
        )
    if r == 0:
        return input.new_empty(0)
    pool = len(input) + r - 1 if with_replacement else len(input)
    if min(r, pool - r) > 64:  # There are over 2**64, and counting them would itself take long.
        raise RuntimeError(f"Storage size calculation overflowed: {r} of {len(input)} elements")
    count = math.comb(pool, r)
    check_room((count, r), 8)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    chosen = itertools.chain.from_iterable(choose(range(len(input)), r) if count else ())
    places = np.fromiter(chosen, np.int64, count * r).reshape(count, r)
    return input[input.new_tensor(places, dtype=dtypes.int64)]
