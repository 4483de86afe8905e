"""`torch.cpu.amp`: the older spellings of `torch.amp`, which take no device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from glassgrad.compat import amp

if TYPE_CHECKING:
    from glassgrad._core.dtypes import dtype as DType

__all__ = ["GradScaler", "autocast"]


class autocast(amp.autocast):
    """`amp.autocast("cpu", ...)`."""

    def __init__(
        self, enabled: bool = True, dtype: DType | None = None, cache_enabled: bool = True
    ) -> None:
        super().__init__("cpu", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler("cpu", ...)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cpu", *args, **kwargs)
