"""One captured call: whether it serves another, and its replay."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from glassgrad._core.errors import NanGradientWarning, warn_at_user
from glassgrad._core.interrupts import is_from_signal
from glassgrad._core.sites import quote
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._graph.journal import log_write
from glassgrad._graph.memory import memory_of
from glassgrad._graph.nans import has_infinity, has_nan
from glassgrad._kernels import buffers, copies
from glassgrad._kernels.random import Stream
from glassgrad._transforms.capture.effects import form_of
from glassgrad._transforms.capture.fusing import Group
from glassgrad._transforms.capture.guards import Snapshot
from glassgrad._transforms.capture.places import Memory, Step
from glassgrad._transforms.capture.recording import FIRST_SLOT, KEPT, SCRATCH, Writes
from glassgrad._transforms.capture.refusal import Miss
from glassgrad._transforms.capture.signature import describe, sharing
from glassgrad._transforms.capture.tape import Tape
from glassgrad._transforms.capture.values import Frame, Maker

# Working memory of up to this size is kept between replays, and more comes from the pool.
_MOST_KEPT_SCRATCH = 1 << 20


@dataclass
class Part:
    """A tape, and the Python that follows it."""

    tape: Tape | None
    effects: list[Callable[[Frame], None]]
    writes: dict[int, Writes]
    streams: list[Stream]
    has_backward: bool
    # Whether nothing has changed before it, so that an eager call can still take over.
    can_miss: bool = False


class Before:
    """What a replay overwrote."""

    values: Mapping[int, Array] = MappingProxyType({})
    streams: Sequence[tuple[Stream, Any]] = ()
    # Where the streams ended, if other threads could have drawn from them meanwhile.
    ends: Sequence[tuple[Stream, Any]] = ()


class Program:
    """Its slots: the tape's two blocks, the tensors that vary, those that do not, and the rest."""

    snapshot: Snapshot
    varying_key: list[Any]
    shared: list[int] | None
    parts: list[Part]
    escaped: list[Memory]
    gradients: list[int]
    grads_read: dict[int, Any]
    promoted: list[int]
    make_result: Maker
    # It gives the outputs their history, if they have any.
    attach: Callable[[Frame, Before, Any], None] | None = None
    backward: Any = None
    tapes: list[Tape]
    others: list[Any]
    scratch_size = kept_size = ops = 0
    # It fills in the numbers that vary, and tells whether the program serves those.
    bind: Callable[[Frame, tuple[Any, ...], dict[str, Any]], bool] | None = None
    hits = misses = idle = 0
    is_retired = False
    array_ops = HOST_OPS

    def __init__(self, fixed: list[Tensor]) -> None:
        self.fixed = fixed
        self.known = {
            id(part): -1 - position
            for position, part in enumerate(p for t in fixed for p in (t, t._array, t._edge))
            if part is not None
        }
        self.unhooked: list[int] = []
        self.written: list[int] = []

    def prepare(self, slots: int, varying: int) -> None:
        self.varying = varying
        rest = [None] * (slots - FIRST_SLOT - varying - len(self.fixed))
        self._tensors = [*self.fixed, *rest]
        self._arrays = [*[tensor._array for tensor in self.fixed], *rest]
        self._scratch: dict[bool, Array] = {}

    def tapes_for(self, listed: Sequence[Sequence[Group | Step]], slots: int) -> list[Tape | None]:
        return [Tape(each, slots) if each else None for each in listed]

    def block_of(self, size: int) -> Array:
        """Bytes that start on a cache line."""
        return buffers.empty((max(size, buffers.SMALLEST),), np.uint8)

    def allocate(self, memories: Sequence[Memory], arrays: list[Any]) -> None:
        for memory in memories:
            if memory.fresh is None:
                memory.fresh = _allocator(memory)
            arrays[memory.slot or 0] = memory.fresh()

    def scratch(self, for_backward: bool = False) -> Array:
        """One thread may replay while another runs the backward, so each has its own."""
        if (block := self._scratch.get(for_backward)) is None:
            block = self.block_of(self.scratch_size)
            if self.scratch_size <= _MOST_KEPT_SCRATCH:
                self._scratch[for_backward] = block
        return block

    def frame_for(self, tensors: list[Tensor]) -> Frame | None:
        """The start of a replay with these tensors as arguments, if it would serve."""
        snapshot = self.snapshot
        if not snapshot.holds():
            return None
        if snapshot.varying:
            key: list[Any] = []
            tensors = [*tensors]
            for cell in snapshot.varying:
                cell.before = cell.read()
            describe([cell.before for cell in snapshot.varying if cell.is_read], key, tensors, [])
            if key != self.varying_key:
                return None
        if sharing(tensors, self.known) != self.shared:
            return None
        if snapshot.has_dynamic_names and any(map(vars, tensors)):
            return None
        inputs: list[Any] = [None, None, *tensors, *self._tensors]
        for slot in self.unhooked:
            if inputs[slot]._edge is not None and inputs[slot]._edge._hooks is not None:
                return None
        for slot, form in self.grads_read.items():
            if form_of(inputs[slot]._grad) != form:
                return None
        if self.written and not self._can_write(inputs):
            return None
        return Frame([None, None, *[tensor._array for tensor in tensors], *self._arrays], inputs)

    def _can_write(self, inputs: list[Any]) -> bool:
        """The tape takes the tensors that vary to be apart from all that it writes."""
        varying = range(FIRST_SLOT, FIRST_SLOT + self.varying)
        for slot in self.written:
            array = inputs[slot]._array
            others = (
                range(FIRST_SLOT, varying.stop + len(self.fixed)) if slot in varying else varying
            )
            if not getattr(array.flags, "writeable", True) or any(
                self._may_share_memory(array, inputs[other]._array)
                for other in others
                if inputs[other]._array is not array
            ):
                return False
        return True

    def _may_share_memory(self, array: Array, other: Array) -> bool:
        return type(other) is np.ndarray and np.may_share_memory(array, other)

    def replay(self, frame: Frame, call: Any) -> Any:
        arrays, before = frame.arrays, Before()
        arrays[SCRATCH] = self.scratch()
        if self.kept_size:
            arrays[KEPT] = self.block_of(self.kept_size)
        self.allocate(self.escaped, arrays)
        promoted = self.promoted
        for part in self.parts:
            if part.tape is not None and part.can_miss:
                self._try(part, part.tape, frame, before)
            elif part.tape is not None:
                self._run(part, part.tape, frame)
            if promoted and (part.tape is not None or not part.can_miss):
                for slot in promoted:
                    frame.tensors[slot].requires_grad_()
                promoted = []
            for effect in part.effects:
                effect(frame)
        arrays[SCRATCH] = None
        if self.attach is not None:
            self.attach(frame, before, call)
        self.hits += 1
        return self.make_result(frame)

    def _try(self, part: Part, tape: Tape, frame: Frame, before: Before) -> None:
        """Run a tape, and undo it if it meets anything that an eager call must explain."""
        arrays = frame.arrays
        if part.writes or part.streams:
            before.values = {slot: arrays[slot].copy(order="K") for slot in part.writes}
            before.streams = [(stream, stream.state.copy()) for stream in part.streams]
        try:
            frame.is_flagged = tape.run(arrays)
            if part.streams and threading.active_count() > 1:
                before.ends = [(stream, stream.state.copy()) for stream in part.streams]
            if frame.is_flagged and part.has_backward and self._has_gone_wrong(tape, arrays):
                raise Miss("a NaN or an infinity was made")
            for slot, writes in part.writes.items():
                _announce_late(frame.tensors[slot], writes, before.values[slot])
        except BaseException as error:
            for slot, old in before.values.items():
                copies.copy_into(arrays[slot], old)
            for stream, state in before.streams:
                stream.go_back(state)
            if isinstance(error, Miss) or not isinstance(error, Exception) or is_from_signal(error):
                raise
            raise Miss(f"it raised {type(error).__name__}") from None

    def _run(self, part: Part, tape: Tape, frame: Frame) -> None:
        for slot, writes in part.writes.items():
            _announce(frame.tensors[slot], writes)
        if tape.run(frame.arrays) and part.has_backward:
            if has_nan([frame.arrays[slot] for slot in self.gradients if slot in tape.written]):
                self.is_retired = True
                warn_at_user(
                    "A NaN reached a gradient in a compiled function, after it had updated its "
                    f"weights.\n  in the backward that ends at {quote(tape.last_site)}\n"
                    "The next call runs eagerly, and names the op that it is born in.",
                    NanGradientWarning,
                )

    def _has_gone_wrong(self, tape: Tape, arrays: list[Any]) -> bool:
        gradients = [arrays[slot] for slot in self.gradients if slot in tape.written]
        return has_nan([arrays[slot] for slot in tape.written]) or has_infinity(gradients)


def _allocator(memory: Memory) -> Callable[[], Array]:
    (shape, _, dtype, extent), strides = memory.layout, memory.strides
    if extent > math.prod(shape) * dtype.itemsize:  # It has gaps.
        return lambda: np.ndarray(shape, dtype, np.empty(extent, np.uint8), 0, strides)
    if extent < buffers.SMALLEST_RESULT:
        return functools.partial[Array](np.ndarray, shape, dtype, None, 0, strides)
    return functools.partial(buffers.empty, shape, dtype, strides)


def _announce_late(tensor: Tensor, writes: Writes, old: Array) -> None:
    """The journal must see the old values, and must hear of no write that a miss undoes."""
    array, storage = tensor._array, memory_of(tensor)
    if storage.journal or storage.needs_opening or storage.awaiting_update or storage.for_aliases:
        new = array.copy(order="K")
        copies.copy_into(array, old)
        _announce(tensor, writes)
        copies.copy_into(array, new)
    else:
        _announce(tensor, writes)


def _announce(tensor: Tensor, writes: Writes) -> None:
    log_write(tensor._storage, tensor._array, ..., writes.kind, writes.site)
    tensor._storage.version += max(writes.versions - 1, 0)
