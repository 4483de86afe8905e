"""Copies of a two-dimensional block between layouts, with transposes done in registers."""

from __future__ import annotations

from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.calls import shared_routine
from glassgrad._kernels.builder.flow import (
    either,
    give,
    load,
    load_first,
    otherwise,
    pointer,
    span,
    store,
    store_first,
    when,
)
from glassgrad._kernels.builder.linker import REGISTER_BYTES
from glassgrad._kernels.builder.values import (
    Operand,
    Value,
    Variable,
    as_value,
    constant,
    emit,
    where,
    writing,
)


def register_lanes(dtype: NumpyDtype) -> int:
    return REGISTER_BYTES // dtype.itemsize


def ceil_div(count: Operand, size: Operand) -> Value:
    return (as_value(count) + size - 1) // size


def prefetch(address: Value) -> None:
    """Ask for a line to be brought to the L2 cache. Any address is safe."""
    writing.function.definitions["declare void @llvm.prefetch.p0(ptr, i32, i32, i32)"] = None
    emit(f"call void @llvm.prefetch.p0({pointer(address)}, i32 0, i32 2, i32 1)")


def load_up_to(address: Value, dtype: NumpyDtype, lanes: int, count: Value) -> Value:
    """`load_first`, for where the vector is usually whole."""
    return either(
        count >= lanes,
        lambda: load(address, dtype, lanes),
        lambda: load_first(address, dtype, lanes, count),
    )


def _transposed(square: list[Value]) -> list[Value]:
    """Exchange one bit of row and lane number at a time."""
    rows, count = list(square), len(square)
    for bit in (1 << power for power in range(count.bit_length() - 1)):
        low = [count + lane - bit if lane & bit else lane for lane in range(count)]
        high = [count + lane if lane & bit else lane + bit for lane in range(count)]
        for row in (row for row in range(count) if not row & bit):
            first, second = rows[row], rows[row + bit]
            rows[row], rows[row + bit] = first.shuffled(low, second), first.shuffled(high, second)
    return rows


@shared_routine(8)
def copy_block(
    dtype: NumpyDtype,
    rows: Value,
    columns: Value,
    source: Value,
    row_step: Value,
    column_step: Value,
    target: Value,
    target_step: Value,
    padded: Value,
) -> None:
    """Copy a strided block into dense rows. If `padded`, zeros fill each row's last register."""
    itemsize, lanes = dtype.itemsize, register_lanes(dtype)
    zeros = constant(0, dtype, lanes)
    width = where(padded != 0, (columns + (lanes - 1)) & -lanes, columns)
    with when(column_step == itemsize):
        whole = (columns & -lanes) * itemsize
        for row in span(rows):
            read, written = source + row * row_step, target + row * target_step
            for at in span(0, whole, REGISTER_BYTES):
                store(written + at, load(read + at, dtype, lanes))
            with when((rest := columns & (lanes - 1)) != 0):
                last = load_first(read + whole, dtype, lanes, rest)
                store_first(written + whole, last, where(padded != 0, lanes, rest))
        give(0)
    with when(row_step == itemsize):
        for column in span(0, columns, lanes):
            for row in span(0, rows, lanes):
                read = source + column * column_step + row * itemsize
                written = target + row * target_step + column * itemsize
                high, wide = rows - row, columns - column
                with when((high >= lanes) & (wide >= lanes)):
                    square = [load(read + i * column_step, dtype, lanes) for i in range(lanes)]
                    for i, values in enumerate(_transposed(square)):
                        store(written + i * target_step, values)
                    otherwise()
                    # With a count of zero, a masked load touches nothing.
                    counts = [where(wide > i, high, 0) for i in range(lanes)]
                    starts = [read + where(wide > i, i * column_step, 0) for i in range(lanes)]
                    square = [load_first(at, dtype, lanes, n) for at, n in zip(starts, counts)]
                    for i, values in enumerate(_transposed(square)):
                        with when(high > i):
                            store_first(written + i * target_step, values, width - column)
        give(0)
    for row in span(rows):
        element, written = Variable(source + row * row_step), target + row * target_step
        with when(padded != 0):
            store(written + (width - lanes) * itemsize, zeros)
        for at in span(written, written + columns * itemsize, itemsize):
            store(at, load(element, dtype))
            element.set(element + column_step)
