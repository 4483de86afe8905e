"""`torch.mps` and `torch.xpu`, for code that prepares for any device. There is never such a one."""

__all__ = ["device_count", "empty_cache", "is_available", "manual_seed", "synchronize"]


def is_available() -> bool:
    """Return False."""
    return False


def device_count() -> int:
    """Return 0."""
    return 0


def empty_cache() -> None:
    """Do nothing: no memory is held."""


def synchronize() -> None:
    """Do nothing: no work is waiting."""


def manual_seed(seed: int) -> None:
    """Do nothing: there is no generator to seed."""
