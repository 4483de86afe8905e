"""Ops that pick elements by rank along a dimension, and say where they found them.

NaN ranks above every number.
"""

from __future__ import annotations

from typing import Any, TypeAlias

from glassgrad._core.devices import NUMPY
from glassgrad._core.forms import Result, Rule, as_first, like_first, rows
from glassgrad._core.types import Array, Backend, Index, Shape
from glassgrad._table.axes import at, lying_along, resized
from glassgrad._table.declare import Kernel, Ops, op, sample
from glassgrad._table.shapes import INT64, reduced_along

Picked: TypeAlias = tuple[Array, Index]
_ONE = [sample((2, 5), dim=1, keepdim=False), sample((3, 2), dim=0, keepdim=True)]
_RUNNING = [sample((2, 5), dim=1)]


def _with_indices(shape: Rule, layout: Rule = rows) -> tuple[Result, Result]:
    return Result(shape, layout=layout), Result(shape, INT64, layout)


def _picked_grad(ops: Ops, grad: Array, indices: Index, self_shape: Shape, dim: int) -> Any:
    if indices.ndim < len(self_shape):
        kept = resized(self_shape, dim, 1)
        grad, indices = grad.reshape(kept), indices.reshape(kept)
    return ops.scattered(grad, self_shape, ops.along(indices, dim))


def _picked(xp: Backend, self: Array, indices: Index, dim: int, keepdim: bool = True) -> Picked:
    values = xp.take_along_axis(self, indices, dim)
    return (values, indices) if keepdim else (values.squeeze(dim), indices.squeeze(dim))


def _order(xp: Backend, self: Array, dim: int, descending: bool = False) -> Index:
    """The indices that sort along `dim`. Equal elements keep their order in both directions."""
    if not descending:
        return xp.argsort(self, axis=dim, kind="stable")
    return self.shape[dim] - 1 - xp.flip(_order(xp, xp.flip(self, dim), dim), dim)


def _places(xp: Backend, self: Array, dim: int) -> Index:
    return xp.arange(self.shape[dim]).reshape(lying_along(dim, self.ndim))


@op(
    None,
    form=Result(reduced_along, INT64),
    accepts="biuf",
    public=False,
    samples=_ONE,
    kernel=Kernel("reductions", "argmax"),
)
def argmax_along(xp: Backend, self: Array, dim: int | None, keepdim: bool) -> Array:
    """Return where the largest element first occurs."""
    return xp.argmax(self, axis=dim, keepdims=keepdim)


@op(
    None,
    form=Result(reduced_along, INT64),
    accepts="biuf",
    public=False,
    samples=_ONE,
    kernel=Kernel("reductions", "argmin"),
)
def argmin_along(xp: Backend, self: Array, dim: int | None, keepdim: bool) -> Array:
    """Return where the smallest element first occurs."""
    return xp.argmin(self, axis=dim, keepdims=keepdim)


@op(
    "MaxBackward0",
    self=_picked_grad,
    form=_with_indices(reduced_along),
    outputs=("values", "indices"),
    accepts="biuf",
    public=False,
    samples=_ONE,
    kernel=Kernel("reductions", "max_along"),
)
def max_along(xp: Backend, self: Array, dim: int, keepdim: bool) -> Picked:
    """Pick the first largest element."""
    return _picked(xp, self, self.argmax(axis=dim, keepdims=True), dim, keepdim)


@op(
    "MinBackward0",
    self=_picked_grad,
    form=_with_indices(reduced_along),
    outputs=("values", "indices"),
    accepts="biuf",
    public=False,
    samples=_ONE,
    kernel=Kernel("reductions", "min_along"),
)
def min_along(xp: Backend, self: Array, dim: int, keepdim: bool) -> Picked:
    """Pick the first smallest element."""
    return _picked(xp, self, self.argmin(axis=dim, keepdims=True), dim, keepdim)


@op(
    "SortBackward0",
    self=_picked_grad,
    form=_with_indices(like_first, as_first),
    outputs=("values", "indices"),
    accepts="biuf",
    public=False,
    samples=[sample((2, 5), dim=1, descending=True), sample((3, 2), dim=0, descending=False)],
    kernel=Kernel("searching", "sort"),
)
def sort_along(xp: Backend, self: Array, dim: int, descending: bool) -> Picked:
    """Pick every element, in order."""
    return _picked(xp, self, _order(xp, self, dim, descending), dim)


@op(
    "TopkBackward0",
    self=_picked_grad,
    form=_with_indices(lambda self, dim, k: resized(self.shape, dim, k)),
    outputs=("values", "indices"),
    accepts="biuf",
    public=False,
    samples=[sample((2, 5), dim=1, k=2, largest=True), sample((3, 2), dim=0, k=3, largest=False)],
    kernel=Kernel("searching", "topk"),
)
def topk_along(xp: Backend, self: Array, dim: int, k: int, largest: bool) -> Picked:
    """Pick the `k` largest or smallest elements, in order."""
    size = self.shape[dim]
    # CuPy's `argpartition` waits for the device, and can misplace a NaN.
    if k in (0, size) or xp is not NUMPY:
        return _picked(xp, self, _order(xp, self, dim, largest)[at(slice(k), dim)], dim)
    parted = xp.argpartition(self, size - k if largest else k - 1, axis=dim)
    best = xp.sort(parted[at(slice(size - k, None) if largest else slice(k), dim)], axis=dim)
    order = _order(xp, xp.take_along_axis(self, best, dim), dim, largest)
    return _picked(xp, self, xp.take_along_axis(best, order, dim), dim)


@op(
    "KthvalueBackward0",
    self=_picked_grad,
    form=_with_indices(reduced_along),
    outputs=("values", "indices"),
    accepts="iuf",
    public=False,
    samples=[sample((2, 5), dim=1, k=2, keepdim=False)],
)
def kthvalue_along(xp: Backend, self: Array, dim: int, k: int, keepdim: bool) -> Picked:
    """Pick the `k`th smallest element, counting from one."""
    return _picked(xp, self, _order(xp, self, dim)[at(slice(k - 1, k), dim)], dim, keepdim)


def _middle_number(xp: Backend, self: Array, dim: int) -> Index:
    numbers = (self == self).sum(axis=dim, keepdims=True)
    return xp.take_along_axis(_order(xp, self, dim), xp.maximum(numbers - 1, 0) // 2, dim)


@op(
    "MedianBackward1",
    self=_picked_grad,
    form=_with_indices(reduced_along),
    outputs=("values", "indices"),
    accepts="iuf",
    public=False,
    samples=_ONE,
)
def median_along(xp: Backend, self: Array, dim: int, keepdim: bool) -> Picked:
    """Pick the lower middle element, or the first NaN."""
    nan = self != self
    first_nan = nan.argmax(axis=dim, keepdims=True)
    indices = xp.where(nan.any(axis=dim, keepdims=True), first_nan, _middle_number(xp, self, dim))
    return _picked(xp, self, indices, dim, keepdim)


@op(
    "NanmedianBackward1",
    self=_picked_grad,
    form=_with_indices(reduced_along),
    outputs=("values", "indices"),
    accepts="iuf",
    public=False,
    samples=_ONE,
)
def nanmedian_along(xp: Backend, self: Array, dim: int, keepdim: bool) -> Picked:
    """Pick the lower middle element, passing over NaN."""
    return _picked(xp, self, _middle_number(xp, self, dim), dim, keepdim)


def _latest(xp: Backend, marked: Array, dim: int) -> Index:
    """For each place, the last marked one up to it."""
    if not marked.size:
        return xp.zeros(marked.shape, xp.int64)
    return xp.maximum.accumulate(xp.where(marked, _places(xp, marked, dim), 0), axis=dim)


@op(
    "ModeBackward0",
    self=_picked_grad,
    form=_with_indices(reduced_along),
    outputs=("values", "indices"),
    accepts="biuf",
    cpu_only=True,
    public=False,
    samples=[sample((2, 1), dim=1, keepdim=False), sample((2, 5), dim=1, keepdim=True)],
)
def mode_along(xp: Backend, self: Array, dim: int, keepdim: bool) -> Picked:
    """Pick the last occurrence of the smallest of the most frequent values."""
    ordered, order = _picked(xp, self, _order(xp, self, dim), dim)
    run_lengths = _places(xp, self, dim) - _latest(xp, ordered != xp.roll(ordered, 1, dim), dim)
    indices = xp.take_along_axis(order, run_lengths.argmax(axis=dim, keepdims=True), dim)
    return _picked(xp, self, indices, dim, keepdim)


@op(
    "CummaxBackward0",
    self=_picked_grad,
    form=_with_indices(like_first),
    outputs=("values", "indices"),
    accepts="biuf",
    cpu_only=True,
    public=False,
    samples=_RUNNING,
)
def cummax_along(xp: Backend, self: Array, dim: int) -> Picked:
    """Pick the latest largest element up to each place."""
    values = xp.maximum.accumulate(self, axis=dim)
    return values, _latest(xp, (self == values) | (self != self), dim)


@op(
    "CumminBackward0",
    self=_picked_grad,
    form=_with_indices(like_first),
    outputs=("values", "indices"),
    accepts="biuf",
    cpu_only=True,
    public=False,
    samples=_RUNNING,
)
def cummin_along(xp: Backend, self: Array, dim: int) -> Picked:
    """Pick the latest smallest element up to each place."""
    values = xp.minimum.accumulate(self, axis=dim)
    return values, _latest(xp, (self == values) | (self != self), dim)
