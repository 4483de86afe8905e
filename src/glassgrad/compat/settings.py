"""PyTorch's switches between fast and reproducible kernels. They are remembered, and no more.

On the CPU, the same seed and thread count always give the same bits, at full float32 precision.
"""

from dataclasses import dataclass

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_float32_matmul_precision",
    "is_deterministic_algorithms_warn_only_enabled",
    "set_float32_matmul_precision",
    "use_deterministic_algorithms",
]


@dataclass
class _Settings:
    deterministic: bool = False
    warn_only: bool = False
    matmul_precision: str = "highest"


_settings = _Settings()


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Remember the request. The CPU kernels are deterministic either way."""
    if not isinstance(mode, bool):
        raise TypeError(f"use_deterministic_algorithms() takes a bool, not {type(mode).__name__}")
    _settings.deterministic, _settings.warn_only = mode, warn_only


def are_deterministic_algorithms_enabled() -> bool:
    """Return the `mode` last given to `use_deterministic_algorithms`."""
    return _settings.deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """Return the `warn_only` last given to `use_deterministic_algorithms`."""
    return _settings.warn_only


def set_float32_matmul_precision(precision: str) -> None:
    """Remember the lowest precision that the program accepts. Products stay in full float32."""
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"precision must be 'highest', 'high' or 'medium', not {precision!r}")
    _settings.matmul_precision = precision


def get_float32_matmul_precision() -> str:
    """Return the precision last given to `set_float32_matmul_precision`."""
    return _settings.matmul_precision
