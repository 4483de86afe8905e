"""Runs view ops: their results share the memory of their input, and remember how."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any

from numpy import ndarray

from glassgrad._core.clock import next_rank
from glassgrad._core.devices import backend_of
from glassgrad._core.layout import element_strides, is_dense
from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.state import State, local
from glassgrad._core.tensor import Tensor, allocate, share
from glassgrad._core.types import Array
from glassgrad._graph.node import announce
from glassgrad._graph.op import OPS, SELECTS, Op
from glassgrad._graph.views import AS_PIECE, IN_INFERENCE, IN_NO_GRAD, NEVER, View, ViewNode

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
    return as_view(op.body(backend_of(given), given, *args), op, source, args, state)


def as_view(array: Array, op: Op, source: Tensor, args: tuple[Any, ...], state: State) -> Tensor:
    """The tensor for `array`, which `op` has taken of the array of `source`."""
    tensor = allocate(Tensor)
    tensor._array = array
    tensor._storage = storage = source._storage
    tensor._edge = tensor._grad = tensor._extra = None
    if storage.inference:
        tensor._view = None
        return tensor
    view = tensor._view = View()
    if source._view is None:
        edge = view.base_edge = source._edge
        view.base = source
        view.steps = steps = ((op, args),)
        view.origin = None
    else:
        parent, steps = source._view, ((op, args),)
        if parent.base._edge is not parent.base_edge and state.recording:
            parent.rebase(source)
        edge = source._edge
        view.base = parent.base
        view.steps = parent.steps + steps
        view.origin = None
        view.base_edge = parent.base_edge
        if parent.origin is not None:
            view.restrict(parent.origin)
        if len(view.steps) > _MOST_STEPS:
            _shorten(view, array)
    if not state.recording:
        view.origin = IN_INFERENCE if state.inference else IN_NO_GRAD  # `restrict`, written out
        view.version = view.base._storage.version
        view.base_edge = NEVER
    elif edge is not None:
        node: ViewNode = op.node()  # type: ignore[misc, assignment]  # every view op has one
        tensor._edge = node
        frame = _getframe(2)  # `Node._link` written out, as in `runtime.attach`
        while (ours := IN_LIBRARY[(code := frame.f_code).co_filename]) and frame.f_back:
            frame = frame.f_back
        given = source._array
        node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
        node._edges = (edge,)
        node._rank = next_rank()
        node._saved = ()
        node._shape = array.shape
        node._dtype = array.dtype
        node._steps = steps
        node._args = args
        node._strides = array.strides
        node._input_shape = given.shape
        node._input_strides = given.strides
        node._plain = op.view is not SELECTS and type(given) is ndarray and given.dtype.kind == "f"
        if state.recorders:
            announce(node)
    return tensor


def make_pieces(op: Op, source: Tensor, arguments: Sequence[tuple[Any, ...]]) -> list[Tensor]:
    """The view that `op` selects with each of `arguments`, marked as a piece of `source`."""
    state, pieces = local.state, []
    for args in arguments:
        pieces.append(piece := op.function(source, *args))
        if (view := piece._view) is None:
            continue
        if view.origin is None:
            view.restrict(AS_PIECE)
        if len(pieces) == len(arguments):
            break
        if not state.interceptors and not state.recorders and view.steps[-1][0] is op:
            return pieces + _siblings(piece, view, source._array, arguments[len(pieces) :])
    return pieces


def _siblings(
    first: Tensor, model: View, whole: Array, arguments: Sequence[tuple[Any, ...]]
) -> list[Tensor]:
    """Views that differ from `first` only in the arguments of the last step, at half its cost."""
    earlier, op = model.steps[:-1], model.steps[-1][0]
    older: Any = first._edge
    xp, body, siblings = backend_of(whole), op.body, []
    for args in arguments:
        tensor = allocate(Tensor)
        tensor._array = array = body(xp, whole, *args)
        tensor._storage = first._storage
        tensor._edge = tensor._grad = tensor._extra = None
        tensor._view = view = View()
        view.base = model.base
        view.base_edge = model.base_edge
        view.origin = model.origin
        view.version = model.version
        view.steps = earlier + (steps := ((op, args),))
        siblings.append(tensor)
        if older is not None:
            tensor._edge = node = type(older)()
            node._site, node._edges, node._rank = older._site, older._edges, next_rank()
            node._shape, node._dtype, node._strides = array.shape, array.dtype, array.strides
            node._steps, node._args, node._saved = steps, args, ()
            node._input_shape, node._input_strides = older._input_shape, older._input_strides
            node._plain = False
    return siblings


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
