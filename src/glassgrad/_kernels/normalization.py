"""Layer, RMS, group and batch normalization.

Each forward function returns the result, with a flat mean and biased variance for each set of
elements that is normalized together. Each backward function returns the gradients of the input,
the weight and the bias; the last two are flat. All operands have one dtype.
"""

import math
from typing import Any

import numpy as np

from glassgrad._core.devices import backend_of
from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies, reductions, threads
from glassgrad._kernels.copies import contiguous
from glassgrad._kernels.moments import wide_mean
from glassgrad._kernels.native import buffers, compiler, walks
from glassgrad._kernels.native.walks import THRESHOLD, is_worth_fusing

Arrays = tuple[Array, Array, Array]
# The `groups` of batch normalization: each channel is normalized over the whole batch.
BY_BATCH = 0
_GRAIN = 8192
_CACHE_LINE = 64


def layer_norm(
    x: Array, weight: Array | None, bias: Array | None, dims: int, eps: float, centered: bool
) -> Arrays:
    """Normalize over the last `dims` dims. Unless `centered`, the mean is taken to be zero."""
    rows, width = _as_matrix(x.shape, dims)
    matrix = contiguous(x).reshape(rows, width)
    if is_worth_fusing(x) and (compiled := compiler.load("normalization")):
        out = buffers.empty(x.shape, x.dtype)
        mean, variance = np.empty(rows, x.dtype), np.empty(rows, x.dtype)
        vectors = (_flat(weight, width, 1, x), _flat(bias, width, 0, x), mean, variance)
        arrays = (matrix, out.reshape(rows, width))
        parts = threads.parts_for(x.size, _GRAIN)
        threads.parallel_for(
            compiled.layer_norm, rows, parts, arrays, vectors, float(eps), centered
        )
        return out, mean, variance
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
    rows, width = shape = _as_matrix(x.shape, dims)
    grad, matrix = contiguous(grad).reshape(shape), contiguous(x).reshape(shape)
    fits = grad.dtype == x.dtype
    if is_worth_fusing(x) and fits and (compiled := compiler.load("normalization")):
        out = buffers.empty(x.shape, x.dtype)
        parts = min(threads.parts_for(x.size, _GRAIN), rows)
        # Padded, so that no two threads write to one cache line, which added half to the time.
        shares = np.zeros((2, parts, width + 2 * _CACHE_LINE // x.itemsize), x.dtype)
        arrays = (grad, matrix, out.reshape(shape), shares[0], shares[1])
        vectors = (_flat(weight, width, 1, x), _flat(mean, rows, 0, x), _flat(variance, rows, 0, x))
        kernel = compiled.layer_norm_backward
        threads.parallel_for(kernel, rows, parts, arrays, vectors, float(eps), centered)
        return out, np.add.reduce(shares[0, :, :width]), np.add.reduce(shares[1, :, :width])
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
    channels = x.shape[1]
    if is_worth_fusing(x) and (compiled := compiler.load("normalization")):
        sets = len(x) * groups or channels
        mean, variance = moments or (np.empty(sets, x.dtype), np.empty(sets, x.dtype))
        if not (mean.flags.writeable and variance.flags.writeable):
            mean, variance = mean.copy(), variance.copy()  # The kernel has code that writes them.
        vectors: tuple[Array, ...] = (_flat(weight, channels, 1, x), _flat(bias, channels, 0, x))
        vectors += (_flat(mean, sets, 0, x), _flat(variance, sets, 0, x))
        kernels = compiled.plane_norm, compiled.column_norm
        out = _launch(*kernels, (x,), vectors, groups, eps, moments is not None)
        return _in_format_of(x, out), mean, variance
    blocks, dims, statistics = _in_groups(x, groups)
    mean, variance = moments or _moments(blocks, dims, True)
    mean, variance = mean.reshape(statistics), variance.reshape(statistics)
    out = _normalized(x, blocks, mean, variance, eps, weight, bias, (*blocks.shape[1:3], 1))
    return _in_format_of(x, out), mean.reshape(-1), variance.reshape(-1)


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
    channels = x.shape[1]
    fits = grad.shape == x.shape and grad.dtype == x.dtype
    if is_worth_fusing(x) and fits and (compiled := compiler.load("normalization")):
        sets = len(x) * groups or channels
        shares = np.empty((2, 1 if _by_columns(x, groups) else len(x), channels), x.dtype)
        vectors: tuple[Array, ...] = (_flat(weight, channels, 1, x), _flat(mean, sets, 0, x))
        vectors += (_flat(variance, sets, 0, x), shares[0].reshape(-1), shares[1].reshape(-1))
        kernels = compiled.plane_norm_backward, compiled.column_norm_backward
        out = _launch(*kernels, (grad, x), vectors, groups, eps, given)
        return out, reductions.sum(shares[0], (0,), False), reductions.sum(shares[1], (0,), False)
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


def _flat(vector: Array | None, size: int, default: float, x: Array) -> Array:
    """`vector` as kernels take it. Reshaping refuses one that they would read past."""
    if vector is None:
        return np.full(size, default, x.dtype)
    return np.ascontiguousarray(vector, x.dtype).reshape(size)


def _channels_last(ndim: int) -> Shape:
    return (0, *range(2, ndim), 1)


def _is_channels_last(x: Array) -> bool:
    if x.ndim not in (4, 5) or x.flags.c_contiguous:
        return False
    return bool(x.transpose(_channels_last(x.ndim)).flags.c_contiguous)


def _empty_channels_last(x: Array) -> Array:
    strides = walks.dense_strides(x.shape, _channels_last(x.ndim), x.itemsize)
    return buffers.empty(x.shape, x.dtype, strides)


def _in_format_of(x: Array, result: Array) -> Array:
    if not _is_channels_last(x) or _is_channels_last(result):
        return result
    arranged = _empty_channels_last(x) if type(x) is np.ndarray else backend_of(x).empty_like(x)
    copies.copy_into(arranged, result)
    return arranged


def _by_columns(x: Array, groups: int) -> bool:
    return groups == BY_BATCH and (x.size == len(x) * x.shape[1] or _is_channels_last(x))


def _launch(
    by_planes: Any,
    by_columns: Any,
    inputs: tuple[Array, ...],
    vectors: tuple[Array, ...],
    groups: int,
    eps: float,
    given: bool,
) -> Array:
    x = inputs[-1]
    batch, channels = x.shape[:2]
    parts = threads.parts_for(x.size, _GRAIN)
    if _by_columns(x, groups):
        out, order = _empty_channels_last(x), _channels_last(x.ndim)
        arrays = [contiguous(a.transpose(order)).reshape(-1, channels, 1) for a in (*inputs, out)]
        items = -(-channels * x.itemsize // _CACHE_LINE)
        threads.parallel_for(by_columns, items, parts, tuple(arrays), vectors, float(eps), given)
    else:
        out = buffers.empty(x.shape, x.dtype)
        arrays = [contiguous(array).reshape(batch, channels, -1) for array in (*inputs, out)]
        arguments = (tuple(arrays), vectors, float(eps), groups, given)
        threads.parallel_for(by_planes, batch * groups or channels, parts, *arguments)
    return out


def warm_up(dtype: Any) -> None:
    for shape in ((THRESHOLD, 2), (THRESHOLD, 2, 2)):
        x = np.zeros(shape, dtype)
        _, *moments = channel_norm(x, None, None, BY_BATCH, 1.0)
        channel_norm_backward(x, x, None, moments[0], moments[1], BY_BATCH, 1.0, False)
    _, mean, variance = layer_norm(x, None, None, 1, 1.0, True)
    layer_norm_backward(x, x, None, mean, variance, 1, 1.0, True)
