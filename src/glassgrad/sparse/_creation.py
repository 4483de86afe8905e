"""Sparse tensors from their indices and values. The indices are always checked, and copied."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core import layout as layouts
from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad._functions.creation.placement import finished
from glassgrad._graph.sparse import refuse_sparse
from glassgrad.sparse._entries import assemble
from glassgrad.sparse._invariants import is_checking
from glassgrad.sparse._pattern import Pattern

_INDEX_DTYPES = (gg.int32, gg.int64)


def _checked(indices: Tensor, values: Tensor, size: Sequence[int] | None) -> tuple[int, ...]:
    """The sizes of the sparse dimensions, once the parts are known to fit."""
    dims, count = indices.shape
    if not values.ndim or len(values) != count:
        raise RuntimeError(
            f"indices and values must have same nnz, but got nnz from indices: {count}, and "
            f"values of the shape {list(values.shape)}"
        )
    if values.is_meta:
        refuse_sparse("The meta device")
    lowest = indices.amin(1).tolist() if count and dims else [0] * dims
    highest = indices.amax(1).tolist() if count and dims else [-1] * dims
    shape = (*(top + 1 for top in highest), *values.shape[1:]) if size is None else gg.Size(size)
    if len(shape) != dims + values.ndim - 1:
        raise RuntimeError(
            f"number of dimensions must be sparse_dim ({dims}) + dense_dim ({values.ndim - 1}), "
            f"but got {len(shape)}"
        )
    if tuple(shape[dims:]) != values._sizes[1:]:
        raise RuntimeError(
            f"values has incorrect size, expected {[count, *shape[dims:]]}, got "
            f"{list(values.shape)}"
        )
    for dim, (low, high, length) in enumerate(zip(lowest, highest, shape)):
        if low < 0:
            raise RuntimeError(f"found negative index {low} for dim {dim}")
        if high >= length:
            raise RuntimeError(
                f"size is inconsistent with indices: for dim {dim}, size is {length} but found "
                f"index {high}"
            )
    return tuple(shape[:dims])


def _made(pattern: Pattern, values: Tensor, requires_grad: bool, name: str) -> Tensor:
    # A later write to computed values would change the tensor, and not its history.
    values = values if values.is_leaf else values.clone()
    return finished(assemble(pattern, values, name), requires_grad)


def sparse_coo_tensor(
    indices: Any = None,
    values: Any = None,
    size: Sequence[int] | None = None,
    *,
    dtype: gg.dtype | None = None,
    device: DeviceLike = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
    is_coalesced: bool | None = None,
) -> Tensor:
    """Return the tensor with `values[i]` at `indices[:, i]`. Values at one index add up.

    With a size alone, it has no entries.
    """
    if values is None:
        size = indices if size is None else size
        if size is None:
            raise TypeError("sparse_coo_tensor() needs indices and values, or a size")
        indices, values = gg.empty(len(size), 0, dtype=gg.int64), gg.empty(0, device=device)
    values = gg.as_tensor(values, dtype=dtype, device=device)
    values = values if values.ndim else values[None]
    indices = gg.as_tensor(indices, device=values.device).to(gg.int64, copy=True).contiguous()
    if indices.ndim != 2:
        raise RuntimeError(f"indices must be sparse_dim x nnz, but got: {list(indices.shape)}")
    pattern = Pattern(indices, _checked(indices, values, size), is_coalesced=bool(is_coalesced))
    if is_coalesced and is_checking(check_invariants) and pattern.merged()[1] is not None:
        raise RuntimeError("cannot set is_coalesced to true if indices correspond to uncoalesced")
    return _made(pattern, values, requires_grad, "SparseCooTensorWithDimsAndTensorsBackward0")


def sparse_compressed_tensor(
    compressed_indices: Any,
    plain_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    *,
    dtype: gg.dtype | None = None,
    layout: layouts.layout | None = None,
    device: DeviceLike = None,
    pin_memory: bool = False,
    requires_grad: bool = False,
    check_invariants: bool | None = None,
) -> Tensor:
    """Return `sparse_csr_tensor` or `sparse_csc_tensor`, as `layout` says."""
    if layout is None or layout not in (layouts.sparse_csr, layouts.sparse_csc):
        raise RuntimeError(f"expected the layout sparse_csr or sparse_csc, but got {layout}")
    values = gg.as_tensor(values, dtype=dtype, device=device)
    starts = gg.as_tensor(compressed_indices, device=values.device)
    plain = gg.as_tensor(plain_indices, device=values.device)
    if starts.ndim > 1:
        refuse_sparse("A batch of CSR or CSC matrices")
    if starts.dtype not in _INDEX_DTYPES or (plain.numel() and plain.dtype not in _INDEX_DTYPES):
        raise RuntimeError(f"indices must be Int or Long, but got {starts.dtype}, {plain.dtype}")
    if starts.ndim != 1 or plain.ndim != 1 or not len(starts):
        raise RuntimeError("the indices must be vectors, and the compressed ones not empty")
    counts, dim = starts.diff().long(), int(layout is layouts.sparse_csc)
    if starts[0] != 0 or starts[-1] != len(plain) or (counts < 0).any():
        raise RuntimeError(
            f"compressed indices must start at 0, not decrease, and end at nnz = {len(plain)}"
        )
    step = -1 if dim else 1
    if size is None:
        across = int(plain.max()) + 1 if len(plain) else 0
        size = (*(len(counts), across)[::step], *values.shape[1:])
    indices = _convert_indices_from_csr_to_coo(starts, plain, transpose=bool(dim))
    shape = _checked(indices, values, size)
    if shape[dim] != len(counts):
        raise RuntimeError(f"expected {shape[dim] + 1} compressed indices, but got {len(starts)}")
    pattern = Pattern(indices, shape, layout, True, starts.dtype)
    if is_checking(check_invariants) and pattern.merged()[1] is not None:
        raise RuntimeError("the indices within each row or column must be sorted and distinct")
    return _made(pattern, values, requires_grad, "SparseCompressedTensorBackward0")


def sparse_csr_tensor(
    crow_indices: Any,
    col_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    **options: Any,
) -> Tensor:
    """Return the matrix whose row `i` has the entries `crow_indices[i]:crow_indices[i + 1]`."""
    return _compressed(layouts.sparse_csr, crow_indices, col_indices, values, size, **options)


def sparse_csc_tensor(
    ccol_indices: Any,
    row_indices: Any,
    values: Any,
    size: Sequence[int] | None = None,
    **options: Any,
) -> Tensor:
    """Return the matrix whose column `i` has the entries `ccol_indices[i]:ccol_indices[i + 1]`."""
    return _compressed(layouts.sparse_csc, ccol_indices, row_indices, values, size, **options)


def _compressed(
    own: layouts.layout, *parts: Any, layout: layouts.layout | None = None, **options: Any
) -> Tensor:
    if layout not in (None, own):
        raise RuntimeError(f"layout must be {own}, but got {layout}")
    return sparse_compressed_tensor(*parts, layout=own, **options)


def spdiags(diagonals: Tensor, offsets: Tensor, shape: Sequence[int], layout: Any = None) -> Tensor:
    """A sparse matrix with `diagonals[k, j]` in column `j` of the diagonal `offsets[k]`."""
    diagonals, offsets = gg.atleast_2d(diagonals), gg.atleast_1d(offsets)
    if diagonals.ndim != 2 or offsets.ndim != 1 or len(shape) != 2:
        raise RuntimeError("spdiags takes 2d diagonals, 1d offsets and the shape of a matrix")
    if len(diagonals) != len(offsets):
        raise RuntimeError(
            f"Number of diagonals ({len(diagonals)}) does not match the number of offsets "
            f"({len(offsets)})"
        )
    if len(offsets.unique()) != len(offsets):
        raise RuntimeError("Offset tensor contains duplicate values")
    diagonals = diagonals[:, : shape[1]]
    columns = gg.arange(diagonals.shape[1], device=diagonals.device).expand_as(diagonals)
    rows = columns - offsets[:, None]
    inside = (rows >= 0) & (rows < shape[0])
    result = sparse_coo_tensor(gg.stack([rows[inside], columns[inside]]), diagonals[inside], shape)
    return result if layout in (None, gg.sparse_coo) else result.to_sparse(layout=layout)


def _convert_indices_from_coo_to_csr(
    input: Tensor, size: int, *, out_int32: bool = False
) -> Tensor:
    """Where each of `size` rows starts among sorted row indices."""
    rows = gg.arange(size + 1, device=input.device)
    return gg.searchsorted(input.long().contiguous(), rows, out_int32=out_int32)


def _convert_indices_from_csr_to_coo(
    crow_indices: Tensor, col_indices: Tensor, *, out_int32: bool = False, transpose: bool = False
) -> Tensor:
    """The row and the column of each entry."""
    counts = crow_indices.diff().long()
    rows = gg.arange(len(counts), device=counts.device).repeat_interleave(counts)
    indices = gg.stack([rows, col_indices.long()][:: -1 if transpose else 1])
    return indices.int() if out_int32 else indices
