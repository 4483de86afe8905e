"""Convolution as matrix products whose left operand is the image, read through offset tables.

    output[pixel, out]                = sum over tap of   image[pixel + tap] * weight[tap, out]
    grad_weight[tap, out]             = sum over pixel of image[pixel + tap] * grad[pixel, out]
    grad_image[pixel + tap, channel] += sum over out of   grad[pixel, out] * weight[out, tap, :]

Vectors run along the channels, so no size, stride or dilation wastes a lane. A chunk of the output
or of its gradient is transposed while it is in the cache. Weights and results have no gaps.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.blocks import ceil_div, copy_block, register_lanes
from glassgrad._kernels.builder.calls import finish, own, shared_routine
from glassgrad._kernels.builder.flow import Memory, load, otherwise, span, when
from glassgrad._kernels.builder.gemm import panel_columns
from glassgrad._kernels.builder.lines import vectors
from glassgrad._kernels.builder.linker import REGISTER_BYTES, call_address, call_c, outside
from glassgrad._kernels.builder.objects import NativeArray, call_python, known
from glassgrad._kernels.builder.patches import Geometry, Patches, fill_offsets, steps_of
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.tiles import panel
from glassgrad._kernels.builder.tuning import DEPTH, PANEL_BYTES
from glassgrad._kernels.builder.values import (
    WORD,
    Operand,
    Value,
    Variable,
    as_value,
    constant,
    smaller,
    where,
)
from glassgrad._kernels.builder.workspace import each_part, in_lines, piece, workspace

# Threads that share a larger image than this pad it once, and not once each.
_SHARED_IMAGE_BYTES = 256 << 10
# With too few images for the threads, they share the channels in slices of at least this many.
_NARROWEST_SLICE = 8
# Rows this many bytes apart fall in few sets of the cache.
_CONFLICTING_STEP = 512
# The weights that are worth another thread to move, and how many of a filter's go at a time.
_MOVE_GRAIN, _MOVED_TAPS = 1 << 15, 32


@functools.cache
def _on_demand(dtype: NumpyDtype, lanewise: bool) -> tuple[Any, Callable[[], None]]:
    slot = np.zeros(1, np.int64)
    return slot, lambda: slot.fill(panel(dtype, lanewise).address)


def _panel_for(dtype: NumpyDtype, lanewise: Value) -> Value:
    """The address of `tiles.panel`. Few programs need the lanewise one, so it is built late."""
    (slot, build), address = _on_demand(dtype, True), Variable(panel(dtype, False).value)
    with when(lanewise):
        with when(load(word := outside(f"lanewise.{dtype.name}", slot.ctypes.data)) == 0):
            own(call_python(known(f"build_lanewise.{dtype.name}", build)))
        address.set(load(word))
    return address.now


def _clear(address: Value, size: Value) -> None:
    call_c("memset", address, 0, size)


def _regions(*sizes: Operand) -> list[Value]:
    """The addresses of pieces of the workspace, each on cache lines of its own."""
    starts = [constant(0)]
    for size in sizes:
        starts.append(starts[-1] + in_lines(size))
    base = workspace(starts.pop())
    return [base + start for start in starts]


def _whole_registers(size: Value) -> Value:
    return (size + (REGISTER_BYTES - 1)) & -REGISTER_BYTES


def _chunk_row_step(size: Value) -> Value:
    step = _whole_registers(size)
    return where(step % _CONFLICTING_STEP == 0, step + REGISTER_BYTES, step)


def _flat_steps(array: NativeArray, geometry: Geometry) -> tuple[Value, Value]:
    """From one channel to the next, and from one pixel to the next."""
    channels, size = geometry.groups * geometry.outputs, array.itemsize
    return where(array.in_rows, geometry.pixels, 1) * size, where(array.in_rows, 1, channels) * size


class _Packed:
    """The layout of matrices that are packed in panels."""

    def __init__(self, dtype: NumpyDtype, depth: Value, columns: Value) -> None:
        self._dtype, self._depth, self._columns = dtype, depth, columns
        self._step = smaller(_whole_registers(columns * dtype.itemsize), PANEL_BYTES)
        self._panels = ceil_div(columns, panel_columns(dtype))
        self.bytes_each = self._panels * depth * self._step

    def operand(self, base: Value, index: Value) -> tuple[Value, Value, Value]:
        return base + index * self.bytes_each, self._step, self._step * self._depth

    def fill(
        self, base: Value, count: Value, source: Callable[[Value], Value], *steps: Operand
    ) -> None:
        """From the matrices at `source(index)`, which have a row step and a column step."""
        width, items = panel_columns(self._dtype), count * self._panels
        with shared_out(items, count * self._depth * self._columns // _MOVE_GRAIN) as (start, stop):
            for item in span(start, stop):
                column = item % self._panels * width
                read = source(item // self._panels) + column * steps[1]
                sizes = self._depth, smaller(self._columns - column, width)
                target = base + item * self._depth * self._step
                copy_block(self._dtype)(*sizes, read, *steps, target, self._step, 1)


@shared_routine(16)
def _multiply(
    dtype: NumpyDtype,
    routine: Value,
    lanewise: Value,
    rows: Value,
    columns: Value,
    depth: Value,
    a: Value,
    a_rows: Value,
    a_depths: Value,
    a_step: Value,
    b: Value,
    b_step: Value,
    b_panel: Value,
    c: Value,
    c_rows: Value,
    bias: Value,
    accumulate: Value,
) -> None:
    """A product of any width and depth, by the panel `routine`. A and C have tables."""
    width, deep = panel_columns(dtype), Variable(depth)
    with when(depth > DEPTH):
        deep.set(ceil_div(depth, ceil_div(depth, DEPTH)))
    for column in span(0, columns, width):
        shift = column * dtype.itemsize
        for first in span(0, depth, deep):
            block = (rows, smaller(columns - column, width), smaller(deep, depth - first))
            depths = a_depths + where(a_step == 0, 8 * first, 0)
            left = (a + lanewise * shift + first * a_step, a_rows, depths, a_step)
            right = b + column // width * b_panel + first * b_step
            start = where((bias != 0) & (first == 0), bias + shift, 0)
            result = (c + shift, c_rows, start, accumulate | first)
            following = (right + block[2] * b_step, b_step, deep, b_step)
            call_address(routine, *block, *left, right, b_step, *result, *following)


class _Reader(Patches):
    """The patches of the images, which are `staged` in a copy if they need padding."""

    def __init__(
        self, geometry: Geometry, dtype: NumpyDtype, channels: Value, steps: list[Value]
    ) -> None:
        super().__init__(
            geometry, dtype, channels, geometry.lanewise | (steps[1] == dtype.itemsize)
        )
        self._given, pads = steps, geometry.padding
        self.is_staged = geometry.lanewise | (pads[0] | pads[1] | pads[2] != 0)
        self.staged_bytes = where(self.is_staged, self.image_bytes, 0)
        self.depth = where(geometry.lanewise, 1, channels) * geometry.taps

    def prepare(self, pixels: Value, taps: Value, images: Value) -> None:
        steps = [where(self.is_staged, *pair) for pair in zip(self.steps, self._given)]
        channels = where(self._geometry.lanewise, 1, self._channels)
        self.tabulate(pixels, taps, images, channels, steps)
        self.plan_copy_from(self._given)

    def stage(self, count: Operand, source: Value, staged: Value) -> None:
        self.copy(count, (source, self._given[0]), (staged + self.interior, self.image_bytes))


@shared_routine(5)
def forward(
    dtype: NumpyDtype, words: Value, images: Value, weight: Value, bias: Value, result: Value
) -> None:
    """`images` and `result` are arrays. `weight` and `bias`, which may be 0, are addresses."""
    g, image, output = Geometry(words), NativeArray(images, dtype), NativeArray(result, dtype)
    itemsize, steps, parts = dtype.itemsize, steps_of(image), g.threads()
    routine, (together, length) = _panel_for(dtype, g.lanewise), g.chunking(parts)
    reader, packed = _Reader(g, dtype, g.channels, steps), _Packed(dtype, g.depth, g.outputs)
    row_step, staged_bytes = _chunk_row_step(g.outputs * itemsize), together * reader.staged_bytes
    chunk_bytes, rows = in_lines(together * length * row_step), together * length
    weights, chunks, staging, pixels, taps, chunk_rows = _regions(
        g.groups * packed.bytes_each,
        parts * chunk_bytes,
        parts * staged_bytes,
        8 * together * g.pixels,
        8 * g.depth,
        8 * rows,
    )
    reader.prepare(pixels, taps, together)
    fill_offsets(chunk_rows, [rows], [row_step])
    filter_bytes = g.depth * itemsize
    packed.fill(
        weights, g.groups, lambda i: weight + i * g.outputs * filter_bytes, itemsize, filter_bytes
    )

    units, pieces = ceil_div(g.batch, together) * g.groups, ceil_div(g.pixels, length)
    channel_step, pixel_step = _flat_steps(output, g)

    def source_of(unit: Value) -> Value:
        first, group = unit // g.groups * together, unit % g.groups
        return image.data + first * steps[0] + group * g.channels * steps[1]

    is_shared = (g.batch * g.groups < parts) & (staged_bytes > _SHARED_IMAGE_BYTES)
    with when(is_shared):
        _clear(staging, units * staged_bytes)
        for unit in span(units):
            reader.stage(1, source_of(unit), staging + unit * staged_bytes)
    for part in each_part(parts):
        chunk, (start, stop) = chunks + part * chunk_bytes, piece(units * pieces, part, parts)
        with when(~is_shared):
            _clear(staging + part * staged_bytes, staged_bytes)
        for item in span(start, stop):
            unit, first = item // pieces, item % pieces * length
            first_image, first_output = unit // g.groups * together, unit % g.groups * g.outputs
            count, here = (
                smaller(together, g.batch - first_image),
                smaller(length, g.pixels - first),
            )
            source, staged = source_of(unit), staging + where(is_shared, unit, part) * staged_bytes
            with when(reader.is_staged & ~is_shared & ((first == 0) | (item == start))):
                reader.stage(count, source, staged)
            _multiply(dtype)(
                *(routine, g.lanewise, count * here, g.outputs, g.depth),
                *(where(reader.is_staged, staged, source), pixels + 8 * first, taps, 0),
                *packed.operand(weights, unit % g.groups),
                *(chunk, chunk_rows, where(bias != 0, bias + first_output * itemsize, 0), 0),
            )
            target = output.data + first_output * channel_step + first * pixel_step
            for i in span(count):
                read = chunk + i * here * row_step
                to = target + (first_image + i) * output.strides[0]
                with when((pixel_step == itemsize) & (g.pixels > 1)):
                    copy_block(dtype)(
                        g.outputs, here, read, itemsize, row_step, to, channel_step, 0
                    )
                    otherwise()
                    copy_block(dtype)(here, g.outputs, read, row_step, itemsize, to, pixel_step, 0)
    finish(None)


def _slices(g: Geometry, units: Value, parts: Value) -> Value:
    """Into how many slices to cut a group's channels, so that the threads have even shares."""
    best = Variable(1)
    with when(~g.lanewise & (units < 4 * parts) & (units % parts != 0)):
        for count in span(2, smaller(parts, g.channels // _NARROWEST_SLICE) + 1):
            best.set(where(g.channels % count == 0, count, best))
    return best.now


class _Filters(_Packed):
    """For each slice and run of taps, the matrix from output channels to the run's elements.

    A run is a row of taps that are side by side in an image that has its channels last.
    """

    def __init__(self, g: Geometry, dtype: NumpyDtype, slices: Value, channels: Value) -> None:
        self._geometry, self._slices, self._channels = g, slices, channels
        self.run = where((g.dilation[2] == 1) & ~g.lanewise, g.kernel[2], 1)
        self.runs, self.sizes = (
            g.taps // self.run,
            (self.run * channels, where(g.lanewise, 1, g.outputs)),
        )
        super().__init__(dtype, self.sizes[1], self.sizes[0])
        self.count = g.groups * slices * self.runs

    def fill_from(self, base: Value, weight: Value, by_tap: Value) -> None:
        """`by_tap` is room for the weight as `[output, slice, tap, channel]`."""
        g, slices, size = self._geometry, self._slices, self._dtype.itemsize
        each = g.taps * self._channels * size
        items = where(g.lanewise, 1, g.groups * g.outputs * slices)
        with shared_out(items, items * each // (size * _MOVE_GRAIN)) as (start, stop):
            for at in span(start * each, stop * each, each):
                source, target = (weight + at, size, g.taps * size), by_tap + at
                steps = (self._channels * size, 0)
                copy_block(self._dtype)(g.taps, self._channels, *source, target, *steps)

        def source_of(index: Value) -> Value:
            share, run = index // self.runs, index % self.runs
            first = share // slices * g.outputs * slices + share % slices
            return by_tap + first * each + run * self.sizes[0] * size

        self.fill(base, self.count, source_of, slices * each, size)


def _add_up(sums: Memory, first: Value, count: Value, parts: Value, step: Value) -> None:
    """Add the later parts' sums, which are `step` bytes apart, to the first's."""
    for part in span(1, parts):
        other = Memory(sums.address + part * step, sums.dtype)
        for at in vectors(first, count, register_lanes(sums.dtype)):
            at.store(sums, at.load(sums) + at.load(other))


def _gather_weight(g: Geometry, sums: Memory, parts: Value, step: Value, target: Value) -> None:
    """Add up the threads' `[group, tap, output]` sums, in the layout of a weight."""
    size, bands = sums.dtype.itemsize, ceil_div(g.depth, _MOVED_TAPS)
    with shared_out(g.groups * bands, parts * step // (size * _MOVE_GRAIN)) as (start, stop):
        for item in span(start, stop):
            group, tap = item // bands, item % bands * _MOVED_TAPS
            first, taps = (group * g.depth + tap) * g.outputs, smaller(g.depth - tap, _MOVED_TAPS)
            _add_up(sums, first, taps * g.outputs, parts, step)
            to = (target + (group * g.outputs * g.depth + tap) * size, g.depth * size)
            copy_block(sums.dtype)(g.outputs, taps, sums.at(first), size, g.outputs * size, *to, 0)


@shared_routine(7)
def backward(
    dtype: NumpyDtype,
    words: Value,
    gradient: Value,
    images: Value,
    weight: Value,
    to_images: Value,
    to_weight: Value,
    to_bias: Value,
) -> None:
    """Compute the gradients for a few images at a time, and for one slice of their channels.

    `gradient`, `images` and `to_images` are arrays, and the rest addresses. A gradient that is not
    wanted is 0, as is the other factor. The weight's and the bias's go to each thread's own sums.
    """
    g, grad, itemsize = Geometry(words), NativeArray(gradient, dtype), dtype.itemsize
    for_images, for_weight, for_bias = to_images != 0, to_weight != 0, to_bias != 0
    image, result = (NativeArray(where(a != 0, a, gradient), dtype) for a in (images, to_images))
    routine, threads = _panel_for(dtype, g.lanewise), g.threads()
    together, length = g.chunking(smaller(threads, g.batch))
    units, rows = ceil_div(g.batch, together) * g.groups, together * length
    slices = _slices(g, units, threads)
    parts, channels, shares = (
        smaller(threads, units * slices),
        g.channels // slices,
        g.groups * slices,
    )
    read_steps, result_steps = steps_of(image), steps_of(result)
    reader, canvas = (
        _Reader(g, dtype, channels, read_steps),
        Patches(g, dtype, channels, as_value(True)),
    )
    filters, row_step = _Filters(g, dtype, slices, channels), _chunk_row_step(g.outputs * itemsize)
    reading, writing, all_outputs = for_weight.to(WORD), for_images.to(WORD), g.groups * g.outputs
    weight_bytes = in_lines(all_outputs * g.depth * itemsize)
    # What each thread has to itself. The first three start as zeros.
    own_bytes = [
        reading * weight_bytes,
        in_lines(all_outputs * itemsize),
        reading * together * reader.staged_bytes,
        writing * together * canvas.image_bytes,
        in_lines(rows * row_step),
    ]
    starts = [sum(own_bytes[:count], constant(0)) for count in range(len(own_bytes) + 1)]
    step = starts.pop()
    private, weights, by_tap, pixels, taps, sum_rows, spots, runs, chunk_rows, chunk_columns = (
        _regions(
            parts * step,
            writing * filters.count * filters.bytes_each,
            writing * weight_bytes,
            *(8 * count for count in (together * g.pixels, reader.depth, reader.depth)),
            *(8 * count for count in (together * g.pixels, g.taps, rows, g.outputs)),
        )
    )
    fill_offsets(chunk_rows, [rows], [row_step])
    with when(for_weight):
        reader.prepare(pixels, taps, together)
        fill_offsets(sum_rows, [reader.depth], [g.outputs * itemsize])
    with when(for_images):
        canvas.tabulate(spots, runs, together, 1, canvas.steps)
        canvas.plan_copy(canvas.steps, result_steps, ~result.in_rows)
        fill_offsets(chunk_columns, [g.outputs], [itemsize])
        filters.fill_from(weights, weight, by_tap)
    channel_step, pixel_step = _flat_steps(grad, g)
    multiply = functools.partial(_multiply(dtype), routine, g.lanewise)

    for part in each_part(parts):
        weight_sums, bias_sums, staged, drawn, chunk = (private + part * step + at for at in starts)
        _clear(weight_sums, starts[3])
        for item in span(*piece(units * slices, part, parts)):
            first_image, share = item // shares * together, item % shares
            count, first_output = (
                smaller(together, g.batch - first_image),
                share // slices * g.outputs,
            )
            source = image.data + first_image * read_steps[0] + share * channels * read_steps[1]
            with when(for_weight & reader.is_staged):
                reader.stage(count, source, staged)
            _clear(drawn, writing * count * canvas.image_bytes)
            for first in span(0, g.pixels, length):
                here = smaller(length, g.pixels - first)
                read = grad.data + first_output * channel_step + first * pixel_step
                for i in span(count):
                    block = (read + (first_image + i) * grad.strides[0], pixel_step, channel_step)
                    to = (chunk + i * here * row_step, row_step)
                    copy_block(dtype)(here, g.outputs, *block, *to, 1)
                with when(for_weight):
                    multiply(
                        *(reader.depth, g.outputs, count * here),
                        *(where(reader.is_staged, staged, source), taps, pixels + 8 * first, 0),
                        *(chunk, row_step, PANEL_BYTES),
                        *(
                            weight_sums + share * reader.depth * g.outputs * itemsize,
                            sum_rows,
                            0,
                            1,
                        ),
                    )
                with when(for_bias & (share % slices == 0)):
                    sums = Memory(bias_sums, dtype).from_(first_output)
                    _add_rows(sums, g.outputs, chunk, count * here, row_step)
                for run in span(writing * filters.runs):
                    multiply(
                        *(count * here, *filters.sizes, chunk, chunk_rows, chunk_columns, itemsize),
                        *filters.operand(weights, share * filters.runs + run),
                        *(drawn + Memory(runs)[run * filters.run], spots + 8 * first, 0, 1),
                    )
            with when(for_images):
                first = first_image * result_steps[0] + share * channels * result_steps[1]
                inside = (drawn + canvas.interior, canvas.image_bytes)
                canvas.copy(count, inside, (result.data + first, result_steps[0]))
    with when(for_weight):
        _gather_weight(g, Memory(private, dtype), parts, step, to_weight)
    with when(for_bias):
        _add_up(Memory(private + starts[1], dtype), constant(0), all_outputs, parts, step)
        call_c("memcpy", to_bias, private + starts[1], all_outputs * itemsize)
    finish(None)


def _add_rows(sums: Memory, columns: Value, chunk: Value, rows: Value, step: Value) -> None:
    for at in vectors(0, columns, register_lanes(sums.dtype)):
        total, first = (
            Variable(constant(0, sums.dtype, at.lanes)),
            chunk + at.offset * sums.dtype.itemsize,
        )
        for address in span(first, first + rows * step, step):
            total.set(total + load(address, sums.dtype, at.lanes))
        at.store(sums, at.load(sums) + total)
