"""Single machine instructions that Numba has no spelling for, on floats or vectors of them.

Numba computes `x * 0.5` in float64 even where `x` is a float32, which halves the width of
every vector in the loop. `like(x, 0.5)` is the constant in the type of `x`.
"""

from typing import Any

from llvmlite import ir
from numba import types

from glassgrad._kernels.native.jit import intrinsic
from glassgrad._kernels.native.vectors import Mask, call_llvm, common_vector

_MANTISSA_BITS = {32: 23, 64: 52}
_BIAS = {32: 127, 64: 1023}


def _call(builder: Any, name: str, *values: Any) -> Any:
    return call_llvm(builder, name, values[0].type, *values)


def _integers_like(x: Any) -> Any:
    integer = ir.IntType(x.bitwidth)
    return integer if isinstance(x, types.Float) else ir.VectorType(integer, x.lanes)


def _all_as(kind: Any, context: Any, builder: Any, kinds: Any, values: Any) -> list[Any]:
    return [context.cast(builder, value, source, kind) for value, source in zip(values, kinds)]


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
    kind = common_vector(condition, chosen, other)
    kind = kind or typing.unify_types(types.unliteral(chosen), types.unliteral(other))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(args[0], *_all_as(kind, context, builder, (chosen, other), args[1:]))

    return kind(condition if type(condition) is Mask else types.boolean, chosen, other), build


def _instruction(name: str, *operands: Any) -> Any:
    """The signature and the code of LLVM's `name`, on vectors if any operand is one."""
    kind = common_vector(*operands) or operands[0]

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _call(builder, name, *_all_as(kind, context, builder, operands, args))

    return kind(*operands), build


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, rounded once where the processor can. Numbers take the type of `a`."""
    return _instruction("llvm.fmuladd", a, b, c)


@intrinsic
def polynomial(_: Any, x: Any, single: Any, double: Any) -> Any:
    """Horner's rule on `single` or `double`, by the type of `x`. The constant term is first."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        position = 1 if x.bitwidth == 32 else 2
        terms = [
            context.cast(builder, builder.extract_value(args[position], power), types.float64, x)
            for power in range(len(signature.args[position]))
        ]
        # The high terms go in pairs, which shortens the chain of dependent steps.
        square = builder.fmul(args[0], args[0])
        total = terms.pop()
        while len(terms) > 2:
            pair = _call(builder, "llvm.fmuladd", terms.pop(), args[0], terms.pop())
            total = _call(builder, "llvm.fmuladd", total, square, pair)
        for term in reversed(terms):
            total = _call(builder, "llvm.fmuladd", total, args[0], term)
        return total

    return x(x, single, double), build


@intrinsic
def power_of_two(_: Any, exponent: Any) -> Any:
    """2 to the power of a whole number, held in a float, within the normal range."""
    integer = _integers_like(exponent)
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
    integer = _integers_like(x)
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


def _unary(name: str) -> Any:
    def typed(_: Any, x: Any) -> Any:
        return _instruction(name, x)

    return intrinsic(typed)


def _binary(name: str) -> Any:
    def typed(_: Any, a: Any, b: Any) -> Any:
        return _instruction(name, a, b)

    return intrinsic(typed)


sqrt = _unary("llvm.sqrt")
absolute = _unary("llvm.fabs")
floor = _unary("llvm.floor")
ceil = _unary("llvm.ceil")
trunc = _unary("llvm.trunc")
rint = _unary("llvm.rint")
copysign = _binary("llvm.copysign")
# These call the C library, lane by lane.
library_sin = _unary("llvm.sin")
library_cos = _unary("llvm.cos")
library_pow = _binary("llvm.pow")


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Whether a mask is true anywhere. A bool is its own answer."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if type(mask) is not Mask:
            return args[0]
        bits = builder.bitcast(args[0], ir.IntType(mask.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(mask), build
