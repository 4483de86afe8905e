"""Finds what a Function's backward computes without recording it, while a graph is being made.

Such a gradient is right, but its own derivative lacks terms. It gets a node that says so, if a
later backward ever asks for one of those terms.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from glassgrad._core.clock import next_leaf_rank, next_rank
from glassgrad._core.errors import OverwrittenValueWarning, warn_at_user
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._engine.schedule import reachable
from glassgrad._graph.memory import memory_of
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.op import Op, Ops
from glassgrad._graph.tangents import has_tangent, levels_in_force
from glassgrad._graph.views import edge_of
from glassgrad.autograd._attributes import AS_ARRAY, AS_NUMBERS, has_slope, is_inexact, tensors_in

# For each history that a value has lost: how, where, and whether it has surely lost it.
Losses: TypeAlias = dict[Node, tuple[str, Site | None, bool]]

ONCE = "trying to differentiate twice a function that was marked with @once_differentiable"
_NO_GRAD = "grad mode is off"


def _floating(values: Iterable[Any]) -> Iterator[Tensor]:
    return filter(is_inexact, tensors_in(values))


class Cuts:
    """An interceptor that follows which values depend on a history that they do not carry."""

    is_once = False  # whether the backward is marked `once_differentiable`

    def __init__(self, ctx: Any, kept_outside: str | None) -> None:
        self._ctx, self._records = ctx, local.state.recording
        self._rank, self._leaf_rank = next_rank(), next_leaf_rank()
        # By the id of a storage, or of a tensor that shares another's. Each holds its subject.
        self._losses: dict[int, tuple[object, Losses]] = {}
        # What has left the op stream, and may come back.
        self._in_arrays: Losses = {}
        self._in_numbers: Losses = {}
        if kept_outside is not None:
            lost = {edge: (kept_outside, ctx._site, True) for edge in ctx._edges if edge}
            self._in_arrays, self._in_numbers = lost, dict(lost)
        # Under forward mode, the histories of those whose tangents were lost too.
        self._with_tangents: set[Node] = set()
        if kept_outside is not None and local.state.dual_level >= 0:
            self._with_tangents = set(lost)

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        result = op.function(*args)
        state = local.state
        if state.in_function:
            return result  # another Function, whose own backward is its derivative
        if op is WAY_OUT:
            self._note_leaving(*args)
            return result
        if not (op.view or op.writes or op.node is None or has_slope(op)) or "draw_" in op.name:
            return result
        lost = self._coming_back(op, args)
        for tensor in _floating(args):
            lost |= self._of(tensor)
            if op.name == "detach":
                lost |= self._own(tensor, args[1])
            elif self._records and not state.recording:
                lost |= self._own(tensor, _NO_GRAD)
        for tensor in _floating([args[at] for at in op.written] or (result,)) if lost else ():
            subject = tensor if op.view else memory_of(tensor)
            self._losses.setdefault(id(subject), (subject, {}))[1].update(lost)
        return result

    def _own(self, tensor: Tensor, how: str) -> Losses:
        edge = tensor._edge and edge_of(tensor)
        if edge is None:
            return {}
        if how is not _NO_GRAD and has_tangent(tensor):
            self._with_tangents.add(edge)
        # Subtracting a detached maximum, for stability, changes no derivative.
        is_shift = type(edge._owner or edge).__name__.startswith(("MaxBackward", "AmaxBackward"))
        return {edge: (how, user_site(), not is_shift)}

    def _of(self, tensor: Tensor) -> Losses:
        edge, memory = tensor._edge, memory_of(tensor)
        if edge is not None and (edge._owner or edge)._runs_user_code:
            return {}
        lost: Losses = dict(self._in_arrays) if memory.exported and edge is None else {}
        for subject in (tensor, memory):
            lost |= self._losses.get(id(subject), (None, {}))[1]
        return lost

    def _note_leaving(self, tensor: Tensor, how: str) -> None:
        if tensor.dtype._category < 2 or how not in AS_ARRAY + AS_NUMBERS:
            return
        lost, site = self._of(tensor) | self._own(tensor, how), user_site()
        if how in AS_ARRAY:
            self._in_arrays |= {edge: (how, site, lost[edge][2]) for edge in lost}
        # A number may only be for a log.
        self._in_numbers = dict.fromkeys(lost, (how, site, False)) | self._in_numbers

    def _coming_back(self, op: Op, args: tuple[Any, ...]) -> Losses:
        lost: Losses = {}
        for arg in args:
            if isinstance(arg, np.ndarray) and op.name != "recall":
                lost |= self._in_numbers | self._in_arrays
            elif self._in_numbers and isinstance(arg, float | complex):
                if not any(arg is literal for literal in user_site()[0].co_consts):
                    lost |= self._in_numbers
        return lost

    def _roots(self, edge: Node | None) -> set[Node]:
        """Where the history at `edge` joins the graph that was there before this backward."""
        if edge is None:
            return set()
        new = [node for node in reachable([edge], self._rank) if node._rank < self._rank]
        met = {edge, *(each for node in new for each in node._edges if each is not None)}
        return {each for each in met if self._rank < each._rank < self._leaf_rank}

    def marked(self, result: Tensor, grads: Sequence[Any]) -> Tensor:
        """`result`, behind a node that objects to a second derivative if it must."""
        if result.dtype._category < 2:
            return result
        lost, edge = self._of(result), edge_of(result)
        if self.is_once:
            lost = {each: ("", None, True) for each in map(edge_of, grads) if each} | lost
        if not lost:
            return result
        carried = self._roots(edge)
        causes = {
            root: (how, site)
            for source, (how, site, is_sure) in lost.items()
            for root in self._roots(source)
            if is_sure or root not in carried
        }
        if not causes:
            return result
        marked = result.detach()
        marked._edge = node = Unrecorded(self._ctx, marked, edge, causes, self.is_once)
        for source in self._with_tangents.intersection(lost):
            if lost[source][2] or not has_tangent(result):
                node.object(*lost[source][:2])  # forward mode has no later moment
        if not self._records:
            return result
        for level in levels_in_force():
            level.make_view(marked, result)
        return marked


class Unrecorded(Node):
    """Passes a gradient on, and objects if it is also wanted along a history that was lost."""

    def __init__(
        self,
        ctx: Node,
        result: Tensor,
        edge: Node | None,
        causes: dict[Node, tuple[str, Site | None]],
        is_once: bool,
    ) -> None:
        self._link((edge, *causes), result)
        self._subject, self._site = type(ctx).__name__, ctx._site
        self._causes, self._is_once = list(causes.values()), is_once

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        for edge, (how, site) in zip(wanted[1:], self._causes):
            if edge is not None:
                self.object(how, site)
                break
        return grad, *[None] * len(self._causes)

    def object(self, how: str, site: Site | None) -> None:
        applied = f"  {self._subject} made at {quote(self._site)}"
        if self._is_once:
            raise RuntimeError(
                f"{ONCE}.\n{applied}\nWrite its backward with differentiable ops and remove the "
                "decorator, or detach its gradient."
            )
        if not self._overwritten:
            self._overwritten = True
            warn_at_user(
                "A second derivative passes through a backward that was not all recorded.\n"
                f"{applied}\n  history lost ({how}) at {quote(site)}\n"
                "As in PyTorch, what was computed from there on counts as a constant, so terms are "
                "missing.\nWrite the backward with differentiable ops on the saved inputs and "
                "outputs, or as a second Function.",
                OverwrittenValueWarning,
            )
