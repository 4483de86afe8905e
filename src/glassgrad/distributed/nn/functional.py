"""Collectives that return their results, and that autograd records.

The gradient is that of the sum of all ranks' losses. Backward is a collective too, so every rank
must run it through the result.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from glassgrad import _api as gg
from glassgrad import distributed as dist
from glassgrad._core.tensor import Tensor
from glassgrad.autograd import Function
from glassgrad.distributed import ProcessGroup, ReduceOp
from glassgrad.distributed._groups import resolve

__all__ = [
    "all_gather",
    "all_reduce",
    "all_to_all",
    "all_to_all_single",
    "broadcast",
    "gather",
    "reduce",
    "reduce_scatter",
    "scatter",
]

Tensors: TypeAlias = tuple[Tensor, ...]
Move: TypeAlias = Callable[..., Sequence[Tensor]]


class Collective(Function):
    """A linear map of all ranks' tensors. Its backward is its transpose, to any order."""

    @staticmethod
    def forward(ctx: Any, move: Move, transpose: Move, *tensors: Tensor) -> Tensors:
        ctx.moves = transpose, move
        return tuple(move(*tensors))

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        return None, None, *Collective.apply(*ctx.moves, *grads)


def _record(move: Move, transpose: Move, *tensors: Tensor) -> Tensors:
    return tuple(Collective.apply(move, transpose, *tensors))


class _Moves:
    """The linear maps of a group, about the global rank `root`. What gets nothing is zero."""

    def __init__(self, group: ProcessGroup | None, root: int = 0) -> None:
        self.group, self.root = resolve(group), root
        self.is_root = dist.get_rank() == root

    def _parts(self, like: Tensor) -> list[Tensor]:
        return [gg.zeros_like(like) for _ in range(self.group.size())]

    def all_reduce(self, tensor: Tensor) -> list[Tensor]:
        dist.all_reduce(result := tensor.clone(), group=self.group)
        return [result]

    def broadcast(self, tensor: Tensor) -> list[Tensor]:
        dist.broadcast(result := tensor.clone(), self.root, self.group)
        return [result]

    def reduce(self, tensor: Tensor) -> list[Tensor]:
        dist.reduce(result := tensor.clone(), self.root, group=self.group)
        return [result if self.is_root else result.zero_()]

    def gather(self, tensor: Tensor) -> list[Tensor]:
        dist.gather(tensor, parts := self._parts(tensor), self.root, self.group)
        return parts

    def scatter(self, *parts: Tensor) -> list[Tensor]:
        dist.scatter(result := gg.empty_like(parts[0]), parts, self.root, self.group)
        return [result]

    def all_gather(self, tensor: Tensor) -> list[Tensor]:
        dist.all_gather(parts := self._parts(tensor), tensor, self.group)
        return parts

    def reduce_scatter(self, *parts: Tensor) -> list[Tensor]:
        dist.reduce_scatter(result := gg.empty_like(parts[0]), parts, group=self.group)
        return [result]


def _combine(parts: Tensors, op: ReduceOp) -> Tensor:
    """A reduction that is not linear needs every rank's value for its gradient."""
    reductions = {ReduceOp.MAX: "amax", ReduceOp.MIN: "amin", ReduceOp.PRODUCT: "prod"}
    if op not in reductions:
        raise ValueError(f"{op!r} has no gradient. Use the function of torch.distributed.")
    combined: Tensor = getattr(gg.stack(parts), reductions[op])(0)
    return combined.to(parts[0].dtype)


def _is_linear(op: ReduceOp) -> bool:
    return op in (ReduceOp.SUM, ReduceOp.AVG)


def _scaled(totals: Tensors, op: ReduceOp, moves: _Moves) -> Tensor:
    return totals[0] / moves.group.size() if op is ReduceOp.AVG else totals[0]


def _filling(output: Tensor, result: Tensor) -> Tensor:
    output.data.copy_(result.detach().reshape(output.shape))
    return result.reshape(output.shape)


def all_reduce(
    tensor: Tensor, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None
) -> Tensor:
    """The ranks' tensors combined by `op`."""
    if not _is_linear(op):
        return _combine(all_gather(tensor, group), op)
    moves = _Moves(group)
    return _scaled(_record(moves.all_reduce, moves.all_reduce, tensor), op, moves)


def reduce(
    tensor: Tensor, dst: int, op: ReduceOp = ReduceOp.SUM, group: ProcessGroup | None = None
) -> Tensor:
    """The ranks' tensors combined by `op` on rank `dst`, and zeros elsewhere."""
    if not _is_linear(op):
        return _combine(gather(tensor, dst, group), op)
    moves = _Moves(group, dst)
    return _scaled(_record(moves.reduce, moves.broadcast, tensor), op, moves)


def broadcast(tensor: Tensor, src: int, group: ProcessGroup | None = None) -> Tensor:
    """Rank `src`'s tensor."""
    moves = _Moves(group, src)
    return _record(moves.broadcast, moves.reduce, tensor)[0]


def gather(tensor: Tensor, dst: int = 0, group: ProcessGroup | None = None) -> Tensors:
    """Every rank's tensor on rank `dst`, and zeros elsewhere."""
    moves = _Moves(group, dst)
    return _record(moves.gather, moves.scatter, tensor)


def scatter(tensors: Sequence[Tensor], src: int = 0, group: ProcessGroup | None = None) -> Tensor:
    """On rank r, `tensors[r]` of rank `src`. The other ranks' tensors only give the shape."""
    moves = _Moves(group, src)
    return _record(moves.scatter, moves.gather, *tensors)[0]


def all_gather(tensor: Tensor, group: ProcessGroup | None = None) -> Tensors:
    """Every rank's tensor."""
    moves = _Moves(group)
    return _record(moves.all_gather, moves.reduce_scatter, tensor)


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
) -> Tensor:
    """On rank r, every rank's `input_list[r]` combined by `op`. `output` gets the values too."""
    if not _is_linear(op):
        parts = all_to_all([gg.empty_like(output) for _ in input_list], input_list, group)
        return _filling(output, _combine(parts, op))
    moves = _Moves(group)
    totals = _record(moves.reduce_scatter, moves.all_gather, *input_list)
    return _filling(output, _scaled(totals, op, moves))


def all_to_all(
    output_tensor_list: Sequence[Tensor],
    input_tensor_list: Sequence[Tensor],
    group: ProcessGroup | None = None,
) -> Tensors:
    """On rank r, every rank's `input_tensor_list[r]`. The outputs get the values too."""

    def into(like: Sequence[Tensor]) -> Move:
        shapes = [tensor.shape for tensor in like]

        def move(*parts: Tensor) -> list[Tensor]:
            dist.all_to_all(results := [parts[0].new_empty(s) for s in shapes], parts, group)
            return results

        return move

    results = _record(into(output_tensor_list), into(input_tensor_list), *input_tensor_list)
    return tuple(map(_filling, output_tensor_list, results))


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: ProcessGroup | None = None,
) -> Tensor:
    """`all_to_all` on the rows of two tensors. `output` gets the values too."""

    def into(shape: Sequence[int], *splits: Any) -> Move:
        def move(rows: Tensor) -> list[Tensor]:
            result = rows.new_empty(shape)
            dist.all_to_all_single(result, rows, splits[0], splits[1], group)
            return [result]

        return move

    there = into(output.shape, output_split_sizes, input_split_sizes)
    back = into(input.shape, input_split_sizes, output_split_sizes)
    return _filling(output, _record(there, back, input)[0])
