"""Written by `python -m tools.generate` from `_table/arithmetic.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any, cast
from weakref import ref

from glassgrad._core.clock import next_rank
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.overriding import call_again, declined, missed_override
from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._dispatch.runtime import (
    compute,
    inspect_node,
    needs_plan,
)
from glassgrad._dispatch.writing import apply_inplace, detour
from glassgrad._graph.journal import Journal
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import OPERAND_TYPES, SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import arithmetic as table


class AddBackward0(SavingNode):
    """The backward of `add`."""

    _op = table.add

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        to_self = (grad) if wanted[0] else None
        to_other = (grad) if wanted[1] else None
        return to_self, to_other


def add(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return self + other."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.add, (input, other))
        return diverted
    plan = None
    array = table.add.launch(input, other)
    if array is None:
        plan, array = compute(table.add, (input, other), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = AddBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def __add__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if state.interceptors or (array := table.add.launch(input, other)) is None:
        if not isinstance(other, OPERAND_TYPES):
            return declined("__add__", input, other)
        return add(input, other)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = input._edge if input._view is None else edge_of(input)
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = AddBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if node._dtype is not F32 and node._dtype is not F64:
                needs_plan(node, result, None)
            node._saved = ()
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


bind(__add__, "__add__")
table.add.bind(add, AddBackward0)


class AddBackward0_of_add_scaled(SavingNode):
    """The backward of `add_scaled`."""

    _op = table.add_scaled
    _argument_names = ("alpha",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (alpha,) = node._args
        if ops is HOST_OPS:
            return (grad, table.add_scaled.gradients[1](grad, alpha) if wanted[1] else None)
        to_self = (grad) if wanted[0] else None
        to_other = (ops.scale(grad, alpha)) if wanted[1] else None
        return to_self, to_other


AddBackward0_of_add_scaled.__name__ = "AddBackward0"


def add_scaled(input: Tensor | Number, other: Tensor | Number, alpha: Number) -> Tensor:
    """Return self + alpha * other."""
    state = local.state
    if isinstance(alpha, Tensor):
        alpha = as_number(alpha)
    if state.interceptors:
        diverted: Tensor = divert(table.add_scaled, (input, other, alpha))
        return diverted
    plan = None
    array = table.add_scaled.launch(input, other, alpha)
    if array is None:
        plan, array = compute(table.add_scaled, (input, other, alpha), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = AddBackward0_of_add_scaled()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            node._args = (alpha,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, alpha), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.add_scaled.bind(add_scaled, AddBackward0_of_add_scaled)


class SubBackward0(SavingNode):
    """The backward of `sub`."""

    _op = table.sub

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (grad, table.sub.gradients[1](grad) if wanted[1] else None)
        to_self = (grad) if wanted[0] else None
        to_other = (ops.neg(grad)) if wanted[1] else None
        return to_self, to_other


def sub(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return self - other."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.sub, (input, other))
        return diverted
    plan = None
    array = table.sub.launch(input, other)
    if array is None:
        plan, array = compute(table.sub, (input, other), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = SubBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def __sub__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if state.interceptors or (array := table.sub.launch(input, other)) is None:
        if not isinstance(other, OPERAND_TYPES):
            return declined("__sub__", input, other)
        return sub(input, other)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = input._edge if input._view is None else edge_of(input)
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = SubBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if node._dtype is not F32 and node._dtype is not F64:
                needs_plan(node, result, None)
            node._saved = ()
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


bind(__sub__, "__sub__")
table.sub.bind(sub, SubBackward0)


class SubBackward0_of_sub_scaled(SavingNode):
    """The backward of `sub_scaled`."""

    _op = table.sub_scaled
    _argument_names = ("alpha",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (alpha,) = node._args
        if ops is HOST_OPS:
            return (grad, table.sub_scaled.gradients[1](grad, alpha) if wanted[1] else None)
        to_self = (grad) if wanted[0] else None
        to_other = (ops.scale(grad, -alpha)) if wanted[1] else None
        return to_self, to_other


SubBackward0_of_sub_scaled.__name__ = "SubBackward0"


def sub_scaled(input: Tensor | Number, other: Tensor | Number, alpha: Number) -> Tensor:
    """Return self - alpha * other."""
    state = local.state
    if isinstance(alpha, Tensor):
        alpha = as_number(alpha)
    if state.interceptors:
        diverted: Tensor = divert(table.sub_scaled, (input, other, alpha))
        return diverted
    plan = None
    array = table.sub_scaled.launch(input, other, alpha)
    if array is None:
        plan, array = compute(table.sub_scaled, (input, other, alpha), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = SubBackward0_of_sub_scaled()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            node._args = (alpha,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, alpha), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.sub_scaled.bind(sub_scaled, SubBackward0_of_sub_scaled)


class RsubBackward1(SavingNode):
    """The backward of `subtract_from`."""

    _op = table.subtract_from

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.subtract_from.gradients[0](grad),)
        return (ops.neg(grad),)


def subtract_from(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return other - self, for a constant other."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.subtract_from, (input, other))
        return diverted
    plan = None
    array = table.subtract_from.launch(input, other)
    if array is None:
        plan, array = compute(table.subtract_from, (input, other), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = RsubBackward1()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.subtract_from.bind(subtract_from, RsubBackward1)


class MulBackward0(SavingNode):
    """The backward of `mul`."""

    _op = table.mul
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.mul.gradients[0](grad, unpack(node, 1)) if wanted[0] else None,
                table.mul.gradients[1](grad, unpack(node, 0)) if wanted[1] else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1) if wanted[0] else None
        to_self = (grad * other) if wanted[0] else None
        to_other = (grad * self) if wanted[1] else None
        return to_self, to_other


def mul(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self * other.

    >>> mul(tensor([2.0, 3.0]), 2)
    tensor([4., 6.])
    """
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.mul, (input, other), out)
        return diverted
    plan = None
    array = table.mul.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.mul, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(mul, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = MulBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input) if other_edge else None, save(other) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def __mul__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if state.interceptors or (array := table.mul.launch(input, other)) is None:
        if not isinstance(other, OPERAND_TYPES):
            return declined("__mul__", input, other)
        return mul(input, other)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = input._edge if input._view is None else edge_of(input)
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = MulBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if node._dtype is not F32 and node._dtype is not F64:
                needs_plan(node, result, None)
            node._saved = (save(input) if other_edge else None, save(other) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


bind(__mul__, "__mul__")


def mul_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `mul`."""
    return apply_inplace(table.mul, input, (other,))


table.mul.bind(mul, MulBackward0)
bind(mul, "mul", "multiply")
bind(mul_, "mul_", "multiply_")


class MulBackward1(SavingNode):
    """The backward of `scale`."""

    _op = table.scale
    _argument_names = ("other",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (other,) = node._args
        if ops is HOST_OPS:
            return (table.scale.gradients[0](grad, other),)
        return (ops.scale(grad, other),)


def scale(input: Tensor, other: Number) -> Tensor:
    """Return self * other for a plain number. Backward formulas use it."""
    state = local.state
    if isinstance(other, Tensor):
        other = as_number(other)
    if state.interceptors:
        diverted: Tensor = divert(table.scale, (input, other))
        return diverted
    plan = None
    array = table.scale.launch(input, other)
    if array is None:
        plan, array = compute(table.scale, (input, other), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MulBackward1()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            node._args = (other,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.scale.bind(scale, MulBackward1)


class DivBackward0(SavingNode):
    """The backward of `true_divide`."""

    _op = table.true_divide
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.true_divide.gradients[0](grad, unpack(node, 1)) if wanted[0] else None,
                table.true_divide.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1)
        to_self = (grad / other) if wanted[0] else None
        to_other = (-grad * (self / other / other)) if wanted[1] else None
        return to_self, to_other


def true_divide(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self / other."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.true_divide, (input, other), out)
        return diverted
    plan = None
    array = table.true_divide.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.true_divide, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(true_divide, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = DivBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input) if other_edge else None, save(other))
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def __truediv__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if state.interceptors or (array := table.true_divide.launch(input, other)) is None:
        if not isinstance(other, OPERAND_TYPES):
            return declined("__truediv__", input, other)
        return true_divide(input, other)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = input._edge if input._view is None else edge_of(input)
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = DivBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if node._dtype is not F32 and node._dtype is not F64:
                needs_plan(node, result, None)
            node._saved = (save(input) if other_edge else None, save(other))
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


bind(__truediv__, "__truediv__", "__div__")


def true_divide_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `true_divide`."""
    return apply_inplace(table.true_divide, input, (other,))


table.true_divide.bind(true_divide, DivBackward0)
bind(true_divide, "true_divide")
bind(true_divide_, "true_divide_")


class DivBackward2(SavingNode):
    """The backward of `rounded_quotient`."""

    _op = table.rounded_quotient
    _argument_names = ("rounding_mode",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (rounding_mode,) = node._args
        if ops is HOST_OPS:
            return (
                table.rounded_quotient.gradients[0](grad) if wanted[0] else None,
                table.rounded_quotient.gradients[1](grad) if wanted[1] else None,
            )
        to_self = (ops.zeros_like(grad)) if wanted[0] else None
        to_other = (ops.zeros_like(grad)) if wanted[1] else None
        return to_self, to_other


def rounded_quotient(input: Tensor | Number, other: Tensor | Number, rounding_mode: str) -> Tensor:
    """Return self / other, rounded down or towards zero."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.rounded_quotient, (input, other, rounding_mode))
        return diverted
    plan = None
    array = table.rounded_quotient.launch(input, other, rounding_mode)
    if array is None:
        plan, array = compute(table.rounded_quotient, (input, other, rounding_mode), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = DivBackward2()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            node._args = (rounding_mode,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, rounding_mode), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.rounded_quotient.bind(rounded_quotient, DivBackward2)


class NegBackward0(SavingNode):
    """The backward of `neg`."""

    _op = table.neg

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.neg.gradients[0](grad),)
        return (ops.neg(grad),)


def neg(input: Tensor, *, out: Any = None) -> Tensor:
    """Return -self."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.neg, (input,), out)
        return diverted
    plan = None
    array = table.neg.launch(input)
    if array is None:
        try:
            plan, array = compute(table.neg, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(neg, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NegBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def neg_(input: Tensor) -> Tensor:
    """The in-place form of `neg`."""
    return apply_inplace(table.neg, input, ())


table.neg.bind(neg, NegBackward0)
bind(neg, "neg", "negative")
bind(neg_, "neg_", "negative_")


class PowBackward0(SavingNode):
    """The backward of `pow_scalar`."""

    _op = table.pow_scalar
    _sources = (("self", 0),)
    _argument_names = ("exponent",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (exponent,) = node._args
        if ops is HOST_OPS:
            return (table.pow_scalar.gradients[0](grad, unpack(node, 0), exponent),)
        self: Any = unpack(node, 0)
        return (table._power_rule(ops, grad, self, exponent),)


def pow_scalar(input: Tensor, exponent: Number) -> Tensor:
    """Return self ** exponent for a plain number."""
    state = local.state
    if isinstance(exponent, Tensor):
        exponent = as_number(exponent)
    if state.interceptors:
        diverted: Tensor = divert(table.pow_scalar, (input, exponent))
        return diverted
    plan = None
    array = table.pow_scalar.launch(input, exponent)
    if array is None:
        plan, array = compute(table.pow_scalar, (input, exponent), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = PowBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            node._args = (exponent,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, exponent), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.pow_scalar.bind(pow_scalar, PowBackward0)


class PowBackward1(SavingNode):
    """The backward of `pow_tensor`."""

    _op = table.pow_tensor
    _sources = (("self", 0), ("exponent", 1), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.pow_tensor.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.pow_tensor.gradients[1](
                    grad, unpack(node, 0), unpack(node, 1), unpack(node, 2)
                )
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        exponent: Any = unpack(node, 1)
        result: Any = unpack(node, 2) if wanted[1] else None
        to_self = (table._base_rule(ops, grad, self, exponent)) if wanted[0] else None
        to_exponent = (
            (table._exponent_rule(ops, grad, self, exponent, result)) if wanted[1] else None
        )
        return to_self, to_exponent


def pow_tensor(input: Tensor | Number, exponent: Tensor | Number) -> Tensor:
    """Return self ** exponent."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.pow_tensor, (input, exponent))
        return diverted
    plan = None
    array = table.pow_tensor.launch(input, exponent)
    if array is None:
        plan, array = compute(table.pow_tensor, (input, exponent), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        exponent_edge = (
            (exponent._edge if exponent._view is None else edge_of(exponent))
            if isinstance(exponent, Tensor)
            else None
        )
        if self_edge or exponent_edge:
            node = PowBackward1()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, exponent_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            storage.journal = journal = Journal()
            node._saved = (
                save(input),
                save(exponent),
                (array, journal, 0, storage, 0, ref(result)) if exponent_edge else None,
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, exponent), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.pow_tensor.bind(pow_tensor, PowBackward1)


class PowBackward2(SavingNode):
    """The backward of `pow_of_number`."""

    _op = table.pow_of_number
    _sources = (("self", None), ("exponent", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.pow_of_number.gradients[0](
                    grad, unpack(node, 0), unpack(node, 1), unpack(node, 2)
                ),
            )
        self: Any = unpack(node, 0)
        exponent: Any = unpack(node, 1)
        result: Any = unpack(node, 2)
        return (table._exponent_rule(ops, grad, self, exponent, result),)


def pow_of_number(input: Tensor | Number, exponent: Tensor | Number) -> Tensor:
    """Return self ** exponent for a constant base."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.pow_of_number, (input, exponent))
        return diverted
    plan = None
    array = table.pow_of_number.launch(input, exponent)
    if array is None:
        plan, array = compute(table.pow_of_number, (input, exponent), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        exponent_edge = (
            (exponent._edge if exponent._view is None else edge_of(exponent))
            if isinstance(exponent, Tensor)
            else None
        )
        if exponent_edge:
            node = PowBackward2()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (exponent_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            storage.journal = journal = Journal()
            node._saved = (
                save(input),
                save(exponent),
                (array, journal, 0, storage, 0, ref(result)),
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, exponent), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.pow_of_number.bind(pow_of_number, PowBackward2)


class SqrtBackward0(SavingNode):
    """The backward of `sqrt`."""

    _op = table.sqrt
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.sqrt.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (grad / (2 * result),)


def sqrt(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the square root."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sqrt, (input,), out)
        return diverted
    plan = None
    array = table.sqrt.launch(input)
    if array is None:
        try:
            plan, array = compute(table.sqrt, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(sqrt, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = SqrtBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            storage.journal = journal = Journal()
            node._saved = ((array, journal, 0, storage, 0, ref(result)),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def sqrt_(input: Tensor) -> Tensor:
    """The in-place form of `sqrt`."""
    return apply_inplace(table.sqrt, input, ())


table.sqrt.bind(sqrt, SqrtBackward0)
bind(sqrt, "sqrt")
bind(sqrt_, "sqrt_")


class ExpBackward0(SavingNode):
    """The backward of `exp`."""

    _op = table.exp
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.exp.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (grad * result,)


def exp(input: Tensor, *, out: Any = None) -> Tensor:
    """Return e ** self."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.exp, (input,), out)
        return diverted
    plan = None
    array = table.exp.launch(input)
    if array is None:
        try:
            plan, array = compute(table.exp, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(exp, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ExpBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            storage.journal = journal = Journal()
            node._saved = ((array, journal, 0, storage, 0, ref(result)),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def exp_(input: Tensor) -> Tensor:
    """The in-place form of `exp`."""
    return apply_inplace(table.exp, input, ())


table.exp.bind(exp, ExpBackward0)
bind(exp, "exp")
bind(exp_, "exp_")


class LogBackward0(SavingNode):
    """The backward of `log`."""

    _op = table.log
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.log.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / self,)


def log(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the natural logarithm."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.log, (input,), out)
        return diverted
    plan = None
    array = table.log.launch(input)
    if array is None:
        try:
            plan, array = compute(table.log, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(log, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LogBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def log_(input: Tensor) -> Tensor:
    """The in-place form of `log`."""
    return apply_inplace(table.log, input, ())


table.log.bind(log, LogBackward0)
bind(log, "log")
bind(log_, "log_")


class TanhBackward0(SavingNode):
    """The backward of `tanh`."""

    _op = table.tanh
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.tanh.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (ops.tanh_backward(grad, result),)


def tanh(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the hyperbolic tangent."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.tanh, (input,), out)
        return diverted
    plan = None
    array = table.tanh.launch(input)
    if array is None:
        try:
            plan, array = compute(table.tanh, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(tanh, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = TanhBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            storage.journal = journal = Journal()
            node._saved = ((array, journal, 0, storage, 0, ref(result)),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def tanh_(input: Tensor) -> Tensor:
    """The in-place form of `tanh`."""
    return apply_inplace(table.tanh, input, ())


table.tanh.bind(tanh, TanhBackward0)
bind(tanh, "tanh")
bind(tanh_, "tanh_")


class TripleProductBackward0(SavingNode):
    """The backward of `triple_product`."""

    _op = table.triple_product
    _sources = (("self", 0), ("second", 1), ("third", 2))
    _argument_names = ("scale",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (scale,) = node._args
        if ops is HOST_OPS:
            return (
                table.triple_product.gradients[0](grad, unpack(node, 1), unpack(node, 2), scale)
                if wanted[0]
                else None,
                table.triple_product.gradients[1](grad, unpack(node, 0), unpack(node, 2), scale)
                if wanted[1]
                else None,
                table.triple_product.gradients[2](grad, unpack(node, 0), unpack(node, 1), scale)
                if wanted[2]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[1] or wanted[2] else None
        second: Any = unpack(node, 1) if wanted[0] or wanted[2] else None
        third: Any = unpack(node, 2) if wanted[0] or wanted[1] else None
        to_self = (ops.triple_product(grad, second, third, scale)) if wanted[0] else None
        to_second = (ops.triple_product(self, grad, third, scale)) if wanted[1] else None
        to_third = (ops.triple_product(self, second, grad, scale)) if wanted[2] else None
        return to_self, to_second, to_third


def triple_product(
    input: Tensor | Number, second: Tensor | Number, third: Tensor | Number, scale: float = 2.0
) -> Tensor:
    """Return the product of all four. A higher derivative then has one node, and not three."""
    state = local.state
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if state.interceptors:
        diverted: Tensor = divert(table.triple_product, (input, second, third, scale))
        return diverted
    plan = None
    array = table.triple_product.launch(input, second, third, scale)
    if array is None:
        plan, array = compute(table.triple_product, (input, second, third, scale), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        second_edge = (
            (second._edge if second._view is None else edge_of(second))
            if isinstance(second, Tensor)
            else None
        )
        third_edge = (
            (third._edge if third._view is None else edge_of(third))
            if isinstance(third, Tensor)
            else None
        )
        if self_edge or second_edge or third_edge:
            node = TripleProductBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, second_edge, third_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (
                save(input) if second_edge or third_edge else None,
                save(second) if self_edge or third_edge else None,
                save(third) if self_edge or second_edge else None,
            )
            node._args = (scale,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, second, third, scale), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.triple_product.bind(triple_product, TripleProductBackward0)


class TanhBackwardBackward0(SavingNode):
    """The backward of `tanh_backward`."""

    _op = table.tanh_backward
    _sources = (("self", 0), ("output", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.tanh_backward.gradients[0](grad, unpack(node, 1)) if wanted[0] else None,
                table.tanh_backward.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        output: Any = unpack(node, 1)
        to_self = (ops.tanh_backward(grad, output)) if wanted[0] else None
        to_output = (ops.triple_product(grad, self, output, -2.0)) if wanted[1] else None
        return to_self, to_output


def tanh_backward(input: Tensor | Number, output: Tensor | Number) -> Tensor:
    """Return the gradient `self` times the slope of tanh, given its output."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.tanh_backward, (input, output))
        return diverted
    plan = None
    array = table.tanh_backward.launch(input, output)
    if array is None:
        plan, array = compute(table.tanh_backward, (input, output), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        output_edge = (
            (output._edge if output._view is None else edge_of(output))
            if isinstance(output, Tensor)
            else None
        )
        if self_edge or output_edge:
            node = TanhBackwardBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, output_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input) if output_edge else None, save(output))
            if state.invalid or state.recorders:
                inspect_node(node, (input, output), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.tanh_backward.bind(tanh_backward, TanhBackwardBackward0)


class SigmoidBackward0(SavingNode):
    """The backward of `sigmoid`."""

    _op = table.sigmoid
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.sigmoid.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (ops.sigmoid_backward(grad, result),)


def sigmoid(input: Tensor, *, out: Any = None) -> Tensor:
    """Return 1 / (1 + exp(-self))."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sigmoid, (input,), out)
        return diverted
    plan = None
    array = table.sigmoid.launch(input)
    if array is None:
        try:
            plan, array = compute(table.sigmoid, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(sigmoid, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = SigmoidBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            storage.journal = journal = Journal()
            node._saved = ((array, journal, 0, storage, 0, ref(result)),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def sigmoid_(input: Tensor) -> Tensor:
    """The in-place form of `sigmoid`."""
    return apply_inplace(table.sigmoid, input, ())


table.sigmoid.bind(sigmoid, SigmoidBackward0)
bind(sigmoid, "sigmoid")
bind(sigmoid_, "sigmoid_")


class SigmoidBackwardBackward0(SavingNode):
    """The backward of `sigmoid_backward`."""

    _op = table.sigmoid_backward
    _sources = (("self", 0), ("output", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.sigmoid_backward.gradients[0](grad, unpack(node, 1)) if wanted[0] else None,
                table.sigmoid_backward.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        output: Any = unpack(node, 1)
        to_self = (ops.sigmoid_backward(grad, output)) if wanted[0] else None
        to_output = (grad * self * (1 - 2 * output)) if wanted[1] else None
        return to_self, to_output


def sigmoid_backward(input: Tensor | Number, output: Tensor | Number) -> Tensor:
    """Return the gradient `self` times the slope of the sigmoid, given its output."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.sigmoid_backward, (input, output))
        return diverted
    plan = None
    array = table.sigmoid_backward.launch(input, output)
    if array is None:
        plan, array = compute(table.sigmoid_backward, (input, output), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        output_edge = (
            (output._edge if output._view is None else edge_of(output))
            if isinstance(output, Tensor)
            else None
        )
        if self_edge or output_edge:
            node = SigmoidBackwardBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, output_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input) if output_edge else None, save(output))
            if state.invalid or state.recorders:
                inspect_node(node, (input, output), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.sigmoid_backward.bind(sigmoid_backward, SigmoidBackwardBackward0)


class AddcmulBackward0(SavingNode):
    """The backward of `addcmul`."""

    _op = table.addcmul
    _sources = (("tensor1", 1), ("tensor2", 2))
    _argument_names = ("value",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (value,) = node._args
        if ops is HOST_OPS:
            return (
                grad,
                table.addcmul.gradients[1](grad, unpack(node, 1), value) if wanted[1] else None,
                table.addcmul.gradients[2](grad, unpack(node, 0), value) if wanted[2] else None,
            )
        tensor1: Any = unpack(node, 0) if wanted[2] else None
        tensor2: Any = unpack(node, 1) if wanted[1] else None
        to_self = (grad) if wanted[0] else None
        to_tensor1 = (grad * ops.scale(tensor2, value)) if wanted[1] else None
        to_tensor2 = (grad * ops.scale(tensor1, value)) if wanted[2] else None
        return to_self, to_tensor1, to_tensor2


def addcmul(
    input: Tensor | Number, tensor1: Tensor | Number, tensor2: Tensor | Number, value: Number = 1
) -> Tensor:
    """Return self + value * tensor1 * tensor2."""
    state = local.state
    if isinstance(value, Tensor):
        value = as_number(value)
    if state.interceptors:
        diverted: Tensor = divert(table.addcmul, (input, tensor1, tensor2, value))
        return diverted
    plan = None
    array = table.addcmul.launch(input, tensor1, tensor2, value)
    if array is None:
        plan, array = compute(table.addcmul, (input, tensor1, tensor2, value), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        tensor1_edge = (
            (tensor1._edge if tensor1._view is None else edge_of(tensor1))
            if isinstance(tensor1, Tensor)
            else None
        )
        tensor2_edge = (
            (tensor2._edge if tensor2._view is None else edge_of(tensor2))
            if isinstance(tensor2, Tensor)
            else None
        )
        if self_edge or tensor1_edge or tensor2_edge:
            node = AddcmulBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, tensor1_edge, tensor2_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (
                save(tensor1) if tensor2_edge else None,
                save(tensor2) if tensor1_edge else None,
            )
            node._args = (value,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, tensor1, tensor2, value), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.addcmul.bind(addcmul, AddcmulBackward0)


class AddcdivBackward0(SavingNode):
    """The backward of `addcdiv`."""

    _op = table.addcdiv
    _sources = (("tensor1", 1), ("tensor2", 2))
    _argument_names = ("value",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (value,) = node._args
        if ops is HOST_OPS:
            return (
                grad,
                table.addcdiv.gradients[1](grad, unpack(node, 1), value) if wanted[1] else None,
                table.addcdiv.gradients[2](grad, unpack(node, 0), unpack(node, 1), value)
                if wanted[2]
                else None,
            )
        tensor1: Any = unpack(node, 0) if wanted[2] else None
        tensor2: Any = unpack(node, 1) if wanted[1] or wanted[2] else None
        to_self = (grad) if wanted[0] else None
        to_tensor1 = (grad * (value / tensor2)) if wanted[1] else None
        to_tensor2 = (-grad * (value * tensor1 / (tensor2 * tensor2))) if wanted[2] else None
        return to_self, to_tensor1, to_tensor2


def addcdiv(
    input: Tensor | Number, tensor1: Tensor | Number, tensor2: Tensor | Number, value: Number = 1
) -> Tensor:
    """Return self + value * tensor1 / tensor2."""
    state = local.state
    if isinstance(value, Tensor):
        value = as_number(value)
    if state.interceptors:
        diverted: Tensor = divert(table.addcdiv, (input, tensor1, tensor2, value))
        return diverted
    plan = None
    array = table.addcdiv.launch(input, tensor1, tensor2, value)
    if array is None:
        plan, array = compute(table.addcdiv, (input, tensor1, tensor2, value), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        tensor1_edge = (
            (tensor1._edge if tensor1._view is None else edge_of(tensor1))
            if isinstance(tensor1, Tensor)
            else None
        )
        tensor2_edge = (
            (tensor2._edge if tensor2._view is None else edge_of(tensor2))
            if isinstance(tensor2, Tensor)
            else None
        )
        if self_edge or tensor1_edge or tensor2_edge:
            node = AddcdivBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, tensor1_edge, tensor2_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (
                save(tensor1) if tensor2_edge else None,
                save(tensor2) if tensor1_edge or tensor2_edge else None,
            )
            node._args = (value,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, tensor1, tensor2, value), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.addcdiv.bind(addcdiv, AddcdivBackward0)


class WhereBackward0(SavingNode):
    """The backward of `where`."""

    _op = table.where
    _sources = (("condition", None),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.where.gradients[0](grad, unpack(node, 0)) if wanted[0] else None,
                table.where.gradients[1](grad, unpack(node, 0)) if wanted[1] else None,
            )
        condition: Any = unpack(node, 0)
        to_self = (ops.where(condition, grad, 0)) if wanted[0] else None
        to_other = (ops.where(condition, 0, grad)) if wanted[1] else None
        return to_self, to_other


def where(condition: Tensor, input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return self where the condition holds, and other elsewhere."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.where, (condition, input, other))
        return diverted
    plan = None
    array = table.where.launch(condition, input, other)
    if array is None:
        plan, array = compute(table.where, (condition, input, other), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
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
            node = WhereBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(condition),)
            if state.invalid or state.recorders:
                inspect_node(node, (condition, input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.where.bind(where, WhereBackward0)
