"""Operations in which every rank of a group takes part.

Each returns a `Work` with `async_op=True`, and None otherwise or on a rank outside the group.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad.distributed._groups import ProcessGroup, is_outside, position, resolve
from glassgrad.distributed._job import Steps, Work, finishing
from glassgrad.distributed._staging import describe, pack, raw, reducible, room_for, unpack


class ReduceOp(enum.Enum):
    """How a reduction combines the ranks' values."""

    SUM = enum.auto()
    AVG = enum.auto()
    PRODUCT = enum.auto()
    MIN = enum.auto()
    MAX = enum.auto()
    BAND = enum.auto()
    BOR = enum.auto()
    BXOR = enum.auto()


ReduceOp.RedOpType = ReduceOp  # type: ignore[attr-defined]  # PyTorch's name for the members' class

# MPI's names for each reduction, on numbers and on booleans.
_MPI_OPS = {
    ReduceOp.SUM: ("SUM", "LOR"),
    ReduceOp.AVG: ("SUM", "LOR"),
    ReduceOp.PRODUCT: ("PROD", "LAND"),
    ReduceOp.MIN: ("MIN", "LAND"),
    ReduceOp.MAX: ("MAX", "LOR"),
    ReduceOp.BAND: ("BAND", "LAND"),
    ReduceOp.BOR: ("BOR", "LOR"),
    ReduceOp.BXOR: ("BXOR", "LXOR"),
}


def _mpi_op(members: ProcessGroup, op: ReduceOp, tensor: Tensor) -> Any:
    if not isinstance(op, ReduceOp):
        raise TypeError(f"Expected op to be a ReduceOp, but got {op!r}.")
    kind = reducible(tensor.dtype).kind
    kinds = {"SUM": "biufc", "AVG": "fc"}.get(op.name, "biu" if op.name[0] == "B" else "biuf")
    if kind not in kinds:
        raise ValueError(f"Cannot use ReduceOp.{op.name} with {tensor.dtype}.")
    return getattr(members._job.mpi, _MPI_OPS[op][kind == "b"])


def _run(
    members: ProcessGroup,
    description: str,
    post: Callable[[], Any],
    result: Array,
    outputs: Sequence[Tensor],
    async_op: bool,
    op: ReduceOp | None = None,
) -> Work | None:
    """Post an MPI request that fills `result`, and then write that into `outputs`."""

    def steps() -> Steps:
        yield from finishing(post())
        unpack(result / members.size() if op is ReduceOp.AVG else result, outputs)

    work = members._start(description, steps())
    if async_op:
        return work
    work.wait()
    return None


def _check_parts(parts: Sequence[Tensor] | None, like: Tensor, count: int) -> Sequence[Tensor]:
    """Check that `parts` is `count` tensors, each with the size and dtype of `like`."""
    found = [describe(part) for part in parts or ()]
    if parts is None or found != [describe(like)] * count:
        raise ValueError(
            f"Expected a list of {count} tensors of {describe(like)}, one for each rank, "
            f"but got [{', '.join(found)}]."
        )
    return parts


def _check_whole(whole: Tensor, part: Tensor, count: int) -> None:
    found, each = describe(whole), describe(part)
    if whole.dtype != part.dtype or whole.numel() != count * part.numel():
        raise ValueError(f"Expected a tensor that holds {count} times {each}, but got {found}.")


def all_reduce(
    tensor: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Replace `tensor`, on every rank, with the ranks' values combined by `op`."""
    if is_outside(group):
        return None
    members, operand = resolve(group), describe(tensor)
    combine = _mpi_op(members, op, tensor)
    flat = pack([tensor], reducible(tensor.dtype))

    def post() -> Any:
        return members._comm.Iallreduce(members._job.mpi.IN_PLACE, flat, combine)

    return _run(members, f"all_reduce({operand}, {op.name})", post, flat, [tensor], async_op, op)


def reduce(
    tensor: Tensor,
    dst: int | None = None,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Replace `tensor` on rank `dst` with the ranks' values combined by `op`."""
    if is_outside(group):
        return None
    members, operand = resolve(group), describe(tensor)
    root = position(members, "dst", dst, group_dst)
    combine = _mpi_op(members, op, tensor)
    flat = pack([tensor], reducible(tensor.dtype))
    result = np.zeros_like(flat)

    def post() -> Any:
        return members._comm.Ireduce(flat, result, combine, root)

    outputs = [tensor] if members.rank() == root else []
    description = f"reduce({operand}, {op.name}, dst={root})"
    return _run(members, description, post, result, outputs, async_op, op)


def broadcast(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Copy rank `src`'s `tensor` into that of every other rank."""
    if is_outside(group):
        return None
    members = resolve(group)
    root = position(members, "src", src, group_src)
    description = f"broadcast({describe(tensor)}, src={root})"
    return broadcast_together(members, description, [tensor], root, async_op)


def broadcast_together(
    members: ProcessGroup, description: str, tensors: Sequence[Tensor], root: int, async_op: bool
) -> Work | None:
    """Broadcast tensors of one dtype as a single message."""
    flat, outputs = (pack(tensors), ()) if members.rank() == root else (room_for(tensors), tensors)

    def post() -> Any:
        return members._comm.Ibcast(raw(flat), root)

    return _run(members, description, post, flat, outputs, async_op)


def _all_gather(
    members: ProcessGroup, outputs: Sequence[Tensor], tensor: Tensor, async_op: bool
) -> Work | None:
    flat, result = pack([tensor]), room_for(outputs)

    def post() -> Any:
        return members._comm.Iallgather(raw(flat), raw(result))

    return _run(members, f"all_gather({describe(tensor)})", post, result, outputs, async_op)


def all_gather(
    tensor_list: Sequence[Tensor],
    tensor: Tensor,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Fill `tensor_list[r]`, on every rank, with rank r's `tensor`."""
    if is_outside(group):
        return None
    members = resolve(group)
    return _all_gather(members, _check_parts(tensor_list, tensor, members.size()), tensor, async_op)


def all_gather_into_tensor(
    output_tensor: Tensor,
    input_tensor: Tensor,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Fill `output_tensor`, on every rank, with the ranks' inputs one after another."""
    if is_outside(group):
        return None
    members = resolve(group)
    _check_whole(output_tensor, input_tensor, members.size())
    return _all_gather(members, [output_tensor], input_tensor, async_op)


def gather(
    tensor: Tensor,
    gather_list: Sequence[Tensor] | None = None,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_dst: int | None = None,
) -> Work | None:
    """Fill `gather_list[r]` on rank `dst` (by default 0) with rank r's `tensor`."""
    if is_outside(group):
        return None
    members, operand = resolve(group), describe(tensor)
    root = position(members, "dst", 0 if dst is None and group_dst is None else dst, group_dst)
    outputs = _check_parts(gather_list, tensor, members.size()) if members.rank() == root else ()
    flat, result = pack([tensor]), room_for(outputs or [tensor])

    def post() -> Any:
        return members._comm.Igather(raw(flat), raw(result), root)

    return _run(members, f"gather({operand}, dst={root})", post, result, outputs, async_op)


def scatter(
    tensor: Tensor,
    scatter_list: Sequence[Tensor] | None = None,
    src: int | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
    group_src: int | None = None,
) -> Work | None:
    """Fill rank r's `tensor` with `scatter_list[r]` of rank `src` (by default 0)."""
    if is_outside(group):
        return None
    members, operand = resolve(group), describe(tensor)
    root = position(members, "src", 0 if src is None and group_src is None else src, group_src)
    parts, result = None, room_for([tensor])
    if members.rank() == root:
        parts = raw(pack(_check_parts(scatter_list, tensor, members.size())))

    def post() -> Any:
        return members._comm.Iscatter(parts, raw(result), root)

    return _run(members, f"scatter({operand}, src={root})", post, result, [tensor], async_op)


def _reduce_scatter(
    members: ProcessGroup, output: Tensor, inputs: Sequence[Tensor], op: ReduceOp, async_op: bool
) -> Work | None:
    combine = _mpi_op(members, op, output)
    flat = pack(inputs, reducible(output.dtype))
    result = np.empty(output.numel(), flat.dtype)

    def post() -> Any:
        return members._comm.Ireduce_scatter_block(flat, result, combine)

    description = f"reduce_scatter({describe(output)}, {op.name})"
    return _run(members, description, post, result, [output], async_op, op)


def reduce_scatter(
    output: Tensor,
    input_list: Sequence[Tensor],
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Fill rank r's `output` with every rank's `input_list[r]`, combined by `op`."""
    if is_outside(group):
        return None
    members = resolve(group)
    inputs = _check_parts(input_list, output, members.size())
    return _reduce_scatter(members, output, inputs, op, async_op)


def reduce_scatter_tensor(
    output: Tensor,
    input: Tensor,
    op: ReduceOp = ReduceOp.SUM,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Fill rank r's `output` with part r of every rank's `input`, combined by `op`."""
    if is_outside(group):
        return None
    members = resolve(group)
    _check_whole(input, output, members.size())
    return _reduce_scatter(members, output, [input], op, async_op)


def barrier(
    group: ProcessGroup | None = None,
    async_op: bool = False,
    device_ids: Sequence[int] | None = None,
    timeout: timedelta | None = None,
) -> Work | None:
    """Wait until every rank has got here."""
    if is_outside(group):
        return None
    # Agreeing on the call already takes every rank.
    work = resolve(group)._start("barrier()", iter(()))
    work._timeout = timeout or work._timeout
    if async_op:
        return work
    work.wait()
    return None
