"""Loads the compiled kernels on first use, so that small programs never import Numba.

How to write a kernel. In `native/FAMILY.py`, write the work of one thread:

    from glassgrad._kernels.native.jit import inline, kernel

    @inline                       # a helper, for use inside kernels
    def square(x): return x * x

    @kernel(reassociate=True)     # or plain `@kernel`; reassociating lets sums vectorise
    def sum_squares(part, start, stop, values, partial):
        mine = values[start:stop]
        total = values.dtype.type(0)
        for i in range(mine.size):
            total += square(mine[i])
        partial[part] = total

In `FAMILY.py`, choose the path by size, then launch it over `range(count)`:

    if values.size >= THRESHOLD and (compiled := compiler.load("FAMILY")):
        parts = threads.parts_for(values.size, grain=16_384)
        partial = np.empty(parts, values.dtype)
        threads.parallel_for(compiled.sum_squares, values.size, parts, values, partial)

- Arguments are arrays, numbers, None and tuples of them. Each combination of types, ranks and
  layouts compiles once. A Python float is a float64: pass `array.dtype.type(x)`.
- A kernel returns nothing. It may raise an exception whose message is a constant.
- Nothing checks indices, unless NUMBA_BOUNDSCHECK=1. Loops vectorise best from zero, on slices.
- The launch calls `note_kernel`, and sets `state.invalid` if the processor flagged an invalid
  operation or a division by zero.
- Kernels that a factory makes need distinct names: `kernel(function, name=...)`.
- `FAMILY.warm_up(dtype)`, if there is one, runs each of the family's kernels for `warmup`.
"""

import functools
import importlib
import os
import pkgutil
import threading
from typing import Any

import numpy as np

from glassgrad import _kernels
from glassgrad._core.errors import warn_at_user

building = threading.RLock()
# A child forked while another thread imports or compiles would find a lock held for ever. So a
# fork waits for these, in the order that a compiling thread takes them.
fork_waits_for: list[Any] = [building]


@functools.cache
def can_build() -> bool:
    """Whether there is native code at all. The first call loads llvmlite."""
    if os.environ.get("GLASSGRAD_NO_NUMBA", "0") not in ("", "0"):
        return False
    try:
        imported("glassgrad._kernels.builder.entry").check()
    except (ImportError, OSError, AttributeError, RuntimeError) as error:
        if not (isinstance(error, ModuleNotFoundError) and error.name == "llvmlite"):
            warn_at_user(f"glassgrad cannot run native code here, so it runs on NumPy: {error}")
        return False
    # Freeing one large block tells glibc to reuse mid-size ones, and not to unmap them. Without
    # it, page faults take a third of a step on 1,000 by 32 elements.
    np.empty(8 << 20, np.uint8)
    return True


@functools.cache
def available() -> bool:
    """Whether kernels can be compiled. The first call imports Numba."""
    if not can_build():
        return False
    try:
        numba = imported("numba")
    except ImportError:
        return False
    return not numba.config.DISABLE_JIT


@functools.cache
def load(family: str) -> Any:
    """The module `native.<family>`, or None where everything has to run on NumPy."""
    return imported(f"glassgrad._kernels.native.{family}") if available() else None


def warmup() -> bool:
    """Compile and cache the float32 and float64 kernels. Return False if there is no Numba."""
    if not available():
        return False
    for found in pkgutil.iter_modules(_kernels.__path__):
        family = importlib.import_module(f"{_kernels.__name__}.{found.name}")
        if hasattr(family, "warm_up"):
            for dtype in (np.float32, np.float64):
                family.warm_up(np.dtype(dtype))
    return True


def imported(name: str) -> Any:
    with building:
        _guard_forks()
        return importlib.import_module(name)


@functools.cache
def _guard_forks() -> None:
    def acquire() -> None:
        for lock in fork_waits_for:
            lock.acquire()

    def release() -> None:
        for lock in reversed(fork_waits_for):
            lock.release()

    if hasattr(os, "register_at_fork"):
        # Numba imports these, and they have fork handlers too. Theirs must be in place before a
        # fork starts to wait, and must run after ours, which the last one registered ensures.
        for module in ("logging", "concurrent.futures.thread"):
            importlib.import_module(module)
        os.register_at_fork(before=acquire, after_in_parent=release, after_in_child=release)
