"""Selective checkpoints: the results that a policy keeps, and handing them to the repeat.

A result is found by how it was computed: its op, its arguments, and how those were computed. So a
repeat that runs other ops, or in another order, computes again and never gets another's value.
"""

from __future__ import annotations

import contextlib
import weakref
from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from glassgrad._C import DisableTorchFunction
from glassgrad._core.batched import is_readable
from glassgrad._core.grad_mode import Mode
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, twin
from glassgrad._core.trees import leaves
from glassgrad._dispatch.interceptors import watching_outermost
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._dispatch.supplied import with_results
from glassgrad._graph.memory import memory_of
from glassgrad._graph.op import Op
from glassgrad._graph.sparse import is_sparse
from glassgrad._transforms.batching.effects import written_by

Keeps = Callable[[Op, tuple[Any, ...], Any], bool]


class Selection:
    """What the two runs of one checkpoint share."""

    def __init__(self, keeps: Keeps) -> None:
        self.keeps = keeps
        self.kept: defaultdict[Hashable, deque[list[Tensor | None]]] = defaultdict(deque)
        self._numbers: dict[Hashable, int] = {}
        # For each memory: the number of the recipe that filled it, or a token if none did.
        self._contents: weakref.WeakKeyDictionary[Storage, Hashable] = weakref.WeakKeyDictionary()

    def recipe(self, op: Op, args: tuple[Any, ...], draws: int) -> int:
        key = op, self._describe(args), draws if "stream" in op.parameters else None
        return self._numbers.setdefault(key, len(self._numbers))

    def _describe(self, value: Any) -> Hashable:
        if isinstance(value, Tensor):
            if not is_readable(value) or is_sparse(value):
                return object()
            contents = self._contents.setdefault(memory_of(value), object())
            with DisableTorchFunction():
                return contents, value._sizes, value.stride(), value.storage_offset(), value.dtype
        if isinstance(value, tuple | list):
            return tuple(map(self._describe, value))
        if isinstance(value, np.ndarray):
            return value.shape, value.dtype, value.tobytes()
        if isinstance(value, int | float | complex | slice):
            return repr(value)  # 1 is not 1.0, and 0.0 is not -0.0.
        return value if isinstance(value, Hashable) else object()

    def note(self, recipe: int, filled: list[Any]) -> None:
        for position, tensor in enumerate(filled):
            if isinstance(tensor, Tensor):
                self._contents[memory_of(tensor)] = recipe, position


class Run(contextlib.AbstractContextManager[None]):
    """The context of the first run, or of every repeat. While it is open, it is an interceptor."""

    def __init__(self, selection: Selection, *, is_repeat: bool) -> None:
        self._selection, self._is_repeat = selection, is_repeat
        self._draws = 0
        self._exit = contextlib.ExitStack()

    def __enter__(self) -> None:
        self._draws = 0
        self._exit.enter_context(watching_outermost(self))

    def __exit__(self, *exception: object) -> None:
        self._exit.close()

    def __call__(self, op: Op, args: tuple[Any, ...]) -> Any:
        if op.view or not (op.form or op.writes):
            return op.function(*args)
        selection, draws = self._selection, "stream" in op.parameters
        self._draws += draws
        recipe = selection.recipe(op, args, self._draws)
        kept = selection.kept.get(recipe) if self._is_repeat else None
        values = kept.popleft() if kept else None
        if values is not None and all(map(_is_untouched, values)):
            with Mode(interceptors=()):
                # Copies, since the program may still hold the first results.
                copies = [None if x is None else ops.snapshot(x) for x in values]
                result = with_results(op, args, copies)
        else:
            result = op.function(*args)
        parts = leaves(result)
        selection.note(recipe, written_by(op, args) if op.writes else parts)
        can_be_kept = op.node is not None and not op.writes and not draws
        if can_be_kept and not self._is_repeat and selection.keeps(op, args, result):
            selection.kept[recipe].append([None if x is None else twin(x) for x in parts])
        return result


def _is_untouched(value: Tensor | None) -> bool:
    if value is None:
        return True
    storage = value._storage
    return not (storage.version or storage.exported or storage.last_hidden_write)
