"""Written by `python -m tools.generate` from `_table/losses.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number, Shape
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
from glassgrad._table import losses as table


def huber_loss_backward(
    input: Tensor | Number,
    target: Tensor | Number,
    grad: Tensor | Number,
    scale: float,
    delta: float,
) -> Tensor:
    state = local.state
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if isinstance(delta, Tensor):
        delta = as_number(delta)
    if state.interceptors:
        diverted: Tensor = divert(table.huber_loss_backward, (input, target, grad, scale, delta))
        return diverted
    plan = None
    array = table.huber_loss_backward.launch(input, target, grad, scale, delta)
    if array is None:
        plan, array = compute(table.huber_loss_backward, (input, target, grad, scale, delta), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.huber_loss_backward.bind(huber_loss_backward)


class HuberLossBackward0(SavingNode):
    """The backward of `huber_loss`."""

    _op = table.huber_loss
    _sources = (("self", 0), ("target", 1))
    _argument_names = ("reduction", "delta")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction, delta) = node._args
        self: Any = unpack(node, 0)
        target: Any = unpack(node, 1)
        to_self = (
            (table._huber_grad(ops, grad, self, target, reduction, delta)) if wanted[0] else None
        )
        to_target = (
            (table._huber_grad(ops, grad, target, self, reduction, delta)) if wanted[1] else None
        )
        return to_self, to_target


def huber_loss(input: Tensor, target: Tensor, reduction: str, delta: float) -> Tensor:
    """Half the squared error, continued linearly beyond `delta`."""
    state = local.state
    if isinstance(delta, Tensor):
        delta = as_number(delta)
    if state.interceptors:
        diverted: Tensor = divert(table.huber_loss, (input, target, reduction, delta))
        return diverted
    plan = None
    array = table.huber_loss.launch(input, target, reduction, delta)
    if array is None:
        plan, array = compute(table.huber_loss, (input, target, reduction, delta), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        target_edge = (
            (target._edge if target._view is None else edge_of(target))
            if isinstance(target, Tensor)
            else None
        )
        if self_edge or target_edge:
            node = HuberLossBackward0()
            result = attach(node, (self_edge, target_edge), array, plan)
            node._saved = (save(input), save(target))
            node._args = (reduction, delta)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, reduction, delta), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.huber_loss.bind(huber_loss, HuberLossBackward0)


class SmoothL1LossBackward0(SavingNode):
    """The backward of `smooth_l1_loss`."""

    _op = table.smooth_l1_loss
    _sources = (("self", 0), ("target", 1))
    _argument_names = ("reduction", "beta")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction, beta) = node._args
        self: Any = unpack(node, 0)
        target: Any = unpack(node, 1)
        to_self = (
            (table._huber_grad(ops, grad, self, target, reduction, beta, 1 / beta))
            if wanted[0]
            else None
        )
        to_target = (
            (table._huber_grad(ops, grad, target, self, reduction, beta, 1 / beta))
            if wanted[1]
            else None
        )
        return to_self, to_target


def smooth_l1_loss(input: Tensor, target: Tensor, reduction: str, beta: float) -> Tensor:
    """The Huber loss divided by `beta`, so that its outer slope is one."""
    state = local.state
    if isinstance(beta, Tensor):
        beta = as_number(beta)
    if state.interceptors:
        diverted: Tensor = divert(table.smooth_l1_loss, (input, target, reduction, beta))
        return diverted
    plan = None
    array = table.smooth_l1_loss.launch(input, target, reduction, beta)
    if array is None:
        plan, array = compute(table.smooth_l1_loss, (input, target, reduction, beta), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        target_edge = (
            (target._edge if target._view is None else edge_of(target))
            if isinstance(target, Tensor)
            else None
        )
        if self_edge or target_edge:
            node = SmoothL1LossBackward0()
            result = attach(node, (self_edge, target_edge), array, plan)
            node._saved = (save(input), save(target))
            node._args = (reduction, beta)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, reduction, beta), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.smooth_l1_loss.bind(smooth_l1_loss, SmoothL1LossBackward0)


class SoftMarginLossBackward0(SavingNode):
    """The backward of `soft_margin_loss`."""

    _op = table.soft_margin_loss
    _sources = (("self", 0), ("target", 1))
    _argument_names = ("reduction",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction,) = node._args
        self: Any = unpack(node, 0)
        target: Any = unpack(node, 1)
        to_self = (
            (table._chain(grad, -target * ops.sigmoid(-self * target), reduction))
            if wanted[0]
            else None
        )
        to_target = (
            (table._chain(grad, -self * ops.sigmoid(-self * target), reduction))
            if wanted[1]
            else None
        )
        return to_self, to_target


def soft_margin_loss(input: Tensor, target: Tensor, reduction: str) -> Tensor:
    """log(1 + exp(-target · self))."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.soft_margin_loss, (input, target, reduction))
        return diverted
    plan = None
    array = table.soft_margin_loss.launch(input, target, reduction)
    if array is None:
        plan, array = compute(table.soft_margin_loss, (input, target, reduction), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        target_edge = (
            (target._edge if target._view is None else edge_of(target))
            if isinstance(target, Tensor)
            else None
        )
        if self_edge or target_edge:
            node = SoftMarginLossBackward0()
            result = attach(node, (self_edge, target_edge), array, plan)
            node._saved = (save(input), save(target))
            node._args = (reduction,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, reduction), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.soft_margin_loss.bind(soft_margin_loss, SoftMarginLossBackward0)


def binary_cross_entropy_backward(
    input: Tensor | Number, target: Tensor | Number, grad: Tensor | Number, scale: float
) -> Tensor:
    state = local.state
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if state.interceptors:
        diverted: Tensor = divert(table.binary_cross_entropy_backward, (input, target, grad, scale))
        return diverted
    plan = None
    array = table.binary_cross_entropy_backward.launch(input, target, grad, scale)
    if array is None:
        plan, array = compute(
            table.binary_cross_entropy_backward, (input, target, grad, scale), state
        )
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.binary_cross_entropy_backward.bind(binary_cross_entropy_backward)


class BinaryCrossEntropyBackward0(SavingNode):
    """The backward of `binary_cross_entropy`."""

    _op = table.binary_cross_entropy
    _sources = (("self", 0), ("target", 1), ("weight", None))
    _argument_names = ("reduction",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction,) = node._args
        self: Any = unpack(node, 0)
        target: Any = unpack(node, 1) if wanted[0] else None
        weight: Any = unpack(node, 2)
        to_self = (
            (table._probability_grad(ops, grad, self, target, weight, reduction))
            if wanted[0]
            else None
        )
        to_target = (
            (table._probability_target_grad(ops, grad, self, weight, reduction))
            if wanted[1]
            else None
        )
        return to_self, to_target


def binary_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str
) -> Tensor:
    """-target · log(self) - (1 - target) · log(1 - self)."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.binary_cross_entropy, (input, target, weight, reduction))
        return diverted
    plan = None
    array = table.binary_cross_entropy.launch(input, target, weight, reduction)
    if array is None:
        plan, array = compute(table.binary_cross_entropy, (input, target, weight, reduction), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        target_edge = (
            (target._edge if target._view is None else edge_of(target))
            if isinstance(target, Tensor)
            else None
        )
        if self_edge or target_edge:
            node = BinaryCrossEntropyBackward0()
            result = attach(node, (self_edge, target_edge), array, plan)
            node._saved = (save(input), save(target) if self_edge else None, save(weight))
            node._args = (reduction,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, weight, reduction), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.binary_cross_entropy.bind(binary_cross_entropy, BinaryCrossEntropyBackward0)


def logit_loss_backward(
    input: Tensor | Number, target: Tensor | Number, grad: Tensor | Number, scale: float
) -> Tensor:
    state = local.state
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if state.interceptors:
        diverted: Tensor = divert(table.logit_loss_backward, (input, target, grad, scale))
        return diverted
    plan = None
    array = table.logit_loss_backward.launch(input, target, grad, scale)
    if array is None:
        plan, array = compute(table.logit_loss_backward, (input, target, grad, scale), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.logit_loss_backward.bind(logit_loss_backward)


class BinaryCrossEntropyWithLogitsBackward0(SavingNode):
    """The backward of `binary_cross_entropy_with_logits`."""

    _op = table.binary_cross_entropy_with_logits
    _sources = (("self", 0), ("target", 1), ("weight", None), ("pos_weight", None))
    _argument_names = ("reduction",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction,) = node._args
        self: Any = unpack(node, 0)
        target: Any = unpack(node, 1) if wanted[0] else None
        weight: Any = unpack(node, 2)
        pos_weight: Any = unpack(node, 3)
        to_self = (
            (table._logit_grad(ops, grad, self, target, weight, pos_weight, reduction))
            if wanted[0]
            else None
        )
        to_target = (
            (table._logit_target_grad(ops, grad, self, weight, pos_weight, reduction))
            if wanted[1]
            else None
        )
        return to_self, to_target


def binary_cross_entropy_with_logits(
    input: Tensor, target: Tensor, weight: Tensor | None, pos_weight: Tensor | None, reduction: str
) -> Tensor:
    """The binary cross-entropy of sigmoid(self), with the positive term times `pos_weight`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(
            table.binary_cross_entropy_with_logits, (input, target, weight, pos_weight, reduction)
        )
        return diverted
    plan = None
    array = table.binary_cross_entropy_with_logits.launch(
        input, target, weight, pos_weight, reduction
    )
    if array is None:
        plan, array = compute(
            table.binary_cross_entropy_with_logits,
            (input, target, weight, pos_weight, reduction),
            state,
        )
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        target_edge = (
            (target._edge if target._view is None else edge_of(target))
            if isinstance(target, Tensor)
            else None
        )
        if self_edge or target_edge:
            node = BinaryCrossEntropyWithLogitsBackward0()
            result = attach(node, (self_edge, target_edge), array, plan)
            node._saved = (
                save(input),
                save(target) if self_edge else None,
                save(weight),
                save(pos_weight),
            )
            node._args = (reduction,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, weight, pos_weight, reduction), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.binary_cross_entropy_with_logits.bind(
    binary_cross_entropy_with_logits, BinaryCrossEntropyWithLogitsBackward0
)


def ctc_terms(
    input: Tensor,
    labels: Sequence[Tensor],
    lengths: Shape,
    blank: int,
    zero_infinity: bool,
    with_slopes: bool,
) -> tuple[Tensor, Tensor]:
    """The CTC loss of each sequence, and its slope by each score: the negated posterior."""
    state = local.state
    if isinstance(blank, Tensor):
        blank = as_number(blank)
    if isinstance(zero_infinity, Tensor):
        zero_infinity = as_number(zero_infinity)
    if isinstance(with_slopes, Tensor):
        with_slopes = as_number(with_slopes)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(
            table.ctc_terms, (input, labels, lengths, blank, zero_infinity, with_slopes)
        )
        return diverted
    plan = None
    arrays = table.ctc_terms.launch(input, labels, lengths, blank, zero_infinity, with_slopes)
    if arrays is None:
        plan, arrays = compute(
            table.ctc_terms, (input, labels, lengths, blank, zero_infinity, with_slopes), state
        )
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.ctc_terms.bind(ctc_terms)
