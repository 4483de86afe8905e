"""Working memory that is kept from one kernel to the next, and a share of it for each thread."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from glassgrad._kernels.builder.calls import own
from glassgrad._kernels.builder.flow import Memory, give, load, span, when
from glassgrad._kernels.builder.linker import Routine, call_c, outside
from glassgrad._kernels.builder.objects import HEAD, drop, hold
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.tuning import CACHE_LINE
from glassgrad._kernels.builder.values import INT, Operand, Value, as_value, larger, smaller
from glassgrad._kernels.threads import COUNT

_KEPT = np.zeros(1, np.int64)
_MOST_KEPT_BYTES = 64 << 20


@Routine
def _borrow(size: Value) -> None:
    """A reference to a bytearray. The kept one is free when nothing else refers to it."""
    slot = Memory(outside("workspace", _KEPT.ctypes.data))
    with when((kept := slot[0]) != 0), when((load(kept, INT) == 1) & (load(kept + HEAD) >= size)):
        give(hold(kept))
    made = call_c("PyByteArray_FromStringAndSize", 0, size)
    with when((made != 0) & (size <= _MOST_KEPT_BYTES)):
        slot[0] = hold(made)
        drop(kept)
    give(made)


def workspace(size: Operand) -> Value:
    """The address of `size` bytes, on a cache line, until the function ends. Ask only once."""
    memory = call_c("PyByteArray_AsString", own(_borrow(size + CACHE_LINE)))
    return (memory + (CACHE_LINE - 1)) & -CACHE_LINE


def in_lines(size: Operand) -> Value:
    """`size` bytes, rounded up to whole cache lines."""
    return (as_value(size) + (CACHE_LINE - 1)) & -CACHE_LINE


def parts_for(grains: Operand) -> Value:
    """How many threads to use, for work that is worth `grains` of them."""
    return larger(smaller(load(outside("threads", COUNT.ctypes.data)), grains), 1)


def each_part(parts: Value) -> Iterator[Value]:
    """A loop over `range(parts)`, with each turn on a thread of its own."""
    with shared_out(parts, parts) as (start, stop):
        yield from span(start, stop)


def piece(count: Value, part: Value, parts: Value) -> tuple[Value, Value]:
    """The start and stop of one of `parts` even pieces of `range(count)`."""
    return count * part // parts, count * (part + 1) // parts
