"""Random draws. Each comes from a `stream`, in the memory order of its tensor."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from glassgrad._core.devices import CPU, NUMPY, backend_of, device, moved
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.forms import Result, as_first, broadcast
from glassgrad._core.layout import contiguous_strides, memory_order, strided, strides_in_order
from glassgrad._core.types import Array, Backend, Index, Mask, NumpyDtype, Shape
from glassgrad._graph.op import Op
from glassgrad._kernels import copies
from glassgrad._kernels import random as kernels
from glassgrad._kernels.gpu.draws import drawing_on
from glassgrad._kernels.numpy import rejection
from glassgrad._kernels.random import STATE_BYTES, Stream
from glassgrad._table.creation import AS_TOLD, VECTOR, filled, given_dtype
from glassgrad._table.declare import Kernel, op, sample
from glassgrad._table.shapes import IN_ROWS, INT64, real_part


def _working(dtype: NumpyDtype) -> NumpyDtype:
    """The dtype in which numbers are drawn for a tensor of `dtype`."""
    return F64 if real_part(dtype) == F64 else F32


def _on_host(array: Array) -> Array:
    return moved(array, NUMPY).astype(_working(array.dtype), copy=False)


def _fill(target: Array, draws: Array) -> None:
    in_order = target.transpose(memory_order(target.shape, target.strides))
    values = draws.astype(target.dtype, copy=False).reshape(in_order.shape)
    copies.copy_into(in_order, moved(values, backend_of(target)))


def _own_memory(target: Array) -> Array | None:
    """The flat memory, if draws can go there with no second buffer."""
    direct = type(target) is np.ndarray and target.dtype in (F32, F64) and target.flags.carray
    return target.reshape(-1) if direct else None


def _reals(target: Array) -> int:
    """How many draws fill `target`. Two neighbours are the parts of a complex number."""
    return target.size * (2 if target.dtype.kind == "c" else 1)


@op(
    None,
    samples=lambda rng: [sample((2, 3), 0.0, 2.0, Stream(0))],
    writes=("self",),
    public=False,
    kernel=kernels.UNIFORM,
)
def draw_uniform(xp: Backend, self: Array, low: float, high: float, stream: Stream) -> None:
    memory = _own_memory(self)
    draws = drawing_on(xp, stream).uniform(_reals(self), _working(self.dtype), low, high, memory)
    if self.itemsize == 2:
        # Rounding must not reach the end that the range excludes.
        draws = draws.astype(self.dtype)
        ends = draws.dtype.type(low), draws.dtype.type(high)
        draws = backend_of(draws).where(draws == ends[1], ends[0], draws)
    if memory is None:
        _fill(self, draws.view(self.dtype))


@op(
    None,
    samples=lambda rng: [sample((2, 3), 0.0, 0.5, Stream(0))],
    writes=("self",),
    public=False,
    kernel=kernels.NORMAL,
)
def draw_normal(xp: Backend, self: Array, mean: float, std: float, stream: Stream) -> None:
    memory, in_rows, narrow = _own_memory(self), self.flags.c_contiguous, self.itemsize == 2
    source = drawing_on(xp, stream)
    draws = source.normal(_reals(self), _working(self.dtype), mean, std, in_rows, narrow, memory)
    if memory is None:
        _fill(self, draws if narrow else draws.view(self.dtype))


@op(None, samples=lambda rng: [sample((2, 3), 0.0, 0.5, Stream(0))], writes=("self",), public=False)
def draw_log_normal(xp: Backend, self: Array, mean: float, std: float, stream: Stream) -> None:
    _fill(self, np.exp(stream.normal(self.size, F64, mean, std, in_blocks=False)))


@op(
    None,
    samples=lambda rng: [sample((2, 3), 0.5, Stream(0))],
    writes=("self",),
    public=False,
    kernel=kernels.EXPONENTIAL,
)
def draw_exponential(xp: Backend, self: Array, rate: float, stream: Stream) -> None:
    _fill(
        self, drawing_on(xp, stream).exponential(self.size, F32 if self.dtype == F32 else F64, rate)
    )


@op(None, samples=lambda rng: [sample((2, 3), 0.0, 0.5, Stream(0))], writes=("self",), public=False)
def draw_cauchy(xp: Backend, self: Array, median: float, sigma: float, stream: Stream) -> None:
    _fill(self, median + sigma * np.tan(math.pi * (stream.uniform(self.size) - 0.5)))


@op(None, samples=lambda rng: [sample((2, 3), 0.5, Stream(0))], writes=("self",), public=False)
def draw_geometric(xp: Backend, self: Array, p: float, stream: Stream) -> None:
    _fill(self, np.ceil(np.log(stream.uniform(self.size)) / math.log1p(-p)))


@op(
    None,
    samples=lambda rng: [sample((2, 3), 0.5, Stream(0))],
    writes=("self",),
    public=False,
    kernel=kernels.BERNOULLI,
)
def draw_bernoulli(xp: Backend, self: Array, p: float, stream: Stream) -> None:
    _fill(self, drawing_on(xp, stream).bernoulli(self.size, p, _working(self.dtype)))


@op(
    None,
    samples=lambda rng: [sample((2, 3), rng.random(3), Stream(0))],
    writes=("self",),
    public=False,
)
def draw_bernoulli_each(xp: Backend, self: Array, p: Array, stream: Stream) -> None:
    """Each element has a probability of its own."""
    order = memory_order(self.shape, self.strides)
    chances = np.broadcast_to(moved(p, NUMPY), self.shape).transpose(order).reshape(-1)
    if not (valid := (chances >= 0) & (chances <= 1)).all():
        raise RuntimeError(
            f"Expected p_in >= 0 && p_in <= 1 to be true, but got {chances[~valid][0]}"
        )
    _fill(self, stream.uniform(self.size, _working(p.dtype)) < chances)


@op(
    None,
    samples=lambda rng: [sample((2, 3), 1, 5, False, Stream(0))],
    writes=("self",),
    public=False,
    kernel=kernels.INTEGERS,
)
def draw_integers(
    xp: Backend, self: Array, low: int, span: int, wide: bool, stream: Stream
) -> None:
    _fill(self, stream.integers(self.size, low, span, wide))


@op(
    None,
    samples=lambda rng: [sample((4,), Stream(0))],
    writes=("self",),
    public=False,
    kernel=kernels.PERMUTATION,
)
def draw_permutation(xp: Backend, self: Array, stream: Stream) -> None:
    _fill(self, stream.permutation(self.size))


@op(
    None,
    samples=lambda rng: [sample((2, 3), rng.random((2, 3)) < 0.5, 0.0, 1.0, Stream(0))],
    writes=("self",),
    public=False,
)
def draw_where(
    xp: Backend, self: Array, chosen: Mask, low: float, high: float, stream: Stream
) -> None:
    """Uniform draws, only for the `chosen` elements."""
    self[chosen] = moved(stream.uniform(int(chosen.sum()), F64, low, high), xp)


@op(
    None,
    form=AS_TOLD,
    public=False,
    samples=lambda rng: [sample((2, 3), (1, 2), 0.5, 2.0, Stream(0), F32, CPU)],
    kernel=Kernel("draws", "dropout_noise"),
)
def dropout_noise(
    xp: Backend,
    shape: Shape,
    strides: Shape,
    keep: float,
    scale: float,
    stream: Stream,
    dtype: NumpyDtype,
    device: device,
) -> Array:
    """`scale` with the probability `keep`, and otherwise zero."""
    draws = drawing_on(xp, stream).bernoulli(math.prod(shape), keep, _working(dtype), scale)
    return strided(moved(draws.astype(dtype, copy=False), xp), shape, strides)


_NEW = Result(lambda shape: shape, given_dtype, lambda shape: contiguous_strides(shape))


def _new(draw: Op, xp: Backend, shape: Shape, dtype: NumpyDtype, *arguments: Any) -> Array:
    """A new array, which the op `draw` has filled."""
    if shape and min(shape) < 0:
        raise RuntimeError(
            f"Trying to create tensor with negative dimension {min(shape)}: {list(shape)}"
        )
    array: Array = filled.body(xp, shape, contiguous_strides(shape), None, dtype, None)
    draw.body(xp, array, *arguments)
    return array


@op(
    None,
    form=_NEW,
    public=False,
    samples=lambda rng: [sample((2, 3), Stream(0), F32, CPU)],
    kernel=Kernel("draws", "new_uniform"),
)
def new_uniform(
    xp: Backend, shape: Shape, stream: Stream, dtype: NumpyDtype, device: device
) -> Array:
    return _new(draw_uniform, xp, shape, dtype, 0.0, 1.0, stream)


@op(
    None,
    form=_NEW,
    public=False,
    samples=lambda rng: [sample((2, 3), Stream(0), F32, CPU)],
    kernel=Kernel("draws", "new_normal"),
)
def new_normal(
    xp: Backend, shape: Shape, stream: Stream, dtype: NumpyDtype, device: device
) -> Array:
    return _new(draw_normal, xp, shape, dtype, 0.0, 1.0, stream)


@op(
    None,
    form=_NEW,
    public=False,
    samples=lambda rng: [sample((2, 3), 1, 5, False, Stream(0), INT64, CPU)],
    kernel=Kernel("draws", "new_integers"),
)
def new_integers(
    xp: Backend,
    shape: Shape,
    low: int,
    span: int,
    wide: bool,
    stream: Stream,
    dtype: NumpyDtype,
    device: device,
) -> Array:
    return _new(draw_integers, xp, shape, dtype, low, span, wide, stream)


@op(
    None,
    form=VECTOR,
    public=False,
    samples=lambda rng: [sample(4, Stream(0), INT64, CPU)],
    kernel=Kernel("draws", "new_permutation"),
)
def new_permutation(
    xp: Backend, count: int, stream: Stream, dtype: NumpyDtype, device: device
) -> Array:
    return _new(draw_permutation, xp, (count,), dtype, stream)


@op(
    None,
    form=IN_ROWS,
    widen=False,
    public=False,
    samples=lambda rng: [sample(rng.random((2, 3)), Stream(0))],
    kernel=Kernel("draws", "outcomes"),
)
def draw_outcomes(xp: Backend, self: Array, stream: Stream) -> Array:
    """1 with the probability that each element gives, and otherwise 0."""
    return _new(draw_bernoulli_each, xp, self.shape, self.dtype, self, stream)


def _one_with_a_stream(rng: Any) -> list[Any]:
    return [sample(rng.uniform(0.5, 2, (2, 3)), stream=Stream(0))]


@op(None, form=IN_ROWS, public=False, samples=_one_with_a_stream)
def draw_poisson(xp: Backend, self: Array, stream: Stream) -> Array:
    rates = _on_host(self).reshape(-1)
    if not (valid := rates >= 0).all():
        raise RuntimeError(
            f"invalid Poisson rate, expected rate to be non-negative, but got {rates[~valid][0]}"
        )
    return moved(stream.poisson(rates).astype(self.dtype).reshape(self.shape), xp)


@op(
    None,
    form=broadcast,
    public=False,
    samples=lambda rng: [sample(np.full(3, 5.0), rng.random((2, 1)), Stream(0))],
)
def draw_binomial(xp: Backend, self: Array, prob: Array, stream: Stream) -> Array:
    counts, probs = np.broadcast_arrays(_on_host(self), _on_host(prob))
    return moved(rejection.binomial(stream, counts, probs).astype(self.dtype), xp)


@op(None, form=IN_ROWS, public=False, samples=_one_with_a_stream)
def draw_gamma(xp: Backend, self: Array, stream: Stream) -> Array:
    """A standard gamma draw for each concentration."""
    return moved(rejection.gamma(stream, moved(self, NUMPY)).astype(self.dtype), xp)


@op(
    None,
    form=Result(lambda self, count: (*self.shape[:-1], count), INT64),
    widen=False,
    public=False,
    samples=lambda rng: [sample(rng.random((2, 3)), 2, False, Stream(0))],
    kernel=Kernel("draws", "categories"),
)
def draw_categories(
    xp: Backend, self: Array, count: int, replacement: bool, stream: Stream
) -> Array:
    """`count` indices for each row, in proportion to its weights."""
    weights = np.atleast_2d(_on_host(self))
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise RuntimeError("probability tensor contains either `inf`, `nan` or element < 0")
    if not weights.any(1).all():
        raise RuntimeError("invalid multinomial distribution (sum of probabilities <= 0)")
    picks = np.empty((len(weights), count), np.int64)
    if replacement and count > 1:
        fractions = stream.uniform(picks.size).reshape(picks.shape)
        cumulative = weights.cumsum(1)
        for row, steps, wanted in zip(picks, cumulative / cumulative[:, -1:], fractions):
            row[:] = steps.searchsorted(wanted)
    elif picks.size:
        # Each index runs an exponential clock at the rate of its weight. The first to ring win.
        strides = strides_in_order(self.shape, as_first([self]))
        clocks = copies.filled(NUMPY, self.shape, strides, None, self.dtype)
        draw_exponential.body(NUMPY, clocks, 1.0, stream)
        speeds = weights / _on_host(clocks)
        picks[:] = (
            speeds.argmax(1)[:, None] if count == 1 else (-speeds).argsort(1, "stable")[:, :count]
        )
    return moved(picks if self.ndim == 2 else picks[0], xp)


@op(None, samples=lambda rng: [sample(1, Stream(0))], public=False)
def reseed(xp: Backend, seed: int, stream: Stream) -> None:
    stream.reseed(seed)


@op(
    None,
    form=Result(lambda: (STATE_BYTES,), np.uint8, lambda: (1,)),
    public=False,
    samples=lambda rng: [sample(Stream(0), CPU)],
)
def stream_state(xp: Backend, stream: Stream, device: device) -> Array:
    return np.frombuffer(stream.save(), np.uint8).copy()


@op(
    None,
    samples=lambda rng: [sample(np.frombuffer(Stream(1).save(), np.uint8), Stream(0))],
    public=False,
)
def restore_stream(xp: Backend, self: Index, stream: Stream) -> None:
    stream.restore(self.tobytes())
