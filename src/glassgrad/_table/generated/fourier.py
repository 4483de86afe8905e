"""Written by `python -m tools.generate` from `_table/fourier.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Shape
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode
from glassgrad._graph.views import edge_of
from glassgrad._table import fourier as table


class FftC2CBackward0(SavingNode):
    """The backward of `fft_c2c`."""

    _op = table.fft_c2c
    _argument_names = ("dims", "scaling", "forward")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, scaling, forward) = node._args
        return (ops.fft_c2c(grad, dims, scaling, not forward),)


def fft_c2c(input: Tensor, dims: Shape, scaling: int, forward: bool) -> Tensor:
    """Transform complex values, in either direction."""
    state = local.state
    if isinstance(scaling, Tensor):
        scaling = as_number(scaling)
    if isinstance(forward, Tensor):
        forward = as_number(forward)
    if state.interceptors:
        diverted: Tensor = divert(table.fft_c2c, (input, dims, scaling, forward))
        return diverted
    plan = None
    array = table.fft_c2c.launch(input, dims, scaling, forward)
    if array is None:
        plan, array = compute(table.fft_c2c, (input, dims, scaling, forward), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = FftC2CBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dims, scaling, forward)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, scaling, forward), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.fft_c2c.bind(fft_c2c, FftC2CBackward0)


class FftR2CBackward0(SavingNode):
    """The backward of `fft_r2c`."""

    _op = table.fft_r2c
    _argument_names = ("dims", "scaling", "forward", "onesided", "self_shape")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, scaling, forward, onesided, self_shape) = node._args
        return (table._r2c_grad(ops, grad, self_shape, dims, scaling, forward),)


def fft_r2c(input: Tensor, dims: Shape, scaling: int, forward: bool, onesided: bool) -> Tensor:
    """Transform real values. `onesided` drops the redundant half of the last of `dims`."""
    state = local.state
    if isinstance(scaling, Tensor):
        scaling = as_number(scaling)
    if isinstance(forward, Tensor):
        forward = as_number(forward)
    if isinstance(onesided, Tensor):
        onesided = as_number(onesided)
    if state.interceptors:
        diverted: Tensor = divert(table.fft_r2c, (input, dims, scaling, forward, onesided))
        return diverted
    plan = None
    array = table.fft_r2c.launch(input, dims, scaling, forward, onesided)
    if array is None:
        plan, array = compute(table.fft_r2c, (input, dims, scaling, forward, onesided), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = FftR2CBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dims, scaling, forward, onesided, input._array.shape)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, scaling, forward, onesided), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.fft_r2c.bind(fft_r2c, FftR2CBackward0)


class FftC2RBackward0(SavingNode):
    """The backward of `fft_c2r`."""

    _op = table.fft_c2r
    _argument_names = ("dims", "scaling", "forward", "length")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, scaling, forward, length) = node._args
        return (table._c2r_grad(ops, grad, dims, scaling, forward, length),)


def fft_c2r(input: Tensor, dims: Shape, scaling: int, forward: bool, length: int) -> Tensor:
    """Transform half of a Hermitian signal into `length` real points along the last of `dims`."""
    state = local.state
    if isinstance(scaling, Tensor):
        scaling = as_number(scaling)
    if isinstance(forward, Tensor):
        forward = as_number(forward)
    if isinstance(length, Tensor):
        length = as_number(length)
    if state.interceptors:
        diverted: Tensor = divert(table.fft_c2r, (input, dims, scaling, forward, length))
        return diverted
    plan = None
    array = table.fft_c2r.launch(input, dims, scaling, forward, length)
    if array is None:
        plan, array = compute(table.fft_c2r, (input, dims, scaling, forward, length), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = FftC2RBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dims, scaling, forward, length)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, scaling, forward, length), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.fft_c2r.bind(fft_c2r, FftC2RBackward0)
