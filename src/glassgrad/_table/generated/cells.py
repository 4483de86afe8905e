"""Written by `python -m tools.generate` from `_table/cells.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    attach_several,
    compute,
    inspect_node,
    wrap_all,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import cells as table


def gru_step_backward(
    input: Tensor, share: Tensor, recurring: Tensor, hidden: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of `gru_step`, from its result's."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.gru_step_backward, (input, share, recurring, hidden)
        )
        return diverted
    plan = None
    arrays = table.gru_step_backward.launch(input, share, recurring, hidden)
    if arrays is None:
        plan, arrays = compute(table.gru_step_backward, (input, share, recurring, hidden), state)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.gru_step_backward.bind(gru_step_backward)


class GruStepBackward0(SavingNode):
    """The backward of `gru_step`."""

    _op = table.gru_step
    _sources = (("self", 0), ("recurring", 1), ("hidden", 2))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        recurring: Any = unpack(node, 1)
        hidden: Any = unpack(node, 2) if wanted[0] or wanted[1] else None
        return table._gru_rule(ops, grad, self, recurring, hidden)


def gru_step(input: Tensor, recurring: Tensor, hidden: Tensor) -> Tensor:
    """Return a GRU's next hidden state."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.gru_step, (input, recurring, hidden))
        return diverted
    plan = None
    array = table.gru_step.launch(input, recurring, hidden)
    if array is None:
        plan, array = compute(table.gru_step, (input, recurring, hidden), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        recurring_edge = (
            (recurring._edge if recurring._view is None else edge_of(recurring))
            if isinstance(recurring, Tensor)
            else None
        )
        hidden_edge = (
            (hidden._edge if hidden._view is None else edge_of(hidden))
            if isinstance(hidden, Tensor)
            else None
        )
        if self_edge or recurring_edge or hidden_edge:
            node = GruStepBackward0()
            result = attach(node, (self_edge, recurring_edge, hidden_edge), array, plan)
            node._saved = (
                save(input),
                save(recurring),
                save(hidden) if self_edge or recurring_edge else None,
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, recurring, hidden), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.gru_step.bind(gru_step, GruStepBackward0)


def lstm_step_backward(
    input: Tensor, recurring: Tensor, cell: Tensor, to_hidden: Tensor | None, to_cell: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The gradients of the gates' sums and of the cell state, from those of the next state."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(
            table.lstm_step_backward, (input, recurring, cell, to_hidden, to_cell)
        )
        return diverted
    plan = None
    arrays = table.lstm_step_backward.launch(input, recurring, cell, to_hidden, to_cell)
    if arrays is None:
        plan, arrays = compute(
            table.lstm_step_backward, (input, recurring, cell, to_hidden, to_cell), state
        )
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.lstm_step_backward.bind(lstm_step_backward)


class LstmStepBackward0(SavingNode):
    """The backward of `lstm_step`."""

    _op = table.lstm_step
    _sources = (("self", 0), ("recurring", 1), ("cell", 2))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        grad_next_hidden = grad[0]
        grad_next_cell = grad[1]
        if ops.first_order:
            self: Any = unpack(node, 0)
            recurring: Any = unpack(node, 1)
            cell: Any = unpack(node, 2)
            fused: Any = table._lstm_gradients(
                ops, grad_next_hidden, grad_next_cell, self, recurring, cell
            )
            return tuple(fused)
        self = unpack(node, 0)
        recurring = unpack(node, 1)
        cell = unpack(node, 2)
        return table._lstm_rule(ops, grad_next_hidden, grad_next_cell, self, recurring, cell)


def lstm_step(input: Tensor, recurring: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Return an LSTM's next hidden and cell states."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.lstm_step, (input, recurring, cell))
        return diverted
    plan = None
    arrays = table.lstm_step.launch(input, recurring, cell)
    if arrays is None:
        plan, arrays = compute(table.lstm_step, (input, recurring, cell), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        recurring_edge = (
            (recurring._edge if recurring._view is None else edge_of(recurring))
            if isinstance(recurring, Tensor)
            else None
        )
        cell_edge = (
            (cell._edge if cell._view is None else edge_of(cell))
            if isinstance(cell, Tensor)
            else None
        )
        if self_edge or recurring_edge or cell_edge:
            node = LstmStepBackward0()
            (next_hidden, next_cell) = attach_several(
                node, (self_edge, recurring_edge, cell_edge), arrays[:2], plan, (0, 1)
            )
            node._saved = (save(input), save(recurring), save(cell))
            if state.invalid or state.recorders:
                inspect_node(node, (input, recurring, cell), (next_hidden, next_cell), state)
            return (next_hidden, next_cell)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.lstm_step.bind(lstm_step, LstmStepBackward0)
