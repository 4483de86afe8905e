"""DLPack: lending memory to other array libraries, and borrowing theirs."""

from __future__ import annotations

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import NUMPY, DeviceLike, backend_for, backend_of, cuda_backend, moved
from glassgrad._core.meta import refuse_to_read
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.outside import way_in, way_out

_CPU, _CUDA, _PINNED = 1, 2, 3
_UNSIGNED, _BFLOAT = 1, 4
_VERSION = (1, 0)
# The bytes in a capsule before its DLTensor, by the capsule's name.
_OFFSETS = {b"dltensor": 0, b"dltensor_versioned": 32}


class _Header(ctypes.Structure):
    """The start of a DLTensor. NumPy has no bfloat16, so that travels under a changed `code`."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
    )


def _capsule_function(name: str, result: Any) -> Any:
    return ctypes.PYFUNCTYPE(result, ctypes.py_object, ctypes.c_char_p)((name, ctypes.pythonapi))


_is_capsule = _capsule_function("PyCapsule_IsValid", ctypes.c_int)
_pointer_in = _capsule_function("PyCapsule_GetPointer", ctypes.c_void_p)


def _header(capsule: object) -> _Header:
    for name, offset in _OFFSETS.items():
        if _is_capsule(capsule, name):
            return _Header.from_address(_pointer_in(capsule, name) + offset)
    raise RuntimeError(
        "from_dlpack received an invalid capsule. Note that DLTensor capsules can be consumed "
        f"only once. Expected a fresh one, or an object with __dlpack__, but got {capsule!r}."
    )


def to_dlpack(tensor: Tensor, **options: Any) -> Any:
    """Return a capsule that shares the tensor's memory."""
    array, storage = way_out(tensor, "DLPack"), tensor._storage
    storage.exported = (storage.owner or storage).exported = True
    if tensor.dtype is not dtypes.bfloat16:
        return array.__dlpack__(**options)
    capsule = array.view(np.uint16).__dlpack__(**options)
    _header(capsule).code = _BFLOAT
    return capsule


@method(name="__dlpack__")
def dlpack(
    self: Tensor,
    *,
    stream: int | None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """Return a capsule that shares this tensor's memory, for another library's `from_dlpack`."""
    if self.requires_grad:
        raise BufferError("Can't export tensors that require gradient, use tensor.detach()")
    if self.is_cpu and stream == -1:
        stream = None
    tensor = self.clone() if copy else self
    options = {"stream": stream, "max_version": max_version, "dl_device": dl_device}
    return to_dlpack(tensor, **options, copy=None if copy else copy)


@method(name="__cuda_array_interface__", getter=True)
def cuda_array_interface(self: Tensor) -> Any:
    """The description by which other libraries share this tensor's memory on the GPU."""
    if not self.is_cuda:
        raise AttributeError("Can't get __cuda_array_interface__ on non-CUDA tensor type.")
    if self.requires_grad:
        raise RuntimeError(
            "Can't get __cuda_array_interface__ on a tensor that requires grad. Use detach()."
        )
    array: Any = way_out(self, "__cuda_array_interface__")
    self._storage.exported = (self._storage.owner or self._storage).exported = True
    return array.__cuda_array_interface__


@method(name="__dlpack_device__")
def dlpack_device(self: Tensor) -> tuple[int, int]:
    """Return DLPack's number for the kind of device, and the device's index."""
    if self.is_meta:
        refuse_to_read("DLPack")
    return (_CPU, 0) if self.is_cpu else (_CUDA, self.get_device())


@public()
def from_dlpack(ext_tensor: Any, *, device: DeviceLike = None, copy: bool | None = None) -> Tensor:
    """Return a tensor on the memory of another library's array, or of a DLPack capsule.

    Memory that is read-only, runs backwards or is not on `device` is copied, unless `copy=False`
    forbids that.

    >>> from_dlpack(arange(3).numpy())
    tensor([0, 1, 2])
    """
    shared = _borrow(_capsule_of(ext_tensor) if hasattr(ext_tensor, "__dlpack__") else ext_tensor)
    dtypes.dtype_of(shared.dtype)
    array = shared if device is None else moved(shared, backend_for(device))
    read_only = backend_of(array) is NUMPY and not array.flags.writeable
    if array is shared and (copy or read_only or min(array.strides, default=0) < 0):
        array = array.copy()
    if copy is False and array is not shared:
        raise ValueError(
            "from_dlpack was given copy=False, but the memory is read-only, has a negative stride "
            "or is on another device."
        )
    return way_in(array, shared=array is shared)


def _capsule_of(source: Any) -> object:
    options = {}
    if source.__dlpack_device__()[0] == _CUDA:
        # The producer orders its work before that of this stream. DLPack calls the default one 1.
        options["stream"] = cuda_backend().cuda.get_current_stream().ptr or 1
    try:
        return source.__dlpack__(max_version=_VERSION, **options)
    except TypeError:
        return source.__dlpack__(**options)


def _borrow(capsule: Any) -> Array:
    header = _header(capsule)
    if header.device_type not in (_CPU, _CUDA, _PINNED):
        raise BufferError(f"Expected CPU or CUDA memory, not DLPack device {header.device_type}.")
    is_bfloat = header.code == _BFLOAT
    if is_bfloat:
        header.code = _UNSIGNED
    if header.device_type == _CUDA:
        array = backend_for(header.device_id).from_dlpack(capsule)
    else:
        unversioned = _is_capsule(capsule, b"dltensor")
        array = np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule))
        if unversioned:
            # Such a capsule cannot say that it is writable, and NumPy assumes that it is not.
            interface = array.__array_interface__ | {"data": (array.ctypes.data, False)}
            array = np.asarray(SimpleNamespace(__array_interface__=interface, owner=array))
    return array.view(dtypes.bfloat16._numpy) if is_bfloat else array
