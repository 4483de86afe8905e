"""Single machine instructions that Numba has no spelling for, in the width of their operands.

Numba computes `x * 0.5` in float64 even where `x` is a float32, which halves the width of
every vector in the loop. `like(x, 0.5)` is the constant in the type of `x`.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _numba_intrinsic

intrinsic: Callable[[Callable[..., Any]], Any] = _numba_intrinsic

_MANTISSA_BITS = {32: 23, 64: 52}
_BIAS = {32: 127, 64: 1023}


def _call(builder: Any, name: str, *values: Any) -> Any:
    kind = values[0].type
    signature = ir.FunctionType(kind, [kind] * len(values))
    return builder.call(builder.module.declare_intrinsic(name, [kind], signature), values)


@intrinsic
def like(_: Any, model: Any, value: Any) -> Any:
    """`value` in the type of `model`, or of its elements if it is an array or a pointer."""
    kind = getattr(model, "dtype", model)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[1], value, kind)

    return kind(model, value), build


@intrinsic
def by_width(_: Any, model: Any, single: Any, double: Any) -> Any:
    """`single` if `model` is a float32, else `double`, in the type of `model`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        position = 1 if model.bitwidth == 32 else 2
        return context.cast(builder, args[position], signature.args[position], model)

    return model(model, single, double), build


@intrinsic
def where(typing: Any, condition: Any, chosen: Any, other: Any) -> Any:
    """A choice without a branch."""
    kind = typing.unify_types(types.unliteral(chosen), types.unliteral(other))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return kind(types.boolean, kind, kind), build


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c` in the type of `a`, rounded once where the processor can."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "llvm.fmuladd", *args)

    return a(a, a, a), build


@intrinsic
def polynomial(_: Any, x: Any, single: Any, double: Any) -> Any:
    """Horner's rule on `single` or `double`, by the type of `x`. The constant term is first."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        position = 1 if x.bitwidth == 32 else 2
        terms = [
            context.cast(builder, builder.extract_value(args[position], power), types.float64, x)
            for power in range(len(signature.args[position]))
        ]
        total = terms.pop()
        for term in reversed(terms):
            total = _call(builder, "llvm.fmuladd", total, args[0], term)
        return total

    return x(x, single, double), build


@intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    """2 to the power of a whole number, held in a float, within the normal range."""
    integer = ir.IntType(exponent.bitwidth)
    bits, bias = _MANTISSA_BITS[exponent.bitwidth], _BIAS[exponent.bitwidth]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        # Adding 2**bits leaves the biased exponent in the lowest bits of the sum.
        lowered = builder.bitcast(builder.fadd(args[0], kind(2.0**bits + bias)), integer)
        return builder.bitcast(builder.shl(lowered, integer(bits)), kind)

    return exponent(exponent), build


@intrinsic
def split_exponent(_: Any, x: Any) -> Any:
    """The `(m, e)` with `x = m * 2**e` and `1 <= m < 2`, for a positive, normal `x`."""
    integer = ir.IntType(x.bitwidth)
    bits, bias = _MANTISSA_BITS[x.bitwidth], _BIAS[x.bitwidth]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        word = builder.bitcast(args[0], integer)
        fraction = builder.and_(word, integer((1 << bits) - 1))
        mantissa = builder.bitcast(builder.or_(fraction, integer(bias << bits)), kind)
        # The exponent field becomes the lowest bits of the float 2**bits.
        field = builder.or_(builder.lshr(word, integer(bits)), integer((bias + bits) << bits))
        exponent = builder.fsub(builder.bitcast(field, kind), kind(2.0**bits + bias))
        return context.make_tuple(builder, signature.return_type, [mantissa, exponent])

    return types.UniTuple(x, 2)(x), build


def _instruction(name: str) -> Any:
    def typed(_: Any, x: Any) -> Any:
        return x(x), lambda context, builder, signature, args: _call(builder, name, *args)

    return intrinsic(typed)


sqrt = _instruction("llvm.sqrt")
absolute = _instruction("llvm.fabs")
floor = _instruction("llvm.floor")
ceil = _instruction("llvm.ceil")
trunc = _instruction("llvm.trunc")
rint = _instruction("llvm.rint")


@intrinsic
def copysign(_: Any, x: Any, sign: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, "llvm.copysign", *args)

    return x(x, x), build
