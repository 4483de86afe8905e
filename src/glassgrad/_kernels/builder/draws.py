"""Random draws, into an array in C order or into a new one."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from glassgrad._core.devices import CPU
from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.calls import (
    FLOATS,
    NativeObject,
    decline,
    dtype_object,
    finish,
    new_array,
    new_like,
    new_shaped,
    own,
    require,
    require_floats,
    typed,
)
from glassgrad._kernels.builder.copies import contiguous
from glassgrad._kernels.builder.flow import Memory, Stack, repeat, span, when
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.objects import NativeArray, allocate, known, product
from glassgrad._kernels.builder.twister import NARROW, WIDE, chunks, fill, in_order, state_of
from glassgrad._kernels.builder.values import (
    WORD,
    Value,
    Variable,
    any_lane,
    as_value,
    constant,
    where,
)

_MOST_ELEMENTS = 2.0**44


def _target(array: Any) -> NativeArray:
    target: NativeArray = typed(array, NativeArray)
    decline(~target.in_rows | ~target.is_writeable)
    return target


def _fill(recipe: str, array: NativeArray, stream: Any, *parameters: Any) -> None:
    require_floats(array)
    require(all(isinstance(each, Value | float) for each in parameters))
    fill(recipe, state_of(stream), array.elements, array.size, *parameters)
    finish(array)


def uniform(target: Any, low: Any, high: Any, stream: Any) -> None:
    _fill("uniform", _target(target), stream, low, high)


def normal(target: Any, mean: Any, std: Any, stream: Any) -> None:
    _fill("normal", _target(target), stream, mean, std)


def exponential(target: Any, rate: Any, stream: Any) -> None:
    _fill("exponential", _target(target), stream, rate)


def bernoulli(target: Any, p: Any, stream: Any, value: Any = 1.0) -> None:
    _fill("bernoulli", _target(target), stream, p, value)


def _integers(target: NativeArray, low: Any, count: Any, wide: Any, stream: Any) -> None:
    require(target.dtype in FLOATS or target.dtype.kind in "biu")
    low, count, wide = typed(low, int), typed(count, int), typed(wide, bool)
    decline((count <= 0) | (~wide & (count >= 1 << 32)))
    state, out = state_of(stream), target.elements
    for kind, is_used in ((NARROW, ~wide), (WIDE, wide)):
        for first, length, drawn in chunks(state, where(is_used, target.size, 0), kind):
            for at in span(length):
                bits = drawn[at] if kind == NARROW else in_order(drawn[at])
                out[first + at] = ((bits % count.to(kind)).to(WORD) + low).to(target.dtype)
    finish(target)


def integers(target: Any, low: Any, count: Any, wide: Any, stream: Any) -> None:
    _integers(_target(target), low, count, wide, stream)


def _shuffled(target: NativeArray, stream: Any) -> None:
    require(target.dtype == WORD)
    size, items = target.size, target.elements
    decline(size >= 1 << 32)
    state = state_of(stream)
    for at in span(size):
        items[at] = at
    for first, length, drawn in chunks(state, size - 1, NARROW):
        for at in span(first, first + length):
            partner = at + (drawn[at - first] % (size - at).to(NARROW)).to(WORD)
            items[at], items[partner] = items[partner], items[at]
    finish(target)


def permutation(target: Any, stream: Any) -> None:
    _shuffled(_target(target), stream)


def _sizes(shape: Any) -> tuple[Memory, Value]:
    sizes, ndim = typed(shape, NativeObject).integers()
    roughly = Variable(1.0)
    for dim in span(ndim):
        decline(sizes[dim] <= 0)
        roughly.set(roughly * sizes[dim].to(F64))
    decline(roughly > _MOST_ELEMENTS)
    return sizes, ndim


def _wanted(dtype: Any, device: Any, choices: tuple[NumpyDtype, ...]) -> Iterator[NumpyDtype]:
    """A branch for each of the `choices`, which must `finish`. Anything else is declined."""
    decline(typed(device, NativeObject).handle != known("cpu", CPU))
    for choice in choices:
        with when(typed(dtype, NativeObject).handle == dtype_object(choice)):
            yield choice
    decline(as_value(True))


def new_uniform(shape: Any, stream: Any, dtype: Any, device: Any) -> None:
    sizes, ndim = _sizes(shape)
    for chosen in _wanted(dtype, device, FLOATS):
        _fill("uniform", new_array(chosen, ndim, sizes), stream, 0.0, 1.0)


def new_normal(shape: Any, stream: Any, dtype: Any, device: Any) -> None:
    sizes, ndim = _sizes(shape)
    for chosen in _wanted(dtype, device, FLOATS):
        _fill("normal", new_array(chosen, ndim, sizes), stream, 0.0, 1.0)


def new_integers(
    shape: Any, low: Any, count: Any, wide: Any, stream: Any, dtype: Any, device: Any
) -> None:
    sizes, ndim = _sizes(shape)
    for chosen in _wanted(dtype, device, (WORD,)):
        _integers(new_array(chosen, ndim, sizes), low, count, wide, stream)


def new_permutation(count: Any, stream: Any, dtype: Any, device: Any) -> None:
    decline(typed(count, int) <= 0)
    for chosen in _wanted(dtype, device, (WORD,)):
        _shuffled(new_shaped(chosen, count), stream)


def dropout_noise(
    shape: Any, strides: Any, keep: Any, scale: Any, stream: Any, dtype: Any, device: Any
) -> None:
    (sizes, ndim), (steps, given) = _sizes(shape), typed(strides, NativeObject).integers()
    size, reach = product(sizes, 0, ndim), Variable(1)
    decline(given != ndim)
    for dim in span(ndim):
        decline((steps[dim] <= 0) | (steps[dim] > size))
        reach.set(reach + (sizes[dim] - 1) * steps[dim])
    decline(reach != size)
    for chosen in _wanted(dtype, device, FLOATS):
        for dim in span(ndim):
            steps[dim] = steps[dim] * chosen.itemsize
        layout = ndim, sizes.address, steps.address, size * chosen.itemsize
        noise = NativeArray(own(allocate(dtype_object(chosen), *layout)), chosen)
        _fill("bernoulli", noise, stream, keep, scale)


def _within(values: Memory, count: Value, most: float) -> None:
    """Decline unless every value is from 0 to `most`."""
    for at in vectors(0, count, lanes_for(values.dtype)):
        decline(any_lane(~(((value := at.load(values)) >= 0) & (value <= most))))


def outcomes(chances: Any, stream: Any) -> None:
    dtype, size = require_floats(chances), chances.size
    source, result = contiguous(chances).elements, new_like(chances)
    _within(source, size, 1)
    fill("uniform", state_of(stream), out := result.elements, size, 0.0, 1.0)
    for at in vectors(0, size, lanes_for(dtype)):
        at.store(out, (at.load(out) < at.load(source)).to(dtype))
    finish(result)


def categories(weights: Any, count: Any, replacement: Any, stream: Any) -> None:
    dtype, count, size = require_floats(weights), typed(count, int), weights.size
    decline((weights.ndim < 1) | (weights.ndim > 2) | (size == 0) | ~weights.in_rows)
    decline((count < 1) | ((count > 1) & ~typed(replacement, bool)))
    source, width, shape = weights.elements, weights.shape[weights.ndim - 1], Stack(2)
    rows = size // width
    _within(source, size, float(np.finfo(dtype).max))
    for row in span(rows):
        place = Variable(row * width)
        with repeat() as leave:
            decline(place == row * width + width)
            leave(source[place] > 0)
            place.set(place + 1)
    shape[0], shape[weights.ndim - 1] = rows, count
    picks, working = new_array(WORD, weights.ndim, shape), new_like(weights).elements
    state = state_of(stream)
    with when(count == 1):
        # Each index runs an exponential clock at the rate of its weight. The first to ring wins.
        fill("exponential", state, working, size, 1.0)
        for row in span(rows):
            best, found = Variable(constant(-math.inf, dtype)), Variable(0)
            for column in span(width):
                speed = source[row * width + column] / working[row * width + column]
                found.set(where(speed > best, column, found))
                best.set(where(speed > best, speed, best))
            picks.elements[row] = found.now
        finish(picks)
    fill("uniform", state, fractions := Memory(picks.data, F64), picks.size, 0.0, 1.0)
    for row in span(rows):
        total = Variable(constant(0, dtype))
        for column in span(width):
            total.set(total + source[row * width + column])
            working[column] = total.now
        for column in span(width):
            working[column] = working[column] / total
        for item in span(row * count, row * count + count):
            low, high = Variable(0), Variable(width - 1)
            with repeat() as leave:
                leave(low >= high)
                middle = (low + high) >> 1
                is_below = working[middle].to(F64) < fractions[item]
                low.set(where(is_below, middle + 1, low))
                high.set(where(is_below, high, middle))
            picks.elements[item] = low.now
    finish(picks)
