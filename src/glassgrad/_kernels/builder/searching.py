"""Sorting, finding and counting."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from glassgrad._core.dtypes import F32, F64
from glassgrad._kernels.builder import picks
from glassgrad._kernels.builder.calls import (
    decline,
    dtype_object,
    finish,
    new_array,
    new_like,
    new_shaped,
    own,
    require,
    shared_routine,
    typed,
    wrapped,
)
from glassgrad._kernels.builder.copies import contiguous, copy_block, copy_of
from glassgrad._kernels.builder.flow import Memory, Stack, give, otherwise, repeat, span, when
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine, call_c
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, allocate, product
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    BOOL,
    INT,
    WORD,
    Operand,
    Value,
    Variable,
    constant,
    counting,
    folded,
    larger,
    smaller,
    where,
)

# Runs of this length are sorted by counting, and then merged. Up to `_FEW` are kept by insertion.
_RUN, _NARROW_RUN, _FEW = 32, 256, 64
_GRAIN, _MOST_PARTS, _LAST_KEY = 2048, 16, (1 << 63) - 1


def _key(value: Value) -> Value:
    """A word that sorts as the value does. NaN comes last, and the two zeros are equal."""
    if value.dtype.kind in "biu":
        return value.to(WORD)
    whole = WORD if value.dtype == F64 else INT
    bits = (value if value.dtype == F64 else value.to(F32)).bits_as(whole).to(WORD)
    size = bits & ((1 << (8 * whole.itemsize - 1)) - 1)
    infinity = 0x7FF << 52 if whole == WORD else 0xFF << 23
    return where(size > infinity, _LAST_KEY, where(bits < 0, -size, size))


def _sort_run(keys: Memory, count: Value, put: Callable[[Value, Value], None]) -> None:
    """Give `put` the position and the rank of each key, by counting those that go before it."""
    lanes = lanes_for(keys.dtype)
    for start in span(0, count, lanes):
        mine, places = keys.vector(start, lanes), counting(lanes, keys.dtype)
        rank, stop = Variable(constant(0, keys.dtype, lanes)), smaller(start + lanes, count)
        for other in span(start):
            rank.set(rank - (mine < keys[other]).to(keys.dtype))
        for other in span(start, stop):
            is_later = (mine == keys[other]) & (places > (other - start).to(keys.dtype))
            rank.set(rank + ((mine > keys[other]) | is_later).to(keys.dtype))
        for other in span(stop, count):
            rank.set(rank + (mine > keys[other]).to(keys.dtype))
        ranks = Stack(lanes, keys.dtype)
        ranks[0] = rank.now
        for lane in span(stop - start):
            put(start + lane, start + ranks[lane].to(WORD))


@shared_routine(2)
def _sort_keys(is_narrow: bool, room: Value, length: Value) -> None:
    """Give the address of the positions, in stable order, of the keys that `room` starts with.

    It has four times `length + _RUN` words: the keys and positions, twice. Narrow keys keep
    their order when clamped to 32 bits, where more are compared at once.
    """
    size, longest = length + _RUN, _NARROW_RUN if is_narrow else _RUN
    source, target = Variable(room + 16 * size), Variable(room)
    keys, merged = Memory(room), Memory(source.now)
    for first in span(0, length, longest):
        count, own_keys = smaller(longest, length - first), keys.from_(first)
        if is_narrow:
            own_keys = Stack(longest, INT)
            for at in vectors(0, count, lanes_for(WORD)):
                wide = at.load(keys.from_(first))
                at.store(own_keys, larger(smaller(wide, 2**31 - 1), -(2**31)).to(INT))

        def put(position: Value, rank: Value, first: Value = first) -> None:
            merged[first + rank] = keys[first + position]
            merged[size + first + rank] = first + position

        _sort_run(own_keys, count, put)
    run = Variable(longest)
    with repeat() as leave:
        leave(run >= length)
        keys, merged = Memory(source.now), Memory(target.now)
        for first in span(0, length, 2 * run):
            middle, stop = smaller(first + run, length), smaller(first + 2 * run, length)
            left, right = Variable(first), Variable(middle)
            for position in span(first, stop):
                is_right = (left >= middle) | ((right < stop) & (keys[right] < keys[left]))
                taken = left + ((right - left) & -is_right.to(WORD))  # no branch to mispredict
                merged[position], merged[size + position] = keys[taken], keys[size + taken]
                left.set(left + (~is_right).to(WORD))
                right.set(right + is_right.to(WORD))
        source.set(merged.address)
        target.set(keys.address)
        run.set(2 * run)
    give(source + 8 * size)


@Routine
def _least_keys(room: Value, length: Value, count: Value) -> None:
    """`_sort_keys`, for only the first `count` positions."""
    keys = Memory(room)
    best, places = keys.from_(length), keys.from_(length + count)
    for position in span(length):
        key = keys[position]
        with when((position < count) | (key < best[count - 1])):
            at = Variable(smaller(position, count - 1))
            with repeat() as leave:
                leave(at == 0)
                leave(best[at - 1] <= key)
                best[at], places[at] = best[at - 1], places[at - 1]
                at.set(at - 1)
            best[at], places[at] = key, position
    give(places.address)


def _resized(array: NativeArray, dim: Value, size: Operand) -> Stack:
    shape = Stack(MOST_DIMS + 1)
    for other in span(array.ndim):
        shape[other] = array.shape[other]
    shape[dim] = size
    return shape


def _ranked(array: NativeArray, dim: Value, count: Value, descending: Any) -> None:
    length, inner = array.shape[dim], product(array.shape, dim + 1, array.ndim)
    decline((array.size == 0) | (count < 1) | (count > length))
    decline((count > _FEW) & (8 * count < length))  # NumPy's partition is faster.
    shape, flip = _resized(array, dim, count), -typed(descending, bool).to(WORD)
    values, indices = (new_array(dtype, array.ndim, shape) for dtype in (array.dtype, WORD))
    lines, each = array.size // length, 4 * (length + _RUN)
    parts = larger(smaller(smaller(lines, _MOST_PARTS), array.size // _GRAIN), 1)
    room, lanes = picks.words(parts * each), lanes_for(WORD)
    with shared_out(parts, parts) as (start, stop):
        keys = room.from_(start * each)
        for line in span(lines * start // parts, lines * stop // parts):
            outer, column = line // inner, line % inner
            elements = array.elements.from_(outer * length * inner + column)
            whole = where(inner == 1, length & -lanes, 0)
            for position in span(0, whole, lanes):
                keys[position] = _key(elements.vector(position, lanes)) ^ flip
            for position in span(whole, length):
                keys[position] = _key(elements[position * inner]) ^ flip
            order = Variable(0)
            with when((count <= _FEW) & ((8 * count <= length) | (length <= 4))):
                order.set(_least_keys(keys.address, length, count))
                otherwise()
                order.set(_sort_keys(array.dtype.itemsize <= 4)(keys.address, length))
            for rank in span(count):
                at, position = (outer * count + rank) * inner + column, Memory(order)[rank]
                values.elements[at], indices.elements[at] = elements[position * inner], position
    finish(values, indices)


def sort(array: Any, dim: Any, descending: Any) -> None:
    dim = wrapped(dim, typed(array, NativeArray).ndim)
    decline(~array.in_rows)
    _ranked(array, dim, array.shape[dim], descending)


def topk(array: Any, dim: Any, count: Any, largest: Any) -> None:
    array = contiguous(typed(array, NativeArray))
    _ranked(array, wrapped(dim, array.ndim), typed(count, int), largest)


def _bounds(elements: Memory, count: Value) -> tuple[Value, Value]:
    """The least and the greatest of some integers."""
    first, lanes = elements[0].to(WORD), lanes_for(WORD)
    least, most = Variable(first.spread(lanes)), Variable(first.spread(lanes))
    for at in vectors(0, count, lanes):
        numbers = at.padded(at.load(elements).to(WORD), first)
        least.set(smaller(least.now, numbers))
        most.set(larger(most.now, numbers))
    return folded(smaller, least.now), folded(larger, most.now)


def _zeroed(address: Value, words: Value) -> Memory:
    call_c("memset", address, 0, 8 * words)
    return Memory(address)


def unique(array: Any, sort: Any) -> None:
    """The first member of each group of equal elements, each one's group, and the groups' sizes."""
    array, sort = contiguous(typed(array, NativeArray)), typed(sort, bool)
    decline((array.ndim != 1) | (array.size == 0))
    length, elements, found = array.size, array.elements, Variable(0)
    inverse, room = new_like(array, WORD), picks.words(4 * (length + _RUN))
    groups, is_dense = inverse.elements, Variable(False)
    if array.dtype.kind in "biu":
        least, most = _bounds(elements, length)
        is_dense.set(sort & (most - least >= 0) & (most - least < 4 * length))
        with when(is_dense):
            _zeroed(room.address, most - least + 1)
            for position in span(length):
                room[elements[position].to(WORD) - least] = 1
            for number in span(most - least + 1):
                is_present, room[number] = room[number], found
                found.set(found + is_present)
            for position in span(length):
                groups[position] = room[elements[position].to(WORD) - least]
    with when(~is_dense):
        order = Variable(room.address)
        for position in span(length):
            room[position] = where(sort, _key(elements[position]), position)
        with when(sort):
            order.set(_sort_keys(array.dtype.itemsize <= 4)(room.address, length))
        for rank in span(length):
            position, before = Memory(order)[rank], Memory(order)[larger(rank - 1, 0)]
            kind = array.dtype if array.dtype.kind in "biu" else F64
            differs = elements[position].to(kind) != elements[before].to(kind)
            found.set(found + ((rank == 0) | differs).to(WORD))
            groups[position] = found - 1
    firsts, counts = new_shaped(WORD, found), new_shaped(WORD, found)
    sizes = _zeroed(counts.data, found.now)
    for back in span(length):
        position = length - 1 - back
        firsts.elements[groups[position]] = position
        sizes[groups[position]] += 1
    finish(firsts, inverse, counts)


def _integers(array: Any) -> NativeArray:
    require(typed(array, NativeArray).dtype.kind in "iu")
    decline(array.size == 0)
    return contiguous(array)


def bincount(array: Any, minlength: Any) -> None:
    array = _integers(array)
    least, most = _bounds(array.elements, array.size)
    decline((least < 0) | (most == _LAST_KEY) | (array.ndim != 1))
    result = new_shaped(WORD, larger(most + 1, typed(minlength, int)))
    counts = _zeroed(result.data, result.size)
    for position in span(array.size):
        number = array.elements[position].to(WORD)
        decline((number < 0) | (number > most))  # Allocating may have let another thread run.
        counts[number] += 1
    finish(result)


def repeated_places(counts: Any) -> None:
    counts, total = copy_of(_integers(counts)), Variable(0)
    least, most = _bounds(counts.elements, counts.size)
    decline((counts.ndim != 1) | (least < 0) | (most.to(F64) * counts.size.to(F64) > 2.0**48))
    for position in span(counts.size):
        total.set(total + counts.elements[position].to(WORD))
    result, filled = new_shaped(counts.dtype, total), Variable(0)
    for position in span(counts.size):
        stop = filled + counts.elements[position].to(WORD)
        for at in span(filled, stop):
            result.elements[at] = position.to(counts.dtype)
        filled.set(stop)
    finish(result)


def one_hot(array: Any, count: Any) -> None:
    array, count = _integers(array), typed(count, int)
    decline(count < 1)
    result = new_array(WORD, array.ndim + 1, _resized(array, array.ndim, count))
    with shared_out(array.size, result.size >> 16) as (start, stop):
        _zeroed(result.elements.at(start * count), (stop - start) * count)
    for position in span(array.size):
        number = array.elements[position].to(WORD)
        decline((number < 0) | (number >= count))
        result.elements[position * count + number] = 1
    finish(result)


def searchsorted(boundaries: Any, values: Any, right: Any) -> None:
    require(typed(boundaries, NativeArray).dtype == typed(values, NativeArray).dtype)
    boundaries, values, right = contiguous(boundaries), contiguous(values), typed(right, bool)
    decline((boundaries.ndim == 0) | (boundaries.size == 0) | (values.size == 0))
    last = boundaries.ndim - 1
    decline((last > 0) & (values.ndim != boundaries.ndim))
    for dim in span(last):
        decline(values.shape[dim] != boundaries.shape[dim])
    result, keys = new_like(values, WORD), picks.words(boundaries.size)
    length, total = boundaries.shape[last], values.size
    decline(boundaries.size > 8 * total + 1024)  # Most of the keys would never be read.
    for position in span(boundaries.size):
        keys[position] = _key(boundaries.elements[position])
    each = total // (boundaries.size // length)
    with shared_out(total, total // _GRAIN) as (start, stop):
        for row in span(start // each, (stop + each - 1) // each):
            line = keys.from_(row * length)
            for position in span(larger(start, row * each), smaller(stop, row * each + each)):
                key = _key(values.elements[position]) - (~right).to(WORD)
                is_lowest = ~right & (key == _LAST_KEY)  # The least int64 has wrapped around.
                low, rest = Variable(0), Variable(length)
                with repeat() as leave:
                    leave(rest <= 1)
                    half = rest >> 1
                    low.set(low + (half & -(line[low + half - 1] <= key).to(WORD)))
                    rest.set(rest - half)
                result.elements[position] = where(is_lowest, 0, low + (line[low] <= key).to(WORD))
    finish(result)


def _is_nonzero(value: Value) -> Value:
    return value if value.dtype == BOOL else _key(value) != 0


def nonzero(array: Any) -> None:
    array, count = contiguous(typed(array, NativeArray)), Variable(0)
    decline((array.ndim == 0) | (array.size == 0))
    if array.dtype == BOOL:
        count.set(picks.count_true(array.data, array.size))
    else:
        for position in span(array.size):
            count.set(count + _is_nonzero(array.elements[position]).to(WORD))
    decline(count == 0)
    shape, strides, last = Stack(2), Stack(2), array.ndim - 1
    shape[0], shape[1], strides[0], strides[1] = count, array.ndim, 8, 8 * count
    size = 8 * count * array.ndim
    result = NativeArray(own(allocate(dtype_object(WORD), 2, shape.address, strides.address, size)))
    width, found, columns = array.shape[last], Variable(0), result.elements.from_(last * count)
    for row in span(array.size // width):
        first, line, column = found.now, array.elements.from_(row * width), Variable(0)
        with repeat() as leave:
            leave((column >= width) | (found >= count))
            columns[found] = column
            found.set(found + _is_nonzero(line[column]).to(WORD))
            column.set(column + 1)
        rest = Variable(row)
        for back in span(where(found > first, last, 0)):
            dim = last - 1 - back
            place = rest % array.shape[dim]
            for at in vectors(dim * count + first, found - first, lanes_for(WORD)):
                at.store(result.elements, place)
            rest.set(rest // array.shape[dim])
    decline(found != count)
    finish(result)


def repeat_interleave(array: Any, dim: Any, count: Any) -> None:
    array, count = contiguous(typed(array, NativeArray)), typed(count, int)
    dim = wrapped(dim, array.ndim)
    decline((array.size == 0) | (count < 1) | (count.to(F64) * array.size.to(F64) > 2.0**48))
    result = new_array(array.dtype, array.ndim, _resized(array, dim, array.shape[dim] * count))
    inner, size = product(array.shape, dim + 1, array.ndim), array.itemsize
    shape, to, source = Stack(3), Stack(3), Stack(3)
    shape[0], shape[1], shape[2] = array.size // inner, count, inner
    to[0], to[1], to[2] = count * inner * size, inner * size, size
    source[0], source[1], source[2] = inner * size, 0, size
    copy_block(result.data, to.address, array.data, source.address, shape.address, 3, size)
    finish(result)
