"""Records the op stream, and replays it with none of the program that made it."""

import itertools
import weakref
from typing import NamedTuple

import glassgrad as gg
from glassgrad._dispatch.interceptors import watching
from glassgrad._dispatch.outside import WAY_OUT
from glassgrad._graph.memory import memory_of, placed_on, whole_memory


class Place(NamedTuple):
    """A tensor, as a window on a numbered block of memory."""

    memory: int
    dtype: gg.dtype
    shape: tuple
    strides: tuple
    offset: int


def _each(function, value, kind):
    if isinstance(value, kind):
        return function(value)
    if type(value) in (list, tuple):
        return type(value)(_each(function, part, kind) for part in value)
    return value


class Recording:
    """Every tensor that an op reads must be one of `outside`, or come from an earlier op."""

    def __init__(self, outside):
        self.outside, self.calls, self.ways_out = list(outside), [], []
        self._numbers, self._counter = weakref.WeakKeyDictionary(), itertools.count()
        self._outside = [self._made(tensor).memory for tensor in self.outside]

    def record(self, program):
        with watching("interceptors", self):
            self.result = _each(self._place, program(), gg.Tensor)
        return self

    def _place(self, tensor):
        assert memory_of(tensor) in self._numbers, f"no op made this {list(tensor.shape)} tensor"
        number = self._numbers[memory_of(tensor)]
        return Place(number, tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset())

    def _made(self, tensor):
        self._numbers.setdefault(memory_of(tensor), next(self._counter))
        return self._place(tensor)

    def __call__(self, op, args):
        places = _each(self._place, args, gg.Tensor)
        version = args[0]._storage.version if op.writes and op.written[0] not in op.sequences else 0
        result = op.function(*args)
        if op is WAY_OUT:
            self.ways_out.append(args[1])
        else:
            self.calls.append((op, places, _each(self._made, result, gg.Tensor), version))
        return result

    @property
    def names(self):
        return [op.name for op, *_ in self.calls]

    def replay(self):
        """Run the ops again, on whatever the outside tensors hold now."""
        memories = dict(zip(self._outside, self.outside))
        recalled = {(args[0].memory, args[1]) for op, args, *_ in self.calls if op.name == "recall"}
        past = {}

        def tensor_at(place, memory=None):
            flat = whole_memory(memories[place.memory] if memory is None else memory, place.dtype)
            return placed_on(flat, tuple(place.shape), place.strides, place.offset)

        with gg.no_grad():
            for op, args, places, version in self.calls:
                if (
                    op.writes
                    and isinstance(args[0], Place)
                    and (args[0].memory, version) in recalled
                ):
                    whole = whole_memory(memories[args[0].memory], args[0].dtype)
                    past[args[0].memory, version] = whole.clone()
                if op.name == "recall":
                    result = tensor_at(args[0], past[args[0].memory, args[1]]).clone()
                else:
                    result = op.function(*_each(tensor_at, args, Place))
                several = isinstance(result, tuple)
                for place, tensor in zip(places, result) if several else [(places, result)]:
                    if place is not None:
                        memories.setdefault(place.memory, tensor)
        return _each(tensor_at, self.result, Place)
