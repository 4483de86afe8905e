"""The grad modes, under PyTorch's module path."""

from __future__ import annotations

from glassgrad._core.grad_mode import Switch, enable_grad, inference_mode, no_grad, set_grad_enabled
from glassgrad._core.state import local

__all__ = [
    "enable_grad",
    "inference_mode",
    "is_multithreading_enabled",
    "is_view_replay_enabled",
    "no_grad",
    "set_grad_enabled",
    "set_multithreading_enabled",
]


class set_multithreading_enabled(Switch):
    """Keep the flag that PyTorch has. Backward runs in the calling thread either way."""

    def __init__(self, mode: bool) -> None:
        super().__init__(multithreading=mode)


def is_multithreading_enabled() -> bool:
    """The flag that `set_multithreading_enabled` keeps."""
    return local.state.multithreading


class _force_original_view_tracking(Switch):
    """After a write, give a view the nodes of its own view ops, with no `AsStridedBackward0`."""

    def __init__(self, mode: bool) -> None:
        super().__init__(view_replay=mode)


def is_view_replay_enabled() -> bool:
    """Whether a view keeps the nodes of its own view ops after a write to its base."""
    return local.state.view_replay
