"""What the generated functions are made of: compute the arrays, then attach a node."""

from __future__ import annotations

from collections.abc import Sequence
from opcode import opmap
from sys import _getframe
from types import TracebackType
from typing import Any, cast

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.devices import NUMPY, backend_for, backend_of
from glassgrad._core.dtypes import F32, F64, dtype_of
from glassgrad._core.errors import broadcast_error, reworded_index_error
from glassgrad._core.layout import is_dense
from glassgrad._core.meta import META_BACKEND
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.small import CONSTANTS, SmallForm, is_large
from glassgrad._core.state import State
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, small_form, wrap
from glassgrad._core.types import Array, Backend
from glassgrad._dispatch.forms import laid_out, on_meta
from glassgrad._dispatch.promotion import Plan, prepare
from glassgrad._graph.nans import has_nan
from glassgrad._graph.node import Edges, Node, announce
from glassgrad._graph.op import Op
from glassgrad._kernels.elementwise import try_compiled
from glassgrad._kernels.native.buffers import is_pooled

ndarray = np.ndarray


def compute(op: Op, args: tuple[Any, ...], state: State) -> tuple[Plan | None, Any]:
    """Run the body. Each result has its declared form, and shares no memory with an input."""
    plan, arrays = prepare(op, args)
    xp = NUMPY if plan is None else plan.xp
    result = None
    if xp is META_BACKEND:
        return plan, on_meta(op, args, plan)
    if op.compiled and xp is NUMPY:
        for position in op.tensors:
            if arrays[position] is not None and is_large(arrays[position]):
                result = try_compiled(op.kernel, *arrays)
                if result is not None and plan is None:
                    return None, laid_out(result, op, 0, args)
                break
    if result is None:
        result = run_body(op, xp, arrays, state)
    if len(op.form) == 1:
        result = _fresh(result, op, arrays, plan)
        if result.ndim > 1:
            result = laid_out(result, op, 0, args)
        if plan is None and result.dtype is not F32 and result.dtype is not F64:
            plan = _plan_for(op, arrays, [result])
        return plan, result
    count = len(op.form) - len(op.aux)
    results = [
        array if array is None else laid_out(_fresh(array, op, arrays, plan), op, position, args)
        for position, array in zip(range(count), result or ())
    ]
    if count > 1:
        _separate(results)
    if op.node is not None:
        plan = plan or _plan_for(op, arrays, results)
    for position in range(count, len(op.form)):
        results.append(laid_out(xp.asarray(result[position]), op, position, args))
    return plan, tuple(results)


def run_body(op: Op, xp: Backend, arrays: Sequence[Any], state: State) -> Any:
    """Call the body, and put NumPy's complaints in PyTorch's words."""
    try:
        return state.quiet_context().run(op.body, xp, *arrays)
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


def create(op: Op, args: tuple[Any, ...], state: State) -> Tensor:
    """Run an op that reads no tensor. Its last argument is the device."""
    xp = backend_for(args[-1])
    return wrap(on_meta(op, args, None) if xp is META_BACKEND else run_body(op, xp, args, state))


def _raised_by_the_table(traceback: TracebackType) -> bool:
    """Whether a `raise` of ours made the error, and so chose its type, rather than NumPy."""
    while traceback.tb_next is not None:
        traceback = traceback.tb_next
    code = traceback.tb_frame.f_code
    return (
        IN_LIBRARY[code.co_filename] and code.co_code[traceback.tb_lasti] == opmap["RAISE_VARARGS"]
    )


def _plan_for(op: Op, arrays: list[Any], results: list[Any]) -> Plan | None:
    """Plain operands still need a plan if the results are complex, or not differentiable."""
    if results[0].dtype.kind == "f" and all(result.dtype.kind != "c" for result in results):
        return None
    first = next(arrays[i] for i in op.operands if arrays[i] is not None)
    return Plan(NUMPY, first[0].dtype if type(first) is list else first.dtype)


def _check_broadcast(op: Op, arrays: Sequence[Any]) -> None:
    if error := broadcast_error([arrays[i].shape for i in op.tensors if arrays[i] is not None]):
        raise error from None


def _fresh(result: Any, op: Op, arrays: list[Any], plan: Plan | None) -> Array:
    if type(result) is not ndarray:
        xp = backend_of(result) if hasattr(result, "dtype") else plan.xp if plan else NUMPY
        if xp is META_BACKEND:
            return cast(Array, result)
        result = xp.asarray(result)
    array: Array = result
    if plan is not None and plan.narrow is not None and array.dtype == F32:
        with np.errstate(all="ignore"):
            return array.astype(plan.narrow)
    owns_memory = array.base is None or is_pooled(array)
    if not owns_memory and not is_dense(array.shape, array.strides, array.itemsize):
        return array.copy()
    for position in op.tensors:
        given = arrays[position]
        for other in given if type(given) is list else (given,):
            if other is array or (
                not owns_memory
                and type(other) is type(array)
                and backend_of(array).may_share_memory(other, array)
            ):
                return array.copy(order="K")
    return array if owns_memory or getattr(array.flags, "writeable", True) else array.copy()


def _separate(results: list[Any]) -> None:
    for i, result in enumerate(results):
        earlier = () if result is None else (other for other in results[:i] if other is not None)
        if any(backend_of(result).may_share_memory(result, other) for other in earlier):
            results[i] = result.copy(order="K")


def wrap_all(arrays: Sequence[Array | None]) -> Any:
    return tuple([array if array is None else wrap(array) for array in arrays])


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
            if not (value._form or small_form(value)).in_rows:
                if not op.compiled or not is_large(array):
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
        result = try_compiled(op.kernel, *arrays)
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
            copy: Array = result.copy(order="K")
            return copy
    return result if result.base is None else result.copy(order="K")


def wrap_small(array: Array, form: SmallForm) -> Tensor:
    tensor = wrap(array)
    tensor._form = form
    return tensor


def attach_small(node: Node, edges: Edges, array: Array, form: SmallForm) -> Tensor:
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
    tensor._form = node._small = form
    node._plain = True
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
    node._small = None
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
    node._link(edges, results[differentiable[0]])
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
            node._plain, node._small = False, None
    announce(node)
