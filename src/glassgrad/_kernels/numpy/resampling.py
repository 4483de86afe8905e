"""Sparse linear maps along one axis, from which resizing and non-constant padding are built."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.capacity import cached_table
from glassgrad._core.devices import backend_of
from glassgrad._core.locks import cached_property
from glassgrad._core.types import Array
from glassgrad._kernels.scatter import add_at

# A round of fewer elements than this costs more to start than to add them one at a time.
_SMALL_ROUND = 64


class AxisMap:
    """output[target] += weight · input[source], for each entry. No weights means all ones."""

    def __init__(
        self, targets: Array, sources: Array, weights: Array | None, size_in: int, size_out: int
    ) -> None:
        self.size_in, self.size_out = size_in, size_out
        # Round k holds the k-th entry of every target, so one indexed addition does a whole round.
        order = np.lexsort((sources, targets))
        counts = np.bincount(targets, minlength=size_out)
        rank = np.arange(len(order)) - np.repeat(counts.cumsum() - counts, counts)
        order = order[np.argsort(rank, kind="stable")]
        self.targets, self.sources = targets[order], sources[order]
        self.weights = None if weights is None else weights[order]
        self._round_ends = np.bincount(rank).cumsum()

    @property
    def nbytes(self) -> int:
        """What it holds once backward has asked for its transpose too."""
        tables = (self.targets, self.sources, self.weights, self._round_ends)
        return 2 * sum(table.nbytes for table in tables if table is not None)

    @classmethod
    def from_taps(cls, sources: Array, weights: Array | None, size_in: int) -> AxisMap:
        """Output i reads `sources[i]`: one index, or a row of them with a row of weights."""
        size_out = len(sources)
        targets = np.repeat(np.arange(size_out), math.prod(sources.shape[1:]))
        sources = sources.astype(np.int64).clip(0, size_in - 1).ravel()
        return cls(
            targets, sources, None if weights is None else weights.ravel(), size_in, size_out
        )

    @cached_property
    def transposed(self) -> AxisMap:
        return AxisMap(self.sources, self.targets, self.weights, self.size_out, self.size_in)

    @cached_property
    def in_fixed_point(self) -> AxisMap:
        """The map for 8-bit pixels: weights are 16-bit integers over one power of two."""
        if self.weights is None:
            return self
        # Taps beyond an edge read the edge, and are rounded as one.
        pairs, group = np.unique(self.targets * self.size_in + self.sources, return_inverse=True)
        weights = np.bincount(group, self.weights)
        scale = 2.0 ** min(22, math.ceil(math.log2((2**15 - 0.5) / weights.max())) - 1)
        rounded = np.trunc(weights * scale + np.copysign(0.5, weights)) / scale
        targets, sources = np.divmod(pairs, self.size_in)
        return AxisMap(targets, sources, rounded, self.size_in, self.size_out)

    def apply(self, array: Array, axis: int) -> Array:
        xp = backend_of(array)
        shape = (*array.shape[:axis], self.size_out, *array.shape[axis + 1 :])
        before = (slice(None),) * axis

        def terms(entries: slice) -> Array:
            term = array.take(xp.asarray(self.sources[entries]), axis)
            if self.weights is not None:
                weights = xp.asarray(self.weights[entries], array.dtype)
                term *= weights.reshape(-1, *(1,) * (array.ndim - axis - 1))
            return term

        rounds, elements = len(self._round_ends), array.size // self.size_in * len(self.targets)
        if rounds > _SMALL_ROUND and elements < rounds * _SMALL_ROUND:
            total = xp.zeros(shape, array.dtype)
            add_at(total, (*before, xp.asarray(self.targets)), terms(slice(None)))
            return total
        result = None
        for start, stop in itertools.pairwise([0, *self._round_ends.tolist()]):
            term, reaches_all = terms(slice(start, stop)), stop - start == self.size_out
            if result is None and reaches_all:
                result = term
            elif reaches_all:
                result += term
            else:
                if result is None:
                    result = xp.zeros(shape, array.dtype)
                result[(*before, xp.asarray(self.targets[start:stop]))] += term
        assert result is not None
        return result


def resample(array: Array, maps: Sequence[AxisMap]) -> Array:
    """Apply one map to each of the last axes."""
    last_first = reversed(list(enumerate(maps, array.ndim - len(maps))))
    # Those that shrink go first, so that no step is larger than both the input and the result.
    for axis, axis_map in sorted(last_first, key=lambda pair: pair[1].size_out > pair[1].size_in):
        array = axis_map.apply(array, axis)
    return array


@cached_table
def padding_map(mode: str, size: int, before: int, after: int) -> AxisMap:
    """Negative amounts crop."""
    count = size + before + after
    positions = np.arange(count) + (
        min(max(-before, -count), size) if mode == "replicate" else -before
    )
    if mode == "reflect":
        positions = size - 1 - abs(size - 1 - abs(positions))
    elif mode == "circular":
        start, stop = max(-before, 0), size + min(after, 0)
        positions = start + (positions - start) % (stop - start)
    return AxisMap.from_taps(positions, None, size)


def _triangle(distance: Array) -> Array:
    return np.maximum(1 - abs(distance), 0)


def cubic_weight(distance: Any, near: bool, a: float = -0.75) -> Any:
    """Keys' cubic convolution kernel, for distances in [0, 1] if `near`, and else in [1, 2]."""
    if near:
        return ((a + 2) * distance - (a + 3)) * distance * distance + 1
    return ((a * distance - 5 * a) * distance + 8 * a) * distance - 4 * a


def _catmull_rom(distance: Array) -> Array:
    d = abs(distance)
    weights: Array = np.select(
        [d < 1, d < 2], [cubic_weight(d, True, -0.5), cubic_weight(d, False, -0.5)]
    )
    return weights


def _lanczos(distance: Array) -> Array:
    weights: Array = np.sinc(distance) * np.sinc(distance / 3) * (abs(distance) < 3)
    return weights


_ANTIALIAS_FILTERS = {
    "linear": (_triangle, 1),
    "cubic": (_catmull_rom, 2),
    "lanczos": (_lanczos, 3),
}


@cached_table
def resizing_map(
    kind: str,
    size_in: int,
    size_out: int,
    scale_factor: float | None,
    align_corners: bool,
    antialias: bool,
    double: bool,
) -> AxisMap:
    """Positions are computed in the data's precision, which decides ties as PyTorch does."""
    real: Any = np.float64 if double else np.float32
    if align_corners:
        step = real(size_in - 1) / real(size_out - 1) if size_out > 1 else real(0)
    else:
        step = real(1 / scale_factor) if scale_factor else real(size_in) / real(size_out)
    outputs = np.arange(size_out, dtype=real)
    if kind in ("nearest", "nearest-exact"):
        positions = step * (outputs if kind == "nearest" else outputs + 0.5)
        return AxisMap.from_taps(positions.astype(np.float32), None, size_in)
    if antialias:
        return _filtered(kind, step * (outputs + 0.5), max(float(step), 1.0), size_in)
    if kind == "linear" and size_in == size_out:
        return AxisMap.from_taps(outputs, None, size_in)
    positions = step * outputs if align_corners else step * (outputs + 0.5) - 0.5
    positions = positions.clip(0, None) if kind == "linear" else positions
    left = np.minimum(np.floor(positions), size_in - 1)[:, None]
    t = (positions[:, None] - left).clip(0, 1)
    if kind == "linear":
        return AxisMap.from_taps(left + np.arange(2), np.hstack([1 - t, t]), size_in)
    weights = [cubic_weight(abs(t - tap), tap in (0, 1)) for tap in range(-1, 3)]
    return AxisMap.from_taps(left + np.arange(-1, 3), np.hstack(weights), size_in)


def _filtered(kind: str, centres: Array, stretch: float, size_in: int) -> AxisMap:
    """Weigh the inputs around each centre by a filter that is `stretch` times its usual width."""
    weigh, radius = _ANTIALIAS_FILTERS[kind]
    reach = radius * stretch
    sources = np.floor(centres - reach + 0.5)[:, None] + np.arange(2 * math.ceil(reach) + 1)
    weights = weigh((sources + 0.5 - centres[:, None]) / stretch)
    weights *= (sources >= 0) & (sources < size_in)
    totals = weights.sum(1, keepdims=True)
    weights /= np.where(totals == 0, 1, totals)
    targets, taps = weights.nonzero()
    sources = sources[targets, taps].astype(np.int64)
    return AxisMap(targets, sources, weights[targets, taps], size_in, len(centres))
