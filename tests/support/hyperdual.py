"""An oracle for programs with views and writes that shares no code with glassgrad.

Each element carries its value, its derivatives along two fixed directions, and the mixed second
derivative. Going forward like this needs no saved values, so a write is simply a write.
"""

import numpy as np


class Variable:
    """Some places in a real buffer of shape (4, n). A complex element takes the next place too."""

    def __init__(self, buffer, places, is_complex):
        self.buffer, self.places, self.is_complex = buffer, np.asarray(places), is_complex
        self.shape = self.places.shape

    @classmethod
    def fresh(cls, parts):
        parts = np.array(parts, order="C")
        buffer, width = parts.reshape(4, -1).view(float), parts.itemsize // 8
        places = np.arange(0, buffer.shape[1], width).reshape(parts.shape[1:])
        return cls(buffer, places, width == 2)

    @classmethod
    def constant(cls, values):
        return cls.fresh([values, *[np.zeros_like(values)] * 3])

    def view(self, function):
        return Variable(self.buffer, function(self.places), self.is_complex)

    def as_real(self):
        return Variable(self.buffer, self.places[..., None] + np.arange(2), False)

    def part(self, imaginary=False):
        return Variable(self.buffer, self.places + imaginary, False)

    def repeats(self):
        return np.bincount(self.places.reshape(-1), minlength=1).max() > 1

    def read(self, shape=None):
        places = self.places
        if shape is not None and shape != self.shape:
            places = np.broadcast_to(places, shape)
        parts = self.buffer.take(places, 1)
        return parts + 1j * self.buffer.take(places + 1, 1) if self.is_complex else parts

    def copy(self):
        return Variable.fresh(self.read())

    def write(self, source, accumulate=False):
        """Of values for one place, the last stays."""
        parts, places = source.read(self.shape).reshape(4, -1), self.places.reshape(-1)
        for offset, values in enumerate((parts.real, parts.imag)[: 1 + self.is_complex]):
            for row, part in zip(self.buffer, values):
                if accumulate:
                    np.add.at(row, places + offset, part)
                else:
                    row.put(places + offset, part)


def linear(variable, function):
    """A linear `function`, which takes all four parts along a first dimension."""
    return Variable.fresh(function(variable.read()))


def scale_derivatives(variable, factor):
    """What a hook that scales the gradient does. With zero, it is `detach`."""
    parts = variable.read()
    return Variable.fresh([parts[0], *(factor * parts[1:])])


def _both(first, second):
    shape = np.broadcast_shapes(first.shape, second.shape)
    return first.read(shape), second.read(shape)


def add(first, second):
    return Variable.fresh(np.add(*_both(first, second)))


def _product(times, first, second):
    (a, au, av, auv), (b, bu, bv, buv) = first, second
    mixed = times(auv, b) + times(au, bv) + times(av, bu) + times(a, buv)
    return Variable.fresh(
        [times(a, b), times(au, b) + times(a, bu), times(av, b) + times(a, bv), mixed]
    )


def mul(first, second):
    return _product(np.multiply, *_both(first, second))


def matmul(first, second):
    return _product(np.matmul, first.read(), second.read())


def _chain(parts, value, slope, curvature):
    _, u, v, uv = parts
    return Variable.fresh([value, slope * u, slope * v, slope * uv + curvature * u * v])


def tanh(variable):
    parts = variable.read()
    y = np.tanh(parts[0])
    return _chain(parts, y, 1 - y * y, -2 * y * (1 - y * y))


def sin(variable):
    parts = variable.read()
    y = np.sin(parts[0])
    return _chain(parts, y, np.cos(parts[0]), -y)


def mean(variable):
    return linear(variable, lambda parts: parts.reshape(4, -1).mean(1))
