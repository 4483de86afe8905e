"""Written by `python -m tools.generate` from `_table/convolution.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Shape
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
from glassgrad._kernels.numpy.windows import Sliding
from glassgrad._table import convolution as table


def convolve_backward(
    input: Tensor,
    images: Tensor | None,
    weight: Tensor | None,
    images_shape: Shape,
    filters_shape: Shape,
    sliding: Sliding,
    groups: int,
    with_bias: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """The gradients of `convolve`, from its result's. Each factor gives the other's."""
    state = local.state
    if isinstance(groups, Tensor):
        groups = as_number(groups)
    if isinstance(with_bias, Tensor):
        with_bias = as_number(with_bias)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.convolve_backward,
            (input, images, weight, images_shape, filters_shape, sliding, groups, with_bias),
        )
        return diverted
    plan = None
    arrays = table.convolve_backward.launch(
        input, images, weight, images_shape, filters_shape, sliding, groups, with_bias
    )
    if arrays is None:
        plan, arrays = compute(
            table.convolve_backward,
            (input, images, weight, images_shape, filters_shape, sliding, groups, with_bias),
            state,
        )
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.convolve_backward.bind(convolve_backward)


class ConvolutionBackward0(SavingNode):
    """The backward of `convolve`."""

    _op = table.convolve
    _sources = (("self", 0), ("weight", 1))
    _argument_names = ("size", "sliding", "groups", "self_shape", "weight_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (size, sliding, groups, self_shape, weight_shape) = node._args
        if ops.first_order:
            needs = [edge is not None for edge in wanted]
            self: Any = unpack(node, 0) if wanted[1] else None
            weight: Any = unpack(node, 1) if wanted[0] else None
            fused: Any = ops.convolve_backward(
                grad, self, weight, self_shape, weight_shape, sliding, groups, needs[2]
            )
            return tuple(fused)
        self = unpack(node, 0) if wanted[1] else None
        weight = unpack(node, 1) if wanted[0] else None
        to_self = (
            (ops.convolve_transposed(grad, weight, None, self_shape[2:], sliding, groups))
            if wanted[0]
            else None
        )
        to_weight = (
            (ops.convolve_for_weight(self, grad, weight_shape[2:], sliding, groups))
            if wanted[1]
            else None
        )
        to_bias = (table._to_bias(ops, grad)) if wanted[2] else None
        return to_self, to_weight, to_bias


def convolve(
    input: Tensor, weight: Tensor, bias: Tensor | None, size: Shape, sliding: Sliding, groups: int
) -> Tensor:
    """Return the cross-correlation of images with filters, as images of `size`."""
    state = local.state
    if isinstance(groups, Tensor):
        groups = as_number(groups)
    if state.interceptors:
        diverted: Tensor = divert(table.convolve, (input, weight, bias, size, sliding, groups))
        return diverted
    plan = None
    array = table.convolve.launch(input, weight, bias, size, sliding, groups)
    if array is None:
        plan, array = compute(table.convolve, (input, weight, bias, size, sliding, groups), state)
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
            node = ConvolutionBackward0()
            result = attach(node, (self_edge, weight_edge, bias_edge), array, plan)
            node._saved = (
                save(input) if weight_edge else None,
                save(weight) if self_edge else None,
            )
            node._args = (size, sliding, groups, input._array.shape, weight._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight, bias, size, sliding, groups), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.convolve.bind(convolve, ConvolutionBackward0)


class ConvolutionBackward0_of_convolve_transposed(SavingNode):
    """The backward of `convolve_transposed`."""

    _op = table.convolve_transposed
    _sources = (("self", 0), ("weight", 1))
    _argument_names = ("size", "sliding", "groups", "self_shape", "weight_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (size, sliding, groups, self_shape, weight_shape) = node._args
        self: Any = unpack(node, 0) if wanted[1] else None
        weight: Any = unpack(node, 1) if wanted[0] else None
        to_self = (
            (ops.convolve(grad, weight, None, self_shape[2:], sliding, groups))
            if wanted[0]
            else None
        )
        to_weight = (
            (ops.convolve_for_weight(grad, self, weight_shape[2:], sliding, groups))
            if wanted[1]
            else None
        )
        to_bias = (table._to_bias(ops, grad)) if wanted[2] else None
        return to_self, to_weight, to_bias


ConvolutionBackward0_of_convolve_transposed.__name__ = "ConvolutionBackward0"


def convolve_transposed(
    input: Tensor, weight: Tensor, bias: Tensor | None, size: Shape, sliding: Sliding, groups: int
) -> Tensor:
    """Return the gradient of `convolve` for images of `size`, if `self` is its result's."""
    state = local.state
    if isinstance(groups, Tensor):
        groups = as_number(groups)
    if state.interceptors:
        diverted: Tensor = divert(
            table.convolve_transposed, (input, weight, bias, size, sliding, groups)
        )
        return diverted
    plan = None
    array = table.convolve_transposed.launch(input, weight, bias, size, sliding, groups)
    if array is None:
        plan, array = compute(
            table.convolve_transposed, (input, weight, bias, size, sliding, groups), state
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
            node = ConvolutionBackward0_of_convolve_transposed()
            result = attach(node, (self_edge, weight_edge, bias_edge), array, plan)
            node._saved = (
                save(input) if weight_edge else None,
                save(weight) if self_edge else None,
            )
            node._args = (size, sliding, groups, input._array.shape, weight._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight, bias, size, sliding, groups), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.convolve_transposed.bind(convolve_transposed, ConvolutionBackward0_of_convolve_transposed)


class ConvolutionBackwardBackward0(SavingNode):
    """The backward of `convolve_for_weight`."""

    _op = table.convolve_for_weight
    _sources = (("self", 0), ("other", 1))
    _argument_names = ("kernel", "sliding", "groups", "self_shape", "other_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (kernel, sliding, groups, self_shape, other_shape) = node._args
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1) if wanted[0] else None
        to_self = (
            (ops.convolve_transposed(other, grad, None, self_shape[2:], sliding, groups))
            if wanted[0]
            else None
        )
        to_other = (
            (ops.convolve(self, grad, None, other_shape[2:], sliding, groups))
            if wanted[1]
            else None
        )
        return to_self, to_other


def convolve_for_weight(
    input: Tensor, other: Tensor, kernel: Shape, sliding: Sliding, groups: int
) -> Tensor:
    """Return the gradient of `convolve` for its filters, if `other` is its result's."""
    state = local.state
    if isinstance(groups, Tensor):
        groups = as_number(groups)
    if state.interceptors:
        diverted: Tensor = divert(
            table.convolve_for_weight, (input, other, kernel, sliding, groups)
        )
        return diverted
    plan = None
    array = table.convolve_for_weight.launch(input, other, kernel, sliding, groups)
    if array is None:
        plan, array = compute(
            table.convolve_for_weight, (input, other, kernel, sliding, groups), state
        )
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = ConvolutionBackwardBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._saved = (save(input) if other_edge else None, save(other) if self_edge else None)
            node._args = (kernel, sliding, groups, input._array.shape, other._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, kernel, sliding, groups), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.convolve_for_weight.bind(convolve_for_weight, ConvolutionBackwardBackward0)


class Im2ColBackward0(SavingNode):
    """The backward of `unfold_windows`."""

    _op = table.unfold_windows
    _argument_names = ("kernel", "sliding", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (kernel, sliding, self_shape) = node._args
        return (ops.fold_windows(grad, self_shape[2:], kernel, sliding),)


def unfold_windows(input: Tensor, kernel: Shape, sliding: Sliding) -> Tensor:
    """Return each window of the images as a column."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.unfold_windows, (input, kernel, sliding))
        return diverted
    plan = None
    array = table.unfold_windows.launch(input, kernel, sliding)
    if array is None:
        plan, array = compute(table.unfold_windows, (input, kernel, sliding), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = Im2ColBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (kernel, sliding, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, kernel, sliding), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.unfold_windows.bind(unfold_windows, Im2ColBackward0)


class Col2ImBackward0(SavingNode):
    """The backward of `fold_windows`."""

    _op = table.fold_windows
    _argument_names = ("size", "kernel", "sliding")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (size, kernel, sliding) = node._args
        return (ops.unfold_windows(grad, kernel, sliding),)


def fold_windows(input: Tensor, size: Shape, kernel: Shape, sliding: Sliding) -> Tensor:
    """Return images of `size`, with each column added to its window."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.fold_windows, (input, size, kernel, sliding))
        return diverted
    plan = None
    array = table.fold_windows.launch(input, size, kernel, sliding)
    if array is None:
        plan, array = compute(table.fold_windows, (input, size, kernel, sliding), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = Col2ImBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (size, kernel, sliding)
            if state.invalid or state.recorders:
                inspect_node(node, (input, size, kernel, sliding), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.fold_windows.bind(fold_windows, Col2ImBackward0)
