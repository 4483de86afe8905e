"""The backward loop.

Every edge points to an older node, so running nodes newest first, from a heap, needs no count
of dependencies. It also lets a write hand its buffer on before the earlier reads add to it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from heapq import heappop, heappush
from typing import Any

import numpy as np

from glassgrad._core.clock import History, next_rank
from glassgrad._core.devices import backend_of
from glassgrad._core.forms import Form, is_large
from glassgrad._core.sites import user_site
from glassgrad._core.state import State, local, quiet_errors
from glassgrad._core.tensor import Tensor
from glassgrad._engine import schedule
from glassgrad._engine.boundary import Boundary, run_node_hooks, run_tensor_hooks
from glassgrad._engine.diagnostics import NanTrail, check_stale, note_gradient
from glassgrad._engine.gradients import as_tensor, cast, differentiate, fit
from glassgrad._engine.ownership import Box, accumulate, is_shared
from glassgrad._graph.node import AccumulateGrad, Edges, Node, Output
from glassgrad._graph.regions import Buffer, Region, add_region
from glassgrad._graph.saved import Freed, unpack_array, unpack_scalar, unpack_tensor
from glassgrad._graph.views import SELECTS
from glassgrad._kernels import copies
from glassgrad._kernels.elementwise import try_compiled
from glassgrad._ops.namespaces import HOST_OPS, SMALL_OPS, TENSOR_OPS, array_ops

_ABSENT: Any = object()
_HOST_GRADIENTS = frozenset((np.ndarray, np.float32, np.float64))
# A region passes through at most this many views at once, so a long chain of them stays linear.
_MOST_VIEWS = 16
# A term of this many elements takes no more memory than the node that made it.
_LARGEST_TERM = 64


class BackwardPass:
    """One call of `backward` or `grad`."""

    def __init__(
        self,
        roots: Sequence[Node],
        targets: Sequence[Node] | None,
        capture: bool,
        retain_graph: bool,
        create_graph: bool,
    ) -> None:
        state = local.state
        self.roots = roots
        self.site = user_site()
        self.rank = next_rank()
        self.depth = 0 if state.backward_pass is None else state.backward_pass.depth + 1
        self.create_graph = create_graph
        self.on_tensors = create_graph or state.dual_level >= 0
        self.freed = None if retain_graph else Freed(self.site)
        self.targets = set(targets or ())
        self.wanted = None if targets is None else schedule.edges_towards(roots, self.targets)
        self.capture = capture
        self.captured: dict[Node, Any] = {}
        self.grads: dict[Node, Any] = {}
        # More of a small leaf's gradient. Adding all the terms at once takes a third of the time.
        self.terms: dict[Node, list[Any]] = {}
        self.heap: list[tuple[float, Node]] = []
        self.boundary = Boundary(self.on_tensors, (self.grads, self.terms, self.captured))
        self.callbacks: list[Callable[[], Any]] = []
        self.nans: NanTrail | None = None
        self.current: Node | None = None
        self.leaves_are_prompt = False

    def run(self, seeds: Sequence[Tensor]) -> None:
        state = local.state
        outer = state.backward_pass, state.recording, state.in_function
        state.backward_pass, state.recording, state.in_function = self, self.create_graph, False
        try:
            with quiet_errors():
                for root, seed in zip(self.roots, seeds):
                    if self.will_run(root):
                        self.send(root, self.boundary.take(seed))
                state.invalid = False
                self.loop(state)
            self.current = None
            for callback in self.callbacks:
                callback()
        finally:
            state.backward_pass, state.recording, state.in_function = outer
            self.grads.clear()
            self.terms.clear()

    def will_run(self, node: Node) -> bool:
        return self.wanted is None or node in self.wanted or node in self.targets

    @functools.cached_property
    def reached(self) -> set[Node]:
        """Every node that this pass will bring a gradient to."""
        return set(filter(self.will_run, schedule.reachable(self.roots)))

    def loop(self, state: State) -> None:
        """Plain nodes and plain gradients are dealt with here, all others by `visit` and `send`."""
        heap, grads, wanted, freed = self.heap, self.grads, self.wanted, self.freed
        quick = not self.on_tensors and not state.node_observers
        last_gradient_rank = History.last_gradient_rank
        while heap:
            node = heappop(heap)[1]
            grad = grads.pop(node, _ABSENT)
            if not (
                quick
                and node._plain
                and type(grad.value if type(grad) is Buffer else grad) in _HOST_GRADIENTS
                and (wanted is None or node not in self.targets)
            ):
                if grad is not _ABSENT:
                    # Ownership is judged by reference counts, so the box must hold the only one.
                    box = [grad]
                    grad = results = held = None
                    self.visit(node, box, state)
                continue
            if type(grad) is Buffer and not node._takes_buffer:
                grad = grad.value
            if node._plain is not True and wanted is None:
                self.run_chain(node, grad, state)
                continue
            self.current = node
            edges = node._edges if wanted is None else wanted[node]
            results = node._backward(HOST_OPS, grad, edges, unpack_array)
            if state.invalid or node._rank > last_gradient_rank:
                self.examine(node, grad, edges, results, state)
            if freed is not None and node._saved:
                node._saved = freed
            for edge, grad in zip(edges, results):
                if edge is None:
                    continue
                if grad is not None and grad.shape == edge._shape and grad.dtype is edge._dtype:
                    held = grads.get(edge, _ABSENT)
                    if held is _ABSENT:
                        if edge._plain or (type(edge) is AccumulateGrad and edge._hooks is None):
                            grads[edge] = grad
                            heappush(heap, (edge._rank, edge))
                            continue
                    elif type(held) in _HOST_GRADIENTS:
                        total = try_compiled("add", held, grad) if is_large(grad) else None
                        grads[edge], total = held + grad if total is None else total, None
                        continue
                self.send(edge, grad)

    def run_chain(self, node: Any, grad: Any, state: State) -> None:
        """Run nodes of one form, each made just before the last: no checks, and no heap."""
        grads, freed, last_gradient_rank = self.grads, self.freed, History.last_gradient_rank
        form, rank, terms = node._plain, node._rank, self.terms
        if not (has_dims := bool(form.shape)):
            grad = grad[()]
        while True:
            edges = node._edges
            if has_dims:
                results = node._backward_small(grad, edges, form)
            else:
                results = node._backward(SMALL_OPS, grad, edges, unpack_scalar)
            if state.invalid or rank > last_gradient_rank:
                self.examine(node, grad, edges, results, state)
            if node._saved and freed is not None:
                node._saved = freed
            rank += 1
            node, grad = edges[0], results[0]
            if len(edges) > 1 and (other := edges[1]) is not None:
                to_other = results[1]
                if other is node:
                    grad = grad + to_other
                elif node is None:
                    node, grad = other, to_other
                else:
                    if other._rank == rank:
                        node, grad, other, to_other = other, to_other, node, grad
                    if other in terms:
                        terms[other].append(to_other)
                    else:
                        self.park(other, to_other, form)
            if node._rank != rank or node._plain is not form or node in grads:
                self.park(node, grad, form)
                return

    def park(self, edge: Node, grad: Any, form: Form) -> None:
        """`send`, for a gradient that is known to fit."""
        held = self.grads.get(edge, _ABSENT)
        if type(held) in _HOST_GRADIENTS:
            if form.shape and grad.size <= _LARGEST_TERM and type(edge) is AccumulateGrad:
                self.terms.setdefault(edge, []).append(grad)
            else:
                self.grads[edge] = held + grad
        elif held is _ABSENT and edge._plain is form:
            self.grads[edge] = grad
            heappush(self.heap, (edge._rank, edge))
        else:
            self.send(edge, grad)

    def send(self, edge: Any, grad: Any) -> None:
        """Add `grad` to what is waiting for `edge`."""
        if type(grad) is Region:
            grad.values = cast(grad.values, edge._dtype)
        elif grad is not None:
            if type(grad) is not Buffer:
                grad = fit(grad, edge)
            if edge._is_view and edge._kind is SELECTS and self.is_transparent(edge):
                grad = edge._region(grad.value if type(grad) is Buffer else grad)
                edge = edge._edges[0]
        if type(grad) is Region and edge._is_view:
            for _ in range(_MOST_VIEWS):
                if not (edge._is_view and self.is_transparent(edge) and edge._passes(grad)):
                    break
                grad.steps, grad.strides = edge._steps + grad.steps, edge._input_strides
                edge = edge._edges[0]
        held = self.grads.get(edge, _ABSENT)
        if held is _ABSENT:
            held = None
            self.enqueue(edge)
        if type(grad) is Region:
            self.grads[edge] = add_region(held, grad, edge._shape)
        else:
            self.grads[edge] = grad if held is None else held if grad is None else _sum(held, grad)

    def is_transparent(self, view: Node) -> bool:
        """Whether nobody is waiting to see the whole gradient of this view."""
        return (view._owner or view)._hooks is view._hooks is None and view not in self.targets

    def enqueue(self, node: Node) -> None:
        heappush(self.heap, (node._rank, node))
        if not self.leaves_are_prompt and (node._hooks is not None or node._runs_user_code):
            # Leaves run last, unless user code could tell: then as soon as they are complete.
            self.leaves_are_prompt = True
            for turn in schedule.leaf_turns(self.roots):
                heappush(self.heap, turn)

    def visit(self, node: Node, box: Box, state: State) -> None:
        """Run one node with all that may come with it: hooks, capture, user code, observers."""
        self.current = node
        hooks, is_target = node._hooks, node in self.targets
        if node in self.terms:
            box[0] = _sum(box[0], _total(self.terms.pop(node)))
        if type(box[0]) is Buffer and (hooks or is_target or not node._takes_buffer):
            box[0] = box[0].value
        if hooks is not None and (hooks.tensor or hooks.retained):
            box.append(self.boundary.take(run_tensor_hooks(hooks, self.boundary.lend(box))))
        if type(box[0]) is list:
            self.tell_unused_outputs(node, box[0])
        if is_target and self.capture:
            self.captured[node] = box[0]
        if type(node) is AccumulateGrad:
            self.reach_leaf(node, box)
            return
        edges = node._edges if self.wanted is None else self.wanted.get(node)
        if edges is None:
            if self.capture or hooks is None or not (hooks.before or hooks.after):
                return
            edges = [None] * len(node._edges)  # an input of `backward`, run for its hooks' sake
        owner = node._owner
        if owner is not None and (type(node) is Output or owner._hooks is not None):
            if owner not in self.grads:
                self.grads[owner] = [None] * len(owner._outputs or ())
                self.enqueue(owner)
            self.grads[owner][node._output_nr] = box.pop()
            return
        results = self.run_node(node, box, edges, state)
        for edge, grad in zip(edges, results):
            if edge is not None:
                self.send(edge, grad)

    def tell_unused_outputs(self, node: Node, grads: list[Any]) -> None:
        """When a node runs, the hooks of those outputs that nothing used are called with None."""
        for (reference, _, _), grad in zip(node._outputs or (), grads):
            output = reference() if reference is not None and grad is None else None
            if output is not None and output._hooks is not None and output not in self.reached:
                run_tensor_hooks(output._hooks, None)

    def run_node(self, node: Node, box: Box, edges: Edges, state: State) -> Sequence[Any]:
        hooks, boundary = node._hooks, self.boundary
        has_node_hooks = hooks is not None and bool(hooks.before or hooks.after)
        lent: tuple[Any, ...] = ()
        if has_node_hooks or node._runs_user_code:
            several = type(box[0]) is list
            lent = boundary.lend_all(box.pop() if several else box)
            if hooks is not None:
                lent = run_node_hooks(hooks.before.values(), lent)
            box.append([boundary.take(g) for g in lent] if several else boundary.take(lent[0]))
        grad = box.pop()
        compute: Callable[[], Sequence[Any]]
        if node._runs_user_code:
            compute = functools.partial(node._backward, TENSOR_OPS, lent, edges, unpack_tensor)
        else:
            compute = functools.partial(differentiate, node, grad, edges, self.on_tensors)
        for observer in state.node_observers:
            compute = functools.partial(observer, node, grad, compute)
        results = compute()
        self.current = node
        if node._runs_user_code:
            results = [boundary.take(result) for result in results]
        self.examine(node, grad, edges, results, state)
        if self.freed is not None and node._saved:
            node._saved = self.freed
        if hooks is not None and hooks.after:
            whole = [_whole(result, edge) for result, edge in zip(results, edges)]
            changed = run_node_hooks(hooks.after.values(), boundary.lend_all(whole), lent)
            results = [boundary.take(result) for result in changed]
        return results

    def examine(
        self, node: Node, grad: Any, edges: Edges, results: Sequence[Any], state: State
    ) -> None:
        if state.invalid or node._nan_born:
            state.invalid = False
            self.nans = self.nans or NanTrail()
            self.nans.examine(node, grad, results)
        if node._rank > History.last_gradient_rank:
            check_stale(node, edges)

    def reach_leaf(self, node: AccumulateGrad, box: Box) -> None:
        leaf, hooks = node._leaf(), node._hooks
        if box[0] is not None:
            box[0] = cast(box[0], node._dtype)
            note_gradient(node, self.rank)
            if self.nans is not None and self.nans.births:
                self.nans.check(node, box[0])
        if self.capture:
            return
        lent: tuple[Any, ...] = ()
        if hooks is not None and (hooks.before or hooks.after):
            lent = run_node_hooks(hooks.before.values(), (self.boundary.lend(box),))
            box.append(self.boundary.take(lent[0]))
        if leaf is not None and leaf._edge is node:
            held = leaf._grad
            # `(z + x).backward(x.grad)`: another branch may still need the old values.
            in_place = (
                held is not None
                and not self.create_graph
                and not self.boundary.storage_of(held._array)
            )
            if box[0] is not None:
                accumulate(node, leaf, box, in_place, self.site)
            for hook in tuple(hooks.accumulated.values()) if hooks is not None else ():
                if (result := hook(leaf)) is not None and result is not leaf:
                    raise RuntimeError("Tensor post accumulate grad hooks should return None.")
        if hooks is not None:
            run_node_hooks(hooks.after.values(), (), lent)

    def run_alone(self, node: Node, grads: list[Any]) -> tuple[Tensor | None, ...]:
        taken = [self.boundary.take(grad) for grad in grads]
        box = taken if node._outputs is None else [taken]
        with quiet_errors():
            results = self.run_node(node, box, node._edges, local.state)
            return self.boundary.lend_all([_whole(*pair) for pair in zip(results, node._edges)])

    def result_for(self, target: Node) -> Tensor | None:
        """The captured gradient of `target`, on memory of its own."""
        box = [self.captured.pop(target, None)]
        if box[0] is None or isinstance(box[0], Tensor):
            found: Tensor | None = box[0]
            return found
        if not isinstance(box[0], np.generic) and is_shared(box):
            box[0] = box[0].copy(order="K")
        return as_tensor(box[0])


def _total(terms: list[Any]) -> Any:
    return terms[0] if len(terms) == 1 else np.add.reduce(np.array(terms))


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


def _whole(grad: Any, edge: Node | None) -> Any:
    """A node's result as the full-size gradient that a hook expects."""
    if grad is None or edge is None:
        return None
    if type(grad) is Region:
        grad = add_region(None, grad, edge._shape)
    return fit(grad.value if type(grad) is Buffer else grad, edge)
