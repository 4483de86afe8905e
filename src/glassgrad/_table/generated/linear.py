"""Written by `python -m tools.generate` from `_table/linear.py`: edit that."""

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
    wrap_all,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import linear as table


def linear_backward(
    input: Tensor, given: Tensor | None, weight: Tensor | None, with_bias: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of a linear layer, from its result's. Each factor gives the other's."""
    state = local.state
    if isinstance(with_bias, Tensor):
        with_bias = as_number(with_bias)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.linear_backward, (input, given, weight, with_bias)
        )
        return diverted
    plan = None
    arrays = table.linear_backward.launch(input, given, weight, with_bias)
    if arrays is None:
        plan, arrays = compute(table.linear_backward, (input, given, weight, with_bias), state)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.linear_backward.bind(linear_backward)


class AddmmBackward0(SavingNode):
    """The backward of `linear_with_bias`."""

    _op = table.linear_with_bias
    _sources = (("mat1", 1), ("weight", 2))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops.first_order:
            needs = [edge is not None for edge in wanted]
            mat1: Any = unpack(node, 0) if wanted[2] else None
            weight: Any = unpack(node, 1) if wanted[1] else None
            fused: Any = ops.linear_backward(grad, mat1, weight, needs[0])
            return tuple(fused)
        mat1 = unpack(node, 0) if wanted[2] else None
        weight = unpack(node, 1) if wanted[1] else None
        to_self = (grad) if wanted[0] else None
        to_mat1 = (table._to_input(ops, grad, weight)) if wanted[1] else None
        to_weight = (table._to_weight(ops, grad, mat1)) if wanted[2] else None
        return to_self, to_mat1, to_weight


def linear_with_bias(input: Tensor, mat1: Tensor, weight: Tensor) -> Tensor:
    """Return mat1 @ weight.T + self. The bias is first, as it is among `addmm`'s edges."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.linear_with_bias, (input, mat1, weight))
        return diverted
    plan = None
    array = table.linear_with_bias.launch(input, mat1, weight)
    if array is None:
        plan, array = compute(table.linear_with_bias, (input, mat1, weight), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        mat1_edge = (
            (mat1._edge if mat1._view is None else edge_of(mat1))
            if isinstance(mat1, Tensor)
            else None
        )
        weight_edge = (
            (weight._edge if weight._view is None else edge_of(weight))
            if isinstance(weight, Tensor)
            else None
        )
        if self_edge or mat1_edge or weight_edge:
            node = AddmmBackward0()
            result = attach(node, (self_edge, mat1_edge, weight_edge), array, plan)
            node._saved = (save(mat1) if weight_edge else None, save(weight) if mat1_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mat1, weight), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.linear_with_bias.bind(linear_with_bias, AddmmBackward0)


class MmBackward0(SavingNode):
    """The backward of `linear_without_bias`."""

    _op = table.linear_without_bias
    _sources = (("self", 0), ("weight", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops.first_order:
            self: Any = unpack(node, 0) if wanted[1] else None
            weight: Any = unpack(node, 1) if wanted[0] else None
            fused: Any = ops.linear_backward(grad, self, weight, False)[1:]
            return tuple(fused)
        self = unpack(node, 0) if wanted[1] else None
        weight = unpack(node, 1) if wanted[0] else None
        to_self = (table._to_input(ops, grad, weight)) if wanted[0] else None
        to_weight = (table._to_weight(ops, grad, self)) if wanted[1] else None
        return to_self, to_weight


def linear_without_bias(input: Tensor, weight: Tensor) -> Tensor:
    """Return self @ weight.T."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.linear_without_bias, (input, weight))
        return diverted
    plan = None
    array = table.linear_without_bias.launch(input, weight)
    if array is None:
        plan, array = compute(table.linear_without_bias, (input, weight), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        weight_edge = (
            (weight._edge if weight._view is None else edge_of(weight))
            if isinstance(weight, Tensor)
            else None
        )
        if self_edge or weight_edge:
            node = MmBackward0()
            result = attach(node, (self_edge, weight_edge), array, plan)
            node._saved = (
                save(input) if weight_edge else None,
                save(weight) if self_edge else None,
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.linear_without_bias.bind(linear_without_bias, MmBackward0)
