"""Explicit vector code, for the loops that LLVM's vectoriser would not get right.

`Lanes` writes LLVM instructions. `Vector` is the same thing as a value in a kernel.
Addresses and steps are integers that count bytes.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model

from glassgrad._kernels.native.jit import WORD, intrinsic
from glassgrad._kernels.native.machine import IS_ARM, IS_X86
from glassgrad._kernels.native.tuning import VECTOR_BYTES

INT = ir.IntType(32)


def _element(dtype: Any) -> Any:
    if isinstance(dtype, types.Integer):
        return ir.IntType(dtype.bitwidth)
    return ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()


class Lanes:
    """Writes instructions on vectors of `count` elements, one register's worth by default."""

    def __init__(self, builder: Any, dtype: Any, count: int | None = None) -> None:
        self.builder = builder
        self.itemsize = dtype.bitwidth // 8
        self.count = count or VECTOR_BYTES // self.itemsize
        self.element = _element(dtype)
        self.type = ir.VectorType(self.element, self.count)
        self.zeros = self.type(None)
        kind = "i" if isinstance(dtype, types.Integer) else "f"
        self.suffix = f"v{self.count}{kind}{dtype.bitwidth}"

    def call(self, name: str, result: Any, *args: Any) -> Any:
        signature = ir.FunctionType(result, [arg.type for arg in args])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, args)

    def pointer(self, address: Any, kind: Any) -> Any:
        cast = self.builder.inttoptr if address.type == WORD else self.builder.bitcast
        return cast(address, kind.as_pointer())

    def offset(self, address: Any, distance: Any) -> Any:
        distance = WORD(distance) if isinstance(distance, int) else distance
        return self.builder.gep(self.pointer(address, ir.IntType(8)), [distance])

    def shuffle(self, first: Any, second: Any, order: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT, len(order))(order))

    def splat(self, value: Any) -> Any:
        empty = ir.VectorType(value.type, self.count)(ir.Undefined)
        single = self.builder.insert_element(empty, value, INT(0))
        return self.shuffle(single, empty, [0] * self.count)

    def first(self, count: Any) -> Any:
        """A mask of the first `count` lanes."""
        positions = ir.VectorType(INT, self.count)(list(range(self.count)))
        fewer = self.builder.icmp_signed("<", count, WORD(self.count))
        bound = self.builder.trunc(self.builder.select(fewer, count, WORD(self.count)), INT)
        return self.builder.icmp_signed("<", positions, self.splat(bound))

    def broadcast(self, address: Any) -> Any:
        return self.splat(self.builder.load(self.pointer(address, self.element), align=1))

    def load(self, address: Any, mask: Any = None) -> Any:
        """Lanes outside `mask` are zero, and their memory is not touched."""
        pointer = self.pointer(address, self.type)
        if mask is None:
            return self.builder.load(pointer, align=1)
        name = f"llvm.masked.load.{self.suffix}.p0"
        return self.call(name, self.type, pointer, INT(1), mask, self.zeros)

    def store(self, address: Any, value: Any, mask: Any = None) -> None:
        pointer = self.pointer(address, self.type)
        if mask is None:
            self.builder.store(value, pointer, align=1)
        else:
            name = f"llvm.masked.store.{self.suffix}.p0"
            self.call(name, ir.VoidType(), value, pointer, INT(1), mask)

    def gather(self, address: Any, indices: Any, mask: Any, otherwise: Any) -> Any:
        """The elements at `indices` from `address`."""
        base = self.pointer(address, self.element)
        pointers = self.builder.gep(base, [indices], source_etype=self.element)
        # llvmlite does not know that a vector of indices gives a vector of pointers.
        pointers.type = ir.VectorType(base.type, self.count)
        name = f"llvm.masked.gather.{self.suffix}.v{self.count}p0"
        return self.call(name, self.type, pointers, INT(1), mask, otherwise)

    def multiply_add(self, a: Any, b: Any, c: Any) -> Any:
        return self.call(f"llvm.fmuladd.{self.suffix}", self.type, a, b, c)

    def prefetch(self, address: Any) -> None:
        """Ask for a line to be brought to the L2 cache. Any address is safe."""
        self.call("llvm.prefetch.p0", ir.VoidType(), address, INT(0), INT(2), INT(1))

    def settled(self, value: Any) -> Any:
        """`value`, computed and in a register before any later load. It costs no instruction."""
        if not (IS_X86 or IS_ARM):
            return value
        constraints = f"={'v' if IS_X86 else 'w'},0,~{{memory}}"
        signature = ir.FunctionType(self.type, [self.type])
        return self.builder.asm(signature, "", constraints, [value], side_effect=True)

    def transpose(self, rows: list[Any]) -> list[Any]:
        """Transpose a square, by exchanging one bit of row and lane number at a time."""
        rows, count = list(rows), self.count
        for bit in (1 << power for power in range(count.bit_length() - 1)):
            low = [count + lane - bit if lane & bit else lane for lane in range(count)]
            high = [count + lane if lane & bit else lane + bit for lane in range(count)]
            for row in (row for row in range(count) if not row & bit):
                pair = rows[row], rows[row + bit]
                rows[row], rows[row + bit] = self.shuffle(*pair, low), self.shuffle(*pair, high)
        return rows

    @contextlib.contextmanager
    def loop(self, start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
        """A counted loop that LLVM leaves as it is written."""
        builder, module = self.builder, self.builder.module
        entry = builder.block
        body, after = builder.append_basic_block("loop"), builder.append_basic_block("after")
        builder.cbranch(builder.icmp_signed("<", start, stop), body, after)
        builder.position_at_end(body)
        index = builder.phi(WORD)
        index.add_incoming(start, entry)
        yield index
        following = builder.add(index, WORD(step), flags=["nsw"])
        index.add_incoming(following, builder.block)
        again = builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
        # A loop's metadata must begin with a reference to itself.
        hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        name = module.add_metadata([ir.MetaDataString(module, module.get_unique_name("loop"))])
        name.operands = (name, hint)
        again.set_metadata("llvm.loop", name)
        builder.position_at_end(after)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Vector({dtype}, {count})")

    def lanes(self, builder: Any) -> Lanes:
        return Lanes(builder, self.dtype, self.count)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(_element(kind.dtype), kind.count))


def zeros_of(count: int | None) -> Any:
    """An intrinsic from a number to `count` zeros of its type, or one register of them."""

    @intrinsic
    def zeros(_: Any, number: Any) -> Any:
        kind = Vector(number, count or VECTOR_BYTES * 8 // number.bitwidth)
        return kind(number), lambda context, builder, signature, args: kind.lanes(builder).zeros

    return zeros


register_of_zeros = zeros_of(None)


@intrinsic
def full_like(_: Any, model: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return model.lanes(builder).splat(args[1])

    return model(model, model.dtype), write


@intrinsic
def load(_: Any, address: Any, model: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return model.lanes(builder).load(args[0])

    return model(types.int64, model), write


@intrinsic
def load_first(_: Any, address: Any, count: Any, model: Any) -> Any:
    """At most `count` elements, and then zeros."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = model.lanes(builder)
        return lanes.load(args[0], lanes.first(args[1]))

    return model(types.int64, types.int64, model), write


@intrinsic
def store(_: Any, address: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value.lanes(builder).store(*args)

    return types.none(types.int64, value), write


@intrinsic
def store_first(_: Any, address: Any, count: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        lanes = value.lanes(builder)
        lanes.store(args[0], args[2], lanes.first(args[1]))

    return types.none(types.int64, types.int64, value), write


@intrinsic
def prefetch(_: Any, address: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        Lanes(builder, types.float32).prefetch(builder.inttoptr(args[0], cgutils.voidptr_t))

    return types.none(types.int64), write


@intrinsic
def keep_from(_: Any, lane: Any, value: Any, otherwise: Any) -> Any:
    """`otherwise` in the lanes before `lane`, and `value` in the rest."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(value.lanes(builder).first(args[0]), args[2], args[1])

    return value(types.int64, value, value), write


@intrinsic
def larger(_: Any, kept: Any, other: Any) -> Any:
    """The larger in each lane, or `kept` where either is NaN."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), args[1], args[0])

    return kept(kept, kept), write


@intrinsic
def total(_: Any, value: Any) -> Any:
    """The sum of the lanes."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes, rest, count = value.lanes(builder), args[0], value.count
        while count := count // 2:
            halves = (lanes.shuffle(rest, rest, list(range(at, at + count))) for at in (0, count))
            rest = builder.fadd(*halves)
        return builder.extract_element(rest, INT(0))

    return value.dtype(value), write


def _arithmetic(instruction: str) -> Any:
    # Not operators: Numba would try these overloads on every `+` that any kernel contains.
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(*args, flags=["contract"])

        return a(a, a), write

    return apply


add, subtract, multiply, divide = map(_arithmetic, ("fadd", "fsub", "fmul", "fdiv"))


@intrinsic
def lane_count(_: Any, number: Any) -> Any:
    """How many numbers of this type fill a register."""
    return types.int64(number), lambda *_: WORD(VECTOR_BYTES * 8 // number.bitwidth)
