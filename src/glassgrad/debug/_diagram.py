"""The graph as boxes and arrows, folded until it is small enough to read."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from glassgrad._core.dtypes import dtype_of
from glassgrad._core.sites import Site, line_number, place, printable, source_text
from glassgrad._engine.diagnostics import BLAMED, stale_leaf
from glassgrad._engine.schedule import reachable
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.saved import Freed
from glassgrad.debug._code import Reader
from glassgrad.debug._names import Scene
from glassgrad.debug._saved import SavedValue, saved_values

MOST_BOXES = 400  # drawn, after all folding


@dataclass(eq=False)
class Box:
    """One node, or several that the same code made."""

    number: int
    nodes: list[Node]  # newest first
    title: str = ""
    detail: str = ""
    group: str = ""  # the function whose lines made it
    is_leaf: bool = False
    is_root: bool = False
    saved: list[SavedValue] = field(default_factory=list)
    inputs: dict[Box, None] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)

    @property
    def label(self) -> str:
        return self.title if len(self.nodes) == 1 else f"{self.title} ×{len(self.nodes):,}"

    @property
    def shown(self) -> Node:
        """The member that the details are about: one in trouble, if there is one."""
        troubled = [node for node in self.nodes if flags_of(node)] if self.flags else []
        return max(troubled, key=BLAMED.__contains__, default=self.nodes[0])


def flags_of(node: Node) -> list[str]:
    marks = (
        ("NaN", node._nan_born or node._nan_in_backward),
        ("overwritten", node._overwritten),
        ("stale", node._is_stale),
    )
    return [name for name, marked in marks if marked]


def latent_flags(node: Node) -> list[str]:
    """What backward would find, if it ran now."""
    flags = ["stale"] if stale_leaf(node, node._edges) is not None else []
    if type(node._saved) is not Freed and any(
        type(s) is tuple and s[1].clock != s[2] for s in node._saved
    ):
        if any(value.is_overwritten for value in saved_values(node)):
            flags.append("overwritten")
    return flags


_line = functools.lru_cache(4096)(line_number)


def _function(site: Site | None) -> str:
    name = "" if site is None else site[0].co_qualname
    return (
        ""
        if name == "<module>"
        else printable(name.rpartition("<locals>.")[2].removesuffix(".forward"))
    )


# From no folding, through loop bodies, calls and lines, to whole functions and modules.
_FOLDS: tuple[Callable[[Any, Reader], object], ...] = (
    lambda node, _: id(node),
    lambda node, reader: (id(node._site[0]), reader.instruction(node._site), type(node)),
    lambda node, reader: (id(node._site[0]), reader.instruction(node._site)),
    lambda node, _: (id(node._site[0]), _line(node._site)),
    lambda node, _: id(node._site[0]),
)


class Diagram:
    def __init__(self, roots: Sequence[Node], scene: Scene, max_boxes: int) -> None:
        self.roots, self.scene, self.max_boxes = roots, scene, max_boxes
        everything = reachable(roots)
        nodes = sorted(
            (node for node in everything if node._owner is None), key=lambda node: node._rank
        )
        self.node_count = len(nodes)
        reader = Reader()
        for level, fold in enumerate(_FOLDS):
            groups: dict[Hashable, list[Node]] = {}
            for node in nodes:
                key = (
                    self._leaf_key(node, level)
                    if type(node) is AccumulateGrad
                    else fold(node, reader)
                )
                groups.setdefault(key, []).append(node)
            if len(groups) <= max_boxes:
                break
        self.is_folded = level > 0
        members = list(groups.values())[: max(max_boxes, MOST_BOXES)]
        self.left_out = self.node_count - sum(map(len, members))
        self.boxes = [self._box(number, group, level) for number, group in enumerate(members)]
        box_of = {node: box for box in self.boxes for node in box.nodes}
        for node, box in box_of.items():
            for edge in node._edges:
                source = None if edge is None else box_of.get(edge._owner or edge)
                if source is not None and (source is not box or level < 2):
                    box.inputs[source] = None
        for root in roots:
            if (root._owner or root) in box_of:
                box_of[root._owner or root].is_root = True
        for box in self.boxes:
            box.flags = sorted({flag for node in box.nodes[:1000] for flag in latent_flags(node)})
        self.refresh_flags()

    def refresh_flags(self) -> None:
        """Add what backward has found since the diagram was made."""
        for box in self.boxes:
            box.flags = sorted(
                {*box.flags, *(flag for node in box.nodes for flag in flags_of(node))}
            )

    def _leaf_name(self, node: AccumulateGrad) -> str:
        return printable(self.scene.names.get(id(node._leaf()), ""))

    def _leaf_key(self, node: AccumulateGrad, level: int) -> Hashable:
        name = re.sub(r"\b\d+\b", "*", self._leaf_name(node))
        if level == 0:
            return id(node)
        if not name or level == len(_FOLDS) - 1:
            return "leaf", name.partition(".")[0], None if name else node._site
        return "leaf", name if level == 1 else name.rpartition(".")[0] or name

    def _box(self, number: int, nodes: list[Node], level: int) -> Box:
        first, box = nodes[0], Box(number, nodes)
        kinds = {(node._dtype, node._shape) for node in nodes}
        box.detail = f"{dtype_of(first._dtype).name}{list(first._shape)}" + " and others" * (
            len(kinds) > 1
        )
        if isinstance(first, AccumulateGrad):
            key: Any = self._leaf_key(first, level)
            box.title = (self._leaf_name(first) if len(nodes) == 1 else key[1]) or "leaf"
            box.is_leaf = True
            return box
        box.saved = saved_values(box.shown)
        box.group = _function(first._site)
        if len({type(node) for node in nodes}) == 1:
            box.title = printable(name_of(first))
        elif level == len(_FOLDS) - 1:
            box.title, box.group = box.group or "top level", ""
        else:
            text = source_text(first._site) or place(first._site)
            box.title = text if len(text) <= 44 else text[:43] + "…"
        return box

    @property
    def summary(self) -> str:
        text = (
            f"{self.node_count:,} nodes" + f", folded into {len(self.boxes)} boxes" * self.is_folded
        )
        return text + f"; {self.left_out:,} of the oldest are left out" * bool(self.left_out)

    def tree(self) -> list[str]:
        """Each box under the one that reads it. A chain of single inputs stays in one column."""
        lines: list[str] = []
        seen: set[Box] = set()
        stack = [(box, "", "") for box in reversed(self.boxes) if box.is_root]
        while stack:
            box, lead, indent = stack.pop()
            if box in seen:
                lines.append(f"{lead}{box.label} (shown above)")
                continue
            seen.add(box)
            flags = "".join(f"  [{flag}]" for flag in box.flags)
            where = "" if box.is_leaf else f"  {place(box.shown._site)}"
            lines.append(f"{lead}{box.label}  {box.detail}{where}{flags}")
            others = list(box.inputs)
            if others:
                last = others.pop()
                stack.append((last, indent + "└─ " * bool(others), indent + "   " * bool(others)))
            stack += [(other, indent + "├─ ", indent + "│  ") for other in reversed(others)]
        return [*lines, self.summary]
