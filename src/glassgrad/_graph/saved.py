"""The values that a node keeps for its backward.

A saved tensor is the tuple `(array, journal, clock, storage, version, weak tensor)`. It never
holds the tensor: an output points at its node, and after `y[4] = y[4] * y[3]` so does an input,
so holding either would be a cycle. `node._saved` may also have None (not needed), a number, a
list of these, or a `Packed` value.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any, NoReturn, cast
from weakref import ref

import numpy as np

from glassgrad._core.clock import next_rank
from glassgrad._core.constants import CONSTANTS
from glassgrad._core.devices import CPU, HOST_TYPES, backend_of
from glassgrad._core.errors import OverwrittenValueWarning, warn_at_user
from glassgrad._core.grad_mode import Mode
from glassgrad._core.layout import root_of, same_elements
from glassgrad._core.modes import is_strict
from glassgrad._core.sites import Site
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, share, wrap
from glassgrad._core.types import Array
from glassgrad._graph import messages
from glassgrad._graph.journal import HIDDEN, Journal, Past, open_journal
from glassgrad._graph.node import AccumulateGrad, Node
from glassgrad._graph.op import upward
from glassgrad._graph.tangents import with_saved_tangents
from glassgrad._graph.views import edge_of

NUMBER_TYPES = (bool, int, float, complex, np.number, np.bool_)
OPERAND_TYPES: Any = (Tensor, *NUMBER_TYPES, np.ndarray)


def save(tensor: Any) -> Any:
    """What a node keeps of `tensor`. None and numbers are kept as they are."""
    if not isinstance(tensor, Tensor):
        return tensor
    storage = tensor._storage
    journal = storage.journal
    if journal is None:
        if storage.needs_opening:
            # A weight that is used again finds the journal that its last use opened.
            journal = None if storage.weak_journal is None else storage.weak_journal()
            if journal is None:
                journal = open_journal(storage)
            journal.last_save = journal.clock
            return tensor._array, journal, journal.clock, storage, storage.version, ref(tensor)
        journal = storage.journal = Journal()
    return tensor._array, journal, 0, storage, storage.version, ref(tensor)


class Freed:
    """Takes the place of `node._saved` once a backward has let go of the values."""

    def __init__(self, site: Site) -> None:
        self.site = site
        self.rank = next_rank()

    def __getitem__(self, index: int) -> Freed:
        return self


class Packed:
    """A saved value that a saved-tensor hook has turned into something else."""

    def __init__(self, data: Any, hooks: tuple[Any, Any]) -> None:
        self.data, (self.pack, self.unpack) = data, hooks
        # Kept where the hook made no copy, so that later writes are still noticed.
        self.original: tuple[Any, ...] | None = None


class WriteProof:
    """Marks a pack hook's result that gives the saved values whatever has been written since."""


def constant(number: Any, dtype: Any) -> Array:
    """`number` as a 0-d array."""
    return CONSTANTS[dtype][number]


def unpack_array(node: Node, index: int) -> Any:
    """Saved value `index` of a plain node, for a first-order backward."""
    saved = node._saved[index]
    if type(saved) is tuple:
        if saved[1].clock == saved[2]:
            return saved[0]
    elif type(saved) is float or type(saved) is int:
        return CONSTANTS[node._dtype][saved]
    return _array_of(node, index, saved)


def _array_of(node: Node, index: int, saved: Any) -> Any:
    if type(saved) is tuple:
        return saved[0] if saved[1].clock == saved[2] else _after_writes(node, index, saved)
    if type(saved) is list:
        return [_array_of(node, index, part) for part in saved]
    if type(saved) is Packed:
        return _unpacked(node, index, saved)._array
    if type(saved) is Freed:
        _refuse_freed(node, saved)
    if isinstance(saved, NUMBER_TYPES):
        plan = node._plan
        return constant(saved, node._dtype) if plan is None else plan.constant(saved)
    return saved


def unpack_tensor(node: Node, index: int) -> Any:
    """Saved value `index` as a tensor with the history that it had when it was saved."""
    saved, state = node._saved[index], local.state
    # The usual cases of `_tensor_of`, at a third of its cost.
    if node._plain and state.dual_level < 0:
        if type(saved) is tuple and saved[1].clock == saved[2]:
            source, original = node._sources[index][1], saved[5]()
            if source is not None and source < 0:
                return share(saved[0], saved[3], node)
            edge = None if source is None else node._edges[source]
            if original is None and type(edge) is not AccumulateGrad:
                return share(saved[0], saved[3], edge)
            if original is not None and original._array is saved[0]:
                if source is None or (original._view is None and original._edge is edge):
                    return original
        elif (type(saved) is float or type(saved) is int) and not state.interceptors:
            return wrap(CONSTANTS[node._dtype][saved].copy())
    value = _tensor_of(node, index, saved, 0)
    return value if state.dual_level < 0 else with_saved_tangents(node, index, value)


def _tensor_of(node: Node, index: int, saved: Any, position: int) -> Any:
    if saved is None:
        return None
    if type(saved) is list:
        return [_tensor_of(node, index, part, i) for i, part in enumerate(saved)]
    if type(saved) is Freed:
        _refuse_freed(node, saved)
    source, edge = node._source(index)[1], node._history_of(index, position)
    if type(saved) is Packed:
        unpacked = _unpacked(node, index, saved)
        if edge is None and edge_of(unpacked) is None:
            return unpacked
        return share(unpacked._array, unpacked._storage, edge)
    array = _array_of(node, index, saved)
    if type(saved) is not tuple or array is not saved[0]:
        tensor = _standing_in(saved, array)
        tensor._edge = edge
        return tensor
    original = saved[5]()
    is_input = source is None or source >= 0
    if is_input and original is not None and original._array is array:
        if source is None or edge_of(original) is edge:
            return original
    if original is None and isinstance(edge, AccumulateGrad) and edge._array is array:
        return edge.variable  # it has died, but its `.grad` may yet be read
    return share(array, saved[3], edge)


def _standing_in(saved: Any, array: Array) -> Tensor:
    """A tensor for a saved number, or for the old values of a tensor that was overwritten."""
    if not local.state.interceptors:
        # A copy: other nodes read the same old values, and a custom backward may edit its own.
        return wrap(backend_of(array).array(array, order="K"))
    tensor: Any
    if type(saved) is tuple:
        tensor = upward.ops.recall(share(saved[0], saved[3]), saved[4], array)
    else:
        tensor = upward.ops.filled((), (), array.item(), array.dtype, CPU)
    return cast(Tensor, tensor)


def read_saved(node: Node, index: int) -> Any:
    """What `node._saved_NAME` returns."""
    if isinstance(node._saved[index], NUMBER_TYPES):
        return wrap(np.array(node._saved[index]))
    value = unpack_tensor(node, index)
    return tuple(value) if type(value) is list else value


def _unpacked(node: Node, index: int, packed: Packed) -> Tensor:
    tensor, saved = _call_unpack(packed, packed.data), packed.original
    if saved is None or saved[1].clock == saved[2] or is_strict():
        return tensor
    array, journal, clock, storage, _, reference = saved
    if type(tensor._array) is type(array) and same_elements(tensor._array, array):
        values = _after_writes(node, index, saved)
        return tensor if values is array else _standing_in(saved, values)

    def through_hooks(values: Array) -> Tensor:
        with Mode(recording=False, saved_hooks=None):
            return _call_unpack(packed, packed.pack(_standing_in(saved, values)))

    # The hooks hold the memory and give something else. Do the writes show in it?
    past = journal.past(storage, array, clock)
    if past is None and getattr(reference(), "_storage", storage) is storage:
        return tensor
    intact = through_hooks(array if past is None else past.saved)
    if intact._sizes == tensor._sizes and not count_changed(intact._array, tensor._array):
        return tensor
    values = _after_writes(node, index, saved)
    return tensor if node._overwritten else through_hooks(values)


def _call_unpack(packed: Packed, data: Any) -> Tensor:
    tensor = packed.unpack(data)
    if not isinstance(tensor, Tensor):
        raise TypeError(
            "Output of saved tensor unpack_hook expected to be a Tensor but got result of type "
            f"{type(tensor).__name__}"
        )
    return tensor


def _refuse_freed(node: Node, freed: Freed) -> NoReturn:
    raise RuntimeError(messages.second_backward(node, freed.site, freed.rank))


def count_changed(before: Array, after: Array) -> int:
    return int(((before != after) & ((before == before) | (after == after))).sum())


def _after_writes(node: Node, index: int, saved: tuple[Any, ...]) -> Array:
    """The values for backward to use, now that their storage has been written to."""
    array, journal, clock, storage, version, reference = saved
    name, source = node._source(index)
    # PyTorch would not have saved the value, or has been told to keep a copy.
    always_kept = node._allows_mutation or (node._op is not None and name in node._op.kept)

    def blame(site: Site | None, changed: int | None) -> str:
        return messages.overwritten(node, array, site, (version, storage.version), changed)

    if (journal.last_unknown > clock and storage.version != version) or (
        is_strict() and storage.version != version and not always_kept
    ):
        details = blame(storage.last_write, None)
        raise RuntimeError(
            messages.inplace_error(array, version, storage.version, details, is_strict())
        )
    tensor = reference()
    if is_strict() and tensor is not None and tensor._edge is None and node._saved[index] is saved:
        history = node._history_of(index, 0) if (source or 0) >= 0 else None
        if history is not None and history._edges:
            raise RuntimeError(
                "Trying to use a saved tensor that has been detached in-place, with detach_(). "
                "Strict mode refuses this, as PyTorch does: use detach()."
            )
    past = journal.past(storage, array, clock)
    kept, seen, kind, site = past or Past(array, array, HIDDEN, None)
    if always_kept:
        return kept
    if tensor is not None and tensor._storage is not storage and (source is None or source >= 0):
        # After `tensor.data = new`, PyTorch reads the new values for a saved input.
        if tensor._extra is not None and tensor._array.shape == array.shape:
            if isinstance(tensor._array, HOST_TYPES) == isinstance(array, HOST_TYPES):
                seen = tensor._array.astype(array.dtype, copy=False)
                kind, site = HIDDEN, tensor._extra.swapped_at
    changed = 0 if seen is kept else count_changed(kept, seen)
    if not changed:
        return kept
    if kind != HIDDEN:
        node._overwritten = True
        raise RuntimeError(
            messages.inplace_error(array, version, storage.version, blame(site, changed), False)
        )
    if not node._overwritten:
        node._overwritten = True
        warn_at_user(messages.overwritten_warning(blame(site, changed)), OverwrittenValueWarning)
    return seen


def pack(node: Node, index: int, position: int | None, hooks: tuple[Any, Any]) -> None:
    """Replace one saved tensor with what the first of `hooks` makes of it."""
    values = list(node._saved)
    saved = values[index] if position is None else values[index][position]
    if type(saved) is not tuple:
        return
    tensor = saved[5]()
    if tensor is None or tensor._array is not saved[0] or saved[1].clock != saved[2]:
        tensor = _tensor_of(node, index, saved, position or 0)
    storage, version = tensor._storage, tensor._storage.version
    holders = _holders(tensor)
    with Mode(recording=False, saved_hooks=None):
        packed = Packed(hooks[0](tensor), hooks)
    if storage.version != version:
        raise RuntimeError(
            "A saved tensor pack hook is modifying its input in place. Its input is the tensor "
            "that the program goes on using: make a copy first."
        )
    if _holders(tensor) > holders and not isinstance(packed.data, WriteProof):
        packed.original = saved
    if position is None:
        values[index] = packed
    else:
        values[index][position] = packed
    node._saved = tuple(values)


def _holders(tensor: Tensor) -> int:
    """A count that rises with each alias of `tensor`, whatever object or array it hides in."""
    return sum(map(sys.getrefcount, (tensor, tensor._array, root_of(tensor._array))))


def pack_all(node: Node, hooks: tuple[Any, Any]) -> None:
    for index, saved in enumerate(node._saved):
        for position in range(len(saved)) if type(saved) is list else (None,):
            pack(node, index, position, hooks)


class SavedTensor:
    """One saved value of a node, as `_raw_saved_NAME` returns it."""

    def __init__(self, node: Any = None, index: int = 0, position: int | None = None) -> None:
        if node is None:
            raise RuntimeError("Trying to create a SavedTensor object from Python is forbidden.")
        self._node, self._index, self._position = node, index, position

    @property
    def _entry(self) -> Any:
        saved = self._node._saved[self._index]
        return saved if self._position is None or type(saved) is Freed else saved[self._position]

    @property
    def data(self) -> Any:
        """What the pack hook returned, or else the tensor without its history."""
        saved = self._entry
        if type(saved) is tuple:
            return share(saved[0], saved[3])
        return saved.data if type(saved) is Packed else None

    @property
    def unpack_hook(self) -> Callable[[Any], Any] | None:
        return self._entry.unpack if type(self._entry) is Packed else None

    def register_hooks(
        self, pack_hook: Callable[..., Any], unpack_hook: Callable[..., Any]
    ) -> None:
        """Keep `pack_hook(tensor)` from now on, and give backward `unpack_hook` of that."""
        if not callable(pack_hook) or not callable(unpack_hook):
            raise TypeError("register_hooks(): incompatible function arguments: need two callables")
        saved = self._entry
        if type(saved) is Packed:
            problem = "whose hooks have already been set. Only one pair is allowed at a time"
        elif type(saved) is Freed:
            problem = "after it has been freed. Use retain_graph=True to keep saved tensors"
        elif saved is None:
            problem = "with value None is forbidden"
        else:
            hooks = (lambda tensor: pack_hook(tensor.detach())), unpack_hook
            pack(self._node, self._index, self._position, hooks)
            return
        raise RuntimeError(f"Calling register_hooks on a saved tensor {problem}.")


class SavingNode(Node):
    """A node that lists what it saves in `_sources`, and shows each as `_saved_NAME`."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for index, (name, _) in enumerate(cls.__dict__.get("_sources", ())):
            setattr(cls, f"_saved_{name}", property(functools.partial(read_saved, index=index)))
            setattr(cls, f"_raw_saved_{name}", property(functools.partial(_raw, index=index)))


def _raw(node: Node, index: int) -> Any:
    saved = node._saved[index]
    if type(saved) is list:
        return tuple(SavedTensor(node, index, position) for position in range(len(saved)))
    return SavedTensor(node, index)
