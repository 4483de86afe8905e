"""What the doctor reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from glassgrad._core.sites import Site, line_number, place, source_text

# Worst first. A cause comes before what it leads to.
KINDS = (
    "non-finite",
    "wrong-backward",
    "numpy-write",
    "broadcast",
    "no-gradient",
    "constant-term",
    "lost-write",
    "unregistered",
    "not-optimized",
    "double-activation",
    "mixed-samples",
    "warning",
    "uncleared-gradient",
    "large-steps",
    "dead-units",
    "zero-gradient",
    "saturated-units",
    "exploding-gradient",
    "vanishing-gradient",
    "small-steps",
    "wrong-mode",
    "scheduler",
    "kept-history",
)
_MOST_NAMES = 6


@dataclass(frozen=True)
class Finding:
    """One mistake. `evidence` gives it in words, and `facts` gives the same for a program."""

    kind: str
    title: str
    site: Site | None = field(repr=False)
    evidence: str
    repair: str
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def location(self) -> str:
        """`file:line`."""
        return place(self.site)

    @property
    def line(self) -> int | None:
        return self.site and line_number(self.site)

    @property
    def source(self) -> str:
        return source_text(self.site)

    def as_dict(self) -> dict[str, Any]:
        file = self.site and self.site[0].co_filename
        names = "kind", "title", "location", "line", "source", "evidence", "repair", "facts"
        return {name: getattr(self, name) for name in names} | {"file": file}


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" * (len(names) > _MOST_NAMES)
    return ", ".join(names[:_MOST_NAMES]) + more


def counted(number: int, noun: str) -> str:
    plural = "es" if noun.endswith("s") else "s"
    return f"{number} {noun}{plural * (number != 1)}"
