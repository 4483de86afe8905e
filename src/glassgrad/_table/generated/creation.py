"""Written by `python -m tools.generate` from `_table/creation.py`: edit that."""

from __future__ import annotations

from typing import Any

from glassgrad._core.devices import device
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import NumpyDtype, Shape, Values
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    create,
)
from glassgrad._table import creation as table


def filled(shape: Shape, strides: Shape, value: Any, dtype: NumpyDtype, device: device) -> Tensor:
    """A tensor with `value` everywhere. With None, its memory is left as it was found."""
    state = local.state
    args = (shape, strides, value, dtype, device)
    if state.interceptors:
        diverted: Tensor = divert(table.filled, args)
        return diverted
    return create(table.filled, args, state)


table.filled.bind(filled)


def from_values(values: Values, dtype: NumpyDtype, device: device) -> Tensor:
    """A copy of an array."""
    state = local.state
    args = (values, dtype, device)
    if state.interceptors:
        diverted: Tensor = divert(table.from_values, args)
        return diverted
    return create(table.from_values, args, state)


table.from_values.bind(from_values)


def progression(first: Any, step: Any, count: int, dtype: NumpyDtype, device: device) -> Tensor:
    """`count` numbers, from `first` on in steps of `step`."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    args = (first, step, count, dtype, device)
    if state.interceptors:
        diverted: Tensor = divert(table.progression, args)
        return diverted
    return create(table.progression, args, state)


table.progression.bind(progression)


def evenly_spaced(
    start: Any, end: Any, base: Any, count: int, dtype: NumpyDtype, device: device
) -> Tensor:
    """`count` numbers from `start` to `end`, or `base` to the power of each if there is one."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    args = (start, end, base, count, dtype, device)
    if state.interceptors:
        diverted: Tensor = divert(table.evenly_spaced, args)
        return diverted
    return create(table.evenly_spaced, args, state)


table.evenly_spaced.bind(evenly_spaced)
