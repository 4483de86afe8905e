"""How ranks find each other when no MPI launcher has started them, as under `spawn`.

The address that the program gives only names a Unix socket in a private folder. Rank 0 takes the
others' connections there, and hands them to a small process that plays the launcher's part.
"""

from __future__ import annotations

import contextlib
import hashlib
import os
import socket
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from glassgrad._core import launchers
from glassgrad.distributed import _pmi
from glassgrad.distributed._job import DistError, name_ranks

_GREETING_BYTES = 48


def meet(address: str, rank: int, size: int, seconds: float) -> socket.socket:
    """Prepare MPI's start-up, and return the socket that tells of ranks that have ended."""
    path, deadline = _socket_path(address), time.monotonic() + seconds
    if rank == 0:
        (start_up, served), (news, told) = socket.socketpair(), socket.socketpair()
        _host(path, address, {(0, 0): served, (0, 1): told}, size, deadline)
    else:
        start_up, news = (_call(path, f"{rank} {line} {size}", deadline) for line in range(2))
    # The word to begin. Without it, MPI would wait for ever or abort.
    news.settimeout(max(deadline - time.monotonic(), 5))
    with contextlib.suppress(TimeoutError, ConnectionError):
        if news.recv(1):
            launchers.forget_launcher()
            os.environ.update(launchers.local_start_up(start_up.detach(), rank, size))
            news.setblocking(False)
            return news
    raise DistError(f"The job at {address} did not start: rank 0 gave up, or a rank is missing.")


def _socket_path(address: str) -> str:
    folder = Path(tempfile.gettempdir(), f"glassgrad-ranks-{os.getuid()}")
    folder.mkdir(0o700, exist_ok=True)
    found = folder.lstat()
    if found.st_uid != os.getuid() or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode):
        raise DistError(f"Ranks meet in {folder}, which must be a folder of this user's alone.")
    return str(folder / hashlib.sha256(os.fsencode(address)).hexdigest()[:16])


def _connect(path: str) -> socket.socket | None:
    channel = socket.socket(socket.AF_UNIX)
    try:
        channel.connect(path)
    except (FileNotFoundError, ConnectionRefusedError):
        channel.close()
        return None
    return channel


def _call(path: str, greeting: str, deadline: float) -> socket.socket:
    while (channel := _connect(path)) is None:
        if time.monotonic() > deadline:
            raise _timed_out([0])
        time.sleep(0.01)
    channel.sendall(greeting.encode().ljust(_GREETING_BYTES))
    return channel


def _host(
    path: str, address: str, lines: dict[tuple[int, int], socket.socket], size: int, deadline: float
) -> None:
    with contextlib.ExitStack() as stack:
        for channel in lines.values():
            stack.enter_context(channel)
        if rival := _connect(path):
            rival.close()
            raise DistError(f"Address already in use: another rank 0 is waiting at {address}.")
        Path(path).unlink(missing_ok=True)  # A killed job leaves its socket behind.
        listener = stack.enter_context(socket.create_server(path, family=socket.AF_UNIX))
        stack.callback(os.unlink, path)
        while len(lines) < 2 * size:
            listener.settimeout(max(deadline - time.monotonic(), 0.001))
            try:
                channel = stack.enter_context(listener.accept()[0])
            except TimeoutError:
                raise _timed_out([r for r in range(size) if (r, 1) not in lines]) from None
            if greeting := channel.recv(_GREETING_BYTES, socket.MSG_WAITALL):
                rank, line, their_size = map(int, greeting.split())
                if their_size != size or (rank, line) in lines:
                    raise DistError(
                        f"Expected each rank of {size} once at {address}, "
                        f"but a process came as rank {rank} of {their_size}."
                    )
                lines[rank, line] = channel
        numbers = [lines[key].fileno() for key in sorted(lines)]
        command = [sys.executable, "-I", "-S", _pmi.__file__, *map(str, numbers)]
        subprocess.run(command, pass_fds=numbers, stdin=subprocess.DEVNULL, check=True)


def _timed_out(absent: list[int]) -> DistError:
    return DistError(
        f"Timed out in init_process_group(), waiting for {name_ranks(absent)}. Ranks that start "
        "by themselves must be on one machine. For several, use mpiexec or srun."
    )
