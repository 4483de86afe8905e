"""`torch.accelerator`: the only accelerator is CUDA."""

from __future__ import annotations

from glassgrad import cuda
from glassgrad._core.devices import device
from glassgrad.cuda import device_count, empty_cache, is_available, synchronize

__all__ = [
    "current_accelerator",
    "current_device_index",
    "device_count",
    "empty_cache",
    "is_available",
    "set_device_index",
    "synchronize",
]

current_device_index = cuda.current_device
set_device_index = cuda.set_device


def current_accelerator(check_available: bool = False) -> device | None:
    """Return the CUDA device if there is one, else None."""
    return device("cuda") if is_available() else None
