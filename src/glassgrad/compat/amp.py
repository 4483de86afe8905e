"""`torch.amp`: mixed precision."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any, Self

from glassgrad import cuda
from glassgrad._core import dtypes
from glassgrad._core.devices import device as _device
from glassgrad._core.errors import warn_at_user
from glassgrad._core.state import Autocast, local
from glassgrad._namespace import publish as _publish
from glassgrad._transforms.autocast.casting import autocasting, dtype_on, is_castable, set_autocast
from glassgrad._transforms.autocast.rules import RULES
from glassgrad.compat._grad_scaler import GradScaler

__all__ = ["GradScaler", "autocast", "custom_bwd", "custom_fwd", "is_autocast_available"]


def _changed(
    device_type: str, enabled: bool | None = None, dtype: dtypes.dtype | None = None
) -> Autocast:
    """This thread's settings, with those of one kind of device changed."""
    settings, name = local.state.autocast, _device(device_type).type
    if enabled is not None:
        names = settings.enabled | {name} if enabled else settings.enabled - {name}
        settings = settings._replace(enabled=names)
    if dtype is not None and dtype is not dtype_on(name, settings):
        settings = settings._replace(
            dtypes=frozenset((dict(settings.dtypes) | {name: dtype}).items())
        )
    return settings


class autocast(contextlib.ContextDecorator):
    """A context manager and decorator in which products run in `dtype`, and losses in float32."""

    # What a pickle with no settings has.
    _enabled, _cache_enabled = False, True

    def __init__(
        self,
        device_type: str,
        dtype: dtypes.dtype | None = None,
        enabled: bool = True,
        cache_enabled: bool | None = None,
    ) -> None:
        if not isinstance(device_type, str):
            raise ValueError(f"Expected `device_type` of type `str`, got: `{type(device_type)}`")
        self.device = _device(device_type).type
        self.fast_dtype = get_autocast_dtype(self.device) if dtype is None else dtype
        self._enabled = bool(enabled) and self._can_cast()
        self._cache_enabled = (
            is_autocast_cache_enabled() if cache_enabled is None else cache_enabled
        )

    def _can_cast(self) -> bool:
        if self.device == "cuda" and not cuda.is_available():
            problem = "CUDA is not available"
        elif not is_autocast_available(self.device):
            problem = f"glassgrad has no autocast for '{self.device}'"
        elif self.fast_dtype in (dtypes.bfloat16, dtypes.float16):
            return True
        elif self.fast_dtype is dtypes.float32:
            # It is how scripts say that they want full precision.
            return self.device == "cuda"
        else:
            problem = "The target dtype is not supported: it must be bfloat16 or float16"
        warn_at_user(f"{problem}. Disabling autocast.", UserWarning)
        return False

    def __enter__(self) -> Self:
        settings = _changed(self.device, self._enabled, self.fast_dtype)
        block = autocasting(settings._replace(keeps_casts=self._cache_enabled))
        block.__enter__()
        # By thread, as one object may be entered by several, or again before it is left.
        vars(local).setdefault("autocast_blocks", []).append(block)
        return self

    def __exit__(self, *exception: object) -> None:
        vars(local)["autocast_blocks"].pop().__exit__(None, None, None)


def _decorated(
    fn: Any, keyword: str, options: tuple[Any, ...], named_options: dict[str, Any]
) -> Callable[..., Any] | None:
    """The function that a decorator was given, by position or by PyTorch's keyword."""
    fn = named_options.pop(keyword, fn)
    if unknown := [*([] if fn is None or callable(fn) else [fn]), *options, *named_options]:
        warn_at_user(f"custom_{keyword} has no use for {unknown}. Give its options by name.")
    return fn if callable(fn) else None


def custom_fwd(
    fn: Callable[..., Any] | None = None,
    *options: Any,
    device_type: str = "cuda",
    cast_inputs: dtypes.dtype | None = None,
    **named_options: Any,
) -> Any:
    """Decorate a Function's `forward`, so that `custom_bwd` can restore its autocast.

    With `cast_inputs`, under autocast, it gets its tensors in that dtype and runs without autocast.
    """
    if (fn := _decorated(fn, "fwd", options, named_options)) is None:
        return functools.partial(custom_fwd, device_type=device_type, cast_inputs=cast_inputs)

    def cast(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(map(cast, value))
        if isinstance(value, Mapping):
            return {key: cast(part) for key, part in value.items()}
        return value.to(cast_inputs) if is_castable(value, device_type) else value

    @functools.wraps(fn)
    def forward(*args: Any, **kwargs: Any) -> Any:
        enabled = is_autocast_enabled(device_type)
        if hasattr(args[0], "needs_input_grad"):  # With `setup_context`, there is no `ctx` here.
            args[0]._fwd_used_autocast = enabled and cast_inputs is None
            args[0]._autocast_dtype = get_autocast_dtype(device_type)
        if cast_inputs is None or not enabled:
            return fn(*args, **kwargs)
        with autocasting(_changed(device_type, enabled=False)):
            return fn(*cast(args), **cast(kwargs))

    return forward


def custom_bwd(
    fn: Callable[..., Any] | None = None,
    *options: Any,
    device_type: str = "cuda",
    **named_options: Any,
) -> Any:
    """Decorate a Function's `backward`, to run under the autocast that `custom_fwd` noted."""
    if (fn := _decorated(fn, "bwd", options, named_options)) is None:
        return functools.partial(custom_bwd, device_type=device_type)

    @functools.wraps(fn)
    def backward(ctx: Any, *grads: Any) -> Any:
        enabled = getattr(ctx, "_fwd_used_autocast", False)
        with autocasting(_changed(device_type, enabled, getattr(ctx, "_autocast_dtype", None))):
            return fn(ctx, *grads)

    return backward


def is_autocast_available(device_type: str) -> bool:
    """Return whether autocast has rules for that kind of device."""
    return _device(device_type).type in RULES


def is_autocast_enabled(device_type: str = "cuda") -> bool:
    """Return whether autocast is on in this thread, for that kind of device."""
    return _device(device_type).type in local.state.autocast.enabled


def set_autocast_enabled(device_type: str | bool, enabled: bool | None = None) -> None:
    """Turn autocast on or off in this thread. With one argument, the device is CUDA."""
    if isinstance(device_type, bool):
        return set_autocast_enabled("cuda", device_type)
    if not isinstance(enabled, bool):
        raise TypeError(f"set_autocast_enabled(): 'enabled' must be bool, not {enabled!r}")
    return set_autocast(_changed(device_type, enabled))


def get_autocast_dtype(device_type: str) -> dtypes.dtype:
    """Return the dtype that autocast lowers to on that kind of device."""
    return dtype_on(_device(device_type).type, local.state.autocast)


def set_autocast_dtype(device_type: str, dtype: dtypes.dtype) -> None:
    """Set the dtype that autocast lowers to on that kind of device."""
    if not isinstance(dtype, dtypes.dtype):
        raise TypeError(f"set_autocast_dtype(): 'dtype' must be torch.dtype, not {dtype!r}")
    set_autocast(_changed(device_type, dtype=dtype))


def is_autocast_cache_enabled() -> bool:
    """Return whether the uses of a weight under autocast share one cast."""
    return local.state.autocast.keeps_casts


def set_autocast_cache_enabled(enabled: bool) -> None:
    """Set whether the uses of a weight under autocast share one cast."""
    set_autocast(local.state.autocast._replace(keeps_casts=enabled))


def clear_autocast_cache() -> None:
    """Free the casts of weights. A weight that has changed is cast again without this."""
    if (caster := local.state.caster) is not None:
        caster.casts.clear()


def is_autocast_cpu_enabled() -> bool:
    """`is_autocast_enabled("cpu")`."""
    return is_autocast_enabled("cpu")


def get_autocast_cpu_dtype() -> dtypes.dtype:
    """`get_autocast_dtype("cpu")`."""
    return get_autocast_dtype("cpu")


def get_autocast_gpu_dtype() -> dtypes.dtype:
    """`get_autocast_dtype("cuda")`."""
    return get_autocast_dtype("cuda")


_publish(globals())
