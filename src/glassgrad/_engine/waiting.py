"""The gradients that wait for their nodes to run, and the order in which those take their turns.

Every edge points to an older node, so running nodes newest first, from a heap, needs no count
of dependencies. It also lets a write hand its buffer on before the earlier reads add to it.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from heapq import heappush
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.dtypes import F32
from glassgrad._core.layout import element_strides
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.namespaces import HOST_OPS, array_ops
from glassgrad._engine import schedule
from glassgrad._engine.gradients import cast, fit
from glassgrad._graph.nans import array_in
from glassgrad._graph.node import AccumulateGrad, Edges, Node
from glassgrad._graph.op import SELECTS
from glassgrad._graph.regions import Buffer, Region, add_region, raw
from glassgrad._kernels import copies

ABSENT: Any = object()
BARE_TYPES = frozenset((np.ndarray, np.float32, np.float64))
# A region passes through at most this many views at once, so a long chain of them stays linear.
_MOST_VIEWS = 16


class Waiting:
    def __init__(self, roots: Sequence[Node], targets: Collection[Node]) -> None:
        self.roots, self.targets = roots, targets
        self.heap: list[tuple[float, Node]] = []
        self.grads: dict[Node, Any] = {}
        # The regions that have reached a write before the buffer from the write after it.
        self.regions: dict[Node, list[Region]] = {}
        self.room: dict[Node, int] = {}  # for more of their elements, before a buffer is smaller
        # Sums for half-precision tensors, in float32. None holds their place in `grads`.
        self.wide: dict[Node, Any] = {}
        self.leaves_are_prompt = False

    def send(self, edge: Node, grad: Any) -> None:
        """Add `grad` to what is waiting for `edge`."""
        if type(grad) in BARE_TYPES and grad.shape == edge._shape and grad.dtype is edge._dtype:
            held = self.grads.get(edge, ABSENT)
            if held is ABSENT and (
                edge._plain or (type(edge) is AccumulateGrad and not edge._hooks)
            ):
                self.grads[edge] = grad
                heappush(self.heap, (edge._rank, edge))
                return
            if type(held) in BARE_TYPES and grad.itemsize > 2:
                self.grads[edge] = HOST_OPS.add(held, grad)
                return
            if edge._is_view and not self.targets and self._added_beside_others(edge, grad):
                return
        elif type(grad) is Tensor:
            if (array := raw(grad)).shape != edge._shape or array.dtype is not edge._dtype:
                grad = fit(grad, edge)
            if edge._plain and not edge._takes_buffer and edge._dtype.itemsize > 2:
                if (held := self.grads.get(edge, ABSENT)) is ABSENT:
                    self.grads[edge] = grad
                    heappush(self.heap, (edge._rank, edge))
                    return
                if type(held) is Tensor:
                    self.grads[edge] = held + grad
                    return
        elif type(grad) is Region:
            grad.values = cast(grad.values, edge._dtype)
        elif grad is not None and type(grad) is not Buffer:
            grad = fit(grad, edge)
        if edge._is_view and grad is not None:
            edge, grad = self._through_views(edge, grad)
        held = self.grads.get(edge, ABSENT)
        if held is ABSENT:
            held = None
            self.enqueue(edge)
        if edge in self.wide or (held is not None and _adds_in_float32(edge, grad)):
            self._add_wide(edge, held, grad)
            held = None
        elif type(grad) is not Region:
            held = grad if held is None else held if grad is None else _sum(held, grad)
        elif held is not None or not (edge._takes_buffer and self._put_aside(edge, grad)):
            held = add_region(held, grad, edge._shape)
        if held is not None and edge in self.regions:
            held = self.with_regions(edge, held)
        self.grads[edge] = held

    def _added_beside_others(self, view: Any, grad: Any) -> bool:
        """The usual case of a region: the gradient of a slice, whose base has a buffer already."""
        base = view._edges[0]
        if view._kind is not SELECTS or view._hooks is not None or len(view._steps) != 1:
            return False
        if (hub := view._owner) is not None:
            if hub is not base or hub._hooks is not None:
                return False
            base = hub._edges[0]
        held, ((op, args),) = self.grads.get(base), view._steps
        if type(held) is not Buffer or type(whole := held.value) is not np.ndarray:
            return False
        if whole.dtype is not grad.dtype or grad.itemsize <= 2 or op.needs_strides:
            return False
        copies.add_into(op.body(np, whole, *args), grad)
        return True

    def _add_wide(self, edge: Node, held: Any, grad: Any) -> None:
        total = self.wide[edge] if held is None else _whole_in(held, F32)
        if type(grad) is Region:
            if type(held) is Buffer:  # Its widened copy is the engine's own too.
                total = Buffer(total, element_strides(raw(total)))
            grad.values = cast(grad.values, F32)
            total = add_region(total, grad, edge._shape)
        elif grad is not None:
            total = _sum(total, _whole_in(grad, F32))
        self.wide[edge] = total

    def rounded(self, edge: Node) -> Any:
        """The finished sum for a half-precision tensor."""
        return _whole_in(self.wide.pop(edge), edge._dtype)

    def _put_aside(self, write: Node, region: Region) -> bool:
        """At second order every write of a loop gets a region first, and a buffer each is n²."""
        room = self.room.get(write, math.prod(write._shape)) - raw(region.values).size
        if room > 0:
            self.room[write] = room
            self.regions.setdefault(write, []).append(region)
        return room > 0

    def with_regions(self, write: Node, held: Any) -> Any:
        """`held`, and the regions that have been put aside for `write`."""
        del self.room[write]
        for region in self.regions.pop(write):
            held = add_region(held, region, write._shape)
        return held

    def send_all(self, edges: Edges, grads: Sequence[Any]) -> None:
        for edge, grad in zip(edges, grads):
            if edge is not None:
                self.send(edge, grad)

    def _through_views(self, edge: Any, grad: Any) -> tuple[Node, Any]:
        """The gradient of a slice is a region of its base's, so the view nodes need not run."""
        if type(grad) is not Region:
            if edge._kind is not SELECTS or not self._is_transparent(edge):
                return edge, grad
            grad = edge._region(grad.value if type(grad) is Buffer else grad)
            edge = edge._edges[0]
        for _ in range(_MOST_VIEWS):
            if not (edge._is_view and self._is_transparent(edge) and edge._passes(grad)):
                break
            grad.steps, grad.strides = edge._steps + grad.steps, edge._input_strides
            edge = edge._edges[0]
        grad.values = cast(grad.values, edge._dtype)  # A leaf may have been cast since the view.
        return edge, grad

    def _is_transparent(self, view: Node) -> bool:
        """Whether nobody is waiting to see the whole gradient of this view."""
        return (view._owner or view)._hooks is view._hooks is None and view not in self.targets

    def enqueue(self, node: Node) -> None:
        heappush(self.heap, (node._rank, node))
        if not self.leaves_are_prompt and (node._hooks is not None or node._runs_user_code):
            # Leaves run last, unless user code could tell: then as soon as they are complete.
            self.leaves_are_prompt = True
            for turn in schedule.leaf_turns(self.roots):
                heappush(self.heap, turn)


def _adds_in_float32(edge: Node, grad: Any) -> bool:
    """Whether `grad` is half precision. Widening each write's buffer would make a loop n²."""
    if grad is None or array_in(grad).itemsize > 2:
        return False
    return not (edge._takes_buffer and type(grad) in (Region, Buffer))


def _whole_in(grad: Any, dtype: Any) -> Any:
    return cast(grad.value if type(grad) is Buffer else grad, dtype)


def _sum(held: Any, grad: Any) -> Any:
    if type(grad) is Buffer:
        held, grad = grad, held.value if type(held) is Buffer else held
    if type(held) is not Buffer:
        return (
            held + grad if isinstance(held, Tensor) else array_ops(backend_of(held)).add(held, grad)
        )
    if isinstance(grad, Tensor):
        held.value.add_(grad)
    else:
        copies.add_into(held.value, backend_of(grad).asarray(grad))
    return held
