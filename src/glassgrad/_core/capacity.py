"""Limits on memory: refusing what cannot fit, and caches that are bounded in bytes."""

from __future__ import annotations

import math
import mmap
import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# Below this, building a result costs too little for an early refusal to matter.
_WORTH_ASKING = 64 << 20
# What all caches of tables hold together, and what an entry costs apart from its arrays.
TABLE_BYTES = 96 << 20
_ENTRY_BYTES = 1024


def check_room(shape: Sequence[int], itemsize: int) -> None:
    """Raise unless the system would give memory for such an array. None of it is touched.

    This is for a result that is built in pieces, or whose size NumPy would let wrap around.
    """
    size = math.prod(shape) * itemsize
    if size < _WORTH_ASKING:
        return
    if size > sys.maxsize:
        raise RuntimeError(f"Storage size calculation overflowed with sizes={list(shape)}")
    try:
        mmap.mmap(-1, size, access=mmap.ACCESS_COPY).close()
    except OSError:
        raise MemoryError(
            f"Unable to allocate {size / 2**30:,.1f} GiB for a result of size {list(shape)}"
        ) from None


class _Tables(dict[tuple[Any, ...], Any]):
    """Results by function and arguments. A race between threads only miscounts until it is full."""

    held = 0

    def __missing__(self, key: tuple[Any, ...]) -> Any:
        table = key[0](*key[1])
        size = table.nbytes + _ENTRY_BYTES
        if size <= TABLE_BYTES // 2:
            # Starting afresh spares each hit the work of keeping an order.
            if self.held + size > TABLE_BYTES:
                self.clear()
                self.held = 0
            self[key] = table
            self.held += size
        return table


_tables = _Tables()


def cached_table(function: Function) -> Function:
    """Cache a function whose results grow with its arguments, and tell their size in `nbytes`."""
    return cast(Function, lambda *args: _tables[function, args])
