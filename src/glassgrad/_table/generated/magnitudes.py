"""Written by `python -m tools.generate` from `_table/magnitudes.py`: edit that."""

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
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import magnitudes as table


class AbsBackward0(SavingNode):
    """The backward of `abs`."""

    _op = table.abs
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.abs.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.sgn(self),)


def abs(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the magnitude of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.abs, (input,), out)
        return diverted
    plan = None
    array = table.abs.launch(input)
    if array is None:
        try:
            plan, array = compute(table.abs, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(abs, *(input,)))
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
            node = AbsBackward0()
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


def abs_(input: Tensor) -> Tensor:
    """The in-place form of `abs`."""
    return apply_inplace(table.abs, input, ())


table.abs.bind(abs, AbsBackward0)
bind(abs, "abs", "absolute")
bind(abs_, "abs_", "absolute_")


class PowBackward0(SavingNode):
    """The backward of `root_of_powers`."""

    _op = table.root_of_powers
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("degree",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (degree,) = node._args
        if ops is HOST_OPS:
            return (
                table.root_of_powers.gradients[0](grad, unpack(node, 0), unpack(node, 1), degree),
            )
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._root_grad(ops, grad, self, result, degree),)


def root_of_powers(input: Tensor, degree: float) -> Tensor:
    """Return the norm whose `degree`th power is `self`. Like a norm, it has no slope at zero."""
    state = local.state
    if isinstance(degree, Tensor):
        degree = as_number(degree)
    if state.interceptors:
        diverted: Tensor = divert(table.root_of_powers, (input, degree))
        return diverted
    plan = None
    array = table.root_of_powers.launch(input, degree)
    if array is None:
        plan, array = compute(table.root_of_powers, (input, degree), state)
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
            storage.journal = journal = Journal()
            node._saved = (save(input), (array, journal, 0, storage, 0, ref(result)))
            node._args = (degree,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, degree), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.root_of_powers.bind(root_of_powers, PowBackward0)


class SgnBackward0(SavingNode):
    """The backward of `sgn`."""

    _op = table.sgn
    _sources = (("self", 0), ("result", -1))
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._sgn_grad(ops, grad, self, result),)


def sgn(input: Tensor, *, out: Any = None) -> Tensor:
    """Return x / |x|, or zero where x is zero: `sign`, extended to complex numbers."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sgn, (input,), out)
        return diverted
    plan = None
    array = table.sgn.launch(input)
    if array is None:
        try:
            plan, array = compute(table.sgn, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(sgn, *(input,)))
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
            node = SgnBackward0()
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
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def sgn_(input: Tensor) -> Tensor:
    """The in-place form of `sgn`."""
    return apply_inplace(table.sgn, input, ())


table.sgn.bind(sgn, SgnBackward0)
bind(sgn, "sgn")
bind(sgn_, "sgn_")


class AngleBackward0(SavingNode):
    """The backward of `angle`."""

    _op = table.angle
    _sources = (("self", 0),)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        return (table._angle_grad(ops, grad, self),)


def angle(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the phase of each element, in radians: π for a negative real number."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.angle, (input,), out)
        return diverted
    plan = None
    array = table.angle.launch(input)
    if array is None:
        try:
            plan, array = compute(table.angle, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(angle, *(input,)))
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
            node = AngleBackward0()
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
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.angle.bind(angle, AngleBackward0)
bind(angle, "angle")


class ComplexBackward0(SavingNode):
    """The backward of `from_parts`."""

    _op = table.from_parts
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        to_self = (grad.real) if wanted[0] else None
        to_imag = (grad.imag) if wanted[1] else None
        return to_self, to_imag


def from_parts(input: Tensor | Number, imag: Tensor | Number) -> Tensor:
    """Return input + imag * i."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.from_parts, (input, imag))
        return diverted
    plan = None
    array = table.from_parts.launch(input, imag)
    if array is None:
        plan, array = compute(table.from_parts, (input, imag), state)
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
        imag_edge = (
            (imag._edge if imag._view is None else edge_of(imag))
            if isinstance(imag, Tensor)
            else None
        )
        if self_edge or imag_edge:
            node = ComplexBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, imag_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = ()
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, imag), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.from_parts.bind(from_parts, ComplexBackward0)
