"""Looking rows up in a table, and adding them up in bags."""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._core.capacity import check_room
from glassgrad._core.devices import NUMPY, backend_of, checked_index, moved
from glassgrad._core.forms import Result, like_first
from glassgrad._core.types import Array, Backend, Index, Shape
from glassgrad._kernels import scatter
from glassgrad._table.declare import LINEAR, Kernel, Ops, op, sample
from glassgrad._table.shapes import BOOL, INT64


def check_rows(indices: Index, count: int) -> None:
    if backend_of(indices) is not NUMPY:
        checked_index(indices, count, lowest=0)
    elif indices.size and not 0 <= indices.min() <= indices.max() < count:
        wrong = int(indices[(indices < 0) | (indices >= count)][0])
        raise IndexError(f"index out of range in self: got {wrong}, but there are {count} rows")


@op(
    None,
    form=Result(like_first, INT64),
    public=False,
    samples=lambda rng: [sample(rng.integers(3, size=5))],
)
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
) -> Any:
    if padding_idx >= 0:
        grad = ops.where((indices == padding_idx)[..., None], 0, grad)
    if scale_grad_by_freq:
        grad = grad / ops.cast(ops.occurrences(indices), grad)[..., None]
    return ops.scattered(grad, self_shape, (indices,))


@op(
    "EmbeddingBackward0",
    self=_embedding_grad,
    form=lambda self, indices: (*indices.shape, self.shape[1]),
    widen=False,
    public=False,
    samples=lambda rng: [sample((4, 3), rng.integers(4, size=(2, 3)))],
    kernel=Kernel("gathers", "embedding"),
)
def embedding_rows(
    xp: Backend,
    self: Array,
    indices: Index,
    padding_idx: int = -1,
    scale_grad_by_freq: bool = False,
) -> Array:
    check_rows(indices, len(self))
    return self[indices]


@op(
    "EmbeddingBagBackward0",
    self=lambda ops, grad, bags: ops.embedding_rows(grad, bags),
    form=lambda self, count: (count, self.shape[1]),
    jvp=LINEAR,
    accepts="f",
    public=False,
    samples=lambda rng: [sample((5, 2), rng.integers(3, size=5), count=3)],
)
def bag_sums(xp: Backend, self: Array, bags: Index, count: int) -> Array:
    """Row `i` goes into the bag `bags[i]`."""
    result = xp.zeros((count, self.shape[1]), self.dtype)
    scatter.add_at(result, (bags,), self)
    return result


@op(
    None,
    form=Result(like_first, BOOL),
    public=False,
    samples=lambda rng: [sample((5, 2), np.array([0, 0, 1, 1, 3]))],
)
def first_maxima(xp: Backend, self: Array, bags: Index) -> Array:
    """Which elements are the first maximum of their column in their bag. `bags` is sorted."""
    rows, sizes = np.asarray(moved(self, NUMPY)), np.bincount(moved(bags, NUMPY))
    sizes = sizes[sizes > 0]
    starts, chosen = sizes.cumsum() - sizes, np.zeros(rows.shape, bool)
    if rows.size:
        tops = np.maximum.reduceat(rows, starts).repeat(sizes, 0)
        is_top = (rows == tops) | (rows != rows)
        positions = np.where(is_top, np.arange(len(rows))[:, None], len(rows))
        np.put_along_axis(chosen, np.minimum.reduceat(positions, starts), True, 0)
    return moved(chosen, xp)


@op(None, public=False, samples=[sample(np.array([0, 2]), length=3)])
def check_offsets(xp: Backend, self: Index, length: int) -> None:
    """Raise unless these could be where the bags start among `length` indices."""
    if self.size and self[0] != 0:
        raise RuntimeError(
            "offsets[0] has to be 0, i.e., the first sequence has to start from position 0, but "
            f"got {self[0]}"
        )
    if self.size and (self[-1] > length or (self[1:] < self[:-1]).any()):
        raise RuntimeError(
            f"offsets must not decrease, nor be greater than input's length {length}"
        )


def _check_classes(classes: Index, count: int) -> None:
    lowest, highest = int(classes.min()), int(classes.max())
    if lowest < 0:
        raise RuntimeError(f"Class values must be non-negative. Got {lowest}")
    if highest >= count:
        raise RuntimeError(
            f"Class values must be smaller than num_classes. Got {highest} >= {count}"
        )


@op(
    None,
    form=Result(lambda self, count: (*self.shape, count), INT64),
    public=False,
    samples=[sample(np.array([0, 2]), count=3)],
    kernel=Kernel("searching", "one_hot"),
)
def class_codes(xp: Backend, self: Index, count: int) -> Array:
    """A last dimension that is 1 at each class index, and 0 elsewhere."""
    _check_classes(self, count)
    check_room((*self.shape, count), 8)
    codes = xp.zeros((self.size, count), INT64)
    codes[xp.arange(self.size), self.reshape(-1)] = 1
    return codes.reshape(*self.shape, count)
