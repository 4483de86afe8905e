"""Sums, extremes and spreads over dimensions that lie together in memory.

Long lines are reduced in rounds over fixed pieces. So a sum's error grows as a pairwise sum's
does, and its bits are the same on any number of threads.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder import elementary
from glassgrad._kernels.builder.calls import (
    FLOATS,
    NativeObject,
    decline,
    finish,
    new_array,
    new_like,
    own,
    require,
    require_floats,
    scratch,
    shared_routine,
    typed,
    wrapped,
)
from glassgrad._kernels.builder.copies import contiguous
from glassgrad._kernels.builder.flow import Memory, Stack, give, otherwise, repeat, span, when
from glassgrad._kernels.builder.lines import Line, Lines, Place
from glassgrad._kernels.builder.linker import Routine
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    BOOL,
    INT,
    WORD,
    Value,
    Variable,
    any_lane,
    constant,
    counting,
    folded,
    larger,
    smaller,
    where,
)

_GRAIN = 1 << 15
_ROW_PIECE, _COLUMN_PIECE = 2048, 32
# Shorter, because what is left after subtracting a mean shows every unit of its error.
_COLUMN_PIECE_OF_MEAN = 16

# Up to this length, a row is searched one element at a time.
_SHORT_ROW = 6


def _mask_of(dims: Any, array: NativeArray) -> Value:
    """A bit for each of the dimensions in a tuple, for one dimension, or with None for all."""
    if dims is None:
        return (1 << array.ndim) - 1
    if isinstance(dims, Value):
        return 1 << wrapped(dims, array.ndim)
    listed, count = typed(dims, NativeObject).integers()
    mask = Variable(0)
    for position in span(count):
        bit = 1 << wrapped(listed[position], array.ndim)
        decline(mask & bit != 0)
        mask.set(mask | bit)
    return mask.now


@Routine
def _arrange(handle: Value, itemsize: Value, mask: Value, found: Value) -> None:
    """Whether the dimensions in `mask` make lines. `found` gets the fields of `Lines`."""
    array = NativeArray(handle)
    outer, length, inner = Variable(1), Variable(1), Variable(1)
    outer_step, step, waiting = Variable(0), Variable(1 << 62), Variable(0)
    for position in span(array.ndim):
        dim = array.ndim - 1 - position
        size, stride = array.shape[dim], array.strides[dim]
        is_reduced = (mask >> dim) & 1 != 0
        with when((size > 1) & is_reduced):
            waiting.set(waiting | (1 << dim))
            step.set(where(stride < step, stride, step))
        with when((size > 1) & ~is_reduced):
            is_inner = (outer == 1) & (stride == inner * itemsize)
            outer_step.set(where(outer == 1, stride, outer_step))
            with when(~is_inner & (stride != outer_step * outer)):
                give(0)
            inner.set(inner * where(is_inner, size, 1))
            outer.set(outer * where(is_inner, 1, size))
    step.set(where(waiting == 0, itemsize, step))
    for _ in span(array.ndim):
        for dim in span(array.ndim):
            with when(((waiting >> dim) & 1 != 0) & (array.strides[dim] == step * length)):
                waiting.set(waiting ^ (1 << dim))
                length.set(length * array.shape[dim])
    for field, value in enumerate((outer, length, inner, outer_step // itemsize, step // itemsize)):
        Memory(found)[field] = value
    is_whole = (outer_step | step) & (itemsize - 1) == 0
    give((waiting == 0) & ((inner > 1) | (step == itemsize)) & is_whole)


def _lines_of(array: NativeArray, mask: Value) -> tuple[Memory, Lines]:
    """The elements of `array`, or of a copy, and how they make lines."""
    decline(array.size == 0)
    found = Stack(5)
    is_awkward = _arrange(array.handle, array.itemsize, mask, found.address) == 0
    with when(is_awkward):
        lowest = mask & -mask
        decline(array.in_rows | ((mask + lowest) & mask != 0))
    array = contiguous(array, is_awkward)
    with when(is_awkward):
        decline(_arrange(array.handle, array.itemsize, mask, found.address) == 0)
    return array.elements, Lines(*[found[field] for field in range(5)])


def _new_result(array: NativeArray, mask: Value, keep: Value, dtype: NumpyDtype) -> NativeArray:
    """`keep` has a bit for each reduced dimension that stays, with size 1."""
    shape, ndim = Stack(MOST_DIMS), Variable(0)
    for dim in span(array.ndim):
        is_reduced = (mask >> dim) & 1 != 0
        shape[ndim] = where(is_reduced, 1, array.shape[dim])
        ndim.set(ndim + (~is_reduced | ((keep >> dim) & 1 != 0)).to(WORD))
    return new_array(dtype, ndim, shape)


def _extreme_value(dtype: NumpyDtype, largest: bool) -> Value:
    if dtype.kind in "iu":
        return constant(np.iinfo(dtype).max if largest else np.iinfo(dtype).min, dtype)
    return constant(largest if dtype == BOOL else math.inf if largest else -math.inf, dtype)


def _rule(how: str, dtype: NumpyDtype) -> tuple[Callable[[Value, Value], Value], Value]:
    """How two values combine, and the value that changes nothing."""
    if how in ("max", "min"):
        combine: Callable[[Value, Value], Value]
        combine = elementary.maximum if how == "max" else elementary.minimum
        if dtype == BOOL:
            combine = operator.or_ if how == "max" else operator.and_
        return combine, _extreme_value(dtype, how == "min")
    if how == "prod":
        return operator.mul, constant(1, dtype)
    return operator.add, constant(0, dtype)


@shared_routine(4)
def _reduce(
    how: str,
    dtype: NumpyDtype,
    to: NumpyDtype,
    handle: Value,
    mask: Value,
    keep: Value,
    averages: Value,
) -> None:
    array = NativeArray(handle, dtype)
    source, lines = _lines_of(array, mask)
    result, (combine, identity) = _new_result(array, mask, keep, to), _rule(how, to)
    outer, inner, divisor = lines.outer, lines.inner, where(averages != 0, lines.length, 1)
    # Values of another dtype are counted or tested, which needs no rounds.
    column_piece = where(averages != 0, _COLUMN_PIECE_OF_MEAN, _COLUMN_PIECE)
    piece = where(inner == 1, _ROW_PIECE, column_piece) if dtype == to else lines.length
    piece = where(lines.length <= 2 * piece, lines.length, piece)
    free = Variable(0)
    with when(lines.length > piece):
        free.set(scratch(outer * (lines.length // (piece - 1) + 16) * inner * to.itemsize))
    start, length, outer_step, step = map(
        Variable, (source.address, lines.length, lines.outer_step, lines.step)
    )
    with repeat() as leave:
        pieces = (length + piece - 1) // piece
        target = where(pieces == 1, result.data, free)
        share, now = (
            where(pieces == 1, divisor, 1).to(to),
            Lines(outer, length.now, inner, outer_step.now, step.now),
        )
        for line in now.each(to, _GRAIN, piece):
            total = line.reduce(combine, identity, lambda at: at.load(Memory(start, dtype)).to(to))
            line.put(Memory(target, to), total / share if how == "sum" and to in FLOATS else total)
        leave(pieces == 1)
        start.set(target)
        free.set(target + outer * pieces * inner * to.itemsize)
        length.set(pieces)
        outer_step.set(pieces * inner)
        step.set(inner)
    finish(result)


def _plain(array: Any) -> NativeArray:
    """An array whose dtype the processor computes in."""
    require(typed(array, NativeArray).dtype in FLOATS or array.dtype.kind in "biu")
    found: NativeArray = array
    return found


def _kept(keepdim: Any) -> Value:
    return where(typed(keepdim, bool), -1, 0)


def _over(
    how: str,
    array: Any,
    dims: Any,
    keepdim: Any,
    to: NumpyDtype | None = None,
    averages: bool = False,
) -> None:
    array = _plain(array)
    keep = 0 if keepdim is None else _kept(keepdim)
    routine = _reduce(how, array.dtype, to or array.dtype)
    give(routine(array.handle, _mask_of(dims, array), keep, averages))


def sum(array: Any, dims: Any = None, keepdim: Any = None) -> None:
    require(_plain(array).dtype != BOOL)
    _over("sum", array, dims, keepdim)


def count(array: Any, dims: Any = None, keepdim: Any = None) -> None:
    """The sum of integers or booleans, as int64."""
    require(_plain(array).dtype not in FLOATS)
    _over("sum", array, dims, keepdim, WORD)


def prod(array: Any, dims: Any = None, keepdim: Any = None) -> None:
    require(_plain(array).dtype != BOOL)
    _over("prod", array, dims, keepdim)


def any_true(array: Any, dims: Any, keepdim: Any) -> None:
    _over("max", array, dims, keepdim, BOOL)


def all_true(array: Any, dims: Any, keepdim: Any) -> None:
    _over("min", array, dims, keepdim, BOOL)


def mean(array: Any, dims: Any = None, keepdim: Any = None) -> None:
    require_floats(array)
    _over("sum", array, dims, keepdim, averages=True)


def amax(array: Any, dims: Any = None, keepdim: Any = None) -> None:
    _over("max", array, dims, keepdim)


def amin(array: Any, dims: Any = None, keepdim: Any = None) -> None:
    _over("min", array, dims, keepdim)


def sum_to_shape(array: Any, shape: Any) -> None:
    """Undo the broadcasting of an array of `shape`."""
    dtype = require_floats(array)
    sizes, ndim = typed(shape, NativeObject).integers()
    extra = array.ndim - ndim
    decline(extra < 0)
    mask = Variable((1 << extra) - 1)
    for dim in span(ndim):
        decline((sizes[dim] != 1) & (sizes[dim] != array.shape[extra + dim]))
        mask.set(mask | where(sizes[dim] != array.shape[extra + dim], 1 << (extra + dim), 0))
    give(_reduce("sum", dtype, dtype)(array.handle, mask, -1 << extra, 0))


def _best_of(line: Line, source: Memory, largest: bool) -> tuple[Value, Value]:
    """The first extreme element of a line, or its first NaN, and its position."""

    def beats(new: Value, old: Value) -> Value:
        return (new > old if largest else new < old) | ((new != new) & (old == old))

    worst = _extreme_value(source.dtype, not largest)
    best, found = Variable(worst.spread(line.lanes)), Variable(constant(0, INT, line.lanes))
    for at in line:
        value, position = at.load(source), at.position.to(INT)
        if line.is_row:
            value, position = at.padded(value, worst), position + counting(line.lanes)
        better = beats(value, best.now)
        best.set(where(better, value, best))
        found.set(where(better, position, found))
    if not line.is_row:
        return best.now, found.to(WORD)
    # Most rows have no NaN, and then the extreme of the lanes is a few plain instructions.
    is_nan = best != best
    top = folded(larger if largest else smaller, where(is_nan, worst, best))
    is_best = where(any_lane(is_nan), is_nan, best == top)
    first = folded(smaller, where(is_best, found, 2**31 - 1)).to(WORD)
    return source[line.first + first], first


@shared_routine(3)
def _pick(largest: bool, dtype: NumpyDtype, handle: Value, mask: Value, keep: Value) -> None:
    array = NativeArray(handle, dtype)
    # Positions over several dimensions are counted in C order.
    array = contiguous(array, ~array.in_rows & (mask & (mask - 1) != 0))
    source, lines = _lines_of(array, mask)
    decline(lines.length >= 2**31 - 64)
    values, indices = (_new_result(array, mask, keep, kind) for kind in (dtype, WORD))
    with when((lines.inner == 1) & (lines.length <= _SHORT_ROW)):
        with shared_out(lines.outer, lines.outer * 16 // _GRAIN) as (start, stop):
            for row in span(start, stop):
                line = Line(row * lines.outer_step, lines.length, row, 1, constant(1))
                values.elements[row], indices.elements[row] = _best_of(line, source, largest)
        finish(values, indices)
    for line in lines.each(dtype, _GRAIN // 2):
        for result, value in zip((values, indices), _best_of(line, source, largest)):
            line.put(result.elements, value)
    finish(values, indices)


def _picked(largest: bool, array: Any, dim: Any, keepdim: Any) -> Value:
    array = _plain(array)
    return _pick(largest, array.dtype)(array.handle, _mask_of(dim, array), _kept(keepdim))


def max_along(array: Any, dim: Any, keepdim: Any) -> None:
    give(_picked(True, array, dim, keepdim))


def min_along(array: Any, dim: Any, keepdim: Any) -> None:
    give(_picked(False, array, dim, keepdim))


def _indices_of(pair: Value) -> None:
    finish(NativeArray(NativeObject(own(pair), constant(0)).items()[0][1]))


def argmax(array: Any, dim: Any, keepdim: Any) -> None:
    _indices_of(_picked(True, array, dim, keepdim))


def argmin(array: Any, dim: Any, keepdim: Any) -> None:
    _indices_of(_picked(False, array, dim, keepdim))


def _each_line(
    array: Any, dims: Any, keepdim: Any, grain: int, formula: Callable[[Line, Memory, Value], Value]
) -> None:
    """One float for each line, from `formula(line, elements, length)`. NumPy takes the infinite."""
    dtype = require_floats(array)
    mask = _mask_of(dims, array)
    source, lines = _lines_of(array, mask)
    result = _new_result(array, mask, _kept(keepdim), dtype)
    with when(lines.are_short_rows(dtype)):
        for line, turned in lines.each_turned(source, grain):
            line.put(result.elements, formula(line, turned, lines.length).to(dtype))
        otherwise()
        for line in lines.each(dtype, grain):
            line.put(result.elements, formula(line, source, lines.length).to(dtype))
    for position in span(result.size):
        decline(~(abs(result.elements[position]) < math.inf))
    finish(result)


def _total(line: Line, term: Callable[[Place], Value]) -> Value:
    return line.reduce(operator.add, constant(0, F64), term)


def _variance(correction: Value, line: Line, source: Memory, length: Value) -> Value:
    """The mean is taken about the first element, so that equal values have no spread."""
    origin = Line(line.first, constant(1), line.index, line.lanes, line.step, line.count)
    pivot = _total(origin, lambda at: at.load(source).to(F64))
    center = pivot + _total(line, lambda at: at.load(source).to(F64) - pivot) / length.to(F64)

    def squared(at: Place) -> Value:
        deviation = at.load(source).to(F64) - center
        return deviation * deviation

    return _total(line, squared) / elementary.maximum(length.to(F64) - correction, 0)


def var(array: Any, dims: Any, correction: Any, keepdim: Any) -> None:
    lost = typed(correction, float)
    _each_line(array, dims, keepdim, _GRAIN // 4, lambda *line: _variance(lost, *line))


def std(array: Any, dims: Any, correction: Any, keepdim: Any) -> None:
    lost = typed(correction, float)
    _each_line(
        array, dims, keepdim, _GRAIN // 4, lambda *line: elementary.sqrt(_variance(lost, *line))
    )


def norm(array: Any, order: Any, dims: Any, keepdim: Any) -> None:
    decline(typed(order, float) != 2)

    def length_of(line: Line, source: Memory, _: Value) -> Value:
        return elementary.sqrt(_total(line, lambda at: (x := at.load(source).to(F64)) * x))

    _each_line(array, dims, keepdim, _GRAIN // 2, length_of)


def logsumexp(array: Any, dims: Any, keepdim: Any) -> None:
    def of(line: Line, source: Memory, _: Value) -> Value:
        peak = line.reduce(*_rule("max", source.dtype), lambda at: at.load(source))
        total = _total(line, lambda at: elementary.exp(at.load(source) - peak).to(F64))
        return elementary.log(total.to(source.dtype)) + peak

    _each_line(array, dims, keepdim, _GRAIN // 8, of)


def cumsum(array: Any, dim: Any) -> None:
    require(_plain(array).dtype != BOOL)
    # A running sum cannot be pairwise, so a float32 one would stall at 2^24 terms.
    wide = F64 if array.dtype == F32 else array.dtype
    dim = wrapped(dim, array.ndim)
    decline(array.size == 0)
    source, result = contiguous(array).elements, new_like(array)
    for line in Lines.along(array, dim, dim + 1).each(array.dtype, _GRAIN // 2):
        total = Variable(constant(0, wide, 1 if line.is_row else line.lanes))
        if line.is_row:
            for at in span(line.first, line.first + line.length):
                total.set(total + source[at].to(wide))
                result.elements[at] = total.to(array.dtype)
        else:
            for place in line:
                total.set(total + place.load(source).to(wide))
                place.store(result.elements, total.to(array.dtype))
    finish(result)
