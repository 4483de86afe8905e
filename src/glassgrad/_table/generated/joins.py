"""Written by `python -m tools.generate` from `_table/joins.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import with_numpy_spellings
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._dispatch.writing import detour
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode
from glassgrad._graph.views import edge_of
from glassgrad._table import joins as table


class CatBackward0(SavingNode):
    """The backward of `cat`."""

    _op = table.cat
    _argument_names = ("dim", "tensors_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, tensors_shape) = node._args
        return table._cut(ops, grad, tensors_shape, dim, wanted)


@with_numpy_spellings
def cat(tensors: Sequence[Tensor], dim: int = 0, *, out: Any = None) -> Tensor:
    """Join tensors along a dimension that they have. A tensor of shape (0,) fits any other."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.cat, (tensors, dim), out)
        return diverted
    plan = None
    array = table.cat.launch(tensors, dim)
    if array is None:
        try:
            plan, array = compute(table.cat, (tensors, dim), state)
        except TypeError:
            if not missed_override((tensors, dim), {}):
                raise
            return cast(Tensor, call_again(cat, *(tensors, dim)))
    if state.recording:
        tensors_edges = [
            (each._edge if each._view is None else edge_of(each))
            if isinstance(each, Tensor)
            else None
            for each in tensors
        ]
        tensors_edge = any(tensors_edges)
        if tensors_edge:
            node = CatBackward0()
            result = attach(node, (*tensors_edges,), array, plan)
            node._args = (dim, [each._array.shape for each in tensors])
            if state.invalid or state.recorders:
                inspect_node(node, (tensors, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.cat.bind(cat, CatBackward0)


class StackBackward0(SavingNode):
    """The backward of `stack`."""

    _op = table.stack
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        return table._take_apart(ops, grad, dim, wanted)


@with_numpy_spellings
def stack(tensors: Sequence[Tensor], dim: int = 0, *, out: Any = None) -> Tensor:
    """Join tensors of one shape along a new dimension."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.stack, (tensors, dim), out)
        return diverted
    plan = None
    array = table.stack.launch(tensors, dim)
    if array is None:
        try:
            plan, array = compute(table.stack, (tensors, dim), state)
        except TypeError:
            if not missed_override((tensors, dim), {}):
                raise
            return cast(Tensor, call_again(stack, *(tensors, dim)))
    if state.recording:
        tensors_edges = [
            (each._edge if each._view is None else edge_of(each))
            if isinstance(each, Tensor)
            else None
            for each in tensors
        ]
        tensors_edge = any(tensors_edges)
        if tensors_edge:
            node = StackBackward0()
            result = attach(node, (*tensors_edges,), array, plan)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (tensors, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.stack.bind(stack, StackBackward0)
