"""Pooling. A vector holds neighbouring outputs of a plane, and gathers each tap for them.

Planes are taken to have three dimensions. Padding is never read: each window is cut to the image.
Planes that have too few outputs to fill vectors are taken several at a time, as a bundle.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    finish,
    new_array,
    require,
    require_floats,
    same_shape,
    scratch,
    shared_routine,
    typed,
)
from glassgrad._kernels.builder.flow import Memory, Stack, pointer, span, when
from glassgrad._kernels.builder.images import fill, has_channels_last, in_format
from glassgrad._kernels.builder.lines import Place, lanes_for
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    INT,
    WORD,
    Value,
    Variable,
    as_value,
    constant,
    instruction,
    larger,
    smaller,
    type_name,
    where,
    writing,
)

# In taps read.
_GRAIN = 1 << 14
# The fields of `_kernels.pooling.Axis`.
_SIZE, _OUTPUTS, _KERNEL, _STRIDE, _PADDING, _DILATION = range(6)
_FIELDS, _DIMS, _LIMIT = 6, 3, 2**31 - 64
_BUNDLE_OUTPUTS = 64


def _gather(plane: Memory, indices: Value, mask: Value) -> Value:
    """Lanes outside `mask` are zero, and touch no memory."""
    dtype, lanes = plane.dtype, indices.lanes
    step = f"getelementptr {type_name(dtype)}, {pointer(plane.address)}, {indices.typed}"
    places, vector, pointers = instruction(step, WORD), type_name(dtype, lanes), f"<{lanes} x ptr>"
    function = f"{vector} @llvm.masked.gather.v{lanes}f{8 * dtype.itemsize}.v{lanes}p0"
    writing.function.definitions[f"declare {function}({pointers}, i32, {mask.type}, {vector})"] = (
        None
    )
    operands = f"{pointers} {places.text}, i32 1, {mask.typed}, {vector} zeroinitializer"
    return instruction(f"call {function}({operands})", dtype, lanes)


def _window(axis: Memory, output: Value, count_padding: Value) -> tuple[Value, Value, Value]:
    """Along one axis: a window's first tap in the image, how many it has there, and its divisor."""
    size, outputs, gap = axis[_SIZE], axis[_OUTPUTS], axis[_DILATION]
    begin = Variable(output * axis[_STRIDE] - axis[_PADDING])
    end = Variable(smaller(begin + (axis[_KERNEL] - 1) * gap + 1, size + axis[_PADDING]))
    with when(axis[_KERNEL] == 0):
        begin.set(output * size // outputs)
        end.set(((output + 1) * size + outputs - 1) // outputs)
    first, stop = Variable(larger(begin, 0)), smaller(end, size)
    taps = Variable(stop - first)
    divisor = where(count_padding != 0, end - begin, taps)
    with when(gap > 1):
        first.set(where(begin < 0, begin + (gap - 1 - begin) // gap * gap, begin))
        taps.set((stop - first + gap - 1) // gap)
    return first.now, larger(taps, 0), divisor.to(F64)


@shared_routine(8)
def _tabulate(
    dtype: NumpyDtype,
    axes: Value,
    tables: Value,
    length: Value,
    divisors: Value,
    count_padding: Value,
    most: Value,
    room: Value,
    bundle: Value,
) -> None:
    """Fill the tables of `_Windows`, and `most` with the most taps along each axis."""
    along = [Memory(axes).from_(dim * _FIELDS) for dim in range(_DIMS)]
    found, free = [], Memory(room)
    for dim, axis in enumerate(along):
        found.append(free)
        Memory(most)[dim] = 0
        for output in span(axis[_OUTPUTS]):
            first, taps, divisor = _window(axis, output, count_padding)
            for field, value in enumerate((first, taps, divisor.bits_as(WORD))):
                free[3 * output + field] = value
            Memory(most)[dim] = larger(Memory(most)[dim], taps)
        free = free.from_(3 * axis[_OUTPUTS])
    table, at = Memory(tables, INT), Variable(0)
    for depth in span(along[0][_OUTPUTS]):
        for row in span(along[1][_OUTPUTS]):
            a, b = found[0].from_(3 * depth), found[1].from_(3 * row)
            start, counts = (a[0] * along[1][_SIZE] + b[0]) * along[2][_SIZE], (a[1], b[1])
            area = a[2].bits_as(F64) * b[2].bits_as(F64)
            for column in span(along[2][_OUTPUTS]):
                c = found[2].from_(3 * column)
                first = where(counts[0] * counts[1] * c[1] == 0, 0, start + c[0])
                for field, value in enumerate((first, *counts, c[1], constant(0))):
                    table[field * length + at] = value.to(INT)
                Memory(divisors, dtype)[at] = (area * c[2].bits_as(F64)).to(dtype)
                at.set(at + 1)
    outputs, size = at.now, along[0][_SIZE] * along[1][_SIZE] * along[2][_SIZE]
    for rest in span(outputs, outputs * bundle):
        for field, added in enumerate((size, *[constant(0)] * _DIMS, size)):
            earlier = table[field * length + rest - outputs]
            table[field * length + rest] = earlier + added.to(INT)
        Memory(divisors, dtype)[rest] = Memory(divisors, dtype)[rest - outputs]
    for rest in span(outputs * bundle, length):
        for field in range(2 + _DIMS):
            table[field * length + rest] = 0
        Memory(divisors, dtype)[rest] = 1


class _Windows:
    """Tables of where each output of a bundle reads.

    They hold the index of its first tap, its taps along each axis, the index at which its plane
    starts, and its divisor.
    `array` has the sizes that the axes give in the field `given`, and `shape` those in the other.
    """

    def __init__(self, array: Any, listed: Any, given: int, count_padding: Value | bool) -> None:
        self.dtype = dtype = require_floats(array)
        items, dims = typed(listed, NativeObject).items()
        lead, axes = array.ndim - dims, Stack(_DIMS * _FIELDS)
        decline((dims < 1) | (dims > _DIMS) | (lead < 0) | (array.size == 0))
        for at, value in enumerate((1, 1, 1, 1, 0, 1) * _DIMS):
            axes[at] = value
        self.shape, counts = Stack(MOST_DIMS), [Variable(1), Variable(1)]
        for dim in span(lead):
            self.shape[dim] = array.shape[dim]
        for dim in span(dims):
            fields, count = NativeObject(items[dim], listed.mode).integers()
            decline(count != _FIELDS)
            for field in span(_FIELDS):
                least = ((field != _KERNEL) & (field != _PADDING)).to(WORD)
                decline((fields[field] < least) | (fields[field] > _LIMIT))
                axes[(_DIMS - dims + dim) * _FIELDS + field] = fields[field]
            self.shape[lead + dim] = fields[1 - given]
            for which, total in enumerate(counts):
                total.set(total * fields[which])
            decline((fields[given] != array.shape[lead + dim]) | (larger(*counts) > _LIMIT))
        self.size, self.outputs = (total.now for total in counts)
        self.planes, self.lanes = product(array.shape, 0, lead), lanes_for(dtype)
        self.is_last = (lead == 2) & has_channels_last(array)
        fitting = smaller(_BUNDLE_OUTPUTS // self.outputs, _LIMIT // self.size)
        self.bundle = larger(smaller(fitting, self.planes), 1)
        length, most = (self.outputs * self.bundle + 15) & -16, Stack(_DIMS)
        along = [axes.from_(dim * _FIELDS) for dim in range(_DIMS)]
        room = 24 * (along[0][_OUTPUTS] + along[1][_OUTPUTS] + along[2][_OUTPUTS])
        tables = scratch(28 * length + room)
        self.first, *self.taps, self.origins = (
            Memory(tables + 4 * k * length, INT) for k in range(2 + _DIMS)
        )
        self.divisors = Memory(tables + 20 * length, dtype)
        filled = (tables, length, self.divisors.address, as_value(count_padding), most.address)
        _tabulate(dtype)(axes.address, *filled, tables + 28 * length, self.bundle)
        self.most = [most[dim] for dim in range(_DIMS)]
        rows = (along[1][_SIZE] * along[2][_SIZE], along[2][_SIZE], constant(1))
        self.steps = [axis[_DILATION] * row for axis, row in zip(along, rows)]

    def each_plane(self, together: Value | int = 1) -> Iterator[Value]:
        work = self.planes * self.outputs * self.most[0] * self.most[1] * self.most[2]
        with shared_out((self.planes + together - 1) // together, work // _GRAIN) as (start, stop):
            yield from span(start * together, stop * together, together)

    def each_vector(self) -> Iterator[tuple[Value, Place]]:
        """A bundle's first plane, and a result's place whose position is that in the tables."""
        for plane in self.each_plane(self.bundle):
            count = smaller(self.bundle, self.planes - plane) * self.outputs
            for output in span(0, count, self.lanes):
                left = count - output
                yield plane, Place(plane * self.outputs + output, output, left, self.lanes)

    def each_tap(self, plane: Memory, at: Place) -> Iterator[tuple[Value, Value, Value]]:
        """Its index for each output, whether it is in the window, and its value or zero."""
        first = self.first.vector(at.position, self.lanes)
        taps = [table.vector(at.position, self.lanes) for table in self.taps]
        taps[2] = at.padded(taps[2], 0)
        for depth in span(self.most[0]):
            for row in span(self.most[1]):
                columns = where((taps[0] > depth.to(INT)) & (taps[1] > row.to(INT)), taps[2], 0)
                start = first + (depth * self.steps[0] + row * self.steps[1]).to(INT)
                for column in span(self.most[2]):
                    index = start + (column * self.steps[2]).to(INT)
                    inside = columns > column.to(INT)
                    yield index, inside, _gather(plane, index, inside)


def _maxima(image: Any, axes: Any, keeps_format: bool) -> None:
    """The first of equal maxima wins, and the last NaN wins over all."""
    windows = _Windows(image, axes, _SIZE, False)
    source, dtype = in_format(image).elements, windows.dtype
    values, indices = (new_array(kind, image.ndim, windows.shape) for kind in (dtype, WORD))
    for plane, at in windows.each_vector():
        best = Variable(constant(-math.inf, dtype, at.lanes))
        found = Variable(windows.first.vector(at.position, at.lanes))
        for index, inside, value in windows.each_tap(source.from_(plane * windows.size), at):
            wins = inside & ((value > best) | (value != value))
            best.set(where(wins, value, best))
            found.set(where(wins, index, found))
        at.store(values.elements, best.now)
        at.store(indices.elements, (found - windows.origins.vector(at.position, at.lanes)).to(WORD))
    finish(*[in_format(result, windows.is_last & keeps_format) for result in (values, indices)])


def max_pool(image: Any, axes: Any) -> None:
    _maxima(image, axes, True)


def max_pool_in_rows(image: Any, axes: Any) -> None:
    _maxima(image, axes, False)


def _divisor_of(divisor: Any) -> Value | None:
    return None if divisor is None else typed(divisor, int)


def _averages(image: Any, axes: Any, count_padding: Any, divisor: Any, keeps_format: bool) -> None:
    windows = _Windows(image, axes, _SIZE, count_padding is not None and typed(count_padding, bool))
    source, dtype, fixed = in_format(image).elements, windows.dtype, _divisor_of(divisor)
    result = new_array(dtype, image.ndim, windows.shape)
    for plane, at in windows.each_vector():
        total = Variable(constant(0, dtype, at.lanes))
        for _, _, value in windows.each_tap(source.from_(plane * windows.size), at):
            total.set(total + value)
        by = windows.divisors.vector(at.position, at.lanes) if fixed is None else fixed.to(dtype)
        at.store(result.elements, total / by)
    finish(in_format(result, windows.is_last & keeps_format))


def average_pool(image: Any, axes: Any, count_padding: Any = None, divisor: Any = None) -> None:
    _averages(image, axes, count_padding, divisor, True)


def average_pool_in_rows(
    image: Any, axes: Any, count_padding: Any = None, divisor: Any = None
) -> None:
    _averages(image, axes, count_padding, divisor, False)


def average_pool_backward(grad: Any, axes: Any, count_padding: Any, divisor: Any) -> None:
    windows = _Windows(grad, axes, _OUTPUTS, typed(count_padding, bool))
    source, dtype, fixed = in_format(grad).elements, windows.dtype, _divisor_of(divisor)
    result, steps = new_array(dtype, grad.ndim, windows.shape), windows.steps
    for plane in windows.each_plane():
        fill(target := result.elements.from_(plane * windows.size), 0, windows.size)
        for output in span(windows.outputs):
            by = windows.divisors[output] if fixed is None else fixed.to(dtype)
            share = source[plane * windows.outputs + output] / by
            first, *taps = (table[output].to(WORD) for table in (windows.first, *windows.taps))
            for depth in span(taps[0]):
                for row in span(taps[1]):
                    start = first + depth * steps[0] + row * steps[1]
                    for at in span(start, start + taps[2] * steps[2], steps[2]):
                        target[at] = target[at] + share
    finish(in_format(result, windows.is_last))


def scatter(values: Any, indices: Any, sizes: Any) -> None:
    dtype = require_floats(values)
    require(typed(indices, NativeArray).dtype == WORD)
    listed, dims = typed(sizes, NativeObject).integers()
    lead, shape = values.ndim - dims, Stack(MOST_DIMS)
    decline((lead < 0) | (dims < 1) | ~same_shape(values, indices) | (values.size == 0))
    for dim in span(values.ndim):
        shape[dim] = where(dim < lead, values.shape[dim], listed[larger(dim - lead, 0)])
        decline(shape[dim] <= 0)
    source, places = in_format(values).elements, in_format(indices).elements
    result, planes = new_array(dtype, values.ndim, shape), product(shape, 0, lead)
    size, outputs = product(listed, 0, dims), product(values.shape, lead, values.ndim)
    strays = Stack(1)
    strays[0] = 0
    with shared_out(planes, planes * size // _GRAIN) as (start, stop):
        for plane in span(start, stop):
            fill(target := result.elements.from_(plane * size), 0, size)
            for at in span(plane * outputs, (plane + 1) * outputs):
                with when(is_stray := ((place := places[at]) < 0) | (place >= size)):
                    strays[0] = 1
                with when(~is_stray):
                    target[place] = target[place] + source[at]
    decline(strays[0] != 0)
    finish(in_format(result, has_channels_last(values)))
