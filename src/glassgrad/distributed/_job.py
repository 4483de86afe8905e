"""This process as one rank of an MPI job: joining, waiting for the others, and leaving.

No wait blocks inside MPI. It polls, so that it can also hear that the rank it needs has left.
"""

from __future__ import annotations

import atexit
import contextlib
import importlib
import io
import os
import re
import socket
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from types import TracebackType
from typing import Any, TypeAlias

from glassgrad._core.launchers import flush_each_line

# How many operations of each kind a rank has started. It shows who is holding the others up.
Ledger: TypeAlias = Counter[Hashable]
# An operation yields True while data moves, and False while it waits for a rank to turn up.
Steps: TypeAlias = Iterator[bool]

_ROLL_CALL_SECONDS = 1.0
_EXIT_GRACE_SECONDS = 3.0
# How long the last messages of a rank that has ended may take to be read.
_LAST_WORDS_SECONDS = 1.0


class DistError(RuntimeError):
    """The ranks cannot complete an operation together."""


class Work:
    """An operation in flight, as returned by `isend`, `irecv` and `async_op=True`."""

    def __init__(
        self,
        job: Job,
        name: str,
        steps: Steps,
        absent: Callable[[dict[int, Ledger]], list[int]],
        timeout: timedelta,
    ) -> None:
        self._job = job
        self._name = name
        self._steps = steps
        # Given some ranks' ledgers, those among them for want of which this cannot finish.
        self._absent = absent
        self._timeout = timeout
        self._done = False
        self._error: Exception | None = None

    def is_completed(self) -> bool:
        """Whether `wait` would return at once."""
        self._job.advance()
        if not self._done:
            self._job.check_departures(self)
        return self._done

    def wait(self, timeout: timedelta | None = None) -> bool:
        """Block until the result is in place, or raise `DistError` naming who is missing."""
        self._job.wait(self, (timeout or self._timeout).total_seconds())
        if self._error is not None:
            raise self._error
        return True


class Job:
    """The connection to the other ranks. MPI starts once in a process, so there is at most one."""

    def __init__(self, news: socket.socket | None) -> None:
        # Ranks that met without a launcher end one by one, and hear of each other's end here.
        self._news = news
        self._ended: dict[int, float] = {}
        self.mpi = _import_mpi(finalize=news is None)
        self.reserved_tag: int = self.mpi.COMM_WORLD.Get_attr(self.mpi.TAG_UB)
        self.on_one_machine = True
        self._retired: list[Any] = []
        self.world = self.mpi.COMM_WORLD.Dup()
        self.rank: int = self.world.rank
        self.size: int = self.world.size
        self.ledger: Ledger = Counter()
        self._control = self.world.Dup()
        unlink_shared_memory(os.getpid())
        self._notices: list[Any] = []
        self._departed: dict[int, Ledger] = {}
        self._present: dict[int, Ledger] = {}
        # The operations of one lane run one after another.
        self._lanes: dict[Hashable, deque[Work]] = {}
        self._lock = threading.RLock()
        self._broken: str | None = None
        self._failed = False
        self._pid = os.getpid()
        if self.size > 1:
            flush_each_line()
            atexit.register(self._leave)
            if news is None:
                self._excepthook, sys.excepthook = sys.excepthook, self._on_exception
            else:
                # A forked child of `multiprocessing` runs no other exit handlers.
                finalizer = importlib.import_module("multiprocessing.util").Finalize
                finalizer(None, self._leave, exitpriority=0)

    def retire(self, comm: Any) -> None:
        """Free a communicator as soon as no operation can be using it. MPICH has only 2,048."""
        self._retired.append(comm)  # The garbage collector calls this, so `advance` does the rest.

    def start(self, work: Work, lane: Hashable) -> Work:
        if os.getpid() != self._pid:
            raise DistError("A forked child cannot use its parent's process group.")
        with self._lock:
            self._lanes.setdefault(lane, deque()).append(work)
        self.advance()
        return work

    def advance(self) -> bool:
        """Take every operation as far as it goes now, and say whether data is still moving."""
        if self._broken is not None:
            raise DistError(self._broken)
        moving = False
        with self._lock:
            for lane, queue in list(self._lanes.items()):
                while queue:
                    try:
                        moving |= next(queue[0]._steps)
                        break
                    except StopIteration:
                        pass
                    except Exception as error:
                        queue[0]._error = error
                    queue.popleft()._done = True
                else:
                    del self._lanes[lane]
            while self._retired and not self._lanes:
                self._retired.pop().Free()
        return moving

    def wait(self, work: Work, seconds: float) -> None:
        began = time.monotonic()
        while not work._done:
            moving = self.advance()
            if work._done:
                return
            waited = time.monotonic() - began
            self.check_departures(work)
            if waited > seconds:
                self._time_out(work, seconds)
            if not moving and waited > 0.005:
                time.sleep(min(waited / 50, 0.005))
            elif hasattr(os, "sched_yield"):
                os.sched_yield()
            else:
                time.sleep(0)

    def check_departures(self, work: Work) -> None:
        self._read_notices()
        if self._departed and (absent := work._absent(self._departed)):
            self._break(
                f"{name_ranks(absent)} exited while rank {self.rank} waited in {work._name}. "
                "Every rank must make the same calls, and so take the same number of steps."
            )

    def fail(self, status: int, reason: str) -> None:
        """End all ranks when this process exits, where MPI would otherwise wait for them."""
        if self._failed or self.size == 1 or self._news or os.getpid() != self._pid:
            return
        self._failed = True
        # In one write, so that the reports of several ranks do not mix.
        sys.stderr.write("".join(f"[rank{self.rank}]: {line}\n" for line in reason.splitlines()))
        sys.stderr.flush()
        with contextlib.suppress(OSError, ValueError):
            sys.stdout.flush()
        importlib.import_module("mpi4py.run").set_abort_status(status)
        # A thread or an exit handler may keep the interpreter from ever getting that far.
        timer = threading.Timer(_EXIT_GRACE_SECONDS, self.mpi.COMM_WORLD.Abort, (status,))
        timer.daemon = True
        try:
            timer.start()
        except RuntimeError:
            pass  # The interpreter is already shutting down.

    def _break(self, message: str) -> None:
        # MPI cannot withdraw a collective, so nothing that follows would line up.
        self._broken = message
        raise DistError(message)

    def _time_out(self, work: Work, seconds: float) -> None:
        self._present.clear()
        self._notify(self._others(), "roll call")
        deadline = time.monotonic() + _ROLL_CALL_SECONDS
        while time.monotonic() < deadline:
            self._read_notices()
            time.sleep(0.01)
        silent: dict[int, Ledger] = {rank: Counter() for rank in self._others()}
        absent = work._absent(silent | self._present | self._departed)
        self._break(
            f"Timed out after {seconds:g} s: rank {self.rank} waited in {work._name}"
            + (f" for {name_ranks(absent)}." if absent else ".")
        )

    def _others(self) -> list[int]:
        return [rank for rank in range(self.size) if rank != self.rank]

    def _notify(self, ranks: Sequence[int], kind: str) -> None:
        notice = (kind, self.rank, self.ledger)
        self._notices += [self._control.isend(notice, rank) for rank in ranks]

    def _read_notices(self) -> None:
        with self._lock:
            while message := self._control.improbe():
                kind, rank, ledger = message.recv()
                (self._departed if kind == "leaving" else self._present)[rank] = ledger
                if kind == "roll call":
                    self._notify([rank], "present")
            if self._news is not None:
                with contextlib.suppress(BlockingIOError):
                    while ended := self._news.recv(4):
                        self._ended[int.from_bytes(ended)] = time.monotonic()
                for rank, when in self._ended.items():
                    if time.monotonic() > when + _LAST_WORDS_SECONDS:
                        self._departed.setdefault(rank, Counter())

    def _on_exception(
        self, kind: type[BaseException], error: BaseException, traceback: TracebackType | None
    ) -> None:
        if self._failed or os.getpid() != self._pid:
            self._excepthook(kind, error, traceback)
            return
        report = io.StringIO()
        try:
            with contextlib.redirect_stderr(report):
                self._excepthook(kind, error, traceback)
        finally:
            self.fail(1, report.getvalue() or f"{kind.__name__}: {error}")

    def _leave(self) -> None:
        if self._failed or os.getpid() != self._pid or self.mpi.Is_finalized():
            return
        try:
            self.advance()
            self._notify(self._others(), "leaving")
            for work in [work for queue in self._lanes.values() for work in queue]:
                work.wait()
        except DistError as error:
            self.fail(1, f"DistError: {error}")
            return
        if self._news is not None:
            atexit.unregister(self._leave)
            return
        while len(self._departed) < self.size - 1:
            self._read_notices()
            time.sleep(0.005)
        self.mpi.Request.Waitall(self._notices)


_job: Job | None = None


def has_joined() -> bool:
    return _job is not None


def join(news: socket.socket | None) -> Job:
    global _job
    if _job is None:
        _job = Job(news)
    return _job


def note_exit_status(status: int) -> None:
    """Tell the job how the program ended. An exit handler has no way to find that out."""
    if status and _job is not None:
        _job.fail(status, f"exited with status {status}")


def finishing(request: Any, moving: bool = True) -> Steps:
    while not request.Test():
        yield moving


def name_ranks(ranks: Sequence[int]) -> str:
    return f"rank {ranks[0]}" if len(ranks) == 1 else f"ranks {', '.join(map(str, ranks))}"


def unlink_shared_memory(pid: int) -> None:
    """MPICH removes its segments only on a clean exit. Once all ranks map them, names can go."""
    with contextlib.suppress(OSError):
        mapped = Path(f"/proc/{pid}/maps").read_text(errors="replace")
        for path in set(re.findall(r"(?m) (/dev/shm/mpich_shm_\w+)$", mapped)):
            os.unlink(path)


def _import_mpi(finalize: bool) -> Any:
    try:
        if not finalize:
            importlib.import_module("mpi4py").rc.finalize = False
        return importlib.import_module("mpi4py.MPI")
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(
            "glassgrad.distributed needs mpi4py and an MPI library. "
            f"Install glassgrad's `mpi` extra. ({error})"
        ) from error
