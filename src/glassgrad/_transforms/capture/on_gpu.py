"""Replays on a GPU: a loop in Python launches a kernel for each group, and calls each other op.

CuPy's pool takes the place of the arena. The two blocks are dicts, with an array for each memory.
"""

from __future__ import annotations

import collections
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from glassgrad._core.devices import NUMPY, checks_undone_on_error, moved
from glassgrad._core.grad_mode import Mode
from glassgrad._core.layout import strided
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, share
from glassgrad._core.types import Array
from glassgrad._dispatch.namespaces import array_ops
from glassgrad._kernels import compiler
from glassgrad._kernels.gpu import launch
from glassgrad._transforms.capture.fusing import Group, device_kernel_of
from glassgrad._transforms.capture.lines import Lines
from glassgrad._transforms.capture.places import CHECK, COPY, Memory, Place, Step, layout_for
from glassgrad._transforms.capture.program import Before, Part, Program
from glassgrad._transforms.capture.recording import SCRATCH
from glassgrad._transforms.capture.refusal import MOVE_OUT, Miss, Refusal
from glassgrad._transforms.capture.tape import Tape, natural_strides, places_of
from glassgrad._transforms.capture.values import Frame

Slots: TypeAlias = list[Any]
# What a call may ask of `glassgrad.cuda`. A replay would skip the rest, such as a change of stream.
_QUESTIONS = ("is_available", "is_bf16_supported", "device_count")


class DeviceProgram(Program):
    def __init__(self, begun: Program, xp: Any, lines: Lines) -> None:
        for code, namespaces in lines.globals.items():
            module = str(next(iter(namespaces.values())).get("__name__"))
            if f"{module}.".startswith("glassgrad.cuda.") and code.co_name not in _QUESTIONS:
                raise Refusal(f"it calls cuda.{code.co_qualname}", MOVE_OUT)
        vars(self).update(vars(begun))
        self.xp, self.array_ops = xp, array_ops(xp)
        self._filled_by_calls: set[int | None] = set()

    def tapes_for(self, listed: Sequence[Sequence[Group | Step]], slots: int) -> list[Tape | None]:
        tapes: list[Tape | None] = []
        start = 0
        for instructions in listed:
            tapes.append(DeviceTape(instructions, start) if instructions else None)
            start += len(instructions)
            calls = [each for each in instructions if type(each) is Step and each.op is not COPY]
            self._filled_by_calls |= {p.memory.slot for each in calls for p in each.results if p}
        return tapes

    def block_of(self, size: int) -> Any:
        return {}

    def scratch(self, for_backward: bool = False) -> Any:
        return {}

    def allocate(self, memories: Sequence[Memory], arrays: Slots) -> None:
        for memory in memories:
            if memory.slot not in self._filled_by_calls:
                arrays[memory.slot or 0] = _empty(memory)

    def frame_for(self, tensors: list[Tensor]) -> Frame | None:
        if not launch.enabled or not compiler.can_build():
            return None
        if (frame := super().frame_for(tensors)) is None:
            return None
        kind, here = self.xp.ndarray, self.xp.cuda.Device().id
        is_here = all(each.device.id == here for each in frame.arrays if type(each) is kind)
        return frame if is_here else None

    def _may_share_memory(self, array: Array, other: Array) -> bool:
        return type(other) is type(array) and bool(self.xp.may_share_memory(array, other))

    def _try(self, part: Part, tape: Tape, frame: Frame, before: Before) -> None:
        with checks_undone_on_error():
            super()._try(part, tape, frame, before)


class DeviceTape(Tape):
    """`start` is the number of its first instruction, among all of the program's."""

    def __init__(self, instructions: Sequence[Group | Step], start: int) -> None:
        self.kernels, self.size = collections.Counter(), 0
        self._actions: list[tuple[Callable[[Slots], None], set[Memory]]] = []
        for position, each in enumerate(instructions, start):
            places = places_of(each)
            if any(place.layout.dtype != place.memory.layout.dtype for place in places):
                raise Refusal("it views a CUDA tensor as another dtype", MOVE_OUT)
            own = {p.memory for p in places if p.memory.slot is None and p.memory.block == SCRATCH}
            self._actions.append((self._action(each), {m for m in own if m.last == position}))

    def _action(self, each: Group | Step) -> Callable[[Slots], None]:
        if isinstance(each, Step):
            self.kernels[f"eager:{each.op.name}"] += 1
            return functools.partial({CHECK: _check, COPY: _copy}.get(each.op, _call), each)
        if (kernel := device_kernel_of(each.recipe)) is None:
            raise Refusal("an op has no kernel for its arguments", MOVE_OUT, each.steps[0].site)
        self.kernels["+".join([step.op.name for step in each.steps])] += 1
        return functools.partial(_launch, kernel, [*each.stored, *each.given])

    def run(self, slots: Slots) -> bool:
        scratch = slots[SCRATCH]
        with Mode(recording=False, inference=False):
            for action, dead in self._actions:
                action(slots)
                for memory in dead:
                    del scratch[memory]
        return False  # A GPU raises no floating-point flags.


def _empty(memory: Memory) -> Array:
    shape, _, dtype, extent = memory.layout
    array = memory.xp.empty(shape, dtype)
    if not math.prod(shape) or array.strides == memory.strides:
        return array
    steps = tuple([stride // dtype.itemsize for stride in memory.strides])
    return strided(memory.xp.empty((extent // dtype.itemsize,), dtype), shape, steps)


def _whole(memory: Memory, slots: Slots) -> Any:
    if memory.slot is not None:
        return slots[memory.slot]
    if (array := slots[memory.block].get(memory)) is None:
        array = slots[memory.block][memory] = _empty(memory)
    return array


def _window(place: Place, slots: Slots) -> Any:
    array, (shape, _, dtype, extent) = _whole(place.memory, slots), place.layout
    if place.is_whole:
        return array
    if not extent:
        return place.memory.xp.empty(shape, dtype)
    steps = tuple([stride // dtype.itemsize for stride in natural_strides(place.layout)])
    return strided(array, shape, steps, place.offset // dtype.itemsize)


def _launch(kernel: Callable[..., Any], arguments: list[Any], slots: Slots) -> None:
    result = kernel(*[_window(each, slots) if type(each) is Place else each for each in arguments])
    assert result is not None, "the guards and `device_kernel_of` leave it no reason to decline"


def _copy(step: Step, slots: Slots) -> None:
    (source,), target = step.args, (step.written or step.results)[0]
    assert target is not None
    _window(target, slots)[...] = _window(source, slots) if type(source) is Place else source


def _check(step: Step, slots: Slots) -> None:
    place, expected = step.args
    value = moved(_window(place, slots), NUMPY)
    if (bool(value.item()) if isinstance(expected, bool) else value.tobytes()) != expected:
        raise Miss("a value that the code looks at has changed", step.site)


def _argument(value: Any, slots: Slots) -> Any:
    if type(value) is Place:
        storage = Storage()
        storage.array = _whole(value.memory, slots)
        return share(_window(value, slots), storage)
    if type(value) is list or type(value) is tuple:
        return type(value)([_argument(part, slots) for part in value])
    return value


def _call(step: Step, slots: Slots) -> None:
    """The op's results become their memories, with no copy."""
    result = step.op.function(*_argument(step.args, slots))
    for place, tensor in zip(step.results, result if type(result) is tuple else (result,)):
        if place is None:
            continue
        memory, array = place.memory, tensor._array
        if array.shape != place.layout.shape:
            raise Miss(f"the result of {step.op.name} has another shape", step.site)
        if layout_for(array.shape, array.strides, array.dtype) != place.layout:
            array = _empty(memory)
            array[...] = tensor._array
        if memory.slot is None:
            slots[memory.block][memory] = array
        else:
            slots[memory.slot] = array
