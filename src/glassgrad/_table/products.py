"""Products of vectors and matrices."""

from __future__ import annotations

import math
from typing import Any

from glassgrad._core.dtypes import dtype
from glassgrad._core.errors import broadcast_shape, check_expands
from glassgrad._core.types import Array, Backend, Number, Shape, Shaped
from glassgrad._kernels import copies, products
from glassgrad._kernels.kernel import Kernel
from glassgrad._table.declare import MULTILINEAR, Ops, op, sample


def _same_dtype(operands: list[dtype]) -> None:
    if (other := next((d for d in operands if d is not operands[0]), None)) is not None:
        first, second = operands[0]._title, other._title
        raise RuntimeError(
            f"expected m1 and m2 to have the same dtype, but got: {first.lower()} != "
            f"{second.lower()} "
            f"(mat1 and mat2 must have the same dtype, but got {first} and {second})"
        )


def _matrix_product(first: Shaped, second: Shaped, names: tuple[str, str]) -> Shape:
    for name, matrix in zip(names, (first, second)):
        if matrix.ndim != 2:
            raise RuntimeError(f"{name} must be a matrix, got {matrix.ndim}-D tensor")
    if first.shape[1] != second.shape[0]:
        sizes = " and ".join(f"{rows}x{columns}" for rows, columns in (first.shape, second.shape))
        raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({sizes})")
    return first.shape[0], second.shape[1]


def _dot_shape(self: Shaped, tensor: Shaped) -> Shape:
    if self.ndim != 1 or tensor.ndim != 1:
        raise RuntimeError(f"1D tensors expected, but got {self.ndim}D and {tensor.ndim}D tensors")
    if self.shape[0] != tensor.shape[0]:
        raise RuntimeError(
            f"inconsistent tensor size, expected tensor [{self.shape[0]}] "
            f"and src [{tensor.shape[0]}] to "
            "have the same number of elements"
        )
    return ()


@op(
    "DotBackward0",
    kernel=Kernel("products", "dot"),
    self=lambda grad, tensor: grad * tensor,
    tensor=lambda grad, self: grad * self,
    form=_dot_shape,
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((3,), (3,))],
)
def dot(xp: Backend, self: Array, tensor: Array) -> Array:
    """Return the inner product of two vectors."""
    _dot_shape(self, tensor)
    return copies.aligned(self).dot(copies.aligned(tensor))


def _mv_shape(self: Shaped, vec: Shaped) -> Shape:
    if self.ndim != 2 or vec.ndim != 1:
        raise RuntimeError(f"vector + matrix @ vector expected, got 1, {self.ndim}, {vec.ndim}")
    if self.shape[1] != vec.shape[0]:
        rows, columns = self.shape
        raise RuntimeError(
            f"size mismatch, got input ({rows}), mat ({rows}x{columns}), vec ({vec.shape[0]})"
        )
    return self.shape[:1]


@op(
    "MvBackward0",
    kernel=Kernel("products", "mv"),
    self=lambda ops, grad, vec: ops.mm(grad[:, None], vec[None]),
    vec=lambda ops, grad, self: ops.mv(self.mT, grad),
    form=_mv_shape,
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((2, 3), (3,))],
)
def mv(xp: Backend, self: Array, vec: Array) -> Array:
    """Return the product of a matrix and a vector."""
    _mv_shape(self, vec)
    return products.matmul(self, vec[:, None]).reshape(-1)


def _mm_gradients(ops: Ops, grad: Array, self: Any, mat2: Any) -> tuple[Any, Any]:
    if self is None or mat2 is None or not ops.is_in_columns(mat2):
        to_self = None if mat2 is None else ops.mm(grad, mat2.mT)
        return to_self, None if self is None else ops.mm(self.mT, grad)
    # `x @ w.T` is a linear layer: one launch, and a gradient that has the layout of `w`.
    _, to_self, to_weight = ops.linear_backward(grad, self, mat2.mT, False)
    return to_self, to_weight.mT


@op(
    "MmBackward0",
    kernel=Kernel("products", "mm"),
    self=lambda ops, grad, mat2: ops.mm(grad, mat2.mT),
    mat2=lambda ops, grad, self: ops.mm(self.mT, grad),
    fused=_mm_gradients,
    form=lambda self, mat2: _matrix_product(self, mat2, ("self", "mat2")),
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((2, 3), (3, 4))],
)
def mm(xp: Backend, self: Array, mat2: Array) -> Array:
    """Return the product of two matrices."""
    if not self.ndim == mat2.ndim == 2 or self.shape[1] != len(mat2):
        _matrix_product(self, mat2, ("self", "mat2"))
    return products.matmul(self, mat2)


def _bmm_shape(self: Shaped, mat2: Shaped) -> Shape:
    if self.ndim != 3 or mat2.ndim != 3:
        raise RuntimeError(f"batch{1 if self.ndim != 3 else 2} must be a 3D tensor")
    if self.shape[::2] != mat2.shape[:2]:
        raise RuntimeError(
            "Expected size for first two dimensions of batch2 tensor to be: "
            f"{list(self.shape[::2])} but got: {list(mat2.shape[:2])}."
        )
    return (*self.shape[:2], mat2.shape[2])


@op(
    "BmmBackward0",
    kernel=Kernel("products", "bmm"),
    self=lambda ops, grad, mat2: ops.bmm(grad, mat2.mT),
    mat2=lambda ops, grad, self: ops.bmm(self.mT, grad),
    form=_bmm_shape,
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((2, 2, 3), (2, 3, 4))],
)
def bmm(xp: Backend, self: Array, mat2: Array) -> Array:
    """Return the products of two batches of matrices."""
    _bmm_shape(self, mat2)
    return products.matmul(self, mat2)


def _matmul_shape(self: Shaped, other: Shaped) -> Shape:
    left, right = self.shape, other.shape
    if len(right) == 2:
        if left[-1] != right[0]:
            sizes = f"{math.prod(left[:-1])}x{left[-1]} and {right[0]}x{right[1]}"
            raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({sizes})")
        return (*left[:-1], right[1])
    batch = broadcast_shape([left[:-2], right[:-2]])
    if left[-1] != right[-2]:
        raise RuntimeError(
            "Expected size for first two dimensions of batch2 tensor to be: "
            f"{[math.prod(batch), left[-1]]} but got: {[math.prod(batch), right[-2]]}."
        )
    return (*batch, left[-2], right[-1])


def _to_other(ops: Ops, grad: Any, self: Any, other_shape: Shape) -> Any:
    if len(other_shape) > 2:
        return ops.matmul(self.mT, grad)
    count = math.prod(self.shape[:-1])
    rows, grads = (ops.reshape(x, (count, size)) for x, size in zip((self, grad), other_shape))
    return ops.mm(rows.mT, grads)


def _matmul_gradients(
    ops: Ops, grad: Array, self: Any, other: Any, other_shape: Shape
) -> tuple[Any, Any]:
    if self is None or other is None or len(other_shape) > 2 or not ops.is_in_columns(other):
        to_self = None if other is None else ops.matmul(grad, other.mT)
        return to_self, None if self is None else _to_other(ops, grad, self, other_shape)
    _, to_self, to_weight = ops.linear_backward(grad, self, other.mT, False)
    return to_self, to_weight.mT


@op(
    "UnsafeViewBackward0",
    kernel=Kernel("products", "matmul"),
    self=lambda ops, grad, other: ops.matmul(grad, other.mT),
    other=_to_other,
    fused=_matmul_gradients,
    form=_matmul_shape,
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    public=False,
    samples=[
        sample((2, 2, 3), (3, 4)),
        sample((3,), (3, 4)),
        sample((2, 1, 2, 3), (3, 3, 2)),
        sample((2, 3), (2, 3, 2)),
    ],
)
def matmul(xp: Backend, self: Array, other: Array) -> Array:
    """Return the products of broadcast batches, or of any number of vectors and one matrix.

    PyTorch takes several nodes for this, and the name is that of its last.
    """
    _matmul_shape(self, other)
    return products.matmul(self, other)


def _addmm_shape(self: Shaped, mat1: Shaped, mat2: Shaped) -> Shape:
    shape = _matrix_product(mat1, mat2, ("mat1", "mat2"))
    if self.shape != shape[1:]:
        check_expands(self.shape, shape)
    return shape


@op(
    "AddmmBackward0",
    kernel=Kernel("products", "addmm"),
    self=lambda grad, beta: grad if beta == 1 else grad * beta,
    mat1=lambda ops, grad, mat2, alpha: ops.mm(grad if alpha == 1 else grad * alpha, mat2.mT),
    mat2=lambda ops, grad, mat1, alpha: ops.mm(mat1.mT, grad if alpha == 1 else grad * alpha),
    check=_same_dtype,
    form=_addmm_shape,
    accepts="iufc",
    public=False,
    samples=[sample((4,), (2, 3), (3, 4)), sample((2, 1), (2, 3), (3, 4), beta=0.5, alpha=2)],
)
def addmm(
    xp: Backend, self: Array, mat1: Array, mat2: Array, beta: Number = 1, alpha: Number = 1
) -> Array:
    """Return beta * self + alpha * (mat1 @ mat2). A beta of 0 ignores NaNs in self."""
    _addmm_shape(self, mat1, mat2)
    product = products.matmul(mat1, mat2) * self.dtype.type(alpha)
    result: Array = product if beta == 0 else product + self * self.dtype.type(beta)
    return result
