"""The kernels of convolution and its adjoints: their arguments and results. `chunks` computes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad._kernels.builder import chunks, stencils
from glassgrad._kernels.builder.calls import (
    NativeObject,
    decline,
    finish,
    new_shaped,
    own,
    require,
    require_floats,
    typed,
)
from glassgrad._kernels.builder.flow import Memory, Stack, otherwise, span, when
from glassgrad._kernels.builder.images import has_channels_last, in_format, new_image
from glassgrad._kernels.builder.lines import lanes_for, vectors
from glassgrad._kernels.builder.objects import MOST_DIMS, NativeArray, product
from glassgrad._kernels.builder.patches import Geometry
from glassgrad._kernels.builder.pool import shared_out
from glassgrad._kernels.builder.values import (
    BOOL,
    Operand,
    Value,
    as_value,
    constant,
    larger,
    where,
)

_BIAS_GRAIN = 1 << 15


def _rank(*arrays: Any) -> Value:
    """That of the arrays, which has to be the same."""
    ndim: Value = typed(arrays[0], NativeArray).ndim
    decline(ndim < 3)
    for array in arrays[1:]:
        decline(typed(array, NativeArray).ndim != ndim)
    return ndim


def _shape(ndim: Value, leading: Sequence[Value], rest: Any) -> Memory:
    sizes, count = typed(rest, NativeObject).integers()
    decline(count + len(leading) != ndim)
    shape = Stack(MOST_DIMS)
    for position, size in enumerate(leading):
        shape[position] = size
    for dim in span(count):
        shape[len(leading) + dim] = sizes[dim]
    return shape


def _gives_last(first: NativeArray, second: NativeArray) -> Value:
    """The layout rule of the ops. Of sequences, only the second operand counts."""
    shape, strides = second.shape, second.strides
    is_last = (
        (shape[1] > 1) & (shape[2] > 1) & (strides[1] < strides[2]) & (strides[2] <= strides[0])
    )
    return where(first.ndim == 3, is_last, has_channels_last(first) | has_channels_last(second))


def _bias(bias: NativeArray | None, count: Value) -> Operand:
    if bias is None:
        return 0
    decline((bias.ndim != 1) | (bias.size != count))
    return in_format(bias).data


def convolve(image: Any, weight: Any, bias: Any, size: Any, sliding: Any, groups: Any) -> None:
    dtype, ndim = require_floats(image, weight, bias), _rank(image, weight)
    shape = _shape(ndim, (image.shape[0], weight.shape[0]), size)
    words = Geometry.describe(ndim, (image.shape, weight.shape, shape), sliding, groups)
    shift, is_last, geometry = _bias(bias, shape[1]), _gives_last(image, weight), Geometry(words)
    result, taps = new_image(dtype, ndim, shape, is_last), in_format(weight).data
    with when(stencils.suits(geometry, dtype) & ~is_last):
        stencils.forward(geometry, dtype, in_format(image).data, taps, shift, result.data)
        otherwise()
        own(chunks.forward(dtype)(words, image.handle, taps, shift, result.handle))
    finish(result)


def _gradients(
    grad: NativeArray,
    image: NativeArray | None,
    weight: NativeArray | None,
    shapes: tuple[Memory, Memory],
    options: tuple[Any, Any],
    is_last: Value,
    to_bias: Operand = 0,
) -> tuple[Any, Any]:
    """The images' if there is a weight, and the weight's if there are images."""
    dtype, ndim = grad.dtype, grad.ndim
    words = Geometry.describe(ndim, (*shapes, grad.shape), *options)
    # With any gaps closed, its pixels are evenly spaced.
    grad = in_format(grad, ~grad.in_rows & (grad.strides[1] == dtype.itemsize))
    to_image = None if weight is None else new_image(dtype, ndim, shapes[0], is_last)
    to_weight = None if image is None else new_image(dtype, ndim, shapes[1], constant(0, BOOL))
    factors = (
        0 if image is None else image.handle,
        0 if weight is None else in_format(weight).data,
    )
    results = (
        0 if to_image is None else to_image.handle,
        0 if to_weight is None else to_weight.data,
    )
    geometry = Geometry(words)
    with when(stencils.suits(geometry, dtype) & ~is_last & grad.in_rows):
        if to_image is not None:
            stencils.to_image(geometry, dtype, grad.data, factors[1], to_image.data)
        pixels = 0 if image is None else in_format(image).data
        with when((as_value(pixels) | to_bias) != 0):
            stencils.to_weight(geometry, dtype, pixels, grad.data, results[1], to_bias)
        otherwise()
        own(chunks.backward(dtype)(words, grad.handle, *factors, *results, to_bias))
    return to_image, None if to_weight is None else in_format(to_weight, is_last)


def convolve_backward(
    grad: Any,
    image: Any,
    weight: Any,
    image_shape: Any,
    weight_shape: Any,
    sliding: Any,
    groups: Any,
    with_bias: Any,
) -> None:
    dtype = require_floats(grad, image, weight)
    given = [array for array in (image, weight) if array is not None]
    require(given)
    ndim = _rank(grad, *given)
    shapes = _shape(ndim, (), image_shape), _shape(ndim, (), weight_shape)
    for array, shape in zip((image, weight), shapes):
        if array is not None:
            for dim in span(ndim):
                decline(array.shape[dim] != shape[dim])
    to_bias = new_shaped(dtype, grad.shape[1])
    address = where(typed(with_bias, bool), to_bias.data, 0)
    is_last = _gives_last(grad, given[0])
    results = _gradients(grad, image, weight, shapes, (sliding, groups), is_last, address)
    with when(with_bias):
        finish(*results, to_bias)
    finish(*results, None)


def convolve_transposed(
    grad: Any, weight: Any, bias: Any, size: Any, sliding: Any, groups: Any
) -> None:
    dtype, ndim = require_floats(grad, weight, bias), _rank(grad, weight)
    shape = _shape(ndim, (grad.shape[0], weight.shape[1] * typed(groups, int)), size)
    shift, is_last = _bias(bias, shape[1]), _gives_last(grad, weight)
    result = _gradients(grad, None, weight, (shape, weight.shape), (sliding, groups), is_last)[0]
    if isinstance(shift, Value):
        _add_bias(result, Memory(shift, dtype), is_last)
    finish(result)


def _add_bias(image: NativeArray, bias: Memory, is_last: Value) -> None:
    channels, values, lanes = image.shape[1], image.elements, lanes_for(image.dtype)
    width = where(is_last, channels, product(image.shape, 2, image.ndim))
    with shared_out(image.size // width, image.size // _BIAS_GRAIN) as (start, stop):
        for row in span(start, stop):
            with when(is_last):
                for at in vectors(row * width, width, lanes):
                    at.store(values, at.load(values) + at.load(bias, at.position))
                otherwise()
                shift = bias[row % channels]
                for at in vectors(row * width, width, lanes):
                    at.store(values, at.load(values) + shift)


def convolve_for_weight(image: Any, grad: Any, kernel: Any, sliding: Any, groups: Any) -> None:
    require_floats(image, grad)
    ndim = _rank(image, grad)
    shape = _shape(ndim, (grad.shape[1], image.shape[1] // larger(typed(groups, int), 1)), kernel)
    is_last = _gives_last(image, grad)
    finish(_gradients(grad, image, None, (image.shape, shape), (sliding, groups), is_last)[1])
