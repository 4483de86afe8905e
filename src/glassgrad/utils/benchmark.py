"""Timing statements, on top of `timeit`."""

from __future__ import annotations

import contextlib
import statistics
import sys
import time
import timeit
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

import numpy as np

from glassgrad import _api as gg
from glassgrad import cuda

__all__ = ["Compare", "Measurement", "TaskSpec", "Timer", "select_unit", "timer"]


def timer() -> float:
    """The time in seconds, once the GPU, if there is one, has finished."""
    if cuda.is_available():
        cuda.synchronize()
    return time.perf_counter()


def select_unit(t: float) -> tuple[str, float]:
    """The name and the size of the unit in which `t` seconds read best."""
    units = (("s", 1.0), ("ms", 1e-3), ("us", 1e-6))
    return next((unit for unit in units if t >= unit[1]), ("ns", 1e-9))


@dataclass(frozen=True)
class TaskSpec:
    """What was timed."""

    stmt: str
    setup: str
    global_setup: str = ""
    label: str | None = None
    sub_label: str | None = None
    description: str | None = None
    env: str | None = None
    num_threads: int = 1

    @property
    def title(self) -> str:
        return ": ".join(filter(None, (self.label or self.stmt, self.sub_label)))


@dataclass(repr=False)
class Measurement:
    """The seconds that each block of `number_per_run` runs took. Its statistics are for one run."""

    number_per_run: int
    raw_times: list[float]
    task_spec: TaskSpec
    metadata: dict[Any, Any] | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("task_spec"), name)

    @property
    def times(self) -> list[float]:
        return [total / self.number_per_run for total in self.raw_times]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.times)

    @property
    def median(self) -> float:
        return statistics.median(self.times)

    @property
    def iqr(self) -> float:
        return float(np.ptp(np.percentile(self.times, [25, 75])))

    @staticmethod
    def merge(measurements: Iterable[Measurement]) -> list[Measurement]:
        """Join those of the same task."""
        times: dict[TaskSpec, list[float]] = {}
        for measurement in measurements:
            times.setdefault(measurement.task_spec, []).extend(measurement.times)
        return [Measurement(1, values, task) for task, values in times.items()]

    def __repr__(self) -> str:
        unit, size = select_unit(self.median)
        return (
            f"{self.title}\n  Median: {self.median / size:.2f} {unit}\n"
            f"  IQR:    {self.iqr / size:.2f} {unit}\n  {len(self.raw_times)} measurements, "
            f"{self.number_per_run} runs per measurement, {self.num_threads} threads"
        )


class Timer:
    """Times `stmt` after a warm-up, on `num_threads` threads. The statement can name `torch`."""

    def __init__(
        self,
        stmt: str = "pass",
        setup: str = "pass",
        global_setup: str = "",
        timer: Callable[[], float] = timer,
        globals: dict[str, Any] | None = None,
        label: str | None = None,
        sub_label: str | None = None,
        description: str | None = None,
        env: str | None = None,
        num_threads: int = 1,
    ) -> None:
        if global_setup:
            raise ValueError("global_setup is for C++, which cannot be timed. Use setup.")
        stmt, setup = dedent(stmt).strip(), dedent(setup).strip()
        scope = {"torch": sys.modules["glassgrad"], **(globals or {})}
        self._timer = timeit.Timer(stmt, setup, timer, scope)
        self._task = TaskSpec(stmt, setup, "", label, sub_label, description, env, num_threads)

    @contextlib.contextmanager
    def _threads(self) -> Iterator[None]:
        before = gg.get_num_threads()
        gg.set_num_threads(self._task.num_threads)
        try:
            yield
        finally:
            gg.set_num_threads(before)

    def timeit(self, number: int = 1000000) -> Measurement:
        """Time one block of `number` runs."""
        with self._threads():
            self._timer.timeit(max(number // 100, 2))
            return Measurement(number, [self._timer.timeit(number)], self._task)

    def blocked_autorange(
        self, callback: Callable[[int, float], None] | None = None, min_run_time: float = 0.2
    ) -> Measurement:
        """Time blocks of runs for at least `min_run_time` seconds."""
        return self.adaptive_autorange(
            min_run_time=min_run_time, max_run_time=min_run_time, callback=callback
        )

    def adaptive_autorange(
        self,
        threshold: float = 0.1,
        *,
        min_run_time: float = 0.01,
        max_run_time: float = 10.0,
        callback: Callable[[int, float], None] | None = None,
    ) -> Measurement:
        """Time blocks until the interquartile range is under `threshold` of the median."""
        with self._threads():
            self._timer.timeit(2)
            number = 1
            while self._timer.timeit(number) < min(min_run_time, 1e-3):
                number *= 10
            found, spent = Measurement(number, [], self._task), 0.0
            while True:
                found.raw_times.append(taken := self._timer.timeit(number))
                spent += taken
                if callback is not None:
                    callback(number, taken)
                is_enough = spent >= min_run_time and len(found.raw_times) > 3
                if spent >= max_run_time or (is_enough and found.iqr < threshold * found.median):
                    return found


class Compare:
    """A table of medians for each label, with a column for each description."""

    def __init__(self, results: Iterable[Measurement]) -> None:
        self._results, self._format = list(results), ".1f"

    def extend_results(self, results: Iterable[Measurement]) -> None:
        """Add measurements."""
        self._results += results

    def trim_significant_figures(self) -> None:
        """Show three figures."""
        self._format = ".3g"

    def colorize(self, rowwise: bool = False) -> None:
        """Do nothing: the table is plain text."""

    def print(self) -> None:
        """Print the tables."""
        print(self)

    def __str__(self) -> str:
        tables: dict[str, list[Measurement]] = {}
        for result in Measurement.merge(self._results):
            tables.setdefault(result.label or result.stmt, []).append(result)
        return "\n\n".join(self._table(label, results) for label, results in tables.items())

    def _table(self, label: str, results: list[Measurement]) -> str:
        unit, size = select_unit(min(result.median for result in results))
        columns = list(dict.fromkeys(result.description or "" for result in results))
        rows: dict[str, dict[str, str]] = {"": dict(zip(columns, columns))}
        for result in results:
            parts = (f"{result.num_threads} threads", result.env, result.sub_label or result.stmt)
            row = rows.setdefault(", ".join(filter(None, parts)), {})
            row[result.description or ""] = format(result.median / size, self._format)
        cells = [[name, *(row.get(column, "") for column in columns)] for name, row in rows.items()]
        widths = [max(map(len, column)) for column in zip(*cells)]
        lines = (" | ".join(map(str.rjust, line, widths)) for line in cells)
        return "\n".join([f"[{label}]", *lines, f"Times are in {unit}."])
