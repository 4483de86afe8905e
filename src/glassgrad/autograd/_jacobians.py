"""The pieces from which Jacobians are built, one row or column at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from glassgrad import _ops as gg
from glassgrad._core.tensor import Tensor
from glassgrad._engine import grad


def pull_back(
    outputs: Sequence[Tensor | None],
    inputs: Sequence[Tensor | None],
    vectors: Sequence[Tensor | None],
    create_graph: bool,
    retain_graph: bool = True,
) -> tuple[Tensor | None, ...]:
    """Like `grad`, but outputs and inputs may be None or constant, and the graph is kept."""
    live = [(y, v) for y, v in zip(outputs, vectors) if y is not None and y.requires_grad]
    wanted = {i: x for i, x in enumerate(inputs) if x is not None and x.requires_grad}
    found: dict[int, Tensor | None] = {}
    if live and wanted:
        ends, seeds = zip(*live)
        grads = grad(
            ends, list(wanted.values()), seeds, retain_graph, create_graph, allow_unused=True
        )
        found = dict(zip(wanted, grads))
    return tuple(found.get(index) for index in range(len(inputs)))


def unit_vectors(like: Tensor) -> Iterator[Tensor]:
    """For each element in turn, a tensor of zeros with a one there."""
    for index in range(like.numel()):
        flat = gg.zeros(like.numel(), dtype=like.dtype, device=like.device)
        flat[index] = 1
        yield flat.view(like.shape)


def assemble(slices: list[Tensor], dim: int, shape: Sequence[int], like: Tensor) -> Tensor:
    """Stack rows (`dim` 0) or columns (`dim` -1) into a block; `like` types an empty one."""
    if not slices:
        return gg.zeros(tuple(shape), dtype=like.dtype, device=like.device)
    return gg.stack(slices, dim).reshape(tuple(shape))
