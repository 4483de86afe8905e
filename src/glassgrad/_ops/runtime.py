"""What the generated functions are made of: compute the arrays, then attach a node."""

from __future__ import annotations

from collections.abc import Sequence
from opcode import opmap
from sys import _getframe
from types import TracebackType
from typing import Any

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.devices import backend_of
from glassgrad._core.dtypes import F32, F64, dtype_of
from glassgrad._core.errors import broadcast_error, reworded_index_error
from glassgrad._core.forms import CONSTANTS, NO_FORM, Form, form_of, is_large
from glassgrad._core.layout import element_strides, is_dense
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.state import State
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, edge_of, wrap
from glassgrad._core.types import Array
from glassgrad._graph.nans import has_nan
from glassgrad._graph.node import Edges, Node, announce
from glassgrad._graph.views import IN_INFERENCE, IN_NO_GRAD, SELECTS, View
from glassgrad._kernels.buffers import is_pooled
from glassgrad._kernels.elementwise import try_compiled
from glassgrad._ops.dispatch import divert
from glassgrad._ops.operation import OPS, Op
from glassgrad._ops.promotion import Plan, prepare
from glassgrad._ops.writing import check_not_an_input, store_out

ndarray = np.ndarray
# A view of a view of ... is described directly on its base past this depth.
_MOST_STEPS = 16


def detour(op: Op, args: tuple[Any, ...], out: Any) -> Any:
    """Run a call that has `out=`, or that an interceptor is waiting for."""
    if op.sequences and out is not None:
        check_not_an_input(out, args[0])
    return divert(op, args) if out is None else store_out(op.name, out, op.function(*args))


def compute(op: Op, args: tuple[Any, ...], state: State) -> tuple[Plan | None, Any]:
    """Run the body. Each result is an array with no gaps that shares no memory with an input."""
    plan, arrays = prepare(op, args)
    xp = np if plan is None else plan.xp
    result = None
    if op.compiled and xp is np:
        for position in op.operands + op.passed:
            if arrays[position] is not None and is_large(arrays[position]):
                result = try_compiled(op.name, *arrays)
                if result is not None and plan is None:
                    return None, result
                break
    if result is None:
        try:
            result = state.quiet_context().run(op.body, xp, *arrays)
        except np.exceptions.AxisError as error:
            raise IndexError(f"Dimension out of range in {op.name}: {error}") from None
        except IndexError as error:
            raise reworded_index_error(error) from None
        except ValueError as error:
            if op.elementwise:
                _check_broadcast(op, arrays)
            if error.__traceback__ and _raised_by_the_table(error.__traceback__):
                raise
            raise RuntimeError(f"{op.name}: {error}") from None
    if op.outputs or op.aux:
        count = len(op.outputs) or 1
        results = [_fresh(array, op, arrays, plan) for array in result[:count]]
        if count > 1:
            _separate(results)
        return plan or _plan_for(op, arrays, results), (*results, *result[count:])
    result = _fresh(result, op, arrays, plan)
    if plan is None and result.dtype is not F32 and result.dtype is not F64:
        plan = _plan_for(op, arrays, [result])
    return plan, result


def _raised_by_the_table(traceback: TracebackType) -> bool:
    """Whether a `raise` of ours made the error, and so chose its type, rather than NumPy."""
    while traceback.tb_next is not None:
        traceback = traceback.tb_next
    code = traceback.tb_frame.f_code
    return (
        IN_LIBRARY[code.co_filename] and code.co_code[traceback.tb_lasti] == opmap["RAISE_VARARGS"]
    )


def _plan_for(op: Op, arrays: list[Any], results: list[Array]) -> Plan | None:
    """Plain operands still need a plan if the results are complex, or not differentiable."""
    if results[0].dtype.kind == "f" and all(result.dtype.kind != "c" for result in results):
        return None
    first = next(arrays[i] for i in op.operands if arrays[i] is not None)
    return Plan(np, first[0].dtype if type(first) is list else first.dtype)


def _check_broadcast(op: Op, arrays: list[Any]) -> None:
    positions = sorted(op.operands + op.passed)
    if error := broadcast_error([arrays[i].shape for i in positions if arrays[i] is not None]):
        raise error from None


def _fresh(result: Any, op: Op, arrays: list[Any], plan: Plan | None) -> Array:
    if plan is None:
        xp = np
        if type(result) is not ndarray:
            return result if op.name == "transfer" else np.asarray(result)
    else:
        xp = backend_of(result) if hasattr(result, "dtype") else plan.xp
        result = xp.asarray(result)
        if plan.narrow is not None and result.dtype == F32:
            with np.errstate(all="ignore"):
                return result.astype(plan.narrow)
    owns_memory = result.base is None or is_pooled(result)
    if not owns_memory and not is_dense(result.shape, result.strides, result.itemsize):
        return result.copy()
    for position in op.operands + op.passed:
        given = arrays[position]
        for array in given if type(given) is list else (given,):
            if array is result or (
                not owns_memory
                and type(array) is type(result)
                and xp.may_share_memory(array, result)
            ):
                return result.copy(order="K")
    return result if owns_memory or xp is not np or result.flags.writeable else result.copy()


def _separate(results: list[Array]) -> None:
    for i, result in enumerate(results):
        if any(backend_of(result).may_share_memory(result, other) for other in results[:i]):
            results[i] = result.copy(order="K")


def compute_elementwise(op: Op, args: tuple[Any, ...], state: State) -> tuple[Plan | None, Any]:
    """`compute` for an elementwise op, with operands of one plain dtype first."""
    arrays, dtype, numbers, large = list(args), None, False, False
    for position in op.operands:
        value = args[position]
        if isinstance(value, Tensor):
            array = arrays[position] = value._array
            if dtype is not array.dtype and dtype is not None:
                return compute(op, args, state)
            dtype = array.dtype
            if (value._form or form_of(value)) is NO_FORM:
                if not op.compiled or type(array) is not ndarray:
                    return compute(op, args, state)
                large = True
        elif type(value) is float or type(value) is int:
            numbers = True
        else:
            return compute(op, args, state)
    if dtype is not F32 and dtype is not F64:
        return compute(op, args, state)
    for position in op.operands if numbers else ():
        if arrays[position] is args[position]:
            arrays[position] = CONSTANTS[dtype][args[position]]
    if large:
        result = try_compiled(op.name, *arrays)
        return compute(op, args, state) if result is None else (None, result)
    try:
        return None, run_small(op, arrays, state)
    except ValueError:
        return compute(op, args, state)  # which explains


def run_small(op: Op, arrays: Sequence[Any], state: State) -> Array:
    result = state.quiet_context().run(op.body, np, *arrays)
    if type(result) is not ndarray:
        return np.asarray(result)
    for array in arrays:
        if result is array:
            return result.copy(order="K")
    return result if result.base is None else result.copy(order="K")


def wrap_small(array: Array, form: Form) -> Tensor:
    tensor = wrap(array)
    tensor._form = form
    return tensor


def attach_small(node: Node, edges: Edges, array: Array, form: Form) -> Tensor:
    """`attach` for a node whose operands, result and gradients all have one form."""
    frame = _getframe(2)
    while IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None:
        frame = frame.f_back
    node._site = code, frame.f_lasti
    node._edges = edges
    node._rank = next_rank()
    node._shape = form.shape
    node._dtype = form.dtype
    node._saved = ()
    tensor = allocate(Tensor)
    tensor._storage = storage = Storage()
    tensor._array = storage.array = array
    tensor._form = node._plain = form
    tensor._edge = node
    tensor._view = tensor._grad = tensor._extra = None
    return tensor


def attach(node: Node, edges: Edges, array: Array, plan: Plan | None) -> Tensor:
    """The tensor for `array`, with `node` as its history."""
    # `Node._link`, `user_site` and `wrap`, written out: the three calls would add a tenth to an op.
    frame = _getframe(2)
    while IN_LIBRARY[(code := frame.f_code).co_filename] and frame.f_back is not None:
        frame = frame.f_back
    node._site = code, frame.f_lasti
    node._edges = edges
    node._rank = next_rank()
    node._shape = array.shape
    node._dtype = array.dtype
    node._saved = ()
    storage = Storage()
    storage.array = array
    tensor = allocate(Tensor)
    tensor._array = array
    tensor._storage = storage
    tensor._view = tensor._grad = tensor._extra = tensor._form = None
    if plan is None:
        node._plain = True
        tensor._edge = node
    else:
        node._plain = False
        node._plan = plan
        tensor._edge = node if dtype_of(array.dtype)._category >= 2 else None
    return tensor


def attach_several(
    node: Node,
    edges: Edges,
    arrays: Sequence[Array],
    plan: Plan | None,
    differentiable: Sequence[int],
) -> list[Tensor]:
    """The tensors for `arrays`, of which those at `differentiable` have `node` as history."""
    results = [wrap(array) for array in arrays]
    node._link(edges, arrays[differentiable[0]])
    node._plan = plan
    node._outputs = [(None, array.shape, array.dtype) for array in arrays]
    for index in differentiable:
        if dtype_of(arrays[index].dtype)._category >= 2:
            results[index]._edge = node._output(index)
    return results


def inspect_node(node: Node, args: tuple[Any, ...], result: Any, state: State) -> None:
    """See whether a kernel that raised the invalid flag made a NaN, and tell the recorders."""
    if state.invalid:
        state.invalid = False
        if has_nan(result) and not has_nan(args):
            node._nan_born = True
            node._plain = False
    announce(node)


def make_view(op: Op, source: Tensor, args: tuple[Any, ...], state: State) -> Tensor:
    """The view that `op` takes of `source`."""
    try:
        given = source._array
    except AttributeError:
        raise TypeError(
            f"{op.name}(): argument 'input' (position 1) must be Tensor, not "
            f"{type(source).__name__}"
        ) from None
    array = op.body(np if type(given) is ndarray else backend_of(given), given, *args)
    tensor = allocate(Tensor)
    tensor._array = array
    tensor._storage = source._storage
    tensor._edge = tensor._grad = tensor._extra = tensor._form = None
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
        view.base_edge = parent.base._edge
        if parent.origin is not None:
            view.restrict(parent.origin)
        if len(view.steps) > _MOST_STEPS:
            _shorten(view, array)
    if not state.recording:
        view.restrict(IN_INFERENCE if state.inference else IN_NO_GRAD)
    elif edge is not None:
        node = tensor._edge = op.node()
        frame = _getframe(2)  # `Node._link` written out, as in `attach`
        while IN_LIBRARY[frame.f_code.co_filename] and frame.f_back is not None:
            frame = frame.f_back
        node._site = frame.f_code, frame.f_lasti
        node._edges, node._rank, node._saved = (edge,), next_rank(), ()
        node._shape, node._dtype = array.shape, array.dtype
        node._steps, node._args, node._strides = steps, args, array.strides
        node._input_shape, node._input_strides = given.shape, given.strides
        node._plain = op.view is not SELECTS and type(given) is ndarray and given.dtype.kind == "f"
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
