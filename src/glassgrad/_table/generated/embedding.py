"""Written by `python -m tools.generate` from `_table/embedding.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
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
from glassgrad._table import embedding as table


def occurrences(input: Tensor) -> Tensor:
    """For each index, how often it occurs among them all."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.occurrences, (input,))
        return diverted
    plan = None
    array = table.occurrences.launch(input)
    if array is None:
        plan, array = compute(table.occurrences, (input,), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.occurrences.bind(occurrences)


class EmbeddingBackward0(SavingNode):
    """The backward of `embedding_rows`."""

    _op = table.embedding_rows
    _sources = (("indices", None),)
    _argument_names = ("padding_idx", "scale_grad_by_freq", "self_shape")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (padding_idx, scale_grad_by_freq, self_shape) = node._args
        indices: Any = unpack(node, 0)
        return (
            table._embedding_grad(ops, grad, indices, self_shape, padding_idx, scale_grad_by_freq),
        )


def embedding_rows(
    input: Tensor, indices: Tensor, padding_idx: int = -1, scale_grad_by_freq: bool = False
) -> Tensor:
    state = local.state
    if isinstance(padding_idx, Tensor):
        padding_idx = as_number(padding_idx)
    if isinstance(scale_grad_by_freq, Tensor):
        scale_grad_by_freq = as_number(scale_grad_by_freq)
    if state.interceptors:
        diverted: Tensor = divert(
            table.embedding_rows, (input, indices, padding_idx, scale_grad_by_freq)
        )
        return diverted
    plan = None
    array = table.embedding_rows.launch(input, indices, padding_idx, scale_grad_by_freq)
    if array is None:
        plan, array = compute(
            table.embedding_rows, (input, indices, padding_idx, scale_grad_by_freq), state
        )
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = EmbeddingBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(indices),)
            node._args = (padding_idx, scale_grad_by_freq, input._array.shape)
            if state.invalid or state.recorders:
                inspect_node(node, (input, indices, padding_idx, scale_grad_by_freq), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.embedding_rows.bind(embedding_rows, EmbeddingBackward0)


class EmbeddingBagBackward0(SavingNode):
    """The backward of `bag_sums`."""

    _op = table.bag_sums
    _sources = (("bags", None),)
    _argument_names = ("count",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (count,) = node._args
        bags: Any = unpack(node, 0)
        return (ops.embedding_rows(grad, bags),)


def bag_sums(input: Tensor, bags: Tensor, count: int) -> Tensor:
    """Row `i` goes into the bag `bags[i]`."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if state.interceptors:
        diverted: Tensor = divert(table.bag_sums, (input, bags, count))
        return diverted
    plan = None
    array = table.bag_sums.launch(input, bags, count)
    if array is None:
        plan, array = compute(table.bag_sums, (input, bags, count), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = EmbeddingBagBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(bags),)
            node._args = (count,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, bags, count), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.bag_sums.bind(bag_sums, EmbeddingBagBackward0)


def first_maxima(input: Tensor, bags: Tensor) -> Tensor:
    """Which elements are the first maximum of their column in their bag. `bags` is sorted."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.first_maxima, (input, bags))
        return diverted
    plan = None
    array = table.first_maxima.launch(input, bags)
    if array is None:
        plan, array = compute(table.first_maxima, (input, bags), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.first_maxima.bind(first_maxima)


def check_offsets(input: Tensor, length: int) -> None:
    """Raise unless these could be where the bags start among `length` indices."""
    state = local.state
    if isinstance(length, Tensor):
        length = as_number(length)
    if state.interceptors:
        divert(table.check_offsets, (input, length))
        return
    compute(table.check_offsets, (input, length), state)


table.check_offsets.bind(check_offsets)


def class_codes(input: Tensor, count: int) -> Tensor:
    """A last dimension that is 1 at each class index, and 0 elsewhere."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if state.interceptors:
        diverted: Tensor = divert(table.class_codes, (input, count))
        return diverted
    plan = None
    array = table.class_codes.launch(input, count)
    if array is None:
        plan, array = compute(table.class_codes, (input, count), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.class_codes.bind(class_codes)
