"""Finding, grouping and counting elements."""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, overload

from glassgrad._core import dtypes
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number
from glassgrad._dispatch.exports import public
from glassgrad._functions.creation.ranges import linspace
from glassgrad._functions.guards import at_least_vector, integers, is_inexact
from glassgrad._functions.math.arithmetic import result_type
from glassgrad._functions.returns import results_of
from glassgrad._table.generated.gathering import take_flat
from glassgrad._table.generated.searching import argwhere, bin_counts, equal_runs, insertion_points


@results_of("histogram")
class _Histogram(NamedTuple):
    hist: Tensor
    bin_edges: Tensor


@results_of("histogramdd")
class _HistogramDD(NamedTuple):
    hist: Tensor
    bin_edges: tuple[Tensor, ...]


@overload
def nonzero(input: Tensor, *, as_tuple: Literal[False] = False) -> Tensor: ...
@overload
def nonzero(input: Tensor, *, as_tuple: Literal[True]) -> tuple[Tensor, ...]: ...
@public(method=True, out=True)
def nonzero(input: Tensor, *, as_tuple: bool = False) -> Any:
    """Return the indices of the nonzero elements: a row each, or a vector per dimension."""
    return argwhere(at_least_vector(input)).unbind(1) if as_tuple else argwhere(input)


@public(method=True, out=True)
def nonzero_static(input: Tensor, *, size: int, fill_value: int = -1) -> Tensor:
    """Return `nonzero`, cut or padded with `fill_value` to `size` rows."""
    if size < 0:
        raise RuntimeError(
            f"nonzero_static: 'size' must be an non-negative integer, but got {size}"
        )
    if input.is_meta:
        return input.new_empty((size, input.ndim), dtype=dtypes.int64)
    found = argwhere(input)[:size]
    result = found.new_full((size, input.ndim), fill_value)
    result[: len(found)] = found
    return result


@public
def unravel_index(indices: Tensor, shape: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Turn row-major places in a tensor of `shape` into one index for each dimension."""
    sizes = integers(shape)
    if is_inexact(indices.dtype) or indices.dtype is dtypes.bool_:
        raise TypeError(f"expected 'indices' to be integer dtype, but got {indices.dtype}")
    if min(sizes, default=0) < 0:
        raise ValueError(f"'shape' cannot have negative values, but got {sizes}")
    if math.prod(sizes) >= 1 << 63:
        raise ValueError(f"Overflow when unpacking long long: 'shape' {sizes} is too large")
    return tuple(indices.long() // math.prod(sizes[d + 1 :]) % size for d, size in enumerate(sizes))


@public(out=True)
def searchsorted(
    sorted_sequence: Tensor,
    input: Tensor | Number,
    *,
    out_int32: bool = False,
    right: bool = False,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """Return where each value would go in the last dimension of `sorted_sequence`."""
    if side is None and sorter is None and not out_int32 and isinstance(input, Tensor):
        if sorted_sequence.ndim == 1:
            return insertion_points(sorted_sequence, input, right)
    if side not in (None, "left", "right"):
        raise RuntimeError(
            f"torch.searchsorted(): side can only be 'left' or 'right' but got {side}"
        )
    if right and side == "left":
        raise RuntimeError("torch.searchsorted(): side and right can't be set to opposites")
    if not isinstance(input, Tensor):
        input = sorted_sequence.new_tensor(input, dtype=result_type(sorted_sequence, input))
    rows = sorted_sequence.shape
    if len(rows) != 1 and (len(rows) != input.ndim or rows[:-1] != input.shape[:-1] or not rows):
        raise RuntimeError(
            "torch.searchsorted(): boundaries tensor should be 1 dimension or the first "
            "N-1 dimensions "
            f"of boundaries tensor and input value tensor must match, but got {list(rows)} and "
            f"{list(input.shape)}"
        )
    if sorter is not None:
        if sorter.shape != rows:
            raise RuntimeError(
                "torch.searchsorted(): boundary and sorter must have the same size, "
                f"but got {list(rows)} and {list(sorter.shape)}"
            )
        sorted_sequence = sorted_sequence.gather(-1, sorter)
    points = insertion_points(sorted_sequence, input, right or side == "right")
    return points.to(dtypes.int32) if out_int32 else points


@public(out=True)
def bucketize(
    input: Tensor | Number, boundaries: Tensor, *, out_int32: bool = False, right: bool = False
) -> Tensor:
    """Return the bucket of each value among sorted `boundaries`."""
    if boundaries.ndim != 1:
        raise RuntimeError(f"boundaries tensor must be 1 dimension, but got dim({boundaries.ndim})")
    return searchsorted(boundaries, input, out_int32=out_int32, right=right)


def _groups(
    input: Tensor, sort: bool, return_inverse: bool, return_counts: bool, dim: int | None
) -> Any:
    if dim is None:
        flat = input if input.ndim == 1 else input.reshape(-1)
        firsts, inverse, counts = equal_runs(flat, sort)
        values = take_flat(flat, firsts)
        inverse = inverse.reshape(input.shape) if return_inverse else inverse
    else:
        slices = input.movedim(wrap_dim(dim, input.ndim), 0)
        firsts, inverse, counts = equal_runs(slices, sort)
        values = slices.index_select(0, firsts).movedim(0, dim)
    extras = (inverse,) * return_inverse + (counts,) * return_counts
    return (values, *extras) if extras else values


@public(method=True)
def unique(
    input: Tensor,
    sorted: bool = True,
    return_inverse: bool = False,
    return_counts: bool = False,
    dim: int | None = None,
) -> Any:
    """Return the distinct elements, or slices along `dim`, always in order.

    On request, also return where each of the input's is among them, and how often each occurs.
    """
    return _groups(input, True, return_inverse, return_counts, dim)


@public(method=True)
def unique_consecutive(
    input: Tensor, return_inverse: bool = False, return_counts: bool = False, dim: int | None = None
) -> Any:
    """Like `unique`, but merge only equal neighbours."""
    return _groups(input, False, return_inverse, return_counts, dim)


@public(method=True)
def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    """Count how often each non-negative integer occurs, or add up its `weights`."""
    if weights is None and input.ndim == 1 and input._numel and input.dtype.kind in "iu":
        if minlength >= 0:
            return bin_counts(input, minlength)
    if input.ndim != 1 or (input.numel() and (is_inexact(input.dtype) or input.min() < 0)):
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs.")
    if minlength < 0:
        raise RuntimeError(f"minlength should be >= 0, but got {minlength}")
    input = input.long()
    if weights is None or input.numel() == 0:
        weights = input.new_ones(()).expand(input.shape)
    elif weights.shape != input.shape:
        raise RuntimeError(
            "weights should be 1-d and have the same length as input, but got "
            f"{list(weights.shape)}"
        )
    elif weights.dtype is not dtypes.float32:
        weights = weights.double()
    size = max(int(input.max()) + 1 if input.numel() else 0, minlength)
    return weights.new_zeros(size).index_add(0, input, weights)


def _edges(
    values: Tensor, bins: int | Tensor, limits: Sequence[float] | None, margin: float = 0.5
) -> Tensor:
    """The edges of `bins` equal bins over `limits`, or over the values if there are none."""
    if isinstance(bins, Tensor):
        if bins.ndim != 1 or len(bins) < 2:
            raise RuntimeError(
                "torch.histogram: bins tensor should be a vector of at least 2 edges, but got "
                f"{list(bins.shape)}"
            )
        return bins.clone()
    if bins <= 0:
        raise RuntimeError(f"bins must be > 0, but got {bins}")
    if limits is None:
        limits = (values.min().item(), values.max().item()) if values.numel() else (0, 1)
    low, high = limits
    if not (math.isfinite(low) and math.isfinite(high)):
        raise RuntimeError(f"range of [{low}, {high}] is not finite")
    if low > high:
        raise RuntimeError(f"max must be larger than min, but got the range [{low}, {high}]")
    if low == high:
        low, high = low - margin, high + margin
    return linspace(low, high, bins + 1, dtype=values.dtype, device=values.device)


def _tally(
    columns: Sequence[Tensor], edges: Sequence[Tensor], weight: Tensor | None, density: bool
) -> Tensor:
    """Count points in a grid of bins. The last bin of each dimension includes its right edge."""
    first = columns[0]
    weight = first.new_ones(first.shape) if weight is None else weight.reshape(-1)
    if weight.shape != first.shape:
        raise RuntimeError(f"torch.histogram: expected {len(first)} weights, but got {len(weight)}")
    cell, volume = first.new_zeros(first.shape, dtype=dtypes.int64), first.new_ones(())
    for column, edge in zip(columns, edges):
        bins = len(edge) - 1
        weight = weight.where((column >= edge[0]) & (column <= edge[-1]), 0)
        cell = cell * bins + (bucketize(column, edge, right=True) - 1).clamp(0, bins - 1)
        volume = volume.unsqueeze(-1) * edge.diff()
    counts = bincount(cell, weight.double(), volume.numel()).reshape(volume.shape).to(first.dtype)
    return counts / counts.sum() / volume if density else counts


@public(method=True, out=True)
def histc(input: Tensor, bins: int = 100, min: float = 0, max: float = 0) -> Tensor:
    """Count elements in equal bins over [min, max], or over their own range if min equals max."""
    if input.is_meta:
        return input.new_empty(bins)
    values = input.detach().reshape(-1).to(dtypes.promote_types(input.dtype, dtypes.float32))
    edges = _edges(values, bins, None if min == max and values.numel() else (min, max), margin=1)
    low, high = edges[0], edges[-1]
    inside = values[(values >= low) & (values <= high)]
    cell = ((inside - low) * bins / (high - low)).long().clamp_max(bins - 1)
    return bincount(cell, minlength=bins).to(input.dtype)


@public(method=True, out=True)
def histogram(
    input: Tensor,
    bins: int | Tensor = 100,
    *,
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> _Histogram:
    """Return the `hist` of the elements and its `bin_edges`. `bins` is a count, or the edges."""
    values = input.reshape(-1)
    edges = _edges(values, bins, range)
    return _Histogram(_tally([values], [edges], weight, density), edges)


@public
def histogramdd(
    input: Tensor,
    bins: int | Sequence[int] | Sequence[Tensor],
    range: Sequence[float] | None = None,
    weight: Tensor | None = None,
    density: bool = False,
) -> _HistogramDD:
    """Return the `hist` of the points in the last dimension, and each axis's `bin_edges`."""
    if input.ndim < 2:
        raise RuntimeError(
            "torch.histogramdd: input tensor should have at least 2 dimensions, but got "
            f"{input.ndim}"
        )
    columns = input.flatten(0, -2).unbind(1)
    each = [bins] * len(columns) if isinstance(bins, int) else bins
    if len(each) != len(columns):
        raise RuntimeError(
            "histogramdd: The size of bins must be equal to the innermost dimension of the input, "
            f"but got {len(each)} and {len(columns)}."
        )
    if range is not None and len(range) != 2 * len(columns):
        raise RuntimeError(
            f"torch.histogramdd: range should have {2 * len(columns)} elements, but got "
            f"{len(range)}"
        )
    edges = tuple(
        _edges(column, each[d], None if range is None else range[2 * d : 2 * d + 2])
        for d, column in enumerate(columns)
    )
    return _HistogramDD(_tally(columns, edges, weight, density), edges)
