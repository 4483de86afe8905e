"""Runs a tape: instructions, each of which is the address of a function, a length, and its block.

A function returns 0 to go on. An element kernel is such a function as it stands.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from glassgrad._kernels.builder import walk
from glassgrad._kernels.builder.calls import NativeObject, finish, same_shape, typed
from glassgrad._kernels.builder.copies import copy_block
from glassgrad._kernels.builder.entry import code_of_dtype
from glassgrad._kernels.builder.flow import Memory, Stack, give, load, otherwise, repeat, span, when
from glassgrad._kernels.builder.linker import Routine, call_address, call_c
from glassgrad._kernels.builder.objects import (
    NativeArray,
    call_python,
    drop,
    has_type,
    items_of,
    known,
    none,
    offered,
)
from glassgrad._kernels.builder.pool import take_flags
from glassgrad._kernels.builder.values import BYTE, INT, Value, Variable, constant

FAILED, MISSED = -1, 1
# The first words of a tape: where it stopped, or 0 at its end, and the processor's flags.
STOPPED_AT, FLAGS, FIRST = range(3)
# The block of a call. The tensors or settings follow, and then an array or 0 for each result.
LAUNCH, FALLBACK, OFFERS, HEAD, COUNT, RESULTS, CALL_WORDS = range(7)


def run(code: Any, moves: Any, bounds: Any, addresses: Any, slots: Any) -> None:
    """Point the tape at the arrays in `slots`, and run it.

    For each slot, `addresses` has where it was last, and `bounds` its pairs in `moves`: a word to
    set, and the offset to add to the slot's address.
    """
    tape, pairs, limits, last = (
        typed(a, NativeArray).elements for a in (code, moves, bounds, addresses)
    )
    arrays, count = typed(slots, NativeObject).items()
    for slot in span(count):
        with when(has_type(arrays[slot], np.ndarray)):
            with when((data := NativeArray(arrays[slot]).data) != last[slot]):
                last[slot] = data
                for pair in span(2 * limits[slot], 2 * limits[slot + 1], 2):
                    Memory(pairs[pair])[0] = data + pairs[pair + 1]
    at, end, status = Variable(tape.at(FIRST)), tape.at(code.size), Variable(0)
    tape[FLAGS] = 0
    with repeat() as leave:
        leave(at >= end)
        status.set(call_address(Memory(at)[0], at + 16))
        leave(status != 0)
        at.set(at + 8 * Memory(at)[1])
    tape[STOPPED_AT] = (status != 0).to(tape.dtype) * ((at - tape.address) // 8)
    tape[FLAGS] |= take_flags()
    with when(status == FAILED):
        give(0)
    finish(code)


@Routine
def walking(block: Value) -> None:
    """The arguments of `walk`, with the origins last and in place."""
    words = Memory(block)
    walk.walk(words[0], words[1], words.at(5), words[2], words[3], words[4])


@Routine
def checking(block: Value) -> None:
    """An address and a size; then bits to compare, which of them count, and whether they differ."""
    words, found = Memory(block), Stack(1)
    found[0] = 0
    for position in span(words[1]):
        Memory(found.address, BYTE)[position] = load(words[0] + position, BYTE)
    give((found[0] & words[3] != words[2]) ^ (words[4] != 0))


@Routine
def _take(result: Value, wanted: Value) -> None:
    """Put a result where the tape expects it."""
    with when((result == wanted) | (wanted == 0)):
        give(0)
    with when(~has_type(result, np.ndarray)):
        give(MISSED)
    source, target = NativeArray(result), NativeArray(wanted)
    code = code_of_dtype(target.dtype_object)
    with when(~same_shape(source, target) | (code_of_dtype(source.dtype_object) != code)):
        give(MISSED)
    with when(code == 0):
        call_c("PyObject_SetItem", wanted, known("Ellipsis", ...), result, result=INT)
        give(0)
    windows = (target.data, target.strides.address, source.data, source.strides.address)
    copy_block(*windows, target.shape.address, target.ndim, target.bytes_each)


def _copies(results: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple([each if each is None else each.copy() for each in results])


@Routine
def calling(block: Value) -> None:
    """Run an op as an eager call would. Its kernel is offered the arrays for its results."""
    words, result = Memory(block), Variable(none())
    wanted, count = words.from_(CALL_WORDS + words[COUNT]), words[RESULTS]
    Memory(words[HEAD])[FLAGS] |= take_flags()

    def call(function: Value) -> None:
        arguments = words.at(CALL_WORDS)
        result.set(call_c("PyObject_Vectorcall", function, arguments, words[COUNT], 0))

    with when(words[LAUNCH] != 0):
        with offered(wanted, words[OFFERS]):
            call(words[LAUNCH])
        with when(result == none()):
            drop(result)
    with when(result == none()):
        call(words[FALLBACK])
    with when(result == 0):
        give(FAILED)
    with when(has_type(result, tuple)):
        items, _ = items_of(result)
        is_crossed = Variable(False)
        for position in span(count):
            for other in span(count):
                is_crossed.set(
                    is_crossed | ((other != position) & (items[position] == wanted[other]))
                )
        with when(is_crossed):  # Results of one shape have taken each other's places.
            words[OFFERS], crossed = 0, result.now
            result.set(call_python(known("tape.copies", _copies), crossed))
            drop(crossed)
            with when(result == 0):
                give(FAILED)
    status = Variable(constant(0))
    with when(has_type(result, tuple)):
        items, _ = items_of(result)
        for position in span(count):
            status.set(status | _take(items[position], wanted[position]))
        otherwise()
        with when(count != 0):
            status.set(_take(result, wanted[0]))
    drop(result)
    give(status)
