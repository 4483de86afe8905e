"""An oracle for programs with views and writes that shares no code with glassgrad.

Each element carries its value, its derivatives along two fixed directions, and the mixed second
derivative. Going forward like this needs no saved values, so a write is simply a write.
"""

import numpy as np


class Variable:
    """Some places in a buffer of shape (4, n)."""

    def __init__(self, buffer, places):
        self.buffer, self.places = buffer, np.asarray(places)

    @classmethod
    def fresh(cls, parts):
        parts = np.array(parts, dtype=float)
        return cls(parts.reshape(4, -1), np.arange(parts[0].size).reshape(parts.shape[1:]))

    @classmethod
    def constant(cls, values):
        return cls.fresh([values, *[np.zeros_like(values)] * 3])

    def view(self, function):
        return Variable(self.buffer, function(self.places))

    def read(self, shape=None):
        return self.buffer[:, self.places if shape is None else np.broadcast_to(self.places, shape)]

    def write(self, source, accumulate=False):
        parts = source.read(self.places.shape).reshape(4, -1)
        for column, place in zip(parts.T, self.places.reshape(-1)):
            self.buffer[:, place] = column + (self.buffer[:, place] if accumulate else 0)


def add(first, second):
    shape = np.broadcast_shapes(first.places.shape, second.places.shape)
    return Variable.fresh(first.read(shape) + second.read(shape))


def mul(first, second):
    shape = np.broadcast_shapes(first.places.shape, second.places.shape)
    (a, au, av, auv), (b, bu, bv, buv) = first.read(shape), second.read(shape)
    return Variable.fresh(
        [a * b, au * b + a * bu, av * b + a * bv, auv * b + au * bv + av * bu + a * buv]
    )


def _chain(variable, value, slope, curvature):
    _, u, v, uv = variable.read()
    return Variable.fresh([value, slope * u, slope * v, slope * uv + curvature * u * v])


def tanh(variable):
    y = np.tanh(variable.read()[0])
    return _chain(variable, y, 1 - y * y, -2 * y * (1 - y * y))


def sin(variable):
    x = variable.read()[0]
    return _chain(variable, np.sin(x), np.cos(x), -np.sin(x))


def total(variable):
    return Variable.fresh(variable.read().reshape(4, -1).sum(1))
