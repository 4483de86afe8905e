"""Assembles instructions into a tape, whose memory is found in slots at each run."""

from __future__ import annotations

import array
import bisect
import collections
import functools
import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from glassgrad._core.grad_mode import Mode
from glassgrad._core.layout import broadcast_strides
from glassgrad._core.sites import Site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, share
from glassgrad._core.types import Array, Shape
from glassgrad._dispatch import launches
from glassgrad._graph.op import Op
from glassgrad._kernels.builder import exact_products, walk
from glassgrad._kernels.builder import tape as native
from glassgrad._kernels.builder.objects import HEAD, MOST_DIMS
from glassgrad._kernels.kernel import Kernel
from glassgrad._transforms.capture.fusing import Group, description_of
from glassgrad._transforms.capture.places import CHECK, PRODUCT, Layout, Memory, Place, Step
from glassgrad._transforms.capture.products import code_for
from glassgrad._transforms.capture.refusal import MOVE_OUT, Miss, Refusal

_RUN = Kernel("tape", "run")
_ALL_LANES = 16
# Up to this many elements, a plain loop is done before the walk has been planned.
_FEW = 96
# The elements that are worth a thread. Between a tape's instructions, threads are still awake.
_GRAIN = 8192


def places_of(instruction: Group | Step) -> list[Place]:
    if isinstance(instruction, Group):
        return [*instruction.stored, *[each for each in instruction.given if type(each) is Place]]
    return [*instruction.reads, *instruction.written, *filter(None, instruction.results)]


def _targets_of(instruction: Group | Step) -> Sequence[Place]:
    if isinstance(instruction, Group):
        return instruction.stored
    return [*instruction.written, *filter(None, instruction.results)]


@functools.lru_cache(4096)
def _dims(shape: Shape, layouts: tuple[Layout, ...]) -> list[tuple[int, list[int]]]:
    """At least two dimensions, innermost first, each with the stride of every array."""
    strides = [broadcast_strides(each.shape, each.strides, shape) for each in layouts]
    dims: list[tuple[int, list[int]]] = []
    for dim in sorted((d for d, n in enumerate(shape) if n > 1), key=strides[0].__getitem__):
        steps = [each[dim] for each in strides]
        if dims and steps == [dims[-1][0] * step for step in dims[-1][1]]:
            dims[-1] = dims[-1][0] * shape[dim], dims[-1][1]
        else:
            dims.append((shape[dim], steps))
    sizes = [each.dtype.itemsize for each in layouts]
    is_dense = dims and all(step in (0, size) for step, size in zip(dims[0][1], sizes))
    if not dims or (not is_dense and len(dims) == 1 and dims[0][0] <= _FEW):
        dims.insert(0, (1, sizes))
    return dims + [(1, [0] * len(layouts))] * (len(dims) < 2)


class Tape:
    def __init__(self, instructions: Sequence[Group | Step], slots: int) -> None:
        self._code = array.array("q", [0] * native.FIRST)
        # For each slot, pairs of a word to set and an offset. A word of the code is negative.
        self._moves = [array.array("q") for _ in range(slots)]
        self._heads: list[int] = []
        self._held: dict[Any, Any] = {}
        self._tensors: dict[Place, Tensor] = {}
        # Until a run points them elsewhere, arrays lie on memory that is never touched.
        extents = [
            place.layout.extent
            for each in instructions
            if isinstance(each, Step) and each.op is not PRODUCT
            for place in places_of(each)
        ]
        self._nowhere = np.empty(max(extents, default=0) + 16, np.uint8)
        self._stops: list[tuple[int, str, Site | None]] = []
        self.kernels: collections.Counter[str] = collections.Counter()
        # The slots that it writes to, and the line of its last op.
        self.written = {
            place.memory.slot
            for each in instructions
            for place in _targets_of(each)
            if place.memory.slot
        }
        last = instructions[-1]
        self.last_site = (last.steps[-1] if isinstance(last, Group) else last).site
        for instruction in instructions:
            start = len(self._code)
            self._code.extend((0, 0))
            if isinstance(instruction, Group):
                function = self._group(instruction)
            elif instruction.op is PRODUCT:
                function = self._product(instruction)
            else:
                self._stops.append((start, instruction.op.name, instruction.site))
                function = (self._check if instruction.op is CHECK else self._call)(instruction)
            self._code[start], self._code[start + 1] = function, len(self._code) - start
        code = np.frombuffer(self._code, np.int64)
        code[self._heads] = code.ctypes.data
        moves = np.concatenate([np.array(each, np.int64) for each in self._moves])
        moves[::2] = np.where(moves[::2] < 0, code.ctypes.data - 8 * moves[::2], moves[::2])
        bounds = np.cumsum([0, *[len(each) // 2 for each in self._moves]])
        self._arguments = code, moves, bounds, np.zeros(slots, np.int64)
        self.size = code.nbytes + moves.nbytes
        del self._moves, self._heads

    def run(self, slots: list[Array | None]) -> bool:
        """Return whether a NaN or an infinity may have been made."""
        state, code = local.state, self._code
        state.invalid, overflow = False, state.last_overflow
        if _RUN.on_arrays(*self._arguments, slots) is None:
            raise Miss("native code is switched off")
        flagged, state.invalid = state.invalid or state.last_overflow is not overflow, False
        if code[native.STOPPED_AT]:
            position = bisect.bisect_left(self._stops, code[native.STOPPED_AT], key=lambda s: s[0])
            _, name, site = self._stops[position]
            raise Miss(
                "a value that the code looks at has changed"
                if name == "check"
                else f"the result of {name} has another shape",
                site,
            )
        return flagged or bool(code[native.FLAGS])

    def _move(self, word: int, place: Place) -> None:
        memory: Memory = place.memory
        if memory.slot is None:
            self._moves[memory.block].extend((word, memory.offset + place.offset))
        else:
            self._moves[memory.slot].extend((word, place.offset))

    def _pointer(self, place: Place) -> None:
        self._move(-len(self._code), place)
        self._code.append(0)

    def _words(self, words: Sequence[int]) -> int:
        """The address of constants."""
        if (found := self._held.get(key := tuple(words))) is None:
            listed = array.array("q", key)
            found = self._held[key] = listed.buffer_info()[0], listed
        return int(found[0])

    def _group(self, group: Group) -> int:
        places, code = places_of(group), self._code
        layouts = tuple([place.layout for place in places])
        dims = _dims(group.shape, layouts)
        (width, steps), (rows, strides) = dims[:2]
        in_place = not set(group.stored).isdisjoint(places[len(group.stored) :])
        words = self._words([0] * len(group.stored) + [_word(each) for each in group.given])
        self.kernels["+".join([step.op.name for step in group.steps])] += 1
        try:
            if len(dims) == 2 and all(
                step in (0, each.dtype.itemsize) for step, each in zip(steps, layouts)
            ):
                # The last vector of a row overlaps the one before, which an update cannot have.
                lanes = width & -width if in_place else 1 << (width.bit_length() - 1)
                if (
                    lanes >= _ALL_LANES
                    or (width * rows <= _FEW * lanes and width < 4 * _ALL_LANES)
                    or not in_place
                    and lanes >= 4
                ):
                    about = description_of(group.recipe, min(lanes, _ALL_LANES))
                    if width * rows < 2 * min(about[walk.GRAIN], _GRAIN):
                        code.extend((rows, width, words))
                        for place, stride, step in zip(places, strides, steps):
                            self._pointer(place)
                            code.extend((stride, step))
                        return about[walk.KERNEL]
            described = list(description_of(group.recipe, _ALL_LANES))
        except NotImplementedError:
            raise Refusal(
                "an op has no kernel for its arguments", MOVE_OUT, group.steps[0].site
            ) from None
        if len(dims) > MOST_DIMS:
            raise Refusal(f"it has tensors of over {MOST_DIMS} dimensions", MOVE_OUT)
        described[walk.IN_PLACE] = in_place
        described[walk.GRAIN] = min(described[walk.GRAIN], _GRAIN)
        table = [
            word
            for size, each in dims
            for word in (size, *each, *[0] * (walk.MOST_ARRAYS - len(each)))
        ]
        code.extend(
            (
                self._words(described),
                words,
                self._words(table),
                self._words(range(len(dims))),
                len(dims),
            )
        )
        for place in places:
            self._pointer(place)
        return native.walking.address

    def _product(self, step: Step) -> int:
        for place in (*step.written, *step.args):
            self._pointer(place or step.written[0])
        self.kernels["product"] += 1
        return exact_products.address_of(code_for(step))

    def _check(self, step: Step) -> int:
        place, expected = step.args
        dtype = place.layout.dtype
        if dtype.itemsize > 8 or dtype.kind == "c":
            raise Refusal("it looks at a complex value", MOVE_OUT, step.site)
        self._pointer(place)
        if isinstance(expected, bool):  # A float's sign alone does not make it true.
            mask = (1 << (8 * dtype.itemsize - 1)) - 1 if dtype.kind in "fV" else -1
            self._code.extend((dtype.itemsize, 0, mask, expected))
        else:
            self._code.extend(
                (dtype.itemsize, *struct.unpack("q", expected.ljust(8, b"\0")), -1, 0)
            )
        return native.checking.address

    def _tensor(self, place: Place) -> Tensor:
        if (tensor := self._tensors.get(place)) is None:
            shape, strides, dtype, _ = place.layout
            is_whole = place.is_whole and place.memory.slot is None
            window = np.ndarray(
                shape,
                dtype,
                self._nowhere,
                0,
                place.memory.strides if is_whole else natural_strides(place.layout),
            )
            storage = Storage()
            storage.array = window
            tensor = self._tensors[place] = share(window, storage)
            self._move(id(window) + HEAD, place)
        return tensor

    def _argument(self, value: Any) -> Any:
        if type(value) is Place:
            return self._tensor(value)
        return type(value)(map(self._argument, value)) if type(value) in (list, tuple) else value

    def _call(self, step: Step) -> int:
        op, args = step.op, self._argument(step.args)
        results = [0 if place is None else id(self._tensor(place)._array) for place in step.results]
        is_launched = bool(step.results and op.tensors)
        if is_launched:
            launches.load(op)
        launch, fallback = op.launch if is_launched else None, _eagerly(op)
        self._held[id(args)] = args, launch
        offers = len(results) if op.kernel is not None else 0
        self._code.extend((id(launch) if launch else 0, id(fallback), offers))
        self._heads.append(len(self._code))
        self._code.extend((0, len(args), len(results), *map(id, args), *results))
        self.kernels[op.name if op.kernel is not None and is_launched else f"numpy:{op.name}"] += 1
        return native.calling.address


def natural_strides(layout: Layout) -> Shape:
    """Its strides, with those of dimensions of size 1 as NumPy would give them."""
    strides, inner = list(layout.strides), layout.dtype.itemsize
    for dim in reversed(range(len(strides))):
        strides[dim] = strides[dim] if layout.shape[dim] > 1 else inner
        inner = strides[dim] * max(layout.shape[dim], 1)
    return tuple(strides) if math.prod(layout.shape) else (0,) * len(strides)


def _word(value: Any) -> int:
    if type(value) is float:
        return int(struct.unpack("q", struct.pack("d", value))[0])
    return value if type(value) is int else 0


@functools.cache
def _eagerly(op: Op) -> Any:
    def call(*args: Any) -> Any:
        with Mode(recording=False, inference=False):
            result = op.function(*args)
        if type(result) is tuple:
            return tuple([part if part is None else part._array for part in result])
        return result._array if isinstance(result, Tensor) else True

    return call
