"""Conjugates, small questions about a tensor, and Python functions applied to its elements."""

from collections.abc import Callable
from typing import Any, TypeVar

from glassgrad._core.layout import memory_order
from glassgrad._core.tensor import Tensor, edge_of
from glassgrad._core.types import Shape
from glassgrad._graph.tangents import levels_in_force
from glassgrad._ops.declare import method, public

T = TypeVar("T", bound=Tensor)


@public(method=True)
def adjoint(input: Tensor) -> Tensor:
    """Return the conjugate transpose of the last two dimensions."""
    return input.mT.conj()


@method(getter=True)
def mH(self: Tensor) -> Tensor:
    """The `adjoint`."""
    return adjoint(self)


@method(getter=True)
def H(self: Tensor) -> Tensor:
    """The conjugate transpose of a matrix."""
    if self.ndim not in (0, 2):
        raise RuntimeError(
            f"tensor.H is only supported on matrices (2-D tensors). Got {self.ndim}-D tensor. "
            "Use tensor.mH"
        )
    return adjoint(self)


@public(method=True, out=True, inplace=True)
def conj_physical(input: Tensor) -> Tensor:
    """Return `conj`, which is always computed at once here."""
    return input.conj()


@public(method=True, aliases=("resolve_neg",))
def resolve_conj(input: Tensor) -> Tensor:
    """Return `input`: conjugation and negation are never deferred."""
    return input


@public(method=True, aliases=("is_neg",))
def is_conj(input: Tensor) -> bool:
    """Return False: conjugation and negation are never deferred."""
    return False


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
