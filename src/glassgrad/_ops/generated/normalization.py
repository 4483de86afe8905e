"""Written by `python -m tools.generate` from `table/normalization.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, edge_of, wrap
from glassgrad._core.types import Shape
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.saved import save
from glassgrad._kernels import normalization as kernels
from glassgrad._kernels.normalization import BY_BATCH
from glassgrad._ops.dispatch import divert
from glassgrad._ops.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._ops.table import normalization as table


class NativeLayerNormBackward0(Node):
    """The backward of `normalize_layer`."""

    _op = table.normalize_layer
    _sources = (("self", 0), ("weight", 1), ("mean", None), ("variance", None))
    _argument_names = ("normalized_shape", "eps")

    def _backward(node, ops: Any, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (normalized_shape, eps) = node._args
        if ops.on_arrays:
            self: Any = unpack(node, 0)
            weight: Any = unpack(node, 1)
            mean: Any = unpack(node, 2)
            variance: Any = unpack(node, 3)
            return table._layer_norm_fused(
                grad, self, weight, mean, variance, normalized_shape, eps
            )
        self = unpack(node, 0)
        weight = unpack(node, 1)
        return table._layer_norm_grads(ops, grad, self, weight, normalized_shape, eps)


def normalize_layer(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, normalized_shape: Shape, eps: float
) -> Tensor:
    state = local.state
    args = (input, weight, bias, normalized_shape, eps)
    if state.interceptors:
        diverted: Tensor = divert(table.normalize_layer, args)
        return diverted
    plan, arrays = compute(table.normalize_layer, args, state)
    if state.recording:
        self_edge = edge_of(input)
        weight_edge = edge_of(weight)
        bias_edge = edge_of(bias)
        if self_edge or weight_edge or bias_edge:
            node = NativeLayerNormBackward0()
            result = attach(node, (self_edge, weight_edge, bias_edge), arrays[0], plan)
            node._saved = (save(input), save(weight), arrays[1], arrays[2])
            node._args = (normalized_shape, eps)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(arrays[0])


table.normalize_layer.bind(normalize_layer, NativeLayerNormBackward0)


class FusedRmsNormBackward0(Node):
    """The backward of `normalize_rms`."""

    _op = table.normalize_rms
    _sources = (("self", 0), ("weight", 1), ("zeros", None), ("squares", None))
    _argument_names = ("normalized_shape", "eps")

    def _backward(node, ops: Any, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (normalized_shape, eps) = node._args
        if ops.on_arrays:
            self: Any = unpack(node, 0)
            weight: Any = unpack(node, 1)
            zeros: Any = unpack(node, 2)
            squares: Any = unpack(node, 3)
            return table._rms_norm_fused(grad, self, weight, zeros, squares, normalized_shape, eps)
        self = unpack(node, 0)
        weight = unpack(node, 1)
        return table._rms_norm_grads(ops, grad, self, weight, normalized_shape, eps)


def normalize_rms(
    input: Tensor, weight: Tensor | None, normalized_shape: Shape, eps: float
) -> Tensor:
    state = local.state
    args = (input, weight, normalized_shape, eps)
    if state.interceptors:
        diverted: Tensor = divert(table.normalize_rms, args)
        return diverted
    plan, arrays = compute(table.normalize_rms, args, state)
    if state.recording:
        self_edge = edge_of(input)
        weight_edge = edge_of(weight)
        if self_edge or weight_edge:
            node = FusedRmsNormBackward0()
            result = attach(node, (self_edge, weight_edge), arrays[0], plan)
            node._saved = (save(input), save(weight), arrays[1], arrays[2])
            node._args = (normalized_shape, eps)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(arrays[0])


table.normalize_rms.bind(normalize_rms, FusedRmsNormBackward0)


class NativeGroupNormBackward0(Node):
    """The backward of `normalize_groups`."""

    _op = table.normalize_groups
    _sources = (("self", 0), ("weight", 1), ("mean", None), ("variance", None))
    _argument_names = ("groups", "eps")

    def _backward(node, ops: Any, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (groups, eps) = node._args
        if ops.on_arrays:
            self: Any = unpack(node, 0)
            weight: Any = unpack(node, 1)
            mean: Any = unpack(node, 2)
            variance: Any = unpack(node, 3)
            return kernels.channel_norm_backward(
                grad, self, weight, mean, variance, groups, eps, False
            )
        self = unpack(node, 0)
        weight = unpack(node, 1)
        return table._channel_norm_grads(ops, grad, self, weight, groups, eps)


def normalize_groups(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> Tensor:
    state = local.state
    args = (input, weight, bias, groups, eps)
    if state.interceptors:
        diverted: Tensor = divert(table.normalize_groups, args)
        return diverted
    plan, arrays = compute(table.normalize_groups, args, state)
    if state.recording:
        self_edge = edge_of(input)
        weight_edge = edge_of(weight)
        bias_edge = edge_of(bias)
        if self_edge or weight_edge or bias_edge:
            node = NativeGroupNormBackward0()
            result = attach(node, (self_edge, weight_edge, bias_edge), arrays[0], plan)
            node._saved = (save(input), save(weight), arrays[1], arrays[2])
            node._args = (groups, eps)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(arrays[0])


table.normalize_groups.bind(normalize_groups, NativeGroupNormBackward0)


class NativeBatchNormBackward0(Node):
    """The backward of `normalize_batch`."""

    _op = table.normalize_batch
    _sources = (("self", 0), ("weight", 1), ("mean", None), ("variance", None))
    _argument_names = ("eps",)

    def _backward(node, ops: Any, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (eps,) = node._args
        if ops.on_arrays:
            self: Any = unpack(node, 0)
            weight: Any = unpack(node, 1)
            mean: Any = unpack(node, 2)
            variance: Any = unpack(node, 3)
            return kernels.channel_norm_backward(
                grad, self, weight, mean, variance, BY_BATCH, eps, False
            )
        self = unpack(node, 0)
        weight = unpack(node, 1)
        return table._channel_norm_grads(ops, grad, self, weight, BY_BATCH, eps)


def normalize_batch(
    input: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float
) -> tuple[Tensor, Tensor, Tensor]:
    """It returns the batch's statistics too. The running ones are no part of the graph."""
    state = local.state
    args = (input, weight, bias, eps)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(table.normalize_batch, args)
        return diverted
    plan, arrays = compute(table.normalize_batch, args, state)
    if state.recording:
        self_edge = edge_of(input)
        weight_edge = edge_of(weight)
        bias_edge = edge_of(bias)
        if self_edge or weight_edge or bias_edge:
            node = NativeBatchNormBackward0()
            result = attach(node, (self_edge, weight_edge, bias_edge), arrays[0], plan)
            mean = wrap(arrays[1])
            variance = wrap(arrays[2])
            node._saved = (save(input), save(weight), save(mean), save(variance))
            node._args = (eps,)
            if state.invalid or state.recorders:
                inspect_node(node, args, (result, mean, variance), state)
            return (result, mean, variance)
    return wrap(arrays[0]), wrap(arrays[1]), wrap(arrays[2])


table.normalize_batch.bind(normalize_batch, NativeBatchNormBackward0)


class NativeBatchNormBackward0_of_normalize_by_running(Node):
    """The backward of `normalize_by_running`."""

    _op = table.normalize_by_running
    _sources = (("self", 0), ("weight", 1), ("running_mean", None), ("running_var", None))
    _argument_names = ("eps",)

    def _backward(node, ops: Any, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (eps,) = node._args
        if ops.on_arrays:
            self: Any = unpack(node, 0)
            weight: Any = unpack(node, 1)
            running_mean: Any = unpack(node, 2)
            running_var: Any = unpack(node, 3)
            return kernels.channel_norm_backward(
                grad, self, weight, running_mean, running_var, BY_BATCH, eps, True
            )
        self = unpack(node, 0)
        weight = unpack(node, 1)
        running_mean = unpack(node, 2)
        running_var = unpack(node, 3)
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
    args = (input, weight, bias, running_mean, running_var, eps)
    if state.interceptors:
        diverted: Tensor = divert(table.normalize_by_running, args)
        return diverted
    plan, array = compute(table.normalize_by_running, args, state)
    if state.recording:
        self_edge = edge_of(input)
        weight_edge = edge_of(weight)
        bias_edge = edge_of(bias)
        if self_edge or weight_edge or bias_edge:
            node = NativeBatchNormBackward0_of_normalize_by_running()
            result = attach(node, (self_edge, weight_edge, bias_edge), array, plan)
            node._saved = (save(input), save(weight), save(running_mean), save(running_var))
            node._args = (eps,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.normalize_by_running.bind(
    normalize_by_running, NativeBatchNormBackward0_of_normalize_by_running
)
