"""Runs one call under watch, and makes a program of it if all that it did can be done again."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from glassgrad._core.devices import NUMPY, backend_of
from glassgrad._core.errors import warnings_as_errors
from glassgrad._core.forms import by_values
from glassgrad._core.grad_mode import Mode
from glassgrad._core.interrupts import inside, is_from_signal
from glassgrad._core.layout import memory_order
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._dispatch.interceptors import watching_outermost
from glassgrad._graph.memory import memory_of
from glassgrad._graph.messages import name_of
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.saved import Freed, Packed
from glassgrad._graph.views import edge_of
from glassgrad._table.generated.conversion import clone
from glassgrad._transforms.capture import arena
from glassgrad._transforms.capture.effects import Effects
from glassgrad._transforms.capture.guards import Cell, Snapshot, Whole
from glassgrad._transforms.capture.lines import Lines
from glassgrad._transforms.capture.lowering import lowered
from glassgrad._transforms.capture.node import (
    Backward,
    InnerPass,
    Kept,
    nodes_above,
    spent,
    spent_kind,
    stand_in_for,
)
from glassgrad._transforms.capture.on_gpu import DeviceProgram
from glassgrad._transforms.capture.places import CHECK, Memory, Segment, Step
from glassgrad._transforms.capture.program import Part, Program
from glassgrad._transforms.capture.recording import FIRST_SLOT, KEPT, Recording
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal
from glassgrad._transforms.capture.signature import describe, modes_of, sharing
from glassgrad._transforms.capture.tape import places_of
from glassgrad._transforms.capture.values import Frame, Makers, tensors_in, unwatched

# A replay copies a tensor from outside before it writes to it, which is wasted on a small part.
_LEAST_SHARE_WRITTEN, _MOST_BYTES_COPIED = 1 / 16, 1 << 18
_READ_UNSEEN = frozenset("complex range sum".split())


class Retry(Exception):
    """The call was not like the one before it. The next may be like this one."""


class Attempt:
    """`snapshot` has been taken with the lines of an earlier call, `expected`."""

    def __init__(
        self, snapshot: Snapshot, expected: Lines, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self.snapshot, self.expected, self.lines = snapshot, expected, Lines()
        self.given = args, kwargs, [cell.value for cell in snapshot.varying if cell.is_read]
        self.described = self._describe()
        self.varying: list[Tensor] = []
        self.program = program = Program(snapshot.tensors)
        describe((args, kwargs), [], self.varying, [])
        program.varying_key, others = [], list[Any]()
        describe(self.given[2], program.varying_key, self.varying, others)
        if others:
            raise Refusal(
                f"it reads a {type(others[0]).__name__} that is new at each call", MOVE_OUT
            )
        if any(map(vars, self.varying)):
            raise Refusal("one of its arguments is a tensor with attributes", "Pass them apart.")
        program.shared, program.snapshot = sharing(self.varying, program.known), snapshot
        self.inputs = [*self.varying, *snapshot.tensors]
        self.entry = [
            (t._array, t._storage, edge_of(t), t._edge and t._edge._hooks) for t in self.inputs
        ]
        self.recording = Recording(self.inputs, self.lines)
        self.makers = Makers(self.recording, snapshot.objects)
        self.effects = Effects(self.recording, self.makers)
        self.modes = modes_of(local.state), local.state.interceptors

    def _describe(self) -> list[Any]:
        key: list[Any] = []
        tensors: list[Tensor] = []
        describe(self.given, key, tensors, [])
        return [
            *[part for part in key if type(part) is not bool and part is not None],
            *map(id, tensors),
        ]

    @contextlib.contextmanager
    def _recorded(self) -> Iterator[None]:
        # Outermost, it sees the plain ops that other interceptors make of the user's.
        with watching_outermost(self.recording), Mode(capture=self.effects), self.lines.watching():
            yield

    def run(self, function: Callable[..., Any]) -> Any:
        """Call the function. Return what the user gets."""
        self.result = inside([self._recorded()], lambda: function(*self.given[0], **self.given[1]))
        snapshot = self.snapshot
        self.changed = snapshot.changed()
        cells = [each for each in self.changed if isinstance(each, Cell)]
        self.stored = [*cells, *[c for c in snapshot.varying if c.read() is not c.value]]
        self.values = [cell.read() for cell in self.stored]
        self.appended = [log[length:] for log, length in snapshot.logs]
        self.make: list[Any] = []
        with self.recording.attempt():
            self.make = [self.makers.of(each) for each in (self.result, self.values, self.appended)]
        if not self.recording.readings:
            return self.result
        known = snapshot.objects
        for cell, value in zip(self.stored, self.values):
            if (plain := unwatched(value, known)) is not value:
                cell.write(plain)
        for (log, length), items in zip(snapshot.logs, self.appended):
            log[length:] = unwatched(items, known)
        return unwatched(self.result, known)

    def finish(self, used: tuple[bool, ...] | None) -> Program:
        """The program. `used` tells which of its outputs will get gradients, if not all."""
        self._check_python()
        self.recording.xp = xp = self.recording.xp or NUMPY
        if xp is not NUMPY:
            self.program = DeviceProgram(self.program, xp, self.lines)
        self._check_tensors()
        self._check_numbers()
        recording, program = self.recording, self.program
        segments = [*recording.segments]
        program.escaped = [*recording.escaped]
        known = self.snapshot.objects | {id(tensor): tensor for tensor in recording.inputs.values()}
        found = tensors_in([self.result, *self.values, *self.appended], known)
        backward = self._history([each for each in found if edge_of(each) is not None], used)
        self._assemble(segments, backward)
        stored, logs = self.stored, [log for log, _ in self.snapshot.logs]
        make_result, make_values, make_appended = self.make

        def finish(frame: Frame) -> Any:
            for cell, value in zip(stored, make_values(frame)):
                cell.write(value)
            for log, items in zip(logs, make_appended(frame)):
                log.extend(items)
            return make_result(frame)

        program.make_result = finish if stored or any(self.appended) else make_result
        self.snapshot.cells = [cell for cell in self.snapshot.cells if cell not in stored]
        self.snapshot.arm()
        program.prepare(recording.slots, len(self.varying))
        return program

    def _check_python(self) -> None:
        if refusal := self.lines.refusal or self.recording.refusal:
            raise refusal
        if not self.expected.covers(self.lines):
            raise Retry
        for each in self.changed:
            if isinstance(each, Whole) or each.is_read:
                repair = "Keep such state in a tensor, or change it outside."
                raise Refusal(f"it changes `{each.name}`, which it also reads", repair, each.site)
        if self.described != self._describe():
            raise Refusal("it changes a list or a dict that it is given", "Return the new items.")
        if self.modes != (modes_of(local.state), local.state.interceptors):
            raise Refusal("it leaves grad mode or another setting changed", MOVE_OUT)
        for target in self.effects.updated:
            if opened := self.snapshot.opened.get(id(target)):
                cause = f"it uses `{opened[0]}` of the {type(target).__name__} that it steps"
                raise Refusal(cause, MOVE_OUT, opened[1])
        for own in self.lines.names().by_code.values():
            if ("ATTR", "_grad") in own or ("GLOBAL", "SCALED_LOSSES") in own:
                raise Refusal("it scales a loss, or reads gradients by a way of its own", MOVE_OUT)

    def _check_tensors(self) -> None:
        program, recording = self.program, self.recording
        program.promoted = []
        gradients = {memory_of(t._grad) for t in self.inputs if t._grad is not None}
        for slot, (tensor, (array, storage, edge, hooks)) in enumerate(
            zip(self.inputs, self.entry), FIRST_SLOT
        ):
            now = edge_of(tensor)
            if edge is None and type(now) is AccumulateGrad:
                program.promoted.append(slot)
            elif now is not edge:
                cause = (
                    "it changes the history of a tensor from outside, as by a write in grad mode"
                )
                raise Refusal(cause, "Write to a clone, and return that.")
            if tensor._array is not array or tensor._storage is not storage:
                raise Refusal(
                    "it replaces the data or the shape of a tensor from outside", "Use copy_()."
                )
            if now is not None and now._hooks is not hooks:
                raise Refusal("it registers a hook on a tensor from outside", MOVE_OUT)
            if self.effects.has_irreversible and memory_of(tensor) in gradients:
                raise Refusal(
                    "it holds a `.grad` under another name", "Read `.grad` where it is used."
                )
        if {"register_hook", "retain_grad"} & self.lines.names().users_attributes.keys():
            if any(hooks is not None for *_, hooks in self.entry):
                raise Refusal("it may register a hook on a tensor from outside", MOVE_OUT)
        if self.effects.has_backward:
            slots = enumerate(self.inputs, FIRST_SLOT)
            program.unhooked = [
                slot for slot, t in slots if t._edge is not None and t._edge._hooks is None
            ]
        for slot, writes in recording.writes[0].items():
            size = recording.inputs[slot].nbytes
            if size > _MOST_BYTES_COPIED and writes.size < size * _LEAST_SHARE_WRITTEN:
                cause = "it writes to a small part of a large tensor from outside"
                raise Refusal(cause, "Pass in a slice.", writes.site)
        written = {slot for writes in recording.writes for slot in writes}
        program.written = sorted(slot for slot in written if slot < FIRST_SLOT + len(self.inputs))
        program.gradients, program.grads_read = self.effects.gradients, self.effects.grads_read

    def _check_numbers(self) -> None:
        """Guard each value of `item()` that the program may have looked at."""
        later = list(self.lines.later_uses())
        is_unseen = any(
            (use.scope == "GLOBAL" and use.name in _READ_UNSEEN)
            or (use.scope == "TEXT" and "%" in use.name)
            for use in later
        )
        for name in {use.name for use in later if use.scope in ("GLOBAL", "DEREF")}:
            held = [
                cell.value for cell in self.snapshot.cells if cell.key == name or cell.name == name
            ]
            is_unseen |= any(_reads_numbers_unseen(value) for value in held)
        indexes = any(use.scope == "SUBSCRIPT" for use in later)
        last = [count for *_, count in self.recording.readings]
        for position, (reading, segment, count) in enumerate(self.recording.readings):
            # An int serves as an index or a size without being asked.
            ops_follow = self.recording.count - count > len(last) - position - 1
            if (
                reading.is_used
                or is_unseen
                or (type(reading.value) is int and (indexes or ops_follow))
            ):
                place = reading.place
                segment.steps.append(
                    Step(CHECK, (place, reading.expected), [place], (), reading.site)
                )

    def _history(self, outputs: list[Tensor], used: tuple[bool, ...] | None) -> Backward | None:
        if not outputs:
            return None
        recording, makers = self.recording, [self.makers.of(output) for output in outputs]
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
        if any(freed) or self.effects.has_irreversible or len(recording.segments) > 1:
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
        first_made = FIRST_SLOT + len(self.inputs)
        if any(slot is None or slot >= first_made for slot in read):
            raise Refusal("it reads `.grad`, and returns a tensor that requires grad", MOVE_OUT)
        kept = list({each.place: each for node in nodes for each in self._kept_by(node)}.values())
        watched = [
            slot
            for slot, t in enumerate(self.inputs, FIRST_SLOT)
            if slot in read or t._edge is not None or slot < FIRST_SLOT + len(self.varying)
        ]
        watched += sorted({each.place.memory.slot or 0 for each in kept} - set(watched))
        backward = Backward(
            self.program,
            makers,
            [slots[edge] for edge in reached],
            watched,
            kept,
            self.stored,
            saves=any(node._saved for node in nodes),
            runs_user_code=any(node._runs_user_code for node in nodes),
            first_made=first_made,
        )
        self._record_backward(
            backward,
            outputs,
            list(reached),
            used if used and len(used) == len(outputs) else (True,) * len(outputs),
        )
        self.program.attach = backward.attach
        return backward

    def _check_graph(self, nodes: Sequence[Node], outputs: list[Tensor]) -> None:
        for node in nodes:
            if self.effects.is_old(node):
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
        self, backward: Backward, outputs: list[Tensor], sources: list[Node], used: tuple[bool, ...]
    ) -> None:
        """Run it once on the real graph, which the user then gets as if nothing had happened."""
        recording = self.recording
        recording.begin_segment()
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
            results = inside([self._recorded()], differentiate)
            gained = [len(log) - n for log, n in self.snapshot.logs]
            is_longer = gained != [*map(len, self.appended)]
            if is_longer or any(each not in self.changed for each in self.snapshot.changed()):
                raise Refusal("a custom backward changes Python state", MOVE_OUT)
            return results

        try:
            blocks = [self.snapshot.restoring(), Mode(recording=False), warnings_as_errors()]
            results = inside(blocks, differentiate_alone)
        except Refusal:
            raise
        except Exception as error:
            if is_from_signal(error):
                raise
            raise Refusal(
                f"its backward gives {type(error).__name__}", "Run backward to see why."
            ) from None
        self._check_python()
        if (
            recording.writes[-1]
            or recording.streams[-1]
            or recording.segments[-1].effects
            or len(recording.segments) > 2
        ):
            raise Refusal("a custom backward writes to tensors from outside, or draws", MOVE_OUT)
        backward.results = [
            each if each is None else recording.place_of(each).memory for each in results
        ]
        for memory in filter(None, backward.results):
            recording.slot_for(memory)

    def _assemble(self, forward: list[Segment], backward: Backward | None) -> None:
        recording, program = self.recording, self.program
        parts, can_miss = [], True
        for segment, writes, streams in zip(forward, recording.writes, recording.streams):
            parts.append(
                Part(None, segment.effects, writes, list(streams), segment.has_backward, can_miss)
            )
            for step in () if can_miss else segment.steps:
                if step.op is CHECK or any(result.shape is by_values for result in step.op.form):
                    cause = (
                        "it depends on a tensor's value after it has changed gradients or weights"
                    )
                    raise Refusal(cause, "Do that before backward, or outside.", step.site)
            can_miss = (
                can_miss and not segment.steps and set(segment.effects) <= self.effects.fetches
            )
        listed = lowered(recording.segments, recording.xp is NUMPY)
        memories: dict[Memory, None] = {}
        for position, instruction in enumerate(each for part in listed for each in part):
            for place in places_of(instruction):
                if (memory := place.memory).slot is None:
                    memory.first = memory.first if memory in memories else position
                    memory.last, memories[memory] = position, None
        end = sum(map(len, listed[: len(forward)]))
        for memory in memories:
            if memory.first < end <= memory.last:
                memory.block, memory.offset = KEPT, program.kept_size
                program.kept_size += arena.padded(memory.layout.extent)
        program.scratch_size = arena.lay_out([each for each in memories if each.block != KEPT])
        tapes = program.tapes_for(listed, recording.slots)
        for part, tape in zip(parts, tapes):
            part.tape = tape
        if backward is not None:
            backward.tape = tapes[-1]
        program.parts, program.ops, program.backward = parts, recording.count, backward
        program.tapes = [tape for tape in tapes if tape is not None]


def _first_freed(root: Node, sources: Any) -> Node | None:
    return next((n for n in nodes_above([root], sources) if type(n._saved) is Freed), None)


def _reads_numbers_unseen(value: Any) -> bool:
    name = getattr(value, "__module__", None) or getattr(value, "__name__", "")
    return isinstance(value, np.ndarray) or str(name).partition(".")[0] in (
        "math",
        "cmath",
        "numpy",
        "scipy",
        "operator",
        "_operator",
        "itertools",
    )
