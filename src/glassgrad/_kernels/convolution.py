"""Convolution in any number of dimensions, and its gradients.

Images are `[batch, channels, *size]`, and weights `[outputs, channels / groups, *kernel]`.
"""

import math
from typing import Any

import numpy as np

from glassgrad._core.types import Array, Shape
from glassgrad._kernels import copies, products, reductions, threads
from glassgrad._kernels.native import buffers, compiler, patches
from glassgrad._kernels.native.patches import Geometry, Patches
from glassgrad._kernels.numpy import windows
from glassgrad._kernels.numpy.windows import Sliding

# Threads that share a larger image than this pad it once, and not once each.
_SHARED_IMAGE_BYTES = 256 << 10
# With too few images for the threads, they share the channels in slices of at least this many.
_NARROWEST_SLICE = 8
# Rows this many bytes apart fall in few sets of the cache.
_CONFLICTING_STEP = 512

Gradients = tuple[Array | None, Array | None, Array | None]


def forward(
    image: Array,
    weight: Array,
    bias: Array | None,
    sliding: Sliding,
    groups: int,
    positions: Shape | None = None,
) -> Array:
    """The cross-correlation of `image` with `weight`, plus `bias`, at the first `positions`."""
    kernel = weight.shape[2:]
    positions = positions or sliding.positions(image.shape[2:], kernel)
    shape = (image.shape[0], weight.shape[0], *positions)
    _check(shape, image.shape, weight.shape, sliding, groups)
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ValueError(f"a bias of {bias.shape} does not suit a weight of {weight.shape}")
    order = windows.order_of(image, weight)
    cost = _cost(shape, image.shape, weight.shape)
    if (
        cost > products.LEAST_COST
        and products.compilable(image, weight, bias)
        and not sliding.is_mostly_padding(image.shape[2:], kernel, positions)
    ):
        output = buffers.empty_in_order(shape, image.dtype, order)
        _compiled_forward(image, weight, bias, output, sliding, groups, cost)
        return output
    columns = _by_group(windows.unfold(image, kernel, sliding, positions), groups)
    output = products.on_numpy(_as_matrices(weight, groups), columns).reshape(shape)
    if bias is not None:
        output += bias.reshape(-1, *(1 for _ in kernel))
    return windows.in_order(output, order)


def backward(
    grad: Array,
    image: Array | None,
    weight: Array | None,
    shapes: tuple[Shape, Shape],
    sliding: Sliding,
    groups: int,
    want_bias: bool = False,
) -> Gradients:
    """The gradients of the image, the weight and the bias. `shapes` are those of the first two.

    The image's is computed if `weight` is given, and the weight's if `image` is.
    """
    image_shape, weight_shape = shapes
    _check(grad.shape, image_shape, weight_shape, sliding, groups)
    for array, shape in zip((image, weight), shapes):
        if array is not None and array.shape != shape:
            raise ValueError(f"expected an array of {shape}, but got {array.shape}")
    kernel, positions = weight_shape[2:], grad.shape[2:]
    order = windows.order_of(grad if image is None else image, weight)
    cost = _cost(grad.shape, image_shape, weight_shape)
    if (
        cost > products.LEAST_COST
        and products.compilable(grad, image, weight)
        and not sliding.is_mostly_padding(image_shape[2:], kernel, positions)
    ):
        return _compiled_backward(
            grad, image, weight, shapes, sliding, groups, want_bias, order, cost
        )
    rows = _by_group(_flat_pixels(grad), groups)
    grad_image = grad_weight = None
    if weight is not None:
        columns = products.on_numpy(_as_matrices(weight, groups).swapaxes(1, 2), rows)
        columns = columns.reshape(len(grad), groups * columns.shape[2], columns.shape[3])
        grad_image = windows.fold(columns, image_shape[2:], kernel, sliding, positions)
        grad_image = windows.in_order(grad_image, order)
    if image is not None:
        columns = _by_group(windows.unfold(image, kernel, sliding, positions), groups)
        grad_weight = products.on_numpy(rows, columns.swapaxes(2, 3)).sum(0).reshape(weight_shape)
    return (
        grad_image,
        grad_weight,
        reductions.sum(_flat_pixels(grad), (0, 2), False) if want_bias else None,
    )


def warm_up(dtype: Any) -> None:
    image, sliding = np.ones((4, 16, 16, 16), dtype), Sliding((1, 1), (1, 1), (1, 1))
    for groups in (1, 16):
        weight = np.ones((16, 16 // groups, 3, 3), dtype)
        output = forward(image, weight, None, sliding, groups)
        backward(output, image, weight, (image.shape, weight.shape), sliding, groups)


def _check(output: Shape, image: Shape, weight: Shape, sliding: Sliding, groups: int) -> None:
    """Refuse whatever would take a kernel outside its arrays."""
    if not (
        len(output) == len(image) == len(weight) > 2
        and all(len(entries) == len(image) - 2 for entries in sliding)
        and min(groups, *sliding.stride, *sliding.dilation, *weight[2:]) > 0
        and min(sliding.padding) >= 0
        and output[:2] == (image[0], weight[0])
        and image[1] == weight[1] * groups
        and weight[0] % groups == 0
        and all(
            0 <= n <= most for n, most in zip(output[2:], sliding.positions(image[2:], weight[2:]))
        )
    ):
        raise ValueError(
            f"an input of {image} and a weight of {weight} in {groups} groups "
            f"cannot give an output of {output} with {sliding}"
        )


def _cost(output: Shape, image: Shape, weight: Shape) -> int:
    return math.prod(output) * math.prod(weight[1:]) if all(image) else 0


def _flat_pixels(image: Array) -> Array:
    return image.reshape(*image.shape[:2], math.prod(image.shape[2:]))


def _by_group(rows: Array, groups: int) -> Array:
    return rows.reshape(rows.shape[0], groups, rows.shape[1] // groups, rows.shape[2])


def _as_matrices(weight: Array, groups: int) -> Array:
    return weight.reshape(groups, weight.shape[0] // groups, math.prod(weight.shape[1:]))


def _is_depthwise(weight_shape: Shape, groups: int) -> bool:
    return groups > 1 and weight_shape[:2] == (groups, 1)


def _method(dtype: Any, lanewise: bool) -> tuple[int, int, int]:
    compiled = compiler.load("convolution")
    return compiled.routines(dtype), compiled.panel_routine(dtype, lanewise), int(lanewise)


def _handles(tables: Patches) -> tuple[int, int, int, int]:
    copy = 0 if tables.copy is None else id(tables.copy)
    return id(tables.pixels), id(tables.taps), copy, tables.image_bytes


def _block(parts: int, rows: int, outputs: int, dtype: Any) -> tuple[Array, Array]:
    """Each thread's chunk of pixels by channels, and the offsets of its rows."""
    width = products.whole_vectors(outputs, dtype)
    if width * dtype.itemsize % _CONFLICTING_STEP == 0:
        width = products.whole_vectors(width + 1, dtype)
    block = products.aligned_empty((parts, rows, width), dtype)
    return block, patches.multiples(rows, width * dtype.itemsize)


def _padded_images(parts: int, geometry: Geometry, tables: Patches) -> Array:
    return products.aligned_empty((parts, geometry.images * tables.image_bytes), np.dtype("u1"))


def _compiled_forward(
    image: Array,
    weight: Array,
    bias: Array | None,
    output: Array,
    sliding: Sliding,
    groups: int,
    cost: int,
) -> None:
    batch, dtype, positions = len(image), image.dtype, output.shape[2:]
    parts = threads.parts_for(cost, products.GRAIN)
    lanewise = _is_depthwise(weight.shape, groups)
    if lanewise:
        groups = 1
    elif batch * groups < parts and image.nbytes > _SHARED_IMAGE_BYTES:
        image, sliding = (
            windows.pad(image, sliding),
            sliding._replace(padding=(0,) * len(positions)),
        )
    flat = _flat_pixels(output)
    images, length = patches.chunking(batch, flat.shape[2], parts)
    shape = (image.shape[1] // groups, *image.shape[2:])
    geometry = Geometry(shape, weight.shape[2:], positions, sliding, images, dtype, lanewise)
    reading = patches.for_reading(geometry, image.strides)
    weights = products.packed(_as_matrices(weight, groups).swapaxes(1, 2))
    bias = None if bias is None else np.ascontiguousarray(bias)
    block, block_rows = _block(parts, images * length, len(weight) // groups, dtype)
    staging = _padded_images(parts, geometry, reading)
    operands = (id(image), id(weights), 0 if bias is None else id(bias), id(flat))
    threads.parallel_for(
        compiler.load("convolution").convolve,
        -(-batch // images) * groups * -(-flat.shape[2] // length),
        parts,
        _method(dtype, lanewise),
        (*operands, id(block), id(block_rows), id(staging)),
        _handles(reading),
        (images, length),
    )


def _slices(units: int, channels: int, parts: int) -> int:
    """Into how many slices to cut a group's channels, so that `parts` threads have even shares."""
    if units >= 4 * parts or units % parts == 0:
        return 1
    most = min(parts, channels // _NARROWEST_SLICE)
    return next((count for count in range(most, 1, -1) if channels % count == 0), 1)


def _filters(weight: Array, geometry: Geometry, groups: int, slices: int) -> Array:
    """For each slice and run of taps, the matrix from output channels to the run's elements."""
    taps = math.prod(geometry.kernel)
    if geometry.lanewise:
        return weight.reshape(-1, taps).T[:, None]
    run, channels = patches.run_length(geometry), geometry.shape[0]
    split = weight.reshape(groups, -1, slices, channels, taps)
    by_tap = copies.copy(split.transpose(0, 2, 1, 4, 3))
    by_run = by_tap.reshape(groups * slices, -1, taps // run, run * channels).swapaxes(1, 2)
    return by_run.reshape(-1, *by_run.shape[2:])


def _compiled_backward(
    grad: Array,
    image: Array | None,
    weight: Array | None,
    shapes: tuple[Shape, Shape],
    sliding: Sliding,
    groups: int,
    want_bias: bool,
    order: Shape | None,
    cost: int,
) -> Gradients:
    (batch, channels, *size), weight_shape = shapes
    dtype, flat = grad.dtype, _flat_pixels(grad)
    parts = threads.parts_for(cost, products.GRAIN)
    lanewise = _is_depthwise(weight_shape, groups)
    groups = 1 if lanewise else groups
    images, length = patches.chunking(batch, flat.shape[2], min(parts, batch))
    units, outputs = -(-batch // images) * groups, weight_shape[0] // groups
    slices = 1 if lanewise else _slices(units, channels // groups, parts)
    parts, channels = min(parts, units * slices), channels // (groups * slices)
    kernel, positions = weight_shape[2:], grad.shape[2:]
    geometry = Geometry((channels, *size), kernel, positions, sliding, images, dtype, lanewise)
    block, block_rows = _block(parts, images * length, outputs, dtype)
    block_columns = patches.multiples(max(outputs, images * length), dtype.itemsize)

    grad_image = weight_sums = bias_sums = None
    for_weight, for_image, for_bias = (0,) * 8, (0,) * 7, (0,) * 3
    if image is not None:
        reading = patches.for_reading(geometry, image.strides)
        weight_sums = buffers.empty((parts, groups * slices, len(reading.taps), outputs), dtype)
        weight_rows = patches.multiples(len(reading.taps), outputs * dtype.itemsize)
        staging = _padded_images(parts, geometry, reading)
        for_weight = (id(image), id(weight_sums), id(weight_rows), id(staging), *_handles(reading))
    if weight is not None:
        grad_image = buffers.empty_in_order(shapes[0], dtype, order)
        writing = patches.for_writing(geometry, grad_image.strides)
        weights = products.packed(_filters(weight, geometry, groups, slices))
        canvases = _padded_images(parts, geometry, writing)
        for_image = (id(grad_image), id(weights), id(canvases), *_handles(writing))
    if want_bias:
        bias_sums, ones = np.zeros((parts, weight_shape[0]), dtype), np.ones(images * length, dtype)
        for_bias = (id(bias_sums), id(ones), _method(dtype, False)[1])
    threads.parallel_for(
        compiler.load("convolution").convolve_backward,
        units * slices,
        parts,
        _method(dtype, lanewise),
        (id(flat), id(block), id(block_rows), id(block_columns)),
        for_weight,
        for_image,
        for_bias,
        (images, length, groups, slices, channels, channels * patches.run_length(geometry)),
    )
    grad_weight = None if weight_sums is None else _gather_weight(weight_sums, groups, weight_shape)
    return grad_image, grad_weight, None if bias_sums is None else bias_sums.sum(0)


def _gather_weight(sums: Array, groups: int, shape: Shape) -> Array:
    """Add up the threads' `[slice, tap, output]` sums, in the layout of a weight."""
    total = sums[0]
    for other in sums[1:]:
        copies.add_into(total, other)
    result = buffers.empty(shape, sums.dtype)
    by_group = total.reshape(groups, -1, total.shape[2])
    copies.copy_into(_as_matrices(result, groups), by_group.swapaxes(1, 2))
    return result
