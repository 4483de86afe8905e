"""The GPU, through CuPy. A process uses one GPU at a time, on CuPy's current stream."""

from __future__ import annotations

import contextlib
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from glassgrad._core import devices
from glassgrad._core.devices import (
    DeviceLike,
    OutOfMemoryError,
    backend_for,
    cuda_backend,
    gpu,
    ready_backend,
)
from glassgrad._core.tensor import Tensor
from glassgrad._functions.creation import legacy
from glassgrad._namespace import lazy_attributes, publish
from glassgrad.cuda._counting import visible_gpus
from glassgrad.cuda._random import get_rng_state, initial_seed, manual_seed, seed, set_rng_state
from glassgrad.cuda._streams import (
    Event,
    Stream,
    current_stream,
    default_stream,
    set_stream,
    stream,
)

__all__ = [
    "BFloat16Tensor",
    "BoolTensor",
    "ByteTensor",
    "CharTensor",
    "DoubleTensor",
    "Event",
    "FloatTensor",
    "HalfTensor",
    "IntTensor",
    "LongTensor",
    "OutOfMemoryError",
    "ShortTensor",
    "Stream",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_device_capability",
    "get_device_name",
    "get_device_properties",
    "get_rng_state",
    "get_rng_state_all",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "reset_max_memory_allocated",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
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
    """Return the number of GPUs, if possible without starting the driver."""
    has_cupy = sys.modules["cupy"] if "cupy" in sys.modules else importlib.util.find_spec("cupy")
    if has_cupy and not gpu.is_used:
        if (count := visible_gpus()) is not None:
            return count
    return int(cuda_backend().cuda.runtime.getDeviceCount()) if is_available() else 0


def init() -> None:
    """Start the driver now."""
    ready_backend()


def is_initialized() -> bool:
    """Return whether this process has used the GPU."""
    return gpu.is_used and not gpu.was_forked


def current_device() -> int:
    """Return the index of the GPU in use."""
    return int(ready_backend().cuda.Device().id)


def _index(device: DeviceLike) -> int:
    chosen = devices.device("cuda" if device is None else device)
    if chosen.type != "cuda":
        raise ValueError(f"Expected a cuda device, but got: {chosen}")
    current = current_device()
    if chosen.index is not None and chosen.index >= device_count():
        raise RuntimeError(f"invalid device ordinal {chosen.index}: found {device_count()} GPUs.")
    return current if chosen.index is None else chosen.index


def set_device(device: DeviceLike) -> None:
    """Choose the GPU, before making any tensor there. Threads that have not chosen follow."""
    if not isinstance(device, int) or device >= 0:
        index = _index(device)
        cuda_backend().cuda.Device(index).use()
        gpu.chosen, gpu.thread.has_chosen = index, True


@contextlib.contextmanager
def device(device: DeviceLike) -> Iterator[None]:
    """Choose this thread's GPU for a block. None or a negative index changes nothing."""
    if device is None or (isinstance(device, int) and device < 0):
        yield
        return
    earlier = current_device()
    cuda_backend().cuda.Device(_index(device)).use()
    try:
        yield
    finally:
        cuda_backend().cuda.Device(earlier).use()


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


def get_rng_state_all() -> list[Tensor]:
    """Return `get_rng_state()` for each GPU."""
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[Tensor]) -> None:
    """Go on from the states that `get_rng_state_all` returned."""
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def _on_gpu(kind: Any) -> Any:
    members = {"dtype": kind.dtype, "is_cuda": True, "__module__": __name__}
    members["__doc__"] = "Make a tensor on the GPU, or test for one with `isinstance`."
    return type(kind)(kind.__name__, (), members)


BFloat16Tensor = _on_gpu(legacy.BFloat16Tensor)
BoolTensor = _on_gpu(legacy.BoolTensor)
ByteTensor = _on_gpu(legacy.ByteTensor)
CharTensor = _on_gpu(legacy.CharTensor)
DoubleTensor = _on_gpu(legacy.DoubleTensor)
FloatTensor = _on_gpu(legacy.FloatTensor)
HalfTensor = _on_gpu(legacy.HalfTensor)
IntTensor = _on_gpu(legacy.IntTensor)
LongTensor = _on_gpu(legacy.LongTensor)
ShortTensor = _on_gpu(legacy.ShortTensor)

manual_seed_all, seed_all = manual_seed, seed
max_memory_reserved, reset_max_memory_allocated = max_memory_allocated, reset_peak_memory_stats

# `cuda.amp` lives in `compat`.
__getattr__ = lazy_attributes(__name__)
publish(globals())
