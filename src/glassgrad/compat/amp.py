"""`torch.amp`. Each op runs in its operands' own dtype, so no loss needs scaling."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar

from glassgrad._core.devices import device as _device
from glassgrad._core.errors import warn_at_user
from glassgrad._namespace import publish as _publish
from glassgrad.compat._unchanged import unchanged

if TYPE_CHECKING:
    from glassgrad._core.dtypes import dtype as DType
    from glassgrad.optim import Optimizer

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]

_T = TypeVar("_T")

custom_bwd = custom_fwd = unchanged


class autocast(contextlib.ContextDecorator):
    """A context manager and decorator that casts nothing. It warns if it is enabled."""

    def __init__(
        self,
        device_type: str,
        dtype: DType | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")
        self.device = _device(device_type).type
        self.fast_dtype = dtype
        if enabled and str(dtype) != "torch.float32":
            warn_at_user(
                "glassgrad runs each op in its operands' own dtype. Disabling autocast.",
                UserWarning,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None


class GradScaler:
    """A loss scaler that is always disabled, as PyTorch's default one is without a GPU."""

    def __init__(
        self,
        device: str = "cuda",
        init_scale: float = 65536.0,
        growth_factor: float = 2.0,
        backoff_factor: float = 0.5,
        growth_interval: int = 2000,
        enabled: bool = True,
    ) -> None:
        if enabled:
            warn_at_user(
                "GradScaler is enabled, but glassgrad has no autocast to scale for. Disabling.",
                UserWarning,
            )

    def scale(self, outputs: _T) -> _T:
        """Return `outputs`."""
        return outputs

    def unscale_(self, optimizer: Optimizer) -> None:
        """Do nothing: the gradients were never scaled."""

    def step(self, optimizer: Optimizer, *args: Any, **kwargs: Any) -> Any:
        """Call `optimizer.step`."""
        return optimizer.step(*args, **kwargs)

    def update(self, new_scale: object = None) -> None:
        """Do nothing: the scale stays 1."""

    def get_scale(self) -> float:
        """Return 1."""
        return 1.0

    def is_enabled(self) -> bool:
        """Return False."""
        return False

    def state_dict(self) -> dict[str, Any]:
        """Return an empty dict."""
        return {}

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Do nothing: there is no state."""


def is_autocast_available(device_type: str) -> bool:
    """Return False."""
    return False


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Return False."""
    return False


_publish(globals())
