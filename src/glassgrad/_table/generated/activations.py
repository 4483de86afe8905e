"""Written by `python -m tools.generate` from `_table/activations.py`: edit that."""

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
    attach,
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
from glassgrad._table import activations as table


class ThresholdBackwardBackward0(SavingNode):
    """The backward of `zeroed`."""

    _op = table.zeroed
    _sources = (("dropped", None),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.zeroed.gradients[0](grad, unpack(node, 0)),)
        dropped: Any = unpack(node, 0)
        return (ops.zeroed(grad, dropped),)


def zeroed(input: Tensor, dropped: Tensor) -> Tensor:
    """The gradient through a flat stretch: zero there, even if what arrives is not finite."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.zeroed, (input, dropped))
        return diverted
    plan = None
    array = table.zeroed.launch(input, dropped)
    if array is None:
        plan, array = compute(table.zeroed, (input, dropped), state)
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
            node = ThresholdBackwardBackward0()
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
            node._saved = (save(dropped),)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dropped), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.zeroed.bind(zeroed, ThresholdBackwardBackward0)


class ReluBackward0(SavingNode):
    """The backward of `relu`."""

    _op = table.relu
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.relu.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (ops.zeroed(grad, result <= 0),)


def relu(input: Tensor, *, out: Any = None) -> Tensor:
    """Return max(input, 0).

    >>> relu(tensor([-1.0, 2.0]))
    tensor([0., 2.])
    """
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.relu, (input,), out)
        return diverted
    plan = None
    array = table.relu.launch(input)
    if array is None:
        try:
            plan, array = compute(table.relu, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(relu, *(input,)))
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
            node = ReluBackward0()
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


def relu_(input: Tensor) -> Tensor:
    """The in-place form of `relu`."""
    return apply_inplace(table.relu, input, ())


table.relu.bind(relu, ReluBackward0)
bind(relu, "relu")
bind(relu_, "relu_")


class ThresholdBackward0(SavingNode):
    """The backward of `thresholded`."""

    _op = table.thresholded
    _sources = (("self", 0),)
    _argument_names = ("threshold", "value")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (threshold, value) = node._args
        if ops is HOST_OPS:
            return (table.thresholded.gradients[0](grad, unpack(node, 0), threshold),)
        self: Any = unpack(node, 0)
        return (ops.zeroed(grad, self <= threshold),)


def thresholded(input: Tensor, threshold: float, value: float) -> Tensor:
    state = local.state
    if isinstance(threshold, Tensor):
        threshold = as_number(threshold)
    if isinstance(value, Tensor):
        value = as_number(value)
    if state.interceptors:
        diverted: Tensor = divert(table.thresholded, (input, threshold, value))
        return diverted
    plan = None
    array = table.thresholded.launch(input, threshold, value)
    if array is None:
        plan, array = compute(table.thresholded, (input, threshold, value), state)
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
            node = ThresholdBackward0()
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
            node._args = (threshold, value)
            if state.invalid or state.recorders:
                inspect_node(node, (input, threshold, value), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def thresholded_(input: Tensor, threshold: float, value: float) -> Tensor:
    """The in-place form of `thresholded`."""
    return apply_inplace(table.thresholded, input, (threshold, value))


table.thresholded.bind(thresholded, ThresholdBackward0)


class HardtanhBackward0(SavingNode):
    """The backward of `hardtanh`."""

    _op = table.hardtanh
    _sources = (("self", 0),)
    _argument_names = ("min_val", "max_val")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (min_val, max_val) = node._args
        if ops is HOST_OPS:
            return (table.hardtanh.gradients[0](grad, unpack(node, 0), min_val, max_val),)
        self: Any = unpack(node, 0)
        return (ops.zeroed(grad, (self <= min_val) | (self >= max_val)),)


def hardtanh(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    state = local.state
    if isinstance(min_val, Tensor):
        min_val = as_number(min_val)
    if isinstance(max_val, Tensor):
        max_val = as_number(max_val)
    if state.interceptors:
        diverted: Tensor = divert(table.hardtanh, (input, min_val, max_val))
        return diverted
    plan = None
    array = table.hardtanh.launch(input, min_val, max_val)
    if array is None:
        plan, array = compute(table.hardtanh, (input, min_val, max_val), state)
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
            node = HardtanhBackward0()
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
            node._args = (min_val, max_val)
            if state.invalid or state.recorders:
                inspect_node(node, (input, min_val, max_val), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """The in-place form of `hardtanh`."""
    return apply_inplace(table.hardtanh, input, (min_val, max_val))


table.hardtanh.bind(hardtanh, HardtanhBackward0)


class LeakyReluBackward0(SavingNode):
    """The backward of `leaky_relu`."""

    _op = table.leaky_relu
    _sources = (("self", 0),)
    _argument_names = ("negative_slope",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (negative_slope,) = node._args
        if ops is HOST_OPS:
            return (table.leaky_relu.gradients[0](grad, unpack(node, 0), negative_slope),)
        self: Any = unpack(node, 0)
        return (ops.where(self > 0, grad, grad * negative_slope),)


def leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    state = local.state
    if isinstance(negative_slope, Tensor):
        negative_slope = as_number(negative_slope)
    if state.interceptors:
        diverted: Tensor = divert(table.leaky_relu, (input, negative_slope))
        return diverted
    plan = None
    array = table.leaky_relu.launch(input, negative_slope)
    if array is None:
        plan, array = compute(table.leaky_relu, (input, negative_slope), state)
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
            node = LeakyReluBackward0()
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
            node._args = (negative_slope,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, negative_slope), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """The in-place form of `leaky_relu`."""
    return apply_inplace(table.leaky_relu, input, (negative_slope,))


table.leaky_relu.bind(leaky_relu, LeakyReluBackward0)


class LeakyReluBackward1(SavingNode):
    """The backward of `rising_leaky_relu`."""

    _op = table.rising_leaky_relu
    _sources = (("result", -1),)
    _argument_names = ("negative_slope",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (negative_slope,) = node._args
        if ops is HOST_OPS:
            return (table.rising_leaky_relu.gradients[0](grad, unpack(node, 0), negative_slope),)
        result: Any = unpack(node, 0)
        return (ops.where(result > 0, grad, grad * negative_slope),)


def rising_leaky_relu(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """With no negative slope the result tells the sign, so the input may be overwritten."""
    state = local.state
    if isinstance(negative_slope, Tensor):
        negative_slope = as_number(negative_slope)
    if state.interceptors:
        diverted: Tensor = divert(table.rising_leaky_relu, (input, negative_slope))
        return diverted
    plan = None
    array = table.rising_leaky_relu.launch(input, negative_slope)
    if array is None:
        plan, array = compute(table.rising_leaky_relu, (input, negative_slope), state)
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
            node = LeakyReluBackward1()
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
            node._args = (negative_slope,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, negative_slope), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def rising_leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """The in-place form of `rising_leaky_relu`."""
    return apply_inplace(table.rising_leaky_relu, input, (negative_slope,))


table.rising_leaky_relu.bind(rising_leaky_relu, LeakyReluBackward1)


class PreluKernelBackward0(SavingNode):
    """The backward of `prelu_kernel`."""

    _op = table.prelu_kernel
    _sources = (("self", 0), ("weight", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.prelu_kernel.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.prelu_kernel.gradients[1](grad, unpack(node, 0)) if wanted[1] else None,
            )
        self: Any = unpack(node, 0)
        weight: Any = unpack(node, 1) if wanted[0] else None
        to_self = (ops.where(self > 0, grad, grad * weight)) if wanted[0] else None
        to_weight = (ops.zeroed(grad * self, self > 0)) if wanted[1] else None
        return to_self, to_weight


def prelu_kernel(input: Tensor | Number, weight: Tensor | Number) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.prelu_kernel, (input, weight))
        return diverted
    plan = None
    array = table.prelu_kernel.launch(input, weight)
    if array is None:
        plan, array = compute(table.prelu_kernel, (input, weight), state)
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
        weight_edge = (
            (weight._edge if weight._view is None else edge_of(weight))
            if isinstance(weight, Tensor)
            else None
        )
        if self_edge or weight_edge:
            node = PreluKernelBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, weight_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input), save(weight) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, weight), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.prelu_kernel.bind(prelu_kernel, PreluKernelBackward0)


class RreluWithNoiseBackward0(SavingNode):
    """The backward of `rrelu_with_noise`."""

    _op = table.rrelu_with_noise
    _sources = (("noise", None),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.rrelu_with_noise.gradients[0](grad, unpack(node, 0)),)
        noise: Any = unpack(node, 0)
        return (grad * noise,)


def rrelu_with_noise(input: Tensor | Number, noise: Tensor | Number) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.rrelu_with_noise, (input, noise))
        return diverted
    plan = None
    array = table.rrelu_with_noise.launch(input, noise)
    if array is None:
        plan, array = compute(table.rrelu_with_noise, (input, noise), state)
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
            node = RreluWithNoiseBackward0()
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
            node._saved = (save(noise),)
            if state.invalid or state.recorders:
                inspect_node(node, (input, noise), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def rrelu_with_noise_(input: Tensor, noise: Tensor | Number) -> Tensor:
    """The in-place form of `rrelu_with_noise`."""
    return apply_inplace(table.rrelu_with_noise, input, (noise,))


table.rrelu_with_noise.bind(rrelu_with_noise, RreluWithNoiseBackward0)


class EluBackward0(SavingNode):
    """The backward of `elu`."""

    _op = table.elu
    _sources = (("self", 0),)
    _argument_names = ("alpha", "scale", "input_scale")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (alpha, scale, input_scale) = node._args
        if ops is HOST_OPS:
            return (table.elu.gradients[0](grad, unpack(node, 0), alpha, scale, input_scale),)
        self: Any = unpack(node, 0)
        return (table._elu_grad(ops, grad, self, alpha, scale, input_scale),)


def elu(input: Tensor, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Tensor:
    state = local.state
    if isinstance(alpha, Tensor):
        alpha = as_number(alpha)
    if isinstance(scale, Tensor):
        scale = as_number(scale)
    if isinstance(input_scale, Tensor):
        input_scale = as_number(input_scale)
    if state.interceptors:
        diverted: Tensor = divert(table.elu, (input, alpha, scale, input_scale))
        return diverted
    plan = None
    array = table.elu.launch(input, alpha, scale, input_scale)
    if array is None:
        plan, array = compute(table.elu, (input, alpha, scale, input_scale), state)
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
            node = EluBackward0()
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
            node._args = (alpha, scale, input_scale)
            if state.invalid or state.recorders:
                inspect_node(node, (input, alpha, scale, input_scale), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def elu_(input: Tensor, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Tensor:
    """The in-place form of `elu`."""
    return apply_inplace(table.elu, input, (alpha, scale, input_scale))


table.elu.bind(elu, EluBackward0)


class CeluBackward0(SavingNode):
    """The backward of `continuous_elu`."""

    _op = table.continuous_elu
    _sources = (("self", 0),)
    _argument_names = ("alpha",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (alpha,) = node._args
        if ops is HOST_OPS:
            return (table.continuous_elu.gradients[0](grad, unpack(node, 0), alpha),)
        self: Any = unpack(node, 0)
        return (table._elu_grad(ops, grad, self, alpha, 1.0, 1 / alpha),)


def continuous_elu(input: Tensor, alpha: float = 1.0) -> Tensor:
    state = local.state
    if isinstance(alpha, Tensor):
        alpha = as_number(alpha)
    if state.interceptors:
        diverted: Tensor = divert(table.continuous_elu, (input, alpha))
        return diverted
    plan = None
    array = table.continuous_elu.launch(input, alpha)
    if array is None:
        plan, array = compute(table.continuous_elu, (input, alpha), state)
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
            node = CeluBackward0()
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
            node._args = (alpha,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, alpha), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def continuous_elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """The in-place form of `continuous_elu`."""
    return apply_inplace(table.continuous_elu, input, (alpha,))


table.continuous_elu.bind(continuous_elu, CeluBackward0)


class BellBackward0(SavingNode):
    """The backward of `bell`."""

    _op = table.bell
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.bell.gradients[0](grad, unpack(node, 0), unpack(node, 1)),)
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (-grad * (self * result),)


def bell(input: Tensor) -> Tensor:
    """The standard normal density, scaled to peak at 1."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.bell, (input,))
        return diverted
    plan = None
    array = table.bell.launch(input)
    if array is None:
        plan, array = compute(table.bell, (input,), state)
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
            node = BellBackward0()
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


table.bell.bind(bell, BellBackward0)


class GeluGateBackward0(SavingNode):
    """The backward of `gelu_gate`."""

    _op = table.gelu_gate
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.gelu_gate.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * table._normal_density(ops, self),)


def gelu_gate(input: Tensor) -> Tensor:
    """The standard normal distribution function."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.gelu_gate, (input,))
        return diverted
    plan = None
    array = table.gelu_gate.launch(input)
    if array is None:
        plan, array = compute(table.gelu_gate, (input,), state)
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
            node = GeluGateBackward0()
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


table.gelu_gate.bind(gelu_gate, GeluGateBackward0)


class GeluBackward0(SavingNode):
    """The backward of `gelu`."""

    _op = table.gelu
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.gelu.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * (ops.gelu_gate(self) + self * table._normal_density(ops, self)),)


def gelu(input: Tensor) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.gelu, (input,))
        return diverted
    plan = None
    array = table.gelu.launch(input)
    if array is None:
        plan, array = compute(table.gelu, (input,), state)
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
            node = GeluBackward0()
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


table.gelu.bind(gelu, GeluBackward0)


class GeluBackward0_of_gelu_tanh(SavingNode):
    """The backward of `gelu_tanh`."""

    _op = table.gelu_tanh
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.gelu_tanh.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (table._gelu_tanh_grad(ops, grad, self),)


GeluBackward0_of_gelu_tanh.__name__ = "GeluBackward0"


def gelu_tanh(input: Tensor) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.gelu_tanh, (input,))
        return diverted
    plan = None
    array = table.gelu_tanh.launch(input)
    if array is None:
        plan, array = compute(table.gelu_tanh, (input,), state)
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
            node = GeluBackward0_of_gelu_tanh()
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


table.gelu_tanh.bind(gelu_tanh, GeluBackward0_of_gelu_tanh)


class SiluBackward0(SavingNode):
    """The backward of `silu`."""

    _op = table.silu
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.silu.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (table._silu_grad(ops, grad, self),)


def silu(input: Tensor) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.silu, (input,))
        return diverted
    plan = None
    array = table.silu.launch(input)
    if array is None:
        plan, array = compute(table.silu, (input,), state)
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
            node = SiluBackward0()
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


def silu_(input: Tensor) -> Tensor:
    """The in-place form of `silu`."""
    return apply_inplace(table.silu, input, ())


table.silu.bind(silu, SiluBackward0)


class SoftplusBackward0(SavingNode):
    """The backward of `softplus`."""

    _op = table.softplus
    _sources = (("self", 0),)
    _argument_names = ("beta", "threshold")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (beta, threshold) = node._args
        if ops is HOST_OPS:
            return (table.softplus.gradients[0](grad, unpack(node, 0), beta, threshold),)
        self: Any = unpack(node, 0)
        return (table._softplus_grad(ops, grad, self, beta, threshold),)


def softplus(input: Tensor, beta: float = 1.0, threshold: float = 20.0) -> Tensor:
    """Return log(1 + exp(beta * input)) / beta, or the input where beta * input > threshold."""
    state = local.state
    if isinstance(beta, Tensor):
        beta = as_number(beta)
    if isinstance(threshold, Tensor):
        threshold = as_number(threshold)
    if state.interceptors:
        diverted: Tensor = divert(table.softplus, (input, beta, threshold))
        return diverted
    plan = None
    array = table.softplus.launch(input, beta, threshold)
    if array is None:
        plan, array = compute(table.softplus, (input, beta, threshold), state)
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
            node = SoftplusBackward0()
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
            node._args = (beta, threshold)
            if state.invalid or state.recorders:
                inspect_node(node, (input, beta, threshold), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.softplus.bind(softplus, SoftplusBackward0)


class MishBackward0(SavingNode):
    """The backward of `mish`."""

    _op = table.mish
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.mish.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (table._mish_grad(ops, grad, self),)


def mish(input: Tensor) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.mish, (input,))
        return diverted
    plan = None
    array = table.mish.launch(input)
    if array is None:
        plan, array = compute(table.mish, (input,), state)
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
            node = MishBackward0()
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


def mish_(input: Tensor) -> Tensor:
    """The in-place form of `mish`."""
    return apply_inplace(table.mish, input, ())


table.mish.bind(mish, MishBackward0)


class LogSigmoidBackward0(SavingNode):
    """The backward of `logsigmoid`."""

    _op = table.logsigmoid
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.logsigmoid.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.sigmoid(-self),)


def logsigmoid(input: Tensor) -> Tensor:
    """Return log(sigmoid(input)), without underflow for very negative inputs."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.logsigmoid, (input,))
        return diverted
    plan = None
    array = table.logsigmoid.launch(input)
    if array is None:
        plan, array = compute(table.logsigmoid, (input,), state)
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
            node = LogSigmoidBackward0()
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


table.logsigmoid.bind(logsigmoid, LogSigmoidBackward0)


class HardsigmoidBackward0(SavingNode):
    """The backward of `hardsigmoid`."""

    _op = table.hardsigmoid
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.hardsigmoid.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (ops.zeroed(grad / 6, ~((self > -3) & (self < 3))),)


def hardsigmoid(input: Tensor) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.hardsigmoid, (input,))
        return diverted
    plan = None
    array = table.hardsigmoid.launch(input)
    if array is None:
        plan, array = compute(table.hardsigmoid, (input,), state)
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
            node = HardsigmoidBackward0()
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


def hardsigmoid_(input: Tensor) -> Tensor:
    """The in-place form of `hardsigmoid`."""
    return apply_inplace(table.hardsigmoid, input, ())


table.hardsigmoid.bind(hardsigmoid, HardsigmoidBackward0)


class HardswishBackward0(SavingNode):
    """The backward of `hardswish`."""

    _op = table.hardswish
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.hardswish.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (table._hardswish_grad(ops, grad, self),)


def hardswish(input: Tensor) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.hardswish, (input,))
        return diverted
    plan = None
    array = table.hardswish.launch(input)
    if array is None:
        plan, array = compute(table.hardswish, (input,), state)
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
            node = HardswishBackward0()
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


def hardswish_(input: Tensor) -> Tensor:
    """The in-place form of `hardswish`."""
    return apply_inplace(table.hardswish, input, ())


table.hardswish.bind(hardswish, HardswishBackward0)


class HardshrinkBackward0(SavingNode):
    """The backward of `hardshrink`."""

    _op = table.hardshrink
    _sources = (("self", 0),)
    _argument_names = ("lambd",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (lambd,) = node._args
        if ops is HOST_OPS:
            return (table.hardshrink.gradients[0](grad, unpack(node, 0), lambd),)
        self: Any = unpack(node, 0)
        return (table._shrink_grad(ops, grad, self, lambd),)


def hardshrink(input: Tensor, lambd: float = 0.5, *, out: Any = None) -> Tensor:
    """Return the input with zeros where its magnitude is at most `lambd`."""
    state = local.state
    if isinstance(lambd, Tensor):
        lambd = as_number(lambd)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.hardshrink, (input, lambd), out)
        return diverted
    plan = None
    array = table.hardshrink.launch(input, lambd)
    if array is None:
        try:
            plan, array = compute(table.hardshrink, (input, lambd), state)
        except TypeError:
            if not missed_override((input, lambd), {}):
                raise
            return cast(Tensor, call_again(hardshrink, *(input, lambd)))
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
            node = HardshrinkBackward0()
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
            node._args = (lambd,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, lambd), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.hardshrink.bind(hardshrink, HardshrinkBackward0)
bind(hardshrink, "hardshrink")


class SoftshrinkBackward0(SavingNode):
    """The backward of `softshrink`."""

    _op = table.softshrink
    _sources = (("self", 0),)
    _argument_names = ("lambd",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (lambd,) = node._args
        if ops is HOST_OPS:
            return (table.softshrink.gradients[0](grad, unpack(node, 0), lambd),)
        self: Any = unpack(node, 0)
        return (table._shrink_grad(ops, grad, self, lambd),)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    state = local.state
    if isinstance(lambd, Tensor):
        lambd = as_number(lambd)
    if state.interceptors:
        diverted: Tensor = divert(table.softshrink, (input, lambd))
        return diverted
    plan = None
    array = table.softshrink.launch(input, lambd)
    if array is None:
        plan, array = compute(table.softshrink, (input, lambd), state)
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
            node = SoftshrinkBackward0()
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
            node._args = (lambd,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, lambd), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.softshrink.bind(softshrink, SoftshrinkBackward0)


class GluBackward0(SavingNode):
    """The backward of `glu`."""

    _op = table.glu
    _sources = (("self", 0),)
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        self: Any = unpack(node, 0)
        return (table._glu_grad(ops, grad, self, dim),)


def glu(input: Tensor, dim: int) -> Tensor:
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if state.interceptors:
        diverted: Tensor = divert(table.glu, (input, dim))
        return diverted
    plan = None
    array = table.glu.launch(input, dim)
    if array is None:
        plan, array = compute(table.glu, (input, dim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = GluBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input),)
            node._args = (dim,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.glu.bind(glu, GluBackward0)
