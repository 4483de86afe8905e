"""Elementwise kernels: a function of symbols, applied to arrays of any shapes and strides."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from glassgrad._core.dtypes import F64, dtype_of
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder import walk
from glassgrad._kernels.builder.entry import DECLINED, ArrayKind, Kind, Unsupported, Variant
from glassgrad._kernels.builder.flow import (
    Memory,
    Stack,
    either,
    give,
    load,
    otherwise,
    repeat,
    span,
    store,
    when,
)
from glassgrad._kernels.builder.linker import VECTOR_BYTES, Routine, writing_into
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, allocate, hold
from glassgrad._kernels.builder.tracing import Symbol, each_way
from glassgrad._kernels.builder.values import (
    Function,
    Value,
    Variable,
    constant,
    larger,
    smaller,
    where,
    writing,
)
from glassgrad._kernels.builder.walk import (
    COUNT,
    DIM_WORDS,
    IN_PLACE,
    ITEMSIZES,
    MOST_ARRAYS,
    OUTPUTS,
)
from glassgrad._kernels.kernel import ONLY_CHECK

# After the walk's description: the result's dtype and order; an argument that is a divisor, and
# its bits of which one must be set (or 0); and the argument that each array is.
_DTYPE = walk.DESCRIPTION_WORDS
_IN_ROWS, _DIVISOR, _DIVISOR_BITS, _POSITIONS = range(_DTYPE + 1, _DTYPE + 5)
# The product of elements and instructions that is worth another thread, and the bounds in elements.
_GRAIN_WORK, _GRAINS = 1 << 20, (2048, 16384)
_MOST_ELEMENTS = 2.0**48


def variant(
    function: Callable[..., Any],
    written: int,
    reads_them: bool,
    in_rows: bool,
    kinds: list[Kind],
    most_lanes: int = 0,
) -> Variant:
    """The code for `function`. Its results replace the first `written` arrays, or are new."""
    arrays = {at: kind.dtype for at, kind in enumerate(kinds) if isinstance(kind, ArrayKind)}
    read = [at for at in arrays if reads_them or at >= written]
    outputs = max(written, 1)
    fits = (
        arrays and [*arrays][:written] == [*range(written)] and outputs + len(read) <= MOST_ARRAYS
    )
    if not fits or any(kind is object for kind in kinds):
        raise Unsupported
    lanes = VECTOR_BYTES // max(4, *[dtype.itemsize for dtype in arrays.values()])
    lanes = min(lanes, most_lanes or lanes)
    dtypes = [arrays[at] for at in range(written)]
    costs: list[int] = []
    divisors: dict[int, NumpyDtype] = {}

    def write(block: Value) -> None:
        _write_loop(Memory(block), function, kinds, read, dtypes, lanes, divisors)
        costs.append(len(writing.function.lines))

    kernel = Routine(write).address
    if len(divisors) > 1 and not most_lanes:  # A tape's numbers have been checked.
        raise Unsupported
    nonzero = [(at, -1 if d.itemsize == 8 else 256**d.itemsize - 1) for at, d in divisors.items()]
    grain = min(max(_GRAIN_WORK // costs[0], _GRAINS[0]), _GRAINS[1])
    itemsizes = [dtype.itemsize for dtype in (*dtypes, *[arrays[at] for at in read])]
    about = [kernel, lanes, grain, len(itemsizes), outputs, written, *itemsizes]
    about += [0] * (_DTYPE - len(about))
    return [
        _launch.address,
        *about,
        id(dtype_of(dtypes[0])._numpy),
        in_rows,
        *(nonzero[0] if nonzero else (0, 0)),
        *range(outputs),
        *read,
    ]


def can_write(function: Callable[..., Any], written: int, kinds: list[Kind]) -> bool:
    """Whether `variant` has code for a function that reads none of what it writes."""
    arrays = {at: kind.dtype for at, kind in enumerate(kinds) if isinstance(kind, ArrayKind)}
    dtypes = [arrays.pop(at) for at in range(written)]
    try:
        with writing_into(Function(None)):
            _write_loop(Memory(constant(0)), function, kinds, [*arrays], dtypes, 4, {})
    except Unsupported:
        return False
    return True


def _write_loop(
    block: Memory,
    function: Callable[..., Any],
    kinds: list[Kind],
    read: list[int],
    dtypes: list[NumpyDtype],
    lanes: int,
    divisors: dict[int, NumpyDtype],
) -> None:
    """Write the element kernel. It adds a new result's dtype to `dtypes`, and fills `divisors`."""
    outputs = len(dtypes) or 1
    count = outputs + len(read)
    fields = [block.from_(walk.ARRAYS + walk.FIELDS * slot) for slot in range(count)]
    moves = [each[walk.STEP] != 0 for each in fields]
    words, last = Memory(block[walk.WORDS]), block[walk.WIDTH] - lanes
    symbols = [_fixed(kind, words[at], lanes) for at, kind in enumerate(kinds)]
    for at, kind in enumerate(kinds):
        if kind is int:
            symbols[at].require_nonzero = functools.partial(divisors.__setitem__, at)
    for row in span(block[walk.ROWS]):
        starts = [each[walk.POINTER] + row * each[walk.ROW_STRIDE] for each in fields]
        for position in span(0, last + lanes, lanes):
            column = smaller(position, last)
            for slot, at in enumerate(read, outputs):
                symbols[at] = _read(symbols[at], starts[slot], moves[slot], column, lanes)
            for results in each_way(function, symbols):
                _write_results(
                    results if outputs > 1 else (results,), dtypes, starts, column, lanes
                )


def _fixed(kind: Kind, word: Value, lanes: int) -> Any:
    """What `function` gets for a number, or for an array that is not read."""
    if isinstance(kind, ArrayKind):
        return Symbol(Value("poison", kind.dtype, lanes, None), is_scalar=kind.is_scalar)
    if kind is float or kind is int:
        return Symbol(word.bits_as(F64) if kind is float else word, weak=True)
    return kind


def _read(kind: Symbol, start: Value, moves: Value, column: Value, lanes: int) -> Symbol:
    dtype = kind.dtype
    value = either(
        moves,
        lambda: load(start + column * dtype.itemsize, dtype, lanes),
        lambda: load(start, dtype).spread(lanes),
    )
    return Symbol(value, is_scalar=kind.is_scalar)


def _write_results(
    results: Sequence[Any], dtypes: list[NumpyDtype], starts: list[Value], column: Value, lanes: int
) -> None:
    if not all(isinstance(result, Symbol) and not result.weak for result in results):
        raise Unsupported
    if not dtypes:
        dtypes.append(results[0].dtype)
    for result, dtype, start in zip(results, dtypes, starts):
        if result.dtype != dtype:
            raise Unsupported
        store(start + column * dtype.itemsize, result.value.spread(lanes))


def _decline(condition: Value) -> None:
    with when(condition):
        give(DECLINED)


@Routine
def sort_dims(given: Value, sorted_dims: Value, ndim: Value, count: Value) -> None:
    """`layout.agreed_order`, with the innermost dimension first."""
    dims, order = Memory(given), Memory(sorted_dims)
    for placed in span(1, ndim):
        moving, other = Variable(placed), Variable(placed)
        with repeat() as stop:
            other.set(other - 1)
            stop(other < 0)
            a, b = (dims.from_(order[at] * DIM_WORDS) for at in (other, moving))
            verdict = Variable(0)
            for slot in span(1, count + 1):
                with when((verdict == 0) & (a[slot] != 0) & (b[slot] != 0)):
                    tie = where(a[0] > b[0], 1, 0)
                    verdict.set(where(a[slot] == b[slot], tie, a[slot] - b[slot]))
            stop(verdict < 0)
            with when(verdict > 0):
                order[other], order[moving] = order[moving], order[other]
                moving.set(other)


@Routine
def _is_safe_in_place(
    description: Value, starts: Value, given: Value, sorted_dims: Value, ndim: Value
) -> None:
    """Whether writing an element can change no other, of the same array or of another."""
    about, origins, dims = Memory(description), Memory(starts), Memory(given)
    ends = Stack(MOST_ARRAYS)
    for slot in span(about[COUNT]):
        reach = Variable(about[ITEMSIZES + slot])
        for position in span(ndim):
            dim = dims.from_(Memory(sorted_dims)[position] * DIM_WORDS)
            with when((dim[0] > 1) & (dim[1 + slot] < where(slot < about[OUTPUTS], reach, 0))):
                give(0)
            reach.set(reach + (dim[0] - 1) * dim[1 + slot])
        ends[slot] = origins[slot] + reach
        for target in span(smaller(slot, about[OUTPUTS])):
            with when((origins[slot] < ends[target]) & (origins[target] < ends[slot])):
                same = Variable((origins[slot] == origins[target]) & (ends[slot] == ends[target]))
                for position in span(ndim):
                    dim = dims.from_(position * DIM_WORDS)
                    same.set(same & ((dim[0] == 1) | (dim[1 + slot] == dim[1 + target])))
                with when(~same | (slot < about[OUTPUTS])):
                    give(0)
    give(1)


@Routine
def _launch(description: Value, words: Value, mode: Value) -> None:
    about, origins = Memory(description), Stack(MOST_ARRAYS)
    dims, order = Stack(MOST_DIMS * DIM_WORDS), Stack(MOST_DIMS)
    count, in_place = about[COUNT], about[IN_PLACE] != 0
    first, needed = where(in_place, 0, 1), about[_DIVISOR_BITS]
    _decline((needed != 0) & (Memory(words)[about[_DIVISOR]] & needed == 0))

    def array_at(slot: Value) -> NativeArray:
        return NativeArray(Memory(words)[about[_POSITIONS + slot]])

    # Dimensions are counted from the last, as broadcasting lines them up.
    ndim, in_rows = Variable(0), Variable(True)
    for slot in span(first, count):
        array = array_at(slot)
        for dim in span(ndim, array.ndim):
            dims[dim * DIM_WORDS], dims[dim * DIM_WORDS + 1], order[dim] = 1, 0, dim
        ndim.set(larger(ndim, array.ndim))
        in_rows.set(in_rows & array.in_rows)
        for dim in span(array.ndim):
            size, common = array.shape[array.ndim - 1 - dim], dims[dim * DIM_WORDS]
            _decline((size == 0) | ((size != 1) & (common != 1) & (size != common)))
            dims[dim * DIM_WORDS] = larger(size, common)
    for slot in span(first, count):
        array = array_at(slot)
        origins[slot], whole = array.data, Variable(array.ndim == ndim)
        for dim in span(ndim):
            stride, own = Variable(0), array.ndim - 1 - dim
            with when(own >= 0):
                fills = array.shape[own] == dims[dim * DIM_WORDS]
                stride.set(where(fills, array.strides[own], 0))
                whole.set(whole & fills)
            dims[dim * DIM_WORDS + 1 + slot] = stride
        _decline((slot < about[OUTPUTS]) & ~(whole & array.is_writeable))
    in_rows.set(in_rows | (about[_IN_ROWS] != 0))
    with when(~in_rows):
        sort_dims(dims.address, order.address, ndim, count)
    result = Variable(0)
    with when(in_place):
        _decline(
            _is_safe_in_place(description, origins.address, dims.address, order.address, ndim) == 0
        )
        result.set(hold(Memory(words)[0]))
        with when(mode & ONLY_CHECK != 0):
            give(result)
        otherwise()
        shape, strides = Stack(MOST_DIMS), Stack(MOST_DIMS)
        reach, roughly = Variable(about[ITEMSIZES]), Variable(1.0)
        for position in span(ndim):
            entry, at = dims.from_(order[position] * DIM_WORDS), ndim - 1 - order[position]
            shape[at], strides[at], entry[1] = entry[0], reach, reach
            reach.set(reach * entry[0])
            roughly.set(roughly * entry[0].to(F64))
        _decline(roughly > _MOST_ELEMENTS)
        steps = where(in_rows, 0, strides.address)
        result.set(allocate(about[_DTYPE], ndim, shape.address, steps, reach))
        with when(result == 0):
            give(0)
        origins[0] = NativeArray(result).data
    walk.walk(description, words, origins.address, dims.address, order.address, ndim)
    give(result)
