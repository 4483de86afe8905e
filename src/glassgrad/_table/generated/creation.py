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
    if state.interceptors:
        diverted: Tensor = divert(table.filled, (shape, strides, value, dtype, device))
        return diverted
    return create(table.filled, (shape, strides, value, dtype, device), state)


table.filled.bind(filled)


def unit_matrix(height: int, width: int, dtype: NumpyDtype, device: device) -> Tensor:
    """Ones on the diagonal, and zeros elsewhere."""
    state = local.state
    if isinstance(height, Tensor):
        height = as_number(height)
    if isinstance(width, Tensor):
        width = as_number(width)
    if state.interceptors:
        diverted: Tensor = divert(table.unit_matrix, (height, width, dtype, device))
        return diverted
    return create(table.unit_matrix, (height, width, dtype, device), state)


table.unit_matrix.bind(unit_matrix)


def from_values(values: Values, dtype: NumpyDtype, device: device) -> Tensor:
    """A copy of an array."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.from_values, (values, dtype, device))
        return diverted
    return create(table.from_values, (values, dtype, device), state)


table.from_values.bind(from_values)


def progression(first: Any, step: Any, count: int, dtype: NumpyDtype, device: device) -> Tensor:
    """`count` numbers, from `first` on in steps of `step`."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if state.interceptors:
        diverted: Tensor = divert(table.progression, (first, step, count, dtype, device))
        return diverted
    return create(table.progression, (first, step, count, dtype, device), state)


table.progression.bind(progression)


def evenly_spaced(
    start: Any, end: Any, base: Any, count: int, dtype: NumpyDtype, device: device
) -> Tensor:
    """`count` numbers from `start` to `end`, or `base` to the power of each if there is one."""
    state = local.state
    if isinstance(count, Tensor):
        count = as_number(count)
    if state.interceptors:
        diverted: Tensor = divert(table.evenly_spaced, (start, end, base, count, dtype, device))
        return diverted
    return create(table.evenly_spaced, (start, end, base, count, dtype, device), state)


table.evenly_spaced.bind(evenly_spaced)
