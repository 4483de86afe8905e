"""The doctor's report as one page that works offline."""

from __future__ import annotations

import html
import importlib.resources
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

from glassgrad._core.sites import printable_lines
from glassgrad.debug._doctor.charts import Chart, Series
from glassgrad.debug._doctor.text import TABLE_HEAD, cells, coverage, headline

_WIDTH, _HEIGHT, _MARGIN = 200, 36, 4
_PLOTS = "Activations (RMS)", "Gradient (norm)", "Update / weight"


def _text(value: object) -> str:
    return html.escape(printable_lines(str(value)))


def _finding(number: int, finding: dict[str, Any], graphs: Sequence[tuple[str, set[str]]]) -> str:
    facts, line = finding["facts"], finding["location"]
    name = facts.get("layer") or next(iter(facts.get("parameters", ())), "")
    holder = next((i for i, (_, lines) in enumerate(graphs) if line in lines), None)
    link = ""
    if graphs:
        target = (
            f'data-line="{_text(line.partition(" via ")[0])}"'
            if holder is not None
            else f'data-name="{_text(name)}"'
        )
        target += f' data-node="{facts["node"]}"' if "node" in facts else ""
        link = f'<button data-graph="{holder or 0}" {target}>Show in the graph</button>'
    repair = f"<p><b>Repair.</b> {_text(finding['repair'])}</p>" * bool(finding["repair"])
    return (
        f"<article><h3>{number}. {_text(finding['title'])}</h3>"
        f"<pre><b>{_text(line)}</b>  {_text(finding['source'])}</pre>"
        f"<p>{_text(finding['evidence'])}</p>{repair}{link}</article>"
    )


def _plot(series: Series) -> str:
    """A line on a log scale, of at least one decade. Zeros and NaNs are marked at the edges."""
    if not series:
        return '<td class="none">not measured</td>'
    logs = {step: math.log10(value) for step, value in series.items() if 0 < value < math.inf}
    low, high = min(logs.values(), default=0.0), max(logs.values(), default=0.0)
    middle, span = (low + high) / 2, max(high - low, 1.0)
    first, last = min(series), max(series)

    def x(step: int) -> float:
        return _MARGIN + (_WIDTH - 2 * _MARGIN) * (step - first) / (last - first or 1)

    def y(step: int) -> float:
        if step not in logs:
            return _HEIGHT - _MARGIN if series[step] == 0 else _MARGIN
        return _HEIGHT / 2 - (_HEIGHT - 2 * _MARGIN) * (logs[step] - middle) / span

    points = " ".join(f"{x(step):.1f},{y(step):.1f}" for step in logs)
    dots = "".join(
        f'<circle cx="{x(step):.1f}" cy="{y(step):.1f}" r="2" '
        f'class="{"" if step in logs else "bad"}">'
        f"<title>step {step}: {value:.3g}</title></circle>"
        for step, value in series.items()
    )
    summary = f"{series[first]:.2g} → {series[last]:.2g}"
    return (
        f'<td><svg viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        f'aria-label="steps {first} to {last}">'
        f'<polyline points="{points}"/>{dots}</svg><small>{summary}</small></td>'
    )


def _layers(charts: Iterable[Chart]) -> str:
    """A row for each weight, and for a lone bias or scale."""
    rows, shown = [], set()
    for chart in sorted(charts, key=lambda each: (each.order is None, each.order or 0)):
        if chart.tensor.ndim > 1 or chart.layer not in shown and not chart.label.endswith("bias"):
            shown.add(chart.layer)
            plots = "".join(map(_plot, (chart.activations, chart.gradients, chart.updates)))
            rows.append(f"<tr><th>{_text(chart.label.removesuffix('.weight'))}</th>{plots}</tr>")
    return _row(("Layer", *_PLOTS), "th") + "".join(rows)


def _row(texts: Iterable[str], tag: str) -> str:
    return f"<tr>{''.join(f'<{tag}>{_text(text)}</{tag}>' for text in texts)}</tr>"


def as_page(
    facts: dict[str, Any], charts: Iterable[Chart], graphs: Sequence[tuple[str, set[str]]]
) -> str:
    checked = [*facts["checked"], *(f"Not checked: {gap}" for gap in facts["not_checked"])]
    frames = (
        f'<iframe title="The graph of a backward pass" srcdoc="{html.escape(page)}"></iframe>'
        for page, _ in graphs
    )
    findings = enumerate(facts["findings"], 1)
    parts = {
        "headline": _text(headline(facts)),
        "findings": "".join(_finding(number, finding, graphs) for number, finding in findings),
        "layers": _layers(charts),
        "graphs": "".join(frames) or "<p>No backward ran.</p>",
        "coverage": _text(coverage(facts)),
        "checked": "".join(f"<li>{_text(subject)}</li>" for subject in checked),
        "parameters": _row(TABLE_HEAD, "th")
        + "".join(_row(cells(row), "td") for row in facts["parameters"]),
    }
    template = (importlib.resources.files(__package__) / "page.html").read_text("utf-8")
    return re.sub(r"@(\w+)@", lambda match: parts[match[1]], template)
