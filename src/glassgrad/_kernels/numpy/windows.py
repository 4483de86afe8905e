"""Sliding windows over the dimensions after batch and channel."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array, Shape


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

    def is_mostly_padding(self, size: Shape, kernel: Shape, positions: Shape) -> bool:
        """Whether a padded copy would be far larger than both an image and all its windows."""
        if max(self.padding) < 16:
            return False
        needed = math.prod(size) + math.prod(kernel) * math.prod(positions)
        return math.prod(self.padded(size)) > 16 * needed + 4096

    def meetings(
        self, size: Shape, kernel: Shape, positions: Shape
    ) -> Iterator[tuple[tuple[Any, ...], tuple[Any, ...]]]:
        """For each tap that meets the image: where, as indices of the windows and of the image."""
        by_dim = []
        for n, taps, count, step, pad, gap in zip(size, kernel, positions, *self):
            found = []
            for tap in range(taps):
                origin = tap * gap - pad
                first, stop = max(-(origin // step), 0), min(-((origin - n) // step), count)
                if first < stop:
                    reached = slice(
                        origin + first * step, origin + (stop - 1) * step + 1, min(step, n)
                    )
                    found.append((tap, slice(first, stop), reached))
            by_dim.append(found)
        for each in itertools.product(*by_dim):
            tap_index, window_index, image_index = zip(*each)
            yield (..., *tap_index, *window_index), (..., *image_index)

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
    (batch, channels), size = image.shape[:2], image.shape[2:]
    shape = (batch, channels * math.prod(kernel), math.prod(positions))
    if sliding.is_mostly_padding(size, kernel, positions):
        columns = backend_of(image).zeros((batch, channels, *kernel, *positions), image.dtype)
        for in_columns, in_image in sliding.meetings(size, kernel, positions):
            columns[in_columns] = image[in_image]
        return columns.reshape(shape)
    padded = pad(image, sliding)
    steps = padded.strides[2:]
    strides = (
        *padded.strides[:2],
        *(step * gap * (n > 1) for step, gap, n in zip(steps, sliding.dilation, kernel)),
        *(step * jump * (n > 1) for step, jump, n in zip(steps, sliding.stride, positions)),
    )
    as_strided = backend_of(image).lib.stride_tricks.as_strided
    view = as_strided(padded, (batch, channels, *kernel, *positions), strides)
    return view.reshape(shape)


def fold(columns: Array, size: Shape, kernel: Shape, sliding: Sliding, positions: Shape) -> Array:
    """The adjoint of `unfold`: each window added to its place in an image of `size`."""
    leading = (columns.shape[0], columns.shape[1] // math.prod(kernel))
    columns = columns.reshape(leading + kernel + positions)
    image = backend_of(columns).zeros(leading + size, columns.dtype)
    for in_columns, in_image in sliding.meetings(size, kernel, positions):
        image[in_image] += columns[in_columns]
    return image
