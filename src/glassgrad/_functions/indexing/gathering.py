"""Reading and writing at indices: `gather`, `scatter`, `index_*`, `take` and `masked_*`."""

import operator

from glassgrad._core import dtypes
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import public
from glassgrad._functions.guards import at_least_vector, fitted, is_inexact
from glassgrad._functions.indexing.checks import (
    check_range,
    checked_grid,
    checked_list,
    grid_source,
    listed_source,
    masked_source,
)
from glassgrad._functions.math.elementwise import checked_mask, checked_value
from glassgrad._functions.orders import in_order_of
from glassgrad._functions.shapes.combining import broadcast_shapes, broadcast_tensors
from glassgrad._graph.lost_writes import as_selection
from glassgrad._namespace import find
from glassgrad._table.axes import resized
from glassgrad._table.generated.gathering import (
    add_slices,
    copy_slices,
    fill_slices,
    gather_along,
    repeat_slices,
    scatter_combine,
    scatter_masked,
    scatter_number,
    scatter_sum,
    scatter_tensor,
    select_masked,
    select_slices,
    take_flat,
)
from glassgrad._table.generated.searching import repeated_places


def _shaped_like(result: Tensor, input: Tensor) -> Tensor:
    """Undo `at_least_vector`."""
    return result if input.ndim else result.reshape(())


@public(method=True, out=True, exact_out=True)
def gather(input: Tensor, dim: int, index: Tensor, *, sparse_grad: bool = False) -> Tensor:
    """Read one element for each of `index`: for dim 1, `result[i][j] = input[i][index[i][j]]`."""
    if sparse_grad:
        found: Tensor = find("sparse._lookups", "gather")(input, dim, index)
        return found
    source, grid, dim = checked_grid("gather", input, dim, index)
    result = gather_along(source, grid, dim)
    return as_selection(result if grid is index else result.reshape(index.shape))


@public(method=True, out=True)
def take_along_dim(input: Tensor, indices: Tensor, dim: int | None = None) -> Tensor:
    """Like `gather`, but broadcast the other dimensions and allow negative indices."""
    if dim is None:
        return take(input, indices.reshape(-1))
    if indices.ndim != input.ndim:
        raise RuntimeError(
            "torch.take_along_dim(): input and indices should have the same number of dimensions, "
            f"but got {input.ndim} and {indices.ndim}"
        )
    if input.ndim:
        dim = wrap_dim(dim, input.ndim)
        size = input.shape[dim]
        rest = broadcast_shapes(resized(input.shape, dim, 1), resized(indices.shape, dim, 1))
        input = input.expand(resized(rest, dim, -1))
        indices = indices.where(indices >= 0, indices + size).expand(resized(rest, dim, -1))
    return gather(input, dim, indices)


@public(method=True, out=True)
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Number | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """Write `src` where `gather` would read, or combine it by `reduce`: "add" or "multiply"."""
    written = value if src is None else src
    if written is None:
        raise TypeError("scatter() needs a tensor 'src' or a number 'value'")
    if reduce is not None:
        if reduce not in ("add", "multiply"):
            raise RuntimeError(
                f"reduce argument must be either add or multiply, but got {reduce!r}"
            )
        if not isinstance(written, Tensor):
            written = input.new_full(index.shape, written)
        return scatter_reduce(input, dim, index, written, "sum" if reduce == "add" else "prod")
    target, index, dim = checked_grid("scatter", input, dim, index)
    if not isinstance(written, Tensor):
        return _shaped_like(scatter_number(target, index, fitted(written, input.dtype), dim), input)
    return _shaped_like(
        scatter_tensor(target, index, grid_source(target, index, written), dim), input
    )


@public(method=True, out=True)
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """Add `src` where `gather` would read. Repeated indices accumulate."""
    target, index, dim = checked_grid("scatter_add", input, dim, index)
    return _shaped_like(scatter_sum(target, index, grid_source(target, index, src), dim), input)


@public(method=True, out=True)
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """Combine `src` into where `gather` would read, by "sum", "prod", "mean", "amax" or "amin"."""
    reduce = {"max": "amax", "min": "amin"}.get(reduce, reduce)
    if reduce not in ("sum", "prod", "mean", "amax", "amin"):
        raise RuntimeError(
            f"reduce argument must be either sum, prod, mean, amax or amin, got {reduce}"
        )
    target, index, dim = checked_grid("scatter_reduce", input, dim, index)
    src = grid_source(target, index, src)
    if reduce not in ("sum", "mean"):
        return _shaped_like(scatter_combine(target, index, src, dim, reduce, include_self), input)
    result = scatter_sum(
        target if include_self else scatter_number(target, index, 0, dim), index, src, dim
    )
    if reduce == "mean":
        start = index.new_full(target.shape, int(include_self))
        counts = scatter_sum(start, index, index.new_ones(index.shape), dim).clamp_min(1)
        result = result / counts if is_inexact(input.dtype) else (result // counts).to(input.dtype)
    return _shaped_like(result, input)


@public(method=True, out=True, exact_out=True)
def index_select(input: Tensor, dim: int, index: Tensor) -> Tensor:
    """Read the slices along `dim` that `index` lists."""
    source, index, dim = checked_list("index_select", input, dim, index)
    slices = select_slices(source, index, dim)
    return as_selection(slices if source is input else slices.reshape(()))


@public(method=True, out=True)
def index_add(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    """Add `alpha` times the slices of `source` to those that `index` lists."""
    target, index, dim = checked_list("index_add_", input, dim, index)
    source = listed_source("index_add_", target, index, dim, source)
    alpha = as_number(alpha)
    source = source if alpha == 1 else source * fitted(alpha, source.dtype)
    return _shaped_like(add_slices(target, index, source, dim), input)


@public(method=True, out=True)
def index_copy(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """Write the slices of `source` over those that `index` lists."""
    target, index, dim = checked_list("index_copy_", input, dim, index)
    source = listed_source("index_copy_", target, index, dim, source)
    return _shaped_like(copy_slices(target, index, source, dim), input)


@public(method=True)
def index_fill(input: Tensor, dim: int, index: Tensor, value: Tensor | Number) -> Tensor:
    """Write `value` over the slices that `index` lists."""
    target, index, dim = checked_list("index_fill_", input, dim, index, from_end=True)
    if not isinstance(value, Tensor):
        return _shaped_like(fill_slices(target, index, fitted(value, input.dtype), dim), input)
    source = checked_value("index_fill_", value, input).expand(
        resized(target.shape, dim, len(index))
    )
    return in_order_of(input, _shaped_like(copy_slices(target, index, source, dim), input))


@public(method=True, out=True)
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    """Combine the slices of `source` into those that `index` lists, as `scatter_reduce` does."""
    target, index, dim = checked_list("index_reduce_", input, dim, index)
    source = listed_source("index_reduce_", target, index, dim, source)
    grid = index.reshape(resized((1,) * source.ndim, dim, len(index))).expand(source.shape)
    return scatter_reduce(input, dim, grid, source, reduce, include_self=include_self)


@public(method=True, out=True, exact_out=True)
def take(input: Tensor, index: Tensor) -> Tensor:
    """Read elements by their place in row-major order."""
    check_range("take", index, 0, input.numel(), IndexError, from_end=True)
    return as_selection(take_flat(at_least_vector(input), index.long()))


@public(method=True)
def put(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """Write or add `source` where `take` would read."""
    flat, index, _ = checked_list("put_", input.reshape(-1), 0, index.reshape(-1), from_end=True)
    source = listed_source("put_", flat, index, 0, source.reshape(-1))
    written = (add_slices if accumulate else copy_slices)(flat, index, source, 0)
    return in_order_of(input, written.reshape(input.shape))


@public(method=True, out=True, exact_out=True)
def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    """Return a vector of the elements where `mask` is true."""
    operands = broadcast_tensors(input, checked_mask("masked_select", mask))
    return as_selection(select_masked(*operands))


@public(method=True)
def masked_scatter(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """Write the first elements of `source`, in order, where `mask` is true."""
    input, mask = broadcast_tensors(input, checked_mask("masked_scatter_", mask))
    needed = 0 if mask.is_meta else int(mask.sum())
    return scatter_masked(input, mask, masked_source(input, needed, source))


@public(method=True)
def repeat_interleave(
    input: Tensor,
    repeats: Tensor | int | None = None,
    dim: int | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    """Repeat each element, or each slice along `dim`. Given only counts, repeat 0, 1, 2, ..."""
    if repeats is None:
        if input.ndim != 1 or input.dtype not in (dtypes.int32, dtypes.int64):
            raise RuntimeError(
                f"repeats must be a vector of integers, but got {input.dtype}{list(input.shape)}"
            )
        if input.is_meta and output_size is not None:
            return input.new_empty(output_size)
        if (input < 0).any():
            raise RuntimeError(f"repeats can not be negative, but got {int(input.min())}")
        places = repeated_places(input)
        if output_size not in (None, len(places)):
            raise RuntimeError(
                f"allocated size does not match required size: {output_size} and {len(places)}"
            )
        return places
    if dim is None:
        input, dim = input.reshape(-1), 0
    size = input.size(dim)
    if not isinstance(repeats, Tensor):
        if repeats >= 0 and output_size in (None, size * repeats):
            return repeat_slices(input, wrap_dim(dim, input.ndim), operator.index(repeats))
        repeats = input.new_tensor(operator.index(repeats), dtype=dtypes.int64)
    if repeats.shape not in ((), (1,), (size,)):
        raise RuntimeError(
            "repeats must have the same size as input along dim, but got repeats of shape "
            f"{list(repeats.shape)} and {size}"
        )
    return index_select(
        input, dim, repeat_interleave(repeats.expand(size), output_size=output_size)
    )
