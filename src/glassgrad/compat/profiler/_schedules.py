"""Which steps a profile records, and what becomes of each cycle."""

from __future__ import annotations

import enum
import os
import socket
import time
from dataclasses import dataclass
from typing import Any


class ProfilerAction(enum.Enum):
    """What a schedule asks for one step."""

    NONE = 0
    WARMUP = 1
    RECORD = 2
    RECORD_AND_SAVE = 3


@dataclass(frozen=True)
class Schedule:
    wait: int = 0
    warmup: int = 0
    active: int = 1
    repeat: int = 0
    skip_first: int = 0
    skip_first_wait: int = 0

    def __post_init__(self) -> None:
        if min(self.wait, self.warmup, self.active - 1, self.repeat, self.skip_first) < 0:
            raise AssertionError(
                "Invalid profiler schedule arguments: active must be positive and the others not "
                f"negative, but got {self}"
            )

    def __call__(self, step: int) -> ProfilerAction:
        if step < self.skip_first:
            return ProfilerAction.NONE
        length = self.wait + self.warmup + self.active
        cycle, at = divmod(step - self.skip_first + self.wait * bool(self.skip_first_wait), length)
        if at < self.wait or 0 < self.repeat <= cycle:
            return ProfilerAction.NONE
        if at < self.wait + self.warmup:
            return ProfilerAction.WARMUP
        return ProfilerAction.RECORD_AND_SAVE if at == length - 1 else ProfilerAction.RECORD


@dataclass(frozen=True)
class TraceWriter:
    dir_name: str | os.PathLike[str]
    worker_name: str | None = None
    use_gzip: bool = False

    def __call__(self, profile: Any) -> None:
        os.makedirs(self.dir_name, exist_ok=True)
        worker = self.worker_name or f"{socket.gethostname()}_{os.getpid()}"
        name = f"{worker}.{time.time_ns()}.pt.trace.json{'.gz' * self.use_gzip}"
        profile.export_chrome_trace(os.path.join(self.dir_name, name))
