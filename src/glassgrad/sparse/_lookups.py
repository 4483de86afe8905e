"""Lookups in a dense tensor that give it a sparse gradient."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._table.generated.embedding import embedding_rows, occurrences
from glassgrad.sparse._entries import assemble, linked, without_history
from glassgrad.sparse._pattern import Pattern


def embedding(
    weight: Tensor, indices: Tensor, padding_idx: int, scale_grad_by_freq: bool
) -> Tensor:
    rows = embedding_rows(without_history(weight), indices)
    used, (count, width) = indices.to(weight.device, gg.int64, copy=True).flatten(), weight.shape

    def pull(grad: Tensor) -> Tensor:
        index, values = used, grad.to_dense().reshape(len(used), width)
        if scale_grad_by_freq:
            values = values / occurrences(index)[:, None]
        if padding_idx >= 0:
            kept = index != padding_idx
            index, values = index[kept], values[kept]
        return assemble(Pattern(index[None], (count,)), values.contiguous())

    return linked("EmbeddingBackward0", rows, weight, pull)


def gather(input: Tensor, dim: int, index: Tensor) -> Tensor:
    result, shape = without_history(input).gather(dim, index), input.shape
    places = gg.ones_like(index, dtype=gg.bool).nonzero().t().contiguous()
    if not input.ndim or not index.ndim:
        places = index.new_zeros((input.ndim, index.numel()), dtype=gg.int64)
    if input.ndim:
        places[dim] = index.flatten()
    pattern = Pattern(places, shape)
    return linked(
        "GatherBackward0", result, input, lambda grad: assemble(pattern, grad.to_dense().flatten())
    )
