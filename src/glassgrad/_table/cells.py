"""One step of a gated cell, from the input's and the state's parts of the gates' sums.

Backward works the gates out again, so a step keeps only its operands.
"""

from __future__ import annotations

from typing import Any

from glassgrad._core.types import Array, Backend
from glassgrad._dispatch.namespaces import array_ops
from glassgrad._kernels import gates
from glassgrad._kernels.kernel import Kernel
from glassgrad._table.declare import Ops, op, sample


def _gru_changes(ops: Ops, grad: Any, self: Any, recurring: Any, hidden: Any) -> tuple[Any, ...]:
    parts = gates.split(self, 3), gates.split(recurring, 3)
    to_share, to_recurring, to_hidden = gates.gru_changes(ops, *parts, hidden, grad)
    return ops.cat(to_share, 1), ops.cat(to_recurring, 1), to_hidden


def _gru_rule(ops: Ops, grad: Any, self: Any, recurring: Any, hidden: Any) -> tuple[Any, ...]:
    if hidden is None:
        return None, None, grad * ops.sigmoid(gates.split(self + recurring, 3)[1])
    if ops.first_order:
        return tuple(ops.gru_step_backward(grad, self, recurring, hidden))
    return _gru_changes(ops, grad, self, recurring, hidden)


@op(
    None,
    kernel=Kernel("recurrent", "gru_step_backward"),
    outputs=("to_share", "to_recurring", "to_hidden"),
    form=(lambda share: share.shape, lambda share: share.shape, lambda hidden: hidden.shape),
    public=False,
    samples=[sample((2, 3), (2, 9), (2, 9), (2, 3))],
)
def gru_step_backward(
    xp: Backend, self: Array, share: Array, recurring: Array, hidden: Array
) -> tuple[Array, ...]:
    """The gradients of `gru_step`, from its result's."""
    return _gru_changes(array_ops(xp), self, share, recurring, hidden)


@op(
    "GruStepBackward0",
    kernel=Kernel("recurrent", "gru_step"),
    joint=_gru_rule,
    read_for={"hidden": ("self", "recurring")},
    differentiable=("self", "recurring", "hidden"),
    form=lambda hidden: hidden.shape,
    kept=("hidden",),
    accepts="fc",
    public=False,
    samples=[sample((2, 9), (2, 9), (2, 3))],
)
def gru_step(xp: Backend, self: Array, recurring: Array, hidden: Array) -> Array:
    """Return a GRU's next hidden state."""
    parts = gates.split(self, 3), gates.split(recurring, 3)
    result: Array = gates.gru_state(array_ops(xp), *parts, hidden)
    return result


def _lstm_changes(
    ops: Ops, to_hidden: Any, to_cell: Any, share: Any, recurring: Any, cell: Any
) -> tuple[Any, Any]:
    opened = gates.lstm_gates(ops, gates.split(share + recurring, 4))
    to_hidden, to_cell = (ops.zeros_like(cell) if x is None else x for x in (to_hidden, to_cell))
    to_sums, to_cell = gates.lstm_changes(ops, opened, cell, to_hidden, to_cell)
    return ops.cat(to_sums, 1), to_cell


def _lstm_rule(
    ops: Ops, grad_next_hidden: Any, grad_next_cell: Any, self: Any, recurring: Any, cell: Any
) -> tuple[Any, ...]:
    to_sums, to_cell = _lstm_changes(ops, grad_next_hidden, grad_next_cell, self, recurring, cell)
    return to_sums, to_sums, to_cell


def _lstm_gradients(
    ops: Ops, grad_next_hidden: Any, grad_next_cell: Any, self: Any, recurring: Any, cell: Any
) -> tuple[Any, ...]:
    to_sums, to_cell = ops.lstm_step_backward(
        self, recurring, cell, grad_next_hidden, grad_next_cell
    )
    return to_sums, to_sums, to_cell


@op(
    None,
    kernel=Kernel("recurrent", "lstm_step_backward"),
    outputs=("to_sums", "to_before"),
    form=(lambda self: self.shape, lambda cell: cell.shape),
    public=False,
    samples=[sample((2, 8), (2, 8), *[(2, 2)] * 3), sample((2, 8), (2, 8), (2, 2), None, (2, 2))],
)
def lstm_step_backward(
    xp: Backend,
    self: Array,
    recurring: Array,
    cell: Array,
    to_hidden: Array | None,
    to_cell: Array | None,
) -> tuple[Array, Array]:
    """The gradients of the gates' sums and of the cell state, from those of the next state."""
    return _lstm_changes(array_ops(xp), to_hidden, to_cell, self, recurring, cell)


@op(
    "LstmStepBackward0",
    kernel=Kernel("recurrent", "lstm_step"),
    joint=_lstm_rule,
    fused=_lstm_gradients,
    differentiable=("self", "recurring", "cell"),
    outputs=("next_hidden", "next_cell"),
    form=(lambda cell: cell.shape, lambda cell: cell.shape),
    kept=("cell",),
    accepts="fc",
    public=False,
    samples=[sample((2, 8), (2, 8), (2, 2))],
)
def lstm_step(xp: Backend, self: Array, recurring: Array, cell: Array) -> tuple[Array, Array]:
    """Return an LSTM's next hidden and cell states."""
    ops = array_ops(xp)
    return gates.lstm_state(ops, gates.lstm_gates(ops, gates.split(self + recurring, 4)), cell)
