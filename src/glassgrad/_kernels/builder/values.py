"""Values in the code that is being written. Arithmetic on them writes LLVM's text."""

from __future__ import annotations

import struct
import threading
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype

BOOL, BYTE, INT, WORD = (np.dtype(name) for name in ("bool", "uint8", "int32", "int64"))
HALF, _BITS_16, _BITS_32 = (np.dtype(name) for name in ("float16", "uint16", "uint32"))
_FLOAT_NAMES = {HALF: "half", F32: "float", F64: "double"}

Operand: TypeAlias = "Value | float"
Binary: TypeAlias = "Callable[[Value, Operand], Value]"


class Function:
    """The text of one function, whose parameters and result are words."""

    def __init__(self, parent: Function | None) -> None:
        self.parent = parent
        # Declarations and finished inner functions, as the keys of a dict to keep their order.
        self.definitions: dict[str, None] = {} if parent is None else parent.definitions
        self.prologue: list[str] = []
        self.lines: list[str] = []
        self.names = 0
        self.frame_words = 0
        # An inner function finds its parent's values in the parent's frame, at these words.
        self.captured: list[tuple[Value, int]] = []
        self.open_branches: list[str] = []
        # The references that it gives up as it returns.
        self.owned: list[Variable] = []

    def name(self) -> str:
        self.names += 1
        return f"v{self.names}"

    def reserve(self, words: int) -> int:
        """Set aside part of the frame, and return the position of its first word."""
        self.frame_words += words
        return self.frame_words - words

    def capture(self, value: Value) -> str:
        assert self.parent is value.owner and self.parent is not None and value.lanes == 1
        at = next((at for known, at in self.captured if known is value), None)
        if at is None:
            self.captured.append((value, at := self.parent.reserve(1)))
            self.prologue += [
                f"%a{at} = add i64 %p0, {8 * at}",
                f"%b{at} = inttoptr i64 %a{at} to ptr",
                f"%c{at} = load {value.type}, ptr %b{at}",
            ]
        return f"%c{at}"

    def text(self, head: str, parameters: int) -> str:
        listed = ", ".join(f"i64 %p{position}" for position in range(parameters))
        frame = f"%block = alloca [{self.frame_words} x i64], align 64"
        body = [frame, "%frame = ptrtoint ptr %block to i64", *self.prologue, *self.lines]
        return "\n".join([f"define {head}({listed}) #0 {{", *body, "ret i64 0", "}"])


class _Writing(threading.local):
    function: Function


writing = _Writing()


def emit(line: str) -> None:
    writing.function.lines.append(line)


def instruction(text: str, dtype: NumpyDtype, lanes: int = 1) -> Value:
    function = writing.function
    name = f"%{function.name()}"
    function.lines.append(f"{name} = {text}")
    return Value(name, dtype, lanes, function)


def is_bfloat(dtype: NumpyDtype) -> bool:
    return dtype.kind not in "biuf"


def type_name(dtype: NumpyDtype, lanes: int = 1) -> str:
    element = "i1" if dtype == BOOL else _FLOAT_NAMES.get(dtype) or f"i{8 * dtype.itemsize}"
    return element if lanes == 1 else f"<{lanes} x {element}>"


def constant(number: float, dtype: NumpyDtype = WORD, lanes: int = 1) -> Value:
    if dtype.kind == "f":
        with np.errstate(all="ignore"):
            text = "0x" + struct.pack(">d", float(dtype.type(number))).hex()
    else:
        text = str(int(bool(number)) if dtype == BOOL else int(number))
    return Value(text if lanes == 1 else f"splat ({type_name(dtype)} {text})", dtype, lanes, None)


def as_value(operand: Operand) -> Value:
    """A Python int is a word, and a float a float64."""
    if isinstance(operand, Value):
        return operand
    return constant(operand, {bool: BOOL, int: WORD, float: F64}[type(operand)])


def alike(*operands: Operand) -> list[Value]:
    """The operands in one type: numbers take the dtype of the values, and scalars their lanes."""
    values = [each for each in operands if isinstance(each, Value)] or [as_value(operands[0])]
    dtype, lanes = values[0].dtype, max(value.lanes for value in values)
    assert all(value.dtype == dtype for value in values), [value.dtype for value in values]
    return [
        each.spread(lanes) if isinstance(each, Value) else constant(each, dtype, lanes)
        for each in operands
    ]


def _arithmetic(on_floats: str, signed: str, unsigned: str = "") -> tuple[Binary, Binary]:
    def forward(self: Operand, other: Operand) -> Value:
        a, b = alike(self, other)
        name = {"f": on_floats, "i": signed}.get(a.dtype.kind, unsigned or signed)
        assert name, a.dtype
        return instruction(f"{name} {a.typed}, {b.text}", a.dtype, a.lanes)

    return forward, lambda self, other: forward(other, self)


def _comparison(on_floats: str, on_integers: str) -> Binary:
    def compare(self: Value, other: Operand) -> Value:
        a, b = alike(self, other)
        sign = "" if on_integers in ("eq", "ne") else "s" if a.dtype.kind == "i" else "u"
        test = f"fcmp {on_floats}" if a.dtype.kind == "f" else f"icmp {sign}{on_integers}"
        return instruction(f"{test} {a.typed}, {b.text}", BOOL, a.lanes)

    return compare


class Value:
    """A number, or a vector of `lanes` numbers. Addresses are words. `//` rounds towards zero."""

    __slots__ = ("_text", "dtype", "lanes", "owner")

    def __init__(self, text: str, dtype: NumpyDtype, lanes: int, owner: Function | None) -> None:
        self._text, self.dtype, self.lanes, self.owner = text, dtype, lanes, owner

    @property
    def text(self) -> str:
        function = writing.function
        return self._read() if self.owner in (None, function) else function.capture(self)

    def _read(self) -> str:
        return self._text

    @property
    def type(self) -> str:
        return type_name(self.dtype, self.lanes)

    @property
    def typed(self) -> str:
        return f"{self.type} {self.text}"

    __add__, __radd__ = _arithmetic("fadd", "add")
    __sub__, __rsub__ = _arithmetic("fsub", "sub")
    __mul__, __rmul__ = _arithmetic("fmul", "mul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv", "")
    __floordiv__, __rfloordiv__ = _arithmetic("", "sdiv", "udiv")
    __mod__, __rmod__ = _arithmetic("", "srem", "urem")
    __and__, __rand__ = _arithmetic("", "and")
    __or__, __ror__ = _arithmetic("", "or")
    __xor__, __rxor__ = _arithmetic("", "xor")
    __lshift__, __rlshift__ = _arithmetic("", "shl")
    __rshift__, __rrshift__ = _arithmetic("", "ashr", "lshr")
    __lt__, __le__ = _comparison("olt", "lt"), _comparison("ole", "le")
    __gt__, __ge__ = _comparison("ogt", "gt"), _comparison("oge", "ge")
    __eq__ = _comparison("oeq", "eq")  # type: ignore[assignment]
    __ne__ = _comparison("une", "ne")  # type: ignore[assignment]

    def __neg__(self) -> Value:
        if self.dtype.kind == "f":
            return instruction(f"fneg {self.typed}", self.dtype, self.lanes)
        return instruction(f"sub {self.type} zeroinitializer, {self.text}", self.dtype, self.lanes)

    def __invert__(self) -> Value:
        return self ^ -1

    def __abs__(self) -> Value:
        return intrinsic("fabs", self) if self.dtype.kind == "f" else where(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("this is known only when the code runs: use `when` or `where`")

    def like(self, number: float) -> Value:
        return constant(number, self.dtype, self.lanes)

    def spread(self, lanes: int) -> Value:
        """A scalar in every lane."""
        if self.lanes == lanes:
            return self
        vector = type_name(self.dtype, lanes)
        first = instruction(
            f"insertelement {vector} poison, {self.typed}, i32 0", self.dtype, lanes
        )
        return first.shuffled([0] * lanes)

    def shuffled(self, picks: range | list[int], other: Value | None = None) -> Value:
        """The lanes at `picks`, counting on into `other`."""
        if len(picks) == 1:
            return self.lane(picks[0])
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {pick}' for pick in picks)}>"
        second = f"{self.type} poison" if other is None else other.typed
        return instruction(f"shufflevector {self.typed}, {second}, {mask}", self.dtype, len(picks))

    def lane(self, position: Operand) -> Value:
        return instruction(f"extractelement {self.typed}, {as_value(position).typed}", self.dtype)

    def bits_as(self, dtype: NumpyDtype) -> Value:
        return self._cast("bitcast", dtype)

    def to(self, dtype: NumpyDtype) -> Value:
        """Convert as NumPy's `astype` does."""
        source = self.dtype
        if source == dtype:
            return self
        if is_bfloat(source):
            return (self.bits_as(_BITS_16).to(_BITS_32) << 16).bits_as(F32).to(dtype)
        if source == HALF:
            return self._cast("fpext", F32).to(dtype)
        if is_bfloat(dtype):
            return _rounded_to_bfloat(self.to(F32)).bits_as(dtype)
        if dtype == HALF:
            return self.to(F32)._cast("fptrunc", dtype)
        if dtype == BOOL:
            return self != 0
        wider = dtype.itemsize > source.itemsize or source == BOOL
        if source.kind == "f" and dtype.kind == "f":
            return self._cast("fpext" if wider else "fptrunc", dtype)
        if source.kind == "f":
            # Out of range, the result is whatever the processor gives, and not undefined.
            whole = self._cast("fptosi", WORD if dtype.itemsize > 4 else INT)
            return instruction(f"freeze {whole.typed}", whole.dtype, whole.lanes).to(dtype)
        if dtype.kind == "f":
            return self._cast("sitofp" if source.kind == "i" else "uitofp", dtype)
        if wider:
            return self._cast("sext" if source.kind == "i" else "zext", dtype)
        return self._cast("trunc" if dtype.itemsize < source.itemsize else "bitcast", dtype)

    def _cast(self, how: str, dtype: NumpyDtype) -> Value:
        target = type_name(dtype, self.lanes)
        return instruction(f"{how} {self.typed} to {target}", dtype, self.lanes)


def _rounded_to_bfloat(single: Value) -> Value:
    bits = single.bits_as(_BITS_32)
    to_even = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16
    return where(single != single, 0x7FC0, to_even).to(_BITS_16)


class Variable(Value):
    """A value that can be set again. Each use reads what it holds at that point."""

    __slots__ = ()

    def __init__(self, initial: Operand) -> None:
        value, function = as_value(initial), writing.function
        super().__init__(f"%{function.name()}", value.dtype, value.lanes, function)
        function.prologue.append(f"{self._text} = alloca {self.type}")
        self.set(value)

    def _read(self) -> str:
        return self.now.text

    @property
    def now(self) -> Value:
        """What it holds here, which later changes leave alone."""
        return instruction(f"load {self.type}, ptr {self._text}", self.dtype, self.lanes)

    @property
    def cleared(self) -> str:
        """The line that sets it to zero."""
        return f"store {self.type} zeroinitializer, ptr {self._text}"

    def set(self, value: Operand) -> None:
        assert self.owner is writing.function
        emit(f"store {alike(self, value)[1].typed}, ptr {self._text}")


def where(condition: Value, chosen: Operand, other: Operand) -> Value:
    """A choice without a branch."""
    a, b = alike(chosen, other)
    lanes = max(a.lanes, condition.lanes)
    a, b = a.spread(lanes), b.spread(lanes)
    return instruction(f"select {condition.typed}, {a.typed}, {b.typed}", a.dtype, lanes)


def smaller(a: Operand, b: Operand) -> Value:
    a, b = alike(a, b)
    return where(a < b, a, b)


def larger(a: Operand, b: Operand) -> Value:
    a, b = alike(a, b)
    return where(a > b, a, b)


def call_by_name(name: str, result: NumpyDtype | None, *values: Value, lanes: int = 1) -> Value:
    kind = "void" if result is None else type_name(result, lanes)
    types = ", ".join(value.type for value in values)
    writing.function.definitions[f'declare {kind} @"{name}"({types})'] = None
    text = f'call {kind} @"{name}"({", ".join(value.typed for value in values)})'
    if result is None:
        emit(text)
        return constant(0)
    return instruction(text, result, lanes)


def intrinsic(name: str, *operands: Operand) -> Value:
    """One of LLVM's functions on floats."""
    values = alike(*operands)
    dtype, lanes = values[0].dtype, values[0].lanes
    suffix = f"{f'v{lanes}' * (lanes > 1)}f{8 * dtype.itemsize}"
    return call_by_name(f"llvm.{name}.{suffix}", dtype, *values, lanes=lanes)


def multiply_add(a: Operand, b: Operand, c: Operand) -> Value:
    """`a * b + c`, rounded once where the processor can."""
    return intrinsic("fmuladd", a, b, c)


def any_lane(mask: Value) -> Value:
    if mask.lanes == 1:
        return mask
    bits = instruction(f"bitcast {mask.typed} to i{mask.lanes}", BOOL)
    return instruction(f"icmp ne i{mask.lanes} {bits.text}, 0", BOOL)


def folded(combine: Any, vector: Value) -> Value:
    """All the lanes combined into one, by halves."""
    while (half := vector.lanes // 2) > 0:
        vector = combine(vector.shuffled(range(half)), vector.shuffled(range(half, 2 * half)))
    return vector


def counting(lanes: int, dtype: NumpyDtype = INT) -> Value:
    """The vector 0, 1, 2, ..."""
    listed = ", ".join(f"{type_name(dtype)} {lane}" for lane in range(lanes))
    return Value(f"<{listed}>", dtype, lanes, None)


def first_lanes(count: Value, lanes: int) -> Value:
    """The mask of the first `count` lanes."""
    return counting(lanes) < smaller(count, lanes).to(INT)
