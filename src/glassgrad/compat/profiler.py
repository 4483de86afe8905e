"""`torch.profiler`. It records nothing: `glassgrad trace` does that job, on an unchanged script."""

from __future__ import annotations

import contextlib
import enum
from typing import Any, Self

from glassgrad._core.errors import warn_at_user
from glassgrad._namespace import lazy_attributes

__all__ = [
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "tensorboard_trace_handler",
]

_ADVICE = "torch.profiler records nothing on glassgrad. Use `glassgrad trace` or debug.trace()."


class ProfilerActivity(enum.Enum):
    """What a program asks to have profiled."""

    CPU = 0
    CUDA = 2


class record_function(contextlib.ContextDecorator):
    """A context manager and decorator that does nothing."""

    def __init__(self, name: str, args: str | None = None) -> None:
        self.name = name

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None


class _NoEvents(list[Any]):
    def table(self, *args: Any, **kwargs: Any) -> str:
        return _ADVICE


class profile(record_function):
    """Let the code inside run, and warn that nothing is recorded."""

    def __init__(self, **options: Any) -> None:
        warn_at_user(_ADVICE, UserWarning)

    def step(self) -> None:
        """Do nothing."""

    start = stop = step

    def key_averages(self, *args: Any, **kwargs: Any) -> _NoEvents:
        """Return no events. Their `table()` says what to use instead."""
        return _NoEvents()

    def export_chrome_trace(self, path: str) -> None:
        """Warn, and write no file."""
        warn_at_user(f"{path} is not written. {_ADVICE}", UserWarning)


def schedule(*args: Any, **kwargs: Any) -> None:
    """Return None, which `profile` accepts."""


tensorboard_trace_handler = schedule

__getattr__ = lazy_attributes(__name__, path="profiler")
