"""Giving a function new behaviour while it stays the same object.

No function asks whether an argument is sparse or has a `__torch_function__`, so programs without
them pay nothing. When the first one appears, `reroute` moves a function's code into a copy, and
gives the function code that calls a *route*. Names that were imported earlier follow, and so do
tables that have the function as a key.

    mm ─▶ route of overrides ─▶ copy ─▶ route of sparse tensors ─▶ copy with mm's own code
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, TypeAlias

from glassgrad._core.locks import process_lock
from glassgrad._core.sites import ROUTING_FILES

# Called as `route(proceed, args, kwargs)`. `proceed` is what the function was without the route.
Route: TypeAlias = Callable[[Callable[..., Any], tuple[Any, ...], dict[str, Any]], Any]

rerouting = process_lock()


def copy_of(function: Any) -> Any:
    """Another function object that does the same."""
    twin = FunctionType(
        function.__code__,
        function.__globals__,
        function.__name__,
        function.__defaults__,
        function.__closure__,
    )
    twin.__kwdefaults__, twin.__annotations__ = function.__kwdefaults__, function.__annotations__
    twin.__module__, twin.__qualname__ = function.__module__, function.__qualname__
    twin.__doc__ = function.__doc__
    vars(twin).update(vars(function))
    return twin


def reroute(function: Any, route: Route, *, first: bool) -> None:
    """Send the calls of `function` to `route`: before the routes that it has, or after them.

    Hold `rerouting` meanwhile.
    """
    while not first and "_proceed" in (function.__kwdefaults__ or ()):
        function = function.__kwdefaults__["_proceed"]
    ROUTING_FILES.update((__file__, getattr(route, "func", route).__code__.co_filename))
    code, proceed = function.__code__, copy_of(function)
    function.__kwdefaults__ = (proceed.__kwdefaults__ or {}) | {
        "_route": route,
        "_proceed": proceed,
    }
    function.__wrapped__ = proceed  # for `inspect.signature`
    function.__code__ = _routing_code(code.co_freevars).replace(co_name=code.co_name)


@functools.cache
def _routing_code(closure: tuple[str, ...]) -> CodeType:
    """A function's new code must have as many free variables as its old."""
    names = "".join(f"{name}, " for name in closure)
    source = (
        f"lambda {names}: lambda *_args, _route, _proceed, **_kwargs: "
        f"_route(_proceed, _args, _kwargs) if 1 else ({names})"
    )
    code: CodeType = eval(compile(source, __file__, "eval"))(*closure).__code__
    return code
