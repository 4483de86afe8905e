"""Gradients that a step has applied, and that the next backward adds to."""

from __future__ import annotations

import collections
import math

from glassgrad._core.sites import Site
from glassgrad.debug._doctor.charts import Chart, Course
from glassgrad.debug._doctor.check import Check, Pass
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.debug._doctor.values import (
    floats,
    norm,
)

_LEAST_STEPS = 2


class Leftovers(Check):
    """The warning for this waits for five steps, and gives up if the program writes to `.grad`."""

    subject = "gradients that are not cleared between steps"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._applied: dict[Course, tuple[Chart, float]] = {}  # one gradient, and its norm
        self._added_at: dict[Course, Site] = {}
        self._steps: collections.Counter[Course] = collections.Counter()

    def before_backward(self, current: Pass) -> None:
        for course, (chart, size) in list(self._applied.items()):
            if _size(chart) != size:
                del self._applied[course]
                self._added_at.pop(course, None)

    def after_backward(self, current: Pass) -> None:
        for course, (chart, size) in self._applied.items():
            if (now := _size(chart)) != size:
                self._applied[course] = chart, now
                self._added_at[course] = current.running.site

    def on_step(self, course: Course, is_look: bool) -> None:
        site = self._added_at.pop(course, None)
        self._applied.pop(course, None)
        self._steps[course] = self._steps[course] + 1 if site else 0
        if self._steps[course] == _LEAST_STEPS:
            self.found[course] = Finding(
                "uncleared-gradient",
                f"{course.name}'s gradients are not cleared between steps",
                site,
                f"Step {course.steps} also applies the gradients of the {_LEAST_STEPS} before it.",
                "Call zero_grad() between each step and the next backward.",
                {"step": course.steps},
            )
        if self.exam.is_dear and course.optimizer is not None:
            for chart in course.charts:
                if 0 < (size := _size(chart)) < math.inf:
                    self._applied[course] = chart, size
                    break


def _size(chart: Chart) -> float:
    values = floats(chart.tensor._grad)
    return 0.0 if values is None else norm(values)
