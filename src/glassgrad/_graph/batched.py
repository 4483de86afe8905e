"""Batched tensors in the graph: making them, and the history of a mapped argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.batched import slice_form
from glassgrad._core.tensor import Tensor, share, wrap
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.op import Ops


class MappedInput(Node):
    """The history of a mapped argument. A backward pass inside `vmap` cannot cross it."""

    _level: Any

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self._level.give_up("it differentiates by what a mapped argument was made from")
        return (None,)


def batched(whole: Tensor, level: Any) -> Tensor:
    """The tensor that stands for each slice of `whole`, with no history."""
    return wrap(slice_form(whole, level))


def batched_alias(whole: Tensor, source: Tensor, level: Any) -> Tensor:
    """`batched`, on the storage of `source`."""
    return share(slice_form(whole, level), source._storage)


def take_memory(tensor: Tensor, other: Tensor) -> Tensor:
    """Point `tensor` at the elements of `other`, and return a tensor on those that it had."""
    before = share(tensor._array, tensor._storage, tensor._edge)
    tensor._array, tensor._storage = other._array, other._storage
    return before


def is_batch_major(whole: Tensor) -> bool:
    """Whether each slice lies in one stretch of memory, and so has no gaps."""
    array = whole._array
    return bool(array.flags.c_contiguous or array.strides[0] * len(array) == array.nbytes)
