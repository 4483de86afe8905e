"""The pieces from which Jacobians are built."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from glassgrad import _api as gg
from glassgrad._core.capacity import check_room
from glassgrad._core.tensor import Tensor
from glassgrad._graph.op import upward

if TYPE_CHECKING:
    from glassgrad._transforms.batching.mapping import Column, Mapped

# More unit vectors than have this many elements together are taken in chunks.
_MOST_IN_BASIS = 2**24


def check_jacobian_fits(outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
    """Refuse a Jacobian that cannot fit, before its rows fill the memory one by one."""
    shape = sum(y.numel() for y in outputs), sum(x.numel() for x in inputs if x.is_cpu)
    check_room(shape, min((x.itemsize for x in inputs), default=0))


def map_rows(function: Callable[[list[Any]], Any], seeds: Sequence[Tensor]) -> list[Any]:
    """The results of a backward pass for each row of `seeds`, stacked. A None stays None."""
    _, columns = map_slices(function, seeds, [0] * len(seeds), "same")
    return [None if each.first is None else each.stacked(len(seeds[0])) for each in columns]


upward.map_rows = map_rows


def map_slices(*args: Any) -> Mapped:
    """Batching loads at its first use."""
    from glassgrad._transforms.batching import mapping

    return mapping.map_slices(*args)


def map_unit_vectors(
    function: Callable[[list[Tensor]], Any],
    likes: Sequence[Tensor],
    randomness: str = "same",
    chunk_size: int | None = None,
) -> Mapped:
    """Map over the elements of `likes`. `function` gets tensors like them, with a one there."""
    sizes = [like.numel() for like in likes]
    places = gg.arange(sum(sizes), device=likes[0].device)
    own_places = (
        [part.view(like.shape) for part, like in zip(places.split(sizes), likes, strict=True)]
        if len(likes) > 1
        else [places.view(likes[0].shape)]
    )

    def on_place(given: list[Tensor]) -> Any:
        return function([(given[0] == own).to(like) for own, like in zip(own_places, likes)])

    most = max(_MOST_IN_BASIS // max(len(places), 1), 1)
    return map_slices(on_place, [places], [0], randomness, min(chunk_size or most, most))


def reverse_blocks(
    pull: Callable[[Tensor], Sequence[Tensor]],
    output: Tensor,
    inputs: Sequence[Tensor],
    chunk_size: int | None = None,
) -> list[Tensor]:
    """The Jacobian by each input, where `pull` takes a vector back from `output` to them all."""
    check_jacobian_fits([output], inputs)
    if not output.numel():
        return [assemble([], 0, output.shape + x.shape, x) for x in inputs]
    if output.numel() == 1:  # as in a Hessian: there is nothing to batch
        rows = pull(gg.ones(output.shape, dtype=output.dtype, device=output.device))
        copies = [row.clone(memory_format=gg.contiguous_format) for row in rows]
        return [row.view(output.shape + row.shape) if output.ndim else row for row in copies]
    _, columns = map_unit_vectors(lambda seeds: pull(seeds[0]), [output], "same", chunk_size)
    return [
        column.stacked(output.numel()).reshape(output.shape + x.shape)
        for column, x in zip(columns, inputs)
    ]


def forward_blocks(column: Column, inputs: Sequence[Tensor]) -> list[Tensor]:
    """The Jacobian of one output by each input, from its tangents for their unit vectors."""
    sizes, shape = [x.numel() for x in inputs], column.first.shape
    parts = column.stacked(sum(sizes)).movedim(0, -1)
    starts = itertools.accumulate(sizes, initial=0)
    return [
        parts.narrow(-1, start, size).contiguous().view(shape + x.shape)
        for start, size, x in zip(starts, sizes, inputs)
    ]


def assemble(slices: list[Tensor], dim: int, shape: Sequence[int], like: Tensor) -> Tensor:
    """Stack rows (`dim` 0) or columns (`dim` -1) into a block; `like` types an empty one."""
    if not slices:
        return gg.zeros(tuple(shape), dtype=like.dtype, device=like.device)
    return gg.stack(slices, dim).reshape(tuple(shape))
