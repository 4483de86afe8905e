"""Between a sparse tensor and the dense tensor of its values, in both directions of the graph.

Every function of this package takes its operands apart with `entries`, computes with table ops,
and ends with `assemble`. Each of the two is the other's backward, so any order of derivative works.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.batched import require_slices
from glassgrad._core.layout import layout
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, twin
from glassgrad._graph.node import Edges, Node, Unpack, announce
from glassgrad._graph.op import Ops
from glassgrad._graph.sparse import from_parts, is_sparse, parts_of, refuse_sparse, set_aside
from glassgrad._graph.tangents import levels_in_force
from glassgrad._graph.views import edge_of
from glassgrad.sparse._pattern import Pattern
from glassgrad.sparse._routes import open_routes


class SparseNode(Node):
    """A node with one input, where that or its output is sparse. It saves only patterns."""

    _runs_user_code = True  # so that it gets tensors
    _pull: Callable[[Tensor], Tensor]
    # The output is a dense tensor in sparse form, so its zeros have gradients too.
    _stands_for_dense = False

    def _backward(self, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if grad[0] is None or wanted[0] is None:
            return (None,)
        return (set_aside(self, wanted[0], self._pull(grad[0])),)


@functools.cache
def _node_class(name: str) -> type[SparseNode]:
    return type(name, (SparseNode,), {})


def is_recorded(value: object) -> bool:
    return local.state.recording and edge_of(value) is not None


def linked(name: str, result: Tensor, source: Tensor, pull: Callable[[Tensor], Tensor]) -> Tensor:
    """`result`, which has no history, as made from `source`. `pull` is the backward."""
    if is_recorded(source):
        node = _node_class(name)()
        node._link((edge_of(source),), result)
        node._pull, result._edge = pull, node
        announce(node)
    return result


def without_history(values: Tensor) -> Tensor:
    """Like `detach`, but forward mode still follows it."""
    require_slices(values, "the values of a sparse tensor are mapped")
    result = twin(values)
    for level in levels_in_force():
        level.make_view(result, values)
    return result


def assemble(pattern: Pattern, values: Tensor, name: str = "SparseTensorBackward0") -> Tensor:
    """The sparse tensor with `values` at the entries of `pattern`."""
    open_routes()
    result = from_parts(pattern, without_history(values))
    return linked(name, result, values, lambda grad: values_at(grad, pattern))


def stored(tensor: Tensor) -> tuple[Pattern, Tensor]:
    """The pattern and the values as they are, with no history."""
    parts = parts_of(tensor)
    return parts.pattern, without_history(parts.values)


def summed(values: Tensor, places: Tensor | None, count: int) -> Tensor:
    """`count` values, each the sum of those that have its place."""
    if places is None:
        return values
    return values.new_zeros((count, *values._sizes[1:])).index_add(0, places, values)


def merged(
    pattern: Pattern, values: Tensor, layout: layout | None = None
) -> tuple[Pattern, Tensor]:
    """The same elements, sorted and with no entry twice."""
    result, places = pattern.merged(layout)
    return result, summed(values, places, result.count)


def entries(tensor: Tensor) -> tuple[Pattern, Tensor]:
    """The merged pattern, and its values with their history."""
    pattern, values = merged(*stored(tensor))
    return pattern, with_history(tensor, pattern, values)


def with_history(tensor: Tensor, pattern: Pattern, values: Tensor) -> Tensor:
    return linked("ValuesBackward0", values, tensor, lambda grad: assemble(pattern, grad))


def terms(tensor: Tensor) -> tuple[Pattern, Tensor]:
    """`entries` for a linear function, to which it is the same if some come twice."""
    return entries(tensor) if is_recorded(tensor) else stored(tensor)


def values_at(tensor: Tensor, pattern: Pattern) -> Tensor:
    """The elements of a dense or sparse tensor at the entries of `pattern`."""
    if not is_sparse(tensor):
        if not pattern.shape:
            return tensor.expand(pattern.count, *tensor.shape).clone()
        return tensor[pattern.subscript]
    own, values = entries(tensor)
    if own is pattern:
        return values
    if own.shape != pattern.shape:
        refuse_sparse("Combining tensors that differ in sparse_dim()")
    return gg.cat([values, values.new_zeros((1, *values._sizes[1:]))])[own.find(pattern)]


def add_into(target: Tensor, pattern: Pattern, values: Tensor) -> Tensor:
    """Add entries to a dense tensor, in place, at the cost of the entries alone."""
    if not pattern.shape:
        return target.add_(values.sum(0, dtype=values.dtype))
    if len(pattern.shape) == 1:
        return target.index_add_(0, pattern.indices[0], values)
    return target.index_put_(pattern.subscript, values, accumulate=True)


def whole(tensor: Tensor) -> Tensor:
    """All the elements. Each has a gradient, whether it is an entry or not."""
    pattern, values = stored(tensor)
    dense = add_into(values.new_zeros(tensor._sizes), pattern, values)
    return linked("ToDenseBackward0", dense, tensor, lambda grad: grad)


def stands_for_dense(value: object) -> bool:
    """Whether `value` came by `to_sparse` from a dense tensor that awaits its whole gradient."""
    return is_recorded(value) and getattr(edge_of(value), "_stands_for_dense", False)


def in_sparse_form(dense: Tensor, pattern: Pattern, name: str = "ToSparseBackward1") -> Tensor:
    """A dense tensor that is zero but at the entries of the merged `pattern`, as a sparse one."""
    result = assemble(pattern, values_at(without_history(dense), pattern))
    linked(name, result, dense, lambda grad: grad.to_dense(masked_grad=False))
    if isinstance(result._edge, SparseNode):
        result._edge._stands_for_dense = True
    return result


def linear_map(
    tensor: Tensor,
    name: str,
    on_entries: Callable[[Pattern, Tensor], tuple[Pattern, Tensor]],
    on_dense: Callable[[Tensor], Tensor] = lambda dense: dense,
) -> Tensor:
    """A linear function that keeps zeros, given for the entries and for a dense tensor."""
    pattern, values = on_entries(*terms(tensor))
    if stands_for_dense(tensor):
        return in_sparse_form(on_dense(whole(tensor)), pattern.merged()[0], name)
    if values._storage is parts_of(tensor).values._storage:
        values = values.clone()
    return assemble(pattern, values, name)
