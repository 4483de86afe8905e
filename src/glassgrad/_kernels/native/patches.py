"""Tables of offsets that let the compiled matrix product read an image's patches in place.

Element `k` of the patch at position `p` is at `pixels[p] + taps[k]`. All offsets count bytes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.capacity import cached_table
from glassgrad._core.layout import strides_in_order
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import products
from glassgrad._kernels.numpy import windows
from glassgrad._kernels.numpy.windows import Sliding

# Positions are taken about this many at a time. Several small images make up one chunk.
CHUNK = 192
_CHUNK_MULTIPLE = 16
_CACHE_LINE = 64


class Patches(NamedTuple):
    """Where the patches of a few images are, in the images or in a padded copy of them."""

    pixels: Array
    taps: Array
    # The plan of the copy between one image and its padded form. None if it is read in place.
    copy: Array | None
    image_bytes: int

    @property
    def nbytes(self) -> int:
        return sum(
            table.nbytes for table in (self.pixels, self.taps, self.copy) if table is not None
        )


class Geometry(NamedTuple):
    """What the tables depend on. `shape` is one image's share of channels, and its size."""

    shape: Shape
    kernel: Shape
    positions: Shape
    sliding: Sliding
    images: int
    dtype: Any
    # Each channel is filtered on its own, in its own lane of a vector.
    lanewise: bool


def chunking(batch: int, pixels: int, parts: int) -> tuple[int, int]:
    """How many images, and how many positions of each, go in one chunk."""
    images = max(1, min(CHUNK // pixels, batch // parts))
    pieces = max(round(pixels / CHUNK), -(-parts // batch))
    length = -(-pixels // pieces)
    return images, min(pixels, length + -length % _CHUNK_MULTIPLE)


def run_length(geometry: Geometry) -> int:
    """How many neighbouring taps `for_writing` treats as one, because they are side by side."""
    adjacent = geometry.sliding.dilation[-1] == 1 and not geometry.lanewise
    return geometry.kernel[-1] if adjacent else 1


@cached_table
def multiples(count: int, step: int) -> Array:
    return np.arange(count, dtype=np.int64) * step


@cached_table
def for_reading(geometry: Geometry, strides: Shape) -> Patches:
    """The patches of images with `strides`."""
    copy, layout = None, strides
    if geometry.lanewise or any(geometry.sliding.padding):
        keep_last = geometry.lanewise or strides[1] == geometry.dtype.itemsize
        layout, interior = _padded_layout(geometry, keep_last)
        copy = _copy_plan(geometry, strides[1:], layout[1:], (0, interior))
    channels = 1 if geometry.lanewise else geometry.shape[0]
    taps = _offsets((channels, *geometry.kernel), (layout[1], *_tap_steps(geometry, layout)))
    return Patches(_pixels(geometry, layout), taps, copy, 0 if copy is None else layout[0])


@cached_table
def for_writing(geometry: Geometry, strides: Shape) -> Patches:
    """The patches of a padded, channels-last sum that ends up in images with `strides`."""
    layout, interior = _padded_layout(geometry, True)
    runs = _offsets(geometry.kernel, _tap_steps(geometry, layout))[:: run_length(geometry)].copy()
    copy = _copy_plan(geometry, layout[1:], strides[1:], (interior, 0))
    return Patches(_pixels(geometry, layout), runs, copy, layout[0])


def _padded_layout(geometry: Geometry, channels_last: bool) -> tuple[Shape, int]:
    """The strides of a batch of padded images, and the offset of the first real pixel."""
    channels, sliding = geometry.shape[0], geometry.sliding
    if geometry.lanewise:
        channels = products.whole_vectors(channels, geometry.dtype)
    shape = (1, channels, *sliding.padded(geometry.shape[1:]))
    order = windows.channels_last(len(shape)) if channels_last else tuple(range(len(shape)))
    image, *strides = (step * geometry.dtype.itemsize for step in strides_in_order(shape, order))
    interior = sum(pad * step for pad, step in zip(sliding.padding, strides[1:]))
    return (image + -image % _CACHE_LINE, *strides), interior


def _tap_steps(geometry: Geometry, layout: Shape) -> Shape:
    return tuple(step * gap for step, gap in zip(layout[2:], geometry.sliding.dilation))


def _pixels(geometry: Geometry, layout: Shape) -> Array:
    steps = (step * jump for step, jump in zip(layout[2:], geometry.sliding.stride))
    return _offsets((geometry.images, *geometry.positions), (layout[0], *steps))


def _offsets(shape: Sequence[int], steps: Sequence[int]) -> Array:
    """The offset of each element of a strided array, in C order."""
    offsets = np.zeros(1, np.int64)
    for size, step in zip(shape, steps):
        offsets = np.add.outer(offsets, np.arange(size, dtype=np.int64) * step).ravel()
    return offsets


def _copy_plan(geometry: Geometry, source: Shape, target: Shape, starts: tuple[int, int]) -> Array:
    """One image's copy as blocks: rows, columns, three steps, then each block's two offsets."""
    itemsize = geometry.dtype.itemsize
    # Each dimension is (size, source step, target step). The first is dense in the target.
    dims = [(1, itemsize, itemsize)]
    for size, read, written in sorted(zip(geometry.shape, source, target), key=lambda dim: dim[2]):
        if size == 1:
            continue
        inner, inner_read, inner_written = dims[-1]
        if written == inner * inner_written and (inner == 1 or read == inner * inner_read):
            dims[-1] = (size * inner, read if inner == 1 else inner_read, inner_written)
        else:
            dims.append((size, read, written))
    columns, *outer = dims
    rows = min(outer, key=lambda dim: dim[1] != itemsize, default=(1, 0, 0))
    outer = [dim for dim in reversed(outer) if dim is not rows]
    sizes = [dim[0] for dim in outer]
    offsets = [_offsets(sizes, [dim[side + 1] for dim in outer]) + starts[side] for side in (0, 1)]
    header = np.array([rows[0], columns[0], rows[1], columns[1], rows[2]], np.int64)
    return np.concatenate([header, np.stack(offsets, 1).ravel()])
