"""The public view ops: they check their arguments, and count dimensions from the front."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Sequence
from typing import Any

from glassgrad._core import dtypes, layout
from glassgrad._core.errors import check_expands, warn_at_user
from glassgrad._core.layout import as_shape, wrap_dim, wrap_dims
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape, Sizes
from glassgrad._dispatch.exports import method, public
from glassgrad._functions.guards import integers
from glassgrad._table.generated import views
from glassgrad._table.generated.conversion import reshaped_copy


@functools.lru_cache(4096)
def _resolved(shape: Shape, count: int) -> Shape:
    """`shape`, with its -1 worked out."""
    known = math.prod(shape)
    if known < 0 and not count % known and min(shape) == -1 and shape.count(-1) == 1:
        resolved = [*shape]
        resolved[shape.index(-1)] = count // -known
        return tuple(resolved)
    if known == count and (not shape or min(shape) >= 0):
        return shape
    if shape and min(shape) < -1:
        raise RuntimeError(f"invalid shape dimension {min(shape)} in shape {list(shape)}")
    if shape.count(-1) > 1:
        raise RuntimeError("only one dimension can be inferred")
    if -1 in shape and known == count == 0:
        raise RuntimeError(
            f"cannot reshape tensor of 0 elements into shape {list(shape)} because the "
            "unspecified dimension size -1 can be any value and is ambiguous"
        )
    raise RuntimeError(f"shape '{list(shape)}' is invalid for input of size {count}")


@method
def view(
    self: Tensor, *shape: Any, size: Sizes | None = None, dtype: dtypes.dtype | None = None
) -> Tensor:
    """The same memory in another shape, or read as another dtype."""
    if dtype is not None or (shape and isinstance(shape[0], dtypes.dtype)):
        return _view_as_dtype(self, dtype or shape[0])
    return views.view(self, _resolved(as_shape(shape if size is None else (size,)), self._numel))


def _view_as_dtype(tensor: Tensor, dtype: dtypes.dtype) -> Tensor:
    own = tensor.dtype
    if dtype.itemsize != own.itemsize:
        ratio = max(dtype.itemsize // own.itemsize, 1)
        task = f"to view {own._title} as {dtype._title} (different element sizes)"
        if not tensor.ndim:
            raise RuntimeError(f"self.dim() cannot be 0 {task}")
        if tensor.stride(-1) != 1:
            raise RuntimeError(f"self.stride(-1) must be 1 {task}, but got {tensor.stride(-1)}")
        if any(
            n % ratio for n in (tensor.size(-1), tensor.storage_offset(), *tensor.stride()[:-1])
        ):
            raise RuntimeError(
                f"self.size(-1), offset and strides must be divisible by {ratio} {task}"
            )
    return views.reinterpret(tensor, dtype._numpy)


@public(method=True)
def reshape(input: Tensor, *sizes: Sizes, shape: Sizes | None = None) -> Tensor:
    """The same elements in another shape: a view where the strides allow one, else a copy."""
    resolved = _resolved(as_shape(sizes if shape is None else (shape,)), input._numel)
    if (
        input._is_in_rows
        or layout.reshaped_strides(input._sizes, input.stride(), resolved) is not None
    ):
        return views.view(input, resolved)
    return reshaped_copy(input, resolved)


def reshape_result(result: Tensor, shape: Shape) -> Tensor:
    """A fresh, contiguous result in its final shape, as a tensor that is no view."""
    shaped = views.final_view(result, shape)
    shaped._view = None
    return shaped


@public(method=True)
def flatten(input: Tensor, start_dim: int = 0, end_dim: int = -1) -> Tensor:
    """The dimensions from `start_dim` to `end_dim` as one."""
    shape = input._sizes
    ndim = len(shape)
    start = (
        start_dim if type(start_dim) is int and 0 <= start_dim < ndim else wrap_dim(start_dim, ndim)
    )
    end = ndim - 1 if type(end_dim) is int and end_dim == -1 and ndim else wrap_dim(end_dim, ndim)
    if start > end:
        raise RuntimeError("flatten() has invalid args: start_dim cannot come after end_dim")
    if shape and start == end:
        return input
    flat = (*shape[:start], math.prod(shape[start : end + 1]), *shape[end + 1 :])
    return views.view(input, flat) if input._is_in_rows else reshape(input, flat)


@public(method=True, aliases=("swapaxes", "swapdims"))
def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """A view with two dimensions swapped."""
    ndim = input.ndim
    if type(dim0) is type(dim1) is int and -ndim <= dim0 < ndim and -ndim <= dim1 < ndim:
        return views.transpose(input, dim0 % ndim, dim1 % ndim)
    return views.transpose(input, wrap_dim(dim0, ndim), wrap_dim(dim1, ndim))


@public(method=True)
def t(input: Tensor) -> Tensor:
    """The transpose of a matrix; a vector or a number as it is."""
    if input.ndim > 2:
        raise RuntimeError(f"t() expects a tensor with <= 2 dimensions, but self is {input.ndim}D")
    return views.t(input)


@method(getter=True)
def T(self: Tensor) -> Tensor:
    """A view with the dimensions in reverse order."""
    if self.ndim == 2:
        return views.permute(self, (1, 0))
    if self.ndim > 2:
        warn_at_user("The use of `x.T` on tensors of dimension other than 2 is deprecated.")
    return views.permute(self, tuple(range(self.ndim - 1, -1, -1)))


@method(getter=True)
def mT(self: Tensor) -> Tensor:
    """A view with the last two dimensions swapped."""
    ndim = self.ndim
    if ndim == 1:
        raise RuntimeError(
            "tensor.mT is only supported on matrices or batches of matrices. Got 1-D tensor."
        )
    return views.transpose(self, ndim - 2, ndim - 1) if ndim else self


@public(method=True)
def permute(input: Tensor, *order: Sizes, dims: Sizes | None = None) -> Tensor:
    """A view with the dimensions in the given order."""
    ndim, given = input.ndim, as_shape(order if dims is None else (dims,))
    if sorted(given) == [*range(ndim)]:
        return views.permute(input, given)
    if len(given) != ndim:
        raise RuntimeError(
            "permute(): number of dimensions in the tensor input does not match the length of the "
            f"desired ordering of dimensions i.e. input.dim() = {ndim} is not equal to "
            f"len(dims) = {len(given)}"
        )
    wrapped = tuple([wrap_dim(dim, ndim) for dim in given])
    if len(set(wrapped)) != ndim:
        raise RuntimeError(f"permute(): duplicate dims are not allowed, but got {list(given)}")
    return views.permute(input, wrapped)


@public(method=True)
def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """A view with a new dimension of size 1 at `dim`."""
    if type(dim) is int and 0 <= dim <= input.ndim:
        return views.unsqueeze(input, dim)
    return views.unsqueeze(input, wrap_dim(dim, input.ndim + 1))


@public(method=True)
def squeeze(input: Tensor, dim: Sizes | None = None, *more: int) -> Tensor:
    """A view without the dimensions of size 1: all of them, or those among `dim`."""
    if dim is None:
        return views.squeeze_all(input)
    if more or not isinstance(dim, int) and isinstance(dim, Sequence):
        dims = as_shape((dim, *more))
        return views.squeeze_dims(input, wrap_dims(dims, input.ndim) if dims else ())
    return views.squeeze_dim(input, wrap_dim(dim, input.ndim))


@method
def expand(self: Tensor, *sizes: Sizes, size: Sizes | None = None) -> Tensor:
    """A view that repeats dimensions of size 1. A size of -1 keeps a dimension as it is."""
    return views.expand(self, _expanded(self._sizes, as_shape(sizes if size is None else (size,))))


@functools.lru_cache(4096)
def _expanded(own: Shape, shape: Shape) -> Shape:
    extra = len(shape) - len(own)
    if extra >= 0:
        shape = tuple(
            [own[d - extra] if n == -1 and d >= extra else n for d, n in enumerate(shape)]
        )
    check_expands(own, shape)
    if shape and min(shape) < 0:
        raise RuntimeError(
            f"The expanded size of the tensor ({min(shape)}) isn't allowed in a leading, "
            f"non-existing dimension, nor can it be negative: got {list(shape)}"
        )
    return shape


@public(method=True)
def select(input: Tensor, dim: int, index: int) -> Tensor:
    """A view of the slice at `index` along `dim`, without that dimension."""
    if not input.ndim:
        raise IndexError("select() cannot be applied to a 0-dim tensor.")
    return views.select(input, wrap_dim(dim, input.ndim), operator.index(index))


@public(method=True)
def narrow(input: Tensor, dim: int, start: int | Tensor, length: int) -> Tensor:
    """A view of `length` slices along `dim`, from `start` on."""
    if not input.ndim:
        raise RuntimeError("narrow() cannot be applied to a 0-dim tensor.")
    if isinstance(start, Tensor) and (start.ndim or start.dtype._category != 1):
        raise RuntimeError("start must be an 0-dim integral Tensor.")
    dim, start, length = wrap_dim(dim, input.ndim), operator.index(start), operator.index(length)
    size = input._sizes[dim]
    if length < 0:
        raise RuntimeError("narrow(): length must be non-negative.")
    if not -size <= start <= size:
        raise IndexError(
            f"start out of range (expected to be in range of [{-size}, {size}], but got {start})"
        )
    start += size if start < 0 else 0
    if start + length > size:
        raise RuntimeError(f"start ({start}) + length ({length}) exceeds dimension size ({size}).")
    return views.sliced(input, dim, start, start + length, 1)


@public(method=True)
def diagonal(input: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1) -> Tensor:
    """A view of a diagonal of two dimensions, as the last dimension."""
    first, second = wrap_dim(dim1, input.ndim), wrap_dim(dim2, input.ndim)
    if first == second:
        raise RuntimeError(f"diagonal dimensions cannot be identical {dim1}, {dim2}")
    return views.diagonal(input, operator.index(offset), first, second)


@method
def unfold(self: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """A view of every `step`th window of `size` along a dimension, each as a new last dimension."""
    dimension, (size, step) = wrap_dim(dimension, self.ndim), as_shape((size, step))
    length = self._sizes[dimension] if self.ndim else 1
    if not 0 <= size <= length:
        raise RuntimeError(
            f"maximum size for tensor at dimension {dimension} is {length} but size is {size}"
        )
    if step <= 0:
        raise RuntimeError(f"step is {step} but must be > 0")
    return views.unfold(self, dimension, size, min(step, length + 1))


@public(method=True)
def as_strided(
    input: Tensor, size: Sequence[int], stride: Sequence[int], storage_offset: int | None = None
) -> Tensor:
    """Any strided view of the input's storage."""
    size, stride, own = as_shape((size,)), as_shape((stride,)), input.storage_offset()
    offset = own if storage_offset is None else operator.index(storage_offset)
    if len(size) != len(stride):
        raise RuntimeError("mismatch in length of strides and shape")
    if min((*size, *stride, offset)) < 0:
        raise RuntimeError(
            "as_strided: Negative sizes, strides and storage offsets are not supported, got sizes "
            f"{list(size)}, strides {list(stride)} and offset {offset}"
        )
    needed, available = (
        offset + layout.span(size, stride),
        input._storage.nbytes // input.itemsize,
    )
    if 0 in size:
        offset = own
    elif needed > available:
        raise RuntimeError(
            f"setStorage: sizes {list(size)}, strides {list(stride)} and storage offset {offset} "
            f"need {needed} elements, which are out of bounds for storage of size {available}"
        )
    return views.window(input, size, stride, offset - own)


@method
def view_as(self: Tensor, other: Tensor) -> Tensor:
    """Return `view` with the shape of `other`."""
    return self.view(other.shape)


@method
def reshape_as(self: Tensor, other: Tensor) -> Tensor:
    """Return `reshape` with the shape of `other`."""
    return self.reshape(other.shape)


@method
def expand_as(self: Tensor, other: Tensor) -> Tensor:
    """Return `expand` with the shape of `other`."""
    return self.expand(other.shape)


@public(method=True)
def ravel(input: Tensor) -> Tensor:
    """Return the elements as a contiguous vector, copying only if needed."""
    return input.contiguous().view(-1)


@public(method=True)
def unflatten(input: Tensor, dim: int, sizes: Sequence[int]) -> Tensor:
    """View the dimension `dim` as several. One of `sizes` may be -1."""
    size, dim, given = input.size(dim), wrap_dim(dim, input.ndim), integers(sizes)
    known = math.prod(n for n in given if n != -1)
    full = tuple(size // known if n == -1 and known else n for n in given)
    if not given or given.count(-1) > 1 or math.prod(full) != size or min(full) < 0:
        raise RuntimeError(
            f"unflatten: Provided sizes {list(given)} don't multiply up to the size of dim {dim} "
            f"({size}) in the input tensor"
        )
    return input.view((*input.shape[:dim], *full, *input.shape[dim + 1 :]))


@public(method=True, aliases=("moveaxis",))
def movedim(input: Tensor, source: int | Sequence[int], destination: int | Sequence[int]) -> Tensor:
    """View `input` with the dimensions `source` at `destination`, and the rest in their order."""
    sources, targets = (
        [wrap_dim(d, input.ndim) for d in integers(dims)] for dims in (source, destination)
    )
    if len(sources) != len(targets):
        raise RuntimeError(
            f"movedim: Invalid source or destination dims: source ({source} dims) should contain "
            f"the same number of dims as destination ({destination} dims)"
        )
    for name, dims in (("source", sources), ("destination", targets)):
        if len(set(dims)) < len(dims):
            raise RuntimeError(f"movedim: repeated dim in `{name}` ({dims})")
    moved, rest = dict(zip(targets, sources)), (d for d in range(input.ndim) if d not in sources)
    return input.permute([moved[d] if d in moved else next(rest) for d in range(input.ndim)])
