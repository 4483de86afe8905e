"""The shape of a tensor."""

from __future__ import annotations

import math
from typing import Any, SupportsIndex, overload

_item: Any = tuple.__getitem__


class Size(tuple[int, ...]):
    """A tuple of sizes, one for each dimension."""

    __slots__ = ()

    def numel(self) -> int:
        return math.prod(self)

    @overload
    def __getitem__(self, key: SupportsIndex) -> int: ...
    @overload
    def __getitem__(self, key: slice) -> Size: ...
    def __getitem__(self, key: Any) -> int | Size:
        if type(key) is slice:
            return Size(_item(self, key))
        size: int = _item(self, key)
        return size

    def __add__(self, other: tuple[Any, ...]) -> Size:
        return Size(tuple.__add__(self, other))

    def __radd__(self, other: tuple[Any, ...]) -> tuple[Any, ...]:
        if not isinstance(other, tuple):
            return NotImplemented
        joined = (*other, *self)
        return Size(joined) if all(type(size) is int for size in other) else joined

    def __mul__(self, times: SupportsIndex) -> Size:
        return Size(tuple.__mul__(self, times))

    def __repr__(self) -> str:
        return f"torch.Size({list(self)})"

    def __reduce__(self) -> tuple[object, ...]:
        return Size, (tuple(self),)
