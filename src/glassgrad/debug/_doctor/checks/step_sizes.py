"""Steps that are far too large or too small for their weights."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator

from glassgrad._core.sites import Site
from glassgrad.debug._doctor.charts import Chart, Course
from glassgrad.debug._doctor.check import Check
from glassgrad.debug._doctor.exam import DEAR_STEPS, Exam
from glassgrad.debug._doctor.findings import Finding

_LARGE, _LARGE_IF_DIVERGING, _SMALL = 1.0, 0.3, 5e-6
_LEAST_STEPS, _LEAST_ELEMENTS = 3, 16


class StepSizes(Check):
    subject = "steps far too large or small for their weights"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._rates: dict[Course, list[float]] = {}

    def on_step(self, course: Course, is_look: bool) -> None:
        if is_look:
            self._rates.setdefault(course, []).append(course.rate)

    def findings(self) -> Iterator[Finding]:
        for course, rates in self._rates.items():
            charts = course.weights() or [chart for chart in course.charts if chart.has_had_slope]
            peaks = {
                chart: max(ratios)
                for chart in charts
                if (ratios := [ratio for ratio in chart.updates.values() if math.isfinite(ratio)])
            }
            if peaks and course.steps >= _LEAST_STEPS:
                if finding := _large(course, peaks, rates) or _small(course, peaks, rates):
                    yield finding


def _made_at(course: Course) -> Site:
    watch = course.optimizer._bookkeeping.watch if course.optimizer else None
    return watch.untrained._made_at if watch else course.site


def _at_rate(course: Course, rates: list[float]) -> str:
    return f" {course.name}'s rate is {max(rates):.3g}." if max(rates) else ""


def _large(course: Course, peaks: dict[Chart, float], rates: list[float]) -> Finding | None:
    """Small weights may rightly take large steps, so the loss must show the harm."""
    if len(course.losses) < _LEAST_STEPS:
        return None
    first, *later = [loss if loss == loss else math.inf for loss in course.losses]
    last = statistics.median(later[-3:])
    is_diverging = last > 10 * abs(first)
    has_leapt = max(later[:DEAR_STEPS]) > 3 * abs(first)
    if last < first - abs(first) / 2 or not (has_leapt or last > first - abs(first) / 20):
        return None
    if not is_diverging:  # What starts at zero, or is a few numbers, has no size to go by.
        peaks = {
            chart: ratio
            for chart, ratio in peaks.items()
            if chart.tensor._numel >= _LEAST_ELEMENTS and chart.start.any()
        }
    least = _LARGE_IF_DIVERGING if is_diverging else _LARGE
    if not peaks or statistics.median(peaks.values()) < least:
        return None
    chart = max(peaks, key=peaks.__getitem__)
    return Finding(
        "large-steps",
        f"The steps are far too large for {chart.layer}",
        _made_at(course),
        f"One step moved {chart.label} by {peaks[chart]:.3g} times its own size. The loss went "
        f"from {first:.4g} to {later[-1]:.4g}, by way of {max(later):.4g}."
        f"{_at_rate(course, rates)}",
        "Lower the learning rate, until a step is about 0.001 to 0.01 of the weights.",
        {"layer": chart.layer, "ratio": peaks[chart], "rate": max(rates)},
    )


def _small(course: Course, peaks: dict[Chart, float], rates: list[float]) -> Finding | None:
    chart = max(peaks, key=peaks.__getitem__)
    is_warming_up = rates[-1] > rates[0]
    if peaks[chart] >= _SMALL or is_warming_up:
        return None
    if course.optimizer is None and not any(each.has_moved for each in course.charts):
        return None  # The program only wants gradients.
    return Finding(
        "small-steps",
        f"The steps are far too small for {chart.layer} and every other layer",
        _made_at(course),
        f"The largest moved {chart.label} by {peaks[chart]:.2g} of its size."
        f"{_at_rate(course, rates)}",
        "Raise the learning rate, until a step is about 0.001 to 0.01 of the weights.",
        {"layer": chart.layer, "ratio": peaks[chart], "rate": max(rates)},
    )
