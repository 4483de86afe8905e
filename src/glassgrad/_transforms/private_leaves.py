"""Leaves that the library makes to differentiate by, and which graphs matter beyond them.

Transforms and forward mode record into the one graph. A result keeps its history only if that leads
to a leaf that someone can still differentiate by: the user's own, or an enclosing transform's.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Sequence
from typing import Any

from glassgrad._core.grad_mode import no_grad
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.tangents import and_their_tangents, has_tangent
from glassgrad._graph.views import edge_of

_retired: weakref.WeakSet[Node] = weakref.WeakSet()


def track(value: Any) -> Tensor:
    """An alias of `value` to differentiate by, which keeps its history and its tangents."""
    if not isinstance(value, Tensor):
        raise ValueError(f"Thing passed to transform API must be Tensor, got {type(value)}")
    if value.is_inference():
        value = value.clone()
    alias: Tensor = value.view(value.shape)
    if not alias.requires_grad:
        leaf: Any = alias.requires_grad_()._edge
        stack: Sequence[Any] = local.state.interceptors
        if stack:
            # No pass outside a `vmap` asks for the gradient of a leaf that was tracked inside it.
            leaf._tracked_under = [each.rank for each in stack if hasattr(each, "give_up")]
    return alias


def retire(tracked: Iterable[Tensor]) -> None:
    """Note that nothing more will be differentiated by these."""
    _retired.update(edge for tensor in tracked if tensor.is_leaf and (edge := edge_of(tensor)))


def history_matters(tensors: Iterable[Any]) -> bool:
    if not local.state.recording:
        return False
    seen: set[Node] = set()
    pending = [edge_of(tensor) for tensor in and_their_tangents(tensors)]
    while pending:
        node = pending.pop()
        if node is None or node in seen:
            continue
        if type(node) is AccumulateGrad and node not in _retired:
            return True
        seen.add(node)
        pending += node._edges
    return False


def release(value: Any) -> Any:
    """`value`, without its history if that does not matter."""
    if not isinstance(value, Tensor) or not value.requires_grad or history_matters([value]):
        return value
    with no_grad():
        return value.clone() if has_tangent(value) else value.detach()
