"""Written by `python -m tools.generate` from `_table/resampling.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode
from glassgrad._graph.views import edge_of
from glassgrad._kernels.numpy.resampling import AxisMap
from glassgrad._table import resampling as table


class ResampleBackward0(SavingNode):
    """The backward of `resample`."""

    _op = table.resample
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def resample(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    """Apply one sparse map to each of the last axes."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.resample, (input, maps))
        return diverted
    plan = None
    array = table.resample.launch(input, maps)
    if array is None:
        plan, array = compute(table.resample, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ResampleBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.resample.bind(resample, ResampleBackward0)


class ReflectionPad1DBackward0(SavingNode):
    """The backward of `reflection_pad1d`."""

    _op = table.reflection_pad1d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def reflection_pad1d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.reflection_pad1d, (input, maps))
        return diverted
    plan = None
    array = table.reflection_pad1d.launch(input, maps)
    if array is None:
        plan, array = compute(table.reflection_pad1d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ReflectionPad1DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.reflection_pad1d.bind(reflection_pad1d, ReflectionPad1DBackward0)


class ReflectionPad2DBackward0(SavingNode):
    """The backward of `reflection_pad2d`."""

    _op = table.reflection_pad2d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def reflection_pad2d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.reflection_pad2d, (input, maps))
        return diverted
    plan = None
    array = table.reflection_pad2d.launch(input, maps)
    if array is None:
        plan, array = compute(table.reflection_pad2d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ReflectionPad2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.reflection_pad2d.bind(reflection_pad2d, ReflectionPad2DBackward0)


class ReflectionPad3DBackward0(SavingNode):
    """The backward of `reflection_pad3d`."""

    _op = table.reflection_pad3d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def reflection_pad3d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.reflection_pad3d, (input, maps))
        return diverted
    plan = None
    array = table.reflection_pad3d.launch(input, maps)
    if array is None:
        plan, array = compute(table.reflection_pad3d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ReflectionPad3DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.reflection_pad3d.bind(reflection_pad3d, ReflectionPad3DBackward0)


class ReplicationPad1DBackward0(SavingNode):
    """The backward of `replication_pad1d`."""

    _op = table.replication_pad1d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def replication_pad1d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.replication_pad1d, (input, maps))
        return diverted
    plan = None
    array = table.replication_pad1d.launch(input, maps)
    if array is None:
        plan, array = compute(table.replication_pad1d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ReplicationPad1DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.replication_pad1d.bind(replication_pad1d, ReplicationPad1DBackward0)


class ReplicationPad2DBackward0(SavingNode):
    """The backward of `replication_pad2d`."""

    _op = table.replication_pad2d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def replication_pad2d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.replication_pad2d, (input, maps))
        return diverted
    plan = None
    array = table.replication_pad2d.launch(input, maps)
    if array is None:
        plan, array = compute(table.replication_pad2d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ReplicationPad2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.replication_pad2d.bind(replication_pad2d, ReplicationPad2DBackward0)


class ReplicationPad3DBackward0(SavingNode):
    """The backward of `replication_pad3d`."""

    _op = table.replication_pad3d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def replication_pad3d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.replication_pad3d, (input, maps))
        return diverted
    plan = None
    array = table.replication_pad3d.launch(input, maps)
    if array is None:
        plan, array = compute(table.replication_pad3d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ReplicationPad3DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.replication_pad3d.bind(replication_pad3d, ReplicationPad3DBackward0)


class UpsampleNearest1DBackward0(SavingNode):
    """The backward of `upsample_nearest1d`."""

    _op = table.upsample_nearest1d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_nearest1d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_nearest1d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_nearest1d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_nearest1d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleNearest1DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_nearest1d.bind(upsample_nearest1d, UpsampleNearest1DBackward0)


class UpsampleNearest2DBackward0(SavingNode):
    """The backward of `upsample_nearest2d`."""

    _op = table.upsample_nearest2d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_nearest2d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_nearest2d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_nearest2d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_nearest2d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleNearest2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_nearest2d.bind(upsample_nearest2d, UpsampleNearest2DBackward0)


class UpsampleNearest3DBackward0(SavingNode):
    """The backward of `upsample_nearest3d`."""

    _op = table.upsample_nearest3d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_nearest3d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_nearest3d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_nearest3d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_nearest3d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleNearest3DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_nearest3d.bind(upsample_nearest3d, UpsampleNearest3DBackward0)


class UpsampleNearestExact1DBackward0(SavingNode):
    """The backward of `upsample_nearest_exact1d`."""

    _op = table.upsample_nearest_exact1d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_nearest_exact1d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_nearest_exact1d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_nearest_exact1d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_nearest_exact1d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleNearestExact1DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_nearest_exact1d.bind(upsample_nearest_exact1d, UpsampleNearestExact1DBackward0)


class UpsampleNearestExact2DBackward0(SavingNode):
    """The backward of `upsample_nearest_exact2d`."""

    _op = table.upsample_nearest_exact2d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_nearest_exact2d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_nearest_exact2d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_nearest_exact2d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_nearest_exact2d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleNearestExact2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_nearest_exact2d.bind(upsample_nearest_exact2d, UpsampleNearestExact2DBackward0)


class UpsampleNearestExact3DBackward0(SavingNode):
    """The backward of `upsample_nearest_exact3d`."""

    _op = table.upsample_nearest_exact3d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_nearest_exact3d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_nearest_exact3d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_nearest_exact3d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_nearest_exact3d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleNearestExact3DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_nearest_exact3d.bind(upsample_nearest_exact3d, UpsampleNearestExact3DBackward0)


class UpsampleLinear1DBackward0(SavingNode):
    """The backward of `upsample_linear1d`."""

    _op = table.upsample_linear1d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_linear1d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_linear1d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_linear1d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_linear1d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleLinear1DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_linear1d.bind(upsample_linear1d, UpsampleLinear1DBackward0)


class UpsampleBilinear2DBackward0(SavingNode):
    """The backward of `upsample_bilinear2d`."""

    _op = table.upsample_bilinear2d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_bilinear2d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_bilinear2d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_bilinear2d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_bilinear2d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleBilinear2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_bilinear2d.bind(upsample_bilinear2d, UpsampleBilinear2DBackward0)


class UpsampleTrilinear3DBackward0(SavingNode):
    """The backward of `upsample_trilinear3d`."""

    _op = table.upsample_trilinear3d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_trilinear3d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_trilinear3d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_trilinear3d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_trilinear3d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleTrilinear3DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_trilinear3d.bind(upsample_trilinear3d, UpsampleTrilinear3DBackward0)


class UpsampleBicubic2DBackward0(SavingNode):
    """The backward of `upsample_bicubic2d`."""

    _op = table.upsample_bicubic2d
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_bicubic2d(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_bicubic2d, (input, maps))
        return diverted
    plan = None
    array = table.upsample_bicubic2d.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_bicubic2d, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleBicubic2DBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_bicubic2d.bind(upsample_bicubic2d, UpsampleBicubic2DBackward0)


class UpsampleBilinear2DAaBackward0(SavingNode):
    """The backward of `upsample_bilinear2d_aa`."""

    _op = table.upsample_bilinear2d_aa
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_bilinear2d_aa(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_bilinear2d_aa, (input, maps))
        return diverted
    plan = None
    array = table.upsample_bilinear2d_aa.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_bilinear2d_aa, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleBilinear2DAaBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_bilinear2d_aa.bind(upsample_bilinear2d_aa, UpsampleBilinear2DAaBackward0)


class UpsampleBicubic2DAaBackward0(SavingNode):
    """The backward of `upsample_bicubic2d_aa`."""

    _op = table.upsample_bicubic2d_aa
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_bicubic2d_aa(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_bicubic2d_aa, (input, maps))
        return diverted
    plan = None
    array = table.upsample_bicubic2d_aa.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_bicubic2d_aa, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleBicubic2DAaBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_bicubic2d_aa.bind(upsample_bicubic2d_aa, UpsampleBicubic2DAaBackward0)


class UpsampleLanczos2DAaBackward0(SavingNode):
    """The backward of `upsample_lanczos2d_aa`."""

    _op = table.upsample_lanczos2d_aa
    _argument_names = ("maps",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (maps,) = node._args
        return (table._pull_back(ops, grad, maps),)


def upsample_lanczos2d_aa(input: Tensor, maps: Sequence[AxisMap]) -> Tensor:
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.upsample_lanczos2d_aa, (input, maps))
        return diverted
    plan = None
    array = table.upsample_lanczos2d_aa.launch(input, maps)
    if array is None:
        plan, array = compute(table.upsample_lanczos2d_aa, (input, maps), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = UpsampleLanczos2DAaBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (maps,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, maps), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.upsample_lanczos2d_aa.bind(upsample_lanczos2d_aa, UpsampleLanczos2DAaBackward0)
