"""`torch.cpu`, for code that treats every kind of device alike."""

from glassgrad._core.devices import DeviceLike
from glassgrad._namespace import lazy_attributes as _lazy_attributes

__all__ = ["current_device", "device_count", "is_available", "synchronize"]
__getattr__ = _lazy_attributes(__name__, path="cpu")


def is_available() -> bool:
    """Return True."""
    return True


def device_count() -> int:
    """Return 1: all the cores are one device."""
    return 1


def current_device() -> str:
    """Return "cpu"."""
    return "cpu"


def synchronize(device: DeviceLike = None) -> None:
    """Do nothing: an op on the CPU has finished when it returns."""
