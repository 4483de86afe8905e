"""`__torch_function__`: subclasses, other objects and modes that take over functions."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any, Self, TypeVar, cast

from glassgrad._core.overriding import overriding as _overriding
from glassgrad._core.overriding import protocol as _switch_on
from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad.overrides import _functions, _protocol

__all__ = [
    "BaseTorchFunctionMode",
    "TorchFunctionMode",
    "get_default_nowrap_functions",
    "get_ignored_functions",
    "get_overridable_functions",
    "handle_torch_function",
    "has_torch_function",
    "has_torch_function_unary",
    "has_torch_function_variadic",
    "is_tensor_like",
    "is_tensor_method_or_property",
    "resolve_name",
    "wrap_torch_function",
]

_F = TypeVar("_F", bound=Callable[..., Any])


class TorchFunctionMode:
    """Inside its `with` block, this thread's calls go to its `__torch_function__` first.

    The mode is off while that method runs, so calling `func` there goes on to the next in line.
    """

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define __torch_function__")

    def __enter__(self) -> Self:
        _switch_on()
        _overriding.modes += (self,)
        return self

    def __exit__(self, exc_type: object, exc_val: object, exc_tb: object) -> None:
        _overriding.modes = _overriding.modes[:-1]


class BaseTorchFunctionMode(TorchFunctionMode):
    """A mode that passes every call on."""

    def __torch_function__(
        self, func: Any, types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return func(*args, **(kwargs or {}))


def has_torch_function(relevant_args: Iterable[Any]) -> bool:
    """Whether a mode, or one of these values, would take over a call."""
    values = tuple(relevant_args)
    if not values or not _overriding.asks_anyone:
        return False
    return bool(_overriding.modes) or (
        _overriding.asks_arguments and any(map(_protocol.has_override, values))
    )


def has_torch_function_unary(value: Any, /) -> bool:
    """`has_torch_function` of one value."""
    return has_torch_function((value,))


def has_torch_function_variadic(*values: Any) -> bool:
    """`has_torch_function` of the arguments."""
    return has_torch_function(values)


def handle_torch_function(
    public_api: Callable[..., Any], relevant_args: Iterable[Any], *args: Any, **kwargs: Any
) -> Any:
    """Offer the call `public_api(*args, **kwargs)` to the modes, and then to `relevant_args`."""
    _switch_on()
    found = _protocol.overriders(relevant_args, []) if _overriding.asks_arguments else []
    return _protocol.ask(public_api, found, args, kwargs)


def wrap_torch_function(dispatcher: Callable[..., Iterable[Any]]) -> Callable[[_F], _F]:
    """Make a function overridable. `dispatcher` picks, from its arguments, those to be asked."""

    def decorate(function: _F) -> _F:
        @functools.wraps(function)
        def overridable(*args: Any, **kwargs: Any) -> Any:
            relevant = tuple(dispatcher(*args, **kwargs))
            if has_torch_function(relevant):
                return handle_torch_function(overridable, relevant, *args, **kwargs)
            return function(*args, **kwargs)

        return cast(_F, overridable)

    return decorate


def is_tensor_like(inp: object) -> bool:
    """Whether `inp` is a tensor, or has a `__torch_function__`."""
    return hasattr(type(inp), "__torch_function__")


def is_tensor_method_or_property(func: Callable[..., Any]) -> bool:
    """Whether a handler's `func` belongs to `Tensor`, so that its first argument is `self`."""
    return (resolve_name(func) or "").startswith("torch.Tensor.")


def resolve_name(f: Callable[..., Any]) -> str | None:
    """The full name of a handler's `func`, such as "torch.Tensor.add"."""
    return _functions.names().get(f)


def get_overridable_functions() -> dict[Any, list[Callable[..., Any]]]:
    """The functions that can be overridden, by the module, class or property that has them."""
    found: dict[Any, list[Callable[..., Any]]] = {}
    for owner, path, value in _functions.definitions():
        if isinstance(value, property):
            found[value] = [value.__get__]
        else:
            home = sys.modules["glassgrad"] if path.count(".") == 1 else owner
            found.setdefault(home, []).append(value)
    return found


def get_ignored_functions() -> set[Callable[..., Any]]:
    """The public functions that are never offered to a handler."""
    return {value for _, _, value in _functions.definitions(ignored=True)}


def get_default_nowrap_functions() -> set[Callable[..., Any]]:
    """The functions whose results `Tensor.__torch_function__` does not give the subclass."""
    return set(_protocol.UNWRAPPED)


__getattr__ = _lazy_attributes(__name__)
