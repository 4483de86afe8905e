"""Softmax and its logarithm over the middle axis of a C-ordered (outer, length, inner).

The row kernels are for an `inner` of 1, and an item is a row. For the column kernels an item is a
vector's worth of neighbouring columns.
"""

import math
from typing import Any

from glassgrad._core.types import Array
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.scalars import exp, like, log, where
from glassgrad._kernels.native.sums import sum_of, sum_of_products, summing
from glassgrad._kernels.native.vectors import lanes_of, largest, load, padded, splat, store


@inline
def _row_maximum(x: Array, start: int, length: int) -> Any:
    """It passes over a NaN, which spreads through the sum instead."""
    top = splat(x, -math.inf)
    for i in range(0, length, lanes_of(x)):
        values = padded(load(x, start + i, length - i), length - i, -math.inf)
        top = where(values > top, values, top)
    return largest(top)


@summing
def _sum_of_exps(x: Array, at: int, left: int, top: Any, out: Array, keep: bool) -> Any:
    values = exp(load(x, at, left) - top)
    if keep:
        store(out, at, left, values)
    return values


@inline
def _first_of_columns(x: Array, item: int) -> tuple[int, int]:
    """Where the item's columns start, and how many are left in their line."""
    length, inner = x.shape[1], x.shape[2]
    block, vector = divmod(item, -(-inner // lanes_of(x)))
    column = vector * lanes_of(x)
    return block * length * inner + column, inner - column


@kernel
def softmax_rows(part: int, start: int, stop: int, x: Array, out: Array, logs: bool) -> None:
    length = x.shape[1]
    for row in range(start, stop):
        first = row * length
        top = _row_maximum(x, first, length)
        total = _sum_of_exps(x, first, length, (top, out, not logs))
        scale = like(x, math.log(total)) if logs else like(x, 1) / total
        for i in range(0, length, lanes_of(x)):
            at, left = first + i, length - i
            if logs:
                store(out, at, left, load(x, at, left) - top - scale)
            else:
                store(out, at, left, load(out, at, left) * scale)


@kernel
def softmax_columns(part: int, start: int, stop: int, x: Array, out: Array, logs: bool) -> None:
    length, inner = x.shape[1], x.shape[2]
    for item in range(start, stop):
        first, left = _first_of_columns(x, item)
        top, total = splat(x, -math.inf), splat(x, 0)
        for i in range(length):
            values = load(x, first + i * inner, left)
            top = where(values > top, values, top)
        for i in range(length):
            values = load(x, first + i * inner, left) - top
            exps = exp(values)
            store(out, first + i * inner, left, where(logs, values, exps))
            total += exps
        scale = log(total) if logs else 1 / total
        for i in range(length):
            values = load(out, first + i * inner, left)
            store(out, first + i * inner, left, values - scale if logs else values * scale)


@inline
def _input_gradient(grad: Any, result: Any, total: Any, logs: bool) -> Any:
    return grad - exp(result) * total if logs else result * (grad - total)


@kernel
def softmax_backward_rows(
    part: int, start: int, stop: int, grad: Array, result: Array, out: Array, logs: bool
) -> None:
    length = grad.shape[1]
    for row in range(start, stop):
        first = row * length
        if logs:
            total = sum_of(grad, first, length, ())
        else:
            total = sum_of_products(grad, first, length, (result,))
        for i in range(0, length, lanes_of(grad)):
            at, left = first + i, length - i
            values = _input_gradient(load(grad, at, left), load(result, at, left), total, logs)
            store(out, at, left, values)


@kernel
def softmax_backward_columns(
    part: int, start: int, stop: int, grad: Array, result: Array, out: Array, logs: bool
) -> None:
    length, inner = grad.shape[1], grad.shape[2]
    for item in range(start, stop):
        first, left = _first_of_columns(grad, item)
        total = splat(grad, 0)
        for at in range(first, first + length * inner, inner):
            total += load(grad, at, left) * where(logs, 1, load(result, at, left))
        for at in range(first, first + length * inner, inner):
            values = _input_gradient(load(grad, at, left), load(result, at, left), total, logs)
            store(out, at, left, values)


@kernel
def row_normalizers(part: int, start: int, stop: int, x: Array, tops: Array, totals: Array) -> None:
    """For a matrix: each row's maximum, and its sum of `exp(x - maximum)`."""
    length = x.shape[1]
    for row in range(start, stop):
        tops[row] = top = _row_maximum(x, row * length, length)
        totals[row] = _sum_of_exps(x, row * length, length, (top, x, False))


@kernel
def scaled_exps(
    part: int, start: int, stop: int, x: Array, tops: Array, scales: Array, out: Array
) -> None:
    length = x.shape[1]
    for row in range(start, stop):
        top, scale = tops[row], scales[row]
        for i in range(0, length, lanes_of(x)):
            at, left = row * length + i, length - i
            store(out, at, left, exp(padded(load(x, at, left), left, top) - top) * scale)
