"""The GPU, through CuPy. A process uses one GPU at a time, on CuPy's current stream."""

from __future__ import annotations

from typing import Any, NamedTuple

from glassgrad import _api
from glassgrad._core import devices
from glassgrad._core.devices import DeviceLike, backend_for, cuda_backend
from glassgrad._namespace import lazy_attributes

__all__ = [
    "current_device",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "is_available",
    "is_bf16_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "reset_peak_memory_stats",
    "set_device",
    "synchronize",
]

# The most that the pool held before it was last emptied.
_earlier_peak = 0


class _Properties(NamedTuple):
    name: str
    major: int
    minor: int
    total_memory: int
    multi_processor_count: int


def is_available() -> bool:
    """Return whether CuPy is installed and finds a GPU."""
    try:
        cuda_backend()
    except RuntimeError:
        return False
    return True


def device_count() -> int:
    """Return the number of GPUs."""
    return int(cuda_backend().cuda.runtime.getDeviceCount()) if is_available() else 0


def current_device() -> int:
    """Return the index of the GPU in use."""
    return int(cuda_backend().cuda.Device().id)


def _index(device: DeviceLike) -> int:
    chosen = devices.device("cuda" if device is None else device)
    if chosen.type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {chosen}")
    current = current_device()
    if chosen.index is not None and chosen.index >= device_count():
        raise RuntimeError(f"invalid device ordinal {chosen.index}: found {device_count()} GPUs.")
    return current if chosen.index is None else chosen.index


def set_device(device: DeviceLike) -> None:
    """Choose this thread's GPU. Do it before making any tensor there."""
    cuda_backend().cuda.Device(_index(device)).use()


def synchronize(device: DeviceLike = None) -> None:
    """Wait until the GPU has finished its work."""
    cuda_backend().cuda.Device(_index(device)).synchronize()
    devices.raise_deferred()


def get_device_properties(device: DeviceLike = None) -> _Properties:
    """Return the GPU's `name`, `major`, `minor`, `total_memory` and `multi_processor_count`."""
    found = cuda_backend().cuda.runtime.getDeviceProperties(_index(device))
    numbers = (found[key] for key in ("major", "minor", "totalGlobalMem", "multiProcessorCount"))
    return _Properties(found["name"].decode(), *numbers)


def get_device_name(device: DeviceLike = None) -> str:
    """Return the GPU's model name."""
    return get_device_properties(device).name


def get_device_capability(device: DeviceLike = None) -> tuple[int, int]:
    """Return the GPU's compute capability."""
    properties = get_device_properties(device)
    return properties.major, properties.minor


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return whether bfloat16 tensors work on the GPU. Ops on them compute in float32."""
    return including_emulation and is_available()


def mem_get_info(device: DeviceLike = None) -> tuple[int, int]:
    """Return the GPU's free and total bytes."""
    free, total = cuda_backend().cuda.Device(_index(device)).mem_info
    return free, total


def _pool(device: DeviceLike) -> Any:
    return backend_for(_index(device)).get_default_memory_pool()


def memory_allocated(device: DeviceLike = None) -> int:
    """Return the bytes of GPU memory that arrays use."""
    return int(_pool(device).used_bytes()) if is_available() else 0


def memory_reserved(device: DeviceLike = None) -> int:
    """Return the bytes of GPU memory that CuPy's pool holds, in use or not."""
    return int(_pool(device).total_bytes()) if is_available() else 0


def max_memory_allocated(device: DeviceLike = None) -> int:
    """Return the most that the pool has held. CuPy keeps no closer bound on the peak in use."""
    return max(_earlier_peak, memory_reserved(device))


def empty_cache() -> None:
    """Release the GPU memory that no array uses."""
    global _earlier_peak
    if is_available():
        _earlier_peak = max_memory_allocated()
        _pool(None).free_all_blocks()


def reset_peak_memory_stats(device: DeviceLike = None) -> None:
    """Start `max_memory_allocated` afresh, by releasing the memory that no array uses."""
    global _earlier_peak
    _pool(device).free_all_blocks()
    _earlier_peak = 0


def manual_seed(seed: int) -> None:
    """If there is a GPU, seed the one random stream that it shares with the CPU."""
    if is_available():
        _api.manual_seed(seed)


manual_seed_all = manual_seed

# `cuda.amp` lives in `compat`.
__getattr__ = lazy_attributes(__name__)
