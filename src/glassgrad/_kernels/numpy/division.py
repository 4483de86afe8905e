"""Division with a remainder, as NumPy does it, on any device.

CuPy rounds the quotient before it floors it, and takes the `fmod` of integers in doubles. Its
`fmod` of floats and its `remainder` of integers are exact, so the rest is made from those.
"""

import numpy as np

from glassgrad._core.devices import NUMPY
from glassgrad._core.types import Array, Backend


def _signs_differ(rest: Array, divisor: Array) -> Array:
    return (rest != 0) & ((rest < 0) != (divisor < 0))


def remainder(xp: Backend, a: Array, b: Array) -> Array:
    if xp is NUMPY or a.dtype.kind != "f":
        return xp.remainder(a, b)
    rest = xp.fmod(a, b)
    return xp.copysign(xp.where(_signs_differ(rest, b), rest + b, rest), b)


def fmod(xp: Backend, a: Array, b: Array) -> Array:
    if xp is NUMPY or a.dtype.kind == "f":
        return xp.fmod(a, b)
    rest = xp.remainder(a, b)
    return xp.where(_signs_differ(rest, a), rest - b, rest)


def floor_divide(xp: Backend, a: Array, b: Array) -> Array:
    if xp is NUMPY or a.dtype.kind != "f":
        return xp.floor_divide(a, b)
    rest, quotient = xp.fmod(a, b), xp.divide(a, b)
    nearly = (a - rest) / b - _signs_differ(rest, b)
    whole = xp.floor(nearly)
    whole = xp.copysign(whole + (nearly - whole > 0.5), quotient)
    return xp.where(xp.equal(b, np.int8(0)), quotient, whole)
