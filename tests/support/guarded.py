"""Arrays beside a page that faults, for kernels whose raw addresses escape Numba's checks."""

import contextlib
import ctypes
import math
import mmap
import os
from unittest import mock

import numpy as np
import pytest

from glassgrad._core.state import local, quiet_errors
from glassgrad._kernels import products, threads
from glassgrad._kernels.native import buffers, compiler

needs_compiler = pytest.mark.skipif(not compiler.available(), reason="needs Numba")
LAYOUTS = ("dense", "reversed", "channels last", "gaps", "sliced", "expanded")


def empty(shape, dtype, strides=None, at_end=True):
    """Like `buffers.empty`, but full of NaNs and touching a guard page."""
    size, page = math.prod(shape) * np.dtype(dtype).itemsize, mmap.PAGESIZE
    inner = size + -size % page
    memory = mmap.mmap(-1, inner + 2 * page)
    memory[page : page + inner] = b"\xff" * inner
    if os.name == "posix":
        start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        for guard in (start, start + page + inner):
            assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), 0) == 0
    return np.ndarray(shape, dtype, memory, page + (inner - size if at_end else 0), strides)


def random_array(rng, shape, dtype, layout=None):
    """Normal numbers in one of several layouts. Any gaps between them hold NaN."""
    layout = layout or rng.choice(LAYOUTS)
    shape, at_end = tuple(map(int, shape)), bool(rng.integers(4))
    order = list(range(len(shape)))
    if layout == "reversed":
        order.reverse()
    elif layout == "channels last" and len(shape) > 2:
        order.append(order.pop(1))
    stored = [shape[dim] for dim in order]
    stored[-1] = {"gaps": 2 * stored[-1], "sliced": stored[-1] + 3}.get(layout, stored[-1])
    array = empty(stored, dtype, at_end=at_end)
    array = {"gaps": array[..., 1::2], "sliced": array[..., 3:]}.get(layout, array)
    array = array.transpose(np.argsort(order))
    array[...] = rng.standard_normal(shape)
    return np.broadcast_to(array[..., -1:], shape) if layout == "expanded" else array


def spoil(rng, array):
    """A copy with a NaN and both infinities somewhere in it."""
    array = array.copy()
    if array.size:
        array.flat[rng.integers(array.size, size=3)] = [np.nan, np.inf, -np.inf]
    return array


@contextlib.contextmanager
def compiled(thread_count):
    """Every dense kernel takes its compiled path, and every buffer is guarded."""
    with (
        mock.patch.multiple(products, LEAST_COST=0, GRAIN=1),
        mock.patch.multiple(buffers, empty=empty, SMALLEST=0),
        mock.patch.object(threads, "_count", int(thread_count)),
        quiet_errors(),
    ):
        yield


def on_both_paths(rng, function, *args, expect_kernel=True):
    """The results of the compiled kernel, on 1 to 8 threads, and of NumPy."""
    local.state.kernel = None
    with compiled(rng.integers(1, 9)):
        fast = function(*args)
    assert local.state.kernel or not expect_kernel
    with mock.patch.object(products, "compilable", lambda *_: False), quiet_errors():
        return fast, function(*args)


def assert_paths_agree(rng, function, *args, expect_kernel=True):
    fast, plain = on_both_paths(rng, function, *args, expect_kernel=expect_kernel)
    for got, want in zip(
        *(r if isinstance(r, tuple) else (r,) for r in (fast, plain)), strict=True
    ):
        if want is None:
            assert got is None
            continue
        scale = np.abs(want[np.isfinite(want)]).max(initial=1)
        tolerance = 100 * np.finfo(want.dtype).eps * scale if want.dtype.kind == "f" else 0
        np.testing.assert_allclose(got, want, rtol=0, atol=tolerance, strict=True)
    return fast
