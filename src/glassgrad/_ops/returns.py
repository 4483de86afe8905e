"""The named tuples that ops with several results return."""

from __future__ import annotations

import collections
import functools
from typing import Any, NamedTuple

from glassgrad._core.tensor import Tensor


class Ranked(NamedTuple):
    """What `sort`, `topk` and their like return, to a type checker. Each has a class of its own."""

    values: Tensor
    indices: Tensor


@functools.cache
def named(name: str, *fields: str) -> Any:
    """The tuple class for the results of the op `name`."""

    def show(self: Any) -> str:
        lines = ",\n".join(f"{field}={value!r}" for field, value in zip(fields, self))
        return f"torch.return_types.{name}(\n{lines})"

    def create(cls: Any, *values: Any, **by_name: Any) -> Any:
        if len(values) == 1 and not by_name and len(fields) > 1:
            (values,) = values  # PyTorch's take one sequence
        return base.__new__(cls, *values, **by_name)

    def reduce(self: Any) -> tuple[Any, ...]:
        return _rebuild, (name, fields, tuple(self))

    base: Any = collections.namedtuple(name, fields)  # type: ignore[misc]
    members = {"__slots__": (), "__repr__": show, "__new__": create, "__reduce__": reduce}
    return type(name, (base,), members)


def _rebuild(name: str, fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return named(name, *fields)(*values)
