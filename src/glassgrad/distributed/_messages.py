"""Tensors sent from one rank to another."""

from __future__ import annotations

import numpy as np

from glassgrad._core.tensor import Tensor
from glassgrad.distributed import _transport
from glassgrad.distributed._groups import ProcessGroup, is_outside, position, resolve
from glassgrad.distributed._job import DistError, Ledger, Steps, Work
from glassgrad.distributed._staging import describe, pack, unpack
from glassgrad.distributed._unrecorded import watch_overwritten


def _entry(event: str, members: ProcessGroup, peer: int, tag: int) -> tuple[str, int, int, int]:
    return event, members._number, peer, tag


def isend(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> Work | None:
    """Start sending a copy of `tensor` to rank `dst`."""
    if is_outside(group):
        return None
    members, operand = resolve(group), describe(tensor)
    job, target = members._job, position(members, "dst", dst, group_dst)
    peer, flat = members._ranks[target], pack([tensor])
    requests = [members._comm.Isend(piece, target, tag) for piece in _transport.byte_pieces(flat)]
    job.ledger[_entry("sent", members, peer, tag)] += 1
    count = job.ledger[_entry("sent", members, peer, tag)]

    def absent(ledgers: dict[int, Ledger]) -> list[int]:
        received = _entry("received", members, job.rank, tag)
        return [peer] if peer in ledgers and ledgers[peer][received] < count else []

    name = f"send({operand}, dst={peer})"
    work = Work(job, name, _transport.finishing_all(requests), absent, members._timeout)
    return job.start(work, lane=work)


def send(
    tensor: Tensor,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_dst: int | None = None,
) -> None:
    """Send `tensor` to rank `dst`."""
    if work := isend(tensor, dst, group, tag, group_dst):
        work.wait()


def _receive(
    tensor: Tensor, src: int | None, members: ProcessGroup, tag: int, group_src: int | None
) -> tuple[Work, list[int]]:
    """Start a receive. The list holds the possible senders, and in the end the real one."""
    job, operand = members._job, describe(tensor)
    if src is None and group_src is None:
        source = job.mpi.ANY_SOURCE
        senders = [rank for rank in members._ranks if rank != job.rank]
    else:
        source = position(members, "src", src, group_src)
        senders = [members._ranks[source]]
    status = job.mpi.Status()
    matched = False

    def steps() -> Steps:
        nonlocal matched
        while not (message := members._comm.Improbe(source, tag, status)):
            yield False
        matched = True
        senders[:] = [members._ranks[status.source]]
        job.ledger[_entry("received", members, senders[0], tag)] += 1
        # A full piece means that another has been sent.
        messages, size = [message], status.count
        while status.count == _transport.PIECE_BYTES:
            messages.append(members._comm.Mprobe(status.source, tag, status))
            size += status.count
        flat = np.empty(size, np.uint8)
        pairs = zip(messages, _transport.pieces(flat))
        yield from _transport.finishing_all([part.Irecv(piece) for part, piece in pairs])
        if flat.size != tensor.nbytes:
            raise DistError(
                f"rank {senders[0]} sent {flat.size} bytes, but rank {job.rank} expected "
                f"{operand}, which is {tensor.nbytes}."
            )
        unpack(flat.view(tensor.dtype._numpy), [tensor])

    def absent(ledgers: dict[int, Ledger]) -> list[int]:
        sent = _entry("sent", members, job.rank, tag)
        hopeless = not matched and all(
            peer in ledgers
            and ledgers[peer][sent] <= job.ledger[_entry("received", members, peer, tag)]
            for peer in senders
        )
        return senders if hopeless else []

    watch_overwritten("recv()", [tensor])
    work = Work(job, f"recv({operand})", steps(), absent, members._timeout)
    return job.start(work, lane=_entry("received", members, source, tag)), senders


def irecv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> Work | None:
    """Start filling `tensor` from rank `src`, or from whichever rank sends first."""
    return None if is_outside(group) else _receive(tensor, src, resolve(group), tag, group_src)[0]


def recv(
    tensor: Tensor,
    src: int | None = None,
    group: ProcessGroup | None = None,
    tag: int = 0,
    group_src: int | None = None,
) -> int:
    """Fill `tensor` from rank `src`, or from whichever rank sends first, and return that rank."""
    if is_outside(group):
        return -1
    work, senders = _receive(tensor, src, resolve(group), tag, group_src)
    work.wait()
    return senders[0]
