"""Tensors that register themselves when assigned to a module."""

from __future__ import annotations

import abc
import copy
from collections.abc import Sequence
from typing import Any, ClassVar, NoReturn, Self

from glassgrad import _api as gg
from glassgrad._core.devices import DeviceLike
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad
from glassgrad.nn.common_types import DTypeLike

__all__ = [
    "Buffer",
    "Parameter",
    "UninitializedBuffer",
    "UninitializedParameter",
    "UninitializedTensorMixin",
    "is_lazy",
]


class _ParameterMeta(abc.ABCMeta):
    """Derived from ABCMeta, so that a subclass of Parameter can have an abstract base too."""

    def __instancecheck__(cls, instance: object) -> bool:
        return type.__instancecheck__(cls, instance) or (
            isinstance(instance, Tensor) and cls is Parameter and hasattr(instance, "_is_param")
        )


def _has_own_class(data: Tensor) -> bool:
    kind = type(data)
    return kind is not Tensor and not any(
        base in kind.__mro__ for base in (Parameter, UninitializedTensorMixin)
    )


def _marked(data: Tensor, requires_grad: bool) -> Any:
    """A leaf of `data`'s own class that counts as a Parameter."""
    made = data.detach()
    if type(made) is not type(data) or made is data:
        made = Tensor._make_subclass(type(data), data)
        vars(made).update(vars(data))
    made.requires_grad_(requires_grad)
    vars(made)["_is_param"] = True
    return made


class Parameter(Tensor, metaclass=_ParameterMeta):
    """A leaf that shares `data`'s memory and that a module lists in `parameters()`.

    Given an instance of a subclass of Tensor, it keeps that class.
    """

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        if data is None:
            data = gg.empty(0)
        elif not isinstance(data, Tensor):
            raise TypeError(f"Parameter needs a Tensor, but got {type(data).__name__}")
        made: Self
        if cls is Parameter and _has_own_class(data):
            made = _marked(data, requires_grad)
        else:
            made = Tensor._make_subclass(cls, data, requires_grad)
        if type(made._edge) is AccumulateGrad:
            made._edge._of_parameter = True
        return made

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing: `__new__` has built the tensor, as subclasses expect."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin: Self = Tensor._make_subclass(type(self), self.detach().clone(), self.requires_grad)
        memo[id(self)] = twin
        twin.__dict__.update(copy.deepcopy(self.__dict__, memo))
        return twin

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return Parameter, (self.data, self.requires_grad), self.__dict__ or None

    def __repr__(self) -> str:
        return "Parameter containing:\n" + repr(self.detach().requires_grad_(self.requires_grad))


class _BufferMeta(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor) and getattr(instance, "_is_buffer", False)


class Buffer(Tensor, metaclass=_BufferMeta):
    """A tensor that a module lists in `buffers()`, and in `state_dict()` if `persistent`."""

    persistent: bool

    def __new__(cls, data: Tensor | None = None, *, persistent: bool = True) -> Any:
        data = gg.empty(0) if data is None else data
        # A plain tensor with a mark, so that checkpoints name no class but Tensor.
        buffer: Any = data.detach().requires_grad_(data.requires_grad)
        buffer.persistent = persistent
        buffer._is_buffer = True
        return buffer


class UninitializedTensorMixin:
    """A placeholder whose shape a lazy module learns from its first input."""

    cls_to_become: ClassVar[type[Tensor]]

    def materialize(
        self: Any, shape: Sequence[int], device: DeviceLike = None, dtype: DTypeLike = None
    ) -> None:
        """Become an ordinary tensor of this shape, with uninitialised values."""
        self.data = gg.empty(shape, device=device or self.device, dtype=dtype or self.dtype)
        self.__class__ = self.cls_to_become

    @property
    def shape(self) -> NoReturn:
        raise RuntimeError(
            "Can't access the shape of an uninitialized parameter or buffer. "
            "Call the module on a batch first."
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__}>"

    def __reduce_ex__(self: Any, protocol: object) -> tuple[Any, ...]:
        return type(self), (self.requires_grad, self.device, self.dtype), self.__dict__ or None

    def __deepcopy__(self: Any, memo: dict[int, Any]) -> Any:
        twin = type(self)(self.requires_grad, self.device, self.dtype)
        twin.__dict__.update(self.__dict__)
        return twin


class UninitializedParameter(UninitializedTensorMixin, Parameter):
    """A parameter that has no shape yet."""

    cls_to_become = Parameter

    def __new__(
        cls, requires_grad: bool = True, device: DeviceLike = None, dtype: DTypeLike = None
    ) -> Self:
        return super().__new__(cls, gg.empty(0, device=device, dtype=dtype), requires_grad)


class UninitializedBuffer(UninitializedTensorMixin, Tensor):
    """A buffer that has no shape yet."""

    cls_to_become = Tensor

    def __new__(
        cls,
        requires_grad: bool = False,
        device: DeviceLike = None,
        dtype: DTypeLike = None,
        persistent: bool = True,
    ) -> Self:
        data = gg.empty(0, device=device, dtype=dtype)
        made: Self = Tensor._make_subclass(cls, data, requires_grad)
        made.__dict__.update(persistent=persistent, _is_buffer=True)
        return made

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing: `__new__` has built the tensor."""


def is_lazy(param: object) -> bool:
    """Whether `param` still waits for its shape."""
    return isinstance(param, UninitializedTensorMixin)


def empty_parameter(shape: Sequence[int], device: DeviceLike, dtype: DTypeLike) -> Parameter:
    return Parameter(gg.empty(tuple(shape), device=device, dtype=dtype))
