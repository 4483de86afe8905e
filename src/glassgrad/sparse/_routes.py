"""Sends calls that have a sparse operand to the functions of this package.

No dense function asks whether its operands are sparse. When the first sparse tensor is made, each
function that has a sparse form is given new code that asks. It stays the same object, so a name
that was imported earlier follows too. All others end in `SparseArray`, which refuses them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any, TypeVar

from glassgrad import _api as gg
from glassgrad._core import devices, layout
from glassgrad._core.locks import process_lock
from glassgrad._core.tensor import Tensor
from glassgrad._graph.op import OPS
from glassgrad._graph.sparse import SparseArray, is_sparse, parts_of, refuse_sparse
from glassgrad.nn import functional

F = TypeVar("F", bound=Callable[..., Any])

_pending: dict[FunctionType, Callable[..., Any]] = {}
_lock = process_lock()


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
    with _lock:
        for op in OPS.values() if _pending else ():
            if op.cpu_only and isinstance(op.function, FunctionType):  # It would blame a GPU.
                _pending.setdefault(op.function, _refusal(op.name))
        for function, handler in _pending.items():
            _reroute(function, _has_sparse, handler)
        if _pending:
            # Every op that is not plainly on the CPU asks which device its arrays are on.
            _reroute(devices._hardware_of, _is_sparse_array, SparseArray.refuse)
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


def _is_sparse_array(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return type(args[0]) is SparseArray


def _has_sparse(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    for value in (*args, *kwargs.values()) if kwargs else args:
        if is_sparse(value) or (type(value) in (list, tuple) and any(map(is_sparse, value))):
            if kwargs.pop("out", None) is not None:
                refuse_sparse("out=")
            return True
    return False


def _reroute(function: Any, applies: Callable[..., bool], handler: Callable[..., Any]) -> None:
    code = function.__code__
    original = FunctionType(
        code, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    original.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(original, function)
    del vars(original)["__wrapped__"]
    vars(original).update(vars(function))
    route = {"_original": original, "_applies": applies, "_handler": handler}
    function.__kwdefaults__ = (function.__kwdefaults__ or {}) | route
    function.__wrapped__ = original  # for `inspect.signature`
    function.__code__ = _asking_code(code.co_freevars).replace(co_name=code.co_name)


@functools.cache
def _asking_code(closure: tuple[str, ...]) -> CodeType:
    """A function's new code must have as many free variables as its old."""
    names = "".join(f"{name}, " for name in closure)
    source = (
        f"lambda {names}: lambda *args, _original, _applies, _handler, **kwargs: "
        f"(_handler if _applies(args, kwargs) else _original)(*args, **kwargs) if 1 else ({names})"
    )
    code: CodeType = eval(compile(source, __file__, "eval"))(*closure).__code__
    return code
