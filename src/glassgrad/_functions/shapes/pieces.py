"""Ops that cut a tensor into several views. Each piece is an ordinary slice."""

from __future__ import annotations

import itertools
import operator
import weakref
from collections.abc import Iterator, Sequence
from typing import Any

from glassgrad._core.capacity import check_room
from glassgrad._core.layout import as_shape, wrap_dim
from glassgrad._core.modes import is_strict
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.views import make_pieces
from glassgrad._functions.guards import integers
from glassgrad._graph.views import (
    AS_PIECE,
    Hub,
    SplitBackward0,
    SplitWithSizesBackward0,
    UnbindBackward0,
    ViewNode,
)
from glassgrad._table.axes import at
from glassgrad._table.views import select, sliced

# The least that the objects of one view take.
_PIECE_BYTES = 256
_FEW = 1024  # pieces, for which there is surely room


def _as_pieces(whole: Tensor, pieces: list[Tensor], node_class: type[Hub]) -> tuple[Tensor, ...]:
    """Route the slices' gradients through one node, which users see as the `grad_fn` of each."""
    if whole._edge is None:
        return tuple(pieces)
    hub: Any = None
    for position, piece in enumerate(pieces):
        if isinstance(node := piece._edge, ViewNode) and node._edges[0] is not None:
            if hub is None:
                hub = node_class.over(node._edges[0], whole)
                hub._rank = node._rank + 0.4  # older than every slice
                hub._pieces, hub._outputs = [], []
            hub._pieces.append(node._steps)
            hub._outputs.append((weakref.ref(node), node._shape, node._dtype))
            node._edges, node._owner, node._output_nr = (hub,), hub, position
    return tuple(pieces)


def _cut(
    tensor: Tensor, sizes: Sequence[int], dim: int, node_class: type[Hub]
) -> tuple[Tensor, ...]:
    start, bounds = 0, []
    for size in sizes:
        bounds.append((dim, start, start := start + size, 1))
    return _as_pieces(tensor, make_pieces(sliced, tensor, bounds), node_class)


def _cut_evenly(tensor: Tensor, length: int, size: int, dim: int) -> tuple[Tensor, ...]:
    if length > _FEW * size:
        check_room((length // size,), _PIECE_BYTES)
    bounds = []
    for start in range(0, length - size, size):
        bounds.append((dim, start, start + size, 1))
    bounds.append((dim, len(bounds) * size, length, 1))
    return _as_pieces(tensor, make_pieces(sliced, tensor, bounds), SplitBackward0)


def _length(name: str, tensor: Tensor, dim: int) -> tuple[int, int]:
    if not (shape := tensor._sizes):
        raise RuntimeError(f"{name} expects at least a 1-dimensional tensor")
    dim = wrap_dim(dim, len(shape))
    return shape[dim], dim


@public(method=True)
def split_with_sizes(input: Tensor, split_sizes: Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Consecutive views along `dim`, of the given sizes."""
    (length, dim), sizes = _length("split", input, dim), as_shape((split_sizes,))
    if sum(sizes) != length or min(sizes, default=0) < 0:
        raise RuntimeError(
            f"split_with_sizes expects split_sizes to sum exactly to {length} (input tensor's size "
            f"at dimension {dim}) and have only non-negative entries, but got "
            f"split_sizes={list(sizes)}"
        )
    return _cut(input, sizes, dim, SplitWithSizesBackward0)


@public
def split(
    tensor: Tensor, split_size_or_sections: int | Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """Consecutive views along `dim`: of one size, the last perhaps smaller, or of those listed."""
    if isinstance(split_size_or_sections, Sequence):
        return split_with_sizes(tensor, split_size_or_sections, dim)
    (length, dim), size = _length("split", tensor, dim), operator.index(split_size_or_sections)
    if size < 0 or (size == 0 and length):
        raise RuntimeError(
            f"split_size must be positive for a dimension of size {length}, but got {size}"
        )
    return _cut_evenly(tensor, length, size or 1, dim)


@method(name="split")
def split_method(self: Tensor, split_size: int | Sequence[int], dim: int = 0) -> tuple[Tensor, ...]:
    """Consecutive views along `dim`: of one size, the last perhaps smaller, or of those listed."""
    return split(self, split_size, dim)


@public(method=True)
def chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """At most `chunks` consecutive views of equal size along `dim`, the last perhaps smaller."""
    length, dim = _length("chunk", input, dim)
    if chunks <= 0:
        raise RuntimeError(f"chunk expects `chunks` to be greater than 0, got: {chunks}")
    if length:
        return _cut_evenly(input, length, -(-length // operator.index(chunks)), dim)
    check_room((chunks,), _PIECE_BYTES)
    return split(input, [0] * chunks, dim)


def _unrestricted(pieces: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    for piece in pieces:
        if (view := piece._view) is not None and view.origin == AS_PIECE:
            view.origin, view.base_edge = None, view.base._edge
            if is_strict():  # There a version decides, and each piece counts its own.
                piece._storage = piece._storage.alias()
    return pieces


@public(method=True)
def unsafe_split_with_sizes(
    input: Tensor, split_sizes: Sequence[int], dim: int = 0
) -> tuple[Tensor, ...]:
    """`split_with_sizes`, whose pieces take writes in strict mode too."""
    return _unrestricted(split_with_sizes(input, split_sizes, dim))


@public(method=True)
def unsafe_split(input: Tensor, split_size: int, dim: int = 0) -> tuple[Tensor, ...]:
    """`split`, whose pieces take writes in strict mode too."""
    return _unrestricted(split(input, split_size, dim))


@public(method=True)
def unsafe_chunk(input: Tensor, chunks: int, dim: int = 0) -> tuple[Tensor, ...]:
    """`chunk`, whose pieces take writes in strict mode too."""
    return _unrestricted(chunk(input, chunks, dim))


@public(method=True)
def unbind(input: Tensor, dim: int = 0) -> tuple[Tensor, ...]:
    """A view of each slice along `dim`."""
    sizes = input._sizes
    if type(dim) is int and 0 <= dim < len(sizes):
        length = sizes[dim]
    else:
        length, dim = input.size(dim), wrap_dim(dim, len(sizes))
    if length > _FEW:
        check_room((length,), _PIECE_BYTES)
    places = [*zip(itertools.repeat(dim), range(length))]
    return _as_pieces(input, make_pieces(select, input, places), UnbindBackward0)


@method
def __iter__(self: Tensor) -> Iterator[Tensor]:
    if not self.ndim:
        raise TypeError("iteration over a 0-d tensor")
    return iter(unbind(self))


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
        check_room((sections,), _PIECE_BYTES)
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
