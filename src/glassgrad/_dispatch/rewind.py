"""The tensors that a function reads from outside, and putting them back as they were for a while.

No value is copied up front: the journal of each memory keeps what later writes replace. Where
values have changed, or the function itself writes, its tensors move to a private copy.
"""

from __future__ import annotations

import contextlib
import copy
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from glassgrad._core.devices import CPU
from glassgrad._core.locks import process_lock
from glassgrad._core.meta import is_meta
from glassgrad._core.modes import is_strict
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, share, twin
from glassgrad._core.types import Array
from glassgrad._graph import messages
from glassgrad._graph.journal import HIDDEN, Window
from glassgrad._graph.memory import memory_of, replace_memory
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.op import Op, upward
from glassgrad._graph.saved import count_changed, save
from glassgrad._graph.views import edge_of
from glassgrad._kernels.random import Stream

# What a tensor is a window on, and its history. Its gradient and attributes are never rewound.
_FIELDS = set(Tensor.__slots__) - {"__dict__", "__weakref__", "_extra", "_grad"}

# Two threads that moved one tensor at once could leave it on a private copy.
_moving = process_lock()


class _Memory:
    """One allocation, as it was at one moment."""

    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.journal, self.clock = None, 0
        if not storage.inference and not is_meta(storage.array) and storage.array.size:
            _, self.journal, self.clock, *_ = save(share(storage.array, storage))
        self.is_written = False  # by the function
        self.version = storage.version
        self.has_weights = False  # whether a leaf that requires grad lies in it

    def has_changed(self, array: Array | None = None) -> bool:
        """Whether a write has touched any of it since, or that part of it."""
        if self.journal is None or self.journal.clock == self.clock:
            return False
        return array is None or not self.journal.is_intact(self.storage, array, self.clock)

    def check_weights(self, node: Node, array: Array) -> None:
        """Raise as `node` would without a checkpoint, if a step has changed what it saved here."""
        if self.journal is None or self.is_written or not self.has_weights or is_strict():
            return
        past = self.journal.past(self.storage, array, self.clock) if self.has_changed() else None
        if past is None or past.kind == HIDDEN:
            return
        if changed := count_changed(past.saved, past.seen):
            versions = self.version, self.storage.version
            details = messages.overwritten(node, array, past.site, versions, changed)
            raise RuntimeError(messages.inplace_error(array, *versions, details, False))

    def private_copy(self) -> Storage:
        storage, now = self.storage, self.storage.flat()
        past = self.journal.past(storage, now, self.clock) if self.journal else None
        old = now if past is None else past.saved
        copied: Any = upward.ops.recall(share(now, storage), storage.version, old)
        result: Storage = copied._storage
        return result


class _Past:
    """One tensor's window and history, as they were at one moment."""

    def __init__(self, tensor: Tensor, memory: _Memory) -> None:
        self.memory = memory
        self.twin = twin(tensor, edge_of(tensor))
        self.view = tensor._view and copy.copy(tensor._view)
        if self.view is not None:
            del self.view.base  # a written base would lead back here through its history

    def differs(self, tensor: Tensor) -> bool:
        return tensor._array is not self.twin._array or tensor._edge is not self.twin._edge

    def needs_copy(self) -> bool:
        return self.memory.is_written or self.memory.has_changed(self.twin._array)

    def on(self, private: Storage | None) -> Tensor:
        """The same window of a private copy of the memory, or else of the memory itself."""
        array, edge = self.twin._array, self.twin._edge
        if private is None:
            return twin(self.twin, edge)
        return share(_window(array, self.memory.storage).on(private.array), private, edge)


def _window(array: Array, storage: Storage) -> Window:
    offset = storage.byte_offset(array) if array.size else 0
    return Window(array.shape, array.strides, offset, array.dtype, array.itemsize)


class _Note:
    """One tensor object from outside."""

    base: _Note | None = None
    is_read = False  # and not just the base of one that is
    is_moved = False  # by the function, as with `tensor.data = ...`

    def __init__(self, reference: weakref.ref[Tensor], past: _Past) -> None:
        self.reference = reference
        # As the function found it, and as it left it.
        self.before = self.after = past


class Reads:
    """An interceptor that notes each tensor and random stream from outside, at its first use."""

    def __init__(self, streams: dict[Stream, Any] | None) -> None:
        self._streams = streams
        self._notes: dict[int, _Note] = {}
        self._memories: weakref.WeakValueDictionary[int, _Memory] = weakref.WeakValueDictionary()
        # Ids of the tensors and storages that ops have made. Nothing older can have one of these.
        self._made: set[int] = set()
        self._arguments: dict[int, _Note] = {}
        self._given: set[_Memory] = set()
        self._copied: dict[int, _Memory] = {}  # during a repeat, by the ids of the private copies

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        made = self._made
        for arg in args:
            if isinstance(arg, Tensor):
                if id(arg._storage) not in made and id(arg) not in made:
                    self._note(arg).is_read = True
            elif type(arg) is Stream:
                if self._streams is not None and arg not in self._streams:
                    self._streams[arg] = upward.ops.stream_state(arg, CPU)
            elif op.sequences and isinstance(arg, (tuple, list)):
                for part in arg:
                    if isinstance(part, Tensor) and made.isdisjoint((id(part), id(part._storage))):
                        self._note(part).is_read = True
        result = op.function(*args)
        for part in result if type(result) is tuple else (result,):
            if isinstance(part, Tensor) and not op.writes:
                made.add(id(part if op.view else part._storage))
        return result

    def _note(self, tensor: Tensor) -> _Note:
        key = id(tensor)
        if (note := self._notes.get(key)) is not None:
            return note
        storage, reads = memory_of(tensor), weakref.ref(self)
        if (memory := self._memories.get(id(storage))) is None:
            memory = self._memories[id(storage)] = _Memory(storage)

        memory.has_weights |= type(tensor._edge) is AccumulateGrad

        def forget(_: object) -> None:
            if (alive := reads()) is not None:
                alive._notes.pop(key, None)

        note = self._notes[key] = _Note(weakref.ref(tensor, forget), _Past(tensor, memory))
        if tensor._view is not None:
            note.base = self._note(tensor._view.base)
        return note

    def begin(self, args: Sequence[Any]) -> None:
        """Note the positional arguments, which the caller saves as any op saves its operands."""
        self._arguments = {i: self._note(x) for i, x in enumerate(args) if isinstance(x, Tensor)}
        self._given = {note.before.memory for note in self._arguments.values()}

    def end(self) -> bool:
        """Stop noting, and return whether the function changed any tensor but its arguments."""
        notes = list(self._notes.values())
        later: dict[_Memory, _Memory] = {}
        for memory in list(self._memories.values()):
            memory.is_written = memory.has_changed()
            if memory.is_written and memory not in self._given:
                later[memory] = _Memory(memory.storage)
                later[memory].is_written = True
        for note in notes:
            if (tensor := note.reference()) is None or note.before.memory in self._given:
                continue
            note.is_moved = tensor._array is not note.before.twin._array
            if note.is_moved:
                note.after = _Past(tensor, _Memory(memory_of(tensor)))
            elif note.before.memory in later:
                note.after = _Past(tensor, later[note.before.memory])
        self._arguments = {i: n for i, n in self._arguments.items() if n.before.memory.is_written}
        self._made, self._given = set(), set()
        return any(note.after is not note.before for note in notes)

    def is_from_outside(self, tensor: Tensor) -> bool:
        """Whether others hold this memory anyway, and every write to it is seen."""
        storage = memory_of(tensor)
        memory = self._memories.get(id(storage))
        return memory is not None and memory not in self._given and not storage.exported

    def check_weight(self, node: Node, saved: Tensor) -> None:
        """Raise if `saved`, which `node` needs, is a weight from outside that has changed."""
        if (memory := self._memories.get(id(memory_of(saved)))) is not None:
            memory.check_weights(node, saved._array)

    def check_repeated(self, nodes: Iterable[Node]) -> None:
        """The same for all that the `nodes` of the running repeat have saved."""
        for node in nodes if self._copied else ():
            for saved in node._saved if type(node._saved) is tuple else ():
                if type(saved) is tuple and (memory := self._copied.get(id(saved[3]))):
                    window = _window(saved[0], saved[3])
                    memory.check_weights(node, window.on(memory.storage.flat()))

    def has_read(self, tensor: Tensor) -> bool:
        return id(tensor) in self._notes

    def edges(self) -> set[Node]:
        """The histories of the tensors that required grad."""
        notes = list(self._notes.values())
        return {edge for note in notes if note.is_read and (edge := note.before.twin._edge)}

    @contextlib.contextmanager
    def rewound(self, *, to_end: bool) -> Iterator[dict[int, Tensor]]:
        """For a block, put every tensor as the function found it, or as it left it.

        Yield the positional arguments that the function writes to, which alias as they did.
        """

        def past(note: _Note) -> _Past:
            return note.after if to_end else note.before

        def differs(note: _Note | None) -> bool:
            if note is None or (tensor := note.reference()) is None:
                return False
            return note.is_moved or past(note).differs(tensor) or differs(note.base)

        written = {i: n for i, n in self._arguments.items() if n.before.memory.has_changed()}
        notes = [note for note in list(self._notes.values()) if note.is_read]
        copied = {past(note).memory for note in notes if past(note).needs_copy()}
        copied |= {note.before.memory for note in written.values()}
        moving = [note for note in notes if past(note).memory in copied or differs(note)]
        moving += written.values()
        moving += [note.base for note in moving if note.base is not None]
        if not moving:
            yield {}
            return
        with _moving, contextlib.ExitStack() as undo:
            copies = {memory: memory.private_copy() for memory in copied}
            self._copied = {id(private): memory for memory, private in copies.items()}
            undo.callback(self._copied.clear)
            tensors = {note: _alive(note) for note in moving}
            for note, tensor in tensors.items():
                earlier = past(note).on(copies.get(past(note).memory))
                if (view := past(note).view) is not None and note.base is not None:
                    earlier._view = copy.copy(view)
                    earlier._view.base = tensors[note.base]
                undo.callback(_return, tensor, _become(twin(tensor), tensor))
                _become(tensor, earlier)
            yield {position: tensors[note] for position, note in written.items()}


def _alive(note: _Note) -> Tensor:
    tensor = note.reference()
    return twin(note.before.twin) if tensor is None else tensor


def _become(tensor: Tensor, other: Tensor) -> Tensor:
    for field in _FIELDS:
        setattr(tensor, field, getattr(other, field))
    return tensor


def _return(tensor: Tensor, present: Tensor) -> None:
    leaf = None if tensor._extra is None else tensor._extra.accumulator
    if leaf is not None and leaf._array is not present._array:
        # The function has assigned to `tensor.data`, and the leaf's node has followed.
        replace_memory(tensor, present, present._storage)
    _become(tensor, present)
