"""Written by `python -m tools.generate` from `_table/magnitudes.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any

from numpy import abs as np_abs

from glassgrad._core.clock import next_rank
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.small import NO_FORM, SmallForm, is_large
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, small_form, wrap
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.gradient_kernels import compiled_backward
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import HOST_OPS, SMALL_OPS
from glassgrad._dispatch.runtime import (
    attach,
    compute_elementwise,
    inspect_node,
    wrap_small,
)
from glassgrad._dispatch.writing import apply_inplace, detour
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save, unpack_array
from glassgrad._graph.views import edge_of
from glassgrad._table import magnitudes as table


class AbsBackward0(SavingNode):
    """The backward of `abs`."""

    _op = table.abs
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        self: Any = unpack(node, 0)
        return (grad * ops.sgn(self),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return node._backward(SMALL_OPS, grad, wanted, unpack_array)


def abs(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the magnitude of each element."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            run = state.run
            array = run(np_abs, input._array) if form.shape else run(np_abs, input._array, out=...)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = AbsBackward0()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge,)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    node._saved = (save(input),)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input,), result, state)
                    return result
            return wrap_small(array, form)
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.abs, args, out)
        return diverted
    plan, array = compute_elementwise(table.abs, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = AbsBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._root_grad(ops, grad, self, result, degree),)


def root_of_powers(input: Tensor, degree: float) -> Tensor:
    """Return the norm whose `degree`th power is `self`. Like a norm, it has no slope at zero."""
    state = local.state
    if isinstance(degree, Tensor):
        degree = as_number(degree)
    args = (input, degree)
    if state.interceptors:
        diverted: Tensor = divert(table.root_of_powers, args)
        return diverted
    plan, array = compute_elementwise(table.root_of_powers, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = PowBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (degree,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sgn, args, out)
        return diverted
    plan, array = compute_elementwise(table.sgn, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = SgnBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.angle, args, out)
        return diverted
    plan, array = compute_elementwise(table.angle, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = AngleBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input),)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
    args = (input, imag)
    if state.interceptors:
        diverted: Tensor = divert(table.from_parts, args)
        return diverted
    plan, array = compute_elementwise(table.from_parts, args, state)
    if state.recording:
        self_edge = edge_of(input)
        imag_edge = edge_of(imag)
        if self_edge or imag_edge:
            node = ComplexBackward0()
            result = attach(node, (self_edge, imag_edge), array, plan)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.from_parts.bind(from_parts, ComplexBackward0)
