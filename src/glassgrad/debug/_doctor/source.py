"""Finds, in the running program, the variable that holds a thing and the line that stores it."""

from __future__ import annotations

import collections
import itertools
import linecache
import re
import traceback
from collections.abc import Callable, Iterable, Iterator
from types import CodeType, ModuleType
from typing import Any

from glassgrad._core.attributes import attributes_of
from glassgrad._core.sites import IN_LIBRARY, Site, user_frame
from glassgrad._core.tensor import Tensor

_MOST_ITEMS = 200  # of one container
_MOST_OBJECTS = 50_000
_DEEPEST = 4
_CONTAINERS = list, tuple, collections.deque


def is_installed(site: Site | None) -> bool:
    """Whether a line is Python's or a package's, and so not the user's to mend."""
    return site is not None and IN_LIBRARY[site[0].co_filename] is None


def running_code() -> list[CodeType]:
    codes = (frame.f_code for frame, _ in traceback.walk_stack(user_frame()))
    return [code for code in codes if not IN_LIBRARY[code.co_filename]]


def members(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The items of a container, or the attributes of an object."""
    kind = type(value)
    if issubclass(kind, _CONTAINERS):
        for index, item in enumerate(itertools.islice(value, _MOST_ITEMS)):
            yield f"{name}[{index}]", item
    elif issubclass(kind, dict):
        for key, item in list(itertools.islice(dict.items(value), _MOST_ITEMS)):
            yield f"{name}[{key!r}]" if type(key) in (str, int) else f"{name}[...]", item
    elif not issubclass(kind, (ModuleType, Tensor)):
        for key, item in list(attributes_of(value).items()):
            yield f"{name}.{key}", item


def holders(is_wanted: Callable[[Any], bool]) -> Iterator[tuple[str, Any]]:
    """An expression for each wanted object that the program's variables lead to, shortest first."""
    level: list[tuple[str, Any]] = []
    for frame, _ in traceback.walk_stack(user_frame()):
        if not IN_LIBRARY[frame.f_code.co_filename]:
            level += [*frame.f_locals.items(), *frame.f_globals.items()]
    level = [(name, value) for name, value in level if not str(name).startswith("__")]
    seen: set[int] = set()
    for _ in range(_DEEPEST):
        deeper: list[tuple[str, Any]] = []
        for name, value in level:
            if id(value) not in seen and len(seen) < _MOST_OBJECTS:
                seen.add(id(value))
                if is_wanted(value):
                    yield name, value
                elif not type(value).__module__.startswith("glassgrad.debug"):
                    deeper += members(name, value)
        level = deeper


def last_name(expression: str) -> str:
    """The `b` of `a.b[0]`, as a pattern."""
    return re.escape(re.sub(r"\[.*?\]", "", expression).rpartition(".")[2])


def line_matching(pattern: str, codes: Iterable[CodeType]) -> Site | None:
    """The first line of these functions that has the pattern."""
    for code in codes:
        for offset, _, line in code.co_lines():
            if line and re.search(pattern, linecache.getline(code.co_filename, line).split("#")[0]):
                return code, offset
    return None


def with_inner_code(codes: Iterable[CodeType]) -> list[CodeType]:
    """These functions, and then all that are defined in them."""
    found = list(codes)
    for code in found:
        found += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return found
