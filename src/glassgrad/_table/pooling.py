"""Pooling. Ops that differ only in their node's name share one kernel."""

from __future__ import annotations

from typing import Any

from glassgrad._core.forms import Result, as_image, has_channels_last, image_order
from glassgrad._core.types import Array, Backend, Index, Shape, Shaped
from glassgrad._kernels import pooling
from glassgrad._kernels.kernel import Kernel
from glassgrad._kernels.pooling import Axes, Axis
from glassgrad._table.declare import LINEAR, Ops, op, sample
from glassgrad._table.shapes import INT64

_FIXED = (Axis(4, 2, 3, 2, 1), Axis(5, 4, 2), Axis(2, 1, 2))
_ADAPTIVE = (Axis(4, 3), Axis(5, 2), Axis(2, 3))


def _pooled(self: Shaped, axes: Axes) -> Shape:
    return (*self.shape[: -len(axes)], *(axis.outputs for axis in axes))


def _unpooled(self: Shaped, axes: Axes) -> Shape:
    return (*self.shape[: -len(axes)], *(axis.size for axis in axes))


def _as_batch(result_shape: Shape, self: Shaped, axes: Axes) -> Shape:
    return image_order(result_shape, self.ndim == len(axes) + 2 and has_channels_last(self))


_POOLED = Result(_pooled, layout=_as_batch)
_WITH_INDICES = (_POOLED, Result(_pooled, INT64, _as_batch))


def _to_maxima(ops: Ops, grad: Any, indices: Any, self_shape: Shape, axes: Axes) -> Any:
    return ops.scatter_planes(grad, indices, self_shape[-len(axes) :])


def _to_windows(ops: Ops, grad: Any, axes: Axes, count_padding: bool, divisor: int | None) -> Any:
    return ops.spread_averages(grad, axes, count_padding, divisor)


@op(
    "MaxPool2DWithIndicesBackward0",
    self=_to_maxima,
    form=_WITH_INDICES,
    outputs=("values", "indices"),
    accepts="iuf",
    kernel=Kernel("pooling", "max_pool"),
    public=False,
    samples=[sample((2, 4, 5), axes=_FIXED[:2])],
)
def maxima2d(xp: Backend, self: Array, axes: Axes) -> tuple[Array, Array]:
    return pooling.max_pool(self, axes)


@op(
    "MaxPool3DWithIndicesBackward0",
    self=_to_maxima,
    form=_WITH_INDICES,
    outputs=("values", "indices"),
    accepts="iuf",
    kernel=Kernel("pooling", "max_pool"),
    public=False,
    samples=[sample((2, 4, 5, 2), axes=_FIXED)],
)
def maxima3d(xp: Backend, self: Array, axes: Axes) -> tuple[Array, Array]:
    return pooling.max_pool(self, axes)


@op(
    "AdaptiveMaxPool2DBackward0",
    self=_to_maxima,
    form=_WITH_INDICES,
    outputs=("values", "indices"),
    accepts="f",
    kernel=Kernel("pooling", "max_pool"),
    public=False,
    samples=[sample((2, 4, 5), axes=_ADAPTIVE[:2])],
)
def adaptive_maxima2d(xp: Backend, self: Array, axes: Axes) -> tuple[Array, Array]:
    return pooling.max_pool(self, axes)


@op(
    "AdaptiveMaxPool3DBackward0",
    self=_to_maxima,
    form=(_pooled, Result(_pooled, INT64)),
    outputs=("values", "indices"),
    accepts="f",
    kernel=Kernel("pooling", "max_pool_in_rows"),
    public=False,
    samples=[sample((2, 4, 5, 2), axes=_ADAPTIVE)],
)
def adaptive_maxima3d(xp: Backend, self: Array, axes: Axes) -> tuple[Array, Array]:
    return pooling.max_pool(self, axes)


@op(
    "AvgPool2DBackward0",
    self=_to_windows,
    form=_POOLED,
    jvp=LINEAR,
    accepts="if",
    kernel=Kernel("pooling", "average_pool"),
    public=False,
    samples=[sample((2, 4, 5), axes=_FIXED[:2], count_padding=False, divisor=None)],
)
def averages2d(
    xp: Backend, self: Array, axes: Axes, count_padding: bool, divisor: int | None
) -> Array:
    return pooling.average_pool(self, axes, count_padding, divisor)


@op(
    "AvgPool3DBackward0",
    self=_to_windows,
    form=_pooled,
    jvp=LINEAR,
    accepts="if",
    kernel=Kernel("pooling", "average_pool_in_rows"),
    public=False,
    samples=[sample((2, 4, 5, 2), axes=_FIXED, count_padding=True, divisor=3)],
)
def averages3d(
    xp: Backend, self: Array, axes: Axes, count_padding: bool, divisor: int | None
) -> Array:
    return pooling.average_pool(self, axes, count_padding, divisor)


@op(
    "AdaptiveAvgPool2DBackward0",
    self=lambda ops, grad, axes: ops.spread_averages(grad, axes, False, None),
    form=_POOLED,
    jvp=LINEAR,
    accepts="f",
    kernel=Kernel("pooling", "average_pool"),
    public=False,
    samples=[sample((2, 4, 5), axes=_ADAPTIVE[:2])],
)
def adaptive_averages2d(xp: Backend, self: Array, axes: Axes) -> Array:
    return pooling.average_pool(self, axes, False, None)


@op(
    "AdaptiveAvgPool3DBackward0",
    self=lambda ops, grad, axes: ops.spread_averages(grad, axes, False, None),
    form=_pooled,
    jvp=LINEAR,
    accepts="f",
    kernel=Kernel("pooling", "average_pool_in_rows"),
    public=False,
    samples=[sample((2, 4, 5, 2), axes=_ADAPTIVE)],
)
def adaptive_averages3d(xp: Backend, self: Array, axes: Axes) -> Array:
    return pooling.average_pool(self, axes, False, None)


@op(
    "AvgPoolBackwardBackward0",
    self=lambda ops, grad, axes, count_padding, divisor: (
        ops.averages2d if len(axes) == 2 else ops.averages3d
    )(grad, axes, count_padding, divisor),
    form=Result(_unpooled, layout=_as_batch),
    jvp=LINEAR,
    accepts="f",
    kernel=Kernel("pooling", "average_pool_backward"),
    public=False,
    samples=[sample((2, 2, 4), axes=_FIXED[:2], count_padding=True, divisor=None)],
)
def spread_averages(
    xp: Backend, self: Array, axes: Axes, count_padding: bool, divisor: int | None
) -> Array:
    """Return the gradient of average pooling."""
    return pooling.average_pool_backward(self, axes, count_padding, divisor)


@op(
    "MaxPoolBackwardBackward0",
    self=lambda ops, grad, indices, size: ops.gather_planes(grad, indices, len(size)),
    form=Result(lambda self, size: (*self.shape[: -len(size)], *size), layout=as_image),
    jvp=LINEAR,
    kernel=Kernel("pooling", "scatter"),
    public=False,
    samples=lambda rng: [sample((2, 2, 2), rng.integers(6, size=(2, 2, 2)), size=(2, 3))],
)
def scatter_planes(xp: Backend, self: Array, indices: Index, size: Shape) -> Array:
    """Return the gradient of max pooling: planes of `size`, with `self` added at `indices`."""
    return pooling.scatter(self, indices, size)


@op(
    "GatherPlanesBackward0",
    self=lambda ops, grad, indices, self_shape, dims: ops.scatter_planes(
        grad, indices, self_shape[-dims:]
    ),
    form=lambda indices: indices.shape,
    jvp=LINEAR,
    public=False,
    samples=lambda rng: [sample((2, 2, 3), rng.integers(6, size=(2, 2, 2)), dims=2)],
)
def gather_planes(xp: Backend, self: Array, indices: Index, dims: int) -> Array:
    """Return the elements at `indices` in each flattened plane of the last `dims` dimensions."""
    return pooling.gather(self, indices, dims)
