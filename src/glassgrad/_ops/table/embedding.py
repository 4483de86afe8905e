"""Looking rows up in a table, and adding them up in bags."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of, checked_index
from glassgrad._core.types import Array, Backend, Index, Shape
from glassgrad._kernels import buffers, copies
from glassgrad._ops.declare import LINEAR, Ops, op, sample


def check_rows(indices: Index, count: int) -> None:
    if backend_of(indices) is not np:
        checked_index(indices, count, lowest=0)
    elif indices.size and not 0 <= indices.min() <= indices.max() < count:
        wrong = int(indices[(indices < 0) | (indices >= count)][0])
        raise IndexError(f"index out of range in self: got {wrong}, but there are {count} rows")


@op(None, public=False, samples=lambda rng: [sample(rng.integers(3, size=5))])
def occurrences(xp: Backend, self: Index) -> Array:
    """For each index, how often it occurs among them all."""
    _, inverse, counts = xp.unique(self, return_inverse=True, return_counts=True)
    return counts[inverse].reshape(self.shape)


def _embedding_grad(
    ops: Ops,
    grad: Array,
    indices: Index,
    self_shape: Shape,
    padding_idx: int,
    scale_grad_by_freq: bool,
    sparse: bool,
) -> Any:
    if sparse:
        raise NotImplementedError(
            "embedding: glassgrad has no sparse tensors, so it cannot give a sparse gradient. "
            "Pass sparse=False."
        )
    if padding_idx >= 0:
        grad = ops.where((indices == padding_idx)[..., None], 0, grad)
    if scale_grad_by_freq:
        grad = grad / ops.cast(ops.occurrences(indices), grad)[..., None]
    return ops.scattered(grad, self_shape, (indices,))


@op(
    "EmbeddingBackward0",
    self=_embedding_grad,
    widen=False,
    public=False,
    samples=lambda rng: [sample((4, 3), rng.integers(4, size=(2, 3)))],
)
def embedding_rows(
    xp: Backend,
    self: Array,
    indices: Index,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
) -> Array:
    check_rows(indices, len(self))
    # `take` would first copy the whole of a table that is not contiguous.
    if xp is not np or not self.flags.c_contiguous or not len(self):
        return self[indices]
    out = buffers.empty((*indices.shape, self.shape[1]), self.dtype)
    return self.take(indices, 0, out, "clip")


@op(
    "EmbeddingBagBackward0",
    self=lambda ops, grad, bags: ops.embedding_rows(grad, bags),
    jvp=LINEAR,
    accepts="f",
    public=False,
    samples=lambda rng: [sample((5, 2), rng.integers(3, size=5), count=3)],
)
def bag_sums(xp: Backend, self: Array, bags: Index, count: int) -> Array:
    """Row `i` goes into the bag `bags[i]`."""
    result = xp.zeros((count, self.shape[1]), self.dtype)
    copies.add_rows(result, bags, self)
    return result
