"""Which functions can be overridden, and the routes that make them ask.

A call is offered only if a program makes it, or a part of glassgrad that is written as a program
would be: a layer, an optimizer, a distribution. The caller's file decides. So the calls inside a
function are never offered again, while those of a hook or a `Function.forward` are.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Iterator
from sys import _getframe
from types import FunctionType
from typing import Any

from glassgrad import _api as gg
from glassgrad import autograd, fft, linalg, special
from glassgrad._core.overriding import overriding
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.routes import reroute, rerouting
from glassgrad._graph.saved import OPERAND_TYPES
from glassgrad.nn import functional, init
from glassgrad.nn.functional._recurrent import recurrent_cell, recurrent_layer
from glassgrad.overrides._protocol import Function, Unhandled, ask, has_override, overriders

_PACKAGE = os.path.dirname(os.path.dirname(__file__))
_LIKE_A_PROGRAM = tuple(
    os.path.join(_PACKAGE, *path.split("/"))
    for path in """
        _algorithms/ _core/overriding.py _transforms/private_leaves.py autograd/forward_ad.py
        autograd/functional.py autograd/gradcheck.py compat/attention distributions/ func/
        nn/init.py nn/modules/ nn/parameter.py nn/utils/ optim/ overrides/ utils/ _graph_indices.py
    """.split()
)

_IGNORED = frozenset(
    """
    __class_getitem__ __dir__ __init__ __iter__ __new__ __setstate__ as_subclass broadcast_shapes
    can_cast from_dlpack from_numpy frombuffer get_default_device get_default_dtype get_num_threads
    get_rng_state initial_seed is_grad_enabled is_inference_mode_enabled is_storage is_tensor
    manual_seed promote_types seed set_default_device set_default_dtype set_default_tensor_type
    set_num_threads set_printoptions set_rng_state typename
    """.split()
)
# Their argument is data to be read, whatever its type.
_FOR_MODES_ONLY = (gg.tensor, gg.as_tensor, gg.asarray)
# The operators that are offered as a method.
_METHOD_OF = {
    "__abs__": "abs", "__add__": "add", "__ge__": "ge", "__gt__": "gt", "__iadd__": "add_",
    "__ifloordiv__": "floor_divide_", "__imod__": "remainder_", "__imul__": "mul_",
    "__isub__": "sub_", "__itruediv__": "div_", "__le__": "le", "__lt__": "lt",
    "__matmul__": "matmul", "__mod__": "remainder", "__mul__": "mul", "__ne__": "ne",
    "__neg__": "neg", "__pos__": "positive", "__radd__": "add", "__rand__": "bitwise_and",
    "__rmul__": "mul", "__ror__": "bitwise_or", "__rxor__": "bitwise_xor", "__sub__": "sub",
    "__truediv__": "div",
}  # fmt: skip
_BINARY = frozenset(
    f"__{form}{name}__"
    for form in ("", "r", "i")
    for name in """
        add sub mul div truediv floordiv mod pow matmul and or xor lshift rshift eq ne lt le gt ge
    """.split()
)


class _InnerFiles(dict[str, bool]):
    def __missing__(self, filename: str) -> bool:
        is_ours = bool(IN_LIBRARY[filename])
        inner = self[filename] = is_ours and not filename.startswith(_LIKE_A_PROGRAM)
        return inner


_IS_INNER = _InnerFiles()
_routed: set[Function] = set()


def namespaces() -> Iterator[tuple[Any, str, list[str]]]:
    """Each owner of functions, its name in PyTorch, and the names that it exports."""
    yield gg, "torch", gg.__all__
    for module in (functional, linalg, fft, special):
        yield module, module.__name__.replace("glassgrad", "torch"), module.__all__
    yield autograd, "torch.autograd", ["backward", "grad"]
    yield init, "torch.nn.init", ["constant_", "kaiming_uniform_", "normal_", "uniform_"]
    members = [name for name in vars(Tensor) if name[0] != "_" or name.endswith("__")]
    yield Tensor, "torch.Tensor", [*members, "_base", "_version"]


def definitions(ignored: bool = False) -> Iterator[tuple[Any, str, Any]]:
    """The owner, the full name and the object of each function or property."""
    for owner, path, names in namespaces():
        for name in names:
            value = vars(owner).get(name)
            if isinstance(value, FunctionType | property) and (name in _IGNORED) == ignored:
                yield owner, f"{path}.{name}", value


def open_routes() -> None:
    with rerouting:
        for _, path, value in definitions():
            name = path.rpartition(".")[2]
            if isinstance(value, property):
                _route_property(value)
            else:
                offered = getattr(Tensor, _METHOD_OF[name]) if name in _METHOD_OF else value
                _route(value, offered, is_binary=name in _BINARY)
        for function in (recurrent_cell, recurrent_layer):  # The recurrent layers call no other.
            _route(function, function)
        _route(Tensor.__iter__, Tensor.unbind, instead=_rows)


def _route_property(attribute: Any) -> None:
    if not isinstance(attribute.fget, FunctionType):  # A getter written in C has no code to swap.
        read = attribute.fget
        attribute.__init__(lambda self: read(self), attribute.fset, attribute.fdel)
    _route(attribute.fget, attribute.__get__)
    if attribute.fset is not None:
        _route(attribute.fset, attribute.__set__)
    if attribute.fdel is not None:
        _route(attribute.fdel, attribute.__delete__)


def _rows(unbind: Function, found: list[Any], args: tuple[Any, ...], kwargs: Any) -> Any:
    if not args[0]._sizes:
        raise TypeError("iteration over a 0-d tensor")
    return iter(ask(unbind, found, (*args, 0), kwargs))


def _route(
    function: Function, offered: Function, is_binary: bool = False, instead: Function = ask
) -> None:
    """Make `function` offer its calls, under the name `offered`."""
    if function in _routed:
        return
    _routed.add(function)
    asks_arguments = function not in _FOR_MODES_ONLY

    def route(proceed: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        caller = _getframe(1).f_back
        if (caller and _IS_INNER[caller.f_code.co_filename]) or not overriding.asks_anyone:
            return proceed(*args, **kwargs)
        found: list[Any] = []
        if asks_arguments and overriding.asks_arguments:
            overriders((*args, *kwargs.values()) if kwargs else args, found)
        if not found and not overriding.modes:
            return proceed(*args, **kwargs)
        if not is_binary:
            return instead(offered, found, args, kwargs)
        # An operator leaves a stranger its turn.
        if not all(isinstance(arg, OPERAND_TYPES) or has_override(arg) for arg in args):
            return proceed(*args, **kwargs)
        try:
            return ask(offered, found, args, kwargs)
        except Unhandled:
            return NotImplemented

    reroute(function, route, first=True)


@functools.cache
def names() -> dict[Callable[..., Any], str]:
    """The name in PyTorch of each object that a handler can be given."""
    found: dict[Callable[..., Any], str] = {}
    for _, path, value in (*definitions(), *definitions(ignored=True)):
        if isinstance(value, property):
            found[value.__get__], found[value.__set__] = f"{path}.__get__", f"{path}.__set__"
        elif value not in found or (
            path.endswith(f".{value.__name__}") and not found[value].endswith(f".{value.__name__}")
        ):
            found[value] = path
    return found
