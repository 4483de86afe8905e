"""Flat arrays between ranks. MPI 3 counts in 32 bits, so a long one travels in pieces."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from glassgrad._core.types import Array
from glassgrad.distributed._groups import ProcessGroup
from glassgrad.distributed._job import Steps, finishing

PIECE_BYTES = 2**30


def pieces(flat: Array) -> list[Array]:
    """Views that cover `flat`. The last is the only one that is not full, and may be empty."""
    step = PIECE_BYTES // flat.itemsize
    return [flat[start : start + step] for start in range(0, flat.size + 1, step)]


def byte_pieces(flat: Array) -> list[Array]:
    return pieces(flat.view(np.uint8))


def finishing_all(requests: Iterable[Any]) -> Steps:
    for request in requests:
        yield from finishing(request)


def broadcast(members: ProcessGroup, flat: Array, root: int) -> Steps:
    yield from finishing_all(members._comm.Ibcast(piece, root) for piece in byte_pieces(flat))


def all_reduce(members: ProcessGroup, flat: Array, op: Any) -> Steps:
    for piece in pieces(flat):
        yield from finishing(members._comm.Iallreduce(members._job.mpi.IN_PLACE, piece, op))


def reduce(members: ProcessGroup, flat: Array, result: Array, op: Any, root: int) -> Steps:
    for piece, total in zip(pieces(flat), pieces(result)):
        yield from finishing(members._comm.Ireduce(piece, total, op, root))


def reduce_scatter(members: ProcessGroup, flat: Array, result: Array, op: Any) -> Steps:
    if flat.nbytes < PIECE_BYTES:
        yield from finishing(members._comm.Ireduce_scatter_block(flat, result, op))
    else:
        for root, part in enumerate(np.split(flat, members.size())):
            yield from reduce(members, part, result, op, root)


def all_gather(members: ProcessGroup, flat: Array, result: Array, sizes: list[int]) -> Steps:
    """Fill `result` with the ranks' arrays, which have `sizes` bytes."""
    flat, result = flat.view(np.uint8), result.view(np.uint8)
    if result.size < PIECE_BYTES:
        yield from finishing(members._comm.Iallgatherv(flat, (result, sizes)))
    else:
        parts = np.split(result, np.cumsum(sizes)[:-1])
        parts[members.rank()][:] = flat
        for root, part in enumerate(parts):
            yield from broadcast(members, part, root)


def transfer(
    members: ProcessGroup, outgoing: Mapping[int, Array], incoming: Mapping[int, Array]
) -> Steps:
    """Send each array of `outgoing` to its rank, and fill each of `incoming` from its rank."""
    comm, tag = members._comm, members._job.reserved_tag
    yield from finishing_all(
        [
            post(piece, peer, tag)
            for post, arrays in ((comm.Irecv, incoming), (comm.Isend, outgoing))
            for peer, flat in arrays.items()
            for piece in byte_pieces(flat)
        ]
    )
