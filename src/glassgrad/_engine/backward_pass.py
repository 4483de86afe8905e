"""The backward loop."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Sequence
from heapq import heappop
from typing import Any

from numpy import ndarray

from glassgrad._core.clock import History, next_rank
from glassgrad._core.locks import cached_property
from glassgrad._core.sites import user_site
from glassgrad._core.state import State, local, quiet_errors
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.namespaces import FIRST_ORDER_OPS, HOST_OPS, TENSOR_OPS
from glassgrad._engine import schedule
from glassgrad._engine.boundary import Boundary, run_node_hooks, run_tensor_hooks
from glassgrad._engine.cones import differentiate_cone
from glassgrad._engine.diagnostics import NanTrail, check_stale, note_gradient
from glassgrad._engine.gradients import cast, differentiate, fit, unpack_promoted
from glassgrad._engine.ownership import Box, accumulate, on_own_memory
from glassgrad._engine.waiting import ABSENT, BARE_TYPES, Waiting
from glassgrad._graph import messages
from glassgrad._graph.node import AccumulateGrad, Edges, Node, Output, RunningPass
from glassgrad._graph.op import Ops
from glassgrad._graph.rebuilt import check_rebuilt
from glassgrad._graph.regions import Buffer, Region, add_region, raw
from glassgrad._graph.saved import Freed, unpack_array, unpack_tensor


class BackwardPass(RunningPass):
    """One call of `backward` or `grad`."""

    def __init__(
        self,
        roots: Sequence[Node],
        targets: Sequence[Node] | None,
        seeds: Sequence[Tensor | None],
        *,
        capture: bool,
        retain_graph: bool,
        create_graph: bool,
    ) -> None:
        state = local.state
        self.roots, self.seeds = roots, seeds
        self.site = user_site()
        self.rank = next_rank()
        self.depth = 0 if state.backward_pass is None else state.backward_pass.depth + 1
        self.create_graph = create_graph
        # None stands for bare arrays, which serve when nothing could tell them from tensors.
        self.tensor_ops: Ops | None = None
        if create_graph or state.dual_level >= 0:
            self.tensor_ops = TENSOR_OPS
        elif state.interceptors and state.interceptors != (state.examiner,):
            self.tensor_ops = FIRST_ORDER_OPS
        else:
            for seed in seeds:
                if seed is not None and seed.is_meta:
                    self.tensor_ops = FIRST_ORDER_OPS
        self.freed = None if retain_graph else Freed(self.site)
        self.targets = set(targets or ())
        self.wanted = None if targets is None else schedule.edges_towards(roots, self.targets)
        self.capture = capture
        self.captured: dict[Node, Any] = {}
        self.waiting = waiting = Waiting(roots, self.targets)
        held = waiting.grads, waiting.regions, self.captured
        self.boundary = Boundary(self.tensor_ops, held)
        self.callbacks = []
        self.nans: NanTrail | None = None

    def run(self) -> None:
        state = local.state
        outer = state.backward_pass, state.recording, state.in_function
        state.backward_pass, state.recording, state.in_function = self, self.create_graph, False
        try:
            with quiet_errors():
                for root, seed in zip(self.roots, self.seeds):
                    if self.will_run(root):
                        self.waiting.send(root, self.boundary.take(seed))
                state.invalid = False
                self.loop(state)
            self.current = None
            for callback in self.callbacks:
                callback()
        finally:
            state.backward_pass, state.recording, state.in_function = outer
            self.waiting.grads.clear()
            self.waiting.regions.clear()
            self.waiting.wide.clear()

    def loop(self, state: State) -> None:
        """Run each node, newest first, and send its results along its edges."""
        waiting, wanted, targets, freed = self.waiting, self.wanted, self.targets, self.freed
        heap, grads, send = waiting.heap, waiting.grads, waiting.send
        bare = self.tensor_ops is None and not state.node_observers
        records = self.tensor_ops is TENSOR_OPS and not state.node_observers
        last_gradient_rank = History.last_gradient_rank
        results: Any
        while heap:
            node = heappop(heap)[1]
            if (grad := grads.pop(node, ABSENT)) is ABSENT:
                continue
            is_plain = node._plain and (wanted is None or node not in targets)
            is_bare = type(grad.value if type(grad) is Buffer else grad) in BARE_TYPES
            if not (bare and is_bare and is_plain):
                if records and is_plain and type(grad) is Tensor and self.record(node, grad, state):
                    continue
                # Ownership is judged by reference counts, so the box must hold the only one.
                box = [grad]
                grad = results = result = None
                if type(node) is AccumulateGrad and node._hooks is None and not targets and is_bare:
                    self.current = node
                    box[0] = box[0].value if type(box[0]) is Buffer else box[0]
                    self.reach_leaf(node, box)
                else:
                    waiting.send_all(*self.visit(node, box, state))
                continue
            if type(grad) is Buffer and not node._takes_buffer:
                grad = grad.value
            # A node hands its result straight to the one made just before it, if that is ready.
            while grad is not ABSENT:
                self.current = node
                rank = node._rank
                edges = node._edges if wanted is None else wanted[node]
                results = node._backward(HOST_OPS, grad, edges, unpack_array)
                if state.invalid or rank > last_gradient_rank:
                    self.examine(node, grad, edges, results, state)
                if node._saved and freed is not None:
                    node._saved = freed
                rank += 1
                grad = ABSENT
                position = -1
                for edge in edges:  # `zip` would add a tenth to the time of a small node
                    position += 1
                    if edge is None:
                        continue
                    result = results[position]
                    if (
                        type(result) is ndarray
                        and result.shape == edge._shape
                        and result.dtype is edge._dtype
                    ):
                        if edge in grads:
                            if type(grads[edge]) is ndarray and result.itemsize > 2:
                                grads[edge] = HOST_OPS.add(grads[edge], result)
                                continue
                        elif (
                            edge._rank == rank
                            and edge._plain
                            and grad is ABSENT
                            and edge not in targets
                        ):
                            node, grad = edge, result
                            continue
                    if edge is node and grad is not ABSENT:  # it has been handed one already
                        send(edge, grad)
                        grad = ABSENT
                    send(edge, result)

    def record(self, node: Node, grad: Tensor, state: State) -> bool:
        """Run a plain node on tensors, unless it has anything more to it than its formulas."""
        if (op := node._op) is None or op.tips is not None or node._takes_buffer:
            return False
        self.current = node
        edges = node._edges if self.wanted is None else self.wanted[node]
        unpack = unpack_promoted if op.gradients else unpack_tensor
        results = node._backward(TENSOR_OPS, grad, edges, unpack)
        if state.invalid or node._rank > History.last_gradient_rank:
            self.examine(node, grad, edges, results, state)
        if node._saved and self.freed is not None:
            node._saved = self.freed
        self.waiting.send_all(edges, results)
        return True

    def visit(self, node: Node, box: Box, state: State) -> tuple[Edges, Sequence[Any]]:
        """Run one node with all that may come with it: hooks, capture, user code, observers."""
        self.current = node
        waiting, hooks, is_target = self.waiting, node._hooks, node in self.targets
        if node in waiting.wide:
            box[0] = waiting.rounded(node)
        if node in waiting.regions:
            box[0] = waiting.with_regions(node, box[0])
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
            return (), ()
        edges = node._edges if self.wanted is None else self.wanted.get(node)
        if edges is None:
            if self.capture or hooks is None or not (hooks.before or hooks.after):
                return (), ()
            edges = [None] * len(node._edges)  # an input of `backward`, run for its hooks' sake
        owner = node._owner
        if owner is not None and (type(node) is Output or owner._hooks is not None):
            if owner not in waiting.grads:
                waiting.grads[owner] = [None] * len(owner._outputs or ())
                waiting.enqueue(owner)
            waiting.grads[owner][node._output_nr] = box.pop()
            return (), ()
        return edges, self.run_node(node, box, edges, state)

    def will_run(self, node: Node) -> bool:
        return self.wanted is None or node in self.wanted or node in self.targets

    @cached_property
    def reached(self) -> Container[Node | None]:
        return set(filter(self.will_run, schedule.reachable(self.roots)))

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
        elif self.tensor_ops is TENSOR_OPS and node._op is not None and node._op.tips is not None:
            compute = functools.partial(differentiate_cone, node, grad, edges, _pull_aside)
        else:
            compute = functools.partial(differentiate, node, grad, edges, self.tensor_ops)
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
            if type(box[0]) is not ndarray or box[0].dtype is not node._dtype:
                box[0] = cast(box[0], node._dtype)
            note_gradient(node, self.rank)
            if self.nans is not None:
                self.nans.check(node, box[0])
            if node._rebuilt is not None or node._storage.rebuilt_from is not None:
                check_rebuilt(node, self, self.targets)
            if leaf is None and node._if_orphaned is not None and node._explained_at is None:
                node._if_orphaned(node)
        if self.capture:
            return
        lent: tuple[Any, ...] = ()
        if hooks is not None and (hooks.before or hooks.after):
            lent = run_node_hooks(hooks.before.values(), (self.boundary.lend(box),))
            box.append(self.boundary.take(lent[0]))
        if leaf is not None and leaf._edge is not node and box[0] is not None:
            if type(leaf._edge) is AccumulateGrad:
                raise RuntimeError(messages.reshaped_leaf(node, leaf))
        if leaf is not None and leaf._edge is node:
            held = leaf._grad
            # `(z + x).backward(x.grad)`: another branch may still need the old values.
            in_place = (
                held is not None
                and raw(held).dtype == node._dtype
                and not self.create_graph
                and not self.boundary.storage_of(raw(held))
            )
            if box[0] is not None:
                accumulate(node, leaf, box, in_place, self.site)
            for hook in tuple(hooks.accumulated.values()) if hooks is not None else ():
                if (result := hook(leaf)) is not None and result is not leaf:
                    raise RuntimeError("Tensor post accumulate grad hooks should return None.")
        if hooks is not None:
            run_node_hooks(hooks.after.values(), (), lent)

    def run_alone(self, node: Node) -> tuple[Tensor | None, ...]:
        taken = [self.boundary.take(grad) for grad in self.seeds]
        box = taken if node._outputs is None else [taken]
        with quiet_errors():
            results = self.run_node(node, box, node._edges, local.state)
            return self.boundary.lend_all([_whole(*pair) for pair in zip(results, node._edges)])

    def result_for(self, target: Node) -> Tensor | None:
        """The captured gradient of `target`. Unless it has a history, its memory is its own."""
        box = [self.captured.pop(target, None)]
        if box[0] is None or self.tensor_ops is TENSOR_OPS:
            found: Tensor | None = box[0]
            return found
        return on_own_memory(box)


def _pull_aside(root: Node, seed: Tensor, targets: Sequence[Node]) -> dict[Node, Any] | None:
    """The gradients of `targets` in a pass of their own, or None if user code would notice one."""
    aside = BackwardPass(
        [root], targets, [seed], capture=True, retain_graph=True, create_graph=False
    )
    if any(node._hooks or node._runs_user_code for node in (*(aside.wanted or ()), *targets)):
        return None
    aside.run()
    return aside.captured


def _whole(grad: Any, edge: Node | None) -> Any:
    """A node's result as the full-size gradient that a hook expects."""
    if grad is None or edge is None:
        return None
    if type(grad) is Region:
        grad = add_region(None, grad, edge._shape)
    return fit(grad.value if type(grad) is Buffer else grad, edge)
