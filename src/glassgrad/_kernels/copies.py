"""Copies between layouts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array, Shape


def copy(array: Array) -> Array:
    """A C-ordered copy."""
    return array.copy(order="C")


def copy_into(target: Array, source: Array) -> None:
    """Broadcast and cast `source` into `target`, which it may overlap."""
    target[...] = source


def add_into(target: Array, source: Array) -> None:
    """Add `source` to `target`, in place."""
    target += source


def concatenate(arrays: Sequence[Array], dim: int) -> Array:
    """Join arrays of one dtype along `dim`."""
    return backend_of(arrays[0]).concatenate(arrays, dim)


def zeros(shape: Shape, dtype: Any) -> Array:
    """C-ordered zeros on the CPU."""
    return np.zeros(shape, dtype)
