"""Written by `python -m tools.generate` from `_table/sequences.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, wrap
from glassgrad._dispatch.arguments import as_number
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
from glassgrad._table import sequences as table


class SafeSoftmaxBackward0(SavingNode):
    """The backward of `softmax_or_zeros`."""

    _op = table.softmax_or_zeros
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops.first_order:
            result: Any = unpack(node, 0)
            fused: Any = (ops.softmax_backward(grad, result, grad.ndim - 1, False),)
            return tuple(fused)
        result = unpack(node, 0)
        return (table._to_scores(ops, grad, result),)


def softmax_or_zeros(input: Tensor) -> Tensor:
    """Return the softmax of each row, or zeros where every score is minus infinity."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.softmax_or_zeros, (input,))
        return diverted
    plan = None
    array = table.softmax_or_zeros.launch(input)
    if array is None:
        plan, array = compute(table.softmax_or_zeros, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = SafeSoftmaxBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(result),)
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


table.softmax_or_zeros.bind(softmax_or_zeros, SafeSoftmaxBackward0)


def attend_backward(
    input: Tensor,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    causal: bool,
    scale: float,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of `attend`, from its result's."""
    state = local.state
    if isinstance(causal, Tensor):
        causal = as_number(causal)
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.attend_backward, (input, query, key, value, mask, causal, scale)
        )
        return diverted
    plan = None
    arrays = table.attend_backward.launch(input, query, key, value, mask, causal, scale)
    if arrays is None:
        plan, arrays = compute(
            table.attend_backward, (input, query, key, value, mask, causal, scale), state
        )
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.attend_backward.bind(attend_backward)


class ScaledDotProductFlashAttentionForCpuBackward0(SavingNode):
    """The backward of `attend`."""

    _op = table.attend
    _sources = (("self", 0), ("key", 1), ("value", 2), ("mask", 3))
    _argument_names = ("causal", "scale")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (causal, scale) = node._args
        if ops.first_order:
            needs = [edge is not None for edge in wanted]
            self: Any = unpack(node, 0)
            key: Any = unpack(node, 1)
            value: Any = unpack(node, 2) if wanted[0] or wanted[1] or wanted[3] else None
            mask: Any = unpack(node, 3)
            fused: Any = table._attention_gradients(
                ops, grad, self, key, value, mask, causal, scale, needs
            )
            return tuple(fused)
        self = unpack(node, 0)
        key = unpack(node, 1)
        value = unpack(node, 2) if wanted[0] or wanted[1] or wanted[3] else None
        mask = unpack(node, 3)
        return table._attention_rule(ops, grad, self, key, value, mask, causal, scale)


def attend(
    input: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, causal: bool, scale: float
) -> Tensor:
    """Return softmax(scale * self @ key.mT + mask) @ value, for 4-D operands."""
    state = local.state
    if isinstance(causal, Tensor):
        causal = as_number(causal)
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if state.interceptors:
        diverted: Tensor = divert(table.attend, (input, key, value, mask, causal, scale))
        return diverted
    plan = None
    array = table.attend.launch(input, key, value, mask, causal, scale)
    if array is None:
        plan, array = compute(table.attend, (input, key, value, mask, causal, scale), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        key_edge = (
            (key._edge if key._view is None else edge_of(key)) if isinstance(key, Tensor) else None
        )
        value_edge = (
            (value._edge if value._view is None else edge_of(value))
            if isinstance(value, Tensor)
            else None
        )
        mask_edge = (
            (mask._edge if mask._view is None else edge_of(mask))
            if isinstance(mask, Tensor)
            else None
        )
        if self_edge or key_edge or value_edge or mask_edge:
            node = ScaledDotProductFlashAttentionForCpuBackward0()
            result = attach(node, (self_edge, key_edge, value_edge, mask_edge), array, plan)
            node._saved = (
                save(input),
                save(key),
                save(value) if self_edge or key_edge or mask_edge else None,
                save(mask),
            )
            node._args = (causal, scale)
            if state.invalid or state.recorders:
                inspect_node(node, (input, key, value, mask, causal, scale), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.attend.bind(attend, ScaledDotProductFlashAttentionForCpuBackward0)


def lstm_backward(
    input: Tensor,
    last_hidden: Tensor,
    last_cell: Tensor,
    hidden: Tensor,
    cell: Tensor,
    weight: Tensor,
    hiddens: Tensor,
    cells: Tensor,
    gates: Tensor,
    with_weight: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The gradients of `lstm_steps`, from those of its three results."""
    state = local.state
    if isinstance(with_weight, Tensor):
        with_weight = as_number(with_weight)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor, Tensor] = divert(
            table.lstm_backward,
            (
                input,
                last_hidden,
                last_cell,
                hidden,
                cell,
                weight,
                hiddens,
                cells,
                gates,
                with_weight,
            ),
        )
        return diverted
    plan = None
    arrays = table.lstm_backward.launch(
        input, last_hidden, last_cell, hidden, cell, weight, hiddens, cells, gates, with_weight
    )
    if arrays is None:
        plan, arrays = compute(
            table.lstm_backward,
            (
                input,
                last_hidden,
                last_cell,
                hidden,
                cell,
                weight,
                hiddens,
                cells,
                gates,
                with_weight,
            ),
            state,
        )
    results: tuple[Tensor, Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.lstm_backward.bind(lstm_backward)


class LstmStepsBackward0(SavingNode):
    """The backward of `lstm_steps`."""

    _op = table.lstm_steps
    _sources = (
        ("self", 0),
        ("hidden", 1),
        ("cell", 2),
        ("weight", 3),
        ("hiddens", -1),
        ("cells", None),
        ("gates", None),
    )

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        grad_hiddens = grad[0]
        grad_last_hidden = grad[1]
        grad_last_cell = grad[2]
        if ops.first_order:
            needs = [edge is not None for edge in wanted]
            hidden: Any = unpack(node, 1)
            cell: Any = unpack(node, 2)
            weight: Any = unpack(node, 3)
            hiddens: Any = unpack(node, 4)
            cells: Any = unpack(node, 5)
            gates: Any = unpack(node, 6)
            fused: Any = table._lstm_gradients(
                ops,
                grad_hiddens,
                grad_last_hidden,
                grad_last_cell,
                hidden,
                cell,
                weight,
                hiddens,
                cells,
                gates,
                needs,
            )
            return tuple(fused)
        self: Any = unpack(node, 0)
        hidden = unpack(node, 1)
        cell = unpack(node, 2)
        weight = unpack(node, 3)
        hiddens = unpack(node, 4)
        return table._lstm_rule(
            ops, grad_hiddens, grad_last_hidden, grad_last_cell, self, hidden, cell, weight, hiddens
        )


def lstm_steps(
    input: Tensor, hidden: Tensor, cell: Tensor, weight: Tensor
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """Return every hidden state and the last state, from the input's shares of the gates."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor, Tensor, Tensor] = divert(
            table.lstm_steps, (input, hidden, cell, weight)
        )
        return diverted
    plan = None
    arrays = table.lstm_steps.launch(input, hidden, cell, weight)
    if arrays is None:
        plan, arrays = compute(table.lstm_steps, (input, hidden, cell, weight), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        hidden_edge = (
            (hidden._edge if hidden._view is None else edge_of(hidden))
            if isinstance(hidden, Tensor)
            else None
        )
        cell_edge = (
            (cell._edge if cell._view is None else edge_of(cell))
            if isinstance(cell, Tensor)
            else None
        )
        weight_edge = (
            (weight._edge if weight._view is None else edge_of(weight))
            if isinstance(weight, Tensor)
            else None
        )
        if self_edge or hidden_edge or cell_edge or weight_edge:
            node = LstmStepsBackward0()
            (hiddens, last_hidden, last_cell) = attach_several(
                node, (self_edge, hidden_edge, cell_edge, weight_edge), arrays[:3], plan, (0, 1, 2)
            )
            cells = wrap(arrays[3])
            gates = wrap(arrays[4])
            node._saved = (
                save(input),
                save(hidden),
                save(cell),
                save(weight),
                save(hiddens),
                save(cells),
                save(gates),
            )
            if state.invalid or state.recorders:
                inspect_node(
                    node, (input, hidden, cell, weight), (hiddens, last_hidden, last_cell), state
                )
            return (hiddens, last_hidden, last_cell, cells, gates)
    results: tuple[Tensor, Tensor, Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.lstm_steps.bind(lstm_steps, LstmStepsBackward0)
