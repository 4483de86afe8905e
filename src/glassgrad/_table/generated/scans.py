"""Written by `python -m tools.generate` from `_table/scans.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import scans as table


class CumsumBackward0(SavingNode):
    """The backward of `cumsum_along`."""

    _op = table.cumsum_along
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        return (ops.flip_dims(ops.cumsum_along(ops.flip_dims(grad, (dim,)), dim), (dim,)),)


def cumsum_along(input: Tensor, dim: int) -> Tensor:
    """Return the running sum along `dim`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.cumsum_along, (input, dim))
        return diverted
    plan = None
    array = table.cumsum_along.launch(input, dim)
    if array is None:
        plan, array = compute(table.cumsum_along, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = CumsumBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.cumsum_along.bind(cumsum_along, CumsumBackward0)


class CumprodBackward0(SavingNode):
    """The backward of `cumprod_along`."""

    _op = table.cumprod_along
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("dim",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._cumprod_grad(ops, grad, self, result, dim),)


def cumprod_along(input: Tensor, dim: int) -> Tensor:
    """Return the running product along `dim`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.cumprod_along, (input, dim))
        return diverted
    plan = None
    array = table.cumprod_along.launch(input, dim)
    if array is None:
        plan, array = compute(table.cumprod_along, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = CumprodBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (dim,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.cumprod_along.bind(cumprod_along, CumprodBackward0)


class LogcumsumexpBackward0(SavingNode):
    """The backward of `logcumsumexp_along`."""

    _op = table.logcumsumexp_along
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("dim",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._logcumsumexp_grad(ops, grad, self, result, dim),)


def logcumsumexp_along(input: Tensor, dim: int) -> Tensor:
    """Return the logarithm of the running sum of exponentials along `dim`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.logcumsumexp_along, (input, dim))
        return diverted
    plan = None
    array = table.logcumsumexp_along.launch(input, dim)
    if array is None:
        plan, array = compute(table.logcumsumexp_along, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LogcumsumexpBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (dim,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.logcumsumexp_along.bind(logcumsumexp_along, LogcumsumexpBackward0)
