"""`Variable`, which old programs wrap their tensors in."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._engine import queue_callback

__all__ = ["Variable"]


class _AnyTensor(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Tensor)


class Variable(metaclass=_AnyTensor):
    """Calling it gives a leaf on the same memory, and every tensor is an instance of it."""

    _execution_engine = SimpleNamespace(queue_callback=queue_callback)

    def __new__(
        cls, data: Tensor | None = None, requires_grad: bool = False, volatile: bool = False
    ) -> Any:
        if data is not None and not isinstance(data, Tensor):
            raise TypeError(f"Variable data has to be a tensor, but got {type(data).__name__}")
        leaf: Any = Tensor() if data is None else data.detach()
        if volatile:
            leaf.volatile = True
        return leaf.requires_grad_(requires_grad)
