"""Collectives on Python objects. They travel as pickles, so ranks must trust each other."""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np

from glassgrad.distributed import _transport
from glassgrad.distributed._groups import ProcessGroup, is_outside, position, resolve
from glassgrad.distributed._job import Steps, finishing


def exchange(members: ProcessGroup, description: str, value: object) -> list[Any]:
    """Every rank's `value`, in rank order."""
    mine = np.frombuffer(pickle.dumps(value), np.uint8)
    parts: list[Any] = []

    def steps() -> Steps:
        sizes = np.full(members.size(), mine.size)
        yield from finishing(members._comm.Iallgather(members._job.mpi.IN_PLACE, sizes))
        everyone = np.empty(sizes.sum(), np.uint8)
        yield from _transport.all_gather(members, mine, everyone, sizes.tolist())
        parts.extend(np.split(everyone, sizes.cumsum()[:-1]))

    members._start(description, steps()).wait()
    return [pickle.loads(part) for part in parts]


def _check_room(objects: list[Any] | None, count: int) -> list[Any]:
    if objects is None or len(objects) != count:
        found = None if objects is None else len(objects)
        raise ValueError(f"Expected a list with room for {count} objects, but got {found}.")
    return objects


def all_gather_object(
    object_list: list[Any], obj: object, group: ProcessGroup | None = None
) -> None:
    """Set `object_list[r]`, on every rank, to rank r's `obj`."""
    if not is_outside(group):
        members = resolve(group)
        _check_room(object_list, members.size())
        object_list[:] = exchange(members, "all_gather_object()", obj)


def gather_object(
    obj: object,
    object_gather_list: list[Any] | None = None,
    dst: int | None = None,
    group: ProcessGroup | None = None,
    group_dst: int | None = None,
) -> None:
    """Set `object_gather_list[r]` on rank `dst` (by default 0) to rank r's `obj`."""
    if not is_outside(group):
        members = resolve(group)
        root = position(members, "dst", 0 if dst is None and group_dst is None else dst, group_dst)
        objects = _check_room(object_gather_list, members.size()) if members.rank() == root else []
        objects[:] = exchange(members, f"gather_object(dst={root})", obj)


def broadcast_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: ProcessGroup | None = None,
    device: object = None,
    group_src: int | None = None,
) -> None:
    """Replace the items of `object_list` with those of rank `src` (by default 0)."""
    if not is_outside(group):
        members = resolve(group)
        root = position(members, "src", 0 if src is None and group_src is None else src, group_src)
        description = f"broadcast_object_list({len(object_list)} objects, src={root})"
        if members.rank() == root:
            exchange(members, description, object_list)
        else:
            object_list[:] = exchange(members, description, None)[root]
