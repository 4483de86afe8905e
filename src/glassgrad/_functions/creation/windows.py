"""Window functions, for spectra."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad._core.capacity import check_room
from glassgrad._core.dtypes import get_default_dtype
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.arguments import as_float
from glassgrad._dispatch.exports import public
from glassgrad._functions.creation.from_data import holding


def _window(
    name: str, length: int, periodic: bool, shape: Callable[[int], Array], options: dict[str, Any]
) -> Tensor:
    """Sample the symmetric window `shape`; a periodic one drops the last point of a longer one."""
    dtype = options.pop("dtype", None) or get_default_dtype()
    if length < 0:
        raise RuntimeError(
            f"{name} requires non-negative window_length, got window_length={length}"
        )
    if not (dtype.is_floating_point or dtype.is_complex):
        raise RuntimeError(f"{name} expects floating point dtypes, got: {dtype}")
    check_room((length,), 8)
    values = shape(length + periodic)[:length] if length > 1 else np.ones(length)
    return holding(values, dtype, **options)


@public()
def hann_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return the window sin²(πn / N). Takes the options of `empty`."""
    return _window("hann_window", window_length, periodic, np.hanning, options)


@public()
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    **options: Any,
) -> Tensor:
    """Return the window α - β cos(2πn / N). Takes the options of `empty`."""

    alpha, beta = as_float(alpha), as_float(beta)

    def shape(points: int) -> Array:
        return alpha - beta * np.cos(np.linspace(0, 2 * np.pi, points))

    return _window("hamming_window", window_length, periodic, shape, options)


@public()
def bartlett_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return the triangular window. Takes the options of `empty`."""
    return _window("bartlett_window", window_length, periodic, np.bartlett, options)


@public()
def blackman_window(window_length: int, periodic: bool = True, **options: Any) -> Tensor:
    """Return Blackman's window of three cosines. Takes the options of `empty`."""
    return _window("blackman_window", window_length, periodic, np.blackman, options)


@public()
def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, **options: Any
) -> Tensor:
    """Return Kaiser's window, which narrows as `beta` grows. Takes the options of `empty`."""
    return _window(
        "kaiser_window", window_length, periodic, lambda n: np.kaiser(n, as_float(beta)), options
    )
