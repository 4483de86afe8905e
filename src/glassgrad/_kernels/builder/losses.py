"""Elementwise losses of arrays of one shape, with their reductions, in one pass."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from glassgrad._core.dtypes import F64
from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    finish,
    new_array,
    require_floats,
    same_shape,
    typed,
)
from glassgrad._kernels.builder.copies import contiguous
from glassgrad._kernels.builder.elementary import exp, log, log1p, maximum
from glassgrad._kernels.builder.flow import Stack, span, when
from glassgrad._kernels.builder.lines import Line, Place, lanes_for
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.softmax import sum_along
from glassgrad._kernels.builder.values import Value, Variable, constant, larger, smaller, where

# The pieces depend on the size alone, so a sum's bits are the same on any number of threads.
_MOST_PIECES, _SHORTEST_PIECE = 256, 1024
_CHEAP_GRAIN, _COSTLY_GRAIN = 1 << 14, 1 << 12
_LEAST_LOG = -100


def _loss(formula: Callable[..., Value], grain: int, reduction: Any, *arrays: Any) -> None:
    """`formula` gets a value for each array, or None. NumPy takes a loss that has a NaN."""
    dtype, (first, second, *_) = require_floats(*arrays), arrays
    is_each, size = typed(reduction, NativeObject).is_text("none"), first.size
    decline((size == 0) | (is_each & ~(first.in_rows & second.in_rows)))
    for array in filter(None, arrays[1:]):
        decline(~same_shape(first, array))
    sources = [array and contiguous(array).elements for array in arrays]
    result = new_array(dtype, where(is_each, first.ndim, 0), first.shape)
    piece = larger((size // _MOST_PIECES + 64) & -64, _SHORTEST_PIECE)
    pieces, sums = (size + piece - 1) // piece, Stack(_MOST_PIECES, F64)

    def term(at: Place) -> Value:
        value = formula(*[source and at.load(source) for source in sources])
        with when(is_each):
            at.store(result.elements, value)
        return value

    with shared_out(pieces, size // grain) as (start, stop):
        for part in span(start, stop):
            line = Line(part * piece, smaller(piece, size - part * piece), part, lanes_for(dtype))
            sums[part] = sum_along(line, constant(0, dtype), term).to(F64)
    total = Variable(0.0)
    for part in span(pieces):
        total.set(total + sums[part])
    decline(total != total)
    with when(~is_each):
        result.elements[0] = total.to(dtype) / where(reduction.is_text("mean"), size, 1).to(dtype)
    finish(result)


def mse_loss(input: Any, target: Any, reduction: Any) -> None:
    _loss(lambda x, y: (error := x - y) * error, _CHEAP_GRAIN, reduction, input, target)


def _huber(error: Value, delta: Value) -> Value:
    size = abs(error)
    near = smaller(size, delta)
    return near * (size - 0.5 * near)


def huber_loss(input: Any, target: Any, reduction: Any, delta: Any) -> None:
    delta = typed(delta, float).to(require_floats(input))
    _loss(lambda x, y: _huber(x - y, delta), _CHEAP_GRAIN, reduction, input, target)


def smooth_l1_loss(input: Any, target: Any, reduction: Any, beta: Any) -> None:
    beta = typed(beta, float).to(require_floats(input))
    _loss(lambda x, y: _huber(x - y, beta) / beta, _CHEAP_GRAIN, reduction, input, target)


def binary_cross_entropy(input: Any, target: Any, weight: Any, reduction: Any) -> None:
    def formula(x: Value, y: Value, weight: Value | None) -> Value:
        # At either end the logarithm would take its slow way.
        yes = where(x == 0, _LEAST_LOG, maximum(log(where(x == 0, 1, x)), _LEAST_LOG))
        no = where(x == 1, _LEAST_LOG, maximum(log1p(-where(x == 1, 0, x)), _LEAST_LOG))
        loss = where((x >= 0) & (x <= 1) & (y >= 0) & (y <= 1), (y - 1) * no - y * yes, math.nan)
        return loss if weight is None else loss * weight

    _loss(formula, _COSTLY_GRAIN, reduction, input, target, weight)


def binary_cross_entropy_with_logits(
    input: Any, target: Any, weight: Any, pos_weight: Any, reduction: Any
) -> None:
    def formula(x: Value, y: Value, weight: Value | None, pos_weight: Value | None) -> Value:
        surprise = maximum(-x, 0) + log1p(exp(-abs(x)))
        if pos_weight is not None:
            surprise = surprise * (1 + (pos_weight - 1) * y)
        loss = (1 - y) * x + surprise
        return loss if weight is None else loss * weight

    _loss(formula, _COSTLY_GRAIN, reduction, input, target, weight, pos_weight)
