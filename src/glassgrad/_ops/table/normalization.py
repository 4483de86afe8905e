"""Normalization. The fused kernels serve first-order gradients, and formulas the higher ones."""

from __future__ import annotations

import math

from glassgrad._core.types import Array, Backend, Shape
from glassgrad._kernels import normalization as kernels
from glassgrad._kernels.normalization import BY_BATCH, Arrays
from glassgrad._ops.declare import Ops, op, sample

_WITH_PARAMETERS = ("self", "weight", "bias")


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

    x = x - average(x) if centered else x
    scale = 1 / ops.sqrt(average(x * x) + eps)
    standard = x * scale
    weighted = grad if weight is None else grad * weight
    across = weighted - standard * average(weighted * standard)
    return (across - average(weighted) if centered else across) * scale, grad * standard


def _last_dims(x: Array, normalized_shape: Shape) -> Shape:
    return tuple(range(x.ndim - len(normalized_shape), x.ndim))


def _layer_norm_grads(
    ops: Ops, grad: Array, self: Array, weight: Array | None, normalized_shape: Shape, eps: float
) -> Arrays:
    return *_gradients(ops, grad, self, weight, eps, _last_dims(self, normalized_shape)), grad


def _layer_norm_fused(
    grad: Array,
    self: Array,
    weight: Array | None,
    mean: Array,
    variance: Array,
    normalized_shape: Shape,
    eps: float,
) -> Arrays:
    settings = (len(normalized_shape), eps, True)
    to_self, to_weight, to_bias = kernels.layer_norm_backward(
        grad, self, weight, mean, variance, *settings
    )
    return to_self, to_weight.reshape(normalized_shape), to_bias.reshape(normalized_shape)


@op(
    "NativeLayerNormBackward0",
    joint=_layer_norm_grads,
    fused=_layer_norm_fused,
    differentiable=_WITH_PARAMETERS,
    aux=("mean", "variance"),
    accepts="f",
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


def _rms_norm_fused(
    grad: Array,
    self: Array,
    weight: Array | None,
    zeros: Array,
    squares: Array,
    normalized_shape: Shape,
    eps: float,
) -> tuple[Array, Array]:
    settings = (len(normalized_shape), eps, False)
    to_self, to_weight, _ = kernels.layer_norm_backward(
        grad, self, weight, zeros, squares, *settings
    )
    return to_self, to_weight.reshape(normalized_shape)


@op(
    "FusedRmsNormBackward0",
    joint=_rms_norm_grads,
    fused=_rms_norm_fused,
    differentiable=("self", "weight"),
    aux=("zeros", "squares"),
    accepts="f",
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
    ops: Ops, grad: Array, self: Array, weight: Array | None, groups: int, eps: float
) -> Arrays:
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


@op(
    "NativeGroupNormBackward0",
    joint=_channel_norm_grads,
    fused=lambda grad, self, weight, mean, variance, groups, eps: kernels.channel_norm_backward(
        grad, self, weight, mean, variance, groups, eps, False
    ),
    differentiable=_WITH_PARAMETERS,
    aux=("mean", "variance"),
    accepts="f",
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
    fused=lambda grad, self, weight, mean, variance, eps: kernels.channel_norm_backward(
        grad, self, weight, mean, variance, BY_BATCH, eps, False
    ),
    differentiable=_WITH_PARAMETERS,
    outputs=("result", "mean", "variance"),
    accepts="f",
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
    self: Array,
    weight: Array | None,
    running_mean: Array,
    running_var: Array,
    eps: float,
) -> Arrays:
    along_channels = (self.shape[1],) + (1,) * (self.ndim - 2)
    scale = 1 / ops.sqrt(running_var + eps)
    factor = scale if weight is None else scale * weight
    moments = _per_channel(ops, grad * (self - running_mean.reshape(along_channels)))
    return grad * factor.reshape(along_channels), moments * scale, _per_channel(ops, grad)


@op(
    "NativeBatchNormBackward0",
    joint=_running_norm_grads,
    fused=lambda grad, self, weight, running_mean, running_var, eps: kernels.channel_norm_backward(
        grad, self, weight, running_mean, running_var, BY_BATCH, eps, True
    ),
    differentiable=_WITH_PARAMETERS,
    accepts="f",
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
