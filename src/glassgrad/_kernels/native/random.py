"""The Mersenne Twister, and the draws that are large enough to need it compiled.

`state` is 624 words, then the position of the next one. The stream is serial, so all but
`box_muller` run as one part. `scratch` holds words between their making and their use.
"""

import math
from typing import Any

from numpy import int64, uint32

from glassgrad._core.types import Array
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.scalars import like, log, near_sin_cos, sqrt, where
from glassgrad._kernels.native.vectors import load, store

_WORDS = 624
_SHIFT = 397


@inline
def _mixed(current: Any, following: Any, distant: Any) -> Any:
    joined = uint32((current & uint32(0x80000000)) | (following & uint32(0x7FFFFFFF)))
    odd = where((joined & uint32(1)) != uint32(0), uint32(0x9908B0DF), uint32(0))
    return uint32(distant ^ (joined >> uint32(1)) ^ odd)


@inline
def _twist(state: Array) -> None:
    for i in range(_WORDS - _SHIFT):
        state[i] = _mixed(state[i], state[i + 1], state[i + _SHIFT])
    for i in range(_SHIFT - 1):
        at = i + _WORDS - _SHIFT
        state[at] = _mixed(state[at], state[at + 1], state[i])
    state[_WORDS - 1] = _mixed(state[_WORDS - 1], state[0], state[_SHIFT - 1])


@inline
def _tempered(word: Any) -> Any:
    word = uint32(word ^ (word >> uint32(11)))
    word = uint32(word ^ ((word << uint32(7)) & uint32(0x9D2C5680)))
    word = uint32(word ^ ((word << uint32(15)) & uint32(0xEFC60000)))
    return uint32(word ^ (word >> uint32(18)))


@inline
def _draw(state: Array, out: Array) -> None:
    position, done = int64(state[_WORDS]), 0
    while done < out.size:
        if position >= _WORDS:
            _twist(state)
            position = int64(0)
        source = state[position:_WORDS]
        target = out[done : done + source.size]
        for i in range(target.size):
            target[i] = _tempered(source[i])
        position, done = position + target.size, done + target.size
    state[_WORDS] = position


@inline
def _wide_fraction(words: Array, i: int) -> Any:
    """The low 53 bits of the `i`th pair of words."""
    return (int64(words[2 * i] & uint32(0x1FFFFF)) << 32) | int64(words[2 * i + 1])


@kernel
def uniform(
    part: int, start: int, stop: int, state: Array, scratch: Array, out: Array, bounds: Any
) -> None:
    low, width, high = bounds
    words_each = out.itemsize // 4
    for first in range(start, stop, scratch.size // 2):
        target = out[first : first + scratch.size // 2]
        _draw(state, scratch[: target.size * words_each])
        if words_each == 1:
            for i in range(target.size):
                value = like(out, (scratch[i] & uint32(0xFFFFFF)) * 2.0**-24 * width + low)
                target[i] = where(value == high, low, value)
        else:
            for i in range(target.size):
                value = like(out, _wide_fraction(scratch, i) * 2.0**-53 * width + low)
                target[i] = where(value == high, low, value)


@kernel
def bernoulli(
    part: int, start: int, stop: int, state: Array, scratch: Array, out: Array, outcome: Any
) -> None:
    limit, value = outcome
    for first in range(start, stop, scratch.size // 2):
        target = out[first : first + scratch.size // 2]
        _draw(state, scratch[: 2 * target.size])
        for i in range(target.size):
            target[i] = where(_wide_fraction(scratch, i) < limit, like(out, value), like(out, 0))


@kernel
def box_muller(part: int, start: int, stop: int, values: Array, mean: float, std: float) -> None:
    """Turn uniform `values` into normal ones. An item is a block of 16."""
    for at in range(16 * start, 16 * stop, 16):
        radius = sqrt(log(1 - load(values, at, 8)) * -2)
        sine, cosine = near_sin_cos(load(values, at + 8, 8) * math.tau)
        store(values, at, 8, radius * cosine * std + mean)
        store(values, at + 8, 8, radius * sine * std + mean)


@kernel
def shuffle(part: int, start: int, stop: int, items: Array, partners: Array) -> None:
    for i in range(start, stop):
        items[i], items[partners[i]] = items[partners[i]], items[i]
