"""Written by `python -m tools.generate` from `_table/spectra.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach_several,
    compute,
    inspect_node,
    wrap_all,
)
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import spectra as table


def check_gaps(input: Tensor, pulls: Tensor, name: str) -> None:
    """Warn if backward divides by a gap between the values `self` that is only rounding.

    `pulls` has the size of each vector's gradient, in which the numerators' errors are measured.
    Exactly equal values give NaN, which has its own warning.
    """
    state = local.state
    if state.interceptors:
        divert(table.check_gaps, (input, pulls, name))
        return
    compute(table.check_gaps, (input, pulls, name), state)


table.check_gaps.bind(check_gaps)


def check_independent(input: Tensor) -> None:
    """Warn if the unit eigenvectors whose inverse is `self` are parallel but for rounding."""
    state = local.state
    if state.interceptors:
        divert(table.check_independent, (input,))
        return
    compute(table.check_independent, (input,), state)


table.check_independent.bind(check_independent)


class LinalgEighBackward0(SavingNode):
    """The backward of `linalg_eigh`."""

    _op = table.linalg_eigh
    _sources = (("self", 0), ("values", -1), ("vectors", -2))
    _argument_names = ("uplo", "compute_v")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (uplo, compute_v) = node._args
        grad_values = grad[0]
        grad_vectors = grad[1]
        self: Any = unpack(node, 0)
        values: Any = unpack(node, 1)
        vectors: Any = unpack(node, 2)
        return (table._eigh_grad(ops, grad_values, grad_vectors, self, values, vectors, uplo),)


def linalg_eigh(input: Tensor, uplo: str, compute_v: bool) -> tuple[Tensor, Tensor]:
    """Return the ascending eigenvalues and the eigenvectors of a Hermitian matrix."""
    state = local.state
    if isinstance(compute_v, Tensor):
        compute_v = as_number(compute_v)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.linalg_eigh, (input, uplo, compute_v))
        return diverted
    plan = None
    arrays = table.linalg_eigh.launch(input, uplo, compute_v)
    if arrays is None:
        plan, arrays = compute(table.linalg_eigh, (input, uplo, compute_v), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgEighBackward0()
            (values, vectors) = attach_several(node, (self_edge,), arrays[:2], plan, (0, 1))
            node._saved = (save(input), save(values), save(vectors))
            node._args = (uplo, compute_v)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, uplo, compute_v), (values, vectors), state)
            return (values, vectors)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_eigh.bind(linalg_eigh, LinalgEighBackward0)


class LinalgEigBackward0(SavingNode):
    """The backward of `linalg_eig`."""

    _op = table.linalg_eig
    _sources = (("self", 0), ("values", -1), ("vectors", -2))
    _argument_names = ("compute_v",)
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (compute_v,) = node._args
        grad_values = grad[0]
        grad_vectors = grad[1]
        self: Any = unpack(node, 0)
        values: Any = unpack(node, 1)
        vectors: Any = unpack(node, 2)
        return (table._eig_grad(ops, grad_values, grad_vectors, self, values, vectors),)


def linalg_eig(input: Tensor, compute_v: bool) -> tuple[Tensor, Tensor]:
    """Return the complex eigenvalues and unit eigenvectors of a square matrix."""
    state = local.state
    if isinstance(compute_v, Tensor):
        compute_v = as_number(compute_v)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor] = divert(table.linalg_eig, (input, compute_v))
        return diverted
    plan = None
    arrays = table.linalg_eig.launch(input, compute_v)
    if arrays is None:
        plan, arrays = compute(table.linalg_eig, (input, compute_v), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgEigBackward0()
            (values, vectors) = attach_several(node, (self_edge,), arrays[:2], plan, (0, 1))
            node._saved = (save(input), save(values), save(vectors))
            node._args = (compute_v,)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, compute_v), (values, vectors), state)
            return (values, vectors)
    results: tuple[Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_eig.bind(linalg_eig, LinalgEigBackward0)


class LinalgSvdBackward0(SavingNode):
    """The backward of `linalg_svd`."""

    _op = table.linalg_svd
    _sources = (("self", 0), ("u", -1), ("s", -2), ("vh", -3))
    _argument_names = ("full_matrices", "compute_uv")
    _on_tensors = True

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (full_matrices, compute_uv) = node._args
        grad_u = grad[0]
        grad_s = grad[1]
        grad_vh = grad[2]
        self: Any = unpack(node, 0)
        u: Any = unpack(node, 1)
        s: Any = unpack(node, 2)
        vh: Any = unpack(node, 3)
        return (table._svd_grad(ops, grad_u, grad_s, grad_vh, self, u, s, vh),)


def linalg_svd(
    input: Tensor, full_matrices: bool, compute_uv: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """Return U, the descending singular values, and Vᴴ."""
    state = local.state
    if isinstance(full_matrices, Tensor):
        full_matrices = as_number(full_matrices)
    if isinstance(compute_uv, Tensor):
        compute_uv = as_number(compute_uv)
    if state.interceptors:
        diverted: tuple[Tensor, Tensor, Tensor] = divert(
            table.linalg_svd, (input, full_matrices, compute_uv)
        )
        return diverted
    plan = None
    arrays = table.linalg_svd.launch(input, full_matrices, compute_uv)
    if arrays is None:
        plan, arrays = compute(table.linalg_svd, (input, full_matrices, compute_uv), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        if self_edge:
            node = LinalgSvdBackward0()
            (u, s, vh) = attach_several(node, (self_edge,), arrays[:3], plan, (0, 1, 2))
            node._saved = (save(input), save(u), save(s), save(vh))
            node._args = (full_matrices, compute_uv)
            node._plain = False
            if state.invalid or state.recorders:
                inspect_node(node, (input, full_matrices, compute_uv), (u, s, vh), state)
            return (u, s, vh)
    results: tuple[Tensor, Tensor, Tensor] = wrap_all(arrays)
    return results


table.linalg_svd.bind(linalg_svd, LinalgSvdBackward0)
