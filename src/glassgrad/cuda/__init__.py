"""Questions about the GPU, answered for a machine that has none."""

from __future__ import annotations

from glassgrad._core.devices import DeviceLike
from glassgrad._namespace import lazy_attributes

__all__ = [
    "current_device",
    "device_count",
    "empty_cache",
    "is_available",
    "is_bf16_supported",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "memory_allocated",
    "set_device",
    "synchronize",
]


def is_available() -> bool:
    """Return whether tensors can be put on a GPU."""
    return False


def device_count() -> int:
    """Return the number of GPUs."""
    return 0


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Return whether the GPU computes in bfloat16."""
    return False


def manual_seed(seed: int) -> None:
    """Seed the GPU's generator, if there is a GPU."""


manual_seed_all = manual_seed


def empty_cache() -> None:
    """Release the GPU memory that no tensor uses."""


def memory_allocated(device: DeviceLike = None) -> int:
    """Return the bytes of GPU memory that tensors use."""
    return 0


max_memory_allocated = memory_allocated


def current_device() -> int:
    """Return the index of the GPU in use."""
    raise RuntimeError("CUDA is not available")


def set_device(device: DeviceLike) -> None:
    """Choose the GPU to use."""
    current_device()


def synchronize(device: DeviceLike = None) -> None:
    """Wait until the GPU has finished its work."""
    current_device()


# `cuda.amp` lives in `compat`.
__getattr__ = lazy_attributes(__name__)
