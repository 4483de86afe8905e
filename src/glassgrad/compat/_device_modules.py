"""The module that serves each kind of device."""

from __future__ import annotations

from types import ModuleType

from glassgrad import _api as gg
from glassgrad import cuda
from glassgrad._namespace import find


def get_device_module(device: gg.device | str | None = None) -> ModuleType:
    """Return `cpu`, `cuda` or `mps`. With no device, it is that of the best one at hand."""
    if device is None:
        device = "cuda" if cuda.is_available() else "cpu"
    kind = str(device).partition(":")[0]
    if kind not in ("cpu", "cuda", "mps"):
        raise RuntimeError(
            f"Device '{kind}' does not have a corresponding module registered as 'torch.{kind}'."
        )
    module: ModuleType = find(kind, "")
    return module
