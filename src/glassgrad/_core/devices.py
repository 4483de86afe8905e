"""Devices, and the array library behind each."""

from __future__ import annotations

import functools
import importlib
import re
from typing import Any, TypeAlias

import numpy as np

from glassgrad._core.types import Array, Backend

# Programs name these while they look for one that is available.
_TYPES = ("cpu", "cuda", "mps", "xpu", "meta", "xla", "hpu", "mtia")


class device:
    """Where a tensor's memory is: `device("cpu")`, `device("cuda:0")` or `device("cuda", 0)`."""

    __slots__ = ("index", "type")
    type: str
    index: int | None

    def __init__(self, type: str | int | device, index: int | None = None) -> None:
        text = f"cuda:{type}" if isinstance(type, int) else str(type)
        text += "" if index is None else f":{index}"
        match = re.fullmatch(r"([a-z]+)(?::(\d+))?", text)
        if match is None:
            raise RuntimeError(f"Invalid device string: '{text}'")
        if match[1] not in _TYPES:
            raise RuntimeError(
                f"Expected one of {', '.join(_TYPES)} device type at start of device string: {text}"
            )
        self.type = match[1]
        self.index = None if match[2] is None else int(match[2])

    def __str__(self) -> str:
        return self.type if self.index is None else f"{self.type}:{self.index}"

    def __repr__(self) -> str:
        index = "" if self.index is None else f", index={self.index}"
        return f"device(type='{self.type}'{index})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, device) and (self.type, self.index) == (other.type, other.index)

    def __hash__(self) -> int:
        return hash((self.type, self.index))

    def __enter__(self) -> device:
        """As a block's default device, only the CPU is accepted: it is the default anyway."""
        if self.type != "cpu":
            raise NotImplementedError(
                f"glassgrad's default device is always the CPU. Pass device='{self}' to each "
                "function that makes a tensor, and call to() on modules."
            )
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def __reduce__(self) -> tuple[object, ...]:
        return device, (self.type,) if self.index is None else (self.type, self.index)


DeviceLike: TypeAlias = device | str | int | None
CPU = device("cpu")
HOST_TYPES: Any = (np.ndarray, np.generic)


@functools.cache
def cuda_backend() -> Backend:
    """CuPy, or an error that says whether the library or the GPU is missing."""
    try:
        cupy = importlib.import_module("cupy")
    except ImportError as error:
        raise RuntimeError(
            "CUDA is not available: CuPy is not installed. Install glassgrad's `cuda` extra."
        ) from error
    if not cupy.cuda.is_available():
        raise RuntimeError("CUDA is not available: CuPy is installed, but it finds no GPU.")
    return cupy


def backend_of(array: Array) -> Backend:
    """The array library that `array` belongs to."""
    return np if isinstance(array, HOST_TYPES) else cuda_backend()


def backend_for(where: DeviceLike) -> Backend:
    """The array library that allocates on the device `where`."""
    if where is None or where is CPU or where == "cpu":
        return np
    where = device(where)
    if where.type == "cpu":
        return np
    if where.type != "cuda":
        raise RuntimeError(f"glassgrad has no '{where.type}' device: use 'cpu' or 'cuda'.")
    cupy = cuda_backend()
    if where.index not in (None, cupy.cuda.Device().id):
        raise RuntimeError(
            f"glassgrad uses one GPU in a process, and {where} is not the current one. "
            "Select it first with cuda.set_device."
        )
    return cupy


def device_of(array: Array) -> device:
    return CPU if isinstance(array, HOST_TYPES) else device("cuda", array.device.id)


def moved(array: Array, xp: Backend) -> Array:
    """`array` in the memory of `xp`: itself if it is there already."""
    if backend_of(array) is xp:
        return array
    # CuPy copies in C or Fortran order, so bring any other order to C and back.
    strides = array.strides
    order = sorted(range(array.ndim), key=lambda dim: -strides[dim])
    if not array.flags.c_contiguous and all(strides) and order != sorted(order):
        return moved(array.transpose(order), xp).transpose(np.argsort(order).tolist())
    if xp is not np:
        return xp.asarray(array, order="C")
    host = array.get()
    raise_deferred()
    return host


# For each error, a flag in device memory that says whether it has happened.
_deferred: dict[tuple[type[Exception], str], Array] = {}


def defer_check(wrong: Array, kind: type[Exception], message: str) -> None:
    """Raise at the next wait for the device if any of `wrong` is true. Asking now would wait."""
    earlier = _deferred.get((kind, message))
    _deferred[kind, message] = wrong.any() if earlier is None else earlier | wrong.any()


def raise_deferred() -> None:
    while _deferred:
        (kind, message), flag = _deferred.popitem()
        if flag:
            _deferred.clear()
            raise kind(f"{message} (in an earlier op on the GPU; run on the CPU to find the line)")


def checked_index(index: Array, size: int, lowest: int | None = None) -> Array:
    """`index`, checked later if it is on the device. CuPy would let it wrap around."""
    if not isinstance(index, HOST_TYPES):
        wrong = (index < (-size if lowest is None else lowest)) | (index >= size)
        defer_check(wrong, IndexError, "index out of range")
    return index
