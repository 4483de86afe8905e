"""Matrix products shared among threads, and the kernels of the ops that are one or a few."""

from __future__ import annotations

import copy
import operator
from typing import Any

from glassgrad._core.dtypes import F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder import gemm
from glassgrad._kernels.builder.blocks import ceil_div, register_lanes
from glassgrad._kernels.builder.calls import (
    decline,
    finish,
    new_array,
    new_shaped,
    require_floats,
    shared_routine,
    typed,
)
from glassgrad._kernels.builder.copies import contiguous
from glassgrad._kernels.builder.flow import Memory, Stack, give, load, otherwise, span, when
from glassgrad._kernels.builder.gemm import SCRATCH_BYTES, Matrix
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.tuning import (
    GRAIN,
    MOST_PARTIAL_BYTES,
    NARROWEST,
    PACK_COST,
    PARTIAL_DEPTH,
    READ_COST,
    SHALLOWEST,
    THINNEST,
)
from glassgrad._kernels.builder.values import (
    Operand,
    Value,
    Variable,
    as_value,
    constant,
    folded,
    larger,
    multiply_add,
    smaller,
    where,
)
from glassgrad._kernels.builder.workspace import each_part, parts_for, piece, workspace

# A job's words: the sizes (m, n, k), the operands, then the batch's size and its dimensions.
_M, _N, _K, _A, _A_ROW, _A_STEP, _B, _B_STEP, _B_COLUMN, _C, _BIAS, _BATCH, _NDIM, _DIMS = range(14)
# Last, if threads share its sum: the address of the results of all but the first. Otherwise 0.
_PARTIALS, _JOB_WORDS = 14, 15
_LEAST_SIZES = (_M, THINNEST), (_N, NARROWEST), (_K, SHALLOWEST)
# A dot product adds up pieces of this length in float64, in at most so many chunks.
_DOT_PIECE, _DOT_CHUNKS, _DOT_GRAIN = 2048, 64, 1 << 15


class Jobs:
    """Products that take one launch. Their results are in C order, and no size is zero."""

    def __init__(self, dtype: NumpyDtype, most: int = 1) -> None:
        self.dtype, self._words, self._count = dtype, Stack(most * _JOB_WORDS), 0

    def add(
        self,
        sizes: tuple[Operand, Operand, Operand],
        a: Matrix,
        b: Matrix,
        result: Value,
        bias: Operand = 0,
        batch: tuple[Operand, Operand, Operand] = (1, 0, 0),
    ) -> None:
        """`batch` is its size, its rank, and the address of (size, a's step, b's step) for each."""
        job = self._words.from_(self._count * _JOB_WORDS)
        for field, word in enumerate((*sizes, *a[:3], *b[:3], result, bias, *batch, 0)):
            job[field] = as_value(word)
        self._count += 1

    def run(self, scratch: Value | None = None, most_parts: Value | None = None) -> None:
        """A caller that has a workspace gives room for `most_parts` threads' products."""
        parts = parts_for(_prepare(self._words.address, self._count))
        parts = parts if most_parts is None else smaller(parts, most_parts)
        if scratch is None:
            room = (parts - 1) * MOST_PARTIAL_BYTES
            scratch = workspace(parts * SCRATCH_BYTES + self._count * room)
            for index in range(self._count):
                job = self._words.from_(index * _JOB_WORDS)
                partials = scratch + parts * SCRATCH_BYTES + index * room
                job[_PARTIALS] = where(_is_deep(job, self.dtype.itemsize, parts), partials, 0)
        _run(self.dtype)(self._words.address, self._count, parts, scratch)


@Routine
def _prepare(words: Value, count: Value) -> None:
    """Return how many threads the jobs are worth."""
    cost = Variable(0.0)
    for address in span(words, words + count * (8 * _JOB_WORDS), 8 * _JOB_WORDS):
        job = Memory(address)
        with when((job[_N] == 1) & (job[_BIAS] == 0)):
            # One column fills one lane. As one row, it is the same memory and fills them all.
            for one, other in ((_M, _N), (_A, _B), (_A_ROW, _B_COLUMN), (_A_STEP, _B_STEP)):
                job[one], job[other] = job[other], job[one]
            for dim in span(job[_NDIM]):
                entry = Memory(job[_DIMS]).from_(3 * dim)
                entry[1], entry[2] = entry[2], entry[1]
        m, n, k = (larger(job[size], least).to(F64) for size, least in _LEAST_SIZES)
        cost.set(cost + m * n * k * job[_BATCH].to(F64))
    give(smaller(cost / GRAIN, 1e6).to(words.dtype))


def _is_deep(job: Memory, itemsize: int, parts: Value) -> Value:
    """Whether threads should share the sum, as in a small layer's gradient over a large batch.

    Each then reads only its own rows of both operands, which its cache is likely to hold.
    """
    m, n, k = job[_M], job[_N], job[_K]
    is_small = (job[_BATCH] == 1) & (m * n * itemsize <= MOST_PARTIAL_BYTES)
    return is_small & (parts > 1) & (k >= larger(2 * larger(m, n), PARTIAL_DEPTH * parts * parts))


def _grid(batch: Value, m: Value, across: Value, lanes: int, parts: Value) -> list[Value]:
    """The cheapest way to cut a product: into how many pieces by batch, rows and columns."""
    best, lowest = [Variable(1) for _ in range(3)], Variable(-1)
    for layers in span(1, smaller(parts, batch) + 1):
        rest = parts // layers
        for strips in span(1, smaller(rest, across) + 1):
            rows, wide = ceil_div(m, rest // strips), ceil_div(across, strips)
            cost = ceil_div(batch, layers) * (rows * (wide + READ_COST) + PACK_COST * lanes * wide)
            with when((lowest < 0) | (cost < lowest)):
                for kept, value in zip((*best, lowest), (layers, rest // strips, strips, cost)):
                    kept.set(value)
    return [each.now for each in best]


@shared_routine(4)
def _run(dtype: NumpyDtype, words: Value, count: Value, parts: Value, scratch: Value) -> None:
    itemsize, lanes = dtype.itemsize, register_lanes(dtype)
    for part in each_part(parts):
        for address in span(words, words + count * (8 * _JOB_WORDS), 8 * _JOB_WORDS):
            job = Memory(address)
            m, n, batch = job[_M], job[_N], job[_BATCH]
            bounds = [Variable(bound) for bound in (0, batch, 0, m, 0, n)]
            shallowest, deepest, c = Variable(0), Variable(job[_K]), Variable(job[_C])
            with when(job[_PARTIALS] != 0):
                for bound, value in zip((shallowest, deepest), piece(job[_K], part, parts)):
                    bound.set(value)
                c.set(where(part == 0, c, job[_PARTIALS] + (part - 1) * MOST_PARTIAL_BYTES))
            with when((parts > 1) & (job[_PARTIALS] == 0)):
                layers, down, strips = _grid(batch, m, ceil_div(n, lanes), lanes, parts)
                layer, spot = part // (down * strips), part % (down * strips)
                start, stop = piece(ceil_div(n, lanes), spot % strips, strips)
                mine = (*piece(batch, layer, layers), *piece(m, spot // strips, down))
                for bound, value in zip(bounds, (*mine, start * lanes, smaller(stop * lanes, n))):
                    bound.set(value)
            first, last, top, bottom, left, right = (bound.now for bound in bounds)
            for layer in span(first, where(top < bottom, smaller(last, batch), 0)):
                a_start, b_start, rest = Variable(job[_A]), Variable(job[_B]), Variable(layer)
                for dim in span(job[_NDIM]):
                    entry = Memory(job[_DIMS]).from_(3 * (job[_NDIM] - 1 - dim))
                    index = Variable(rest)
                    with when(dim < job[_NDIM] - 1):
                        index.set(rest % entry[0])
                        rest.set(rest // entry[0])
                    a_start.set(a_start + index * entry[1])
                    b_start.set(b_start + index * entry[2])
                gemm.multiply(
                    dtype,
                    scratch + part * SCRATCH_BYTES,
                    (bottom - top, right - left, deepest - shallowest),
                    Matrix(a_start, job[_A_ROW], job[_A_STEP]).from_(top, shallowest),
                    Matrix(b_start, job[_B_STEP], job[_B_COLUMN]).from_(shallowest, left),
                    Matrix(c, n * itemsize, itemsize).from_(layer * m + top, left),
                    where((job[_BIAS] != 0) & (shallowest == 0), job[_BIAS] + left * itemsize, 0),
                )
    for address in span(words, words + count * (8 * _JOB_WORDS), 8 * _JOB_WORDS):
        job = Memory(address)
        for part in span(where(job[_PARTIALS] != 0, parts - 1, 0)):
            total = Memory(job[_C], dtype)
            partial = Memory(job[_PARTIALS] + part * MOST_PARTIAL_BYTES, dtype)
            for at in vectors(0, job[_M] * job[_N], lanes_for(dtype)):
                at.store(total, at.load(total) + at.load(partial))


def matrix_of(array: NativeArray) -> Matrix:
    """The last two dimensions."""
    return Matrix(array.data, array.strides[array.ndim - 2], array.strides[array.ndim - 1])


def rows_of(array: NativeArray) -> tuple[Matrix, Value, Value]:
    """The vectors along the last dimension as a matrix, of a copy if need be, and its shape."""
    decline((array.ndim == 0) | (array.size == 0))
    last, rows, step, is_even = array.ndim - 1, Variable(1), Variable(0), Variable(True)
    for position in span(last):
        size, stride = array.shape[last - 1 - position], array.strides[last - 1 - position]
        step.set(where(rows == 1, stride, step))
        is_even.set(is_even & ((size == 1) | (stride == step * rows)))
        rows.set(rows * size)
    array, columns = contiguous(array, ~is_even), array.shape[last]
    row_step = where(is_even, step, columns * array.itemsize)
    return Matrix(array.data, row_step, array.strides[last]), rows.now, columns


def _with_last(array: NativeArray, size: Value) -> NativeArray:
    """A new array of the same shape, but for its last dimension."""
    shape = Stack(MOST_DIMS)
    for dim in span(array.ndim):
        shape[dim] = where(dim == array.ndim - 1, size, array.shape[dim])
    return new_array(array.dtype, array.ndim, shape)


@shared_routine(2)
def _broadcast_product(dtype: NumpyDtype, left: Value, right: Value) -> None:
    """`left @ right` for two or more dimensions each."""
    a, b = NativeArray(left, dtype), NativeArray(right, dtype)
    decline((a.ndim < 2) | (b.ndim < 2) | (a.size == 0) | (b.size == 0))
    m, k, n = a.shape[a.ndim - 2], a.shape[a.ndim - 1], b.shape[b.ndim - 1]
    decline(k != b.shape[b.ndim - 2])
    rank, shape, dims = larger(a.ndim, b.ndim) - 2, Stack(MOST_DIMS), Stack(3 * MOST_DIMS)
    for dim in span(rank):
        size = Variable(1)
        for field, array in ((1, a), (2, b)):
            dims[3 * dim + field] = 0
            with when((own := dim + array.ndim - 2 - rank) >= 0), when(array.shape[own] != 1):
                decline((size != 1) & (size != array.shape[own]))
                size.set(array.shape[own])
                dims[3 * dim + field] = array.strides[own]
        shape[dim] = dims[3 * dim] = size.now
    shape[rank], shape[rank + 1] = m, n
    result, jobs = new_array(dtype, rank + 2, shape), Jobs(dtype)
    batch = (product(shape, 0, rank), rank, dims.address)
    jobs.add((m, n, k), matrix_of(a), matrix_of(b), result.data, 0, batch)
    jobs.run()
    finish(result)


@shared_routine(2)
def _times_matrix(dtype: NumpyDtype, left: Value, right: Value) -> None:
    """`left @ right` for a matrix on the right, as one product."""
    a, b = NativeArray(left, dtype), NativeArray(right, dtype)
    rows, m, k = rows_of(a)
    decline((b.shape[0] != k) | ((n := b.shape[1]) == 0))
    result, jobs = _with_last(a, n), Jobs(dtype)
    jobs.add((m, n, k), rows, matrix_of(b), result.data)
    jobs.run()
    finish(result)


def matmul(a: Any, b: Any) -> None:
    dtype = require_floats(a, typed(b, NativeArray))
    with when(b.ndim == 2):
        give(_times_matrix(dtype)(a.handle, b.handle))
    give(_broadcast_product(dtype)(a.handle, b.handle))


def mm(a: Any, b: Any) -> None:
    dtype = require_floats(a, typed(b, NativeArray))
    decline((a.ndim != 2) | (b.ndim != 2))
    give(_times_matrix(dtype)(a.handle, b.handle))


def bmm(a: Any, b: Any) -> None:
    dtype = require_floats(a, typed(b, NativeArray))
    decline((a.ndim != 3) | (b.ndim != 3))
    decline(a.shape[0] != b.shape[0])
    give(_broadcast_product(dtype)(a.handle, b.handle))


def mv(matrix: Any, vector: Any) -> None:
    dtype = require_floats(matrix, typed(vector, NativeArray))
    decline((matrix.ndim != 2) | (vector.ndim != 1))
    m, k = matrix.shape[0], matrix.shape[1]
    decline((k != vector.shape[0]) | (m == 0) | (k == 0))
    result, jobs = new_shaped(dtype, m), Jobs(dtype)
    jobs.add((m, 1, k), matrix_of(matrix), Matrix(vector.data, vector.strides[0], 0), result.data)
    jobs.run()
    finish(result)


def addmm(added: Any, a: Any, b: Any, beta: Any = 1, alpha: Any = 1) -> None:
    dtype = require_floats(added, typed(a, NativeArray), typed(b, NativeArray))
    beta, alpha = (
        typed(as_value(x) if type(x) is int else x, float).to(dtype) for x in (beta, alpha)
    )
    decline((a.ndim != 2) | (b.ndim != 2) | (added.ndim > 2))
    m, n, k = a.shape[0], b.shape[1], a.shape[1]
    decline((k != b.shape[0]) | (m == 0) | (n == 0) | (k == 0))
    steps = [Variable(0), Variable(0)]
    for dim, (step, size) in enumerate(zip(steps, (m, n))):
        with when((own := dim + added.ndim - 2) >= 0), when(added.shape[own] != 1):
            decline(added.shape[own] != size)
            step.set(added.strides[own])
    row_step, column_step = steps[0].now, steps[1].now
    is_dense = (column_step == dtype.itemsize) | (n == 1)
    is_bias = (row_step == 0) & is_dense & (alpha == 1) & (beta == 1)
    result, jobs = new_shaped(dtype, m, n), Jobs(dtype)
    jobs.add((m, n, k), matrix_of(a), matrix_of(b), result.data, where(is_bias, added.data, 0))
    jobs.run()
    with when(~is_bias), shared_out(m, m * n // _DOT_GRAIN) as (start, stop):
        for row in span(start, stop):
            sums, terms = result.elements.from_(row * n), Memory(added.data + row * row_step, dtype)
            with when(is_dense & (beta != 0)):
                for at in vectors(0, n, lanes_for(dtype)):
                    at.store(sums, at.load(sums) * alpha + at.load(terms) * beta)
                otherwise()
                for column in span(n):
                    term = where(beta == 0, 0, load(terms.address + column * column_step, dtype))
                    sums[column] = sums[column] * alpha + term * beta
    finish(result)


def _dot_of_piece(a: Memory, b: Memory, count: Value) -> Value:
    lanes = lanes_for(a.dtype)
    sums, whole = [Variable(constant(0, a.dtype, lanes)) for _ in range(2)], count & -(2 * lanes)
    for first in span(0, whole, 2 * lanes):
        for index, total in enumerate(sums):
            x, y = (each.vector(first + index * lanes, lanes) for each in (a, b))
            total.set(multiply_add(x, y, total))
    for at in vectors(whole, count - whole, lanes):
        sums[0].set(multiply_add(at.load(a), at.load(b), sums[0]))
    return folded(operator.add, sums[0] + sums[1])


def dot(a: Any, b: Any) -> None:
    """The chunks depend on the length alone, so the bits are the same on any number of threads."""
    dtype = require_floats(a, typed(b, NativeArray))
    decline((a.ndim != 1) | (b.ndim != 1))
    decline((count := a.shape[0]) != b.shape[0])
    x, y, result = contiguous(a).elements, contiguous(b).elements, new_shaped(dtype)
    chunks, totals = smaller(count // _DOT_GRAIN + 1, _DOT_CHUNKS), Stack(_DOT_CHUNKS, F64)
    with shared_out(chunks, count // _DOT_GRAIN) as (start, stop):
        for chunk in span(start, stop):
            (first, last), total = piece(count, chunk, chunks), Variable(0.0)
            for at in span(first, last, _DOT_PIECE):
                length = smaller(last - at, _DOT_PIECE)
                total.set(total + _dot_of_piece(x.from_(at), y.from_(at), length).to(F64))
            totals[chunk] = total.now
    for chunk in span(1, chunks):
        totals[0] = totals[0] + totals[chunk]
    result.elements[0] = totals[0].to(dtype)
    finish(result)


def linear_with_bias(bias: Any, input: Any, weight: Any) -> None:
    dtype = require_floats(input, typed(weight, NativeArray), bias)
    rows, m, k = rows_of(input)
    decline(weight.ndim != 2)
    decline(((n := weight.shape[0]) == 0) | (weight.shape[1] != k))
    if bias is not None:
        decline(bias.ndim != 1)
        decline(bias.shape[0] != n)
    start = 0 if bias is None else contiguous(bias).data
    result, jobs = _with_last(input, n), Jobs(dtype)
    jobs.add((m, n, k), rows, matrix_of(weight).transposed, result.data, start)
    jobs.run()
    finish(result)


def linear_without_bias(input: Any, weight: Any) -> None:
    linear_with_bias(None, input, weight)


def linear_backward(grad: Any, input: Any, weight: Any, with_bias: Any) -> None:
    """The gradients of the bias, the input and the weight. Each factor gives the other's."""
    dtype = require_floats(grad, input, weight)
    (grads, m, n), jobs = rows_of(grad), Jobs(dtype, 3)
    to_input = to_weight = None
    if weight is not None:
        decline(weight.ndim != 2)
        decline((weight.shape[0] != n) | ((k := weight.shape[1]) == 0))
        to_input = _with_last(grad, k)
        jobs.add((m, k, n), grads, matrix_of(weight), to_input.data)
    if input is not None:
        rows, count, k = rows_of(input)
        decline(count != m)
        to_weight = new_shaped(dtype, n, k)
        jobs.add((n, k, m), grads.transposed, rows, to_weight.data)
    with when(typed(with_bias, bool)):
        to_bias, one = new_shaped(dtype, n), Stack(1, dtype)
        one[0] = 1
        with_ones = copy.copy(jobs)
        with_ones.add((1, n, m), Matrix(one.address, 0, 0), grads, to_bias.data)
        with_ones.run()
        finish(to_bias, to_input, to_weight)
    jobs.run()
    finish(None, to_input, to_weight)
