"""Runs view ops: their results share the memory of their input, and remember how."""

from __future__ import annotations

from sys import _getframe
from typing import Any

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.layout import element_strides, is_dense
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.state import State
from glassgrad._core.tensor import Tensor, allocate, share
from glassgrad._core.types import Array
from glassgrad._graph.node import announce
from glassgrad._graph.op import OPS, SELECTS, Op
from glassgrad._graph.views import IN_INFERENCE, IN_NO_GRAD, View, ViewNode, edge_of

# A view of a view of ... is described directly on its base past this depth.
_MOST_STEPS = 16


def make_alias(op: Op, source: Tensor, args: tuple[Any, ...]) -> Tensor:
    """The result of a view op that has no gradient."""
    return share(op.body(backend_of(source._array), source._array, *args), source._storage)


def make_view(op: Op, source: Tensor, args: tuple[Any, ...], state: State) -> Tensor:
    """The view that `op` takes of `source`."""
    try:
        given = source._array
    except AttributeError:
        raise TypeError(
            f"{op.name}(): argument 'input' (position 1) must be Tensor, not "
            f"{type(source).__name__}"
        ) from None
    array = op.body(NUMPY if type(given) is np.ndarray else backend_of(given), given, *args)
    tensor = allocate(Tensor)
    tensor._array = array
    tensor._storage = source._storage
    tensor._edge = tensor._grad = tensor._extra = None
    if source._storage.inference:
        tensor._view = None
        return tensor
    steps = ((op, args),)
    view = tensor._view = View()
    parent = source._view
    if parent is None:
        edge = view.base_edge = source._edge
        view.base, view.steps, view.origin = source, steps, None
    else:
        edge = edge_of(source) if state.recording else None
        view.base, view.steps, view.origin = parent.base, parent.steps + steps, None
        view.base_edge = parent.base_edge
        if parent.origin is not None:
            view.restrict(parent.origin)
        if len(view.steps) > _MOST_STEPS:
            _shorten(view, array)
    if not state.recording:
        view.restrict(IN_INFERENCE if state.inference else IN_NO_GRAD)
    elif edge is not None:
        node: ViewNode = op.node()  # type: ignore[misc, assignment]  # every view op has one
        tensor._edge = node
        frame = _getframe(2)  # `Node._link` written out, as in `runtime.attach`
        while IN_LIBRARY[frame.f_code.co_filename] and frame.f_back is not None:
            frame = frame.f_back
        node._site = frame.f_code, frame.f_lasti
        node._edges, node._rank, node._saved = (edge,), next_rank(), ()
        node._shape, node._dtype = array.shape, array.dtype
        node._steps, node._args, node._strides = steps, args, array.strides
        node._input_shape, node._input_strides = given.shape, given.strides
        node._plain = (
            op.view is not SELECTS and type(given) is np.ndarray and given.dtype.kind == "f"
        )
        if state.recorders:
            announce(node)
    return tensor


def _shorten(view: View, array: Array) -> None:
    base = view.base._array
    if (
        array.size
        and array.dtype == base.dtype
        and is_dense(base.shape, base.strides, base.itemsize)
    ):
        storage = view.base._storage
        offset = (storage.byte_offset(array) - storage.byte_offset(base)) // array.itemsize
        view.steps = ((OPS["window"], (array.shape, element_strides(array), offset)),)
