"""Every write into a tensor: assignments, in-place ops, `out=`, and the table's writing ops.

An in-place op is its out-of-place form followed by `assign`, so the graph needs no other write.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.clock import next_rank
from glassgrad._core.devices import backend_of, moved
from glassgrad._core.errors import reworded_index_error, unfit_value, warn_at_user
from glassgrad._core.layout import is_dense, same_elements
from glassgrad._core.meta import META_BACKEND, is_meta
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import Site, user_site
from glassgrad._core.state import State, local
from glassgrad._core.tensor import Tensor, share
from glassgrad._core.types import Array
from glassgrad._dispatch.arguments import scalar_for
from glassgrad._dispatch.forms import forms_of
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.launches import in_place_kernel
from glassgrad._dispatch.runtime import run_body
from glassgrad._dispatch.unwatched import counted, is_unwatched
from glassgrad._graph.journal import log_write
from glassgrad._graph.node import AccumulateGrad, Node, announce, set_edge
from glassgrad._graph.op import OPS, Op, upward
from glassgrad._graph.regions import Steps, needs_strides, raw, replay
from glassgrad._graph.saved import save
from glassgrad._graph.tangents import has_tangent
from glassgrad._graph.views import edge_of
from glassgrad._graph.writes import (
    CopyBackwards,
    CopySlices,
    Write,
    announce_write,
    check_distinct_elements,
    check_inside,
    check_not_expanded,
    check_recordable,
    check_writable,
    full_index,
    write_kind,
)
from glassgrad._kernels import copies


def run_assignment(op: Op, args: tuple[Any, ...], state: State) -> None:
    """Run the table's `assign`, which is the one write that the graph records."""
    target, value, steps, indices, accumulate, node_class = args
    value_edge = edge_of(value) if state.recording else None
    if steps and state.recording and type(target._edge) is AccumulateGrad:
        target, steps = replay(target, steps), ()  # refused, in the words for a view
    check_writable(target, state, value_edge is not None)
    array, site = replay(target._array, steps) if steps else target._array, user_site()
    if node_class is None:  # an in-place op, whose results for one place may disagree
        check_distinct_elements(array)
    elif 0 in array.strides:
        check_not_expanded(array)
    if type(array) is not np.ndarray and is_meta(array):
        if indices is not None and isinstance(value, Tensor):
            _check_fits_on_meta(share(array, target._storage), indices, value)
        log_write(target._storage, array, ..., write_kind(state), site)
    else:
        source = _source_for(array, value, indices is not None)
        places = indices and [i if i is None else _index_for(array, i) for i in indices]
        index = ... if places is None else full_index(places)
        try:
            if state.recording:
                _check_history(target, array, index, value_edge, accumulate)
            log_write(target._storage, array, index, write_kind(state), site)
            if accumulate or index is not ... or copies.ASSIGN.on_arrays(array, source) is None:
                state.quiet_context().run(
                    op.body, backend_of(array), array, source, (), places, accumulate, None
                )
        except IndexError as error:
            raise reworded_index_error(error) from None
    if state.recording:
        record_write(target, value_edge, node_class, steps, indices, accumulate, site)


def _check_history(
    target: Tensor, array: Array, index: Any, value_edge: Node | None, accumulate: bool
) -> None:
    """Refuse a write whose gradient the base's history could not describe."""
    view = target._view
    base = target if view is None else view.base
    if value_edge is not None and not (array.flags.c_contiguous and base._array.flags.c_contiguous):
        check_recordable(base._array, array, index, accumulate)
    if view is not None and (value_edge or base._edge) and base._storage is target._storage:
        if needs_strides(view.steps_to(target)):
            check_inside(base._array, array)


def _check_fits_on_meta(target: Tensor, indices: Sequence[Tensor | None], value: Tensor) -> None:
    if any(index is not None and index.dtype is dtypes.bool_ for index in indices):
        return  # The mask's values decide.
    (form,) = forms_of(OPS["indexed"], (target, indices), None)
    if form is not None and any(
        size not in (1, room)
        for size, room in itertools.zip_longest(value._sizes[::-1], form.shape[::-1], fillvalue=1)
    ):
        raise unfit_value(value._sizes, form.shape)


def overwrite(op: Op, args: tuple[Any, ...], state: State) -> None:
    """Run an op that `writes`. Its tensors are not promoted, and the graph records nothing."""
    arrays = list(args)
    written: list[Tensor] = []
    for position in op.tensors:
        given = args[position]
        if given is not None:
            several = position in op.sequences
            arrays[position] = [part._array for part in given] if several else given._array
            if position in op.written:
                written += given if several else (given,)
    announce_write(written, state, args[-1] if op.parameters[-1] == "kind" else None)
    if written and (xp := backend_of(written[0]._array)) is not META_BACKEND:
        if op.kernel is None or op.kernel.on_arrays(*arrays) is None:
            run_body(op, xp, arrays, state)


def record_write(
    target: Tensor,
    value_edge: Node | None,
    node_class: type[Write] | None = None,
    steps: Steps = (),
    indices: Sequence[Tensor | None] | None = None,
    accumulate: bool = False,
    site: Site | None = None,
) -> None:
    """Give the base of `target` the history that follows from a write."""
    view = target._view
    base = target if view is None else view.base
    if value_edge is None and base._edge is None or base._array.dtype.kind in "biu":
        return
    if view is not None:
        steps = view.steps_to(target) + steps
    if node_class is None and not steps and value_edge is not None:
        set_edge(base, value_edge)
        return
    node = CopySlices() if steps else (node_class or CopyBackwards)()
    array = base._array  # `Node._link` written out, as the site is known already
    node._edges, node._rank, node._saved = (base._edge, value_edge), next_rank(), ()
    node._site, node._shape, node._dtype = site or user_site(), array.shape, array.dtype
    node._steps, node._strides, node._plain = steps, array.strides, type(array) is np.ndarray
    if indices is not None:
        node._saved = ([save(index) for index in indices],)
        node._accumulate = accumulate
    set_edge(base, node)
    if view is not None and target.retains_grad:
        view.rebase(target)
    if local.state.recorders:
        announce(node)


def _source_for(array: Array, value: Any, indexed: bool) -> Any:
    if not isinstance(value, Tensor):
        return scalar_for(array.dtype, value)
    source = value._array
    if type(source) is not type(array):
        return (
            moved(source, backend_of(array))
            if source.ndim or type(array) is np.ndarray
            else source[()]
        )
    if source.ndim and backend_of(array).may_share_memory(source, array):
        if is_strict():
            _refuse_partial_overlap(array, source, indexed)
        return source.copy()  # read before it is written
    return source


def _index_for(array: Array, index: Tensor) -> Array:
    # In C order, so that "the last of a repeated index" means the same to NumPy and to backward.
    xp = backend_of(array)
    return xp.asarray(moved(index._array, xp), order="C")


def _refuse_partial_overlap(target: Array, source: Array, indexed: bool) -> None:
    dense = all(is_dense(a.shape, a.strides, a.itemsize) for a in (target, source))
    if dense and (indexed or not same_elements(target, source)):
        raise RuntimeError(
            "unsupported operation: some elements of the input tensor and the written-to tensor "
            "refer to a single memory location. Please clone() the tensor before performing the "
            "operation."
        )


def apply_inplace(op: Op, target: Tensor, args: tuple[Any, ...]) -> Tensor:
    """Write the result of a table op into its first operand."""
    if op.elementwise and is_unwatched(target, *args):
        if in_place_kernel(op).on_tensors(target, *args) is not None:
            return counted(target)
    state = local.state
    tracked = state.recording and (edge_of(target) or any(map(edge_of, args)))
    if op.elementwise and not tracked and state.dual_level < 0:
        kernel = in_place_kernel(op)
        if kernel.takes_tensors(target, *args) is not None:
            if state.interceptors:
                divert(in_place_form(op), (target, *args))
            else:
                announce_write((target,), state)
                kernel.on_tensors(target, *args)
            return target
    return update(op.function, target, args, {}, _saves_its_input(op))


@functools.cache
def _saves_its_input(op: Op) -> bool:
    return op.node is not None and any(name == "self" for name, _ in op.node._sources)


@functools.cache
def in_place_form(op: Op) -> Op:
    """The op that computes `op` straight into its first operand, with no temporary."""
    derived = Op(f"{op.name}_", op.body, writes=op.parameters[:1], elementwise=True)
    derived.bind(lambda target, *args: apply_inplace(op, target, args))
    return derived


def _snapshot(tensor: Tensor) -> Tensor:
    """A copy with the very same history, for an op to save in place of what it overwrites."""
    copy = cast(Tensor, upward.ops.snapshot(tensor))
    copy._edge = edge_of(tensor)
    return copy


def update(
    function: Callable[..., Any],
    target: Tensor,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    reads_old_values: bool,
) -> Tensor:
    """`target[...] = function(target, *args)`, with the checks and history of an in-place op."""
    state = local.state
    tracked = state.recording and any(map(edge_of, (target, *args, *kwargs.values())))
    check_writable(target, state, tracked)
    if is_strict():
        for other in map(raw, args):
            if type(other) is np.ndarray and np.may_share_memory(other, target._array):
                _refuse_partial_overlap(target._array, other, indexed=False)
    operand, view = target, target._view
    if (
        tracked
        and view is not None
        and target._edge is not None
        and target._edge._hooks is not None
    ):
        operand = replay(
            view.base, view.steps_to(target)
        )  # as in PyTorch, the write bypasses a view's hooks
    result = function(
        _snapshot(operand) if tracked and reads_old_values else operand, *args, **kwargs
    )
    if result._array.shape != target._array.shape:
        raise RuntimeError(
            f"output with shape {list(target.shape)} doesn't match the broadcast shape "
            f"{list(result.shape)}"
        )
    result = _cast_for(target, result)
    if is_unwatched(target, result) and copies.ASSIGN.on_tensors(target, result) is not None:
        return counted(target)
    upward.ops.assign(target, result, (), None, False, None)
    node = result._edge
    if node is not None and result._view is None and type(node._saved) is tuple:
        # A node that saved its result now keeps the target, so the temporary can go.
        node._saved = tuple(
            save(target) if type(saved) is tuple and saved[3] is result._storage else saved
            for saved in node._saved
        )
    return target


def _cast_for(target: Tensor, result: Tensor) -> Tensor:
    if result._array.dtype is target._array.dtype:
        return result
    if not dtypes.can_cast(result.dtype, target.dtype):
        raise RuntimeError(
            f"result type {result.dtype._title} can't be cast to the desired output type "
            f"{target.dtype._title}"
        )
    return result.to(target.dtype)


def check_not_an_input(out: Any, inputs: Sequence[Any]) -> None:
    if any(out is given for given in inputs):
        raise RuntimeError(
            "unsupported operation: some elements of the input tensor and the written-to tensor "
            "refer to a single memory location. Pass another tensor as `out`."
        )


def store_out(name: str, out: Any, result: Any) -> Any:
    """Put the result of the function `name` into its `out=` argument."""
    if isinstance(result, (tuple, list)):
        if not isinstance(out, (tuple, list)) or len(out) != len(result):
            raise TypeError(f"{name}(): argument 'out' must be a tuple of {len(result)} tensors")
        stored = [store_out(name, *pair) for pair in zip(out, result)]
        return type(result)(*stored) if hasattr(result, "_fields") else tuple(stored)
    if not isinstance(out, Tensor):
        raise TypeError(f"{name}(): argument 'out' must be Tensor, not {type(out).__name__}")
    if local.state.recording and (edge_of(result) or edge_of(out)):
        raise RuntimeError(
            f"{name}(): functions with out=... arguments don't support automatic "
            "differentiation, but one of the arguments requires grad."
        )
    if is_strict() and (has_tangent(result) or has_tangent(out)):
        raise NotImplementedError(
            f"Trying to use forward AD with {name}_out that does not support it because it is an "
            "out= function"
        )
    result = _cast_for(out, result)
    if out._array.shape != result._array.shape:
        check_distinct_elements(out._array)
        if out._array.size:
            warn_at_user(
                f"An output with one or more elements was resized since it had shape "
                f"{list(out.shape)}, which does not match the required output shape "
                f"{list(result.shape)}."
            )
        out.resize_(result.shape)
    if is_unwatched(out, result) and copies.ASSIGN.on_tensors(out, result) is not None:
        return counted(out)
    upward.ops.assign(out, result)
    return out


def detour(op: Op, args: tuple[Any, ...], out: Any) -> Any:
    """Run a call that has `out=`, or that an interceptor is waiting for."""
    if op.sequences and out is not None:
        check_not_an_input(out, args[0])
    return divert(op, args) if out is None else store_out(op.name, out, op.function(*args))
