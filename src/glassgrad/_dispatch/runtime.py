"""What the generated functions are made of: compute the arrays, then attach a node."""

from __future__ import annotations

from collections.abc import Sequence
from sys import _getframe
from typing import Any

from glassgrad._core.clock import next_rank
from glassgrad._core.devices import CPU, NUMPY, backend_for
from glassgrad._core.dtypes import F32, F64, dtype_of
from glassgrad._core.meta import META_BACKEND
from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.state import State
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, wrap
from glassgrad._core.types import Array, Backend
from glassgrad._dispatch.forms import on_meta
from glassgrad._dispatch.launches import device_kernel
from glassgrad._dispatch.promotion import Plan, is_half, prepare
from glassgrad._dispatch.results import explained, tidied
from glassgrad._graph.nans import has_nan
from glassgrad._graph.node import Edges, Node, announce
from glassgrad._graph.op import Op

# What a thread's next `compute` returns. Batching has the results already, and wants the node.
SUPPLIED: dict[State, tuple[Plan | None, Any]] = {}


def compute(op: Op, args: tuple[Any, ...], state: State) -> tuple[Plan | None, Any]:
    """Run a call that `op.launch` has declined: convert its operands, or say what is wrong."""
    if SUPPLIED and state in SUPPLIED:
        return SUPPLIED.pop(state)
    plan, arrays = prepare(op, args)
    xp = NUMPY if plan is None else plan.xp
    if xp is META_BACKEND:
        return plan, on_meta(op, args, plan)
    if xp is NUMPY:
        result = None if op.kernel is None else op.kernel.on_arrays(*arrays)
    else:
        result = device_kernel(op)(*arrays)
    if result is None:
        result = run_body(op, xp, arrays, state)
    return plan, tidied(op, result, args, arrays, plan)


def run_body(op: Op, xp: Backend, arrays: Sequence[Any], state: State) -> Any:
    """Call the body, and put NumPy's complaints in PyTorch's words."""
    try:
        return state.quiet_context().run(op.body, xp, *arrays)
    except (ValueError, IndexError) as error:
        raise explained(op, error, arrays) from None


def create(op: Op, args: tuple[Any, ...], state: State) -> Tensor:
    """Run an op that reads no tensor. Its last argument is the device."""
    if op.kernel is not None and args[-1] is CPU:
        if (array := op.kernel.on_arrays(*args)) is not None:
            return wrap(array)
    xp = backend_for(args[-1])
    return wrap(on_meta(op, args, None) if xp is META_BACKEND else run_body(op, xp, args, state))


def unusual_plan(node: Node, dtype: Any) -> Plan:
    """The plan of an op that converted no operand, but gave neither float32 nor float64."""
    if node._op is not None and node._op.widen and is_half(dtype_of(dtype)):
        return Plan(NUMPY, F32, dtype)
    return Plan(NUMPY, next(edge._dtype for edge in node._edges if edge is not None))


def wrap_all(arrays: Sequence[Array | None]) -> Any:
    return tuple([array if array is None else wrap(array) for array in arrays])


def attach(node: Node, edges: Edges, array: Array, plan: Plan | None) -> Tensor:
    """The tensor for `array`, with `node` as its history."""
    # `Node._link`, `user_site` and `wrap`, written out: the three calls would add a tenth to an op.
    frame = _getframe(2)
    while (ours := IN_LIBRARY[(code := frame.f_code).co_filename]) and frame.f_back is not None:
        frame = frame.f_back
    node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
    node._edges = edges
    node._rank = next_rank()
    node._shape = array.shape
    node._dtype = dtype = array.dtype
    node._saved = ()
    tensor = allocate(Tensor)
    tensor._storage = storage = Storage()
    tensor._array = storage.array = array
    tensor._view = tensor._grad = tensor._extra = None
    if plan is None and (dtype is F32 or dtype is F64):
        node._plain = True
        tensor._edge = node
    else:
        needs_plan(node, tensor, plan)
    return tensor


def needs_plan(node: Node, result: Tensor, plan: Plan | None) -> None:
    """Finish attaching a node whose operands were converted, or whose dtype is not a usual one."""
    node._plain = False
    node._plan = plan or unusual_plan(node, node._dtype)
    result._edge = node if dtype_of(node._dtype)._category >= 2 else None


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
    if plan is None and any(array.dtype.kind == "c" for array in arrays):
        plan = unusual_plan(node, arrays[0].dtype)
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
