"""Softmax and its logarithm along one dimension, and the likelihood of class indices."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from glassgrad._core.dtypes import F64
from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    finish,
    new_array,
    new_like,
    new_shaped,
    require,
    require_floats,
    same_shape,
    typed,
    wrapped,
)
from glassgrad._kernels.builder.copies import contiguous
from glassgrad._kernels.builder.elementary import exp, log
from glassgrad._kernels.builder.flow import Memory, Stack, either, otherwise, span, when
from glassgrad._kernels.builder.lines import Line, Lines, Place, lanes_for, vectors
from glassgrad._kernels.builder.linker import call_c
from glassgrad._kernels.builder.objects import NativeArray, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    INT,
    WORD,
    Value,
    Variable,
    constant,
    smaller,
    where,
)

_GRAIN = 4096
_ZEROING_GRAIN = 1 << 15
# Rounding error grows with the length of a running sum, so long rows are added up in blocks.
_BLOCK, _ITEMS = 1024, 256

# Rows of at most this length are normalised so many at a time.
_SHORT, _TOGETHER = 48, 32


def sum_along(line: Line, zero: Value, term: Callable[[Place], Value]) -> Value:
    """The sum of `term` over a line, in the dtype of `zero`."""
    if not line.is_row:
        return line.reduce(operator.add, zero, term)
    total = Variable(0.0)
    for start in span(0, line.length, _BLOCK):
        block = Line(line.first + start, smaller(line.length - start, _BLOCK), start, line.lanes)
        total.set(total + block.reduce(operator.add, zero, term).to(F64))
    return total.to(zero.dtype)


def _top(line: Line, source: Memory) -> Value:
    """The maximum. It passes over a NaN, which spreads through the sum instead."""
    least = constant(-math.inf, source.dtype)
    return line.reduce(lambda a, b: where(b > a, b, a), least, lambda at: at.load(source))


def _total(line: Line, source: Memory, top: Value, exps: Memory | None = None) -> Value:
    """A line's sum of `exp(x - top)`, whose terms go to `exps`."""

    def term(at: Place) -> Value:
        value = exp(at.padded(at.load(source) - top, 0))
        if exps is not None:
            at.store(exps, value)
        return value

    return sum_along(line, constant(0, source.dtype), term)


def _short_rows(lines: Lines, source: Memory, result: Memory, logs: bool) -> None:
    """Several rows at a time, so that exponentials, logarithms and stores fill whole vectors.

    In the two buffers, the last vector of a row reaches into the next, which then overwrites it.
    """
    dtype, lanes, count = source.dtype, lanes_for(source.dtype), lines.length
    with shared_out(lines.outer, lines.outer * count // _GRAIN) as (start, stop):
        shifted, terms = (Stack(_TOGETHER * _SHORT + lanes, dtype) for _ in range(2))
        totals = Stack(_TOGETHER, dtype)
        for first in span(start, stop, _TOGETHER):
            rows, given = smaller(_TOGETHER, stop - first), source.from_(first * count)
            for row in span(rows):
                top = _top(line := Line(row * count, count, row, lanes), given)
                for at in line:
                    shifted[at.offset] = at.padded(at.load(given) - top, 0)
            for at in vectors(0, rows * count, lanes):
                terms[at.offset] = exp(at.load(shifted))
            for row in span(rows):
                line = Line(row * count, count, row, lanes)
                totals[row] = line.reduce(operator.add, constant(0, dtype), lambda p: p.load(terms))
            for at in vectors(0, rows, lanes):
                total = at.padded(at.load(totals), 1)
                totals[at.offset] = log(total) if logs else 1 / total
            read, written = (shifted, terms) if logs else (terms, shifted)
            for row in span(rows):
                for at in Line(row * count, count, row, lanes):
                    value = at.load(read)
                    written[at.offset] = value - totals[row] if logs else value * totals[row]
            for at in vectors(0, rows * count, lanes):
                at.store(result.from_(first * count), at.load(written))


def _are_short(lines: Lines) -> Value:
    return (lines.inner == 1) & (lines.length <= _SHORT) & (lines.outer >= _TOGETHER // 4)


def _lines(array: NativeArray, dim: Any) -> Lines:
    dim = wrapped(dim, array.ndim)
    decline(array.size == 0)
    return Lines.along(array, dim, dim + 1)


def softmax(array: Any, dim: Any) -> None:
    dtype, lines = require_floats(array), _lines(array, dim)
    source, result = contiguous(array).elements, new_like(array)
    out = result.elements
    with when(_are_short(lines)):
        _short_rows(lines, source, out, logs=False)
        finish(result)
    for line in lines.each(dtype, _GRAIN):
        scale = 1 / _total(line, source, _top(line, source), out)
        for at in line:
            at.store(out, at.load(out) * scale)
    finish(result)


def log_softmax(array: Any, dim: Any) -> None:
    dtype, lines = require_floats(array), _lines(array, dim)
    source, result = contiguous(array).elements, new_like(array)
    with when(_are_short(lines)):
        _short_rows(lines, source, result.elements, logs=True)
        finish(result)
    for line in lines.each(dtype, _GRAIN):
        top = _top(line, source)
        shift = log(_total(line, source, top))
        for at in line:
            at.store(result.elements, at.load(source) - top - shift)
    finish(result)


def softmax_backward(grad: Any, output: Any, dim: Any, logs: Any) -> None:
    dtype, lines, logs = require_floats(grad, output), _lines(grad, dim), typed(logs, bool)
    decline(~same_shape(grad, output))
    grads, outputs, result = contiguous(grad).elements, contiguous(output).elements, new_like(grad)

    def term(at: Place) -> Value:
        return either(logs, lambda: at.load(grads), lambda: at.load(grads) * at.load(outputs))

    for line in lines.each(dtype, _GRAIN):
        total = sum_along(line, constant(0, dtype), term)
        for at in line:
            g, y = at.load(grads), at.load(outputs)
            with when(logs):
                at.store(result.elements, g - exp(y) * total)
                otherwise()
                at.store(result.elements, y * (g - total))
    finish(result)


def _indices(classes: Any, shape: Memory, ndim: Value) -> Memory:
    """The elements of `classes`, which has one for each item of scores of this shape."""
    require(typed(classes, NativeArray).dtype == WORD)
    decline((ndim < 2) | (classes.ndim != ndim - 1) | (classes.size == 0))
    for dim in span(classes.ndim):
        decline(classes.shape[dim] != shape[where(dim > 0, dim + 1, 0)])
    return contiguous(classes).elements


def _likelihood(
    scores: Any, target: Any, weight: Any, reduction: Any, ignored: Any, of_logits: bool
) -> None:
    dtype, ignored = require_floats(scores, weight), typed(ignored, int)
    given, count = _indices(target, scores.shape, scores.ndim), scores.shape[1]
    decline(count == 0)
    if weight is not None:
        decline((weight.ndim != 1) | (weight.size != count))
        weight = contiguous(weight).elements
    is_each, is_mean = typed(reduction, NativeObject).is_text("none"), reduction.is_text("mean")
    source, inner = contiguous(scores).elements, product(scores.shape, 2, scores.ndim)
    loss = new_array(dtype, where(is_each, target.ndim, 0), target.shape)
    classes, slopes = new_like(target), new_like(target, dtype)
    normalizers = [new_like(target, dtype) for _ in range(2 * of_logits)]
    if of_logits:
        decline(scores.ndim != 2)
        with shared_out(scores.shape[0], scores.size // _GRAIN) as (start, stop):
            tops, totals = (array.elements for array in normalizers)
            for row in span(start, stop):
                line = Line(row * count, count, row, lanes_for(dtype))
                tops[row] = top = _top(line, source)
                totals[row] = _total(line, source, top)
            for at in vectors(start, stop - start, lanes_for(dtype)):  # kept there for a moment
                at.store(slopes.elements, log(at.padded(at.load(totals), 1)))
    # The terms and the weights: their sums over whole blocks, and over the present one.
    (total, total_weight), parts = ([Variable(0.0), Variable(0.0)] for _ in range(2))
    last = target.size - 1
    for row in span(scores.shape[0]):
        for column in span(inner):
            item = row * inner + column
            own, slope, term = given[item], *[Variable(constant(0, dtype)) for _ in range(2)]
            with when(own != ignored):
                decline((own < 0) | (own >= count))
                score = source[(row * count + own) * inner + column]
                if of_logits:
                    score = score - normalizers[0].elements[row] - slopes.elements[row]
                slope.set(-1 if weight is None else -weight[own])
                term.set(score * slope)
            classes.elements[item], slopes.elements[item] = where(own == ignored, 0, own), slope.now
            parts[0].set(parts[0] + term.to(F64))
            parts[1].set(parts[1] - slope.to(F64))
            with when((item & (_ITEMS - 1) == 0) | (item == last)):
                for whole, part in zip((total, total_weight), parts):
                    whole.set(whole + part)
                    part.set(0)
            loss.elements[where(is_each, item, 0)] = term.now
    decline(is_mean & ~(abs(total_weight) > 0))
    with when(~is_each):
        divisor = where(is_mean, total_weight, 1).to(dtype)
        loss.elements[0] = total.to(dtype) / divisor
        for item in span(where(is_mean, target.size, 0)):
            slopes.elements[item] = slopes.elements[item] / divisor
    finish(loss, classes, slopes, *normalizers)


def nll_loss(scores: Any, target: Any, weight: Any, reduction: Any, ignore_index: Any) -> None:
    _likelihood(scores, target, weight, reduction, ignore_index, of_logits=False)


def cross_entropy(logits: Any, target: Any, weight: Any, reduction: Any, ignore_index: Any) -> None:
    _likelihood(logits, target, weight, reduction, ignore_index, of_logits=True)


def _own_gradients(
    grad: NativeArray, classes: NativeArray, slopes: NativeArray, given: Memory, count: Value
) -> Callable[[Value], Value]:
    """What gives the gradient of an item's own score. With no slope it is zero, even from a NaN."""
    decline(~same_shape(classes, slopes) | ((grad.ndim != 0) & ~same_shape(grad, slopes)))
    for item in span(classes.size):
        decline((given[item] < 0) | (given[item] >= count))
    grads, factors = contiguous(grad).elements, contiguous(slopes).elements

    def of(item: Value) -> Value:
        slope = factors[item]
        return where(slope == 0, 0, grads[0 if grad.is_scalar else item] * slope)

    return of


def nll_loss_backward(grad: Any, slopes: Any, classes: Any, shape: Any) -> None:
    dtype = require_floats(grad, slopes)
    sizes, ndim = typed(shape, NativeObject).integers()
    given, count, inner = _indices(classes, sizes, ndim), sizes[1], product(sizes, 2, ndim)
    own = _own_gradients(grad, classes, slopes, given, count)
    result = new_array(dtype, ndim, sizes)
    out = result.elements
    with shared_out(sizes[0], result.size // _ZEROING_GRAIN) as (start, stop):
        size = (stop - start) * count * inner * dtype.itemsize
        call_c("memset", out.at(start * count * inner), constant(0, INT), size)
        for row in span(start, stop):
            for column in span(inner):
                item = row * inner + column
                out[(row * count + given[item]) * inner + column] = own(item)
    finish(result)


def cross_entropy_backward(
    logits: Any, grad: Any, slopes: Any, classes: Any, tops: Any, totals: Any
) -> None:
    dtype = require_floats(logits, grad, slopes, tops, totals)
    given = _indices(classes, logits.shape, logits.ndim)
    decline((logits.ndim != 2) | ~same_shape(tops, classes) | ~same_shape(totals, classes))
    rows, count = logits.shape[0], logits.shape[1]
    own = _own_gradients(grad, classes, slopes, given, count)
    source, tops, totals = (contiguous(each).elements for each in (logits, tops, totals))
    result = new_shaped(dtype, rows, count)
    out = result.elements
    with shared_out(rows, logits.size // _GRAIN) as (start, stop):
        for row in span(start, stop):
            top, part = tops[row], own(row)
            scale, place = -part / totals[row], row * count + given[row]
            for at in Line(row * count, count, row, lanes_for(dtype)):
                at.store(out, exp(at.padded(at.load(source) - top, 0)) * scale)
            out[place] = out[place] + part
    finish(result)
