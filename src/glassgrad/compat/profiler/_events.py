"""The events of a profile, their averages, and the tables and files made of them."""

from __future__ import annotations

import enum
import gzip
import json
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from glassgrad._core.sites import printable

_SUMS = (
    "count", "cpu_time_total", "self_cpu_time_total", "cpu_memory_usage", "self_cpu_memory_usage",
    "flops",
)  # fmt: skip
_UNITS = {"s": 1e6, "ms": 1e3, "us": 1.0}


class DeviceType(enum.Enum):
    """Where an event ran."""

    CPU = 0
    CUDA = 1


@dataclass
class Interval:
    """Microseconds, on the clock of `time.perf_counter`."""

    start: float
    end: float

    def elapsed_us(self) -> float:
        return self.end - self.start


@dataclass(eq=False)
class FunctionEventAvg:
    """The sums over the events of one `key`. Times are in microseconds, and memory in bytes."""

    key: str
    count: int = 0
    cpu_time_total: float = 0.0
    self_cpu_time_total: float = 0.0
    cpu_memory_usage: int = 0
    self_cpu_memory_usage: int = 0
    flops: int = 0
    input_shapes: list[list[int]] = field(default_factory=list)
    stack: list[str] = field(default_factory=list)
    is_user_annotation: bool = False

    # Only the host is measured.
    device_type = DeviceType.CPU
    device_time = device_time_total = self_device_time_total = 0.0
    device_memory_usage = self_device_memory_usage = 0

    @property
    def cpu_time(self) -> float:
        return self.cpu_time_total / self.count if self.count else 0.0

    def add(self, other: FunctionEventAvg) -> FunctionEventAvg:
        for name in _SUMS:
            setattr(self, name, getattr(self, name) + getattr(other, name))
        return self


@dataclass(eq=False)
class FunctionEvent(FunctionEventAvg):
    """One op, function, node or labelled block."""

    name: str = ""
    id: int = 0
    thread: int = 0
    time_range: Interval = field(default_factory=lambda: Interval(0.0, 0.0))
    cpu_parent: FunctionEvent | None = field(default=None, repr=False)
    cpu_children: list[FunctionEvent] = field(default_factory=list, repr=False)


class EventList(list[Any]):
    """Events in the order in which they began, or their averages."""

    def __init__(self, *args: Any, profile_memory: bool = False) -> None:
        super().__init__(*args)
        self._profile_memory = profile_memory

    @property
    def self_cpu_time_total(self) -> float:
        return float(sum(event.self_cpu_time_total for event in self))

    def key_averages(
        self,
        group_by_input_shapes: bool = False,
        group_by_stack_n: int = 0,
        group_by_overload_name: bool = False,
    ) -> EventList:
        """Sum the events of each name, and perhaps of each input shape or innermost calls."""
        groups: dict[tuple[str, ...], FunctionEventAvg] = {}
        for event in self:
            shapes = event.input_shapes if group_by_input_shapes else []
            stack = event.stack[:group_by_stack_n]
            key = (event.key, str(shapes), *stack)
            if key not in groups:
                groups[key] = FunctionEventAvg(event.key, input_shapes=shapes, stack=stack)
                groups[key].is_user_annotation = event.is_user_annotation
            groups[key].add(event)
        return EventList(groups.values(), profile_memory=self._profile_memory)

    def total_average(self) -> FunctionEventAvg:
        """The sums over all the events."""
        total = FunctionEventAvg("Total")
        for event in self:
            total.add(event)
        return total

    def table(
        self,
        sort_by: str | None = None,
        row_limit: int = 100,
        max_src_column_width: int | None = 75,
        max_name_column_width: int | None = 55,
        max_shapes_column_width: int | None = 80,
        header: str | None = None,
        top_level_events_only: bool = False,
        time_unit: str | None = None,
    ) -> str:
        """The events as text, largest `sort_by` first. A `row_limit` of -1 prints them all."""
        if time_unit is not None and time_unit not in _UNITS:
            raise ValueError(f"time_unit must be 's', 'ms' or 'us', not {time_unit!r}")
        if not self:
            return ""
        events = [e for e in self if not (top_level_events_only and getattr(e, "cpu_parent", None))]
        if sort_by is not None:
            measure = sort_by.replace("cuda", "device").replace("xpu", "device")
            events.sort(key=lambda event: getattr(event, measure), reverse=True)
        whole = self.self_cpu_time_total or 1.0
        cells: dict[str, Callable[[Any], str]] = {
            "Name": lambda e: _cut(e.key, max_name_column_width),
            "Self CPU %": lambda e: f"{e.self_cpu_time_total / whole:.2%}",
            "Self CPU": lambda e: _time(e.self_cpu_time_total, time_unit),
            "CPU total %": lambda e: f"{e.cpu_time_total / whole:.2%}",
            "CPU total": lambda e: _time(e.cpu_time_total, time_unit),
            "CPU time avg": lambda e: _time(e.cpu_time, time_unit),
        }
        if self._profile_memory:
            cells["CPU Mem"] = lambda e: _size(e.cpu_memory_usage)
            cells["Self CPU Mem"] = lambda e: _size(e.self_cpu_memory_usage)
        cells["# of Calls"] = lambda e: str(e.count)
        if any(e.input_shapes for e in self):
            cells["Input Shapes"] = lambda e: _cut(str(e.input_shapes), max_shapes_column_width)
        if any(e.flops for e in self):
            cells["Total FLOPs"] = lambda e: str(e.flops or "--")
        if any(e.stack for e in self):
            cells["Source Location"] = lambda e: _cut(" < ".join(e.stack), max_src_column_width)
        shown = events if row_limit < 0 else events[:row_limit]
        rows = [list(cells), *([cell(event) for cell in cells.values()] for event in shown)]
        widths = [max(12, *map(len, column)) for column in zip(*rows)]
        head, *body = ("  ".join(map(str.rjust, row, widths)) for row in rows)
        rule = "  ".join("-" * width for width in widths)
        total = f"Self CPU time total: {_time(self.self_cpu_time_total, time_unit)}"
        return "\n".join([*filter(None, [header]), rule, head, rule, *body, rule, total, ""])

    def export_chrome_trace(
        self, path: str | os.PathLike[str], metadata: dict[str, Any] | None = None
    ) -> None:
        """Write JSON that Perfetto and chrome://tracing open. A `.gz` path is compressed."""
        events = [
            {
                "name": e.name,
                "cat": "user_annotation" if e.is_user_annotation else "cpu_op",
                "ph": "X",
                "ts": e.time_range.start,
                "dur": e.cpu_time_total,
                "pid": os.getpid(),
                "tid": e.thread,
                "args": {"Input Dims": e.input_shapes, "Call stack": ";".join(e.stack)},
            }
            for e in self
        ]
        opener: Any = gzip.open if os.fspath(path).endswith(".gz") else open
        with opener(path, "wt", encoding="utf-8") as file:
            json.dump({"schemaVersion": 1, **(metadata or {}), "traceEvents": events}, file)

    def export_stacks(
        self, path: str | os.PathLike[str], metric: str = "self_cpu_time_total"
    ) -> None:
        """Write a line for each stack with its microseconds, as flame graph tools read them."""
        if metric != "self_cpu_time_total":
            raise ValueError(f"metric should be 'self_cpu_time_total', not {metric!r}")
        times: Counter[str] = Counter()
        for event in self:
            if event.stack:
                calls = ";".join([*reversed(event.stack), event.key])
                times[calls.replace(" ", "_")] += event.self_cpu_time_total
        with open(path, "w", encoding="utf-8") as file:
            file.writelines(f"{printable(calls)} {round(time)}\n" for calls, time in times.items())

    def __str__(self) -> str:
        return self.table()


def _cut(text: str, width: int | None) -> str:
    text = printable(text)
    return text if width is None or len(text) <= width else f"{text[: max(width - 3, 0)]}..."


def _time(microseconds: float, unit: str | None) -> str:
    unit = unit or next((name for name, size in _UNITS.items() if microseconds >= size), "us")
    return f"{microseconds / _UNITS[unit]:.3f}{unit}"


def _size(count: int) -> str:
    for power, unit in ((30, "GB"), (20, "MB"), (10, "KB")):
        if count >> power:
            return f"{count / (1 << power):.2f} {unit}"
    return f"{count} B"
