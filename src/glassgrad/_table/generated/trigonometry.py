"""Written by `python -m tools.generate` from `_table/trigonometry.py`: edit that."""

from __future__ import annotations

import math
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
from glassgrad._dispatch.arguments import require_tensors
from glassgrad._dispatch.exports import bind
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
from glassgrad._table import trigonometry as table


class SinBackward0(SavingNode):
    """The backward of `sin`."""

    _op = table.sin
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.sin.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.cos(self),)


def sin(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the sine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sin, (input,), out)
        return diverted
    plan = None
    array = table.sin.launch(input)
    if array is None:
        try:
            plan, array = compute(table.sin, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(sin, *(input,)))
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
            node = SinBackward0()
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


def sin_(input: Tensor) -> Tensor:
    """The in-place form of `sin`."""
    return apply_inplace(table.sin, input, ())


table.sin.bind(sin, SinBackward0)
bind(sin, "sin")
bind(sin_, "sin_")


class CosBackward0(SavingNode):
    """The backward of `cos`."""

    _op = table.cos
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.cos.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * -ops.sin(self),)


def cos(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the cosine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.cos, (input,), out)
        return diverted
    plan = None
    array = table.cos.launch(input)
    if array is None:
        try:
            plan, array = compute(table.cos, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(cos, *(input,)))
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
            node = CosBackward0()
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


def cos_(input: Tensor) -> Tensor:
    """The in-place form of `cos`."""
    return apply_inplace(table.cos, input, ())


table.cos.bind(cos, CosBackward0)
bind(cos, "cos")
bind(cos_, "cos_")


class TanBackward0(SavingNode):
    """The backward of `tan`."""

    _op = table.tan
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.tan.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (grad * (1 + result * result),)


def tan(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the tangent of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.tan, (input,), out)
        return diverted
    plan = None
    array = table.tan.launch(input)
    if array is None:
        try:
            plan, array = compute(table.tan, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(tan, *(input,)))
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
            node = TanBackward0()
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


def tan_(input: Tensor) -> Tensor:
    """The in-place form of `tan`."""
    return apply_inplace(table.tan, input, ())


table.tan.bind(tan, TanBackward0)
bind(tan, "tan")
bind(tan_, "tan_")


class AsinBackward0(SavingNode):
    """The backward of `asin`."""

    _op = table.asin
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.asin.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / ops.sqrt(1 - self * self),)


def asin(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the inverse sine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.asin, (input,), out)
        return diverted
    plan = None
    array = table.asin.launch(input)
    if array is None:
        try:
            plan, array = compute(table.asin, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(asin, *(input,)))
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
            node = AsinBackward0()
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


def asin_(input: Tensor) -> Tensor:
    """The in-place form of `asin`."""
    return apply_inplace(table.asin, input, ())


table.asin.bind(asin, AsinBackward0)
bind(asin, "asin", "arcsin")
bind(asin_, "asin_", "arcsin_")


class AcosBackward0(SavingNode):
    """The backward of `acos`."""

    _op = table.acos
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.acos.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (-grad / ops.sqrt(1 - self * self),)


def acos(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the inverse cosine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.acos, (input,), out)
        return diverted
    plan = None
    array = table.acos.launch(input)
    if array is None:
        try:
            plan, array = compute(table.acos, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(acos, *(input,)))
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
            node = AcosBackward0()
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


def acos_(input: Tensor) -> Tensor:
    """The in-place form of `acos`."""
    return apply_inplace(table.acos, input, ())


table.acos.bind(acos, AcosBackward0)
bind(acos, "acos", "arccos")
bind(acos_, "acos_", "arccos_")


class AtanBackward0(SavingNode):
    """The backward of `atan`."""

    _op = table.atan
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.atan.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / (1 + self * self),)


def atan(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the inverse tangent of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.atan, (input,), out)
        return diverted
    plan = None
    array = table.atan.launch(input)
    if array is None:
        try:
            plan, array = compute(table.atan, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(atan, *(input,)))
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
            node = AtanBackward0()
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


def atan_(input: Tensor) -> Tensor:
    """The in-place form of `atan`."""
    return apply_inplace(table.atan, input, ())


table.atan.bind(atan, AtanBackward0)
bind(atan, "atan", "arctan")
bind(atan_, "atan_", "arctan_")


class SinhBackward0(SavingNode):
    """The backward of `sinh`."""

    _op = table.sinh
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.sinh.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.cosh(self),)


def sinh(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the hyperbolic sine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sinh, (input,), out)
        return diverted
    plan = None
    array = table.sinh.launch(input)
    if array is None:
        try:
            plan, array = compute(table.sinh, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(sinh, *(input,)))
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
            node = SinhBackward0()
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


def sinh_(input: Tensor) -> Tensor:
    """The in-place form of `sinh`."""
    return apply_inplace(table.sinh, input, ())


table.sinh.bind(sinh, SinhBackward0)
bind(sinh, "sinh")
bind(sinh_, "sinh_")


class CoshBackward0(SavingNode):
    """The backward of `cosh`."""

    _op = table.cosh
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.cosh.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.sinh(self),)


def cosh(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the hyperbolic cosine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.cosh, (input,), out)
        return diverted
    plan = None
    array = table.cosh.launch(input)
    if array is None:
        try:
            plan, array = compute(table.cosh, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(cosh, *(input,)))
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
            node = CoshBackward0()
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


def cosh_(input: Tensor) -> Tensor:
    """The in-place form of `cosh`."""
    return apply_inplace(table.cosh, input, ())


table.cosh.bind(cosh, CoshBackward0)
bind(cosh, "cosh")
bind(cosh_, "cosh_")


class AsinhBackward0(SavingNode):
    """The backward of `asinh`."""

    _op = table.asinh
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.asinh.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / ops.sqrt(self * self + 1),)


def asinh(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the inverse hyperbolic sine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.asinh, (input,), out)
        return diverted
    plan = None
    array = table.asinh.launch(input)
    if array is None:
        try:
            plan, array = compute(table.asinh, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(asinh, *(input,)))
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
            node = AsinhBackward0()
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


def asinh_(input: Tensor) -> Tensor:
    """The in-place form of `asinh`."""
    return apply_inplace(table.asinh, input, ())


table.asinh.bind(asinh, AsinhBackward0)
bind(asinh, "asinh", "arcsinh")
bind(asinh_, "asinh_", "arcsinh_")


class AcoshBackward0(SavingNode):
    """The backward of `acosh`."""

    _op = table.acosh
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.acosh.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / (ops.sqrt(self - 1) * ops.sqrt(self + 1)),)


def acosh(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the inverse hyperbolic cosine of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.acosh, (input,), out)
        return diverted
    plan = None
    array = table.acosh.launch(input)
    if array is None:
        try:
            plan, array = compute(table.acosh, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(acosh, *(input,)))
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
            node = AcoshBackward0()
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


def acosh_(input: Tensor) -> Tensor:
    """The in-place form of `acosh`."""
    return apply_inplace(table.acosh, input, ())


table.acosh.bind(acosh, AcoshBackward0)
bind(acosh, "acosh", "arccosh")
bind(acosh_, "acosh_", "arccosh_")


class AtanhBackward0(SavingNode):
    """The backward of `atanh`."""

    _op = table.atanh
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.atanh.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / (1 - self * self),)


def atanh(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the inverse hyperbolic tangent of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.atanh, (input,), out)
        return diverted
    plan = None
    array = table.atanh.launch(input)
    if array is None:
        try:
            plan, array = compute(table.atanh, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(atanh, *(input,)))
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
            node = AtanhBackward0()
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


def atanh_(input: Tensor) -> Tensor:
    """The in-place form of `atanh`."""
    return apply_inplace(table.atanh, input, ())


table.atanh.bind(atanh, AtanhBackward0)
bind(atanh, "atanh", "arctanh")
bind(atanh_, "atanh_", "arctanh_")


class Deg2RadBackward0(SavingNode):
    """The backward of `deg2rad`."""

    _op = table.deg2rad

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.deg2rad.gradients[0](grad),)
        return (grad * (math.pi / 180),)


def deg2rad(input: Tensor, *, out: Any = None) -> Tensor:
    """Convert degrees to radians."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.deg2rad, (input,), out)
        return diverted
    plan = None
    array = table.deg2rad.launch(input)
    if array is None:
        try:
            plan, array = compute(table.deg2rad, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(deg2rad, *(input,)))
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
            node = Deg2RadBackward0()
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


def deg2rad_(input: Tensor) -> Tensor:
    """The in-place form of `deg2rad`."""
    return apply_inplace(table.deg2rad, input, ())


table.deg2rad.bind(deg2rad, Deg2RadBackward0)
bind(deg2rad, "deg2rad")
bind(deg2rad_, "deg2rad_")


class Rad2DegBackward0(SavingNode):
    """The backward of `rad2deg`."""

    _op = table.rad2deg

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.rad2deg.gradients[0](grad),)
        return (grad * (180 / math.pi),)


def rad2deg(input: Tensor, *, out: Any = None) -> Tensor:
    """Convert radians to degrees."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.rad2deg, (input,), out)
        return diverted
    plan = None
    array = table.rad2deg.launch(input)
    if array is None:
        try:
            plan, array = compute(table.rad2deg, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(rad2deg, *(input,)))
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
            node = Rad2DegBackward0()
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


def rad2deg_(input: Tensor) -> Tensor:
    """The in-place form of `rad2deg`."""
    return apply_inplace(table.rad2deg, input, ())


table.rad2deg.bind(rad2deg, Rad2DegBackward0)
bind(rad2deg, "rad2deg")
bind(rad2deg_, "rad2deg_")


class SincBackward0(SavingNode):
    """The backward of `sinc`."""

    _op = table.sinc
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.sinc.gradients[0](grad, unpack(node, 0), unpack(node, 1)),)
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._sinc_grad(ops, grad, self, result),)


def sinc(input: Tensor, *, out: Any = None) -> Tensor:
    """Return sin(πx) / (πx), which is 1 at zero."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sinc, (input,), out)
        return diverted
    plan = None
    array = table.sinc.launch(input)
    if array is None:
        try:
            plan, array = compute(table.sinc, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(sinc, *(input,)))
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
            node = SincBackward0()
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
            node._saved = (save(input), (array, journal, 0, storage, 0, ref(result)))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def sinc_(input: Tensor) -> Tensor:
    """The in-place form of `sinc`."""
    return apply_inplace(table.sinc, input, ())


table.sinc.bind(sinc, SincBackward0)
bind(sinc, "sinc")
bind(sinc_, "sinc_")


class Atan2Backward0(SavingNode):
    """The backward of `atan2`."""

    _op = table.atan2
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.atan2.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.atan2.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (
            (grad * table._over_squared_radius(ops, other, self, other)) if wanted[0] else None
        )
        to_other = (
            (grad * table._over_squared_radius(ops, -self, self, other)) if wanted[1] else None
        )
        return to_self, to_other


def atan2(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the angle of the point (`other`, `input`), in [-π, π]."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("atan2", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.atan2, (input, other), out)
        return diverted
    plan = None
    array = table.atan2.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.atan2, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(atan2, *(input, other)))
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
            node = Atan2Backward0()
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
            node._saved = (save(input), save(other))
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def atan2_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `atan2`."""
    return apply_inplace(table.atan2, input, (other,))


table.atan2.bind(atan2, Atan2Backward0)
bind(atan2, "atan2", "arctan2")
bind(atan2_, "atan2_", "arctan2_")


class HypotBackward0(SavingNode):
    """The backward of `hypot`."""

    _op = table.hypot
    _sources = (("self", 0), ("other", 1), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.hypot.gradients[0](grad, unpack(node, 0), unpack(node, 2))
                if wanted[0]
                else None,
                table.hypot.gradients[1](grad, unpack(node, 1), unpack(node, 2))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[0] else None
        other: Any = unpack(node, 1) if wanted[1] else None
        result: Any = unpack(node, 2)
        to_self = (grad * (self / result)) if wanted[0] else None
        to_other = (grad * (other / result)) if wanted[1] else None
        return to_self, to_other


def hypot(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return sqrt(input² + other²) without overflowing on the squares.

    >>> hypot(tensor([5.0]), tensor([12.0]))
    tensor([13.])
    """
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("hypot", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.hypot, (input, other), out)
        return diverted
    plan = None
    array = table.hypot.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.hypot, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(hypot, *(input, other)))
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
            node = HypotBackward0()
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
                save(other) if other_edge else None,
                (array, journal, 0, storage, 0, ref(result)),
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def hypot_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `hypot`."""
    return apply_inplace(table.hypot, input, (other,))


table.hypot.bind(hypot, HypotBackward0)
bind(hypot, "hypot")
bind(hypot_, "hypot_")
