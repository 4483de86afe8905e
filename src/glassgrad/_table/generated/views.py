"""Written by `python -m tools.generate` from `_table/views.py`: edit that."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy import ndarray

from glassgrad._core import layout
from glassgrad._core.devices import NUMPY
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor, share
from glassgrad._core.types import NumpyDtype, Shape
from glassgrad._dispatch.interceptors import divert
from glassgrad._dispatch.views import as_view, make_alias, make_view
from glassgrad._graph.node import Edges, Unpack
from glassgrad._graph.op import BROADCASTS, REARRANGES, REINTERPRETS, RESHAPES, SELECTS, Ops
from glassgrad._graph.views import ViewNode
from glassgrad._table import views as table
from glassgrad._table.shapes import real_part


class SelectBackward0(ViewNode):
    """The backward of `select`."""

    _op = table.select
    _kind = SELECTS
    _argument_names = ("dim", "index")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (node._region(grad),)


def select(input: Tensor, dim: int, index: int) -> Tensor:
    """The slice at `index`, without its dimension."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.select, (input, dim, index))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            table.select.body(NUMPY, self, dim, index), table.select, input, (dim, index), state
        )
    return make_view(table.select, input, (dim, index), state)


table.select.bind(select, SelectBackward0)


class SliceBackward0(ViewNode):
    """The backward of `sliced`."""

    _op = table.sliced
    _kind = SELECTS
    _argument_names = ("dim", "start", "end", "step")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (node._region(grad),)


def sliced(input: Tensor, dim: int, start: int | None, end: int | None, step: int | None) -> Tensor:
    """`start:end:step` along one dimension."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.sliced, (input, dim, start, end, step))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            self[(table.ALL,) * dim + (slice(start, end, step),)] if dim else self[start:end:step],
            table.sliced,
            input,
            (dim, start, end, step),
            state,
        )
    return make_view(table.sliced, input, (dim, start, end, step), state)


table.sliced.bind(sliced, SliceBackward0)


class SliceBackward0_of_subscript(ViewNode):
    """The backward of `subscript`."""

    _op = table.subscript
    _kind = SELECTS
    _argument_names = ("key",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (node._region(grad),)


SliceBackward0_of_subscript.__name__ = "SliceBackward0"


def subscript(input: Tensor, key: tuple[Any, ...]) -> Tensor:
    """Several basic indices in one step, for writes and where no graph is recorded."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.subscript, (input, key))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(self[*key, ...], table.subscript, input, (key,), state)
    return make_view(table.subscript, input, (key,), state)


table.subscript.bind(subscript, SliceBackward0_of_subscript)


class DiagonalBackward0(ViewNode):
    """The backward of `diagonal`."""

    _op = table.diagonal
    _kind = SELECTS
    _argument_names = ("offset", "dim1", "dim2")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (node._region(grad),)


def diagonal(input: Tensor, offset: int, dim1: int, dim2: int) -> Tensor:
    """A diagonal of two dimensions, as the last dimension."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.diagonal, (input, offset, dim1, dim2))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            table.diagonal.body(NUMPY, self, offset, dim1, dim2),
            table.diagonal,
            input,
            (offset, dim1, dim2),
            state,
        )
    return make_view(table.diagonal, input, (offset, dim1, dim2), state)


table.diagonal.bind(diagonal, DiagonalBackward0)


class AliasBackward0(ViewNode):
    """The backward of `alias`."""

    _op = table.alias
    _kind = REARRANGES

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (grad,)


def alias(input: Tensor) -> Tensor:
    """The same elements."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.alias, (input,))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(self[...], table.alias, input, (), state)
    return make_view(table.alias, input, (), state)


table.alias.bind(alias, AliasBackward0)


class TBackward0(ViewNode):
    """The backward of `t`."""

    _op = table.t
    _kind = REARRANGES

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (ops.t(grad),)


def t(input: Tensor) -> Tensor:
    """The transpose of a matrix."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.t, (input,))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(self.T, table.t, input, (), state)
    return make_view(table.t, input, (), state)


table.t.bind(t, TBackward0)


class TransposeBackward0(ViewNode):
    """The backward of `transpose`."""

    _op = table.transpose
    _kind = REARRANGES
    _argument_names = ("dim0", "dim1")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim0, dim1) = node._args
        return (ops.transpose(grad, dim0, dim1),)


def transpose(input: Tensor, dim0: int, dim1: int) -> Tensor:
    """Two dimensions swapped."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.transpose, (input, dim0, dim1))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            self.swapaxes(dim0, dim1) if self.ndim else self[...],
            table.transpose,
            input,
            (dim0, dim1),
            state,
        )
    return make_view(table.transpose, input, (dim0, dim1), state)


table.transpose.bind(transpose, TransposeBackward0)


class PermuteBackward0(ViewNode):
    """The backward of `permute`."""

    _op = table.permute
    _kind = REARRANGES
    _argument_names = ("dims",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims,) = node._args
        return (ops.permute(grad, table._inverse(dims)),)


def permute(input: Tensor, dims: Shape) -> Tensor:
    """The dimensions in another order."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.permute, (input, dims))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(self.transpose(dims), table.permute, input, (dims,), state)
    return make_view(table.permute, input, (dims,), state)


table.permute.bind(permute, PermuteBackward0)


class UnsqueezeBackward0(ViewNode):
    """The backward of `unsqueeze`."""

    _op = table.unsqueeze
    _kind = REARRANGES
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        return (ops.squeeze_dim(grad, dim),)


def unsqueeze(input: Tensor, dim: int) -> Tensor:
    """A new dimension of size 1."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.unsqueeze, (input, dim))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            self[(table.ALL,) * (dim % (self.ndim + 1)) + (None,)] if dim else self[None],
            table.unsqueeze,
            input,
            (dim,),
            state,
        )
    return make_view(table.unsqueeze, input, (dim,), state)


table.unsqueeze.bind(unsqueeze, UnsqueezeBackward0)


class SqueezeBackward0(ViewNode):
    """The backward of `squeeze_all`."""

    _op = table.squeeze_all
    _kind = REARRANGES

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        self_shape = node._input_shape
        return (ops.reshape(grad, self_shape),)


def squeeze_all(input: Tensor) -> Tensor:
    """Without any dimension of size 1."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.squeeze_all, (input,))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(self.squeeze()[...], table.squeeze_all, input, (), state)
    return make_view(table.squeeze_all, input, (), state)


table.squeeze_all.bind(squeeze_all, SqueezeBackward0)


class SqueezeBackward1(ViewNode):
    """The backward of `squeeze_dim`."""

    _op = table.squeeze_dim
    _kind = REARRANGES
    _argument_names = ("dim",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dim,) = node._args
        self_shape = node._input_shape
        return (ops.reshape(grad, self_shape),)


def squeeze_dim(input: Tensor, dim: int) -> Tensor:
    """Without one dimension, if its size is 1."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.squeeze_dim, (input, dim))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            self.squeeze(dim) if self.ndim and self.shape[dim] == 1 else self[...],
            table.squeeze_dim,
            input,
            (dim,),
            state,
        )
    return make_view(table.squeeze_dim, input, (dim,), state)


table.squeeze_dim.bind(squeeze_dim, SqueezeBackward1)


class SqueezeBackward2(ViewNode):
    """The backward of `squeeze_dims`."""

    _op = table.squeeze_dims
    _kind = REARRANGES
    _argument_names = ("dims",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dims,) = node._args
        self_shape = node._input_shape
        return (ops.reshape(grad, self_shape),)


def squeeze_dims(input: Tensor, dims: Shape) -> Tensor:
    """Without those of some dimensions whose size is 1."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.squeeze_dims, (input, dims))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            self.squeeze(tuple(d for d in dims if self.shape[d] == 1))[...],
            table.squeeze_dims,
            input,
            (dims,),
            state,
        )
    return make_view(table.squeeze_dims, input, (dims,), state)


table.squeeze_dims.bind(squeeze_dims, SqueezeBackward2)


class ViewBackward0(ViewNode):
    """The backward of `view`."""

    _op = table.view
    _kind = RESHAPES
    _argument_names = ("shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (shape,) = node._args
        self_shape = node._input_shape
        return (ops.reshape(grad, self_shape),)


def view(input: Tensor, shape: Shape) -> Tensor:
    """The same elements in the same order, in another shape."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.view, (input, shape))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(table.view.body(NUMPY, self, shape), table.view, input, (shape,), state)
    return make_view(table.view, input, (shape,), state)


table.view.bind(view, ViewBackward0)


class ExpandBackward0(ViewNode):
    """The backward of `expand`."""

    _op = table.expand
    _kind = BROADCASTS
    _argument_names = ("shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (shape,) = node._args
        return (grad,)


def expand(input: Tensor, shape: Shape) -> Tensor:
    """Dimensions of size 1 repeated, with no copy."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.expand, (input, shape))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(table.expand.body(NUMPY, self, shape), table.expand, input, (shape,), state)
    return make_view(table.expand, input, (shape,), state)


table.expand.bind(expand, ExpandBackward0)


class UnfoldBackward0(ViewNode):
    """The backward of `unfold`."""

    _op = table.unfold
    _kind = REINTERPRETS
    _argument_names = ("dimension", "size", "step")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (dimension, size, step) = node._args
        self_shape = node._input_shape
        return (table._unfold_rule(ops, grad, self_shape, dimension, size, step),)


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    """Sliding windows along one dimension, each as a new last dimension."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.unfold, (input, dimension, size, step))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            table.unfold.body(NUMPY, self, dimension, size, step),
            table.unfold,
            input,
            (dimension, size, step),
            state,
        )
    return make_view(table.unfold, input, (dimension, size, step), state)


table.unfold.bind(unfold, UnfoldBackward0)


class AsStridedBackward0(ViewNode):
    """The backward of `window`."""

    _op = table.window
    _kind = REINTERPRETS
    _argument_names = ("size", "stride", "offset")

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (size, stride, offset) = node._args
        self_shape = node._input_shape
        self_strides = tuple([step // node._dtype.itemsize for step in node._input_strides])
        return (table._window_rule(ops, grad, self_shape, self_strides, size, stride, offset),)


def window(input: Tensor, size: Shape, stride: Shape, offset: int) -> Tensor:
    """`as_strided`, with the offset counted from the first element of the input."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.window, (input, size, stride, offset))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            layout.strided(self, size, stride, offset),
            table.window,
            input,
            (size, stride, offset),
            state,
        )
    return make_view(table.window, input, (size, stride, offset), state)


table.window.bind(window, AsStridedBackward0)


class ViewAsRealBackward0(ViewNode):
    """The backward of `view_as_real`."""

    _op = table.view_as_real
    _kind = REINTERPRETS

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (ops.view_as_complex(ops.clone(grad, tuple(range(grad.ndim)))),)


def view_as_real(input: Tensor) -> Tensor:
    """Complex numbers as pairs of reals, in a new last dimension."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.view_as_real, (input,))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            self[..., None].view(real_part(self.dtype)), table.view_as_real, input, (), state
        )
    return make_view(table.view_as_real, input, (), state)


table.view_as_real.bind(view_as_real, ViewAsRealBackward0)


class ViewAsComplexBackward0(ViewNode):
    """The backward of `view_as_complex`."""

    _op = table.view_as_complex
    _kind = REINTERPRETS

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        return (ops.view_as_real(grad),)


def view_as_complex(input: Tensor) -> Tensor:
    """Pairs of reals in the last dimension as complex numbers."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.view_as_complex, (input,))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            self.view(np.complex64 if self.itemsize == 4 else np.complex128)[..., 0],
            table.view_as_complex,
            input,
            (),
            state,
        )
    return make_view(table.view_as_complex, input, (), state)


table.view_as_complex.bind(view_as_complex, ViewAsComplexBackward0)


class UnsafeViewBackward0(ViewNode):
    """The backward of `final_view`."""

    _op = table.final_view
    _kind = RESHAPES
    _argument_names = ("shape",)

    def _backward(node, ops: Ops, grad: Any, wanted: Edges, unpack: Unpack) -> Sequence[Any]:
        (shape,) = node._args
        self_shape = node._input_shape
        return (ops.reshape(grad, self_shape),)


def final_view(input: Tensor, shape: Shape) -> Tensor:
    """A fresh result, which is in rows, in its final shape."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.final_view, (input, shape))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return as_view(
            table.final_view.body(NUMPY, self, shape), table.final_view, input, (shape,), state
        )
    return make_view(table.final_view, input, (shape,), state)


table.final_view.bind(final_view, UnsafeViewBackward0)


def detach(input: Tensor, how: str) -> Tensor:
    """The same elements, with no history. `how` says what the program did."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.detach, (input, how))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return share(self, input._storage)
    return make_alias(table.detach, input, (how,))


table.detach.bind(detach)


def reinterpret(input: Tensor, dtype: NumpyDtype) -> Tensor:
    """The same bytes, as elements of another dtype."""
    state = local.state
    if state.interceptors:
        diverted: Tensor = divert(table.reinterpret, (input, dtype))
        return diverted
    if isinstance(input, Tensor) and type(self := input._array) is ndarray:
        return share(self.view(dtype), input._storage)
    return make_alias(table.reinterpret, input, (dtype,))


table.reinterpret.bind(reinterpret)
