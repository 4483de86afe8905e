"""The warnings that are always on, as findings."""

from __future__ import annotations

import re

from glassgrad._core.errors import GradientWarning
from glassgrad._core.sites import (
    source_text,
    user_site,
)
from glassgrad.debug._doctor.charts import Course
from glassgrad.debug._doctor.check import Check
from glassgrad.debug._doctor.findings import Finding

_EARLY = "a scheduler is stepped early"


class Warned(Check):
    subject = "glassgrad's own warnings, whatever the filters"

    def on_step(self, course: Course, is_look: bool) -> None:
        if course.steps == 1 and course.optimizer is not None:
            made = course.optimizer._bookkeeping.schedules
            if any(getattr(reference(), "last_epoch", 0) > 1 for reference, _, _ in made):
                self.found.pop(_EARLY, None)  # It was wound forward, to resume a run.

    def on_warning(self, message: str, category: type[Warning]) -> None:
        site = user_site()
        if (category, site) in self.found:
            return
        if issubclass(category, GradientWarning):
            title, *lines = message.split("\n")
            evidence = "\n".join(line.strip() for line in lines if line.startswith(" "))
            repair = " ".join(line for line in lines if not line.startswith(" "))
            facts = {"category": category.__name__}
            self.found[category, site] = Finding("warning", title, site, evidence, repair, facts)
        elif message.startswith("Detected call of `lr_scheduler.step()`"):
            self.found[_EARLY] = Finding(
                "scheduler",
                "The scheduler is stepped before the optimizer",
                site,
                "Its step 1 comes before the optimizer's, so the first rate is never used.",
                "Call optimizer.step() first.",
            )
        elif message.startswith("The epoch parameter in `scheduler.step()`"):
            # A fraction of an epoch is a float too, so only the line can tell.
            if re.search(r"step\(.*(loss|acc|err|metric|score)", source_text(site)):
                self.found[category, site] = Finding(
                    "scheduler",
                    "The scheduler is given a metric, and takes it for the epoch",
                    site,
                    "Only ReduceLROnPlateau takes one. This one jumps to the rate of that epoch.",
                    "Call step() with no argument.",
                )
