"""Layer, RMS, group and batch normalization on NumPy or CuPy.

Each forward function returns the result, with a flat mean and biased variance for each set of
elements that is normalized together. Each backward function returns the gradients of the input,
the weight and the bias; the last two are flat. All operands have one dtype.
"""

import math

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import reductions
from glassgrad._kernels.copies import contiguous
from glassgrad._kernels.gpu import rows as on_device
from glassgrad._kernels.moments import wide_mean

Arrays = tuple[Array, Array, Array]
# The `groups` of batch normalization: each channel is normalized over the whole batch.
BY_BATCH = 0


def layer_norm(
    x: Array, weight: Array | None, bias: Array | None, dims: int, eps: float, centered: bool
) -> Arrays:
    """Normalize over the last `dims` dims. Unless `centered`, the mean is taken to be zero."""
    rows, width = _as_matrix(x.shape, dims)
    fused: Arrays = on_device.layer_norm(x, weight, bias, rows, eps, centered)
    if fused:
        return fused
    matrix = contiguous(x).reshape(rows, width)
    means, variances = _moments(matrix, (1,), centered)
    result = _normalized(x, matrix, means, variances, eps, weight, bias, (width,))
    return result, means.reshape(-1), variances.reshape(-1)


def layer_norm_backward(
    grad: Array,
    x: Array,
    weight: Array | None,
    mean: Array,
    variance: Array,
    dims: int,
    eps: float,
    centered: bool,
) -> Arrays:
    fused: Arrays = on_device.layer_norm_backward(
        grad, x, weight, mean, variance, eps=eps, centered=centered
    )
    if fused:
        return fused
    rows, width = shape = _as_matrix(x.shape, dims)
    grad, matrix = contiguous(grad).reshape(shape), contiguous(x).reshape(shape)
    weight = None if weight is None else weight.reshape(width)
    moments = mean[:, None], variance[:, None]
    return _gradients(grad, matrix, x.shape, weight, *moments, eps, (1,), (0,), centered)


def channel_norm(
    x: Array,
    weight: Array | None,
    bias: Array | None,
    groups: int,
    eps: float,
    moments: tuple[Array, Array] | None = None,
) -> Arrays:
    """Normalize an (N, C, ...) in `groups` of channels, or `BY_BATCH`; by `moments`, if given."""
    blocks, dims, statistics = _in_groups(x, groups)
    mean, variance = moments or _moments(blocks, dims, True)
    mean, variance = mean.reshape(statistics), variance.reshape(statistics)
    out = _normalized(x, blocks, mean, variance, eps, weight, bias, (*blocks.shape[1:3], 1))
    return out, mean.reshape(-1), variance.reshape(-1)


def channel_norm_backward(
    grad: Array,
    x: Array,
    weight: Array | None,
    mean: Array,
    variance: Array,
    groups: int,
    eps: float,
    given: bool,
) -> Arrays:
    """With `given`, the mean and the variance did not come from `x`."""
    blocks, dims, statistics = _in_groups(x, groups)
    weight = None if weight is None else weight.reshape(*blocks.shape[1:3], 1)
    moments = mean.reshape(statistics), variance.reshape(statistics)
    grad = grad.reshape(blocks.shape)
    return _gradients(grad, blocks, x.shape, weight, *moments, eps, () if given else dims, (0, 3))


def _as_matrix(shape: Shape, dims: int) -> tuple[int, int]:
    split = len(shape) - dims
    return math.prod(shape[:split]), math.prod(shape[split:])


def grouping(shape: Shape, groups: int) -> tuple[Shape, Shape]:
    """An (N, C, ...) as (N, groups, channels in each, S), and the dims to normalize over."""
    batch, channels, size = shape[0], shape[1], math.prod(shape[2:])
    if groups == BY_BATCH:
        return (batch, channels, 1, size), (0, 2, 3)
    return (batch, groups, channels // groups, size), (2, 3)


def _in_groups(x: Array, groups: int) -> tuple[Array, Shape, Shape]:
    """`x` in its `grouping`, the dims to normalize over, and the shape of the statistics."""
    shape, dims = grouping(x.shape, groups)
    statistics = tuple([1 if dim in dims else size for dim, size in enumerate(shape)])
    return contiguous(x).reshape(shape), dims, statistics


def _average(x: Array, dims: Shape) -> Array:
    return reductions.mean(x, dims, True) if x.size else reductions.sum(x, dims, True)


def _moments(x: Array, dims: Shape, centered: bool) -> tuple[Array, Array]:
    if not centered:
        squares = _average(x * x, dims)
        return backend_of(x).zeros_like(squares), squares
    mean = wide_mean(x, dims).astype(x.dtype, copy=False) if x.size else _average(x, dims)
    deviations = x - mean
    deviations *= deviations
    return mean, _average(deviations, dims)


def _normalized(
    x: Array,
    blocks: Array,
    mean: Array,
    variance: Array,
    eps: float,
    weight: Array | None,
    bias: Array | None,
    parameter_shape: Shape,
) -> Array:
    xp = backend_of(x)
    result = xp.empty(x.shape, x.dtype)
    out = xp.subtract(blocks, mean, result.reshape(blocks.shape))
    out *= 1 / xp.sqrt(variance + eps)
    if weight is not None:
        out *= weight.reshape(parameter_shape)
    if bias is not None:
        out += bias.reshape(parameter_shape)
    return result


def _gradients(
    grad: Array,
    blocks: Array,
    shape: Shape,
    weight: Array | None,
    mean: Array,
    variance: Array,
    eps: float,
    dims: Shape,
    shared_dims: Shape,
    centered: bool = True,
) -> Arrays:
    """The statistics were taken over `dims`, and the parameters are shared along `shared_dims`."""
    scale = 1 / backend_of(grad).sqrt(variance + eps)
    standard = (blocks - mean) * scale
    weight_grad = reductions.sum(grad * standard, shared_dims, False).reshape(-1)
    bias_grad = reductions.sum(grad, shared_dims, False).reshape(-1)
    weighted = grad if weight is None else grad * weight
    if dims:
        along = standard * _average(weighted * standard, dims)
        weighted = weighted - (along + _average(weighted, dims) if centered else along)
    return (weighted * scale).reshape(shape), weight_grad, bias_grad
