"""`torch.types`: aliases that programs use in annotations."""

from typing import TypeAlias

from glassgrad._core.devices import DeviceLike, device
from glassgrad._core.dtypes import dtype

__all__ = ["Device", "Number"]

Device: TypeAlias = DeviceLike
Number: TypeAlias = int | float | bool

_device: TypeAlias = device
_dtype: TypeAlias = dtype
_size: TypeAlias = tuple[int, ...] | list[int]
