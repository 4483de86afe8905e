"""Written by `python -m tools.generate` from `_table/reparameterized.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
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
from glassgrad._table import reparameterized as table


class SampleVelocityBackward0(SavingNode):
    """The backward of `sample_velocity`."""

    _op = table.sample_velocity
    _sources = (("self", 0), ("drawn", 1), ("rest", 2))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        drawn: Any = unpack(node, 1)
        rest: Any = unpack(node, 2)
        to_self = (
            (table._velocity_grad(ops, grad, self, drawn, rest, "self")) if wanted[0] else None
        )
        to_drawn = (
            (table._velocity_grad(ops, grad, self, drawn, rest, "drawn")) if wanted[1] else None
        )
        to_rest = (
            (table._velocity_grad(ops, grad, self, drawn, rest, "rest")) if wanted[2] else None
        )
        return to_self, to_drawn, to_rest


def sample_velocity(input: Tensor, drawn: Tensor, rest: Tensor | None) -> Tensor:
    """The derivative of each sample by its concentration `self`. All have one shape."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.sample_velocity, (input, drawn, rest))
        return diverted
    plan = None
    array = table.sample_velocity.launch(input, drawn, rest)
    if array is None:
        plan, array = compute(table.sample_velocity, (input, drawn, rest), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        drawn_edge = (
            (drawn._edge if drawn._view is None else edge_of(drawn))
            if isinstance(drawn, Tensor)
            else None
        )
        rest_edge = (
            (rest._edge if rest._view is None else edge_of(rest))
            if isinstance(rest, Tensor)
            else None
        )
        if self_edge or drawn_edge or rest_edge:
            node = SampleVelocityBackward0()
            result = attach(node, (self_edge, drawn_edge, rest_edge), array, plan)
            node._saved = (save(input), save(drawn), save(rest))
            if state.invalid or state.recorders:
                inspect_node(node, (input, drawn, rest), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.sample_velocity.bind(sample_velocity, SampleVelocityBackward0)


class VelocitySlopeBackward0(SavingNode):
    """The backward of `velocity_slope`."""

    _op = table.velocity_slope
    _argument_names = ("by",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (by,) = node._args
        to_self = (table._refuse_third_order()) if wanted[0] else None
        to_drawn = (table._refuse_third_order()) if wanted[1] else None
        to_rest = (table._refuse_third_order()) if wanted[2] else None
        return to_self, to_drawn, to_rest


def velocity_slope(input: Tensor, drawn: Tensor, rest: Tensor | None, by: str) -> Tensor:
    """The derivative of `sample_velocity` by the operand named `by`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.velocity_slope, (input, drawn, rest, by))
        return diverted
    plan = None
    array = table.velocity_slope.launch(input, drawn, rest, by)
    if array is None:
        plan, array = compute(table.velocity_slope, (input, drawn, rest, by), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        drawn_edge = (
            (drawn._edge if drawn._view is None else edge_of(drawn))
            if isinstance(drawn, Tensor)
            else None
        )
        rest_edge = (
            (rest._edge if rest._view is None else edge_of(rest))
            if isinstance(rest, Tensor)
            else None
        )
        if self_edge or drawn_edge or rest_edge:
            node = VelocitySlopeBackward0()
            result = attach(node, (self_edge, drawn_edge, rest_edge), array, plan)
            node._args = (by,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, drawn, rest, by), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.velocity_slope.bind(velocity_slope, VelocitySlopeBackward0)
