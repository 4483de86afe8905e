"""Ops that find and count. Their results are integers, so none has a derivative."""

from __future__ import annotations

import math

import numpy as np

from glassgrad._core.capacity import check_room
from glassgrad._core.forms import Result, by_values, columns
from glassgrad._core.types import Array, Backend, Index
from glassgrad._table.declare import Kernel, op, sample
from glassgrad._table.shapes import INT64


@op(
    None,
    form=Result(by_values, INT64, columns),
    samples=[sample((2, 3))],
    kernel=Kernel("searching", "nonzero"),
)
def argwhere(xp: Backend, self: Array) -> Array:
    """Return the indices of the nonzero elements, one row for each."""
    return xp.argwhere(self)


@op(
    None,
    form=Result(lambda values: values.shape, INT64),
    accepts="biuf",
    public=False,
    samples=[sample((1,), (2, 3), right=False)],
    kernel=Kernel("searching", "searchsorted"),
)
def insertion_points(xp: Backend, self: Array, values: Array, right: bool) -> Array:
    """Return where each value belongs in the matching sorted row of `input`."""
    side = "right" if right else "left"
    if self.ndim == 1:
        return xp.searchsorted(self, values, side)
    points = xp.empty(values.shape, xp.int64)
    for row in np.ndindex(self.shape[:-1]):
        points[row] = xp.searchsorted(self[row], values[row], side)
    return points


@op(
    None,
    form=(Result(by_values, INT64),) * 3,
    outputs=("firsts", "inverse", "counts"),
    accepts="biuf",
    public=False,
    samples=[sample((4, 2), sort=True), sample((4,), sort=False)],
    kernel=Kernel("searching", "unique"),
)
def equal_runs(xp: Backend, self: Array, sort: bool) -> tuple[Index, Index, Index]:
    """Group equal slices along the first dimension: all of them if `sort`, or else neighbours.

    Return the first member of each group, the group of each slice, and the groups' sizes.
    """
    size = len(self)
    rows = self.reshape(size, math.prod(self.shape[1:]))
    order = xp.lexsort(rows.T[::-1]) if sort and rows.size else xp.arange(size)
    rows = rows[order]
    starts = xp.ones(size, bool)
    starts[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    inverse = xp.empty(size, xp.int64)
    inverse[order] = starts.cumsum() - 1
    return order[starts], inverse, xp.diff(xp.flatnonzero(starts), append=size)


@op(
    None,
    form=Result(by_values, INT64),
    public=False,
    samples=[sample(np.array([2, 0, 2]), minlength=4)],
    kernel=Kernel("searching", "bincount"),
)
def bin_counts(xp: Backend, self: Index, minlength: int) -> Array:
    """Return how often each of 0, 1, 2, ... occurs in a vector that is not empty."""
    if self.min() < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    check_room((max(int(self.max()) + 1, minlength),), 8)
    return xp.bincount(self.astype(INT64), minlength=minlength)


@op(
    None,
    form=by_values,
    public=False,
    samples=[sample(np.array([2, 0, 1]))],
    kernel=Kernel("searching", "repeated_places"),
)
def repeated_places(xp: Backend, self: Index) -> Array:
    """Return 0, 1, 2, ..., each as many times as the matching element says."""
    check_room((int(self.sum(dtype=np.float64)),), 8)  # A sum of integers could wrap around.
    ends = self.cumsum()
    return xp.searchsorted(ends, xp.arange(int(self.sum())), "right").astype(self.dtype)
