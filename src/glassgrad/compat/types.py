"""`torch.types`: aliases that programs use in annotations."""

from typing import TypeAlias

from glassgrad._core.devices import DeviceLike

__all__ = ["Device", "Number"]

Device: TypeAlias = DeviceLike
Number: TypeAlias = int | float | bool
