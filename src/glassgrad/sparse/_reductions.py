"""Sums, norms and softmax over a sparse tensor's entries."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

from glassgrad import _api as gg
from glassgrad._core.layout import wrap_dim, wrap_dims
from glassgrad._core.tensor import Tensor
from glassgrad._graph.sparse import refuse_sparse
from glassgrad.sparse._entries import (
    assemble,
    entries,
    in_sparse_form,
    merged,
    stands_for_dense,
    summed,
    whole,
)
from glassgrad.sparse._pattern import Pattern
from glassgrad.sparse._routes import handles

Dims: TypeAlias = int | Sequence[int] | None


def _collapsed(pattern: Pattern, dims: Sequence[int], keepdim: bool) -> Pattern:
    """Where each entry goes when `dims` are reduced."""
    kept = [dim for dim in range(len(pattern.shape)) if dim not in dims]
    if not keepdim:
        indices = pattern.indices[kept] if kept else pattern.indices[:0]
        return Pattern(indices, [pattern.shape[dim] for dim in kept])
    indices = gg.zeros_like(pattern.indices)
    for dim in kept:
        indices[dim] = pattern.indices[dim]
    shape = [size if dim in kept else 1 for dim, size in enumerate(pattern.shape)]
    return Pattern(indices, shape, pattern.layout, False, pattern.index_dtype)


def _sum_of_entries(input: Tensor, dim: Dims, keepdim: bool, dtype: gg.dtype | None) -> Tensor:
    pattern, values = entries(input)
    values = values.to(dtype or (values.dtype if values.dtype._category >= 2 else gg.int64))
    dims, count = wrap_dims(dim, input.ndim), len(pattern.shape)
    if dense_dims := [dim - count + 1 for dim in dims if dim >= count]:
        values = values.sum(dense_dims, keepdim, dtype=values.dtype)
    pattern = _collapsed(pattern, dims, keepdim)
    if not pattern.shape:
        return values.sum(0, dtype=values.dtype)
    return assemble(*merged(pattern, values), "SparseSumBackward0")


def sum(input: Tensor, dim: Dims = None, dtype: gg.dtype | None = None) -> Tensor:
    """Return the sum over `dim`. It is sparse if a sparse dimension remains."""
    return _sum_of_entries(input, dim, False, dtype)


@handles("sum")
def _sum(
    input: Tensor,
    dim: Dims = None,
    keepdim: bool = False,
    *,
    dtype: gg.dtype | None = None,
    axis: Dims = None,
) -> Tensor:
    dim = axis if dim is None else dim
    if not stands_for_dense(input):
        return _sum_of_entries(input, dim, keepdim, dtype)
    total = whole(input).sum(dim, keepdim, dtype=dtype)
    pattern = _collapsed(entries(input)[0], wrap_dims(dim, input.ndim), keepdim)
    return in_sparse_form(total, pattern.merged()[0], "SumBackward1") if pattern.shape else total


@handles("norm")
def _norm(
    input: Tensor, p: Any = "fro", dim: Dims = None, keepdim: bool = False, dtype: Any = None
) -> Tensor:
    order = 2 if p in ("fro", None) else p
    if isinstance(order, str) or order < 0 or len(wrap_dims(dim, input.ndim)) < input.ndim:
        refuse_sparse("norm, other than of all elements and with p >= 0,")
    values = entries(input)[1].flatten()
    norm = (values if len(values) else gg.cat([values, values.new_zeros(1)])).norm(
        order, dtype=dtype
    )
    return norm.reshape((1,) * input.ndim) if keepdim else norm


@handles("any")
def _any(input: Tensor, dim: Dims = None, keepdim: bool = False) -> Tensor:
    if dim is not None or keepdim:
        refuse_sparse("any, other than of all elements,")
    return entries(input)[1].any()


def _softmax(input: Tensor, dim: int, dtype: gg.dtype | None, logs: bool) -> Tensor:
    pattern, values = entries(input)
    values, dim = values.to(dtype or values.dtype), wrap_dim(dim, input.ndim)
    name = "SparseLogSoftmaxBackward0" if logs else "SparseSoftmaxBackward0"
    if dim >= len(pattern.shape):
        dim += 1 - len(pattern.shape)
        return assemble(pattern, values.log_softmax(dim) if logs else values.softmax(dim), name)
    lines, places = _collapsed(pattern, [dim], False).merged()
    places = gg.arange(pattern.count, device=values.device) if places is None else places
    index = places.view(-1, *[1] * (values.ndim - 1)).expand_as(values)
    tops = values.new_full((lines.count, *values.shape[1:]), -math.inf)
    shifted = values - tops.scatter_reduce(0, index, values.detach(), "amax")[places]
    exps = shifted.exp()
    totals = summed(exps, places, lines.count)[places]
    return assemble(pattern, shifted - totals.log() if logs else exps / totals, name)


def softmax(input: Tensor, dim: int, *, dtype: gg.dtype | None = None) -> Tensor:
    """Return the softmax along `dim` of the entries. The other elements count as -inf."""
    return _softmax(input, dim, dtype, logs=False)


def log_softmax(input: Tensor, dim: int, *, dtype: gg.dtype | None = None) -> Tensor:
    """Return the logarithm of `softmax`."""
    return _softmax(input, dim, dtype, logs=True)
