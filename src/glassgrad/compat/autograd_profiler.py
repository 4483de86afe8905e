"""`torch.autograd.profiler`, the older way to the same profiles."""

from __future__ import annotations

from typing import Any

from glassgrad._namespace import lazy_attributes
from glassgrad.compat import profiler
from glassgrad.compat.profiler import (
    ProfilerActivity,
    record_function,
    schedule,
    tensorboard_trace_handler,
)
from glassgrad.compat.profiler._events import EventList, FunctionEvent, FunctionEventAvg

__all__ = [
    "EventList",
    "FunctionEvent",
    "ProfilerActivity",
    "profile",
    "record_function",
    "schedule",
    "tensorboard_trace_handler",
]


class profile(profiler.profile):
    """`torch.profiler.profile`, with a switch, and with its events' methods on itself."""

    def __init__(
        self,
        enabled: bool = True,
        *,
        use_cpu: bool = True,
        use_kineto: bool = False,
        **options: Any,
    ) -> None:
        self.enabled = enabled and use_cpu
        super().__init__(**options if enabled else {})

    def start(self) -> None:
        if self.enabled:
            super().start()

    @property
    def function_events(self) -> EventList:
        return self.events()

    @property
    def self_cpu_time_total(self) -> float:
        return self._events.self_cpu_time_total

    def table(self, *args: Any, **kwargs: Any) -> str:
        """`EventList.table`, with a row for each event."""
        return self._events.table(*args, **kwargs)

    def total_average(self) -> FunctionEventAvg:
        """The sums over all the events."""
        return self._events.total_average()

    def __str__(self) -> str:
        return self.table()


__getattr__ = lazy_attributes(__name__, path="autograd.profiler")
