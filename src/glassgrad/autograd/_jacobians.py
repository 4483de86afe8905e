"""The pieces from which Jacobians are built, one row or column at a time."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from glassgrad import _api as gg
from glassgrad._core.capacity import check_room
from glassgrad._core.tensor import Tensor


def check_jacobian_fits(outputs: Sequence[Tensor], inputs: Sequence[Tensor]) -> None:
    """Refuse a Jacobian that cannot fit, before its rows fill the memory one by one."""
    shape = sum(y.numel() for y in outputs), sum(x.numel() for x in inputs if x.is_cpu)
    check_room(shape, min((x.itemsize for x in inputs), default=0))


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
