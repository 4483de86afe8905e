"""`scatter_`, `index_copy_` and their relatives, as writes to just the elements that they name.

Computing the out-of-place form and copying it back would make a loop of them quadratic.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import method
from glassgrad._dispatch.namespaces import TENSOR_OPS
from glassgrad._dispatch.unwatched import counted, is_unwatched
from glassgrad._dispatch.writing import update
from glassgrad._functions.guards import fitted
from glassgrad._functions.indexing import gathering
from glassgrad._functions.indexing.checks import (
    checked_grid,
    checked_list,
    grid_source,
    listed_source,
    masked_source,
)
from glassgrad._functions.math.elementwise import checked_mask, checked_value, masked_fill
from glassgrad._graph.journal import live_journal
from glassgrad._graph.memory import memory_of, repeated_dims
from glassgrad._graph.writes import Write
from glassgrad._kernels import scatter
from glassgrad._table.axes import resized
from glassgrad._table.generated.writes import assign


class IndexAddBackward0(Write):
    """`index_add_`."""


class IndexCopyBackward0(Write):
    """`index_copy_`."""


class IndexFillBackward0(Write):
    """`index_fill_` with a number."""


class IndexFillBackward1(Write):
    """`index_fill_` with a 0-d tensor."""


class IndexReduceBackward0(Write):
    """`index_reduce_`."""


class MaskedFillBackward0(Write):
    """`masked_fill_` of whole slices with a number."""


class MaskedFillBackward1(Write):
    """`masked_fill_` of whole slices with a 0-d tensor."""


class MaskedScatterBackward0(Write):
    """`masked_scatter_`."""


class PutBackward0(Write):
    """`put_`."""


class ScatterBackward0(Write):
    """`scatter_` of a tensor."""


class ScatterBackward1(Write):
    """`scatter_` of a number."""


class ScatterAddBackward0(Write):
    """`scatter_add_`."""


class ScatterReduceBackward0(Write):
    """`scatter_reduce_`."""


def _write(
    input: Tensor,
    indices: Sequence[Tensor | None],
    value: Tensor | Number,
    node: type[Write],
    accumulate: bool = False,
) -> Tensor:
    memory = memory_of(input)
    indices = [i.clone() if i is not None and memory_of(i) is memory else i for i in indices]
    assign(input, value, (), indices, accumulate, node)
    return input


def _write_all(function: Callable[..., Tensor], input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
    return update(function, input, args, kwargs, reads_old_values=True)


def _slices(index: Tensor, dim: int) -> list[Tensor | None]:
    return [*[None] * dim, index]


def _elements(input: Tensor, index: Tensor, dim: int) -> Sequence[Tensor | None]:
    """The indices of the elements that `gather` would read."""
    repeats, others = repeated_dims(index), [d for d in range(index.ndim) if d != dim]
    if index._numel and all(d in repeats and index._sizes[d] == input._sizes[d] for d in others):
        return _slices(index[tuple(0 if d != dim else slice(None) for d in range(index.ndim))], dim)
    return TENSOR_OPS.along(index, dim)


@method
def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | Number | None = None,
    *,
    value: Number | None = None,
    reduce: str | None = None,
) -> Tensor:
    """The in-place form of `scatter`."""
    written = value if src is None else src
    if reduce is None and is_unwatched(input, written):
        if scatter.PUT_ALONG.on_tensors(input, written, index, dim) is not None:
            return counted(input)
    if not input.ndim or written is None or reduce not in (None, "add", "multiply"):
        return _write_all(gathering.scatter, input, dim, index, src, value=value, reduce=reduce)
    if reduce is not None:
        if not isinstance(written, Tensor):
            written = input.new_full(index.shape, written)
        return scatter_reduce_(input, dim, index, written, "sum" if reduce == "add" else "prod")
    _, index, dim = checked_grid("scatter", input, dim, index)
    places = _elements(input, index, dim)
    if isinstance(written, Tensor):
        return _write(input, places, grid_source(input, index, written), ScatterBackward0)
    return _write(input, places, fitted(written, input.dtype), ScatterBackward1)


@method
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """The in-place form of `scatter_add`."""
    if isinstance(src, Tensor) and is_unwatched(input, src):
        if scatter.ADD_ALONG.on_tensors(input, src, index, dim) is not None:
            return counted(input)
    if not input.ndim:
        return _write_all(gathering.scatter_add, input, dim, index, src)
    _, index, dim = checked_grid("scatter_add", input, dim, index)
    src = grid_source(input, index, src)
    return _write(input, _elements(input, index, dim), src, ScatterAddBackward0, accumulate=True)


def _reduce_into(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    include_self: bool,
    node: type[Write],
) -> Tensor:
    """Copy out the slices that `index` names, reduce into those, and write them back."""
    slots, places = index.unique(return_inverse=True)
    places = places.reshape(resized((1,) * src.ndim, dim, -1)) if index.ndim == 1 else places
    part = input.index_select(dim, slots)
    part = part.scatter_reduce(
        dim, places.expand(src.shape), src, reduce, include_self=include_self
    )
    return _write(input, _slices(slots.long(), dim), part, node)


def _names_few(input: Tensor, dim: int, count: int) -> bool:
    """Whether finding the distinct indices is worth its time. On a GPU it would wait."""
    return input.is_cpu and input.ndim > 0 and 0 < count < input.size(dim)


@method
def scatter_reduce_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """The in-place form of `scatter_reduce`."""
    _, grid, dim = checked_grid("scatter_reduce", input, dim, index)
    if not grid._numel or not _names_few(input, dim, grid.size(dim)):
        function = gathering.scatter_reduce
        return _write_all(function, input, dim, index, src, reduce, include_self=include_self)
    src = grid_source(input, grid, src)
    return _reduce_into(input, dim, grid, src, reduce, include_self, ScatterReduceBackward0)


@method
def index_reduce_(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    """The in-place form of `index_reduce`."""
    _, listed, dim = checked_list("index_reduce_", input, dim, index)
    if not input._numel or not _names_few(input, dim, len(listed)):
        function = gathering.index_reduce
        return _write_all(function, input, dim, index, source, reduce, include_self=include_self)
    source = listed_source("index_reduce_", input, listed, dim, source)
    return _reduce_into(input, dim, listed, source, reduce, include_self, IndexReduceBackward0)


@method
def index_add_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: Number = 1
) -> Tensor:
    """The in-place form of `index_add`."""
    if (
        type(alpha) is int
        and alpha == 1
        and isinstance(source, Tensor)
        and is_unwatched(input, source)
    ):
        if scatter.ADD_TO_SLICES.on_tensors(input, source, index, dim) is not None:
            return counted(input)
    if not input.ndim:
        return _write_all(gathering.index_add, input, dim, index, source, alpha=alpha)
    _, index, dim = checked_list("index_add_", input, dim, index)
    source, alpha = listed_source("index_add_", input, index, dim, source), as_number(alpha)
    source = source if alpha == 1 else source * fitted(alpha, source.dtype)
    return _write(input, _slices(index, dim), source, IndexAddBackward0, accumulate=True)


@method
def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """The in-place form of `index_copy`."""
    if isinstance(source, Tensor) and is_unwatched(input, source):
        if scatter.PUT_SLICES.on_tensors(input, source, index, dim) is not None:
            return counted(input)
    if not input.ndim:
        return _write_all(gathering.index_copy, input, dim, index, source)
    _, index, dim = checked_list("index_copy_", input, dim, index)
    source = listed_source("index_copy_", input, index, dim, source)
    return _write(input, _slices(index, dim), source, IndexCopyBackward0)


@method
def index_fill_(input: Tensor, dim: int, index: Tensor, value: Tensor | Number) -> Tensor:
    """The in-place form of `index_fill`."""
    if not isinstance(value, Tensor) and is_unwatched(input, value):
        if scatter.PUT_SLICES.on_tensors(input, value, index, dim) is not None:
            return counted(input)
    if not input.ndim:
        return _write_all(gathering.index_fill, input, dim, index, value)
    _, index, dim = checked_list("index_fill_", input, dim, index, from_end=True)
    if isinstance(value, Tensor):
        value = checked_value("index_fill_", value, input)
        return _write(input, _slices(index, dim), value, IndexFillBackward1)
    return _write(input, _slices(index, dim), fitted(value, input.dtype), IndexFillBackward0)


@method
def put_(input: Tensor, index: Tensor, source: Tensor, accumulate: bool = False) -> Tensor:
    """The in-place form of `put`."""
    if not input.ndim or not input._numel:
        return _write_all(gathering.put, input, index, source, accumulate)
    flat = input.new_empty(1).expand(input._numel)  # for the checks: `reshape` might copy
    _, index, _ = checked_list("put_", flat, 0, index.reshape(-1), from_end=True)
    source = listed_source("put_", flat, index, 0, source.reshape(-1))
    places: list[Tensor] = []
    for size in reversed(input._sizes[1:]):
        places.insert(0, index % size)
        index = index // size
    return _write(input, [index, *places], source, PutBackward0, bool(accumulate))


def _masked_slices(input: Tensor, mask: Tensor) -> list[Tensor | None] | None:
    """As an index, a mask that is broadcast to `input` and varies along neighbouring dimensions."""
    missing = input.ndim - mask.ndim
    varying = [d for d, size in enumerate(mask._sizes, missing) if size != 1]
    if missing < 0 or not varying or not (input.is_cpu and mask.is_cpu):
        return None
    sizes = mask._sizes[varying[0] - missing : varying[-1] - missing + 1]
    if sizes != input._sizes[varying[0] : varying[-1] + 1]:
        return None
    return _slices(mask.reshape(sizes), varying[0])


@method
def masked_fill_(input: Tensor, mask: Tensor, value: Tensor | Number) -> Tensor:
    """The in-place form of `masked_fill`."""
    # One pass over everything is faster, unless the graph would then keep a copy of everything.
    is_watched = live_journal(input._storage) is not None
    places = is_watched and _masked_slices(input, checked_mask("masked_fill_", mask))
    if not places:
        return _write_all(masked_fill, input, mask, value)
    if isinstance(value, Tensor):
        value = checked_value("masked_fill_", value, input)
        return _write(input, places, value, MaskedFillBackward1)
    return _write(input, places, fitted(value, input.dtype), MaskedFillBackward0)


@method
def masked_scatter_(input: Tensor, mask: Tensor, source: Tensor) -> Tensor:
    """The in-place form of `masked_scatter`."""
    places = _masked_slices(input, checked_mask("masked_scatter_", mask))
    if places is None or not input._numel:
        return _write_all(gathering.masked_scatter, input, mask, source)
    first, picked = len(places) - 1, places[-1]
    assert picked is not None
    shape = (*input._sizes[:first], int(picked.sum()), *input._sizes[first + picked.ndim :])
    values = masked_source(input, math.prod(shape), source).reshape(shape)
    return _write(input, places, values, MaskedScatterBackward0)
