"""Writes into a tensor: which are refused, how they are logged, and their nodes."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from glassgrad._core.layout import address, expanded_dims, may_overlap, span
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import user_site
from glassgrad._core.state import State
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, HostArray, Shape
from glassgrad._graph.journal import HIDDEN, TRACKED, UNTRACKED, live_journal, log_write
from glassgrad._graph.node import AccumulateGrad, Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.regions import (
    Buffer,
    Steps,
    as_buffer,
    buffer_strides,
    needs_strides,
    replay,
)
from glassgrad._graph.saved import SavingNode
from glassgrad._graph.views import AS_PIECE
from glassgrad._kernels.scatter import ALL


def check_writable(tensor: Tensor, state: State, value_needs_grad: bool = False) -> None:
    """Raise where PyTorch refuses a write for a good reason."""
    if tensor._storage.inference and not state.inference and not (state.recording and tensor._edge):
        raise RuntimeError(
            "Inplace update to inference tensor outside InferenceMode is not allowed. "
            "Make a normal tensor with clone() first."
        )
    if not state.recording:
        return
    view = tensor._view
    if view is None:
        if type(tensor._edge) is AccumulateGrad:
            _refuse_leaf(tensor)
    elif view.base._edge is not None or value_needs_grad:
        if view.origin is not None and (view.origin != AS_PIECE or is_strict()):
            raise RuntimeError(view.refusal(tensor, direct=True))
        if type(view.base._edge) is AccumulateGrad:
            _refuse_leaf(tensor)


def _refuse_leaf(tensor: Tensor) -> NoReturn:
    raise RuntimeError(
        f"{'a view of ' * tensor._is_view()}a leaf Variable that requires grad is being used in an "
        "in-place operation. Update it under no_grad(), or write to a clone."
    )


def check_distinct_elements(array: Array) -> None:
    """Refuse a write to an expanded tensor, or to windows that overlap."""
    if not array.flags.c_contiguous and _overlaps(array.shape, array.strides):
        _refuse_overlap()


def check_not_expanded(array: Array) -> None:
    if expanded_dims(array):
        _refuse_overlap()


def _refuse_overlap() -> NoReturn:
    raise RuntimeError(
        "unsupported operation: more than one element of the written-to tensor refers to a "
        "single memory location. Please clone() the tensor before performing the operation. "
        "To add up overlapping windows, use fold() or index_add_()."
    )


def _offsets(shape: Shape, strides: Shape) -> HostArray:
    offsets = np.zeros(shape, np.int64)
    for positions, stride in zip(np.indices(shape, sparse=True), strides):
        offsets += positions * stride
    return offsets


@functools.lru_cache(4096)
def _overlaps(shape: Shape, strides: Shape) -> bool:
    if not may_overlap(shape, strides):
        return False
    moving = [(stride, size) for stride, size in zip(strides, shape) if size > 1]
    steps, sizes = zip(*moving)
    # The usual kinds need no search: a repeat, or two dimensions that meet in a few steps.
    if 0 in steps or any(
        long % short == 0 and long // short < size
        for (short, size), (long, _) in itertools.combinations(sorted(moving), 2)
    ):
        return True
    return np.unique(_offsets(sizes, steps)).size < math.prod(sizes)


def check_recordable(base: Array, array: Array, index: Any, accumulate: bool) -> None:
    """Refuse a value with a gradient where `array[index]` is not so many elements of `base`."""
    check_distinct_elements(base)
    if not accumulate and not array.flags.c_contiguous and _overlaps(array.shape, array.strides):
        if index is ... or type(array) is not np.ndarray:
            _refuse_overlap()
        places = _offsets(array.shape, array.strides)[index]
        elements = np.arange(array.size).reshape(array.shape)[index]
        if np.unique(places).size < np.unique(elements).size:
            _refuse_overlap()


def check_inside(base: Array, array: Array) -> None:
    """Refuse to record a write through a window that reaches beyond its base."""
    start = address(array) - address(base)
    end = start + span(array.shape, array.strides) - 1 + array.itemsize
    if array.size and (start < 0 or end > span(base.shape, base.strides) - 1 + base.itemsize):
        raise RuntimeError(
            "cannot differentiate a write through a view that reaches outside its base, as "
            "after as_strided() or resize_(). Take the view from a tensor that contains it."
        )


def write_kind(state: State) -> int:
    return TRACKED if state.recording or state.in_function else UNTRACKED


def announce_write(tensors: Sequence[Tensor], state: State, kind: int | None = None) -> None:
    """Call before a write that the graph does not record. By default, grad mode gives its kind."""
    site, checked = user_site(), kind is None
    kind = write_kind(state) if kind is None else kind
    for tensor in tensors:
        array, storage = tensor._array, tensor._storage
        if checked and (state.recording or storage.inference):
            check_writable(tensor, state)
        if not array.flags.c_contiguous:
            check_distinct_elements(array)
        is_watched = storage.journal or storage.needs_opening or storage.awaiting_update is not None
        if is_watched or storage.owner or storage.on_write or storage.for_aliases or kind == HIDDEN:
            log_write(storage, array, ..., kind, site)
        else:  # as for an optimizer's state, where the log has only to count
            storage.version += 1
            storage.last_write = site


def report_write(tensor: Tensor) -> None:
    """Count a write that has happened already, so that its old values are lost."""
    storage = tensor._storage
    storage.version += 1
    storage.last_write = user_site()
    if (journal := live_journal(storage)) is not None:
        journal.tick()
        journal.last_unknown = journal.clock


def full_index(indices: Sequence[Any]) -> tuple[Any, ...]:
    """A subscript from one index for each dimension, None meaning all of it."""
    return tuple([ALL if index is None else index for index in indices])


class Write(SavingNode):
    """`replay(base, steps)[indices] = value`. Its edges are the base before, and the value.

    It takes the value's gradient out of the base's, in place, and hands the rest on.
    """

    _sources = (("indices", None),)
    _takes_buffer = True

    _steps: Steps
    _strides: Shape
    _accumulate = False

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        whole = grad.value if type(grad) is Buffer else grad
        if not self._steps and not self._saved:
            return ops.zeros_like(whole) if wanted[0] else None, whole
        # An indexed write that only reads the gradient needs no buffer.
        exact = needs_strides(self._steps)
        is_ready = type(grad) is Buffer and not exact
        if not is_ready and (self._steps or (wanted[0] and not self._accumulate)):
            strides = buffer_strides(self._shape, self._strides, self._dtype.itemsize, exact)
            grad = as_buffer(grad, self._shape, strides)
            whole = grad.value
        region = replay(whole, self._steps)
        values: Any = None
        if self._saved:
            indices = unpack(self, 0)
            index = full_index(indices)
            if wanted[1]:
                values = ops.indexed(region, indices)
                if not self._accumulate:
                    values = ops.last_written(values, indices, tuple(region.shape))
        else:
            index = (...,)
            if wanted[1]:
                values = region.clone() if isinstance(region, Tensor) else region.copy()
        if wanted[0] and not self._accumulate:
            region[index] = 0
        return grad, values


class CopySlices(Write):
    """A write through a view, or to a slice."""

    def name(self) -> str:
        return "torch::autograd::CopySlices"


class CopyBackwards(Write):
    """`copy_` into a whole tensor."""

    def name(self) -> str:
        return "torch::autograd::CopyBackwards"


class IndexPutBackward0(Write):
    """A write through index tensors."""


class FillBackward2(Write):
    """`fill_` with a number."""


class FillBackward3(Write):
    """`fill_` with a 0-d tensor."""


class ZeroBackward0(Write):
    """`zero_`."""
