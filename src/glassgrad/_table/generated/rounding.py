"""Written by `python -m tools.generate` from `_table/rounding.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any, cast
from weakref import ref

from glassgrad._core.clock import next_rank
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number, require_tensors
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
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import rounding as table


class CeilBackward0(SavingNode):
    """The backward of `ceil`."""

    _op = table.ceil

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.ceil.gradients[0](grad),)
        return (ops.zeros_like(grad),)


def ceil(input: Tensor, *, out: Any = None) -> Tensor:
    """Round each element up to a whole number."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.ceil, (input,), out)
        return diverted
    plan = None
    array = table.ceil.launch(input)
    if array is None:
        try:
            plan, array = compute(table.ceil, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(ceil, *(input,)))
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
            node = CeilBackward0()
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


def ceil_(input: Tensor) -> Tensor:
    """The in-place form of `ceil`."""
    return apply_inplace(table.ceil, input, ())


table.ceil.bind(ceil, CeilBackward0)
bind(ceil, "ceil")
bind(ceil_, "ceil_")


class FloorBackward0(SavingNode):
    """The backward of `floor`."""

    _op = table.floor

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.floor.gradients[0](grad),)
        return (ops.zeros_like(grad),)


def floor(input: Tensor, *, out: Any = None) -> Tensor:
    """Round each element down to a whole number."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.floor, (input,), out)
        return diverted
    plan = None
    array = table.floor.launch(input)
    if array is None:
        try:
            plan, array = compute(table.floor, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(floor, *(input,)))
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
            node = FloorBackward0()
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


def floor_(input: Tensor) -> Tensor:
    """The in-place form of `floor`."""
    return apply_inplace(table.floor, input, ())


table.floor.bind(floor, FloorBackward0)
bind(floor, "floor")
bind(floor_, "floor_")


class TruncBackward0(SavingNode):
    """The backward of `trunc`."""

    _op = table.trunc

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.trunc.gradients[0](grad),)
        return (ops.zeros_like(grad),)


def trunc(input: Tensor, *, out: Any = None) -> Tensor:
    """Round each element towards zero."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.trunc, (input,), out)
        return diverted
    plan = None
    array = table.trunc.launch(input)
    if array is None:
        try:
            plan, array = compute(table.trunc, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(trunc, *(input,)))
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
            node = TruncBackward0()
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


def trunc_(input: Tensor) -> Tensor:
    """The in-place form of `trunc`."""
    return apply_inplace(table.trunc, input, ())


table.trunc.bind(trunc, TruncBackward0)
bind(trunc, "trunc", "fix")
bind(trunc_, "trunc_", "fix_")


class FracBackward0(SavingNode):
    """The backward of `frac`."""

    _op = table.frac

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (grad,)


def frac(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the fractional part of each element, with its sign."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.frac, (input,), out)
        return diverted
    plan = None
    array = table.frac.launch(input)
    if array is None:
        try:
            plan, array = compute(table.frac, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(frac, *(input,)))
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
            node = FracBackward0()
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


def frac_(input: Tensor) -> Tensor:
    """The in-place form of `frac`."""
    return apply_inplace(table.frac, input, ())


table.frac.bind(frac, FracBackward0)
bind(frac, "frac")
bind(frac_, "frac_")


class SignBackward0(SavingNode):
    """The backward of `sign`."""

    _op = table.sign

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.sign.gradients[0](grad),)
        return (ops.zeros_like(grad),)


def sign(input: Tensor, *, out: Any = None) -> Tensor:
    """Return -1, 0 or 1 by the sign of each element. NaN gives 0."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sign, (input,), out)
        return diverted
    plan = None
    array = table.sign.launch(input)
    if array is None:
        try:
            plan, array = compute(table.sign, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(sign, *(input,)))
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
            node = SignBackward0()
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


def sign_(input: Tensor) -> Tensor:
    """The in-place form of `sign`."""
    return apply_inplace(table.sign, input, ())


table.sign.bind(sign, SignBackward0)
bind(sign, "sign")
bind(sign_, "sign_")


class RoundBackward0(SavingNode):
    """The backward of `round`."""

    _op = table.round
    _argument_names = ("decimals",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (decimals,) = node._args
        if ops is HOST_OPS:
            return (table.round.gradients[0](grad),)
        return (ops.zeros_like(grad),)


def round(input: Tensor, decimals: int = 0, *, out: Any = None) -> Tensor:
    """Round each element to `decimals` places. Ties go to the even neighbour."""
    state = local.state
    if isinstance(decimals, Tensor):
        decimals = as_number(decimals)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.round, (input, decimals), out)
        return diverted
    plan = None
    array = table.round.launch(input, decimals)
    if array is None:
        try:
            plan, array = compute(table.round, (input, decimals), state)
        except TypeError:
            if not missed_override((input, decimals), {}):
                raise
            return cast(Tensor, call_again(round, *(input, decimals)))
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
            node = RoundBackward0()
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
            node._args = (decimals,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, decimals), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def round_(input: Tensor, decimals: int = 0) -> Tensor:
    """The in-place form of `round`."""
    return apply_inplace(table.round, input, (decimals,))


table.round.bind(round, RoundBackward0)
bind(round, "round")
bind(round_, "round_")


class CopysignBackward0(SavingNode):
    """The backward of `copysign`."""

    _op = table.copysign
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.copysign.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.copysign.gradients[1](grad) if wanted[1] else None,
            )
        self: Any = unpack(node, 0) if wanted[0] else None
        result: Any = unpack(node, 1) if wanted[0] else None
        to_self = (grad * ops.sign(self) * ops.sign(result)) if wanted[0] else None
        to_other = (ops.zeros_like(grad)) if wanted[1] else None
        return to_self, to_other


class CopysignBackward1(CopysignBackward0):
    """The same, under the name that it has when the last operand is a number."""


def copysign(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the magnitude of `input` with the sign of `other`."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("copysign", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.copysign, (input, other), out)
        return diverted
    plan = None
    array = table.copysign.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.copysign, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(copysign, *(input, other)))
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
            node = CopysignBackward0() if isinstance(other, Tensor) else CopysignBackward1()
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
            storage.journal = journal = Journal()
            node._saved = (
                save(input) if self_edge else None,
                (array, journal, 0, storage, 0, ref(result)) if self_edge else None,
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def copysign_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `copysign`."""
    return apply_inplace(table.copysign, input, (other,))


table.copysign.bind(copysign, CopysignBackward0)
bind(copysign, "copysign")
bind(copysign_, "copysign_")


class NextafterBackward0(SavingNode):
    """The backward of `next_float`."""

    _op = table.next_float
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.next_float.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.next_float.gradients[1](grad) if wanted[1] else None,
            )
        self: Any = unpack(node, 0) if wanted[0] else None
        other: Any = unpack(node, 1) if wanted[0] else None
        to_self = (ops.where(self != other, grad, 0)) if wanted[0] else None
        to_other = (ops.zeros_like(grad)) if wanted[1] else None
        return to_self, to_other


def next_float(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return the float next to `input` in the direction of `other`."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.next_float, (input, other))
        return diverted
    plan = None
    array = table.next_float.launch(input, other)
    if array is None:
        plan, array = compute(table.next_float, (input, other), state)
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
            node = NextafterBackward0()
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
            node._saved = (save(input) if self_edge else None, save(other) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.next_float.bind(next_float, NextafterBackward0)


class FloorDivideBackward0(SavingNode):
    """The backward of `floor_divide`."""

    _op = table.floor_divide

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.floor_divide.gradients[0](grad) if wanted[0] else None,
                table.floor_divide.gradients[1](grad) if wanted[1] else None,
            )
        to_self = (ops.zeros_like(grad)) if wanted[0] else None
        to_other = (ops.zeros_like(grad)) if wanted[1] else None
        return to_self, to_other


def floor_divide(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Divide and round down, as Python's `//` does."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.floor_divide, (input, other), out)
        return diverted
    plan = None
    array = table.floor_divide.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.floor_divide, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(floor_divide, *(input, other)))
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
            node = FloorDivideBackward0()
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


def floor_divide_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `floor_divide`."""
    return apply_inplace(table.floor_divide, input, (other,))


table.floor_divide.bind(floor_divide, FloorDivideBackward0)
bind(floor_divide, "floor_divide")
bind(floor_divide_, "floor_divide_")


class RemainderBackward1(SavingNode):
    """The backward of `remainder`."""

    _op = table.remainder
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                grad,
                table.remainder.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1) if wanted[1] else None
        to_self = (grad) if wanted[0] else None
        to_other = (-grad * ops.floor_divide(self, other)) if wanted[1] else None
        return to_self, to_other


class RemainderBackward0(RemainderBackward1):
    """The same, under the name that it has when the last operand is a number."""


def remainder(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the remainder that has the sign of `other`, as Python's `%` does."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("remainder", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.remainder, (input, other), out)
        return diverted
    plan = None
    array = table.remainder.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.remainder, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(remainder, *(input, other)))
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
            node = RemainderBackward1() if isinstance(other, Tensor) else RemainderBackward0()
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
            node._saved = (save(input) if other_edge else None, save(other) if other_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def remainder_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `remainder`."""
    return apply_inplace(table.remainder, input, (other,))


table.remainder.bind(remainder, RemainderBackward1)
bind(remainder, "remainder")
bind(remainder_, "remainder_")


class FmodBackward1(SavingNode):
    """The backward of `fmod`."""

    _op = table.fmod
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                grad,
                table.fmod.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1) if wanted[1] else None
        to_self = (grad) if wanted[0] else None
        to_other = (-grad * ops.trunc(self / other)) if wanted[1] else None
        return to_self, to_other


class FmodBackward0(FmodBackward1):
    """The same, under the name that it has when the last operand is a number."""


def fmod(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the remainder that has the sign of `input`, as C's `fmod` does."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("fmod", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.fmod, (input, other), out)
        return diverted
    plan = None
    array = table.fmod.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.fmod, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(fmod, *(input, other)))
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
            node = FmodBackward1() if isinstance(other, Tensor) else FmodBackward0()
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
            node._saved = (save(input) if other_edge else None, save(other) if other_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def fmod_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `fmod`."""
    return apply_inplace(table.fmod, input, (other,))


table.fmod.bind(fmod, FmodBackward1)
bind(fmod, "fmod")
bind(fmod_, "fmod_")


def gcd(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the greatest common divisor of each pair of integers."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("gcd", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.gcd, (input, other), out)
        return diverted
    plan = None
    array = table.gcd.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.gcd, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(gcd, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def gcd_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `gcd`."""
    return apply_inplace(table.gcd, input, (other,))


table.gcd.bind(gcd)
bind(gcd, "gcd")
bind(gcd_, "gcd_")


def lcm(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the least common multiple of each pair of integers."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("lcm", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.lcm, (input, other), out)
        return diverted
    plan = None
    array = table.lcm.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.lcm, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(lcm, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def lcm_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `lcm`."""
    return apply_inplace(table.lcm, input, (other,))


table.lcm.bind(lcm)
bind(lcm, "lcm")
bind(lcm_, "lcm_")
