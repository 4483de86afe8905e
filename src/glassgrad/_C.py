"""The names of PyTorch's compiled core that subclasses of Tensor use."""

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


__getattr__ = _lazy_attributes(__name__)
