"""Finds what the user's program calls a tensor."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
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


def named_values() -> Iterator[tuple[str, Any]]:
    """Tensors and arrays: in variables, and one step into containers, objects and modules."""
    variables = [(name, value) for name, value in _variables() if str(name).isidentifier()]
    inner: list[tuple[str, Any]] = []
    modules = [(name, value) for name, value in variables if issubclass(type(value), Module)]
    for name, module in sorted(modules, key=lambda item: -sum(1 for _ in item[1].modules())):
        yield from ((f"{name}.{path}", tensor) for path, tensor in module.named_parameters())
    for name, value in variables:
        kind = type(value)
        if issubclass(kind, (Tensor, np.ndarray)):
            yield name, value
        elif kind in (list, tuple):
            inner += [(f"{name}[{i}]", item) for i, item in enumerate(value[:_MOST_ITEMS])]
        elif kind is dict:
            items = itertools.islice(value.items(), _MOST_ITEMS)
            inner += [(f"{name}[{key!r}]", item) for key, item in items if type(key) in (str, int)]
        elif name == "self":
            inner += [(f"self.{key}", item) for key, item in getattr(value, "__dict__", {}).items()]
    yield from ((name, v) for name, v in inner if issubclass(type(v), (Tensor, np.ndarray)))


def leaf_names() -> dict[int, str]:
    """The first name of each tensor, by its id."""
    names: dict[int, str] = {}
    for name, value in named_values():
        names.setdefault(id(value), name)
    return names
