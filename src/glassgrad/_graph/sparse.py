"""What a sparse tensor holds in place of an array, and how its gradient waits for its node.

`glassgrad.sparse` has the rest, and is loaded only by a program that makes such a tensor.
"""

from __future__ import annotations

import math
import sys
import weakref
from typing import Any, NoReturn

from glassgrad._core.dtypes import dtype_of
from glassgrad._core.sites import IN_LIBRARY
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._graph.hooks import Hooks
from glassgrad._graph.node import AccumulateGrad, Node

_DEAD: weakref.ref[Any] = weakref.ref(set())


class SparseArray:
    """A pattern of entries, and a tensor of their values that has no history.

    A tensor's aliases share this object, so they all see a write that changes the pattern.
    It has an array's form, and refuses whatever would read it as one.
    """

    base = None

    def __init__(self, pattern: Any, values: Tensor) -> None:
        self.pattern, self.values = pattern, values
        self.shape = (*pattern.shape, *values._sizes[1:])
        self.ndim, self.size = len(self.shape), math.prod(self.shape)
        self.dtype, self.itemsize = values._array.dtype, values._array.itemsize

    def any(self) -> Any:
        return self.values._array.any()

    def __len__(self) -> int:
        return int(self.shape[0])

    def refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        frame = sys._getframe()
        while frame.f_back is not None and IN_LIBRARY[frame.f_back.f_code.co_filename]:
            frame = frame.f_back
        called = frame.f_locals.get("function", frame.f_locals.get("_proceed"))
        refuse_sparse(getattr(called, "__name__", frame.f_code.co_name))

    __array__ = __getitem__ = __setitem__ = refuse

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        self.refuse()


def refuse_sparse(what: str) -> NoReturn:
    raise NotImplementedError(
        f"{what} is not supported for a sparse tensor. Call to_dense() first, if there is "
        "memory for all of its elements."
    )


def is_sparse(value: object) -> bool:
    """Whether `value` is a sparse tensor, of any layout."""
    array: object = value._array if isinstance(value, Tensor) else None
    return type(array) is SparseArray


def parts_of(tensor: Tensor) -> SparseArray:
    parts: Any = tensor._array
    if type(parts) is not SparseArray:
        raise RuntimeError("expected a sparse tensor, but got one of the layout Strided")
    return parts


def from_parts(pattern: Any, values: Tensor) -> Tensor:
    parts: Any = SparseArray(pattern, values)
    return wrap(parts)


def set_aside(node: Node, edge: Node | None, grad: Any) -> Any:
    """What `node` hands the engine for `edge`, in place of a gradient that may be sparse.

    The engine adds only dense gradients. A sparse one waits with the hooks of its edge, and joins
    the sum when that is complete. The formulas of a dense op get it dense, as their result was.
    """
    running = local.state.backward_pass
    if edge is None or not is_sparse(grad) or running is None or running.current is not node:
        return grad
    if type(edge) is not AccumulateGrad and not (edge._owner or edge)._runs_user_code:
        return grad.to_dense()
    if running.wanted is None or edge in running.reached:
        hooks = edge._hook_table()
        # The engine runs only hooks that have something to do, and a dead reference counts.
        hooks.retained[0] = _DEAD
        waiting = vars(running).setdefault("sparse", {})
        fitted = grad if edge._dtype is None else grad.to(dtype_of(edge._dtype))
        waiting.setdefault(hooks, []).append(fitted)
    return None


def with_those_set_aside(hooks: Hooks, grad: Tensor | None) -> Tensor | None:
    """The dense gradient `grad`, plus the sparse ones that wait with `hooks`."""
    for term in getattr(local.state.backward_pass, "sparse", {}).pop(hooks, ()):
        # A hook may write to it, and other edges may have the same values.
        grad = term.clone() if grad is None else grad + term
    return grad
