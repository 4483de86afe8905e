"""The warning for a second derivative through a norm at zero.

The graph of r = |x| is a cone, and backward takes its slope at the tip to be zero. For the smooth
f = r², the chain rule then gives f'' = 2 r'² + 2 r r'' = 0, where the truth is 2. Nothing is lost
if x does not move, or if the gradient that reaches r is flat in r, as for r⁴ or a masked r.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from glassgrad._core.batched import batch_of, require_slices
from glassgrad._core.devices import backend_of
from glassgrad._core.errors import SingularPointWarning, warn_at_user
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import Site, quote, user_site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._core.types import Array
from glassgrad._dispatch.namespaces import TENSOR_OPS
from glassgrad._engine import schedule
from glassgrad._engine.gradients import differentiate
from glassgrad._graph.hooks import add_hook
from glassgrad._graph.nans import array_in
from glassgrad._graph.node import AccumulateGrad, Edges, Node
from glassgrad._graph.op import Op, Tips, parameters_of
from glassgrad._graph.regions import raw
from glassgrad._graph.saved import unpack_tensor
from glassgrad._graph.tangents import and_their_tangents, has_tangent
from glassgrad._graph.views import edge_of

PullAside: TypeAlias = Callable[[Node, Tensor, Sequence[Node]], "dict[Node, Any] | None"]

# For each cone that backward has met at a tip, which of its results are zero.
_met: weakref.WeakKeyDictionary[Node, Array] = weakref.WeakKeyDictionary()
_warned: weakref.WeakSet[Node] = weakref.WeakSet()


def differentiate_cone(node: Node, grad: Any, wanted: Edges, pull: PullAside) -> Sequence[Any]:
    """`differentiate` on tensors, with a watch on what becomes of the gradient at a tip."""
    saved: dict[str, Tensor] = {}

    def unpack(node: Node, index: int) -> Any:
        value = saved[node._sources[index][0]] = unpack_tensor(node, index)
        return value

    results = differentiate(node, grad, wanted, TENSOR_OPS, unpack)
    if results[0] is None or results[0].is_meta or is_strict():
        return results
    if _is_batched_off_the_tip(saved.get("result", saved.get("self"))):
        return results
    assert node._op is not None
    tips = _tips_of(node._op, dict(zip(node._argument_names, node._args)) | saved)
    if tips.where.any():
        _met[node] = tips.where
        watch = _Watch(node, tips, grad, pull)
        if has_tangent(saved["self"]):
            for tangent in list(and_their_tangents([saved["self"]]))[1:]:
                watch.check(tangent)
        if (edge := edge_of(results[0])) is not None:
            add_hook(edge._hook_table().tensor, watch.in_backward)
    return results


def watch_tangent(
    op: Op, args: Sequence[Any], result: Tensor, given: Tensor, found: Tensor
) -> None:
    """For forward mode: warn if `found`, the tangent of a round cone, is differentiated at a tip.

    What the program does with the result is not known yet, so even a flat function of it warns.
    """
    source, is_nested = edge_of(args[0]), has_tangent(args[0])
    if result.is_meta or not (is_nested or (source is not None and found.requires_grad)):
        return
    if _is_batched_off_the_tip(result):
        return
    tips = _tips_of(op, dict(zip(op.parameters, args), result=result))
    if not tips.is_round or not tips.where.any() or not _left(tips, raw(given) != 0).any():
        return
    message = _message(str(op.node_name), user_site())

    def warn(_: Tensor | None = None) -> None:
        if is_nested or _is_wanted(source):
            warn_at_user(message, SingularPointWarning)

    if is_nested:
        warn()
    elif (edge := edge_of(found)) is not None:
        add_hook(edge._hook_table().tensor, warn)


def _is_batched_off_the_tip(value: Tensor | None) -> bool:
    """Under `vmap`, a zero in any slice calls for the loop, in which each can be watched."""
    if batch_of(value) is None:
        return False
    if not array_in(value).all():
        require_slices(value, "it takes a second derivative of a norm at zero")
    return True


def _tips_of(op: Op, values: dict[str, Any]) -> Tips:
    assert op.tips is not None
    return op.tips(*[raw(values[name]) for name in parameters_of(op.tips)])


def _left(tips: Tips, moves: Array) -> Array:
    """The tips at which some element of the input `moves`."""
    return tips.where & moves.any(tips.dims).reshape(tips.where.shape)


def _is_wanted(source: Node | None) -> bool:
    """Whether the running pass differentiates by the tensor at `source`."""
    running = local.state.backward_pass
    return running is not None and (running.wanted is None or source in running.reached)


class _Watch:
    """Knows a cone's tips, and the gradient that reached its result."""

    def __init__(self, node: Node, tips: Tips, grad: Tensor, pull: PullAside) -> None:
        self.node, self.tips, self.pull = node, tips, pull
        self.is_level, self.dtype = raw(grad) == 0, raw(grad).dtype
        self.edge = edge_of(grad)
        # It varies, and there is no graph to say with what.
        self.may_bend = has_tangent(grad) and not local.state.recording

    def in_backward(self, direction: Tensor | None) -> None:
        if direction is not None and _is_wanted(self.node._edges[0]):
            self.check(direction)

    def check(self, direction: Tensor) -> None:
        """Warn if the second derivative is wrong as the cone's input moves in `direction`."""
        node, tips = self.node, self.tips
        left = tips.where if tips.of_powers else self._moved_by(direction)
        if node in _warned or not left.any():
            return
        if (tips.is_round and (left & ~self.is_level).any()) or self._bends(left & self.is_level):
            _warned.add(node)
            warn_at_user(_message(node.name(), node._site), SingularPointWarning)

    def _moved_by(self, direction: Tensor) -> Array:
        """The tips that the input leaves."""
        where, dims, moves = self.tips.where, self.tips.dims, raw(direction) != 0
        if (edge := edge_of(direction)) is not None and not moves.any():
            # `hvp` sends zeros that stand for any vector, and then differentiates by them.
            nodes = schedule.reachable([edge])
            zeros = [n for n in nodes if type(n) is AccumulateGrad and not raw(n.variable).any()]
            kept = [1 if dim in dims else size for dim, size in enumerate(moves.shape)]
            found = self._pulled(edge, where.reshape(kept) | moves, raw(direction).dtype, zeros)
            return where & (found is None or any(bool(grad.any()) for grad in found.values()))
        return _left(self.tips, moves)

    def _bends(self, chosen: Array) -> bool:
        """Whether the `chosen` gradients change with the value of some cone at its tip."""
        if not chosen.any():
            return False
        if self.edge is None:
            return self.may_bend
        cones = [node for node in schedule.reachable([self.edge]) if node in _met]
        found = self._pulled(self.edge, chosen, self.dtype, cones)
        return found is None or any(((g != 0) & _met[cone]).any() for cone, g in found.items())

    def _pulled(
        self, edge: Node, chosen: Array, dtype: Any, targets: Sequence[Node]
    ) -> dict[Node, Array] | None:
        """The gradients of the `chosen` elements at `edge`, or None if they cannot be had."""
        if not targets:
            return {}
        xp = backend_of(chosen)
        # Unequal weights, so that the changes of different elements do not cancel.
        weights = 2 + xp.sin(xp.arange(chosen.size)).reshape(chosen.shape)
        found = self.pull(edge, wrap(xp.asarray(weights * chosen, dtype)), targets)
        return found and {node: raw(grad) for node, grad in found.items() if grad is not None}


def _message(name: str, site: Site | None) -> str:
    return (
        "A second derivative passed through a norm, distance or spread at zero, where it has none."
        f"\n  {name} at {quote(site)}\n"
        "Its slope there counts as 0, so the curvature of a smooth function of it is lost.\n"
        "For a square, add up the squares and take no root, as in x.square().sum() or x.var(). "
        "Otherwise add a small number under the root."
    )
