"""Brings the functions that have a rule under autocast, when a program first turns that on."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

from glassgrad._core.dtypes import dtype
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.routes import reroute, rerouting
from glassgrad._namespace import find
from glassgrad._transforms.autocast.rules import RULES

_routed: set[str] = set()


def open_routes(device_type: str) -> None:
    with rerouting:
        for path in RULES.get(device_type, ()):
            module, is_function, name = path.partition(":")
            if not is_function or path in _routed:
                continue
            _routed.add(path)
            route = functools.partial(_route, path)
            if module == "Tensor":
                reroute(getattr(Tensor, name), route, first=False)
                continue
            # Methods call the function itself, and only its wrapper sees `out=`.
            outer = find(module, name)
            reroute(inspect.unwrap(outer), route, first=False)
            if "out" in (outer.__kwdefaults__ or ()):
                reroute(outer, _route_out, first=False)


def _route(path: str, proceed: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    caster = local.state.caster
    if caster is None or path not in caster.names:
        return proceed(*args, **kwargs)
    values = (*args, *kwargs.values()) if kwargs else args
    # A call that says which dtype it wants gets that.
    if kwargs.get("out") is None and dtype not in map(type, values):
        if (cast := caster.cast(path, values)) is not None:
            args, kwargs = cast[: len(args)], dict(zip(kwargs, cast[len(args) :]))
    return _without_autocast(proceed, args, kwargs)


def _route_out(proceed: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    if kwargs.get("out") is None:
        return proceed(*args, **kwargs)
    return _without_autocast(proceed, args, kwargs)


def _without_autocast(proceed: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
    state = local.state
    caster, state.caster = state.caster, None
    try:
        return proceed(*args, **kwargs)
    finally:
        state.caster = caster
