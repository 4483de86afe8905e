"""`torch.multiprocessing`: Python's module, and `spawn`. Tensors cross processes by copy."""

from __future__ import annotations

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any

from glassgrad._core import launchers
from glassgrad._core.errors import warn_at_user
from glassgrad._namespace import lacks

__all__ = [
    "ProcessContext",
    "ProcessExitedException",
    "ProcessRaisedException",
    "set_sharing_strategy",
    "spawn",
    "start_processes",
    *multiprocessing.__all__,
]

_GRACE_SECONDS = 2.0


class ProcessExitedException(Exception):
    """A process that `spawn` started has failed."""

    def __init__(
        self,
        msg: str = "",
        error_index: int | None = None,
        error_pid: int | None = None,
        exit_code: int | None = None,
        signal_name: str | None = None,
    ) -> None:
        super().__init__(msg)
        self.msg, self.error_index, self.error_pid = msg, error_index, error_pid
        self.exit_code, self.signal_name = exit_code, signal_name


class ProcessRaisedException(ProcessExitedException):
    """A process that `spawn` started has raised. The message holds its traceback."""


class ProcessContext:
    """The processes that `spawn` has started."""

    def __init__(self) -> None:
        self.processes: list[Any] = []
        self._reports: dict[Any, int] = {}  # the pipes that bring tracebacks
        self._tracebacks: dict[int, tuple[float, str]] = {}  # each with its time

    def pids(self) -> list[int]:
        return [process.pid for process in self.processes]

    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        """Wait for a process to end, and say whether all have. If it failed, end them and raise."""
        running = [process.sentinel for process in self.processes if process.exitcode is None]
        if running and not any(process.exitcode for process in self.processes):
            multiprocessing.connection.wait([*running, *self._reports], timeout)
        statuses = [process.exitcode for process in self.processes]
        ready: list[Any] = multiprocessing.connection.wait(list(self._reports), 0)
        for pipe in ready:
            index = self._reports.pop(pipe)
            with pipe, contextlib.suppress(EOFError):
                self._tracebacks[index] = pipe.recv()
        # The first failure may have caused the others.
        raised = sorted(self._tracebacks, key=self._tracebacks.__getitem__)
        failed = [*raised, *(index for index, status in enumerate(statuses) if status)]
        if not failed:
            return None not in statuses
        self.processes[failed[0]].join(_GRACE_SECONDS)
        self._wait(grace_period or 0)
        self._stop()
        raise self._error(failed[0])

    def _error(self, index: int) -> ProcessExitedException:
        pid, status = self.processes[index].pid, self.processes[index].exitcode
        if (report := self._tracebacks.get(index)) is not None:
            message = f"\n\n-- Process {index} terminated with the following error:\n{report[1]}"
            return ProcessRaisedException(message, index, pid, status)
        name = {-number: number.name for number in signal.Signals}.get(status)
        cause = f"signal {name}" if name else f"exit code {status}"
        message = f"process {index} terminated with {cause}"
        return ProcessExitedException(message, index, pid, status, name)

    def _wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        for process in self.processes:
            process.join(max(0, deadline - time.monotonic()))

    def _stop(self) -> None:
        for process in self.processes:
            process.terminate()
        self._wait(_GRACE_SECONDS)
        for process in self.processes:
            process.kill()
            process.join()


def _as_child(fn: Callable[..., object], args: tuple[Any, ...], family: str, report: Any) -> None:
    os.environ[launchers.SPAWNED] = family
    launchers.flush_each_line()
    try:
        fn(*args)
    except Exception:
        report.send((time.monotonic(), traceback.format_exc()))
        sys.exit(1)


def spawn(
    fn: Callable[..., object],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    """Run `fn(i, *args)` in `nprocs` processes and wait. If one fails, end the others and raise.

    With `join=False`, return the processes at once.
    """
    if launchers.has_launcher() and os.environ.get("WORLD_SIZE", "1") != "1":
        warn_at_user(
            "Every rank of this job is starting processes of its own with spawn(). If those are "
            "meant as the ranks, run the program without --nproc or mpiexec."
        )
    context: Any = multiprocessing.get_context(start_method)
    family, started = f"{os.getpid()} {nprocs}", ProcessContext()
    try:
        for index in range(nprocs):
            reading, writing = context.Pipe(duplex=False)
            with writing:
                work = fn, (index, *args), family, writing
                process = context.Process(target=_as_child, args=work, daemon=daemon)
                process.start()
            started.processes.append(process)
            started._reports[reading] = index
        while join and not started.join():
            pass
    except BaseException:
        started._stop()
        raise
    return None if join else started


start_processes = spawn


def set_sharing_strategy(new_strategy: str) -> None:
    """Do nothing: no tensor holds a file descriptor."""


def __getattr__(name: str) -> Any:
    if name not in multiprocessing.__all__:
        raise AttributeError(lacks(f"torch.multiprocessing.{name}"))
    return getattr(multiprocessing, name)
