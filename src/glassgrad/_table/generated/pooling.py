"""Written by `python -m tools.generate` from `_table/pooling.py`: edit that."""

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
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._kernels.pooling import Axes
from glassgrad._table import pooling as table


class MaxPool2DWithIndicesBackward0(SavingNode):
    """The backward of `maxima2d`."""

    _op = table.maxima2d
    _sources = (("indices", None),)
    _argument_names = ("axes", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._to_maxima(ops, grad, indices, self_shape, axes),)


def maxima2d(input: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.maxima2d, (input, axes))
        return diverted
    plan = None
    arrays = table.maxima2d.launch(input, axes)
    if arrays is None:
        plan, arrays = compute(table.maxima2d, (input, axes), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MaxPool2DWithIndicesBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (axes, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.maxima2d.bind(maxima2d, MaxPool2DWithIndicesBackward0)


class MaxPool3DWithIndicesBackward0(SavingNode):
    """The backward of `maxima3d`."""

    _op = table.maxima3d
    _sources = (("indices", None),)
    _argument_names = ("axes", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._to_maxima(ops, grad, indices, self_shape, axes),)


def maxima3d(input: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.maxima3d, (input, axes))
        return diverted
    plan = None
    arrays = table.maxima3d.launch(input, axes)
    if arrays is None:
        plan, arrays = compute(table.maxima3d, (input, axes), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MaxPool3DWithIndicesBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (axes, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.maxima3d.bind(maxima3d, MaxPool3DWithIndicesBackward0)


class AdaptiveMaxPool2DBackward0(SavingNode):
    """The backward of `adaptive_maxima2d`."""

    _op = table.adaptive_maxima2d
    _sources = (("indices", None),)
    _argument_names = ("axes", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._to_maxima(ops, grad, indices, self_shape, axes),)


def adaptive_maxima2d(input: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.adaptive_maxima2d, (input, axes))
        return diverted
    plan = None
    arrays = table.adaptive_maxima2d.launch(input, axes)
    if arrays is None:
        plan, arrays = compute(table.adaptive_maxima2d, (input, axes), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AdaptiveMaxPool2DBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (axes, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.adaptive_maxima2d.bind(adaptive_maxima2d, AdaptiveMaxPool2DBackward0)


class AdaptiveMaxPool3DBackward0(SavingNode):
    """The backward of `adaptive_maxima3d`."""

    _op = table.adaptive_maxima3d
    _sources = (("indices", None),)
    _argument_names = ("axes", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._to_maxima(ops, grad, indices, self_shape, axes),)


def adaptive_maxima3d(input: Tensor, axes: Axes) -> tuple[Tensor, Tensor]:
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.adaptive_maxima3d, (input, axes))
        return diverted
    plan = None
    arrays = table.adaptive_maxima3d.launch(input, axes)
    if arrays is None:
        plan, arrays = compute(table.adaptive_maxima3d, (input, axes), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AdaptiveMaxPool3DBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (axes, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.adaptive_maxima3d.bind(adaptive_maxima3d, AdaptiveMaxPool3DBackward0)


class AvgPool2DBackward0(SavingNode):
    """The backward of `averages2d`."""

    _op = table.averages2d
    _argument_names = ("axes", "count_padding", "divisor")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes, count_padding, divisor) = node._args
        return (table._to_windows(ops, grad, axes, count_padding, divisor),)


def averages2d(input: Tensor, axes: Axes, count_padding: bool, divisor: int | None) -> Tensor:
    state = local.state
    if isinstance(count_padding, Tensor):
        count_padding = as_number(count_padding)
    if isinstance(divisor, Tensor):
        divisor = as_number(divisor)
    if state.interceptors:
        diverted: Tensor = divert(table.averages2d, (input, axes, count_padding, divisor))
        return diverted
    plan = None
    array = table.averages2d.launch(input, axes, count_padding, divisor)
    if array is None:
        plan, array = compute(table.averages2d, (input, axes, count_padding, divisor), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AvgPool2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (axes, count_padding, divisor)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes, count_padding, divisor), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.averages2d.bind(averages2d, AvgPool2DBackward0)


class AvgPool3DBackward0(SavingNode):
    """The backward of `averages3d`."""

    _op = table.averages3d
    _argument_names = ("axes", "count_padding", "divisor")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes, count_padding, divisor) = node._args
        return (table._to_windows(ops, grad, axes, count_padding, divisor),)


def averages3d(input: Tensor, axes: Axes, count_padding: bool, divisor: int | None) -> Tensor:
    state = local.state
    if isinstance(count_padding, Tensor):
        count_padding = as_number(count_padding)
    if isinstance(divisor, Tensor):
        divisor = as_number(divisor)
    if state.interceptors:
        diverted: Tensor = divert(table.averages3d, (input, axes, count_padding, divisor))
        return diverted
    plan = None
    array = table.averages3d.launch(input, axes, count_padding, divisor)
    if array is None:
        plan, array = compute(table.averages3d, (input, axes, count_padding, divisor), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AvgPool3DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (axes, count_padding, divisor)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes, count_padding, divisor), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.averages3d.bind(averages3d, AvgPool3DBackward0)


class AdaptiveAvgPool2DBackward0(SavingNode):
    """The backward of `adaptive_averages2d`."""

    _op = table.adaptive_averages2d
    _argument_names = ("axes",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes,) = node._args
        return (ops.spread_averages(grad, axes, False, None),)


def adaptive_averages2d(input: Tensor, axes: Axes) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.adaptive_averages2d, (input, axes))
        return diverted
    plan = None
    array = table.adaptive_averages2d.launch(input, axes)
    if array is None:
        plan, array = compute(table.adaptive_averages2d, (input, axes), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AdaptiveAvgPool2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (axes,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.adaptive_averages2d.bind(adaptive_averages2d, AdaptiveAvgPool2DBackward0)


class AdaptiveAvgPool3DBackward0(SavingNode):
    """The backward of `adaptive_averages3d`."""

    _op = table.adaptive_averages3d
    _argument_names = ("axes",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes,) = node._args
        return (ops.spread_averages(grad, axes, False, None),)


def adaptive_averages3d(input: Tensor, axes: Axes) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.adaptive_averages3d, (input, axes))
        return diverted
    plan = None
    array = table.adaptive_averages3d.launch(input, axes)
    if array is None:
        plan, array = compute(table.adaptive_averages3d, (input, axes), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AdaptiveAvgPool3DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (axes,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.adaptive_averages3d.bind(adaptive_averages3d, AdaptiveAvgPool3DBackward0)


class AvgPoolBackwardBackward0(SavingNode):
    """The backward of `spread_averages`."""

    _op = table.spread_averages
    _argument_names = ("axes", "count_padding", "divisor")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (axes, count_padding, divisor) = node._args
        return (
            (ops.averages2d if len(axes) == 2 else ops.averages3d)(
                grad, axes, count_padding, divisor
            ),
        )


def spread_averages(input: Tensor, axes: Axes, count_padding: bool, divisor: int | None) -> Tensor:
    """Return the gradient of average pooling."""
    state = local.state
    if isinstance(count_padding, Tensor):
        count_padding = as_number(count_padding)
    if isinstance(divisor, Tensor):
        divisor = as_number(divisor)
    if state.interceptors:
        diverted: Tensor = divert(table.spread_averages, (input, axes, count_padding, divisor))
        return diverted
    plan = None
    array = table.spread_averages.launch(input, axes, count_padding, divisor)
    if array is None:
        plan, array = compute(table.spread_averages, (input, axes, count_padding, divisor), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AvgPoolBackwardBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (axes, count_padding, divisor)
            if state.invalid or state.recorders:
                inspect_node(node, (input, axes, count_padding, divisor), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.spread_averages.bind(spread_averages, AvgPoolBackwardBackward0)


class MaxPoolBackwardBackward0(SavingNode):
    """The backward of `scatter_planes`."""

    _op = table.scatter_planes
    _sources = (("indices", None),)
    _argument_names = ("size",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (size,) = node._args
        indices: Any = unpack(node, 0)
        return (ops.gather_planes(grad, indices, len(size)),)


def scatter_planes(input: Tensor, indices: Tensor, size: Shape) -> Tensor:
    """Return the gradient of max pooling: planes of `size`, with `self` added at `indices`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.scatter_planes, (input, indices, size))
        return diverted
    plan = None
    array = table.scatter_planes.launch(input, indices, size)
    if array is None:
        plan, array = compute(table.scatter_planes, (input, indices, size), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MaxPoolBackwardBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(indices),)
            node._args = (size,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, indices, size), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.scatter_planes.bind(scatter_planes, MaxPoolBackwardBackward0)


class GatherPlanesBackward0(SavingNode):
    """The backward of `gather_planes`."""

    _op = table.gather_planes
    _sources = (("indices", None),)
    _argument_names = ("dims", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (ops.scatter_planes(grad, indices, self_shape[-dims:]),)


def gather_planes(input: Tensor, indices: Tensor, dims: int) -> Tensor:
    """Return the elements at `indices` in each flattened plane of the last `dims` dimensions."""
    state = local.state
    if isinstance(dims, Tensor):
        dims = as_number(dims)
    if state.interceptors:
        diverted: Tensor = divert(table.gather_planes, (input, indices, dims))
        return diverted
    plan = None
    array = table.gather_planes.launch(input, indices, dims)
    if array is None:
        plan, array = compute(table.gather_planes, (input, indices, dims), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = GatherPlanesBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(indices),)
            node._args = (dims, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, indices, dims), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.gather_planes.bind(gather_planes, GatherPlanesBackward0)
