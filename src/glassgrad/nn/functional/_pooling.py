"""Pooling: the kinds that `_api` has, and those that are built on them."""

from __future__ import annotations

import functools
import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Shape, Sizes
from glassgrad._functions.nn.convolution import checked_kernel, checked_sliding, crossed, per_dim
from glassgrad._functions.nn.pooling import (
    adaptive_avg_pool1d,
    adaptive_avg_pool2d,
    adaptive_avg_pool3d,
    adaptive_max_pool1d,
    adaptive_max_pool2d,
    adaptive_max_pool3d,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    plane_size,
)
from glassgrad._functions.orders import in_format_of
from glassgrad._table.generated.magnitudes import root_of_powers
from glassgrad._table.generated.pooling import gather_planes

__all__ = [
    "adaptive_avg_pool1d",
    "adaptive_avg_pool2d",
    "adaptive_avg_pool3d",
    "adaptive_max_pool1d",
    "adaptive_max_pool1d_with_indices",
    "adaptive_max_pool2d",
    "adaptive_max_pool2d_with_indices",
    "adaptive_max_pool3d",
    "adaptive_max_pool3d_with_indices",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "fractional_max_pool2d",
    "fractional_max_pool2d_with_indices",
    "fractional_max_pool3d",
    "fractional_max_pool3d_with_indices",
    "lp_pool1d",
    "lp_pool2d",
    "lp_pool3d",
    "max_pool1d",
    "max_pool1d_with_indices",
    "max_pool2d",
    "max_pool2d_with_indices",
    "max_pool3d",
    "max_pool3d_with_indices",
    "max_unpool1d",
    "max_unpool2d",
    "max_unpool3d",
]

_MAX_POOLS = {1: max_pool1d, 2: max_pool2d, 3: max_pool3d}
_AVG_POOLS: dict[int, Callable[..., Tensor]] = {1: avg_pool1d, 2: avg_pool2d, 3: avg_pool3d}


def _lp_pool(
    dims: int,
    input: Tensor,
    power: float,
    kernel_size: Sizes,
    stride: Sizes | None,
    ceil_mode: bool,
) -> Tensor:
    if math.isinf(power):
        sign = math.copysign(1, power)
        extreme: Tensor = _MAX_POOLS[dims](input.abs() * sign, kernel_size, stride, 0, 1, ceil_mode)
        return extreme * sign
    means = _AVG_POOLS[dims](input**power, kernel_size, stride, 0, ceil_mode)
    sums = means * math.prod(checked_kernel(kernel_size, dims))
    return root_of_powers(sums, power)


def _max_unpool(
    dims: int,
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    output_size: Sequence[int] | None,
) -> Tensor:
    kernel = checked_kernel(kernel_size, dims)
    sliding = checked_sliding(dims, kernel if stride is None else stride, padding, 1)
    pooled = plane_size("max_unpool", input, dims)
    size = sliding.span(pooled, kernel)
    if output_size is not None:
        size = _checked_output_size(output_size, size, sliding.stride)
    if indices.dtype != gg.int64:
        raise RuntimeError(f"elements in indices should be type int64 but got: {indices.dtype}")
    if indices.shape != input.shape:
        raise RuntimeError(
            "Expected shape of indices to be same as that of the input tensor "
            f"({list(input.shape)}) but got indices tensor with shape: {list(indices.shape)}"
        )
    has_values = indices.numel() and not indices.is_meta
    for index in (int(indices.min()), int(indices.max())) if has_values else ():
        if not 0 <= index < math.prod(size):
            raise RuntimeError(
                f"Found an invalid max index: {index} (output volumes are of size {crossed(size)})"
            )
    leading = input.shape[:-dims]
    planes = input.new_zeros((*leading, math.prod(size)))
    result = planes.scatter(-1, indices.flatten(-dims), input.flatten(-dims)).view(*leading, *size)
    return in_format_of(input, result) if dims == 2 else result


def _checked_output_size(given: Sequence[int], usual: Shape, stride: Shape) -> Shape:
    dims = len(usual)
    if len(given) not in (dims, dims + 2):
        raise ValueError(
            f"output_size should be a sequence containing {dims} or {dims + 2} elements, "
            f"but it has a length of '{len(given)}'"
        )
    size = per_dim(given[-dims:], dims, "output_size")
    for dim, (length, middle, step) in enumerate(zip(size, usual, stride)):
        if not middle - step < length < middle + step:
            raise ValueError(
                f'invalid output_size "{size}" '
                f"(dim {dim} must be between {middle - step} and {middle + step})"
            )
    return size


def _fractional_starts(samples: Array, room: int, outputs: int) -> Array:
    """Where each plane's windows begin along one dimension: from 0 to `room`, in uneven steps."""
    ratio = samples.dtype.type(room) / max(outputs - 1, 1)
    steps = np.arange(outputs, dtype=samples.dtype)
    starts: Array = ((steps + samples) * ratio).astype(np.int64) - (samples * ratio).astype(
        np.int64
    )
    starts[..., -1:] = room
    return starts


def _fractional_max_pool(
    dims: int,
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None,
    output_ratio: float | Sequence[float] | None,
    samples: Tensor | None,
) -> tuple[Tensor, Tensor]:
    size, kernel = plane_size("fractional_max_pool", input, dims), checked_kernel(kernel_size, dims)
    if output_size is None:
        if output_ratio is None:
            raise ValueError(
                f"fractional_max_pool{dims}d requires specifying "
                "either an output_size or an output_ratio"
            )
        ratios = output_ratio if isinstance(output_ratio, Sequence) else [output_ratio] * dims
        output_size = [int(length * ratio) for length, ratio in zip(size, ratios, strict=True)]
    outputs = per_dim(output_size, dims, "output_size")
    if any(
        not 0 <= count <= length - taps + 1 for count, length, taps in zip(outputs, size, kernel)
    ):
        raise RuntimeError(
            f"fractional_max_pool{dims}d(): {crossed(outputs)} windows of {crossed(kernel)} are "
            f"too large relative to input {crossed(size)}"
        )
    leading = tuple(input.shape[:-dims])
    expected = (*(1, *leading)[-2:], dims)
    if samples is None:
        samples = gg.rand(expected, dtype=input.dtype, device=input.device)
    if samples.shape != expected or not bool(((samples >= 0) & (samples < 1)).all()):
        raise RuntimeError(
            f"_random_samples must be in [0, 1) and of size {list(expected)}, "
            f"but has size {list(samples.shape)}"
        )
    draws = (
        samples.to(gg.promote_types(samples.dtype, gg.float32)).numpy(force=True).reshape(-1, dims)
    )
    # PyTorch reads a plane's two numbers as (width, height), and its three in order.
    draws = draws[:, ::-1] if dims == 2 else draws
    places = np.zeros((len(draws), *outputs, *kernel), np.int64)
    for dim in range(dims):
        starts = _fractional_starts(draws[:, dim, None], size[dim] - kernel[dim], outputs[dim])
        others = [1 + other for other in range(2 * dims) if other % dims != dim]
        places = places * size[dim] + np.expand_dims(
            starts[..., None] + np.arange(kernel[dim]), others
        )
    windows = gg.tensor(places.reshape(*leading, *outputs, math.prod(kernel)), device=input.device)
    candidates = gather_planes(input.detach(), windows.flatten(-2), dims).view(windows.shape)
    indices = windows.gather(-1, candidates.argmax(-1, True)).squeeze(-1)
    return gather_planes(input, indices, dims), indices


def lp_pool1d(
    input: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The `norm_type`-th root of each window's sum of `norm_type`-th powers."""
    return _lp_pool(1, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool2d(
    input: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The `norm_type`-th root of each window's sum of `norm_type`-th powers."""
    return _lp_pool(2, input, norm_type, kernel_size, stride, ceil_mode)


def lp_pool3d(
    input: Tensor,
    norm_type: float,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    ceil_mode: bool = False,
) -> Tensor:
    """The `norm_type`-th root of each window's sum of `norm_type`-th powers."""
    return _lp_pool(3, input, norm_type, kernel_size, stride, ceil_mode)


def max_unpool1d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put the maxima of `max_pool1d` back at their `indices`, among zeros."""
    return _max_unpool(1, input, indices, kernel_size, stride, padding, output_size)


def max_unpool2d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put the maxima of `max_pool2d` back at their `indices`, among zeros."""
    return _max_unpool(2, input, indices, kernel_size, stride, padding, output_size)


def max_unpool3d(
    input: Tensor,
    indices: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    output_size: Sequence[int] | None = None,
) -> Tensor:
    """Put the maxima of `max_pool3d` back at their `indices`, among zeros."""
    return _max_unpool(3, input, indices, kernel_size, stride, padding, output_size)


def fractional_max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """`max_pool2d` with random strides that lead to `output_size`."""
    both = _fractional_max_pool(2, input, kernel_size, output_size, output_ratio, _random_samples)
    return both if return_indices else both[0]


def fractional_max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    output_size: Sizes | None = None,
    output_ratio: float | Sequence[float] | None = None,
    return_indices: bool = False,
    _random_samples: Tensor | None = None,
) -> Any:
    """`max_pool3d` with random strides that lead to `output_size`."""
    both = _fractional_max_pool(3, input, kernel_size, output_size, output_ratio, _random_samples)
    return both if return_indices else both[0]


def _with_indices(pool: Callable[..., Any]) -> Callable[..., tuple[Tensor, Tensor]]:
    """`pool`, returning the indices whatever its `return_indices` says."""
    signature = inspect.signature(pool)

    @functools.wraps(pool)
    def with_indices(*args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        values, indices = pool(
            **signature.bind(*args, **kwargs).arguments | {"return_indices": True}
        )
        return values, indices

    with_indices.__name__ = with_indices.__qualname__ = f"{pool.__name__}_with_indices"
    return with_indices


adaptive_max_pool1d_with_indices = _with_indices(adaptive_max_pool1d)
adaptive_max_pool2d_with_indices = _with_indices(adaptive_max_pool2d)
adaptive_max_pool3d_with_indices = _with_indices(adaptive_max_pool3d)
max_pool1d_with_indices = _with_indices(max_pool1d)
max_pool2d_with_indices = _with_indices(max_pool2d)
max_pool3d_with_indices = _with_indices(max_pool3d)
fractional_max_pool2d_with_indices = _with_indices(fractional_max_pool2d)
fractional_max_pool3d_with_indices = _with_indices(fractional_max_pool3d)
