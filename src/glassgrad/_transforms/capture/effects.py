"""What a replay does in Python, between or after its tapes: all that concerns `.grad`.

Gradients are handed to the engine, and optimizers step, by the very code of an eager call. So
their state, hooks and warnings are the same, whatever they are.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

from glassgrad._core.clock import History, next_leaf_rank, next_rank, passes
from glassgrad._core.grad_mode import Mode
from glassgrad._core.interrupts import inside
from glassgrad._core.layout import memory_order
from glassgrad._core.sites import user_site
from glassgrad._core.state import local, quiet_errors
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.unrecorded import READS_GRAD, READS_RATES, SETS_GRAD, UPDATES
from glassgrad._engine import schedule
from glassgrad._engine.backward_pass import BackwardPass
from glassgrad._engine.diagnostics import note_gradient
from glassgrad._engine.gradients import cast
from glassgrad._engine.ownership import Box, strides_for
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._table.generated.conversion import clone
from glassgrad._transforms.capture.changing import Numbers
from glassgrad._transforms.capture.recording import Recording
from glassgrad._transforms.capture.refusal import MOVE_OUT, Refusal
from glassgrad._transforms.capture.signature import with_lists
from glassgrad._transforms.capture.values import Frame, Maker, Makers, unwatched

_DEEPEST = 8


def form_of(tensor: Tensor | None) -> Any:
    if tensor is None:
        return None
    array = tensor._array
    try:
        return type(array), array.shape, array.strides, array.dtype, tensor._edge is None
    except NotImplementedError:  # It is sparse.
        return type(array)


class Effects:
    """Stands in `State.capture` while a call is recorded."""

    def __init__(self, recording: Recording, makers: Makers, numbers: Numbers) -> None:
        self.recording, self.makers, self.numbers = recording, makers, numbers
        self.first_leaf = next_leaf_rank()
        self.grads_at_entry = {slot: form_of(t._grad) for slot, t in recording.inputs.items()}
        self.grads_read: dict[int, Any] = {}
        self.gradients: list[int] = []  # the slots that backward fills
        self.updated: list[Any] = []
        self.fetches: set[Any] = set()
        self.has_backward = self.has_irreversible = False

    def unrecorded(self, action: Callable[[], Any], *blocks: Any) -> Any:
        others = tuple(each for each in local.state.interceptors if each is not self.recording)
        unwatching = self.recording.lines.paused(), Mode(interceptors=others, capture=None)
        return inside([*unwatching, *blocks], action)

    def call(
        self, kind: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        """Make a call unrecorded, and have each replay make it too."""
        recording = self.recording
        if kind != UPDATES and isinstance(args[0], Tensor) and id(args[0]) not in recording.slot_of:
            with Mode(capture=None):  # The tensor is the call's own, and so is its gradient.
                return function(*args, **kwargs)
        self._refuse_in_trial()
        if kind == READS_RATES:
            return self._rates(lambda: function(*args, **kwargs), args[0])
        updating = [self.numbers.updating()] if kind == UPDATES else []
        return inside(updating, lambda: self._call(kind, function, with_lists(args), kwargs))

    def _refuse_in_trial(self) -> None:
        if self.recording.untouchable is not None:
            cause = "a custom backward uses `.grad`, or calls backward itself"
            raise Refusal(cause, "Compile the whole step, with its backward.", user_site())

    def _rates(self, read: Callable[[], list[Any]], scheduler: Any) -> list[Any]:
        rates = self.unrecorded(read)
        with self.recording.attempt():
            if id(scheduler) not in self.makers.known:
                raise Refusal("it makes a scheduler", MOVE_OUT)
            return self.numbers.last_rates(read, rates)
        return rates

    def _call(
        self, kind: str, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        recording = self.recording
        positional: list[Maker] = []
        named: dict[str, Maker] = {}
        with recording.attempt():
            if any(isinstance(each, FunctionType) for each in (*args, *kwargs.values())):
                raise Refusal("it gives a closure to an optimizer", "Compile the closure instead.")
            positional += map(self.makers.of, args)
            named |= {name: self.makers.of(value) for name, value in kwargs.items()}
        args, kwargs = unwatched((args, kwargs), self.makers.known)
        is_recording, is_inference = local.state.recording, local.state.inference
        result = self.unrecorded(lambda: function(*args, **kwargs))
        if recording.refusal is not None:
            return result

        def again(frame: Frame) -> Any:
            state, given = local.state, [make(frame) for make in positional]
            keywords = named and {name: make(frame) for name, make in named.items()}
            if state.recording is is_recording and state.inference is is_inference:
                return function(*given, **keywords)
            with Mode(recording=is_recording, inference=is_inference):
                return function(*given, **keywords)

        with recording.attempt():
            slot = recording.slot_of.get(id(args[0])) if kind != UPDATES else None
            if slot is not None and not kwargs and all(arg is None for arg in args[1:]):
                self._note(kind, _on_slot(function, slot, args[1:]), args, result)
            else:
                self._note(kind, again, args, result)
        return result

    def _note(
        self, kind: str, again: Callable[[Frame], Any], args: tuple[Any, ...], result: Any
    ) -> None:
        recording = self.recording
        if kind == READS_GRAD:
            if (slot := recording.slot_of[id(args[0])]) not in self.grads_at_entry:
                raise Refusal("it reads the gradient of a gradient", MOVE_OUT)
            self.grads_read[slot] = self.grads_at_entry[slot]
        else:
            self.has_irreversible = True
        if kind == UPDATES:
            self.updated += args[:1]
        if isinstance(result, Tensor) and result._edge is None:
            again = self._binding(again, result)
        elif result is not None:
            raise Refusal(
                f"it uses a {type(result).__name__} that a step or `.grad` gives", MOVE_OUT
            )
        if kind == READS_GRAD:
            self.fetches.add(again)
        if kind != READS_GRAD or result is not None:
            recording.effect(
                again, updates=kind == UPDATES or (kind == SETS_GRAD and recording.has_fetched)
            )

    def _binding(self, again: Callable[[Frame], Any], result: Tensor) -> Callable[[Frame], Any]:
        """The tensor that an effect gives is an input from then on."""
        recording, form = self.recording, form_of(result)
        recording.forget_input(result)
        if (memory := recording.add_input(result)) is None:
            raise Refusal("it reads a gradient that is not dense", MOVE_OUT)
        slot = recording.slots - 1
        recording.in_effects.add(memory)
        recording.has_fetched = True

        def bind(frame: Frame) -> None:
            tensor = again(frame)
            if form_of(tensor) != form:
                raise RuntimeError("A hook has replaced a gradient that a compiled function reads.")
            frame.tensors[slot], frame.arrays[slot] = tensor, tensor._array

        return bind

    def is_old(self, node: Node) -> bool:
        if type(node) is AccumulateGrad:
            return node._rank < self.first_leaf
        return node._rank > self.recording.started

    def backward(self, running: BackwardPass, run: Callable[[], None]) -> None:
        """Run a pass, keeping back the gradients of leaves from outside until it is over."""
        recording = self.recording
        if not running.capture:
            self._refuse_in_trial()
        slots = {t._edge: slot for slot, t in recording.inputs.items() if t._edge is not None}
        with recording.attempt():
            self._check(running, slots)
        if recording.refusal is not None:
            run()
            return
        self.has_backward = True
        arrivals: list[tuple[AccumulateGrad, Box]] = []
        reach_leaf = running.reach_leaf

        def keep_back(node: AccumulateGrad, box: Box) -> None:
            if node not in slots or box[0] is None or recording.refusal is not None:
                reach_leaf(node, box)
            elif running.capture:
                arrivals.append((node, box))
                reach_leaf(node, box)
            else:
                order = memory_order(node._shape, strides_for(node._array))
                arrivals.append((node, [clone(cast(box.pop(), node._dtype), order)]))

        def hand_over() -> None:
            for node, box in () if running.capture else arrivals:
                reach_leaf(node, box)

        running.reach_leaf = keep_back  # type: ignore[method-assign]
        try:
            run()
            leaves = [slots[node] for node, _ in arrivals]
            if running.capture:
                recording.effect(lambda frame: _note_gradients(frame, leaves))
                return
            with recording.attempt():
                memories = [recording.place_of(box[0]).memory for _, box in arrivals]
                pairs = list(zip(leaves, map(recording.slot_for, memories)))
                self.gradients += [slot for _, slot in pairs]
                self.has_irreversible = True
                with Mode(interceptors=(), backward_pass=None):
                    idle = BackwardPass(
                        (), None, (), capture=False, retain_graph=True, create_graph=False
                    )
                deliver = functools.partial(_deliver, pairs=pairs, running=idle)
                recording.effect(deliver, updates=recording.has_fetched)
        finally:
            del running.reach_leaf
            self.unrecorded(hand_over, Mode(recording=False), quiet_errors())

    def _check(self, running: BackwardPass, slots: dict[Node, int]) -> None:
        if running.depth > _DEEPEST:  # Deeper passes move to threads, whose lines go unseen.
            raise Refusal("its backward passes are nested too deeply", MOVE_OUT)
        if running.create_graph and not running.capture:
            raise Refusal("it calls backward() with create_graph=True", "Use autograd.grad.")
        for node in (
            schedule.reachable(running.roots)
            if running.wanted is None
            else (*running.wanted, *running.targets)
        ):
            if not self.is_old(node) and node not in slots:
                continue
            runs = type(node) is not AccumulateGrad and (
                running.wanted is None or node in running.wanted or not running.capture
            )
            if runs or node not in slots:
                cause = "its backward goes on into a graph from outside"
                raise Refusal(cause, "Detach its inputs, or call backward outside.")
            if node._hooks is not None:
                raise Refusal(
                    "its backward calls a hook on a tensor from outside", "Call backward outside."
                )


def _on_slot(function: Callable[..., Any], slot: int, rest: tuple[Any, ...]) -> Maker:
    """Reading or clearing one tensor's `.grad`, which no mode changes."""
    return lambda frame: function(frame.tensors[slot], *rest)


def _note_gradients(frame: Frame, leaves: Sequence[int]) -> None:
    rank = next_rank()
    for slot in leaves:
        note_gradient(frame.tensors[slot]._edge, rank)


def _deliver(frame: Frame, pairs: Sequence[tuple[int, int]], running: BackwardPass) -> None:
    passes.begun += 1
    History.last_loss_rank = next_rank()
    running.rank = next_rank()
    state, arrays, tensors = local.state, frame.arrays, frame.tensors
    recording, state.recording = state.recording, False
    try:
        for leaf, slot in pairs:
            # The box must hold the only reference, for the leaf to adopt the array.
            box, arrays[slot] = [arrays[slot]], None
            running.reach_leaf(tensors[leaf]._edge, box)
    finally:
        state.recording = recording
    History.backwards += 1
