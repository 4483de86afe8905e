"""Pooling. A vector holds neighbouring outputs, and gathers each tap through a table.

`taps[t, o]` is the index in a plane of tap `t` of output `first + o`, or -1 in the padding.
Arrays of planes are dense, and arrive as handles. `zero` gives their dtype.
"""

import math
from typing import Any

from numba.core import cgutils, types

from glassgrad._kernels.native import simd
from glassgrad._kernels.native.jit import WORD, inline, intrinsic, kernel
from glassgrad._kernels.native.machine import (
    clear,
    data_of,
    pointer_to,
    row_of,
    size_of,
    stride_of,
)
from glassgrad._kernels.native.simd import Lanes


def _gathered(lanes: Lanes, plane: Any, table: Any, step: Any, tap: Any, mask: Any) -> Any:
    """One tap of each output: its index, whether it is in the plane, and its value or zero."""
    builder, whole = lanes.builder, Lanes(lanes.builder, types.int32, lanes.count)
    indices = whole.load(lanes.offset(table, builder.mul(tap, step)), mask)
    inside = builder.and_(mask, builder.icmp_signed(">=", indices, whole.zeros))
    return indices, inside, lanes.gather(plane, indices, inside, lanes.zeros)


@intrinsic
def _store_maxima(_: Any, zero: Any, arguments: Any) -> Any:
    """The first of equal maxima wins, and the last NaN wins over all."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        plane, table, step, taps, count, values, indices = cgutils.unpack_tuple(builder, args[1])
        lanes = Lanes(builder, zero)
        whole, wide = (Lanes(builder, kind, lanes.count) for kind in (types.int32, types.int64))
        mask = lanes.first(count)
        best = cgutils.alloca_once_value(builder, lanes.splat(lanes.element(-math.inf)))
        place = cgutils.alloca_once_value(builder, whole.splat(whole.element(-1)))
        with lanes.loop(WORD(0), taps) as tap:
            index, inside, value = _gathered(lanes, plane, table, step, tap, mask)
            wins = builder.fcmp_ordered(">", value, builder.load(best))
            wins = builder.or_(wins, builder.fcmp_unordered("uno", value, value))
            wins = builder.or_(wins, builder.icmp_signed("<", builder.load(place), whole.zeros))
            wins = builder.and_(wins, inside)
            builder.store(builder.select(wins, value, builder.load(best)), best)
            builder.store(builder.select(wins, index, builder.load(place)), place)
        found = builder.load(place)
        found = builder.select(builder.icmp_signed("<", found, whole.zeros), whole.zeros, found)
        lanes.store(values, builder.load(best), mask)
        wide.store(indices, builder.sext(found, wide.type), mask)

    return types.none(zero, types.UniTuple(types.int64, 7)), write


@intrinsic
def _window_sums(_: Any, model: Any, arguments: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        plane, table, step, taps, count = cgutils.unpack_tuple(builder, args[1])
        lanes = model.lanes(builder)
        mask, total = lanes.first(count), cgutils.alloca_once_value(builder, lanes.zeros)
        with lanes.loop(WORD(0), taps) as tap:
            value = _gathered(lanes, plane, table, step, tap, mask)[2]
            builder.store(builder.fadd(builder.load(total), value), total)
        return builder.load(total)

    return model(model, types.UniTuple(types.int64, 5)), write


@inline
def _at(handle: int, row: int, column: int) -> Any:
    return row_of(handle, row) + column * stride_of(handle, 1)


@inline
def _windows(planes: int, plane: int, taps: int, output: int) -> Any:
    table = (data_of(taps) + 4 * output, 4 * size_of(taps, 1), size_of(taps, 0))
    return (_at(planes, plane, 0),) + table + (size_of(taps, 1) - output,)


@kernel
def max_pool(
    part: int, start: int, stop: int, zero: Any, first: int, taps: int, arrays: Any
) -> None:
    planes, values, indices = arrays
    for plane in range(start, stop):
        for output in range(0, size_of(taps, 1), simd.lane_count(zero)):
            results = (_at(values, plane, first + output), _at(indices, plane, first + output))
            _store_maxima(zero, _windows(planes, plane, taps, output) + results)


@kernel
def average_pool(
    part: int, start: int, stop: int, zero: Any, first: int, taps: int, arrays: Any
) -> None:
    planes, values, divisors = arrays
    zeros = simd.register_of_zeros(zero)
    for plane in range(start, stop):
        for output in range(0, size_of(taps, 1), simd.lane_count(zero)):
            count = size_of(taps, 1) - output
            sums = _window_sums(zeros, _windows(planes, plane, taps, output))
            by = simd.load_first(_at(divisors, 0, first + output), count, zeros)
            by = simd.keep_from(count, simd.full_like(zeros, 1), by)
            simd.store_first(_at(values, plane, first + output), count, simd.divide(sums, by))


@kernel
def average_pool_backward(
    part: int, start: int, stop: int, zero: Any, first: int, taps: Any, arrays: Any
) -> None:
    planes, grad, divisors = arrays
    by = pointer_to(_at(divisors, 0, first), zero)
    for plane in range(start, stop):
        target, source = (
            pointer_to(_at(planes, plane, 0), zero),
            pointer_to(_at(grad, plane, first), zero),
        )
        if first == 0:
            clear(_at(planes, plane, 0), _at(planes, 0, size_of(planes, 1)) - data_of(planes))
        for output in range(taps.shape[1]):
            share = source[output] / by[output]
            for tap in range(taps.shape[0]):
                if taps[tap, output] >= 0:
                    target[taps[tap, output]] += share


@kernel
def scatter(part: int, start: int, stop: int, zero: Any, arrays: Any) -> None:
    planes, values, indices = arrays
    size = size_of(planes, 1)
    for plane in range(start, stop):
        clear(_at(planes, plane, 0), _at(planes, 0, size) - data_of(planes))
        target, source = (
            pointer_to(_at(planes, plane, 0), zero),
            pointer_to(_at(values, plane, 0), zero),
        )
        places = pointer_to(_at(indices, plane, 0), size)
        for output in range(size_of(values, 1)):
            if not 0 <= places[output] < size:
                raise IndexError("a pooling index is out of range")
            target[places[output]] += source[output]
