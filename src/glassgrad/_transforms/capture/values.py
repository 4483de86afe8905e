"""Python values that a call returns, stores or passes on, and how a replay makes them again."""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from glassgrad._core import devices, dtypes
from glassgrad._core.size import Size
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, share, wrap
from glassgrad._core.types import Array
from glassgrad._graph.journal import Window
from glassgrad._graph.node import AccumulateGrad
from glassgrad._graph.views import edge_of
from glassgrad._transforms.capture.guards import PLAIN
from glassgrad._transforms.capture.kinds import is_plain_python
from glassgrad._transforms.capture.numbers import Reading, Watched
from glassgrad._transforms.capture.places import Place
from glassgrad._transforms.capture.recording import Recording
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal
from glassgrad._transforms.capture.signature import rebuilt

_CONSTANT = (*PLAIN, Size, dtypes.dtype, devices.device, type, np.generic)
_DEEPEST = 32


class Frame:
    """One replay: an array for each slot, and the tensors of those that have any yet."""

    __slots__ = ("arrays", "is_flagged", "made", "tensors")

    def __init__(self, arrays: list[Any], tensors: list[Any]) -> None:
        self.arrays, self.tensors = arrays, tensors
        self.made: dict[Any, Any] = {}
        self.is_flagged = False  # whether it may have made a NaN

    def whole(self, slot: int) -> Tensor:
        tensor: Tensor = self.tensors[slot]
        if tensor is None:
            tensor = self.tensors[slot] = wrap(self.arrays[slot])
        return tensor


Maker: TypeAlias = Callable[[Frame], Any]


def window_of(place: Place, array: Array, storage: Storage) -> Array:
    """The elements of `place`, where `array` is its memory."""
    if place.is_whole:
        return array
    shape, strides, dtype, _ = place.layout
    offset = storage.byte_offset(array) + place.offset
    return Window(shape, strides, offset, dtype, dtype.itemsize).on(storage.flat())


def parts_of(value: Any) -> Iterator[Any]:
    if isinstance(value, dict):
        yield from value.values()
    elif isinstance(value, (list, tuple)):
        yield from value
    if not isinstance(value, (Tensor, *_CONSTANT)):
        yield from getattr(value, "__dict__", {}).values()


def tensors_in(values: Any, known: dict[int, Any]) -> list[Tensor]:
    """The tensors among some values and in the new objects among them, each once, in order."""
    found, seen = [], set(known)

    def visit(value: Any) -> None:
        if id(value) not in seen and not isinstance(value, Watched):
            seen.add(id(value))
            if isinstance(value, Tensor):
                found.append(value)
            for part in parts_of(value):
                visit(part)

    for value in values:
        visit(value)
    return found


class Makers:
    """`known` has the objects that are there before the call, and stay the same."""

    def __init__(self, recording: Recording, known: dict[int, Any], given: tuple[Any, ...]) -> None:
        self.recording, self.known = recording, known
        self._given = {id(each) for each in given if not isinstance(each, tuple)}
        self._makers: dict[int, tuple[Any, Maker]] = {}
        self._whole: set[int] = set()

    def of(self, value: Any, depth: int = 0) -> Maker:
        if isinstance(value, Watched):
            return value.formula.maker(self._item)
        if (slot := self.recording.slot_of.get(id(value))) is not None:
            return lambda frame: frame.tensors[slot]
        if isinstance(value, _CONSTANT) or id(value) in self.known:
            return lambda frame: value
        if id(value) not in self._makers:
            if depth > _DEEPEST:
                raise Refusal("it returns or stores objects that refer to themselves", MOVE_OUT)
            make = (
                self._tensor(value) if isinstance(value, Tensor) else self._object(value, depth + 1)
            )
            self._makers[id(value)] = value, _once(make, len(self._makers))
        return self._makers[id(value)][1]

    def _item(self, reading: Reading) -> Maker:
        slot = self.recording.slot_for(reading.place.memory)
        if self.recording.xp is devices.NUMPY:
            return lambda frame: frame.arrays[slot].item()

        def download(frame: Frame) -> Any:
            frame.arrays[slot] = devices.moved(frame.arrays[slot], devices.NUMPY)  # once
            return frame.arrays[slot].item()

        return download

    def _tensor(self, tensor: Tensor) -> Maker:
        place, edge = self.recording.place_of(tensor), edge_of(tensor)
        if type(tensor) is not Tensor or vars(tensor) or type(edge) is AccumulateGrad:
            cause = "it returns or stores a new leaf, or a tensor with a subclass or attributes"
            raise Refusal(cause, MOVE_OUT)
        if edge is not None and edge._hooks is not None:
            raise Refusal("it returns or stores a tensor with a hook or `retain_grad()`", MOVE_OUT)
        if place.memory.is_input and edge is not None:
            raise Refusal("it returns or stores a view of an input that requires grad", MOVE_OUT)
        slot = self.recording.slot_for(place.memory)
        self.recording.in_effects.add(place.memory)
        if place.is_whole and not place.memory.is_input and slot not in self._whole:
            self._whole.add(slot)
            return lambda frame: frame.whole(slot)

        def make(frame: Frame) -> Tensor:
            whole = frame.whole(slot)
            return share(window_of(place, whole._array, whole._storage), whole._storage)

        return make

    def _object(self, value: Any, depth: int) -> Maker:
        kind = type(value)
        if id(value) in self._given:  # A replay would make a copy.
            cause = f"it returns or stores the {kind.__name__} that it is given"
            raise Refusal(cause, "Take the tensors out of it.")
        has_slots = any(vars(base).get("__slots__") for base in kind.__mro__)
        is_odd = isinstance(value, (set, frozenset, collections.deque, collections.defaultdict))
        if has_slots or is_odd or not is_plain_python(kind):
            raise Refusal(f"it returns, stores or passes on a new {kind.__name__}", MOVE_OUT)
        keys = list(value) if isinstance(value, dict) else []
        names = list(getattr(value, "__dict__", ()))
        if not all(isinstance(key, _CONSTANT) and not isinstance(key, Watched) for key in keys):
            raise Refusal("it returns or stores a dict whose keys are objects", MOVE_OUT)
        makers = [self.of(part, depth) for part in parts_of(value)]
        count = len(makers) - len(names)
        if kind is list or (issubclass(kind, tuple) and not names):
            return lambda frame: rebuilt(kind, [make(frame) for make in makers])
        base: Any = next(
            b for b in (collections.OrderedDict, dict, list, tuple, object) if issubclass(kind, b)
        )

        def make(frame: Frame) -> Any:
            parts = [each(frame) for each in makers]
            made = tuple.__new__(kind, parts[:count]) if base is tuple else base.__new__(kind)
            for key, part in zip(keys, parts):
                base.__setitem__(made, key, part)
            if base is list:
                list.extend(made, parts[:count])
            if names:
                vars(made).update(zip(names, parts[count:]))
            return made

        return make


def _once(make: Maker, number: int) -> Maker:
    def remembered(frame: Frame) -> Any:
        if (made := frame.made.get(number)) is None:
            made = frame.made[number] = make(frame)
        return made

    return remembered


def unwatched(value: Any, known: dict[int, Any]) -> Any:
    """`value`, with plain numbers for watched ones. Mutable objects are changed in place."""
    seen: dict[int, Any] = {}
    waiting: list[Any] = []

    def plain(part: Any, depth: int = 0) -> Any:
        if isinstance(part, Watched):
            return part.plain
        if id(part) in known or isinstance(part, (Tensor, *_CONSTANT)):
            return part
        if isinstance(part, tuple) and depth < _DEEPEST:
            items = [plain(item, depth + 1) for item in part]
            return part if all(map(operator.is_, items, part)) else rebuilt(type(part), items)
        if id(part) not in seen:
            seen[id(part)] = part
            waiting.extend((part, getattr(part, "__dict__", None)))
        return part

    result = plain(value)
    while waiting:  # Recursion would fail on a long chain of objects.
        if isinstance(holder := waiting.pop(), (list, dict)):
            entries = holder.items() if isinstance(holder, dict) else enumerate(holder)
            for key, part in list(entries):
                if (replaced := plain(part)) is not part:
                    holder[key] = replaced
    return result
