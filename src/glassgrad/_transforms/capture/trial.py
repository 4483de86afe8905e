"""Records the backward of what a call returns, by a trial run over its real graph."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.errors import warnings_as_errors
from glassgrad._core.grad_mode import Mode
from glassgrad._core.interrupts import inside, is_from_signal
from glassgrad._core.layout import memory_order
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.saved import Freed, Packed
from glassgrad._table.generated.conversion import clone
from glassgrad._transforms.capture.lines import USER, origin_of
from glassgrad._transforms.capture.node import (
    Backward,
    InnerPass,
    Kept,
    nodes_above,
    spent,
    spent_kind,
    stand_in_for,
)
from glassgrad._transforms.capture.recording import FIRST_SLOT
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal, Retry

if TYPE_CHECKING:
    from glassgrad._transforms.capture.attempt import Attempt


class Trial:
    def __init__(self, attempt: Attempt) -> None:
        self.attempt, self.program, self.recording = attempt, attempt.program, attempt.recording
        self.snapshot, self.lines, self.expected = attempt.snapshot, attempt.lines, attempt.expected

    def backward_for(self, outputs: list[Tensor], used: tuple[bool, ...] | None) -> Backward | None:
        if not outputs:
            return None
        attempt = self.attempt
        recording, makers = self.recording, [attempt.makers.of(output) for output in outputs]
        slots = {
            t._edge: slot for slot, t in reversed(recording.inputs.items()) if t._edge is not None
        }
        roots: list[Any] = [output._edge for output in outputs]
        freed = [_first_freed(root, slots) for root in roots]
        if all(freed):
            names = [
                (spent_kind(name_of(r)), n._site, n._saved.site) for r, n in zip(roots, freed) if n
            ]
            self.program.attach = spent(makers, names)
            return None
        if any(freed) or attempt.effects.has_irreversible or len(recording.segments) > 1:
            cause = "it changes gradients or weights, and also returns a graph that is not freed"
            raise Refusal(cause, "Return that tensor's detach().")
        nodes = nodes_above(roots, slots)
        self._check_graph(nodes, outputs)
        reached = dict.fromkeys(
            e for e in (*roots, *[e for n in nodes for e in n._edges]) if e in slots
        )
        read = {
            p.memory.slot
            for step in recording.segments[0].steps
            for p in (*step.reads, *step.written)
            if p.memory.is_input
        }
        first_made = FIRST_SLOT + len(attempt.inputs)
        if any(slot is None or slot >= first_made for slot in read - set(attempt.numbers.slots)):
            raise Refusal("it reads `.grad`, and returns a tensor that requires grad", MOVE_OUT)
        kept = list({each.place: each for node in nodes for each in self._kept_by(node)}.values())
        watched = [
            slot
            for slot, t in enumerate(attempt.inputs, FIRST_SLOT)
            if slot in read or t._edge is not None or slot < FIRST_SLOT + len(attempt.varying)
        ]
        watched += sorted({each.place.memory.slot or 0 for each in kept} - set(watched))
        backward = Backward(
            self.program,
            makers,
            [slots[edge] for edge in reached],
            watched,
            kept,
            attempt.stored,
            saves=any(node._saved for node in nodes),
            runs_user_code=any(node._runs_user_code for node in nodes),
            first_made=first_made,
        )
        self._record_backward(
            backward,
            nodes,
            outputs,
            list(reached),
            used if used and len(used) == len(outputs) else (True,) * len(outputs),
        )
        if backward.runs_user_code:
            attempt.numbers.use_in_backward()
        self.program.attach = backward.attach
        return backward

    def _check_graph(self, nodes: Sequence[Node], outputs: list[Tensor]) -> None:
        for node in nodes:
            if self.attempt.effects.is_old(node):
                raise Refusal(
                    "its result has a history from outside by no name",
                    "Pass that tensor as an argument.",
                    node._site,
                )
            is_packed = any(type(saved) is Packed for saved in node._saved)
            if (
                node._hooks is not None
                or is_packed
                or (type(node) is AccumulateGrad and node._leaf() is not None)
            ):
                cause = "the graph that it returns has hooks, checkpoints or leaves of its own"
                raise Refusal(cause, "Compile the whole step, with its backward.", node._site)
            if node._runs_user_code and not hasattr(node, "_forward_cls"):
                cause = f"the graph that it returns has a {name_of(node)} that runs in Python"
                raise Refusal(cause, MOVE_OUT, node._site)
            if node._runs_user_code:
                self.lines.add_whole(cast(Any, node)._forward_cls._backward_method())
        if not self.expected.covers(self.lines):
            raise Retry
        for first, second in itertools.combinations(outputs, 2):
            if first._storage is second._storage and (
                self.recording.xp is not NUMPY or np.shares_memory(first._array, second._array)
            ):
                raise Refusal(
                    "two of its results that require grad share memory",
                    "Return one, and take the view outside.",
                )

    def _kept_by(self, node: Node) -> list[Kept]:
        found = []
        for index, entry in enumerate(node._saved):
            for saved in entry if type(entry) is list else (entry,):
                if type(saved) is not tuple:
                    continue
                memory = self.recording.memory_for(saved[0], saved[3])
                if memory.slot and (
                    saved[1].clock == saved[2] or saved[1].is_intact(saved[3], saved[0], saved[2])
                ):
                    name, source = node._source(index)
                    always = node._allows_mutation or (
                        node._op is not None and name in node._op.kept
                    )
                    kind = stand_in_for(name_of(node), name, (source or 0) < 0, always)
                    found.append(Kept(self.recording.window_on(memory, saved[0]), kind, node._site))
        return found

    def _record_backward(
        self,
        backward: Backward,
        nodes: Sequence[Node],
        outputs: list[Tensor],
        sources: list[Node],
        used: tuple[bool, ...],
    ) -> None:
        """Run it once on the real graph, which the user then gets as if nothing had happened."""
        attempt, recording = self.attempt, self.recording
        recording.begin_trial()
        if backward.runs_user_code:
            self._stop_at_new_functions()
        pairs: list[Any] = [
            (o._edge, wrap(backend_of(o._array).ones_like(o._array)))
            for o, is_used in zip(outputs, used)
            if is_used
        ]
        seeds = iter([recording.add_input(seed) for _, seed in pairs])
        backward.seeds = [next(seeds) if is_used else None for is_used in used]

        def differentiate() -> list[Tensor | None]:
            running = InnerPass(pairs, sources, create_graph=False)
            running.run()
            found = [running.captured.get(source) for source in sources]
            return [g if g is None else clone(g, memory_order(g._sizes, g.stride())) for g in found]

        def differentiate_alone() -> list[Tensor | None]:
            results = inside([attempt.recorded()], differentiate)
            gained = [len(log) - n for log, n in self.snapshot.logs]
            is_longer = gained != [*map(len, attempt.appended)]
            if is_longer or any(each not in attempt.changed for each in self.snapshot.changed()):
                raise Refusal("a custom backward changes Python state", MOVE_OUT)
            return results

        try:
            undoing = _restoring_contexts(nodes), self.snapshot.restoring()
            results = inside(
                [*undoing, Mode(recording=False), warnings_as_errors()], differentiate_alone
            )
        except (Refusal, Retry):
            raise
        except Exception as error:
            if is_from_signal(error):
                raise
            raise Refusal(
                f"its backward gives {type(error).__name__}",
                "If backward works, compile it with the rest of the step.",
            ) from None
        attempt.check_python()
        backward.results = [
            each if each is None else recording.place_of(each).memory for each in results
        ]
        for memory in filter(None, backward.results):
            recording.slot_for(memory)

    def _stop_at_new_functions(self) -> None:
        """Only what the snapshot has followed can be undone, so nothing else may run in a trial."""
        lines, earlier = self.lines, self.lines.on_entry

        def on_entry(frame: FrameType) -> None:
            code = frame.f_code
            if earlier is not None:
                earlier(frame)
            if origin_of(code.co_filename) == USER:
                lines.add_all_of(code, frame.f_globals)
                if None not in self.expected.ran.get(code, ()):
                    raise Retry

        lines.on_entry = on_entry


def _first_freed(root: Node, sources: Any) -> Node | None:
    return next((n for n in nodes_above([root], sources) if type(n._saved) is Freed), None)


@contextlib.contextmanager
def _restoring_contexts(nodes: Sequence[Node]) -> Iterator[None]:
    """A custom backward may delete or empty what is in its `ctx`, which has yet to serve."""
    held = [(vars(node), dict(vars(node))) for node in nodes if node._runs_user_code]
    parts = [part for _, own in held for part in own.values() if type(part) in (list, dict)]
    copies = [part.copy() for part in parts]
    try:
        yield
    finally:
        for holder, items in [*held, *zip(parts, copies)]:
            holder.clear()
            (holder.extend if type(holder) is list else holder.update)(items)
