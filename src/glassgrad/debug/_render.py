"""A diagram as DOT, and through Graphviz as SVG or PNG."""

from __future__ import annotations

import html
import os
from typing import Any

from glassgrad._core.sites import file_of, place
from glassgrad.debug._diagram import Box, Diagram

# Fill and border.
_COLOURS = {
    "op": ("#ffffff", "#94a3b8"),
    "saves": ("#eef2ff", "#818cf8"),
    "leaf": ("#dcfce7", "#22a55b"),
    "root": ("#1e293b", "#1e293b"),
    "NaN": ("#fee2e2", "#dc2626"),
    "overwritten": ("#fae8ff", "#c026d3"),
    "stale": ("#fef3c7", "#d97706"),
}


def _text(text: str) -> str:
    # Graphviz expands backslash escapes even in HTML-like labels.
    return html.escape(text).replace("\\", "\\\\") or " "


def _statement(box: Box) -> str:
    saves = any(value.what and value.state for value in box.saved)
    kind = (
        box.flags[0]
        if box.flags
        else "leaf"
        if box.is_leaf
        else "root"
        if box.is_root
        else "saves"
        if saves
        else "op"
    )
    fill, border = _COLOURS[kind]
    strong, faint = ("#ffffff", "#cbd5e1") if kind == "root" else ("#0f172a", "#64748b")
    where = place(box.shown._site, lambda site: os.path.basename(file_of(site)))
    small = box.detail if box.is_leaf else f"{box.detail} · {where}"
    rows = [
        f'<font color="{strong}"><b>{_text(box.label)}</b></font>',
        f'<font color="{faint}" point-size="9">{_text(small)}</font>',
        *(f'<font color="{border}" point-size="10"><b>{flag}</b></font>' for flag in box.flags),
    ]
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    label = f'<table border="0" cellspacing="0" cellpadding="1">{cells}</table>'
    width = 2.2 if box.flags else 1.1
    return (
        f'n{box.number} [id="n{box.number}" label=<{label}> fillcolor="{fill}" '
        f'color="{border}" penwidth={width} tooltip=" "];'
    )


def dot(diagram: Diagram) -> str:
    lines = [
        "digraph autograd {",
        'graph [fontname="DejaVu Sans,Verdana,sans-serif" bgcolor="white" nodesep=0.3 '
        'ranksep=0.32 pad=0.25 tooltip=" "];',
        'node [shape=box style="rounded,filled" fontname="DejaVu '
        'Sans,Verdana,sans-serif" fontsize=11 margin="0.14,0.04"];',
        'edge [color="#94a3b8" arrowsize=0.65 tooltip=" "];',
    ]
    groups: dict[str, list[Box]] = {}
    for box in diagram.boxes:
        groups.setdefault(box.group, []).append(box)
    for number, (name, boxes) in enumerate(groups.items()):
        statements = [_statement(box) for box in boxes]
        if name and len(boxes) > 1:
            style = (
                'labeljust=l fontsize=11 fontcolor="#64748b" style="rounded,filled" '
                'color="#e2e8f0" fillcolor="#f8fafc"'
            )
            statements = [
                f"subgraph cluster_{number} {{",
                f"graph [label=<{_text(name)}> {style}];",
                *statements,
                "}",
            ]
        lines += statements
    for box in diagram.boxes:
        for source in box.inputs:
            # In a folded loop, an input that was made later comes from the iteration before.
            loops_back = not source.is_leaf and source.nodes[-1]._rank <= box.nodes[-1]._rank
            style = ' style=dashed color="#6366f1" constraint=false' if loops_back else ""
            lines.append(
                f'n{source.number} -> n{box.number} [id="e{source.number}-{box.number}"{style}];'
            )
    return "\n".join([*lines, "}\n"])


def graphviz() -> Any:
    try:
        import pygraphviz
    except ImportError:
        raise ImportError(
            "Drawing needs Graphviz: install glassgrad's `viz` extra, or `pip install pygraphviz`. "
            "A .dot file and the terminal tree work without it."
        ) from None
    return pygraphviz


def laid_out(diagram: Diagram, kind: str) -> bytes:
    graph = graphviz().AGraph(string=dot(diagram))
    if kind == "png":
        graph.graph_attr.update(dpi="144", size="50,50")
    picture: bytes = graph.draw(format=kind, prog="dot")
    return picture
