"""Reads through index tensors. `indices` has one entry for each dimension, None for all of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glassgrad._core.devices import NUMPY
from glassgrad._core.forms import Result, broadcast, by_values
from glassgrad._core.layout import agreed_order, broadcast_strides
from glassgrad._core.types import Array, Backend, Index, Shape, Shaped
from glassgrad._graph.writes import full_index
from glassgrad._kernels import scatter
from glassgrad._table.declare import LINEAR, MATCHING, UNCHANGED, Kernel, op, sample
from glassgrad._table.shapes import BOOL, IN_ROWS, LIKE_INPUT


def _picks(self: Shaped, indices: Sequence[Shaped | None]) -> tuple[list[Shaped], list[int], int]:
    """The index arrays, the dimensions they leave alone, and where their own go among those."""
    arrays, rest, places, dim = [], [], [], 0
    for index in indices:
        if index is None:
            rest.append(dim)
        else:
            arrays.append(index)
            places.append(len(rest))
        dim += index.ndim if index is not None and index.dtype == BOOL else 1
    # Indexed dimensions stay in place if they are neighbours, and otherwise come first.
    return arrays, [*rest, *range(dim, self.ndim)], places[0] if len(set(places)) == 1 else 0


def _indexed_shape(self: Shaped, indices: Sequence[Shaped | None]) -> Shape:
    arrays, rest, at = _picks(self, indices)
    if any(index.dtype == BOOL for index in arrays):
        by_values()
    sizes = [self.shape[dim] for dim in rest]
    return (*sizes[:at], *broadcast(arrays), *sizes[at:])


def _indexed_layout(result_shape: Shape, self: Shaped, indices: Sequence[Shaped | None]) -> Shape:
    """As for an elementwise op on the indices and the input, at rest along indexed dimensions."""
    arrays, rest, at = _picks(self, indices)
    picked = result_shape[at : at + len(result_shape) - len(rest)]
    steps = [self.strides[dim] for dim in rest]
    sources = [(*steps[:at], *(0,) * len(picked), *steps[at:])]
    for index in arrays:
        own = (picked[-1:], (1,)) if index.dtype == BOOL else (index.shape, index.strides)
        sources.append((*(0,) * at, *broadcast_strides(*own, picked), *(0,) * (len(rest) - at)))
    return agreed_order(result_shape, sources)


@op(
    "IndexBackward0",
    self=lambda ops, grad, self_shape, indices: ops.scattered(
        grad, self_shape, full_index(indices)
    ),
    form=Result(_indexed_shape, layout=_indexed_layout),
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=lambda rng: [
        sample((2, 4), [None, rng.integers(0, 4, 6)]),
        sample((4, 3), [rng.integers(0, 4, (2, 3))]),
        sample((2, 4), [rng.random((2, 4)) > 0.5]),
    ],
    kernel=Kernel("gathers", "indexed"),
)
def indexed(xp: Backend, self: Array, indices: Sequence[Index | None]) -> Array:
    """Return `self[indices]`."""
    if xp is not NUMPY:
        scatter.check_bounds(self.shape, full_index(indices))
    only = indices[0] if len(indices) == 1 else None
    if only is not None and only.dtype.kind == "i" and self.flags.c_contiguous and self.size:
        # `take` would first copy the whole of an array that is not aligned.
        if xp is not NUMPY or self.flags.aligned:
            return self.take(only, 0)
    return self[full_index(indices)]


@op(
    "IndexPutBackward0",
    self=lambda grad: grad,
    values=lambda ops, grad, indices: ops.indexed(grad, indices),
    form=LIKE_INPUT,
    jvp=LINEAR,
    promote=MATCHING,
    public=False,
    samples=lambda rng: [sample((4,), [rng.integers(0, 4, 6)], (6,))],
)
def index_sum(xp: Backend, self: Array, indices: Sequence[Index | None], values: Array) -> Array:
    """Return a copy of self with `values` added at `indices`."""
    result = self.copy()
    scatter.add_at(result, full_index(indices), values)
    return result


@op(
    "WhereBackward0",
    self=lambda ops, grad, indices, shape: ops.last_written(grad, indices, shape),
    form=IN_ROWS,
    jvp=LINEAR,
    public=False,
    samples=[sample((3,), [np.array([2, 0, 2])], shape=(4,))],
)
def last_written(xp: Backend, self: Array, indices: Sequence[Index | None], shape: Shape) -> Array:
    """Of values written at `indices` of `shape`, zero each that a repeat of its index overwrote."""
    kept = scatter.last_writes(xp, shape, full_index(indices))
    return self if kept is None else xp.where(kept, self, 0)
