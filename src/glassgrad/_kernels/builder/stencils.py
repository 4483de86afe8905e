"""Convolutions with so few outputs that their vectors run along the pixels, as a stencil's do.

Each thread copies a band of rows, with its padding, and reads only that. Arrays are in C order.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import NamedTuple

from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.blocks import ceil_div, register_lanes
from glassgrad._kernels.builder.calls import finish, own, shared_routine
from glassgrad._kernels.builder.flow import Memory, Stack, otherwise, span, store_first, when
from glassgrad._kernels.builder.images import fill
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.patches import Geometry
from glassgrad._kernels.builder.values import (
    WORD,
    Operand,
    Value,
    Variable,
    constant,
    folded,
    larger,
    multiply_add,
    smaller,
)
from glassgrad._kernels.builder.workspace import each_part, in_lines, parts_for, piece, workspace

_MOST_OUTPUTS = 3
# The vectors that are summed at once, the bytes of a band, and the multiply-adds for each thread.
_VECTORS, _BAND_BYTES, _GRAIN = 4, 1 << 15, 1 << 17


class _Pass(NamedTuple):
    """A sliding of taps over `channels` planes, which gives `outputs` planes."""

    batch: Value
    channels: Value
    height: Value
    width: Value
    outputs: Value
    rows: Value
    columns: Value
    tall: Value  # the taps, and the gaps between them
    wide: Value
    row_gap: Value
    column_gap: Value
    top: Value  # the padding, which may be negative
    left: Value

    def stored(self) -> Value:
        words = Stack(len(self))
        for position, value in enumerate(self):
            words[position] = value
        return words.address


def suits(g: Geometry, dtype: NumpyDtype) -> Value:
    is_flat = (g.padded[0] == 1) & (g.stride[1] == 1) & (g.stride[2] == 1)
    is_wide = smaller(g.size[2], g.positions[2]) >= _VECTORS * register_lanes(dtype) // 2
    return is_flat & is_wide & (g.groups == 1) & ~g.lanewise & (g.outputs <= _MOST_OUTPUTS)


def _forward_pass(g: Geometry) -> _Pass:
    planes = (g.channels, *g.size[1:], g.outputs, *g.positions[1:])
    return _Pass(g.batch, *planes, *g.kernel[1:], *g.dilation[1:], *g.padding[1:])


def forward(
    g: Geometry, dtype: NumpyDtype, image: Value, weight: Value, bias: Operand, result: Value
) -> None:
    steps = g.channels * g.taps, g.taps, 1
    own(_slide(dtype)(_forward_pass(g).stored(), image, weight, *steps, bias, result))


def to_image(g: Geometry, dtype: NumpyDtype, grad: Value, weight: Operand, result: Value) -> None:
    """The same, from the outputs to the channels, with the taps reversed."""
    p = _forward_pass(g)
    padding = (p.tall - 1) * p.row_gap - p.top, (p.wide - 1) * p.column_gap - p.left
    back = _Pass(p.batch, *p[4:7], *p[1:4], *p[7:11], *padding)
    last = weight + (g.taps - 1) * dtype.itemsize
    own(_slide(dtype)(back.stored(), grad, last, g.taps, g.channels * g.taps, -1, 0, result))


def to_weight(
    g: Geometry, dtype: NumpyDtype, image: Operand, grad: Value, result: Operand, to_bias: Operand
) -> None:
    """With no image, only the bias's gradient. An address of 0 is none."""
    own(_gather(dtype)(_forward_pass(g).stored(), image, grad, result, to_bias))


class _Bands:
    def __init__(self, words: Value, dtype: NumpyDtype) -> None:
        self.p = p = _Pass(*[Memory(words)[at] for at in range(len(_Pass._fields))])
        self.dtype = dtype
        work = (p.batch * p.outputs * p.rows * p.columns).to(F64)
        work = work * (p.channels * p.tall * p.wide).to(F64)
        self.parts = smaller(parts_for(smaller(work / _GRAIN, 1e6).to(WORD)), p.batch * p.rows)
        # A row has room for whole groups of vectors, so that no read leaves it.
        group = _VECTORS * register_lanes(dtype)
        self.row = ceil_div(p.columns, group) * group + (p.wide - 1) * p.column_gap
        fitting = _BAND_BYTES // (dtype.itemsize * self.row * p.channels)
        self.most = smaller(larger(fitting, 4 * p.tall), p.rows)
        self.plane = (self.most + (p.tall - 1) * p.row_gap) * self.row
        self.size = in_lines(self.plane * p.channels * dtype.itemsize)

    def of(self, part: Value) -> Iterator[tuple[Value, Value, Value]]:
        """Each of a thread's bands: its image, first row and number of rows."""
        p = self.p
        start, stop = piece(p.batch * p.rows, part, self.parts)
        for image in span(start // p.rows, ceil_div(stop, p.rows)):
            end = smaller(stop - image * p.rows, p.rows)
            for row in span(larger(start - image * p.rows, 0), end, self.most):
                yield image, row, smaller(end - row, self.most)

    def copy(self, images: Value, image: Value, first: Value, count: Value, band: Memory) -> None:
        p, source = self.p, Memory(images, self.dtype)
        start = smaller(larger(p.left, 0), self.row)
        stop = larger(smaller(p.left + p.width, self.row), start)
        for channel in span(p.channels):
            for row in span(count + (p.tall - 1) * p.row_gap):
                y, at = first + row - p.top, channel * self.plane + row * self.row
                with when((y >= 0) & (y < p.height)):
                    read = ((image * p.channels + channel) * p.height + y) * p.width - p.left
                    fill(band, at, start)
                    for place in vectors(start, stop - start, lanes_for(self.dtype)):
                        place.store(band.from_(at), place.load(source.from_(read)))
                    fill(band, at + stop, self.row - stop)
                    otherwise()
                    fill(band, at, self.row)


@shared_routine(8)
def _slide(
    dtype: NumpyDtype,
    words: Value,
    images: Value,
    weight: Value,
    output_step: Value,
    channel_step: Value,
    tap_step: Value,
    bias: Value,
    result: Value,
) -> None:
    bands, lanes = _Bands(words, dtype), register_lanes(dtype)
    p, room = bands.p, workspace(bands.parts * bands.size)

    def write_row(band: Memory, taps: Memory, shift: Value, target: Memory) -> None:
        for x in span(0, p.columns, _VECTORS * lanes):
            sums = [Variable(shift.spread(lanes)) for _ in range(_VECTORS)]
            for channel in span(p.channels):
                tap = Variable(channel * channel_step)
                for i in span(p.tall):
                    line = band.from_(channel * bands.plane + i * p.row_gap * bands.row + x)
                    for j in span(0, p.wide * p.column_gap, p.column_gap):
                        factor, read = taps[tap].spread(lanes), line.from_(j)
                        for at, total in enumerate(sums):
                            total.set(multiply_add(factor, read.vector(at * lanes, lanes), total))
                        tap.set(tap + tap_step)
            for at, total in enumerate(sums):
                with when((left := p.columns - x - at * lanes) > 0):
                    store_first(target.at(x + at * lanes), total.now, left)

    for part in each_part(bands.parts):
        band = Memory(room + part * bands.size, dtype)
        for image, first, count in bands.of(part):
            bands.copy(images, image, first, count, band)
            for output in span(p.outputs):
                shift = Variable(constant(0, dtype))
                with when(bias != 0):
                    shift.set(Memory(bias, dtype)[output])
                taps = Memory(weight, dtype).from_(output * output_step)
                for row in span(count):
                    at = ((image * p.outputs + output) * p.rows + first + row) * p.columns
                    target = Memory(result, dtype).from_(at)
                    write_row(band.from_(row * bands.row), taps, shift.now, target)
    finish(None)


@shared_routine(5)
def _gather(
    dtype: NumpyDtype, words: Value, images: Value, grad: Value, result: Value, to_bias: Value
) -> None:
    """Each thread adds up its rows in float64. The sums of the biases follow those of the taps."""
    bands, lanes = _Bands(words, dtype), lanes_for(dtype)
    p = bands.p
    taps = p.tall * p.wide
    weights = p.outputs * p.channels * taps
    share = bands.size + in_lines(8 * (weights + p.outputs))
    room = workspace(bands.parts * share)

    def add(sums: Memory, at: Value, grads: Memory, count: Value, band: Memory | None) -> None:
        for row in span(count):
            total = Variable(constant(0, dtype, lanes))
            for place in vectors(0, p.columns, lanes):
                factor = place.load(grads.from_(row * p.columns))
                if band is None:
                    total.set(total + factor)
                else:
                    total.set(multiply_add(factor, place.load(band.from_(row * bands.row)), total))
            sums[at] = sums[at] + folded(operator.add, total.now).to(F64)

    for part in each_part(bands.parts):
        band = Memory(room + part * share, dtype)
        sums = Memory(band.address + bands.size, F64)
        fill(sums, 0, weights + p.outputs)
        for image, first, count in bands.of(part):
            with when(images != 0):
                bands.copy(images, image, first, count, band)
            for output in span(p.outputs):
                start = ((image * p.outputs + output) * p.rows + first) * p.columns
                grads = Memory(grad, dtype).from_(start)
                with when(to_bias != 0):
                    add(sums, weights + output, grads, count, None)
                for at in span((images != 0).to(WORD) * p.channels * taps):
                    i, j = at % taps // p.wide, at % p.wide
                    offset = at // taps * bands.plane + i * p.row_gap * bands.row + j * p.column_gap
                    add(sums, output * p.channels * taps + at, grads, count, band.from_(offset))
    for target, skipped, count in ((result, constant(0), weights), (to_bias, weights, p.outputs)):
        for at in span((target != 0).to(WORD) * count):
            total = Variable(0.0)
            for part in span(bands.parts):
                total.set(total + Memory(room + part * share + bands.size, F64)[skipped + at])
            Memory(target, dtype)[at] = total.to(dtype)
    finish(None)
