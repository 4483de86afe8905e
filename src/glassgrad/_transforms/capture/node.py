"""The history of a replay's outputs: one node, whose backward is a tape too.

What the tape cannot do, such as a second derivative or naming a NaN, the real graph does. To get
that, the function runs again, with all that it read put back as it was.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import numpy as np

from glassgrad._core import dtypes
from glassgrad._core.devices import backend_of, moved
from glassgrad._core.errors import RecomputationWarning, warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.interrupts import inside
from glassgrad._core.layout import element_strides, span, strided
from glassgrad._core.sites import Site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Array
from glassgrad._engine.backward_pass import BackwardPass
from glassgrad._engine.gradients import as_tensor
from glassgrad._graph.nans import has_infinity, has_nan
from glassgrad._graph.node import Edges, Node, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.regions import raw
from glassgrad._graph.saved import Freed, save, unpack_array
from glassgrad._graph.views import edge_of
from glassgrad._kernels import copies
from glassgrad._transforms.capture.guards import Cell
from glassgrad._transforms.capture.places import Memory, Place
from glassgrad._transforms.capture.program import Before, Program
from glassgrad._transforms.capture.recording import SCRATCH
from glassgrad._transforms.capture.refusal import Miss
from glassgrad._transforms.capture.signature import MODES, copied
from glassgrad._transforms.capture.tape import Tape
from glassgrad._transforms.capture.values import Frame, Maker, tensors_in, window_of


class InnerPass(BackwardPass):
    """A pass over the nodes that one call made. It stops at `sources`, and leaves them be."""

    def __init__(
        self,
        pairs: Sequence[tuple[Node, Tensor]],
        sources: Sequence[Node],
        create_graph: bool,
    ) -> None:
        roots, seeds = zip(*pairs)
        super().__init__(
            roots, None, seeds, capture=True, retain_graph=True, create_graph=create_graph
        )
        self.targets.update(sources)
        self.waiting.targets = self.targets
        self.wanted = wanted = {}
        for node in sorted(nodes_above(roots, self.targets), key=lambda n: n._rank, reverse=True):
            edges = [
                edge if edge in wanted or edge in self.targets else None for edge in node._edges
            ]
            if any(edges):
                wanted[node] = edges

    def reach_leaf(self, node: Any, box: Any) -> None:
        pass

    def visit(self, node: Node, box: Any, state: Any) -> tuple[Edges, Sequence[Any]]:
        if node not in self.targets or node._hooks is None:
            return super().visit(node, box, state)
        hooks, node._hooks = node._hooks, None  # They are for the outer pass to call.
        try:
            return super().visit(node, box, state)
        finally:
            node._hooks = hooks


def nodes_above(roots: Sequence[Node], sources: Any) -> list[Node]:
    found = [node for node in dict.fromkeys(roots) if node not in sources]
    seen = set(found)
    for node in found:
        for edge in node._edges:
            if edge is not None and edge not in seen and edge not in sources:
                seen.add(edge)
                found.append(edge)
    return found


class Kept(NamedTuple):
    """A value that a node of the real graph saves, in memory that the program can write to."""

    place: Place
    kind: type[Node]
    site: Site | None


@functools.cache
def stand_in_for(name: str, value: str, is_output: bool, always_kept: bool) -> type[Node]:
    """A class of nodes that say of their one saved value what the real node would."""
    fields = {"_sources": ((value, -1 if is_output else None),), "_allows_mutation": always_kept}
    return type(name, (Node,), fields)


@dataclass
class Backward:
    """What all the nodes of one program share."""

    program: Program
    outputs: list[Maker]
    # The slots of the inputs that get gradients, and of all that are read or seen from outside.
    sources: list[int]
    watched: list[int]
    kept: list[Kept]
    stored: list[Cell]
    saves: bool
    runs_user_code: bool
    tape: Tape | None = None
    # For each output, the memory of its gradient; for each source, that of the result. Or None.
    seeds: Sequence[Memory | None] = ()
    results: Sequence[Memory | None] = ()
    # It is told which outputs had gradients, if the tape cannot serve; or None, if no tape could.
    on_fallback: Callable[[tuple[bool, ...] | None, str], None] = lambda used, cause: None
    # One for each process, since a fork can leave it held. The flag is for the thread that has it.
    locks: dict[int, Any] = field(default_factory=dict)
    is_running: bool = False

    def run(self, tape: Tape, arrays: list[Any]) -> bool:
        """Other threads wait: the real graph would rewind the generators that they draw from."""
        process = os.getpid()
        if (lock := self.locks.get(process)) is None:
            self.is_running = self.is_running and process in self.locks
            lock = self.locks.setdefault(process, threading.RLock())
        with lock:
            if self.is_running:
                raise Miss("a signal handler or a finalizer has called it")
            try:
                self.is_running = True
                arrays[SCRATCH] = self.program.scratch(for_backward=True)
                return tape.run(arrays)
            finally:
                self.is_running = False

    def attach(self, frame: Frame, before: Before, call: Any) -> None:
        tensors, outputs = frame.tensors, [make(frame) for make in self.outputs]
        node = CompiledFunctionBackward()
        node._link([tensors[slot]._edge for slot in self.sources], outputs[0])
        wholes = [frame.whole(slot) for slot in self.watched]
        saved = [None if each._storage.inference else save(each) for each in wholes]
        inputs = [
            (t, t._array, t._storage, t._edge, t._view)
            for t, slot in zip(wholes, self.watched)
            if slot < self.first_made
        ]
        varying = [(cell, copied(cell.before)) for cell in self.program.snapshot.varying]
        replay = _Replay(self, frame.arrays, inputs, varying, before, call, frame.is_flagged)
        if self.saves:
            node._saved = (*saved, replay)
        else:  # The real graph could run any number of times.
            node._saved, node._unfreed = (), (*saved, replay)
        if len(outputs) == 1:
            node._plain, outputs[0]._edge = type(outputs[0]._array) is np.ndarray, node
        else:
            node._outputs = [(None, each._array.shape, each._array.dtype) for each in outputs]
            for position, output in enumerate(outputs):
                output._edge = node._output(position)

    first_made: int = 0


@dataclass(slots=True)
class _Replay:
    backward: Backward
    arrays: list[Any]
    inputs: list[tuple[Any, ...]]
    varying: list[tuple[Cell, Any]]
    before: Before
    call: Any
    is_flagged: bool
    roots: list[Node] | None = None


class CompiledFunctionBackward(Node):
    """The backward of all the ops of one call of a compiled function."""

    _unfreed: tuple[Any, ...] = ()

    def _source(self, index: int) -> tuple[str, int | None]:
        return "input", None

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        held = node._unfreed or node._saved
        if type(held) is Freed:
            unpack_array(node, 0)  # which raises
        replay: _Replay = held[-1]
        backward, arrays = replay.backward, replay.arrays
        grads = grad if type(grad) is list else [grad]
        for saved in held[:-1]:
            if saved is not None and saved[1].clock != saved[2]:
                arrays = _as_backward_sees(backward, held, arrays)
                break
        used = tuple([each is not None for each in grads])
        if ops is not backward.program.array_ops or local.state.node_observers:
            if not ops.first_order:
                backward.on_fallback(None, "its result is differentiated twice")
        elif used != tuple([seed is not None for seed in backward.seeds]):
            backward.on_fallback(used, "other outputs get gradients than it was captured for")
        elif (results := _on_tape(backward, grads, [*arrays], replay.is_flagged)) is not None:
            return results
        return _on_real_graph(node, replay, held, grads, ops)


def _on_tape(
    backward: Backward, grads: list[Any], arrays: list[Any], flagged: bool
) -> Sequence[Any] | None:
    program, made = backward.program, [memory for memory in backward.results if memory]
    if backward.runs_user_code and not program.snapshot.holds():
        return None
    for seed, grad in zip(backward.seeds, grads):
        if seed is not None and seed.slot is not None:
            grad = seed.xp.asarray(grad)
            if grad.strides == seed.strides and getattr(grad.flags, "aligned", True):
                arrays[seed.slot] = grad
            else:
                program.allocate((seed,), arrays)
                copies.copy_into(arrays[seed.slot], grad)
    program.allocate(made, arrays)
    try:
        flagged |= backward.tape is not None and backward.run(backward.tape, arrays)
    except Miss:
        return None
    results = [memory and arrays[memory.slot or 0] for memory in backward.results]
    if flagged and (has_nan(results) or has_infinity(results)):
        return None
    return results


def _private(array: Array, values: Array) -> Array:
    """`values`, with the strides of `array`."""
    xp, steps = backend_of(array), element_strides(array)
    copy = strided(xp.empty((span(array.shape, steps),), array.dtype), array.shape, steps)
    copy[...] = moved(values, xp)
    return copy


def _storage_on(array: Array) -> Storage:
    storage = Storage()
    storage.array = array
    return storage


def _as_backward_sees(backward: Backward, held: Sequence[Any], arrays: list[Any]) -> list[Any]:
    """After writes: raise or warn as the real graph would, and use the values that it would."""
    arrays, private = [*arrays], dict[int, Storage]()
    by_slot = dict(zip(backward.watched, held))
    for place, kind, site in backward.kept:
        slot = place.memory.slot or 0
        if (saved := by_slot[slot]) is None or saved[1].clock == saved[2]:
            continue
        window = window_of(place, saved[0], saved[3])
        stand_in = kind()
        stand_in._saved, stand_in._site, stand_in._edges = ((window, *saved[1:]),), site, ()
        stand_in._shape, stand_in._dtype = window.shape, window.dtype
        if (values := unpack_array(stand_in, 0)) is not window:
            if slot not in private:
                arrays[slot] = _private(saved[0], saved[0])
                private[slot] = _storage_on(arrays[slot])
            window_of(place, arrays[slot], private[slot])[...] = values
    return arrays


@contextlib.contextmanager
def _as_at_the_call(replay: _Replay, held: Sequence[Any]) -> Iterator[None]:
    backward, (*_, (modes, dtype), interceptors) = replay.backward, replay.call
    with contextlib.ExitStack() as undo:
        stored = [(cell, cell.read()) for cell in backward.stored]
        undo.enter_context(backward.program.snapshot.rewound([*stored, *replay.varying]))
        for slot, saved, (tensor, array, storage, edge, view) in zip(
            backward.watched, held, replay.inputs
        ):
            old = replay.before.values.get(slot)
            if old is None and saved is not None and saved[1].clock != saved[2]:
                past = saved[1].past(storage, array, saved[2])
                old = past and past.saved
            if old is not None:
                array, view = _private(array, old), None
                storage = _storage_on(array)
            if view is not None and view.base._edge is not view.base_edge:
                view = None
            for name, value in zip(
                ("_array", "_storage", "_edge", "_view"), (array, storage, edge, view)
            ):
                undo.callback(setattr, tensor, name, getattr(tensor, name))
                setattr(tensor, name, value)
        for stream, state in replay.before.streams:
            undo.enter_context(stream.rewound(state))
        undo.callback(dtypes.set_default_dtype, dtypes.get_default_dtype())
        dtypes.set_default_dtype(dtype)
        watchers = {"interceptors": interceptors, "recorders": (), "saved_hooks": None}
        watchers["caster"] = interceptors[0] if interceptors else None
        undo.enter_context(Mode(**dict(zip(MODES, modes)), **watchers, backward_pass=None))
        yield


def _on_real_graph(
    node: Node, replay: _Replay, held: Sequence[Any], grads: list[Any], ops: Ops
) -> Sequence[Any]:
    backward, state = replay.backward, local.state
    if replay.roots is None:
        function, args, kwargs, *_ = replay.call
        snapshot = backward.program.snapshot

        def call_again() -> list[Node]:
            lengths = [len(log) for log, _ in snapshot.logs]
            inputs = {id(tensor): tensor for tensor, *_ in replay.inputs}
            result = function(*args, **kwargs)
            if not all(stream.is_at(end) for stream, end in replay.before.ends):
                warn_at_user(
                    "A compiled function ran again for this backward, and may have drawn other "
                    "numbers, since another thread drew from its generator during the call.\n"
                    "Pass each thread a Generator of its own, or do not compile the function.",
                    RecomputationWarning,
                )
            appended = [log[length:] for (log, _), length in zip(snapshot.logs, lengths)]
            found = tensors_in(
                [result, *[cell.read() for cell in backward.stored], *appended],
                snapshot.objects | inputs,
            )
            return [edge for tensor in found if (edge := edge_of(tensor)) is not None]

        replay.roots = inside([_as_at_the_call(replay, held)], call_again)
    pairs = [
        (root, as_tensor(grad))
        for root, grad in zip(replay.roots, grads, strict=True)
        if grad is not None
    ]
    sources = cast(list[Node], node._edges)
    inner = InnerPass(pairs, sources, create_graph=not ops.first_order)
    outer: Any = state.backward_pass
    inner.nans = outer and outer.nans
    inner.run()
    state.invalid = False
    if outer is not None:
        outer.nans = inner.nans
    results = [inner.captured.get(source) for source in sources]
    return [
        each if each is None else raw(each) if ops.on_arrays else as_tensor(each)
        for each in results
    ]


def spent(outputs: list[Maker], names: list[tuple[type[Node], Site | None, Site]]) -> Any:
    """What gives outputs the history of a graph that backward has freed."""

    def attach(frame: Frame, before: Before, call: Any) -> None:
        for make, (kind, site, freed_at) in zip(outputs, names):
            node, output = kind(), make(frame)
            node._link((), output)
            node._site, node._saved, output._edge = site, Freed(freed_at), node

    return attach


@functools.cache
def spent_kind(name: str) -> type[Node]:
    def refuse(node: Node, *args: Any) -> Any:
        return unpack_array(node, 0)

    return type(name, (Node,), {"_backward": refuse})
