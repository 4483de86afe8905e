"""Pooling over regions of interest: rows of (image, left, top, right, bottom).

An average over a bin, sampled bilinearly or not, is a weighted sum over rows and then over columns.
So each region is two small matrix products on the window that it covers.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

import glassgrad as gg
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array

# The image of a region, and its window and bins-by-pixels weights for rows and for columns.
Axis: TypeAlias = tuple[slice, Array]
Region: TypeAlias = tuple[int, Axis, Axis]


def _boxes(rois: Tensor, shape: Any, scale: float) -> tuple[list[int], Array]:
    if rois.ndim != 2 or rois.shape[1] != 5 or len(shape) != 4:
        raise RuntimeError(
            "rois must have shape as Tensor[K, 5] and input as Tensor[N, C, H, W], but they have "
            f"{list(rois.shape)} and {list(shape)}"
        )
    rows = rois.detach().to("cpu", gg.promote_types(rois.dtype, gg.float32)).numpy()
    if not np.isfinite(rows).all():
        raise RuntimeError("rois must be finite, but hold NaN or infinity")
    images = rows[:, 0].astype(np.int64)
    if ((images < 0) | (images >= shape[0])).any():
        raise IndexError(f"The first column of rois must index a batch of {shape[0]} images")
    return images.tolist(), rows[:, 1:] * scale


def _sampled_axis(start: Any, length: Any, bins: int, samples: int, size: int) -> Axis:
    step = length / bins
    samples = samples if samples > 0 else int(np.ceil(step))
    if samples <= 0:
        return slice(0, 1), np.zeros((bins, 1))
    real = type(step)
    within = (np.arange(samples, dtype=real) + 0.5) * step / samples
    places = start + np.arange(bins, dtype=real)[:, None] * step + within
    counted = (places >= -1) & (places <= size)
    places = places.clip(0, size - 1)
    first, last = int(places.min()), min(int(places.max()) + 2, size)
    nearness = (1 - abs(places[..., None] - np.arange(first, last, dtype=real))).clip(0, None)
    return slice(first, last), (nearness * counted[..., None]).sum(1) / samples


def sampled(
    rois: Tensor, shape: Any, scale: float, bins: tuple[int, int], samples: int, aligned: bool
) -> Iterator[Region]:
    """The regions of `roi_align`, whose bins average bilinear samples."""
    images, boxes = _boxes(rois, shape, scale)
    boxes = boxes - 0.5 if aligned else boxes
    lengths = boxes[:, 2:] - boxes[:, :2]
    lengths = lengths if aligned else lengths.clip(1, None)
    for image, box, (width, height) in zip(images, boxes, lengths):
        rows = _sampled_axis(box[1], height, bins[0], samples, shape[2])
        yield image, rows, _sampled_axis(box[0], width, bins[1], samples, shape[3])


def _whole_bins(
    rois: Tensor, shape: Any, scale: float, bins: tuple[int, int], inclusive: bool
) -> Iterator[tuple[int, Array, Array]]:
    """Each region's image, and the first and last-plus-one rows and columns of its bins."""
    images, boxes = _boxes(rois, shape, scale)
    for image, box in zip(images, np.trunc(boxes + np.copysign(0.5, boxes))):
        edges = []
        for start, end, count, size in zip(box[1::-1], box[:1:-1], bins, shape[2:]):
            step = np.maximum(end - start + inclusive, 1) / count
            marks = np.arange(count + 1, dtype=box.dtype) * step
            spans = np.stack([np.floor(marks[:-1]), np.ceil(marks[1:])]) + start
            edges.append(spans.clip(0, size if inclusive else size - 1).astype(np.int64))
        yield image, edges[0], edges[1]


def averaged(rois: Tensor, shape: Any, scale: float, bins: tuple[int, int]) -> Iterator[Region]:
    """The regions of `ps_roi_pool`, whose bins average whole pixels."""

    def axis(spans: Array) -> Axis:
        window = slice(int(spans.min()), int(spans.max()) + 1)
        pixels = np.arange(window.start, window.stop)
        inside = (pixels >= spans[0, :, None]) & (pixels < spans[1, :, None])
        return window, inside / inside.sum(1, keepdims=True).clip(1, None)

    for image, rows, columns in _whole_bins(rois, shape, scale, bins, inclusive=False):
        yield image, axis(rows), axis(columns)


def pool(input: Tensor, regions: Iterator[Region], bins: tuple[int, int], by_bin: bool) -> Tensor:
    """The weighted sums. With `by_bin`, each bin reads channels of its own."""
    if by_bin and input.shape[1] % (bins[0] * bins[1]):
        raise RuntimeError("input channels must be a multiple of pooling height * pooling width")
    pooled = []
    for image, (rows, by_row), (columns, by_column) in regions:
        window = input[image, :, rows, columns]
        down, across = input.new_tensor(by_row), input.new_tensor(by_column)
        if by_bin:
            weights = down[:, None, :, None] * across[:, None, :]
            pooled.append((window.unflatten(0, (-1, *bins)) * weights).sum((-2, -1)))
        else:
            pooled.append(((window @ across.T).mT @ down.T).mT)
    channels = input.shape[1] // (bins[0] * bins[1] if by_bin else 1)
    return gg.stack(pooled).contiguous() if pooled else input.new_empty(0, channels, *bins)


def spread(grads: Tensor, regions: Iterator[Region], shape: Any, by_bin: bool) -> Tensor:
    """The transpose of `pool`."""
    total = grads.new_zeros(shape)
    for grad, (image, (rows, by_row), (columns, by_column)) in zip(grads, regions):
        down, across = grads.new_tensor(by_row), grads.new_tensor(by_column)
        if by_bin:
            weights = down[:, None, :, None] * across[:, None, :]
            part = (grad[..., None, None] * weights).flatten(0, 2)
        else:
            part = (grad.mT @ down).mT @ across
        total[image, :, rows, columns].add_(part)
    return total


def largest(
    input: Tensor, rois: Tensor, scale: float, bins: tuple[int, int]
) -> tuple[Tensor, Tensor]:
    """The maximum of each bin and its place in the image, or 0 and -1 for an empty bin."""
    values = input.new_zeros(len(rois), input.shape[1], *bins)
    places = gg.full_like(values, -1, dtype=gg.int32)
    pixels = input.flatten(2)

    def members(spans: Array) -> Array:
        """Short bins repeat their last pixel."""
        steps = np.arange(max(int((spans[1] - spans[0]).max()), 1))
        return np.minimum(spans[0, :, None] + steps, spans[1, :, None] - 1).clip(0, None)

    regions = _whole_bins(rois, input.shape, scale, bins, inclusive=True)
    for at, (image, rows, columns) in enumerate(regions):
        flat = members(rows)[:, None, :, None] * input.shape[3] + members(columns)[:, None, :]
        index = gg.tensor(flat.reshape(*bins, -1), device=input.device)
        empty = (rows[1] <= rows[0])[:, None] | (columns[1] <= columns[0])
        is_empty = gg.tensor(empty, device=input.device)
        best, which = pixels[image][:, index].max(-1)
        values[at] = best.masked_fill(is_empty, 0)
        found = index[None].take_along_dim(which[..., None], -1)[..., 0]
        places[at] = found.masked_fill(is_empty, -1)
    return values, places


def spread_largest(grads: Tensor, rois: Tensor, places: Tensor, shape: Any) -> Tensor:
    batch, channels, height, width = shape
    planes = rois[:, :1].long() * channels + gg.arange(channels, device=grads.device)
    flat = planes[..., None, None] * (height * width) + places.clamp(min=0)
    total = grads.new_zeros(batch * channels * height * width)
    total.index_add_(0, flat.flatten(), grads.masked_fill(places < 0, 0).flatten())
    return total.view(shape)
