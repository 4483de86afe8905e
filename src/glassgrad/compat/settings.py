"""PyTorch's switches for kernels, threads and warnings. Most are only remembered.

On the CPU, the same seed and thread count always give the same bits, at full float32 precision.
"""

from dataclasses import dataclass

from glassgrad._core.devices import gpu

__all__ = [
    "are_deterministic_algorithms_enabled",
    "get_deterministic_debug_mode",
    "get_float32_matmul_precision",
    "get_num_interop_threads",
    "is_deterministic_algorithms_warn_only_enabled",
    "is_warn_always_enabled",
    "set_deterministic_debug_mode",
    "set_float32_matmul_precision",
    "set_flush_denormal",
    "set_num_interop_threads",
    "set_warn_always",
    "use_deterministic_algorithms",
]


@dataclass
class _Settings:
    warn_only: bool = False
    matmul_precision: str = "highest"
    warn_always: bool = False
    interop_threads: int = 1


_settings = _Settings()


def use_deterministic_algorithms(mode: bool, *, warn_only: bool = False) -> None:
    """Make a GPU add repeated indices in a fixed order. The CPU is deterministic either way."""
    if not isinstance(mode, bool):
        raise TypeError(f"use_deterministic_algorithms() takes a bool, not {type(mode).__name__}")
    gpu.deterministic, _settings.warn_only = mode, warn_only


def are_deterministic_algorithms_enabled() -> bool:
    """Return the `mode` last given to `use_deterministic_algorithms`."""
    return gpu.deterministic


def is_deterministic_algorithms_warn_only_enabled() -> bool:
    """Return the `warn_only` last given to `use_deterministic_algorithms`."""
    return _settings.warn_only


def set_deterministic_debug_mode(debug_mode: int | str) -> None:
    """`use_deterministic_algorithms` by level: 0 or "default", 1 or "warn", 2 or "error"."""
    levels: dict[int | str, int] = {"default": 0, "warn": 1, "error": 2}
    if (level := levels.get(debug_mode, debug_mode)) not in (0, 1, 2):
        raise RuntimeError(f"invalid value of debug_mode: {debug_mode!r}. Give 0, 1, 2 or a name.")
    use_deterministic_algorithms(level != 0, warn_only=level == 1)


def get_deterministic_debug_mode() -> int:
    """Return the level that `set_deterministic_debug_mode` would need for the present setting."""
    return gpu.deterministic * (2 - _settings.warn_only)


def set_float32_matmul_precision(precision: str) -> None:
    """Remember the lowest precision that the program accepts. Products stay in full float32."""
    if precision not in ("highest", "high", "medium"):
        raise ValueError(f"precision must be 'highest', 'high' or 'medium', not {precision!r}")
    _settings.matmul_precision = precision


def get_float32_matmul_precision() -> str:
    """Return the precision last given to `set_float32_matmul_precision`."""
    return _settings.matmul_precision


def set_warn_always(b: bool, /) -> None:
    """Remember the request. Python's filters alone decide whether a warning is repeated."""
    _settings.warn_always = bool(b)


def is_warn_always_enabled() -> bool:
    """Return the value last given to `set_warn_always`."""
    return _settings.warn_always


def set_num_interop_threads(count: int, /) -> None:
    """Remember the count. Ops run one after another, in the thread that calls them."""
    if count < 1:
        raise RuntimeError(f"set_num_interop_threads expects a positive integer, but got {count}")
    _settings.interop_threads = count


def get_num_interop_threads() -> int:
    """Return the count last given to `set_num_interop_threads`."""
    return _settings.interop_threads


def set_flush_denormal(mode: bool, /) -> bool:
    """Return False, which is PyTorch's answer where denormal numbers cannot be flushed."""
    return False
