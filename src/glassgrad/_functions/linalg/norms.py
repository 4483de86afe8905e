"""Norms of vectors and matrices, and condition numbers."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad._core import dtypes
from glassgrad._core.layout import wrap_dim, wrap_dims
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Dims
from glassgrad._dispatch.arguments import as_float, as_number
from glassgrad._dispatch.exports import public
from glassgrad._functions.guards import integers, is_inexact
from glassgrad._functions.linalg.checks import check_inexact, check_matrix, check_rank, check_square
from glassgrad._functions.linalg.spectra import svdvals
from glassgrad._functions.linalg.systems import inv_ex
from glassgrad._functions.orders import in_rows
from glassgrad._table.axes import count
from glassgrad._table.generated.reductions import norm_over

_ORDERS = ("fro", "nuc", 1, -1, 2, -2, math.inf, -math.inf)


def _extreme(values: Tensor, order: float) -> Tensor:
    """Return the largest of the last dimension for a positive order, else the smallest."""
    if order < 0:
        return values.amin(-1)
    return values.amax(-1) if values.shape[-1] else values.sum(-1)


def matrix_norm(
    input: Tensor,
    ord: float | str = "fro",
    dim: Sequence[int] = (-2, -1),
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the norm "fro", "nuc", ±1, ±2 or ±inf of the matrices in the dimensions `dim`."""
    ord = as_number(ord)
    name = "linalg.matrix_norm"
    check_rank(name, input)
    check_inexact(name, input, allow_half=True)
    if ord not in _ORDERS:
        raise RuntimeError(f"{name}: Order {ord} not supported.")
    if isinstance(dim, int) or len(dim) != 2:
        raise RuntimeError(f"{name}: dim must be a 2-tuple. Got {dim}")
    rows, columns = (wrap_dim(d, input.ndim) for d in dim)
    if rows == columns:
        raise RuntimeError(f"{name}: dims must be different. Got ({dim[0]}, {dim[1]})")
    if ord == "fro":
        return vector_norm(input, 2, (rows, columns), keepdim, dtype=dtype)
    if dtype is not None and dtype.is_complex != input.is_complex():
        raise RuntimeError(f"{name}: dtype {dtype} does not suit an input of {input.dtype}")
    matrices = input.to(dtype or input.dtype).movedim((rows, columns), (-2, -1))
    if isinstance(ord, str):
        result = svdvals(matrices).sum(-1)
    elif abs(ord) == 2:
        result = _extreme(svdvals(matrices), ord)
    else:
        result = _extreme(matrices.abs().sum(-2 if abs(ord) == 1 else -1), ord)
    if keepdim:
        return result.unsqueeze(min(rows, columns)).unsqueeze(max(rows, columns))
    return result


def norm(
    input: Tensor,
    ord: float | str | None = None,
    dim: int | Sequence[int] | None = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return a vector norm over one dimension, or a matrix norm over two.

    With neither `ord` nor `dim`, it is the 2-norm of all the elements.
    """
    if type(dim) is int and ord is None and dtype is None and input.dtype.is_floating_point:
        return norm_over(input, 2.0, wrap_dims(dim, input.ndim), keepdim)
    dims = dim if dim is None or isinstance(dim, Sequence) else (dim,)
    if dims is not None and len(dims) not in (1, 2):
        raise RuntimeError(
            f"linalg.norm: If dim is specified, it must be of length 1 or 2. Got {list(dims)}"
        )
    if ord is None:
        return vector_norm(input, 2, dims, keepdim, dtype=dtype)
    if dims is None and input.ndim not in (1, 2):
        raise RuntimeError(
            "linalg.norm: If dim is not specified but ord is, the input must be 1D or 2D. "
            f"Got {input.ndim}D."
        )
    if isinstance(ord, str) or (input.ndim if dims is None else len(dims)) == 2:
        return matrix_norm(input, ord, dims or (0, 1), keepdim, dtype=dtype)
    return vector_norm(input, ord, dims, keepdim, dtype=dtype)


def cond(input: Tensor, p: float | str | None = None) -> Tensor:
    """Return the condition number ‖A‖‖A⁻¹‖ in the matrix norm `p`, by default 2."""
    p = as_number(p)
    check_matrix("linalg.cond", input)
    p = 2 if p is None else p
    if p not in _ORDERS:
        raise RuntimeError(f"linalg.cond got an invalid norm type: {p}")
    if input.numel() == 0:
        return input.real.new_zeros(input.shape[:-2])
    if p in (2, -2):
        values = svdvals(input)
        return values[..., 0] / values[..., -1] if p == 2 else values[..., -1] / values[..., 0]
    check_square(f"linalg.cond(ord={p})", input)
    if p == "nuc":
        values = svdvals(input)
        return values.sum(-1) * values.reciprocal().sum(-1)
    inverse, info = inv_ex(input)
    return (matrix_norm(input, p) * matrix_norm(inverse, p)).where(info == 0, math.inf)


def vector_norm(
    x: Tensor,
    ord: float = 2,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the norm of order `ord` over `dim`. Its gradient is zero where it is zero."""
    if not is_inexact(x.dtype):
        raise RuntimeError(
            "linalg.vector_norm: Expected a floating point or complex tensor as input. "
            f"Got {x.dtype}"
        )
    if dtype is not None:
        if (
            not is_inexact(dtype)
            or dtype.is_complex != x.dtype.is_complex
            or dtype.itemsize < x.dtype.itemsize
        ):
            raise RuntimeError(
                f"linalg.vector_norm: the dtype of the input ({x.dtype}) should be convertible "
                f"without narrowing to the specified dtype ({dtype})"
            )
        x = x.to(dtype)
    ord, dims = float(ord) if type(ord) is int else as_float(ord), wrap_dims(dim, x.ndim)
    if (ord < 0 or ord == math.inf) and count(x.shape, dims) == 0:
        raise RuntimeError(
            f"linalg.vector_norm cannot compute the {ord} norm on an empty dimension "
            "because the operation does not have an identity"
        )
    return norm_over(x, ord, dims, keepdim)


@public(method=True, out=True, inplace=True)
def renorm(input: Tensor, p: float, dim: int, maxnorm: float) -> Tensor:
    """Scale down each slice along `dim` whose `p`-norm exceeds `maxnorm`."""
    if input.ndim < 2:
        raise RuntimeError(
            f"renorm: input needs at least 2 dimensions, got {input.ndim} dimensions"
        )
    if p <= 0 or maxnorm < 0:
        raise RuntimeError(f"renorm: expected p > 0 and maxnorm >= 0, but got {p} and {maxnorm}")
    dim = wrap_dim(dim, input.ndim)
    norms = vector_norm(input, p, [d for d in range(input.ndim) if d != dim], True)
    return in_rows(input * (maxnorm / (norms + 1e-7)).masked_fill(norms <= maxnorm, 1))


@public(method=True, out=True, name="norm")
def legacy_norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the `p`-norm over `dim`, of the elements as one vector, or "nuc" of matrices."""
    p = as_number(p)
    if p == "nuc":
        dims = (-2, -1) if dim is None else integers(dim)
        return matrix_norm(input, "nuc", dims, keepdim, dtype=dtype)
    order = 2 if p is None or p == "fro" else p
    if isinstance(order, str) and order not in ("inf", "-inf"):
        raise RuntimeError(f"only valid string values are 'fro' and 'nuc', found {p!r}")
    return vector_norm(input, float(order), dim, keepdim, dtype=dtype)
