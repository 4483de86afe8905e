"""The usual subscripts and indices, read and checked natively. Python explains all the others."""

from __future__ import annotations

from typing import Any

from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    dtype_object,
    finish,
    own,
    require,
    typed,
    wrapped,
)
from glassgrad._kernels.builder.copies import contiguous
from glassgrad._kernels.builder.entry import code_of_dtype
from glassgrad._kernels.builder.flow import Memory, Stack, give, otherwise, span, when
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine, call_c
from glassgrad._kernels.builder.objects import (
    HEAD,
    MOST_DIMS,
    NativeArray,
    has_type,
    hold,
    known,
    none,
)
from glassgrad._kernels.builder.values import (
    BOOL,
    INT,
    WORD,
    Operand,
    Value,
    Variable,
    any_lane,
    constant,
    where,
)
from glassgrad._kernels.scatter import ALL

_MOST_ENTRIES, _LARGEST_STEP = 2 * MOST_DIMS, 1 << 24


def _fields(part: Value) -> list[Value]:
    """The start, stop and step of a slice."""
    return [Memory(part + HEAD)[field] for field in range(3)]


def is_full_slice(part: Value) -> Value:
    verdict = Variable(False)
    with when(has_type(part, slice)):
        start, stop, step = _fields(part)
        verdict.set((start == none()) & (stop == none()) & (step == none()))
    return verdict.now


def _integer(part: Value) -> Value:
    overflow = Stack(1, INT)
    decline(~has_type(part, int))
    number = call_c("PyLong_AsLongLongAndOverflow", part, overflow.address)
    decline(overflow[0] != 0)
    return number


@Routine
def _tuple_of(items: Value, count: Value) -> None:
    with when((made := call_c("PyTuple_New", count)) != 0):
        for at in span(count):
            call_c("PyTuple_SetItem", made, at, hold(Memory(items)[at]), result=INT)
    give(made)


def parse(array: Any, key: Any) -> None:
    """`subscripts._parse`, for a tuple of ints, slices, None, `...` and index tensors."""
    array, (items, count) = typed(array, NativeArray), typed(key, NativeObject).items()
    decline(count > MOST_DIMS)
    dots, everything = known("Ellipsis", ...), known("all", ALL)
    long, short, mask = (code_of_dtype(dtype_object(dtype)) for dtype in (WORD, INT, BOOL))
    spare, widths = Variable(array.ndim), Stack(MOST_DIMS)
    for at in span(count):
        part = items[at]
        widths[at] = where((part == none()) | (part == dots), 0, 1)
        with when((widths[at] == 1) & ~has_type(part, int) & ~has_type(part, slice)):
            index = key.array_in(part)
            code = code_of_dtype(index.dtype_object)
            decline((index.ndim == 0) | ((code != long) & (code != short) & (code != mask)))
            widths[at] = where(code == mask, index.ndim, 1)
        spare.set(spare - widths[at])
    decline(spare < 0)
    basic, indices = Stack(_MOST_ENTRIES), Stack(_MOST_ENTRIES)
    # How many entries each has, and how many up to the last that does anything.
    entries, needed, listed, used, dim = (Variable(0) for _ in range(5))

    def add_basic(part: Value, repeats: Operand = 1) -> None:
        for _ in span(repeats):
            basic[entries] = part
            entries.set(entries + 1)
        needed.set(where(part == everything, needed, entries))

    def add_index(part: Value, repeats: Operand = 1) -> None:
        for _ in span(repeats):
            indices[listed] = part
            listed.set(listed + 1)
        used.set(where(part == none(), used, listed))

    for at in span(count):
        part = items[at]
        is_int, is_slice = has_type(part, int), has_type(part, slice)
        with when(is_int):
            number = _integer(part)
            decline((number < -array.shape[dim]) | (number >= array.shape[dim]))
            add_basic(part)
        with when(is_slice):
            *bounds, step = _fields(part)
            for bound in bounds:
                decline((bound != none()) & ~has_type(bound, int))
            with when(step != none()):
                decline(((number := _integer(step)) < 1) | (number > _LARGEST_STEP))
        with when(is_slice | (part == none())):
            add_basic(where(is_full_slice(part), everything, part))
            add_index(none())
            otherwise()
            with when(part == dots):
                add_basic(everything, spare)
                add_index(none(), spare)
                dim.set(dim + spare)
                spare.set(0)
            with when(~is_int & (part != dots)):
                index = key.array_in(part)
                for own_dim in span(where(index.bytes_each == 1, index.ndim, 0)):
                    decline(index.shape[own_dim] != array.shape[dim + own_dim])
                add_basic(everything, widths[at])
                add_index(part)
        dim.set(dim + widths[at])
    pair = Stack(2)
    pair[0], pair[1] = own(_tuple_of(basic.address, needed)), none()
    with when(used > 0):
        pair[1] = own(call_c("PySequence_List", own(_tuple_of(indices.address, used))))
    finish(_Made(own(_tuple_of(pair.address, 2))))


class _Made(NativeArray):
    """A result that is no array."""

    def __init__(self, handle: Value) -> None:
        self.handle = handle


def within(index: Any, lowest: Any, size: Any) -> None:
    """Give the index, if all of it is at least `lowest` and below `size`."""
    require(typed(index, NativeArray).dtype in (WORD, INT))
    lowest, size, lanes = typed(lowest, int), typed(size, int), lanes_for(WORD)
    elements, outside = contiguous(index).elements, Variable(constant(0, BOOL, lanes))
    for at in vectors(0, index.size, lanes):
        places = at.load(elements).to(WORD)
        outside.set(outside | (places < lowest) | (places >= size))
    decline(any_lane(outside.now))
    finish(index)


def fits_grid(array: Any, dim: Any, index: Any) -> None:
    """Give the index, if `gather` can take it as it is."""
    dim = wrapped(dim, typed(array, NativeArray).ndim)
    decline((typed(index, NativeArray).ndim != array.ndim) | (index.size == 0))
    for other in span(array.ndim):
        decline((other != dim) & (index.shape[other] > array.shape[other]))
    within(index, constant(0), array.shape[dim])


def fits_list(array: Any, dim: Any, index: Any) -> None:
    """Give the index, if `index_select` can take it as it is."""
    dim = wrapped(dim, typed(array, NativeArray).ndim)
    require(typed(index, NativeArray).dtype == WORD)
    decline(index.ndim != 1)
    within(index, constant(0), array.shape[dim])
