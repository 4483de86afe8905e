"""Plain `pickle` and `copy.copy` of a tensor. Checkpoints have a format of their own."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from glassgrad._core import layout
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array, Shape
from glassgrad._ops.declare import method


@method
def __reduce_ex__(self: Tensor, protocol: Any) -> tuple[Any, ...]:
    processes = sys.modules.get("multiprocessing.context")
    if processes and processes.get_spawning_popen() and self.is_shared():
        warn_at_user(
            "share_memory_() reaches only forked processes. This one is not forked, so it gets a "
            "copy, and its writes will not be seen here.",
            UserWarning,
        )
    # Only this tensor's elements go, in memory order: a row does not drag its dataset along.
    order = layout.memory_order(self._array.shape, self._array.strides)
    parts = (type(self), self._array.transpose(order), order, self.requires_grad)
    return _unpickle, parts, self.__dict__ or None


def _unpickle(cls: type[Tensor], array: Array, order: Shape, requires_grad: bool) -> Tensor:
    if type(array) is np.ndarray and not array.flags.writeable:
        array = array.copy()
    data = wrap(array.transpose([order.index(dim) for dim in range(len(order))]))
    return Tensor._make_subclass(cls, data, requires_grad)


@method
def __copy__(self: Tensor) -> Tensor:
    twin = Tensor._make_subclass(type(self), self, self.requires_grad)
    twin.__dict__.update(self.__dict__)
    return twin
