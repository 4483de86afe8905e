"""Joining tensors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.forms import Result, has_channels_last, image_order
from glassgrad._core.layout import wrap_dim
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._kernels import copies
from glassgrad._table.axes import resized
from glassgrad._table.declare import LINEAR, Kernel, Ops, op, sample


def _joined_shape(tensors: Sequence[Shaped], dim: int) -> Shape:
    if not tensors:
        raise ValueError("expected a non-empty list of Tensors")
    shapes = [array.shape for array in tensors]
    if () in shapes:
        raise RuntimeError(
            f"zero-dimensional tensor (at position {shapes.index(())}) cannot be concatenated"
        )
    first = next((shape for shape in shapes if shape != (0,)), None)
    if first is None:
        return (0,)
    dim, length = wrap_dim(dim, len(first)), 0
    for position, shape in enumerate(shapes):
        if shape == (0,):
            continue
        if len(shape) != len(first):
            raise RuntimeError(
                f"Tensors must have same number of dimensions: got {len(first)} and {len(shape)}"
            )
        for d, (expected, size) in enumerate(zip(first, shape)) if shape != first else ():
            if d != dim and size != expected:
                raise RuntimeError(
                    f"Sizes of tensors must match except in dimension {dim}. Expected size "
                    f"{expected} but got size {size} for tensor number {position} in the list."
                )
        length += shape[dim]
    return resized(first, dim, length)


def _stacked_shape(tensors: Sequence[Shaped], dim: int) -> Shape:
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
    return (*first[:dim], len(tensors), *first[dim:])


def _as_images(result_shape: Shape, tensors: Sequence[Shaped]) -> Shape:
    return image_order(result_shape, all(map(has_channels_last, tensors)))


def _as_stacked_images(result_shape: Shape, tensors: Sequence[Any], dim: int) -> Shape:
    """As if they were joined along `dim`, and that dimension were then split in two."""
    dim %= len(result_shape)
    if dim == tensors[0].ndim:
        return _as_images(result_shape, [array[..., None] for array in tensors] if dim > 2 else [])
    joined = _as_images(tensors[0].shape, tensors)
    return tuple(new for d in joined for new in ((d, d + 1) if d == dim else (d + (d > dim),)))


def _cut(ops: Ops, grad: Any, tensors_shape: list[Shape], dim: int, wanted: Any) -> list[Any]:
    dim, start = dim % grad.ndim, 0
    pieces: list[Array | None] = []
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
    form=Result(_joined_shape, layout=_as_images),
    jvp=LINEAR,
    widen=False,
    aliases=("concat", "concatenate"),
    method=False,
    samples=[sample([(2, 3), (2, 1)], dim=1)],
    kernel=Kernel("copies", "cat"),
)
def cat(xp: Backend, tensors: Sequence[Array], dim: int = 0) -> Array:
    """Join tensors along a dimension that they have. A tensor of shape (0,) fits any other."""
    _joined_shape(tensors, dim)
    parts = [array for array in tensors if array.shape != (0,)]
    return copies.concatenate(parts, dim) if parts else tensors[0]


def _take_apart(ops: Ops, grad: Any, dim: int, wanted: Any) -> list[Any]:
    dim %= grad.ndim
    return [ops.select(grad, dim, i) if is_wanted else None for i, is_wanted in enumerate(wanted)]


@op(
    "StackBackward0",
    tensors=_take_apart,
    form=Result(_stacked_shape, layout=_as_stacked_images),
    jvp=LINEAR,
    widen=False,
    method=False,
    samples=[sample([(2, 3), (2, 3)], dim=-1)],
    kernel=Kernel("copies", "stack"),
)
def stack(xp: Backend, tensors: Sequence[Array], dim: int = 0) -> Array:
    """Join tensors of one shape along a new dimension."""
    ndim = len(_stacked_shape(tensors, dim))
    dim %= ndim
    key = (slice(None),) * dim + (None,)
    return copies.concatenate([array[key] for array in tensors], dim)
