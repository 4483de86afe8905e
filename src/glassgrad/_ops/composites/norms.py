"""Norms and distances."""

import math

from glassgrad._core import dtypes
from glassgrad._core.layout import wrap_dim, wrap_dims
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Dims
from glassgrad._ops.axes import count
from glassgrad._ops.declare import public
from glassgrad._ops.generated.joins import cat
from glassgrad._ops.generated.reductions import norm_over
from glassgrad._ops.guards import integers, is_inexact
from glassgrad._ops.namespaces import TENSOR_OPS

# The differences that `cdist` holds at once, outside grad mode.
_BLOCK_ELEMENTS = 1 << 22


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
    ord, dims = float(ord), wrap_dims(dim, x.ndim)
    if (ord < 0 or ord == math.inf) and count(x.shape, dims) == 0:
        raise RuntimeError(
            f"linalg.vector_norm cannot compute the {ord} norm on an empty dimension "
            "because the operation does not have an identity"
        )
    return norm_over(x, ord, dims, keepdim)


@public(method=True, out=True)
def norm(
    input: Tensor,
    p: float | str | None = "fro",
    dim: Dims = None,
    keepdim: bool = False,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return the `p`-norm over `dim`, of the elements as one vector, or "nuc" of matrices."""
    if p == "nuc":
        dims = (-2, -1) if dim is None else integers(dim)
        nuclear: Tensor = TENSOR_OPS.public.linalg.matrix_norm(
            input, "nuc", dims, keepdim, dtype=dtype
        )
        return nuclear
    order = 2 if p is None or p == "fro" else p
    if isinstance(order, str) and order not in ("inf", "-inf"):
        raise RuntimeError(f"only valid string values are 'fro' and 'nuc', found {p!r}")
    return vector_norm(input, float(order), dim, keepdim, dtype=dtype)


@public(method=True)
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """Return the `p`-norm of `input - other`."""
    return vector_norm(input - other, p)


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
    return input * (maxnorm / (norms + 1e-7)).masked_fill(norms <= maxnorm, 1)


@public
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """Return the `p`-norm distance from each row of `x1` to each row of `x2`.

    Euclidean distances come from a matrix product, which is faster and less exact, if either has
    more than 25 rows. "use_mm_for_euclid_dist" or "donot_use_mm_for_euclid_dist" forces the choice.
    """
    if x1.ndim < 2 or x2.ndim < 2:
        raise RuntimeError(
            f"cdist only supports at least 2D tensors, got {x1.ndim}D and {x2.ndim}D"
        )
    if x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(
            f"X1 and X2 must have the same number of columns. X1: {x1.shape[-1]} X2: {x2.shape[-1]}"
        )
    if p < 0:
        raise RuntimeError(f"cdist only supports non-negative p values, got {p}")
    by_product = {
        "use_mm_for_euclid_dist_if_necessary": max(x1.shape[-2], x2.shape[-2]) > 25,
        "use_mm_for_euclid_dist": True,
        "donot_use_mm_for_euclid_dist": False,
    }
    if compute_mode not in by_product:
        raise ValueError(f"{compute_mode} is not a valid value for compute_mode")
    if p == 2 and by_product[compute_mode]:
        squared = (x1 * x1).sum(-1, True) + (x2 * x2).sum(-1).unsqueeze(-2) - 2 * (x1 @ x2.mT)
        touching = squared <= 0
        return squared.masked_fill(touching, 1).sqrt().masked_fill(touching, 0)
    order = p if x1.shape[-1] else 1
    blocks = x1.split(max(_BLOCK_ELEMENTS // max(x2.numel(), 1), 1), -2)
    return cat(
        [vector_norm(block.unsqueeze(-2) - x2.unsqueeze(-3), order, -1) for block in blocks], -2
    )
