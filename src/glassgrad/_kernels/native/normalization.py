"""Layer, group and batch normalization, on C-ordered arrays.

Variances are taken about the mean in a second pass, while the values are still in the cache.
A mean that is large beside the spread is corrected by the mean of the deviations from it.
"""

import math
from typing import Any

from glassgrad._core.types import Array
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.scalars import like, maximum, sqrt
from glassgrad._kernels.native.sums import sum_of, summing
from glassgrad._kernels.native.vectors import lanes_of, load, splat, store

_ROWS_IN_BLOCK = 256
# Within this many standard deviations of zero, a mean's rounding does not show in the result.
_NEAR = 4


@inline
def _is_far(mean: Any, variance: Any) -> Any:
    return abs(mean) > _NEAR * math.sqrt(variance) or variance == math.inf


@summing
def _sum_of_deviations(x: Array, at: int, left: int, mean: Any) -> Any:
    return load(x, at, left) - mean


@summing
def _sum_of_squares(x: Array, at: int, left: int, mean: Any) -> Any:
    centered = load(x, at, left) - mean
    return centered * centered


@summing
def _sum_of_moments(grad: Array, at: int, left: int, x: Array, mean: Any) -> Any:
    return load(grad, at, left) * (load(x, at, left) - mean)


@summing
def _sum_of_weighted(grad: Array, at: int, left: int, weight: Array, first: int, out: Array) -> Any:
    values = load(grad, at, left) * load(weight, at - first, left)
    store(out, at, left, values)
    return values


@kernel
def layer_norm(
    part: int, start: int, stop: int, arrays: Any, vectors: Any, eps: float, centered: bool
) -> None:
    """An item is a row of the matrix `x`."""
    x, out = arrays
    weight, bias, means, variances = vectors
    width = x.shape[1]
    for row in range(start, stop):
        first = row * width
        mean = like(x, sum_of(x, first, width, ()) / width if centered else 0.0)
        variances[row] = _sum_of_squares(x, first, width, (mean,)) / width
        if centered and _is_far(mean, variances[row]):
            mean += like(x, _sum_of_deviations(x, first, width, (mean,)) / width)
            variances[row] = _sum_of_squares(x, first, width, (mean,)) / width
        means[row] = mean
        scale = like(x, 1) / sqrt(variances[row] + like(x, eps))
        for i in range(0, width, lanes_of(x)):
            left = width - i
            standard = (load(x, first + i, left) - mean) * scale
            store(out, first + i, left, standard * load(weight, i, left) + load(bias, i, left))


@kernel
def layer_norm_backward(
    part: int, start: int, stop: int, arrays: Any, vectors: Any, eps: float, centered: bool
) -> None:
    """Each part adds its share of the weight's and the bias's gradients to its row of `shares`."""
    grad, x, out, weight_shares, bias_shares = arrays
    weight, means, variances = vectors
    width = x.shape[1]
    for row in range(start, stop):
        first, mean = row * width, means[row]
        scale = like(x, 1) / sqrt(variances[row] + like(x, eps))
        average = _sum_of_weighted(grad, first, width, (weight, first, out)) / like(x, width)
        average = average if centered else like(x, 0)
        slope = _sum_of_moments(out, first, width, (x, mean)) * scale / like(x, width)
        for i in range(0, width, lanes_of(x)):
            at, own, left = first + i, part * bias_shares.shape[1] + i, width - i
            standard, incoming = (load(x, at, left) - mean) * scale, load(grad, at, left)
            store(out, at, left, (load(out, at, left) - average - standard * slope) * scale)
            store(weight_shares, own, left, load(weight_shares, own, left) + incoming * standard)
            store(bias_shares, own, left, load(bias_shares, own, left) + incoming)


@inline
def _planes(x: Array, item: int, groups: int) -> Any:
    """The planes of an (N, C, S) that share statistics: one channel's, or one sample's group's."""
    batch, channels, _ = x.shape
    if groups:
        return range(item * (channels // groups), (item + 1) * (channels // groups), 1)
    return range(item, batch * channels, channels)


@inline
def _variance_of_planes(x: Array, planes: Any, mean: Any) -> Any:
    size, squares = x.shape[2], 0.0
    for plane in planes:
        squares += _sum_of_squares(x, plane * size, size, (mean,))
    return squares / (len(planes) * size)


@kernel
def plane_norm(
    part: int,
    start: int,
    stop: int,
    arrays: Any,
    vectors: Any,
    eps: float,
    groups: int,
    given: bool,
) -> None:
    """An item is a set of `_planes`. With `given`, its mean and variance are inputs."""
    x, out = arrays
    weight, bias, means, variances = vectors
    _, channels, size = x.shape
    for item in range(start, stop):
        planes = _planes(x, item, groups)
        if not given:
            total = 0.0
            for plane in planes:
                total += sum_of(x, plane * size, size, ())
            means[item] = total / (len(planes) * size)
            variances[item] = _variance_of_planes(x, planes, means[item])
            if _is_far(means[item], variances[item]):
                total = 0.0
                for plane in planes:
                    total += _sum_of_deviations(x, plane * size, size, (means[item],))
                means[item] += total / (len(planes) * size)
                variances[item] = _variance_of_planes(x, planes, means[item])
        mean, scale = means[item], 1 / math.sqrt(variances[item] + eps)
        for plane in planes:
            channel = plane % channels if groups else item
            factor, shift = scale * weight[channel], bias[channel]
            for i in range(0, size, lanes_of(x)):
                at, left = plane * size + i, size - i
                store(out, at, left, (load(x, at, left) - mean) * factor + shift)


@kernel
def plane_norm_backward(
    part: int,
    start: int,
    stop: int,
    arrays: Any,
    vectors: Any,
    eps: float,
    groups: int,
    given: bool,
) -> None:
    """The `shares` get each plane's share of the weight's and the bias's gradients."""
    grad, x, out = arrays
    weight, means, variances, weight_shares, bias_shares = vectors
    _, channels, size = x.shape
    for item in range(start, stop):
        planes = _planes(x, item, groups)
        mean, scale = means[item], 1 / math.sqrt(variances[item] + eps)
        average = slope = 0.0
        for plane in planes:
            bias_shares[plane] = sum_of(grad, plane * size, size, ())
            weight_shares[plane] = _sum_of_moments(grad, plane * size, size, (x, mean)) * scale
            factor = scale * weight[plane % channels if groups else item]
            average += bias_shares[plane] * factor
            slope += weight_shares[plane] * factor
        average, slope = average / (len(planes) * size), slope * scale / (len(planes) * size)
        for plane in planes:
            factor = scale * weight[plane % channels if groups else item]
            for i in range(0, size, lanes_of(x)):
                at, left = plane * size + i, size - i
                values = load(grad, at, left) * factor
                if not given:
                    values -= (load(x, at, left) - mean) * slope + average
                store(out, at, left, values)


@inline
def _column_sums(a: Array, a_mean: Any, b: Array, b_mean: Any, column: int) -> tuple[Any, Any]:
    """Down a vector of columns: the sums of `a - a_mean`, and of that times `b - b_mean`."""
    rows, channels, _ = a.shape
    sums = products = splat(a, 0)
    for block in range(0, rows, _ROWS_IN_BLOCK):
        block_sums = block_products = splat(a, 0)
        for row in range(block, min(block + _ROWS_IN_BLOCK, rows)):
            at, left = row * channels + column, channels - column
            values = load(a, at, left) - a_mean
            block_sums += values
            block_products += values * (load(b, at, left) - b_mean)
        sums, products = sums + block_sums, products + block_products
    return sums, products


@kernel
def column_norm(
    part: int, start: int, stop: int, arrays: Any, vectors: Any, eps: float, given: bool
) -> None:
    """Batch normalization of an (N, C, 1). An item is a vector of channels."""
    x, out = arrays
    weight, bias, means, variances = vectors
    rows, channels, _ = x.shape
    for item in range(start, stop):
        column = item * lanes_of(x)
        left, zero = channels - column, splat(x, 0)
        if not given:
            mean = _column_sums(x, zero, x, zero, column)[0] / rows
            deviations, squares = _column_sums(x, mean, x, mean, column)
            error = deviations / rows
            store(means, column, left, mean + error)
            store(variances, column, left, maximum(squares / rows - error * error, zero))
        mean, shift = load(means, column, left), load(bias, column, left)
        factor = load(weight, column, left) / sqrt(load(variances, column, left) + eps)
        for at in range(column, x.size, channels):
            store(out, at, left, (load(x, at, left) - mean) * factor + shift)


@kernel
def column_norm_backward(
    part: int, start: int, stop: int, arrays: Any, vectors: Any, eps: float, given: bool
) -> None:
    grad, x, out = arrays
    weight, means, variances, weight_grad, bias_grad = vectors
    rows, channels, _ = x.shape
    for item in range(start, stop):
        column = item * lanes_of(x)
        left = channels - column
        mean, scale = load(means, column, left), 1 / sqrt(load(variances, column, left) + eps)
        sums, moments = _column_sums(grad, splat(x, 0), x, mean, column)
        store(bias_grad, column, left, sums)
        store(weight_grad, column, left, moments * scale)
        factor = load(weight, column, left) * scale
        average, slope = sums / rows, moments * scale * scale / rows
        for at in range(column, x.size, channels):
            values = load(grad, at, left)
            if not given:
                values -= (load(x, at, left) - mean) * slope + average
            store(out, at, left, values * factor)
