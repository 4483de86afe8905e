"""The linear layer as one op, so that its three gradients take one kernel and no transposes."""

from __future__ import annotations

import math
from typing import Any

from glassgrad._core.dtypes import dtype
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._kernels import products, reductions
from glassgrad._kernels.kernel import Kernel
from glassgrad._table.declare import MULTILINEAR, Ops, op, sample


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
    shape = _product_shape(input, weight)
    product = products.matmul(_rows(HOST_OPS, input), weight.T)
    return (product if bias is None else product + bias).reshape(shape)


def _same_dtype(operands: list[dtype]) -> None:
    *bias, input, weight = operands
    for names, first in zip(("mat1 and mat2", "self and mat2"), (input, *bias)):
        if first is not weight:
            raise RuntimeError(
                f"{names} must have the same dtype, but got {first._title} and {weight._title}"
            )


def _product_shape(input: Shaped, weight: Shaped) -> Shape:
    (*leading, width), (outputs, inputs) = input.shape, weight.shape
    if width != inputs:
        sizes = f"{math.prod(leading)}x{width} and {inputs}x{outputs}"
        raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({sizes})")
    return (*leading, outputs)


@op(
    None,
    kernel=Kernel("products", "linear_backward"),
    samples=[sample((2, 2, 4), (2, 2, 3), (4, 3), True), sample((2, 4), None, (4, 3), False)],
    outputs=("to_bias", "to_input", "to_weight"),
    form=(
        lambda self, with_bias: self.shape[-1:] if with_bias else None,
        lambda self, weight: None if weight is None else (*self.shape[:-1], weight.shape[1]),
        lambda self, given: None if given is None else (self.shape[-1], given.shape[-1]),
    ),
    public=False,
)
def linear_backward(
    xp: Backend, self: Array, given: Array | None, weight: Array | None, with_bias: bool
) -> tuple[Any, ...]:
    """The gradients of a linear layer, from its result's. Each factor gives the other's."""
    grad, to_input, to_weight = _rows(HOST_OPS, self), None, None
    if weight is not None:
        to_input = products.matmul(grad, weight).reshape(*self.shape[:-1], weight.shape[1])
    if given is not None:
        to_weight = products.matmul(grad.T, _rows(HOST_OPS, given))
    to_bias = reductions.sum(grad, (0,), False) if with_bias else None
    return to_bias, to_input, to_weight


@op(
    "AddmmBackward0",
    kernel=Kernel("products", "linear_with_bias"),
    self=lambda grad: grad,
    mat1=_to_input,
    weight=lambda ops, grad, mat1: _to_weight(ops, grad, mat1),
    fused=lambda ops, grad, mat1, weight, needs: ops.linear_backward(grad, mat1, weight, needs[0]),
    form=lambda mat1, weight: _product_shape(mat1, weight),
    check=_same_dtype,
    accepts="iufc",
    public=False,
    samples=[sample((4,), (2, 3), (4, 3)), sample((4,), (2, 2, 3), (4, 3))],
)
def linear_with_bias(xp: Backend, self: Array, mat1: Array, weight: Array) -> Array:
    """Return mat1 @ weight.T + self. The bias is first, as it is among `addmm`'s edges."""
    return _forward(mat1, weight, self)


@op(
    "MmBackward0",
    kernel=Kernel("products", "linear_without_bias"),
    self=_to_input,
    weight=lambda ops, grad, self: _to_weight(ops, grad, self),
    fused=lambda ops, grad, self, weight: ops.linear_backward(grad, self, weight, False)[1:],
    form=lambda self, weight: _product_shape(self, weight),
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    public=False,
    samples=[sample((2, 3), (4, 3)), sample((2, 2, 3), (4, 3)), sample((3,), (4, 3))],
)
def linear_without_bias(xp: Backend, self: Array, weight: Array) -> Array:
    """Return self @ weight.T."""
    return _forward(self, weight, None)
