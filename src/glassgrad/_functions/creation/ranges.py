"""Ranges, identity matrices and the indices of triangles."""

import math
import operator
from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.capacity import check_room
from glassgrad._core.devices import chosen_device
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Number
from glassgrad._dispatch.arguments import as_float, as_number
from glassgrad._dispatch.exports import public
from glassgrad._functions.creation.from_data import holding
from glassgrad._functions.creation.placement import Placement, chosen_dtype, finished
from glassgrad._functions.guards import is_inexact
from glassgrad._table.generated.creation import evenly_spaced, progression, unit_matrix

_REAL = (int, float)


def _made(
    op: Callable[..., Tensor], arguments: tuple[Any, ...], dtype: Any, placement: Any
) -> Tensor:
    result = op(
        *arguments, chosen_dtype(dtype)._numpy, chosen_device(placement.pop("device", None))
    )
    return finished(result, **placement) if placement else result


def _bounds(name: str, start: Any, end: Any, step: Any) -> tuple[Any, Any, Any]:
    if end is None:
        start, end = 0, start
    if end is None:
        raise TypeError(f"{name}() missing required argument 'end'")
    start, end, step = map(as_number, (0 if start is None else start, end, step))
    if step == 0:
        raise RuntimeError("step must be nonzero")
    if not (math.isfinite(start) and math.isfinite(end)):
        raise RuntimeError(f"unsupported range: {start} -> {end}")
    if (end - start) * step < 0:
        raise RuntimeError(
            f"upper bound and lower bound inconsistent with step sign: {start} -> {end} by {step}"
        )
    return start, end, step


@public(out=True)
def arange(
    start: Number | Tensor | None = None,
    end: Number | Tensor | None = None,
    step: Number | Tensor = 1,
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return start, start + step, ... up to but not including `end`. One number alone is `end`.

    >>> arange(1, 7, 2)
    tensor([1, 3, 5])
    """
    low, high = (0, start) if end is None else (start, end)
    if type(low) is int and type(high) is int and type(step) is int and low <= high and step > 0:
        count = len(range(low, high, step))
        return _made(progression, (low, step, count), dtype or dtypes.int64, placement)
    first, last, by = bounds = _bounds("arange", start, end, step)
    if all(isinstance(bound, int) for bound in bounds):
        return _made(
            progression, (first, by, len(range(*bounds))), dtype or dtypes.int64, placement
        )
    count = math.ceil((last - first) / by)
    if dtype is not None and not is_inexact(dtypes.as_dtype(dtype)):
        first, by = int(first), int(by)
        if by == 0:
            raise ValueError(f"step must be nonzero, but {step} is 0 in {dtype}")
        if dtype is dtypes.int64:
            count = len(range(first, int(last), by))
    return _made(progression, (first, by, count), dtype, placement)


@public(name="range", out=True)
def closed_range(
    start: Number,
    end: Number,
    step: Number = 1,
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Like `arange`, but include `end`, and give the default dtype for integers too."""
    first, last, by = _bounds("range", start, end, step)
    return _made(progression, (first, by, int((last - first) / by) + 1), dtype, placement)


def _evenly_spaced(
    name: str,
    start: Any,
    end: Any,
    steps: int,
    base: float | None,
    dtype: dtypes.dtype | None,
    placement: Placement,
) -> Tensor:
    if getattr(start, "ndim", 0) or getattr(end, "ndim", 0):
        raise RuntimeError(
            f"{name} only supports 0-dimensional start and end tensors, but got {start} and {end}"
        )
    start, end, steps = as_number(start), as_number(end), operator.index(steps)
    if steps < 0:
        raise RuntimeError(f"number of steps must be non-negative, but got {steps}")
    natural = dtypes.dtype_of_number(start + end + 0.0)
    dtype = natural if dtype is None else dtypes.as_dtype(dtype)
    if natural.is_complex and not dtype.is_complex:
        raise RuntimeError(
            f"{name}(): inferred dtype {natural} can't be safely cast to passed dtype {dtype}"
        )
    if not is_inexact(dtype):
        start, end = int(start), int(end)
    return _made(evenly_spaced, (start, end, base, steps), dtype, placement)


@public(out=True)
def linspace(
    start: Number | Tensor,
    end: Number | Tensor,
    steps: int,
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `steps` evenly spaced values from `start` to `end`, both included."""
    are_plain = type(start) in _REAL and type(end) in _REAL and type(steps) is int
    if are_plain and dtype is None and steps >= 0:
        return _made(evenly_spaced, (start, end, None, steps), None, placement)
    return _evenly_spaced("linspace", start, end, steps, None, dtype, placement)


@public(out=True)
def logspace(
    start: Number | Tensor,
    end: Number | Tensor,
    steps: int,
    base: float = 10.0,
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `base` to the power of each of `linspace(start, end, steps)`."""
    return _evenly_spaced("logspace", start, end, steps, as_float(base), dtype, placement)


def _sizes(**sizes: int) -> None:
    for name, size in sizes.items():
        if size < 0:
            raise RuntimeError(f"{name} must be greater or equal to 0, got {size}")


@public(out=True)
def eye(
    n: int,
    m: int | None = None,
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return an n by m matrix with ones on the diagonal and zeros elsewhere."""
    n = operator.index(n)
    m = n if m is None else operator.index(m)
    if n < 0 or m < 0:
        _sizes(n=n, m=m)
    return _made(unit_matrix, (n, m), dtype, placement)


def _triangle(rows: int, columns: int, offset: int, *, upper: bool) -> Array:
    """The places of a triangle, in memory that is in proportion to their number."""
    rows, columns, offset = map(operator.index, (rows, columns, offset))
    _sizes(row=rows, col=columns)
    offset = min(max(offset, -rows), columns)
    first, stop = (0, min(rows, columns - offset)) if upper else (max(-offset, 0), rows)
    if not columns or first >= stop:
        return np.empty((2, 0), np.int64)
    # From the narrow end, each row has one element more than the last, until it is full.
    shortest = min(columns - (stop - 1 + offset) if upper else first + offset + 1, columns)
    growing = min(stop - first, columns - shortest)
    count = growing * (2 * shortest + growing - 1) // 2 + (stop - first - growing) * columns
    check_room((2, count), 8)
    lengths = shortest + np.arange(stop - first).clip(max=growing)
    lengths = lengths[::-1] if upper else lengths
    ends = lengths.cumsum()
    places = np.empty((2, count), np.int64)
    places[0] = np.repeat(np.arange(first, stop), lengths)
    places[1] = np.arange(count) - np.repeat(ends - (columns if upper else lengths), lengths)
    return places


@public
def tril_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: dtypes.dtype = dtypes.int64,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return the rows and the columns of the elements that `tril` keeps."""
    return holding(_triangle(row, col, offset, upper=False), dtype, **placement)


@public
def triu_indices(
    row: int,
    col: int,
    offset: int = 0,
    *,
    dtype: dtypes.dtype = dtypes.int64,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return the rows and the columns of the elements that `triu` keeps."""
    return holding(_triangle(row, col, offset, upper=True), dtype, **placement)
