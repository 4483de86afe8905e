"""Written by `python -m tools.generate` from `_table/factorizations.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate, wrap
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    attach_several,
    compute,
    inspect_node,
    wrap_all,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import factorizations as table


class LinalgCholeskyExBackward0(SavingNode):
    """The backward of `linalg_cholesky_ex`."""

    _op = table.linalg_cholesky_ex
    _sources = (("factor", -1),)
    _argument_names = ("upper",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (upper,) = node._args
        factor: Any = unpack(node, 0)
        return (table._cholesky_grad(ops, grad, factor, upper),)


def linalg_cholesky_ex(input: Tensor, upper: bool) -> tuple[Tensor, Tensor]:
    """Return the Cholesky factor, and the order of the first minor that is not positive."""
    state = local.state
    if isinstance(upper, Tensor):
        upper = as_number(upper)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.linalg_cholesky_ex, (input, upper))
        return diverted
    plan = None
    arrays = table.linalg_cholesky_ex.launch(input, upper)
    if arrays is None:
        plan, arrays = compute(table.linalg_cholesky_ex, (input, upper), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgCholeskyExBackward0()
            factor = attach(node, (self_edge,), arrays[0], plan)
            info = wrap(arrays[1])
            node._saved = (save(factor),)
            node._args = (upper,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, upper), (factor, info), state)
            return (factor, info)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_cholesky_ex.bind(linalg_cholesky_ex, LinalgCholeskyExBackward0)


class LinalgLuFactorExBackward0(SavingNode):
    """The backward of `linalg_lu_factor_ex`."""

    _op = table.linalg_lu_factor_ex
    _sources = (("packed", -1), ("pivots", None))
    _argument_names = ("pivot",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (pivot,) = node._args
        packed: Any = unpack(node, 0)
        pivots: Any = unpack(node, 1)
        return (table._lu_factor_grad(ops, grad, packed, pivots),)


def linalg_lu_factor_ex(input: Tensor, pivot: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Return L and U in one matrix, the row swaps, and the position of the first zero pivot."""
    state = local.state
    if isinstance(pivot, Tensor):
        pivot = as_number(pivot)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(table.linalg_lu_factor_ex, (input, pivot))
        return diverted
    plan = None
    arrays = table.linalg_lu_factor_ex.launch(input, pivot)
    if arrays is None:
        plan, arrays = compute(table.linalg_lu_factor_ex, (input, pivot), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgLuFactorExBackward0()
            packed = attach(node, (self_edge,), arrays[0], plan)
            pivots = wrap(arrays[1])
            info = wrap(arrays[2])
            node._saved = (save(packed), save(pivots))
            node._args = (pivot,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, pivot), (packed, pivots, info), state)
            return (packed, pivots, info)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_lu_factor_ex.bind(linalg_lu_factor_ex, LinalgLuFactorExBackward0)


class LuUnpackBackward0(SavingNode):
    """The backward of `lu_triangles`."""

    _op = table.lu_triangles
    _argument_names = ("self_shape",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (self_shape,) = node._args
        grad_lower = grad[0]
        grad_upper = grad[1]
        return (table._lu_unpack_grad(ops, grad_lower, grad_upper, self_shape),)


def lu_triangles(input: Tensor) -> tuple[Tensor, Tensor]:
    """Separate a packed LU factorization into L and U."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.lu_triangles, (input,))
        return diverted
    plan = None
    arrays = table.lu_triangles.launch(input)
    if arrays is None:
        plan, arrays = compute(table.lu_triangles, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LuUnpackBackward0()
            (lower, upper) = attach_several(node, (self_edge,), arrays[:2], plan, (0, 1))
            node._args = (input._array.shape,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), (lower, upper), state)
            return (lower, upper)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.lu_triangles.bind(lu_triangles, LuUnpackBackward0)


def lu_permutation(input: Tensor, pivots: Tensor) -> Tensor:
    """Return the P of A = PLU, given the packed factorization `self` and its row swaps."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.lu_permutation, (input, pivots))
        return diverted
    plan = None
    array = table.lu_permutation.launch(input, pivots)
    if array is None:
        plan, array = compute(table.lu_permutation, (input, pivots), state)
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.lu_permutation.bind(lu_permutation)


class LinalgQrBackward0(SavingNode):
    """The backward of `linalg_qr`."""

    _op = table.linalg_qr
    _sources = (("q", -1), ("r", -2))
    _argument_names = ("mode",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (mode,) = node._args
        grad_q = grad[0]
        grad_r = grad[1]
        q: Any = unpack(node, 0)
        r: Any = unpack(node, 1)
        return (table._qr_grad(ops, grad_q, grad_r, q, r),)


def linalg_qr(input: Tensor, mode: str) -> tuple[Tensor, Tensor]:
    """Return Q and R, in the mode "reduced" or "complete"."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.linalg_qr, (input, mode))
        return diverted
    plan = None
    arrays = table.linalg_qr.launch(input, mode)
    if arrays is None:
        plan, arrays = compute(table.linalg_qr, (input, mode), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgQrBackward0()
            (q, r) = attach_several(node, (self_edge,), arrays[:2], plan, (0, 1))
            node._saved = (save(q), save(r))
            node._args = (mode,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, mode), (q, r), state)
            return (q, r)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_qr.bind(linalg_qr, LinalgQrBackward0)


class GeqrfBackward0(SavingNode):
    """The backward of `householder_reflectors`."""

    _op = table.householder_reflectors
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (table._underivable("geqrf"),)


def householder_reflectors(input: Tensor) -> tuple[Tensor, Tensor]:
    """Return R with the reflectors that make up Q below it, and their scales."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.householder_reflectors, (input,))
        return diverted
    plan = None
    arrays = table.householder_reflectors.launch(input)
    if arrays is None:
        plan, arrays = compute(table.householder_reflectors, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = GeqrfBackward0()
            (packed, tau) = attach_several(node, (self_edge,), arrays[:2], plan, (0, 1))
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), (packed, tau), state)
            return (packed, tau)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.householder_reflectors.bind(householder_reflectors, GeqrfBackward0)


class LinalgLdlFactorExBackward0(SavingNode):
    """The backward of `linalg_ldl_factor_ex`."""

    _op = table.linalg_ldl_factor_ex
    _argument_names = ("hermitian",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (hermitian,) = node._args
        return (table._underivable("linalg_ldl_factor_ex"),)


def linalg_ldl_factor_ex(input: Tensor, hermitian: bool) -> tuple[Tensor, Tensor, Tensor]:
    """Return L and D in one matrix, the pivots, and the position of the first zero in D."""
    state = local.state
    if isinstance(hermitian, Tensor):
        hermitian = as_number(hermitian)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.linalg_ldl_factor_ex, (input, hermitian)
        )
        return diverted
    plan = None
    arrays = table.linalg_ldl_factor_ex.launch(input, hermitian)
    if arrays is None:
        plan, arrays = compute(table.linalg_ldl_factor_ex, (input, hermitian), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgLdlFactorExBackward0()
            packed = attach(node, (self_edge,), arrays[0], plan)
            pivots = wrap(arrays[1])
            info = wrap(arrays[2])
            node._args = (hermitian,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, hermitian), (packed, pivots, info), state)
            return (packed, pivots, info)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_ldl_factor_ex.bind(linalg_ldl_factor_ex, LinalgLdlFactorExBackward0)


class LinalgLdlSolveBackward0(SavingNode):
    """The backward of `linalg_ldl_solve`."""

    _op = table.linalg_ldl_solve
    _argument_names = ("hermitian",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (hermitian,) = node._args
        to_self = (table._underivable("linalg_ldl_solve")) if wanted[0] else None
        to_other = (table._underivable("linalg_ldl_solve")) if wanted[1] else None
        return to_self, to_other


def linalg_ldl_solve(input: Tensor, pivots: Tensor, other: Tensor, hermitian: bool) -> Tensor:
    """Solve AX = B, given the LDL factorization of A."""
    state = local.state
    if isinstance(hermitian, Tensor):
        hermitian = as_number(hermitian)
    if state.interceptors:
        diverted: Tensor = divert(table.linalg_ldl_solve, (input, pivots, other, hermitian))
        return diverted
    plan = None
    array = table.linalg_ldl_solve.launch(input, pivots, other, hermitian)
    if array is None:
        plan, array = compute(table.linalg_ldl_solve, (input, pivots, other, hermitian), state)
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
            node = LinalgLdlSolveBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._args = (hermitian,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, pivots, other, hermitian), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.linalg_ldl_solve.bind(linalg_ldl_solve, LinalgLdlSolveBackward0)
