"""Views and joins that are built from the basic ones."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.errors import broadcast_error, warn_at_user
from glassgrad._core.layout import wrap_dim
from glassgrad._core.size import Size
from glassgrad._core.tensor import Tensor
from glassgrad._ops.axes import at, resized
from glassgrad._ops.declare import method, public
from glassgrad._ops.generated.joins import cat, stack
from glassgrad._ops.guards import at_least_vector, integers


def _listed(tensors: Sequence[Any]) -> Sequence[Tensor]:
    """The tensors that came as separate arguments, or as one sequence."""
    return tensors[0] if len(tensors) == 1 and not isinstance(tensors[0], Tensor) else tensors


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


@public
def broadcast_shapes(*shapes: int | Sequence[int]) -> Size:
    """Return the shape that tensors of `shapes` broadcast to."""
    each = [integers(shape) for shape in shapes]
    if any(size < 0 for shape in each for size in shape):
        raise RuntimeError(f"Trying to create tensor with negative dimension: {each}")
    if error := broadcast_error(each):
        raise error
    return Size(np.broadcast_shapes(*each))


@public
def broadcast_tensors(*tensors: Tensor) -> tuple[Tensor, ...]:
    """Return the tensors, expanded to one shape."""
    shape = broadcast_shapes(*(tensor.shape for tensor in tensors))
    return tuple(tensor if tensor.shape == shape else tensor.expand(shape) for tensor in tensors)


@public(method=True)
def broadcast_to(input: Tensor, size: Sequence[int]) -> Tensor:
    """Return `input.expand(size)`."""
    return input.expand(size)


def _with_at_least(ndim: int, tensor: Tensor) -> Tensor:
    tensor = at_least_vector(tensor)
    if ndim > 1 and tensor.ndim == 1:
        tensor = tensor.unsqueeze(0)
    return tensor.unsqueeze(-1) if ndim > 2 and tensor.ndim == 2 else tensor


def _each_with_at_least(ndim: int, tensors: Sequence[Any]) -> Any:
    views = tuple(_with_at_least(ndim, tensor) for tensor in _listed(tensors))
    return views[0] if len(tensors) == 1 and isinstance(tensors[0], Tensor) else views


@public
def atleast_1d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """View each tensor with at least one dimension."""
    return _each_with_at_least(1, tensors)


@public
def atleast_2d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """View each tensor with at least two dimensions. A vector becomes a row."""
    return _each_with_at_least(2, tensors)


@public
def atleast_3d(*tensors: Tensor | Sequence[Tensor]) -> Any:
    """View each tensor with at least three dimensions. A vector becomes (1, n, 1)."""
    return _each_with_at_least(3, tensors)


def _stackable(name: str, ndim: int, tensors: Sequence[Tensor]) -> list[Tensor]:
    if not tensors:
        raise RuntimeError(f"{name} expects a non-empty TensorList")
    return [_with_at_least(ndim, tensor) for tensor in tensors]


@public(out=True)
def hstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join vectors end to end, and other tensors along their second dimension."""
    parts = _stackable("hstack", 1, tensors)
    return cat(parts, 0 if parts[0].ndim == 1 else 1)


@public(out=True, aliases=("row_stack",))
def vstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their first dimension. Vectors become rows."""
    return cat(_stackable("vstack", 2, tensors), 0)


@public(out=True)
def dstack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their third dimension, after `atleast_3d`."""
    return cat(_stackable("dstack", 3, tensors), 2)


@public(out=True)
def column_stack(tensors: Sequence[Tensor]) -> Tensor:
    """Join tensors along their second dimension. Vectors become columns."""
    parts = _stackable("column_stack", 1, tensors)
    return cat([part.unsqueeze(1) if part.ndim == 1 else part for part in parts], 1)


@public(method=True)
def tensor_split(
    input: Tensor,
    indices_or_sections: Any = None,
    dim: int = 0,
    *,
    indices: Sequence[int] | None = None,
    sections: int | None = None,
) -> tuple[Tensor, ...]:
    """Return views of that many nearly equal sections along `dim`, or of those between indices."""
    size, dim = input.size(dim), wrap_dim(dim, input.ndim)
    given = next((x for x in (indices, sections) if x is not None), indices_or_sections)
    if isinstance(given, Sequence) or getattr(given, "ndim", 0) > 0:
        cuts = [0, *integers(given), size]
    else:
        sections = operator.index(given)
        if sections <= 0:
            raise RuntimeError(f"number of sections must be larger than 0, got {sections}")
        cuts = [i * (size // sections) + min(i, size % sections) for i in range(sections + 1)]
    return tuple(input[at(slice(*ends), dim)] for ends in itertools.pairwise(cuts))


def _split_evenly(
    name: str, input: Tensor, sections: int | Sequence[int], ndim: int, dim: int
) -> tuple[Tensor, ...]:
    if input.ndim < ndim:
        raise RuntimeError(
            f"torch.{name} requires a tensor with at least {ndim} dimension, but got a tensor with "
            f"{input.ndim} dimensions!"
        )
    if isinstance(sections, int) and (sections == 0 or input.shape[dim] % sections):
        raise RuntimeError(
            f"torch.{name} attempted to split along dimension {dim}, but the size of the dimension "
            f"{input.shape[dim]} is not divisible by the split_size {sections}!"
        )
    return tensor_split(input, sections, dim)


@public(method=True)
def hsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Undo `hstack`. A number of sections must divide the size."""
    return _split_evenly("hsplit", input, indices_or_sections, 1, 0 if input.ndim == 1 else 1)


@public(method=True)
def vsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Undo `vstack`. A number of sections must divide the size."""
    return _split_evenly("vsplit", input, indices_or_sections, 2, 0)


@public(method=True)
def dsplit(input: Tensor, indices_or_sections: int | Sequence[int]) -> tuple[Tensor, ...]:
    """Undo `dstack`. A number of sections must divide the size."""
    return _split_evenly("dsplit", input, indices_or_sections, 3, 2)


@public
def meshgrid(
    *tensors: Tensor | Sequence[Tensor], indexing: str | None = None
) -> tuple[Tensor, ...]:
    """Expand vectors to the coordinates of a grid. With "xy", the first two dimensions swap."""
    axes = _listed(tensors)
    if indexing is None:
        warn_at_user("torch.meshgrid: pass the indexing argument; 'ij' is assumed.", UserWarning)
    elif indexing not in ("ij", "xy"):
        raise RuntimeError(
            f'torch.meshgrid: indexing must be one of "xy" or "ij", but received: {indexing}'
        )
    if not axes:
        raise RuntimeError("meshgrid expects a non-empty TensorList")
    for axis in axes:
        if axis.ndim > 1:
            raise RuntimeError(
                "torch.meshgrid: Expected 0D or 1D tensor in the tensor list but got: "
                f"{list(axis.shape)}"
            )
        if axis.dtype is not axes[0].dtype:
            raise RuntimeError(
                f"meshgrid expects all tensors to have the same dtype, but got {axes[0].dtype} and "
                f"{axis.dtype}"
            )
    dims = list(range(len(axes)))
    if indexing == "xy":
        dims[:2] = reversed(dims[:2])
    shape = [axes[dim].numel() for dim in dims]
    ones = (1,) * len(axes)
    return tuple(
        axis.view(resized(ones, dim, axis.numel())).expand(shape) for axis, dim in zip(axes, dims)
    )


@public
def cartesian_prod(*tensors: Tensor) -> Tensor:
    """Return a row for each way to take one element from each vector."""
    for tensor in tensors:
        if tensor.ndim != 1:
            raise RuntimeError(f"Expect a 1D vector, but got shape {list(tensor.shape)}")
    if len(tensors) == 1:
        return tensors[0]
    return stack([grid.flatten() for grid in meshgrid(*tensors, indexing="ij")], 1)


@public
def combinations(input: Tensor, r: int = 2, with_replacement: bool = False) -> Tensor:
    """Return a row for each way to choose `r` elements of a vector."""
    if input.ndim != 1 or r < 0:
        raise RuntimeError(
            f"Expect a 1D vector and a non-negative r, but got shape {list(input.shape)} and {r}"
        )
    if r == 0:
        return input.new_empty(0)
    choose = itertools.combinations_with_replacement if with_replacement else itertools.combinations
    return input[
        input.new_tensor(list(choose(range(len(input)), r)), dtype=dtypes.int64).reshape(-1, r)
    ]
