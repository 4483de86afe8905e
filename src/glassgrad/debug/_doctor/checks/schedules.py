"""A scheduler that is never stepped, or so often that the rate collapses."""

from __future__ import annotations

import ast
import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from glassgrad._core.sites import Site, line_number
from glassgrad.debug._doctor.charts import Course
from glassgrad.debug._doctor.check import Check
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding, counted
from glassgrad.optim.lr_scheduler import CosineAnnealingLR, ReduceLROnPlateau

_LOW, _GONE = 1e-3, 1e-6  # of the highest rate
_LEAST_STEPS = 3
_ONLY_READS = {"get_last_lr", "get_lr", "state_dict", "load_state_dict", "last_epoch"}


@dataclass
class Schedule:
    scheduler: Any  # None if the program dropped it at once
    site: Site
    is_new: bool  # made while the doctor watched
    first_epoch: int

    @property
    def steps(self) -> int:
        return int(getattr(self.scheduler, "last_epoch", 0) - self.first_epoch)


@dataclass
class Rates:
    first: float
    last: float = 0.0
    highest: float = 0.0
    low_steps: int = 0
    gone_steps: int = 0
    has_changed: bool = False
    schedules: dict[float, Schedule] = field(default_factory=dict)


class Schedules(Check):
    subject = "schedulers that are never stepped, or too often"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._rates: dict[Course, Rates] = {}

    def on_step(self, course: Course, is_look: bool) -> None:
        if course.optimizer is None or not (made := course.optimizer._bookkeeping.schedules):
            return
        rate = course.rate
        rates = self._rates.get(course) or self._rates.setdefault(course, Rates(rate))
        if made[-1][2] not in rates.schedules:
            for reference, site, rank in made:
                epoch = getattr(reference(), "last_epoch", 0)
                schedule = Schedule(reference(), site, rank < self.exam.began, epoch)
                rates.schedules.setdefault(rank, schedule)
        rates.last, rates.highest = rate, max(rate, rates.highest)
        rates.has_changed |= rate != rates.first
        rates.low_steps += rate < _LOW * rates.highest
        rates.gone_steps += rate < _GONE * rates.highest

    def findings(self) -> Iterator[Finding]:
        for course, rates in self._rates.items():
            schedule = max(rates.schedules.values(), key=lambda each: each.steps)
            if course.steps >= _LEAST_STEPS and (verdict := self._verdict(course, rates, schedule)):
                name = (
                    "The scheduler"
                    if schedule.scheduler is None
                    else type(schedule.scheduler).__name__
                )
                yield Finding(
                    "scheduler",
                    f"{name} {verdict[0]}",
                    schedule.site,
                    f"It took {counted(schedule.steps, 'step')} to {course.name}'s {course.steps}. "
                    f"The first rate was {rates.first:.3g}, and the last {rates.last:.3g}.",
                    verdict[1],
                    {
                        "first_rate": rates.first,
                        "last_rate": rates.last,
                        "scheduler_steps": schedule.steps,
                        "optimizer_steps": course.steps,
                    },
                )

    def _verdict(self, course: Course, rates: Rates, schedule: Schedule) -> tuple[str, str] | None:
        scheduler = schedule.scheduler
        if not schedule.steps:
            # A run that was cut short may not have reached the end of its first epoch.
            is_sure = self.exam.is_complete and schedule.is_new
            if rates.has_changed or not (is_sure or _is_never_used(schedule.site)):
                return None
            return "is never stepped", "Call its step() after the optimizer's, once for each epoch."
        repair = "Step it once for each epoch, or give its periods in batches."
        is_each_batch = 2 * schedule.steps >= course.steps
        if is_each_batch and type(scheduler) is CosineAnnealingLR:
            if schedule.steps >= 3 * scheduler.T_max:
                return f"is stepped far past its T_max of {scheduler.T_max}", repair
        if isinstance(scheduler, ReduceLROnPlateau) and not is_each_batch:
            return None
        if 2 * rates.gone_steps > course.steps or (
            is_each_batch and 3 * rates.low_steps > course.steps
        ):
            return "is stepped so often that the rate collapses", repair
        return None


def _is_never_used(site: Site) -> bool:
    """Whether the scheduler goes into a variable that its file never steps or passes on."""
    line = line_number(site)
    try:
        nodes = list(ast.walk(ast.parse("".join(linecache.getlines(site[0].co_filename)))))
    except SyntaxError:
        return False
    if not site[0].co_filename.endswith(".py"):
        return False  # Another cell of a notebook may step it.
    reads = {id(n.value) for n in nodes if isinstance(n, ast.Attribute) and n.attr in _ONLY_READS}
    for node in nodes:
        if isinstance(node, ast.Assign) and node.lineno <= line <= (node.end_lineno or 0):
            if isinstance(target := node.targets[0], ast.Name):
                uses = (n for n in nodes if isinstance(n, ast.Name) and n.id == target.id)
                return all(isinstance(n.ctx, ast.Store) or id(n) in reads for n in uses)
    return False
