"""Written by `python -m tools.generate` from `_table/writes.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number, Values
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    compute,
)
from glassgrad._dispatch.writing import overwrite, run_assignment
from glassgrad._graph.regions import Steps
from glassgrad._graph.writes import CopyBackwards, Write
from glassgrad._table import writes as table


def assign(
    input: Tensor,
    value: Tensor | Number,
    steps: Steps = (),
    indices: Sequence[Tensor | None] | None = None,
    accumulate: bool = False,
    node_class: type[Write] | None = CopyBackwards,
) -> None:
    """`replay(input, steps)[indices] = value`, where `value` is a tensor or a number.

    Unlike other ops that write, it is recorded: as a `node_class`, or with none by handing the
    history of the value to the target.
    """
    state = local.state
    if isinstance(accumulate, Tensor):
        accumulate = as_number(accumulate)
    if state.interceptors:
        divert(table.assign, (input, value, steps, indices, accumulate, node_class))
        return
    run_assignment(table.assign, (input, value, steps, indices, accumulate, node_class), state)


table.assign.bind(assign)


def accumulate(input: Tensor, gradient: Tensor, kind: int) -> None:
    """Add to a `.grad`, in place."""
    state = local.state
    if isinstance(kind, Tensor):
        kind = as_number(kind)
    if state.interceptors:
        divert(table.accumulate, (input, gradient, kind))
        return
    overwrite(table.accumulate, (input, gradient, kind), state)


table.accumulate.bind(accumulate)


def snapshot(input: Tensor) -> Tensor:
    """A copy that stands in for a tensor which is about to be overwritten."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.snapshot, (input,))
        return diverted
    plan = None
    array = table.snapshot.launch(input)
    if array is None:
        plan, array = compute(table.snapshot, (input,), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.snapshot.bind(snapshot)


def recall(input: Tensor, version: int, values: Values) -> Tensor:
    """What the input held at `version`, before later writes. The journal supplies the `values`."""
    state = local.state
    if isinstance(version, Tensor):
        version = as_number(version)
    if state.interceptors:
        diverted: Tensor = divert(table.recall, (input, version, values))
        return diverted
    plan = None
    array = table.recall.launch(input, version, values)
    if array is None:
        plan, array = compute(table.recall, (input, version, values), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.recall.bind(recall)
