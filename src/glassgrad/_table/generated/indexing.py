"""Written by `python -m tools.generate` from `_table/indexing.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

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
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._graph.writes import full_index
from glassgrad._table import indexing as table


class IndexBackward0(SavingNode):
    """The backward of `indexed`."""

    _op = table.indexed
    _sources = (("indices", None),)
    _argument_names = ("self_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        indices: Any = unpack(node, 0)
        return (ops.scattered(grad, self_shape, full_index(indices)),)


def indexed(input: Tensor, indices: Sequence[Tensor | None]) -> Tensor:
    """Return `self[indices]`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.indexed, (input, indices))
        return diverted
    plan = None
    array = table.indexed.launch(input, indices)
    if array is None:
        plan, array = compute(table.indexed, (input, indices), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = IndexBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = ([save(each) for each in indices],)
            node._args = (input._array.shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, indices), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.indexed.bind(indexed, IndexBackward0)


class IndexPutBackward0(SavingNode):
    """The backward of `index_sum`."""

    _op = table.index_sum
    _sources = (("indices", None),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        indices: Any = unpack(node, 0) if wanted[1] else None
        to_self = (grad) if wanted[0] else None
        to_values = (ops.indexed(grad, indices)) if wanted[1] else None
        return to_self, to_values


def index_sum(input: Tensor, indices: Sequence[Tensor | None], values: Tensor) -> Tensor:
    """Return a copy of self with `values` added at `indices`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.index_sum, (input, indices, values))
        return diverted
    plan = None
    array = table.index_sum.launch(input, indices, values)
    if array is None:
        plan, array = compute(table.index_sum, (input, indices, values), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        values_edge = (
            (values._edge if values._view is None else edge_of(values))
            if isinstance(values, Tensor)
            else None
        )
        if self_edge or values_edge:
            node = IndexPutBackward0()
            result = attach(node, (self_edge, values_edge), array, plan)
            node._saved = ([save(each) for each in indices] if values_edge else None,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, indices, values), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.index_sum.bind(index_sum, IndexPutBackward0)


class WhereBackward0(SavingNode):
    """The backward of `last_written`."""

    _op = table.last_written
    _sources = (("indices", None),)
    _argument_names = ("shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (shape,) = node._args
        indices: Any = unpack(node, 0)
        return (ops.last_written(grad, indices, shape),)


def last_written(input: Tensor, indices: Sequence[Tensor | None], shape: Shape) -> Tensor:
    """Of values written at `indices` of `shape`, zero each that a repeat of its index overwrote."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.last_written, (input, indices, shape))
        return diverted
    plan = None
    array = table.last_written.launch(input, indices, shape)
    if array is None:
        plan, array = compute(table.last_written, (input, indices, shape), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = WhereBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = ([save(each) for each in indices],)
            node._args = (shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, indices, shape), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.last_written.bind(last_written, WhereBackward0)
