"""Written by `python -m tools.generate` from `_table/shuffles.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._dispatch.writing import detour
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode
from glassgrad._graph.views import edge_of
from glassgrad._table import shuffles as table


class PixelShuffleBackward0(SavingNode):
    """The backward of `pixel_shuffle`."""

    _op = table.pixel_shuffle
    _argument_names = ("upscale_factor",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (upscale_factor,) = node._args
        return (ops.pixel_unshuffle(grad, upscale_factor),)


def pixel_shuffle(input: Tensor, upscale_factor: int, *, out: Any = None) -> Tensor:
    """Rearrange (..., C · r², H, W) into (..., C, H · r, W · r)."""
    state = local.state
    if isinstance(upscale_factor, Tensor):
        upscale_factor = as_number(upscale_factor)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.pixel_shuffle, (input, upscale_factor), out)
        return diverted
    plan = None
    array = table.pixel_shuffle.launch(input, upscale_factor)
    if array is None:
        try:
            plan, array = compute(table.pixel_shuffle, (input, upscale_factor), state)
        except TypeError:
            if not missed_override((input, upscale_factor), {}):
                raise
            return cast(Tensor, call_again(pixel_shuffle, *(input, upscale_factor)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = PixelShuffleBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (upscale_factor,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, upscale_factor), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.pixel_shuffle.bind(pixel_shuffle, PixelShuffleBackward0)


class PixelUnshuffleBackward0(SavingNode):
    """The backward of `pixel_unshuffle`."""

    _op = table.pixel_unshuffle
    _argument_names = ("downscale_factor",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (downscale_factor,) = node._args
        return (ops.pixel_shuffle(grad, downscale_factor),)


def pixel_unshuffle(input: Tensor, downscale_factor: int, *, out: Any = None) -> Tensor:
    """Rearrange (..., C, H · r, W · r) into (..., C · r², H, W)."""
    state = local.state
    if isinstance(downscale_factor, Tensor):
        downscale_factor = as_number(downscale_factor)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.pixel_unshuffle, (input, downscale_factor), out)
        return diverted
    plan = None
    array = table.pixel_unshuffle.launch(input, downscale_factor)
    if array is None:
        try:
            plan, array = compute(table.pixel_unshuffle, (input, downscale_factor), state)
        except TypeError:
            if not missed_override((input, downscale_factor), {}):
                raise
            return cast(Tensor, call_again(pixel_unshuffle, *(input, downscale_factor)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = PixelUnshuffleBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (downscale_factor,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, downscale_factor), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.pixel_unshuffle.bind(pixel_unshuffle, PixelUnshuffleBackward0)


class ChannelShuffleBackward0(SavingNode):
    """The backward of `channel_shuffle`."""

    _op = table.channel_shuffle
    _argument_names = ("groups",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (groups,) = node._args
        return (ops.channel_shuffle(grad, grad.shape[1] // groups or 1),)


def channel_shuffle(input: Tensor, groups: int, *, out: Any = None) -> Tensor:
    """Interleave `groups` groups of the channels of (N, C, ...)."""
    state = local.state
    if isinstance(groups, Tensor):
        groups = as_number(groups)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.channel_shuffle, (input, groups), out)
        return diverted
    plan = None
    array = table.channel_shuffle.launch(input, groups)
    if array is None:
        try:
            plan, array = compute(table.channel_shuffle, (input, groups), state)
        except TypeError:
            if not missed_override((input, groups), {}):
                raise
            return cast(Tensor, call_again(channel_shuffle, *(input, groups)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ChannelShuffleBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._args = (groups,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, groups), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.channel_shuffle.bind(channel_shuffle, ChannelShuffleBackward0)
