"""Collectives in which each rank has something else for each other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glassgrad._core.tensor import Tensor
from glassgrad.distributed import _transport
from glassgrad.distributed._collectives import run
from glassgrad.distributed._groups import ProcessGroup, is_outside, resolve
from glassgrad.distributed._job import DistError, Steps, Work, finishing
from glassgrad.distributed._staging import describe, pack, room_for


def _all_to_all(
    members: ProcessGroup,
    outputs: Sequence[Tensor],
    inputs: Sequence[Tensor],
    expected: list[int],
    sent: list[int],
    async_op: bool,
) -> Work | None:
    """`expected` and `sent` count the elements from and for each rank."""
    if len({tensor.dtype for tensor in (*outputs, *inputs)}) > 1:
        found = ", ".join(map(describe, (*outputs, *inputs)))
        raise ValueError(f"Expected tensors of one dtype, but got {found}.")
    flat, result = pack(inputs), room_for(outputs)

    def steps() -> Steps:
        offered = np.empty(members.size(), np.int64)
        yield from finishing(members._comm.Ialltoall(np.array(sent, np.int64), offered))
        # All ranks must learn of a misfit, or some would wait for those that gave up.
        misfit = np.array([members._job.rank if offered.tolist() != expected else -1])
        yield from _transport.all_reduce(members, misfit, members._job.mpi.MAX)
        if misfit[0] >= 0:
            raise DistError(
                f"The ranks disagree: in all_to_all, rank {misfit[0]} expects other sizes than it "
                f"is sent. Rank {members._job.rank} expects {expected} elements and is sent "
                f"{offered.tolist()}."
            )
        outgoing = dict(enumerate(np.split(flat, np.cumsum(sent)[:-1])))
        incoming = dict(enumerate(np.split(result, np.cumsum(expected)[:-1])))
        yield from _transport.transfer(members, outgoing, incoming)

    return run(members, f"all_to_all({flat.dtype})", steps(), result, outputs, async_op)


def all_to_all(
    output_tensor_list: Sequence[Tensor],
    input_tensor_list: Sequence[Tensor],
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """Fill rank r's `output_tensor_list[s]` with rank s's `input_tensor_list[r]`."""
    if is_outside(group):
        return None
    members, sizes = resolve(group), []
    for tensors in (output_tensor_list, input_tensor_list):
        found = [describe(tensor) for tensor in tensors]
        if len(found) != members.size():
            raise ValueError(
                f"Expected a list of {members.size()} tensors, one for each rank, "
                f"but got [{', '.join(found)}]."
            )
        sizes.append([tensor.numel() for tensor in tensors])
    return _all_to_all(members, output_tensor_list, input_tensor_list, sizes[0], sizes[1], async_op)


def all_to_all_single(
    output: Tensor,
    input: Tensor,
    output_split_sizes: Sequence[int] | None = None,
    input_split_sizes: Sequence[int] | None = None,
    group: ProcessGroup | None = None,
    async_op: bool = False,
) -> Work | None:
    """`all_to_all` on the rows of two tensors, split equally or by the given numbers of rows."""
    if is_outside(group):
        return None
    members = resolve(group)
    expected = _split(output, output_split_sizes, members.size())
    sent = _split(input, input_split_sizes, members.size())
    return _all_to_all(members, [output], [input], expected, sent, async_op)


def _split(tensor: Tensor, sizes: Sequence[int] | None, count: int) -> list[int]:
    operand, total = describe(tensor), len(tensor)
    rows = [total // count] * count if sizes is None or not len(sizes) else list(map(int, sizes))
    if len(rows) != count or sum(rows) != total or min(rows) < 0:
        raise RuntimeError(
            f"Split sizes doesn't match total dim 0 size: the {total} rows of {operand} cannot be "
            f"split among {count} ranks as {rows}."
        )
    return [size * tensor.numel() // max(total, 1) for size in rows]
