"""Written by `python -m tools.generate` from `_table/arithmetic.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any

from numpy import add as np_add
from numpy import divide as np_divide
from numpy import exp as np_exp
from numpy import log as np_log
from numpy import multiply as np_multiply
from numpy import negative as np_negative
from numpy import sqrt as np_sqrt
from numpy import subtract as np_subtract
from numpy import tanh as np_tanh

from glassgrad._core.clock import next_rank
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.small import NO_FORM, SmallForm, is_large
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, small_form, wrap
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number, require_tensors
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.gradient_kernels import compiled_backward
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import HOST_OPS, SMALL_OPS
from glassgrad._dispatch.runtime import (
    attach,
    attach_small,
    compute,
    compute_elementwise,
    inspect_node,
    run_small,
    wrap_small,
)
from glassgrad._dispatch.writing import apply_inplace, detour
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import OPERAND_TYPES, SavingNode, save, unpack_array
from glassgrad._graph.views import edge_of
from glassgrad._table import arithmetic as table


class AddBackward0(SavingNode):
    """The backward of `add`."""

    _op = table.add

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        to_self = (grad) if wanted[0] else None
        to_other = (grad) if wanted[1] else None
        return to_self, to_other

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return grad, grad


def add(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return self + other."""
    state = local.state
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_add, input._array, second)
                if form.shape
                else run(np_add, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = AddBackward0()
                    result = attach_small(node, (self_edge, other_edge), array, form)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other)
    if state.interceptors:
        diverted: Tensor = divert(table.add, args)
        return diverted
    plan, array = compute_elementwise(table.add, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = AddBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


def __add__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_add, input._array, second)
                if form.shape
                else run(np_add, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = AddBackward0()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge, other_edge)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    node._saved = ()
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    return add(input, other) if isinstance(other, OPERAND_TYPES) else NotImplemented


bind(__add__, "__add__")
table.add.bind(add, AddBackward0)


class AddBackward0_of_add_scaled(SavingNode):
    """The backward of `add_scaled`."""

    _op = table.add_scaled
    _argument_names = ("alpha",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (alpha,) = node._args
        to_self = (grad) if wanted[0] else None
        to_other = (ops.scale(grad, alpha)) if wanted[1] else None
        return to_self, to_other

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return node._backward(SMALL_OPS, grad, wanted, unpack_array)


AddBackward0_of_add_scaled.__name__ = "AddBackward0"


def add_scaled(input: Tensor | Number, other: Tensor | Number, alpha: Number) -> Tensor:
    """Return self + alpha * other."""
    state = local.state
    if isinstance(alpha, Tensor):
        alpha = as_number(alpha)
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            array = run_small(table.add_scaled, (input._array, second, alpha), state)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = AddBackward0_of_add_scaled()
                    result = attach_small(node, (self_edge, other_edge), array, form)
                    node._args = (alpha,)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other, alpha), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other, alpha)
    if state.interceptors:
        diverted: Tensor = divert(table.add_scaled, args)
        return diverted
    plan, array = compute_elementwise(table.add_scaled, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = AddBackward0_of_add_scaled()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._args = (alpha,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.add_scaled.bind(add_scaled, AddBackward0_of_add_scaled)


class SubBackward0(SavingNode):
    """The backward of `sub`."""

    _op = table.sub

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        to_self = (grad) if wanted[0] else None
        to_other = (ops.neg(grad)) if wanted[1] else None
        return to_self, to_other

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        gradients: list[Any] = [grad, None]
        if wanted[1]:
            gradients[1] = -grad
        return gradients


def sub(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return self - other."""
    state = local.state
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_subtract, input._array, second)
                if form.shape
                else run(np_subtract, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = SubBackward0()
                    result = attach_small(node, (self_edge, other_edge), array, form)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other)
    if state.interceptors:
        diverted: Tensor = divert(table.sub, args)
        return diverted
    plan, array = compute_elementwise(table.sub, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = SubBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


def __sub__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_subtract, input._array, second)
                if form.shape
                else run(np_subtract, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = SubBackward0()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge, other_edge)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    node._saved = ()
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    return sub(input, other) if isinstance(other, OPERAND_TYPES) else NotImplemented


bind(__sub__, "__sub__")
table.sub.bind(sub, SubBackward0)


class SubBackward0_of_sub_scaled(SavingNode):
    """The backward of `sub_scaled`."""

    _op = table.sub_scaled
    _argument_names = ("alpha",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (alpha,) = node._args
        to_self = (grad) if wanted[0] else None
        to_other = (ops.scale(grad, -alpha)) if wanted[1] else None
        return to_self, to_other

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return node._backward(SMALL_OPS, grad, wanted, unpack_array)


SubBackward0_of_sub_scaled.__name__ = "SubBackward0"


def sub_scaled(input: Tensor | Number, other: Tensor | Number, alpha: Number) -> Tensor:
    """Return self - alpha * other."""
    state = local.state
    if isinstance(alpha, Tensor):
        alpha = as_number(alpha)
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            array = run_small(table.sub_scaled, (input._array, second, alpha), state)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = SubBackward0_of_sub_scaled()
                    result = attach_small(node, (self_edge, other_edge), array, form)
                    node._args = (alpha,)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other, alpha), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other, alpha)
    if state.interceptors:
        diverted: Tensor = divert(table.sub_scaled, args)
        return diverted
    plan, array = compute_elementwise(table.sub_scaled, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = SubBackward0_of_sub_scaled()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._args = (alpha,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.sub_scaled.bind(sub_scaled, SubBackward0_of_sub_scaled)


class RsubBackward1(SavingNode):
    """The backward of `subtract_from`."""

    _op = table.subtract_from

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (ops.neg(grad),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return (-grad,)


def subtract_from(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return other - self, for a constant other."""
    state = local.state
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_subtract, second, input._array)
                if form.shape
                else run(np_subtract, second, input._array, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = RsubBackward1()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge,)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    node._saved = ()
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other)
    if state.interceptors:
        diverted: Tensor = divert(table.subtract_from, args)
        return diverted
    plan, array = compute_elementwise(table.subtract_from, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = RsubBackward1()
            result = attach(node, (self_edge,), array, plan)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.subtract_from.bind(subtract_from, RsubBackward1)


class MulBackward0(SavingNode):
    """The backward of `mul`."""

    _op = table.mul
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1) if wanted[0] else None
        to_self = (grad * other) if wanted[0] else None
        to_other = (grad * self) if wanted[1] else None
        return to_self, to_other

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        gradients: list[Any] = [None, None]
        if wanted[0]:
            other = node._saved[1]
            intact = type(other) is tuple and other[1].clock == other[2]
            other = other[0] if intact else unpack_array(node, 1)
            gradients[0] = grad * other
        if wanted[1]:
            self = node._saved[0]
            intact = type(self) is tuple and self[1].clock == self[2]
            self = self[0] if intact else unpack_array(node, 0)
            gradients[1] = grad * self
        return gradients


def mul(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self * other.

    >>> mul(tensor([2.0, 3.0]), 2)
    tensor([4., 6.])
    """
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_multiply, input._array, second)
                if form.shape
                else run(np_multiply, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = MulBackward0()
                    result = attach_small(node, (self_edge, other_edge), array, form)
                    node._saved = (
                        save(input) if other_edge else None,
                        save(other) if self_edge else None,
                    )
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.mul, args, out)
        return diverted
    plan, array = compute_elementwise(table.mul, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = MulBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._saved = (save(input) if other_edge else None, save(other) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


def __mul__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_multiply, input._array, second)
                if form.shape
                else run(np_multiply, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = MulBackward0()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge, other_edge)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    node._saved = (
                        save(input) if other_edge else None,
                        save(other) if self_edge else None,
                    )
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    return mul(input, other) if isinstance(other, OPERAND_TYPES) else NotImplemented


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
        return (ops.scale(grad, other),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return node._backward(SMALL_OPS, grad, wanted, unpack_array)


def scale(input: Tensor, other: Number) -> Tensor:
    """Return self * other for a plain number. Backward formulas use it."""
    state = local.state
    if isinstance(other, Tensor):
        other = as_number(other)
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            run = state.run
            array = (
                run(np_multiply, input._array, other)
                if form.shape
                else run(np_multiply, input._array, other, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = MulBackward1()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge,)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    node._saved = ()
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    node._args = (other,)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other)
    if state.interceptors:
        diverted: Tensor = divert(table.scale, args)
        return diverted
    plan, array = compute_elementwise(table.scale, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = MulBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._args = (other,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.scale.bind(scale, MulBackward1)


class DivBackward0(SavingNode):
    """The backward of `true_divide`."""

    _op = table.true_divide
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1)
        to_self = (grad / other) if wanted[0] else None
        to_other = (-grad * (self / other / other)) if wanted[1] else None
        return to_self, to_other

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        gradients: list[Any] = [None, None]
        if wanted[0]:
            other = node._saved[1]
            intact = type(other) is tuple and other[1].clock == other[2]
            other = other[0] if intact else unpack_array(node, 1)
            gradients[0] = grad / other
        if wanted[1]:
            self = node._saved[0]
            intact = type(self) is tuple and self[1].clock == self[2]
            self = self[0] if intact else unpack_array(node, 0)
            other = node._saved[1]
            intact = type(other) is tuple and other[1].clock == other[2]
            other = other[0] if intact else unpack_array(node, 1)
            gradients[1] = -grad * (self / other / other)
        return gradients


def true_divide(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self / other."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_divide, input._array, second)
                if form.shape
                else run(np_divide, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = DivBackward0()
                    result = attach_small(node, (self_edge, other_edge), array, form)
                    node._saved = (save(input) if other_edge else None, save(other))
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.true_divide, args, out)
        return diverted
    plan, array = compute_elementwise(table.true_divide, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = DivBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._saved = (save(input) if other_edge else None, save(other))
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


def __truediv__(input: Tensor, other: Tensor | Number) -> Tensor:
    state = local.state
    if not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = other_edge = None
        if isinstance(other, Tensor) and (other._form or small_form(other)) is form:
            second = other._array
            other_edge = other._edge if other._view is None else edge_of(other)
        elif type(other) is float or type(other) is int:
            second = form.constants[other]
        if second is not None and form is not NO_FORM:
            run = state.run
            array = (
                run(np_divide, input._array, second)
                if form.shape
                else run(np_divide, input._array, second, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or other_edge:
                    node = DivBackward0()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge, other_edge)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    node._saved = (save(input) if other_edge else None, save(other))
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, other), result, state)
                    return result
            return wrap_small(array, form)
    return true_divide(input, other) if isinstance(other, OPERAND_TYPES) else NotImplemented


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
        to_self = (ops.zeros_like(grad)) if wanted[0] else None
        to_other = (ops.zeros_like(grad)) if wanted[1] else None
        return to_self, to_other


def rounded_quotient(input: Tensor | Number, other: Tensor | Number, rounding_mode: str) -> Tensor:
    """Return self / other, rounded down or towards zero."""
    state = local.state
    args = (input, other, rounding_mode)
    if state.interceptors:
        diverted: Tensor = divert(table.rounded_quotient, args)
        return diverted
    plan, array = compute_elementwise(table.rounded_quotient, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = DivBackward2()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._args = (rounding_mode,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.rounded_quotient.bind(rounded_quotient, DivBackward2)


class NegBackward0(SavingNode):
    """The backward of `neg`."""

    _op = table.neg

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (ops.neg(grad),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return (-grad,)


def neg(input: Tensor, *, out: Any = None) -> Tensor:
    """Return -self."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            run = state.run
            array = (
                run(np_negative, input._array)
                if form.shape
                else run(np_negative, input._array, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = NegBackward0()
                    frame = _getframe(1)
                    while (
                        IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None
                    ):
                        frame = frame.f_back
                    node._site = code, frame.f_lasti
                    node._edges = (self_edge,)
                    node._rank = next_rank()
                    node._shape, node._dtype = form.shape, form.dtype
                    node._saved = ()
                    result = allocate(Tensor)
                    result._storage = storage = Storage()
                    result._array = storage.array = array
                    result._form = node._small = form
                    node._plain = True
                    result._edge = node
                    result._view = result._grad = result._extra = None
                    if state.invalid or state.recorders:
                        inspect_node(node, (input,), result, state)
                    return result
            return wrap_small(array, form)
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.neg, args, out)
        return diverted
    plan, array = compute_elementwise(table.neg, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = NegBackward0()
            result = attach(node, (self_edge,), array, plan)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        (exponent,) = node._args
        if ops.first_order:
            self: Any = unpack(node, 0)
            fused: Any = table._power_rule_at_first_order(ops, grad, self, exponent)
            return tuple(fused)
        self = unpack(node, 0)
        return (table._power_rule(ops, grad, self, exponent),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        return node._backward(SMALL_OPS, grad, wanted, unpack_array)


def pow_scalar(input: Tensor, exponent: Number) -> Tensor:
    """Return self ** exponent for a plain number."""
    state = local.state
    if isinstance(exponent, Tensor):
        exponent = as_number(exponent)
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            array = run_small(table.pow_scalar, (input._array, exponent), state)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = PowBackward0()
                    result = attach_small(node, (self_edge,), array, form)
                    node._saved = (save(input),)
                    node._args = (exponent,)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, exponent), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, exponent)
    if state.interceptors:
        diverted: Tensor = divert(table.pow_scalar, args)
        return diverted
    plan, array = compute_elementwise(table.pow_scalar, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = PowBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input),)
            node._args = (exponent,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.pow_scalar.bind(pow_scalar, PowBackward0)


class PowBackward1(SavingNode):
    """The backward of `pow_tensor`."""

    _op = table.pow_tensor
    _sources = (("self", 0), ("exponent", 1), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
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
    args = (input, exponent)
    if state.interceptors:
        diverted: Tensor = divert(table.pow_tensor, args)
        return diverted
    plan, array = compute_elementwise(table.pow_tensor, args, state)
    if state.recording:
        self_edge = edge_of(input)
        exponent_edge = edge_of(exponent)
        if self_edge or exponent_edge:
            node = PowBackward1()
            result = attach(node, (self_edge, exponent_edge), array, plan)
            node._saved = (save(input), save(exponent), save(result) if exponent_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.pow_tensor.bind(pow_tensor, PowBackward1)


class PowBackward2(SavingNode):
    """The backward of `pow_of_number`."""

    _op = table.pow_of_number
    _sources = (("self", None), ("exponent", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        exponent: Any = unpack(node, 1)
        result: Any = unpack(node, 2)
        return (table._exponent_rule(ops, grad, self, exponent, result),)


def pow_of_number(input: Tensor | Number, exponent: Tensor | Number) -> Tensor:
    """Return self ** exponent for a constant base."""
    state = local.state
    args = (input, exponent)
    if state.interceptors:
        diverted: Tensor = divert(table.pow_of_number, args)
        return diverted
    plan, array = compute_elementwise(table.pow_of_number, args, state)
    if state.recording:
        exponent_edge = edge_of(exponent)
        if exponent_edge:
            node = PowBackward2()
            result = attach(node, (exponent_edge,), array, plan)
            node._saved = (save(input), save(exponent), save(result))
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.pow_of_number.bind(pow_of_number, PowBackward2)


class SqrtBackward0(SavingNode):
    """The backward of `sqrt`."""

    _op = table.sqrt
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        result: Any = unpack(node, 0)
        return (grad / (2 * result),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        result = node._saved[0]
        intact = type(result) is tuple and result[1].clock == result[2]
        result = result[0] if intact else unpack_array(node, 0)
        return (grad / (form.constants[2] * result),)


def sqrt(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the square root."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            run = state.run
            array = (
                run(np_sqrt, input._array) if form.shape else run(np_sqrt, input._array, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = SqrtBackward0()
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
                    node._saved = (save(result),)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input,), result, state)
                    return result
            return wrap_small(array, form)
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sqrt, args, out)
        return diverted
    plan, array = compute_elementwise(table.sqrt, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = SqrtBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(result),)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        result: Any = unpack(node, 0)
        return (grad * result,)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        result = node._saved[0]
        intact = type(result) is tuple and result[1].clock == result[2]
        result = result[0] if intact else unpack_array(node, 0)
        return (grad * result,)


def exp(input: Tensor, *, out: Any = None) -> Tensor:
    """Return e ** self."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            run = state.run
            array = run(np_exp, input._array) if form.shape else run(np_exp, input._array, out=...)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = ExpBackward0()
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
                    node._saved = (save(result),)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input,), result, state)
                    return result
            return wrap_small(array, form)
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.exp, args, out)
        return diverted
    plan, array = compute_elementwise(table.exp, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = ExpBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(result),)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        self: Any = unpack(node, 0)
        return (grad / self,)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        self = node._saved[0]
        intact = type(self) is tuple and self[1].clock == self[2]
        self = self[0] if intact else unpack_array(node, 0)
        return (grad / self,)


def log(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the natural logarithm."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            run = state.run
            array = run(np_log, input._array) if form.shape else run(np_log, input._array, out=...)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = LogBackward0()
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
        diverted: Tensor = detour(table.log, args, out)
        return diverted
    plan, array = compute_elementwise(table.log, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = LogBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        result: Any = unpack(node, 0)
        return (ops.tanh_backward(grad, result),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        result = node._saved[0]
        intact = type(result) is tuple and result[1].clock == result[2]
        result = result[0] if intact else unpack_array(node, 0)
        return (grad * (form.constants[1] - result * result),)


def tanh(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the hyperbolic tangent."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            run = state.run
            array = (
                run(np_tanh, input._array) if form.shape else run(np_tanh, input._array, out=...)
            )
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = TanhBackward0()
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
                    node._saved = (save(result),)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input,), result, state)
                    return result
            return wrap_small(array, form)
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.tanh, args, out)
        return diverted
    plan, array = compute_elementwise(table.tanh, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = TanhBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(result),)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        (scale,) = node._args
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
    args = (input, second, third, scale)
    if state.interceptors:
        diverted: Tensor = divert(table.triple_product, args)
        return diverted
    plan, array = compute_elementwise(table.triple_product, args, state)
    if state.recording:
        self_edge = edge_of(input)
        second_edge = edge_of(second)
        third_edge = edge_of(third)
        if self_edge or second_edge or third_edge:
            node = TripleProductBackward0()
            result = attach(node, (self_edge, second_edge, third_edge), array, plan)
            node._saved = (
                save(input) if second_edge or third_edge else None,
                save(second) if self_edge or third_edge else None,
                save(third) if self_edge or second_edge else None,
            )
            node._args = (scale,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.triple_product.bind(triple_product, TripleProductBackward0)


class TanhBackwardBackward0(SavingNode):
    """The backward of `tanh_backward`."""

    _op = table.tanh_backward
    _sources = (("self", 0), ("output", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        self: Any = unpack(node, 0) if wanted[1] else None
        output: Any = unpack(node, 1)
        to_self = (ops.tanh_backward(grad, output)) if wanted[0] else None
        to_output = (ops.triple_product(grad, self, output, -2.0)) if wanted[1] else None
        return to_self, to_output

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        gradients: list[Any] = [None, None]
        if wanted[0]:
            output = node._saved[1]
            intact = type(output) is tuple and output[1].clock == output[2]
            output = output[0] if intact else unpack_array(node, 1)
            gradients[0] = grad * (form.constants[1] - output * output)
        if wanted[1]:
            self = node._saved[0]
            intact = type(self) is tuple and self[1].clock == self[2]
            self = self[0] if intact else unpack_array(node, 0)
            output = node._saved[1]
            intact = type(output) is tuple and output[1].clock == output[2]
            output = output[0] if intact else unpack_array(node, 1)
            gradients[1] = grad * self * (output * form.constants[-2.0])
        return gradients


def tanh_backward(input: Tensor | Number, output: Tensor | Number) -> Tensor:
    """Return the gradient `self` times the slope of tanh, given its output."""
    state = local.state
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = output_edge = None
        if isinstance(output, Tensor) and (output._form or small_form(output)) is form:
            second = output._array
            output_edge = output._edge if output._view is None else edge_of(output)
        elif type(output) is float or type(output) is int:
            second = form.constants[output]
        if second is not None and form is not NO_FORM:
            array = run_small(table.tanh_backward, (input._array, second), state)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or output_edge:
                    node = TanhBackwardBackward0()
                    result = attach_small(node, (self_edge, output_edge), array, form)
                    node._saved = (save(input) if output_edge else None, save(output))
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, output), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, output)
    if state.interceptors:
        diverted: Tensor = divert(table.tanh_backward, args)
        return diverted
    plan, array = compute_elementwise(table.tanh_backward, args, state)
    if state.recording:
        self_edge = edge_of(input)
        output_edge = edge_of(output)
        if self_edge or output_edge:
            node = TanhBackwardBackward0()
            result = attach(node, (self_edge, output_edge), array, plan)
            node._saved = (save(input) if output_edge else None, save(output))
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.tanh_backward.bind(tanh_backward, TanhBackwardBackward0)


class SigmoidBackward0(SavingNode):
    """The backward of `sigmoid`."""

    _op = table.sigmoid
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        result: Any = unpack(node, 0)
        return (ops.sigmoid_backward(grad, result),)

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        result = node._saved[0]
        intact = type(result) is tuple and result[1].clock == result[2]
        result = result[0] if intact else unpack_array(node, 0)
        return (grad * (form.constants[1] - result) * result,)


def sigmoid(input: Tensor, *, out: Any = None) -> Tensor:
    """Return 1 / (1 + exp(-self))."""
    state = local.state
    if isinstance(input, Tensor) and out is None and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        if form is not NO_FORM:
            array = run_small(table.sigmoid, (input._array,), state)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge:
                    node = SigmoidBackward0()
                    result = attach_small(node, (self_edge,), array, form)
                    node._saved = (save(result),)
                    if state.invalid or state.recorders:
                        inspect_node(node, (input,), result, state)
                    return result
            return wrap_small(array, form)
    args = (input,)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.sigmoid, args, out)
        return diverted
    plan, array = compute_elementwise(table.sigmoid, args, state)
    if state.recording:
        self_edge = edge_of(input)
        if self_edge:
            node = SigmoidBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(result),)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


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
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        self: Any = unpack(node, 0) if wanted[1] else None
        output: Any = unpack(node, 1)
        to_self = (ops.sigmoid_backward(grad, output)) if wanted[0] else None
        to_output = (grad * self * (1 - 2 * output)) if wanted[1] else None
        return to_self, to_output

    def _backward_small(node, grad: Any, wanted: Edges, form: SmallForm) -> Sequence[Any]:
        gradients: list[Any] = [None, None]
        if wanted[0]:
            output = node._saved[1]
            intact = type(output) is tuple and output[1].clock == output[2]
            output = output[0] if intact else unpack_array(node, 1)
            gradients[0] = grad * (form.constants[1] - output) * output
        if wanted[1]:
            self = node._saved[0]
            intact = type(self) is tuple and self[1].clock == self[2]
            self = self[0] if intact else unpack_array(node, 0)
            output = node._saved[1]
            intact = type(output) is tuple and output[1].clock == output[2]
            output = output[0] if intact else unpack_array(node, 1)
            gradients[1] = grad * self * (form.constants[1] - form.constants[2] * output)
        return gradients


def sigmoid_backward(input: Tensor | Number, output: Tensor | Number) -> Tensor:
    """Return the gradient `self` times the slope of the sigmoid, given its output."""
    state = local.state
    if isinstance(input, Tensor) and not state.interceptors:
        # The short way, for small operands of one shape and dtype.
        form = input._form or small_form(input)
        second = output_edge = None
        if isinstance(output, Tensor) and (output._form or small_form(output)) is form:
            second = output._array
            output_edge = output._edge if output._view is None else edge_of(output)
        elif type(output) is float or type(output) is int:
            second = form.constants[output]
        if second is not None and form is not NO_FORM:
            array = run_small(table.sigmoid_backward, (input._array, second), state)
            if state.recording:
                self_edge = input._edge if input._view is None else edge_of(input)
                if self_edge or output_edge:
                    node = SigmoidBackwardBackward0()
                    result = attach_small(node, (self_edge, output_edge), array, form)
                    node._saved = (save(input) if output_edge else None, save(output))
                    if state.invalid or state.recorders:
                        inspect_node(node, (input, output), result, state)
                    return result
            return wrap_small(array, form)
    args = (input, output)
    if state.interceptors:
        diverted: Tensor = divert(table.sigmoid_backward, args)
        return diverted
    plan, array = compute_elementwise(table.sigmoid_backward, args, state)
    if state.recording:
        self_edge = edge_of(input)
        output_edge = edge_of(output)
        if self_edge or output_edge:
            node = SigmoidBackwardBackward0()
            result = attach(node, (self_edge, output_edge), array, plan)
            node._saved = (save(input) if output_edge else None, save(output))
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.sigmoid_backward.bind(sigmoid_backward, SigmoidBackwardBackward0)


class AddcmulBackward0(SavingNode):
    """The backward of `addcmul`."""

    _op = table.addcmul
    _sources = (("tensor1", 1), ("tensor2", 2))
    _argument_names = ("value",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        (value,) = node._args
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
    args = (input, tensor1, tensor2, value)
    if state.interceptors:
        diverted: Tensor = divert(table.addcmul, args)
        return diverted
    plan, array = compute_elementwise(table.addcmul, args, state)
    if state.recording:
        self_edge = edge_of(input)
        tensor1_edge = edge_of(tensor1)
        tensor2_edge = edge_of(tensor2)
        if self_edge or tensor1_edge or tensor2_edge:
            node = AddcmulBackward0()
            result = attach(node, (self_edge, tensor1_edge, tensor2_edge), array, plan)
            node._saved = (
                save(tensor1) if tensor2_edge else None,
                save(tensor2) if tensor1_edge else None,
            )
            node._args = (value,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.addcmul.bind(addcmul, AddcmulBackward0)


class AddcdivBackward0(SavingNode):
    """The backward of `addcdiv`."""

    _op = table.addcdiv
    _sources = (("tensor1", 1), ("tensor2", 2))
    _argument_names = ("value",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        (value,) = node._args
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
    args = (input, tensor1, tensor2, value)
    if state.interceptors:
        diverted: Tensor = divert(table.addcdiv, args)
        return diverted
    plan, array = compute_elementwise(table.addcdiv, args, state)
    if state.recording:
        self_edge = edge_of(input)
        tensor1_edge = edge_of(tensor1)
        tensor2_edge = edge_of(tensor2)
        if self_edge or tensor1_edge or tensor2_edge:
            node = AddcdivBackward0()
            result = attach(node, (self_edge, tensor1_edge, tensor2_edge), array, plan)
            node._saved = (
                save(tensor1) if tensor2_edge else None,
                save(tensor2) if tensor1_edge or tensor2_edge else None,
            )
            node._args = (value,)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.addcdiv.bind(addcdiv, AddcdivBackward0)


class WhereBackward0(SavingNode):
    """The backward of `where`."""

    _op = table.where
    _sources = (("condition", None),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS and is_large(grad):
            return compiled_backward(node, grad, wanted, unpack)
        condition: Any = unpack(node, 0)
        to_self = (ops.where(condition, grad, 0)) if wanted[0] else None
        to_other = (ops.where(condition, 0, grad)) if wanted[1] else None
        return to_self, to_other


def where(condition: Tensor, input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return self where the condition holds, and other elsewhere."""
    state = local.state
    args = (condition, input, other)
    if state.interceptors:
        diverted: Tensor = divert(table.where, args)
        return diverted
    plan, array = compute(table.where, args, state)
    if state.recording:
        self_edge = edge_of(input)
        other_edge = edge_of(other)
        if self_edge or other_edge:
            node = WhereBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._saved = (save(condition),)
            if state.invalid or state.recorders:
                inspect_node(node, args, result, state)
            return result
    return wrap(array)


table.where.bind(where, WhereBackward0)


def eq(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self == other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("eq", input=input)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.eq, args, out)
        return diverted
    plan, array = compute_elementwise(table.eq, args, state)
    return wrap(array)


def eq_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `eq`."""
    return apply_inplace(table.eq, input, (other,))


table.eq.bind(eq)
bind(eq, "eq")
bind(eq_, "eq_")


def ne(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self != other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("ne", input=input)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.ne, args, out)
        return diverted
    plan, array = compute_elementwise(table.ne, args, state)
    return wrap(array)


def ne_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `ne`."""
    return apply_inplace(table.ne, input, (other,))


table.ne.bind(ne)
bind(ne, "ne", "not_equal")
bind(ne_, "ne_", "not_equal_")


def lt(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self < other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("lt", input=input)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.lt, args, out)
        return diverted
    plan, array = compute_elementwise(table.lt, args, state)
    return wrap(array)


def lt_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `lt`."""
    return apply_inplace(table.lt, input, (other,))


table.lt.bind(lt)
bind(lt, "lt", "less")
bind(lt_, "lt_", "less_")


def le(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self <= other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("le", input=input)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.le, args, out)
        return diverted
    plan, array = compute_elementwise(table.le, args, state)
    return wrap(array)


def le_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `le`."""
    return apply_inplace(table.le, input, (other,))


table.le.bind(le)
bind(le, "le", "less_equal")
bind(le_, "le_", "less_equal_")


def gt(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self > other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("gt", input=input)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.gt, args, out)
        return diverted
    plan, array = compute_elementwise(table.gt, args, state)
    return wrap(array)


def gt_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `gt`."""
    return apply_inplace(table.gt, input, (other,))


table.gt.bind(gt)
bind(gt, "gt", "greater")
bind(gt_, "gt_", "greater_")


def ge(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return self >= other."""
    state = local.state
    if not (isinstance(input, Tensor)):
        require_tensors("ge", input=input)
    args = (input, other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.ge, args, out)
        return diverted
    plan, array = compute_elementwise(table.ge, args, state)
    return wrap(array)


def ge_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `ge`."""
    return apply_inplace(table.ge, input, (other,))


table.ge.bind(ge)
bind(ge, "ge", "greater_equal")
bind(ge_, "ge_", "greater_equal_")
