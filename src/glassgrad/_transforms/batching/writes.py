"""Writes in a batched run. Each goes to all the slices, and is noted in one slice's graph."""

from __future__ import annotations

from typing import Any

from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, twin
from glassgrad._dispatch.namespaces import TENSOR_OPS as ops
from glassgrad._dispatch.writing import record_write
from glassgrad._graph.memory import memory_of
from glassgrad._graph.op import Op
from glassgrad._graph.views import edge_of
from glassgrad._graph.writes import check_writable, report_write
from glassgrad._transforms.batching.effects import stream_position, written_by
from glassgrad._transforms.batching.rules import Args, Subscript, each_slice, fitted

SHARED_TARGET = "it writes a mapped value to a tensor that all the slices share"
# These fill a tensor of any shape with independent numbers.
_ELEMENTWISE_DRAWS = {
    f"draw_{name}"
    for name in "uniform normal log_normal exponential cauchy geometric bernoulli integers".split()
}


def write(level: Any, op: Op, args: Args) -> None:
    if op.name == "assign":
        _assign(level, *args)
        return
    targets = written_by(op, args)
    for target in targets:
        check_writable(target, local.state)
        _open(level, target, keep_values=op.name not in _ELEMENTWISE_DRAWS)
    if op.name in _ELEMENTWISE_DRAWS and level.randomness == "different":
        op.function(level.lift(args[0]), *args[1:])
    elif stream_position(op) is not None or not op.elementwise:
        each_slice(level, op, args)
    else:
        level.give_up(f"{op.name} has no batching rule")
    for target in targets:
        _report(target)


def _open(level: Any, target: Tensor, keep_values: bool) -> None:
    """Make `target` ready to take other values in each slice."""
    if (whole := level.whole_of(target)) is None:
        level.widen(target, keep_values=keep_values)
    elif not level.is_own(target):
        if level.mapped_memories.count(id(memory_of(whole))) > 1:
            level.give_up("it writes to one of two arguments that share their memory")
        level.before_write(whole, is_mapped=True)


def _report(target: Tensor) -> None:
    """One slice's graph keeps no old values, so a node that needs them ends the batched run."""
    report_write(target)
    if target._storage.owner is not None:
        original = twin(target)
        original._storage = target._storage.owner
        report_write(original)


def _assign(
    level: Any,
    target: Tensor,
    value: Any,
    steps: Any,
    indices: Any,
    accumulate: bool,
    node_class: Any,
) -> None:
    state = local.state
    recording = state.recording
    value_edge = edge_of(value) if recording else None
    check_writable(target, state, value_edge is not None)
    is_complete = not steps and indices is None and not accumulate and value is not target
    _open(level, target, keep_values=not is_complete)
    if isinstance(value, Tensor):
        level.catch_up(value)
    place = target
    for op, args in steps:
        place = level._view(op, (place, *args))
    source, places = value, None
    if indices is not None:
        subscript = Subscript(level, place.ndim, indices)
        source, places = subscript.placed(level, value), subscript.indices
    elif (source := level.whole_of(value)) is None:
        source = value
    elif value.ndim != place.ndim:
        source = source.reshape((level.size, *fitted(value._sizes, place.ndim)))
    if isinstance(source, Tensor) and places is None and source is value:
        fitted(value._sizes, place.ndim)
    matters = recording and level.matters_outside((target, value))
    in_function = state.in_function
    state.recording, state.in_function = matters, in_function or recording
    try:
        whole = level.lift(place)
        if node_class is None and source is value:  # The history that it has is one slice's.
            ops.assign(whole, source)
        else:
            ops.assign(whole, source, (), places, accumulate, node_class)
    finally:
        state.recording, state.in_function = recording, in_function
    _report(target)
    if recording:
        record_write(target, value_edge, node_class, steps, indices, accumulate)
        if matters and (edge := edge_of(target)) is not None:
            level.bypassed.append(edge)
