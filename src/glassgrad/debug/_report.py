"""Plain text that also shows well in a notebook."""

from __future__ import annotations

import html
from collections.abc import Iterable, Sequence

from glassgrad._core.sites import encodable, printable

_PLAIN_MARKS = {"└": "`", "├": "|", "│": "|", "─": "-", "×": "x", "…": "..."}


class Report:
    """Lines of text. Print it, or leave it last in a notebook's cell."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._text = "\n".join(printable(line).rstrip() for line in lines)

    def __str__(self) -> str:
        """The text, in characters that `print` can write."""
        lacking = {mark: plain for mark, plain in _PLAIN_MARKS.items() if encodable(mark) != mark}
        return encodable(self._text.translate(str.maketrans(lacking)))

    __repr__ = __str__

    def __contains__(self, text: str) -> bool:
        return text in self._text

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._text)}</pre>"


def size_text(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 1024:
            return f"{count:.0f} B" if unit == "B" else f"{count:.1f} {unit}"
        count /= 1024
    return f"{count:.1f} GiB"


def columns(rows: Sequence[Sequence[str]], numeric: int) -> list[str]:
    """Aligned rows, of which the first `numeric` columns are set to the right."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    return [
        "  ".join(
            cell.rjust(width) if i < numeric else cell.ljust(width)
            for i, (cell, width) in enumerate(zip(row, widths))
        )
        for row in rows
    ]
