"""The calls that nodes were made in, worked out afterwards from their lines and parameters."""

from __future__ import annotations

import inspect
from collections import Counter
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import TypeAlias

from glassgrad._core.sites import IN_LIBRARY
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad.debug._code import Reader
from glassgrad.debug._page.stacks import UNKNOWN, Call, Stack
from glassgrad.nn import Module, ModuleDict, ModuleList, ParameterDict, ParameterList

Path: TypeAlias = tuple[Module, ...]  # from a model down to one of its modules
Level: TypeAlias = tuple[Module | None, CodeType | None, int]  # and the offset in that code
_NEVER_CALLED = (ModuleList, ModuleDict, ParameterList, ParameterDict)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _common(first: Path, second: Path) -> Path:
    length = next((i for i, (a, b) in enumerate(zip(first, second)) if a is not b), len(second))
    return first[:length]


class _Models:
    """Which modules own each parameter, and whose method each piece of code is."""

    def __init__(self, models: Sequence[Module]) -> None:
        self.owners: dict[int, list[Path]] = {}
        self.methods: dict[type, set[int]] = {}
        self.paths: list[Path] = []
        seen: set[int] = set()
        waiting: list[tuple[Path, Module]] = [((), model) for model in reversed(models)]
        while waiting:
            path, module = waiting.pop()
            if id(module) in seen:
                continue
            seen.add(id(module))
            if not isinstance(module, _NEVER_CALLED):
                path = (*path, module)
                self.paths.append(path)
                self._read_class(type(module))
            for parameter in module.parameters(recurse=False):
                self.owners.setdefault(id(parameter), []).append(path)
            waiting += [(path, child) for child in reversed(list(module.children()))]

    def _read_class(self, kind: type) -> None:
        if kind not in self.methods:
            members = (member for base in kind.__mro__ for member in vars(base).values())
            functions = [inspect.unwrap(f) for f in members if inspect.isfunction(f)]
            codes = [f.__code__ for f in functions if inspect.isfunction(f)]
            self.methods[kind] = {
                id(part) for c in codes if not IN_LIBRARY[c.co_filename] for part in _nested(c)
            }

    def home(self, path: Path, code: CodeType) -> Path:
        """`path`, down to the last module that has `code` for a method."""
        while path and id(code) not in self.methods[type(path[-1])]:
            path = path[:-1]
        return path

    def users_part(self, path: Path) -> Path:
        """`path`, down to the last module whose class the user wrote."""
        while path and not self.methods[type(path[-1])]:
            path = path[:-1]
        return path


class _Inference:
    def __init__(
        self, nodes: list[Node], models: Sequence[Module], running: list[CodeType], reader: Reader
    ) -> None:
        self.nodes, self.reader, self.models = nodes, reader, _Models(models)
        self.codes = [node._site[0] for node in nodes if node._site]
        self.offsets = [reader.instruction(node._site) for node in nodes if node._site]
        used = {id(code): code for code in self.codes}
        scripts = [code for code in used.values() if code.co_name == "<module>"]
        # The code that called all the rest.
        self.outer = next((code for code in (*running, *scripts) if id(code) in used), None)
        self.callers = {key: self._callers(code, [*used.values()]) for key, code in used.items()}
        self.homes = {
            key: [path for path in self.models.paths if key in self.models.methods[type(path[-1])]]
            for key in used
        }
        self.anchors = self._anchors()

    def _callers(self, code: CodeType, others: list[CodeType]) -> list[Level]:
        """The functions above `code`, outermost first, as far as each is called in one place."""
        chain: list[Level] = []
        while code is not self.outer:
            others, name = [other for other in others if other is not code], code.co_name
            near = [
                c
                for c in others
                if name in (*c.co_names, *c.co_freevars, *c.co_varnames, *c.co_cellvars)
            ]
            places = [(c, at) for c in near for at in self.reader.listing(c).calls_of(name)]
            if len(places) != 1:
                break
            code = places[0][0]
            chain.insert(0, (None, *places[0]))
        return chain

    def _anchors(self) -> dict[int, Path]:
        """For each node that reads a parameter or a view of one, the module that owns it."""
        anchors: dict[int, Path] = {}
        views: dict[Node, Path] = {}
        uses: Counter[int] = Counter()
        for index, node in enumerate(self.nodes):
            for edge in node._edges:
                key = id(edge._leaf()) if type(edge) is AccumulateGrad else 0
                if owners := self.models.owners.get(key):
                    anchors[index] = owners[uses[key] % len(owners)]  # tied weights take turns
                    uses[key] += 1
                elif edge in views:
                    anchors.setdefault(index, views[edge])
            if node._is_view and index in anchors:
                views[node] = anchors[index]
        return anchors

    def _same_site(self, index: int, other: int | None) -> bool:
        return (
            other is not None
            and self.codes[index] is self.codes[other]
            and self.offsets[index] == self.offsets[other]
        )

    def _home(self, index: int, before: int | None, after: int | None) -> Path:
        """The module whose code made a node, judged by the anchored nodes on either side."""
        code, models = self.codes[index], self.models
        paths = [() if i is None else self.anchors[i] for i in (before, after)]
        if not (candidates := self.homes[id(code)]):
            return () if code is self.outer else models.users_part(_common(*paths))
        earlier, later = (models.home(path, code) for path in paths)
        if earlier and later and before is not None:
            goes_on = self.codes[before] is not code or self.offsets[before] <= self.offsets[index]
            return earlier if goes_on else later
        return earlier or later or (candidates[0] if len(candidates) == 1 else _common(*paths))

    def _path(self, index: int, before: int | None, after: int | None) -> Path:
        """The library's layer that made a node, where one line ran several nodes."""
        near = [i for i in (after, before) if i is not None and self._same_site(index, i)]
        for other in near:
            if other == index or (self.nodes[index]._is_view and abs(other - index) == 1):
                return self.anchors[other]
        if len(near) == 2:
            return _common(self.anchors[near[0]], self.anchors[near[1]])
        if not near:
            return ()
        path, home = self.anchors[near[0]], self._home(index, before, after)
        return path[: len(home) + 1]

    def _levels(self) -> Iterator[list[Level]]:
        """For each node, the modules and functions around it."""
        upcoming = iter(self.anchors)
        before, after = None, next(upcoming, None)
        for index, code in enumerate(self.codes):
            if after is not None and after < index:
                after = next(upcoming, None)
            if after == index:
                before = index
            home, path = self._home(index, before, after), self._path(index, before, after)
            levels: list[Level] = [(module, None, UNKNOWN) for module in (None, *home)]
            callers = [] if home else self.callers[id(code)]
            for _, function, offset in (*callers, (None, code, self.offsets[index])):
                if function is self.outer and not home:
                    levels[0] = None, function, offset
                elif home and code.co_name == "forward" and self.models.home(home, code) == home:
                    levels[-1] = home[-1], code, offset
                else:
                    levels.append((None, function, offset))
            if len(_common(home, path)) == len(home):
                levels += [(module, None, UNKNOWN) for module in path[len(home) :]]
            yield levels

    def stacks(self) -> Iterator[Stack]:
        calls: list[Call] = []
        reached: dict[Call, int] = {}
        read: dict[Call, set[tuple[int, Node | None]]] = {}
        for node, own, at, levels in zip(self.nodes, self.codes, self.offsets, self._levels()):
            leaves = {(at, edge) for edge in node._edges if type(edge) is AccumulateGrad}
            stack, is_below = [], False
            for depth, (module, code, offset) in enumerate(levels):
                is_below = is_below or code is own
                call = calls[depth] if depth < len(calls) else None
                if call is not None and depth:
                    # Outside a loop, a call neither goes back nor reads a leaf twice in one place.
                    is_over = is_below and bool(leaves & read[call])
                    if code is not None:
                        last = reached.get(call, UNKNOWN)
                        loops = self.reader.listing(code).repeats(last, offset)
                        is_over = (is_over or offset < last) and not loops
                    is_same = call.module is module and (module is not None or call.code is code)
                    call = call if is_same and not is_over else None
                if call is None:
                    calls[depth:] = [call := Call(code, module)]
                    read[call] = set()
                if code is not None:
                    if reached.get(call, offset) != offset:
                        del calls[depth + 1 :]
                    call.code, reached[call] = code, offset
                if is_below:
                    read[call] |= leaves
                stack.append((call, offset))
            del calls[len(levels) :]
            yield tuple(stack)


def inferred_stacks(
    nodes: list[Node], models: Sequence[Module], running: list[CodeType], reader: Reader
) -> list[Stack]:
    """A stack for each of `nodes`, oldest first. `running` is the code of the live frames."""
    return list(_Inference(nodes, models, running, reader).stacks())
