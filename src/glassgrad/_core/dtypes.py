"""Element types, and PyTorch's rules for mixing them."""

from __future__ import annotations

import builtins
import functools
import importlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from glassgrad._core.locks import cached_property


class dtype:
    """The type of a tensor's elements, such as `float32`."""

    def __init__(self, name: str, kind: str, itemsize: int, title: str) -> None:
        self.name = name
        self.kind = kind  # as in NumPy: b, u, i, f or c
        self.itemsize = itemsize
        self._title = title  # its name in PyTorch's messages
        self.is_floating_point = kind == "f"
        self.is_complex = kind == "c"
        self.is_signed = kind in "ifc"
        self._category = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}[kind]
        BY_NAME[name] = self

    @cached_property
    def _numpy(self) -> np.dtype[Any]:
        if self.name == "bfloat16":
            importlib.import_module("ml_dtypes")  # teaches NumPy the name
        return np.dtype(self.name)

    def to_real(self) -> dtype:
        return {complex64: float32, complex128: float64}.get(self, self)

    def to_complex(self) -> dtype:
        return promote_types(self, complex64)

    def __repr__(self) -> str:
        return f"torch.{self.name}"

    def __reduce__(self) -> str:
        return self.name


BY_NAME: dict[str, dtype] = {}

bool_ = dtype("bool", "b", 1, "Bool")
uint8 = dtype("uint8", "u", 1, "Byte")
uint16 = dtype("uint16", "u", 2, "UInt16")
uint32 = dtype("uint32", "u", 4, "UInt32")
uint64 = dtype("uint64", "u", 8, "UInt64")
int8 = dtype("int8", "i", 1, "Char")
int16 = dtype("int16", "i", 2, "Short")
int32 = dtype("int32", "i", 4, "Int")
int64 = dtype("int64", "i", 8, "Long")
float16 = dtype("float16", "f", 2, "Half")
bfloat16 = dtype("bfloat16", "f", 2, "BFloat16")
float32 = dtype("float32", "f", 4, "Float")
float64 = dtype("float64", "f", 8, "Double")
complex64 = dtype("complex64", "c", 8, "ComplexFloat")
complex128 = dtype("complex128", "c", 16, "ComplexDouble")

F32, F64 = float32._numpy, float64._numpy


class _FromNumpy(dict[Any, dtype]):
    def __missing__(self, key: np.dtype[Any]) -> dtype:
        if key.name not in BY_NAME or not key.isnative:
            raise TypeError(
                f"can't convert np.ndarray of type {key}. The only supported types are: "
                f"{', '.join(BY_NAME)}, in native byte order."
            )
        self[key] = BY_NAME[key.name]
        return self[key]


dtype_of = _FromNumpy().__getitem__

_default = float32
# The same for native code, which keeps one variant of a kernel for each default.
DEFAULT_KEY = np.zeros(1, np.int64)


def get_default_dtype() -> dtype:
    """The dtype that Python floats become."""
    return _default


def set_default_dtype(d: dtype) -> None:
    """Choose the dtype that Python floats become."""
    global _default
    if not isinstance(d, dtype) or not d.is_floating_point:
        raise TypeError(f"only floating-point types are supported as the default type, not {d}")
    _default = d
    DEFAULT_KEY[0] = (float32, float64, float16, bfloat16).index(d)


def as_dtype(value: Any) -> dtype:
    """The dtype meant by a `dtype=` argument, which may be one of Python's number types."""
    if isinstance(value, dtype):
        return value
    known = {builtins.bool: bool_, int: int64, float: float64, complex: complex128}
    if isinstance(value, type) and value in known:
        return known[value]
    raise TypeError(f"argument 'dtype' must be torch.dtype, not {value!r}")


def dtype_of_number(value: object) -> dtype:
    if type(value) is float:
        return _default
    if isinstance(value, (builtins.bool, np.bool_)):
        return bool_
    if isinstance(value, (int, np.integer)):
        return int64
    return _default.to_complex() if isinstance(value, (complex, np.complexfloating)) else _default


@functools.cache
def promote_types(type1: dtype, type2: dtype) -> dtype:
    """The smallest dtype that is no smaller, and of no lower category, than either."""
    low, high = sorted((type1, type2), key=lambda d: (d._category, d.itemsize))
    if low is high:
        return high
    if high.is_complex and low is float64:
        return complex128
    if low._category < high._category:
        return high
    if high.itemsize == 2 and high.is_floating_point:
        return float32
    return dtype_of(np.promote_types(low._numpy, high._numpy)) if high._category == 1 else high


DIMENSIONED, ZERO_DIM, NUMBER = range(3)


def common_dtype(operands: Iterable[tuple[dtype, int]]) -> dtype:
    """Promote `(dtype, tier)` pairs: a later tier counts only if its category is higher."""
    tiers: list[dtype | None] = [None, None, None]
    for own, tier in operands:
        held = tiers[tier]
        tiers[tier] = own if held is None else promote_types(held, own)
    result, *stronger = (d for d in reversed(tiers) if d is not None)
    for other in stronger:
        if other._category >= result._category:
            result = other
        elif other.is_floating_point:
            result = other.to_complex()
    return result


def can_cast(from_: dtype, to: dtype) -> builtins.bool:
    """Whether a result of one dtype may be written to a tensor of the other."""
    return from_._category <= to._category
