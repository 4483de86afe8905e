"""Softmax, layer normalization and cross-entropy on a GPU. A block of threads takes each row."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of, defer_check
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import Array, NumpyDtype
from glassgrad._kernels.gpu import launch

_SHARED = """
#define EACH_ROW for (word row = blockIdx.x; row < rows; row += gridDim.x)
#define EACH_COLUMN for (word column = threadIdx.x; column < width; column += blockDim.x)
#define AT (row * width + column)
// Every thread gets the sum, or the largest, of all their values. The order is fixed.
__device__ inline T across(T own, bool largest = false) {
    __shared__ T values[THREADS];
    values[threadIdx.x] = own;
    __syncthreads();
    for (unsigned half = THREADS / 2; half; half /= 2) {
        if (threadIdx.x < half) {
            T a = values[threadIdx.x], b = values[threadIdx.x + half];
            values[threadIdx.x] = !largest ? a + b : a > b ? a : b;
        }
        __syncthreads();
    }
    T result = values[0];
    __syncthreads();
    return result;
}
// A NaN may miss `top`, but it reaches `total`.
__device__ inline void exponentials(const T* x, word width, T& top, T& total) {
    top = x[0], total = 0;
    EACH_COLUMN top = x[column] > top ? x[column] : top;
    top = across(top, true);
    EACH_COLUMN total += exp(x[column] - top);
    total = across(total);
}
extern "C" __global__ void kernel"""

SOURCES = {
    "softmax": """(T* y, T* x, word rows, word width, word logs) { EACH_ROW {
        T top, total;
        exponentials(x + row * width, width, top, total);
        T shift = log(total);
        EACH_COLUMN y[AT] = logs ? x[AT] - top - shift : exp(x[AT] - top) / total;
    }}""",
    "softmax_backward": """(T* dx, T* dy, T* y, word rows, word width, word logs) { EACH_ROW {
        T total = 0;
        EACH_COLUMN total += logs ? dy[AT] : dy[AT] * y[AT];
        total = across(total);
        EACH_COLUMN dx[AT] = logs ? dy[AT] - exp(y[AT]) * total : y[AT] * (dy[AT] - total);
    }}""",
    "attention_weights": """(T* x, word rows, word width, word queries, word causal) { EACH_ROW {
        word seen = causal && row % queries < width ? row % queries + 1 : width;
        T top, total, any = 0;
        exponentials(x + row * width, seen, top, total);
        EACH_COLUMN if (column < seen && x[AT] != (T)bits<double>(0xFFF0000000000000ULL)) any = 1;
        any = across(any, true);
        EACH_COLUMN x[AT] = any && column < seen ? exp(x[AT] - top) / total : 0;
    }}""",
    "layer_norm": """(T* y, T* means, T* variances, T* x, T* weight, T* bias,
                      word rows, word width, word eps, word centered) { EACH_ROW {
        T mean = 0, squares = 0;
        // The second round takes out the rounding error of the first.
        for (int round = 0; round < 2 * centered; round++) {
            T total = 0;
            EACH_COLUMN total += x[AT] - mean;
            mean += across(total) / width;
        }
        EACH_COLUMN squares += (x[AT] - mean) * (x[AT] - mean);
        T variance = across(squares) / width, scale = 1 / sqrt(variance + (T)bits<double>(eps));
        if (threadIdx.x == 0) means[row] = mean, variances[row] = variance;
        EACH_COLUMN {
            T scaled = (x[AT] - mean) * scale * (weight ? weight[column] : 1);
            y[AT] = bias ? scaled + bias[column] : scaled;
        }
    }}""",
    "layer_norm_backward": """(T* dx, T* terms, T* dy, T* x, T* weight, T* means, T* variances,
                               word rows, word width, word eps, word centered) { EACH_ROW {
        T mean = means[row], scale = 1 / sqrt(variances[row] + (T)bits<double>(eps));
        T level = 0, slope = 0;
        EACH_COLUMN {
            T factor = weight ? weight[column] : 1, term = dy[AT] * ((x[AT] - mean) * scale);
            terms[AT] = term, level += dy[AT] * factor, slope += term * factor;
        }
        level = centered ? across(level) / width : 0;
        slope = across(slope) / width;
        EACH_COLUMN {
            T weighted = weight ? dy[AT] * weight[column] : dy[AT];
            dx[AT] = (weighted - ((x[AT] - mean) * scale * slope + level)) * scale;
        }
    }}""",
    "cross_entropy": """(T* losses, T* slopes, T* tops, T* totals, word* classes, bool* wrong, T* x,
                         word* target, T* weight, word rows, word width, word ignored) { EACH_ROW {
        T top, total;
        exponentials(x + row * width, width, top, total);
        if (threadIdx.x == 0) {
            bool counts = target[row] != ignored;
            wrong[row] = counts && (target[row] < 0 || target[row] >= width);
            word column = classes[row] = counts && !wrong[row] ? target[row] : 0;
            slopes[row] = !counts ? 0 : weight ? -weight[column] : -1;
            losses[row] = counts ? (x[AT] - top - log(total)) * slopes[row] : 0;
            tops[row] = top, totals[row] = total;
        }
    }}""",
    "mean_loss": """(T* loss, T* losses, T* slopes, word* target, word width, word ignored) {
        T total = 0, weight = 0;
        EACH_COLUMN total += losses[column], weight -= slopes[column];
        total = across(total), weight = across(weight);
        EACH_COLUMN slopes[column] = target[column] == ignored ? 0 : slopes[column] / weight;
        if (threadIdx.x == 0) *loss = total / weight;
    }""",
    "cross_entropy_backward": """(T* dx, T* x, T* grad, T* slopes, T* tops, T* totals,
                                  word* classes, word rows, word width, word step) { EACH_ROW {
        T own = slopes[row] == 0 ? 0 : grad[row * step] * slopes[row], scale = -own / totals[row];
        EACH_COLUMN dx[AT] = exp(x[AT] - tops[row]) * scale + (column == classes[row] ? own : 0);
    }}""",
}


@functools.cache
def program(name: str, dtype: NumpyDtype) -> launch.Program:
    head = f"typedef {'float' if dtype == F32 else 'double'} T;\n#define THREADS {launch.THREADS}"
    return launch.Program(head + _SHARED + SOURCES[name])


def _dense(first: Array, *others: Array | None) -> list[Any] | None:
    """The arrays in row order, if kernels take them."""
    if not launch.takes(first) or first.dtype not in (F32, F64) or not first.size:
        return None
    if any(other is not None and other.dtype != first.dtype for other in others):
        return None
    xp = backend_of(first)
    return [None if each is None else xp.asarray(each, order="C") for each in (first, *others)]


def softmax(dim: int, logs: bool, *operands: Array) -> Array | None:
    """Of one operand. With a gradient and the output, it is the backward."""
    shape = operands[0].shape
    if not shape or math.prod(shape[dim:][1:]) != 1 or operands[-1].shape != shape:
        return None
    if (arrays := _dense(*operands)) is None:
        return None
    result: Array = backend_of(arrays[0]).empty(shape, arrays[0].dtype)
    rows, name = result.size // shape[dim], "softmax" if len(arrays) == 1 else "softmax_backward"
    program(name, result.dtype).launch(rows, result, *arrays, rows, shape[dim], logs)
    return result


def attention_weights(scores: Array, causal: bool) -> Array | None:
    """The softmax of what each query sees, or zeros if that is nothing. It may reuse `scores`."""
    if (arrays := _dense(scores)) is None:
        return None
    weights: Array = arrays[0]
    rows, (queries, keys) = weights.size // weights.shape[-1], weights.shape[-2:]
    program("attention_weights", weights.dtype).launch(rows, weights, rows, keys, queries, causal)
    return weights


def layer_norm(
    x: Array, weight: Array | None, bias: Array | None, rows: int, eps: float, centered: bool
) -> Any:
    if (arrays := _dense(x, weight, bias)) is None:
        return None
    results = [backend_of(x).empty(shape, x.dtype) for shape in (x.shape, rows, rows)]
    numbers = rows, x.size // rows, float(eps), centered
    program("layer_norm", x.dtype).launch(rows, *results, *arrays, *numbers)
    return tuple(results)


def layer_norm_backward(
    grad: Array, x: Array, weight: Array | None, *moments: Array, eps: float, centered: bool
) -> Any:
    if (arrays := _dense(grad, x, weight, *moments)) is None:
        return None
    xp, rows = backend_of(x), moments[0].size
    result, terms = xp.empty(x.shape, x.dtype), xp.empty((rows, x.size // rows), x.dtype)
    numbers = *terms.shape, float(eps), centered
    program("layer_norm_backward", x.dtype).launch(rows, result, terms, *arrays, *numbers)
    return result, terms.sum(0), arrays[0].reshape(terms.shape).sum(0)


def cross_entropy(
    logits: Array, target: Array, weight: Array | None, reduction: str, ignore_index: int
) -> Any:
    """The loss, and each item's class, slope, largest logit and sum of exponentials."""
    if logits.ndim != 2 or target.shape != logits.shape[:1]:
        return None
    if (weight is not None and weight.shape != logits.shape[1:]) or (
        arrays := _dense(logits, weight)
    ) is None:
        return None
    xp, (rows, width), dtype = backend_of(logits), logits.shape, logits.dtype
    target = xp.asarray(target, np.int64, order="C")
    results = [xp.empty(rows, each) for each in (dtype, dtype, dtype, dtype, np.int64, np.bool_)]
    operands = arrays[0], target, arrays[1], rows, width, ignore_index
    program("cross_entropy", dtype).launch(rows, *results, *operands)
    losses, slopes, tops, totals, classes, wrong = results
    defer_check(wrong, IndexError, "index out of range")
    if reduction == "mean":
        loss = xp.empty((), dtype)
        program("mean_loss", dtype).launch(1, loss, losses, slopes, target, rows, ignore_index)
    else:
        loss = losses.sum() if reduction == "sum" else losses
    return loss, classes, slopes, tops, totals


def cross_entropy_backward(
    logits: Array, grad: Array, slopes: Array, classes: Array, tops: Array, totals: Array
) -> Array | None:
    if logits.ndim != 2 or (arrays := _dense(logits, grad, slopes, tops, totals)) is None:
        return None
    xp, (rows, width) = backend_of(logits), logits.shape
    result: Array = xp.empty(logits.shape, logits.dtype)
    others = xp.asarray(classes, np.int64, order="C"), rows, width, grad.size > 1
    program("cross_entropy_backward", logits.dtype).launch(rows, result, *arrays, *others)
    return result
