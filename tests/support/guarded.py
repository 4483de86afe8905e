"""Arrays beside a page that faults, since nothing else checks a kernel's addresses."""

import ctypes
import math
import mmap
import os

import numpy as np
import pytest

from glassgrad._kernels import compiler

needs_compiler = pytest.mark.skipif(not compiler.can_build(), reason="needs native kernels")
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
