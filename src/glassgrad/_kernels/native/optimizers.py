"""Optimizer steps. One launch updates many tensors, whose elements it counts end to end.

`table[t]` holds the size of tensor `t`, then the `id` of its parameter, gradient and state arrays.
`settings` has their dtype.
"""

from typing import Any

from glassgrad._core.types import Array
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.scalars import absolute, maximum, sqrt, where
from glassgrad._kernels.native.strided import flat_array
from glassgrad._kernels.native.vectors import lanes_of, load, padded, store


@inline
def _flushed(values: Any, floor: Any) -> Any:
    # An average of zero gradients decays into the subnormal numbers and stays there, where each
    # product takes some hundred cycles.
    return where(absolute(values) < floor, 0, values)


@inline
def _share(start: int, stop: int, size: int, lanes: int) -> tuple[int, int]:
    """The elements of a tensor that a part owns, with its bounds rounded to whole vectors."""
    return min(max(start, 0) + -max(start, 0) % lanes, size), min(stop + -stop % lanes, size)


@kernel
def adam(
    part: int, start: int, stop: int, table: Array, corrections: Array, settings: Array
) -> None:
    sign, decay, shrink, blend1, beta2, blend2, eps, average_floor, square_floor = settings
    for t in range(len(table)):
        size, amsgrad = int(table[t, 0]), table.shape[1] > 5
        param, grad = (
            flat_array(table[t, 1], size, settings),
            flat_array(table[t, 2], size, settings),
        )
        averages = flat_array(table[t, 3], size, settings)
        squares = flat_array(table[t, 4], size, settings)
        peaks = flat_array(table[t, -1], size, settings)
        step_size, correction = corrections[t, 0], corrections[t, 1]
        first, last = _share(start, stop, size, lanes_of(param))
        for at in range(first, last, lanes_of(param)):
            left = last - at
            value, slope = load(param, at, left), padded(load(grad, at, left), left, 1) * sign
            if decay != 0:
                slope += value * decay
            average = load(averages, at, left)
            average = _flushed(average + (slope - average) * blend1, average_floor)
            square = _flushed(
                load(squares, at, left) * beta2 + slope * blend2 * slope, square_floor
            )
            store(averages, at, left, average)
            store(squares, at, left, square)
            if amsgrad:
                square = maximum(square, load(peaks, at, left))
                store(peaks, at, left, square)
            update = average * step_size / (sqrt(square) * correction + eps)
            store(param, at, left, value * shrink - update)
        start, stop = start - size, stop - size


@kernel
def sgd(
    part: int, start: int, stop: int, table: Array, fresh: Array, settings: Array, nesterov: bool
) -> None:
    sign, decay, lr, momentum, blend, floor = settings
    for t in range(len(table)):
        size, has_momentum, first_step = int(table[t, 0]), table.shape[1] > 3, fresh[t]
        param, grad = (
            flat_array(table[t, 1], size, settings),
            flat_array(table[t, 2], size, settings),
        )
        velocities = flat_array(table[t, -1], size, settings)
        first, last = _share(start, stop, size, lanes_of(param))
        for at in range(first, last, lanes_of(param)):
            left = last - at
            value, slope = load(param, at, left), load(grad, at, left) * sign
            if decay != 0:
                slope += value * decay
            if has_momentum:
                velocity = slope
                if not first_step:
                    velocity = _flushed(
                        load(velocities, at, left) * momentum + slope * blend, floor
                    )
                store(velocities, at, left, velocity)
                slope = slope + velocity * momentum if nesterov else velocity
            store(param, at, left, value - slope * lr)
        start, stop = start - size, stop - size
