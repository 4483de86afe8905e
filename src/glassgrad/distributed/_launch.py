"""Start the ranks of a job on this machine, and end them all when one fails."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import selectors
import signal
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Sequence

from glassgrad._core import launchers
from glassgrad._kernels import threads
from glassgrad.distributed._job import unlink_shared_memory
from glassgrad.distributed._pmi import Rendezvous

_GRACE_SECONDS = 2.0
_PR_SET_PDEATHSIG = 1


def launch(command: Sequence[str], size: int) -> int:
    """Run `command` as `size` ranks, and return the job's exit status."""
    ranks: list[subprocess.Popen[bytes]] = []
    signals: list[int] = []
    run = {
        "TORCHELASTIC_RUN_ID": str(uuid.uuid4()),
        "TORCHELASTIC_RESTART_COUNT": "0",
        "TORCHELASTIC_MAX_RESTARTS": "0",
    }
    with contextlib.ExitStack() as stack:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            # Under nohup, a hangup is meant to be ignored.
            if signal.getsignal(number) is not signal.SIG_IGN:
                previous = signal.signal(number, lambda received, _: signals.append(received))
                stack.callback(signal.signal, number, previous)
        selector = stack.enter_context(selectors.DefaultSelector())
        try:
            for rank in range(size):
                ours, theirs = socket.socketpair()
                selector.register(stack.enter_context(ours), selectors.EVENT_READ, (rank, ours))
                with theirs:
                    ranks.append(_start(command, rank, size, theirs.fileno(), run))
            return _supervise(ranks, selector, signals)
        finally:
            _stop(ranks, signals[0] if signals else signal.SIGTERM)


def _start(
    command: Sequence[str], rank: int, size: int, channel: int, run: dict[str, str]
) -> subprocess.Popen[bytes]:
    share = len(range(rank, threads._usable_processors(), size))
    return subprocess.Popen(
        command,
        env={"OMP_NUM_THREADS": str(max(1, share))}
        | launchers.address()
        | launchers.without_launcher()
        | run
        | launchers.place(rank, size, rank, size)
        | launchers.local_start_up(channel, rank, size),
        stdin=None if rank == 0 else subprocess.DEVNULL,
        pass_fds=[channel],
        # One signal then reaches the rank's data loader workers too.
        start_new_session=True,
        preexec_fn=_die_with_launcher(),
    )


def _die_with_launcher() -> Callable[[], object] | None:
    if sys.platform != "linux":
        return None
    return functools.partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, int(signal.SIGKILL))


def _supervise(
    ranks: Sequence[subprocess.Popen[bytes]], selector: selectors.BaseSelector, signals: list[int]
) -> int:
    rendezvous = Rendezvous(len(ranks), f"glassgrad_{os.getpid()}")
    while not signals:
        for key, _ in selector.select(0.05):
            if not rendezvous.serve(*key.data):
                selector.unregister(key.fileobj)
        statuses = [process.poll() for process in ranks]
        failures = [_failure(rank, status, rendezvous) for rank, status in enumerate(statuses)]
        if any(failures):
            for rank, failure in enumerate(failures):
                if failure:
                    print(f"glassgrad: rank {rank} {failure[1]}", file=sys.stderr, flush=True)
            return max(failure[0] for failure in failures if failure)
        if None not in statuses:
            return 0
    return 128 + signals[0]


def _failure(rank: int, status: int | None, rendezvous: Rendezvous) -> tuple[int, str] | None:
    """The job's exit status and the reason for it, if `rank` has failed."""
    if rank in rendezvous.aborted:
        status = rendezvous.aborted[rank] % 256 or 1
    if status is None:
        return None
    if status < 0:
        return 128 - status, f"was killed by signal {-status} ({signal.strsignal(-status)})"
    if status > 0:
        return status, f"failed with exit status {status}"
    if rank in rendezvous.joined - rendezvous.finished:
        return 1, "exited abruptly, without leaving the job"
    if rendezvous.joined and rank not in rendezvous.joined:
        return 1, "exited without calling init_process_group, where other ranks wait for it"
    return None


def _stop(ranks: Sequence[subprocess.Popen[bytes]], first_signal: int) -> None:
    if all(process.poll() == 0 for process in ranks):
        return
    for process in ranks:
        if process.returncode is None:
            unlink_shared_memory(process.pid)
    _signal_all(ranks, first_signal)
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in ranks:
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(max(0, deadline - time.monotonic()))
    _signal_all(ranks, signal.SIGKILL)
    for process in ranks:
        process.wait()


def _signal_all(ranks: Sequence[subprocess.Popen[bytes]], number: int) -> None:
    for process in ranks:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)
