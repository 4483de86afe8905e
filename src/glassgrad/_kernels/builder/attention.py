"""Attention, one head and one block of queries at a time.

The scores are held transposed, `[key, query]`, so the softmax needs no sum across lanes. A few
queries would leave most lanes idle, and have their scores in rows instead.
Arrays are `[batch, head, position, feature]`, of any strides.
"""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder import elementary, gemm, maps, walk
from glassgrad._kernels.builder.blocks import ceil_div, copy_block, prefetch
from glassgrad._kernels.builder.calls import (
    decline,
    dtype_object,
    finish,
    own,
    require_floats,
    shared_routine,
    typed,
)
from glassgrad._kernels.builder.flow import Memory, Stack, give, otherwise, span, store, when
from glassgrad._kernels.builder.gemm import SCRATCH_BYTES, Matrix
from glassgrad._kernels.builder.lines import Line, lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine, call_c
from glassgrad._kernels.builder.objects import NativeArray, allocate
from glassgrad._kernels.builder.tuning import CACHE_LINE, DOT_SIDE, GRAIN, QUERIES, THINNEST
from glassgrad._kernels.builder.values import (
    INT,
    WORD,
    Operand,
    Value,
    Variable,
    constant,
    first_lanes,
    larger,
    multiply_add,
    smaller,
    where,
)
from glassgrad._kernels.builder.workspace import each_part, in_lines, parts_for, piece, workspace

_MOST_PREFETCHED = 32 << 10


@Routine
def _allocate_as(handle: Value, dtype: Value, width: Value) -> None:
    """An array with `width` features innermost, whose other dimensions lie as an operand's do.

    Then joining the heads of a result copies nothing.
    """
    model, shape, strides = NativeArray(handle), Stack(4), Stack(4)
    dims, order = Stack(4 * walk.DIM_WORDS), Stack(4)
    for dim in range(4):
        shape[dim] = model.shape[dim] if dim < 3 else width
        dims[dim * walk.DIM_WORDS] = model.shape[dim]
        dims[dim * walk.DIM_WORDS + 1] = where(model.shape[dim] > 1, model.strides[dim], 0)
        order[dim] = 3 - dim
    with when(~model.in_rows):
        maps.sort_dims(dims.address, order.address, 4, 1)
    in_rows = (order[0] != 3) & (model.shape[3] > 1)
    strides[3] = model.bytes_each
    size = Variable(strides[3] * width)
    for position in span(4):
        with when((inner := where(in_rows, 3 - position, order[position])) != 3):
            strides[inner] = size.now
            size.set(size * shape[inner])
    give(allocate(dtype, 4, shape.address, strides.address, size))


def _new_as(model: NativeArray, width: Value) -> NativeArray:
    made = _allocate_as(model.handle, dtype_object(model.dtype), width)
    return NativeArray(own(made), model.dtype)


@Routine
def _prefetch_rows(address: Value, step: Value, rows: Value, row_bytes: Value) -> None:
    """Ask for a short head's rows all at once. They lie apart, so the processor would not."""
    for row in span(where((rows * row_bytes <= _MOST_PREFETCHED) & (step > row_bytes), rows, 0)):
        for at in span(0, row_bytes, CACHE_LINE):
            prefetch(address + row * step + at)


def _clear(address: Operand, size: Operand) -> None:
    call_c("memset", address, constant(0, INT), size)


def _weight(difference: Value) -> Value:
    # Weights below this change no sum, and products that underflow are very slow.
    return elementary.bounded_exp(difference, -60.0 if difference.dtype == F32 else -600.0)


def _lowest(dtype: NumpyDtype, lanes: int = 1) -> Value:
    return constant(float(np.finfo(dtype).min), dtype, lanes)


def _share_of(total: Value) -> Value:
    """The sum is at least 1, unless the query sees no key. Then its weights stay zero."""
    return 1 / larger(1, total)


@shared_routine(4)
def _softmax_of_columns(
    dtype: NumpyDtype, address: Value, keys: Value, width: Value, visible: Value
) -> None:
    """In place. Query `q` of the block sees the keys up to `visible + q`."""
    lanes, scores = lanes_for(dtype), Memory(address, dtype)
    for column in span(0, width, lanes):
        top, total = Variable(_lowest(dtype, lanes)), Variable(constant(0, dtype, lanes))
        for key in span(keys):
            row = Variable(scores.vector(at := key * width + column, lanes))
            with when((unseeing := key - visible - column) > 0):
                row.set(where(first_lanes(unseeing, lanes), -math.inf, row))
                store(scores.at(at), row.now)
            top.set(larger(row, top))
        for at in span(column, keys * width, width):
            store(scores.at(at), weight := _weight(scores.vector(at, lanes) - top))
            total.set(total + weight)
        share = _share_of(total.now)
        for at in span(column, keys * width, width):
            store(scores.at(at), scores.vector(at, lanes) * share)


def _softmax_of_row(scores: Memory, keys: Value) -> None:
    line = Line(constant(0), keys, constant(0), lanes_for(scores.dtype))
    top = line.reduce(lambda kept, new: larger(new, kept), _lowest(scores.dtype), _reader(scores))
    for at in line:
        at.store(scores, _weight(at.padded(at.load(scores) - top, 0)))
    share = _share_of(line.reduce(operator.add, constant(0, scores.dtype), _reader(scores)))
    for at in line:
        at.store(scores, at.load(scores) * share)


def _reader(memory: Memory) -> Any:
    return lambda at: at.load(memory)


class _Attention:
    """A call's operands, checked, and the working memory of its threads."""

    def __init__(self, query: Any, key: Any, value: Any, mask: Any, causal: Any, scale: Any):
        self.dtype = require_floats(query, typed(key, NativeArray), typed(value, NativeArray), mask)
        self.query, self.key, self.value, self.mask = query, key, value, mask
        self.causal, self.scale = typed(causal, bool), typed(scale, float).to(self.dtype)
        for array in (query, key, value):
            decline((array.ndim != 4) | (array.size == 0))
            decline((array.shape[0] != query.shape[0]) | (array.shape[1] != query.shape[1]))
        self.heads, self.queries, self.features = (query.shape[dim] for dim in (1, 2, 3))
        self.keys, self.width, self.count = (
            key.shape[2],
            value.shape[3],
            query.shape[0] * self.heads,
        )
        decline((key.shape[3] != self.features) | (value.shape[2] != self.keys))
        self.mask_steps = Stack(4)
        if mask is not None:
            decline(mask.ndim > 4)
            for dim, size in enumerate((query.shape[0], self.heads, self.queries, self.keys)):
                self.mask_steps[dim] = 0
                with when((its := dim + mask.ndim - 4) >= 0), when(mask.shape[its] != 1):
                    decline(mask.shape[its] != size)
                    self.mask_steps[dim] = mask.strides[its]
        lanes = lanes_for(self.dtype)
        # A block has room for this many queries, and its rows are `step` bytes apart.
        self.room = smaller((self.queries + (lanes - 1)) & -lanes, QUERIES)
        self.step, self.blocks = self.room * self.dtype.itemsize, ceil_div(self.queries, QUERIES)

    def reserve(self, items: Value, tiles: int) -> Value:
        """Get memory for `tiles` blocks of scores on each thread. Return the number of threads."""
        each_key = larger(self.queries, THINNEST) * (self.features + self.width)
        cost = (self.count * self.keys).to(F64) * each_key.to(F64)
        parts = parts_for(smaller(cost / GRAIN, items.to(F64)).to(WORD))
        self._flipped_bytes = in_lines(larger(self.features, self.width) * self.step)
        self.tile_bytes = in_lines(self.keys * self.step)
        self._each = SCRATCH_BYTES + self._flipped_bytes + tiles * self.tile_bytes
        self._memory = workspace(parts * self._each)
        return parts

    def take(self, part: Value) -> None:
        """Go on in the memory of one thread."""
        self.scratch = self._memory + part * self._each
        self.flipped = self.scratch + SCRATCH_BYTES
        self.scores = self.flipped + self._flipped_bytes

    def turn_to(self, index: Value) -> None:
        self._batch, self._head = index // self.heads, index % self.heads

    def rows(self, array: NativeArray, first: Operand = 0) -> Matrix:
        """This head's matrix, from position `first`."""
        steps = self.mask_steps if array is self.mask else array.strides
        address = array.data + self._batch * steps[0] + self._head * steps[1]
        return Matrix(address, steps[2], steps[3]).from_(first)

    def prefetch(self, *arrays: NativeArray) -> None:
        for array in arrays:
            address, step, _, _ = self.rows(array)
            _prefetch_rows(address, step, array.shape[2], array.shape[3] * array.itemsize)

    def tile(self, address: Value) -> Matrix:
        return Matrix(address, self.step, self.dtype.itemsize)

    def multiply(self, sizes: Any, a: Matrix, b: Matrix, c: Matrix, add: Operand = 0) -> None:
        gemm.multiply(self.dtype, self.scratch, sizes, a, b, c, 0, add)

    def transpose(self, matrix: Matrix, queries: Value, columns: Value, target: Value) -> None:
        """Copy `matrix[query, column]` to `[column, query]`, with zeros for absent queries."""
        with when(queries < self.room):
            _clear(target, columns * self.step)
        source = (matrix.address, matrix.column_step, matrix.row_step)
        copy_block(self.dtype)(columns, queries, *source, target, self.step, 0)

    def _scale_flipped(self, count: Value) -> None:
        values, scale = Memory(self.flipped, self.dtype), self.scale.spread(lanes_for(self.dtype))
        for at in vectors(0, count, lanes_for(self.dtype)):
            at.store(values, at.load(values) * scale)

    def weigh(self, first: Value) -> tuple[Value, Value]:
        """Leave a block's weights in `scores`. Return the numbers of its queries and keys."""
        queries = smaller(self.queries - first, QUERIES)
        keys = where(self.causal, smaller(self.keys, first + queries), self.keys)
        self.transpose(self.rows(self.query, first), queries, self.features, self.flipped)
        self._scale_flipped(self.features * self.room)
        if self.mask is not None:
            self.transpose(self.rows(self.mask, first), queries, keys, self.scores)
        operands = (self.rows(self.key), self.tile(self.flipped), self.tile(self.scores))
        self.multiply((keys, self.room, self.features), *operands, int(self.mask is not None))
        visible = where(self.causal, first, keys)
        _softmax_of_columns(self.dtype)(self.scores, keys, self.room, visible)
        return queries, keys

    def weigh_in_rows(self) -> tuple[Matrix, Value]:
        """The weights of all of a few queries, and the number of keys that they see."""
        itemsize, copy = self.dtype.itemsize, copy_block(self.dtype)
        keys = where(self.causal, smaller(self.keys, self.queries), self.keys)
        asking = Matrix(self.flipped, self.features * itemsize, itemsize)
        weights = Matrix(self.scores, keys * itemsize, itemsize)
        for array, columns, to in ((self.query, self.features, asking), (self.mask, keys, weights)):
            if array is not None:
                address, row_step, column_step, _ = self.rows(array)
                copy(self.queries, columns, address, row_step, column_step, *to[:2], 0)
        self._scale_flipped(self.queries * self.features)
        operands = (asking, self.rows(self.key).transposed, weights)
        self.multiply((self.queries, keys, self.features), *operands, int(self.mask is not None))
        for query in span(self.queries):
            row = Memory(self.scores, self.dtype).from_(query * keys)
            for hidden in span(where(self.causal, query + 1, keys), keys):
                row[hidden] = -math.inf
            _softmax_of_row(row, keys)
        return weights, keys


def attend(query: Any, key: Any, value: Any, mask: Any, causal: Any, scale: Any) -> None:
    call = _Attention(query, key, value, mask, causal, scale)
    output, items = _new_as(query, call.width), call.count * call.blocks
    parts = call.reserve(items, 1)
    for part in each_part(parts):
        call.take(part)
        for item in span(*piece(items, part, parts)):
            call.turn_to(item // call.blocks)
            first = item % call.blocks * QUERIES
            with when(first == 0):
                call.prefetch(query, key, value)
            values, result = call.rows(value), call.rows(output, first)
            with when(call.queries <= DOT_SIDE):
                weights, keys = call.weigh_in_rows()
                call.multiply((call.queries, call.width, keys), weights, values, result)
                otherwise()
                queries, keys = call.weigh(first)
                weights = call.tile(call.scores).transposed
                call.multiply((queries, call.width, keys), weights, values, result)
    finish(output)


def _softmax_backward(
    weights: Memory, grads: Memory, size: Value, room: Value, scale: Value
) -> None:
    lanes = lanes_for(weights.dtype)
    factor = scale.spread(lanes)
    for column in span(0, room, lanes):
        mean = Variable(constant(0, weights.dtype, lanes))
        for at in span(column, size, room):
            mean.set(multiply_add(weights.vector(at, lanes), grads.vector(at, lanes), mean))
        for at in span(column, size, room):
            store(
                grads.at(at), weights.vector(at, lanes) * factor * (grads.vector(at, lanes) - mean)
            )


def attend_backward(
    grad: Any, query: Any, key: Any, value: Any, mask: Any, causal: Any, scale: Any
) -> None:
    """The weights are computed again: saving them would take memory quadratic in the length."""
    dtype = require_floats(grad, typed(query, NativeArray))
    call = _Attention(query, key, value, mask, causal, scale)
    features, width = call.features, call.width
    decline(grad.ndim != 4)
    for dim in range(4):
        decline(grad.shape[dim] != (query.shape[dim] if dim < 3 else width))
    to_query, to_key, to_value = (_new_as(each, each.shape[3]) for each in (query, key, value))
    parts = call.reserve(call.count, 2)
    for part in each_part(parts):
        call.take(part)
        weights, changes = call.tile(call.scores), call.tile(call.scores + call.tile_bytes)
        for index in span(*piece(call.count, part, parts)):
            call.turn_to(index)
            call.prefetch(query, key, value, grad)
            into_key, into_value = call.rows(to_key), call.rows(to_value)
            # The last block sees the most keys, so it goes first and the others add to its results.
            for done in span(call.blocks):
                first = (call.blocks - 1 - done) * QUERIES
                queries, keys = call.weigh(first)
                for unseen in span(keys, where(done == 0, call.keys, 0)):
                    _clear(into_key.from_(unseen).address, features * dtype.itemsize)
                    _clear(into_value.from_(unseen).address, width * dtype.itemsize)
                incoming, asking = call.rows(grad, first), call.rows(query, first)
                call.multiply((keys, width, queries), weights, incoming, into_value, done)

                call.transpose(incoming, queries, width, call.flipped)
                flipped = call.tile(call.flipped)
                call.multiply((keys, call.room, width), call.rows(value), flipped, changes)
                tiles = (Memory(call.scores + tile * call.tile_bytes, dtype) for tile in range(2))
                _softmax_backward(next(tiles), next(tiles), keys * call.room, call.room, call.scale)

                call.multiply((keys, features, queries), changes, asking, into_key, done)
                operands = (changes.transposed, call.rows(key), call.rows(to_query, first))
                call.multiply((queries, features, keys), *operands)
    finish(to_query, to_key, to_value)
