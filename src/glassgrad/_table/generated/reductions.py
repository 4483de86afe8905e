"""Written by `python -m tools.generate` from `_table/reductions.py`: edit that."""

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
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import reductions as table
from glassgrad._table.axes import count


class AmaxBackward0(SavingNode):
    """The backward of `amax_over`."""

    _op = table.amax_over
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("dims", "keepdim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, keepdim) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._extreme_grad(ops, grad, self, result, dims),)


def amax_over(input: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Return the largest element over `dims`."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.amax_over, (input, dims, keepdim))
        return diverted
    plan = None
    array = table.amax_over.launch(input, dims, keepdim)
    if array is None:
        plan, array = compute(table.amax_over, (input, dims, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AmaxBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (dims, keepdim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.amax_over.bind(amax_over, AmaxBackward0)


class AminBackward0(SavingNode):
    """The backward of `amin_over`."""

    _op = table.amin_over
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("dims", "keepdim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, keepdim) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._extreme_grad(ops, grad, self, result, dims),)


def amin_over(input: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Return the smallest element over `dims`."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.amin_over, (input, dims, keepdim))
        return diverted
    plan = None
    array = table.amin_over.launch(input, dims, keepdim)
    if array is None:
        plan, array = compute(table.amin_over, (input, dims, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = AminBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (dims, keepdim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.amin_over.bind(amin_over, AminBackward0)


class MaxBackward1(SavingNode):
    """The backward of `max_of_all`."""

    _op = table.max_of_all
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._chosen_grad(ops, grad, self, result),)


def max_of_all(input: Tensor) -> Tensor:
    """Return the largest element."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.max_of_all, (input,))
        return diverted
    plan = None
    array = table.max_of_all.launch(input)
    if array is None:
        plan, array = compute(table.max_of_all, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MaxBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.max_of_all.bind(max_of_all, MaxBackward1)


class MinBackward1(SavingNode):
    """The backward of `min_of_all`."""

    _op = table.min_of_all
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._chosen_grad(ops, grad, self, result),)


def min_of_all(input: Tensor) -> Tensor:
    """Return the smallest element."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.min_of_all, (input,))
        return diverted
    plan = None
    array = table.min_of_all.launch(input)
    if array is None:
        plan, array = compute(table.min_of_all, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MinBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.min_of_all.bind(min_of_all, MinBackward1)


class MedianBackward0(SavingNode):
    """The backward of `median_of_all`."""

    _op = table.median_of_all
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._chosen_grad(ops, grad, self, result),)


def median_of_all(input: Tensor) -> Tensor:
    """Return the lower of the middle elements, or NaN if there is one."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.median_of_all, (input,))
        return diverted
    plan = None
    array = table.median_of_all.launch(input)
    if array is None:
        plan, array = compute(table.median_of_all, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MedianBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.median_of_all.bind(median_of_all, MedianBackward0)


class NanmedianBackward0(SavingNode):
    """The backward of `nanmedian_of_all`."""

    _op = table.nanmedian_of_all
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._chosen_grad(ops, grad, self, result),)


def nanmedian_of_all(input: Tensor) -> Tensor:
    """Return the lower of the middle elements, passing over NaN."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.nanmedian_of_all, (input,))
        return diverted
    plan = None
    array = table.nanmedian_of_all.launch(input)
    if array is None:
        plan, array = compute(table.nanmedian_of_all, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = NanmedianBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.nanmedian_of_all.bind(nanmedian_of_all, NanmedianBackward0)


def any_over(input: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Return whether some element over `dims` is nonzero."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.any_over, (input, dims, keepdim))
        return diverted
    plan = None
    array = table.any_over.launch(input, dims, keepdim)
    if array is None:
        plan, array = compute(table.any_over, (input, dims, keepdim), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.any_over.bind(any_over)


def all_over(input: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Return whether every element over `dims` is nonzero."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.all_over, (input, dims, keepdim))
        return diverted
    plan = None
    array = table.all_over.launch(input, dims, keepdim)
    if array is None:
        plan, array = compute(table.all_over, (input, dims, keepdim), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.all_over.bind(all_over)


def count_over(input: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Return the sum of booleans or integers over `dims`, as int64."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.count_over, (input, dims, keepdim))
        return diverted
    plan = None
    array = table.count_over.launch(input, dims, keepdim)
    if array is None:
        plan, array = compute(table.count_over, (input, dims, keepdim), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.count_over.bind(count_over)


class ProdBackward0(SavingNode):
    """The backward of `prod_of_all`."""

    _op = table.prod_of_all
    _sources = (("self", 0), ("result", -1))
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._prod_of_all_grad(ops, grad, self, result),)


def prod_of_all(input: Tensor) -> Tensor:
    """Return the product of all elements."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.prod_of_all, (input,))
        return diverted
    plan = None
    array = table.prod_of_all.launch(input)
    if array is None:
        plan, array = compute(table.prod_of_all, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ProdBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.prod_of_all.bind(prod_of_all, ProdBackward0)


class ProdBackward1(SavingNode):
    """The backward of `prod_along`."""

    _op = table.prod_along
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("dim", "keepdim")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim, keepdim) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._prod_along_grad(ops, grad, self, result, dim, keepdim),)


def prod_along(input: Tensor, dim: int, keepdim: bool) -> Tensor:
    """Return the product along `dim`."""
    state = local.state
    if isinstance(dim, Tensor):
        dim = as_number(dim)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.prod_along, (input, dim, keepdim))
        return diverted
    plan = None
    array = table.prod_along.launch(input, dim, keepdim)
    if array is None:
        plan, array = compute(table.prod_along, (input, dim, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ProdBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (dim, keepdim)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, dim, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.prod_along.bind(prod_along, ProdBackward1)


class LogsumexpBackward0(SavingNode):
    """The backward of `logsumexp_over`."""

    _op = table.logsumexp_over
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("dims", "keepdim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, keepdim) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._logsumexp_grad(ops, grad, self, result, dims),)


def logsumexp_over(input: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Return log(sum(exp(x))) over `dims`."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.logsumexp_over, (input, dims, keepdim))
        return diverted
    plan = None
    array = table.logsumexp_over.launch(input, dims, keepdim)
    if array is None:
        plan, array = compute(table.logsumexp_over, (input, dims, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LogsumexpBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (dims, keepdim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.logsumexp_over.bind(logsumexp_over, LogsumexpBackward0)


class MeanBackward1(SavingNode):
    """The backward of `center_over`."""

    _op = table.center_over
    _argument_names = ("dims", "keepdim", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, keepdim, self_shape) = node._args
        return (
            ops.expand(
                ops.restore_dims(grad, self_shape, dims) / max(count(self_shape, dims), 1),
                self_shape,
            ),
        )


def center_over(input: Tensor, dims: Shape, keepdim: bool) -> Tensor:
    """Return the mean over `dims`, so exactly that equal values do not deviate from it."""
    state = local.state
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.center_over, (input, dims, keepdim))
        return diverted
    plan = None
    array = table.center_over.launch(input, dims, keepdim)
    if array is None:
        plan, array = compute(table.center_over, (input, dims, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = MeanBackward1()
            result = attach(node, (self_edge,), array, plan)
            node._args = (dims, keepdim, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.center_over.bind(center_over, MeanBackward1)


class VarBackward0(SavingNode):
    """The backward of `var_over`."""

    _op = table.var_over
    _sources = (("self", 0),)
    _argument_names = ("dims", "correction", "keepdim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, correction, keepdim) = node._args
        self: Any = unpack(node, 0)
        return (table._var_grad(ops, grad, self, dims, correction),)


def var_over(input: Tensor, dims: Shape, correction: float, keepdim: bool) -> Tensor:
    """Return the variance over `dims`."""
    state = local.state
    if isinstance(correction, Tensor):
        correction = as_number(correction)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.var_over, (input, dims, correction, keepdim))
        return diverted
    plan = None
    array = table.var_over.launch(input, dims, correction, keepdim)
    if array is None:
        plan, array = compute(table.var_over, (input, dims, correction, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = VarBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input),)
            node._args = (dims, correction, keepdim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, correction, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.var_over.bind(var_over, VarBackward0)


class StdBackward0(SavingNode):
    """The backward of `std_over`."""

    _op = table.std_over
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("dims", "correction", "keepdim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims, correction, keepdim) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._std_grad(ops, grad, self, result, dims, correction),)


def std_over(input: Tensor, dims: Shape, correction: float, keepdim: bool) -> Tensor:
    """Return the standard deviation over `dims`."""
    state = local.state
    if isinstance(correction, Tensor):
        correction = as_number(correction)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.std_over, (input, dims, correction, keepdim))
        return diverted
    plan = None
    array = table.std_over.launch(input, dims, correction, keepdim)
    if array is None:
        plan, array = compute(table.std_over, (input, dims, correction, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = StdBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (dims, correction, keepdim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, dims, correction, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.std_over.bind(std_over, StdBackward0)


class LinalgVectorNormBackward0(SavingNode):
    """The backward of `norm_over`."""

    _op = table.norm_over
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("ord", "dims", "keepdim")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (ord, dims, keepdim) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._norm_grad(ops, grad, self, result, ord, dims),)


def norm_over(input: Tensor, ord: float, dims: Shape, keepdim: bool) -> Tensor:
    """Return the vector norm of order `ord` over `dims`."""
    state = local.state
    if isinstance(ord, Tensor):
        ord = as_number(ord)
    if isinstance(keepdim, Tensor):
        keepdim = as_number(keepdim)
    if state.interceptors:
        diverted: Tensor = divert(table.norm_over, (input, ord, dims, keepdim))
        return diverted
    plan = None
    array = table.norm_over.launch(input, ord, dims, keepdim)
    if array is None:
        plan, array = compute(table.norm_over, (input, ord, dims, keepdim), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgVectorNormBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (ord, dims, keepdim)
            if state.invalid or state.recorders:
                inspect_node(node, (input, ord, dims, keepdim), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.norm_over.bind(norm_over, LinalgVectorNormBackward0)
