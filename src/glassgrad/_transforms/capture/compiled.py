"""A compiled function: which program serves a call, and when another is worth capturing."""

from __future__ import annotations

import collections
import gc
import os
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from glassgrad._core import modes
from glassgrad._core.clock import next_rank
from glassgrad._core.errors import warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.interrupts import all_modes, inside, is_from_signal, restore_modes
from glassgrad._core.overriding import overriding
from glassgrad._core.sites import Site, quote
from glassgrad._core.state import State, local
from glassgrad._core.tensor import Tensor
from glassgrad._kernels import compiler
from glassgrad._transforms.capture import reach
from glassgrad._transforms.capture.guards import ATTRIBUTE, Cell, Snapshot
from glassgrad._transforms.capture.lines import Lines
from glassgrad._transforms.capture.refusal import (
    MISHAPS,
    Miss,
    Refusal,
    Retry,
    TooSmall,
    refusal_for,
)
from glassgrad._transforms.capture.signature import (
    copied,
    describe,
    modes_of,
    with_lists,
    without_numbers,
)

MOST_PROGRAMS = 8
# After so many attempts that have led to nothing, a function is left to run eagerly.
MOST_FAILURES = 8
# A program that has served this many calls has paid for its capture.
_PAYS_AFTER = 32
# A program is dropped once its guards have failed this many times more than they have held.
_MOST_IDLE = 32
# Under `run --compile`. An attempt costs ten calls at most, so one in this many costs 5%. The first
# capture waits as long, unless the calls have made so many nodes that it will soon pay.
_CALLS_PER_ATTEMPT, _FIRST_ATTEMPTS, _NODES_THAT_PAY = 200, 3, 10_000
# An argument that has had so many values is taken to have any.
_VALUES_THAT_VARY = 3
_MOST_SIGHTINGS, _MOST_NOTES = 256, 32
_NEEDS_KERNELS = "It needs llvmlite, on CPython with the GIL, and GLASSGRAD_NO_NUMBA unset."
ALL: weakref.WeakSet[Compiled] = weakref.WeakSet()


@dataclass(frozen=True)
class Note:
    what: str
    cause: str
    repair: str
    site: Site | None


class _Attempts(threading.local):
    # A compiled function that another calls is then part of that one.
    is_running = False


_attempts = _Attempts()
# What `_serve` gives for a call that is to run eagerly.
_EAGERLY: Any = object()
_NONE: Sequence[Any] = ()


class _Unrecorded:
    """Stands in `State.capture` while only lines are noted, to leave out what a capture would."""

    def __init__(self, lines: Lines) -> None:
        self.lines = lines

    def call(self, kind: str, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        args = with_lists(args)
        return inside([self.lines.paused(), Mode(capture=None)], lambda: function(*args, **kwargs))

    def backward(self, running: Any, run: Callable[[], None]) -> None:
        run()


def _is_watched(state: State) -> bool:
    """Whether something needs to see each op or node, or to refuse as PyTorch does."""
    if _attempts.is_running or (state.interceptors and state.interceptors != (state.caster,)):
        return True
    return bool(
        state.recorders
        or state.node_observers
        or state.backward_pass
        or state.dual_level >= 0
        or overriding.modes
        or not (overriding.asks_arguments and overriding.asks_anyone)
        or modes.is_strict()
    )


class Compiled:
    """With `patience`, only calls that recur so often are captured, and only if it would pay."""

    def __init__(self, name: str, *, must_capture: bool = False, patience: int = 0) -> None:
        self.name, self.must_capture, self.patience = name, must_capture, patience
        # Under the key 0, the call that is replaying or capturing. A lock would stay held if Ctrl-C
        # came as it was acquired.
        self._turn: dict[int, tuple[State]] = {}
        self._has_paused_collector = False
        self.reset()
        ALL.add(self)

    def reset(self) -> None:
        self.programs: dict[tuple[Any, ...], list[Any]] = {}
        self.notes: collections.Counter[Note] = collections.Counter()
        self.calls = self.hits = self.failures = 0
        self.is_stopped = False
        self._sightings: dict[tuple[Any, ...], int] = {}
        self._lines: Lines | None = None
        self._latest: Snapshot | None = None
        self._varying: set[tuple[int, Any]] = set()
        # The arguments whose numbers vary, and the values that the others have had.
        self._changing: set[int | str] = set()
        self._values: dict[int | str, set[float]] = collections.defaultdict(set)
        # The arguments and cells whose numbers change, but are looked at.
        self._pinned: set[Any] = set()
        self._tries, self._first_rank = 0, 0
        self._unsteady: Any = None
        self._used: tuple[bool, ...] | None = None
        self._next_attempt = 0

    def release(self) -> None:
        """Let go of all that the captures hold. It counts against further ones."""
        if self.programs or self._latest:
            self.programs, self._latest = {}, None
            self._fail(None)

    def call(
        self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        state = local.state
        self.calls += 1
        if (self.is_stopped and not self.programs) or _is_watched(state):
            return function(*args, **kwargs)
        before, turn, mine = all_modes(state), self._turn, (state,)
        try:
            is_mine = turn.setdefault(0, mine) is mine
            result = self._serve(state, function, args, kwargs) if is_mine else _EAGERLY
        except KeyboardInterrupt:
            restore_modes(state, before)
            raise
        finally:
            if 0 in turn and turn[0] is mine:
                del turn[0]
        return function(*args, **kwargs) if result is _EAGERLY else result

    def _serve(
        self,
        state: State,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> Any:
        settings = modes_of(state)
        parts: list[Any] = [settings]
        tensors: list[Tensor] = []
        others: list[Any] = []
        if self._changing:
            describe(without_numbers(args, kwargs, self._changing), parts, tensors, others)
        else:
            describe((args, kwargs) if kwargs else args, parts, tensors, others)
        key = (*parts, bool(kwargs))
        listed = self.programs.get(key, _NONE)
        for program in listed:
            if (frame := program.frame_for(tensors)) is None:
                continue
            if program.bind is not None and not program.bind(frame, args, kwargs):
                continue
            try:
                call = None
                if program.backward is not None:
                    given = copied((args, kwargs)) if list in key or dict in key else (args, kwargs)
                    call = function, *given, settings, state.interceptors
                result = program.replay(frame, call)
            except Miss as miss:
                self._missed(key, program, miss)
                continue
            self.hits += 1
            if program.is_retired:
                self._drop(key, program)
            elif program.hits == _PAYS_AFTER:
                self.failures = max(self.failures - 2, 0)
            elif program is not listed[0] and listed is self.programs.get(key):
                self.programs[key] = [program, *[each for each in listed if each is not program]]
            return result
        for program in listed:
            program.idle += 1
            if program.idle > _MOST_IDLE + program.hits:
                self._drop(key, program)
        if self._learn_arguments(args, kwargs) or not self._is_worth_trying(key):
            return _EAGERLY
        try:
            _attempts.is_running = True
            return self._attempt(function, args, kwargs, key, others)
        finally:
            _attempts.is_running = False
            if self._has_paused_collector:
                self._has_paused_collector = False
                gc.enable()

    def _learn_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        """Numbers that keep changing are left out of the keys from now on."""
        count = len(self._changing)
        given: list[tuple[Any, Any]] = [*enumerate(args), *kwargs.items()]
        for at, value in () if self.is_stopped else given:
            if type(value) in (int, float) and at not in self._changing and at not in self._pinned:
                self._values[at].add(value)
                if len(self._values[at]) >= _VALUES_THAT_VARY:
                    self._changing.add(at)
        return len(self._changing) > count

    def _is_worth_trying(self, key: tuple[Any, ...]) -> bool:
        if self.is_stopped or self.calls < self._next_attempt:
            return False
        if not compiler.can_build():
            refusal = Refusal("there is no native code here", _NEEDS_KERNELS)
            self._fail(refusal, MOST_FAILURES)
            return False
        if len(self._sightings) > _MOST_SIGHTINGS:
            self._sightings.clear()
            self._fail(
                Refusal(
                    "its arguments keep changing, in shape or in a number",
                    "Pad to a few shapes, and pass changing numbers as tensors.",
                ),
                weight=2,
            )
        seen = self._sightings[key] = self._sightings.get(key, 0) + 1
        if self.patience and not self._can_afford():
            return False
        return seen > self.patience + (self._lines is not None)

    def _can_afford(self) -> bool:
        self._first_rank = self._first_rank or next_rank()
        if self.calls < _CALLS_PER_ATTEMPT:
            is_large = self._first_rank - next_rank() >= _NODES_THAT_PAY
            return is_large and self._tries < _FIRST_ATTEMPTS
        return self._tries < _FIRST_ATTEMPTS + self.calls // _CALLS_PER_ATTEMPT

    def _attempt(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        key: tuple[Any, ...],
        others: list[Any],
    ) -> Any:
        attempts = compiler.imported("glassgrad._transforms.capture.attempt")
        roots, lines, attempt, refusal = [function, *others], self._lines, None, None
        self._tries += 1
        if lines is not None:
            try:
                self._learn(key)
                snapshot = reach.snapshot(roots, lines, self._varying)
                attempt = attempts.Attempt(snapshot, lines, args, kwargs, self._changing)
            except Refusal as found:
                refusal = found
            except MISHAPS as error:
                refusal = refusal_for(error)
        # Collections would go over the records again and again, and run lines of their own.
        if gc.isenabled():
            self._has_paused_collector = True
            gc.disable()
        if attempt is None:
            return self._observe(function, args, kwargs, roots, refusal)
        self._lines, self._latest = attempt.lines, attempt.snapshot
        try:
            result = attempt.run(function)
        except BaseException:
            self._fail(None)
            raise
        try:
            self._add(key, attempt.finish(self._used, must_pay=bool(self.patience)), others)
        except TooSmall as found:
            self._fail(found, MOST_FAILURES)
        except Retry:
            self._fail(None)
        except Refusal as found:
            self._fail(None if self._learn_from(attempt.changed) else found)
        except MISHAPS as error:
            self._fail(refusal_for(error))
        self._pin(attempt.numbers)
        return result

    def _pin(self, numbers: Any) -> None:
        """The numbers that a call has looked at count by their values from now on."""
        for cell, reading in numbers.cells.items():
            if reading.is_used:
                self._pinned.add(cell.identity)
                self._varying.discard(cell.identity)
        for at, reading in numbers.arguments.items():
            if reading.is_used:
                self._pinned.add(at)
                self._changing.discard(at)
                cause = f"{reading.name} changes, and each value needs a capture of its own"
                self._note("captured again", cause, "If it has many, pass a tensor.", reading.site)

    def _observe(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        roots: list[Any],
        refusal: Refusal | None,
    ) -> Any:
        """Run a call to learn its lines."""
        earlier, lines = self._lines, Lines()
        blocks: list[Any] = [Mode(capture=_Unrecorded(lines)), lines.watching()]
        result = inside(blocks, lambda: function(*args, **kwargs))
        self._lines, self._latest = lines, None
        if earlier is not None and not lines.covers(earlier):
            refusal = None  # Lines that only the earlier call ran may be to blame.
        try:
            self._latest = reach.snapshot(roots, lines, self._varying)
        except Refusal as found:
            refusal = refusal or found
        except MISHAPS as error:  # The next call meets it again, and notes it.
            if is_from_signal(error):
                raise
        if earlier is not None:
            self._fail(refusal)
        return result

    def _learn(self, key: tuple[Any, ...]) -> None:
        """See what has changed since the last call, and refuse if no program could keep up."""
        missed = [program.snapshot for program in self.programs.get(key, ())]
        changed = (self._latest or missed[0]).changed() if self._latest or missed else []
        self._learn_from(changed)
        others = [
            each
            for each in changed
            if not isinstance(each, Cell) or _identity(each) not in self._varying
        ]
        before, self._unsteady = self._unsteady, others and (others[0].name, self.hits)
        if others and before == self._unsteady:
            repair = "Keep it in a tensor, and change that in place."
            raise Refusal(f"`{others[0].name}` changes from call to call", repair, others[0].site)
        if missed and changed:
            self._note("captured again", f"`{changed[0].name}` has changed", "", changed[0].site)
        elif self.programs and not missed:
            self._note("captured again", "its arguments or modes are of another kind", "", None)

    def _learn_from(self, changed: list[Any]) -> bool:
        """Tensors and numbers that have been replaced count as arguments from now on."""
        count = len(self._varying)
        for cell in changed:
            if isinstance(cell, Cell):
                is_field = cell.kind == ATTRIBUTE and isinstance(cell.holder, Tensor)
                is_number = {type(cell.value), type(cell.read())} <= {int, float}
                if is_number and cell.identity not in self._pinned:
                    self._varying.add(cell.identity)
                elif is_field or (_has_tensors(cell.value) and _has_tensors(cell.read())):
                    self._varying.add(_identity(cell))
        return len(self._varying) > count

    def _add(self, key: tuple[Any, ...], program: Any, others: list[Any]) -> None:
        program.others = others  # The key has their ids.
        if program.backward is not None:
            program.backward.on_fallback = _fallback_handler(
                weakref.ref(self), key, weakref.ref(program)
            )
        known = self.programs.copy()  # Another thread's backward may drop one.
        listed = [(each.hits, at, each) for at, found in known.items() for each in found]
        if len(listed) >= MOST_PROGRAMS:
            self._drop(*min(listed, key=lambda entry: entry[0])[1:])
        self.programs[key] = [program, *self.programs.get(key, ())]
        self._fail(None, waits=False)  # until it has paid

    def _drop(self, key: tuple[Any, ...], program: Any) -> None:
        if remaining := [each for each in self.programs.get(key, ()) if each is not program]:
            self.programs[key] = remaining
        else:
            self.programs.pop(key, None)

    def _missed(self, key: tuple[Any, ...], program: Any, miss: Miss) -> None:
        program.misses += 1
        self._note(
            "missed",
            miss.cause,
            "Use where() in place of a branch, and keep values in tensors." if miss.site else "",
            miss.site,
        )
        if miss.site is None:  # An eager call will explain it, and no other tape could.
            self._next_attempt = max(self._next_attempt, self.calls + 1)
        if program.misses > 2 + 2 * program.hits:
            self._drop(key, program)
            self._fail(None)

    def _fail(self, refusal: Refusal | None, weight: int = 1, waits: bool = True) -> None:
        self.failures += weight
        if refusal is not None:
            self._note("refused", refusal.cause, refusal.repair, refusal.site)
        if waits and self.failures > 2:
            self._next_attempt = self.calls + (1 + self.patience) * 2 ** (self.failures - 3)
        if self.failures >= MOST_FAILURES + (0 if waits else MOST_PROGRAMS):
            self.is_stopped, self._lines, self._latest = True, None, None

    def _note(self, what: str, cause: str, repair: str, site: Site | None) -> None:
        note = Note(what, cause, repair, site)
        if note in self.notes or len(self.notes) < _MOST_NOTES:
            self.notes[note] += 1
        if what == "refused" and self.must_capture and self.notes[note] == 1:
            place = f"  at {quote(site)}\n" if site else ""
            warn_at_user(
                f"`{self.name}` runs eagerly, despite fullgraph=True: {cause}.\n{place}{repair}"
            )


def _after_fork() -> None:
    """End the turns of the threads that the child lacks."""
    for compiled in ALL:
        if compiled._turn and compiled._turn[0][0] is not local.state:
            compiled._turn.clear()
            if compiled._has_paused_collector:
                compiled._has_paused_collector = False
                gc.enable()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def _fallback_handler(
    owner: weakref.ref[Compiled], key: tuple[Any, ...], reference: weakref.ref[Any]
) -> Any:
    def handle(used: tuple[bool, ...] | None, cause: str) -> None:
        if (compiled := owner()) is None or (program := reference()) is None:
            return
        program.misses += 1
        if program.misses > program.hits // 4:
            compiled._drop(key, program)
            compiled._used = used
            if used is None:
                compiled._fail(
                    Refusal(cause, "Compile the function that differentiates it, too."),
                    MOST_FAILURES,
                )
            else:
                compiled._note("captured again", cause, "", None)

    return handle


def _identity(cell: Cell) -> tuple[int, Any]:
    return (id(cell.holder), "_array") if isinstance(cell.holder, Tensor) else cell.identity


def _has_tensors(value: Any) -> bool:
    tensors: list[Tensor] = []
    others: list[Any] = []
    describe((value,), [], tensors, others)
    return bool(tensors) and not others
