"""Written by `python -m tools.generate` from `_table/normalization.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, wrap
from glassgrad._core.types import Shape
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
    wrap_all,
)
from glassgrad._dispatch.writing import overwrite
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._kernels.normalization import BY_BATCH
from glassgrad._table import normalization as table


def layer_norm_backward(
    input: Tensor,
    given: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    normalized_shape: Shape,
    eps: float,
    centered: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of layer or RMS normalization of `given`, from the result's."""
    state = local.state
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if isinstance(centered, Tensor):
        centered = as_number(centered)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.layer_norm_backward,
            (input, given, weight, mean, variance, normalized_shape, eps, centered),
        )
        return diverted
    plan = None
    arrays = table.layer_norm_backward.launch(
        input, given, weight, mean, variance, normalized_shape, eps, centered
    )
    if arrays is None:
        plan, arrays = compute(
            table.layer_norm_backward,
            (input, given, weight, mean, variance, normalized_shape, eps, centered),
            state,
        )
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.layer_norm_backward.bind(layer_norm_backward)


class NativeLayerNormBackward0(SavingNode):
    """The backward of `normalize_layer`."""

    _op = table.normalize_layer
    _sources = (("self", 0), ("weight", 1), ("mean", None), ("variance", None))
    _argument_names = ("normalized_shape", "eps")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (normalized_shape, eps) = node._args
        if ops.first_order:
            self: Any = unpack(node, 0) if wanted[0] or wanted[1] else None
            weight: Any = unpack(node, 1) if wanted[0] else None
            mean: Any = unpack(node, 2) if wanted[0] or wanted[1] else None
            variance: Any = unpack(node, 3) if wanted[0] or wanted[1] else None
            fused: Any = table._layer_norm_fused(
                ops, grad, self, weight, mean, variance, normalized_shape, eps
            )
            return tuple(fused)
        self = unpack(node, 0) if wanted[0] or wanted[1] else None
        weight = unpack(node, 1) if wanted[0] else None
        return table._layer_norm_grads(ops, grad, self, weight, normalized_shape, eps)


def normalize_layer(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, normalized_shape: Shape, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    state = local.state
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.normalize_layer, (input, weight, bias, normalized_shape, eps)
        )
        return diverted
    plan = None
    arrays = table.normalize_layer.launch(input, weight, bias, normalized_shape, eps)
    if arrays is None:
        plan, arrays = compute(
            table.normalize_layer, (input, weight, bias, normalized_shape, eps), state
        )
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
        bias_edge = (
            (bias._edge if bias._view is None else edge_of(bias))
            if isinstance(bias, Tensor)
            else None
        )
        if self_edge or weight_edge or bias_edge:
            node = NativeLayerNormBackward0()
            result = attach(node, (self_edge, weight_edge, bias_edge), arrays[0], plan)
            mean = wrap(arrays[1])
            variance = wrap(arrays[2])
            node._saved = (
                save(input) if self_edge or weight_edge else None,
                save(weight) if self_edge else None,
                save(mean) if self_edge or weight_edge else None,
                save(variance) if self_edge or weight_edge else None,
            )
            node._args = (normalized_shape, eps)
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight, bias, normalized_shape, eps), result, state)
            return (result, mean, variance)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.normalize_layer.bind(normalize_layer, NativeLayerNormBackward0)


class FusedRmsNormBackward0(SavingNode):
    """The backward of `normalize_rms`."""

    _op = table.normalize_rms
    _sources = (("self", 0), ("weight", 1), ("zeros", None), ("squares", None))
    _argument_names = ("normalized_shape", "eps")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (normalized_shape, eps) = node._args
        if ops.first_order:
            self: Any = unpack(node, 0)
            weight: Any = unpack(node, 1) if wanted[0] else None
            zeros: Any = unpack(node, 2)
            squares: Any = unpack(node, 3)
            fused: Any = ops.layer_norm_backward(
                grad, self, weight, zeros, squares, normalized_shape, eps, False
            )[:2]
            return tuple(fused)
        self = unpack(node, 0)
        weight = unpack(node, 1) if wanted[0] else None
        return table._rms_norm_grads(ops, grad, self, weight, normalized_shape, eps)


def normalize_rms(
    input: Tensor, weight: Tensor | None, normalized_shape: Shape, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    state = local.state
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.normalize_rms, (input, weight, normalized_shape, eps)
        )
        return diverted
    plan = None
    arrays = table.normalize_rms.launch(input, weight, normalized_shape, eps)
    if arrays is None:
        plan, arrays = compute(table.normalize_rms, (input, weight, normalized_shape, eps), state)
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
            node = FusedRmsNormBackward0()
            result = attach(node, (self_edge, weight_edge), arrays[0], plan)
            zeros = wrap(arrays[1])
            squares = wrap(arrays[2])
            node._saved = (
                save(input),
                save(weight) if self_edge else None,
                save(zeros),
                save(squares),
            )
            node._args = (normalized_shape, eps)
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight, normalized_shape, eps), result, state)
            return (result, zeros, squares)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.normalize_rms.bind(normalize_rms, FusedRmsNormBackward0)


def channel_norm_backward(
    input: Tensor,
    given: Tensor,
    weight: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    groups: int,
    eps: float,
    running: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of group or batch normalization of `given`, from the result's."""
    state = local.state
    if isinstance(groups, Tensor):
        groups = as_number(groups)
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if isinstance(running, Tensor):
        running = as_number(running)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.channel_norm_backward,
            (input, given, weight, mean, variance, groups, eps, running),
        )
        return diverted
    plan = None
    arrays = table.channel_norm_backward.launch(
        input, given, weight, mean, variance, groups, eps, running
    )
    if arrays is None:
        plan, arrays = compute(
            table.channel_norm_backward,
            (input, given, weight, mean, variance, groups, eps, running),
            state,
        )
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.channel_norm_backward.bind(channel_norm_backward)


class NativeGroupNormBackward0(SavingNode):
    """The backward of `normalize_groups`."""

    _op = table.normalize_groups
    _sources = (("self", 0), ("weight", 1), ("mean", None), ("variance", None))
    _argument_names = ("groups", "eps")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (groups, eps) = node._args
        if ops.first_order:
            self: Any = unpack(node, 0) if wanted[0] or wanted[1] else None
            weight: Any = unpack(node, 1) if wanted[0] else None
            mean: Any = unpack(node, 2) if wanted[0] or wanted[1] else None
            variance: Any = unpack(node, 3) if wanted[0] or wanted[1] else None
            fused: Any = table._channel_norm_fused(
                ops, grad, self, weight, mean, variance, groups, eps, False
            )
            return tuple(fused)
        self = unpack(node, 0) if wanted[0] or wanted[1] else None
        weight = unpack(node, 1) if wanted[0] else None
        return table._channel_norm_grads(ops, grad, self, weight, groups, eps)


def normalize_groups(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    state = local.state
    if isinstance(groups, Tensor):
        groups = as_number(groups)
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.normalize_groups, (input, weight, bias, groups, eps)
        )
        return diverted
    plan = None
    arrays = table.normalize_groups.launch(input, weight, bias, groups, eps)
    if arrays is None:
        plan, arrays = compute(table.normalize_groups, (input, weight, bias, groups, eps), state)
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
        bias_edge = (
            (bias._edge if bias._view is None else edge_of(bias))
            if isinstance(bias, Tensor)
            else None
        )
        if self_edge or weight_edge or bias_edge:
            node = NativeGroupNormBackward0()
            result = attach(node, (self_edge, weight_edge, bias_edge), arrays[0], plan)
            mean = wrap(arrays[1])
            variance = wrap(arrays[2])
            node._saved = (
                save(input) if self_edge or weight_edge else None,
                save(weight) if self_edge else None,
                save(mean) if self_edge or weight_edge else None,
                save(variance) if self_edge or weight_edge else None,
            )
            node._args = (groups, eps)
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight, bias, groups, eps), result, state)
            return (result, mean, variance)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.normalize_groups.bind(normalize_groups, NativeGroupNormBackward0)


class NativeBatchNormBackward0(SavingNode):
    """The backward of `normalize_batch`."""

    _op = table.normalize_batch
    _sources = (("self", 0), ("weight", 1), ("mean", None), ("variance", None))
    _argument_names = ("eps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (eps,) = node._args
        if ops.first_order:
            self: Any = unpack(node, 0) if wanted[0] or wanted[1] else None
            weight: Any = unpack(node, 1) if wanted[0] else None
            mean: Any = unpack(node, 2) if wanted[0] or wanted[1] else None
            variance: Any = unpack(node, 3) if wanted[0] or wanted[1] else None
            fused: Any = table._channel_norm_fused(
                ops, grad, self, weight, mean, variance, BY_BATCH, eps, False
            )
            return tuple(fused)
        self = unpack(node, 0) if wanted[0] or wanted[1] else None
        weight = unpack(node, 1) if wanted[0] else None
        return table._channel_norm_grads(ops, grad, self, weight, BY_BATCH, eps)


def normalize_batch(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """It returns the batch's statistics too. The running ones are no part of the graph."""
    state = local.state
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.normalize_batch, (input, weight, bias, eps)
        )
        return diverted
    plan = None
    arrays = table.normalize_batch.launch(input, weight, bias, eps)
    if arrays is None:
        plan, arrays = compute(table.normalize_batch, (input, weight, bias, eps), state)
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
        bias_edge = (
            (bias._edge if bias._view is None else edge_of(bias))
            if isinstance(bias, Tensor)
            else None
        )
        if self_edge or weight_edge or bias_edge:
            node = NativeBatchNormBackward0()
            result = attach(node, (self_edge, weight_edge, bias_edge), arrays[0], plan)
            mean = wrap(arrays[1])
            variance = wrap(arrays[2])
            node._saved = (
                save(input) if self_edge or weight_edge else None,
                save(weight) if self_edge else None,
                save(mean) if self_edge or weight_edge else None,
                save(variance) if self_edge or weight_edge else None,
            )
            node._args = (eps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight, bias, eps), result, state)
            return (result, mean, variance)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.normalize_batch.bind(normalize_batch, NativeBatchNormBackward0)


class NativeBatchNormBackward0_of_normalize_by_running(SavingNode):
    """The backward of `normalize_by_running`."""

    _op = table.normalize_by_running
    _sources = (("self", 0), ("weight", 1), ("running_mean", None), ("running_var", None))
    _argument_names = ("eps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (eps,) = node._args
        if ops.first_order:
            needs = [edge is not None for edge in wanted]
            self: Any = unpack(node, 0) if wanted[1] else None
            weight: Any = unpack(node, 1) if wanted[0] else None
            running_mean: Any = unpack(node, 2) if wanted[1] else None
            running_var: Any = unpack(node, 3) if wanted[0] or wanted[1] else None
            fused: Any = table._running_norm_fused(
                ops, grad, self, weight, running_mean, running_var, eps, needs
            )
            return tuple(fused)
        self = unpack(node, 0) if wanted[1] else None
        weight = unpack(node, 1) if wanted[0] else None
        running_mean = unpack(node, 2) if wanted[1] else None
        running_var = unpack(node, 3) if wanted[0] or wanted[1] else None
        return table._running_norm_grads(ops, grad, self, weight, running_mean, running_var, eps)


NativeBatchNormBackward0_of_normalize_by_running.__name__ = "NativeBatchNormBackward0"


def normalize_by_running(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor,
    running_var: Tensor,
    eps: float,
) -> Tensor:
    state = local.state
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if state.interceptors:
        diverted: Tensor = divert(
            table.normalize_by_running, (input, weight, bias, running_mean, running_var, eps)
        )
        return diverted
    plan = None
    array = table.normalize_by_running.launch(input, weight, bias, running_mean, running_var, eps)
    if array is None:
        plan, array = compute(
            table.normalize_by_running, (input, weight, bias, running_mean, running_var, eps), state
        )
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
        bias_edge = (
            (bias._edge if bias._view is None else edge_of(bias))
            if isinstance(bias, Tensor)
            else None
        )
        if self_edge or weight_edge or bias_edge:
            node = NativeBatchNormBackward0_of_normalize_by_running()
            result = attach(node, (self_edge, weight_edge, bias_edge), array, plan)
            node._saved = (
                save(input) if weight_edge else None,
                save(weight) if self_edge else None,
                save(running_mean) if weight_edge else None,
                save(running_var) if self_edge or weight_edge else None,
            )
            node._args = (eps,)
            if state.invalid or state.recorders:
                inspect_node(
                    node, (input, weight, bias, running_mean, running_var, eps), result, state
                )
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.normalize_by_running.bind(
    normalize_by_running, NativeBatchNormBackward0_of_normalize_by_running
)


def track_statistic(
    input: Tensor, observed: Tensor, correction: float, momentum: float, kind: int
) -> None:
    """Move a running statistic towards `observed`, or towards the mean of its several sets."""
    state = local.state
    if isinstance(correction, Tensor):
        correction = as_number(correction)
    if isinstance(momentum, Tensor):
        momentum = as_number(momentum)
    if isinstance(kind, Tensor):
        kind = as_number(kind)
    if state.interceptors:
        divert(table.track_statistic, (input, observed, correction, momentum, kind))
        return
    overwrite(table.track_statistic, (input, observed, correction, momentum, kind), state)


table.track_statistic.bind(track_statistic)
