"""Max and average pooling over the last dimensions, with fixed or adaptive windows."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from glassgrad._core.capacity import cached_table
from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies, products, threads
from glassgrad._kernels.native import buffers, compiler
from glassgrad._kernels.numpy import windows

# In taps read: the least that is compiled, and the least that is worth another thread.
LEAST_WORK = 1 << 12
GRAIN = 1 << 14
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
    compiled = _compiled(planes, axes)
    for first, taps in _tables(axes) if values.size else ():
        if compiled:
            arrays = (id(planes), id(flat_values), id(flat_indices))
            _launch(compiled.max_pool, planes, taps.size, first, id(taps), arrays)
        else:
            block = slice(first, first + taps.shape[1])
            flat_values[:, block], flat_indices[:, block] = _maxima(xp, planes, xp.asarray(taps))
    order = _order(image, axes)
    return windows.in_order(values, order), windows.in_order(indices, order)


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
    if result.size > LEAST_WORK and products.compilable(source):
        arrays = (id(planes), id(source), id(places))
        _launch(compiler.load("pooling").scatter, planes, planes.shape[1], arrays)
    else:
        xp = backend_of(values)
        planes.fill(0)
        xp.add.at(planes, (xp.arange(len(planes))[:, None], places), source)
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
    compiled = _compiled(planes, axes)
    for first, taps in _tables(axes):
        if compiled:
            arrays = (id(planes), id(flat), id(divisors))
            _launch(compiled.average_pool, planes, taps.size, first, id(taps), arrays)
            continue
        block, places = slice(first, first + taps.shape[1]), xp.asarray(taps)
        sums, by = (
            xp.where(places >= 0, planes[:, places], 0).sum(1),
            xp.asarray(divisors[:, block]),
        )
        flat[:, block] = (sums - xp.fmod(sums, by)) // by if sums.dtype.kind in "iu" else sums / by
    return windows.in_order(result, _order(image, axes))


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
    compiled = _compiled(flat, axes)
    if not compiled:
        planes.fill(0)
    for first, taps in _tables(axes):
        if compiled:
            arrays = (id(planes), id(flat), id(divisors))
            _launch(compiled.average_pool_backward, planes, taps.size, first, taps, arrays)
            continue
        block, (tap, output) = slice(first, first + taps.shape[1]), np.nonzero(taps >= 0)
        shares = flat[:, block] / xp.asarray(divisors[:, block])
        xp.add.at(planes, (slice(None), xp.asarray(taps[tap, output])), shares[:, output])
    return result


def warm_up(dtype: Any) -> None:
    image, axes = np.ones((64, 1024), dtype), (Axis(1024, 512, 2, 2),)
    scatter(*max_pool(image, axes), (1024,))
    average_pool_backward(average_pool(image, axes, True, None), axes, True, None)


def _sizes(axes: Axes) -> Shape:
    return tuple(axis.size for axis in axes)


def _outputs(axes: Axes) -> Shape:
    return tuple(axis.outputs for axis in axes)


def _order(image: Array, axes: Axes) -> Shape | None:
    return windows.order_of(image) if image.ndim == len(axes) + 2 else None


def _empty(like: Array, shape: Shape, dtype: Any) -> Array:
    xp = backend_of(like)
    return buffers.empty(shape, dtype) if xp is NUMPY else xp.empty(shape, dtype)


def _planes(array: Array, size: Shape) -> Array:
    """`array` as dense rows, one for each plane of `size`."""
    if array.shape[-len(size) :] != size:
        raise ValueError(f"expected planes of {size}, but got an array of {array.shape}")
    return copies.contiguous(array).reshape(math.prod(array.shape[: -len(size)]), math.prod(size))


def _compiled(planes: Array, axes: Axes) -> Any:
    work = len(planes) * math.prod(axis.outputs * axis.taps for axis in axes)
    fits = 0 < math.prod(_sizes(axes)) < 2**31
    return work > LEAST_WORK and fits and products.compilable(planes) and compiler.load("pooling")


def _launch(kernel: Any, planes: Array, work_per_plane: int, *args: Any) -> None:
    parts = min(threads.parts_for(len(planes) * work_per_plane, GRAIN), len(planes))
    threads.parallel_for(kernel, len(planes), parts, planes.dtype.type(0), *args)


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
