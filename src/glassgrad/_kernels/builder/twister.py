"""The Mersenne Twister in a `Stream`'s state, and the recipes that fill flat memory from it.

The stream is serial, and the GIL makes a draw atomic. So between `state_of` and its last word, a
kernel may do nothing that lets go of the GIL, such as allocating or copying an array.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels import random as layout
from glassgrad._kernels.builder import elementary
from glassgrad._kernels.builder.calls import NativeObject, decline, own, shared_routine, typed
from glassgrad._kernels.builder.flow import Memory, Stack, give, repeat, span, when
from glassgrad._kernels.builder.lines import Place, lanes_for, vectors
from glassgrad._kernels.builder.linker import Routine, call_c
from glassgrad._kernels.builder.objects import NativeArray, has_type, known
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    INT,
    WORD,
    Value,
    Variable,
    as_value,
    constant,
    intrinsic,
    smaller,
    where,
)
from glassgrad._kernels.random import NORMAL_BLOCK, POSITION, WORDS

NARROW, WIDE = np.dtype(np.uint32), np.dtype(np.uint64)
_SHIFT = 397
# So many draws are made at a time, on the stack.
_CHUNK = 256
_NORMAL_GRAIN = 4096
_ATTRIBUTE = sys.intern("state")


def state_of(stream: Any) -> Value:
    """The address of a stream's state. While Python code is drawing from it, decline."""
    decline(~has_type(typed(stream, NativeObject).handle, layout.Stream))
    array = own(call_c("PyObject_GetAttr", stream.handle, known("state_attribute", _ATTRIBUTE)))
    state = NativeArray(array).data
    decline(Memory(state, INT)[layout.BUSY] != 0)
    return state


def _mixed(current: Value, following: Value, distant: Value) -> Value:
    joined = (current & 0x80000000) | (following & 0x7FFFFFFF)
    return distant ^ (joined >> 1) ^ (-(joined & 1) & 0x9908B0DF)


def _twist(words: Memory) -> None:
    near = WORDS - _SHIFT
    for first, length, distance in ((0, near, _SHIFT), (near, _SHIFT - 1, -near)):
        for at in vectors(first, constant(length), lanes_for(NARROW)):
            at.store(words, _mixed(*[at.load(words, at.offset + d) for d in (0, 1, distance)]))
    words[WORDS - 1] = _mixed(words[WORDS - 1], words[0], words[_SHIFT - 1])


def _tempered(word: Value) -> Value:
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@Routine
def _draw_words(state: Value, out: Value, count: Value) -> None:
    words, done = Memory(state, NARROW), Variable(0)
    with repeat() as leave:
        leave(done >= count)
        with when(words[POSITION] >= WORDS):
            _twist(words)
            words[POSITION] = 0
        position = words[POSITION].to(WORD)
        length, target = smaller(WORDS - position, count - done), Memory(out + 4 * done, NARROW)
        for at in vectors(position, length, lanes_for(NARROW)):
            at.store(target, _tempered(at.load(words)), at.position)
        words[POSITION] = (position + length).to(NARROW)
        done.set(done + length)


def chunks(state: Value, count: Value, kind: NumpyDtype) -> Iterator[tuple[Value, Value, Memory]]:
    """A loop over `count` draws of `kind`, which gives a first position, a length and the draws."""
    drawn = Stack(_CHUNK, kind)
    for first in span(0, count, _CHUNK):
        length = smaller(count - first, _CHUNK)
        _draw_words(state, drawn.address, length * (kind.itemsize // 4))
        yield first, length, drawn


def in_order(pair: Value) -> Value:
    """Two words that were loaded as one. The first drawn is the high half."""
    return (pair << 32) | (pair >> 32)


def _fractions(
    state: Value, count: Value, precision: NumpyDtype, lanes: int
) -> Iterator[tuple[Place, Value]]:
    """A loop over draws from [0, 1), in float64, with as many bits as `precision` holds."""
    for first, length, drawn in chunks(state, count, NARROW if precision == F32 else WIDE):
        for at in vectors(first, length, lanes):
            bits = at.load(drawn, at.position)
            if precision == F32:
                yield at, (bits & (1 << 24) - 1).bits_as(INT).to(F64) * 2.0**-24
            else:
                yield at, (in_order(bits) & (1 << 53) - 1).bits_as(WORD).to(F64) * 2.0**-53


@shared_routine(5)
def _uniform(
    dtype: NumpyDtype, state: Value, out: Value, count: Value, start: Value, end: Value
) -> None:
    low, high = start.bits_as(F64).to(dtype), end.bits_as(F64).to(dtype)
    width, origin = (high - low).to(F64), low.to(F64)
    for at, fraction in _fractions(state, count, dtype, lanes_for(dtype)):
        value = (fraction * width + origin).to(dtype)
        at.store(Memory(out, dtype), where(value == high, low, value))


@shared_routine(5)
def _bernoulli(
    dtype: NumpyDtype, state: Value, out: Value, count: Value, p: Value, value: Value
) -> None:
    limit = intrinsic("ceil", p.bits_as(F64) * 2.0**53).to(WORD)
    outcome = value.bits_as(F64).to(dtype)
    for first, length, drawn in chunks(state, count, WIDE):
        for at in vectors(first, length, lanes_for(WIDE)):
            bits = (in_order(at.load(drawn, at.position)) & (1 << 53) - 1).bits_as(WORD)
            at.store(Memory(out, dtype), where(bits < limit, outcome, 0))


@shared_routine(4)
def _exponential(dtype: NumpyDtype, state: Value, out: Value, count: Value, rate: Value) -> None:
    scale = -1 / rate.bits_as(F64)
    # Rounding to float32 hides where our logarithm differs from the C library's.
    log1p = elementary.log1p if dtype == F32 else lambda x: elementary.from_library("log1p", x)
    for at, fraction in _fractions(state, count, F64, lanes_for(F64)):
        at.store(Memory(out, dtype), (log1p(-fraction) * scale).to(dtype))


@shared_routine(4)
def _box_muller(dtype: NumpyDtype, out: Value, blocks: Value, center: Value, spread: Value) -> None:
    """In each block of 16 uniform values, the first 8 give radii and the last 8 angles."""
    half = NORMAL_BLOCK // 2
    with shared_out(blocks, blocks * NORMAL_BLOCK // _NORMAL_GRAIN) as (start, stop):
        mean, std = center.bits_as(F64).to(dtype), spread.bits_as(F64).to(dtype)
        for block in span(start, stop):
            values = Memory(out, dtype).from_(block * NORMAL_BLOCK)
            radius = elementary.sqrt(elementary.log(1 - values.vector(0, half)) * -2)
            sine, cosine = elementary.near_sin_cos(values.vector(half, half) * math.tau)
            values[0], values[half] = radius * cosine * std + mean, radius * sine * std + mean


@Routine
def _next_normal(state: Value) -> None:
    """The bits of a standard normal float64. They come in pairs, and the second is kept."""
    flags, spare = Memory(state, INT), Memory(Memory(state, INT).at(layout.SPARE), F64)
    flags[layout.HAS_SPARE] = flags[layout.HAS_SPARE] ^ 1
    with when(flags[layout.HAS_SPARE] == 0):
        give(spare[0].bits_as(WORD))
    drawn = Stack(2, WIDE)
    _draw_words(state, drawn.address, 4)
    turn, depth = ((in_order(drawn[i]) & (1 << 53) - 1).to(F64) * 2.0**-53 for i in range(2))
    angle, radius = math.tau * turn, elementary.sqrt(-2 * call_c("log1p", -depth, result=F64))
    spare[0] = radius * call_c("sin", angle, result=F64)
    give((radius * call_c("cos", angle, result=F64)).bits_as(WORD))


@shared_routine(5)
def _normal(
    dtype: NumpyDtype, state: Value, out: Value, count: Value, mean: Value, std: Value
) -> None:
    values, tail = Memory(out, dtype), Stack(NORMAL_BLOCK, dtype)
    with when(count < NORMAL_BLOCK):
        for at in span(count):
            value = _next_normal(state).bits_as(F64) * std.bits_as(F64) + mean.bits_as(F64)
            values[at] = value.to(dtype)
        give(0)
    is_ragged = count % NORMAL_BLOCK != 0
    fill("uniform", state, values, count, 0.0, 1.0)
    fill("uniform", state, tail, where(is_ragged, NORMAL_BLOCK, 0), 0.0, 1.0)
    _box_muller(dtype)(out, count // NORMAL_BLOCK, mean, std)
    with when(is_ragged):
        _box_muller(dtype)(tail.address, 1, mean, std)
        values[count - NORMAL_BLOCK] = tail.vector(0, NORMAL_BLOCK)


_RECIPES = {
    "uniform": _uniform,
    "normal": _normal,
    "bernoulli": _bernoulli,
    "exponential": _exponential,
}


def fill(recipe: str, state: Value, out: Memory, count: Value, *parameters: Any) -> None:
    """Write `count` floats. The parameters are numbers."""
    bits = [typed(as_value(each), float).bits_as(WORD) for each in parameters]
    _RECIPES[recipe](out.dtype)(state, out.address, count, *bits)
