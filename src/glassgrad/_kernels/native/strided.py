"""The one loop behind every elementwise kernel and copy. `_kernels.strided` plans its walk.

Arrays arrive as the addresses of their Python objects, and the plan holds their strides, so one
compiled signature serves every rank and layout. Each load looks at its operand's stride, which
is the same throughout a launch: the processor predicts those branches.
"""

import functools
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils

from glassgrad._kernels.native import vectors
from glassgrad._kernels.native.jit import WORD, intrinsic, kernel
from glassgrad._kernels.native.vectors import Mask, Vector, call_llvm, either, repeated
from glassgrad._kernels.native.walks import HEADER

_ALIGNMENT = ir.IntType(32)(1)


def _data_address(builder: Any, array_id: Any) -> Any:
    # NumPy's ABI puts the data pointer first after the object's header.
    field = builder.add(array_id, WORD(object.__basicsize__))
    return builder.load(builder.inttoptr(field, WORD.as_pointer()))


@intrinsic
def flat_array(_: Any, array_id: Any, size: Any, model: Any) -> Any:
    """The memory of the dense array whose `id` is given, typed like the 1-D array `model`."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(model)(context, builder)
        data = builder.inttoptr(_data_address(builder, args[0]), array.data.type)
        itemsize = WORD(model.dtype.bitwidth // 8)
        context.populate_array(
            array, data=data, shape=[args[1]], strides=[itemsize], itemsize=itemsize, meminfo=None
        )
        return array._getvalue()

    return model(types.int64, types.int64, model), write


@intrinsic
def _data_addresses(_: Any, array_ids: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        each = cgutils.unpack_tuple(builder, args[0])
        return context.make_tuple(builder, array_ids, [_data_address(builder, i) for i in each])

    return array_ids(array_ids), write


@intrinsic
def _strides_at(_: Any, plan: Any, position: Any, array_ids: Any) -> Any:
    """One number for each array, from `plan[position:]`."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.gep(context.make_array(plan)(context, builder, args[0]).data, [args[1]])
        strides = [builder.load(builder.gep(first, [WORD(i)])) for i in range(len(array_ids))]
        return context.make_tuple(builder, array_ids, strides)

    return array_ids(plan, types.int64, array_ids), write


@intrinsic
def _advanced(_: Any, addresses: Any, strides: Any, steps: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pairs = zip(*(cgutils.unpack_tuple(builder, each) for each in args[:2]))
        moved = [builder.add(address, builder.mul(stride, args[2])) for address, stride in pairs]
        return context.make_tuple(builder, addresses, moved)

    return addresses(addresses, strides, types.int64), write


def _lane_pointers(builder: Any, kind: Any, address: Any, stride: Any) -> Any:
    strides = repeated(builder, stride, kind.count)
    offsets = builder.mul(strides, strides.type([WORD(lane) for lane in range(kind.count)]))
    addresses = builder.add(repeated(builder, address, kind.count), offsets)
    return builder.inttoptr(addresses, ir.VectorType(kind.element.as_pointer(), kind.count))


def _read(builder: Any, kind: Any, itemsize: int, address: Any, stride: Any, count: Any) -> Any:
    pointer = builder.inttoptr(address, kind.element.as_pointer())
    # Ones in the unused lanes keep quotients and logarithms from flagging a NaN.
    fill = kind(1)

    def adjacent() -> Any:
        return vectors.read_lanes(builder, pointer, count, fill)

    def broadcast() -> Any:
        return repeated(builder, builder.load(pointer, align=1), kind.count)

    def gathered() -> Any:
        pointers = _lane_pointers(builder, kind, address, stride)
        mask = vectors.first_lanes(builder, count, kind.count)
        return call_llvm(builder, "llvm.masked.gather", kind, pointers, _ALIGNMENT, mask, fill)

    def apart() -> Any:
        return either(builder, builder.icmp_signed("==", stride, WORD(0)), broadcast, gathered)

    return either(builder, builder.icmp_signed("==", stride, WORD(itemsize)), adjacent, apart)


@intrinsic
def _write_result(_: Any, address: Any, stride: Any, count: Any, vector: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, stride, count, value = args

        def adjacent() -> None:
            pointer = builder.inttoptr(address, value.type.as_pointer())
            vectors.write_lanes(builder, pointer, count, value)

        def scattered() -> None:
            pointers = _lane_pointers(builder, value.type, address, stride)
            mask = vectors.first_lanes(builder, count, vector.lanes)
            operands = (value, pointers, _ALIGNMENT, mask)
            call_llvm(builder, "llvm.masked.scatter", ir.VoidType(), *operands)

        itemsize = WORD(vector.bitwidth // 8)
        either(builder, builder.icmp_signed("==", stride, itemsize), adjacent, scattered)

    if type(vector) is Vector:
        return types.none(types.int64, types.int64, types.int64, vector), write


def _argument_reader(kinds: str, element: Any) -> Any:
    """Make the intrinsic that collects a function's next arguments, as `kinds` describes them."""
    vector = Vector(element)
    by_kind = {"a": vector, "m": Mask(element)}

    @intrinsic
    def read_arguments(_: Any, addresses: Any, strides: Any, numbers: Any, count: Any) -> Any:
        number_types = iter(numbers)
        result = types.Tuple([by_kind.get(kind) or next(number_types) for kind in kinds])

        def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            at, steps, plain = (cgutils.unpack_tuple(builder, each) for each in args[:3])
            places = iter(zip(at[1:], steps[1:]))
            floats, flags = (
                context.get_value_type(vector),
                ir.VectorType(ir.IntType(8), vector.lanes),
            )
            values = []
            for kind in kinds:
                if kind == "n":
                    values.append(plain.pop(0))
                elif kind == "a":
                    itemsize = element.bitwidth // 8
                    values.append(_read(builder, floats, itemsize, *next(places), args[3]))
                else:
                    found = _read(builder, flags, 1, *next(places), args[3])
                    values.append(builder.icmp_unsigned("!=", found, flags(None)))
            return context.make_tuple(builder, result, values)

        return result(addresses, strides, numbers, types.int64), write

    return read_arguments


@functools.cache
def mapping(function: Any, kinds: str, dtype: Any) -> Any:
    """The kernel that applies `function` to vectors of `dtype` and writes to the first array.

    `kinds` has a letter for each parameter: an `a`rray of floats, a `m`ask or a `n`umber,
    which may be None.
    """
    element = numba.from_dtype(dtype)
    lanes = Vector(element).lanes
    read_arguments = _argument_reader(kinds, element)

    def walk(part: int, start: int, stop: int, plan: Any, arrays: Any, numbers: Any) -> None:
        tile, tiles, width, rows, outer = plan[0], plan[1], plan[2], plan[3], plan[4]
        strides = _strides_at(plan, HEADER, arrays)
        row_strides = _strides_at(plan, HEADER + len(arrays), arrays)
        origin = _data_addresses(arrays)
        while start < stop:
            rest, row = divmod(start, rows)
            rest, piece = divmod(rest, tiles)
            at = _advanced(_advanced(origin, row_strides, row), strides, piece * tile)
            entry = HEADER + 2 * len(arrays)
            for _ in range(outer):
                rest, index = divmod(rest, plan[entry])
                at = _advanced(at, _strides_at(plan, entry + 1, arrays), index)
                entry += len(arrays) + 1
            length = min(tile, width - piece * tile)
            end = min(start + rows - row, stop)
            while start < end:
                here, left = at, length
                while left > 0:
                    result = function(*read_arguments(here, strides, numbers, left))
                    _write_result(here[0], strides[0], left, result)
                    here, left = _advanced(here, strides, lanes), left - lanes
                at = _advanced(at, row_strides, 1)
                start += 1

    return kernel(walk, name=f"{function.__name__}_{dtype}")
