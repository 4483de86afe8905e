"""The matrix product of two arrays, for bodies that take any dtype and device."""

import numpy as np

from glassgrad._core import layout
from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import copies
from glassgrad._kernels.kernel import Kernel

_MATMUL = Kernel("products", "matmul")


def matmul(a: Array, b: Array) -> Array:
    """`a @ b`, broadcast over leading dimensions. `a` may be a vector if `b` is a matrix."""
    result: Array | None = _MATMUL.on_arrays(a, b)
    if result is not None:
        return result
    if a.ndim == 1:
        return matmul(a[None], b).reshape(b.shape[1:])
    if 0 in (a.shape[-2], b.shape[-1]):
        # NumPy would visit every matrix of an empty result.
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return backend_of(a).empty((*batch, a.shape[-2], b.shape[-1]), a.dtype)
    return on_numpy(a, b)


def on_numpy(a: Array, b: Array) -> Array:
    """`a @ b`, for operands of two or more dimensions."""
    if type(a) is np.ndarray and not (a.flags.aligned and b.flags.aligned):
        # BLAS has a routine of its own for a matrix times its own transpose.
        mirrored = layout.same_elements(a.mT, b)
        a = copies.aligned(a)
        b = a.mT if mirrored else copies.aligned(b)
    # `@` leaves an outer product to a loop that is ten times slower.
    outer = a.ndim == b.ndim == 2 and a.shape[1] == len(b) == 1 < min(a.size, b.size)
    return a.dot(b) if outer else a @ b
