"""Written by `python -m tools.generate` from `_table/choices.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any, cast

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
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import choices as table


class MaximumBackward0(SavingNode):
    """The backward of `maximum`."""

    _op = table.maximum
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.maximum.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.maximum.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (table._share(ops, grad, self < other, self == other)) if wanted[0] else None
        to_other = (table._share(ops, grad, other < self, self == other)) if wanted[1] else None
        return to_self, to_other


def maximum(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the larger of each pair, or NaN if either is. Equal elements share the gradient."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("maximum", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.maximum, (input, other), out)
        return diverted
    plan = None
    array = table.maximum.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.maximum, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(maximum, *(input, other)))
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
            node = MaximumBackward0()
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


table.maximum.bind(maximum, MaximumBackward0)
bind(maximum, "maximum")


class MinimumBackward0(SavingNode):
    """The backward of `minimum`."""

    _op = table.minimum
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.minimum.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.minimum.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (table._share(ops, grad, self > other, self == other)) if wanted[0] else None
        to_other = (table._share(ops, grad, other > self, self == other)) if wanted[1] else None
        return to_self, to_other


def minimum(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the smaller of each pair, or NaN if either is. Equal elements share the gradient."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("minimum", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.minimum, (input, other), out)
        return diverted
    plan = None
    array = table.minimum.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.minimum, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(minimum, *(input, other)))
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
            node = MinimumBackward0()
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


table.minimum.bind(minimum, MinimumBackward0)
bind(minimum, "minimum")


class FmaxBackward0(SavingNode):
    """The backward of `fmax`."""

    _op = table.fmax
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.fmax.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.fmax.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (ops.where((self >= other) | (other != other), grad, 0)) if wanted[0] else None
        to_other = (ops.where((self >= other) | (other != other), 0, grad)) if wanted[1] else None
        return to_self, to_other


def fmax(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the larger of each pair, passing over NaN."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("fmax", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.fmax, (input, other), out)
        return diverted
    plan = None
    array = table.fmax.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.fmax, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(fmax, *(input, other)))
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
            node = FmaxBackward0()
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


table.fmax.bind(fmax, FmaxBackward0)
bind(fmax, "fmax")


class FminBackward0(SavingNode):
    """The backward of `fmin`."""

    _op = table.fmin
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.fmin.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.fmin.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (ops.where((self <= other) | (other != other), grad, 0)) if wanted[0] else None
        to_other = (ops.where((self <= other) | (other != other), 0, grad)) if wanted[1] else None
        return to_self, to_other


def fmin(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the smaller of each pair, passing over NaN."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("fmin", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.fmin, (input, other), out)
        return diverted
    plan = None
    array = table.fmin.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.fmin, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(fmin, *(input, other)))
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
            node = FminBackward0()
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


table.fmin.bind(fmin, FminBackward0)
bind(fmin, "fmin")


class ClampBackward1(SavingNode):
    """The backward of `clamp_numbers`."""

    _op = table.clamp_numbers
    _sources = (("self", 0),)
    _argument_names = ("min", "max")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (min, max) = node._args
        if ops is HOST_OPS:
            return (table.clamp_numbers.gradients[0](grad, unpack(node, 0), min, max),)
        self: Any = unpack(node, 0)
        return (ops.where((self >= min) & (self <= max), grad, 0),)


def clamp_numbers(input: Tensor, min: float | None, max: float | None) -> Tensor:
    """Bound each element by two numbers. An open end is infinite, or None for integers."""
    state = local.state
    if isinstance(min, Tensor):
        min = as_number(min)
    if isinstance(max, Tensor):
        max = as_number(max)
    if state.interceptors:
        diverted: Tensor = divert(table.clamp_numbers, (input, min, max))
        return diverted
    plan = None
    array = table.clamp_numbers.launch(input, min, max)
    if array is None:
        plan, array = compute(table.clamp_numbers, (input, min, max), state)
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
            node = ClampBackward1()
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
            node._args = (min, max)
            if state.invalid or state.recorders:
                inspect_node(node, (input, min, max), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.clamp_numbers.bind(clamp_numbers, ClampBackward1)


class ClampBackward0(SavingNode):
    """The backward of `clamp_tensors`."""

    _op = table.clamp_tensors
    _sources = (("self", 0), ("min", 1), ("max", 2))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        min: Any = unpack(node, 1)
        max: Any = unpack(node, 2)
        return table._clamp_tensors_grads(ops, grad, self, min, max, wanted)


def clamp_tensors(
    input: Tensor | Number, min: Tensor | Number | None, max: Tensor | Number | None
) -> Tensor:
    """Bound each element by two tensors, of which one may be None."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.clamp_tensors, (input, min, max))
        return diverted
    plan = None
    array = table.clamp_tensors.launch(input, min, max)
    if array is None:
        plan, array = compute(table.clamp_tensors, (input, min, max), state)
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
        min_edge = (
            (min._edge if min._view is None else edge_of(min)) if isinstance(min, Tensor) else None
        )
        max_edge = (
            (max._edge if max._view is None else edge_of(max)) if isinstance(max, Tensor) else None
        )
        if self_edge or min_edge or max_edge:
            node = ClampBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, min_edge, max_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input), save(min), save(max))
            if state.invalid or state.recorders:
                inspect_node(node, (input, min, max), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.clamp_tensors.bind(clamp_tensors, ClampBackward0)


class ClampMinBackward1(SavingNode):
    """The backward of `clamp_min`."""

    _op = table.clamp_min
    _sources = (("self", 0), ("min", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.clamp_min.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.clamp_min.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        min: Any = unpack(node, 1)
        to_self = (ops.where(self >= min, grad, 0)) if wanted[0] else None
        to_min = (ops.where(self < min, grad, 0)) if wanted[1] else None
        return to_self, to_min


class ClampMinBackward0(ClampMinBackward1):
    """The same, under the name that it has when the last operand is a number."""


def clamp_min(input: Tensor | Number, min: Tensor | Number, *, out: Any = None) -> Tensor:
    """Raise each element to at least `min`."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("clamp_min", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.clamp_min, (input, min), out)
        return diverted
    plan = None
    array = table.clamp_min.launch(input, min)
    if array is None:
        try:
            plan, array = compute(table.clamp_min, (input, min), state)
        except TypeError:
            if not missed_override((input, min), {}):
                raise
            return cast(Tensor, call_again(clamp_min, *(input, min)))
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
        min_edge = (
            (min._edge if min._view is None else edge_of(min)) if isinstance(min, Tensor) else None
        )
        if self_edge or min_edge:
            node = ClampMinBackward1() if isinstance(min, Tensor) else ClampMinBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, min_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input), save(min))
            if state.invalid or state.recorders:
                inspect_node(node, (input, min), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def clamp_min_(input: Tensor, min: Tensor | Number) -> Tensor:
    """The in-place form of `clamp_min`."""
    return apply_inplace(table.clamp_min, input, (min,))


table.clamp_min.bind(clamp_min, ClampMinBackward1)
bind(clamp_min, "clamp_min")
bind(clamp_min_, "clamp_min_")


class ClampMaxBackward1(SavingNode):
    """The backward of `clamp_max`."""

    _op = table.clamp_max
    _sources = (("self", 0), ("max", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.clamp_max.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.clamp_max.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        max: Any = unpack(node, 1)
        to_self = (ops.where(self <= max, grad, 0)) if wanted[0] else None
        to_max = (ops.where(self > max, grad, 0)) if wanted[1] else None
        return to_self, to_max


class ClampMaxBackward0(ClampMaxBackward1):
    """The same, under the name that it has when the last operand is a number."""


def clamp_max(input: Tensor | Number, max: Tensor | Number, *, out: Any = None) -> Tensor:
    """Lower each element to at most `max`."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("clamp_max", input=input)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.clamp_max, (input, max), out)
        return diverted
    plan = None
    array = table.clamp_max.launch(input, max)
    if array is None:
        try:
            plan, array = compute(table.clamp_max, (input, max), state)
        except TypeError:
            if not missed_override((input, max), {}):
                raise
            return cast(Tensor, call_again(clamp_max, *(input, max)))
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
        max_edge = (
            (max._edge if max._view is None else edge_of(max)) if isinstance(max, Tensor) else None
        )
        if self_edge or max_edge:
            node = ClampMaxBackward1() if isinstance(max, Tensor) else ClampMaxBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, max_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input), save(max))
            if state.invalid or state.recorders:
                inspect_node(node, (input, max), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def clamp_max_(input: Tensor, max: Tensor | Number) -> Tensor:
    """The in-place form of `clamp_max`."""
    return apply_inplace(table.clamp_max, input, (max,))


table.clamp_max.bind(clamp_max, ClampMaxBackward1)
bind(clamp_max, "clamp_max")
bind(clamp_max_, "clamp_max_")


class HeavisideBackward0(SavingNode):
    """The backward of `heaviside`."""

    _op = table.heaviside
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.heaviside.gradients[0](grad) if wanted[0] else None,
                table.heaviside.gradients[1](grad, unpack(node, 0)) if wanted[1] else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        to_self = (ops.zeros_like(grad)) if wanted[0] else None
        to_values = (ops.where(self == 0, grad, 0)) if wanted[1] else None
        return to_self, to_values


def heaviside(input: Tensor | Number, values: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return 0 for negative elements, 1 for positive ones, and `values` at zero."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(values, Tensor)):
        require_tensors("heaviside", input=input, values=values)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.heaviside, (input, values), out)
        return diverted
    plan = None
    array = table.heaviside.launch(input, values)
    if array is None:
        try:
            plan, array = compute(table.heaviside, (input, values), state)
        except TypeError:
            if not missed_override((input, values), {}):
                raise
            return cast(Tensor, call_again(heaviside, *(input, values)))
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
        values_edge = (
            (values._edge if values._view is None else edge_of(values))
            if isinstance(values, Tensor)
            else None
        )
        if self_edge or values_edge:
            node = HeavisideBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, values_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input) if values_edge else None,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, values), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def heaviside_(input: Tensor, values: Tensor | Number) -> Tensor:
    """The in-place form of `heaviside`."""
    return apply_inplace(table.heaviside, input, (values,))


table.heaviside.bind(heaviside, HeavisideBackward0)
bind(heaviside, "heaviside")
bind(heaviside_, "heaviside_")


class LerpBackward1(SavingNode):
    """The backward of `lerp`."""

    _op = table.lerp
    _sources = (("self", 0), ("end", 1), ("weight", 2))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.lerp.gradients[0](grad, unpack(node, 2)) if wanted[0] else None,
                table.lerp.gradients[1](grad, unpack(node, 2)) if wanted[1] else None,
                table.lerp.gradients[2](grad, unpack(node, 0), unpack(node, 1))
                if wanted[2]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[2] else None
        end: Any = unpack(node, 1) if wanted[2] else None
        weight: Any = unpack(node, 2) if wanted[0] or wanted[1] else None
        to_self = (grad * (1 - weight)) if wanted[0] else None
        to_end = (grad * weight) if wanted[1] else None
        to_weight = (grad * (end - self)) if wanted[2] else None
        return to_self, to_end, to_weight


class LerpBackward0(LerpBackward1):
    """The same, under the name that it has when the last operand is a number."""


def lerp(
    input: Tensor | Number, end: Tensor | Number, weight: Tensor | Number, *, out: Any = None
) -> Tensor:
    """Return input + weight * (end - input), which is exact at both ends."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(end, Tensor)):
        require_tensors("lerp", input=input, end=end)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.lerp, (input, end, weight), out)
        return diverted
    plan = None
    array = table.lerp.launch(input, end, weight)
    if array is None:
        try:
            plan, array = compute(table.lerp, (input, end, weight), state)
        except TypeError:
            if not missed_override((input, end, weight), {}):
                raise
            return cast(Tensor, call_again(lerp, *(input, end, weight)))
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
        end_edge = (
            (end._edge if end._view is None else edge_of(end)) if isinstance(end, Tensor) else None
        )
        weight_edge = (
            (weight._edge if weight._view is None else edge_of(weight))
            if isinstance(weight, Tensor)
            else None
        )
        if self_edge or end_edge or weight_edge:
            node = LerpBackward1() if isinstance(weight, Tensor) else LerpBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, end_edge, weight_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (
                save(input) if weight_edge else None,
                save(end) if weight_edge else None,
                save(weight) if self_edge or end_edge else None,
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, end, weight), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def lerp_(input: Tensor, end: Tensor | Number, weight: Tensor | Number) -> Tensor:
    """The in-place form of `lerp`."""
    return apply_inplace(table.lerp, input, (end, weight))


table.lerp.bind(lerp, LerpBackward1)
bind(lerp, "lerp")
bind(lerp_, "lerp_")


class NanToNumBackward0(SavingNode):
    """The backward of `replace_nonfinite`."""

    _op = table.replace_nonfinite
    _sources = (("self", 0),)
    _argument_names = ("nan", "posinf", "neginf")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (nan, posinf, neginf) = node._args
        if ops is HOST_OPS:
            return (table.replace_nonfinite.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (ops.where(ops.isfinite(self), grad, 0),)


def replace_nonfinite(input: Tensor, nan: float, posinf: float, neginf: float) -> Tensor:
    """Replace NaN and both infinities with numbers."""
    state = local.state
    if isinstance(nan, Tensor):
        nan = as_number(nan)
    if isinstance(posinf, Tensor):
        posinf = as_number(posinf)
    if isinstance(neginf, Tensor):
        neginf = as_number(neginf)
    if state.interceptors:
        diverted: Tensor = divert(table.replace_nonfinite, (input, nan, posinf, neginf))
        return diverted
    plan = None
    array = table.replace_nonfinite.launch(input, nan, posinf, neginf)
    if array is None:
        plan, array = compute(table.replace_nonfinite, (input, nan, posinf, neginf), state)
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
            node = NanToNumBackward0()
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
            node._args = (nan, posinf, neginf)
            if state.invalid or state.recorders:
                inspect_node(node, (input, nan, posinf, neginf), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.replace_nonfinite.bind(replace_nonfinite, NanToNumBackward0)


class MaskedFillBackward0(SavingNode):
    """The backward of `masked_fill_number`."""

    _op = table.masked_fill_number
    _sources = (("mask", None),)
    _argument_names = ("value",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (value,) = node._args
        if ops is HOST_OPS:
            return (table.masked_fill_number.gradients[0](grad, unpack(node, 0)),)
        mask: Any = unpack(node, 0)
        return (ops.where(mask, 0, grad),)


def masked_fill_number(input: Tensor, mask: Tensor, value: Number) -> Tensor:
    """Return `input` with a number wherever `mask` is true."""
    state = local.state
    if isinstance(value, Tensor):
        value = as_number(value)
    if state.interceptors:
        diverted: Tensor = divert(table.masked_fill_number, (input, mask, value))
        return diverted
    plan = None
    array = table.masked_fill_number.launch(input, mask, value)
    if array is None:
        plan, array = compute(table.masked_fill_number, (input, mask, value), state)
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
            node = MaskedFillBackward0()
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
            node._saved = (save(mask),)
            node._args = (value,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mask, value), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.masked_fill_number.bind(masked_fill_number, MaskedFillBackward0)


class MaskedFillBackward1(SavingNode):
    """The backward of `masked_fill_tensor`."""

    _op = table.masked_fill_tensor
    _sources = (("mask", None),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.masked_fill_tensor.gradients[0](grad, unpack(node, 0)) if wanted[0] else None,
                table.masked_fill_tensor.gradients[1](grad, unpack(node, 0)) if wanted[1] else None,
            )
        mask: Any = unpack(node, 0)
        to_self = (ops.where(mask, 0, grad)) if wanted[0] else None
        to_value = (ops.where(mask, grad, 0)) if wanted[1] else None
        return to_self, to_value


def masked_fill_tensor(input: Tensor | Number, mask: Tensor, value: Tensor | Number) -> Tensor:
    """Return `input` with a 0-d tensor's value wherever `mask` is true."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.masked_fill_tensor, (input, mask, value))
        return diverted
    plan = None
    array = table.masked_fill_tensor.launch(input, mask, value)
    if array is None:
        plan, array = compute(table.masked_fill_tensor, (input, mask, value), state)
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
        value_edge = (
            (value._edge if value._view is None else edge_of(value))
            if isinstance(value, Tensor)
            else None
        )
        if self_edge or value_edge:
            node = MaskedFillBackward1()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, value_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(mask),)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mask, value), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.masked_fill_tensor.bind(masked_fill_tensor, MaskedFillBackward1)
