"""The names of PyTorch's compiled core that libraries and subclasses of Tensor use."""

from types import SimpleNamespace as _Namespace
from typing import Any as _Any

from glassgrad import _api as _gg
from glassgrad._core.overriding import (
    _disabled_torch_function_impl as _disabled_torch_function_impl,
)
from glassgrad._core.overriding import overriding as _overriding
from glassgrad._namespace import lazy_attributes as _lazy_attributes


class _Off:
    _switch: str

    def __enter__(self) -> None:
        self._before = getattr(_overriding, self._switch)
        setattr(_overriding, self._switch, False)

    def __exit__(self, *exception: object) -> None:
        setattr(_overriding, self._switch, self._before)


class DisableTorchFunctionSubclass(_Off):
    """In this block, no argument's `__torch_function__` is called. Modes still are."""

    _switch = "asks_arguments"


class DisableTorchFunction(_Off):
    """In this block, no `__torch_function__` is called."""

    _switch = "asks_anyone"


def _is_torch_function_enabled() -> bool:
    return _overriding.asks_anyone and _overriding.asks_arguments


def _is_torch_function_mode_enabled() -> bool:
    return _overriding.asks_anyone and bool(_overriding.modes)


def _get_default_device() -> str:
    return _gg.get_default_device().type


def _parse_to(
    *args: _Any,
    device: _Any = None,
    dtype: _Any = None,
    tensor: _Any = None,
    non_blocking: bool = False,
    memory_format: _Any = None,
) -> tuple[_Any, _Any, bool, _Any]:
    """The device, dtype, `non_blocking` and memory format that a call of `to` asks for."""
    for arg in (*args, tensor):
        if isinstance(arg, _gg.Tensor):
            device, dtype = arg.device, arg.dtype
        elif isinstance(arg, _gg.dtype):
            dtype = arg
        elif isinstance(arg, bool):
            non_blocking = arg
        elif arg is not None:
            device = arg
    return None if device is None else _gg.device(device), dtype, non_blocking, memory_format


_nn = _Namespace(_parse_to=_parse_to)


def _are_functorch_transforms_active() -> bool:
    """Libraries ask in order to avoid what functorch forbids, and `func` forbids none of it."""
    return False


def _len_torch_dispatch_stack() -> int:
    return 0


_KEYS = ("DispatchKey", "DispatchKeySet", "_AutoDispatchBelowAutograd", "_ExcludeDispatchKeyGuard")

__getattr__ = _lazy_attributes(__name__, dict.fromkeys(_KEYS, "library._keys"))
