"""The named tuples that ops with several results return."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from glassgrad._core.tensor import Tensor

T = TypeVar("T")
_CLASSES: dict[str, Any] = {}


class Ranked(NamedTuple):
    """What `sort`, `topk` and their like return. Each has a subclass of its own."""

    values: Tensor
    indices: Tensor


def results_of(name: str) -> Callable[[type[T]], type[T]]:
    """Make a NamedTuple print, construct and pickle as the results of the op `name` do."""

    def extend(base: Any) -> Any:
        def show(self: Any) -> str:
            lines = ",\n".join(f"{field}={value!r}" for field, value in zip(base._fields, self))
            return f"torch.return_types.{name}(\n{lines})"

        def create(cls: Any, *values: Any, **by_name: Any) -> Any:
            if len(values) == 2 and type(values[0]) is tuple and type(values[1]) is dict:
                values = values[:1]  # PyTorch's pickles add a dict of hidden fields, which is empty
            if len(values) == 1 and not by_name:
                (values,) = values  # PyTorch's take one sequence
            return base.__new__(cls, *values, **by_name)

        def reduce(self: Any) -> tuple[Any, ...]:
            return type(self), (tuple(self),)

        members = {"__slots__": (), "__repr__": show, "__new__": create, "__reduce__": reduce}
        _CLASSES[name] = type(name, (base,), members | {"__module__": "glassgrad.return_types"})
        return _CLASSES[name]

    return extend


def result_classes() -> dict[str, Any]:
    return dict(_CLASSES)


def rebuild(name: str, values: tuple[Any, ...]) -> Any:
    """What the pickles of version 0.1.0 call."""
    return _CLASSES[name](*values)
