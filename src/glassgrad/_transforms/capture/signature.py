"""What a call's arguments and its thread's modes must be for a replay to serve it."""

from __future__ import annotations

import copy
import operator
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from glassgrad._core import devices, dtypes
from glassgrad._core.size import Size
from glassgrad._core.state import State
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad
from glassgrad._graph.views import edge_of

MODES = ["recording", "inference", "grad_asked_for", "forward_grad", "in_function"]
MODES += ["default_devices", "view_replay", "autocast"]
_modes = operator.attrgetter(*MODES)
_BY_VALUE = frozenset((type(None), bool, int, str, bytes, Size, dtypes.dtype, devices.device))
_NUMBERS = {int: b"any int", float: b"any float"}
# Containers beyond these count by identity. One that holds itself would have no end.
_DEEPEST, _LONGEST_KEY = 16, 1 << 16


def modes_of(state: State) -> tuple[Any, ...]:
    return _modes(state), dtypes.get_default_dtype()


def describe(
    values: Any, key: list[Any], tensors: list[Tensor], others: list[Any], depth: int = 0
) -> None:
    """Add to `key` all that is fixed about `values`. Objects of other kinds count by identity."""
    for value in values:
        kind = type(value)
        if isinstance(value, Tensor):
            array, edge = value._array, value._edge if value._view is None else edge_of(value)
            history = edge and type(edge) is AccumulateGrad
            try:
                form = type(array), array.shape, array.strides, array.dtype
            except NotImplementedError:  # It is sparse, and no tape will take it.
                form = type(array), array.shape, (), array.dtype
            key += (kind, form, history, value._storage.inference)
            tensors.append(value)
        elif kind in _BY_VALUE:
            key += (kind, value)
        elif kind is float or kind is np.float64 or kind is np.int64:
            key += (kind, value or repr(value))  # 0.0 equals -0.0
        elif (kind is list or isinstance(value, tuple)) and _has_room(key, depth):
            key += (kind, len(value))
            describe(value, key, tensors, others, depth + 1)
        elif kind is dict and _has_room(key, depth):
            key += (kind, tuple(value))
            describe(value.values(), key, tensors, others, depth + 1)
        elif _is_batch(value) and _has_room(key, depth):
            key.append(kind)
            others.append(kind)
            describe((vars(value),), key, tensors, others, depth + 1)
        else:
            key += (kind, id(value))
            others.append(value)


def without_numbers(
    args: tuple[Any, ...], kwargs: dict[str, Any], changing: Container[int | str]
) -> Any:
    """The arguments, with only the type of each number whose position or name is `changing`."""
    given = tuple([_NUMBERS.get(type(a), a) if at in changing else a for at, a in enumerate(args)])
    named = {k: _NUMBERS.get(type(a), a) if k in changing else a for k, a in kwargs.items()}
    return (given, named) if named else given


def _is_batch(value: Any) -> bool:
    """Whether it is a dataclass that only holds data, and so counts by what it holds."""
    if not hasattr(type(value), "__dataclass_fields__") or not hasattr(value, "__dict__"):
        return False
    parts = vars(value).values()
    has_tensors = any(isinstance(part, Tensor) for part in parts)
    return has_tensors and all(isinstance(part, (Tensor, float, *_BY_VALUE)) for part in parts)


def _has_room(key: list[Any], depth: int) -> bool:
    return depth < _DEEPEST and len(key) < _LONGEST_KEY


def sharing(tensors: list[Tensor], known: dict[int, int]) -> list[int] | None:
    """For each tensor, array and history, the first that is the same. None if all differ.

    `known` numbers those of the tensors that never change.
    """
    if not tensors:
        return None
    seen = [id(part) for t in tensors for part in (t, t._array, t._edge) if part is not None]
    if len(set(seen)) == len(seen) and known.keys().isdisjoint(seen):
        return None
    return [known.get(identity, seen.index(identity)) for identity in seen]


def copied(value: Any, made: dict[int, Any] | None = None, depth: int = 0) -> Any:
    """`value`, with new lists and dicts, which nobody else can change."""
    kind, made = type(value), {} if made is None else made
    if _is_batch(value):
        return copy.copy(value)
    is_container = kind in (dict, list) or (isinstance(value, tuple) and kind is not Size)
    if not is_container or depth > _DEEPEST:
        return value
    if id(value) not in made:
        parts = [
            copied(part, made, depth + 1) for part in (value.values() if kind is dict else value)
        ]
        made[id(value)] = dict(zip(value, parts)) if kind is dict else rebuilt(kind, parts)
    return made[id(value)]


def rebuilt(kind: type, parts: list[Any]) -> Any:
    return parts if kind is list else tuple.__new__(kind, parts)


def with_lists(args: tuple[Any, ...]) -> tuple[Any, ...]:
    """The arguments, with a list for each iterator that has items, such as `parameters()`."""
    return tuple([list(arg) or arg if isinstance(arg, Iterator) else arg for arg in args])
