"""Runs one node's formulas, and fits each gradient to the tensor that it is for."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of, moved
from glassgrad._core.dtypes import F32, dtype_of
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._dispatch.gradient_kernels import backward_as_ops, backward_on_device
from glassgrad._dispatch.namespaces import FIRST_ORDER_OPS, TENSOR_OPS, array_ops
from glassgrad._graph.nans import array_in
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.regions import Region, raw
from glassgrad._graph.saved import Packed, unpack_array, unpack_tensor
from glassgrad._kernels import reductions
from glassgrad._kernels.conversions import converted
from glassgrad._kernels.kernel import Kernel

_SUM_TO_SHAPE = Kernel("reductions", "sum_to_shape")


def as_tensor(value: Any) -> Tensor:
    return value if isinstance(value, Tensor) else wrap(backend_of(value).asarray(value))


def each(function: Callable[[Any], Any], value: Any) -> Any:
    """`function` of a gradient, or of each in a list or region of them."""
    if value is None:
        return None
    if type(value) is list:
        return [each(function, part) for part in value]
    if type(value) is Region:
        return Region(function(value.values), value.steps, value.strides, value.index)
    return function(value)


def cast(value: Any, dtype: Any) -> Any:
    array = value if type(value) is np.ndarray else raw(value)
    if array.dtype is dtype or dtype is None or array.dtype == dtype:
        return value
    if array.dtype.kind == "c" and dtype.kind != "c":
        value = value.real
    return value.to(dtype_of(dtype)) if isinstance(value, Tensor) else converted(value, dtype)


def fit(grad: Any, edge: Node) -> Any:
    """Undo the broadcasting and promotion of the input at `edge`."""
    array = raw(grad)
    shape, given = edge._shape, array.shape
    if given == shape and array.dtype is edge._dtype:
        return grad
    if given != shape:
        if (total := _SUM_TO_SHAPE.on_arrays(grad, shape)) is not None:
            return total if total.dtype is edge._dtype else cast(total, edge._dtype)
        extra = len(given) - len(shape)
        dims = tuple([d for d, n in enumerate(given) if d < extra or (shape[d - extra] == 1 != n)])
        if isinstance(grad, Tensor):
            grad = grad.sum() if not shape else grad.sum(dims, keepdim=True) if dims else grad
        elif dims:
            wide = converted(grad, F32) if grad.itemsize == 2 else grad
            grad = reductions.sum(wide, dims, True)
        if extra > 0 and grad.ndim > len(shape):
            grad = grad.reshape(raw(grad).shape[extra:])
        if raw(grad).shape != shape:
            ops = TENSOR_OPS if isinstance(grad, Tensor) else array_ops(backend_of(grad))
            grad = ops.expand(grad, shape)
    return cast(grad, edge._dtype)


def differentiate(
    node: Node, grad: Any, wanted: Edges, tensor_ops: Ops | None, unpack: Unpack | None = None
) -> Sequence[Any]:
    """The gradients of a built-in node's inputs: as tensors, or with no `tensor_ops` as arrays."""
    first = next((part for part in grad if part is not None), None) if type(grad) is list else grad
    if first is None:
        return [None] * len(wanted)
    if node._on_tensors and tensor_ops is None:
        results = differentiate(node, each(as_tensor, grad), wanted, FIRST_ORDER_OPS)
        return [_on_arrays(result) for result in results]
    ops = tensor_ops or array_ops(backend_of(array_in(first)))
    unpack = unpack or (unpack_array if tensor_ops is None else unpack_tensor)
    op, plan = node._op, node._plan
    has_kernels = ops is FIRST_ORDER_OPS and op is not None and bool(op.gradients)
    if op is None or plan is None:
        if has_kernels:
            return backward_as_ops(node, grad, wanted)
        if tensor_ops is not None and op is not None and op.gradients:
            unpack = functools.partial(_promoted, unpack)
        return node._backward(ops, grad, wanted, unpack)
    if plan.narrow is not None:
        grad = each(lambda part: cast(part, plan.dtype_for(raw(part).dtype, False)), grad)
    kinds = node._dtype.kind + ("" if plan.dtype is None else plan.dtype.kind)
    if "c" not in kinds and has_kernels:
        results = backward_as_ops(node, grad, wanted)
    elif "c" not in kinds and op.gradients and tensor_ops is None and plan.xp is not NUMPY:
        results = backward_on_device(node, ops, grad, wanted, _casting(unpack))
    elif "c" not in kinds or not op.holomorphic:
        results = node._backward(ops, grad, wanted, _casting(unpack))
    else:
        # A formula multiplies by the derivative; PyTorch's convention wants its conjugate.
        results = node._backward(ops, each(ops.conj, grad), wanted, _casting(unpack))
        results = [each(ops.conj, result) for result in results]
    if plan.on_host:
        pairs = zip(op.differentiable, results)
        return [each(_total_on_host, g) if name in plan.on_host else g for name, g in pairs]
    return results


def _total_on_host(grad: Any) -> Any:
    return grad.sum().cpu() if isinstance(grad, Tensor) else moved(grad.sum(), NUMPY)


def _on_arrays(result: Any) -> Any:
    result = each(raw, result)
    if type(result) is Region and result.index is not None:
        result.index = tuple(map(raw, result.index))
    return result


def _promoted(unpack: Unpack, node: Node, index: int) -> Any:
    """A saved tensor of an elementwise op, in the dtype that its kernel converted it to."""
    value = unpack(node, index)
    if value is None or raw(value).dtype is node._dtype:
        return value
    op, name = node._op, node._sources[index][0]
    assert op is not None
    return value if op.parameters.index(name) in op.passed else cast(value, node._dtype)


def unpack_promoted(node: Node, index: int) -> Any:
    """`_promoted` of `unpack_tensor`, for a plain node."""
    saved = node._saved[index]
    if type(saved) is tuple and saved[0].dtype is not node._dtype or type(saved) is Packed:
        return _promoted(unpack_tensor, node, index)
    return unpack_tensor(node, index)


def _casting(unpack: Unpack) -> Unpack:
    """Formulas see the saved values as the body did: promoted, and no narrower than float32."""

    def unpack_cast(node: Node, index: int) -> Any:
        op, name = node._op, node._sources[index][0]
        assert op is not None
        is_operand = name in op.parameters and op.parameters.index(name) in op.operands
        plan = node._plan

        def as_seen(value: Any) -> Any:
            value = cast(value, plan.dtype_for(raw(value).dtype, is_operand))
            return (
                value if plan.xp is NUMPY or type(value) is not np.ndarray else plan.placed(value)
            )

        return each(as_seen, unpack(node, index))

    return unpack_cast
