"""PyTorch's random stream: MT19937, and the recipes that turn its words into draws.

Draws are flat NumPy arrays, which a kernel fills if it can. Every method is atomic, so
threads never share or lose a word.
"""

from __future__ import annotations

import contextlib
import ctypes
import math
import os
import struct
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import Array
from glassgrad._kernels import buffers
from glassgrad._kernels.kernel import Kernel

UNIFORM, NORMAL, EXPONENTIAL, BERNOULLI, INTEGERS, PERMUTATION = (
    Kernel("draws", name)
    for name in ("uniform", "normal", "exponential", "bernoulli", "integers", "permutation")
)

# `Stream.state` holds the twister's words, and then these. The spare normal draw is a float64, and
# the seed a uint64. Kernels decline while it is busy, which is when Python code is drawing.
WORDS = 624
POSITION, HAS_SPARE, SPARE, _SEED, BUSY, _LENGTH = (WORDS + at for at in (0, 1, 2, 4, 6, 8))
NORMAL_BLOCK = 16
_INT64 = np.dtype(np.int64)
_LOW_24_BITS, _LOW_53_BITS = np.uint64((1 << 24) - 1), np.uint64((1 << 53) - 1)
_POISSON_BY_REJECTION_FROM = 10

# PyTorch's saved state: seed, words left + 1, seeded, position, words, spare normal, has one.
_SAVED = struct.Struct(f"<QiiQ{WORDS}Q8xd8xi4x8x")
STATE_BYTES = _SAVED.size

_streams: weakref.WeakSet[Stream] = weakref.WeakSet()


class _Busy:
    """Keeps kernels away from a stream's state. Enter it after the stream's lock.

    That lock is apart, since Ctrl-C can skip an `__exit__` that is written in Python.
    """

    def __init__(self, state: Array) -> None:
        self._state, self._depth = state, 0
        state[BUSY] = 0

    def __enter__(self) -> None:
        self._depth += 1
        self._state[BUSY] = self._depth

    def __exit__(self, *error: object) -> None:
        self._depth -= 1
        self._state[BUSY] = self._depth


class Stream:
    """One sequence of random numbers. All that decides the next draws is in the array `state`."""

    def __init__(self, seed: int) -> None:
        self.state = np.zeros(_LENGTH, np.int32)
        self._twister = self.state[: POSITION + 1].view(np.uint32)
        self._spare = self.state[SPARE : SPARE + 2].view(F64)
        self._seed = self.state[_SEED : _SEED + 2].view(np.uint64)
        self._renew_locks()
        self.reseed(seed)
        _streams.add(self)

    def _renew_locks(self) -> None:
        """After a fork, the thread that held one is gone. NumPy's twister has its own."""
        self._lock, self._busy = threading.RLock(), _Busy(self.state)
        self._bits = np.random.MT19937(0)
        memory = (ctypes.c_uint32 * (WORDS + 1)).from_address(self._bits.ctypes.state_address)
        self._borrowed = np.ctypeslib.as_array(memory)

    @property
    def seed(self) -> int:
        return int(self._seed[0])

    @property
    def _spare_normal(self) -> float | None:
        return float(self._spare[0]) if self.state[HAS_SPARE] else None

    @_spare_normal.setter
    def _spare_normal(self, value: float | None) -> None:
        self._spare[0], self.state[HAS_SPARE] = value or 0.0, value is not None

    def reseed(self, seed: int) -> None:
        """Start again from `seed`, an unsigned 64-bit integer of which the low half counts."""
        with self._lock, self._busy:
            np.random.RandomState(self._bits).seed(seed & 0xFFFFFFFF)
            self._twister[:], self._seed[0], self._spare_normal = self._borrowed, seed, None

    def save(self) -> bytes:
        """The state, in the layout that PyTorch's `get_rng_state` has."""
        with self._lock, self._busy:
            *words, position = self._twister.tolist()
            spare = self._spare_normal
            header = (self.seed, WORDS + 1 - position, 1, position)
            return _SAVED.pack(*header, *words, spare or 0.0, spare is not None)

    def restore(self, saved: bytes) -> None:
        seed, left, seeded, position, *words, spare, has_spare = _SAVED.unpack(saved)
        if not seeded or not 0 < left <= WORDS + 1 or position > WORDS:
            raise RuntimeError("Invalid mt19937 state")
        with self._lock, self._busy:
            self._twister[:] = np.array([*words, WORDS + 1 - left], np.uint64)
            self._seed[0], self._spare_normal = seed, spare if has_spare else None

    def go_back(self, state: Array) -> None:
        """To an earlier copy of `state`."""
        with self._lock, self._busy:
            self.state[:BUSY] = state[:BUSY]

    @contextlib.contextmanager
    def rewound(self, state: Array) -> Iterator[None]:
        """Draw from an earlier copy of `state` for a block, while other threads wait."""
        with self._lock, self._busy:
            present = self.state.copy()
            try:
                self.go_back(state)
                yield
            finally:
                self.go_back(present)

    def is_at(self, state: Array) -> bool:
        return np.array_equal(self.state[: POSITION + 1], state[: POSITION + 1])

    def words(self, count: int) -> Array:
        """32 random bits each, in uint64."""
        with self._lock, self._busy:
            self._borrowed[:] = self._twister
            words = self._bits.random_raw(count)
            self._twister[:] = self._borrowed
        return words

    def wide_words(self, count: int) -> Array:
        """64 random bits each."""
        words = self.words(2 * count)
        return words[::2] << 32 | words[1::2]

    def integers(self, count: int, low: int, span: int, wide: bool) -> Array:
        """From `low` to `low + span - 1`, in int64. A `wide` draw takes two words."""
        values = buffers.empty((count,), _INT64)
        if INTEGERS.on_arrays(values, low, span, wide, self) is not None:
            return values
        draws = self.wide_words(count) if wide else self.words(count)
        if span < 1 << 64:
            draws %= np.uint64(span)
        draws += np.uint64(low % (1 << 64))
        return draws.view(np.int64)

    def uniform(
        self,
        count: int,
        dtype: Any = F64,
        low: float = 0,
        high: float = 1,
        out: Array | None = None,
    ) -> Array:
        """In [low, high), as float32 or float64."""
        values = buffers.empty((count,), dtype) if out is None else out
        if UNIFORM.on_arrays(values, low, high, self) is not None:
            return values
        low, high = dtype.type(low), dtype.type(high)
        if dtype == F32:
            bits, unit = self.words(count) & _LOW_24_BITS, 2.0**-24
        else:
            bits, unit = self.wide_words(count) & _LOW_53_BITS, 2.0**-53
        if low == 0 and high == 1:
            values[...] = bits.view(np.int64)
            values *= unit
        else:
            values[...] = bits.view(np.int64) * unit * (high - low) + low
            values[values == high] = low
        return values

    def bernoulli(self, count: int, p: float, dtype: Any, value: float = 1) -> Array:
        """`value` with the probability `p`, else zero, as float32 or float64."""
        values = buffers.empty((count,), dtype)
        if BERNOULLI.on_arrays(values, p, self, value) is not None:
            return values
        limit = math.ceil(p * 2**53)
        draws: Array = ((self.wide_words(count) & _LOW_53_BITS) < limit) * dtype.type(value)
        return draws

    def exponential(self, count: int, dtype: Any, rate: float) -> Array:
        """As float32 or float64."""
        values = buffers.empty((count,), dtype)
        if EXPONENTIAL.on_arrays(values, rate, self) is None:
            values[...] = np.log1p(-self.uniform(count)) * (-1 / rate)
        return values

    def normal(
        self,
        count: int,
        dtype: Any,
        mean: float,
        std: float,
        in_blocks: bool = True,
        narrow: bool = False,
        out: Array | None = None,
    ) -> Array:
        """As float32 or float64. PyTorch fills a contiguous tensor `in_blocks`, if it can.

        A ragged end is redrawn as a whole block. For a `narrow`, half-precision tensor, it was
        never drawn a first time. Such a tensor cannot be `out`.
        """
        values = buffers.empty((count,), dtype) if out is None else out
        is_plain = count < NORMAL_BLOCK or (in_blocks and not (narrow and count % NORMAL_BLOCK))
        if is_plain and NORMAL.on_arrays(values, mean, std, self) is not None:
            return values
        if count < NORMAL_BLOCK or not in_blocks:
            values[...] = self._normal_one_by_one(count) * std + mean
            return values
        ragged = count % NORMAL_BLOCK
        with self._lock, self._busy:
            values = (
                np.pad(self.uniform(count - ragged, dtype), (0, ragged))
                if narrow
                else self.uniform(count, dtype, out=values)
            )
            tail = self.uniform(NORMAL_BLOCK, dtype) if ragged else None
        _box_muller(values[: count - ragged], mean, std)
        if tail is not None:
            _box_muller(tail, mean, std)
            values[-NORMAL_BLOCK:] = tail
        return values

    def _normal_one_by_one(self, count: int) -> Array:
        """Standard normal draws in float64. They come in pairs, and an odd one out is kept."""
        values = np.empty(count + 1)
        with self._lock, self._busy:
            ready = 0
            if count and self._spare_normal is not None:
                values[0], ready, self._spare_normal = self._spare_normal, 1, None
            pairs = (count - ready + 1) // 2
            fractions = self.uniform(2 * pairs)
            angles, radii = math.tau * fractions[::2], np.sqrt(-2 * np.log1p(-fractions[1::2]))
            values[ready : ready + 2 * pairs : 2] = radii * np.cos(angles)
            values[ready + 1 : ready + 2 * pairs : 2] = radii * np.sin(angles)
            if ready + 2 * pairs > count:
                self._spare_normal = float(values[count])
        return values[:count].copy()

    def permutation(self, count: int) -> Array:
        shuffled = buffers.empty((count,), _INT64)
        if PERMUTATION.on_arrays(shuffled, self) is not None:
            return shuffled
        swaps = max(count - 1, 0)
        positions = np.arange(swaps)
        partners = self.words(swaps).view(np.int64) % (count - positions) + positions
        items = list(range(count))
        for i, partner in enumerate(partners.tolist()):
            items[i], items[partner] = items[partner], items[i]
        return np.array(items, np.int64)

    def poisson(self, rates: Array) -> Array:
        """One count for each of the flat, non-negative `rates`, in float64."""
        with self.fractions() as fractions:
            return np.array([_poisson(rate, fractions) for rate in rates.tolist()], np.float64)

    @contextlib.contextmanager
    def fractions(self) -> Iterator[Iterator[float]]:
        """Uniform float64 draws, for a recipe that cannot say in advance how many it takes."""
        with self._lock, self._busy:
            start, used = self._twister.copy(), 0

            def draws() -> Iterator[float]:
                nonlocal used
                while True:
                    for fraction in self.uniform(256).tolist():
                        used += 1
                        yield fraction

            yield draws()
            # Give back what was drawn ahead.
            self._twister[:] = start
            self.words(2 * used)

    def normal_from(self, fractions: Iterator[float]) -> float:
        """The next draw of `_normal_one_by_one`, inside a `fractions` block."""
        value, self._spare_normal = self._spare_normal, None
        if value is None:
            angle, radius = math.tau * next(fractions), math.sqrt(-2 * math.log1p(-next(fractions)))
            value, self._spare_normal = radius * math.cos(angle), radius * math.sin(angle)
        return value


def _box_muller(values: Any, mean: float, std: float) -> None:
    """In each block of 16 uniform `values`, the first 8 give radii and the last 8 angles."""
    halves = values.reshape(-1, 2, NORMAL_BLOCK // 2)
    firsts, lasts = halves[:, 0], halves[:, 1]
    radii, angles = np.sqrt(-2 * np.log(1 - firsts)), math.tau * lasts
    np.multiply(radii, np.cos(angles), firsts)
    np.multiply(radii, np.sin(angles), lasts)
    if (mean, std) != (0, 1):
        values *= std
        values += mean


def _poisson(rate: float, fractions: Iterator[float]) -> float:
    if rate == 0 or math.isinf(rate):
        return rate
    if rate < _POISSON_BY_REJECTION_FROM:
        count, product, limit = 0, next(fractions), math.exp(-rate)
        while product > limit:
            count, product = count + 1, product * next(fractions)
        return count
    # Hörmann's transformed rejection with squeeze.
    b = 0.931 + 2.53 * math.sqrt(rate)
    a = -0.059 + 0.02483 * b
    while True:
        u, v = next(fractions) - 0.5, next(fractions)
        margin = 0.5 - abs(u)
        if margin < 0.013 and v > margin:
            continue
        count = math.floor((2 * a / margin + b) * u + rate + 0.43)
        if margin >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return count
        hat = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / margin**2 + b)
        if count >= 0 and math.log(hat) <= count * math.log(rate) - rate - math.lgamma(count + 1):
            return count


def _after_fork() -> None:
    for stream in list(_streams):
        stream._renew_locks()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
