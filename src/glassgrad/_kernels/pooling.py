"""Max and average pooling over the last dimensions, with fixed or adaptive windows, on NumPy."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.capacity import cached_table
from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import buffers, copies
from glassgrad._kernels.scatter import plain_add_at

# A table of taps has at most this many entries, or one window. More outputs take several tables.
TABLE_ENTRIES = 1 << 18


class Axis(NamedTuple):
    """The windows along one dimension. With no `kernel`, they adapt to cover it evenly."""

    size: int
    outputs: int
    kernel: int = 0
    stride: int = 1
    padding: int = 0
    dilation: int = 1

    def bounds(self, outputs: Array) -> tuple[Array, Array]:
        """Where the windows of `outputs` begin and end, counting the padding."""
        if not self.kernel:
            return outputs * self.size // self.outputs, -(
                -(outputs + 1) * self.size // self.outputs
            )
        begin = outputs * self.stride - self.padding
        reach = (self.kernel - 1) * self.dilation + 1
        return begin, np.minimum(begin + reach, self.size + self.padding)

    @property
    def taps(self) -> int:
        """The most taps that a window has inside the image."""
        if self.kernel or not self.outputs:
            return min(self.kernel, -(-self.size // self.dilation)) or 1
        whole, rest = divmod(self.size, self.outputs)
        return max(1, whole + (rest > 0) + (rest > 0 and self.outputs % rest > 0))


Axes = tuple[Axis, ...]


def max_pool(image: Array, axes: Axes) -> tuple[Array, Array]:
    """Each window's largest value, and its index in the flattened plane."""
    xp, planes = backend_of(image), _planes(image, _sizes(axes))
    shape = image.shape[: -len(axes)] + _outputs(axes)
    values, indices = _empty(image, shape, image.dtype), _empty(image, shape, np.int64)
    flat_values, flat_indices = _planes(values, _outputs(axes)), _planes(indices, _outputs(axes))
    for first, taps in _tables(axes) if values.size else ():
        block = slice(first, first + taps.shape[1])
        flat_values[:, block], flat_indices[:, block] = _maxima(xp, planes, xp.asarray(taps))
    return values, indices


def scatter(values: Array, indices: Array, size: Shape) -> Array:
    """Planes of `size` that are zero but for `values`, added at `indices`."""
    outputs = values.shape[-len(size) :]
    result = _empty(values, values.shape[: -len(size)] + size, values.dtype)
    planes, source, places = (
        _planes(result, size),
        _planes(values, outputs),
        _planes(indices, outputs),
    )
    if places.shape != source.shape or places.dtype != np.int64:
        raise ValueError(f"{indices.dtype} indices of {indices.shape} do not suit {values.shape}")
    xp = backend_of(values)
    if xp is NUMPY and places.size and not 0 <= places.min() <= places.max() < planes.shape[1]:
        raise IndexError("a pooling index is out of range")
    planes.fill(0)
    plain_add_at(planes, (xp.arange(len(planes))[:, None], places), source)
    return result


def gather(image: Array, indices: Array, dims: int) -> Array:
    """The adjoint of `scatter`: the elements at `indices` in each plane of `dims` dimensions."""
    planes, places = _planes(image, image.shape[-dims:]), _planes(indices, indices.shape[-dims:])
    return backend_of(image).take_along_axis(planes, places, 1).reshape(indices.shape)


def average_pool(image: Array, axes: Axes, count_padding: bool, divisor: int | None) -> Array:
    """Each window's sum, over `divisor` or else the number of its elements."""
    xp, planes = backend_of(image), _planes(image, _sizes(axes))
    result = _empty(image, image.shape[: -len(axes)] + _outputs(axes), image.dtype)
    flat = _planes(result, _outputs(axes))
    if not result.size:
        return result
    divisors = _divisors(axes, count_padding, divisor, image.dtype)
    for first, taps in _tables(axes):
        block, places = slice(first, first + taps.shape[1]), xp.asarray(taps)
        sums, by = (
            xp.where(places >= 0, planes[:, places], 0).sum(1),
            xp.asarray(divisors[:, block]),
        )
        flat[:, block] = (sums - xp.fmod(sums, by)) // by if sums.dtype.kind in "iu" else sums / by
    return result


def average_pool_backward(
    grad: Array, axes: Axes, count_padding: bool, divisor: int | None
) -> Array:
    """The adjoint of `average_pool`."""
    xp, flat = backend_of(grad), _planes(grad, _outputs(axes))
    result = _empty(grad, grad.shape[: -len(axes)] + _sizes(axes), grad.dtype)
    planes = _planes(result, _sizes(axes))
    if not flat.size:
        return xp.zeros_like(result)
    divisors = _divisors(axes, count_padding, divisor, grad.dtype)
    planes.fill(0)
    for first, taps in _tables(axes):
        block, (tap, output) = slice(first, first + taps.shape[1]), np.nonzero(taps >= 0)
        shares = flat[:, block] / xp.asarray(divisors[:, block])
        plain_add_at(planes, (slice(None), xp.asarray(taps[tap, output])), shares[:, output])
    return result


def _sizes(axes: Axes) -> Shape:
    return tuple(axis.size for axis in axes)


def _outputs(axes: Axes) -> Shape:
    return tuple(axis.outputs for axis in axes)


def _empty(like: Array, shape: Shape, dtype: Any) -> Array:
    xp = backend_of(like)
    return buffers.empty(shape, dtype) if xp is NUMPY else xp.empty(shape, dtype)


def _planes(array: Array, size: Shape) -> Array:
    """`array` as dense rows, one for each plane of `size`."""
    if array.shape[-len(size) :] != size:
        raise ValueError(f"expected planes of {size}, but got an array of {array.shape}")
    return copies.contiguous(array).reshape(math.prod(array.shape[: -len(size)]), math.prod(size))


def _tables(axes: Axes) -> Iterable[tuple[int, Array]]:
    """Blocks of outputs: the first one's number, and their table of taps."""
    count = math.prod(_outputs(axes))
    block = max(1, TABLE_ENTRIES // math.prod(axis.taps for axis in axes))
    if count <= block:
        return [(0, _whole_table(axes, count))]
    return ((at, _table(axes, at, min(at + block, count))) for at in range(0, count, block))


@cached_table
def _whole_table(axes: Axes, count: int) -> Array:
    return _table(axes, 0, count)


def _table(axes: Axes, first: int, last: int) -> Array:
    """`[tap, output]`: indices into the flattened plane, and -1 outside it."""
    kind = np.int32 if math.prod(_sizes(axes)) < 2**31 else np.int64
    table = np.zeros((1, last - first), kind)
    for axis, outputs in zip(axes, np.unravel_index(np.arange(first, last), _outputs(axes))):
        begin, end = axis.bounds(outputs)
        if axis.taps < axis.kernel:  # Start at the first tap that is not in the padding.
            begin = np.maximum(begin, begin % axis.dilation)
        places = begin + axis.dilation * np.arange(axis.taps)[:, None]
        inside = (places >= 0) & (places < np.minimum(end, axis.size)) & (table[:, None] >= 0)
        table = np.where(inside, table[:, None] * axis.size + places.astype(kind), -1)
        table = table.reshape(-1, last - first)
    return table


@cached_table
def _divisors(axes: Axes, count_padding: bool, divisor: int | None, dtype: Any) -> Array:
    """One row, with an entry for each output."""
    counts = np.ones(1)  # A product of integers could wrap around.
    for axis in axes:
        begin, end = axis.bounds(np.arange(axis.outputs))
        if not count_padding:
            begin, end = np.maximum(begin, 0), np.minimum(end, axis.size)
        counts = np.multiply.outer(counts, end - begin).ravel()
    return (counts if divisor is None else np.full_like(counts, divisor)).astype(dtype)[None]


def _maxima(xp: Any, planes: Array, taps: Array) -> tuple[Array, Array]:
    inside, outputs = taps >= 0, xp.arange(taps.shape[1])
    # A tap in the padding repeats the window's first real one, which changes no maximum.
    taps = xp.maximum(xp.where(inside, taps, taps[inside.argmax(0), outputs]), 0)
    candidates = planes[:, taps]
    winners = candidates.argmax(1)
    values = candidates.max(1)
    if planes.dtype.kind == "f":
        last_nan = len(taps) - 1 - (xp.isnan(candidates) & inside)[:, ::-1].argmax(1)
        winners = xp.where(xp.isnan(values), last_nan, winners)
        # Dilation can leave a window with nothing but padding.
        values = xp.where(inside.any(0), values, -xp.inf)
    return values, taps[winners, outputs]
