"""Normalization. The fused kernels serve first-order gradients, and formulas the higher ones."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glassgrad._core.forms import Result, as_image, like_first
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._graph.journal import HIDDEN
from glassgrad._kernels import normalization as kernels
from glassgrad._kernels.kernel import Kernel, Map
from glassgrad._kernels.normalization import BY_BATCH, Arrays
from glassgrad._table.declare import Ops, op, sample
from glassgrad._table.shapes import IN_ROWS, LIKE_IMAGE

_WITH_PARAMETERS = ("self", "weight", "bias")
# The gradient of a bias reads nothing, and that of a weight does not read the weight.
_READ_FOR = {
    "self": ("self", "weight"),
    "weight": ("self",),
    "mean": ("self", "weight"),
    "variance": ("self", "weight"),
}


def _gradients(
    ops: Ops,
    grad: Array,
    x: Array,
    weight: Array | None,
    eps: float,
    dims: Shape,
    centered: bool = True,
) -> tuple[Array, Array]:
    """The input's gradient, and the weight's before it is summed over the dims that share it."""
    count = math.prod(x.shape[dim] for dim in dims)

    def average(values: Array) -> Array:
        return ops.sum(values, dims, True) / count

    x = x - ops.center_over(x, dims, True) if centered else x
    scale = 1 / ops.sqrt(average(x * x) + eps)
    standard = x * scale
    weighted = grad if weight is None else grad * weight
    across = weighted - standard * average(weighted * standard)
    return (across - average(weighted) if centered else across) * scale, grad * standard


def _last_dims(x: Array, normalized_shape: Shape) -> Shape:
    return tuple(range(x.ndim - len(normalized_shape), x.ndim))


def _layer_norm_grads(
    ops: Ops, grad: Array, self: Any, weight: Array | None, normalized_shape: Shape, eps: float
) -> tuple[Any, ...]:
    if self is None:
        return None, None, grad
    return *_gradients(ops, grad, self, weight, eps, _last_dims(self, normalized_shape)), grad


def _each_row(self: Shaped, normalized_shape: Shape) -> Shape:
    return (math.prod(self.shape[: self.ndim - len(normalized_shape)]),)


@op(
    None,
    domain=(0.5, 2),
    samples=[sample((2, 3), (2, 3), (3,), (2,), (2,), (3,), 0.1, True)],
    outputs=("to_input", "to_weight", "to_bias"),
    form=(IN_ROWS, *[lambda normalized_shape: normalized_shape] * 2),
    kernel=Kernel("normalization", "layer_norm_backward"),
    public=False,
)
def layer_norm_backward(
    xp: Backend,
    self: Array,
    given: Array,
    weight: Array | None,
    mean: Array,
    variance: Array,
    normalized_shape: Shape,
    eps: float,
    centered: bool,
) -> Arrays:
    """The gradients of layer or RMS normalization of `given`, from the result's."""
    to_input, to_weight, to_bias = kernels.layer_norm_backward(
        self, given, weight, mean, variance, len(normalized_shape), eps, centered
    )
    return to_input, to_weight.reshape(normalized_shape), to_bias.reshape(normalized_shape)


def _layer_norm_fused(
    ops: Ops,
    grad: Array,
    self: Any,
    weight: Array | None,
    mean: Array,
    variance: Array,
    normalized_shape: Shape,
    eps: float,
) -> Any:
    if self is None:
        return None, None, grad
    return ops.layer_norm_backward(grad, self, weight, mean, variance, normalized_shape, eps, True)


@op(
    "NativeLayerNormBackward0",
    joint=_layer_norm_grads,
    fused=_layer_norm_fused,
    differentiable=_WITH_PARAMETERS,
    read_for=_READ_FOR,
    form=(IN_ROWS, _each_row, _each_row),
    aux=("mean", "variance"),
    accepts="f",
    kernel=Kernel("normalization", "layer_norm"),
    public=False,
    samples=[
        sample((2, 3, 2), (3, 2), (3, 2), normalized_shape=(3, 2), eps=0.1),
        sample((2, 4), None, None, normalized_shape=(4,), eps=0.1),
    ],
)
def normalize_layer(
    xp: Backend,
    self: Array,
    weight: Array | None,
    bias: Array | None,
    normalized_shape: Shape,
    eps: float,
) -> Arrays:
    return kernels.layer_norm(self, weight, bias, len(normalized_shape), eps, True)


def _rms_norm_grads(
    ops: Ops, grad: Array, self: Array, weight: Array | None, normalized_shape: Shape, eps: float
) -> tuple[Array, Array]:
    return _gradients(ops, grad, self, weight, eps, _last_dims(self, normalized_shape), False)


@op(
    "FusedRmsNormBackward0",
    joint=_rms_norm_grads,
    fused=lambda ops, grad, self, weight, zeros, squares, normalized_shape, eps: (
        ops.layer_norm_backward(grad, self, weight, zeros, squares, normalized_shape, eps, False)[
            :2
        ]
    ),
    read_for={"weight": ("self",)},
    form=(IN_ROWS, _each_row, _each_row),
    differentiable=("self", "weight"),
    aux=("zeros", "squares"),
    accepts="f",
    kernel=Kernel("normalization", "rms_norm"),
    public=False,
    samples=[sample((2, 4), (4,), normalized_shape=(4,), eps=0.1)],
)
def normalize_rms(
    xp: Backend, self: Array, weight: Array | None, normalized_shape: Shape, eps: float
) -> Arrays:
    return kernels.layer_norm(self, weight, None, len(normalized_shape), eps, False)


def _per_channel(ops: Ops, values: Array) -> Array:
    return ops.sum(values, (0, *range(2, values.ndim)), False)


def _channel_norm_grads(
    ops: Ops, grad: Array, self: Any, weight: Array | None, groups: int, eps: float
) -> tuple[Any, ...]:
    if self is None:
        return None, None, _per_channel(ops, grad)
    shape, dims = kernels.grouping(self.shape, groups)
    weight = None if weight is None else weight.reshape((*shape[1:3], 1))
    to_self, to_weight = _gradients(
        ops, grad.reshape(shape), self.reshape(shape), weight, eps, dims
    )
    return (
        to_self.reshape(self.shape),
        _per_channel(ops, to_weight.reshape(self.shape)),
        _per_channel(ops, grad),
    )


def _each_channel(self: Shaped) -> Shape:
    return self.shape[1:2]


@op(
    None,
    domain=(0.5, 2),
    samples=[sample((2, 3, 2), (2, 3, 2), (3,), (3,), (3,), BY_BATCH, 0.1, False)],
    outputs=("to_input", "to_weight", "to_bias"),
    form=(
        Result(like_first, layout=lambda result_shape, given: as_image(result_shape, [given])),
        _each_channel,
        _each_channel,
    ),
    kernel=Kernel("normalization", "channel_norm_backward"),
    public=False,
)
def channel_norm_backward(
    xp: Backend,
    self: Array,
    given: Array,
    weight: Array | None,
    mean: Array,
    variance: Array,
    groups: int,
    eps: float,
    running: bool,
) -> Arrays:
    """The gradients of group or batch normalization of `given`, from the result's."""
    return kernels.channel_norm_backward(self, given, weight, mean, variance, groups, eps, running)


def _channel_norm_fused(ops: Ops, grad: Array, given: Any, *others: Any) -> Any:
    if given is None:
        return None, None, _per_channel(ops, grad)
    return ops.channel_norm_backward(grad, given, *others)


@op(
    "NativeGroupNormBackward0",
    joint=_channel_norm_grads,
    fused=lambda ops, grad, self, weight, mean, variance, groups, eps: _channel_norm_fused(
        ops, grad, self, weight, mean, variance, groups, eps, False
    ),
    differentiable=_WITH_PARAMETERS,
    read_for=_READ_FOR,
    form=(LIKE_IMAGE, *[lambda self, groups: (len(self) * groups,)] * 2),
    aux=("mean", "variance"),
    accepts="f",
    kernel=Kernel("normalization", "group_norm"),
    public=False,
    samples=[
        sample((2, 4, 3), (4,), (4,), groups=2, eps=0.1),
        sample((2, 3), None, None, groups=1, eps=0.1),
    ],
)
def normalize_groups(
    xp: Backend, self: Array, weight: Array | None, bias: Array | None, groups: int, eps: float
) -> Arrays:
    return kernels.channel_norm(self, weight, bias, groups, eps)


@op(
    "NativeBatchNormBackward0",
    joint=lambda ops, grad, self, weight, eps: _channel_norm_grads(
        ops, grad, self, weight, BY_BATCH, eps
    ),
    fused=lambda ops, grad, self, weight, mean, variance, eps: _channel_norm_fused(
        ops, grad, self, weight, mean, variance, BY_BATCH, eps, False
    ),
    differentiable=_WITH_PARAMETERS,
    read_for=_READ_FOR,
    form=(LIKE_IMAGE, _each_channel, _each_channel),
    aux=("mean", "variance"),
    accepts="f",
    kernel=Kernel("normalization", "batch_norm"),
    public=False,
    samples=[sample((2, 3, 2), (3,), (3,), eps=0.1), sample((4, 2), None, None, eps=0.1)],
)
def normalize_batch(
    xp: Backend, self: Array, weight: Array | None, bias: Array | None, eps: float
) -> Arrays:
    """It returns the batch's statistics too. The running ones are no part of the graph."""
    return kernels.channel_norm(self, weight, bias, BY_BATCH, eps)


def _running_norm_grads(
    ops: Ops,
    grad: Array,
    self: Any,
    weight: Array | None,
    running_mean: Any,
    running_var: Any,
    eps: float,
) -> tuple[Any, ...]:
    to_self = to_weight = None
    along_channels = (grad.shape[1],) + (1,) * (grad.ndim - 2)
    if running_var is not None:
        scale = 1 / ops.sqrt(running_var + eps)
        to_self = grad * (scale if weight is None else scale * weight).reshape(along_channels)
    if self is not None:
        to_weight = _per_channel(ops, grad * (self - running_mean.reshape(along_channels))) * scale
    return to_self, to_weight, _per_channel(ops, grad)


def _running_norm_fused(
    ops: Ops,
    grad: Array,
    self: Any,
    weight: Array | None,
    running_mean: Any,
    running_var: Any,
    eps: float,
    needs: Sequence[bool],
) -> Any:
    statistics = (running_mean, running_var)
    if self is not None:
        return ops.channel_norm_backward(grad, self, weight, *statistics, BY_BATCH, eps, True)
    to_self = None
    if needs[0]:  # The layer is affine, and its slope is itself with no mean and no bias.
        no_mean = ops.zeros_like(running_var)
        to_self = ops.normalize_by_running(grad, weight, None, no_mean, running_var, eps)
    return to_self, None, _per_channel(ops, grad) if needs[2] else None


@op(
    "NativeBatchNormBackward0",
    joint=_running_norm_grads,
    fused=_running_norm_fused,
    differentiable=_WITH_PARAMETERS,
    read_for={
        "self": ("weight",),
        "weight": ("self",),
        "running_mean": ("weight",),
        "running_var": ("self", "weight"),
    },
    form=LIKE_IMAGE,
    accepts="f",
    kernel=Kernel("normalization", "running_norm"),
    public=False,
    samples=[sample((2, 3, 2), (3,), (3,), (3,), (3,), eps=0.1)],
    domain=(0.5, 2),
)
def normalize_by_running(
    xp: Backend,
    self: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array,
    running_var: Array,
    eps: float,
) -> Array:
    return kernels.channel_norm(self, weight, bias, BY_BATCH, eps, (running_mean, running_var))[0]


def _moved(running: Any, observed: Any, kept: Any, taken: Any) -> Any:
    return running * kept + observed * taken


_MOVE = Map("track_statistic", _moved, written=1)


@op(None, samples=[sample((3,), (6,), 1.5, 0.1, HIDDEN)], writes=("self",), public=False)
def track_statistic(
    xp: Backend, self: Array, observed: Array, correction: float, momentum: float, kind: int
) -> None:
    """Move a running statistic towards `observed`, or towards the mean of its several sets."""
    if observed.size != self.size:
        observed = observed.reshape(-1, self.size).mean(0)
    operands = self, observed.reshape(self.shape), 1 - momentum, correction * momentum
    if _MOVE.on_arrays(*operands) is None:
        self[...] = _moved(*operands)
