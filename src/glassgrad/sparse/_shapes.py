"""Ops that move or select a sparse tensor's entries."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.layout import sparse_coo, sparse_csc, sparse_csr, wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._graph.sparse import is_sparse, refuse_sparse
from glassgrad._table.generated.sparse import sorting_order
from glassgrad.sparse._entries import assemble, linear_map, terms
from glassgrad.sparse._pattern import Pattern
from glassgrad.sparse._routes import handles

_TRANSPOSED = {sparse_coo: sparse_coo, sparse_csr: sparse_csc, sparse_csc: sparse_csr}
Parts = tuple[Pattern, Tensor]


def _permuted(input: Tensor, dims: Sequence[int], name: str) -> Tensor:
    dims, count = tuple(wrap_dim(dim, input.ndim) for dim in dims), input.sparse_dim()
    if sorted(dims) != list(range(input.ndim)):
        raise RuntimeError(f"permute: {list(dims)} is no order of {input.ndim} dimensions")
    if any(dim >= count for dim in dims[:count]):
        refuse_sparse("Exchanging a sparse and a dense dimension")

    def permute(pattern: Pattern, values: Tensor) -> Parts:
        if list(dims[:count]) != list(range(count)):
            pattern = pattern.permuted(dims[:count], _TRANSPOSED[pattern.layout])
        return pattern, values.permute(0, *(dim - count + 1 for dim in dims[count:]))

    return linear_map(input, name, permute, lambda dense: dense.permute(dims))


@handles("permute")
def _permute(input: Tensor, *given: Any, dims: Sequence[int] | None = None) -> Tensor:
    order = dims or (given[0] if len(given) == 1 and isinstance(given[0], Sequence) else given)
    return _permuted(input, order, "PermuteBackward0")


@handles("transpose", "swapaxes", "swapdims")
def _transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    dims = list(range(input.ndim))
    dim0, dim1 = wrap_dim(dim0, input.ndim), wrap_dim(dim1, input.ndim)
    dims[dim0], dims[dim1] = dim1, dim0
    return _permuted(input, dims, "TransposeBackward0")


@handles("t", "T")
def _t(input: Tensor) -> Tensor:
    if input.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but self is {input.ndim}D")
    return _permuted(input, range(input.ndim)[::-1], "TBackward0")


handles("mT")(lambda input: _transpose(input, -2, -1))


def matches(index: Tensor, pattern: Pattern, dim: int) -> tuple[Tensor, Tensor]:
    """Each pair of a position in `index` and an entry that has that index along `dim`."""
    order = sorting_order(pattern.indices[dim])
    keys, index = pattern.indices[dim][order], index.contiguous()
    starts = gg.searchsorted(keys, index)
    counts = gg.searchsorted(keys, index, right=True) - starts
    positions = gg.arange(len(index), device=index.device).repeat_interleave(counts)
    shifts = starts - (counts.cumsum(0) - counts)
    return positions, order[gg.arange(len(positions), device=index.device) + shifts[positions]]


def _replaced(sizes: Sequence[Any], dim: int, *new: Any) -> list[Any]:
    return [*sizes[:dim], *new, *sizes[dim + 1 :]]


@handles("index_select")
def _index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    dim = wrap_dim(dim, input.ndim)
    size = input.shape[dim]
    if index.ndim != 1 or index.dtype not in (gg.int32, gg.int64):
        raise IndexError("index_select() argument index must be 1-D strided long-tensor")
    if ((index < -size) | (index >= size)).any():
        raise IndexError(f"index_select(): an index is out of range for the size {size}")
    index = gg.where(index < 0, index + size, index).long()

    def select(pattern: Pattern, values: Tensor) -> Parts:
        if dim >= len(pattern.shape):
            return pattern, values.index_select(dim - len(pattern.shape) + 1, index)
        positions, chosen = matches(index, pattern, dim)
        indices = gg.stack(_replaced(pattern.indices[:, chosen].unbind(), dim, positions))
        return Pattern(indices, _replaced(pattern.shape, dim, len(index))), values[chosen]

    return linear_map(input, "IndexSelectBackward0", select, lambda x: x.index_select(dim, index))


@handles("narrow_copy")
def _narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    return _index_select(input, dim, gg.arange(start, start + length, device=input.device))


@handles("select")
def _select(input: Tensor, dim: int, index: int) -> Tensor:
    dim = wrap_dim(dim, input.ndim)
    chosen = gg.tensor([operator.index(index)], device=input.device)
    return _index_select(input, dim, chosen).sum(dim, dtype=input.dtype)


@handles("__getitem__")
def _getitem(input: Tensor, key: Any) -> Tensor:
    keys = key if isinstance(key, tuple) else (key,)
    if not is_sparse(input) or not all(map(_is_integer_or_all, keys)):
        refuse_sparse("Indexing, other than with integers,")
    for dim, index in reversed(list(enumerate(keys))):
        input = input if isinstance(index, slice) else input.select(dim, index)
    return input


def _is_integer_or_all(key: Any) -> bool:
    if isinstance(key, slice):
        return key == slice(None)
    is_scalar = getattr(key, "ndim", None) == 0
    return type(key.item() if is_scalar else key) is int


handles("__iter__")(lambda input: (_select(input, 0, row) for row in range(len(input))))


@handles("unsqueeze")
def _unsqueeze(input: Tensor, dim: int) -> Tensor:
    dim = wrap_dim(dim, input.ndim + 1)

    def insert(pattern: Pattern, values: Tensor) -> Parts:
        indices, shape = pattern.indices, pattern.shape
        if dim > len(shape):
            return pattern, values.unsqueeze(dim - len(shape) + 1)
        indices = gg.cat([indices[:dim], indices.new_zeros(1, pattern.count), indices[dim:]])
        return Pattern(indices, (*shape[:dim], 1, *shape[dim:])), values

    return linear_map(input, "UnsqueezeBackward0", insert, lambda dense: dense.unsqueeze(dim))


@handles("cat", "concat", "concatenate")
def _cat(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    dim = wrap_dim(dim, tensors[0].ndim)
    if not all(is_sparse(tensor) and dim < tensor.sparse_dim() for tensor in tensors):
        refuse_sparse("cat, other than of sparse tensors along a sparse dimension,")
    if len({(x.sparse_dim(), *_replaced(x.shape, dim)) for x in tensors}) > 1:
        shapes = [list(tensor.shape) for tensor in tensors]
        raise RuntimeError(f"All tensors must have the same shape except in dim {dim}: {shapes}")
    indices, values, size = [], [], 0
    for pattern, found in map(terms, tensors):
        shifted = pattern.indices.clone()
        shifted[dim] += size
        size += pattern.shape[dim]
        indices.append(shifted)
        values.append(found)
    joined = Pattern(gg.cat(indices, 1), _replaced(pattern.shape, dim, size))
    return assemble(joined, gg.cat(values), "CatBackward0")


@handles("stack")
def _stack(tensors: Sequence[Tensor], dim: int = 0) -> Tensor:
    return _cat([tensor.unsqueeze(dim) for tensor in tensors], dim)
