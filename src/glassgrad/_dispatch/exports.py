"""Decorators that make a function part of the public namespace, or a method of Tensor.

They collect the methods, for `_api/binding.py` to attach. `tools/generate.py` finds them too, and
writes the exports and the types.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal, TypeVar, cast, overload

from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.writing import check_not_an_input, store_out, update

F = TypeVar("F", bound=Callable[..., Any])
R = TypeVar("R")

METHODS: dict[str, Any] = {}
_NUMPY_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}


def with_out(function: Callable[..., R], exact: bool = False) -> Callable[..., R]:
    """`function` with an `out=` keyword. If `exact`, that is never cast to, nor an input."""
    spelled = with_numpy_spellings(function)

    @functools.wraps(function)
    def wrapper(*args: Any, out: Any = None, **kwargs: Any) -> R:
        try:
            if out is None and not kwargs:
                return function(*args)
            # Each layer costs a tenth of a small op, so the other is entered only if needed.
            call = spelled if "axis" in kwargs or "keepdims" in kwargs else function
            if out is None:
                return call(*args, **kwargs)
            if isinstance(out, Tensor) and _makes_a_tensor(function, args):
                kwargs.setdefault("dtype", out.dtype)
            result = call(*args, **kwargs)
        except Exception as error:
            if missed_override(args, kwargs):
                kwargs |= {} if out is None else {"out": out}
                return cast(R, call_again(wrapper, *args, **kwargs))
            _check_tensor_arguments(function, args, error)
            raise
        if exact:
            _check_exact_out(out, result, args)
        return cast(R, store_out(function.__name__, out, result))

    return wrapper


def _check_tensor_arguments(
    function: Callable[..., Any], args: tuple[Any, ...], error: Exception
) -> None:
    """Explain a failure that came from passing something else in place of a tensor."""
    if not isinstance(error, AttributeError):
        return
    for parameter, value in zip(inspect.signature(function).parameters.values(), args):
        if parameter.annotation in (Tensor, "Tensor") and not isinstance(value, Tensor):
            raise TypeError(
                f"{function.__name__.rstrip('_')}(): argument '{parameter.name}' must be Tensor, "
                f"not {type(value).__name__}"
            ) from None


def _makes_a_tensor(function: Callable[..., Any], args: tuple[Any, ...]) -> bool:
    """Whether this is a call like `zeros(3)`, which takes its dtype from `out`."""
    from_nothing = not any(isinstance(arg, Tensor) for arg in args)
    return bool(args) and from_nothing and "dtype" in (function.__kwdefaults__ or ())


def _check_exact_out(out: Any, result: Any, inputs: tuple[Any, ...]) -> None:
    for target, value in zip(out, result) if isinstance(out, tuple | list) else [(out, result)]:
        if not isinstance(target, Tensor):
            continue  # `store_out` says so
        if target.dtype is not value.dtype:
            raise RuntimeError(
                f"Expected out tensor to have dtype {value.dtype}, but got {target.dtype} instead"
            )
        check_not_an_input(target, inputs)


def with_numpy_spellings(function: F) -> F:
    """`function`, taking `axis` for `dim` and `keepdims` for `keepdim` if it has a `dim`."""
    code = getattr(function, "__code__", None)
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if code else ()
    if "dim" not in names or "axis" in names:
        return function

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            if not kwargs:
                return function(*args)
            if "axis" in kwargs or "keepdims" in kwargs:
                kwargs = {_NUMPY_SPELLINGS.get(key, key): value for key, value in kwargs.items()}
            return function(*args, **kwargs)
        except Exception as error:
            if missed_override(args, kwargs):
                return call_again(wrapper, *args, **kwargs)
            _check_tensor_arguments(function, args, error)
            raise

    return cast(F, wrapper)


def inplace_form(function: Callable[..., Any]) -> Callable[..., Tensor]:
    """The method that writes the result of `function` into its first argument."""

    def inplace(input: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        return update(function, input, args, kwargs, reads_old_values=True)

    inplace.__name__ = inplace.__qualname__ = f"{function.__name__.rstrip('_')}_"
    vars(inplace)["__wrapped__"] = function  # for `inspect.signature`
    inplace.__doc__ = f"The in-place form of `{function.__name__}`."
    return inplace


def bind(function: Any, *names: str) -> None:
    METHODS.update(dict.fromkeys(names, function))


@overload
def public(function: F, /) -> F: ...
@overload
def public(
    *, out: Literal[True], **options: Any
) -> Callable[[Callable[..., R]], Callable[..., R]]: ...
@overload
def public(*, out: Literal[False] = False, **options: Any) -> Callable[[F], F]: ...
def public(function: Any = None, /, *, out: bool = False, **options: Any) -> Any:
    """Export a function. Options: `name`, `aliases`, `method`, `inplace`, `out`, `exact_out`."""

    def export(function: Any) -> Any:
        names = (options.get("name", function.__name__), *options.get("aliases", ()))
        spelled = with_numpy_spellings(function)
        if options.get("method"):
            bind(spelled, *names)
        if options.get("inplace"):
            bind(inplace_form(spelled), *(f"{name}_" for name in names))
        return with_out(function, options.get("exact_out", False)) if out else spelled

    return export if function is None else export(function)


@overload
def method(function: F, /) -> F: ...
@overload
def method(**options: Any) -> Callable[[F], F]: ...
def method(function: Any = None, /, **options: Any) -> Any:
    """Make it a method of Tensor. Options: `name`, `aliases`, `static`, `getter`, `setter`."""

    def export(function: Any) -> Any:
        names = (options.get("name", function.__name__), *options.get("aliases", ()))
        if options.get("getter"):
            bind(property(function, options.get("setter"), options.get("deleter")), *names)
        elif options.get("static"):
            bind(staticmethod(function), *names)
        else:
            bind(with_numpy_spellings(function), *names)
        return function

    return export if function is None else export(function)
