"""Written by `python -m tools.generate` from `_table/gamma.py`: edit that."""

from __future__ import annotations

import math
from collections.abc import Sequence
from sys import _getframe
from typing import Any, cast
from weakref import ref

from glassgrad._core.clock import next_rank
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number, require_tensors
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._dispatch.runtime import (
    compute,
    inspect_node,
    needs_plan,
)
from glassgrad._dispatch.writing import apply_inplace, detour
from glassgrad._graph.journal import Journal
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import gamma as table


class ErfBackward0(SavingNode):
    """The backward of `erf`."""

    _op = table.erf
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.erf.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.exp(-self * self) * (2 / math.sqrt(math.pi)),)


def erf(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the error function of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.erf, (input,), out)
        return diverted
    plan = None
    array = table.erf.launch(input)
    if array is None:
        try:
            plan, array = compute(table.erf, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(erf, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ErfBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def erf_(input: Tensor) -> Tensor:
    """The in-place form of `erf`."""
    return apply_inplace(table.erf, input, ())


table.erf.bind(erf, ErfBackward0)
bind(erf, "erf")
bind(erf_, "erf_")


class ErfcBackward0(SavingNode):
    """The backward of `erfc`."""

    _op = table.erfc
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.erfc.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.exp(-self * self) * (-2 / math.sqrt(math.pi)),)


def erfc(input: Tensor, *, out: Any = None) -> Tensor:
    """Return 1 - erf(x), accurately for large x."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.erfc, (input,), out)
        return diverted
    plan = None
    array = table.erfc.launch(input)
    if array is None:
        try:
            plan, array = compute(table.erfc, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(erfc, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ErfcBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def erfc_(input: Tensor) -> Tensor:
    """The in-place form of `erfc`."""
    return apply_inplace(table.erfc, input, ())


table.erfc.bind(erfc, ErfcBackward0)
bind(erfc, "erfc")
bind(erfc_, "erfc_")


class ErfinvBackward0(SavingNode):
    """The backward of `erfinv`."""

    _op = table.erfinv
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.erfinv.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (grad * ops.exp(result * result) * (math.sqrt(math.pi) / 2),)


def erfinv(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the inverse error function of each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.erfinv, (input,), out)
        return diverted
    plan = None
    array = table.erfinv.launch(input)
    if array is None:
        try:
            plan, array = compute(table.erfinv, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(erfinv, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = ErfinvBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            storage.journal = journal = Journal()
            node._saved = ((array, journal, 0, storage, 0, ref(result)),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def erfinv_(input: Tensor) -> Tensor:
    """The in-place form of `erfinv`."""
    return apply_inplace(table.erfinv, input, ())


table.erfinv.bind(erfinv, ErfinvBackward0)
bind(erfinv, "erfinv")
bind(erfinv_, "erfinv_")


class LgammaBackward0(SavingNode):
    """The backward of `lgamma`."""

    _op = table.lgamma
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.lgamma.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.digamma(self),)


def lgamma(input: Tensor, *, out: Any = None) -> Tensor:
    """Return log |Γ(x)| for each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.lgamma, (input,), out)
        return diverted
    plan = None
    array = table.lgamma.launch(input)
    if array is None:
        try:
            plan, array = compute(table.lgamma, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(lgamma, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LgammaBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def lgamma_(input: Tensor) -> Tensor:
    """The in-place form of `lgamma`."""
    return apply_inplace(table.lgamma, input, ())


table.lgamma.bind(lgamma, LgammaBackward0)
bind(lgamma, "lgamma")
bind(lgamma_, "lgamma_")


class DigammaBackward0(SavingNode):
    """The backward of `digamma`."""

    _op = table.digamma
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.digamma.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.digamma_derivative(self, 1),)


def digamma(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the derivative of log Γ at each element."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.digamma, (input,), out)
        return diverted
    plan = None
    array = table.digamma.launch(input)
    if array is None:
        try:
            plan, array = compute(table.digamma, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(digamma, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = DigammaBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def digamma_(input: Tensor) -> Tensor:
    """The in-place form of `digamma`."""
    return apply_inplace(table.digamma, input, ())


table.digamma.bind(digamma, DigammaBackward0)
bind(digamma, "digamma")
bind(digamma_, "digamma_")


class I0Backward0(SavingNode):
    """The backward of `i0`."""

    _op = table.i0
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.i0.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (grad * ops.i1(self),)


def i0(input: Tensor, *, out: Any = None) -> Tensor:
    """Return the modified Bessel function of the first kind and order zero."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.i0, (input,), out)
        return diverted
    plan = None
    array = table.i0.launch(input)
    if array is None:
        try:
            plan, array = compute(table.i0, (input,), state)
        except TypeError:
            if not missed_override((input,), {}):
                raise
            return cast(Tensor, call_again(i0, *(input,)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = I0Backward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def i0_(input: Tensor) -> Tensor:
    """The in-place form of `i0`."""
    return apply_inplace(table.i0, input, ())


table.i0.bind(i0, I0Backward0)
bind(i0, "i0")
bind(i0_, "i0_")


class PolygammaBackward0(SavingNode):
    """The backward of `digamma_derivative`."""

    _op = table.digamma_derivative
    _sources = (("self", 0),)
    _argument_names = ("n",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (n,) = node._args
        if ops is HOST_OPS:
            return (table.digamma_derivative.gradients[0](grad, unpack(node, 0), n),)
        self: Any = unpack(node, 0)
        return (grad * ops.digamma_derivative(self, n + 1),)


def digamma_derivative(input: Tensor, n: int) -> Tensor:
    """Return the `n`th derivative of the digamma function."""
    state = local.state
    if isinstance(n, Tensor):
        n = as_number(n)
    if state.interceptors:
        diverted: Tensor = divert(table.digamma_derivative, (input, n))
        return diverted
    plan = None
    array = table.digamma_derivative.launch(input, n)
    if array is None:
        plan, array = compute(table.digamma_derivative, (input, n), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = PolygammaBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge,)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input),)
            node._args = (n,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, n), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.digamma_derivative.bind(digamma_derivative, PolygammaBackward0)


class IgammaBackward0(SavingNode):
    """The backward of `igamma`."""

    _op = table.igamma
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.igamma.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.igamma.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (grad * table._lower_gamma_by_shape(ops, self, other)) if wanted[0] else None
        to_other = (grad * table._gamma_density(ops, self, other)) if wanted[1] else None
        return to_self, to_other


def igamma(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the regularized lower incomplete gamma function P(input, other)."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("igamma", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.igamma, (input, other), out)
        return diverted
    plan = None
    array = table.igamma.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.igamma, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(igamma, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = IgammaBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input), save(other))
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def igamma_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `igamma`."""
    return apply_inplace(table.igamma, input, (other,))


table.igamma.bind(igamma, IgammaBackward0)
bind(igamma, "igamma")
bind(igamma_, "igamma_")


class IgammacBackward0(SavingNode):
    """The backward of `igammac`."""

    _op = table.igammac
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.igammac.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.igammac.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (-grad * table._lower_gamma_by_shape(ops, self, other)) if wanted[0] else None
        to_other = (-grad * table._gamma_density(ops, self, other)) if wanted[1] else None
        return to_self, to_other


def igammac(input: Tensor | Number, other: Tensor | Number, *, out: Any = None) -> Tensor:
    """Return the regularized upper incomplete gamma function 1 - P(input, other)."""
    state = local.state
    if not (isinstance(input, Tensor) and isinstance(other, Tensor)):
        require_tensors("igammac", input=input, other=other)
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.igammac, (input, other), out)
        return diverted
    plan = None
    array = table.igammac.launch(input, other)
    if array is None:
        try:
            plan, array = compute(table.igammac, (input, other), state)
        except TypeError:
            if not missed_override((input, other), {}):
                raise
            return cast(Tensor, call_again(igammac, *(input, other)))
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        other_edge = (
            (other._edge if other._view is None else edge_of(other))
            if isinstance(other, Tensor)
            else None
        )
        if self_edge or other_edge:
            node = IgammacBackward0()
            frame = _getframe(1)
            while (
                ours := IN_LIBRARY[(code := frame.f_code).co_filename]
            ) and frame.f_back is not None:
                frame = frame.f_back
            node._site = (code, frame.f_lasti) if ours is False else library_site(frame)
            node._edges = (self_edge, other_edge)
            node._rank = next_rank()
            node._shape = array.shape
            node._dtype = array.dtype
            node._plain = True
            result._edge = node
            if plan is not None or (node._dtype is not F32 and node._dtype is not F64):
                needs_plan(node, result, plan)
            node._saved = (save(input), save(other))
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


def igammac_(input: Tensor, other: Tensor | Number) -> Tensor:
    """The in-place form of `igammac`."""
    return apply_inplace(table.igammac, input, (other,))


table.igammac.bind(igammac, IgammacBackward0)
bind(igammac, "igammac")
bind(igammac_, "igammac_")
