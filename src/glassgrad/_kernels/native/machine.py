"""What Numba's Python lacks: raw addresses, atomic words, and calls by address."""

import platform
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from glassgrad._kernels.native.jit import WORD, inline, intrinsic

_MACHINE = platform.machine().lower()
IS_X86 = _MACHINE in ("x86_64", "amd64")
IS_ARM = _MACHINE in ("aarch64", "arm64")


def _word_at(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, WORD.as_pointer())


@intrinsic
def read_word(_: Any, address: Any) -> Any:
    """The word at `address`, and with it all that its writer wrote before."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load_atomic(_word_at(builder, args[0]), "acquire", 8)

    return types.int64(types.int64), write


@intrinsic
def write_word(_: Any, address: Any, value: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store_atomic(args[1], _word_at(builder, args[0]), "release", 8)

    return types.none(types.int64, types.int64), write


@intrinsic
def add_to_word(_: Any, address: Any, amount: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.atomic_rmw("add", _word_at(builder, args[0]), args[1], "acq_rel")

    return types.none(types.int64, types.int64), write


@intrinsic
def replace_word(_: Any, address: Any, old: Any, new: Any) -> Any:
    """Write `new` if the word is `old`, in one step. Return whether it was."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_word_at(builder, args[0]), *args[1:], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(types.int64, types.int64, types.int64), write


@intrinsic
def on_stack(_: Any, words: Any) -> Any:
    """The address of a copy of a tuple of integers. It lasts until the caller returns."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(cgutils.alloca_once_value(builder, args[0]), WORD)

    return types.int64(types.UniTuple(types.int64, len(words))), write


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call the C function at `address`, which takes a tuple's integers and returns nothing."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        function = ir.FunctionType(ir.VoidType(), [WORD] * len(arguments))
        target = builder.inttoptr(args[0], function.as_pointer())
        builder.call(target, cgutils.unpack_tuple(builder, args[1]))

    return types.none(types.int64, types.UniTuple(types.int64, len(arguments))), write


@intrinsic
def pointer_to(_: Any, address: Any, model: Any) -> Any:
    """`address` as something to index, with elements of the type of the number `model`."""
    kind = types.CPointer(types.unliteral(model))

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(kind))

    return kind(types.int64, model), write


@intrinsic
def clear(_: Any, address: Any, size: Any) -> Any:
    """Set `size` bytes to zero."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, builder.inttoptr(args[0], cgutils.voidptr_t), args[1], 0)

    return types.none(types.int64, types.int64), write


# A handle is `id(array)`, or 0 for no array. A kernel that takes handles compiles once for all
# ranks and layouts. Its caller must hold the arrays. These are the words of NumPy's C struct.
_DATA, _SHAPE, _STRIDES = (object.__basicsize__ + 8 * word for word in (0, 2, 3))


def _field(builder: Any, address: Any, offset: Any) -> Any:
    return builder.load(_word_at(builder, builder.add(address, offset)))


@intrinsic
def data_of(_: Any, handle: Any) -> Any:
    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _field(builder, args[0], WORD(_DATA))

    return types.int64(types.int64), write


def _per_dimension(offset: int) -> Any:
    @intrinsic
    def entry(_: Any, handle: Any, dim: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            entries = _field(builder, args[0], WORD(offset))
            return _field(builder, entries, builder.mul(args[1], WORD(8)))

        return types.int64(types.int64, types.int64), write

    return entry


size_of, stride_of = _per_dimension(_SHAPE), _per_dimension(_STRIDES)


@inline
def row_of(handle: int, index: int) -> Any:
    """The address of `array[index]`."""
    return data_of(handle) + index * stride_of(handle, 0)


@intrinsic
def ceil_div(_: Any, a: Any, b: Any) -> Any:
    """`a / b` rounded up, for `a >= 0` and `b > 0`: far less code than Python's `//`."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.udiv(builder.sub(builder.add(*args), WORD(1)), args[1])

    return types.int64(types.int64, types.int64), write


@intrinsic
def pause(_: Any) -> Any:
    """Tell the processor that this is a waiting loop."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if IS_X86:
            _call_llvm(builder, "llvm.x86.sse2.pause", [])
        elif IS_ARM:
            _call_llvm(builder, "llvm.aarch64.isb", [ir.IntType(32)(15)])

    return types.none(), write


def _call_llvm(builder: Any, name: str, args: list[Any]) -> None:
    function = ir.FunctionType(ir.VoidType(), [arg.type for arg in args])
    builder.call(cgutils.get_or_insert_function(builder.module, function, name), args)
