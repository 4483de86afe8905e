"""Written by `python -m tools.generate` from `_table/special_functions.py`: edit that."""

from __future__ import annotations

import math
from collections.abc import Sequence
from sys import _getframe
from typing import Any
from weakref import ref

from glassgrad._core.clock import next_rank
from glassgrad._core.dtypes import F32, F64
from glassgrad._core.sites import IN_LIBRARY, library_site
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number, require_tensors
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.namespaces import HOST_OPS
from glassgrad._dispatch.runtime import (
    compute,
    inspect_node,
    needs_plan,
)
from glassgrad._graph.journal import Journal
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import special_functions as table


class SpecialEntrBackward0(SavingNode):
    """The backward of `entr`."""

    _op = table.entr
    _sources = (("self", 0),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.entr.gradients[0](grad, unpack(node, 0)),)
        self: Any = unpack(node, 0)
        return (-grad * (1 + ops.log(self)),)


def entr(input: Tensor) -> Tensor:
    """Return -x log x: 0 at zero, and -inf below it."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.entr, (input,))
        return diverted
    plan = None
    array = table.entr.launch(input)
    if array is None:
        plan, array = compute(table.entr, (input,), state)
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
            node = SpecialEntrBackward0()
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


table.entr.bind(entr, SpecialEntrBackward0)


class SpecialErfcxBackward0(SavingNode):
    """The backward of `erfcx`."""

    _op = table.erfcx
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.erfcx.gradients[0](grad, unpack(node, 0), unpack(node, 1)),)
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (2 * grad * (self * result - 1 / math.sqrt(math.pi)),)


def erfcx(input: Tensor) -> Tensor:
    """Return exp(x²) · erfc(x), without overflow for large x."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.erfcx, (input,))
        return diverted
    plan = None
    array = table.erfcx.launch(input)
    if array is None:
        plan, array = compute(table.erfcx, (input,), state)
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
            node = SpecialErfcxBackward0()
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
            node._saved = (save(input), (array, journal, 0, storage, 0, ref(result)))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.erfcx.bind(erfcx, SpecialErfcxBackward0)


class SpecialI0EBackward0(SavingNode):
    """The backward of `i0e`."""

    _op = table.i0e
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.i0e.gradients[0](grad, unpack(node, 0), unpack(node, 1)),)
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (grad * (ops.i1e(self) - ops.sign(self) * result),)


def i0e(input: Tensor) -> Tensor:
    """Return exp(-|x|) · I₀(x)."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.i0e, (input,))
        return diverted
    plan = None
    array = table.i0e.launch(input)
    if array is None:
        plan, array = compute(table.i0e, (input,), state)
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
            node = SpecialI0EBackward0()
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
            node._saved = (save(input), (array, journal, 0, storage, 0, ref(result)))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.i0e.bind(i0e, SpecialI0EBackward0)


class SpecialI1Backward0(SavingNode):
    """The backward of `i1`."""

    _op = table.i1
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.i1.gradients[0](grad, unpack(node, 0), unpack(node, 1)),)
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (grad * (ops.i0(self) - table._i1_over_x(ops, self, result)),)


def i1(input: Tensor) -> Tensor:
    """Return I₁(x), the modified Bessel function of the first kind and order one."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.i1, (input,))
        return diverted
    plan = None
    array = table.i1.launch(input)
    if array is None:
        plan, array = compute(table.i1, (input,), state)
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
            node = SpecialI1Backward0()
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
            node._saved = (save(input), (array, journal, 0, storage, 0, ref(result)))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.i1.bind(i1, SpecialI1Backward0)


class SpecialI1EBackward0(SavingNode):
    """The backward of `i1e`."""

    _op = table.i1e
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.i1e.gradients[0](grad, unpack(node, 0), unpack(node, 1)),)
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (
            grad
            * (ops.i0e(self) - ops.sign(self) * result - table._i1_over_x(ops, self, result, True)),
        )


def i1e(input: Tensor) -> Tensor:
    """Return exp(-|x|) · I₁(x)."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.i1e, (input,))
        return diverted
    plan = None
    array = table.i1e.launch(input)
    if array is None:
        plan, array = compute(table.i1e, (input,), state)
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
            node = SpecialI1EBackward0()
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
            node._saved = (save(input), (array, journal, 0, storage, 0, ref(result)))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.i1e.bind(i1e, SpecialI1EBackward0)


class SpecialLogNdtrBackward0(SavingNode):
    """The backward of `log_ndtr`."""

    _op = table.log_ndtr
    _sources = (("self", 0), ("result", -1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.log_ndtr.gradients[0](grad, unpack(node, 0), unpack(node, 1)),)
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._log_ndtr_grad(ops, grad, self, result),)


def log_ndtr(input: Tensor) -> Tensor:
    """Return the logarithm of the standard normal distribution function."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.log_ndtr, (input,))
        return diverted
    plan = None
    array = table.log_ndtr.launch(input)
    if array is None:
        plan, array = compute(table.log_ndtr, (input,), state)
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
            node = SpecialLogNdtrBackward0()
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
            node._saved = (save(input), (array, journal, 0, storage, 0, ref(result)))
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.log_ndtr.bind(log_ndtr, SpecialLogNdtrBackward0)


class SpecialNdtriBackward0(SavingNode):
    """The backward of `ndtri`."""

    _op = table.ndtri
    _sources = (("result", -1),)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (table.ndtri.gradients[0](grad, unpack(node, 0)),)
        result: Any = unpack(node, 0)
        return (grad * math.sqrt(math.tau) * ops.exp(0.5 * result * result),)


def ndtri(input: Tensor) -> Tensor:
    """Return the quantile of the standard normal distribution."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.ndtri, (input,))
        return diverted
    plan = None
    array = table.ndtri.launch(input)
    if array is None:
        plan, array = compute(table.ndtri, (input,), state)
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
            node = SpecialNdtriBackward0()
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


table.ndtri.bind(ndtri, SpecialNdtriBackward0)


class SpecialXlog1PyBackward0(SavingNode):
    """The backward of `xlog1py`."""

    _op = table.xlog1py
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.xlog1py.gradients[0](grad, unpack(node, 0), unpack(node, 1))
                if wanted[0]
                else None,
                table.xlog1py.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1)
        to_self = (table._xlog1py_grad_self(ops, grad, self, other)) if wanted[0] else None
        to_other = (grad * self / (other + 1)) if wanted[1] else None
        return to_self, to_other


def xlog1py(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return self · log(1 + other), which is 0 where `self` is 0 and `other` is not NaN."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("xlog1py", input=input, other=other)
    if state.interceptors:
        diverted: Tensor = divert(table.xlog1py, (input, other))
        return diverted
    plan = None
    array = table.xlog1py.launch(input, other)
    if array is None:
        plan, array = compute(table.xlog1py, (input, other), state)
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
            node = SpecialXlog1PyBackward0()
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


table.xlog1py.bind(xlog1py, SpecialXlog1PyBackward0)


class SpecialZetaBackward0(SavingNode):
    """The backward of `zeta`."""

    _op = table.zeta
    _sources = (("self", 0), ("other", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops is HOST_OPS:
            return (
                table.zeta.gradients[0](grad) if wanted[0] else None,
                table.zeta.gradients[1](grad, unpack(node, 0), unpack(node, 1))
                if wanted[1]
                else None,
            )
        self: Any = unpack(node, 0) if wanted[1] else None
        other: Any = unpack(node, 1) if wanted[1] else None
        to_self = (table._zeta_grad_self(ops, grad)) if wanted[0] else None
        to_other = (grad * -self * ops.zeta(self + 1, other)) if wanted[1] else None
        return to_self, to_other


def zeta(input: Tensor | Number, other: Tensor | Number) -> Tensor:
    """Return the Hurwitz zeta function: the sum of (k + other)^-self over k ≥ 0."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(other, Tensor)):
        require_tensors("zeta", input=input, other=other)
    if state.interceptors:
        diverted: Tensor = divert(table.zeta, (input, other))
        return diverted
    plan = None
    array = table.zeta.launch(input, other)
    if array is None:
        plan, array = compute(table.zeta, (input, other), state)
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
            node = SpecialZetaBackward0()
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
            node._saved = (save(input) if other_edge else None, save(other) if other_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.zeta.bind(zeta, SpecialZetaBackward0)


def tabulated(input: Tensor, name: str) -> Tensor:
    """Evaluate SciPy's function `name`, without a derivative."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.tabulated, (input, name))
        return diverted
    plan = None
    array = table.tabulated.launch(input, name)
    if array is None:
        plan, array = compute(table.tabulated, (input, name), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.tabulated.bind(tabulated)


def orthogonal_polynomial(
    input: Tensor | Number, n: Tensor | Number, family: str, shifted: bool
) -> Tensor:
    """Evaluate the polynomial of degree `n`, rounded towards zero; negative degrees give 0."""
    state = local.state
    if not (isinstance(input, Tensor) or isinstance(n, Tensor)):
        require_tensors("orthogonal_polynomial", input=input, n=n)
    if isinstance(shifted, Tensor):
        shifted = as_number(shifted)
    if state.interceptors:
        diverted: Tensor = divert(table.orthogonal_polynomial, (input, n, family, shifted))
        return diverted
    plan = None
    array = table.orthogonal_polynomial.launch(input, n, family, shifted)
    if array is None:
        plan, array = compute(table.orthogonal_polynomial, (input, n, family, shifted), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.orthogonal_polynomial.bind(orthogonal_polynomial)
