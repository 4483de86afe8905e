"""A schedule that starts afresh beside an optimizer whose state was loaded."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from glassgrad._core.sites import Site
from glassgrad.debug._doctor.charts import Course
from glassgrad.debug._doctor.check import Check
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import Finding
from glassgrad.optim.lr_scheduler import ExponentialLR, LambdaLR, MultiplicativeLR

# These only scale the rate that they find, so they go on rightly from any epoch.
_AGELESS = ExponentialLR, MultiplicativeLR


class Suspect(NamedTuple):
    scheduler: Any
    site: Site
    loaded: float  # the rate in the optimizer's state
    first: float  # that of the schedule's epoch 0


class Restarts(Check):
    subject = "schedules that start afresh after a load"

    def __init__(self, exam: Exam) -> None:
        super().__init__(exam)
        self._suspects: dict[Course, Suspect] = {}

    def on_step(self, course: Course, is_look: bool) -> None:
        if course.optimizer is not None and course.optimizer._bookkeeping.resumption is not None:
            self._suspects.pop(course, None)
            if (suspect := _suspect(course.optimizer)) is not None:
                self._suspects[course] = suspect
        elif (suspect := self._suspects.get(course)) and suspect.scheduler.last_epoch:
            del self._suspects[course]
            self._judge(suspect)

    def _judge(self, suspect: Suspect) -> None:
        """At its first step. The program may give it the epoch, or a function that knows it."""
        scheduler, site, loaded, first = suspect
        rate = float(scheduler.get_last_lr()[0])
        if scheduler.last_epoch != 1 or (isinstance(scheduler, LambdaLR) and _near(rate, loaded)):
            return
        self.found[site] = Finding(
            "scheduler",
            f"{type(scheduler).__name__} starts afresh after the optimizer's state is loaded",
            site,
            f"The saved schedule had brought the rate to {loaded:.3g}. This one is at its epoch 0, "
            f"whose rate is {first:.3g}.",
            "Save its state_dict() with the optimizer's, and load both. For a new phase, give the "
            "optimizer's groups a new lr and initial_lr first.",
            {"loaded_rate": loaded, "first_rate": first},
        )


def _near(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=0.1)


def _suspect(optimizer: Any) -> Suspect | None:
    books = optimizer._bookkeeping
    if not books.schedules or "initial_lr" not in (saved := books.resumption.loaded[0]):
        return None
    reference, site, _ = books.schedules[-1]
    scheduler = reference()
    if getattr(scheduler, "last_epoch", None) != 0 or isinstance(scheduler, _AGELESS):
        return None
    # With another peak, it is another schedule.
    if not hasattr(scheduler, "base_lrs") or scheduler.base_lrs[0] != saved["initial_lr"]:
        return None
    loaded, first = float(saved["lr"]), float(scheduler.get_last_lr()[0])
    if first == loaded and not isinstance(scheduler, LambdaLR):  # It took the rate that it found.
        first = float(saved["initial_lr"])
    elif books.resumption.was_changed_by_hand():
        return None
    return None if _near(loaded, first) else Suspect(scheduler, site, loaded, first)
