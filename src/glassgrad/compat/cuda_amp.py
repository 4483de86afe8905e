"""`torch.cuda.amp`: the older spellings of `torch.amp`, which take no device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from glassgrad.compat import amp
from glassgrad.compat.amp import custom_bwd, custom_fwd

if TYPE_CHECKING:
    from glassgrad._core.dtypes import dtype as DType

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd"]


class autocast(amp.autocast):
    """`amp.autocast("cuda", ...)`."""

    def __init__(
        self, enabled: bool = True, dtype: DType | None = None, cache_enabled: bool = True
    ) -> None:
        super().__init__("cuda", dtype, enabled, cache_enabled)


class GradScaler(amp.GradScaler):
    """`amp.GradScaler("cuda", ...)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__("cuda", *args, **kwargs)
