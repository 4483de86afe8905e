"""Written by `python -m tools.generate` from `_table/exponentials.py`: edit that."""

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
from glassgrad._core.tensor import Tensor, allocate, wrap
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number, require_tensors
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
    needs_plan,
    wrap_all,
)
from glassgrad._dispatch.writing import apply_inplace, detour
from glassgrad._graph.journal import Journal
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import exponentials as table


class ReciprocalBackward0(SavingNode):
    """The backward of `reciprocal`."""

    _op = table.reciprocal
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.reciprocal.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (-grad * (result * result),)


def reciprocal(input: Tensor, *, out: Any = None) -> Tensor:
    """Return 1 / x for each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.reciprocal, (input,), out)
        return diverted
    plan = None
    array = table.reciprocal.launch(input)
    if array is None:
        try:
            plan, array = compute(table.reciprocal, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(reciprocal, *(input,)))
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
            node = ReciprocalBackward0()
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


def reciprocal_(input: Tensor) -> Tensor:
    """The in-place form of `reciprocal`."""
    return apply_inplace(table.reciprocal, input, ())


table.reciprocal.bind(reciprocal, ReciprocalBackward0)
bind(reciprocal, "reciprocal")
bind(reciprocal_, "reciprocal_")


class RsqrtBackward0(SavingNode):
    """The backward of `rsqrt`."""

    _op = table.rsqrt
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.rsqrt.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (-0.5 * grad * (result * result * result),)


def rsqrt(input: Tensor, *, out: Any = None) -> Tensor:
    """Return 1 / sqrt(x) for each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.rsqrt, (input,), out)
        return diverted
    plan = None
    array = table.rsqrt.launch(input)
    if array is None:
        try:
            plan, array = compute(table.rsqrt, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(rsqrt, *(input,)))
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
            node = RsqrtBackward0()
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


def rsqrt_(input: Tensor) -> Tensor:
    """The in-place form of `rsqrt`."""
    return apply_inplace(table.rsqrt, input, ())


table.rsqrt.bind(rsqrt, RsqrtBackward0)
bind(rsqrt, "rsqrt")
bind(rsqrt_, "rsqrt_")


class Exp2Backward0(SavingNode):
    """The backward of `exp2`."""

    _op = table.exp2
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.exp2.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (grad * result * math.log(2),)


def exp2(input: Tensor, *, out: Any = None) -> Tensor:
    """Return 2 to the power of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.exp2, (input,), out)
        return diverted
    plan = None
    array = table.exp2.launch(input)
    if array is None:
        try:
            plan, array = compute(table.exp2, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(exp2, *(input,)))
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
            node = Exp2Backward0()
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


def exp2_(input: Tensor) -> Tensor:
    """The in-place form of `exp2`."""
    return apply_inplace(table.exp2, input, ())


table.exp2.bind(exp2, Exp2Backward0)
bind(exp2, "exp2")
bind(exp2_, "exp2_")


class Expm1Backward0(SavingNode):
    """The backward of `expm1`."""

    _op = table.expm1
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.expm1.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (grad * (result + 1),)


def expm1(input: Tensor, *, out: Any = None) -> Tensor:
    """Return exp(x) - 1, accurately for small x."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.expm1, (input,), out)
        return diverted
    plan = None
    array = table.expm1.launch(input)
    if array is None:
        try:
            plan, array = compute(table.expm1, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(expm1, *(input,)))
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
            node = Expm1Backward0()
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


def expm1_(input: Tensor) -> Tensor:
    """The in-place form of `expm1`."""
    return apply_inplace(table.expm1, input, ())


table.expm1.bind(expm1, Expm1Backward0)
bind(expm1, "expm1")
bind(expm1_, "expm1_")


class Log2Backward0(SavingNode):
    """The backward of `log2`."""

    _op = table.log2
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.log2.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / (self * math.log(2)),)


def log2(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the base 2 logarithm of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.log2, (input,), out)
        return diverted
    plan = None
    array = table.log2.launch(input)
    if array is None:
        try:
            plan, array = compute(table.log2, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(log2, *(input,)))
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
            node = Log2Backward0()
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


def log2_(input: Tensor) -> Tensor:
    """The in-place form of `log2`."""
    return apply_inplace(table.log2, input, ())


table.log2.bind(log2, Log2Backward0)
bind(log2, "log2")
bind(log2_, "log2_")


class Log10Backward0(SavingNode):
    """The backward of `log10`."""

    _op = table.log10
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.log10.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / (self * math.log(10)),)


def log10(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the base 10 logarithm of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.log10, (input,), out)
        return diverted
    plan = None
    array = table.log10.launch(input)
    if array is None:
        try:
            plan, array = compute(table.log10, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(log10, *(input,)))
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
            node = Log10Backward0()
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


def log10_(input: Tensor) -> Tensor:
    """The in-place form of `log10`."""
    return apply_inplace(table.log10, input, ())


table.log10.bind(log10, Log10Backward0)
bind(log10, "log10")
bind(log10_, "log10_")


class Log1PBackward0(SavingNode):
    """The backward of `log1p`."""

    _op = table.log1p
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.log1p.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad / (self + 1),)


def log1p(input: Tensor, *, out: Any = None) -> Tensor:
    """Return log(1 + x), accurately for small x."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.log1p, (input,), out)
        return diverted
    plan = None
    array = table.log1p.launch(input)
    if array is None:
        try:
            plan, array = compute(table.log1p, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(log1p, *(input,)))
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
            node = Log1PBackward0()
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


def log1p_(input: Tensor) -> Tensor:
    """The in-place form of `log1p`."""
    return apply_inplace(table.log1p, input, ())


table.log1p.bind(log1p, Log1PBackward0)
bind(log1p, "log1p")
bind(log1p_, "log1p_")


class LogaddexpBackward0(SavingNode):
    """The backward of `logaddexp`."""

    _op = table.logaddexp
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.logaddexp.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.logaddexp.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (grad * ops.sigmoid(self - other)) if wanted[0] else None
        to_other = (grad * ops.sigmoid(other - self)) if wanted[1] else None
        return to_self, to_other


def logaddexp(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return log(exp(input) + exp(other)) without overflowing."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("logaddexp", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.logaddexp, (input, other), out)
        return diverted
    plan = None
    array = table.logaddexp.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.logaddexp, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(logaddexp, *(input, other)))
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
            node = LogaddexpBackward0()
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


table.logaddexp.bind(logaddexp, LogaddexpBackward0)
bind(logaddexp, "logaddexp")


class Logaddexp2Backward0(SavingNode):
    """The backward of `logaddexp2`."""

    _op = table.logaddexp2
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.logaddexp2.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.logaddexp2.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (grad * ops.sigmoid((self - other) * math.log(2))) if wanted[0] else None
        to_other = (grad * ops.sigmoid((other - self) * math.log(2))) if wanted[1] else None
        return to_self, to_other


def logaddexp2(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return log2(2^input + 2^other) without overflowing."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("logaddexp2", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.logaddexp2, (input, other), out)
        return diverted
    plan = None
    array = table.logaddexp2.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.logaddexp2, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(logaddexp2, *(input, other)))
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
            node = Logaddexp2Backward0()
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


table.logaddexp2.bind(logaddexp2, Logaddexp2Backward0)
bind(logaddexp2, "logaddexp2")


class XlogyBackward0(SavingNode):
    """The backward of `xlogy`."""

    _op = table.xlogy
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.xlogy.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.xlogy.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (grad * table._log_unless_masked(ops, self, other)) if wanted[0] else None
        to_other = (grad * self / other) if wanted[1] else None
        return to_self, to_other


def xlogy(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return input * log(other), which is zero wherever `input` is."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("xlogy", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.xlogy, (input, other), out)
        return diverted
    plan = None
    array = table.xlogy.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.xlogy, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(xlogy, *(input, other)))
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
            node = XlogyBackward0()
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


def xlogy_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `xlogy`."""
    return apply_inplace(table.xlogy, input, (other,))


table.xlogy.bind(xlogy, XlogyBackward0)
bind(xlogy, "xlogy")
bind(xlogy_, "xlogy_")


class LogitBackward0(SavingNode):
    """The backward of `logit`."""

    _op = table.logit
    _sources = (("self", 0),)
    _argument_names = ("eps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (eps,) = node._args
        if ops is HOST_OPS:
            return (table.logit.gradients[0](grad, unpack(node, 0), eps),)
        self: Any = unpack(node, 0)
        return (table._logit_grad(ops, grad, self, eps),)


def logit(input: Tensor, eps: float | None = None, *, out: Any = None) -> Tensor:
    """Return log(x / (1 - x)), after clamping x to [eps, 1 - eps] if `eps` is given."""
    state = local.state
    if isinstance(eps, Tensor):
        eps = as_number(eps)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.logit, (input, eps), out)
        return diverted
    plan = None
    array = table.logit.launch(input, eps)
    if array is None:
        try:
            plan, array = compute(table.logit, (input, eps), state)
        except TypeError:
            if not missed_override((input, eps), {}):
                raise
            return cast(Tensor, call_again(logit, *(input, eps)))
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
            node = LogitBackward0()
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
            node._args = (eps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, eps), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def logit_(input: Tensor, eps: float | None = None) -> Tensor:
    """The in-place form of `logit`."""
    return apply_inplace(table.logit, input, (eps,))


table.logit.bind(logit, LogitBackward0)
bind(logit, "logit")
bind(logit_, "logit_")


class LdexpBackward0(SavingNode):
    """The backward of `ldexp`."""

    _op = table.ldexp
    _sources = (("other", 1), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.ldexp.gradients[0](grad, unpack(node, 0)) if wanted[0] else None,
                table.ldexp.gradients[1](grad, unpack(node, 1)) if wanted[1] else None,
            )
        other: Any = unpack(node, 0) if wanted[0] else None
        result: Any = unpack(node, 1) if wanted[1] else None
        to_self = (grad * ops.exp2(other)) if wanted[0] else None
        to_other = (grad * result * math.log(2)) if wanted[1] else None
        return to_self, to_other


def ldexp(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return input * 2^other."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("ldexp", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.ldexp, (input, other), out)
        return diverted
    plan = None
    array = table.ldexp.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.ldexp, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(ldexp, *(input, other)))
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
            node = LdexpBackward0()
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
                save(other) if self_edge else None,
                (array, journal, 0, storage, 0, ref(result)) if other_edge else None,
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def ldexp_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `ldexp`."""
    return apply_inplace(table.ldexp, input, (other,))


table.ldexp.bind(ldexp, LdexpBackward0)
bind(ldexp, "ldexp")
bind(ldexp_, "ldexp_")


class FrexpBackward0(SavingNode):
    """The backward of `split_float`."""

    _op = table.split_float
    _sources = (("exponent", None),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        exponent: Any = unpack(node, 0)
        return (grad / ops.exp2(ops.cast(exponent, grad)),)


def split_float(input: Tensor) -> tuple[Tensor, Tensor]:
    """Return m and e such that x = m * 2^e and 0.5 <= |m| < 1."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.split_float, (input,))
        return diverted
    plan = None
    arrays = table.split_float.launch(input)
    if arrays is None:
        plan, arrays = compute(table.split_float, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = FrexpBackward0()
            mantissa = attach(node, (self_edge,), arrays[0], plan)
            exponent = wrap(arrays[1])
            node._saved = (save(exponent),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), (mantissa, exponent), state)
            return (mantissa, exponent)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.split_float.bind(split_float, FrexpBackward0)
