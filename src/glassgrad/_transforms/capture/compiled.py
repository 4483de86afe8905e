"""A compiled function: which program serves a call, and when another is worth capturing."""

from __future__ import annotations

import collections
import gc
import os
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from glassgrad._core import modes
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
from glassgrad._transforms.capture.refusal import MISHAPS, Miss, Refusal, refusal_for
from glassgrad._transforms.capture.signature import copied, describe, modes_of, with_lists

MOST_PROGRAMS = 8
# After so many attempts that have led to nothing, a function is left to run eagerly.
MOST_FAILURES = 8
# A program that has served this many calls has paid for its capture.
_PAYS_AFTER = 32
_MOST_SIGHTINGS, _MOST_NOTES = 256, 32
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
        describe((args, kwargs) if kwargs else args, parts, tensors, others)
        key = (*parts, bool(kwargs))
        for program in self.programs.get(key, ()):
            if (frame := program.frame_for(tensors)) is None:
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
            return result
        if not self._is_worth_trying(key):
            return _EAGERLY
        try:
            _attempts.is_running = True
            return self._attempt(function, args, kwargs, key, others)
        finally:
            _attempts.is_running = False
            if self._has_paused_collector:
                self._has_paused_collector = False
                gc.enable()

    def _is_worth_trying(self, key: tuple[Any, ...]) -> bool:
        if self.is_stopped or self.calls < self._next_attempt:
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
        return seen > self.patience + (self._lines is not None) and compiler.can_build()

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
        if lines is not None:
            try:
                self._learn(key)
                snapshot = reach.snapshot(roots, lines, self._varying)
                attempt = attempts.Attempt(snapshot, lines, args, kwargs)
            except Refusal as found:
                refusal = found
            except MISHAPS as error:
                refusal = refusal_for(error)
        if attempt is None:
            return self._observe(function, args, kwargs, roots, refusal)
        self._lines, self._latest = attempt.lines, attempt.snapshot
        if gc.isenabled():  # Collections would go over the records again and again, to no end.
            self._has_paused_collector = True
            gc.disable()
        try:
            result = attempt.run(function)
        except BaseException:
            self._fail(None)
            raise
        try:
            program = attempt.finish(self._used)
            if self.patience and program.ops < 8 + 2 * len(attempt.inputs):
                raise Refusal("it has too few ops to gain", "Compile a larger part.")
            self._add(key, program, others)
        except attempts.Retry:
            self._fail(None)
        except Refusal as found:
            self._fail(None if self._learn_from(attempt.changed) else found)
        except MISHAPS as error:
            self._fail(refusal_for(error))
        return result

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
        blocks = [Mode(capture=_Unrecorded(lines)), lines.watching()]
        result = inside(blocks, lambda: function(*args, **kwargs))
        self._lines, self._latest = lines, None
        if earlier is not None:
            # Lines that only the earlier call ran may be to blame.
            self._fail(refusal if lines.covers(earlier) or self.failures else None)
        try:
            self._latest = reach.snapshot(roots, lines, self._varying)
        except (Refusal, *MISHAPS) as error:  # The next call meets it again, and notes it.
            if is_from_signal(error):
                raise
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
        """Tensors that have been replaced count as arguments from now on."""
        count = len(self._varying)
        for cell in changed:
            if isinstance(cell, Cell):
                is_field = cell.kind == ATTRIBUTE and isinstance(cell.holder, Tensor)
                if is_field or (_has_tensors(cell.value) and _has_tensors(cell.read())):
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
