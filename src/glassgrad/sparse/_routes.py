"""Sends calls that have a sparse operand to the functions of this package.

When the first sparse tensor is made, each function that has a sparse form is rerouted
(`_dispatch/routes.py`). All others end in `SparseArray`, which refuses them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

from glassgrad import _api as gg
from glassgrad._core import devices, layout
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.routes import reroute, rerouting
from glassgrad._graph.op import OPS
from glassgrad._graph.sparse import SparseArray, is_sparse, parts_of, refuse_sparse
from glassgrad.nn import functional

F = TypeVar("F", bound=Callable[..., Any])

_pending: dict[FunctionType, Callable[..., Any]] = {}


def handles(*names: str) -> Callable[[F], F]:
    """Make this the sparse form of the functions, methods and properties that have these names."""

    def register(handler: F) -> F:
        for name in names:
            owners = (gg, Tensor, functional)
            for found in filter(None, (getattr(owner, name, None) for owner in owners)):
                function = found.fget if isinstance(found, property) else found
                if isinstance(function, FunctionType):
                    _pending.setdefault(function, handler)
        return handler

    return register


def _refusal(name: str) -> Callable[..., Any]:
    return lambda *args, **kwargs: refuse_sparse(name)


def open_routes() -> None:
    """Call before making a sparse tensor."""
    if not _pending:
        return
    with rerouting:
        for op in OPS.values() if _pending else ():
            if op.cpu_only and isinstance(op.function, FunctionType):  # It would blame a GPU.
                _pending.setdefault(op.function, _refusal(op.name))
                handles(op.name)(_refusal(op.name))
        for function, handler in _pending.items():
            reroute(function, functools.partial(_choose, handler), first=False)
        if _pending:
            # Every op that is not plainly on the CPU asks which device its arrays are on.
            reroute(devices._hardware_of, _refuse_array, first=False)
            setattr(Tensor, "is_sparse", _HasLayout(layout.sparse_coo))  # noqa: B010
            setattr(Tensor, "is_sparse_csr", _HasLayout(layout.sparse_csr))  # noqa: B010
        _pending.clear()


class _HasLayout:
    """Takes the place of a class attribute that is False."""

    def __init__(self, wanted: layout.layout) -> None:
        self.wanted = wanted

    def __get__(self, tensor: Any, owner: type | None = None) -> bool:
        return is_sparse(tensor) and parts_of(tensor).pattern.layout is self.wanted

    def __reduce__(self) -> tuple[Any, ...]:
        return bool, ()  # Pickles name no private class, and on Tensor itself it reads as False.


def _refuse_array(proceed: Callable[..., Any], args: tuple[Any, ...], kwargs: Any) -> Any:
    return args[0].refuse() if type(args[0]) is SparseArray else proceed(*args, **kwargs)


def _choose(
    handler: Callable[..., Any],
    proceed: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    for value in (*args, *kwargs.values()) if kwargs else args:
        if is_sparse(value) or (type(value) in (list, tuple) and any(map(is_sparse, value))):
            if kwargs.pop("out", None) is not None:
                refuse_sparse("out=")
            return handler(*args, **kwargs)
    return proceed(*args, **kwargs)
