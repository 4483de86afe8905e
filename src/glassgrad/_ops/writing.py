"""Every write into a tensor: assignments, in-place ops and `out=`.

An in-place op is its out-of-place form followed by `assign`, so the graph needs no other write.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import backend_of, moved
from glassgrad._core.errors import reworded_index_error, warn_at_user
from glassgrad._core.forms import is_large
from glassgrad._core.layout import is_dense, same_elements
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import user_site
from glassgrad._core.state import State, local
from glassgrad._core.tensor import Tensor, edge_of, wrap
from glassgrad._core.types import Array
from glassgrad._graph.journal import log_write
from glassgrad._graph.node import AccumulateGrad, announce, set_edge
from glassgrad._graph.regions import Steps, raw, replay
from glassgrad._graph.saved import save
from glassgrad._graph.tangents import has_tangent
from glassgrad._graph.writes import (
    CopyBackwards,
    CopySlices,
    Write,
    announce_write,
    check_distinct_elements,
    check_writable,
    full_index,
    write_kind,
)
from glassgrad._kernels import copies, scatter
from glassgrad._kernels.elementwise import THRESHOLD, try_compiled
from glassgrad._ops.dispatch import divert, traced
from glassgrad._ops.operation import Op
from glassgrad._ops.promotion import prepare


def assign(
    target: Tensor,
    value: Any,
    steps: Steps = (),
    indices: Sequence[Tensor | None] | None = None,
    accumulate: bool = False,
    node_class: type[Write] | None = CopyBackwards,
) -> None:
    """`replay(target, steps)[indices] = value`, where `value` is a tensor or a number.

    With no `node_class`, the target takes over the history of the value.
    """
    state = local.state
    if state.interceptors:
        divert(ASSIGN, (target, value, steps, indices, accumulate, node_class))
        return
    value_edge = edge_of(value) if state.recording else None
    if steps and state.recording and type(target._edge) is AccumulateGrad:
        target, steps = replay(target, steps), ()  # refused, in the words for a view
    check_writable(target, state, value_edge is not None)
    array = replay(target._array, steps) if steps else target._array
    if 0 in array.strides:
        check_distinct_elements(array)
    source = _source_for(array, value, indices is not None)
    index: Any = ...
    if indices is not None:
        index = full_index([i if i is None else _index_for(array, i) for i in indices])
    try:
        log_write(target._storage, array, index, write_kind(state), user_site())
        state.quiet_context().run(_store, array, index, source, accumulate)
    except IndexError as error:
        raise reworded_index_error(error) from None
    if state.recording:
        record_write(target, value_edge, node_class, steps, indices, accumulate)


def record_write(
    target: Tensor,
    value_edge: Any,
    node_class: type[Write] | None = None,
    steps: Steps = (),
    indices: Sequence[Tensor | None] | None = None,
    accumulate: bool = False,
) -> None:
    """Give the base of `target` the history that follows from a write."""
    view = target._view
    base = target if view is None else view.base
    if (
        value_edge is None
        and base._edge is None
        or dtypes.dtype_of(base._array.dtype)._category < 2
    ):
        return
    if view is not None:
        steps = view.steps_to(target) + steps
    if node_class is None and not steps and value_edge is not None:
        set_edge(base, value_edge)
        return
    node = CopySlices() if steps else (node_class or CopyBackwards)()
    node._link((base._edge, value_edge), base._array)
    node._steps, node._strides = steps, base._array.strides
    node._plain = type(base._array) is np.ndarray
    if indices is not None:
        node._saved = ([save(index) for index in indices],)
        node._accumulate = accumulate
    set_edge(base, node)
    if view is not None and target.retains_grad:
        view.rebase(target)
    announce(node)


ASSIGN = Op("assign", assign)


def _source_for(array: Array, value: Any, indexed: bool) -> Array:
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


def scalar_for(dtype: Any, number: Any) -> Any:
    if dtype.kind in "iu" and not isinstance(number, complex):
        limits = np.iinfo(dtype)
        if not min(limits.min, -limits.max) <= number <= limits.max:
            raise RuntimeError(f"value cannot be converted to type {dtype} without overflow")
        return np.array(int(number)).astype(dtype)[()]
    if isinstance(number, complex) and dtype.kind != "c" and dtype.kind != "b":
        if number.imag:
            raise RuntimeError(f"value cannot be converted to type {dtype} without overflow")
        return number.real
    return number


def _index_for(array: Array, index: Tensor) -> Array:
    # In C order, so that "the last of a repeated index" means the same to NumPy and to backward.
    xp = backend_of(array)
    return xp.asarray(moved(index._array, xp), order="C")


def _store(array: Array, index: Any, source: Any, accumulate: bool) -> None:
    if getattr(source, "dtype", array.dtype).kind == "c" and array.dtype.kind not in "cb":
        warn_at_user("Casting complex values to real discards the imaginary part")
        source = source.real
    indexed_on_device = index is not ... and type(array) is not np.ndarray
    if indexed_on_device:
        scatter.check_bounds(array.shape, index)
    try:
        if accumulate:
            scatter.add_at(array, index, source)
        elif indexed_on_device:
            scatter.put_on_device(array, index, source)
        elif index is ... and array.size >= THRESHOLD and type(source) is type(array):
            copies.copy_into(array, source)
        else:
            array[index] = source
    except (ValueError, TypeError) as error:
        if index is ... or not getattr(array.flags, "writeable", True):
            raise RuntimeError(f"cannot write to this tensor: {error}") from None
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(source.shape)} cannot be broadcast to "
            f"indexing result of shape {list(array[index].shape)}"
        ) from None


def _refuse_partial_overlap(target: Array, source: Array, indexed: bool) -> None:
    dense = all(is_dense(a.shape, a.strides, a.itemsize) for a in (target, source))
    if dense and (indexed or not same_elements(target, source)):
        raise RuntimeError(
            "unsupported operation: some elements of the input tensor and the written-to tensor "
            "refer to a single memory location. Please clone() the tensor before performing the "
            "operation."
        )


def snapshot(tensor: Tensor) -> Tensor:
    """A copy with the very same history, for an op to save in place of what it overwrites."""
    if local.state.interceptors:
        diverted: Tensor = divert(SNAPSHOT, (tensor,))
        return diverted
    copy = wrap(tensor._array.copy(order="K"))
    copy._edge = edge_of(tensor)
    return copy


SNAPSHOT = Op("snapshot", snapshot)


def apply_inplace(op: Op, target: Tensor, args: tuple[Any, ...]) -> Tensor:
    """Write the result of a table op into its first operand."""
    state = local.state
    if (
        op.compiled
        and state.interceptors in ((), (state.tracer,))
        and _overwrite(op, target, args, state)
    ):
        return target
    reads_old_values = op.node is not None and any(name == "self" for name, _ in op.node._sources)
    return update(op.function, target, args, {}, reads_old_values)


def _overwrite(op: Op, target: Tensor, args: tuple[Any, ...], state: State) -> bool:
    """Compute straight into the target, if no graph is involved and the operands are plain."""
    array = target._array
    if op.node is None or state.recording and (target.requires_grad or any(map(edge_of, args))):
        return False
    plan, arrays = prepare(op, (target, *args))
    if plan is not None:
        return False
    for position in op.operands + op.passed:
        other = arrays[position]
        if other is not array and other is not None:
            if other.ndim and (other.shape != array.shape or np.may_share_memory(other, array)):
                return False
    announce_write(target)

    def compute() -> None:
        if not is_large(array) or try_compiled(op.name, *arrays, out=array) is None:
            array[...] = state.quiet_context().run(op.body, np, *arrays)

    traced(f"{op.name}_", arrays, compute)
    return True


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
        snapshot(operand) if tracked and reads_old_values else operand, *args, **kwargs
    )
    if result._array.shape != target._array.shape:
        raise RuntimeError(
            f"output with shape {list(target.shape)} doesn't match the broadcast shape "
            f"{list(result.shape)}"
        )
    result = _cast_for(target, result)
    assign(target, result, node_class=None)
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
    assign(out, result)
    return out
