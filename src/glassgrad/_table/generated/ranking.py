"""Written by `python -m tools.generate` from `_table/ranking.py`: edit that."""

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
    compute,
    inspect_node,
    wrap_all,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import ranking as table


def argmax_along(input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    """Return where the largest element first occurs."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.argmax_along, (input, dim, keepdim))
        return diverted
    plan = None
    array = table.argmax_along.launch(input, dim, keepdim)
    if array is None:
        plan, array = compute(table.argmax_along, (input, dim, keepdim), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.argmax_along.bind(argmax_along)


def argmin_along(input: Tensor, dim: int | None, keepdim: bool) -> Tensor:
    """Return where the smallest element first occurs."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.argmin_along, (input, dim, keepdim))
        return diverted
    plan = None
    array = table.argmin_along.launch(input, dim, keepdim)
    if array is None:
        plan, array = compute(table.argmin_along, (input, dim, keepdim), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.argmin_along.bind(argmin_along)


class MaxBackward0(SavingNode):
    """The backward of `max_along`."""

    _op = table.max_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def max_along(input: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Pick the first largest element."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.max_along, (input, dim, keepdim))
        return diverted
    plan = None
    arrays = table.max_along.launch(input, dim, keepdim)
    if arrays is None:
        plan, arrays = compute(table.max_along, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MaxBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.max_along.bind(max_along, MaxBackward0)


class MinBackward0(SavingNode):
    """The backward of `min_along`."""

    _op = table.min_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def min_along(input: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Pick the first smallest element."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.min_along, (input, dim, keepdim))
        return diverted
    plan = None
    arrays = table.min_along.launch(input, dim, keepdim)
    if arrays is None:
        plan, arrays = compute(table.min_along, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MinBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.min_along.bind(min_along, MinBackward0)


class SortBackward0(SavingNode):
    """The backward of `sort_along`."""

    _op = table.sort_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "descending", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, descending, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def sort_along(input: Tensor, dim: int, descending: bool) -> tuple[Tensor, Tensor]:
    """Pick every element, in order."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(descending, Tensor):
        descending = as_number(descending)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.sort_along, (input, dim, descending))
        return diverted
    plan = None
    arrays = table.sort_along.launch(input, dim, descending)
    if arrays is None:
        plan, arrays = compute(table.sort_along, (input, dim, descending), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = SortBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, descending, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, descending), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.sort_along.bind(sort_along, SortBackward0)


class TopkBackward0(SavingNode):
    """The backward of `topk_along`."""

    _op = table.topk_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "k", "largest", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, k, largest, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def topk_along(input: Tensor, dim: int, k: int, largest: bool) -> tuple[Tensor, Tensor]:
    """Pick the `k` largest or smallest elements, in order."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(k, Tensor):
        k = as_number(k)
    if isinstance(largest, Tensor):
        largest = as_number(largest)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.topk_along, (input, dim, k, largest))
        return diverted
    plan = None
    arrays = table.topk_along.launch(input, dim, k, largest)
    if arrays is None:
        plan, arrays = compute(table.topk_along, (input, dim, k, largest), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = TopkBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, k, largest, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, k, largest), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.topk_along.bind(topk_along, TopkBackward0)


class KthvalueBackward0(SavingNode):
    """The backward of `kthvalue_along`."""

    _op = table.kthvalue_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "k", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, k, keepdim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def kthvalue_along(input: Tensor, dim: int, k: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Pick the `k`th smallest element, counting from one."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(k, Tensor):
        k = as_number(k)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.kthvalue_along, (input, dim, k, keepdim))
        return diverted
    plan = None
    arrays = table.kthvalue_along.launch(input, dim, k, keepdim)
    if arrays is None:
        plan, arrays = compute(table.kthvalue_along, (input, dim, k, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = KthvalueBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, k, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, k, keepdim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.kthvalue_along.bind(kthvalue_along, KthvalueBackward0)


class MedianBackward1(SavingNode):
    """The backward of `median_along`."""

    _op = table.median_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def median_along(input: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Pick the lower middle element, or the first NaN."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.median_along, (input, dim, keepdim))
        return diverted
    plan = None
    arrays = table.median_along.launch(input, dim, keepdim)
    if arrays is None:
        plan, arrays = compute(table.median_along, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MedianBackward1()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.median_along.bind(median_along, MedianBackward1)


class NanmedianBackward1(SavingNode):
    """The backward of `nanmedian_along`."""

    _op = table.nanmedian_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def nanmedian_along(input: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Pick the lower middle element, passing over NaN."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.nanmedian_along, (input, dim, keepdim))
        return diverted
    plan = None
    arrays = table.nanmedian_along.launch(input, dim, keepdim)
    if arrays is None:
        plan, arrays = compute(table.nanmedian_along, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NanmedianBackward1()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.nanmedian_along.bind(nanmedian_along, NanmedianBackward1)


class ModeBackward0(SavingNode):
    """The backward of `mode_along`."""

    _op = table.mode_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def mode_along(input: Tensor, dim: int, keepdim: bool) -> tuple[Tensor, Tensor]:
    """Pick the last occurrence of the smallest of the most frequent values."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.mode_along, (input, dim, keepdim))
        return diverted
    plan = None
    arrays = table.mode_along.launch(input, dim, keepdim)
    if arrays is None:
        plan, arrays = compute(table.mode_along, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ModeBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.mode_along.bind(mode_along, ModeBackward0)


class CummaxBackward0(SavingNode):
    """The backward of `cummax_along`."""

    _op = table.cummax_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def cummax_along(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """Pick the latest largest element up to each place."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.cummax_along, (input, dim))
        return diverted
    plan = None
    arrays = table.cummax_along.launch(input, dim)
    if arrays is None:
        plan, arrays = compute(table.cummax_along, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = CummaxBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.cummax_along.bind(cummax_along, CummaxBackward0)


class CumminBackward0(SavingNode):
    """The backward of `cummin_along`."""

    _op = table.cummin_along
    _sources = (("indices", None),)
    _argument_names = ("dim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (table._picked_grad(ops, grad, indices, self_shape, dim),)


def cummin_along(input: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    """Pick the latest smallest element up to each place."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.cummin_along, (input, dim))
        return diverted
    plan = None
    arrays = table.cummin_along.launch(input, dim)
    if arrays is None:
        plan, arrays = compute(table.cummin_along, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = CumminBackward0()
            values = attach(node, (self_edge,), arrays[0], plan)
            indices = wrap(arrays[1])
            node._saved = (save(indices),)
            node._args = (dim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), (values, indices), state)
            return (values, indices)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.cummin_along.bind(cummin_along, CumminBackward0)
