"""Matrix products, and the linear layer's forward and backward passes.

Compiled kernels get their arrays as handles, `id(array)`: see `native.machine`.
Each such array is held in a variable until the launch returns.
"""

import math
import threading
from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import copies, threads
from glassgrad._kernels.kernel import Kernel
from glassgrad._kernels.native import buffers, compiler

# In multiply-adds: the least that is compiled, and the least that is worth another thread.
LEAST_COST = 1 << 17
GRAIN = 1 << 18
# A thinner product than this takes as long: its time goes to reading the other operand.
_THINNEST = 8

_ONES = {np.dtype(kind): np.ones(1, kind) for kind in (np.float32, np.float64)}
_MATMUL = Kernel("products", "matmul")


class _Launcher(threading.local):
    scratch: Array = np.empty(0, np.uint8)


_launcher = _Launcher()


def compilable(first: Array, *others: Array | None) -> bool:
    """Whether all the arrays are on the CPU, and of one dtype that has dense kernels."""
    if type(first) is not np.ndarray or first.dtype not in _ONES:
        return False
    for other in others:
        if other is not None and not (type(other) is np.ndarray and other.dtype == first.dtype):
            return False
    return compiler.available()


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


def packed(matrices: Array) -> Array:
    """`matrices[batch, depth, columns]` as `[batch, panel, depth, panel's columns]`.

    That is the layout in which the compiled product reads its right operand fastest.
    """
    compiled = compiler.load("products")
    batch, depth, columns = matrices.shape
    width = min(whole_vectors(columns, matrices.dtype), compiled.PANEL_BYTES // matrices.itemsize)
    panels = -(-columns // width)
    result = aligned_empty((batch, panels, depth, width), matrices.dtype)
    parts = min(threads.parts_for(result.size, GRAIN // _THINNEST), batch * panels)
    table = compiled.routines(matrices.dtype)
    threads.parallel_for(
        compiled.pack_panels, batch * panels, parts, table, id(matrices), id(result)
    )
    return result


def whole_vectors(count: int, dtype: Any) -> int:
    """`count` elements, rounded up to fill their last vector register."""
    lanes: int = compiler.load("products").VECTOR_BYTES // dtype.itemsize
    return count + -count % lanes


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> Array:
    """Working memory that starts on a cache line, however small it is."""
    size = math.prod(shape) * dtype.itemsize
    return np.ndarray(shape, dtype, buffers.empty((max(size, buffers.SMALLEST),), np.uint8))


def scratch_for(parts: int) -> Array:
    """The working memory of `parts` threads' products."""
    scratch = _launcher.scratch
    if len(scratch) < parts:
        size = compiler.load("products").SCRATCH_BYTES
        scratch = _launcher.scratch = buffers.empty((parts, size), np.uint8)
    return scratch if len(scratch) == parts else scratch[:parts]


def warm_up(dtype: Any) -> None:
    square = np.ones((64, 64), dtype)
    matmul(square, square)
    packed(square[None])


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
