"""Written by `python -m tools.generate` from `_table/softmax.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, wrap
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
from glassgrad._table import softmax as table


def softmax_backward(input: Tensor, output: Tensor, dim: int, logs: bool) -> Tensor:
    """The gradient of a softmax, or with `logs` of a log-softmax, from that of its `output`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(logs, Tensor):
        logs = as_number(logs)
    if state.interceptors:
        diverted: Tensor = divert(table.softmax_backward, (input, output, dim, logs))
        return diverted
    plan = None
    array = table.softmax_backward.launch(input, output, dim, logs)
    if array is None:
        plan, array = compute(table.softmax_backward, (input, output, dim, logs), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.softmax_backward.bind(softmax_backward)


class SoftmaxBackward0(SavingNode):
    """The backward of `softmax_along`."""

    _op = table.softmax_along
    _sources = (("result", -1),)
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        if ops.first_order:
            result: Any = unpack(node, 0)
            fused: Any = (ops.softmax_backward(grad, result, dim, False),)
            return tuple(fused)
        result = unpack(node, 0)
        return (result * (grad - table._total(ops, grad * result, dim)),)


def softmax_along(input: Tensor, dim: int) -> Tensor:
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.softmax_along, (input, dim))
        return diverted
    plan = None
    array = table.softmax_along.launch(input, dim)
    if array is None:
        plan, array = compute(table.softmax_along, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = SoftmaxBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(result),)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.softmax_along.bind(softmax_along, SoftmaxBackward0)


class LogSoftmaxBackward0(SavingNode):
    """The backward of `log_softmax_along`."""

    _op = table.log_softmax_along
    _sources = (("result", -1),)
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        if ops.first_order:
            result: Any = unpack(node, 0)
            fused: Any = (ops.softmax_backward(grad, result, dim, True),)
            return tuple(fused)
        result = unpack(node, 0)
        return (grad - ops.exp(result) * table._total(ops, grad, dim),)


def log_softmax_along(input: Tensor, dim: int) -> Tensor:
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.log_softmax_along, (input, dim))
        return diverted
    plan = None
    array = table.log_softmax_along.launch(input, dim)
    if array is None:
        plan, array = compute(table.log_softmax_along, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LogSoftmaxBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(result),)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.log_softmax_along.bind(log_softmax_along, LogSoftmaxBackward0)


class NllLossBackwardBackward0(SavingNode):
    """The backward of `spread_to_classes`."""

    _op = table.spread_to_classes
    _sources = (("classes", None),)
    _argument_names = ("shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (shape,) = node._args
        classes: Any = unpack(node, 0)
        return (ops.own_class_scores(grad, classes),)


def spread_to_classes(input: Tensor, classes: Tensor, shape: Shape) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.spread_to_classes, (input, classes, shape))
        return diverted
    plan = None
    array = table.spread_to_classes.launch(input, classes, shape)
    if array is None:
        plan, array = compute(table.spread_to_classes, (input, classes, shape), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NllLossBackwardBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(classes),)
            node._args = (shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, classes, shape), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.spread_to_classes.bind(spread_to_classes, NllLossBackwardBackward0)


class NllLossBackwardBackwardBackward0(SavingNode):
    """The backward of `own_class_scores`."""

    _op = table.own_class_scores
    _sources = (("classes", None),)
    _argument_names = ("self_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        classes: Any = unpack(node, 0)
        return (ops.spread_to_classes(grad, classes, self_shape),)


def own_class_scores(input: Tensor, classes: Tensor) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.own_class_scores, (input, classes))
        return diverted
    plan = None
    array = table.own_class_scores.launch(input, classes)
    if array is None:
        plan, array = compute(table.own_class_scores, (input, classes), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NllLossBackwardBackwardBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(classes),)
            node._args = (input._array.shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, classes), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.own_class_scores.bind(own_class_scores, NllLossBackwardBackwardBackward0)


def nll_loss_backward(input: Tensor, slopes: Tensor, classes: Tensor, shape: Shape) -> Tensor:
    """The gradient of scores of this shape, from that of their loss."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.nll_loss_backward, (input, slopes, classes, shape))
        return diverted
    plan = None
    array = table.nll_loss_backward.launch(input, slopes, classes, shape)
    if array is None:
        plan, array = compute(table.nll_loss_backward, (input, slopes, classes, shape), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.nll_loss_backward.bind(nll_loss_backward)


class NllLossBackward0(SavingNode):
    """The backward of `nll_loss`."""

    _op = table.nll_loss
    _sources = (("classes", None), ("slopes", None))
    _argument_names = ("reduction", "ignore_index", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction, ignore_index, self_shape) = node._args
        if ops.first_order:
            classes: Any = unpack(node, 0)
            slopes: Any = unpack(node, 1)
            fused: Any = (ops.nll_loss_backward(grad, slopes, classes, self_shape),)
            return tuple(fused)
        classes = unpack(node, 0)
        slopes = unpack(node, 1)
        return (table._nll_loss_grad(ops, grad, classes, slopes, self_shape),)


def nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, ignore_index: int
) -> tuple[Tensor, Tensor, Tensor]:
    state = local.state
    if isinstance(ignore_index, Tensor):
        ignore_index = as_number(ignore_index)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.nll_loss, (input, target, weight, reduction, ignore_index)
        )
        return diverted
    plan = None
    arrays = table.nll_loss.launch(input, target, weight, reduction, ignore_index)
    if arrays is None:
        plan, arrays = compute(
            table.nll_loss, (input, target, weight, reduction, ignore_index), state
        )
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NllLossBackward0()
            result = attach(node, (self_edge,), arrays[0], plan)
            classes = wrap(arrays[1])
            slopes = wrap(arrays[2])
            node._saved = (save(classes), save(slopes))
            node._args = (reduction, ignore_index, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, weight, reduction, ignore_index), result, state)
            return (result, classes, slopes)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.nll_loss.bind(nll_loss, NllLossBackward0)


class NllLoss2DBackward0(SavingNode):
    """The backward of `spatial_nll_loss`."""

    _op = table.spatial_nll_loss
    _sources = (("classes", None), ("slopes", None))
    _argument_names = ("reduction", "ignore_index", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction, ignore_index, self_shape) = node._args
        if ops.first_order:
            classes: Any = unpack(node, 0)
            slopes: Any = unpack(node, 1)
            fused: Any = (ops.nll_loss_backward(grad, slopes, classes, self_shape),)
            return tuple(fused)
        classes = unpack(node, 0)
        slopes = unpack(node, 1)
        return (table._nll_loss_grad(ops, grad, classes, slopes, self_shape),)


def spatial_nll_loss(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, ignore_index: int
) -> tuple[Tensor, Tensor, Tensor]:
    state = local.state
    if isinstance(ignore_index, Tensor):
        ignore_index = as_number(ignore_index)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.spatial_nll_loss, (input, target, weight, reduction, ignore_index)
        )
        return diverted
    plan = None
    arrays = table.spatial_nll_loss.launch(input, target, weight, reduction, ignore_index)
    if arrays is None:
        plan, arrays = compute(
            table.spatial_nll_loss, (input, target, weight, reduction, ignore_index), state
        )
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NllLoss2DBackward0()
            result = attach(node, (self_edge,), arrays[0], plan)
            classes = wrap(arrays[1])
            slopes = wrap(arrays[2])
            node._saved = (save(classes), save(slopes))
            node._args = (reduction, ignore_index, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, weight, reduction, ignore_index), result, state)
            return (result, classes, slopes)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.spatial_nll_loss.bind(spatial_nll_loss, NllLoss2DBackward0)


def cross_entropy_backward(
    input: Tensor, grad: Tensor, slopes: Tensor, classes: Tensor, tops: Tensor, totals: Tensor
) -> Tensor:
    """The gradient of the logits `self`, from that of their loss."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(
            table.cross_entropy_backward, (input, grad, slopes, classes, tops, totals)
        )
        return diverted
    plan = None
    array = table.cross_entropy_backward.launch(input, grad, slopes, classes, tops, totals)
    if array is None:
        plan, array = compute(
            table.cross_entropy_backward, (input, grad, slopes, classes, tops, totals), state
        )
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.cross_entropy_backward.bind(cross_entropy_backward)


class NllLossBackward0_of_fused_cross_entropy(SavingNode):
    """The backward of `fused_cross_entropy`."""

    _op = table.fused_cross_entropy
    _sources = (("self", 0), ("classes", None), ("slopes", None), ("tops", None), ("totals", None))
    _argument_names = ("reduction", "ignore_index")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction, ignore_index) = node._args
        if ops.first_order:
            self: Any = unpack(node, 0)
            classes: Any = unpack(node, 1)
            slopes: Any = unpack(node, 2)
            tops: Any = unpack(node, 3)
            totals: Any = unpack(node, 4)
            fused: Any = table._cross_entropy_fused(ops, grad, self, classes, slopes, tops, totals)
            return tuple(fused)
        self = unpack(node, 0)
        classes = unpack(node, 1)
        slopes = unpack(node, 2)
        return (table._cross_entropy_grad(ops, grad, self, classes, slopes),)


NllLossBackward0_of_fused_cross_entropy.__name__ = "NllLossBackward0"


def fused_cross_entropy(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: str, ignore_index: int
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """For a matrix of logits. It stores no log-probabilities, and no gradient of them."""
    state = local.state
    if isinstance(ignore_index, Tensor):
        ignore_index = as_number(ignore_index)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor, Tensor, Tensor] = divert(
            table.fused_cross_entropy, (input, target, weight, reduction, ignore_index)
        )
        return diverted
    plan = None
    arrays = table.fused_cross_entropy.launch(input, target, weight, reduction, ignore_index)
    if arrays is None:
        plan, arrays = compute(
            table.fused_cross_entropy, (input, target, weight, reduction, ignore_index), state
        )
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NllLossBackward0_of_fused_cross_entropy()
            result = attach(node, (self_edge,), arrays[0], plan)
            classes = wrap(arrays[1])
            slopes = wrap(arrays[2])
            tops = wrap(arrays[3])
            totals = wrap(arrays[4])
            node._saved = (save(input), save(classes), save(slopes), save(tops), save(totals))
            node._args = (reduction, ignore_index)
            if state.invalid or state.recorders:
                inspect_node(node, (input, target, weight, reduction, ignore_index), result, state)
            return (result, classes, slopes, tops, totals)
    results: tuple[Tensor, Tensor, Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.fused_cross_entropy.bind(fused_cross_entropy, NllLossBackward0_of_fused_cross_entropy)


def mse_loss_backward(
    input: Tensor | Number, target: Tensor | Number, grad: Tensor | Number, scale: float
) -> Tensor:
    state = local.state
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if state.interceptors:
        diverted: Tensor = divert(table.mse_loss_backward, (input, target, grad, scale))
        return diverted
    plan = None
    array = table.mse_loss_backward.launch(input, target, grad, scale)
    if array is None:
        plan, array = compute(table.mse_loss_backward, (input, target, grad, scale), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.mse_loss_backward.bind(mse_loss_backward)


class MseLossBackward0(SavingNode):
    """The backward of `mse_loss`."""

    _op = table.mse_loss
    _sources = (("self", 0), ("target", 1))
    _argument_names = ("reduction",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (reduction,) = node._args
        self: Any = unpack(node, 0)
        target: Any = unpack(node, 1)
        to_self = (table._mse_grad(ops, grad, self, target, reduction)) if wanted[0] else None
        to_target = (table._mse_grad(ops, grad, target, self, reduction)) if wanted[1] else None
        return to_self, to_target


def mse_loss(input: Tensor, target: Tensor, reduction: str) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.mse_loss, (input, target, reduction))
        return diverted
    plan = None
    array = table.mse_loss.launch(input, target, reduction)
    if array is None:
        plan, array = compute(table.mse_loss, (input, target, reduction), state)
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
            node = MseLossBackward0()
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


table.mse_loss.bind(mse_loss, MseLossBackward0)
