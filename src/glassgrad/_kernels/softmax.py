"""Softmax and log-softmax. `dim` is never negative, and results are C-ordered."""

import math
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array
from glassgrad._kernels import reductions, threads
from glassgrad._kernels.copies import contiguous
from glassgrad._kernels.native import buffers, compiler
from glassgrad._kernels.native.walks import THRESHOLD, is_worth_fusing

_GRAIN = 4096
_CACHE_LINE = 64


def softmax(x: Array, dim: int, logs: bool) -> Array:
    """The softmax of `x` along `dim`, or with `logs` its logarithm."""
    if is_worth_fusing(x) and (compiled := compiler.load("softmax")):
        return _launch(compiled.softmax_rows, compiled.softmax_columns, (x,), dim, logs)
    xp = backend_of(x)
    if x.ndim == 0 or x.size == 0:
        return x - x if logs else xp.exp(x - x)
    x = contiguous(x)
    shifted = x - x.max(dim, keepdims=True)
    exps = xp.exp(shifted)
    total = reductions.sum(exps, (dim,), True)
    return xp.subtract(shifted, xp.log(total), shifted) if logs else xp.divide(exps, total, exps)


def softmax_backward(grad: Array, result: Array, dim: int, logs: bool) -> Array:
    """The gradient of `softmax`'s input, from that of its `result`."""
    if is_worth_fusing(result) and _agree(grad, result) and (compiled := compiler.load("softmax")):
        kernels = compiled.softmax_backward_rows, compiled.softmax_backward_columns
        return _launch(*kernels, (grad, result), dim, logs)
    dims = (dim,) if result.ndim else ()
    if logs:
        return grad - backend_of(grad).exp(result) * reductions.sum(grad, dims, True)
    return result * (grad - reductions.sum(grad * result, dims, True))


def row_normalizers(x: Array) -> tuple[Array, Array]:
    """For a matrix: each row's maximum, and its sum of `exp(x - maximum)`."""
    if is_worth_fusing(x) and (compiled := compiler.load("softmax")):
        tops, totals = np.empty((2, len(x)), x.dtype)
        parts = threads.parts_for(x.size, _GRAIN)
        threads.parallel_for(compiled.row_normalizers, len(x), parts, contiguous(x), tops, totals)
        return tops, totals
    largest = x.max(1)
    return largest, reductions.sum(backend_of(x).exp(x - largest[:, None]), (1,), False)


def scaled_exps(x: Array, tops: Array, scales: Array) -> Array:
    """`exp(x - top) * scale` for each row of a matrix."""
    fits = tops.shape == x.shape[:1] and tops.dtype == x.dtype and _agree(tops, scales)
    if is_worth_fusing(x) and fits and (compiled := compiler.load("softmax")):
        out = buffers.empty(x.shape, x.dtype)
        operands = (*map(contiguous, (x, tops, scales)), out)
        parts = threads.parts_for(x.size, _GRAIN)
        threads.parallel_for(compiled.scaled_exps, len(x), parts, *operands)
        return out
    return backend_of(x).exp(x - tops[:, None]) * scales[:, None]


def _agree(a: Array, b: Array) -> bool:
    return bool(a.shape == b.shape and a.dtype == b.dtype)


def _launch(
    by_rows: Any, by_columns: Any, arrays: tuple[Array, ...], dim: int, logs: bool
) -> Array:
    shape = arrays[0].shape
    outer, inner = math.prod(shape[:dim]), math.prod(shape[dim + 1 :])
    out = buffers.empty(shape, arrays[0].dtype)
    blocks = [contiguous(array).reshape(outer, -1, inner) for array in (*arrays, out)]
    items = outer * -(-inner * out.itemsize // _CACHE_LINE)
    kernel = by_rows if inner == 1 else by_columns
    threads.parallel_for(kernel, items, threads.parts_for(out.size, _GRAIN), *blocks, logs)
    return out


def warm_up(dtype: Any) -> None:
    x = np.zeros((2, THRESHOLD), dtype)
    for dim in (0, 1):
        softmax_backward(x, softmax(x, dim, False), dim, False)
    scaled_exps(x, *row_normalizers(x))
