"""The interceptor that turns one call into steps on places, and effects."""

from __future__ import annotations

import contextlib
import weakref
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.devices import NUMPY, backend_of, moved
from glassgrad._core.layout import address
from glassgrad._core.sites import Site, user_site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array, Backend
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._graph.journal import HIDDEN
from glassgrad._graph.memory import memory_of
from glassgrad._graph.op import Op
from glassgrad._graph.regions import replay
from glassgrad._graph.writes import write_kind
from glassgrad._kernels.gpu import launch
from glassgrad._kernels.random import Stream
from glassgrad._transforms.capture.lines import Lines
from glassgrad._transforms.capture.numbers import Reading, Watch, Watched
from glassgrad._transforms.capture.places import (
    CHECK,
    Memory,
    Place,
    Segment,
    Step,
    copying,
    layout_for,
)
from glassgrad._transforms.capture.refusal import MISHAPS, MOVE_OUT, Refusal, refusal_for

MOST_STEPS = 2_000_000
# The first two slots hold the tape's own blocks.
SCRATCH, KEPT, FIRST_SLOT = range(3)
_EXPORTED = object()


@dataclass
class Writes:
    """How one segment writes to the memory of a tensor from outside."""

    kind: int
    site: Site
    versions: int = 0
    size: int = 0


class Recording:
    # What is told of `item()`, and what puts a tensor in the place of an op's watched number.
    on_item: Callable[[], None]
    with_tensors: Callable[[Op, tuple[Any, ...]], tuple[Op, tuple[Any, ...]]]

    def __init__(self, inputs: Sequence[Tensor], lines: Lines) -> None:
        self.lines = lines
        self.refusal: Refusal | None = None
        self.started = next_rank()
        self.segments = [Segment()]
        self.slots = FIRST_SLOT
        self.inputs: dict[int, Tensor] = {}
        self.slot_of: dict[int, int] = {}  # by the `id` of the tensor
        self.writes: list[dict[int, Writes]] = [{}]
        self.streams: list[dict[Stream, None]] = [{}]
        self.readings: list[tuple[Reading, Segment]] = []
        self.watch = Watch()
        # While backward runs only to be recorded: the memories that it must leave alone.
        self.untouchable: set[Memory] | None = None
        self.count = 0
        self.xp: Backend | None = None  # of all that it has used
        # Whether the effects since the last segment may have changed any memory from outside, and
        # the memories that they read or make.
        self.has_updated = self.has_fetched = False
        self.in_effects: set[Memory] = set()
        self.escaped: list[Memory] = []
        self._made: weakref.WeakKeyDictionary[Storage, Memory] = weakref.WeakKeyDictionary()
        # Windows on inputs, by the `id` of their arrays: two inputs may overlap, this time only.
        self._windows: dict[int, tuple[Array, Memory]] = {}
        self._groups: dict[Storage, list[Memory]] = {}
        for tensor in inputs:
            self.add_input(tensor)

    def add_input(self, tensor: Tensor) -> Memory | None:
        """Give a tensor from outside the next slot."""
        slot, array, storage = self.slots, tensor._array, memory_of(tensor)
        self.inputs[slot], self.slots = tensor, slot + 1
        self.slot_of.setdefault(id(tensor), slot)
        if not _is_dense(array) or id(array) in self._windows:
            return None
        memory = self._new_memory(array)
        memory.slot, memory.is_input = slot, True
        memory.group = _EXPORTED if storage.exported else storage
        self._windows[id(array)] = array, memory
        self._groups.setdefault(storage, []).append(memory)
        return memory

    def forget_input(self, tensor: Tensor) -> None:
        """Its next use will be under another slot."""
        self.slot_of.pop(id(tensor), None)
        self._windows.pop(id(tensor._array), None)

    @staticmethod
    def _new_memory(array: Array) -> Memory:
        layout = layout_for(array.shape, array.strides, array.dtype)
        return Memory(address(array), layout, array.strides, backend_of(array))

    def _use(self, memory: Memory) -> None:
        if memory.xp is not (self.xp or memory.xp):
            repair = "Move all its tensors to one device before the call."
            raise Refusal("it has tensors both on the CPU and on a GPU", repair, user_site())
        self.xp = memory.xp

    def memory_for(self, array: Array, storage: Storage) -> Memory:
        if (window := self._windows.get(id(array))) is not None:
            return window[1]
        if not _is_dense(array):
            raise Refusal("it has sparse or meta tensors", MOVE_OUT, user_site())
        storage = storage.owner or storage
        if (memory := self._made.get(storage)) is not None:
            return memory
        if len(known := self._groups.get(storage, [])) == 1:
            return known[0]
        cause = "it uses a tensor that comes from outside by no name, as from `from_numpy`"
        raise Refusal(cause, "Pass that tensor as an argument.", user_site())

    def window_on(self, memory: Memory, array: Array) -> Place:
        self._use(memory)
        layout = layout_for(array.shape, array.strides, array.dtype)
        offset = address(array) - memory.address if layout.extent else 0
        if offset < 0 or offset + layout.extent > memory.layout.extent:
            raise Refusal("it reaches past a view into its base", "Pass the base.", user_site())
        return Place(memory, offset, layout)

    def place_of(self, tensor: Tensor) -> Place:
        return self.window_on(self.memory_for(tensor._array, tensor._storage), tensor._array)

    def new_place(self, tensor: Tensor) -> Place:
        array = tensor._array
        if not _is_dense(array):
            return self.place_of(tensor)  # which refuses
        memory = self._made[tensor._storage] = self._new_memory(array)
        self._use(memory)
        return Place(memory, 0, memory.layout)

    def slot_for(self, memory: Memory) -> int:
        """Let the program see `memory`, which each replay will then allocate afresh."""
        if memory.slot is None:
            memory.slot, self.slots = self.slots, self.slots + 1
            self.escaped.append(memory)
        return memory.slot

    @contextlib.contextmanager
    def attempt(self) -> Iterator[None]:
        """After a refusal, the call goes on unrecorded."""
        try:
            yield
        except Refusal as refusal:
            refusal.site = refusal.site or user_site()
            self.refusal = self.refusal or refusal
        except MISHAPS as error:
            self.refusal = self.refusal or refusal_for(error)

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        if self.untouchable is not None:
            self._check_harmless(op, args, self.untouchable)
        if self.refusal is not None:
            return op.function(*args)
        try:
            if local.state.recorders:  # Saved-tensor hooks are the user's code.
                return self._run(op, args)
            return self.lines.unwatched(self._run, (op, args))
        except BaseException as error:  # If the function goes on, the tape would lack this op.
            cause = f"it catches the {type(error).__name__} of an op"
            self.refusal = self.refusal or Refusal(cause, MOVE_OUT, user_site())
            raise

    def begin_trial(self) -> None:
        """What follows is no part of the user's call, and must leave no mark."""
        self.begin_segment()
        self.untouchable = set(self._made.values())

    def _check_harmless(self, op: Op, args: tuple[Any, ...], untouchable: set[Memory]) -> None:
        if self.refusal is not None:
            raise self.refusal
        targets = [part for at in op.written for part in _listed(args[at])] if op.writes else ()
        memories = [self.memory_for(target._array, target._storage) for target in targets]
        if any(memory.is_input or memory in untouchable for memory in memories):
            cause = "a custom backward writes to a tensor that it did not make"
            raise Refusal(cause, "Compile the whole step, with its backward.", user_site())
        if Stream in map(type, args):
            cause = "a custom backward draws random numbers"
            raise Refusal(cause, "Compile the whole step, with its backward.", user_site())

    def _run(self, op: Op, args: tuple[Any, ...]) -> Any:
        if len(args) == 2 and isinstance(args[1], Watched):
            op, args = self.with_tensors(op, args)
        running = local.state.backward_pass
        site = running.current._site if running and running.current else user_site()
        targets = [part for at in op.written for part in _listed(args[at])] if op.writes else ()
        versions = [target._storage.version for target in targets]
        result = op.function(*args)
        try:
            if op.view:
                memory = self.memory_for(args[0]._array, args[0]._storage)
                self._described(args[1:], [])
                if memory.is_input:
                    self._windows[id(result._array)] = result._array, memory
            elif op is WAY_OUT:
                return self._read_out(args[0], args[1], result, site)
            else:
                self._note(op, args, result, site, list(zip(targets, versions)))
        except Refusal as refusal:
            self.refusal = refusal
        except MISHAPS as error:
            self.refusal = refusal_for(error)
        return result

    def _described(self, values: Sequence[Any], reads: list[Place]) -> list[Any]:
        described = []
        for value in values:
            if isinstance(value, Tensor):
                reads.append(value := self.place_of(value))
            elif type(value) is list or type(value) is tuple:
                value = type(value)(self._described(value, reads))
            elif isinstance(value, Watched):
                value.formula.use()
                value = value.plain
            elif type(value) is np.ndarray:
                value = value.copy(order="K")
            described.append(value)
        return described

    def _note(
        self,
        op: Op,
        args: tuple[Any, ...],
        result: Any,
        site: Site | None,
        targets: list[tuple[Tensor, int]],
    ) -> None:
        if op.name == "recall":
            self._recall(args[0], args[1], result, site)
            return
        reads: list[Place] = []
        written = [self.place_of(target) for target, _ in targets]
        if op.name == "assign" and args[2]:
            written = [self.window_on(written[0].memory, replay(args[0]._array, args[2]))]
            described = (written[0], *self._described((args[1], (), *args[3:]), reads))
            reads += written
        else:
            described = tuple(self._described(args, reads))
        made = result if type(result) is tuple else () if op.writes or result is None else (result,)
        results = tuple([part if part is None else self.new_place(part) for part in made])
        step = Step(op, described, reads, results, site, tuple(written))
        self.add(step, [arg for arg in args if type(arg) is Stream])
        for place, (target, version) in zip(written, targets):
            self._note_write(step, place, target, version)

    def add(self, step: Step, streams: Sequence[Stream] = ()) -> None:
        if self.segments[-1].effects and self._must_wait(step, streams):
            self.begin_segment()
        self.segments[-1].steps.append(step)
        self.segments[-1].has_backward |= local.state.backward_pass is not None
        if streams:
            self.streams[-1].update(dict.fromkeys(streams))
        self.count += 1
        if self.count > MOST_STEPS:
            raise Refusal(
                f"it runs over {MOST_STEPS:,} ops", "Compile the body of its loop.", step.site
            )

    def begin_segment(self) -> None:
        self.segments.append(Segment())
        self.writes.append({})
        self.streams.append({})
        self.has_updated, self.in_effects = False, set()

    def _must_wait(self, step: Step, streams: Sequence[Stream]) -> bool:
        """Whether `step` cannot go before the effects that came before it."""
        if any(place.memory in self.in_effects for place in step.written):
            return True
        inputs = [place.memory for place in (*step.reads, *step.written) if place.memory.is_input]
        if self.has_updated and (inputs or streams):
            return True
        return not self.in_effects.isdisjoint(inputs)

    def _note_write(self, step: Step, place: Place, target: Tensor, version: int) -> None:
        memory, counted = place.memory, target._storage.version != version
        if memory.writes is None:
            memory.writes = []
        memory.writes.append((version if counted and not target._storage.owner else -1, step))
        if memory.is_input and memory.slot is not None:
            counted = counted and target._storage is self.inputs[memory.slot]._storage
            kind = write_kind(local.state) if counted else HIDDEN
            if counted and step.op.parameters[-1] == "kind" and step.args[-1] is not None:
                kind = step.args[-1]
            writes = self.writes[-1].setdefault(memory.slot, Writes(kind, user_site()))
            writes.versions += counted
            writes.size += place.layout.extent
            if writes.kind != kind:
                raise Refusal(
                    "it writes to one tensor both in and out of grad mode", MOVE_OUT, step.site
                )

    def _recall(self, tensor: Tensor, version: int, result: Tensor, site: Site | None) -> None:
        """Backward wants values that were overwritten: copy them before the first write."""
        place = self.place_of(tensor)
        writes = place.memory.writes or []
        later = next((step for then, step in reversed(writes) if then == version), None)
        if later is None or tensor._storage.owner or any(then < 0 for then, _ in writes):
            raise Refusal("backward needs values that were overwritten unseen", MOVE_OUT, site)
        later.before = [*(later.before or ()), copying(place, self.new_place(result), site)]

    def _read_out(self, tensor: Tensor, how: str, array: Array, site: Site | None) -> Any:
        if how not in ("item()", "__bool__()", "__index__()") or array.size != 1:
            raise Refusal(
                f"it reads a tensor's values through {how}",
                "Return the tensor, and do that outside.",
                site,
            )
        place, array = self.place_of(tensor), moved(array, NUMPY)
        expected = bool(array.item()) if how == "__bool__()" else array.tobytes()
        if how != "item()":
            self.add(Step(CHECK, (place, expected), [place], (), site))
            return array
        layout = layout_for(array.shape, array.strides, array.dtype)
        memory = Memory(0, layout, array.strides, place.memory.xp)
        kept = Place(memory, 0, memory.layout)
        self.add(copying(place, kept, site))
        reading = Reading(self.watch, array.item(), "`item()`", site)
        reading.place = kept
        self.readings.append((reading, self.segments[-1]))
        self.on_item()
        self.lines.note_later_lines()
        reading.expected, read = array.tobytes(), np.asarray(array).view(_Read)
        read.reading = reading
        return read

    def effect(self, action: Callable[[Any], None], updates: bool = False) -> None:
        self.segments[-1].effects.append(action)
        self.has_updated |= updates


class _Read(np.ndarray[Any, Any]):
    """The array that `item()` is about to be called on."""

    reading: Reading

    def item(self, *args: Any) -> Any:
        return self.reading.number()


def _is_dense(array: Any) -> bool:
    kind = type(array)
    return kind is np.ndarray or (hasattr(kind, "__cuda_array_interface__") and launch.enabled)


def _listed(value: Any) -> Sequence[Tensor]:
    return () if value is None else (value,) if isinstance(value, Tensor) else value
