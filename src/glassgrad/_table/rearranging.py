"""Ops that move, repeat, pad or blank elements."""

from __future__ import annotations

import itertools
import operator

from glassgrad._core.capacity import check_room
from glassgrad._core.devices import NUMPY
from glassgrad._core.forms import Result, as_image
from glassgrad._core.types import Array, Backend, Number, Shape, Shaped
from glassgrad._table.declare import LINEAR, Kernel, Ops, op, sample
from glassgrad._table.shapes import IN_ROWS, LIKE_INPUT, scalar


@op(
    "FlipBackward0",
    self=lambda ops, grad, dims: ops.flip_dims(grad, dims),
    form=LIKE_INPUT,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), dims=(1,))],
    kernel=Kernel("fresh", "flip"),
)
def flip_dims(xp: Backend, self: Array, dims: Shape) -> Array:
    """Reverse the order of the elements along `dims`."""
    return xp.array(xp.flip(self, dims))


@op(
    "RollBackward0",
    self=lambda ops, grad, shifts, dims: ops.roll_dims(
        grad, tuple(-shift for shift in shifts), dims
    ),
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), shifts=(1, 2), dims=(0, 1)), sample((2, 3), shifts=(1,), dims=())],
    kernel=Kernel("copies", "roll"),
)
def roll_dims(xp: Backend, self: Array, shifts: Shape, dims: Shape) -> Array:
    """Rotate the elements along `dims`, or in row-major order if there are none."""
    return xp.roll(self, shifts, dims) if dims else xp.roll(self, shifts[0])


def _repeat_grad(ops: Ops, grad: Array, self_shape: Shape, repeats: Shape) -> Array:
    sizes = (1,) * (len(repeats) - len(self_shape)) + tuple(self_shape)
    tiles = grad.reshape(tuple(size for pair in zip(repeats, sizes) for size in pair))
    return ops.sum(tiles, tuple(range(0, tiles.ndim, 2)), False).reshape(self_shape)


def _repeated_shape(self: Shaped, repeats: Shape) -> Shape:
    sizes = (1,) * (len(repeats) - self.ndim) + self.shape
    return tuple(map(operator.mul, sizes, repeats))


@op(
    "RepeatBackward0",
    self=_repeat_grad,
    form=_repeated_shape,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), repeats=(2, 1, 2))],
)
def repeat_dims(xp: Backend, self: Array, repeats: Shape) -> Array:
    """Lay copies of `input` side by side, `repeats[d]` of them along dimension d."""
    shape = _repeated_shape(self, repeats)
    if 0 in shape:
        return xp.empty(shape, self.dtype)
    if xp is NUMPY:
        check_room(shape, self.itemsize)  # NumPy repeats one dimension after another.
    return xp.asarray(xp.tile(self, repeats), order="C")


def _matrices(self: Shaped) -> Shape:
    if self.ndim < 2:
        raise RuntimeError(
            f"tril and triu: input tensor must have at least 2 dimensions, but has {self.ndim}"
        )
    return self.shape


def _within(diagonal: int, matrices: Array) -> int:
    """`diagonal`, or the first one on its side that misses the matrices."""
    return min(max(diagonal, -matrices.shape[-2]), matrices.shape[-1])


@op(
    "TrilBackward0",
    self=lambda ops, grad, diagonal: ops.tril(grad, diagonal),
    form=_matrices,
    jvp=LINEAR,
    inplace=True,
    samples=[sample((2, 3, 3), diagonal=-1)],
    kernel=Kernel("fresh", "tril"),
)
def tril(xp: Backend, self: Array, diagonal: int = 0) -> Array:
    """Zero the elements of each matrix above its `diagonal`th diagonal."""
    _matrices(self)
    return xp.tril(self, _within(diagonal, self)) if self.size else self.copy()


@op(
    "TriuBackward0",
    self=lambda ops, grad, diagonal: ops.triu(grad, diagonal),
    form=_matrices,
    jvp=LINEAR,
    inplace=True,
    samples=[sample((2, 3, 3), diagonal=1)],
    kernel=Kernel("fresh", "triu"),
)
def triu(xp: Backend, self: Array, diagonal: int = 0) -> Array:
    """Zero the elements of each matrix below its `diagonal`th diagonal."""
    _matrices(self)
    return xp.triu(self, _within(diagonal, self)) if self.size else self.copy()


def _embedded_shape(self: Shaped, offset: int, dim1: int, dim2: int) -> Shape:
    rest, size = iter(self.shape[:-1]), self.shape[-1] + abs(offset)
    return tuple(size if dim in (dim1, dim2) else next(rest) for dim in range(self.ndim + 1))


@op(
    "DiagEmbedBackward0",
    self=lambda grad, offset, dim1, dim2: grad.diagonal(offset, dim1, dim2),
    form=_embedded_shape,
    on_tensors=True,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), offset=-1, dim1=2, dim2=0)],
)
def embed_diagonal(xp: Backend, self: Array, offset: int, dim1: int, dim2: int) -> Array:
    """Lay the last dimension along a diagonal of the new dimensions `dim1` and `dim2`."""
    size = self.shape[-1] + abs(offset)
    matrices = xp.zeros((*self.shape[:-1], size, size), self.dtype)
    steps = xp.arange(self.shape[-1])
    matrices[..., steps + max(-offset, 0), steps + max(offset, 0)] = self
    return xp.ascontiguousarray(xp.moveaxis(matrices, (-2, -1), (dim1, dim2)))


@op(
    "TraceBackward0",
    self=lambda grad, self_shape: grad * grad.new_ones(self_shape).tril().triu(),
    form=scalar,
    on_tensors=True,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3))],
)
def diagonal_sum(xp: Backend, self: Array) -> Array:
    """Return the sum of a matrix's diagonal."""
    return self.trace(dtype=self.dtype)


def _padded_shape(self: Shaped, pad: Shape) -> Shape:
    added = itertools.zip_longest(self.shape[::-1], pad[::2], pad[1::2], fillvalue=0)
    return tuple(map(sum, added))[::-1]


@op(
    "ConstantPadNdBackward0",
    self=lambda ops, grad, pad: ops.pad_with_number(grad, tuple(-width for width in pad), 0),
    form=Result(_padded_shape, layout=as_image),
    kernel=Kernel("images", "pad"),
    public=False,
    samples=[sample((2, 3), pad=(1, -1, 0, 2), value=2.0)],
)
def pad_with_number(xp: Backend, self: Array, pad: Shape, value: Number) -> Array:
    """Pad, or crop by negative widths. `pad` has two for each dimension, the last first."""
    widths = [(0, 0)] * (self.ndim - len(pad) // 2) + list(zip(pad[::2], pad[1::2]))[::-1]
    shape, source, target = [], [], []
    for size, (before, after) in zip(self.shape, widths):
        kept = max(size + min(before, 0) + min(after, 0), 0)
        shape.append(size + before + after)
        source.append(slice(max(-before, 0), max(-before, 0) + kept))
        target.append(slice(max(before, 0), max(before, 0) + kept))
    result = xp.full(shape, value, self.dtype)
    result[tuple(target)] = self[tuple(source)]
    return result
