"""Small questions about a tensor, and Python functions applied to its elements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from glassgrad._core.layout import memory_order
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.exports import method, public
from glassgrad._graph.tangents import levels_in_force
from glassgrad._graph.views import edge_of

T = TypeVar("T", bound=Tensor)


@public(method=True)
def is_signed(input: Tensor) -> bool:
    """Return whether the dtype can hold negative numbers."""
    return input.dtype.is_signed


@public(method=True)
def is_nonzero(input: Tensor) -> bool:
    """Return the truth of a tensor with one element."""
    return bool(input)


@public(method=True)
def is_same_size(input: Tensor, other: Tensor) -> bool:
    """Return whether the shapes are equal."""
    return input.shape == other.shape


@public(method=True)
def get_device(input: Tensor) -> int:
    """Return the number of the tensor's GPU, or -1 on the CPU."""
    return -1 if input.device.index is None else input.device.index


@method
def dim_order(self: Tensor) -> Shape:
    """Return the dimensions from the outermost in memory to the innermost."""
    return memory_order(self.shape, self.stride())


@method
def as_subclass(self: Tensor, cls: type[T]) -> T:
    """Return a view of this tensor that is an instance of `cls`."""
    view = self[...]
    result = Tensor._make_subclass(cls, view)
    result._edge, result._view = edge_of(view), view._view
    for level in levels_in_force():
        level.make_view(result, view)
    return result


@method
def __reversed__(self: Tensor) -> Tensor:
    return self.flip(0)


def _map(name: str, function: Callable[..., Any], self: Tensor, *others: Tensor) -> Tensor:
    if any(tensor.requires_grad for tensor in (self, *others)):
        raise RuntimeError(
            f"Can't call {name}() on Variable that requires grad. Use "
            f"var.detach().{name}() instead."
        )
    columns = (tensor.expand(self.shape).flatten().tolist() for tensor in (self, *others))
    return self.copy_(self.new_tensor(list(map(function, *columns))).view(self.shape))


@method
def apply_(self: Tensor, callable: Callable[[Any], Any]) -> Tensor:
    """Replace each element x with `callable(x)`."""
    return _map("apply_", callable, self)


@method
def map_(self: Tensor, tensor: Tensor, callable: Callable[[Any, Any], Any]) -> Tensor:
    """Replace each element x with `callable(x, y)`, where y is its match in `tensor`."""
    return _map("map_", callable, self, tensor)


@public(method=True)
def is_floating_point(input: Tensor) -> bool:
    """Whether the dtype is a real floating-point one."""
    return input.dtype.is_floating_point


@public(method=True)
def is_complex(input: Tensor) -> bool:
    """Whether the dtype is a complex one."""
    return input.dtype.is_complex


@public
def is_tensor(obj: object) -> bool:
    """Whether `obj` is a Tensor."""
    return isinstance(obj, Tensor)


@public(method=True)
def numel(input: Tensor) -> int:
    """The number of elements."""
    return input._numel


@method
def nelement(self: Tensor) -> int:
    return self._numel


@method
def __len__(self: Tensor) -> int:
    if not self.ndim:
        raise TypeError("len() of a 0-d tensor")
    return self._sizes[0]
