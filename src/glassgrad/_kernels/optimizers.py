"""Adam and SGD steps, in place, on lists of arrays of any real float dtype, layout or device.

Each rule is a function from a parameter, its state and its gradient to their new values. It
becomes one kernel.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.dtypes import F32
from glassgrad._core.state import quiet_errors
from glassgrad._core.types import Array
from glassgrad._kernels.gpu.maps import DeviceMap
from glassgrad._kernels.kernel import Map

# Beside an `eps` this large, an average that is flushed to zero could not have moved a parameter.
_EPS_THAT_HIDES_FLUSHING = 1e-12


def _flushed(values: Any, times_smallest: float = 1.0) -> Any:
    # An average of zero gradients decays into the subnormal numbers and stays there, where each
    # product takes some hundred cycles.
    floor = float(np.finfo(values.dtype).tiny) * times_smallest
    return np.where(abs(values) < floor, 0, values)


def _stepper(name: str, rule: Callable[..., Sequence[Any]], written: int) -> Callable[..., Any]:
    """What applies `rule` to `written` arrays, a gradient and numbers."""

    def in_float32(*given: Any) -> Any:
        arrays = [a if a.dtype.itemsize > 2 else a.astype(F32) for a in given[: written + 1]]
        results = rule(*arrays, *given[written + 1 :])
        results = [new.astype(old.dtype, copy=False) for new, old in zip(results, given)]
        return results if written > 1 else results[0]

    on_device = DeviceMap(in_float32, written)

    def on_numpy(*given: Any) -> None:
        if on_device(*given) is not None:
            return
        with quiet_errors():
            results = in_float32(*given)
        for target, result in zip(given, results if written > 1 else (results,)):
            target[...] = result

    return Map(name, in_float32, written).function(fallback=on_numpy)


@functools.cache
def _adam(amsgrad: bool, decoupled: bool, maximize: bool, flushes: bool) -> Callable[..., Any]:
    def rule(param: Any, average: Any, square: Any, *rest: Any) -> Sequence[Any]:
        *peak, grad, decay, beta1, beta2, eps, step_size, correction = rest
        grad = -grad if maximize else grad
        if decoupled:
            param = param * (1 - decay)
        elif decay:
            grad = grad + param * decay
        average = average + (grad - average) * (1 - beta1)
        square = square * beta2 + grad * (1 - beta2) * grad
        if flushes:  # The average's floor is higher, because the step size multiplies it.
            average, square = _flushed(average, 2**24), _flushed(square)
        peak = [np.maximum(old, square) for old in peak]
        size = np.sqrt(peak[0] if peak else square) * correction + eps
        return param - average * step_size / size, average, square, *peak

    return _stepper("adam", rule, 3 + amsgrad)


def adam_step(
    params: Sequence[Array],
    grads: Sequence[Array],
    exp_avgs: Sequence[Array],
    exp_avg_sqs: Sequence[Array],
    max_exp_avg_sqs: Sequence[Array] | None,
    steps: Sequence[float],
    *,
    lr: float,
    beta1: float,
    beta2: float,
    eps: float,
    weight_decay: float,
    decoupled: bool,
    maximize: bool,
) -> None:
    """One step of Adam. `steps` count this one; with `max_exp_avg_sqs` it is AMSGrad."""
    peaks = (max_exp_avg_sqs,) if max_exp_avg_sqs else ()
    on_cpu = bool(params) and type(params[0]) is np.ndarray
    update = _adam(bool(peaks), decoupled, maximize, on_cpu and eps >= _EPS_THAT_HIDES_FLUSHING)
    shared = [*map(float, (lr * weight_decay if decoupled else weight_decay, beta1, beta2, eps))]
    numbers = {
        n: (*shared, float(lr / (1 - beta1**n)), 1 / math.sqrt(1 - beta2**n)) for n in set(steps)
    }
    for step, arrays in zip(steps, zip(params, exp_avgs, exp_avg_sqs, *peaks, grads, strict=True)):
        update(*arrays, *numbers[step])


@functools.cache
def _sgd(has_velocity: bool, is_first: bool, nesterov: bool, maximize: bool) -> Callable[..., Any]:
    def rule(param: Any, *rest: Any) -> Sequence[Any]:
        *velocities, grad, lr, momentum, dampening, decay = rest
        grad = -grad if maximize else grad
        grad = grad + param * decay if decay else grad
        if not velocities:
            return (param - grad * lr,)
        velocity = grad if is_first else _flushed(velocities[0] * momentum + grad * (1 - dampening))
        return param - (grad + velocity * momentum if nesterov else velocity) * lr, velocity

    return _stepper("sgd", rule, 1 + has_velocity)


def sgd_step(
    params: Sequence[Array],
    grads: Sequence[Array],
    momentum_buffers: Sequence[Array] | None,
    first_step: Sequence[bool],
    *,
    lr: float,
    momentum: float,
    dampening: float,
    weight_decay: float,
    nesterov: bool,
    maximize: bool,
) -> None:
    """One step of SGD. Where `first_step` is true, the buffer's contents are replaced unread."""
    velocities = (momentum_buffers,) if momentum_buffers else ()
    numbers = [*map(float, (lr, momentum, dampening, weight_decay))]
    for position, arrays in enumerate(zip(params, *velocities, grads, strict=True)):
        is_first = bool(velocities) and first_step[position]
        _sgd(bool(velocities), is_first, nesterov, maximize)(*arrays, *numbers)
