"""Products of vectors and matrices."""

from __future__ import annotations

import math
from typing import Any

from glassgrad._core import dtypes
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number
from glassgrad._dispatch.exports import public
from glassgrad._functions.guards import accumulable, fitted
from glassgrad._functions.math.arithmetic import result_type
from glassgrad._functions.orders import in_rows
from glassgrad._functions.shapes.rearranging import constant_pad_nd
from glassgrad._functions.shapes.views import reshape, reshape_result
from glassgrad._table.generated import products
from glassgrad._table.generated.products import dot, mm, mv
from glassgrad._table.generated.views import transpose, unsqueeze


@public(method=True, out=True)
def matmul(input: Tensor, other: Tensor) -> Tensor:
    """Return the matrix product, broadcast over leading dimensions. Either may be a vector."""
    if not isinstance(input, Tensor) or not isinstance(other, Tensor):
        kinds = f"{type(input).__name__} and {type(other).__name__}"
        raise TypeError(f"matmul(): both arguments must be Tensor, not {kinds}")
    return product_of(input, other)


def product_of(input: Tensor, other: Tensor) -> Tensor:
    """`matmul`, for arguments that are known to be tensors."""
    left, right = input.ndim, other.ndim
    if left == right == 2:
        return mm(input, other)
    if not left or not right:
        raise RuntimeError(
            f"both arguments to matmul need to be at least 1D, but they are {left}D and {right}D"
        )
    if right > 1:
        if left > 1 or right == 2:
            return products.matmul(input, other)
        return product_of(transpose(other, -1, -2), input)
    if left <= 2:
        return mv(input, other) if left == 2 else dot(input, other)
    *leading, width = input._sizes
    return reshape_result(mv(reshape(input, (math.prod(leading), width)), other), tuple(leading))


@public(method=True, out=True, aliases=("ger",))
def outer(input: Tensor, vec2: Tensor) -> Tensor:
    """Return the matrix of the products of two vectors' elements."""
    if input.ndim != 1 or vec2.ndim != 1:
        raise RuntimeError(
            f"outer: Expected 1-D arguments, but got {input.ndim}-D and {vec2.ndim}-D"
        )
    return unsqueeze(input, 1) * vec2


@public(method=True, out=True)
def inner(input: Tensor, other: Tensor) -> Tensor:
    """Return the dot product of each row of `input` with each row of `other`."""
    if input.ndim == 0 or other.ndim == 0:
        return input * other
    if input.shape[-1] != other.shape[-1]:
        raise RuntimeError(
            "inner() the last dimension must match on both input tensors but got shapes "
            f"{list(input.shape)} and {list(other.shape)}"
        )
    columns = other.unsqueeze(0).flatten(0, -2).mT
    return (input @ columns).reshape((*input.shape[:-1], *other.shape[:-1]))


@public(method=True, out=True)
def vdot(input: Tensor, other: Tensor) -> Tensor:
    """Return the dot product of two vectors, conjugating the first."""
    return input.conj().dot(other)


@public(method=True, out=True)
def kron(input: Tensor, other: Tensor) -> Tensor:
    """Return the Kronecker product: a block `x * other` for each element x of `input`."""
    ndim = max(input.ndim, other.ndim)
    blocks, within = ((1,) * (ndim - x.ndim) + tuple(x.shape) for x in (input, other))
    left = input.reshape([n for size in blocks for n in (size, 1)])
    right = other.reshape([n for size in within for n in (1, size)])
    return (left * right).reshape([a * b for a, b in zip(blocks, within)])


@public(method=True, out=True)
def cross(input: Tensor, other: Tensor, dim: int | None = None) -> Tensor:
    """Return cross products along `dim`, or along the first dimension of size 3."""
    if dim is None:
        if 3 not in input.shape:
            raise RuntimeError(f"no dimension of size 3 in input of shape {list(input.shape)}")
        dim = input.shape.index(3)
    if input.ndim != other.ndim:
        raise RuntimeError(
            f"linalg.cross: inputs must have the same number of dimensions, but got {input.ndim} "
            f"and {other.ndim}"
        )
    if input.size(dim) != 3 or other.size(dim) != 3:
        raise RuntimeError(
            f"linalg.cross: inputs dimension {dim} must have length 3. Got {input.size(dim)} and "
            f"{other.size(dim)}"
        )
    return (input * other.roll(-1, dim) - input.roll(-1, dim) * other).roll(-1, dim)


def _scaled_sum(input: Tensor, product: Tensor, beta: Number, alpha: Number) -> Tensor:
    """beta * input + alpha * product. With beta = 0, NaN in `input` does not spread."""
    dtype = result_type(input, product)
    input, beta, alpha = input.expand(product.shape), fitted(beta, dtype), fitted(alpha, dtype)
    if beta == 0:
        input = input.masked_fill(input.new_ones((), dtype=dtypes.bool_), 0)
    return (input if beta in (0, 1) else input * beta) + (
        product if alpha == 1 else product * alpha
    )


@public(method=True, out=True, inplace=True)
def addmm(
    input: Tensor, mat1: Any, mat2: Any, *legacy: Tensor, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return beta * input + alpha * (mat1 @ mat2). A beta of 0 ignores NaNs in input.

    Old programs put `beta`, or `beta` and `alpha`, before the matrices.
    """
    if legacy:
        *scales, mat1, mat2 = mat1, mat2, *legacy
        if len(scales) > 2 or not all(isinstance(scale, int | float | complex) for scale in scales):
            raise TypeError("addmm() takes two matrices, and then `beta` and `alpha` by name")
        beta, alpha = (*scales, alpha)[:2]
    return products.addmm(input, mat1, mat2, beta, alpha)


@public(method=True, out=True, inplace=True)
def addmv(
    input: Tensor, mat: Tensor, vec: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return beta * input + alpha * (mat @ vec)."""
    return _scaled_sum(input, mat.mv(vec), beta, alpha)


@public(method=True, out=True, inplace=True)
def addr(
    input: Tensor, vec1: Tensor, vec2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return beta * input + alpha * outer(vec1, vec2)."""
    return _scaled_sum(input, outer(vec1, vec2), beta, alpha)


@public(method=True, out=True, inplace=True)
def baddbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return beta * input + alpha * bmm(batch1, batch2)."""
    return in_rows(_scaled_sum(input, batch1.bmm(batch2), beta, alpha))


@public(method=True, out=True, inplace=True)
def addbmm(
    input: Tensor, batch1: Tensor, batch2: Tensor, *, beta: Number = 1, alpha: Number = 1
) -> Tensor:
    """Return beta * input + alpha * bmm(batch1, batch2).sum(0)."""
    return in_rows(_scaled_sum(input, batch1.bmm(batch2).sum(0, dtype=batch1.dtype), beta, alpha))


@public
def vander(x: Tensor, N: int | None = None, increasing: bool = False) -> Tensor:
    """Return `N` columns of the powers of a vector, from the highest unless `increasing`."""
    if x.ndim != 1 or (N is not None and N < 0):
        raise RuntimeError(
            "x must be a one-dimensional tensor and N non-negative, but got "
            f"{list(x.shape)} and {N}"
        )
    columns = len(x) if N is None else N
    factors = accumulable(x, None).unsqueeze(1).expand(-1, max(columns - 1, 0))
    powers = constant_pad_nd(factors, (min(columns, 1), 0), 1).cumprod(1)
    return powers if increasing else powers.flip(1)
