"""Written by `python -m tools.generate` from `_table/sums.py`: edit that."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Shape
from glassgrad._dispatch.arguments import as_number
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
from glassgrad._table import sums as table


class SumBackward0(SavingNode):
    """The backward of `sum_all`."""

    _op = table.sum_all
    _argument_names = ("self_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        return (ops.expand(grad, self_shape),)


def sum_all(input: Tensor) -> Tensor:
    """The sum of all elements."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.sum_all, (input,))
        return diverted
    plan = None
    array = table.sum_all.launch(input)
    if array is None:
        plan, array = compute(table.sum_all, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = SumBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (input._array.shape,)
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


table.sum_all.bind(sum_all, SumBackward0)


class SumBackward1(SavingNode):
    """The backward of `sum`."""

    _op = table.sum
    _argument_names = ("dim", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim, self_shape) = node._args
        return (ops.expand(ops.restore_dims(grad, self_shape, dim), self_shape),)


def sum(input: Tensor, dim: Shape, keepdim: bool) -> Tensor:
    """The sums over some dimensions."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.sum, (input, dim, keepdim))
        return diverted
    plan = None
    array = table.sum.launch(input, dim, keepdim)
    if array is None:
        plan, array = compute(table.sum, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = SumBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dim, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.sum.bind(sum, SumBackward1)


class MeanBackward0(SavingNode):
    """The backward of `mean_all`."""

    _op = table.mean_all
    _argument_names = ("self_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        return (ops.true_divide(ops.expand(grad, self_shape), math.prod(self_shape)),)


def mean_all(input: Tensor) -> Tensor:
    """The mean of all elements."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.mean_all, (input,))
        return diverted
    plan = None
    array = table.mean_all.launch(input)
    if array is None:
        plan, array = compute(table.mean_all, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MeanBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (input._array.shape,)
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


table.mean_all.bind(mean_all, MeanBackward0)


class MeanBackward1(SavingNode):
    """The backward of `mean`."""

    _op = table.mean
    _argument_names = ("dim", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim, self_shape) = node._args
        return (
            ops.true_divide(
                ops.expand(ops.restore_dims(grad, self_shape, dim), self_shape),
                table._count(self_shape, dim),
            ),
        )


def mean(input: Tensor, dim: Shape, keepdim: bool) -> Tensor:
    """The means over some dimensions."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.mean, (input, dim, keepdim))
        return diverted
    plan = None
    array = table.mean.launch(input, dim, keepdim)
    if array is None:
        plan, array = compute(table.mean, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MeanBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dim, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.mean.bind(mean, MeanBackward1)
