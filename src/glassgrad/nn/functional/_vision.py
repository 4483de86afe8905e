"""Resizing and warping of signals, images and volumes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.capacity import check_room
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float
from glassgrad._functions.nn.grid_sampling import INTERPOLATION_MODES, PADDING_MODES
from glassgrad._kernels.numpy.resampling import resizing_map
from glassgrad._table.generated import resampling as table
from glassgrad.nn.common_types import Ratios, Sizes
from glassgrad.nn.functional import _pooling

_FILTERS = {
    "linear": "linear",
    "bilinear": "linear",
    "trilinear": "linear",
    "bicubic": "cubic",
    "lanczos": "lanczos",
}
# Up to this height plus width, PyTorch picks nearest pixels by another rule: in float32, and
# ignoring a scale factor that keeps or doubles the size.
_SMALL_IMAGE = 128
# For each mode, the op for each number of spatial dimensions.
_OPS: dict[str, dict[int, Callable[..., Tensor]]] = {
    "nearest": {
        1: table.upsample_nearest1d,
        2: table.upsample_nearest2d,
        3: table.upsample_nearest3d,
    },
    "nearest-exact": {
        1: table.upsample_nearest_exact1d,
        2: table.upsample_nearest_exact2d,
        3: table.upsample_nearest_exact3d,
    },
    "area": {
        1: _pooling.adaptive_avg_pool1d,
        2: _pooling.adaptive_avg_pool2d,
        3: _pooling.adaptive_avg_pool3d,
    },
    "linear": {1: table.upsample_linear1d},
    "bilinear": {2: table.upsample_bilinear2d},
    "trilinear": {3: table.upsample_trilinear3d},
    "bicubic": {2: table.upsample_bicubic2d},
    "lanczos": {2: table.upsample_lanczos2d_aa},
}
_ANTIALIASED_OPS = {
    "bilinear": table.upsample_bilinear2d_aa,
    "bicubic": table.upsample_bicubic2d_aa,
    "lanczos": table.upsample_lanczos2d_aa,
}


def _resizing_op(
    mode: str, rank: int, align_corners: bool | None, antialias: bool
) -> Callable[..., Tensor]:
    if mode not in _OPS or not 1 <= rank <= 3:
        raise NotImplementedError(
            f"Input Error: Only 3D, 4D and 5D input Tensors supported (got {rank + 2}D) "
            f"for the modes: {' | '.join(_OPS)} (got {mode})"
        )
    if align_corners is not None and mode not in _FILTERS:
        raise ValueError(
            "align_corners option can only be set with the interpolating modes: "
            "linear | bilinear | bicubic | trilinear"
        )
    if antialias and (mode not in _ANTIALIASED_OPS or rank != 2):
        raise ValueError(
            "Anti-alias option is restricted to bilinear, bicubic, and lanczos modes "
            "and requires a 4-D tensor as input"
        )
    if rank not in _OPS[mode]:
        raise NotImplementedError(
            f"Got {rank + 2}D input, but {mode} mode needs {min(_OPS[mode]) + 2}D input"
        )
    if mode == "lanczos" and (align_corners or not antialias):
        raise ValueError(
            "Lanczos mode requires antialias=True, and does not support align_corners=True"
        )
    return _ANTIALIASED_OPS[mode] if antialias else _OPS[mode][rank]


def _per_axis(name: str, value: Any, sizes: Sequence[int]) -> list[Any]:
    values = list(value) if isinstance(value, Sequence) else [value] * len(sizes)
    if len(values) != len(sizes):
        raise ValueError(
            "Input and output must have the same number of spatial dimensions, but got input "
            f"with spatial dimensions of {list(sizes)} and {name} of {value}."
        )
    return values


def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Ratios | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the dimensions after (N, C), to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear", "bicubic" or
    "lanczos". `align_corners` lines up the centres of the corner pixels instead of their edges.

    >>> from glassgrad import nn
    >>> nn.functional.interpolate(tensor([[[0.0, 4.0]]]), size=4, mode="linear")
    tensor([[[0., 1., 3., 4.]]])
    """
    sizes = input.shape[2:]
    resize = _resizing_op(mode, input.ndim - 2, align_corners, antialias)
    if (size is None) == (scale_factor is None):
        raise ValueError("either size or scale_factor should be defined, and only one of them")
    factors: Sequence[float | None] = [None] * len(sizes)
    if size is None:
        ratios = [as_float(ratio) for ratio in _per_axis("scale_factor", scale_factor, sizes)]
        wanted = [math.floor(length * ratio) for length, ratio in zip(sizes, ratios)]
        factors = factors if recompute_scale_factor else ratios
    elif recompute_scale_factor:
        raise ValueError("recompute_scale_factor is not meaningful with an explicit size.")
    else:
        wanted = [operator.index(length) for length in _per_axis("size", size, sizes)]
    if min(*sizes, *wanted) <= 0:
        raise RuntimeError(
            "Input and output sizes should be greater than 0, "
            f"but got input {list(sizes)} and output {wanted}"
        )
    if mode == "area":
        return resize(input, wanted)
    if input.is_cpu:
        check_room((*input.shape[:2], *wanted), input.itemsize)
    double = input.dtype == gg.float64 or (input.dtype == gg.uint8 and mode in _FILTERS)
    if mode not in _FILTERS and len(sizes) == 2 and sum(wanted) <= _SMALL_IMAGE:
        double = False
        whole = [mode == "nearest" and new in (old, 2 * old) for old, new in zip(sizes, wanted)]
        factors = [None if exact else factor for exact, factor in zip(whole, factors)]
    options = (bool(align_corners), antialias, double)
    maps = [
        resizing_map(_FILTERS.get(mode, mode), *axis, *options)
        for axis in zip(sizes, wanted, factors)
    ]
    if input.dtype.is_floating_point or mode not in _FILTERS:
        return resize(input, maps)
    if input.dtype != gg.uint8:
        raise NotImplementedError(f'"{mode}" interpolation is not implemented for {input.dtype}')
    # PyTorch, like Pillow, returns to whole pixels after each axis, the last one first.
    for axis in reversed(range(len(maps))):
        steps = [resizing_map("nearest", n, n, None, False, False, True) for n in input.shape[2:]]
        steps[axis] = maps[axis].in_fixed_point
        input = (resize(input.double(), steps) + 0.5).clamp(0, 255).to(gg.uint8)
    return input


def upsample(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: Ratios | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
) -> Tensor:
    """The older name of `interpolate`."""
    return interpolate(input, size, scale_factor, mode, align_corners)


def upsample_nearest(
    input: Tensor, size: Sizes | None = None, scale_factor: Ratios | None = None
) -> Tensor:
    """`interpolate` with mode "nearest"."""
    return interpolate(input, size, scale_factor, "nearest")


def upsample_bilinear(
    input: Tensor, size: Sizes | None = None, scale_factor: Ratios | None = None
) -> Tensor:
    """`interpolate` with mode "bilinear" and the corners aligned."""
    return interpolate(input, size, scale_factor, "bilinear", align_corners=True)


def grid_sample(
    input: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool | None = None,
) -> Tensor:
    """Read (N, C, H, W) at the (x, y) points of `grid`, (N, H', W', 2); likewise for volumes.

    Coordinates run from -1 to 1. `padding_mode` says what lies outside: "zeros", "border" or
    "reflection". `mode` is "bilinear", "nearest" or "bicubic".
    """
    for name, value, known in (
        ("mode", mode, INTERPOLATION_MODES),
        ("padding_mode", padding_mode, PADDING_MODES),
    ):
        if value not in known:
            raise ValueError(
                f"nn.functional.grid_sample(): expected {name} to be one of {known}, "
                f"but got: '{value}'"
            )
    modes = INTERPOLATION_MODES.index(mode), PADDING_MODES.index(padding_mode)
    return gg.grid_sampler(input, grid, *modes, bool(align_corners))


def affine_grid(theta: Tensor, size: Sequence[int], align_corners: bool | None = None) -> Tensor:
    """The grid for `grid_sample` that applies the matrices `theta`, (N, 2, 3) or (N, 3, 4).

    `size` is the shape of the output that the sampling should give.
    """
    rank = len(size) - 2
    if not theta.dtype.is_floating_point:
        raise ValueError(f"Expected theta to have floating point type, but got {theta.dtype}")
    if rank not in (2, 3):
        raise NotImplementedError(f"affine_grid only supports 4D and 5D sizes, got {size}")
    if theta.shape != (size[0], rank, rank + 1):
        raise ValueError(
            f"Expected a batch of {rank}D affine matrices of shape {size[0]}x{rank}x{rank + 1} "
            f"for size {size}. Got {theta.shape}."
        )
    if min(size) <= 0:
        raise ValueError(f"Expected non-zero, positive output size. Got {size}")

    def centres(count: int) -> Tensor:
        extent = 1 if align_corners and count > 1 else (count - 1) / count
        return gg.linspace(-extent, extent, count, dtype=theta.dtype, device=theta.device)

    axes = gg.meshgrid(*map(centres, size[2:]), indexing="ij")
    points = gg.stack([*axes[::-1], gg.ones_like(axes[0])], -1)
    return (points.reshape(-1, rank + 1) @ theta.mT).reshape(size[0], *size[2:], rank)
