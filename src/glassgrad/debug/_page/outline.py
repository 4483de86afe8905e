"""The graph as nested boxes: modules, functions, loops, turns and statements.

A box holds nodes that were made one after another, so the arrows between boxes form no cycle.
"""

from __future__ import annotations

import itertools
import linecache
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import CodeType
from typing import NamedTuple

from glassgrad._core.sites import IN_LIBRARY, Site
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad.debug._code import Loop, Reader
from glassgrad.debug._page.stacks import UNKNOWN, Call, Stack

_FEW = 12  # boxes, one below another, fit in a window
_MOST_MEMBERS = 20
_MOST_LEAVES = 8  # side by side


@dataclass(eq=False, slots=True)
class Part:
    """One node, or a box of parts."""

    kind: str
    title: str
    site: Site | None = None
    members: list[Part] = field(default_factory=list)
    node: Node | None = None
    name: str = ""  # the full name of a module or a leaf
    note: str = ""

    def walk(self) -> Iterator[tuple[Part, int]]:
        """This part and all in it, each with its depth, a box before its members."""
        waiting = [(self, 0)]
        while waiting:
            part, depth = waiting.pop()
            yield part, depth
            waiting += [(member, depth + 1) for member in reversed(part.members)]


class _Step(NamedTuple):
    """What one instruction made."""

    offset: int
    part: Part

    @property
    def signature(self) -> tuple[str, str]:
        return self.part.kind, self.part.title


class Outliner:
    def __init__(self, names: Mapping[int, str], reader: Reader) -> None:
        self._names, self._reader = dict(names), reader

    def outline(self, nodes: list[Node], stacks: list[Stack], leaves: list[AccumulateGrad]) -> Part:
        """`nodes` are oldest first, and have one stack each."""
        members = self._members(Call(None), list(zip(nodes, stacks)), 0, "", None)
        while len(members) == 1 and members[0].kind in ("function", "inline"):
            members = members[0].members
        root = Part("function", "graph", members=members)
        self._place_leaves(root, leaves)
        return root

    def _members(
        self, call: Call, made: list[tuple[Node, Stack]], depth: int, within: str, at: Site | None
    ) -> list[Part]:
        """The parts of a call from the line `at`, inside the module that is named `within`."""
        code, steps = call.code, []
        is_users = code is not None and not IN_LIBRARY[code.co_filename]
        for key, run in itertools.groupby(made, lambda m: m[1][depth][0] if m[1][depth:] else m[0]):
            group = list(run)
            node, stack = group[0]
            offset, site = stack[depth - 1][1] if depth else UNKNOWN, at
            if code is not None and is_users and offset != UNKNOWN:
                offset, site = self._reader.instruction((code, offset)), (code, offset)
            if isinstance(key, Call):
                steps.append(_Step(offset, self._called(key, group, depth + 1, within, site)))
            else:
                steps.append(_Step(offset, Part("op", name_of(node), node._site, node=node)))
        if code is not None and is_users and len(steps) > 1:
            steps = self._with_loops(code, _with_offsets(steps))
        return self._arranged(steps, by_lines=is_users or not depth)

    def _called(
        self, call: Call, made: list[tuple[Node, Stack]], depth: int, within: str, site: Site | None
    ) -> Part:
        site = site or made[0][0]._site
        if (module := call.module) is not None:
            if id(module) not in self._names:
                for path, inner in module.named_modules(prefix=type(module).__name__):
                    self._names.setdefault(id(inner), path)
            name = self._names[id(module)]
            title = name.removeprefix(f"{within}.")
            if title.isdigit():
                title = ".".join(name.split(".")[-2:])
            members = self._members(call, made, depth, name, site)
            return Part("module", title, site, members, name=name, note=type(module).__name__)
        members = self._members(call, made, depth, within, site)
        if call.code is None or call.code.co_name.startswith(("<", "__")):
            return members[0] if len(members) == 1 else Part("inline", "", site, members)
        is_library = IN_LIBRARY[call.code.co_filename]
        if is_library and len(members) == 1:
            return members[0]
        if is_library and call.code.co_name.startswith("_"):
            return Part("inline", "", site, members)
        title = call.code.co_qualname.rpartition("<locals>.")[2]
        return Part("call" if is_library else "function", f"{title}()", site, members)

    def _with_loops(self, code: CodeType, steps: list[_Step]) -> list[_Step]:
        for loop in self._reader.listing(code).loops:  # innermost first
            runs = itertools.groupby(steps, lambda step: loop.covers(step.offset))  # noqa: B023
            steps = [
                step
                for is_inside, run in runs
                for step in (self._looped(code, loop, list(run)) if is_inside else run)
            ]
        return steps

    def _looped(self, code: CodeType, loop: Loop, steps: list[_Step]) -> list[_Step]:
        layers = {step.part.name for step in steps} - {""}
        if len(layers) == len(steps) or len(turns := _turns(steps)) == 1:
            return steps  # layers that run once each are best known by their own names
        site = code, loop.head
        parts = [
            Part("turn", f"turn {number}", site, self._arranged(turn), note=f"of {len(turns):,}")
            for number, turn in enumerate(turns, 1)
        ]
        head = " ".join(self._reader.statement(site).text.split()).removesuffix(":")
        members = self._in_ranges(parts, _FEW, "turns")
        part = Part("loop", head or "loop", site, members, note=f"{len(turns):,} turns")
        return [_Step(loop.start, part)]

    def _arranged(self, steps: list[_Step], by_lines: bool = True) -> list[Part]:
        """The parts of one call or turn, grouped until they are few enough to read."""
        parts = [p for _, s in steps for p in (s.members if s.kind == "inline" else (s,))]
        if by_lines and len(parts) > _FEW:
            parts = self._by_statement(parts)
        if by_lines and len(parts) > _MOST_MEMBERS:
            parts = self._by_paragraph(parts)
        return self._in_ranges(parts, _MOST_MEMBERS, "steps")

    def _by_statement(self, parts: list[Part]) -> list[Part]:
        """A box for each statement of several ops, unless it would hide a few modules or calls."""
        grouped, statement = [], self._reader.statement
        for _, same in itertools.groupby(parts, lambda part: part.site and statement(part.site)):
            run = list(same)
            is_plain = all(part.site and part.kind in ("op", "call") for part in run)
            is_long = len(run) > _MOST_MEMBERS and run[0].site is not None
            is_box = (is_plain or is_long) and 1 < len(run) < len(parts)
            grouped += [self._statement(run)] if is_box else run
        return grouped

    def _statement(self, parts: list[Part]) -> Part:
        site = parts[0].site
        assert site is not None
        first, _, text = self._reader.statement(site)
        title = " ".join(text.split()) or f"line {first}"
        return Part("lines", title, site, self._in_ranges(parts, _MOST_MEMBERS, "steps"))

    def _by_paragraph(self, parts: list[Part]) -> list[Part]:
        """Statements that blank lines and comments set apart, titled by the comment."""

        def paragraph(part: Part) -> tuple[str, int]:
            if part.site is None:
                return "", 0
            file, line = part.site[0].co_filename, self._reader.statement(part.site).first
            while line > 0 and linecache.getline(file, line).strip()[:1] not in ("", "#"):
                line -= 1
            return file, line

        runs = [(key, list(run)) for key, run in itertools.groupby(parts, paragraph)]
        if len(runs) == 1 or len(dict(runs)) < len(runs):
            return parts
        boxes = []
        for (file, line), run in runs:
            span, comment = self._span(run), linecache.getline(file, line).strip().strip("#-= ")
            members = self._in_ranges(run, _MOST_MEMBERS, "steps")
            box = Part("lines", comment or span or "lines", run[0].site, members)
            boxes.append(box if len(run) > 1 else run[0])
            box.note = span if comment else ""
        return boxes

    def _span(self, parts: Sequence[Part]) -> str:
        """`lines 3–12`, if the parts follow one another in one function."""
        sites = [part.site for part in parts if part.site]
        lines = [self._reader.statement(site).first for site in sites]
        if len({id(site[0]) for site in sites}) != 1 or lines != sorted(lines):
            return ""
        return f"lines {lines[0]}–{lines[-1]}" if lines[0] < lines[-1] else ""

    def _in_ranges(self, parts: list[Part], most: int, noun: str, first: int = 1) -> list[Part]:
        """At most `most` boxes, of ten, a hundred or more parts each."""
        if len(parts) <= max(most, 10):
            return parts
        size = next(10**n for n in itertools.count(1) if len(parts) <= most * 10**n)
        ranges = []
        for start in range(0, len(parts), size):
            run, low = parts[start : start + size], first + start
            span = self._span(run) if noun == "steps" else ""
            if all(part.kind == "module" for part in run) and run[0].title != run[-1].title:
                span = f"{run[0].title} – {run[-1].title}"
            title = span or f"{noun} {low}–{low + len(run) - 1}"
            titles = {part.title for part in run}
            note = f"{titles.pop()} ×{len(run):,}" if len(titles) == 1 else ""
            kind = "leaves" if noun == "leaves" else "range"
            box = Part(kind, title, run[0].site, self._in_ranges(run, 10, noun, low), note=note)
            ranges.append(box if len(run) > 1 else run[0])
        return ranges

    def _place_leaves(self, root: Part, leaves: list[AccumulateGrad]) -> None:
        """Put each leaf in the smallest box that holds all its readers."""
        homes: dict[Node, list[Part]] = {}
        path: list[Part] = []
        for part, depth in root.walk():
            path[depth:] = [part]
            for edge in part.node._edges if part.node else ():
                if type(edge) is AccumulateGrad:
                    home = homes.setdefault(edge, path[:-1])
                    while len(home) > depth or home[-1] is not path[len(home) - 1]:
                        home.pop()
        placed: dict[Part, list[Part]] = {}
        for leaf in leaves:
            home, name = homes.get(leaf, [root]), self._names.get(id(leaf._leaf()), "")
            # A few leaves are the inputs of the whole, and should not hide in a loop or a line.
            while len(leaves) <= _MOST_LEAVES and len(home) > 1 and home[-1].kind != "module":
                home.pop()
            while home[-1].kind == "call" and len(home) > 1:
                home.pop()
            within = next((part.name for part in reversed(home) if part.name), "")
            title = name.removeprefix(f"{within}.") or "leaf"
            part = Part("leaf", title, leaf._site, node=leaf, name=name)
            placed.setdefault(home[-1], []).append(part)
        for box, parts in placed.items():
            box.members[:0] = self._in_ranges(self._by_owner(parts), _MOST_LEAVES, "leaves")

    def _by_owner(self, leaves: list[Part]) -> list[Part]:
        """One box for the parameters of each module that ran more than once."""
        owned: dict[object, list[Part]] = {}
        for leaf in leaves:
            owner, dot, _ = leaf.title.partition(".")
            owned.setdefault(owner if dot and len(leaves) > 3 else leaf, []).append(leaf)
        return [
            Part("leaves", f"{owner}.*", None, self._in_ranges(same, _MOST_LEAVES, "leaves"))
            if len(same) > 1
            else same[0]
            for owner, same in owned.items()
        ]


def _with_offsets(steps: list[_Step]) -> list[_Step]:
    """Give a call from an unknown place the offset of what follows it, if it recurs there."""
    following = UNKNOWN
    places: dict[tuple[str, str], list[int]] = {}
    for step in reversed(steps):
        if step.offset != UNKNOWN:
            following = step.offset
        else:
            places.setdefault(step.signature, []).append(following)
    usual = {key: found[-1] for key, found in places.items() if found.count(found[-1]) > 1}
    return [
        _Step(usual.get(step.signature, UNKNOWN), step.part) if step.offset == UNKNOWN else step
        for step in steps
    ]


def _turns(steps: list[_Step]) -> list[list[_Step]]:
    """A turn ends where the code jumps back; in a body of one call, where its nodes repeat."""
    count = len(steps)
    starts = [0, *(i for i in range(1, count) if steps[i].offset < steps[i - 1].offset)]
    if len(starts) == 1 and steps[0].offset == steps[-1].offset:
        kinds = [step.signature for step in steps]
        period = next(n for n in range(1, count + 1) if not count % n and kinds[n:] == kinds[:-n])
        starts = list(range(0, count, period))
    return [steps[start:end] for start, end in itertools.pairwise([*starts, count])]
