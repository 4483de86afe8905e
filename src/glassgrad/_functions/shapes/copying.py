"""Copying forms of the views, and writes through a view of a copy."""

from collections.abc import Iterable, Sequence

from glassgrad._core import dtypes
from glassgrad._core.layout import contiguous_format, wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import public
from glassgrad._functions.math.complex import view_as_complex, view_as_real
from glassgrad._table.axes import at


def _copy(view: Tensor) -> Tensor:
    return view.clone(memory_format=contiguous_format)


def _copies(views: Iterable[Tensor]) -> tuple[Tensor, ...]:
    return tuple(map(_copy, views))


def _sliced(input: Tensor, dim: int, start: int | None, end: int | None, step: int) -> Tensor:
    return input[at(slice(start, end, step), wrap_dim(dim, input.ndim))]


@public(out=True)
def alias_copy(input: Tensor) -> Tensor:
    """Return a contiguous copy."""
    return _copy(input)


@public(out=True)
def detach_copy(input: Tensor) -> Tensor:
    """Return a copy of `detach`."""
    return _copy(input.detach())


@public(out=True)
def t_copy(input: Tensor) -> Tensor:
    """Return a copy of `t`."""
    return _copy(input.t())


@public(out=True)
def as_strided_copy(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """Return a copy of `as_strided`."""
    return _copy(input.as_strided(size, stride, storage_offset))


@public(out=True)
def diagonal_copy(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """Return a copy of `diagonal`."""
    return _copy(input.diagonal(offset, dim1, dim2))


@public(out=True)
def expand_copy(input: Tensor, size: Sequence[int]) -> Tensor:
    """Return a copy of `expand`."""
    return _copy(input.expand(size))


@public(method=True, out=True)
def narrow_copy(input: Tensor, dim: int, start: int, length: int) -> Tensor:
    """Return a copy of `narrow`."""
    return _copy(input.narrow(dim, start, length))


@public(out=True)
def permute_copy(input: Tensor, dims: Sequence[int]) -> Tensor:
    """Return a copy of `permute`."""
    return _copy(input.permute(dims))


@public(out=True)
def select_copy(input: Tensor, dim: int, index: int) -> Tensor:
    """Return a copy of `select`."""
    return _copy(input.select(dim, index))


@public(out=True)
def slice_copy(
    input: Tensor, dim: int = 0, start: int | None = None, end: int | None = None, step: int = 1
) -> Tensor:
    """Return a copy of `start:end:step` along `dim`."""
    return _copy(_sliced(input, dim, start, end, step))


@public(out=True)
def squeeze_copy(input: Tensor, dim: int | Sequence[int] | None = None) -> Tensor:
    """Return a copy of `squeeze`."""
    return _copy(input.squeeze(dim))


@public(out=True)
def transpose_copy(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Return a copy of `transpose`."""
    return _copy(input.transpose(dim0, dim1))


@public(out=True)
def unfold_copy(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Return a copy of `unfold`."""
    return _copy(input.unfold(dimension, size, step))


@public(out=True)
def unsqueeze_copy(input: Tensor, dim: int) -> Tensor:
    """Return a copy of `unsqueeze`."""
    return _copy(input.unsqueeze(dim))


@public(out=True)
def view_copy(input: Tensor, size: Sequence[int] | dtypes.dtype) -> Tensor:
    """Return a copy of `view`."""
    return _copy(input.contiguous().view(size))


@public(out=True)
def view_as_real_copy(input: Tensor) -> Tensor:
    """Return a copy of `view_as_real`."""
    return _copy(view_as_real(input))


@public(out=True)
def view_as_complex_copy(input: Tensor) -> Tensor:
    """Return a copy of `view_as_complex`."""
    return _copy(view_as_complex(input))


@public(out=True)
def split_copy(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """Return copies of the results of `split`."""
    return _copies(input.split(split_size, dim))


@public(out=True)
def split_with_sizes_copy(
    input: Tensor, split_sizes: Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Return copies of the results of `split_with_sizes`."""
    return _copies(input.split(split_sizes, dim))


@public(out=True)
def unbind_copy(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """Return copies of the results of `unbind`."""
    return _copies(input.unbind(dim))


def _write(view: Tensor, src: Tensor) -> None:
    if src.shape != view.shape:
        raise RuntimeError(
            "expected src to have a size equal to the slice of self. "
            f"src size = {list(src.shape)}, slice size = {list(view.shape)}"
        )
    view.copy_(src)


@public(method=True, out=True)
def select_scatter(input: Tensor, src: Tensor, dim: int, index: int) -> Tensor:
    """Return a copy of `input` with `src` in place of its `select`."""
    result = input.clone()
    _write(result.select(dim, index), src)
    return result


@public(method=True, out=True)
def slice_scatter(
    input: Tensor,
    src: Tensor,
    dim: int = 0,
    start: int | None = None,
    end: int | None = None,
    step: int = 1,
) -> Tensor:
    """Return a copy of `input` with `src` in place of `start:end:step` along `dim`."""
    result = input.clone()
    _write(_sliced(result, dim, start, end, step), src)
    return result


@public(method=True, out=True)
def diagonal_scatter(
    input: Tensor, src: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Tensor:
    """Return a copy of `input` with `src` in place of its `diagonal`."""
    result = input.clone()
    _write(result.diagonal(offset, dim1, dim2), src)
    return result
