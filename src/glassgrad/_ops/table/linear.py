"""The linear layer as one op, so that its three gradients take one kernel and no transposes."""

from __future__ import annotations

import math
from typing import Any

from glassgrad._core.types import Array, Backend
from glassgrad._kernels import products
from glassgrad._ops.declare import MATCHING, MULTILINEAR, Ops, op, sample
from glassgrad._ops.namespaces import HOST_OPS


def _rows(ops: Ops, values: Any) -> Any:
    """`values` as a matrix, with one row for each vector along its last dimension."""
    shape = values.shape
    return values if len(shape) == 2 else ops.reshape(values, (math.prod(shape[:-1]), shape[-1]))


def _to_input(ops: Ops, grad: Any, weight: Any) -> Any:
    rows = ops.mm(_rows(ops, grad), weight)
    return rows if grad.ndim == 2 else rows.reshape((*grad.shape[:-1], weight.shape[1]))


def _to_weight(ops: Ops, grad: Any, input: Any) -> Any:
    return ops.mm(_rows(ops, grad).mT, _rows(ops, input))


def _forward(input: Array, weight: Array, bias: Array | None) -> Array:
    rows = _rows(HOST_OPS, input)
    if rows.shape[1] != weight.shape[1]:
        sizes = " and ".join("x".join(map(str, shape)) for shape in (rows.shape, weight.T.shape))
        raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({sizes})")
    shape = None if rows is input else (*input.shape[:-1], len(weight))
    return products.matmul(rows, weight.T, bias, shape)


def _gradients(
    grad: Array, mat1: Array | None, weight: Array | None, wanted: Any
) -> tuple[Any, ...]:
    to_input, to_weight, to_bias = products.linear_backward(
        _rows(HOST_OPS, grad),
        _rows(HOST_OPS, mat1) if wanted[2] else None,
        weight if wanted[1] else None,
        bool(wanted[0]),
    )
    if to_input is not None and grad.ndim != 2:
        to_input = to_input.reshape(*grad.shape[:-1], to_input.shape[1])
    return to_bias, to_input, to_weight


def _gradients_without_bias(
    grad: Array, self: Array | None, weight: Array | None, wanted: Any
) -> tuple[Any, ...]:
    return _gradients(grad, self, weight, (None, *wanted))[1:]


@op(
    "AddmmBackward0",
    self=lambda grad: grad,
    mat1=_to_input,
    weight=lambda ops, grad, mat1: _to_weight(ops, grad, mat1),
    fused=_gradients,
    promote=MATCHING,
    accepts="iufc",
    public=False,
    samples=[sample((4,), (2, 3), (4, 3)), sample((4,), (2, 2, 3), (4, 3))],
)
def linear_with_bias(xp: Backend, self: Array, mat1: Array, weight: Array) -> Array:
    """Return mat1 @ weight.T + self. The bias is first, as it is among `addmm`'s edges."""
    return _forward(mat1, weight, self)


@op(
    "MmBackward0",
    self=_to_input,
    weight=lambda ops, grad, self: _to_weight(ops, grad, self),
    fused=_gradients_without_bias,
    jvp=MULTILINEAR,
    promote=MATCHING,
    accepts="iufc",
    public=False,
    samples=[sample((2, 3), (4, 3)), sample((2, 2, 3), (4, 3)), sample((3,), (4, 3))],
)
def linear_without_bias(xp: Backend, self: Array, weight: Array) -> Array:
    """Return self @ weight.T."""
    return _forward(self, weight, None)
