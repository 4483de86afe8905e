"""Adam and SGD steps, in place, on lists of arrays of any real float dtype, layout or device."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.layout import is_dense, root_of
from glassgrad._core.state import quiet_errors
from glassgrad._core.types import Array
from glassgrad._kernels import threads
from glassgrad._kernels.native import compiler
from glassgrad._kernels.native.walks import FLOATS, THRESHOLD

_GRAIN = 8192
# Up to this size, a tensor's arithmetic takes less time than NumPy's calls for it.
_LARGEST_JOINED = 2048
_SMALLEST_NORMAL = {dtype: float(np.finfo(dtype).tiny) for dtype in FLOATS}
# Beside an `eps` this large, an average that is flushed to zero could not have moved a parameter.
_EPS_THAT_HIDES_FLUSHING = 1e-12

# One tensor's parameter, gradient and state.
Slot = tuple[Array, ...]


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
    slots = list(zip(params, grads, exp_avgs, exp_avg_sqs, *peaks, strict=True))
    by_step = {n: (lr / (1 - beta1**n), 1 / math.sqrt(1 - beta2**n)) for n in set(steps)}
    decay, shrink = (0.0, 1 - lr * weight_decay) if decoupled else (weight_decay, 1.0)
    batches, others = _batched(slots)

    for dtype, (indices, table) in batches.items():
        floor = _SMALLEST_NORMAL[dtype] if eps >= _EPS_THAT_HIDES_FLUSHING else 0.0
        # The average's floor is higher, because the step size multiplies it.
        settings = [-1 if maximize else 1, decay, shrink, 1 - beta1, beta2, 1 - beta2, eps]
        settings += [floor * 2**24, floor]
        corrections = np.array([by_step[steps[i]] for i in indices], dtype)
        _launch("adam", table, corrections, np.array(settings, dtype))

    with quiet_errors():
        for group in _grouped(slots, others, steps):
            members = [slots[index] for index in group]
            param, grad, average, square, *peak = working = _joined(members)
            xp, (step_size, correction) = backend_of(param), by_step[steps[group[0]]]
            grad = _descent(grad, param, decay, maximize)
            if shrink != 1:
                param *= shrink
            average += (grad - average) * (1 - beta1)
            square *= beta2
            square += grad * (1 - beta2) * grad
            if peak:
                square = xp.maximum(peak[0], square, out=peak[0])
            param -= average * step_size / (xp.sqrt(square) * correction + eps)
            _hand_out(members, working)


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
    slots = list(zip(params, grads, *velocities, strict=True))
    batches, others = _batched(slots)

    for dtype, (indices, table) in batches.items():
        settings = [-1 if maximize else 1, weight_decay, lr, momentum, 1 - dampening]
        settings += [_SMALLEST_NORMAL[dtype]]
        fresh = np.array([bool(velocities) and first_step[i] for i in indices], bool)
        _launch("sgd", table, fresh, np.array(settings, dtype), bool(nesterov))

    with quiet_errors():
        for index in others:
            param, grad, *state = widened = _widened(slots[index])
            grad = _descent(grad, param, weight_decay, maximize)
            for velocity in state:
                if first_step[index]:
                    velocity[...] = grad
                else:
                    velocity *= momentum
                    velocity += grad * (1 - dampening) if dampening else grad
                grad = grad + velocity * momentum if nesterov else velocity
            param -= grad * lr
            _write_back(slots[index], widened)


def _descent(grad: Array, param: Array, decay: float, maximize: bool) -> Array:
    grad = -grad if maximize else grad
    return grad + param * decay if decay else grad


def _widened(slot: Slot) -> Slot:
    """Half-precision tensors are stepped in float32."""
    return slot if slot[0].itemsize >= 4 else tuple(array.astype(np.float32) for array in slot)


def _write_back(slot: Slot, widened: Slot) -> None:
    if widened is not slot:
        for position in (0, *range(2, len(slot))):
            slot[position][...] = widened[position]


def _grouped(
    slots: Sequence[Slot], indices: Sequence[int], steps: Sequence[float]
) -> Iterable[list[int]]:
    """`indices` in groups whose slots can be stepped as one. Most others stand alone."""
    groups: dict[Any, list[int]] = {}
    owners = [id(root_of(slots[index][0])) for index in indices]
    # Parameters that share memory must see each other's steps.
    apart = len(set(owners)) == len(owners)
    for index in indices:
        param = slots[index][0]
        joins = apart and param.size <= _LARGEST_JOINED and _is_uniform(slots[index])
        groups.setdefault((param.dtype, steps[index]) if joins else index, []).append(index)
    return groups.values()


def _joined(members: list[Slot]) -> Slot:
    if len(members) == 1:
        return _widened(members[0])
    return tuple([np.concatenate(arrays, axis=None) for arrays in zip(*members)])


def _hand_out(members: list[Slot], joined: Slot) -> None:
    if len(members) == 1:
        _write_back(members[0], joined)
        return
    start = 0
    for slot in members:
        shape, stop = slot[0].shape, start + slot[0].size
        for position in (0, *range(2, len(slot))):
            slot[position][...] = joined[position][start:stop].reshape(shape)
        start = stop


def _batched(slots: Sequence[Slot]) -> tuple[dict[Any, tuple[list[int], Array]], Sequence[int]]:
    """The positions and the kernel's table of each dtype's slots, and the positions left over."""
    sizes = [slot[0].size for slot in slots if type(slot[0]) is np.ndarray]
    if sum(sizes) < THRESHOLD or not compiler.available():
        return {}, range(len(slots))
    found: dict[Any, tuple[list[int], list[int]]] = {}
    others = []
    seen = set()
    for index, slot in enumerate(slots):
        # A parameter that is listed twice is stepped twice, but never by two threads at once.
        if _is_uniform(slot) and id(slot[0]) not in seen:
            seen.add(id(slot[0]))
            indices, table = found.get(slot[0].dtype) or found.setdefault(slot[0].dtype, ([], []))
            indices.append(index)
            table += (slot[0].size, *map(id, slot))
        else:
            others.append(index)
    return {
        dtype: (indices, np.array(table, np.int64).reshape(len(indices), -1))
        for dtype, (indices, table) in found.items()
    }, others


def _is_uniform(slot: Slot) -> bool:
    """Whether all the arrays are gapless, with one dtype and one order in memory."""
    param = slot[0]
    dtype, shape, in_order = param.dtype, param.shape, True
    for array in slot:
        if type(array) is not np.ndarray or array.dtype != dtype or array.shape != shape:
            return False
        in_order = in_order and array.flags.carray
    if in_order:
        return dtype in FLOATS
    alike = all(array.flags.writeable and array.strides == param.strides for array in slot)
    return alike and dtype in FLOATS and is_dense(shape, param.strides, param.itemsize)


def _launch(name: str, table: Array, *arguments: Any) -> None:
    size = sum(table[:, 0].tolist())
    kernel = getattr(compiler.load("optimizers"), name)
    threads.parallel_for(kernel, size, threads.parts_for(size, _GRAIN), table, *arguments)


def warm_up(dtype: Any) -> None:
    param, grad, average, square = ([array] for array in np.zeros((4, THRESHOLD), dtype))
    shared: dict[str, Any] = {"lr": 1.0, "weight_decay": 0.0, "maximize": False}
    adam_step(
        param, grad, average, square, None, [1], beta1=0, beta2=0, eps=1, decoupled=True, **shared
    )
    sgd_step(param, grad, None, [False], momentum=0, dampening=0, nesterov=False, **shared)
