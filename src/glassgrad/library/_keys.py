"""Dispatch keys, which say when one of an operator's kernels is the one to run."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Iterator

from glassgrad._core.grad_mode import no_grad
from glassgrad.compat.amp import is_autocast_enabled, set_autocast_enabled

DispatchKey = enum.Enum(
    "DispatchKey",
    "CPU CUDA MPS XPU Meta Autograd AutogradCPU AutogradCUDA AutocastCPU AutocastCUDA AutocastXPU "
    "CompositeImplicitAutograd CompositeExplicitAutograd",
)
_AUTOCAST = {"AutocastCPU": "cpu", "AutocastCUDA": "cuda"}


class DispatchKeySet:
    """A set of keys, joined by `|`."""

    def __init__(self, *keys: DispatchKey) -> None:
        self._keys = frozenset(keys)

    def __or__(self, other: DispatchKeySet) -> DispatchKeySet:
        return DispatchKeySet(*self._keys, *other._keys)

    def has(self, key: DispatchKey) -> bool:
        return key in self._keys


@contextlib.contextmanager
def _ExcludeDispatchKeyGuard(keys: DispatchKeySet) -> Iterator[None]:
    """Turn off, for a block, the autocast or the autograd that `keys` stand for."""
    with contextlib.ExitStack() as undo:
        for name in [key.name for key in keys._keys]:
            if name in _AUTOCAST:
                device = _AUTOCAST[name]
                undo.callback(set_autocast_enabled, device, is_autocast_enabled(device))
                set_autocast_enabled(device, False)
            elif name.startswith("Autograd"):
                undo.enter_context(no_grad())
            elif not name.startswith("Autocast"):
                raise NotImplementedError(f"The dispatch key {name} cannot be excluded.")
        yield


def without_autocast() -> contextlib._GeneratorContextManager[None]:
    return _ExcludeDispatchKeyGuard(DispatchKeySet(*[DispatchKey[name] for name in _AUTOCAST]))


_AutoDispatchBelowAutograd = no_grad


def key_of(device_type: str | None) -> str:
    """The key for a type of device, or for all of them. A key stands for itself."""
    if device_type in (None, "default"):
        return "CompositeExplicitAutograd"
    assert device_type is not None
    if device_type == "meta":
        return "Meta"
    return device_type.upper() if device_type.islower() else device_type
