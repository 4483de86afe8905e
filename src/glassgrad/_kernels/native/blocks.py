"""Copies of a two-dimensional block between layouts, with transposes done in registers."""

from typing import Any

from numba.core import cgutils, types

from glassgrad._kernels.native.jit import WORD, intrinsic, native
from glassgrad._kernels.native.machine import ceil_div, pointer_to
from glassgrad._kernels.native.simd import (
    Lanes,
    load,
    load_first,
    register_of_zeros,
    store,
    store_first,
)
from glassgrad._kernels.native.tuning import VECTOR_BYTES


@intrinsic
def _transpose_square(_: Any, zero: Any, arguments: Any) -> Any:
    """Write up to a square of `rows` by `columns`, filled out with zeros to `width` columns."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = Lanes(builder, zero)
        source, source_step, target, target_step, rows, columns, width = cgutils.unpack_tuple(
            builder, args[1]
        )
        indices = [WORD(index) for index in range(lanes.count)]

        def at(base: Any, step: Any, index: Any) -> Any:
            return lanes.offset(base, builder.mul(step, index))

        whole = [builder.icmp_signed(">=", size, WORD(lanes.count)) for size in (rows, columns)]
        with builder.if_else(builder.and_(*whole)) as (inside, at_edge):
            with inside:
                square = [lanes.load(at(source, source_step, index)) for index in indices]
                for index, row in zip(indices, lanes.transpose(square)):
                    lanes.store(at(target, target_step, index), row)
            with at_edge:
                read, written, square = lanes.first(rows), lanes.first(width), []
                for index in indices:
                    present = builder.icmp_signed("<", index, columns)
                    address = at(source, source_step, builder.select(present, index, WORD(0)))
                    square.append(builder.select(present, lanes.load(address, read), lanes.zeros))
                for index, row in zip(indices, lanes.transpose(square)):
                    with builder.if_then(builder.icmp_signed("<", index, rows)):
                        lanes.store(at(target, target_step, index), row, written)

    return types.none(zero, types.UniTuple(types.int64, 7)), write


def compile_copy(dtype: Any) -> Any:
    """The routine that copies a strided block into dense rows.

    If `padded`, it fills each row out to a whole number of vectors with zeros.
    """
    zero, itemsize = dtype.type(0), dtype.itemsize
    lanes = VECTOR_BYTES // itemsize

    def copy_block(
        rows: int,
        columns: int,
        source: int,
        row_step: int,
        column_step: int,
        target: int,
        target_step: int,
        padded: int,
    ) -> None:
        zeros = register_of_zeros(zero)
        width = ceil_div(columns, lanes) * lanes if padded else columns
        if column_step == itemsize:
            rest = columns & (lanes - 1)
            whole = (columns - rest) * itemsize
            for _ in range(rows):
                at = 0
                while at < whole:
                    store(target + at, load(source + at, zeros))
                    at += VECTOR_BYTES
                if rest:
                    last = load_first(source + at, rest, zeros)
                    store_first(target + at, lanes if padded else rest, last)
                source += row_step
                target += target_step
        elif row_step == itemsize:
            column = 0
            while column < columns:
                row = 0
                while row < rows:
                    read = (source + column * column_step + row * itemsize, column_step)
                    written = (target + row * target_step + column * itemsize, target_step)
                    sizes = (rows - row, columns - column, width - column)
                    _transpose_square(zero, read + written + sizes)
                    row += lanes
                column += lanes
        else:
            for _ in range(rows):
                if padded:
                    store(target + (width - lanes) * itemsize, zeros)
                elements = pointer_to(target, zero)
                for column in range(columns):
                    elements[column] = pointer_to(source + column * column_step, zero)[0]
                source += row_step
                target += target_step

    return native(copy_block, f"block_copy_{dtype}")
