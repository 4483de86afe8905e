"""Random numbers made on a GPU, by Philox 4x32 with ten rounds.

Each call takes its key from a stream on the host, and each element's position is its counter. So
the stream's state is all that there is to save, and nothing waits.
"""

from __future__ import annotations

import functools
from typing import Any

from glassgrad._core.devices import NUMPY
from glassgrad._core.dtypes import F32
from glassgrad._core.types import Array, Backend, NumpyDtype
from glassgrad._kernels.gpu import launch
from glassgrad._kernels.random import Stream

_SOURCE = """
typedef unsigned long long wide;
// In [0, 1), with as many bits as T has.
__device__ inline T fraction(unsigned high, unsigned low) {
    if (sizeof(T) == 4) return (high >> 8) * (T)(1.0 / (1 << 24));
    return (((wide)high << 32 | low) >> 11) * (T)(1.0 / (1LL << 53));
}
extern "C" __global__ void kernel(T* out, word count, word key, word first, word second) {
    T a = bits<double>(first), b = bits<double>(second);
    EACH_ELEMENT(at, count) {
        unsigned c0 = at, c1 = at >> 32, c2 = 0, c3 = 0, k0 = key, k1 = key >> 32;
        for (int round = 0; round < 10; round++, k0 += 0x9E3779B9u, k1 += 0xBB67AE85u) {
            wide p = (wide)0xD2511F53u * c0, q = (wide)0xCD9E8D57u * c2;
            c0 = (q >> 32) ^ c1 ^ k0, c1 = q, c2 = (p >> 32) ^ c3 ^ k1, c3 = p;
        }
        T u = fraction(c0, c1), v = fraction(c2, c3);
        out[at] = RECIPE;
    }
}"""
RECIPES = {
    "uniform": "(v = u * (b - a) + a) < b ? v : a",
    "normal": "sqrt(-2 * log(1 - u)) * cos((T)6.283185307179586 * v) * b + a",
    "bernoulli": "u < a ? b : 0",
    "exponential": "-log1p(-u) / a",
}


@functools.cache
def program(recipe: str, dtype: NumpyDtype) -> launch.Program:
    head = f"typedef {'float' if dtype == F32 else 'double'} T;"
    return launch.Program(head + _SOURCE.replace("RECIPE", RECIPES[recipe]))


class DeviceDraws:
    """The commonest methods of `Stream`. Their hints about the CPU's memory do not apply."""

    def __init__(self, xp: Backend, stream: Stream) -> None:
        self._xp, self._stream = xp, stream

    def uniform(self, count: int, dtype: Any, low: float, high: float, *_: Any) -> Array:
        return self._draw("uniform", count, dtype, low, high)

    def normal(self, count: int, dtype: Any, mean: float, std: float, *_: Any) -> Array:
        return self._draw("normal", count, dtype, mean, std)

    def bernoulli(self, count: int, p: float, dtype: Any, value: float = 1) -> Array:
        return self._draw("bernoulli", count, dtype, p, value)

    def exponential(self, count: int, dtype: Any, rate: float) -> Array:
        return self._draw("exponential", count, dtype, rate, 0)

    def _draw(self, recipe: str, count: int, dtype: Any, first: float, second: float) -> Array:
        values: Array = self._xp.empty((count,), dtype)
        key = self._stream.wide_words(1)[0]
        program(recipe, dtype).launch_for(count, values, count, key, float(first), float(second))
        return values


def drawing_on(xp: Backend, stream: Stream) -> Stream | DeviceDraws:
    return stream if xp is NUMPY or not launch.enabled else DeviceDraws(xp, stream)
