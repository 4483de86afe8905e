"""Written by `python -m tools.generate` from `_table/products.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

from glassgrad._core.overriding import call_again, missed_override
from glassgrad._core.state import local
from glassgrad._core.storage import Storage
from glassgrad._core.tensor import Tensor, allocate
from glassgrad._core.types import Number
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import bind
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.runtime import (
    attach,
    compute,
    inspect_node,
)
from glassgrad._dispatch.writing import detour
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import Ops
from glassgrad._graph.saved import SavingNode, save
from glassgrad._graph.views import edge_of
from glassgrad._table import products as table


class DotBackward0(SavingNode):
    """The backward of `dot`."""

    _op = table.dot
    _sources = (("self", 0), ("tensor", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0) if wanted[1] else None
        tensor: Any = unpack(node, 1) if wanted[0] else None
        to_self = (grad * tensor) if wanted[0] else None
        to_tensor = (grad * self) if wanted[1] else None
        return to_self, to_tensor


def dot(input: Tensor, tensor: Tensor, *, out: Any = None) -> Tensor:
    """Return the inner product of two vectors."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.dot, (input, tensor), out)
        return diverted
    plan = None
    array = table.dot.launch(input, tensor)
    if array is None:
        try:
            plan, array = compute(table.dot, (input, tensor), state)
        except TypeError:
            if not missed_override((input, tensor), {}):
                raise
            return cast(Tensor, call_again(dot, *(input, tensor)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        tensor_edge = (
            (tensor._edge if tensor._view is None else edge_of(tensor))
            if isinstance(tensor, Tensor)
            else None
        )
        if self_edge or tensor_edge:
            node = DotBackward0()
            result = attach(node, (self_edge, tensor_edge), array, plan)
            node._saved = (
                save(input) if tensor_edge else None,
                save(tensor) if self_edge else None,
            )
            if state.invalid or state.recorders:
                inspect_node(node, (input, tensor), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.dot.bind(dot, DotBackward0)
bind(dot, "dot")


class MvBackward0(SavingNode):
    """The backward of `mv`."""

    _op = table.mv
    _sources = (("self", 0), ("vec", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0) if wanted[1] else None
        vec: Any = unpack(node, 1) if wanted[0] else None
        to_self = (ops.mm(grad[:, None], vec[None])) if wanted[0] else None
        to_vec = (ops.mv(self.mT, grad)) if wanted[1] else None
        return to_self, to_vec


def mv(input: Tensor, vec: Tensor, *, out: Any = None) -> Tensor:
    """Return the product of a matrix and a vector."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.mv, (input, vec), out)
        return diverted
    plan = None
    array = table.mv.launch(input, vec)
    if array is None:
        try:
            plan, array = compute(table.mv, (input, vec), state)
        except TypeError:
            if not missed_override((input, vec), {}):
                raise
            return cast(Tensor, call_again(mv, *(input, vec)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        vec_edge = (
            (vec._edge if vec._view is None else edge_of(vec)) if isinstance(vec, Tensor) else None
        )
        if self_edge or vec_edge:
            node = MvBackward0()
            result = attach(node, (self_edge, vec_edge), array, plan)
            node._saved = (save(input) if vec_edge else None, save(vec) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, vec), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.mv.bind(mv, MvBackward0)
bind(mv, "mv")


class MmBackward0(SavingNode):
    """The backward of `mm`."""

    _op = table.mm
    _sources = (("self", 0), ("mat2", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        if ops.first_order:
            self: Any = unpack(node, 0) if wanted[1] else None
            mat2: Any = unpack(node, 1) if wanted[0] else None
            fused: Any = table._mm_gradients(ops, grad, self, mat2)
            return tuple(fused)
        self = unpack(node, 0) if wanted[1] else None
        mat2 = unpack(node, 1) if wanted[0] else None
        to_self = (ops.mm(grad, mat2.mT)) if wanted[0] else None
        to_mat2 = (ops.mm(self.mT, grad)) if wanted[1] else None
        return to_self, to_mat2


def mm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """Return the product of two matrices."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.mm, (input, mat2), out)
        return diverted
    plan = None
    array = table.mm.launch(input, mat2)
    if array is None:
        try:
            plan, array = compute(table.mm, (input, mat2), state)
        except TypeError:
            if not missed_override((input, mat2), {}):
                raise
            return cast(Tensor, call_again(mm, *(input, mat2)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        mat2_edge = (
            (mat2._edge if mat2._view is None else edge_of(mat2))
            if isinstance(mat2, Tensor)
            else None
        )
        if self_edge or mat2_edge:
            node = MmBackward0()
            result = attach(node, (self_edge, mat2_edge), array, plan)
            node._saved = (save(input) if mat2_edge else None, save(mat2) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mat2), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.mm.bind(mm, MmBackward0)
bind(mm, "mm")


class BmmBackward0(SavingNode):
    """The backward of `bmm`."""

    _op = table.bmm
    _sources = (("self", 0), ("mat2", 1))

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self: Any = unpack(node, 0) if wanted[1] else None
        mat2: Any = unpack(node, 1) if wanted[0] else None
        to_self = (ops.bmm(grad, mat2.mT)) if wanted[0] else None
        to_mat2 = (ops.bmm(self.mT, grad)) if wanted[1] else None
        return to_self, to_mat2


def bmm(input: Tensor, mat2: Tensor, *, out: Any = None) -> Tensor:
    """Return the products of two batches of matrices."""
    state = local.state
    if state.interceptors or out is not None:
        diverted: Tensor = detour(table.bmm, (input, mat2), out)
        return diverted
    plan = None
    array = table.bmm.launch(input, mat2)
    if array is None:
        try:
            plan, array = compute(table.bmm, (input, mat2), state)
        except TypeError:
            if not missed_override((input, mat2), {}):
                raise
            return cast(Tensor, call_again(bmm, *(input, mat2)))
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        mat2_edge = (
            (mat2._edge if mat2._view is None else edge_of(mat2))
            if isinstance(mat2, Tensor)
            else None
        )
        if self_edge or mat2_edge:
            node = BmmBackward0()
            result = attach(node, (self_edge, mat2_edge), array, plan)
            node._saved = (save(input) if mat2_edge else None, save(mat2) if self_edge else None)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mat2), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.bmm.bind(bmm, BmmBackward0)
bind(bmm, "bmm")


class UnsafeViewBackward0(SavingNode):
    """The backward of `matmul`."""

    _op = table.matmul
    _sources = (("self", 0), ("other", 1))
    _argument_names = ("other_shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (other_shape,) = node._args
        if ops.first_order:
            self: Any = unpack(node, 0) if wanted[1] else None
            other: Any = unpack(node, 1) if wanted[0] else None
            fused: Any = table._matmul_gradients(ops, grad, self, other, other_shape)
            return tuple(fused)
        self = unpack(node, 0) if wanted[1] else None
        other = unpack(node, 1) if wanted[0] else None
        to_self = (ops.matmul(grad, other.mT)) if wanted[0] else None
        to_other = (table._to_other(ops, grad, self, other_shape)) if wanted[1] else None
        return to_self, to_other


def matmul(input: Tensor, other: Tensor) -> Tensor:
    """Return the products of broadcast batches, or of any number of vectors and one matrix.

    PyTorch takes several nodes for this, and the name is that of its last.
    """
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.matmul, (input, other))
        return diverted
    plan = None
    array = table.matmul.launch(input, other)
    if array is None:
        plan, array = compute(table.matmul, (input, other), state)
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
            node = UnsafeViewBackward0()
            result = attach(node, (self_edge, other_edge), array, plan)
            node._saved = (save(input) if other_edge else None, save(other) if self_edge else None)
            node._args = (other._array.shape,)
            if state.invalid or state.recorders:
                inspect_node(node, (input, other), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.matmul.bind(matmul, UnsafeViewBackward0)


class AddmmBackward0(SavingNode):
    """The backward of `addmm`."""

    _op = table.addmm
    _sources = (("mat1", 1), ("mat2", 2))
    _argument_names = ("beta", "alpha")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (beta, alpha) = node._args
        mat1: Any = unpack(node, 0) if wanted[2] else None
        mat2: Any = unpack(node, 1) if wanted[1] else None
        to_self = (grad if beta == 1 else grad * beta) if wanted[0] else None
        to_mat1 = (ops.mm(grad if alpha == 1 else grad * alpha, mat2.mT)) if wanted[1] else None
        to_mat2 = (ops.mm(mat1.mT, grad if alpha == 1 else grad * alpha)) if wanted[2] else None
        return to_self, to_mat1, to_mat2


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, beta: Number = 1, alpha: Number = 1) -> Tensor:
    """Return beta * self + alpha * (mat1 @ mat2). A beta of 0 ignores NaNs in self."""
    state = local.state
    if isinstance(beta, Tensor):
        beta = as_number(beta)
    if isinstance(alpha, Tensor):
        alpha = as_number(alpha)
    if state.interceptors:
        diverted: Tensor = divert(table.addmm, (input, mat1, mat2, beta, alpha))
        return diverted
    plan = None
    array = table.addmm.launch(input, mat1, mat2, beta, alpha)
    if array is None:
        plan, array = compute(table.addmm, (input, mat1, mat2, beta, alpha), state)
    if state.recording:
        self_edge = (
            (input._edge if input._view is None else edge_of(input))
            if isinstance(input, Tensor)
            else None
        )
        mat1_edge = (
            (mat1._edge if mat1._view is None else edge_of(mat1))
            if isinstance(mat1, Tensor)
            else None
        )
        mat2_edge = (
            (mat2._edge if mat2._view is None else edge_of(mat2))
            if isinstance(mat2, Tensor)
            else None
        )
        if self_edge or mat1_edge or mat2_edge:
            node = AddmmBackward0()
            result = attach(node, (self_edge, mat1_edge, mat2_edge), array, plan)
            node._saved = (save(mat1) if mat2_edge else None, save(mat2) if mat1_edge else None)
            node._args = (beta, alpha)
            if state.invalid or state.recorders:
                inspect_node(node, (input, mat1, mat2, beta, alpha), result, state)
            return result
    result = allocate(Tensor)
    result._storage = storage = Storage()
    result._array = storage.array = array
    result._edge = result._view = result._grad = result._extra = None
    if state.inference:
        storage.inference = storage.needs_opening = True
    return result


table.addmm.bind(addmm, AddmmBackward0)
