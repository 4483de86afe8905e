"""Fused attention, and the recurrence of an LSTM layer.

Their kernels give first derivatives. The formulas beside them build a graph of ordinary ops.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glassgrad._core.dtypes import dtype
from glassgrad._core.forms import Result, as_first
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._kernels import attention, products, recurrent
from glassgrad._table.declare import MATCHING, Ops, op, sample
from glassgrad._table.shapes import IN_ROWS


def _to_scores(ops: Ops, grad: Any, result: Any) -> Any:
    return result * (grad - ops.sum(grad * result, (grad.ndim - 1,), True))


@op(
    "SafeSoftmaxBackward0",
    self=_to_scores,
    fused=lambda ops, grad, result: (ops.softmax_backward(grad, result, grad.ndim - 1, False),),
    form=IN_ROWS,
    accepts="f",
    public=False,
    samples=[sample((2, 3))],
)
def softmax_or_zeros(xp: Backend, self: Array) -> Array:
    """Return the softmax of each row, or zeros where every score is minus infinity."""
    return attention.softmax_or_zeros(self)


def attention_weights(ops: Ops, query: Any, key: Any, mask: Any, causal: bool, scale: float) -> Any:
    """How much each query attends to each key."""
    scores = (query * scale) @ key.mT
    if mask is not None:
        scores = scores + mask
    if causal:
        visible = ops.tril(ops.zeros(scores.shape[-2:], scores) == 0)
        scores = ops.where(visible, scores, -math.inf)
    return ops.softmax_or_zeros(scores)


def _attention_rule(
    ops: Ops, grad: Any, self: Any, key: Any, value: Any, mask: Any, causal: bool, scale: float
) -> tuple[Any, ...]:
    weights = attention_weights(ops, self, key, mask, causal, scale)
    if value is None:
        return None, None, weights.mT @ grad, None
    to_scores = _to_scores(ops, grad @ value.mT, weights)
    return to_scores @ key * scale, to_scores.mT @ self * scale, weights.mT @ grad, to_scores


def _features_last(tensor: Shaped) -> Shape:
    """The order of `tensor` if each vector's elements lie together in it, and otherwise rows."""
    order = as_first([tensor])
    if order[-1] != 3 and tensor.shape[3] > 1:
        return (0, 1, 2, 3)
    return (*(dim for dim in order if dim != 3), 3)


@op(
    None,
    kernel=attention.BACKWARD,
    samples=[sample((1, 2, 3, 3), (1, 2, 3, 2), (1, 2, 4, 2), (1, 2, 4, 3), None, True, 0.7)],
    outputs=("to_query", "to_key", "to_value"),
    form=(
        Result(lambda query: query.shape, layout=lambda query: _features_last(query)),
        Result(lambda key: key.shape, layout=lambda key: _features_last(key)),
        Result(lambda value: value.shape, layout=lambda value: _features_last(value)),
    ),
    public=False,
)
def attend_backward(
    xp: Backend,
    self: Array,
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    causal: bool,
    scale: float,
) -> tuple[Array, Array, Array]:
    """The gradients of `attend`, from its result's."""
    return attention.backward(self, query, key, value, mask, causal, scale)


def _same_dtype(operands: list[dtype]) -> None:
    query, key, value = operands[:3]
    if not query is key is value:
        raise RuntimeError(
            "Expected query, key, and value to have the same dtype, but got query.dtype: "
            f"{query} key.dtype: {key} and value.dtype: {value} instead."
        )


def _attention_gradients(
    ops: Ops,
    grad: Array,
    self: Array,
    key: Array,
    value: Array | None,
    mask: Array | None,
    causal: bool,
    scale: float,
    needs: Sequence[bool],
) -> tuple[Any, ...]:
    if needs[3] or value is None:
        return _attention_rule(ops, grad, self, key, value, mask, causal, scale)
    return *ops.attend_backward(grad, self, key, value, mask, causal, scale), None


@op(
    "ScaledDotProductFlashAttentionForCpuBackward0",
    kernel=attention.FORWARD,
    joint=_attention_rule,
    fused=_attention_gradients,
    read_for={"value": ("self", "key", "mask")},
    form=Result(
        lambda self, value: (*self.shape[:3], value.shape[3]),
        layout=lambda self: _features_last(self),
    ),
    differentiable=("self", "key", "value", "mask"),
    check=_same_dtype,
    accepts="f",
    public=False,
    samples=[
        sample((1, 2, 3, 2), (1, 2, 4, 2), (1, 2, 4, 3), None, causal=True, scale=0.7),
        sample((2, 1, 3, 2), (2, 1, 4, 2), (2, 1, 4, 3), (3, 4), causal=False, scale=0.7),
    ],
)
def attend(
    xp: Backend,
    self: Array,
    key: Array,
    value: Array,
    mask: Array | None,
    causal: bool,
    scale: float,
) -> Array:
    """Return softmax(scale * self @ key.mT + mask) @ value, for 4-D operands."""
    return attention.forward(self, key, value, mask, causal, scale)


def _or_zeros(ops: Ops, grads: tuple[Any, ...], likes: tuple[Any, ...]) -> Any:
    return tuple(ops.zeros(x.shape, x) if grad is None else grad for grad, x in zip(grads, likes))


def _lstm_rule(
    ops: Ops,
    grad_hiddens: Any,
    grad_last_hidden: Any,
    grad_last_cell: Any,
    self: Any,
    hidden: Any,
    cell: Any,
    weight: Any,
    hiddens: Any,
) -> tuple[Any, ...]:
    grads = (grad_hiddens, grad_last_hidden, grad_last_cell)
    grad, to_hidden, to_cell = _or_zeros(ops, grads, (hiddens, hidden, cell))
    steps, batch, size = hiddens.shape
    before = ops.cat([hidden[None], hiddens[:-1]], 0)
    sums = (self + before @ weight.mT).reshape((steps, batch, 4, size))
    admit, keep, show = (ops.sigmoid(sums[:, :, gate]) for gate in (0, 1, 3))
    candidate, cells = ops.tanh(sums[:, :, 2]), [cell]
    for t in range(steps):
        cells.append(keep[t] * cells[t] + admit[t] * candidate[t])
    changes = []
    for t in reversed(range(steps)):
        squashed, to_hidden = ops.tanh(cells[t + 1]), to_hidden + grad[t]
        to_cell = to_cell + ops.tanh_backward(to_hidden * show[t], squashed)
        to_gates = [
            ops.sigmoid_backward(to_cell * candidate[t], admit[t]),
            ops.sigmoid_backward(to_cell * cells[t], keep[t]),
            ops.tanh_backward(to_cell * admit[t], candidate[t]),
            ops.sigmoid_backward(to_hidden * squashed, show[t]),
        ]
        changes.append(ops.cat(to_gates, 1))
        to_hidden, to_cell = changes[-1] @ weight, to_cell * keep[t]
    to_sums = ops.cat(changes[::-1], 0)
    to_weight = to_sums.mT @ before.reshape((steps * batch, size))
    return to_sums.reshape(self.shape), to_hidden, to_cell, to_weight


def _lstm_gradients(
    ops: Ops,
    grad_hiddens: Array | None,
    grad_last_hidden: Array | None,
    grad_last_cell: Array | None,
    hidden: Array,
    cell: Array,
    weight: Array,
    hiddens: Array,
    cells: Array,
    gates: Array,
    needs: Sequence[bool],
) -> Any:
    grads = _or_zeros(ops, (grad_hiddens, grad_last_hidden, grad_last_cell), (cells, hidden, cell))
    return ops.lstm_backward(*grads, hidden, cell, weight, hiddens, cells, gates, needs[3])


@op(
    None,
    kernel=recurrent.BACKWARD,
    samples=[sample((3, 1, 2), *[(1, 2)] * 4, (8, 2), (3, 1, 2), (3, 1, 2), (3, 1, 8), True)],
    outputs=("to_sums", "to_hidden", "to_cell", "to_weight"),
    form=(
        lambda gates: gates.shape,
        lambda hidden: hidden.shape,
        lambda cell: cell.shape,
        lambda weight, with_weight: weight.shape if with_weight else None,
    ),
    public=False,
)
def lstm_backward(
    xp: Backend,
    self: Array,
    last_hidden: Array,
    last_cell: Array,
    hidden: Array,
    cell: Array,
    weight: Array,
    hiddens: Array,
    cells: Array,
    gates: Array,
    with_weight: bool,
) -> tuple[Any, ...]:
    """The gradients of `lstm_steps`, from those of its three results."""
    grads = (self, last_hidden, last_cell)
    to_sums, to_hidden, to_cell = recurrent.lstm_steps_backward(grads, gates, cells, cell, weight)
    to_weight = None
    if with_weight:
        count = (len(cells) - 1) * len(cell)
        to_weight = products.matmul(to_sums[0].T, hidden)
        if count:
            later = to_sums[1:].reshape(count, -1).T
            to_weight += products.matmul(later, hiddens[:-1].reshape(count, -1))
    return to_sums, to_hidden, to_cell, to_weight


def _each_state(self: Shaped, cell: Shaped) -> Shape:
    return (self.shape[0], *cell.shape)


@op(
    "LstmStepsBackward0",
    kernel=recurrent.FORWARD,
    joint=_lstm_rule,
    fused=_lstm_gradients,
    form=(_each_state, *[lambda cell: cell.shape] * 2, _each_state, IN_ROWS),
    differentiable=("self", "hidden", "cell", "weight"),
    outputs=("hiddens", "last_hidden", "last_cell"),
    aux=("cells", "gates"),
    kept=("self", "hiddens"),
    promote=MATCHING,
    accepts="fc",
    public=False,
    samples=[sample((3, 2, 8), (2, 2), (2, 2), (8, 2)), sample((1, 1, 4), (1, 1), (1, 1), (4, 1))],
)
def lstm_steps(
    xp: Backend, self: Array, hidden: Array, cell: Array, weight: Array
) -> tuple[Array, ...]:
    """Return every hidden state and the last state, from the input's shares of the gates."""
    hiddens, cells, gates = recurrent.lstm_steps(self, hidden, cell, weight)
    return hiddens, hiddens[-1].copy(), cells[-1].copy(), cells, gates
