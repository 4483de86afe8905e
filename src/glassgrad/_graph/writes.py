"""Writes into a tensor: which are refused, how they are logged, and their nodes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NoReturn

from glassgrad._core.layout import expanded_dims
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import user_site
from glassgrad._core.state import State
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Shape
from glassgrad._graph.journal import TRACKED, UNTRACKED, live_journal, log_write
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
    if expanded_dims(array):
        raise RuntimeError(
            "unsupported operation: more than one element of the written-to tensor refers to a "
            "single memory location. Please clone() the tensor before performing the operation."
        )


def write_kind(state: State) -> int:
    return TRACKED if state.recording or state.in_function else UNTRACKED


def announce_write(tensors: Sequence[Tensor], state: State, kind: int | None = None) -> None:
    """Call before a write that the graph does not record. By default, grad mode gives its kind."""
    site, checked = user_site(), kind is None
    kind = write_kind(state) if kind is None else kind
    for tensor in tensors:
        array = tensor._array
        if checked and (state.recording or tensor._storage.inference):
            check_writable(tensor, state)
        if 0 in array.strides:
            check_distinct_elements(array)
        log_write(tensor._storage, array, ..., kind, site)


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
    return tuple([slice(None) if index is None else index for index in indices])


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
        exact = needs_strides(self._steps)
        strides = buffer_strides(self._shape, self._strides, self._dtype.itemsize, exact)
        buffer = as_buffer(grad, self._shape, strides)
        region = replay(buffer.value, self._steps)
        values = None
        if self._saved:
            indices = unpack(self, 0)
            index = full_index(indices)
            if wanted[1]:
                values = region[index]
                if not self._accumulate:
                    values = ops.last_written(values, indices, tuple(region.shape))
        else:
            index = (...,)
            if wanted[1]:
                values = region.clone() if isinstance(region, Tensor) else region.copy()
        if wanted[0] and not self._accumulate:
            region[index] = 0
        return buffer, values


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
