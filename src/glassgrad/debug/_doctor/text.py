"""The doctor's report as plain text."""

from __future__ import annotations

import textwrap
from typing import Any

from glassgrad.debug._doctor.findings import counted
from glassgrad.debug._report import Report, columns

_WIDTH = 100
TABLE_HEAD = "gradient norm", "change", "relative", "parameter", "shape", "optimizer"


def headline(facts: dict[str, Any]) -> str:
    count = len(facts["findings"])
    found = counted(count, "finding") if count else "no findings"
    ending = {
        "failed": " The script failed, so the rest of it was not examined.",
        "interrupted": " It was interrupted there.",
    }.get(facts["ending"], "")
    if not facts["backward_passes"]:
        ending += " No backward ran in this thread, so there was no training to examine."
    return f"{found} in {counted(facts['steps'], 'step')}.{ending}"


def coverage(facts: dict[str, Any]) -> str:
    return (
        f"Checked, with every op watched in {counted(facts['dear_steps'], 'step')} and "
        f"{counted(facts['evaluations'], 'evaluation')}"
    )


def cells(row: dict[str, Any]) -> tuple[str, ...]:
    numbers = row["gradient_norm"], row["change"], row["relative_change"]
    optimizer = "frozen" if row["frozen"] else row["optimizer"] or "none"
    texts = ("-" if number is None else f"{number:.3g}" for number in numbers)
    return *texts, row["name"], str(row["shape"]), optimizer


def _wrapped(text: str, indent: str) -> list[str]:
    wrapper = textwrap.TextWrapper(
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        replace_whitespace=False,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [part for line in text.split("\n") for part in wrapper.wrap(line)]


def as_text(facts: dict[str, Any]) -> Report:
    lines = [f"glassgrad doctor: {headline(facts)}"]
    for number, finding in enumerate(facts["findings"], 1):
        lines += ["", f"{number}. {finding['title']}"]
        lines.append(f"   {finding['location']}    {finding['source']}")
        lines += _wrapped(finding["evidence"], "   ")
        if finding["repair"]:
            lines += _wrapped(f"Repair: {finding['repair']}", "   ")
    lines += ["", f"{coverage(facts)}:", *(f"  {subject}" for subject in facts["checked"])]
    if facts["not_checked"]:
        lines += ["Not checked:", *(f"  {gap}" for gap in facts["not_checked"])]
    if facts["parameters"]:
        lines += ["", *columns([TABLE_HEAD, *map(cells, facts["parameters"])], numeric=3)]
    return Report(lines)
