"""Matrix products, and the linear layer's forward and backward passes.

Compiled kernels get their arrays as handles, `id(array)`: see `native.machine`.
Each such array is held in a variable until the launch returns.
"""

import functools
import math
import threading
from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies, reductions, threads
from glassgrad._kernels.native import buffers, compiler

# In multiply-adds: the least that is compiled, and the least that is worth another thread.
LEAST_COST = 1 << 17
GRAIN = 1 << 18
# A thinner product than this takes as long: its time goes to reading the other operand.
_THINNEST = 8

_ONES = {np.dtype(kind): np.ones(1, kind) for kind in (np.float32, np.float64)}
_NO_JOB = (0, 0, 0, 0)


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


def matmul(a: Array, b: Array, bias: Array | None = None, shape: Shape | None = None) -> Array:
    """`a @ b + bias` for two matrices, or two equal batches of them, reshaped to `shape`."""
    cost, natural = _plan(a.shape, b.shape, LEAST_COST)
    if a.ndim > 2 and 0 in (a.shape[-2], b.shape[-1]):
        # NumPy would visit every matrix of an empty result.
        return backend_of(a).empty(shape or (*a.shape[:-1], b.shape[-1]), a.dtype)
    if not cost or not compilable(a, b, bias):
        result = on_numpy(a, b) if bias is None else on_numpy(a, b) + bias
        return result if shape is None else result.reshape(shape)
    result = buffers.empty(shape or natural, a.dtype)
    whole = target = result if shape is None else result.reshape(natural)
    fused = bias is not None and bias.shape == natural[-1:] and bias.flags.c_contiguous
    if natural[-1] == 1 and a.strides[-2] == a.itemsize:
        # One column fills one lane. As one row, it is the same memory and fills them all.
        a, b, target, fused = b.mT, a.mT, whole.mT, False
    job = (id(a), id(b), id(target), id(bias) if fused else 0)
    _launch(a.dtype, cost, a.ndim - 2, job + _NO_JOB + _NO_JOB)
    if bias is not None and not fused:
        whole += bias
    return result


def linear_backward(
    grad: Array, input: Array | None, weight: Array | None, want_bias: bool
) -> tuple[Array | None, Array | None, Array | None]:
    """The gradients of `input @ weight.T + bias`, for two-dimensional `grad` and `input`.

    The input's is computed if `weight` is given, and the weight's if `input` is.
    """
    rows, outputs = grad.shape
    flipped = grad.T
    costs = [] if weight is None else [_plan(grad.shape, weight.shape, LEAST_COST)[0]]
    if input is not None:
        costs.append(_plan((outputs, rows), input.shape, LEAST_COST)[0])
    if not costs or 0 in costs or not compilable(grad, input, weight):
        return (
            None if weight is None else matmul(grad, weight),
            None if input is None else matmul(flipped, input),
            reductions.sum(grad, (0,), False) if want_bias else None,
        )
    dtype = grad.dtype
    grad_input = grad_weight = grad_bias = None
    input_job = weight_job = bias_job = _NO_JOB
    if weight is not None:
        grad_input = buffers.empty((rows, weight.shape[1]), dtype)
        input_job = (id(grad), id(weight), id(grad_input), 0)
    if input is not None:
        grad_weight = buffers.empty((outputs, input.shape[1]), dtype)
        weight_job = (id(flipped), id(input), id(grad_weight), 0)
    if want_bias:
        grad_bias = np.empty(outputs, dtype)
        ones, as_row = np.ndarray((1, rows), dtype, _ONES[dtype], 0, (0, 0)), grad_bias[None]
        bias_job = (id(ones), id(grad), id(as_row), 0)
    _launch(dtype, sum(costs), 0, input_job + weight_job + bias_job)
    return grad_input, grad_weight, grad_bias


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


@functools.lru_cache(4096)
def _plan(a: Shape, b: Shape, threshold: int) -> tuple[int, Shape]:
    """A product's cost and shape. The cost is 0 if it is small, or the shapes do not conform."""
    if not (2 <= len(a) == len(b) <= 3 and a[-1] == b[-2] and a[:-2] == b[:-2] and a[-1]):
        return 0, ()
    shape = (*a[:-1], b[-1])
    if math.prod(shape) * max(a[-1], _THINNEST) <= threshold:
        return 0, shape
    return math.prod(max(size, _THINNEST) for size in (*a[-2:], b[-1])) * math.prod(a[:-2]), shape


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


def _launch(dtype: Any, cost: int, batch_dims: int, jobs: tuple[int, ...]) -> None:
    compiled = compiler.load("products")
    parts = threads.parts_for(cost, GRAIN)
    scratch = scratch_for(parts)
    table = compiled.routines(dtype)
    threads.parallel_for(compiled.multiply_all, parts, parts, table, id(scratch), batch_dims, jobs)
