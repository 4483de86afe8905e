"""What a view remembers of its base, and the nodes of view ops."""

from __future__ import annotations

import re
import weakref
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

from glassgrad._core.clock import History
from glassgrad._core.errors import GradientWarning, warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.layout import address, element_strides, is_dense
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Shape
from glassgrad._graph.journal import Journal, open_journal
from glassgrad._graph.node import AccumulateGrad, Edges, Node, Unpack, set_edge
from glassgrad._graph.op import BROADCASTS, OPS, REARRANGES, REINTERPRETS, RESHAPES, Ops
from glassgrad._graph.regions import Region, Steps, add_region, needs_strides, replay

# Where a view was made, if that limits the writes to it.
IN_NO_GRAD = "no_grad"
IN_INFERENCE = "inference"
AS_PIECE = "piece"  # by `split`, `chunk` or `unbind`
IN_FUNCTION = "function"

# No base has this edge, so a view that has seen it is looked at again when it is next used.
NEVER = object()


class Pin(NamedTuple):
    """When a node was pinned. It stays the history of the elements that no write has touched."""

    journal: Journal
    clock: int
    survives_writes_beside: bool

    def holds_for(self, view: Tensor) -> bool:
        journal, clock = self.journal, self.clock
        return journal.clock == clock or (
            self.survives_writes_beside
            and journal.last_unknown <= clock
            and journal.is_intact(view._storage, view._array, clock)
        )


class View:
    """How a view tensor derives from its base."""

    __slots__ = ("base", "base_edge", "origin", "steps", "version")

    base: Tensor
    steps: Steps
    base_edge: object  # the base's edge when the view's own was made
    origin: str | None

    def steps_to(self, view: Tensor) -> Steps:
        """The view ops from the base as it is now, which `t_` and its like may have changed."""
        base = self.base
        if base._extra is None or not base._extra.is_rearranged:
            return self.steps
        return _steps_by_address(base._array, view._array)

    version: int  # of the storage when a view with an origin was made

    def restrict(self, origin: str) -> None:
        self.origin, self.version = origin, self.base._storage.version
        if is_strict() or origin in (IN_NO_GRAD, IN_INFERENCE):
            self.base_edge = NEVER

    def rebase(self, view: Tensor) -> None:
        """Give `view` the history that its base has now, after a write."""
        base, origin = self.base, self.origin
        if origin is not None and base._edge is not None:
            written = self.version != base._storage.version
            bypassed = origin == IN_FUNCTION and type(base._edge) is not AccumulateGrad
            if written and (is_strict() or bypassed):
                raise RuntimeError(self.refusal(view, direct=False))
            if origin in (IN_NO_GRAD, IN_INFERENCE) and view._edge is None:
                # As in PyTorch, it requires grad because its base does, but the gradient is lost.
                view._edge = AccumulateGrad(Tensor._make_subclass(Tensor, view))
            if is_strict():
                return
        if self._is_pinned(view):
            # Writes to a base with no history leave no sign, so then each use has to look.
            if base._edge is None or type(base._edge) is AccumulateGrad:
                return
        elif origin in (None, AS_PIECE):
            with Mode(recording=True, inference=False, interceptors=(), recorders=()):
                edge = edge_of(replay(base, self.steps_to(view)))
            if edge is not None and type(base._edge) is not AccumulateGrad:
                edge = edge if local.state.view_replay else AsStridedBackward0.over(edge, view)
            set_edge(view, edge or self._lost_history(view))
            if view._extra is not None and view._extra.retains_grad:
                pin_view(view)
        self.base_edge = base._edge

    def _is_pinned(self, view: Tensor) -> bool:
        """Whether the view's own history leads through a pinned node, and is still true."""
        pinned = None if self.base._extra is None else self.base._extra.pinned
        node = view._edge if pinned else None
        while pinned and node is not None:
            if (pin := pinned.get(node)) is not None and pin.holds_for(view):
                return True
            node = node._edges[0] if node._is_view else None
        return False

    def _lost_history(self, view: Tensor) -> Node | None:
        """A node that warns, if the base was detached before the view caught up with a write."""
        detached = None if self.base._extra is None else self.base._extra.detached
        if detached is None or view._edge is None or detached[1] != view._storage.version:
            return None
        if not isinstance(self.base_edge, Node) or not detached[0] < self.base_edge._rank < 0:
            return None
        node = DetachedBase()
        node._link((None,), view)
        node._site = detached[2]
        return node

    def refusal(self, view: Tensor, direct: bool) -> str:
        """Why this view, or its base, cannot take a write in grad mode."""
        change = "is being" if direct else "its base or another view of its base has been"
        edge, subject = view._edge, None
        if edge is not None and type(edge) is not AccumulateGrad:
            name = re.sub(r"Backward\d*$", "", type(edge._owner or edge).__name__)
            subject = f"Output {edge._output_nr} of {name} is a view"
        if self.origin in (IN_NO_GRAD, IN_INFERENCE):
            subject = "A view" if subject is None else f"{subject} of a view which"
            mode = "with grad mode enabled" if self.origin == IN_NO_GRAD else "in normal mode"
            return (
                f"{subject} was created in {self.origin} mode and {change} modified inplace "
                f"{mode}. It is unclear whether the write should be tracked: make the view and "
                "the write both inside the block, or both outside it."
            )
        if self.origin == AS_PIECE or (edge is not None and edge._owner is not None):
            reason = (
                "This view is the output of a function that returns multiple views. "
                "Use an out-of-place op, or write to a slice of the base."
            )
        else:
            reason = (
                "This view was created inside a custom Function (or because an input was "
                "returned as-is), and the write would bypass its backward. Clone the output."
            )
        return f"{subject or 'This is a view'} and {change} modified inplace. {reason}"


def _steps_by_address(base: Array, view: Array) -> Steps:
    """View ops from `base` to any window on its memory, be either of them complex."""
    shape, strides, distance = view.shape, element_strides(view), address(view) - address(base)
    if view.itemsize == base.itemsize:
        return ((OPS["window"], (shape, strides, distance // view.itemsize)),)
    if view.itemsize < base.itemsize:
        window = OPS["window"], (shape, strides, distance // view.itemsize)
        return (OPS["view_as_real"], ()), window
    pairs = (*shape, 2), (*(2 * stride for stride in strides), 1), distance // base.itemsize
    return (OPS["window"], pairs), (OPS["view_as_complex"], ())


def _pin(base: Tensor, node: Node, survives_writes_beside: bool) -> None:
    extra, journal = base._extras(), open_journal(base._storage)
    if extra.pinned is None:
        extra.pinned = weakref.WeakKeyDictionary()
    extra.pinned[node] = Pin(journal, journal.clock, survives_writes_beside)


def pin_view(tensor: Tensor) -> None:
    """If `tensor` is a view, keep its node, and so its hooks, through writes beside it."""
    view, edge = tensor._view, tensor._edge
    if view is not None and edge is not None and edge._is_view:
        if type(view.base._edge) is not AccumulateGrad:  # a leaf takes no recorded write
            _pin(view.base, edge, survives_writes_beside=True)


def keep_history_for_views(base: Tensor) -> None:
    """Call before `base` drops its history, which the views taken so far go on using."""
    edge = base._edge
    if edge is not None and type(edge) is not AccumulateGrad:
        # After a backward this is truncated backpropagation, and the next write starts afresh.
        is_unused = edge._rank < History.last_gradient_rank
        _pin(base, edge, survives_writes_beside=is_unused)
        event = edge._rank, base._storage.version, user_site()
        base._extras().detached = event if is_unused else None


class ViewNode(Node):
    """The node of a view op. A region gradient can pass through it without running it."""

    __slots__ = ("_input_shape", "_input_strides", "_steps", "_strides")
    _is_view = True
    _kind: ClassVar[str] = REARRANGES

    _steps: Steps
    _input_shape: Shape
    _input_strides: Shape
    _strides: Shape

    @property
    def _saved_self_sym_sizes(self) -> Shape:
        return self._input_shape

    def _passes(self, region: Region) -> bool:
        if region.strides != self._strides and needs_strides(region.steps):
            return False  # it comes from a copy of this view, laid out otherwise
        kind = self._kind
        if kind is RESHAPES:
            return is_dense(self._input_shape, self._input_strides, self._dtype.itemsize)
        return region.index is None if kind is BROADCASTS else kind is not REINTERPRETS

    def _region(self, grad: Any) -> Region:
        return Region(grad, self._steps, self._input_strides)


class Relay(ViewNode):
    """Hands its gradient on unchanged. It is there to give the graph PyTorch's node names."""

    @classmethod
    def over(cls, edge: Node, tensor: Tensor) -> Self:
        node = cls()
        node._link((edge,), tensor)
        node._steps = ()
        node._input_shape = node._shape
        node._input_strides = node._strides = tensor._array.strides
        return node

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (grad,)


class AsStridedBackward0(Relay):
    """Leads from a view whose base has been written to, through the view ops, to that write."""


class DetachedBase(Node):
    """Ends a history that `detach_()` has freed. Keeping that for views would keep every graph."""

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        warn_at_user(
            "A gradient stops at a view whose base was written to and then detached in place.\n"
            f"  detached at {quote(self._site)}\n"
            "To keep the view's history, write `base = base.detach()`. To drop it, take the view "
            "again after that line.",
            GradientWarning,
        )
        return (None,)


class Hub(Relay):
    """The one node that users see for several slices. Only its own hooks make it run."""

    _pieces: list[Steps]

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if type(grad) is not list:
            return (grad,)
        whole = None
        for steps, part in zip(self._pieces, grad):
            if part is not None:
                whole = add_region(whole, Region(part, steps, self._strides), self._shape)
        return (whole,)


class SplitBackward0(Hub):
    """Collects the gradients of the pieces of `split` or `chunk`."""


class SplitWithSizesBackward0(Hub):
    """Collects the gradients of the pieces of `split_with_sizes`."""


class UnbindBackward0(Hub):
    """Collects the gradients of the slices of `unbind`."""


def edge_of(value: object) -> Node | None:
    """The node that receives the gradient of `value`; None for a constant or a number."""
    if not isinstance(value, Tensor):
        return None
    view = value._view
    if view is not None and view.base._edge is not view.base_edge:
        view.rebase(value)
    return value._edge
