"""Written by `python -m tools.generate` from `_table/gathering.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import gathering as table
from glassgrad._table.axes import at


class GatherBackward0(SavingNode):
    """The backward of `gather_along`."""

    _op = table.gather_along
    _sources = (("index", None),)
    _argument_names = ("dim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, self_shape) = node._args
        index: Any = unpack(node, 0)
        return (ops.scattered(grad, self_shape, ops.along(index, dim)),)


def gather_along(input: Tensor, index: Tensor, dim: int) -> Tensor:
    """Read one element for each of `index`, which gives its place along `dim`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.gather_along, (input, index, dim))
        return diverted
    plan = None
    array = table.gather_along.launch(input, index, dim)
    if array is None:
        plan, array = compute(table.gather_along, (input, index, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = GatherBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(index),)
            node._args = (dim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.gather_along.bind(gather_along, GatherBackward0)


class IndexSelectBackward0(SavingNode):
    """The backward of `select_slices`."""

    _op = table.select_slices
    _sources = (("index", None),)
    _argument_names = ("dim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, self_shape) = node._args
        index: Any = unpack(node, 0)
        return (ops.scattered(grad, self_shape, at(index, dim)),)


def select_slices(input: Tensor, index: Tensor, dim: int) -> Tensor:
    """Read the slices along `dim` that `index` lists."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.select_slices, (input, index, dim))
        return diverted
    plan = None
    array = table.select_slices.launch(input, index, dim)
    if array is None:
        plan, array = compute(table.select_slices, (input, index, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = IndexSelectBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(index),)
            node._args = (dim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.select_slices.bind(select_slices, IndexSelectBackward0)


class TakeBackward0(SavingNode):
    """The backward of `take_flat`."""

    _op = table.take_flat
    _sources = (("index", None),)
    _argument_names = ("self_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        index: Any = unpack(node, 0)
        return (table._take_grad(ops, grad, self_shape, index),)


def take_flat(input: Tensor, index: Tensor) -> Tensor:
    """Read elements by their place in row-major order."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.take_flat, (input, index))
        return diverted
    plan = None
    array = table.take_flat.launch(input, index)
    if array is None:
        plan, array = compute(table.take_flat, (input, index), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = TakeBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(index),)
            node._args = (input._array.shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.take_flat.bind(take_flat, TakeBackward0)


class MaskedSelectBackward0(SavingNode):
    """The backward of `select_masked`."""

    _op = table.select_masked
    _sources = (("mask", None),)
    _argument_names = ("self_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        mask: Any = unpack(node, 0)
        return (ops.scatter_masked(ops.zeros(self_shape, grad), mask, grad),)


def select_masked(input: Tensor, mask: Tensor) -> Tensor:
    """Read the elements where `mask`, of the same shape, is true."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.select_masked, (input, mask))
        return diverted
    plan = None
    array = table.select_masked.launch(input, mask)
    if array is None:
        plan, array = compute(table.select_masked, (input, mask), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MaskedSelectBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(mask),)
            node._args = (input._array.shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mask), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.select_masked.bind(select_masked, MaskedSelectBackward0)


class MaskedScatterBackward0(SavingNode):
    """The backward of `scatter_masked`."""

    _op = table.scatter_masked
    _sources = (("mask", None),)
    _argument_names = ("source_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (source_shape,) = node._args
        mask: Any = unpack(node, 0)
        to_self = (ops.where(mask, 0, grad)) if wanted[0] else None
        to_source = (
            (table._scattered_source_grad(ops, grad, mask, source_shape)) if wanted[1] else None
        )
        return to_self, to_source


def scatter_masked(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Write a vector, in order, where `mask` is true."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.scatter_masked, (input, mask, source))
        return diverted
    plan = None
    array = table.scatter_masked.launch(input, mask, source)
    if array is None:
        plan, array = compute(table.scatter_masked, (input, mask, source), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        source_edge = (
            (source._edge if source._view is None else edge_of(source))
            if isinstance(source, Tensor)
            else None
        )
        if self_edge or source_edge:
            node = MaskedScatterBackward0()
            result = attach(node, (self_edge, source_edge), array, plan)
            node._saved = (save(mask),)
            node._args = (source._array.shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mask, source), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.scatter_masked.bind(scatter_masked, MaskedScatterBackward0)


def last_writes(input: Tensor, dim: int, size: int) -> Tensor:
    """Return whether each index, below `size`, does not occur again later along `dim`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(size, Tensor):
        size = as_number(size)
    if state.interceptors:
        diverted: Tensor = divert(table.last_writes, (input, dim, size))
        return diverted
    plan = None
    array = table.last_writes.launch(input, dim, size)
    if array is None:
        plan, array = compute(table.last_writes, (input, dim, size), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.last_writes.bind(last_writes)


class ScatterBackward0(SavingNode):
    """The backward of `scatter_tensor`."""

    _op = table.scatter_tensor
    _sources = (("index", None),)
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        index: Any = unpack(node, 0)
        to_self = (ops.scatter_number(grad, index, 0, dim)) if wanted[0] else None
        to_src = (table._scatter_src_grad(ops, grad, index, dim)) if wanted[1] else None
        return to_self, to_src


def scatter_tensor(input: Tensor, index: Tensor, src: Tensor, dim: int) -> Tensor:
    """Write `src` where `gather_along` would read."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.scatter_tensor, (input, index, src, dim))
        return diverted
    plan = None
    array = table.scatter_tensor.launch(input, index, src, dim)
    if array is None:
        plan, array = compute(table.scatter_tensor, (input, index, src, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        src_edge = (
            (src._edge if src._view is None else edge_of(src)) if isinstance(src, Tensor) else None
        )
        if self_edge or src_edge:
            node = ScatterBackward0()
            result = attach(node, (self_edge, src_edge), array, plan)
            node._saved = (save(index),)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, src, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.scatter_tensor.bind(scatter_tensor, ScatterBackward0)


class ScatterBackward1(SavingNode):
    """The backward of `scatter_number`."""

    _op = table.scatter_number
    _sources = (("index", None),)
    _argument_names = ("value", "dim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (value, dim) = node._args
        index: Any = unpack(node, 0)
        return (ops.scatter_number(grad, index, 0, dim),)


def scatter_number(input: Tensor, index: Tensor, value: Number, dim: int) -> Tensor:
    """Write a number where `gather_along` would read."""
    state = local.state
    if isinstance(value, Tensor):
        value = as_number(value)
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.scatter_number, (input, index, value, dim))
        return diverted
    plan = None
    array = table.scatter_number.launch(input, index, value, dim)
    if array is None:
        plan, array = compute(table.scatter_number, (input, index, value, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ScatterBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(index),)
            node._args = (value, dim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, value, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.scatter_number.bind(scatter_number, ScatterBackward1)


class ScatterAddBackward0(SavingNode):
    """The backward of `scatter_sum`."""

    _op = table.scatter_sum
    _sources = (("index", None),)
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        index: Any = unpack(node, 0) if wanted[1] else None
        to_self = (grad) if wanted[0] else None
        to_src = (ops.gather_along(grad, index, dim)) if wanted[1] else None
        return to_self, to_src


def scatter_sum(input: Tensor, index: Tensor, src: Tensor, dim: int) -> Tensor:
    """Add `src` where `gather_along` would read."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.scatter_sum, (input, index, src, dim))
        return diverted
    plan = None
    array = table.scatter_sum.launch(input, index, src, dim)
    if array is None:
        plan, array = compute(table.scatter_sum, (input, index, src, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        src_edge = (
            (src._edge if src._view is None else edge_of(src)) if isinstance(src, Tensor) else None
        )
        if self_edge or src_edge:
            node = ScatterAddBackward0()
            result = attach(node, (self_edge, src_edge), array, plan)
            node._saved = (save(index) if src_edge else None,)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, src, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.scatter_sum.bind(scatter_sum, ScatterAddBackward0)


class IndexAddBackward0(SavingNode):
    """The backward of `add_slices`."""

    _op = table.add_slices
    _sources = (("index", None),)
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        index: Any = unpack(node, 0) if wanted[1] else None
        to_self = (grad) if wanted[0] else None
        to_source = (ops.select_slices(grad, index, dim)) if wanted[1] else None
        return to_self, to_source


def add_slices(input: Tensor, index: Tensor, source: Tensor, dim: int) -> Tensor:
    """Add the slices of `source` to those that `index` lists."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.add_slices, (input, index, source, dim))
        return diverted
    plan = None
    array = table.add_slices.launch(input, index, source, dim)
    if array is None:
        plan, array = compute(table.add_slices, (input, index, source, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        source_edge = (
            (source._edge if source._view is None else edge_of(source))
            if isinstance(source, Tensor)
            else None
        )
        if self_edge or source_edge:
            node = IndexAddBackward0()
            result = attach(node, (self_edge, source_edge), array, plan)
            node._saved = (save(index) if source_edge else None,)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, source, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.add_slices.bind(add_slices, IndexAddBackward0)


class IndexCopyBackward0(SavingNode):
    """The backward of `copy_slices`."""

    _op = table.copy_slices
    _sources = (("index", None),)
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        index: Any = unpack(node, 0)
        to_self = (ops.fill_slices(grad, index, 0, dim)) if wanted[0] else None
        to_source = (table._copied_slices_grad(ops, grad, index, dim)) if wanted[1] else None
        return to_self, to_source


def copy_slices(input: Tensor, index: Tensor, source: Tensor, dim: int) -> Tensor:
    """Write the slices of `source` over those that `index` lists."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.copy_slices, (input, index, source, dim))
        return diverted
    plan = None
    array = table.copy_slices.launch(input, index, source, dim)
    if array is None:
        plan, array = compute(table.copy_slices, (input, index, source, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        source_edge = (
            (source._edge if source._view is None else edge_of(source))
            if isinstance(source, Tensor)
            else None
        )
        if self_edge or source_edge:
            node = IndexCopyBackward0()
            result = attach(node, (self_edge, source_edge), array, plan)
            node._saved = (save(index),)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, source, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.copy_slices.bind(copy_slices, IndexCopyBackward0)


class IndexFillBackward0(SavingNode):
    """The backward of `fill_slices`."""

    _op = table.fill_slices
    _sources = (("index", None),)
    _argument_names = ("value", "dim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (value, dim) = node._args
        index: Any = unpack(node, 0)
        return (ops.fill_slices(grad, index, 0, dim),)


def fill_slices(input: Tensor, index: Tensor, value: Number, dim: int) -> Tensor:
    """Write a number over the slices that `index` lists."""
    state = local.state
    if isinstance(value, Tensor):
        value = as_number(value)
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.fill_slices, (input, index, value, dim))
        return diverted
    plan = None
    array = table.fill_slices.launch(input, index, value, dim)
    if array is None:
        plan, array = compute(table.fill_slices, (input, index, value, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = IndexFillBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(index),)
            node._args = (value, dim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, value, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.fill_slices.bind(fill_slices, IndexFillBackward0)


class RepeatInterleaveBackward0(SavingNode):
    """The backward of `repeat_slices`."""

    _op = table.repeat_slices
    _argument_names = ("dim", "count", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, count, self_shape) = node._args
        return (
            ops.sum(
                ops.reshape(grad, (*self_shape[: dim + 1], count, *self_shape[dim + 1 :])),
                (dim + 1,),
                False,
            ),
        )


def repeat_slices(input: Tensor, dim: int, count: int) -> Tensor:
    """Repeat each slice along `dim`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(count, Tensor):
        count = as_number(count)
    if state.interceptors:
        diverted: Tensor = divert(table.repeat_slices, (input, dim, count))
        return diverted
    plan = None
    array = table.repeat_slices.launch(input, dim, count)
    if array is None:
        plan, array = compute(table.repeat_slices, (input, dim, count), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = RepeatInterleaveBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dim, count, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, count), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.repeat_slices.bind(repeat_slices, RepeatInterleaveBackward0)


class ScatterReduceBackward0(SavingNode):
    """The backward of `scatter_combine`."""

    _op = table.scatter_combine
    _sources = (("self", 0), ("index", None), ("src", 1), ("result", -1))
    _argument_names = ("dim", "reduce", "include_self")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, reduce, include_self) = node._args
        self: Any = unpack(node, 0)
        index: Any = unpack(node, 1)
        src: Any = unpack(node, 2)
        result: Any = unpack(node, 3)
        return table._scatter_reduce_grads(
            ops, grad, self, index, src, result, dim, reduce, include_self
        )


def scatter_combine(
    input: Tensor, index: Tensor, src: Tensor, dim: int, reduce: str, include_self: bool
) -> Tensor:
    """Combine `src` by "prod", "amax" or "amin" into where `gather_along` would read."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(include_self, Tensor):
        include_self = as_number(include_self)
    if state.interceptors:
        diverted: Tensor = divert(
            table.scatter_combine, (input, index, src, dim, reduce, include_self)
        )
        return diverted
    plan = None
    array = table.scatter_combine.launch(input, index, src, dim, reduce, include_self)
    if array is None:
        plan, array = compute(
            table.scatter_combine, (input, index, src, dim, reduce, include_self), state
        )
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        src_edge = (
            (src._edge if src._view is None else edge_of(src)) if isinstance(src, Tensor) else None
        )
        if self_edge or src_edge:
            node = ScatterReduceBackward0()
            result = attach(node, (self_edge, src_edge), array, plan)
            node._saved = (save(input), save(index), save(src), save(result))
            node._args = (dim, reduce, include_self)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, index, src, dim, reduce, include_self), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.scatter_combine.bind(scatter_combine, ScatterReduceBackward0)


def check_indices(input: Tensor, dim: int, size: int, lowest: int, error: type[Exception]) -> None:
    """Raise `error` unless every index is at least `lowest` and below `size`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(size, Tensor):
        size = as_number(size)
    if isinstance(lowest, Tensor):
        lowest = as_number(lowest)
    if state.interceptors:
        divert(table.check_indices, (input, dim, size, lowest, error))
        return
    compute(table.check_indices, (input, dim, size, lowest, error), state)


table.check_indices.bind(check_indices)
