"""Reads through index tensors. `indices` has one entry for each dimension, None for all of it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glassgrad._core.types import Array, Backend, Index
from glassgrad._graph.writes import full_index
from glassgrad._kernels import scatter
from glassgrad._ops.declare import LINEAR, MATCHING, UNCHANGED, op, sample


@op(
    "IndexBackward0",
    self=lambda ops, grad, self_shape, indices: ops.scattered(
        grad, self_shape, full_index(indices)
    ),
    jvp=LINEAR,
    promote=UNCHANGED,
    widen=False,
    public=False,
    samples=lambda rng: [
        sample((2, 4), [None, rng.integers(0, 4, 6)]),
        sample((4, 3), [rng.integers(0, 4, (2, 3))]),
        sample((2, 4), [rng.random((2, 4)) > 0.5]),
    ],
)
def indexed(xp: Backend, self: Array, indices: Sequence[Index | None]) -> Array:
    """Return `self[indices]`."""
    if xp is not np:
        scatter.check_bounds(self.shape, full_index(indices))
    only = indices[0] if len(indices) == 1 else None
    if only is not None and only.dtype.kind == "i" and self.flags.c_contiguous and self.size:
        return self.take(only, 0)
    return xp.asarray(self[full_index(indices)], order="C")


@op(
    "IndexPutBackward0",
    self=lambda grad: grad,
    values=lambda ops, grad, indices: ops.indexed(grad, indices),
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
