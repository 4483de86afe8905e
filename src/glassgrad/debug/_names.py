"""Finds what the user's program calls a tensor or a module."""

from __future__ import annotations

import itertools
import traceback
from collections.abc import Iterator, Mapping
from types import FrameType
from typing import Any

import numpy as np

from glassgrad._core.sites import IN_LIBRARY, user_frame
from glassgrad._core.tensor import Tensor
from glassgrad.nn import Module

_MOST_ITEMS = 1000  # of one container


def _variables() -> Iterator[tuple[str, Any]]:
    """The variables of every running function of the user's, innermost first, then the globals."""
    first = user_frame()
    frame: FrameType | None = first
    while frame is not None:
        if not IN_LIBRARY[frame.f_code.co_filename]:
            yield from list(frame.f_locals.items())
        frame = frame.f_back
    yield from list(first.f_globals.items())


def _reachable() -> Iterator[tuple[str, Any]]:
    """The values of variables, and then what lies one step into containers and `self`."""
    variables = [(name, value) for name, value in _variables() if str(name).isidentifier()]
    yield from variables
    for name, value in variables:
        kind = type(value)
        if kind in (list, tuple):
            yield from ((f"{name}[{i}]", item) for i, item in enumerate(value[:_MOST_ITEMS]))
        elif kind is dict:
            items = list(itertools.islice(value.items(), _MOST_ITEMS))
            yield from ((f"{name}[{key!r}]", v) for key, v in items if type(key) in (str, int))
        elif name == "self":
            yield from ((f"self.{key}", v) for key, v in getattr(value, "__dict__", {}).items())


def named_values() -> Iterator[tuple[str, Any]]:
    """Tensors and arrays: in variables, and one step into containers, objects and modules."""
    for name, module in _models():
        yield from ((f"{name}.{path}", tensor) for path, tensor in module.named_parameters())
    yield from ((name, v) for name, v in _reachable() if issubclass(type(v), (Tensor, np.ndarray)))


def leaf_names() -> dict[int, str]:
    """The first name of each tensor, by its id."""
    names: dict[int, str] = {}
    for name, value in named_values():
        names.setdefault(id(value), name)
    return names


class Scene:
    """What the running program knows of a graph: its models, their names, and who is running."""

    def __init__(self, model: Module | None = None, given: Mapping[int, str] | None = None) -> None:
        found = [("", model)] if model is not None else []
        self.names = leaf_names()  # of tensors and modules, by id
        self.aliases: dict[str, str] = {}  # the other names of tied parameters
        self.models: list[Module] = []
        known: dict[int, str] = {}
        for prefix, root in found + _models():
            if id(root) in known:
                continue
            self.models.append(root)
            for name, module in root.named_modules(prefix=prefix):
                known.setdefault(id(module), name or type(module).__name__)
            for name, tensor in root.named_parameters(prefix, remove_duplicate=False):
                if (first := known.setdefault(id(tensor), name)) != name:
                    self.aliases[first] = f"{self.aliases.get(first, '')} = {name}"
        self.names |= known | dict(given or {})
        self.running = [frame.f_code for frame, _ in traceback.walk_stack(user_frame())]


def _models() -> list[tuple[str, Module]]:
    """The modules in variables, and one step into containers and `self`, the largest first."""
    found = [(name, value) for name, value in _reachable() if issubclass(type(value), Module)]
    return sorted(found, key=lambda item: (-sum(1 for _ in item[1].modules()), item[0] == "self"))
