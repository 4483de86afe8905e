"""Ops whose result shares its input's memory. Their dimensions arrive counted from the front."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.types import Array, Backend, NumpyDtype, Shape
from glassgrad._graph.op import DETACHES
from glassgrad._table.declare import (
    BROADCASTS,
    LINEAR,
    REARRANGES,
    REINTERPRETS,
    RESHAPES,
    SELECTS,
    Ops,
    op,
    sample,
)
from glassgrad._table.shapes import real_part

ALL = slice(None)


@op(
    "SelectBackward0",
    view=SELECTS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), dim=1, index=-1)],
)
def select(xp: Backend, self: Array, dim: int, index: int) -> Array:
    """The slice at `index`, without its dimension."""
    try:
        return self[(ALL,) * dim + (index, ...)] if dim else self[index, ...]
    except IndexError:
        raise IndexError(
            f"index {index} is out of bounds for dimension {dim} with size {self.shape[dim]}"
        ) from None


@op(
    "SliceBackward0",
    view=SELECTS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 5), dim=1, start=1, end=None, step=2)],
)
def sliced(
    xp: Backend, self: Array, dim: int, start: int | None, end: int | None, step: int | None
) -> Array:
    """`start:end:step` along one dimension."""
    return self[(ALL,) * dim + (slice(start, end, step),)] if dim else self[start:end:step]


@op(
    "SliceBackward0",
    view=SELECTS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 5), key=(0, None, slice(3)))],
)
def subscript(xp: Backend, self: Array, key: tuple[Any, ...]) -> Array:
    """Several basic indices in one step, for writes and where no graph is recorded."""
    return self[(*key, ...)]


@op(
    "DiagonalBackward0",
    view=SELECTS,
    jvp=LINEAR,
    public=False,
    samples=[sample((3, 2, 4), offset=k, dim1=2, dim2=0) for k in (-1, 0, 1)],
)
def diagonal(xp: Backend, self: Array, offset: int, dim1: int, dim2: int) -> Array:
    """A diagonal of two dimensions, as the last dimension."""
    shape, strides = self.shape, layout.element_strides(self)
    rest = [d for d in range(self.ndim) if d not in (dim1, dim2)]
    length = max(0, min(shape[dim1] + min(offset, 0), shape[dim2] - max(offset, 0)))
    start = offset * strides[dim2] if offset >= 0 else -offset * strides[dim1]
    return layout.strided(
        self,
        (*(shape[d] for d in rest), length),
        (*(strides[d] for d in rest), strides[dim1] + strides[dim2]),
        start if length and self.size else 0,
    )


@op(
    "AliasBackward0",
    self=lambda grad: grad,
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((2,))],
)
def alias(xp: Backend, self: Array) -> Array:
    """The same elements."""
    return self[...]


@op(
    "TBackward0",
    self=lambda ops, grad: ops.t(grad),
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3))],
)
def t(xp: Backend, self: Array) -> Array:
    """The transpose of a matrix."""
    return self.T


@op(
    "TransposeBackward0",
    self=lambda ops, grad, dim0, dim1: ops.transpose(grad, dim0, dim1),
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3, 4), dim0=0, dim1=2)],
)
def transpose(xp: Backend, self: Array, dim0: int, dim1: int) -> Array:
    """Two dimensions swapped."""
    return self.swapaxes(dim0, dim1) if self.ndim else self[...]


def _inverse(dims: Shape) -> Shape:
    return tuple(sorted(range(len(dims)), key=lambda position: dims[position] % len(dims)))


@op(
    "PermuteBackward0",
    self=lambda ops, grad, dims: ops.permute(grad, _inverse(dims)),
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3, 4), dims=(1, 2, 0))],
)
def permute(xp: Backend, self: Array, dims: Shape) -> Array:
    """The dimensions in another order."""
    return self.transpose(dims)


@op(
    "UnsqueezeBackward0",
    self=lambda ops, grad, dim: ops.squeeze_dim(grad, dim),
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), dim=1)],
)
def unsqueeze(xp: Backend, self: Array, dim: int) -> Array:
    """A new dimension of size 1."""
    return self[(ALL,) * (dim % (self.ndim + 1)) + (None,)] if dim else self[None]


@op(
    "SqueezeBackward0",
    self=lambda ops, grad, self_shape: ops.reshape(grad, self_shape),
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((1, 3, 1))],
)
def squeeze_all(xp: Backend, self: Array) -> Array:
    """Without any dimension of size 1."""
    return self.squeeze()[...]


@op(
    "SqueezeBackward1",
    self=lambda ops, grad, self_shape: ops.reshape(grad, self_shape),
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((1, 3, 1), dim=2), sample((1, 3), dim=1)],
)
def squeeze_dim(xp: Backend, self: Array, dim: int) -> Array:
    """Without one dimension, if its size is 1."""
    return self.squeeze(dim) if self.ndim and self.shape[dim] == 1 else self[...]


@op(
    "SqueezeBackward2",
    self=lambda ops, grad, self_shape: ops.reshape(grad, self_shape),
    view=REARRANGES,
    jvp=LINEAR,
    public=False,
    samples=[sample((1, 3, 1), dims=(0, 1))],
)
def squeeze_dims(xp: Backend, self: Array, dims: Shape) -> Array:
    """Without those of some dimensions whose size is 1."""
    return self.squeeze(tuple(d for d in dims if self.shape[d] == 1))[...]


@op(
    "ViewBackward0",
    self=lambda ops, grad, self_shape: ops.reshape(grad, self_shape),
    view=RESHAPES,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), shape=(6,))],
)
def view(xp: Backend, self: Array, shape: Shape) -> Array:
    """The same elements in the same order, in another shape."""
    if self.flags.c_contiguous:
        return self.reshape(shape)
    if type(self) is np.ndarray and 1 not in shape and self.size:
        # A third of the time. Only the strides of dims of size 1 could differ from PyTorch's.
        try:
            return self.reshape(shape, copy=False)
        except ValueError:
            pass
    strides = layout.reshaped_strides(self.shape, layout.element_strides(self), shape)
    if strides is None:
        raise RuntimeError(
            "view size is not compatible with input tensor's size and stride (at least one "
            "dimension spans across two contiguous subspaces). Use .reshape(...) instead."
        )
    return layout.strided(self, shape, strides)


@op(
    "ExpandBackward0",
    self=lambda grad: grad,  # the engine sums over what was broadcast
    view=BROADCASTS,
    jvp=LINEAR,
    public=False,
    samples=[sample((3, 1), shape=(2, 3, 4))],
)
def expand(xp: Backend, self: Array, shape: Shape) -> Array:
    """Dimensions of size 1 repeated, with no copy."""
    # Not `broadcast_to`, whose sub-views would be read-only.
    steps = layout.broadcast_strides(self.shape, self.strides, shape := tuple(shape))
    if type(self) is np.ndarray and self.flags.c_contiguous and self.size:
        try:
            return np.ndarray(shape, self.dtype, self, 0, steps)
        except (ValueError, TypeError):  # as in `strided`
            pass
    return layout.strided(self, shape, tuple([step // self.itemsize for step in steps]))


def _unfold_rule(
    ops: Ops, grad: Any, self_shape: Shape, dimension: int, size: int, step: int
) -> Any:
    if not self_shape:
        return ops.sum(grad, (0,), False)
    places = np.arange(grad.shape[dimension])[:, None] * step + np.arange(size)
    order = (*range(dimension + 1), len(self_shape), *range(dimension + 1, len(self_shape)))
    index = (*[ALL] * dimension, ops.indices(places, grad))
    return ops.scattered(ops.permute(grad, order), self_shape, index)


@op(
    "UnfoldBackward0",
    self=_unfold_rule,
    view=REINTERPRETS,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 6, 2), dimension=1, size=3, step=2)],
)
def unfold(xp: Backend, self: Array, dimension: int, size: int, step: int) -> Array:
    """Sliding windows along one dimension, each as a new last dimension."""
    if not self.ndim:
        return self[None][:size]
    shape, strides = list(self.shape), list(layout.element_strides(self))
    within = strides[dimension]
    shape[dimension], strides[dimension] = (shape[dimension] - size) // step + 1, within * step
    return layout.strided(self, (*shape, size), (*strides, within))


def _places(shape: Shape, strides: Shape, offset: int) -> Array:
    places = np.full(shape, offset, np.int64)
    for positions, stride in zip(np.indices(shape, sparse=True), strides):
        places += positions * stride
    return places


def _window_rule(
    ops: Ops,
    grad: Any,
    self_shape: Shape,
    self_strides: Shape,
    size: Shape,
    stride: Shape,
    offset: int,
) -> Any:
    """Add the gradient up by place in memory, and share each sum among the inputs there."""
    read, owned = _places(size, stride, offset), _places(self_shape, self_strides, 0)
    if not read.size or not owned.size:
        return ops.zeros(self_shape, grad)
    first, last = min(int(read.min()), 0), max(int(read.max()), int(owned.max()))
    memory = ops.zeros((last - first + 1,), grad)
    memory = ops.index_sum(
        memory, [ops.indices((read - first).reshape(-1), grad)], ops.reshape(grad, (read.size,))
    )
    result = ops.reshape(memory[ops.indices((owned - first).reshape(-1), grad)], self_shape)
    if not layout.may_overlap(self_shape, self_strides):
        return result
    return result / ops.cast(ops.indices(np.bincount(owned.reshape(-1))[owned], grad), grad)


@op(
    "AsStridedBackward0",
    self=_window_rule,
    view=REINTERPRETS,
    jvp=LINEAR,
    public=False,
    samples=[sample((3, 3), size=(2, 3), stride=(1, 2), offset=1)],
)
def window(xp: Backend, self: Array, size: Shape, stride: Shape, offset: int) -> Array:
    """`as_strided`, with the offset counted from the first element of the input."""
    return layout.strided(self, size, stride, offset)


@op(
    "ViewAsRealBackward0",
    self=lambda ops, grad: ops.view_as_complex(ops.clone(grad, tuple(range(grad.ndim)))),
    view=REINTERPRETS,
    jvp=LINEAR,
    public=False,
    samples=lambda rng: [sample(rng.random((2, 3)) + 1j * rng.random((2, 3)))],
)
def view_as_real(xp: Backend, self: Array) -> Array:
    """Complex numbers as pairs of reals, in a new last dimension."""
    return self[..., None].view(real_part(self.dtype))


@op(
    "ViewAsComplexBackward0",
    self=lambda ops, grad: ops.view_as_real(grad),
    view=REINTERPRETS,
    jvp=LINEAR,
    public=False,
    samples=[sample((3, 2))],
)
def view_as_complex(xp: Backend, self: Array) -> Array:
    """Pairs of reals in the last dimension as complex numbers."""
    return self.view(np.complex64 if self.itemsize == 4 else np.complex128)[..., 0]


@op(
    "UnsafeViewBackward0",
    self=lambda ops, grad, self_shape: ops.reshape(grad, self_shape),
    view=RESHAPES,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3), shape=(6,))],
)
def final_view(xp: Backend, self: Array, shape: Shape) -> Array:
    """A fresh result, which is in rows, in its final shape."""
    result: Array = view.body(xp, self, shape)
    return result


@op(None, view=DETACHES, public=False, samples=[sample((2,), how="detach()")])
def detach(xp: Backend, self: Array, how: str) -> Array:
    """The same elements, with no history. `how` says what the program did."""
    return self


@op(None, view=DETACHES, public=False, samples=[sample((2, 2), dtype=np.dtype(np.int16))])
def reinterpret(xp: Backend, self: Array, dtype: NumpyDtype) -> Array:
    """The same bytes, as elements of another dtype."""
    return self.view(dtype)
