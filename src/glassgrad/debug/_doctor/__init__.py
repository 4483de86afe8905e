"""Says why a model does not learn. `docs/debugging.md` lists the checks."""

from __future__ import annotations

import json
import math
import operator
import os
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import numpy as np

from glassgrad.debug._doctor.checks import CHECKS
from glassgrad.debug._doctor.checks.cuts import FLAT
from glassgrad.debug._doctor.exam import Exam
from glassgrad.debug._doctor.findings import KINDS, Finding
from glassgrad.debug._doctor.page import as_page
from glassgrad.debug._doctor.pictures import Pictures
from glassgrad.debug._doctor.taps import connected
from glassgrad.debug._doctor.text import as_text
from glassgrad.debug._draw import check_writable

__all__ = ["Doctor", "Finding", "doctor"]

_busy = threading.Lock()
# What these lead to is no finding of its own.
_EFFECTS = {
    "dead-units": {"zero-gradient", "small-steps", "vanishing-gradient"},
    "zero-gradient": {"small-steps", "vanishing-gradient"},
    "large-steps": {"exploding-gradient"},
}


class Doctor:
    """Watches this thread's training, in a `with` block or from `start()` to `stop()`."""

    def __init__(
        self,
        steps: int | None = None,
        output: str | os.PathLike[str] | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        if steps is not None and operator.index(steps) < 1:
            raise ValueError(f"steps must be at least 1, but is {steps}")
        if output is not None:
            if Path(output).suffix.lower() not in (".html", ".htm"):
                raise ValueError(
                    f"cannot write a page to {os.fspath(output)!r}: the suffix must be .html"
                )
            check_writable(output)
        self.findings: list[Finding] = []  # worst first, once it has stopped
        self._steps, self._quiet = steps, quiet
        self._output = None if output is None else Path(output).absolute()
        self._exam: Exam | None = None
        self._exit = ExitStack()
        self._facts: dict[str, Any] | None = None
        self._ending = "finished"

    def start(self) -> Self:
        """Begin to watch, as in one cell of a notebook."""
        if self._exam is not None or not _busy.acquire(blocking=False):
            raise RuntimeError("a doctor is watching already: stop() it before starting another")
        self._exit.callback(_busy.release)
        self._facts, self._ending = None, "finished"
        checks = (*CHECKS, Pictures) if self._output else CHECKS
        self._exam = Exam(checks, self._steps, self._have_enough)
        for check in self._exam.checks:
            if isinstance(check, Pictures):
                self._exit.callback(check.stop_recording)
        self._exit.enter_context(connected(self._exam))
        return self

    def _have_enough(self) -> None:
        self._ending = "steps"
        self._exit.close()

    def stop(self) -> Self:
        """Stop watching, work out the findings, and write the page if one was asked for."""
        exam, self._exam = self._exam, None
        if exam is None:
            if self._facts is None:
                raise RuntimeError("this doctor has not been started")
            return self
        self._exit.close()
        exam.is_complete = self._ending == "finished"
        with np.errstate(all="ignore"):
            self._facts = self._conclude(exam)
        if self._output is not None:
            (pictures,) = (check for check in exam.checks if isinstance(check, Pictures))
            page = as_page(self._facts, exam.patient.charts.values(), [*pictures.graphs.values()])
            self._output.write_text(page, "utf-8")
        return self

    def _conclude(self, exam: Exam) -> dict[str, Any]:
        found = [finding for check in exam.checks for finding in check.findings()]
        effects = {kind for finding in found for kind in _EFFECTS.get(finding.kind, ())}
        self.findings = sorted(
            (finding for finding in found if not _is_explained(finding, effects, found)),
            key=lambda finding: KINDS.index(finding.kind),
        )
        return {
            "ending": self._ending,
            "steps": exam.steps,
            "dear_steps": exam.dear_steps,
            "evaluations": exam.evaluations,
            "backward_passes": exam.passes,
            "findings": [finding.as_dict() for finding in self.findings],
            "checked": [check.subject for check in CHECKS],
            "not_checked": [f"{c.subject}: {gap}" for c in exam.checks for gap in c.gaps],
            "parameters": [chart.row() for chart in exam.patient.in_order()],
        }

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is not None and self._ending == "finished":
            self._ending = "interrupted" if issubclass(kind, KeyboardInterrupt) else "failed"
        self.stop()
        if not self._quiet:
            print(self)

    def _concluded(self) -> dict[str, Any]:
        if self._facts is None:
            raise RuntimeError("there is no report until the block ends, or stop() is called")
        return self._facts

    def to_json(self) -> str:
        """The whole report. A number that is not finite is null."""
        return json.dumps(_finite(self._concluded()), indent=2)

    def __repr__(self) -> str:
        return "<a doctor with no report yet>" if self._facts is None else str(as_text(self._facts))

    def _repr_html_(self) -> str | None:
        return None if self._facts is None else as_text(self._facts)._repr_html_()


def _is_explained(finding: Finding, effects: set[str], found: list[Finding]) -> bool:
    if finding.kind == "zero-gradient" and finding.facts["cut"] in FLAT:
        return False
    if finding.kind == "warning":
        kinds = {other.kind for other in found}
        if finding.facts["category"] == "NanGradientWarning":
            return "non-finite" in kinds
        return "uncleared-gradient" in kinds and "has not been cleared" in finding.title
    return finding.kind in effects


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def doctor(
    steps: int | None = None, output: str | os.PathLike[str] | None = None, *, quiet: bool = False
) -> Doctor:
    """A context manager that examines the training in its block, and prints what is wrong.

    It stops looking after `steps` steps, writes a page to `output`, and prints nothing if `quiet`.
    """
    return Doctor(steps, output, quiet=quiet)
