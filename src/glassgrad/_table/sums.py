"""Sums and means. PyTorch has one node for all dimensions, and one for some."""

from __future__ import annotations

import math

from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import reductions
from glassgrad._table.declare import LINEAR, Kernel, op, sample
from glassgrad._table.shapes import reduced_along, scalar


def _count(shape: Shape, dims: Shape) -> int:
    return math.prod([shape[dim] for dim in dims])


@op(
    "SumBackward0",
    self=lambda ops, grad, self_shape: ops.expand(grad, self_shape),
    form=scalar,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3)), sample(())],
    kernel=Kernel("reductions", "sum"),
)
def sum_all(xp: Backend, self: Array) -> Array:
    """The sum of all elements."""
    return reductions.sum(self, tuple(range(self.ndim)), False)


@op(
    "SumBackward1",
    self=lambda ops, grad, self_shape, dim: ops.expand(
        ops.restore_dims(grad, self_shape, dim), self_shape
    ),
    form=reduced_along,
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 3, 4), dim=(0, 2), keepdim=keep) for keep in (False, True)],
    kernel=Kernel("reductions", "sum"),
)
def sum(xp: Backend, self: Array, dim: Shape, keepdim: bool) -> Array:
    """The sums over some dimensions."""
    return reductions.sum(self, tuple([d % self.ndim for d in dim]), keepdim)


@op(
    "MeanBackward0",
    self=lambda ops, grad, self_shape: ops.true_divide(
        ops.expand(grad, self_shape), math.prod(self_shape)
    ),
    form=scalar,
    jvp=LINEAR,
    accepts="fc",
    public=False,
    samples=[sample((2, 3))],
    kernel=Kernel("reductions", "mean"),
)
def mean_all(xp: Backend, self: Array) -> Array:
    """The mean of all elements."""
    return reductions.mean(self, tuple(range(self.ndim)), False)


@op(
    "MeanBackward1",
    self=lambda ops, grad, self_shape, dim: ops.true_divide(
        ops.expand(ops.restore_dims(grad, self_shape, dim), self_shape), _count(self_shape, dim)
    ),
    form=reduced_along,
    jvp=LINEAR,
    accepts="fc",
    public=False,
    samples=[sample((2, 3, 4), dim=(1,), keepdim=keep) for keep in (False, True)],
    kernel=Kernel("reductions", "mean"),
)
def mean(xp: Backend, self: Array, dim: Shape, keepdim: bool) -> Array:
    """The means over some dimensions."""
    return reductions.mean(self, tuple([d % self.ndim for d in dim]), keepdim)
