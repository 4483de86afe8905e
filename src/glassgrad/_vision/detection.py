"""`ops.torchvision`. torchvision itself joins each operator to its backward one."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import glassgrad as gg
from glassgrad import library
from glassgrad._core.tensor import Tensor
from glassgrad._vision import deformable, regions
from glassgrad.library._keys import without_autocast


def _operator(function: Callable[..., Any]) -> Callable[..., Any]:
    kernel = without_autocast()(function)
    library.custom_op(f"torchvision::{function.__name__}", kernel, mutates_args=())
    return function


def _positional(name: str, count: int) -> Callable[[Callable[..., Any]], None]:
    """Define an operator that hands on its many arguments as they come."""
    schema = f"({', '.join(f'Any argument{at}' for at in range(count))}) -> Any"

    def define(function: Callable[..., Any]) -> None:
        kernel = without_autocast()(function)
        library.custom_op(f"torchvision::{name}", kernel, mutates_args=(), schema=schema)

    return define


@_operator
def _cuda_version() -> int:
    return -1


@_operator
def nms(dets: Tensor, scores: Tensor, iou_threshold: float) -> Tensor:
    """Keep the best box, drop those that overlap it by more than the threshold, and repeat."""
    if dets.ndim != 2 or dets.shape[1] != 4 or scores.shape != dets.shape[:1]:
        raise RuntimeError(
            "boxes should be a 2d tensor of shape [N, 4] and scores a 1d tensor of shape [N], "
            f"got {list(dets.shape)} and {list(scores.shape)}"
        )
    if dets.dtype != scores.dtype:
        raise RuntimeError("dets should have the same type as scores")
    if not dets.is_floating_point():
        raise NotImplementedError(f'"nms_kernel" not implemented for {dets.dtype}')
    order = scores.argsort(descending=True, stable=True)
    ranked = dets.detach()[order].to("cpu", gg.promote_types(dets.dtype, gg.float32))
    corners = np.ascontiguousarray(ranked.numpy().T)
    alive = np.ones(len(order), bool)
    with np.errstate(all="ignore"):  # Boxes with no area overlap by 0 / 0, and are kept.
        areas = (corners[2:] - corners[:2]).prod(0)
        for at in range(len(alive)):
            if alive[at]:
                box, rest = corners[:, at, None], corners[:, at + 1 :]
                sides = np.minimum(box[2:], rest[2:]) - np.maximum(box[:2], rest[:2])
                shared = np.maximum(sides, 0).prod(0)
                overlap = shared / (areas[at] + areas[at + 1 :] - shared)
                alive[at + 1 :] &= ~(overlap > np.float64(iou_threshold))
    return order[gg.from_numpy(alive).to(order.device)]


def _check_dtypes(input: Tensor, rois: Tensor) -> None:
    if input.dtype != rois.dtype or not input.is_floating_point():
        raise RuntimeError(
            "Expected input to have the same floating-point type as rois, but got "
            f"{input.dtype} and {rois.dtype}"
        )


def _with_channels(pooled: Tensor) -> tuple[Tensor, Tensor]:
    """A position-sensitive result, and the input channel that each element has read."""
    channels = gg.arange(pooled.shape[1:].numel(), dtype=gg.int32, device=pooled.device)
    return pooled, channels.view(pooled.shape[1:]).expand_as(pooled).contiguous()


@_operator
def roi_align(
    input: Tensor,
    rois: Tensor,
    spatial_scale: float,
    pooled_height: int,
    pooled_width: int,
    sampling_ratio: int,
    aligned: bool,
) -> Tensor:
    _check_dtypes(input, rois)
    bins = pooled_height, pooled_width
    found = regions.sampled(rois, input.shape, spatial_scale, bins, sampling_ratio, aligned)
    return regions.pool(input, found, bins, by_bin=False)


@_positional("_roi_align_backward", 11)
def _roi_align_backward(grad: Tensor, rois: Tensor, scale: float, *rest: Any) -> Tensor:
    bins, shape = rest[:2], rest[2:6]
    found = regions.sampled(rois, shape, scale, bins, *rest[6:])
    return regions.spread(grad, found, shape, by_bin=False)


@_positional("ps_roi_align", 6)
def _ps_roi_align(input: Tensor, rois: Tensor, scale: float, *rest: Any) -> tuple[Tensor, Tensor]:
    _check_dtypes(input, rois)
    found = regions.sampled(rois, input.shape, scale, rest[:2], rest[2], aligned=True)
    return _with_channels(regions.pool(input, found, rest[:2], by_bin=True))


@_positional("_ps_roi_align_backward", 11)
def _ps_roi_align_backward(
    grad: Tensor, rois: Tensor, channels: Tensor, scale: float, *rest: Any
) -> Tensor:
    found = regions.sampled(rois, rest[3:], scale, rest[:2], rest[2], aligned=True)
    return regions.spread(grad, found, rest[3:], by_bin=True)


@_positional("ps_roi_pool", 5)
def _ps_roi_pool(input: Tensor, rois: Tensor, scale: float, *bins: Any) -> tuple[Tensor, Tensor]:
    _check_dtypes(input, rois)
    found = regions.averaged(rois, input.shape, scale, bins)
    return _with_channels(regions.pool(input, found, bins, by_bin=True))


@_positional("_ps_roi_pool_backward", 10)
def _ps_roi_pool_backward(
    grad: Tensor, rois: Tensor, channels: Tensor, scale: float, *rest: Any
) -> Tensor:
    found = regions.averaged(rois, rest[2:], scale, rest[:2])
    return regions.spread(grad, found, rest[2:], by_bin=True)


@_positional("roi_pool", 5)
def _roi_pool(input: Tensor, rois: Tensor, scale: float, *bins: Any) -> tuple[Tensor, Tensor]:
    _check_dtypes(input, rois)
    return regions.largest(input, rois, scale, bins)


@_positional("_roi_pool_backward", 10)
def _roi_pool_backward(
    grad: Tensor, rois: Tensor, places: Tensor, scale: float, *rest: Any
) -> Tensor:
    return regions.spread_largest(grad, rois, places, rest[2:])


_positional("deform_conv2d", 14)(deformable.convolve)


@_positional("_deform_conv2d_backward", 15)
def _deform_conv2d_backward(grad: Tensor, *rest: Any) -> tuple[Tensor, ...]:
    return deformable.gradients(grad, rest[:5], rest[5:])


def _declare_absent(name: str, count: int) -> None:
    @_positional(name, count)
    def refuse(*args: Any) -> None:
        raise NotImplementedError(f"glassgrad lacks torch.ops.torchvision.{name}.")


# torchvision names these as it loads.
_declare_absent("box_iou_rotated", 2)
_declare_absent("qnms", 3)
_declare_absent("qroi_align", 11)
