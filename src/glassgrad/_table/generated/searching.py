"""Written by `python -m tools.generate` from `_table/searching.py`: edit that."""

from __future__ import annotations

from typing import Any, cast

from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    compute,
    wrap_all,
)
from glassgrad._dispatch.writing import detour
from glassgrad._table import searching as table


def argwhere(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the indices of the nonzero elements, one row for each."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.argwhere, (input,), out)
        return diverted
    plan = None
    array = table.argwhere.launch(input)
    if array is None:
        try:
            plan, array = compute(table.argwhere, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(argwhere, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.argwhere.bind(argwhere)
bind(argwhere, "argwhere")


def insertion_points(input: Tensor, values: Tensor, right: bool) -> Tensor:
    """Return where each value belongs in the matching sorted row of `input`."""
    state = local.state
    if isinstance(right, Tensor):
        right = as_number(right)
    if state.interceptors:
        diverted: Tensor = divert(table.insertion_points, (input, values, right))
        return diverted
    plan = None
    array = table.insertion_points.launch(input, values, right)
    if array is None:
        plan, array = compute(table.insertion_points, (input, values, right), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.insertion_points.bind(insertion_points)


def equal_runs(input: Tensor, sort: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Group equal slices along the first dimension: all of them if `sort`, or else neighbours.

    Return the first member of each group, the group of each slice, and the groups' sizes.
    """
    state = local.state
    if isinstance(sort, Tensor):
        sort = as_number(sort)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(table.equal_runs, (input, sort))
        return diverted
    plan = None
    arrays = table.equal_runs.launch(input, sort)
    if arrays is None:
        plan, arrays = compute(table.equal_runs, (input, sort), state)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.equal_runs.bind(equal_runs)


def bin_counts(input: Tensor, minlength: int) -> Tensor:
    """Return how often each of 0, 1, 2, ... occurs in a vector that is not empty."""
    state = local.state
    if isinstance(minlength, Tensor):
        minlength = as_number(minlength)
    if state.interceptors:
        diverted: Tensor = divert(table.bin_counts, (input, minlength))
        return diverted
    plan = None
    array = table.bin_counts.launch(input, minlength)
    if array is None:
        plan, array = compute(table.bin_counts, (input, minlength), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.bin_counts.bind(bin_counts)


def repeated_places(input: Tensor) -> Tensor:
    """Return 0, 1, 2, ..., each as many times as the matching element says."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.repeated_places, (input,))
        return diverted
    plan = None
    array = table.repeated_places.launch(input)
    if array is None:
        plan, array = compute(table.repeated_places, (input,), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.repeated_places.bind(repeated_places)
