"""Written by `python -m tools.generate` from `_table/writes.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, wrap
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
    args = (input, value, steps, indices, accumulate, node_class)
    if state.interceptors:
        divert(table.assign, args)
        return
    run_assignment(table.assign, args, state)


table.assign.bind(assign)


def accumulate(input: Tensor, gradient: Tensor, kind: int) -> None:
    """Add to a `.grad`, in place."""
    state = local.state
    if isinstance(kind, Tensor):
        kind = as_number(kind)
    args = (input, gradient, kind)
    if state.interceptors:
        divert(table.accumulate, args)
        return
    overwrite(table.accumulate, args, state)


table.accumulate.bind(accumulate)


def snapshot(input: Tensor) -> Tensor:
    """A copy that stands in for a tensor which is about to be overwritten."""
    state = local.state
    args = (input,)
    if state.interceptors:
        diverted: Tensor = divert(table.snapshot, args)
        return diverted
    plan, array = compute(table.snapshot, args, state)
    return wrap(array)


table.snapshot.bind(snapshot)


def recall(input: Tensor, version: int, values: Values) -> Tensor:
    """What the input held at `version`, before later writes. The journal supplies the `values`."""
    state = local.state
    if isinstance(version, Tensor):
        version = as_number(version)
    args = (input, version, values)
    if state.interceptors:
        diverted: Tensor = divert(table.recall, args)
        return diverted
    plan, array = compute(table.recall, args, state)
    return wrap(array)


table.recall.bind(recall)
