"""Elementwise functions that NumPy lacks. `native.scalars` has a twin of each, by name."""

import importlib

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array, Backend

_FEWEST_TO_MASK_BITS = 1024


def library_for(x: Array) -> Backend:
    """SciPy's special functions, or CuPy's."""
    name = "scipy.special" if backend_of(x) is NUMPY else "cupyx.scipy.special"
    return importlib.import_module(name)


def erf(x: Array) -> Array:
    return library_for(x).erf(x)


def normal_cdf(x: Array) -> Array:
    return library_for(x).ndtr(x)


def masked(values: Array, dropped: Array) -> Array:
    """`values` with zeros where `dropped` is true, even in place of a NaN."""
    plain = type(values) is np.ndarray and values.dtype.kind == "f"
    if not plain or values.size < _FEWEST_TO_MASK_BITS or values.shape != dropped.shape:
        return backend_of(dropped).where(dropped, 0, values)
    # `where` branches on each element, and half of an activation's branches are mispredicted.
    result, bits = np.empty_like(values), f"i{values.itemsize}"
    np.multiply(values.view(bits), ~dropped, out=result.view(bits))
    return result
