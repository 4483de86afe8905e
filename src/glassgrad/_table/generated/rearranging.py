"""Written by `python -m tools.generate` from `_table/rearranging.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number, Shape
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._dispatch.writing import apply_inplace, detour
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode
from glassgrad._graph.views import edge_of
from glassgrad._table import rearranging as table


class FlipBackward0(SavingNode):
    """The backward of `flip_dims`."""

    _op = table.flip_dims
    _argument_names = ("dims",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims,) = node._args
        return (ops.flip_dims(grad, dims),)


def flip_dims(input: Tensor, dims: Shape) -> Tensor:
    """Reverse the order of the elements along `dims`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.flip_dims, (input, dims))
        return diverted
    plan = None
    array = table.flip_dims.launch(input, dims)
    if array is None:
        plan, array = compute(table.flip_dims, (input, dims), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = FlipBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dims,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.flip_dims.bind(flip_dims, FlipBackward0)


class RollBackward0(SavingNode):
    """The backward of `roll_dims`."""

    _op = table.roll_dims
    _argument_names = ("shifts", "dims")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (shifts, dims) = node._args
        return (ops.roll_dims(grad, tuple(-shift for shift in shifts), dims),)


def roll_dims(input: Tensor, shifts: Shape, dims: Shape) -> Tensor:
    """Rotate the elements along `dims`, or in row-major order if there are none."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.roll_dims, (input, shifts, dims))
        return diverted
    plan = None
    array = table.roll_dims.launch(input, shifts, dims)
    if array is None:
        plan, array = compute(table.roll_dims, (input, shifts, dims), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = RollBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (shifts, dims)
            if state.invalid or state.recorders:
                inspect_node(node, (input, shifts, dims), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.roll_dims.bind(roll_dims, RollBackward0)


class RepeatBackward0(SavingNode):
    """The backward of `repeat_dims`."""

    _op = table.repeat_dims
    _argument_names = ("repeats", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (repeats, self_shape) = node._args
        return (table._repeat_grad(ops, grad, self_shape, repeats),)


def repeat_dims(input: Tensor, repeats: Shape) -> Tensor:
    """Lay copies of `input` side by side, `repeats[d]` of them along dimension d."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.repeat_dims, (input, repeats))
        return diverted
    plan = None
    array = table.repeat_dims.launch(input, repeats)
    if array is None:
        plan, array = compute(table.repeat_dims, (input, repeats), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = RepeatBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (repeats, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, repeats), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.repeat_dims.bind(repeat_dims, RepeatBackward0)


class TrilBackward0(SavingNode):
    """The backward of `tril`."""

    _op = table.tril
    _argument_names = ("diagonal",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (diagonal,) = node._args
        return (ops.tril(grad, diagonal),)


def tril(input: Tensor, diagonal: int = 0, *, out: Any = None) -> Tensor:
    """Zero the elements of each matrix above its `diagonal`th diagonal."""
    state = local.state
    if isinstance(diagonal, Tensor):
        diagonal = as_number(diagonal)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.tril, (input, diagonal), out)
        return diverted
    plan = None
    array = table.tril.launch(input, diagonal)
    if array is None:
        try:
            plan, array = compute(table.tril, (input, diagonal), state)
        except TypeError:
            if not missed_override((input, diagonal), {}):
                raise
            return cast(Tensor, call_again(tril, *(input, diagonal)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = TrilBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (diagonal,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, diagonal), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def tril_(input: Tensor, diagonal: int = 0) -> Tensor:
    """The in-place form of `tril`."""
    return apply_inplace(table.tril, input, (diagonal,))


table.tril.bind(tril, TrilBackward0)
bind(tril, "tril")
bind(tril_, "tril_")


class TriuBackward0(SavingNode):
    """The backward of `triu`."""

    _op = table.triu
    _argument_names = ("diagonal",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (diagonal,) = node._args
        return (ops.triu(grad, diagonal),)


def triu(input: Tensor, diagonal: int = 0, *, out: Any = None) -> Tensor:
    """Zero the elements of each matrix below its `diagonal`th diagonal."""
    state = local.state
    if isinstance(diagonal, Tensor):
        diagonal = as_number(diagonal)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.triu, (input, diagonal), out)
        return diverted
    plan = None
    array = table.triu.launch(input, diagonal)
    if array is None:
        try:
            plan, array = compute(table.triu, (input, diagonal), state)
        except TypeError:
            if not missed_override((input, diagonal), {}):
                raise
            return cast(Tensor, call_again(triu, *(input, diagonal)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = TriuBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (diagonal,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, diagonal), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def triu_(input: Tensor, diagonal: int = 0) -> Tensor:
    """The in-place form of `triu`."""
    return apply_inplace(table.triu, input, (diagonal,))


table.triu.bind(triu, TriuBackward0)
bind(triu, "triu")
bind(triu_, "triu_")


class DiagEmbedBackward0(SavingNode):
    """The backward of `embed_diagonal`."""

    _op = table.embed_diagonal
    _argument_names = ("offset", "dim1", "dim2")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (offset, dim1, dim2) = node._args
        return (grad.diagonal(offset, dim1, dim2),)


def embed_diagonal(input: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    """Lay the last dimension along a diagonal of the new dimensions `dim1` and `dim2`."""
    state = local.state
    if isinstance(offset, Tensor):
        offset = as_number(offset)
    if isinstance(dim1, Tensor):
        dim1 = as_number(dim1)
    if isinstance(dim2, Tensor):
        dim2 = as_number(dim2)
    if state.interceptors:
        diverted: Tensor = divert(table.embed_diagonal, (input, offset, dim1, dim2))
        return diverted
    plan = None
    array = table.embed_diagonal.launch(input, offset, dim1, dim2)
    if array is None:
        plan, array = compute(table.embed_diagonal, (input, offset, dim1, dim2), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = DiagEmbedBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (offset, dim1, dim2)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, offset, dim1, dim2), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.embed_diagonal.bind(embed_diagonal, DiagEmbedBackward0)


class TraceBackward0(SavingNode):
    """The backward of `diagonal_sum`."""

    _op = table.diagonal_sum
    _argument_names = ("self_shape",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        return (grad * grad.new_ones(self_shape).tril().triu(),)


def diagonal_sum(input: Tensor) -> Tensor:
    """Return the sum of a matrix's diagonal."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.diagonal_sum, (input,))
        return diverted
    plan = None
    array = table.diagonal_sum.launch(input)
    if array is None:
        plan, array = compute(table.diagonal_sum, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = TraceBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (input._array.shape,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.diagonal_sum.bind(diagonal_sum, TraceBackward0)


class ConstantPadNdBackward0(SavingNode):
    """The backward of `pad_with_number`."""

    _op = table.pad_with_number
    _argument_names = ("pad", "value")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (pad, value) = node._args
        return (ops.pad_with_number(grad, tuple(-width for width in pad), 0),)


def pad_with_number(input: Tensor, pad: Shape, value: Number) -> Tensor:
    """Pad, or crop by negative widths. `pad` has two for each dimension, the last first."""
    state = local.state
    if isinstance(value, Tensor):
        value = as_number(value)
    if state.interceptors:
        diverted: Tensor = divert(table.pad_with_number, (input, pad, value))
        return diverted
    plan = None
    array = table.pad_with_number.launch(input, pad, value)
    if array is None:
        plan, array = compute(table.pad_with_number, (input, pad, value), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ConstantPadNdBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (pad, value)
            if state.invalid or state.recorders:
                inspect_node(node, (input, pad, value), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.pad_with_number.bind(pad_with_number, ConstantPadNdBackward0)
