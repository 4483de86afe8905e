"""Written by `python -m tools.generate` from `_table/sparse.py`: edit that."""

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
from glassgrad._table import sparse as table


def sorting_order(input: Tensor) -> Tensor:
    """The positions that sort a vector of indices, with equal ones left in their order."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.sorting_order, (input,))
        return diverted
    plan = None
    array = table.sorting_order.launch(input)
    if array is None:
        plan, array = compute(table.sorting_order, (input,), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.sorting_order.bind(sorting_order)


class SparseAddmmBackward0(SavingNode):
    """The backward of `sparse_product`."""

    _op = table.sparse_product
    _sources = (("self", 0), ("dense", 1), ("by_row", None), ("by_column", None))
    _argument_names = ("count", "dense_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (count, dense_shape) = node._args
        self: Any = unpack(node, 0) if wanted[1] else None
        dense: Any = unpack(node, 1) if wanted[0] else None
        by_row: Any = unpack(node, 2)
        by_column: Any = unpack(node, 3)
        to_self = (ops.sampled_product(grad, dense, by_row, by_column)) if wanted[0] else None
        to_dense = (
            (ops.sparse_product(self, grad, by_column, by_row, dense_shape[0]))
            if wanted[1]
            else None
        )
        return to_self, to_dense


def sparse_product(
    input: Tensor, dense: Tensor, by_row: Tensor, by_column: Tensor | None, count: int
) -> Tensor:
    """The matrix of `count` rows whose entries have the values `self`, times `dense`."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if state.interceptors:
        diverted: Tensor = divert(table.sparse_product, (input, dense, by_row, by_column, count))
        return diverted
    plan = None
    array = table.sparse_product.launch(input, dense, by_row, by_column, count)
    if array is None:
        plan, array = compute(table.sparse_product, (input, dense, by_row, by_column, count), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        dense_edge = (
            (dense._edge if dense._view is None else edge_of(dense))
            if isinstance(dense, Tensor)
            else None
        )
        if self_edge or dense_edge:
            node = SparseAddmmBackward0()
            result = attach(node, (self_edge, dense_edge), array, plan)
            node._saved = (
                save(input) if dense_edge else None,
                save(dense) if self_edge else None,
                save(by_row),
                save(by_column),
            )
            node._args = (count, dense._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dense, by_row, by_column, count), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.sparse_product.bind(sparse_product, SparseAddmmBackward0)


class SparseSampledAddmmBackward0(SavingNode):
    """The backward of `sampled_product`."""

    _op = table.sampled_product
    _sources = (("self", 0), ("other", 1), ("by_row", None), ("by_column", None))
    _argument_names = ("self_shape", "other_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape, other_shape) = node._args
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1) if wanted[0] else None
        by_row: Any = unpack(node, 2)
        by_column: Any = unpack(node, 3)
        to_self = (
            (ops.sparse_product(grad, other, by_row, by_column, self_shape[0]))
            if wanted[0]
            else None
        )
        to_other = (
            (ops.sparse_product(grad, self, by_column, by_row, other_shape[0]))
            if wanted[1]
            else None
        )
        return to_self, to_other


def sampled_product(
    input: Tensor, other: Tensor, by_row: Tensor, by_column: Tensor | None
) -> Tensor:
    """The elements of `self @ other.T` at a sparse matrix's entries."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.sampled_product, (input, other, by_row, by_column))
        return diverted
    plan = None
    array = table.sampled_product.launch(input, other, by_row, by_column)
    if array is None:
        plan, array = compute(table.sampled_product, (input, other, by_row, by_column), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = SparseSampledAddmmBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._saved = (
                save(input) if other_edge else None,
                save(other) if self_edge else None,
                save(by_row),
                save(by_column),
            )
            node._args = (input._array.shape, other._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, by_row, by_column), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.sampled_product.bind(sampled_product, SparseSampledAddmmBackward0)
