"""Products of vectors and matrices."""

from __future__ import annotations

from typing import Any

from glassgrad._core.dtypes import dtype
from glassgrad._core.errors import check_expands
from glassgrad._core.forms import is_large
from glassgrad._core.types import Array, Backend, Number
from glassgrad._kernels import products
from glassgrad._ops.declare import MULTILINEAR, op, sample


def _same_dtype(operands: list[dtype]) -> None:
    if (other := next((d for d in operands if d is not operands[0]), None)) is not None:
        first, second = operands[0]._title, other._title
        raise RuntimeError(
            f"expected m1 and m2 to have the same dtype, but got: {first.lower()} != "
            f"{second.lower()} "
            f"(mat1 and mat2 must have the same dtype, but got {first} and {second})"
        )


def _check_matrices(first: Array, second: Array, names: tuple[str, str]) -> None:
    for name, matrix in zip(names, (first, second)):
        if matrix.ndim != 2:
            raise RuntimeError(f"{name} must be a matrix, got {matrix.ndim}-D tensor")
    if first.shape[1] != second.shape[0]:
        sizes = " and ".join(f"{rows}x{columns}" for rows, columns in (first.shape, second.shape))
        raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({sizes})")


@op(
    "DotBackward0",
    self=lambda grad, tensor: grad * tensor,
    tensor=lambda grad, self: grad * self,
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((3,), (3,))],
)
def dot(xp: Backend, self: Array, tensor: Array) -> Array:
    """Return the inner product of two vectors."""
    if self.ndim != 1 or tensor.ndim != 1:
        raise RuntimeError(f"1D tensors expected, but got {self.ndim}D and {tensor.ndim}D tensors")
    if len(self) != len(tensor):
        raise RuntimeError(
            f"inconsistent tensor size, expected tensor [{len(self)}] and src [{len(tensor)}] to "
            "have the same number of elements"
        )
    return self.dot(tensor)


@op(
    "MvBackward0",
    self=lambda ops, grad, vec: ops.mm(grad[:, None], vec[None]),
    vec=lambda ops, grad, self: ops.mv(self.mT, grad),
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((2, 3), (3,))],
)
def mv(xp: Backend, self: Array, vec: Array) -> Array:
    """Return the product of a matrix and a vector."""
    if self.ndim != 2 or vec.ndim != 1:
        raise RuntimeError(f"vector + matrix @ vector expected, got 1, {self.ndim}, {vec.ndim}")
    if self.shape[1] != len(vec):
        rows, columns = self.shape
        raise RuntimeError(
            f"size mismatch, got input ({rows}), mat ({rows}x{columns}), vec ({len(vec)})"
        )
    return self @ vec


def _mm_gradients(grad: Array, self: Array, mat2: Array, wanted: Any) -> tuple[Any, Any]:
    if wanted[0] and wanted[1] and is_large(grad) and mat2.flags.f_contiguous:
        # `x @ w.T` is a linear layer: one launch, and a gradient that has the layout of `w`.
        to_self, to_weight, _ = products.linear_backward(grad, self, mat2.T, False)
        return to_self, None if to_weight is None else to_weight.T
    return (
        products.matmul(grad, mat2.T) if wanted[0] else None,
        products.matmul(self.T, grad) if wanted[1] else None,
    )


@op(
    "MmBackward0",
    self=lambda ops, grad, mat2: ops.mm(grad, mat2.mT),
    mat2=lambda ops, grad, self: ops.mm(self.mT, grad),
    fused=_mm_gradients,
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((2, 3), (3, 4))],
)
def mm(xp: Backend, self: Array, mat2: Array) -> Array:
    """Return the product of two matrices."""
    if not self.ndim == mat2.ndim == 2 or self.shape[1] != len(mat2):
        _check_matrices(self, mat2, ("self", "mat2"))
    return products.matmul(self, mat2)


@op(
    "BmmBackward0",
    self=lambda ops, grad, mat2: ops.bmm(grad, mat2.mT),
    mat2=lambda ops, grad, self: ops.bmm(self.mT, grad),
    jvp=MULTILINEAR,
    check=_same_dtype,
    accepts="iufc",
    samples=[sample((2, 2, 3), (2, 3, 4))],
)
def bmm(xp: Backend, self: Array, mat2: Array) -> Array:
    """Return the products of two batches of matrices."""
    if self.ndim != 3 or mat2.ndim != 3:
        raise RuntimeError(f"batch{1 if self.ndim != 3 else 2} must be a 3D tensor")
    if self.shape[::2] != mat2.shape[:2]:
        raise RuntimeError(
            "Expected size for first two dimensions of batch2 tensor to be: "
            f"{list(self.shape[::2])} but got: {list(mat2.shape[:2])}."
        )
    return products.matmul(self, mat2)


@op(
    "AddmmBackward0",
    self=lambda grad, beta: grad if beta == 1 else grad * beta,
    mat1=lambda ops, grad, mat2, alpha: ops.mm(grad if alpha == 1 else grad * alpha, mat2.mT),
    mat2=lambda ops, grad, mat1, alpha: ops.mm(mat1.mT, grad if alpha == 1 else grad * alpha),
    check=_same_dtype,
    accepts="iufc",
    public=False,
    samples=[sample((4,), (2, 3), (3, 4)), sample((2, 1), (2, 3), (3, 4), beta=0.5, alpha=2)],
)
def addmm(
    xp: Backend, self: Array, mat1: Array, mat2: Array, beta: Number = 1, alpha: Number = 1
) -> Array:
    """Return beta * self + alpha * (mat1 @ mat2). A beta of 0 ignores NaNs in self."""
    _check_matrices(mat1, mat2, ("mat1", "mat2"))
    if self.shape == mat2.shape[1:] and alpha == beta == 1:
        return products.matmul(mat1, mat2, self)
    check_expands(self.shape, (len(mat1), mat2.shape[1]))
    product = products.matmul(mat1, mat2) * self.dtype.type(alpha)
    return product if beta == 0 else product + self * self.dtype.type(beta)
