"""The geometry of a convolution, and the tables that let a product read its patches in place.

Element `k` of the patch at position `p` is at `pixels[p] + taps[k]`. All offsets count bytes.
Images are taken to have three spatial dimensions. Their `steps` are those of the batch, the
channels and these three.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Sequence
from typing import Any

from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.blocks import ceil_div, copy_block, register_lanes
from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    finish,
    own,
    shared_routine,
    typed,
)
from glassgrad._kernels.builder.flow import Memory, Stack, otherwise, span, when
from glassgrad._kernels.builder.linker import Routine
from glassgrad._kernels.builder.objects import NativeArray
from glassgrad._kernels.builder.tuning import GRAIN
from glassgrad._kernels.builder.values import (
    WORD,
    Operand,
    Value,
    Variable,
    as_value,
    constant,
    larger,
    smaller,
    where,
)
from glassgrad._kernels.builder.workspace import in_lines, parts_for

# Positions are taken about this many at a time. Several small images make up one chunk.
_CHUNK, _CHUNK_MULTIPLE = 192, 16
_DIMS, _LIMIT = 3, 1 << 30
# A description's words: four counts, and then six fields for each spatial dimension.
_BATCH, _CHANNELS, _OUTPUTS, _GROUPS = range(4)
_SIZE, _KERNEL, _POSITIONS, _STRIDE, _PADDING, _DILATION, _WORDS = range(4, 4 + 7 * _DIMS, _DIMS)
# A copy's plan has (size, source step, target step) for the columns, the rows and three loops.
_PLAN_DIMS = 5


def _volume(sizes: Sequence[Value]) -> Value:
    return functools.reduce(operator.mul, sizes)


def _listed(values: Sequence[Operand]) -> Value:
    words = Stack(len(values))
    for position, value in enumerate(values):
        words[position] = value
    return words.address


@Routine
def _describe(
    words: Value,
    ndim: Value,
    image: Value,
    weight: Value,
    output: Value,
    sliding: Value,
    groups: Value,
) -> None:
    """Decline whatever would take a kernel outside its arrays, and what is mostly padding."""
    found, shapes = Memory(words), [Memory(shape) for shape in (image, weight, output)]
    images, weights, outputs = shapes
    parts, count = NativeObject(sliding, constant(0)).items()
    decline((ndim < 3) | (ndim > 2 + _DIMS) | (count != 3) | (groups < 1) | (groups > _LIMIT))
    for dim in span(ndim):
        decline(smaller(smaller(images[dim], weights[dim]), outputs[dim]) < 1)
    decline((outputs[0] != images[0]) | (outputs[1] != weights[0]))
    decline((images[1] != weights[1] * groups) | (weights[0] % groups != 0))
    for position, value in enumerate((images[0], images[1], weights[0], groups)):
        found[position] = value
    absent = 2 + _DIMS - ndim
    for field in span(2 * 3):
        listed = Variable(where(field == 0, image, where(field == 1, weight, output)) + 16)
        with when(field >= 3):
            values, count = NativeObject(parts[field - 3], constant(0)).integers()
            decline(count != ndim - 2)
            listed.set(values.address)
        least = (_SIZE + field * _DIMS != _PADDING).to(WORD)
        for dim in span(_DIMS):
            value = where(dim < absent, least, Memory(listed)[larger(dim - absent, 0)])
            decline((value < least) | (value > _LIMIT))
            found[_SIZE + field * _DIMS + dim] = value
    geometry = Geometry(words)
    for size, taps, count, step, gap in zip(
        geometry.padded, geometry.kernel, geometry.positions, geometry.stride, geometry.dilation
    ):
        decline((count - 1) * step + (taps - 1) * gap >= size)
    padded, size, taps, count = (
        _volume([each.to(F64) for each in sizes])
        for sizes in (geometry.padded, geometry.size, geometry.kernel, geometry.positions)
    )
    is_wide = functools.reduce(larger, geometry.padding) >= 16
    decline(is_wide & (padded > 16 * (size + taps * count) + 4096))
    decline(padded * images[1].to(F64) > 2.0**44)
    finish(None)


class Geometry:
    """A depthwise convolution is `lanewise`: one group, with each channel in a lane of its own."""

    def __init__(self, words: Value) -> None:
        self.words, found = words, Memory(words)
        self.size, self.kernel, self.positions, self.stride, self.padding, self.dilation = (
            [found[field + dim] for dim in range(_DIMS)] for field in range(_SIZE, _WORDS, _DIMS)
        )
        self.padded = [size + 2 * pad for size, pad in zip(self.size, self.padding)]
        self.batch, channels, outputs, groups = (found[field] for field in range(_SIZE))
        self.lanewise = (groups > 1) & (channels == groups) & (outputs == groups)
        self.groups = where(self.lanewise, 1, groups)
        # Of one group.
        self.channels, self.outputs = channels // self.groups, outputs // self.groups
        self.taps, self.pixels = _volume(self.kernel), _volume(self.positions)
        self.depth = where(self.lanewise, 1, self.channels) * self.taps

    @staticmethod
    def describe(ndim: Value, shapes: Sequence[Memory], sliding: Any, groups: Any) -> Value:
        """The words of a geometry. `shapes` are those of the images, weight and output."""
        words, addresses = Stack(_WORDS), [shape.address for shape in shapes]
        options = typed(sliding, NativeObject).handle, typed(groups, int)
        own(_describe(words.address, ndim, *addresses, *options))
        return words.address

    def threads(self) -> Value:
        results = (self.batch * self.groups * self.outputs * self.pixels).to(F64)
        return parts_for(smaller(results * self.depth.to(F64) / GRAIN, 1e6).to(WORD))

    def chunking(self, parts: Value) -> tuple[Value, Value]:
        """How many images, and how many positions of each, go in one chunk."""
        images = larger(smaller(_CHUNK // self.pixels, self.batch // parts), 1)
        pieces = larger((self.pixels + _CHUNK // 2) // _CHUNK, ceil_div(parts, self.batch))
        length = (ceil_div(self.pixels, pieces) + (_CHUNK_MULTIPLE - 1)) & -_CHUNK_MULTIPLE
        return images, smaller(self.pixels, length)


def steps_of(array: NativeArray) -> list[Value]:
    dims = [array.ndim - _DIMS + dim for dim in range(_DIMS)]
    spatial = [where(dim < 2, 0, array.strides[larger(dim, 0)]) for dim in dims]
    return [array.strides[0], array.strides[1], *spatial]


@Routine
def _fill_offsets(table: Value, sizes: Value, steps: Value) -> None:
    """The offset of each element of a strided array of four dimensions, in C order."""
    at, (counts, step) = (
        Variable(table),
        ([Memory(words)[dim] for dim in range(4)] for words in (sizes, steps)),
    )
    for a in span(counts[0]):
        for b in span(counts[1]):
            for c in span(counts[2]):
                offset = Variable(a * step[0] + b * step[1] + c * step[2])
                for _ in span(counts[3]):
                    Memory(at)[0] = offset
                    offset.set(offset + step[3])
                    at.set(at + 8)


def fill_offsets(table: Value, sizes: Sequence[Operand], steps: Sequence[Operand]) -> None:
    absent = 4 - len(sizes)
    _fill_offsets(table, _listed([1] * absent + [*sizes]), _listed([0] * absent + [*steps]))


class Patches:
    """Where the patches of `channels` of a few images are: in them, or in a padded copy."""

    def __init__(
        self, geometry: Geometry, dtype: NumpyDtype, channels: Value, channels_last: Value
    ) -> None:
        self._geometry, self._dtype, self._channels = geometry, dtype, channels
        lanes, (depth, height, width) = register_lanes(dtype), geometry.padded
        self._is_last = channels_last
        room = where(geometry.lanewise, (channels + (lanes - 1)) & -lanes, channels)
        pixel, volume = where(channels_last, room, 1) * dtype.itemsize, depth * height * width
        self.image_bytes = in_lines(volume * room * dtype.itemsize)
        channel = where(channels_last, 1, volume) * dtype.itemsize
        self.steps = [self.image_bytes, channel, height * width * pixel, width * pixel, pixel]
        inside = [pad * step for pad, step in zip(geometry.padding, self.steps[2:])]
        self.interior = inside[0] + inside[1] + inside[2]
        self._plan = Stack(3 * _PLAN_DIMS)

    def tabulate(
        self, pixels: Value, taps: Value, images: Value, channels: Operand, steps: list[Value]
    ) -> None:
        """Fill the two tables, for images that have `steps`."""
        geometry = self._geometry
        jumps, gaps = (
            [step * factor for step, factor in zip(steps[2:], factors)]
            for factors in (geometry.stride, geometry.dilation)
        )
        fill_offsets(pixels, [images, *geometry.positions], [steps[0], *jumps])
        fill_offsets(taps, [channels, *geometry.kernel], [steps[1], *gaps])

    def plan_copy(self, source: list[Value], target: list[Value], target_is_last: Value) -> None:
        lists = ([self._channels, *self._geometry.size], source[1:], target[1:])
        itemsize = self._dtype.itemsize
        _plan_copy(self._plan.address, *map(_listed, lists), target_is_last, itemsize)

    def plan_copy_from(self, source: list[Value]) -> None:
        self.plan_copy(source, self.steps, self._is_last)

    def copy(
        self, count: Operand, source: tuple[Value, Value], target: tuple[Value, Value]
    ) -> None:
        """Follow the plan for `count` images. Each side is (address, step to the next image)."""
        _copy_images(self._dtype)(self._plan.address, as_value(count), *source, *target)


@Routine
def _plan_copy(
    words: Value, sizes: Value, source: Value, target: Value, is_last: Value, itemsize: Value
) -> None:
    """The columns are dense in the target. The rows are dense in the source, if any are."""
    plan, count = Memory(words), Variable(0)
    for at in span(3 * _PLAN_DIMS):
        plan[at] = where(at % 3 == 0, 1, where(at < 3, itemsize, 0))
    for position in span(4):
        dim = where(is_last != 0, (4 - position) & 3, 3 - position)
        size, read, written = (Memory(listed)[dim] for listed in (sizes, source, target))
        inner = plan.from_(3 * count)
        goes_on = (written == inner[0] * inner[2]) & (
            (inner[0] == 1) | (read == inner[0] * inner[1])
        )
        with when(size > 1), when(goes_on):
            inner[1] = where(inner[0] == 1, read, inner[1])
            inner[0] = inner[0] * size
            otherwise()
            inner[3], inner[4], inner[5] = size, read, written
            count.set(count + 1)
    for dim in span(2, count + 1):
        with when((plan[4] != itemsize) & (plan[3 * dim + 1] == itemsize)):
            for field in range(3):
                plan[3 + field], plan[3 * dim + field] = plan[3 * dim + field], plan[3 + field]


@shared_routine(6)
def _copy_images(
    dtype: NumpyDtype,
    words: Value,
    count: Value,
    source: Value,
    source_step: Value,
    target: Value,
    target_step: Value,
) -> None:
    columns, rows, a, b, c = (Memory(words).from_(3 * dim) for dim in range(_PLAN_DIMS))
    for image in span(count):
        for k in span(c[0]):
            for j in span(b[0]):
                for i in span(a[0]):
                    read, written = (i * a[side] + j * b[side] + k * c[side] for side in (1, 2))
                    block = (source + image * source_step + read, rows[1], columns[1])
                    to = (target + image * target_step + written, rows[2])
                    copy_block(dtype)(rows[0], columns[0], *block, *to, 0)
