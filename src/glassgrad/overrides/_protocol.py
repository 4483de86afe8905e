"""Who is asked to handle a call, and in which order."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from glassgrad._core.grad_mode import enable_grad
from glassgrad._core.overriding import _disabled_torch_function_impl, overriding
from glassgrad._core.tensor import Tensor
from glassgrad._graph.sparse import is_sparse
from glassgrad.overrides._bare_results import note_operands

Function = Callable[..., Any]

_PLAIN = frozenset({Tensor, int, float, bool, str, slice, type(None), type(...)})
_DEFAULT = vars(Tensor)["__torch_function__"].__func__
# These give a tensor that is already held elsewhere, so it must stay the same object.
UNWRAPPED = frozenset(vars(Tensor)[name].__get__ for name in ("grad", "_base"))


class Unhandled(TypeError):
    """Every `__torch_function__` returned NotImplemented."""


def has_override(value: object) -> bool:
    kind = type(value)
    if kind in _PLAIN:
        return False
    handler = getattr(kind, "__torch_function__", None)
    return handler is not None and handler is not _disabled_torch_function_impl


def overriders(values: Iterable[Any], found: list[Any]) -> list[Any]:
    """Add one value of each overriding type: subclasses before their bases, else left to right."""
    for value in values:
        kind = type(value)
        if kind in _PLAIN:
            continue
        if has_override(value):
            if not any(type(other) is kind for other in found):
                bases = (at for at, other in enumerate(found) if issubclass(kind, type(other)))
                found.insert(next(bases, len(found)), value)
        elif isinstance(value, list | tuple):
            overriders(value, found)
    return found


def ask(func: Function, found: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Offer a call to the innermost mode, and then to each of the arguments `found`."""
    types = tuple(map(type, found))
    modes = overriding.modes
    if modes:
        overriding.modes = modes[:-1]
        try:
            result = modes[-1].__torch_function__(func, types, args, kwargs)
        finally:
            overriding.modes = modes
        if result is not NotImplemented:
            return result
    handlers = [value.__torch_function__ for value in found]
    for handler in handlers:
        if (result := handler(func, types, args, kwargs)) is not NotImplemented:
            return result
    if handlers and all(getattr(handler, "__func__", None) is _DEFAULT for handler in handlers):
        # Unrelated subclasses that override nothing: neither has a claim on the result.
        return _disabled_torch_function_impl(func, types, args, kwargs)
    asked = ", ".join(type(value).__name__ for value in (*modes[-1:], *found))
    raise Unhandled(
        f"Multiple dispatch failed for 'torch.{getattr(func, '__qualname__', func)}'; all "
        f"__torch_function__ handlers returned NotImplemented: no implementation found in {asked}"
    )


def keep_subclass(
    cls: type[Tensor], func: Function, types: Iterable[type], args: Iterable[Any], kwargs: Any
) -> Any:
    """What `Tensor.__torch_function__` does."""
    if not all(issubclass(cls, kind) for kind in types):
        return NotImplemented
    result = _disabled_torch_function_impl(func, types, args, kwargs)
    if cls is Tensor or func in UNWRAPPED:
        return result
    if getattr(getattr(cls, "__torch_function__", None), "__func__", None) is _DEFAULT:
        note_operands(cls, (args, tuple((kwargs or {}).values())))
    return _as_instances(cls, result)


def _as_instances(cls: type[Tensor], value: Any) -> Any:
    if isinstance(value, Tensor):
        if isinstance(value, cls) or is_sparse(value):
            return value
        if value._view is None and value._edge is None:
            with enable_grad():  # A view taken under `no_grad` could not be written later.
                return Tensor.as_subclass(value, cls)
        return Tensor.as_subclass(value, cls)
    if isinstance(value, list | tuple) and any(isinstance(part, Tensor) for part in value):
        kind = type(value)
        return getattr(kind, "_make", kind)([_as_instances(cls, part) for part in value])
    return value


def run_under(settings: dict[str, Any], function: Function, /, *args: Any, **kwargs: Any) -> Any:
    """Call `function` with `settings` in place of this thread's modes and switches."""
    state = vars(overriding)
    before = dict(state)
    state.clear()
    state.update(settings)
    try:
        return function(*args, **kwargs)
    finally:
        state.clear()
        state.update(before)
