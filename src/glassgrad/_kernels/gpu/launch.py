"""Compiles a kernel with NVRTC, and launches it on the current stream."""

from __future__ import annotations

import struct
from typing import Any

import numpy as np

from glassgrad._core.batched import BatchedArray
from glassgrad._core.devices import HOST_TYPES, backend_of
from glassgrad._core.meta import is_meta
from glassgrad._core.types import Array
from glassgrad._kernels import store

# Tests turn this off, to run CuPy's functions beside the kernels.
enabled = True
THREADS = 128
_MOST_BLOCKS = 1 << 16
# The traced code says where a product and a sum may be rounded once.
OPTIONS = ("--fmad=false", "--ftz=false")
PRELUDE = """
typedef long long word;
template <class To, class From> __device__ inline To bits(From given) {
    union { From from; To to; } both;
    both.from = given;
    return both.to;
}
#define EACH_ELEMENT(at, count) \\
    for (word at = (word)blockIdx.x * blockDim.x + threadIdx.x; at < count; \\
         at += (word)gridDim.x * blockDim.x)
"""


def takes(array: Any) -> bool:
    """Whether it is on a GPU, and kernels are on."""
    return enabled and not isinstance(array, (HOST_TYPES, BatchedArray)) and not is_meta(array)


class Program:
    """The source of a function `kernel`, whose parameters are pointers and words."""

    def __init__(self, source: str) -> None:
        self.source = PRELUDE + source
        self._functions: dict[tuple[Any, int], Any] = {}

    def launch(self, blocks: int, first: Array, *others: Any) -> None:
        """An array is passed as its address, None as zero, and a float as a double's bits."""
        cuda = backend_of(first).cuda
        key = cuda, cuda.Device().id
        if key not in self._functions:
            self._functions[key] = self._load(first)
        grid = (min(max(blocks, 1), _MOST_BLOCKS),)
        self._functions[key](grid, (THREADS,), (first, *map(_argument, others)))

    def launch_for(self, count: int, first: Array, *others: Any) -> None:
        """With a thread for each of `count` elements."""
        self.launch(-(-count // THREADS), first, *others)

    def _load(self, like: Array) -> Any:
        cupy: Any = backend_of(like)
        cuda = cupy.cuda
        family = store.digest(
            cupy.__version__, cuda.nvrtc.getVersion(), cuda.Device().compute_capability
        )
        key = store.digest(self.source, OPTIONS)
        if (code := store.read(family, key)) is None:
            # `RawKernel` would add the option that flushes subnormal numbers to zero.
            code, _ = cuda.compiler.compile_using_nvrtc(self.source, OPTIONS)
            store.write(family, key, code)
        module = cuda.Module()
        module.load(code)
        return module.get_function("kernel")


def _argument(value: Any) -> Any:
    if isinstance(value, np.generic):
        return np.int64(int.from_bytes(value.tobytes().ljust(8, b"\0"), "little", signed=True))
    if isinstance(value, float):
        return np.int64(struct.unpack("q", struct.pack("d", value))[0])
    return np.int64(value or 0) if value is None or isinstance(value, int) else value
