"""Checks of the indices and sources that `gather`, `scatter` and their relatives take."""

from glassgrad._core.layout import wrap_dim
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import require_tensors
from glassgrad._functions.guards import at_least_vector
from glassgrad._kernels.kernel import Kernel
from glassgrad._table.axes import resized
from glassgrad._table.generated.gathering import (
    check_indices,
)

# They pass the usual arguments at once. An interceptor has to see the check of the range as an op.
_FITS_GRID, _FITS_LIST = Kernel("keys", "fits_grid"), Kernel("keys", "fits_list")


def check_range(
    name: str, index: Tensor, dim: int, size: int, error: type[Exception], *, from_end: bool = False
) -> None:
    require_tensors(name, index=index)
    if index._numel == 0:
        return
    if index.dtype.kind != "i":
        raise RuntimeError(f"{name}(): Expected dtype int32/int64 for index, but got {index.dtype}")
    check_indices(index, dim, size, -size if from_end else 0, error)


def _check_same_dtype(name: str, input: Tensor, src: Tensor) -> None:
    if not isinstance(src, Tensor):
        require_tensors(name, src=src)
    if src.dtype is not input.dtype:
        raise RuntimeError(
            f"{name}(): Expected self.dtype to be equal to src.dtype, but got {input.dtype} "
            f"and {src.dtype}"
        )


def checked_grid(name: str, input: Tensor, dim: int, index: Tensor) -> tuple[Tensor, Tensor, int]:
    """Check an index that has a place along `dim` for each element."""
    if not local.state.interceptors and _FITS_GRID.on_tensors(input, dim, index) is not None:
        return input, index, dim if dim >= 0 else dim + input.ndim
    require_tensors(name, input=input, index=index)
    dim = wrap_dim(dim, input.ndim)
    input, index = at_least_vector(input), at_least_vector(index)
    if index.numel() == 0:
        return input, index.long().reshape((0,) * input.ndim), dim
    if index.ndim != input.ndim:
        raise RuntimeError(
            "Index tensor must have the same number of dimensions as input tensor, "
            f"but {name}() got {list(index.shape)} and {list(input.shape)}"
        )
    for d, (needed, size) in enumerate(zip(index.shape, input.shape)):
        if needed > size and d != dim:
            raise RuntimeError(
                f"Size does not match at dimension {d} expected index {list(index.shape)} to be "
                f"no larger than self {list(input.shape)} apart from dimension {dim}"
            )
    check_range(name, index, dim, input.shape[dim], RuntimeError)
    return input, index, dim


def grid_source(input: Tensor, index: Tensor, src: Tensor) -> Tensor:
    """The part of `src` that a scatter at `index` reads."""
    _check_same_dtype("scatter", input, src)
    src = at_least_vector(src)
    if src._sizes == index._sizes:
        return src
    if index.numel() == 0:
        return src.reshape(-1)[:0].reshape(index.shape)
    if src.ndim != index.ndim:
        raise RuntimeError(
            "Index tensor must have the same number of dimensions as src tensor, "
            f"but got {list(index.shape)} and {list(src.shape)}"
        )
    if any(needed > size for needed, size in zip(index.shape, src.shape)):
        raise RuntimeError(
            f"Expected index {list(index.shape)} to be no larger size than src {list(src.shape)}"
        )
    return src[tuple(map(slice, index.shape))]


def checked_list(
    name: str, input: Tensor, dim: int, index: Tensor, *, from_end: bool = False
) -> tuple[Tensor, Tensor, int]:
    """Check an index that lists slices along `dim`."""
    if not local.state.interceptors and _FITS_LIST.on_tensors(input, dim, index) is not None:
        return input, index, dim if dim >= 0 else dim + input.ndim
    require_tensors(name, input=input, index=index)
    if index.ndim > 1:
        raise IndexError(
            f"{name}(): Index is supposed to be a vector, but has shape {list(index.shape)}"
        )
    dim, input = wrap_dim(dim, input.ndim), at_least_vector(input)
    check_range(name, index, dim, input.shape[dim], IndexError, from_end=from_end)
    return input, at_least_vector(index).long(), dim


def listed_source(name: str, input: Tensor, index: Tensor, dim: int, source: Tensor) -> Tensor:
    _check_same_dtype(name, input, source)
    source = at_least_vector(source)
    if source._sizes == resized(input._sizes, dim, index._numel):
        return source
    if source.ndim != input.ndim or resized(source.shape, dim, 0) != resized(input.shape, dim, 0):
        raise RuntimeError(
            "source tensor shape must match self tensor shape, excluding the specified dimension. "
            f"Got self.shape = {list(input.shape)} source.shape = {list(source.shape)}"
        )
    if source.shape[dim] != len(index):
        raise (IndexError if name == "index_copy_" else RuntimeError)(
            f"{name}(): Number of indices ({len(index)}) should be equal to source.size(dim) "
            f"({source.shape[dim]})"
        )
    return source


def masked_source(input: Tensor, needed: int, source: Tensor) -> Tensor:
    """The elements of `source` that `masked_scatter` reads."""
    _check_same_dtype("masked_scatter_", input, source)
    if source.numel() < needed:
        raise RuntimeError(
            f"Number of elements of source < number of ones in mask: {source.numel()} < {needed}"
        )
    return source.reshape(-1)[:needed]
