"""Joining tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.layout import wrap_dim
from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import copies
from glassgrad._ops.declare import LINEAR, Ops, op, sample


def _cut(ops: Ops, grad: Any, tensors_shape: list[Shape], dim: int, wanted: Any) -> list[Any]:
    dim, start, pieces = dim % grad.ndim, 0, []
    for shape, is_wanted in zip(tensors_shape, wanted):
        if shape == (0,):
            pieces.append(ops.zeros(shape, grad))
            continue
        pieces.append(ops.sliced(grad, dim, start, start + shape[dim], 1) if is_wanted else None)
        start += shape[dim]
    return pieces


@op(
    "CatBackward0",
    tensors=_cut,
    jvp=LINEAR,
    widen=False,
    aliases=("concat", "concatenate"),
    method=False,
    samples=[sample([(2, 3), (2, 1)], dim=1)],
)
def cat(xp: Backend, tensors: Sequence[Array], dim: int = 0) -> Array:
    """Join tensors along a dimension that they have. A tensor of shape (0,) fits any other."""
    if not tensors:
        raise ValueError("expected a non-empty list of Tensors")
    for position, array in enumerate(tensors):
        if not array.ndim:
            raise RuntimeError(
                f"zero-dimensional tensor (at position {position}) cannot be concatenated"
            )
    parts = [array for array in tensors if array.shape != (0,)]
    if not parts:
        return tensors[0]
    first = parts[0].shape
    dim = wrap_dim(dim, len(first))
    for position, array in enumerate(tensors):
        shape = array.shape
        if shape == first or shape == (0,):
            continue
        if len(shape) != len(first):
            raise RuntimeError(
                f"Tensors must have same number of dimensions: got {len(first)} and {len(shape)}"
            )
        for d, (expected, size) in enumerate(zip(first, shape)):
            if d != dim and size != expected:
                raise RuntimeError(
                    f"Sizes of tensors must match except in dimension {dim}. Expected size "
                    f"{expected} but got size {size} for tensor number {position} in the list."
                )
    return copies.concatenate(parts, dim)


def _take_apart(ops: Ops, grad: Any, dim: int, wanted: Any) -> list[Any]:
    dim %= grad.ndim
    return [ops.select(grad, dim, i) if is_wanted else None for i, is_wanted in enumerate(wanted)]


@op(
    "StackBackward0",
    tensors=_take_apart,
    jvp=LINEAR,
    widen=False,
    method=False,
    samples=[sample([(2, 3), (2, 3)], dim=-1)],
)
def stack(xp: Backend, tensors: Sequence[Array], dim: int = 0) -> Array:
    """Join tensors of one shape along a new dimension."""
    if not tensors:
        raise RuntimeError("stack expects a non-empty TensorList")
    first = tensors[0].shape
    for position, array in enumerate(tensors):
        if array.shape != first:
            raise RuntimeError(
                f"stack expects each tensor to be equal size, but got {list(first)} at entry 0 "
                f"and {list(array.shape)} at entry {position}"
            )
    dim = wrap_dim(dim, len(first) + 1)
    key = (slice(None),) * dim + (None,)
    return copies.concatenate([array[key] for array in tensors], dim)
