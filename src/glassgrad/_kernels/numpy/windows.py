"""Sliding windows over the dimensions after batch and channel, and the layouts of images."""

import math
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies
from glassgrad._kernels.native import buffers


class Sliding(NamedTuple):
    """How a window moves, with one entry for each spatial dimension."""

    stride: Shape
    padding: Shape
    dilation: Shape

    def positions(self, size: Shape, kernel: Shape) -> Shape:
        """How many times the window fits along each dimension."""
        return tuple(
            (n + 2 * pad - gap * (k - 1) - 1) // step + 1
            for n, k, step, pad, gap in zip(size, kernel, *self)
        )

    def span(self, positions: Shape, kernel: Shape) -> Shape:
        """The smallest size in which the window has `positions`."""
        return tuple(
            (n - 1) * step - 2 * pad + gap * (k - 1) + 1
            for n, k, step, pad, gap in zip(positions, kernel, *self)
        )

    def padded(self, size: Shape) -> Shape:
        return tuple(n + 2 * pad for n, pad in zip(size, self.padding))

    def interior(self, size: Shape) -> tuple[Any, ...]:
        """The index of an image inside its padded copy."""
        return (..., *(slice(pad, pad + n) for n, pad in zip(size, self.padding)))


def pad(image: Array, sliding: Sliding) -> Array:
    """`image` with its border of zeros."""
    if not any(sliding.padding):
        return image
    size = image.shape[2:]
    padded = backend_of(image).zeros(image.shape[:2] + sliding.padded(size), image.dtype)
    padded[sliding.interior(size)] = image
    return padded


def unfold(image: Array, kernel: Shape, sliding: Sliding, positions: Shape) -> Array:
    """The windows as columns, `[batch, channels * taps, positions]`. It may be a view."""
    fitting = sliding.positions(image.shape[2:], kernel)
    if any(wanted > most for wanted, most in zip(positions, fitting)):
        raise ValueError(f"{positions} windows of {kernel} do not fit in {image.shape[2:]}")
    padded = pad(image, sliding)
    (batch, channels), steps = image.shape[:2], padded.strides[2:]
    strides = (
        *padded.strides[:2],
        *(step * gap for step, gap in zip(steps, sliding.dilation)),
        *(step * jump for step, jump in zip(steps, sliding.stride)),
    )
    as_strided = backend_of(image).lib.stride_tricks.as_strided
    view = as_strided(padded, (batch, channels, *kernel, *positions), strides)
    return view.reshape(batch, channels * math.prod(kernel), math.prod(positions))


def fold(columns: Array, size: Shape, kernel: Shape, sliding: Sliding, positions: Shape) -> Array:
    """The adjoint of `unfold`: each window added to its place in an image of `size`."""
    leading = (columns.shape[0], columns.shape[1] // math.prod(kernel))
    columns = columns.reshape(leading + kernel + positions)
    padded = backend_of(columns).zeros(leading + sliding.padded(size), columns.dtype)
    for tap in np.ndindex(kernel):
        reached = (
            slice(at * gap, at * gap + count * step, step)
            for at, gap, count, step in zip(tap, sliding.dilation, positions, sliding.stride)
        )
        index: tuple[Any, ...] = (..., *reached)
        padded[index] += columns[(slice(None), slice(None), *tap)]
    return padded[sliding.interior(size)].copy() if any(sliding.padding) else padded


def channels_last(ndim: int) -> Shape:
    """The order of dimensions in memory that has the channels innermost."""
    return (0, *range(2, ndim), 1)


def order_of(*images: Array | None) -> Shape | None:
    """The order in memory of a result made from `images`: channels last if any of them is."""
    for image in images:
        if image is not None and image.ndim >= 4 and not image.flags.c_contiguous:
            order = channels_last(image.ndim)
            if image.transpose(order).flags.c_contiguous:
                return order
    return None


def in_order(image: Array, order: Shape | None) -> Array:
    """A C-ordered `image`, copied if another order is asked for."""
    if order is None or not isinstance(image, np.ndarray):
        return image
    result = buffers.empty_in_order(image.shape, image.dtype, order)
    copies.copy_into(result, image)
    return result
