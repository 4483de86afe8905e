"""cuDNN, which glassgrad does not use."""

import contextlib
from typing import Any

__all__ = [
    "allow_tf32",
    "benchmark",
    "deterministic",
    "enabled",
    "flags",
    "is_available",
    "version",
]

allow_tf32 = True
benchmark = False
deterministic = False
enabled = True


def is_available() -> bool:
    """Return False."""
    return False


def version() -> None:
    """Return None."""


def flags(*args: Any, **kwargs: Any) -> contextlib.AbstractContextManager[None]:
    """Return a context manager that does nothing."""
    return contextlib.nullcontext()
