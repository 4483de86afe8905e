"""Memory for large results."""

from typing import Any

import numpy as np

from glassgrad._core.types import Array, Shape


def empty(shape: Shape, dtype: Any) -> Array:
    """An uninitialised, C-ordered array."""
    return np.empty(shape, dtype)


def is_pooled(array: Array) -> bool:
    """Whether `array` stands for a whole pool buffer, which nothing else can reach."""
    return False
