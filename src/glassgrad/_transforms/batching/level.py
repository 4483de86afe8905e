"""A level of batching: the interceptor that turns an op on one slice into ops on them all.

A batched tensor has two histories. Its own is one slice's graph, for derivatives that are taken
inside `vmap`. That of its `whole` is the graph of the ops that really ran, for those taken outside.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from glassgrad._core.batched import Unbatchable, batch_of, slice_form
from glassgrad._core.clock import next_rank
from glassgrad._core.devices import backend_for
from glassgrad._core.dtypes import float32, float64
from glassgrad._core.interrupts import is_from_signal
from glassgrad._core.state import State, local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._dispatch.promotion import Plan, plan_for, ranked_dtype
from glassgrad._dispatch.runtime import SUPPLIED
from glassgrad._graph.batched import (
    MappedInput,
    batched,
    batched_alias,
    is_batch_major,
    take_memory,
)
from glassgrad._graph.memory import memory_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.op import DETACHES, Op
from glassgrad._graph.sparse import is_sparse
from glassgrad._graph.tangents import levels_in_force
from glassgrad._graph.views import edge_of
from glassgrad._transforms.batching import functions, layers, products, writes  # noqa: F401
from glassgrad._transforms.batching.effects import Effects, written_by
from glassgrad._transforms.batching.rules import (
    Args,
    Batch,
    each_slice,
    in_rows,
    rule_for,
    with_tensors,
)
from glassgrad._transforms.batching.views import whole_view


class Level(Effects, Batch):
    """One batched run of a function. Levels nest as interceptors do."""

    def __init__(self, size: int, randomness: str) -> None:
        super().__init__(randomness)
        state = local.state
        self.size, self.rank = size, next_rank()
        self.dual_level, self.saved_hooks = state.dual_level, state.saved_hooks
        self.is_open = True
        self.error: Exception | None = None
        self.failure: str | None = None
        self.mapped_memories: list[int] = []
        # Memories that a batched value was written to, and that their tensors have therefore left.
        self.vacated: dict[int, Tensor] = {}
        self.widened: list[tuple[Tensor, Tensor]] = []
        self._reaches_outside: dict[Node, bool] = {}
        # Nodes of one slice's graph that an outer backward pass will not run.
        self.bypassed: list[Node] = []

    def give_up(self, reason: str) -> NoReturn:
        if not self.is_open:
            raise RuntimeError(
                "This tensor may have escaped from inside a function being vmapped. It stands for "
                "one slice, and has no values outside: return it from the function instead."
            )
        self.failure = self.failure or reason
        raise Unbatchable(self, reason)

    def before_private_draw(self) -> None:
        self.give_up("it draws from its own generator, with no policy for randomness")

    def fail(self, error: Exception) -> NoReturn:
        """Raise an error that the loop would not meet."""
        self.error = error
        raise error

    def close(self) -> None:
        self.is_open = False
        self._reaches_outside, self.bypassed, self.vacated = {}, [], {}

    def undo(self) -> None:
        for tensor, before in reversed(self.widened):
            take_memory(tensor, before)
        super().undo()

    def enter(self, whole: Tensor) -> Tensor:
        """The batched tensor for an argument, which is mapped along its first dimension."""
        self.mapped_memories.append(id(memory_of(whole)))
        return self.adopt(whole)

    def adopt(self, whole: Tensor) -> Tensor:
        tensor = batched(whole, self)
        if local.state.recording and (edge := edge_of(whole)) is not None:
            node = tensor._edge = MappedInput()
            node._link((edge,), tensor)
            node._level = self
            self.bypassed.append(node)
        return tensor

    def leave(self, tensor: Tensor) -> Tensor | None:
        """All the slices of a result, or None if they are the same."""
        if self.vacated:
            self.catch_up(tensor)
        whole: Tensor | None = self.whole_of(tensor)
        if whole is not None and whole._edge is not None and edge_of(tensor) is None:
            return ops.detach(whole, "detach()")  # type: ignore[no-any-return]
        return whole

    def apply_function(self, function: Any, args: Args) -> Any:
        return functions.forward(self, function, args)

    def link_function(self, ctx: Any, inputs: list[Tensor], outputs: list[Any]) -> None:
        functions.link_outside(self, ctx, inputs, outputs)

    @contextmanager
    def reopened(self) -> Iterator[None]:
        """For a backward pass outside, which has to run code of one slice's graph."""
        was_open, self.is_open = self.is_open, True
        self.failure, self.dual_level = None, local.state.dual_level
        self.saved_hooks = local.state.saved_hooks
        try:
            with watching("interceptors", self):
                yield
        finally:
            if not was_open:
                self.close()

    def __call__(self, op: Op, args: Args) -> Any:
        tensors: Sequence[Any]
        if op.sequences:
            tensors = []
            with_tensors(op, args, tensors.append)
        else:
            tensors = _tensors_of(op)(args)
        if self.vacated:
            for tensor in tensors:
                if isinstance(tensor, Tensor):
                    self.catch_up(tensor)
        is_batched = self.has(*tensors)
        draws = "stream" in op.parameters and self.before_draw(
            op, args[op.parameters.index("stream")]
        )
        if not is_batched and not (draws and self.randomness == "different"):
            if op.writes:
                for target in written_by(op, args):
                    self.before_write(target)
            return self.plain(op, args)
        state = local.state
        caster, state.caster = state.caster, None  # Autocast has seen the op already.
        try:
            if op.view:
                return self._view(op, args)
            if op is WAY_OUT:
                self.give_up(f"it reads the values of a mapped tensor, by {args[1]}")
            if op.writes:
                return writes.write(self, op, args)
            return self._compute(op, args, tensors)
        except Exception as error:  # If it is the program's own, the loop says so in its terms.
            if is_from_signal(error):
                raise
            self.give_up(f"{op.name}: {error!r}")
        finally:
            state.caster = caster

    def catch_up(self, tensor: Tensor) -> None:
        """Move a view after its base, if that has become batched since the view was taken."""
        if id(memory_of(tensor)) in self.vacated:
            view = tensor._view
            if view is None or self.whole_of(view.base) is None:
                self.give_up("it writes a mapped value to a tensor that has an alias")
            moved, state = view.base, local.state
            recording, state.recording = state.recording, not state.inference
            try:
                for op, args in view.steps_to(tensor):
                    moved = self._view(op, (moved, *args))
            finally:
                state.recording = recording
            self.widened.append((tensor, take_memory(tensor, moved)))

    def _view(self, op: Op, args: Args) -> Tensor:
        source, state = args[0], local.state
        if op.view is DETACHES:
            if args[1] == "detach_()":
                self.give_up("it detaches a mapped tensor in place")
            return batched_alias(op.function(self.lift(source), *args[1:]), source, self)
        stack, state.interceptors = state.interceptors, ()
        try:
            result: Tensor = op.function(*args)
        finally:
            state.interceptors = stack
        array: Any = batch_of(result)
        array.whole = whole_view(op, args[1:], source._sizes, result._sizes, self.lift(source))
        if array.whole._edge is not None and result._edge is not None:
            self.bypassed.append(result._edge)
        return result

    def _compute(self, op: Op, args: Args, tensors: Sequence[Any]) -> Any:
        state = local.state
        recording = state.recording
        has_node = recording and op.node is not None and any(map(edge_of, tensors))
        if not has_node:
            wholes = self._run(op, args)
            if len(op.form) == 1:
                return self._fresh(batched(wholes, self))
            return wholes and tuple(
                [None if whole is None else self._fresh(batched(whole, self)) for whole in wholes]
            )
        state.recording = matters = self.matters_outside(tensors)
        try:
            wholes = self._run(op, args)
        finally:
            state.recording = recording
        if len(op.form) == 1:
            arrays = slice_form(wholes, self)
        else:
            arrays = tuple([None if each is None else slice_form(each, self) for each in wholes])
        result = self._record(op, args, arrays, state)
        results = (result,) if len(op.form) == 1 else tuple(result)
        for part in results:
            if part is not None:
                self._fresh(part)
                if matters and part._edge is not None:
                    self.bypassed.append(part._edge._owner or part._edge)
        if self.dual_level >= 0 and state.forward_grad:
            for outer in levels_in_force()[: self.dual_level + 1]:
                outer._keep_saved(op, args, results)
        return result

    def _fresh(self, tensor: Tensor) -> Tensor:
        self.made.add(id(tensor._storage))
        return tensor

    def _run(self, op: Op, args: Args) -> Any:
        rule = rule_for(op)
        wholes = NotImplemented if rule is None else rule(self, op, *args)
        if wholes is NotImplemented:
            wholes = each_slice(self, op, args)
        if len(op.form) == 1:
            return _as_result(wholes, op)
        return wholes and [None if whole is None else _as_result(whole, op) for whole in wholes]

    def _record(self, op: Op, args: Args, arrays: Any, state: State) -> Any:
        """Give the results their node in one slice's graph."""
        stack, state.interceptors = state.interceptors, ()
        recorders = state.recorders
        if self.saved_hooks is not None:
            state.recorders = ()  # Hooks from outside see the values that really were saved.
        try:
            SUPPLIED[state] = _plan(op, args), arrays
            return op.function(*args)
        finally:
            SUPPLIED.pop(state, None)
            state.interceptors, state.recorders = stack, recorders

    def matters_outside(self, values: Sequence[Any]) -> bool:
        """Whether a backward pass outside this level could run through an op on `values`."""
        matters = self.dual_level >= 0  # A tangent may have a history.
        for value in values:
            if not matters and (edge := edge_of(value)) is not None:
                whole = self.whole_of(value)
                matters = self._leads_outside(edge) if whole is None else bool(edge_of(whole))
        if matters and local.state.saved_hooks is not self.saved_hooks:
            self.give_up("it sets hooks for saved tensors, which an outer backward would need")
        return matters

    def _leads_outside(self, edge: Node) -> bool:
        """Whether it leads to any leaf but those of the transforms inside this level."""
        known = self._reaches_outside
        if edge not in known:
            seen, pending = set(), [edge]
            while pending:
                node = pending.pop()
                if node in seen or known.get(node) is False:
                    continue
                if type(node) is AccumulateGrad:
                    is_outside = self.rank not in getattr(node, "_tracked_under", ())
                else:
                    is_outside = node._rank > self.rank or node in known
                if is_outside:
                    known[edge] = True
                    return True
                seen.add(node)
                pending += filter(None, node._edges)
            known.update(dict.fromkeys(seen, False))
        return known[edge]

    def widen(self, tensor: Tensor, *, keep_values: bool = True) -> Tensor:
        """Give each slice its own copy of a tensor that the function made, and return them all."""
        base = tensor if tensor._view is None else tensor._view.base
        if not self.is_own(base) or is_sparse(base) or type(base._edge) is AccumulateGrad:
            self.give_up(writes.SHARED_TARGET)
        shape, strides = base._sizes, base.stride()
        span = 1 + sum([(size - 1) * stride for size, stride in zip(shape, strides) if size])
        whole = ops.filled(
            (self.size, *shape), (span, *strides), None, base.dtype._numpy, base.device
        )
        if keep_values or base is not tensor:
            state = local.state
            recording, state.recording = state.recording, self.matters_outside((base,))
            try:
                ops.assign(whole, base)
            finally:
                state.recording = recording
        before = take_memory(base, self._fresh(batched(whole, self)))
        self.vacated[id(memory_of(before))] = before
        self.widened.append((base, before))
        self.catch_up(tensor)
        return self.lift(tensor)


@functools.cache
def _tensors_of(op: Op) -> Callable[[Args], Sequence[Any]]:
    """What picks the tensors from the arguments of an op that takes no list of them."""
    if len(op.tensors) > 1:
        return operator.itemgetter(*op.tensors)
    return operator.itemgetter(slice(op.tensors[0], op.tensors[0] + 1) if op.tensors else slice(0))


def _as_result(whole: Tensor, op: Op) -> Tensor:
    """What a rule returned, as a tensor of its own whose slices have the declared layout."""
    if not whole.is_contiguous() and (op.gives_rows or not is_batch_major(whole)):
        return in_rows(whole)
    if whole._view is not None and whole._view.origin is not None:
        whole._view = None  # A view of a temporary, made with grad mode off, may be written to.
    return whole


def _plan(op: Op, args: Args) -> Plan | None:
    """How the op would have run on one slice, which its node needs to know."""
    operands: list[Any] = []
    for at in op.operands:
        if args[at] is not None:
            operands += args[at] if at in op.sequences else (args[at],)
    first = next(each for each in operands if isinstance(each, Tensor))
    dtype = first.dtype
    if (dtype is float32 or dtype is float64) and first.is_cpu:
        for each in operands:
            if each.dtype is not dtype if isinstance(each, Tensor) else type(each) is complex:
                break
        else:
            return None
    return plan_for(op, [*map(ranked_dtype, operands)], backend_for(first.device))
