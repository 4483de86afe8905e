"""The Python numbers of a call that need not be the same in a replay.

They are what `item()` gives, an optimizer's rates, and the arguments and variables that have been
seen to change, such as an annealed weight or a counter.
"""

from __future__ import annotations

import collections
import contextlib
import gc
import sys
import types
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

import numpy as np

from glassgrad._core.attributes import attributes_of
from glassgrad._core.sites import user_site
from glassgrad._core.tensor import Tensor, wrap
from glassgrad._graph.op import OPS, Op
from glassgrad._transforms.capture.guards import PLAIN, Cell, Snapshot
from glassgrad._transforms.capture.lines import PUBLIC, Lines, origin_of
from glassgrad._transforms.capture.looks import Looks
from glassgrad._transforms.capture.numbers import Formula, Reading, Watched
from glassgrad._transforms.capture.places import CHECK, Step
from glassgrad._transforms.capture.recording import Recording
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal
from glassgrad._transforms.capture.values import Frame, Makers

_TAKE_TENSORS = "mul add sub true_divide subtract_from mul_ add_ sub_ true_divide_".split()
_MOST_ON_TAPE, _LARGEST = 64, 3e38
# Given a frame and the arguments, it fills in the numbers, and tells whether the program serves.
Binder: TypeAlias = Callable[[Frame, tuple[Any, ...], dict[str, Any]], bool]


class Numbers:
    def __init__(
        self, snapshot: Snapshot, expected: Lines, recording: Recording, makers: Makers
    ) -> None:
        self.snapshot, self.recording, self.makers = snapshot, recording, makers
        self.watch, self.looks = recording.watch, Looks(snapshot, recording.lines)
        self.watch.is_on = not any(
            ("GLOBAL", "type") in own and origin_of(code.co_filename) != PUBLIC
            for code, own in expected.names().by_code.items()
        )
        self.arguments: dict[int | str, Reading] = {}
        self.cells: dict[Cell, Reading] = {}
        self.rates: list[Reading] = []
        # What has been put in cells for the call, and the cells whose stores an update has seen.
        self.placed: dict[Cell, Any] = {}
        self.flushed: dict[Cell, Any] = {}
        self.stored: list[Cell] = []
        self.on_tape: dict[tuple[Formula, Any], Tensor] = {}
        recording.on_item, recording.with_tensors = self._start, self._with_tensors

    def _start(self) -> None:
        self.recording.lines.on_entry = self.looks.on_entry
        self.looks.hold(sys._getframe())

    def watched_arguments(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], changing: Collection[int | str]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        def watched(at: int | str, value: Any) -> Any:
            if at not in changing or type(value) not in (int, float):
                return value
            name = f"its argument `{at}`" if type(at) is str else "one of its arguments"
            self.arguments[at] = Reading(self.watch, value, name, None, is_given=True)
            self.recording.lines.on_entry = self.looks.on_entry
            return self.arguments[at].number()

        given = tuple([watched(at, value) for at, value in enumerate(args)])
        return given, {name: watched(name, value) for name, value in kwargs.items()}

    @contextlib.contextmanager
    def in_cells(self, cells: list[Cell]) -> Iterator[None]:
        """Watch the numbers in these cells for a block."""
        try:
            for cell in cells:
                reading = Reading(self.watch, cell.value, f"`{cell.name}`", cell.site, True)
                self.cells[cell] = reading
                self.looks.names |= self.looks.names_for(cell)
                self.recording.lines.on_entry = self.looks.on_entry
                self._place(cell, reading)
            yield
        finally:
            self.stored = [
                cell
                for cell in dict.fromkeys([*self.placed, *self.flushed])
                if cell.read() is not self._expected_in(cell)
            ]
            for cell in self.placed:
                if cell not in self.stored and isinstance(number := cell.read(), Watched):
                    cell.write(number.plain)

    def _place(self, cell: Cell, reading: Reading) -> None:
        self.flushed.pop(cell, None)
        self.placed[cell] = reading.number()
        cell.write(self.placed[cell])

    def _expected_in(self, cell: Cell) -> Any:
        return self.flushed.get(cell, self.placed.get(cell, cell.value))

    @contextlib.contextmanager
    def updating(self) -> Iterator[None]:
        """Around a step, which must see the numbers stored so far, and may change the rates."""
        recording, snapshot = self.recording, self.snapshot
        stores = {
            cell: value
            for cell in (*snapshot.cells, *snapshot.varying)
            if (value := cell.read()) is not self._expected_in(cell)
            and (type(value) in PLAIN or isinstance(value, Watched))
            and not isinstance(cell.holder, Tensor)
        }
        if stores:
            makers = [(cell, self.makers.of(value)) for cell, value in stores.items()]

            def store(frame: Frame) -> None:
                for cell, make in makers:
                    cell.write(make(frame))

            recording.effect(store)
            self.flushed |= stores
        held = {c: n for c in (*self.placed, *self.flushed) if isinstance(n := c.read(), Watched)}
        for cell, number in held.items():
            cell.write(number.plain)
        yield
        for cell, number in held.items():
            value = cell.read()
            if cell in self.cells and (value is not number.plain or cell.key == "lr"):
                self._place(cell, self._read_later(cell.name, value, cell.read))
            elif value is number.plain:
                cell.write(number)

    def _read_later(self, name: str, value: Any, read: Callable[[], Any]) -> Reading:
        reading = Reading(self.watch, value, f"`{name}`", user_site())
        self.rates.append(reading)
        self.recording.effect(lambda frame: frame.made.__setitem__(reading, read()))
        self.recording.lines.note_later_lines()
        return reading

    def last_rates(self, read: Callable[[], list[Any]], rates: list[Any]) -> list[Any]:
        """What `get_last_lr` gives."""
        if not all(type(rate) in (int, float) for rate in rates):
            raise Refusal("it calls `get_last_lr` with rates that are not Python's", MOVE_OUT)
        self._start()
        readers = [lambda at=at: read()[at] for at in range(len(rates))]
        return [self._read_later("get_last_lr()", *each).number() for each in zip(rates, readers)]

    def _with_tensors(self, op: Op, args: tuple[Any, ...]) -> tuple[Op, tuple[Any, ...]]:
        """The same call with a tensor for its number, so that each replay can give another."""
        tensor, number = args
        if op.name not in _TAKE_TENSORS or not isinstance(tensor, Tensor):
            return op, args
        array, formula = tensor._array, number.formula
        if type(array) is not np.ndarray or array.dtype not in (np.float32, np.float64):
            return op, args
        if (key := (formula, array.dtype)) not in self.on_tape:
            is_full = len(self.on_tape) == _MOST_ON_TAPE
            if is_full or not formula.is_given or not abs(number.plain) < _LARGEST:
                return op, args
            self.on_tape[key] = wrap(np.array(number.plain, array.dtype))
            self.recording.add_input(self.on_tape[key])
        if op.name == "subtract_from":
            return OPS["sub"], (self.on_tape[key], tensor)
        return op, (tensor, self.on_tape[key])

    @property
    def slots(self) -> list[int]:
        return [self.recording.slot_of[id(tensor)] for tensor in self.on_tape.values()]

    def use_in_backward(self) -> None:
        """A custom backward reads its variables after the call, when they are no longer watched."""
        whole = [code for code, lines in self.recording.lines.ran.items() if None in lines]
        for cell, reading in self.cells.items():
            if self.looks.is_loaded(cell, whole):
                reading.use(None)

    def settle(self) -> None:
        """Find the numbers that the call may have looked at, and guard those of `item()`."""
        items = self.recording.readings
        later = [*[reading for reading, _ in items], *self.rates]
        ran = self.recording.lines.ran
        given = [r for cell, r in self.cells.items() if self.looks.is_loaded(cell, ran)]
        for readings in (later, [*given, *self.arguments.values()]):
            for kind in {type(reading.value) for reading in readings}:
                if site := self.looks.unseen(kind, from_start=readings is not later):
                    for reading in readings:
                        if type(reading.value) is kind:
                            reading.use(site)
        for reading in self.rates:
            if reading.is_used:
                raise Refusal(
                    f"it looks at {reading.name}, which a step sets", MOVE_OUT, reading.site
                )
        for reading, segment in items:
            if reading.is_used:
                place = reading.place
                check = Step(CHECK, (place, reading.expected), [place], (), reading.site)
                segment.steps.append(check)

    def binder(self) -> Binder | None:
        if not self.arguments and not self.cells:
            return None
        arguments, cells = list(self.arguments.items()), list(self.cells.items())
        tests = [(formula.maker(), outcome) for formula, outcome in self.watch.tests.items()]
        inputs = [(slot, key[0].maker(), key[1]) for slot, key in zip(self.slots, self.on_tape)]

        def bind(frame: Frame, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
            made = frame.made
            for at, reading in arguments:
                made[reading] = kwargs[at] if isinstance(at, str) else args[at]
            for cell, reading in cells:
                made[reading] = value = cell.before
                if type(value) is not type(reading.value):
                    return False
            try:
                if tests and not all(make(frame) == outcome for make, outcome in tests):
                    return False
                for slot, make, dtype in inputs:
                    if not abs(value := make(frame)) < _LARGEST:
                        return False
                    frame.arrays[slot] = np.array(value, dtype)
            except (ArithmeticError, TypeError):  # The plain call will raise it.
                return False
            return True

        return bind

    def take_back(self) -> None:
        """After a call that kept them in places which were not foreseen, leave plain numbers."""
        latest = tuple(self.watch.latest)
        self.watch.latest.clear()
        for holder in gc.get_referrers(*latest) if latest else ():
            if isinstance(holder, types.CellType):
                holder.cell_contents = holder.cell_contents.plain
            elif isinstance(holder, (list, collections.deque, dict)):
                _make_plain(holder)
            else:
                _make_plain(attributes_of(holder))


def _make_plain(holder: Any) -> None:
    for key, part in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        if issubclass(type(part), Watched):
            holder[key] = part.plain
