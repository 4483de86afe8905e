"""Layer, RMS, group and batch normalization.

Variances are taken about the mean in a second pass, while the values are still in the cache.
That pass also corrects the mean, and is repeated if the mean is large beside the spread.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    finish,
    new_array,
    new_like,
    new_shaped,
    require_floats,
    same_shape,
    scratch,
    typed,
)
from glassgrad._kernels.builder.flow import Memory, otherwise, repeat, span, when
from glassgrad._kernels.builder.images import fill, has_channels_last, in_format, new_image
from glassgrad._kernels.builder.lines import Place, lanes_for, vectors
from glassgrad._kernels.builder.objects import NativeArray, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    Value,
    Variable,
    any_lane,
    constant,
    folded,
    intrinsic,
    larger,
    multiply_add,
    smaller,
    where,
)

_GRAIN = 8192
# Rounding error grows with the length of a running sum, so long ones are taken in blocks.
_BLOCK, _ROWS_IN_BLOCK = 1024, 256
# Within this many standard deviations of zero, a mean's rounding does not show in the result.
_NEAR = 4
# The rows are cut into at most so many parts, each with its own sums for the parameters.
_MOST_PARTS = 64
_CACHE_LINE = 64

Terms = Callable[[Place], Sequence[Value]]
# From the number of terms at each place, and the terms, to their sums.
AddUp = Callable[[int, Terms], Sequence[Value]]


def _zeros(count: int, dtype: NumpyDtype, lanes: int = 1) -> list[Variable]:
    return [Variable(constant(0, dtype, lanes)) for _ in range(count)]


def _add_to(totals: Sequence[Variable], terms: Sequence[Value]) -> None:
    for total, term in zip(totals, terms, strict=True):
        total.set(total + term.to(total.dtype))


def _row_sums(
    dtype: NumpyDtype, first: Value, length: Value, count: int, terms: Terms
) -> list[Value]:
    lanes = lanes_for(dtype)
    totals = _zeros(count, dtype, lanes)
    for block in span(0, length, _BLOCK):
        subtotals = _zeros(count, dtype, lanes)
        for at in vectors(first + block, smaller(length - block, _BLOCK), lanes):
            _add_to(subtotals, [at.padded(term, 0) for term in terms(at)])
        _add_to(totals, subtotals)
    return [folded(operator.add, total.now) for total in totals]


def _moments(x: Memory, add_up: AddUp, count: Value, centered: bool = True) -> tuple[Value, Value]:
    def averages(number: int, terms: Terms) -> list[Value]:
        return [(total / count.to(total.dtype)).to(x.dtype) for total in add_up(number, terms)]

    if not centered:
        return constant(0, x.dtype), averages(1, lambda at: [(v := at.load(x)) * v])[0]
    mean, is_repeat = Variable(averages(1, lambda at: [at.load(x)])[0]), Variable(False)
    with repeat() as leave:
        error, variance = averages(2, lambda at: [d := at.load(x) - mean, d * d])
        is_far = (abs(mean) > _NEAR * intrinsic("sqrt", variance)) | (variance == math.inf)
        mean.set(where(abs(error) < math.inf, mean + error, mean))
        leave(is_repeat | ~any_lane(is_far))
        is_repeat.set(True)
    return mean.now, variance


def _scale(variance: Value, eps: Value) -> Value:
    return 1 / intrinsic("sqrt", variance + eps.to(variance.dtype))


def _vector(array: NativeArray | None, size: Value) -> Memory | None:
    if array is None:
        return None
    decline(array.size != size)
    return in_format(array).elements


def _as_matrix(x: NativeArray, normalized_shape: Any) -> tuple[Value, Value]:
    sizes, dims = typed(normalized_shape, NativeObject).integers()
    split = x.ndim - dims
    decline((split < 0) | (x.size == 0))
    for dim in span(dims):
        decline(sizes[dim] != x.shape[split + dim])
    return product(x.shape, 0, split), product(x.shape, split, x.ndim)


def _normalize_rows(x: Any, weight: Any, bias: Any, shape: Any, eps: Any, centered: bool) -> None:
    dtype, eps = require_floats(x, weight, bias), typed(eps, float)
    rows, width = _as_matrix(x, shape)
    source, weights, biases = in_format(x).elements, _vector(weight, width), _vector(bias, width)
    out, means, variances = new_like(x), new_shaped(dtype, rows), new_shaped(dtype, rows)
    with shared_out(rows, rows * width // _GRAIN) as (start, stop):
        for row in span(start, stop):
            add_up = functools.partial(_row_sums, dtype, row * width, width)
            mean, variance = _moments(source, add_up, width, centered)
            means.elements[row], variances.elements[row] = mean, variance
            scale = _scale(variance, eps)
            for at in vectors(row * width, width, lanes_for(dtype)):
                value = (at.load(source) - mean) * scale
                value = value if weights is None else value * at.load(weights, at.position)
                value = value if biases is None else value + at.load(biases, at.position)
                at.store(out.elements, value)
    finish(out, means, variances)


def layer_norm(x: Any, weight: Any, bias: Any, normalized_shape: Any, eps: Any) -> None:
    _normalize_rows(x, weight, bias, normalized_shape, eps, True)


def rms_norm(x: Any, weight: Any, normalized_shape: Any, eps: Any) -> None:
    _normalize_rows(x, weight, None, normalized_shape, eps, False)


def _add_rows(shares: Memory, rows: Value, step: Value, result: NativeArray) -> None:
    for at in vectors(0, result.size, lanes_for(shares.dtype)):
        (total,) = _zeros(1, F64, at.lanes)
        for row in span(rows):
            total.set(total + at.load(shares, row * step + at.position).to(F64))
        at.store(result.elements, total.to(shares.dtype))


def layer_norm_backward(
    grad: Any, x: Any, weight: Any, mean: Any, variance: Any, shape: Any, eps: Any, centered: Any
) -> None:
    dtype = require_floats(grad, typed(x, NativeArray), weight, mean, variance)
    eps, centered = typed(eps, float), typed(centered, bool)
    decline(~same_shape(grad, x))
    rows, width = _as_matrix(x, shape)
    grads, source, weights = in_format(grad).elements, in_format(x).elements, _vector(weight, width)
    means, variances = _statistics(mean, variance, rows)
    out, dims = new_like(x), shape.items()[1]
    results = [new_array(dtype, dims, x.shape.from_(x.ndim - dims)) for _ in range(2)]
    worth = smaller(smaller(rows * width // _GRAIN, _MOST_PARTS), rows // 8)
    # An even number, for threads to have equal shares. No two write to one cache line.
    parts = where(rows * width < 2 * _GRAIN, 1, smaller(larger(worth & -2, 2), rows))
    half = (width + _CACHE_LINE - 1) & -_CACHE_LINE
    shares = Memory(scratch(parts * 2 * half * dtype.itemsize), dtype)

    def weighted(at: Place, first: Value) -> Value:
        return at.load(grads) * (1 if weights is None else at.load(weights, at.offset - first))

    with shared_out(parts, parts) as (start, stop):
        for part in span(start, stop):
            fill(own := shares.from_(part * 2 * half), 0, 2 * half)
            for row in span(rows * part // parts, rows * (part + 1) // parts):
                first, center, scale = row * width, means[row], _scale(variances[row], eps)

                def terms(at: Place, first: Value = first, center: Value = center) -> list[Value]:
                    return [term := weighted(at, first), term * (at.load(source) - center)]

                total, moment = _row_sums(dtype, first, width, 2, terms)
                average = where(centered, total / width.to(dtype), 0)
                slope = moment * scale / width.to(dtype)
                for at in vectors(first, width, lanes_for(dtype)):
                    standard, incoming = (at.load(source) - center) * scale, at.load(grads)
                    across = weighted(at, first) - average - standard * slope
                    at.store(out.elements, across * scale)
                    whole = Place(at.position, at.position, None, at.lanes)
                    for sums, term in ((own, incoming * standard), (own.from_(half), incoming)):
                        whole.store(sums, whole.load(sums) + term)
    _add_rows(shares, parts, 2 * half, results[0])
    _add_rows(shares.from_(half), parts, 2 * half, results[1])
    finish(out, *results)


def _statistics(mean: Any, variance: Any, count: Value) -> list[Memory]:
    for array in (mean, variance):
        decline(typed(array, NativeArray).size != count)
    return [in_format(array).elements for array in (mean, variance)]


@dataclass
class _Planes:
    """The planes of an (N, C, S) that share statistics: one channel's, or one sample's group's."""

    dtype: NumpyDtype
    first: Value
    count: Value
    step: Value
    size: Value
    first_channel: Value
    channel_step: Value

    def __iter__(self) -> Iterator[tuple[Value, Value]]:
        """Each plane's number, and its channel."""
        for position in span(self.count):
            channel = self.first_channel + position * self.channel_step
            yield self.first + position * self.step, channel

    def add_up(self, count: int, terms: Terms) -> list[Variable]:
        totals = _zeros(count, F64)
        for plane, _ in self:
            _add_to(totals, _row_sums(self.dtype, plane * self.size, self.size, count, terms))
        return totals


@dataclass
class _Columns:
    """A vector of the channels of an (N, C). `own` is its place in a vector of all channels."""

    dtype: NumpyDtype
    own: Place
    rows: Value
    step: Value

    def places(self, first: Value | int, stop: Value) -> Iterator[Place]:
        for row in span(first, stop):
            yield Place(row * self.step + self.own.offset, row, self.own.count, self.own.lanes)

    def add_up(self, count: int, terms: Terms) -> list[Variable]:
        totals = _zeros(count, self.dtype, self.own.lanes)
        for block in span(0, self.rows, _ROWS_IN_BLOCK):
            subtotals = _zeros(count, self.dtype, self.own.lanes)
            for at in self.places(block, smaller(block + _ROWS_IN_BLOCK, self.rows)):
                _add_to(subtotals, terms(at))
            _add_to(totals, subtotals)
        return totals


class _Channels:
    """An (N, C, ...) in `groups` of channels. With none, each channel spans the batch."""

    def __init__(self, x: NativeArray, groups: Value) -> None:
        decline((x.ndim < 2) | (x.size == 0) | (groups < 0))
        self.batch, self.channels, self.size = x.shape[0], x.shape[1], product(x.shape, 2, x.ndim)
        decline(self.channels % larger(groups, 1) != 0)
        self.dtype, self.groups, self.grains = x.dtype, groups, x.size // _GRAIN
        self.sets = where(groups == 0, self.channels, self.batch * groups)
        self.is_last = has_channels_last(x)
        self.by_columns = (groups == 0) & (self.is_last | (self.size == 1))
        self.works_last = self.by_columns & self.is_last

    def planes(self) -> Iterator[tuple[Value, _Planes]]:
        members = self.channels // larger(self.groups, 1)
        with shared_out(self.sets, self.grains) as (start, stop):
            for item in span(start, stop):
                by_batch = self.groups == 0
                first = where(by_batch, item, item * members)
                count = where(by_batch, self.batch, members)
                step = where(by_batch, self.channels, 1)
                channels = first % self.channels, where(by_batch, 0, 1)
                yield item, _Planes(self.dtype, first, count, step, self.size, *channels)

    def columns(self) -> Iterator[_Columns]:
        lanes = lanes_for(self.dtype)
        with shared_out((self.channels + lanes - 1) // lanes, self.grains) as (start, stop):
            for column in span(start * lanes, stop * lanes, lanes):
                own = Place(column, column, self.channels - column, lanes)
                yield _Columns(self.dtype, own, self.batch * self.size, self.channels)


def _normalize_channels(
    x: Any, weight: Any, bias: Any, groups: Value, eps: Any, *given: Any
) -> None:
    """By the `given` mean and variance, if there are any."""
    dtype, eps = require_floats(x, weight, bias, *given), typed(eps, float)
    sets = _Channels(x, groups)
    weights, biases = _vector(weight, sets.channels), _vector(bias, sets.channels)
    source = in_format(x, sets.works_last).elements
    out = new_image(dtype, x.ndim, x.shape, sets.works_last)
    made = [] if given else [new_shaped(dtype, sets.sets) for _ in range(2)]
    means, variances = (
        _statistics(given[0], given[1], sets.sets) if given else [each.elements for each in made]
    )
    with when(sets.by_columns):
        for columns in sets.columns():
            own = columns.own
            if not given:
                mean, variance = _moments(source, columns.add_up, columns.rows)
                own.store(means, mean)
                own.store(variances, variance)
            mean, factor = own.load(means), _scale(own.padded(own.load(variances), 1), eps)
            factor = factor if weights is None else factor * own.load(weights)
            shift = 0 if biases is None else own.load(biases)
            for at in columns.places(0, columns.rows):
                at.store(out.elements, multiply_add(at.load(source) - mean, factor, shift))
        otherwise()
        for item, planes in sets.planes():
            if not given:
                moments = _moments(source, planes.add_up, planes.count * sets.size)
                means[item], variances[item] = moments
            mean, scale = means[item], _scale(variances[item].to(F64), eps).to(dtype)
            for plane, channel in planes:
                factor = scale if weights is None else scale * weights[channel]
                shift = 0 if biases is None else biases[channel]
                for at in vectors(plane * sets.size, sets.size, lanes_for(dtype)):
                    at.store(out.elements, multiply_add(at.load(source) - mean, factor, shift))
    finish(in_format(out, sets.is_last), *made)


def group_norm(x: Any, weight: Any, bias: Any, groups: Any, eps: Any) -> None:
    _normalize_channels(x, weight, bias, typed(groups, int), eps)


def batch_norm(x: Any, weight: Any, bias: Any, eps: Any) -> None:
    _normalize_channels(x, weight, bias, constant(0), eps)


def running_norm(x: Any, weight: Any, bias: Any, mean: Any, variance: Any, eps: Any) -> None:
    _normalize_channels(x, weight, bias, constant(0), eps, mean, variance)


def channel_norm_backward(
    grad: Any, x: Any, weight: Any, mean: Any, variance: Any, groups: Any, eps: Any, running: Any
) -> None:
    dtype = require_floats(grad, typed(x, NativeArray), weight, mean, variance)
    eps, running = typed(eps, float), typed(running, bool)
    decline(~same_shape(grad, x))
    sets = _Channels(x, typed(groups, int))
    grads, source = (in_format(array, sets.works_last).elements for array in (grad, x))
    weights, (means, variances) = (
        _vector(weight, sets.channels),
        _statistics(mean, variance, sets.sets),
    )
    out = new_image(dtype, x.ndim, x.shape, sets.works_last)
    to_weight, to_bias = (new_shaped(dtype, sets.channels) for _ in range(2))

    def terms(center: Value, at: Place) -> list[Value]:
        return [term := at.load(grads), term * (at.load(source) - center)]

    def write(at: Place, center: Value, factor: Value, slope: Value, average: Value) -> None:
        along = multiply_add(at.load(source) - center, slope, average)
        at.store(out.elements, at.load(grads) * factor - where(running, along.like(0), along))

    with when(sets.by_columns):
        for columns in sets.columns():
            own, count = columns.own, columns.rows.to(dtype)
            center, scale = own.load(means), _scale(own.padded(own.load(variances), 1), eps)
            total, moment = columns.add_up(2, functools.partial(terms, center))
            own.store(to_bias.elements, total.now)
            own.store(to_weight.elements, moment * scale)
            factor = scale if weights is None else scale * own.load(weights)
            line = (moment * scale * scale / count * factor, total / count * factor)
            for at in columns.places(0, columns.rows):
                write(at, center, factor, *line)
        otherwise()
        # Each plane's shares of the weight's gradient, and then of the bias's.
        all_planes = sets.batch * sets.channels
        shares = Memory(scratch(2 * all_planes * dtype.itemsize), dtype)
        for item, planes in sets.planes():
            center, scale = means[item], _scale(variances[item].to(F64), eps)
            sums, size = _zeros(2, F64), sets.size
            for plane, channel in planes:
                pair = _row_sums(dtype, plane * size, size, 2, functools.partial(terms, center))
                standard = pair[1].to(F64) * scale
                shares[plane], shares[all_planes + plane] = standard.to(dtype), pair[0]
                factor = scale if weights is None else scale * weights[channel].to(F64)
                _add_to(sums, [standard * factor, pair[0].to(F64) * factor])
            count = (planes.count * size).to(F64)
            line = ((sums[0] * scale / count).to(dtype), (sums[1] / count).to(dtype))
            for plane, channel in planes:
                factor = scale.to(dtype) * (1 if weights is None else weights[channel])
                for at in vectors(plane * size, size, lanes_for(dtype)):
                    write(at, center, factor, *line)
        _add_rows(shares, sets.batch, sets.channels, to_weight)
        _add_rows(shares.from_(all_planes), sets.batch, sets.channels, to_bias)
    finish(in_format(out, sets.is_last), to_weight, to_bias)
