"""Mapping a function over slices: once for them all, or else in a loop."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from glassgrad._core.batched import Unbatchable, batch_of
from glassgrad._core.capacity import check_room
from glassgrad._core.interrupts import all_modes, is_from_signal, restore_modes
from glassgrad._core.overriding import _disabled_torch_function_impl, call_again
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._core.trees import leaves
from glassgrad._dispatch.interceptors import watching
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._graph.memory import memory_of
from glassgrad._graph.node import Node
from glassgrad._graph.sparse import is_sparse
from glassgrad._transforms.batching.effects import Effects
from glassgrad._transforms.batching.escapes import take_back_escapes
from glassgrad._transforms.batching.functions import OWN_HOOK
from glassgrad._transforms.batching.level import Level
from glassgrad._transforms.batching.rules import in_rows
from glassgrad._transforms.batching.writes import SHARED_TARGET


class Column(NamedTuple):
    """One leaf of the function's result, in every slice."""

    first: Any  # in the first slice, but for a `whole` that was batched
    whole: Tensor | None  # all the slices along a first dimension, if they may differ

    def stacked(self, count: int) -> Tensor:
        if self.whole is not None:
            return self.whole
        return in_rows(ops.expand(self.first, (count, *self.first._sizes)))

    def is_constant(self) -> bool:
        whole = self.whole
        return whole is None or are_same(whole, whole[:1].expand_as(whole))

    def any_one(self) -> Any:
        """The value in one slice."""
        is_batched = batch_of(self.first) is not None
        return self.whole[0] if is_batched and self.whole is not None else self.first


Function = Callable[[list[Any]], Any]
Mapped = tuple[Any, list[Column]]
# Each level runs its function again after an error, which doubles the time. Once an error has come
# through so many loops, the levels within no longer try to batch.
_MOST_RETRIES = 4


class _Retry(threading.local):
    loops_only = False


_retry = _Retry()


def map_slices(
    function: Function,
    inputs: Sequence[Any],
    dims: Sequence[int | None],
    randomness: str,
    chunk_size: int | None = None,
) -> Mapped:
    """Call `function` on the list of `inputs`, each sliced along its dim if it has one.

    Return a result, for its structure, and a column for each of its leaves.
    """
    state = local.state
    before, loops_only = all_modes(state), _retry.loops_only
    try:
        return _mapped(function, inputs, dims, randomness, chunk_size)
    except KeyboardInterrupt:
        restore_modes(state, before)
        raise
    finally:
        _retry.loops_only = loops_only


def _mapped(
    function: Function,
    inputs: Sequence[Any],
    dims: Sequence[int | None],
    randomness: str,
    chunk_size: int | None,
) -> Mapped:
    count = next(x.size(dim) for x, dim in zip(inputs, dims) if dim is not None)
    levels: list[Level] = []
    mapped = [x for x, dim in zip(inputs, dims) if dim is not None]
    if count and not _retry.loops_only and all(map(_can_be_batched, mapped)):
        try:
            return _in_chunks(
                function, inputs, dims, count, chunk_size or count, randomness, levels
            )
        except Unbatchable as stop:
            if stop.level not in levels:
                raise
        except Exception as error:  # It may come of batching. If not, the loop meets it too.
            if not levels or error is levels[-1].error or is_from_signal(error):
                raise
            codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
            _retry.loops_only = codes.count(_looped.__code__) >= _MOST_RETRIES
    # What is written alike in every slice is written once, in the loop too.
    shared = {id(memory_of(x)) for x, d in zip(inputs, dims) if d is None and isinstance(x, Tensor)}
    for level in reversed(levels):
        shared |= {id(memory_of(w.target)) for w in level.writes.values() if not w.is_mapped}
        level.undo()
        take_back_escapes(function, level)
    if levels and levels[-1].failure == SHARED_TARGET:
        shared = set()
    return _looped(function, inputs, dims, count, randomness, shared)


def _can_be_batched(tensor: Tensor) -> bool:
    """A subclass that overrides functions decides for itself what its slices are."""
    handler = getattr(type(tensor), "__torch_function__", None)
    if type(tensor) is not Tensor and handler not in (None, _disabled_torch_function_impl):
        return False
    return not is_sparse(tensor) and not tensor.is_meta


def _in_chunks(
    function: Function,
    inputs: Sequence[Any],
    dims: Sequence[int | None],
    count: int,
    chunk_size: int,
    randomness: str,
    levels: list[Level],
) -> Mapped:
    wholes = [x.movedim(dim, 0) if dim else x for x, dim in zip(inputs, dims)]
    chunks: list[list[Column]] = []
    for start in range(0, count, chunk_size):
        if levels:
            levels[-1].undo_writes(mapped_too=False)
            if randomness == "same":
                levels[-1].undo_draws()
        level = Level(min(chunk_size, count - start), randomness)
        levels.append(level)
        given = list(wholes)
        for at, dim in enumerate(dims):
            if dim is not None:
                whole = wholes[at]
                part = whole if chunk_size >= count else whole[start : start + chunk_size]
                given[at] = level.enter(part)
        result, columns = _run(level, function, given)
        chunks.append(columns)
    if len(chunks) > 1:
        columns = [_joined(parts, levels) for parts in zip(*chunks, strict=True)]
    for level in levels:
        level.widened, level.writes = [], {}  # Batched tensors hold their level.
    return result, columns


def _run(level: Level, function: Function, given: list[Any]) -> Mapped:
    state = local.state
    stack = state.interceptors
    try:
        # Autocast must see one slice's ops, and not those that the rules put in their place.
        casters = [each for each in stack if each is state.caster]
        state.interceptors = (*[each for each in stack if each not in casters], level, *casters)
        try:
            result = function(given)
        finally:
            state.interceptors = stack
        if level.failure is not None:
            level.give_up(level.failure)  # The function has caught it.
        if any(map(_has_hooks, level.bypassed)):
            level.give_up("it hooks a gradient that an outer backward pass computes")
        if take_back_escapes(function, level):
            level.give_up("it keeps a mapped tensor outside")
        taken = set(level.mapped_memories)
        return result, [_column(level, leaf, taken) for leaf in leaves(result)]
    finally:
        level.close()


def _has_hooks(node: Node) -> bool:
    hooks = node._hooks
    if hooks is None:
        return False
    return bool(hooks.tensor or hooks.retained or hooks.after or hooks.before.keys() - {OWN_HOOK})


def _column(level: Level, leaf: Any, taken: set[int]) -> Column:
    if is_sparse(leaf):
        level.give_up("it returns a sparse tensor")
    whole = level.leave(leaf) if isinstance(leaf, Tensor) else None
    if whole is not None:
        if id(memory_of(whole)) in taken or not whole.is_contiguous():
            whole = in_rows(whole)
        taken.add(id(memory_of(whole)))
    return Column(leaf, whole)


def _joined(parts: Sequence[Column], levels: Sequence[Level]) -> Column:
    first = parts[0].first
    if not isinstance(first, Tensor) or all(part.first is first for part in parts):
        return parts[0]
    return Column(first, ops.cat([p.stacked(level.size) for p, level in zip(parts, levels)], 0))


def _looped(
    function: Function,
    inputs: Sequence[Any],
    dims: Sequence[int | None],
    count: int,
    randomness: str,
    shared: set[int],
) -> Mapped:
    """Writes to the `shared` memories are taken back between slices, unless they differ."""
    rows: list[list[Any]] = []
    passes: list[Effects] = []
    expected: list[Tensor] = []
    # An empty batch runs once on zeros, to learn the shapes.
    for index in range(max(count, 1)):
        slices = [
            x
            if dim is None
            else call_again(x.select, dim, index)
            if count
            else x.sum(dim, dtype=x.dtype)
            for x, dim in zip(inputs, dims)
        ]
        effects = Effects(randomness)
        with watching("interceptors", effects):
            result = function(slices)
        # The next slice may overwrite what this one returns.
        rows.append([_kept(leaf, effects) for leaf in leaves(result)])
        for leaf in () if index else rows[0]:  # Refuse now, and not after the last slice.
            if isinstance(leaf, Tensor) and leaf.is_cpu and not is_sparse(leaf):
                check_room((count, *leaf._sizes), leaf.element_size())
        if shared:
            passes.append(effects)
            for key, write in effects.writes.items():
                is_shared = id(memory_of(write.target)) in shared
                effects.writes[key] = write._replace(is_mapped=not is_shared)
            written = [w.target for w in effects.writes.values() if not w.is_mapped]
            if not index:
                expected = [ops.snapshot(target) for target in written]
                shared = shared if written else set()
            elif len(written) != len(expected) or not all(map(are_same, written, expected)):
                for each in reversed(passes):
                    each.undo()
                return _looped(function, inputs, dims, count, randomness, set())
        if index < count - 1:
            if shared:
                effects.undo_writes(mapped_too=False)
            if randomness == "same":
                effects.undo_draws()
    return result, [_stacked(parts, count) for parts in zip(*rows, strict=True)]


def _kept(leaf: Any, effects: Effects) -> Any:
    is_reused = effects.writes and isinstance(leaf, Tensor) and not effects.is_own(leaf)
    return leaf.clone() if is_reused else leaf


def _stacked(parts: Sequence[Any], count: int) -> Column:
    first = parts[0]
    if not isinstance(first, Tensor):
        return Column(first, None)
    if any(part._sizes != first._sizes for part in parts):
        raise RuntimeError(
            "vmap: We do not support batching operators that can support dynamic shape. "
            f"The slices gave the shapes {sorted({part._sizes for part in parts})}."
        )
    whole = ops.stack(list(parts), 0)
    return Column(first, whole if count else whole.narrow(0, 0, 0))


def are_same(a: Tensor, b: Tensor) -> bool:
    return a._sizes == b._sizes and bool(((a == b) | (a.isnan() & b.isnan())).all())
