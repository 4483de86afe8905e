"""Written by `python -m tools.generate` from `_table/conversion.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.devices import device
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Shape
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode
from glassgrad._graph.views import edge_of
from glassgrad._table import conversion as table


class CloneBackward0(SavingNode):
    """The backward of `clone`."""

    _op = table.clone
    _argument_names = ("order",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (order,) = node._args
        return (grad,)


def clone(input: Tensor, order: Shape) -> Tensor:
    """A copy whose dimensions are nested in memory as in `order`, outermost first."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.clone, (input, order))
        return diverted
    plan = None
    array = table.clone.launch(input, order)
    if array is None:
        plan, array = compute(table.clone, (input, order), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = CloneBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (order,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, order), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.clone.bind(clone, CloneBackward0)


class UnsafeViewBackward0(SavingNode):
    """The backward of `reshaped_copy`."""

    _op = table.reshaped_copy
    _argument_names = ("shape", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (shape, self_shape) = node._args
        return (ops.reshape(grad, self_shape),)


def reshaped_copy(input: Tensor, shape: Shape) -> Tensor:
    """What `reshape` returns where no view has that shape."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.reshaped_copy, (input, shape))
        return diverted
    plan = None
    array = table.reshaped_copy.launch(input, shape)
    if array is None:
        plan, array = compute(table.reshaped_copy, (input, shape), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UnsafeViewBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (shape, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, shape), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.reshaped_copy.bind(reshaped_copy, UnsafeViewBackward0)


class ToCopyBackward0(SavingNode):
    """The backward of `convert`."""

    _op = table.convert
    _argument_names = ("dtype",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dtype,) = node._args
        return (grad,)


def convert(input: Tensor, dtype: Any) -> Tensor:
    """A copy in another dtype."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.convert, (input, dtype))
        return diverted
    plan = None
    array = table.convert.launch(input, dtype)
    if array is None:
        plan, array = compute(table.convert, (input, dtype), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ToCopyBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dtype,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dtype), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.convert.bind(convert, ToCopyBackward0)


class ToCopyBackward0_of_transfer(SavingNode):
    """The backward of `transfer`."""

    _op = table.transfer
    _argument_names = ("source", "target")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (source, target) = node._args
        return (ops.transfer(grad, target, source),)


ToCopyBackward0_of_transfer.__name__ = "ToCopyBackward0"


def transfer(input: Tensor, source: device, target: device) -> Tensor:
    """A copy on another device."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.transfer, (input, source, target))
        return diverted
    plan = None
    array = table.transfer.launch(input, source, target)
    if array is None:
        plan, array = compute(table.transfer, (input, source, target), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ToCopyBackward0_of_transfer()
            result = attach(node, (self_edge,), array, plan)
            node._args = (source, target)
            if state.invalid or state.recorders:
                inspect_node(node, (input, source, target), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.transfer.bind(transfer, ToCopyBackward0_of_transfer)


class ConjBackward0(SavingNode):
    """The backward of `conjugate`."""

    _op = table.conjugate

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (ops.conj(grad),)


def conjugate(input: Tensor) -> Tensor:
    """The complex conjugate, as a copy."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.conjugate, (input,))
        return diverted
    plan = None
    array = table.conjugate.launch(input)
    if array is None:
        plan, array = compute(table.conjugate, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ConjBackward0()
            result = attach(node, (self_edge,), array, plan)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.conjugate.bind(conjugate, ConjBackward0)
