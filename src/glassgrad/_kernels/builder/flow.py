"""Branches, loops and memory in the code that is being written."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from glassgrad._core.dtypes import F32, F64
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.values import (
    BOOL,
    BYTE,
    HALF,
    WORD,
    Operand,
    Value,
    Variable,
    alike,
    as_value,
    constant,
    emit,
    first_lanes,
    instruction,
    type_name,
    writing,
)


def label() -> str:
    return writing.function.name()


def place(name: str) -> None:
    """Go on at the label `name`."""
    emit(f"br label %{name}\n{name}:")


def jump(name: str, condition: Value | None = None) -> None:
    following = label()
    test = "i1 1" if condition is None else condition.typed
    emit(f"br {test}, label %{name}, label %{following}\n{following}:")


@contextmanager
def when(condition: Value) -> Iterator[None]:
    """The block runs if the condition holds. Within it, `otherwise()` starts the other branch."""
    branches, taken = writing.function.open_branches, label()
    branches.append(skipped := label())
    emit(f"br {condition.typed}, label %{taken}, label %{skipped}\n{taken}:")
    yield
    place(branches.pop())


def otherwise() -> None:
    branches = writing.function.open_branches
    skipped, branches[-1] = branches[-1], label()
    emit(f"br label %{branches[-1]}\n{skipped}:")


def either(condition: Value, chosen: Callable[[], Value], other: Callable[[], Value]) -> Value:
    """The value of whichever side runs."""
    with when(condition):
        outcome = Variable(chosen())
        otherwise()
        outcome.set(other())
    return outcome.now


@contextmanager
def repeat() -> Iterator[Callable[[Value], None]]:
    """The block runs again and again. It gets a function that leaves if a condition holds."""
    top, end = label(), label()
    place(top)
    yield lambda condition: jump(end, condition)
    emit(f"br label %{top}\n{end}:")


def span(first: Operand, stop: Operand | None = None, step: Operand = 1) -> Iterator[Value]:
    """A loop like `range`, with a positive step. Its body is written once."""
    position = Variable(0 if stop is None else first)
    end = as_value(first if stop is None else stop) + 0
    with repeat() as leave:
        leave(position >= end)
        yield position.now
        position.set(position + step)


def give(result: Operand) -> None:
    """Return from the function."""
    emit(f"ret {as_value(result).to(WORD).typed}\n{label()}:")


def pointer(address: Operand) -> str:
    return f"ptr {instruction(f'inttoptr {as_value(address).typed} to ptr', WORD).text}"


def load(address: Operand, dtype: NumpyDtype = WORD, lanes: int = 1) -> Value:
    """Read neighbours, at any alignment."""
    if dtype == BOOL:
        return load(address, BYTE, lanes).to(BOOL)
    text = f"load {type_name(dtype, lanes)}, {pointer(address)}, align 1"
    return instruction(text, dtype, lanes)


def store(address: Operand, value: Value) -> None:
    stored = value.to(BYTE) if value.dtype == BOOL else value
    emit(f"store {stored.typed}, {pointer(address)}, align 1")


def _masked(name: str, kind: Value, result: str, operands: str, types: str) -> str:
    element = "f" if kind.dtype in (F32, F64, HALF) else "i"
    function = f"@llvm.masked.{name}.v{kind.lanes}{element}{8 * kind.dtype.itemsize}.p0"
    writing.function.definitions[f"declare {result} {function}({types})"] = None
    return f"call {result} {function}({operands})"


def load_first(address: Value, dtype: NumpyDtype, lanes: int, count: Value) -> Value:
    """Read `count` neighbours, or a whole vector. Other lanes are zero, and touch no memory."""
    if dtype == BOOL:
        return load_first(address, BYTE, lanes, count).to(BOOL)
    mask, zeros = first_lanes(count, lanes), Value("zeroinitializer", dtype, lanes, None)
    operands = f"{pointer(address)}, i32 1, {mask.typed}, {zeros.typed}"
    call = _masked("load", zeros, zeros.type, operands, f"ptr, i32, {mask.type}, {zeros.type}")
    return instruction(call, dtype, lanes)


def store_first(address: Value, value: Value, count: Value) -> None:
    """Write `count` lanes, or all."""
    value = value.to(BYTE) if value.dtype == BOOL else value
    with when(count >= value.lanes):  # A masked store is slow on AMD's processors.
        store(address, value)
        otherwise()
        mask = first_lanes(count, value.lanes)
        operands = f"{value.typed}, {pointer(address)}, i32 1, {mask.typed}"
        emit(_masked("store", value, "void", operands, f"{value.type}, ptr, i32, {mask.type}"))


class Memory:
    """The elements from an address on, to read and write by position."""

    def __init__(self, address: Value, dtype: NumpyDtype = WORD) -> None:
        self._address, self.dtype = address, dtype

    @property
    def address(self) -> Value:
        return self._address

    def at(self, position: Operand) -> Value:
        return as_value(self.address + position * self.dtype.itemsize)

    def __getitem__(self, position: Operand) -> Value:
        return load(self.at(position), self.dtype)

    def __setitem__(self, position: Operand, value: Operand) -> None:
        model = constant(0, self.dtype)
        store(self.at(position), value if isinstance(value, Value) else alike(model, value)[1])

    def vector(self, position: Operand, lanes: int) -> Value:
        return load(self.at(position), self.dtype, lanes)

    def from_(self, position: Operand) -> Memory:
        return Memory(self.at(position), self.dtype)


class Stack(Memory):
    """Uninitialised memory in the frame of the function. Its inner functions may read it."""

    def __init__(self, count: int, dtype: NumpyDtype = WORD) -> None:
        self.dtype, self._owner = dtype, writing.function
        self._offset = 8 * self._owner.reserve(-(-count * dtype.itemsize // 8))

    @property
    def address(self) -> Value:
        frame = "%frame" if writing.function is self._owner else "%p0"
        return as_value(Value(frame, WORD, 1, None) + self._offset)
