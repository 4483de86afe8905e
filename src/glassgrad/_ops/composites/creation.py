"""Ranges, identity matrices, and tensors made after the pattern of another."""

import math
import operator
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from glassgrad._core import devices, dtypes
from glassgrad._core.devices import DeviceLike, backend_of, moved
from glassgrad._core.layout import span, strided
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Number
from glassgrad._ops.composites.construction import empty, full, ones, tensor, zeros
from glassgrad._ops.declare import method, public
from glassgrad._ops.guards import Placement, integers, is_inexact, python_number


def holding(values: Array, dtype: dtypes.dtype | None, placement: Placement) -> Tensor:
    """A new tensor with the values of a NumPy array, in `dtype` or the default one."""
    result = empty(values.shape, dtype=dtype, **placement)
    with np.errstate(all="ignore"):
        result._array[...] = moved(values, backend_of(result._array))
    return result


def _bounds(name: str, start: Any, end: Any, step: Any) -> tuple[Any, Any, Any]:
    if end is None:
        start, end = 0, start
    if end is None:
        raise TypeError(f"{name}() missing required argument 'end'")
    start, end, step = map(python_number, (start or 0, end, step))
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
    first, last, by = bounds = _bounds("arange", start, end, step)
    if all(isinstance(bound, int) for bound in bounds):
        return holding(np.arange(first, last, by, dtype=np.int64), dtype or dtypes.int64, placement)
    count = math.ceil((last - first) / by)
    if dtype is not None and not is_inexact(dtypes.as_dtype(dtype)):
        first, by = int(first), int(by)
        if by == 0:
            raise ValueError(f"step must be nonzero, but {step} is 0 in {dtype}")
        if dtype is dtypes.int64:
            count = len(range(first, int(last), by))
    return holding(first + by * np.arange(count), dtype, placement)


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
    return holding(first + by * np.arange(int((last - first) / by) + 1), dtype, placement)


def _evenly_spaced(
    name: str, start: Any, end: Any, steps: int, dtype: dtypes.dtype | None
) -> tuple[Array, dtypes.dtype]:
    if getattr(start, "ndim", 0) or getattr(end, "ndim", 0):
        raise RuntimeError(
            f"{name} only supports 0-dimensional start and end tensors, but got {start} and {end}"
        )
    start, end, steps = python_number(start), python_number(end), operator.index(steps)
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
    elif dtype is dtypes.float32 and name == "linspace":
        start, end = np.float32(start), np.float32(end)  # PyTorch's step is rounded too
    # Each half counts from its own end, so that both ends are exact.
    step, places = (end - start) / max(steps - 1, 1), np.arange(steps)
    from_start = places < max(steps // 2, 1)
    return np.where(from_start, start + step * places, end - step * places[::-1]), dtype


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
    return holding(*_evenly_spaced("linspace", start, end, steps, dtype), placement)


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
    exponents, dtype = _evenly_spaced("logspace", start, end, steps, dtype)
    with np.errstate(all="ignore"):
        return holding(float(base) ** exponents, dtype, placement)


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
    m = n if m is None else m
    _sizes(n=n, m=m)
    result = zeros(n, m, dtype=dtype, **placement)
    backend_of(result._array).fill_diagonal(result._array, 1)
    return result


@public
def scalar_tensor(
    s: Number, *, dtype: dtypes.dtype | None = None, **placement: Unpack[Placement]
) -> Tensor:
    """Return a 0-d tensor, of the default dtype even for an integer."""
    return full((), s, dtype=dtype or dtypes.get_default_dtype(), **placement)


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
    _sizes(row=row, col=col)
    return holding(np.stack(np.tril_indices(row, offset, col)), dtype, placement)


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
    _sizes(row=row, col=col)
    return holding(np.stack(np.triu_indices(row, offset, col)), dtype, placement)


@public
def empty_strided(
    size: Sequence[int],
    stride: Sequence[int],
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return an uninitialized tensor with these strides."""
    shape, strides = integers(size), integers(stride)
    if len(shape) != len(strides) or min(shape + strides, default=0) < 0:
        raise RuntimeError(
            f"sizes {list(shape)} and strides {list(strides)} must be as many, and not negative"
        )
    memory = empty(span(shape, strides), dtype=dtype, **placement)
    return wrap(strided(memory._array, shape, strides)).requires_grad_(memory.requires_grad)


@public
def get_default_device() -> devices.device:
    """Return the device of a tensor that is made without one: the CPU."""
    return devices.CPU


@public
def set_default_device(device: DeviceLike) -> None:
    """Accept the CPU, which is the only default there can be."""
    if device is not None:
        devices.device(device).__enter__()


def _beside(self: Tensor, placement: Placement) -> Placement:
    return {**placement, "device": placement.get("device") or self.device}


@method
def new_empty(
    self: Tensor,
    *sizes: Any,
    size: Sequence[int] | None = None,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `empty`, by default with this tensor's dtype and device."""
    return empty(*(sizes or (size,)), dtype=dtype or self.dtype, **_beside(self, placement))


@method
def new_zeros(
    self: Tensor,
    *sizes: Any,
    size: Sequence[int] | None = None,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `zeros`, by default with this tensor's dtype and device."""
    return zeros(*(sizes or (size,)), dtype=dtype or self.dtype, **_beside(self, placement))


@method
def new_ones(
    self: Tensor,
    *sizes: Any,
    size: Sequence[int] | None = None,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `ones`, by default with this tensor's dtype and device."""
    return ones(*(sizes or (size,)), dtype=dtype or self.dtype, **_beside(self, placement))


@method
def new_full(
    self: Tensor,
    size: Sequence[int],
    fill_value: Number | Tensor,
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `full`, by default with this tensor's dtype and device."""
    return full(size, fill_value, dtype=dtype or self.dtype, **_beside(self, placement))


@method
def new_empty_strided(
    self: Tensor,
    size: Sequence[int],
    stride: Sequence[int],
    *,
    dtype: dtypes.dtype | None = None,
    **placement: Unpack[Placement],
) -> Tensor:
    """Return `empty_strided`, by default with this tensor's dtype and device."""
    return empty_strided(size, stride, dtype=dtype or self.dtype, **_beside(self, placement))


@method
def new_tensor(
    self: Tensor,
    data: Any,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """Return `tensor(data)`, by default with this tensor's dtype and device."""
    return tensor(
        data,
        dtype=dtype or self.dtype,
        device=device or self.device,
        requires_grad=requires_grad,
        pin_memory=pin_memory,
    )
