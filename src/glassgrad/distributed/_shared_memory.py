"""Memory that all ranks of a group map, where they are on one machine."""

from __future__ import annotations

import contextlib
import mmap
import os
import shutil
import tempfile

from glassgrad.distributed._groups import ProcessGroup
from glassgrad.distributed._objects import exchange

_FOLDER = "/dev/shm"


def allocate(members: ProcessGroup, size: int) -> mmap.mmap | None:
    """`size` bytes on every rank, or None on every rank. MPI's own could be freed only in step."""
    if not members._job.on_one_machine:
        return None
    path = memory = None
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            # MPI needs room there too, and a container has little.
            if members.rank() == 0 and size < shutil.disk_usage(_FOLDER).free / 2:
                file = stack.enter_context(tempfile.NamedTemporaryFile(dir=_FOLDER))
                os.posix_fallocate(file.fileno(), 0, size)
                path = file.name
        if path := exchange(members, f"backward(sharing {size} bytes)", path)[0]:
            with contextlib.suppress(OSError), open(path, "r+b") as shared:
                memory = mmap.mmap(shared.fileno(), size)
        everywhere = all(exchange(members, "backward(shared)", memory is not None))
    return memory if everywhere else None
