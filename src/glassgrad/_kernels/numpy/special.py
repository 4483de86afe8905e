"""Elementwise functions that NumPy lacks."""

import importlib
from typing import Any, cast

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array, Backend


def library_for(x: Array) -> Backend:
    """SciPy's special functions, or CuPy's."""
    name = "scipy.special" if is_symbol(x) or backend_of(x) is NUMPY else "cupyx.scipy.special"
    return importlib.import_module(name)


def erf(x: Array) -> Array:
    return cast(Any, x).apply("erf") if is_symbol(x) else library_for(x).erf(x)


def normal_cdf(x: Array) -> Array:
    return cast(Any, x).apply("normal_cdf") if is_symbol(x) else library_for(x).ndtr(x)


def masked(values: Array, dropped: Array) -> Array:
    """`values` with zeros where `dropped` is true, even in place of a NaN."""
    return (NUMPY if is_symbol(dropped) else backend_of(dropped)).where(dropped, 0, values)


def typed_like(model: Array, number: Any) -> Any:
    """`number` in the dtype of `model`."""
    return np.full_like(model, number) if is_symbol(model) else model.dtype.type(number)


def is_symbol(x: Any) -> bool:
    """Whether it stands for an array while a kernel is being written."""
    return hasattr(x, "weak")
