"""The graph as one page that works offline. `docs/debugging.md` says how to link into it."""

from __future__ import annotations

import functools
import importlib.resources
import json
import re
from collections.abc import Hashable, Sequence
from typing import Any

from glassgrad._core.dtypes import dtype_of
from glassgrad._core.sites import (
    Site,
    caller_of,
    file_of,
    line_number,
    place,
    printable,
    printable_lines,
    user_site,
)
from glassgrad._engine.diagnostics import BLAMED
from glassgrad._engine.schedule import reachable
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.saved import NUMBER_TYPES
from glassgrad.debug._code import Reader
from glassgrad.debug._diagram import flags_of, latent_flags
from glassgrad.debug._names import Scene
from glassgrad.debug._page.formulas import sections_of
from glassgrad.debug._page.inference import inferred_stacks
from glassgrad.debug._page.outline import Outliner, Part
from glassgrad.debug._page.stacks import Stack, Stacks, below_common_calls
from glassgrad.debug._saved import saved_values
from glassgrad.debug._source import backward_of

__all__ = ["Page", "Stacks"]


class _Table(dict[Hashable, int]):
    """Numbers each distinct value, so that a loop's page holds it once."""

    def __missing__(self, value: Hashable) -> int:
        self[value] = len(self)
        return self[value]


class Page:
    """The graph below `roots`. Without `stacks`, the nesting of its boxes is inferred."""

    def __init__(
        self,
        roots: Sequence[Node],
        scene: Scene,
        stacks: Stacks | None = None,
        *,
        caption: str = "",
        max_boxes: int = 60,
    ) -> None:
        self._roots, self._scene, self._stacks = list(roots), scene, stacks
        self._caption, self._max_boxes = caption or f"drawn at {place(user_site())}", max_boxes
        self._reader = Reader()
        self._states: dict[Node, tuple[tuple[str, ...], bool, list[str]]] = {}

    @functools.cached_property
    def _nodes(self) -> list[Node]:
        """Oldest first."""
        found = (node for node in reachable(self._roots) if node._owner is None)
        return sorted(found, key=lambda node: -node._rank)

    def note_saved_values(self) -> None:
        """Describe the saved values now, before a backward frees them."""
        for node in self._nodes:
            if node not in self._states:
                values = saved_values(node)
                keeps = any(value.what and value.state for value in values)
                lines = tuple(map(str, values))
                self._states[node] = lines, keeps, latent_flags(node)

    def outline(self) -> Part:
        leaves = [node for node in reversed(self._nodes) if isinstance(node, AccumulateGrad)]
        nodes = [node for node in self._nodes if not isinstance(node, AccumulateGrad)]
        scene, stacks = self._scene, self._recorded(nodes)
        if not stacks:
            stacks = inferred_stacks(nodes, scene.models, scene.running, self._reader)
        return Outliner(scene.names, self._reader).outline(nodes, stacks, leaves)

    def _recorded(self, nodes: list[Node]) -> list[Stack]:
        if self._stacks is None:
            return []
        stacks: list[Stack] = []
        for node in reversed(nodes):
            # No recorder sees another thread, or a view that the next op replays after a write.
            unseen = stacks[-1] if stacks and node._is_view else ()
            stacks.append(self._stacks.of.get(node, unseen))
        return below_common_calls(stacks[::-1]) if any(stacks) else []

    def facts(self) -> dict[str, Any]:
        """What `model.js` reads: a row for each box, with its values numbered in `values`."""
        self.note_saved_values()
        parts = list(self.outline().walk())
        number = {part.node: index for index, (part, _) in enumerate(parts) if part.node}
        roots = {root._owner or root for root in self._roots}
        values, rows, troubles = _Table(), [], {}
        sites: dict[Hashable, int] = {}
        sources: dict[tuple[type, Any], int] = {}
        for index, (part, depth) in enumerate(parts):
            node, kind, key = part.node, part.kind, part.site and (id(part.site[0]), part.site[1])
            if key not in sites:
                sites[key] = values[self._site(part.site)]
            texts = part.title, part.note, part.name + self._scene.aliases.get(part.name, "")
            row: list[Any] = [depth, 0, *(values[printable(text)] for text in texts), sites[key]]
            if node is not None:
                saved, keeps, latent = self._states[node]
                if kind == "op":
                    kind = "root" if node in roots else "saves" if keeps else "op"
                    if (code := (type(node), backward_of(node))) not in sources:
                        sources[code] = values[tuple(sections_of(node))]
                    row[3] = values[_numbers(node, saved)]
                inputs = dict.fromkeys(number[e._owner or e] for e in node._edges if e is not None)
                row += [values[_form(node)], list(inputs)]
                if kind != "leaf":
                    details = values[saved], values[_arguments(node)], sources[code]
                    row += [node._sequence_nr(), *details]
                if flags := sorted({*latent, *flags_of(node)}):
                    warning = printable_lines(BLAMED.get(node, ""))
                    troubles[index] = {"flags": flags, "warning": warning}
            row[1] = values[kind]
            rows.append(row)
        return {
            "caption": printable(self._caption),
            "maxBoxes": self._max_boxes,
            "values": list(values),
            "rows": rows,
            "troubles": troubles,
        }

    def _site(self, site: Site | None) -> Hashable:
        if site is None:
            return None
        found = file_of(site), line_number(site), *self._reader.statement(site)
        return (*found, place(caller)) if (caller := caller_of(site)) else found

    def html(self) -> str:
        folder = importlib.resources.files(__name__)
        facts = json.dumps(self.facts(), separators=(",", ":")).replace("<", "\\u003c")

        def included(match: re.Match[str]) -> str:
            return facts if match[1] == "facts" else (folder / match[1]).read_text("utf-8")

        return re.sub(r"@([\w.]+)@", included, (folder / "page.html").read_text("utf-8"))


def _form(node: Node) -> str:
    forms = [output[1:] for output in node._outputs or () if output] or [(node._shape, node._dtype)]
    texts = dict.fromkeys(_form_text(*form) for form in forms)
    return " ".join(list(texts)[:3]) + " …" * (len(texts) > 3)


@functools.lru_cache(1024)
def _form_text(shape: Sequence[int], dtype: Any) -> str:
    return "" if dtype is None else f"{dtype_of(dtype).name}{list(shape)}"


def _arguments(node: Node) -> tuple[str, ...]:
    pairs = zip(node._argument_names, node._args)
    return tuple(printable(f"{name} = {value!r:.200}") for name, value in pairs)


def _numbers(node: Node, saved: Sequence[str]) -> str:
    """The plain numbers among a node's operands, such as the 2 of `x * 2`."""
    found = [text.replace(": the number", " =") for text in saved if ": the number" in text]
    for name, value in zip(node._argument_names, node._args):
        if name in ("other", "exponent") and isinstance(value, NUMBER_TYPES):
            found.append(f"{name} = {value:.6g}")
    return ", ".join(found)
