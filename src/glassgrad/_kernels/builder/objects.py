"""Python's objects and NumPy's arrays, as native code reads and makes them."""

from __future__ import annotations

import ctypes
import functools
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import NumpyDtype
from glassgrad._kernels import buffers
from glassgrad._kernels.builder.flow import Memory, Stack, give, load, span, when
from glassgrad._kernels.builder.linker import Routine, call_address, call_c, outside
from glassgrad._kernels.builder.values import INT, WORD, Operand, Value, Variable, constant, where

# Kernels take arrays of up to this many dimensions.
MOST_DIMS = 16

# Byte offsets of the fields of C structs.
HEAD = object.__basicsize__
_TYPE = HEAD - 8
_DATA, _NDIM, _SHAPE, _STRIDES, _BASE, _DTYPE, _FLAGS = range(HEAD, HEAD + 56, 8)
_ITEMSIZE = HEAD + 24  # of a dtype
_C_CONTIGUOUS, _OWNS_DATA, _WRITEABLE = 0x1, 0x4, 0x400
# The place of PyArray_NewFromDescr in NumPy's table of C functions.
_NEW_ARRAY = 94


def _word(address: int) -> int:
    return ctypes.c_size_t.from_address(address).value


def _offset_of(item: object, holder: object, size: int) -> int:
    return next(at for at in range(HEAD, size, 8) if _word(id(holder) + at) == id(item))


def _check_layout() -> tuple[int, int]:
    """Raise unless the structs are as we take them to be. Return two offsets that vary."""
    array = np.zeros((3, 5), np.float32)
    tensor, pair = wrap(array), (None, array)
    found = [_word(id(array) + at) for at in (_TYPE, _DATA, _DTYPE)]
    found += [_word(_word(id(array) + at)) for at in (_SHAPE, _STRIDES)]
    found.append(_word(id(array.dtype) + _ITEMSIZE))
    if found != [id(np.ndarray), array.ctypes.data, id(array.dtype), 3, 20, 4]:
        raise OSError("NumPy's arrays are not laid out as they used to be")
    listed, part = [array], slice(array, tensor, pair)
    found = [_word(id(listed) + HEAD), _word(_word(id(listed) + HEAD + 8))]
    found += [_word(id(part) + at) for at in range(HEAD, HEAD + 24, 8)]
    found.append(ctypes.c_int32.from_address(id(listed)).value)  # its reference count
    if found != [1, id(array), id(array), id(tensor), id(pair), 1]:
        raise OSError("Python's objects are not laid out as they used to be")
    items = _offset_of(None, pair, tuple.__basicsize__ + 16)
    return _offset_of(array, tensor, Tensor.__basicsize__), items


_TENSOR_ARRAY, _TUPLE_ITEMS = _check_layout()


def python_api(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


@functools.cache
def _numpy_function(position: int) -> int:
    capsule = np._core._multiarray_umath._ARRAY_API  # type: ignore[attr-defined]
    read = python_api("PyCapsule_GetPointer", ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
    return _word(read(capsule, None) + 8 * position)


def known(name: str, python_object: object) -> Value:
    """The address of an object that lives as long as the process."""
    return outside(name, id(python_object))


def type_of(python_object: Value) -> Value:
    return load(python_object + _TYPE)


def has_type(python_object: Value, kind: type) -> Value:
    return type_of(python_object) == known(kind.__name__, kind)


def is_instance(python_object: Value, kind: type) -> Value:
    parent = known(kind.__name__, kind)
    return call_c("PyType_IsSubtype", type_of(python_object), parent, result=INT) != 0


def hold(python_object: Value) -> Value:
    call_c("Py_IncRef", python_object, result=None)
    return python_object


def drop(python_object: Value) -> None:
    """Give up a reference, if there is one."""
    call_c("Py_DecRef", python_object, result=None)


def none() -> Value:
    return known("None", None)


def call_python(function: Value, *arguments: Value) -> Value:
    """A new reference to the result, or 0 if it raised."""
    listed = Stack(len(arguments))
    for position, argument in enumerate(arguments):
        listed[position] = argument
    return call_c("PyObject_Vectorcall", function, listed.address, len(arguments), 0)


def items_of(sequence: Value) -> tuple[Memory, Value]:
    """The items of a tuple or a list, and their number. That is -1 for anything else."""
    items, count = Variable(0), Variable(-1)
    with when(has_type(sequence, list)):
        items.set(load(sequence + (HEAD + 8)))
        count.set(load(sequence + HEAD))
    with when(is_instance(sequence, tuple)):
        items.set(sequence + _TUPLE_ITEMS)
        count.set(load(sequence + HEAD))
    return Memory(items.now), count.now


@Routine
def array_in(python_object: Value, from_tensor: Value) -> None:
    """The NumPy array that a tensor holds, or that the object is. Otherwise 0."""
    found = Variable(python_object)
    with when(from_tensor != 0):
        with when(~has_type(python_object, Tensor)), when(~is_instance(python_object, Tensor)):
            give(0)
        found.set(load(python_object + _TENSOR_ARRAY))
    with when(found != 0), when(has_type(found, np.ndarray)):
        give(found)


class NativeArray:
    """A NumPy array. Its dtype is known as the code is written, and the rest as it runs."""

    def __init__(self, handle: Value, dtype: NumpyDtype = WORD, is_scalar: bool = False) -> None:
        self.handle, self.dtype, self.is_scalar = handle, dtype, is_scalar
        self.itemsize = dtype.itemsize
        self.data = load(handle + _DATA)
        self.ndim = load(handle + _NDIM, INT).to(WORD)
        self.shape = Memory(load(handle + _SHAPE))
        self.strides = Memory(load(handle + _STRIDES))

    def _flag(self, flag: int) -> Value:
        return load(self.handle + _FLAGS, INT) & flag != 0

    @property
    def in_rows(self) -> Value:
        """Whether it is C-contiguous."""
        return self._flag(_C_CONTIGUOUS)

    @property
    def is_writeable(self) -> Value:
        return self._flag(_WRITEABLE)

    @property
    def owns_memory(self) -> Value:
        """Whether it has all of an allocation, or of one of the pool's blocks."""
        owns, base = Variable(self._flag(_OWNS_DATA)), load(self.handle + _BASE)
        with when(base != 0):
            owns.set(has_type(base, buffers.Block))
        return owns.now

    @property
    def bytes_each(self) -> Value:
        """`itemsize`, for code that serves every dtype."""
        return load(self.dtype_object + _ITEMSIZE)

    @property
    def dtype_object(self) -> Value:
        return load(self.handle + _DTYPE)

    @property
    def elements(self) -> Memory:
        return Memory(self.data, self.dtype)

    @property
    def size(self) -> Value:
        return product(self.shape, 0, self.ndim)


def product(sizes: Memory, first: Operand, stop: Operand) -> Value:
    total = Variable(1)
    for dim in span(first, stop):
        total.set(total * sizes[dim])
    return total.now


@Routine
def _tuple_of(words: Value, count: Value) -> None:
    with when(words == 0):
        give(hold(none()))
    made = call_c("PyTuple_New", count)
    with when(made != 0):
        for position in span(count):
            number = call_c("PyLong_FromLongLong", Memory(words)[position])
            with when(number == 0):
                drop(made)
                give(0)
            call_c("PyTuple_SetItem", made, position, number, result=INT)
    give(made)


_OFFER = np.zeros(4, np.int64)
_THREAD, _ARRAYS, _OFFERED, _TAKEN = range(4)
if hasattr(os, "register_at_fork"):  # A new thread could be taken for one that is gone.
    os.register_at_fork(after_in_child=lambda: _OFFER.fill(0))


@contextmanager
def offered(arrays: Memory, count: Value) -> Iterator[None]:
    """In the block, `allocate` gives this thread each of these arrays once, where one fits."""
    offer = Memory(outside("offer", _OFFER.ctypes.data))
    offer[_THREAD], offer[_ARRAYS] = call_c("PyThreadState_Get"), arrays.address
    offer[_OFFERED], offer[_TAKEN] = count, 0
    yield
    offer[_OFFERED] = 0


@Routine
def allocate(dtype: Value, ndim: Value, shape: Value, strides: Value, size: Value) -> None:
    """A new array of `size` bytes, or 0 with an error set. No `strides` means C order."""
    offer = Memory(outside("offer", _OFFER.ctypes.data))
    with when(offer[_OFFERED] != 0), when(offer[_THREAD] == call_c("PyThreadState_Get")):
        for position in span(offer[_OFFERED]):
            handle = Memory(offer[_ARRAYS])[position]
            with when((handle != 0) & ((offer[_TAKEN] >> position) & 1 == 0) & (strides == 0)):
                array = NativeArray(handle)
                fits = Variable(
                    (array.dtype_object == dtype) & (array.ndim == ndim) & array.in_rows
                )
                for dim in span(where(fits, ndim, 0)):
                    fits.set(fits & (array.shape[dim] == Memory(shape)[dim]))
                with when(fits):
                    offer[_TAKEN] |= 1 << position
                    give(hold(handle))
    with when(size < buffers.SMALLEST_RESULT):
        new = outside("new_array", _numpy_function(_NEW_ARRAY))
        kind = known("ndarray", np.ndarray)
        give(call_address(new, kind, hold(dtype), ndim, shape, strides, 0, 0, 0))
    sizes, steps, made = _tuple_of(shape, ndim), _tuple_of(strides, ndim), Variable(constant(0))
    with when((sizes != 0) & (steps != 0)):
        made.set(call_python(known("pooled", buffers.empty), sizes, dtype, steps))
    drop(sizes)
    drop(steps)
    give(made)
