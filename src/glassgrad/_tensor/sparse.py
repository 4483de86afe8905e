"""The methods that make a tensor sparse, or show its parts. They load `glassgrad.sparse`."""

from __future__ import annotations

from typing import Any

from glassgrad._core import dtypes
from glassgrad._core import layout as layouts
from glassgrad._core.layout import sparse_coo, sparse_csc, sparse_csr
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method
from glassgrad._graph.sparse import is_sparse, parts_of
from glassgrad._namespace import find


def _call(name: str, *args: Any) -> Tensor:
    result: Tensor = find("sparse._conversion", name)(*args)
    return result


def _pattern(tensor: Tensor, layout: layouts.layout, caller: str) -> Any:
    return find("sparse._conversion", "pattern_in")(layout, tensor, caller)


@method
def to_sparse(
    self: Tensor,
    sparse_dim: int | None = None,
    *,
    layout: layouts.layout | None = None,
    blocksize: None = None,
    dense_dim: int | None = None,
) -> Tensor:
    """The elements that are not zero. Only the first `sparse_dim` dimensions become sparse."""
    if blocksize is not None:
        raise NotImplementedError("glassgrad has no block-sparse layouts")
    if dense_dim is not None:
        sparse_dim = self.ndim - dense_dim
    return _call("to_sparse", self, layout or sparse_coo, sparse_dim)


@method
def to_sparse_coo(self: Tensor) -> Tensor:
    """This tensor as a list of coordinates and values."""
    return to_sparse(self)


@method
def to_sparse_csr(self: Tensor, dense_dim: int | None = None) -> Tensor:
    """This matrix as compressed sparse rows."""
    return to_sparse(self, layout=sparse_csr, dense_dim=dense_dim)


@method
def to_sparse_csc(self: Tensor, dense_dim: int | None = None) -> Tensor:
    """This matrix as compressed sparse columns."""
    return to_sparse(self, layout=sparse_csc, dense_dim=dense_dim)


@method
def to_dense(
    self: Tensor, dtype: dtypes.dtype | None = None, *, masked_grad: bool | None = True
) -> Tensor:
    """All the elements. With `masked_grad`, only a sparse tensor's entries get a gradient."""
    dense = _call("to_dense", self, masked_grad is not False) if is_sparse(self) else self
    return dense if dtype is None else dense.to(dtype)


@method
def sparse_mask(self: Tensor, mask: Tensor) -> Tensor:
    """A sparse tensor of this one's elements at the entries of `mask`."""
    return _call("sparse_mask", self, mask)


@method
def coalesce(self: Tensor) -> Tensor:
    """The same COO tensor with its entries sorted, and those at one index added up."""
    return _call("coalesce", self)


@method
def is_coalesced(self: Tensor) -> bool:
    """Whether this COO tensor's entries are known to be sorted and distinct."""
    return bool(_pattern(self, sparse_coo, "is_coalesced").is_coalesced)


@method
def _coalesced_(self: Tensor, coalesced: bool) -> Tensor:
    pattern = _pattern(self, sparse_coo, "_coalesced_")
    parts_of(self).pattern = pattern.with_indices(pattern.indices, coalesced)
    return self


@method
def values(self: Tensor) -> Tensor:
    """The values of a coalesced sparse tensor's entries, on the same memory."""
    return _call("values", self)


@method
def _values(self: Tensor) -> Tensor:
    return parts_of(self).values.detach()


@method
def indices(self: Tensor) -> Tensor:
    """A copy of a coalesced COO tensor's indices, with a column for each entry."""
    _call("require_coalesced", _pattern(self, sparse_coo, "indices"), "indices")
    return _indices(self)


@method
def _indices(self: Tensor) -> Tensor:
    found: Tensor = _pattern(self, sparse_coo, "_indices").indices
    return found.clone()


def _compressed(tensor: Tensor, layout: layouts.layout, caller: str) -> tuple[Tensor, Tensor]:
    parts: tuple[Tensor, Tensor] = _pattern(tensor, layout, caller).compressed()
    return parts


@method
def crow_indices(self: Tensor) -> Tensor:
    """Where each row of a CSR matrix starts among its entries, and then their number."""
    return _compressed(self, sparse_csr, "crow_indices")[0]


@method
def col_indices(self: Tensor) -> Tensor:
    """The column of each entry of a CSR matrix."""
    return _compressed(self, sparse_csr, "col_indices")[1]


@method
def ccol_indices(self: Tensor) -> Tensor:
    """Where each column of a CSC matrix starts among its entries, and then their number."""
    return _compressed(self, sparse_csc, "ccol_indices")[0]


@method
def row_indices(self: Tensor) -> Tensor:
    """The row of each entry of a CSC matrix."""
    return _compressed(self, sparse_csc, "row_indices")[1]


@method
def _nnz(self: Tensor) -> int:
    return int(parts_of(self).pattern.count)


@method
def sparse_dim(self: Tensor) -> int:
    """How many dimensions, from the first, are sparse."""
    return len(parts_of(self).pattern.shape) if is_sparse(self) else 0


@method
def dense_dim(self: Tensor) -> int:
    """How many dimensions are not sparse."""
    return self.ndim - sparse_dim(self)
