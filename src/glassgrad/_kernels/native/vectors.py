"""A Numba type for one cache line of floats, with arithmetic, loads and stores.

A loop over these is vectorised by construction, and its last, partial vector is masked. LLVM's
own vectoriser leaves short rows and operands that may alias to a scalar loop. On a processor with
narrower registers, each operation becomes two or four.

A number that meets a vector takes the vector's type, so float32 stays float32.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import templates
from numba.extending import lower_builtin, lower_cast, models, register_model

from glassgrad._kernels.native.jit import WORD, intrinsic

VECTOR_BYTES = 64
_INT = ir.IntType(32)
_NUMBERS = (types.Float, types.Integer, types.Boolean)


class Vector(types.Type):  # type: ignore[misc]
    """As many floats of the type `element` as fill a cache line."""

    def __init__(self, element: Any) -> None:
        self.element = element
        self.bitwidth = element.bitwidth
        self.lanes = VECTOR_BYTES * 8 // element.bitwidth
        super().__init__(f"{type(self).__name__}({element})")

    def unify(self, _: Any, other: Any) -> Any:
        return self if isinstance(other, _NUMBERS) else None


class Mask(Vector):
    """A bool for each lane of a `Vector` of the same `element`."""

    def unify(self, _: Any, other: Any) -> Any:
        return None


class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Vector) -> None:
        lane = ir.IntType(1) if type(kind) is Mask else manager[kind.element].get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.lanes))


register_model(Vector)(_Model)
register_model(Mask)(_Model)


def common_vector(*kinds: Any) -> Vector | None:
    """The type in which vectors, masks and numbers meet; None if there are only numbers."""
    elements = {kind.element for kind in kinds if isinstance(kind, Vector)}
    fits = len(elements) == 1 and all(isinstance(kind, (Vector, *_NUMBERS)) for kind in kinds)
    return Vector(elements.pop()) if fits else None


def call_llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call one of LLVM's intrinsics. It completes the name from the types."""
    signature = ir.FunctionType(result, [value.type for value in values])
    suffix = "".join(filter(str.isalnum, str(signature)))
    function = cgutils.get_or_insert_function(builder.module, signature, f"{name}.{suffix}")
    return builder.call(function, values)


def repeated(builder: Any, value: Any, lanes: int) -> Any:
    """The IR value `value` in every lane."""
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(_INT, lanes)(None))


def first_lanes(builder: Any, count: Any, lanes: int) -> Any:
    """The IR mask of the first `count` lanes."""
    most = builder.select(builder.icmp_signed("<", count, WORD(lanes)), count, WORD(lanes))
    limit = repeated(builder, builder.trunc(most, _INT), lanes)
    return builder.icmp_signed("<", limit.type([_INT(lane) for lane in range(lanes)]), limit)


def either(
    builder: Any, condition: Any, likely: Callable[[], Any], other: Callable[[], Any]
) -> Any:
    """Write a branch, and return the IR value of whichever side runs."""
    outcomes = []
    with builder.if_else(condition, likely=True) as sides:
        for side, write in zip(sides, (likely, other)):
            with side:
                outcomes.append((write(), builder.block))
    if outcomes[0][0] is None:
        return None
    joined = builder.phi(outcomes[0][0].type)
    for value, block in outcomes:
        joined.add_incoming(value, block)
    return joined


def read_lanes(builder: Any, pointer: Any, count: Any, fill: Any) -> Any:
    """Load up to `count` neighbours. Lanes past them come from `fill` and touch no memory."""
    kind = fill.type
    pointer = builder.bitcast(pointer, kind.as_pointer())

    def partial() -> Any:
        mask = first_lanes(builder, count, kind.count)
        return call_llvm(builder, "llvm.masked.load", kind, pointer, _INT(1), mask, fill)

    whole = builder.icmp_signed(">=", count, WORD(kind.count))
    return either(builder, whole, lambda: builder.load(pointer, align=1), partial)


def write_lanes(builder: Any, pointer: Any, count: Any, value: Any) -> None:
    """Store the first `count` lanes of `value`."""
    pointer = builder.bitcast(pointer, value.type.as_pointer())

    def full() -> None:
        builder.store(value, pointer, align=1)

    def partial() -> None:
        mask = first_lanes(builder, count, value.type.count)
        call_llvm(builder, "llvm.masked.store", ir.VoidType(), value, pointer, _INT(1), mask)

    either(builder, builder.icmp_signed(">=", count, WORD(value.type.count)), full, partial)


def _from_number(context: Any, builder: Any, source: Any, target: Vector, value: Any) -> Any:
    return repeated(builder, context.cast(builder, value, source, target.element), target.lanes)


def _from_mask(context: Any, builder: Any, source: Any, target: Vector, value: Any) -> Any:
    return builder.uitofp(value, context.get_value_type(target))


for _kind in _NUMBERS:
    lower_cast(_kind, Vector)(_from_number)
lower_cast(Mask, Vector)(_from_mask)


def _define(function: Any, arity: int, write: Callable[..., Any], takes: Any, gives: Any) -> None:
    """Teach Numba the operator `function`, from operands of the class `takes` to a `gives`."""

    class Typing(templates.AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, _: Any) -> Any:
            kind = common_vector(*args)
            if kind is None or (takes is Mask and any(type(arg) is not Mask for arg in args)):
                return None
            return gives(kind.element)(*map(types.unliteral, args))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = takes(signature.return_type.element)
        return write(builder, *(context.cast(builder, *a, kind) for a in zip(args, signature.args)))

    templates.infer_global(function)(Typing)
    pairs = [(Vector, Vector), *((Vector, n) for n in _NUMBERS), *((n, Vector) for n in _NUMBERS)]
    for operands in pairs if arity == 2 else [(Vector,)]:
        lower_builtin(function, *operands)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, *operands: getattr(builder, name)(*operands)


def _comparison(symbol: str) -> Callable[..., Any]:
    # With a NaN, only != is true.
    compare = ir.IRBuilder.fcmp_unordered if symbol == "!=" else ir.IRBuilder.fcmp_ordered
    return lambda builder, a, b: compare(builder, symbol, a, b)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _prefix in ("", "i"):
        _define(getattr(operator, _prefix + _name), 2, _arithmetic(_instruction), Vector, Vector)
for _name, _symbol in {
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}.items():
    _define(getattr(operator, _name), 2, _comparison(_symbol), Vector, Mask)
for _name in ("and_", "or_", "xor"):
    _define(getattr(operator, _name), 2, _arithmetic(_name), Mask, Mask)
_define(operator.neg, 1, _arithmetic("fneg"), Vector, Vector)
_define(operator.invert, 1, _arithmetic("not_"), Mask, Mask)


def _element_at(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """A pointer into a C-ordered array, by flat position."""
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        lanes = WORD(Vector(kind.dtype).lanes)
        used = builder.select(builder.icmp_signed("<", count, lanes), count, lanes)
        with builder.if_then(builder.icmp_signed(">", used, WORD(0))):
            for position in (at, builder.add(at, builder.sub(used, WORD(1)))):
                cgutils.do_boundscheck(context, builder, position, fields.nitems)
    return builder.gep(fields.data, [at])


@intrinsic
def lanes_of(_: Any, array: Any) -> Any:
    """How many of the array's elements make a vector."""
    return types.int64(array), lambda *_: WORD(Vector(array.dtype).lanes)


@intrinsic
def splat(_: Any, array: Any, value: Any) -> Any:
    """A vector of the array's type, with `value` in every lane."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[1], value, signature.return_type)

    return Vector(array.dtype)(array, value), write


@intrinsic
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """The vector at the flat position `at` of a C-ordered array; zeros past `count` lanes."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = _element_at(context, builder, array, *args)
        zeros = context.get_value_type(signature.return_type)(None)
        return read_lanes(builder, pointer, args[2], zeros)

    if array.layout == "C":
        return Vector(array.dtype)(array, types.int64, types.int64), write


@intrinsic
def store(_: Any, array: Any, at: Any, count: Any, vector: Any) -> Any:
    """Write at most `count` lanes at the flat position `at` of a C-ordered array."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> None:
        write_lanes(builder, _element_at(context, builder, array, *args[:3]), args[2], args[3])

    if array.layout == "C" and vector == Vector(array.dtype):
        return types.none(array, types.int64, types.int64, vector), write


@intrinsic
def padded(_: Any, vector: Any, count: Any, fill: Any) -> Any:
    """`vector` with `fill` in the lanes past `count`."""

    def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def partial() -> Any:
            mask = first_lanes(builder, args[1], vector.lanes)
            return builder.select(mask, args[0], context.cast(builder, args[2], fill, vector))

        whole = builder.icmp_signed(">=", args[1], WORD(vector.lanes))
        return either(builder, whole, lambda: args[0], partial)

    return vector(vector, types.int64, fill), write


def _folding(combine: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_: Any, vector: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            value, half = args[0], vector.lanes // 2
            while half:
                kind = ir.VectorType(_INT, half)
                picks = [kind([_INT(start + i) for i in range(half)]) for start in (0, half)]
                value = combine(builder, *(builder.shuffle_vector(value, value, p) for p in picks))
                half //= 2
            return builder.extract_element(value, _INT(0))

        return vector.element(vector), write

    return intrinsic(typed)


total = _folding(lambda builder, a, b: builder.fadd(a, b))
# Which lane wins is unspecified if one is NaN.
largest = _folding(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
