"""Gradients that cover part of a tensor, and the buffers that they are added into.

All of it works on arrays, for a first-order backward, and on tensors, under `create_graph`.
"""

from __future__ import annotations

import functools
from typing import Any, TypeAlias

import numpy as np

from glassgrad._core import layout
from glassgrad._core.devices import backend_of
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Shape
from glassgrad._graph.op import Op, upward
from glassgrad._kernels import copies, scatter

# A view op of the table and its arguments.
Step: TypeAlias = tuple[Op, tuple[Any, ...]]
Steps: TypeAlias = tuple[Step, ...]


class Region:
    """A gradient that is zero except at `replay(gradient, steps)[index]`."""

    __slots__ = ("index", "steps", "strides", "values")
    shape = None  # equal to no edge's, which keeps it off the engine's quick paths

    def __init__(self, values: Any, steps: Steps, strides: Shape | None, index: Any = None) -> None:
        self.values = values
        self.steps = steps
        self.strides = strides  # in bytes, of the tensor that the steps were first applied to
        self.index = index


class Buffer:
    """A whole gradient that only the engine can see, and so may change in place."""

    __slots__ = ("strides", "value")
    shape = None

    def __init__(self, value: Any, strides: Shape) -> None:
        self.value = value
        self.strides = strides


def raw(value: Any) -> Array:
    return value._array if isinstance(value, Tensor) else value


def replay(value: Any, steps: Steps) -> Any:
    """The view that `steps` take of `value`."""
    if type(value) is np.ndarray:
        for op, args in steps:
            value = op.body(np, value, *args)
        return value
    if isinstance(value, Tensor):
        for op, args in steps:
            value = op.function(value, *args)
        return value
    xp = backend_of(value)
    for op, args in steps:
        value = op.body(xp, value, *args)
    return value


def needs_strides(steps: Steps) -> bool:
    """Whether `steps` replay only on the strides that they were first applied to."""
    for op, _ in steps:
        if op.needs_strides:
            return True
    return False


@functools.lru_cache(4096)
def buffer_strides(shape: Shape, strides: Shape | None, itemsize: int, exact: bool) -> Shape:
    """Element strides for a gradient on which views replay as they did on the tensor."""
    if strides is None:
        return layout.contiguous_strides(shape)
    if exact and not layout.is_dense(shape, strides, itemsize):
        if layout.may_overlap(shape, strides):
            raise RuntimeError(
                "cannot differentiate a write through a reshaped view of a tensor whose "
                "elements overlap. Please clone() the tensor before performing the operation."
            )
        return tuple(stride // itemsize for stride in strides)
    return layout.strides_in_order(shape, layout.memory_order(shape, strides))


def zeros(like: Any, shape: Shape, strides: Shape) -> Buffer:
    """Zeros of the kind, device and dtype of `like`."""
    array = raw(like)
    if isinstance(like, Tensor):
        return Buffer(upward.ops.filled(shape, strides, 0, array.dtype, like.device), strides)
    return Buffer(copies.filled(backend_of(array), shape, strides, 0, array.dtype), strides)


def as_buffer(grad: Any, shape: Shape, strides: Shape) -> Buffer:
    """`grad` if it is a buffer with these strides, or else a copy that is."""
    if type(grad) is Buffer:
        if grad.strides == strides:
            return grad
        grad = grad.value
    buffer = zeros(grad, shape, strides)
    if isinstance(grad, Tensor):
        buffer.value.copy_(grad)
    else:
        copies.copy_into(buffer.value, backend_of(grad).asarray(grad))
    return buffer


def add_region(held: Any, region: Region, shape: Shape) -> Buffer:
    """Add `region` to the gradient so far, `held`, at the cost of the region alone."""
    values, steps, index = region.values, region.steps, region.index
    is_first = held is None
    if type(held) is not Buffer or needs_strides(steps):
        strides = buffer_strides(shape, region.strides, raw(values).itemsize, False)
        held = zeros(values, shape, strides) if held is None else as_buffer(held, shape, strides)
    buffer: Buffer = held
    target = replay(buffer.value, steps)
    if index is not None:
        if isinstance(target, Tensor):
            target._add_at(index, values)
        else:
            scatter.add_at(target, index, values)
        return buffer
    if type(target) is np.ndarray and 0 not in target.strides:
        # Half precision has a kernel for copies, and none for sums.
        put = copies.copy_into if is_first and target.itemsize == 2 else copies.add_into
        put(target, values)
        return buffer
    if dims := layout.expanded_dims(raw(target)):
        target = target[tuple(slice(1 if d in dims else None) for d in range(target.ndim))]
        if not isinstance(values, Tensor) and values.itemsize == 2:
            values = values.astype(np.float32)
        values = values.sum(dims).reshape(target.shape)
    if isinstance(target, Tensor):
        target.add_(values)
    else:
        copies.add_into(target, values)
    return buffer
