"""A tensor's memory as bytes, and tensors on memory that something else provides."""

import mmap
import operator
import os
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from glassgrad._core import devices, dtypes
from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.exports import method, public
from glassgrad._dispatch.outside import way_in, way_out
from glassgrad._functions.creation.filled import empty
from glassgrad._functions.creation.from_data import as_tensor, from_numpy, tensor
from glassgrad._graph.memory import provider_of, replace_memory, whole_memory


@public
class UntypedStorage:
    """The bytes behind a tensor. Make one from a size, or from a sequence of byte values."""

    def __init__(self, size: Any = 0, *, device: DeviceLike = None) -> None:
        make = empty if isinstance(size, int) else tensor
        self._vector: Tensor = make(size, dtype=dtypes.uint8, device=device)

    @classmethod
    def _of(cls, data: Tensor) -> Self:
        storage = cls.__new__(cls)
        storage._vector = data
        return storage

    @classmethod
    def from_file(
        cls, filename: str | os.PathLike[str], shared: bool = False, nbytes: int = 0
    ) -> Self:
        """Map `nbytes` of a file. Only if `shared` do writes reach it, and is it extended."""
        if nbytes == 0:
            return cls()
        try:
            descriptor = os.open(filename, os.O_RDWR | os.O_CREAT if shared else os.O_RDONLY, 0o666)
        except OSError as error:
            raise RuntimeError(f"unable to open file <{filename}>: {error.strerror}") from None
        try:
            size = os.fstat(descriptor).st_size
            if size < nbytes and not shared:
                raise RuntimeError(
                    f"file <{filename}> size <{size}> is smaller than the required mapping "
                    f"size <{nbytes}>"
                )
            if size < nbytes:
                os.ftruncate(descriptor, nbytes)
            mapping = mmap.mmap(
                descriptor, nbytes, access=mmap.ACCESS_WRITE if shared else mmap.ACCESS_COPY
            )
        finally:
            os.close(descriptor)
        return cls._of(way_in(np.frombuffer(mapping, np.uint8), shared=True))

    @property
    def device(self) -> devices.device:
        return self._vector.device

    def data_ptr(self) -> int:
        """The address of the first byte."""
        return self._vector.data_ptr()

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.nbytes()

    def nbytes(self) -> int:
        return self._vector.nbytes

    def size(self) -> int:
        return len(self._vector)

    __len__ = size

    def to(self, *, device: DeviceLike) -> Self:
        return self._of(self._vector.to(device))

    def cpu(self) -> Self:
        return self.to(device="cpu")

    def cuda(self, device: DeviceLike = None) -> Self:
        return self.to(device="cuda" if device is None else device)

    def _new_shared(self, size: int, *, device: DeviceLike = "cpu") -> Self:
        """Room for a worker's batch. Batches cross processes by copy, so any memory serves."""
        return self._of(empty(size, dtype=self._vector.dtype, device=device))

    def untyped(self) -> "UntypedStorage":
        return self

    def element_size(self) -> int:
        return self._vector.itemsize

    def tolist(self) -> list[int]:
        return list(self._vector.tolist())

    def clone(self) -> Self:
        return self._of(self._vector.clone())

    def copy_(self, source: "UntypedStorage") -> Self:
        self._vector.copy_(source._vector)
        return self

    def fill_(self, value: int) -> Self:
        self._vector.fill_(value)
        return self

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._vector[operator.index(index)].item()
        if index.step not in (None, 1):
            raise RuntimeError(
                f"Trying to slice with a step of {index.step}, but only a step of 1 is supported"
            )
        # A slice is a storage of its own, so that a tensor on it starts at offset zero.
        self._vector._storage.exported = True
        return self._of(way_in(way_out(self._vector, "a slice of a storage")[index], shared=True))

    def __setitem__(self, index: int | slice, value: int) -> None:
        self._vector[index] = value

    def __repr__(self) -> str:
        values = "".join(f" {byte}\n" for byte in self)
        return f"{values}[torch.storage.UntypedStorage(device={self.device}) of size {len(self)}]"


@method
def untyped_storage(self: Tensor) -> UntypedStorage:
    """Return all the memory that this tensor is a window on."""
    return UntypedStorage._of(whole_memory(self, dtypes.uint8))


class TypedStorage(UntypedStorage):
    """A storage that counts in elements of one dtype, not in bytes."""

    __module__ = "glassgrad.serialization"  # what pickles name

    @property
    def dtype(self) -> dtypes.dtype:
        return self._vector.dtype

    def untyped(self) -> UntypedStorage:
        return untyped_storage(self._vector)

    def __repr__(self) -> str:
        values = "".join(f" {value}\n" for value in self)
        kind = f"TypedStorage(dtype={self.dtype}, device={self.device})"
        return f"{values}[torch.storage.{kind} of size {len(self)}]"


def all_elements(storage: UntypedStorage, like: Tensor) -> Tensor:
    """All of `storage`, as a vector with the dtype of `like`."""
    return whole_memory(storage._vector, like.dtype)


@method(name="storage")
def typed_storage(self: Tensor) -> TypedStorage:
    """Return `untyped_storage`, as elements of this tensor's dtype."""
    return TypedStorage._of(all_elements(untyped_storage(self), self))


@public
def is_storage(obj: object, /) -> bool:
    """Return whether `obj` is an `UntypedStorage`."""
    return isinstance(obj, UntypedStorage)


def _elements(data: Array, dtype: dtypes.dtype, count: int = -1, offset: int = 0) -> Tensor:
    """A vector on an array of bytes."""
    if not 0 <= offset <= len(data):
        raise ValueError(
            f"offset ({offset} bytes) must be non-negative and no greater than buffer length "
            f"({len(data)} bytes)"
        )
    available = len(data) - offset
    if count < 0 and available % dtype.itemsize:
        raise ValueError(
            f"buffer length ({len(data)} bytes) after offset ({offset} bytes) must be a multiple "
            f"of element size ({dtype.itemsize})"
        )
    if count * dtype.itemsize > available:
        raise ValueError(
            f"requested buffer length ({count} * {dtype.itemsize} bytes) after offset "
            f"({offset} bytes) "
            f"must not be greater than actual buffer length ({len(data)} bytes)"
        )
    return way_in(
        data[offset : None if count < 0 else offset + count * dtype.itemsize].view(dtype._numpy),
        shared=True,
    )


@public
def frombuffer(
    buffer: Any,
    *,
    dtype: dtypes.dtype,
    count: int = -1,
    offset: int = 0,
    requires_grad: bool = False,
) -> Tensor:
    """Return a vector on the memory of a buffer, or on a copy if the buffer is read-only."""
    data = np.frombuffer(buffer, np.uint8)
    return _elements(
        data if data.flags.writeable else data.copy(), dtype, count, offset
    ).requires_grad_(requires_grad)


@public
def from_file(
    filename: str | os.PathLike[str],
    shared: bool | None = None,
    size: int | None = 0,
    *,
    dtype: dtypes.dtype | None = None,
) -> Tensor:
    """Return a vector of `size` elements on `UntypedStorage.from_file`."""
    dtype = dtype or dtypes.get_default_dtype()
    storage = UntypedStorage.from_file(filename, bool(shared), (size or 0) * dtype.itemsize)
    return whole_memory(storage._vector, dtype)


@public
def asarray(
    obj: Any,
    *,
    dtype: dtypes.dtype | None = None,
    device: DeviceLike = None,
    copy: bool | None = None,
    requires_grad: bool | None = None,
) -> Tensor:
    """Return a tensor for a tensor, an array, a storage, a buffer or nested numbers.

    It shares their memory where it can. `copy=True` forbids that, and `copy=False` demands it.
    """
    if isinstance(obj, UntypedStorage):
        obj._vector._storage.exported = True
        source = _elements(
            way_out(obj._vector, "asarray()").view(np.uint8), dtype or dtypes.get_default_dtype()
        )
    elif isinstance(obj, Tensor | np.ndarray):
        source = (
            from_numpy(obj) if copy is False and isinstance(obj, np.ndarray) else as_tensor(obj)
        )
    elif _is_buffer(obj):
        source = frombuffer(obj, dtype=dtype or dtypes.get_default_dtype())
    elif copy is False:
        raise ValueError(f"can't alias an object of type {type(obj).__name__} into a tensor")
    else:
        source, copy = tensor(obj, dtype=dtype, device=device), None
    result = source.to(device=device, dtype=dtype, copy=bool(copy))
    if copy is False and result is not source:
        raise ValueError(
            f"can't alias a {source.dtype} tensor on {source.device} as {result.dtype} on "
            f"{result.device}"
        )
    if requires_grad is None or requires_grad == result.requires_grad:
        return result
    return result.requires_grad_() if requires_grad else result.detach()


def _is_buffer(obj: Any) -> bool:
    try:
        memoryview(obj).release()
    except TypeError:
        return False
    return not isinstance(obj, np.generic)


class _SharedMapping(mmap.mmap):
    """Anonymous memory that forked processes see too."""


@method
def is_shared(self: Tensor) -> bool:
    """Return whether the memory comes from `share_memory_`."""
    return isinstance(provider_of(self), _SharedMapping)


@method
def share_memory_(self: Tensor) -> Tensor:
    """Move to memory that forked processes share. Views made earlier stay on the old memory."""
    if self.is_cpu and self.numel() and not is_shared(self):
        array = np.ndarray(self.shape, self.dtype._numpy, _SharedMapping(-1, self.nbytes))
        window = way_in(array, shared=True).copy_(self.detach())
        window._storage.version = 0  # filling it was part of making it
        replace_memory(self, window, window._storage)
    return self


@method
def pin_memory(self: Tensor) -> Tensor:
    """Return this tensor. Pinning would only change how fast a copy to a GPU is."""
    return self


@method
def record_stream(self: Tensor, stream: Any) -> None:
    """Accept the note that `stream` uses this memory. A thread's streams keep their order here."""
    if not self.is_cuda:
        raise NotImplementedError(f"record_stream needs a CUDA tensor, not one on {self.device}.")


@method
def is_pinned(self: Tensor) -> bool:
    """Return False: glassgrad pins no memory."""
    return False
