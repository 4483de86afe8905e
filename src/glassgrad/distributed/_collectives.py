"""Operations in which every rank of a group takes part.

Each returns a `Work` with `async_op=True`, and None otherwise or on a rank outside the group.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import timedelta

import numpy as np

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad.distributed import _transport
from glassgrad.distributed._groups import ProcessGroup, is_outside, position, resolve
from glassgrad.distributed._job import Steps, Work
from glassgrad.distributed._reductions import ReduceOp, Reduction
from glassgrad.distributed._staging import describe, pack, room_for, unpack
from glassgrad.distributed._unrecorded import watch_gathered, watch_overwritten


def run(
    members: ProcessGroup,
    description: str,
    filling: Steps,
    result: Array,
    outputs: Sequence[Tensor],
    async_op: bool,
    read: Callable[[Array], Array] = np.asarray,
) -> Work | None:
    """Take the steps that fill `result`, and then write what `read` makes of it into `outputs`."""
    # The program may change its list before an asynchronous operation ends.
    outputs = tuple(outputs)

    def steps() -> Steps:
        yield from filling
        if outputs:
            unpack(read(result), outputs)

    if members.size() > 1:
        watch_overwritten(description, outputs)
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
    terms = Reduction(members, op, [tensor])
    steps = _transport.all_reduce(members, terms.flat, terms.mpi_op)
    description = f"all_reduce({operand}, {op.name})"
    return run(members, description, steps, terms.flat, [tensor], async_op, terms.values)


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
    terms = Reduction(members, op, [tensor])
    result = np.empty_like(terms.flat)
    steps = _transport.reduce(members, terms.flat, result, terms.mpi_op, root)
    outputs = [tensor] if members.rank() == root else []
    description = f"reduce({operand}, {op.name}, dst={root})"
    return run(members, description, steps, result, outputs, async_op, terms.values)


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
    """Broadcast tensors of one dtype together."""
    flat, outputs = (pack(tensors), ()) if members.rank() == root else (room_for(tensors), tensors)
    steps = _transport.broadcast(members, flat, root)
    return run(members, description, steps, flat, outputs, async_op)


def _all_gather(
    members: ProcessGroup, outputs: Sequence[Tensor], tensor: Tensor, async_op: bool
) -> Work | None:
    flat, result = pack([tensor]), room_for(outputs)
    steps = _transport.all_gather(members, flat, result, [flat.nbytes] * members.size())
    if members.size() > 1:
        watch_gathered("all_gather()", tensor, outputs)
    return run(members, f"all_gather({describe(tensor)})", steps, result, outputs, async_op)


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
    result = room_for(outputs or [tensor])
    incoming = dict(enumerate(np.split(result, len(outputs)))) if outputs else {}
    steps = _transport.transfer(members, {root: pack([tensor])}, incoming)
    if members.size() > 1:
        watch_gathered("gather()", tensor, outputs)
    return run(members, f"gather({operand}, dst={root})", steps, result, outputs, async_op)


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
    outgoing, result = {}, room_for([tensor])
    if members.rank() == root:
        parts = _check_parts(scatter_list, tensor, members.size())
        outgoing = {rank: pack([part]) for rank, part in enumerate(parts)}
    steps = _transport.transfer(members, outgoing, {root: result})
    return run(members, f"scatter({operand}, src={root})", steps, result, [tensor], async_op)


def _reduce_scatter(
    members: ProcessGroup, output: Tensor, inputs: Sequence[Tensor], op: ReduceOp, async_op: bool
) -> Work | None:
    terms = Reduction(members, op, inputs)
    result = np.empty(output.numel(), terms.flat.dtype)
    steps = _transport.reduce_scatter(members, terms.flat, result, terms.mpi_op)
    description = f"reduce_scatter({describe(output)}, {op.name})"
    return run(members, description, steps, result, [output], async_op, terms.values)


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
