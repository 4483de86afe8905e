"""Written by `python -m tools.generate` from `_table/solvers.py`: edit that."""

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
from glassgrad._table import solvers as table


class LinalgInvExBackward0(SavingNode):
    """The backward of `linalg_inv_ex`."""

    _op = table.linalg_inv_ex
    _sources = (("inverse", -1),)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        inverse: Any = unpack(node, 0)
        return (table._inverse_grad(ops, grad, inverse),)


def linalg_inv_ex(input: Tensor) -> tuple[Tensor, Tensor]:
    """Return the inverse, and the position of the first zero pivot."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.linalg_inv_ex, (input,))
        return diverted
    plan = None
    arrays = table.linalg_inv_ex.launch(input)
    if arrays is None:
        plan, arrays = compute(table.linalg_inv_ex, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgInvExBackward0()
            inverse = attach(node, (self_edge,), arrays[0], plan)
            info = wrap(arrays[1])
            node._saved = (save(inverse),)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), (inverse, info), state)
            return (inverse, info)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_inv_ex.bind(linalg_inv_ex, LinalgInvExBackward0)


class LinalgSolveExBackward0(SavingNode):
    """The backward of `linalg_solve_ex`."""

    _op = table.linalg_solve_ex
    _sources = (("self", 0), ("solution", -1))
    _argument_names = ("left", "vector")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (left, vector) = node._args
        self: Any = unpack(node, 0)
        solution: Any = unpack(node, 1) if wanted[0] else None
        return table._solve_grads(ops, grad, self, solution, left, vector, wanted)


def linalg_solve_ex(
    input: Tensor, other: Tensor, left: bool, vector: bool
) -> tuple[Tensor, Tensor]:
    """Solve AX = B, or XA = B. With `vector`, B is a batch of columns."""
    state = local.state
    if isinstance(left, Tensor):
        left = as_number(left)
    if isinstance(vector, Tensor):
        vector = as_number(vector)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(
            table.linalg_solve_ex, (input, other, left, vector)
        )
        return diverted
    plan = None
    arrays = table.linalg_solve_ex.launch(input, other, left, vector)
    if arrays is None:
        plan, arrays = compute(table.linalg_solve_ex, (input, other, left, vector), state)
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
            node = LinalgSolveExBackward0()
            solution = attach(node, (self_edge, other_edge), arrays[0], plan)
            info = wrap(arrays[1])
            node._saved = (save(input), save(solution) if self_edge else None)
            node._args = (left, vector)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, left, vector), (solution, info), state)
            return (solution, info)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_solve_ex.bind(linalg_solve_ex, LinalgSolveExBackward0)


class LinalgSolveTriangularBackward0(SavingNode):
    """The backward of `linalg_solve_triangular`."""

    _op = table.linalg_solve_triangular
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("upper", "left", "unit")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (upper, left, unit) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1) if wanted[0] else None
        return table._triangular_grads(ops, grad, self, result, upper, left, unit, wanted)


def linalg_solve_triangular(
    input: Tensor, other: Tensor, upper: bool, left: bool, unit: bool
) -> Tensor:
    """Solve AX = B, or XA = B, reading one triangle of A."""
    state = local.state
    if isinstance(upper, Tensor):
        upper = as_number(upper)
    if isinstance(left, Tensor):
        left = as_number(left)
    if isinstance(unit, Tensor):
        unit = as_number(unit)
    if state.interceptors:
        diverted: Tensor = divert(table.linalg_solve_triangular, (input, other, upper, left, unit))
        return diverted
    plan = None
    array = table.linalg_solve_triangular.launch(input, other, upper, left, unit)
    if array is None:
        plan, array = compute(
            table.linalg_solve_triangular, (input, other, upper, left, unit), state
        )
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
            node = LinalgSolveTriangularBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._saved = (save(input), save(result) if self_edge else None)
            node._args = (upper, left, unit)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, upper, left, unit), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.linalg_solve_triangular.bind(linalg_solve_triangular, LinalgSolveTriangularBackward0)


class CholeskySolveBackward0(SavingNode):
    """The backward of `solve_by_cholesky`."""

    _op = table.solve_by_cholesky
    _sources = (("factor", 1), ("result", -1))
    _argument_names = ("upper",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (upper,) = node._args
        factor: Any = unpack(node, 0)
        result: Any = unpack(node, 1) if wanted[1] else None
        return table._cholesky_solve_grads(ops, grad, factor, result, upper, wanted)


def solve_by_cholesky(input: Tensor, factor: Tensor, upper: bool) -> Tensor:
    """Solve AX = `self`, given the Cholesky factor of A."""
    state = local.state
    if isinstance(upper, Tensor):
        upper = as_number(upper)
    if state.interceptors:
        diverted: Tensor = divert(table.solve_by_cholesky, (input, factor, upper))
        return diverted
    plan = None
    array = table.solve_by_cholesky.launch(input, factor, upper)
    if array is None:
        plan, array = compute(table.solve_by_cholesky, (input, factor, upper), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        factor_edge = (
            (factor._edge if factor._view is None else edge_of(factor))
            if isinstance(factor, Tensor)
            else None
        )
        if self_edge or factor_edge:
            node = CholeskySolveBackward0()
            result = attach(node, (self_edge, factor_edge), array, plan)
            node._saved = (save(factor), save(result) if factor_edge else None)
            node._args = (upper,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, factor, upper), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.solve_by_cholesky.bind(solve_by_cholesky, CholeskySolveBackward0)


class CholeskyInverseBackward0(SavingNode):
    """The backward of `invert_by_cholesky`."""

    _op = table.invert_by_cholesky
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("upper",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (upper,) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._cholesky_inverse_grad(ops, grad, self, result, upper),)


def invert_by_cholesky(input: Tensor, upper: bool) -> Tensor:
    """Return the inverse of the matrix whose Cholesky factor is `self`."""
    state = local.state
    if isinstance(upper, Tensor):
        upper = as_number(upper)
    if state.interceptors:
        diverted: Tensor = divert(table.invert_by_cholesky, (input, upper))
        return diverted
    plan = None
    array = table.invert_by_cholesky.launch(input, upper)
    if array is None:
        plan, array = compute(table.invert_by_cholesky, (input, upper), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = CholeskyInverseBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (upper,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, upper), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.invert_by_cholesky.bind(invert_by_cholesky, CholeskyInverseBackward0)


class LinalgDetBackward0(SavingNode):
    """The backward of `linalg_det`."""

    _op = table.linalg_det
    _sources = (("self", 0), ("result", -1))
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._det_grad(ops, grad, self, result),)


def linalg_det(input: Tensor) -> Tensor:
    """Return the determinant."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.linalg_det, (input,))
        return diverted
    plan = None
    array = table.linalg_det.launch(input)
    if array is None:
        plan, array = compute(table.linalg_det, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgDetBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.linalg_det.bind(linalg_det, LinalgDetBackward0)


class LinalgSlogdetBackward0(SavingNode):
    """The backward of `linalg_slogdet`."""

    _op = table.linalg_slogdet
    _sources = (("self", 0), ("sign", -1))
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        grad_sign = grad[0]
        grad_logabsdet = grad[1]
        self: Any = unpack(node, 0)
        sign: Any = unpack(node, 1)
        return (table._slogdet_grad(ops, grad_sign, grad_logabsdet, self, sign),)


def linalg_slogdet(input: Tensor) -> tuple[Tensor, Tensor]:
    """Return the determinant's sign and the logarithm of its magnitude."""
    state = local.state
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.linalg_slogdet, (input,))
        return diverted
    plan = None
    arrays = table.linalg_slogdet.launch(input)
    if arrays is None:
        plan, arrays = compute(table.linalg_slogdet, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgSlogdetBackward0()
            (sign, logabsdet) = attach_several(node, (self_edge,), arrays[:2], plan, (0, 1))
            node._saved = (save(input), save(sign))
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), (sign, logabsdet), state)
            return (sign, logabsdet)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_slogdet.bind(linalg_slogdet, LinalgSlogdetBackward0)


class LinalgPinvBackward0(SavingNode):
    """The backward of `linalg_pinv`."""

    _op = table.linalg_pinv
    _sources = (("self", 0), ("result", -1))
    _argument_names = ("hermitian",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (hermitian,) = node._args
        self: Any = unpack(node, 0)
        result: Any = unpack(node, 1)
        return (table._pinv_grad(ops, grad, self, result),)


def linalg_pinv(input: Tensor, atol: Tensor, rtol: Tensor, hermitian: bool) -> Tensor:
    """Return the pseudo-inverse, dropping singular values up to max(atol, rtol · largest)."""
    state = local.state
    if isinstance(hermitian, Tensor):
        hermitian = as_number(hermitian)
    if state.interceptors:
        diverted: Tensor = divert(table.linalg_pinv, (input, atol, rtol, hermitian))
        return diverted
    plan = None
    array = table.linalg_pinv.launch(input, atol, rtol, hermitian)
    if array is None:
        plan, array = compute(table.linalg_pinv, (input, atol, rtol, hermitian), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgPinvBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input), save(result))
            node._args = (hermitian,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, atol, rtol, hermitian), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.linalg_pinv.bind(linalg_pinv, LinalgPinvBackward0)


class LinalgLstsqBackward0(SavingNode):
    """The backward of `linalg_lstsq`."""

    _op = table.linalg_lstsq
    _sources = (("self", 0), ("other", 1))
    _argument_names = ("rcond",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (rcond,) = node._args
        self: Any = unpack(node, 0)
        other: Any = unpack(node, 1) if wanted[0] else None
        return table._lstsq_grads(ops, grad, self, other, rcond, wanted)


def linalg_lstsq(input: Tensor, other: Tensor, rcond: float) -> tuple[Tensor, Tensor, Tensor]:
    """Return the shortest X that minimises ‖AX - B‖, with A's rank and singular values."""
    state = local.state
    if isinstance(rcond, Tensor):
        rcond = as_number(rcond)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(table.linalg_lstsq, (input, other, rcond))
        return diverted
    plan = None
    arrays = table.linalg_lstsq.launch(input, other, rcond)
    if arrays is None:
        plan, arrays = compute(table.linalg_lstsq, (input, other, rcond), state)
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
            node = LinalgLstsqBackward0()
            solution = attach(node, (self_edge, other_edge), arrays[0], plan)
            rank = wrap(arrays[1])
            singular_values = wrap(arrays[2])
            node._saved = (save(input), save(other) if self_edge else None)
            node._args = (rcond,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, other, rcond), (solution, rank, singular_values), state)
            return (solution, rank, singular_values)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_lstsq.bind(linalg_lstsq, LinalgLstsqBackward0)


class LinalgMatrixExpBackward0(SavingNode):
    """The backward of `linalg_matrix_exp`."""

    _op = table.linalg_matrix_exp
    _sources = (("self", 0),)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0)
        return (table._matrix_exp_grad(ops, grad, self),)


def linalg_matrix_exp(input: Tensor) -> Tensor:
    """Return the matrix exponential."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.linalg_matrix_exp, (input,))
        return diverted
    plan = None
    array = table.linalg_matrix_exp.launch(input)
    if array is None:
        plan, array = compute(table.linalg_matrix_exp, (input,), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgMatrixExpBackward0()
            result = attach(node, (self_edge,), array, plan)
            node._saved = (save(input),)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input,), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.linalg_matrix_exp.bind(linalg_matrix_exp, LinalgMatrixExpBackward0)


def check_info(input: Tensor, name: str, problem: str) -> None:
    """Raise for the first matrix that failed. Its code replaces `{0}` in `problem`."""
    state = local.state
    if state.interceptors:
        divert(table.check_info, (input, name, problem))
        return
    compute(table.check_info, (input, name, problem), state)


table.check_info.bind(check_info)
