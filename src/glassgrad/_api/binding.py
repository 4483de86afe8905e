"""Completes the lower layers: Tensor gets its methods, and the graph its ways to call upward."""

from types import FunctionType

from glassgrad._api.generated import functions  # noqa: F401  (it loads every op and method)
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import METHODS
from glassgrad._dispatch.namespaces import TENSOR_OPS
from glassgrad._engine.entry import call_node
from glassgrad._graph.op import upward
from glassgrad._namespace import rename

for name, method in METHODS.items():
    setattr(Tensor, name, method)
upward.ops, upward.call_node = TENSOR_OPS, call_node


def name_methods() -> None:
    """A method that is no function too is pickled as an attribute of Tensor."""
    for name, method in vars(Tensor).items():
        if isinstance(method, FunctionType):
            rename(method, "glassgrad", f"Tensor.{name}")
