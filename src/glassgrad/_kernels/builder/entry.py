"""How Python calls a kernel: one builtin, which picks the code for its arguments' kinds.

An argument's kind is its dtype and whether it is 0-d, or its Python type. Shapes, strides and
values are no part of it, so a kernel is written once for all of them.
"""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.state import report_flags
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels.builder.flow import Memory, Stack, give, load, repeat, span, when
from glassgrad._kernels.builder.linker import HAS_FLOAT16, Routine, call_address, call_c, outside
from glassgrad._kernels.builder.objects import (
    HEAD,
    MOST_DIMS,
    NativeArray,
    array_in,
    call_python,
    drop,
    has_type,
    hold,
    is_instance,
    known,
    none,
    python_api,
)
from glassgrad._kernels.builder.pool import INVALID, take_flags
from glassgrad._kernels.builder.values import BYTE, INT, WORD, Value, Variable, where
from glassgrad._kernels.compiler import building
from glassgrad._kernels.kernel import ENABLED, LAST_NAME
from glassgrad._kernels.kernel import ON_TENSORS as ON_TENSORS

MOST_ARGUMENTS = 12
# What native code returns to leave a call to the op's body. It returns 0 for an error.
DECLINED = 1

DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "bfloat16", "float32", "float64"]
DTYPES += ["float16"] * HAS_FLOAT16
_OTHERS = (float, int, True, False, None, object)
# The codes of kinds: 1 and up for `_OTHERS`, then two for each dtype, the second for 0-d.
_FLOAT, _INT, _TRUE, _FALSE, _NONE, _OBJECT, _ARRAY = range(1, 8)
_CODE_BITS = 5
_CODES = np.zeros(256, np.uint8)
for _character in np.typecodes["All"]:
    if np.dtype(_character).name in DTYPES:
        _CODES[np.dtype(_character).num] = _ARRAY + 2 * DTYPES.index(np.dtype(_character).name)
_BFLOAT_NAME = ctypes.create_string_buffer(b"ml_dtypes.bfloat16")
# Byte offsets in NumPy's dtype struct, and of the name of a type.
_SCALAR_TYPE, _BYTE_ORDER, _TYPE_NUMBER, _TYPE_NAME = HEAD, HEAD + 10, HEAD + 12, HEAD + 8
_FASTCALL_WITH_KEYWORDS = 0x82

# The words of a builtin's own block, and those that begin each of its variants.
_FIRST, _SPECIALISE, _FALLBACK, _MODE, _NAME = range(5)
_KEY, _NEXT, _FUNCTION, _DETAILS = range(4)


class ArrayKind(NamedTuple):
    dtype: NumpyDtype
    is_scalar: bool


Kind: TypeAlias = ArrayKind | type | bool | None
# The address of `function(details, words, mode)`, then the words of its details. After the
# words of the most arguments that there can be comes the address of the arguments themselves.
Variant: TypeAlias = Sequence[int]


class Unsupported(Exception):
    """No code can be written for arguments of these kinds."""


def _kinds_of(key: int) -> list[Kind]:
    kinds: list[Kind] = []
    for position in range(MOST_ARGUMENTS):
        code = (key >> (_CODE_BITS * position)) % (1 << _CODE_BITS)
        if code >= _ARRAY:
            index, is_scalar = divmod(code - _ARRAY, 2)
            kinds.append(ArrayKind(dtypes.BY_NAME[DTYPES[index]]._numpy, bool(is_scalar)))
        elif code:
            kinds.append(_OTHERS[code - 1])
    return kinds


@Routine
def code_of_dtype(dtype: Value) -> None:
    """The same number for equal dtype objects, and 0 for one that has no kernels."""
    number, order = load(dtype + _TYPE_NUMBER, INT).to(WORD), load(dtype + _BYTE_ORDER, BYTE)
    with when((order == ord("=")) | (order == ord("|"))):
        with when(number < len(_CODES)):
            give(load(outside("codes", _CODES.ctypes.data) + number, BYTE))
        name = load(load(dtype + _SCALAR_TYPE) + _TYPE_NAME)
        bfloat = outside("bfloat_name", ctypes.addressof(_BFLOAT_NAME))
        with when(call_c("strcmp", name, bfloat, result=INT) == 0):
            give(_ARRAY + 2 * DTYPES.index("bfloat16"))


@Routine
def _classify(argument: Value, on_tensors: Value, word_at: Value) -> None:
    """The code of an argument's kind. Its word is its array, its number, or itself."""
    word = Memory(word_at)
    word[0] = argument
    with when(has_type(argument, int)):
        overflow = Stack(1, INT)
        word[0] = call_c("PyLong_AsLongLongAndOverflow", argument, overflow.address)
        with when(overflow[0] == 0):
            give(_INT)
        word[0] = argument
    for its_code, constant in ((_NONE, None), (_TRUE, True), (_FALSE, False)):
        with when(argument == known(str(constant), constant)):
            word[0] = int(bool(constant))
            give(its_code)
    with when(~has_type(argument, float)):
        with when((handle := array_in(argument, on_tensors)) != 0):
            array = NativeArray(handle)
            code = code_of_dtype(array.dtype_object)
            with when((code != 0) & (array.ndim <= MOST_DIMS)):
                word[0] = handle
                give(code + (array.ndim == 0).to(WORD))
        # Among arrays, NumPy's float64 scalar is an array, although it is a float.
        with when((on_tensors == 0) | ~is_instance(argument, float)):
            give(_OBJECT)
    word[0] = load(argument + HEAD)
    give(_FLOAT)


def _variant_for(block: Memory, key: Value) -> Memory:
    variant = Variable(block[_FIRST])
    with repeat() as leave:
        with when(variant == 0):
            with when((number := call_c("PyLong_FromLongLong", key)) == 0):
                give(0)
            made = call_python(block[_SPECIALISE], number)
            drop(number)
            with when(made == 0):
                give(0)
            variant.set(call_c("PyLong_AsLongLong", made))
            drop(made)
        leave(Memory(variant)[_KEY] == key)
        variant.set(Memory(variant)[_NEXT])
    return Memory(variant.now)


@Routine
def _enter(own: Value, arguments: Value, count: Value, keywords: Value) -> None:
    block, result = NativeArray(own).elements, Variable(DECLINED)
    is_enabled = load(outside("enabled", ENABLED.ctypes.data)) != 0
    with when(is_enabled & (keywords == 0) & (count <= MOST_ARGUMENTS)):
        words, codes = Stack(MOST_ARGUMENTS + 1), Stack(MOST_ARGUMENTS)
        words[MOST_ARGUMENTS] = arguments
        default = load(outside("default_dtype", dtypes.DEFAULT_KEY.ctypes.data))
        key = Variable(default << (_CODE_BITS * MOST_ARGUMENTS))
        for at in span(count):
            codes[at] = _classify(Memory(arguments)[at], block[_MODE] & ON_TENSORS, words.at(at))
            key.set(key | (codes[at] << (_CODE_BITS * at)))
        variant = _variant_for(block, key.now)
        with when(variant[_FUNCTION] != 0):
            # Once the GIL is released, another thread could replace a tensor's array.
            for at in span(count):
                hold(where(codes[at] >= _ARRAY, words[at], 0))
            take_flags()
            function, details = variant[_FUNCTION], variant.at(_DETAILS)
            result.set(call_address(function, details, words.address, block[_MODE]))
            for at in span(count):
                drop(where(codes[at] >= _ARRAY, words[at], 0))
    with when(result == DECLINED):
        with when(block[_FALLBACK] == 0):
            give(hold(none()))
        give(call_c("PyObject_Vectorcall", block[_FALLBACK], arguments, count, keywords))
    with when((block[_NAME] != 0) & (result != 0)):
        Memory(outside("last_name", LAST_NAME.ctypes.data))[0] = block[_NAME]
        with when((flags := take_flags()) != 0):
            is_nan = where(flags & INVALID != 0, known("True", True), known("False", False))
            reported = call_python(known("report_flags", report_flags), is_nan)
            drop(where(reported == 0, result, reported))
            result.set(where(reported == 0, 0, result))
    give(result)


class Variants:
    """The code of one kernel for each combination of kinds that it has been called with."""

    def __init__(self, name: int, specialise: Callable[[int], Variant]) -> None:
        self._name, self._specialise = name, specialise
        # Whatever native code has an address of.
        self._held: list[Any] = []

    def builtin(self, name: str, mode: int, fallback: Any) -> Callable[..., Any]:
        block = np.zeros(_NAME + 1, WORD)
        links = [block[_FIRST:]]

        def add_variant(key: int) -> int:
            variant = np.array([key, 0, *self._specialise(key)], WORD)
            address = variant.ctypes.data
            with building:
                links.append(variant[_NEXT:])
                links[-2][0] = address
            return address

        block[1:] = id(add_variant), id(fallback) if fallback else 0, mode, self._name
        text = ctypes.create_string_buffer(name.encode())
        fields = [ctypes.addressof(text), _enter.address, _FASTCALL_WITH_KEYWORDS, 0]
        definition = np.array(fields, WORD)
        self._held += [add_variant, fallback, text, definition]
        _all.append(self)
        types = (ctypes.py_object, ctypes.c_size_t, ctypes.py_object, ctypes.c_size_t)
        made: Callable[..., Any] = python_api("PyCFunction_NewEx", *types)(
            definition.ctypes.data, block, 0
        )
        return made


_all: list[Variants] = []


def variant_for(specialise: Callable[[list[Kind]], Variant], key: int) -> Variant:
    try:
        return specialise(_kinds_of(key))
    except Unsupported:
        return [0]


def check() -> None:
    """Raise if this llvmlite or this Python cannot build what every kernel needs."""
    assert _enter.address
