"""Completes the lower layers: Tensor gets its methods, and the graph its ways to call upward."""

from types import FunctionType

from glassgrad._api.generated import functions  # noqa: F401  (it loads every op and method)
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import METHODS
from glassgrad._dispatch.namespaces import TENSOR_OPS
from glassgrad._dispatch.routes import copy_of
from glassgrad._engine.entry import call_node
from glassgrad._graph.op import upward
from glassgrad._namespace import rename
from glassgrad._tensor.subclasses import CLASS_METHODS

for name, method in METHODS.items():
    setattr(Tensor, name, method)
for name, function in CLASS_METHODS.items():
    setattr(Tensor, name, classmethod(function))
upward.ops, upward.call_node = TENSOR_OPS, call_node


def name_methods() -> None:
    """Name the methods for pickles. A `__torch_function__` must tell them from the functions."""
    copies: dict[FunctionType, FunctionType] = {}
    for name, method in list(vars(Tensor).items()):
        if not isinstance(method, FunctionType):
            continue
        if method.__module__ == "glassgrad" and "." not in method.__qualname__:
            if method not in copies:
                copies[method] = copy_of(method)
                own = method.__name__
                own = own if METHODS.get(own) is method else name
                copies[method].__name__, copies[method].__qualname__ = own, f"Tensor.{own}"
            setattr(Tensor, name, copies[method])
        else:
            rename(method, "glassgrad", f"Tensor.{name}")
