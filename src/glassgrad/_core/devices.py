"""Devices, and the array library behind each."""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from glassgrad._core.batched import BATCHED_BACKEND, BatchedArray
from glassgrad._core.layout import contiguous_strides
from glassgrad._core.meta import META_BACKEND, is_meta, meta_array, refuse_to_read
from glassgrad._core.state import local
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
        """Make this the device of the tensors that are made without one, for a block."""
        backend_for(self)
        local.state.default_devices += (self,)
        return self

    def __exit__(self, *exception: object) -> None:
        local.state.default_devices = local.state.default_devices[:-1]

    def __reduce__(self) -> tuple[object, ...]:
        return device, (self.type,) if self.index is None else (self.type, self.index)


DeviceLike: TypeAlias = device | str | int | None
CPU, META = device("cpu"), device("meta")
NUMPY = cast(Backend, np)
HOST_TYPES: Any = (np.ndarray, np.generic)


class OutOfMemoryError(RuntimeError, MemoryError):
    """The GPU has no room for a tensor."""

    __module__ = "glassgrad"


class _Gpu:
    """What the process knows of its GPU."""

    def __init__(self) -> None:
        self.deterministic = self.is_used = self.was_forked = False
        # The latest that `set_device` chose. CuPy would start each new thread on GPU 0.
        self.chosen: int | None = None
        self.thread = threading.local()


gpu = _Gpu()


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
    cupy.cuda.set_allocator(functools.partial(_allocate, cupy.cuda.get_allocator()))
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: setattr(gpu, "was_forked", True))
    return cupy


def _allocate(allocator: Callable[[int], Any], size: int) -> Any:
    try:
        return allocator(size)
    except MemoryError as error:
        raise OutOfMemoryError(f"CUDA out of memory. {error}") from None


def ready_backend() -> Backend:
    """CuPy, ready for work in this thread."""
    cupy = cuda_backend()
    if gpu.was_forked:
        raise RuntimeError(
            "Cannot re-initialize CUDA in forked subprocess. Use the 'spawn' start method."
        )
    if gpu.chosen is not None and not hasattr(gpu.thread, "has_chosen"):
        cupy.cuda.Device(gpu.chosen).use()
        gpu.thread.has_chosen = True
    gpu.is_used = True
    return cupy


class Hardware(NamedTuple):
    """One type of device: its array library, and the ways to and from its memory."""

    backend: Callable[[], Backend]
    device_of: Callable[[Array], device]
    # Each takes an array in row order, or one with gaps.
    upload: Callable[[Array], Array]
    download: Callable[[Array], Array]


def _download_from_gpu(array: Any) -> Array:
    host: Array = array.get()
    raise_deferred()
    return host


def _gpu_of(array: Any) -> device:
    return device("cuda", array.device.id)


_HARDWARE = {
    "cpu": Hardware(lambda: NUMPY, lambda _: CPU, lambda array: array, lambda array: array),
    "cuda": Hardware(
        ready_backend,
        _gpu_of,
        lambda array: ready_backend().asarray(array, order="C"),
        _download_from_gpu,
    ),
    "meta": Hardware(
        lambda: META_BACKEND,
        lambda _: META,
        lambda array: meta_array(array.shape, array.dtype, contiguous_strides(array.shape)),
        lambda _: refuse_to_read("to()"),
    ),
}


def _device_of_slices(array: Any) -> device:
    return device_of(array.memory)


def _refuse_slices(array: Any) -> Array:
    raise array.refuse()


_BATCHED = Hardware(lambda: BATCHED_BACKEND, _device_of_slices, _refuse_slices, _refuse_slices)


def _hardware_of(array: Array) -> Hardware:
    if isinstance(array, BatchedArray):
        return _BATCHED
    return _HARDWARE[
        "cpu" if isinstance(array, HOST_TYPES) else "meta" if is_meta(array) else "cuda"
    ]


def backend_of(array: Array) -> Backend:
    """The array library that `array` belongs to."""
    return NUMPY if isinstance(array, HOST_TYPES) else _hardware_of(array).backend()


def device_of(array: Array) -> device:
    return CPU if isinstance(array, HOST_TYPES) else _hardware_of(array).device_of(array)


def backend_for(where: DeviceLike) -> Backend:
    """The array library that allocates on the device `where`."""
    if where is None or where is CPU or where == "cpu":
        return NUMPY
    where = where if type(where) is device else device(where)
    if where.type not in _HARDWARE:
        raise RuntimeError(f"glassgrad has no '{where.type}' device: use 'cpu' or 'cuda'.")
    xp = _HARDWARE[where.type].backend()
    if where.type == "cuda" and where.index not in (None, cast(Any, xp).cuda.Device().id):
        raise RuntimeError(
            f"glassgrad uses one GPU in a process, and {where} is not the current one. "
            "Select it first with cuda.set_device."
        )
    return xp


def chosen_device(where: DeviceLike) -> device:
    """The device that a `device=` argument means. None is this thread's default."""
    if where is None:
        return local.state.default_devices[-1] or CPU
    if type(where) is device:
        return CPU if where.type == "cpu" else where
    return CPU if where == "cpu" else device(where)


def moved(array: Array, xp: Backend) -> Array:
    """`array` in the memory of `xp`: itself if it is there already."""
    if backend_of(array) is xp:
        return array
    # CuPy copies in C or Fortran order, so bring any other order to C and back.
    strides = array.strides
    order = sorted(range(array.ndim), key=lambda dim: -strides[dim])
    if not array.flags.c_contiguous and all(strides) and order != sorted(order):
        return moved(array.transpose(order), xp).transpose(np.argsort(order).tolist())
    if xp is META_BACKEND:
        return _HARDWARE["meta"].upload(array)
    host = _hardware_of(array).download(array)
    return host if xp is NUMPY else _HARDWARE["cuda"].upload(host)


# For each error, a flag in device memory that says whether it has happened.
_deferred: dict[tuple[type[Exception], str], Any] = {}


def defer_check(wrong: Array, kind: type[Exception], message: str) -> None:
    """Raise at the next wait for the device if any of `wrong` is true. Asking now would wait."""
    earlier = _deferred.get((kind, message))
    _deferred[kind, message] = wrong.any() if earlier is None else earlier | wrong.any()


@contextlib.contextmanager
def checks_undone_on_error() -> Iterator[None]:
    """For work that will be done again if it fails: it then neither adds nor uses up a check."""
    earlier = dict(_deferred)
    try:
        yield
    except Exception:
        _deferred.clear()
        _deferred.update(earlier)
        raise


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
