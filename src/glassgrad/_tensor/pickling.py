"""Plain `pickle`, `copy.copy` and `copy.deepcopy` of a tensor. Checkpoints differ."""

from __future__ import annotations

import copy
import sys
from typing import Any

from glassgrad._core import devices, dtypes
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Shape
from glassgrad._dispatch.exports import method
from glassgrad._dispatch.outside import way_in, way_out
from glassgrad._functions.creation.filled import empty
from glassgrad._graph.memory import memory_of, order_of, placed_on, whole_memory
from glassgrad._graph.messages import origin_of


@method
def __reduce_ex__(self: Tensor, protocol: Any) -> tuple[Any, ...]:
    processes = sys.modules.get("multiprocessing.context")
    if processes and processes.get_spawning_popen() and self.is_shared():
        warn_at_user(
            "share_memory_() reaches only forked processes. This one is not forked, so it gets a "
            "copy, and its writes will not be seen here. Where the system can fork, call "
            "multiprocessing.set_start_method('fork') first: since Python 3.14 it is no default.",
            UserWarning,
        )
    # Only this tensor's elements go, in memory order: a row does not drag its dataset along.
    order = order_of(self)
    if self.is_meta:
        values: Any = tuple(self._sizes[dim] for dim in order), self.dtype
    else:
        values = way_out(self, "pickling").transpose(order)
    return rebuild_tensor, (type(self), values, order, self.requires_grad), self.__dict__ or None


@method
def __copy__(self: Tensor) -> Tensor:
    alias = Tensor._make_subclass(type(self), self, self.requires_grad)
    alias.__dict__.update(self.__dict__)
    return alias


@method
def __deepcopy__(self: Tensor, memo: dict[Any, Any]) -> Tensor:
    if not self.is_leaf:
        raise RuntimeError(
            "Only Tensors created explicitly by the user (graph leaves) support the deepcopy "
            f"protocol at the moment. Call detach() first.\n{origin_of(self)}"
        )
    # The whole storage is copied, and once, so that tensors that shared it still do.
    memory = memory_of(self)
    if id(memory) not in memo:
        memo[id(memory)] = whole_memory(self, dtypes.uint8).clone()
        memo.setdefault(id(memo), []).append(memory)
    elements = whole_memory(memo[id(memory)], self.dtype)
    view = placed_on(elements, self._sizes, self.stride(), self.storage_offset())
    result = memo[id(self)] = Tensor._make_subclass(type(self), view, self.requires_grad)
    result._grad = copy.deepcopy(self._grad, memo)
    result.__dict__.update(copy.deepcopy(self.__dict__, memo))
    return result


def rebuild_tensor(
    cls: type[Tensor], array: Array | tuple[Shape, dtypes.dtype], order: Shape, requires_grad: bool
) -> Tensor:
    """Make the tensor that a pickle describes. A meta tensor has a shape and dtype for `array`."""
    if isinstance(array, tuple):
        data = empty(array[0], dtype=array[1], device=devices.META)
    else:
        data = way_in(
            array if getattr(array.flags, "writeable", True) else array.copy(), shared=False
        )
    data = data.permute([order.index(dim) for dim in range(len(order))])
    return Tensor._make_subclass(cls, data, requires_grad)


rebuild_tensor.__module__ = "glassgrad.serialization"
