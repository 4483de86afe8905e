"""Mapped tensors that a function has put somewhere, where the loop would have put slices."""

from __future__ import annotations

import functools
import itertools
from collections import deque
from collections.abc import Iterable
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from glassgrad._core.attributes import attributes_of
from glassgrad._core.batched import batch_of
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.tensor import Tensor

# Bounds, as the search follows every batched run: objects in all, and the last items of each.
_MOST_OBJECTS, _MOST_ITEMS = 1000, 64
# Every module starts with at least so many attributes of its own.
_FIELDS_OF_A_MODULE = 12
_STORES = (Tensor, list, dict, deque)
_PLAIN = frozenset({bool, int, float, str, type(None), type, type(functools), type(len)})


def take_back_escapes(function: Any, level: Any) -> bool:
    """Whether `function` can reach a tensor of `level`. Those in lists are taken out again."""

    def has_escaped(value: Any) -> bool:
        return any(
            (array := batch_of(x)) is not None and array.level is level for x in _tensors(value)
        )

    found, queue, seen = False, [function], {id(function)}
    for holder in itertools.islice(queue, _MOST_OBJECTS):
        if type(holder) in (list, deque):
            while holder and has_escaped(holder[-1]) and type(holder[-1]) is not list:
                found = True
                holder.pop()
        for value in _contents(holder):
            if issubclass(type(value), Tensor):
                found = found or has_escaped(value)
            elif type(value) not in _PLAIN and id(value) not in seen:
                seen.add(id(value))
                queue.append(value)
    return found


def _tensors(value: Any) -> list[Tensor]:
    """`value`, or the items of a record such as `(name, output)`."""
    kind = type(value)
    parts = value.values() if kind is dict else value if issubclass(kind, tuple) else (value,)
    return [x for x in itertools.islice(parts, _MOST_ITEMS) if issubclass(type(x), Tensor)]


def _contents(holder: Any) -> Iterable[Any]:
    kind = type(holder)
    if kind is FunctionType:
        return _used_by(holder)
    if kind is MethodType:
        return holder.__func__, holder.__self__
    if kind is functools.partial:
        return holder.func, holder.args, holder.keywords
    if issubclass(kind, dict):
        return itertools.islice(reversed(dict.values(holder)), _MOST_ITEMS)
    if kind in (list, tuple, deque):
        return itertools.islice(reversed(holder), _MOST_ITEMS)
    fields = attributes_of(holder)
    if kind.__module__.startswith("glassgrad."):
        return _in_layers(fields) if "_forward_hooks" in fields else ()
    members = vars(kind)
    methods = [members.get(name) for name in ("forward", "__call__")]
    slots = (_in_slot(x, holder) for x in members.values() if type(x) is MemberDescriptorType)
    own = (value for value in fields.values() if type(value) is not dict or value)
    return [*methods, *own, *_stores([*members.values(), *slots])]


def _in_layers(outermost: dict[str, Any]) -> list[Any]:
    """What a program may have put on a library's layer and those in it, given its attributes.

    A layer's own caches are renewed at each call, so they do not count.
    """
    found: list[Any] = []
    layers = [outermost]
    for fields in itertools.islice(layers, _MOST_OBJECTS):
        if fields["_forward_hooks"] or fields["_forward_pre_hooks"]:
            found += fields["_forward_hooks"], fields["_forward_pre_hooks"]
        for child in fields["_modules"].values():
            if type(child).__module__.startswith("glassgrad."):
                layers.append(vars(child))
            else:
                found.append(child)
        for name, value in itertools.islice(fields.items(), _FIELDS_OF_A_MODULE, None):
            if issubclass(type(value), _STORES) and not name.startswith("_"):
                derived_from = f"{name}_v", f"{name}_orig"
                if fields["_parameters"].keys().isdisjoint(derived_from):
                    found.append(value)
    return found


def _in_slot(slot: MemberDescriptorType, holder: Any) -> Any:
    try:
        return slot.__get__(holder)
    except AttributeError:  # It is not assigned yet.
        return None


def _stores(values: Iterable[Any]) -> list[Any]:
    return [x for x in values if issubclass(type(x), _STORES)]


def _used_by(function: FunctionType) -> list[Any]:
    code, cells = function.__code__, {}
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        try:
            cells[name] = cell.cell_contents
        except ValueError:  # It is not assigned yet.
            continue
    if IN_LIBRARY[code.co_filename]:  # A transform: only what it was given is the user's.
        return [x for name, x in cells.items() if callable(x) or name in ("args", "kwargs")]
    names = _names(code)
    values = [
        *cells.values(),
        *(function.__defaults__ or ()),
        *map(function.__globals__.get, names),
    ]
    spaces = [vars(x) for x in values if issubclass(type(x), (type, ModuleType))]
    return [*values, *_stores(space.get(name) for space in spaces for name in names)]


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if type(each) is CodeType)
    return [*code.co_names, *(name for each in inner for name in _names(each))]
