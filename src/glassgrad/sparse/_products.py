"""Matrix products with a sparse operand. That operand's gradient has its pattern."""

from __future__ import annotations

import math
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.sparse import is_sparse, refuse_sparse
from glassgrad._table.generated.sparse import sampled_product, sparse_product
from glassgrad.sparse._entries import assemble, entries, merged, stands_for_dense, terms, whole
from glassgrad.sparse._pattern import Pattern
from glassgrad.sparse._routes import handles
from glassgrad.sparse._shapes import matches


def _check(left: Tensor, right: Tensor) -> None:
    if left.ndim != 2 or right.ndim != 2:
        raise RuntimeError(f"mm: matrices expected, got {left.ndim}D and {right.ndim}D tensors")
    (rows, inner), (given, columns) = left._sizes, right._sizes
    if inner != given:
        raise RuntimeError(
            f"mat1 and mat2 shapes cannot be multiplied ({rows}x{inner} and {given}x{columns})"
        )
    if left.dtype is not right.dtype:
        raise RuntimeError(
            f"expected scalar type {left.dtype._title} but found {right.dtype._title}"
        )


def _of_matrix(pattern: Pattern, values: Tensor) -> tuple[Pattern, Tensor]:
    if len(pattern.shape) != 2 or values.ndim != 1:
        refuse_sparse("A product, other than of a matrix with two sparse dimensions,")
    return pattern, values


def _orders(pattern: Pattern, dim: int) -> tuple[Tensor, Tensor | None]:
    return pattern.sorted_by(dim), pattern.sorted_by(1 - dim) if local.state.recording else None


def _times_dense(matrix: Tensor, dense: Tensor, dim: int = 0) -> Tensor:
    """`matrix @ dense`, with the matrix transposed if `dim` is 1."""
    pattern, values = _of_matrix(*terms(matrix))
    return sparse_product(values, dense, *_orders(pattern, dim), pattern.shape[dim])


def _times_sparse(left: Tensor, right: Tensor) -> Tensor:
    (first, values), (second, factors) = _of_matrix(*terms(left)), _of_matrix(*terms(right))
    ours, theirs = matches(first.indices[1], second, 0)
    indices = gg.stack([first.indices[0][ours], second.indices[1][theirs]])
    shape = first.shape[0], second.shape[1]
    pattern = Pattern(indices, shape, first.layout, False, first.index_dtype)
    products = values[ours] * factors[theirs]
    return assemble(*merged(pattern, products), "SparseSparseMatmulBackward0")


def mm(mat1: Tensor, mat2: Tensor, reduce: str = "sum") -> Tensor:
    """Return the matrix product, which is sparse if both operands are.

    With `reduce` as "mean", "amax" or "amin", that replaces the sum over a row's entries.
    """
    _check(mat1, mat2)
    if reduce != "sum":
        return _reduced(mat1, mat2, {"max": "amax", "min": "amin"}.get(reduce, reduce))
    if is_sparse(mat1):
        return _times_sparse(mat1, mat2) if is_sparse(mat2) else _times_dense(mat1, mat2)
    return _times_dense(mat2, mat1.t(), 1).t().contiguous() if is_sparse(mat2) else mat1.mm(mat2)


def _reduced(matrix: Tensor, dense: Tensor, reduce: str) -> Tensor:
    if reduce not in ("mean", "amax", "amin"):
        raise RuntimeError(f"reduce argument must be sum, mean, amax or amin, but got {reduce!r}")
    pattern, values = _of_matrix(*entries(matrix))
    rows, columns = pattern.indices
    if reduce == "mean":
        counts = rows.bincount(minlength=len(matrix)).clamp_min(1)
        return _times_dense(matrix, dense) / counts[:, None]
    # The first of equal products takes the whole gradient, as in PyTorch.
    products, shape = values[:, None] * dense[columns], (len(matrix), dense.shape[1])
    index = rows[:, None].expand_as(products)
    plain = products.detach()
    best = plain.new_zeros(shape).scatter_reduce(0, index, plain, reduce, include_self=False)
    places = gg.arange(pattern.count, device=rows.device)[:, None]
    places = gg.where((plain == best[rows]) | plain.isnan(), places, pattern.count)
    first = rows.new_full(shape, pattern.count).scatter_reduce(0, index, places, "amin")
    return gg.cat([products, products.new_zeros(1, shape[1])]).gather(0, first)


@handles("mm")
def spmm(input: Tensor, mat2: Tensor) -> Tensor:
    """Return `input @ mat2`, for matrices of which either may be sparse."""
    if not (is_sparse(input) and is_sparse(mat2)):
        input, mat2 = (whole(x) if stands_for_dense(x) else x for x in (input, mat2))
    return mm(input, mat2)


dsmm = spmm


@handles("mv")
def _mv(input: Tensor, vec: Tensor) -> Tensor:
    if is_sparse(vec):
        refuse_sparse("Being the vector of a product")
    return spmm(input, vec.unsqueeze(1)).squeeze(1)


@handles("matmul", "__matmul__")
def _matmul(input: Tensor, other: Tensor) -> Any:
    if not isinstance(input, Tensor) or not isinstance(other, Tensor):
        raise TypeError("matmul(): both arguments must be Tensor")
    if input.ndim == other.ndim == 2:
        return spmm(input, other)
    if any(is_sparse(x) and x.ndim != 2 for x in (input, other)) or not input.ndim * other.ndim:
        refuse_sparse("matmul, other than of a sparse matrix and a vector or matrices,")
    if not is_sparse(input):
        rows = input.reshape(math.prod(input.shape[:-1]), input.shape[-1])
        return spmm(rows, other).view(*input.shape[:-1], other.shape[1])
    if other.ndim == 1:
        return _mv(input, other)
    columns = other.movedim(-2, 0)
    product = spmm(input, columns.flatten(1)).view(len(input), *columns.shape[1:])
    return product.movedim(0, -2).contiguous()


@handles("bmm")
def _bmm(input: Tensor, mat2: Tensor) -> Tensor:
    if is_sparse(mat2) or input.ndim != 3 or input.sparse_dim() != 3:
        refuse_sparse("bmm, other than of three sparse dimensions and a dense tensor,")
    if stands_for_dense(input):
        return whole(input).bmm(mat2)
    count, height, width = input.shape
    if mat2.ndim != 3 or mat2.shape[:2] != (count, width):
        raise RuntimeError(f"bmm: cannot multiply {list(input.shape)} and {list(mat2.shape)}")
    pattern, values = terms(input)
    batch, rows, columns = pattern.indices
    indices = gg.stack([batch * height + rows, batch * width + columns])
    blocks = assemble(Pattern(indices, (count * height, count * width)), values)
    return mm(blocks, mat2.flatten(0, 1)).view(count, height, mat2.shape[2])


def _plus(input: Tensor, product: Tensor, beta: Any, alpha: Any) -> Tensor:
    product = product if alpha == 1 else product * alpha
    return product if beta == 0 else product.add(input, alpha=beta)


def addmm(mat: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    """Return `beta * mat + alpha * mm(mat1, mat2)`."""
    return _plus(mat, mm(mat1, mat2), beta, alpha)


@handles("addmm")
def _addmm(input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1) -> Tensor:
    return _plus(input, spmm(mat1, mat2), beta, alpha)


@handles("linear")
def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    product = input @ weight.t()
    return product if bias is None else product + bias


def sampled_addmm(
    input: Tensor, mat1: Tensor, mat2: Tensor, *, beta: Any = 1, alpha: Any = 1
) -> Tensor:
    """Return `beta * input + alpha * mat1 @ mat2`, computed only at the entries of `input`."""
    _check(mat1, mat2)
    pattern, values = _of_matrix(*entries(input))
    if pattern.shape != (len(mat1), mat2.shape[1]):
        raise RuntimeError(
            f"sampled_addmm: input has the shape {list(input.shape)}, but the product "
            f"{[len(mat1), mat2.shape[1]]}"
        )
    product = sampled_product(mat1, mat2.t(), *_orders(pattern, 0))
    return assemble(pattern, _plus(values, product, beta, alpha), "SparseSampledAddmmBackward0")
