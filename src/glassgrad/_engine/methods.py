"""The methods of Tensor that start a backward pass, or take part in one."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.exports import method
from glassgrad._engine import entry
from glassgrad._graph.hooks import RemovableHandle, add_hook
from glassgrad._graph.node import AccumulateGrad
from glassgrad._graph.views import edge_of, pin_view


@method
def backward(
    self: Tensor,
    gradient: Tensor | None = None,
    retain_graph: bool | None = None,
    create_graph: bool = False,
    inputs: Any = None,
) -> None:
    """Add the gradient of this tensor to the `.grad` of each leaf below it, or of `inputs`."""
    entry.backward(self, gradient, retain_graph, create_graph, None, inputs)


def _hookable_edge(tensor: Tensor) -> Any:
    edge = edge_of(tensor)
    if edge is None:
        raise RuntimeError("cannot register a hook on a tensor that doesn't require gradient")
    return edge


@method
def register_hook(self: Tensor, hook: Callable[[Tensor], Tensor | None]) -> RemovableHandle:
    """Call `hook(grad)` when this tensor's gradient is complete. It may return a new one."""
    edge = _hookable_edge(self)
    if edge._owner is not None:
        edge._owner._hook_table()  # makes it run, so that the hook is called even if this is unused
    pin_view(self)
    return add_hook(edge._hook_table().tensor, hook)


@method(getter=True)
def _backward_hooks(self: Tensor) -> dict[int, Callable[..., Any]] | None:
    edge = edge_of(self)
    return None if edge is None or edge._hooks is None else edge._hooks.tensor


@method
def register_post_accumulate_grad_hook(
    self: Tensor, hook: Callable[[Tensor], None]
) -> RemovableHandle:
    """Call `hook(leaf)` each time that backward has updated this leaf's `.grad`."""
    edge = _hookable_edge(self)
    if type(edge) is not AccumulateGrad:
        raise RuntimeError("post accumulate grad hooks cannot be registered on non-leaf tensors")
    return add_hook(edge._hook_table().accumulated, hook)


@method
def retain_grad(self: Tensor) -> None:
    """Keep this tensor's gradient in `.grad` although it is not a leaf."""
    edge = edge_of(self)
    if edge is None:
        raise RuntimeError("can't retain_grad on Tensor that has requires_grad=False")
    if type(edge) is not AccumulateGrad:
        self._extras().retains_grad = True
        edge._hook_table().retained[id(self)] = weakref.ref(self)
        pin_view(self)


@method(getter=True)
def retains_grad(self: Tensor) -> bool:
    return self._extra is not None and self._extra.retains_grad
