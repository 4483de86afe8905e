"""Runs one call under watch, and makes a program of it if all that it did can be done again."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Collection, Iterator
from typing import Any

from glassgrad._core.devices import NUMPY
from glassgrad._core.forms import by_values
from glassgrad._core.grad_mode import Mode
from glassgrad._core.interrupts import inside
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.interceptors import watching_outermost
from glassgrad._graph.memory import memory_of
from glassgrad._graph.node import AccumulateGrad
from glassgrad._graph.sparse import is_sparse
from glassgrad._graph.views import edge_of
from glassgrad._transforms.capture import arena
from glassgrad._transforms.capture.changing import Numbers
from glassgrad._transforms.capture.effects import Effects
from glassgrad._transforms.capture.guards import Cell, Snapshot, Whole
from glassgrad._transforms.capture.lines import Lines
from glassgrad._transforms.capture.lowering import lowered
from glassgrad._transforms.capture.node import (
    Backward,
)
from glassgrad._transforms.capture.on_gpu import DeviceProgram
from glassgrad._transforms.capture.places import CHECK, Memory, Segment
from glassgrad._transforms.capture.program import Part, Program
from glassgrad._transforms.capture.recording import FIRST_SLOT, KEPT, Recording
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal, Retry, TooSmall
from glassgrad._transforms.capture.signature import describe, modes_of, sharing
from glassgrad._transforms.capture.tape import places_of
from glassgrad._transforms.capture.trial import Trial
from glassgrad._transforms.capture.values import Frame, Makers, tensors_in, unwatched

# A replay copies a tensor from outside before it writes to it, which is wasted on a small part.
_LEAST_SHARE_WRITTEN, _MOST_BYTES_COPIED = 1 / 16, 1 << 18
_FLAGS = (bool, type(None))
_KEEP_IN_A_TENSOR = "Keep such state in a tensor, or change it outside."


class Attempt:
    """`snapshot` has been taken with the lines of an earlier call, `expected`."""

    def __init__(
        self,
        snapshot: Snapshot,
        expected: Lines,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        changing: Collection[int | str],
    ) -> None:
        self.changing = changing
        self.counters = [c for c in snapshot.varying if c.is_read and type(c.value) in (int, float)]
        self.unread = [cell for cell in snapshot.varying if not cell.is_read]
        for cell in self.counters:  # `Numbers` sees to these.
            cell.is_read = False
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
        if any(is_sparse(t) or is_sparse(t._grad) for t in self.inputs):
            raise Refusal("it has sparse tensors or gradients", "Compile its dense parts.")
        self.entry = [
            (t._array, t._storage, edge_of(t), t._edge and t._edge._hooks) for t in self.inputs
        ]
        self.recording = Recording(self.inputs, self.lines)
        self.makers = Makers(self.recording, snapshot.objects, (*args, *kwargs.values()))
        self.numbers = Numbers(snapshot, expected, self.recording, self.makers)
        self.effects = Effects(self.recording, self.makers, self.numbers)
        self.modes = modes_of(local.state), local.state.interceptors

    def _describe(self) -> list[Any]:
        key: list[Any] = []
        tensors: list[Tensor] = []
        describe(self.given, key, tensors, [])
        # Of a tensor's history, the call may change what it likes.
        fixed = [b for a, b in itertools.pairwise(key) if a is bool or type(b) not in _FLAGS]
        return [*fixed, *map(id, tensors)]

    @contextlib.contextmanager
    def recorded(self) -> Iterator[None]:
        # Outermost, it sees the plain ops that other interceptors make of the user's.
        with watching_outermost(self.recording), Mode(capture=self.effects), self.lines.watching():
            yield

    def run(self, function: Callable[..., Any]) -> Any:
        """Call the function. Return what the user gets."""
        snapshot, numbers = self.snapshot, self.numbers
        args, kwargs = numbers.watched_arguments(*self.given[:2], self.changing)
        try:
            blocks = [numbers.in_cells(self.counters), self.recorded()]
            self.result = inside(blocks, lambda: function(*args, **kwargs))
        except BaseException:
            numbers.take_back()
            raise
        self.changed = snapshot.changed()
        cells = [each for each in self.changed if isinstance(each, Cell)]
        cells += [c for c in snapshot.varying if c not in numbers.cells and c.read() is not c.value]
        self.stored = list(dict.fromkeys([*cells, *numbers.stored]))
        self.values = [cell.read() for cell in self.stored]
        self.appended = [log[length:] for log, length in snapshot.logs]
        self.make: list[Any] = []
        with self.recording.attempt():
            self.make = [self.makers.of(each) for each in (self.result, self.values, self.appended)]
        if not numbers.watch.latest:
            return self.result
        known = snapshot.objects
        for cell, value in zip(self.stored, self.values):
            if (plain := unwatched(value, known)) is not value:
                cell.write(plain)
        for (log, length), items in zip(snapshot.logs, self.appended):
            log[length:] = unwatched(items, known)
        result = unwatched(self.result, known)
        is_foreseen = self.expected.covers(self.lines) and self.recording.refusal is None
        if not is_foreseen or any(isinstance(each, Whole) for each in self.changed):
            numbers.take_back()
        return result

    def finish(self, used: tuple[bool, ...] | None, must_pay: bool) -> Program:
        """The program. `used` tells which of its outputs will get gradients, if not all."""
        self.check_python()
        self.recording.xp = xp = self.recording.xp or NUMPY
        if xp is not NUMPY:
            self.program = DeviceProgram(self.program, xp, self.lines)
        self._check_tensors()
        recording, program = self.recording, self.program
        segments = [*recording.segments]
        program.escaped = [*recording.escaped]
        known = self.snapshot.objects | {id(tensor): tensor for tensor in recording.inputs.values()}
        found = tensors_in([self.result, *self.values, *self.appended], known)
        backward = Trial(self).backward_for([t for t in found if edge_of(t) is not None], used)
        self._check_numbers()
        if must_pay and recording.count < 8 + 2 * len(self.inputs):
            raise TooSmall("it has too few ops to gain", "Compile a larger part.")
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
        # A store of what was there already has gone unseen, and is right while that stays.
        cells = [*self.snapshot.cells, *self.unread]
        self.snapshot.cells = [cell for cell in cells if cell.is_read or cell not in stored]
        self.snapshot.arm()
        program.prepare(recording.slots, len(self.varying))
        return program

    def check_python(self) -> None:
        by_code = self.lines.names().by_code
        if any(("GLOBAL", "SCALED_LOSSES") in own for own in by_code.values()):
            raise Refusal("it uses a GradScaler", "Compile the model, or the function of the loss.")
        if refusal := self.lines.refusal or self.recording.refusal:
            raise refusal
        if not self.expected.covers(self.lines):
            raise Retry
        for each in self.changed:
            if isinstance(each, Whole) or each.is_read:
                cause = f"it changes `{each.name}`, which it also reads"
                raise Refusal(cause, _KEEP_IN_A_TENSOR, each.site)
        if any(map(vars, self.varying)):
            raise Refusal("it sets an attribute of a tensor that it is given", "Return the value.")
        if self.described != self._describe():
            raise Refusal("it changes a container that it is given", "Return the new items.")
        if self.modes != (modes_of(local.state), local.state.interceptors):
            raise Refusal("it leaves grad mode or another setting changed", MOVE_OUT)
        for target in self.effects.updated:
            if opened := self.snapshot.opened.get(id(target)):
                cause = f"it uses `{opened[0]}` of the {type(target).__name__} that it steps"
                raise Refusal(cause, MOVE_OUT, opened[1])
        for own in by_code.values():
            if site := own.get(("ATTR", "_grad")):
                raise Refusal("it reads gradients by a way of its own", MOVE_OUT, site)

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
        numbers = self.numbers
        numbers.settle()
        if any(reading.is_used for reading in numbers.arguments.values()):
            raise Retry
        for cell, reading in numbers.cells.items():
            if reading.is_used and (cell in self.stored or cell in numbers.flushed):
                cause = f"it changes {reading.name}, and also depends on its value"
                raise Refusal(cause, _KEEP_IN_A_TENSOR, reading.site)
            if reading.is_used:
                self.snapshot.cells.append(cell)
        self.program.bind = numbers.binder()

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
                memory.block = KEPT
                arena.put(memory, program.kept_size)
                program.kept_size += arena.size_of(memory)
        program.scratch_size = arena.lay_out([each for each in memories if each.block != KEPT])
        tapes = program.tapes_for(listed, recording.slots)
        for part, tape in zip(parts, tapes):
            part.tape = tape
        if backward is not None:
            backward.tape = tapes[-1]
        program.parts, program.ops, program.backward = parts, recording.count, backward
        program.tapes = [tape for tape in tapes if tape is not None]
