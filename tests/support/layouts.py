"""Awkward arrays for testing a compiled kernel against its NumPy version."""

import contextlib
import math

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st

from glassgrad._core.state import quiet_errors
from glassgrad._kernels import compiler, kernel, threads

# Enough elements for every kernel to share them among threads.
LARGE = 70_000
# The inputs come from a seed, which shrinking cannot simplify.
examples = settings(
    max_examples=40, phases=[Phase.generate], deadline=None, derandomize=True, database=None
)
dtypes = st.sampled_from([np.dtype(np.float32), np.dtype(np.float64)])
thread_counts = st.integers(1, 8)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def large_shape(rng, ndim, size=32_769):
    """A shape of just over `size` elements, with short and odd dims."""
    shape = [int(rng.choice([1, 2, 3, 5, 8, 16, 17, 31])) for _ in range(ndim - 1)]
    long = math.ceil(size / math.prod(shape)) + int(rng.integers(3))
    shape.insert(rng.integers(ndim), long)
    return tuple(shape)


def any_shape(rng, ndim):
    """A shape of one element to `LARGE`, with sizes around those of a vector."""
    if ndim and rng.random() < 0.25:
        return large_shape(rng, ndim, LARGE)
    sizes = [1, 2, 3, 7, 8, 9, 15, 16, 17, 33] + [100, 515] * (ndim < 3)
    return tuple(int(rng.choice(sizes[: 6 if ndim > 3 else None])) for _ in range(ndim))


def scattered(rng, shape, dtype, specials=False):
    """Random values in a random layout, amid NaNs that show if a kernel reads outside them."""
    order = rng.permutation(len(shape)) if rng.random() < 0.5 else np.arange(len(shape))
    gaps = rng.random(len(shape)) < 0.2
    room = [shape[dim] * (1 + gaps[dim]) + gaps[dim] for dim in order]
    memory = np.full(math.prod(room) + 64, np.nan, dtype)[32:-32].reshape(room)
    picks = [slice(1, None, 2) if gaps[dim] else slice(None) for dim in order]
    array = memory[(*picks, ...)].transpose(np.argsort(order))
    values = rng.standard_normal(shape)
    if specials and array.size > 1:
        values.flat[rng.integers(array.size, size=4)] = [np.nan, np.inf, -np.inf, 0]
    array[...] = values
    return array


def nothing_written_around(array):
    """Whether the memory around a `scattered` array is still all NaN."""
    return np.isnan(array.base).sum() - np.isnan(array).sum() == array.base.size - array.size


@contextlib.contextmanager
def on_numpy():
    with quiet_errors():
        kernel.ENABLED[0] = 0
        try:
            yield
        finally:
            kernel.ENABLED[0] = 1


@contextlib.contextmanager
def on_threads(count):
    """Run on `count` threads, and check that a compiled kernel did run if there are any."""
    before = threads.get_num_threads()
    threads.set_num_threads(count)
    kernel.take_last_name()
    try:
        with quiet_errors():
            yield
    finally:
        threads.set_num_threads(before)
    assert kernel.take_last_name() or not compiler.can_build()


def assert_agree(got, want, ulps=32, terms=0):
    """Equal but for rounding, which is measured against the largest finite value too.

    Where a result is a difference, `terms` is the size of what may cancel in it.
    """
    if isinstance(want, tuple):
        for one, other in zip(got, want, strict=True):
            assert_agree(one, other, ulps, terms)
        return
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    tolerance = ulps * float(np.finfo(want.dtype).eps)
    scale = np.abs(want[np.isfinite(want)]).max(initial=terms)
    np.testing.assert_allclose(got, want, rtol=tolerance, atol=tolerance * float(scale))
