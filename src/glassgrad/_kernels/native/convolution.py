"""Convolution as matrix products whose left operand is the image, read through offset tables.

    output[pixel, out]                    = sum over tap of   image[pixel + tap] * weight[tap, out]
    grad_weight[tap, out]                 = sum over pixel of image[pixel + tap] * grad[pixel, out]
    grad_image[pixel + tap, channel]     += sum over out of   grad[pixel, out] * weight[out, tap, :]

Vectors run along the channels, so no size, stride or dilation wastes a lane. A chunk of the output
or of its gradient is transposed while it is in the cache. Arrays arrive as handles.
`Patches` and the other tables are made by `_kernels.patches`.
"""

from typing import Any

from glassgrad._kernels.native import gemm
from glassgrad._kernels.native.gemm import entry, panel_routine, routines
from glassgrad._kernels.native.jit import inline, kernel
from glassgrad._kernels.native.machine import (
    call,
    ceil_div,
    clear,
    data_of,
    row_of,
    size_of,
    stride_of,
)
from glassgrad._kernels.native.tuning import DEPTH

__all__ = ["convolve", "convolve_backward", "panel_routine", "routines"]

_PLAN_HEADER = 5


@inline
def _copy_images(table: int, plan: int, count: int, source: Any, target: Any) -> None:
    """Follow `plan` for `count` images. `source` and `target` are (address, step to the next)."""
    words = data_of(plan)
    sizes = (entry(words, 0), entry(words, 1))
    for image in range(count):
        at = _PLAN_HEADER
        while at < size_of(plan, 0):
            read = source[0] + image * source[1] + entry(words, at)
            written = target[0] + image * target[1] + entry(words, at + 1)
            block = (read, entry(words, 2), entry(words, 3))
            gemm.copy_block(table, sizes, block, (written, entry(words, 4)), 0)
            at += 2


@inline
def _multiply(method: Any, sizes: Any, a: Any, b: Any, c: Any, bias: int, accumulate: int) -> None:
    """A product of any width. `b` is (address, row step, panel step); `a` and `c` have tables."""
    table, panel, lanewise = method
    itemsize, width = entry(table, gemm.ITEMSIZE), entry(table, gemm.PANEL_COLUMNS)
    rows, columns, depth = sizes
    deep = ceil_div(depth, ceil_div(depth, DEPTH))
    column = first = 0
    source = b[0]
    while column < columns:
        shift = column * itemsize
        block = (rows, min(width, columns - column), min(deep, depth - first))
        left = (a[0] + lanewise * shift + first * a[3], a[1], a[2] + 8 * first * (not a[3]), a[3])
        right = (source + first * b[1], b[1])
        start = bias + shift if bias and not first else 0
        result = (c[0] + shift, c[1], start, accumulate | first)
        following = (right[0] + block[2] * b[1], b[1], deep, b[1])
        call(panel, block + left + right + result + following)
        first += deep
        if first >= depth:
            first, column, source = 0, column + width, source + b[2]


@inline
def _packed(handle: int, index: int) -> Any:
    return row_of(handle, index), stride_of(handle, 2), stride_of(handle, 1)


@kernel
def convolve(
    part: int, start: int, stop: int, method: Any, arrays: Any, reading: Any, chunking: Any
) -> None:
    """Compute chunks of `output[batch, channel, pixel]`.

    `block[part]` holds a chunk with its channels innermost, and `block_rows` are its rows' offsets.
    """
    table = method[0]
    image, weights, bias, output, block, block_rows, staging = arrays
    pixels, taps, copy, image_bytes = reading
    images, length = chunking
    itemsize, groups = entry(table, gemm.ITEMSIZE), size_of(weights, 0)
    outputs, positions = ceil_div(size_of(output, 1), groups), size_of(output, 2)
    group_step = ceil_div(size_of(image, 1), groups) * stride_of(image, 1)
    pieces = ceil_div(positions, length)
    mine, staged, row_step = row_of(block, part), row_of(staging, part), stride_of(block, 1)
    clear(staged, size_of(staging, 1))
    for item in range(start, stop):
        unit, piece = divmod(item, pieces)
        first_image, group = divmod(unit, groups)
        first_image *= images
        count = min(images, size_of(image, 0) - first_image)
        source = row_of(image, first_image) + group * group_step
        if copy:
            if piece == 0 or item == start:
                whole = (source, stride_of(image, 0))
                _copy_images(table, copy, count, whole, (staged, image_bytes))
            source = staged
        first = piece * length
        here = min(length, positions - first)
        sizes = (count * here, outputs, size_of(taps, 0))
        patches = (source, data_of(pixels) + 8 * first, data_of(taps), 0)
        shift = data_of(bias) + group * outputs * itemsize if bias else 0
        result = (mine, data_of(block_rows))
        _multiply(method, sizes, patches, _packed(weights, group), result, shift, 0)

        channel_step, pixel_step = stride_of(output, 1), stride_of(output, 2)
        target = data_of(output) + group * outputs * channel_step + first * pixel_step
        shape, steps, target_step = (here, outputs), (row_step, itemsize), pixel_step
        if pixel_step == itemsize:
            shape, steps, target_step = (outputs, here), (itemsize, row_step), channel_step
        for i in range(count):
            written = (target + (first_image + i) * stride_of(output, 0), target_step)
            gemm.copy_block(table, shape, (mine + i * here * row_step,) + steps, written, 0)


@kernel
def convolve_backward(
    part: int,
    start: int,
    stop: int,
    method: Any,
    gradient: Any,
    for_weight: Any,
    for_image: Any,
    for_bias: Any,
    chunking: Any,
) -> None:
    """Compute the gradients for a few images at a time, and for one slice of their channels.

    The weight's and the bias's go to sums of this thread's own. Those not wanted have handles of 0.
    """
    table = method[0]
    grad, block, block_rows, block_columns = gradient
    image, weight_sums, weight_rows, staging, pixels, taps, copy_in, staged_bytes = for_weight
    grad_image, weights, canvases, canvas_pixels, runs, copy_out, canvas_bytes = for_image
    bias_sums, ones, matrix_panel = for_bias
    images, length, groups, slices, channels, run_columns = chunking
    itemsize, positions = entry(table, gemm.ITEMSIZE), size_of(grad, 2)
    outputs = ceil_div(size_of(grad, 1), groups)
    mine, row_step = row_of(block, part), stride_of(block, 1)
    as_right = (mine, row_step, entry(table, gemm.PANEL_COLUMNS) * itemsize)
    staged = canvas = 0
    if image:
        staged = row_of(staging, part)
        clear(staged, size_of(staging, 1))
        clear(row_of(weight_sums, part), stride_of(weight_sums, 0))

    for item in range(start, stop):
        first_image, channel_slice = divmod(item, groups * slices)
        group, slice_in_group = divmod(channel_slice, slices)
        first_image *= images
        count = min(images, size_of(grad, 0) - first_image)
        source = 0
        if image:
            source = row_of(image, first_image) + channel_slice * channels * stride_of(image, 1)
            if copy_in:
                whole = (source, stride_of(image, 0))
                _copy_images(table, copy_in, count, whole, (staged, staged_bytes))
                source = staged
        if grad_image:
            canvas = row_of(canvases, part)
            clear(canvas, count * canvas_bytes)

        first = 0
        while first < positions:
            here = min(length, positions - first)
            rows = count * here
            read = group * outputs * stride_of(grad, 1) + first * stride_of(grad, 2)
            for i in range(count):
                chunk = (
                    row_of(grad, first_image + i) + read,
                    stride_of(grad, 2),
                    stride_of(grad, 1),
                )
                gemm.copy_block(
                    table, (here, outputs), chunk, (mine + i * here * row_step, row_step), 1
                )
            if image:
                patches = (source, data_of(taps), data_of(pixels) + 8 * first, 0)
                sums = row_of(weight_sums, part) + channel_slice * stride_of(weight_sums, 1)
                sizes = (size_of(taps, 0), outputs, rows)
                _multiply(method, sizes, patches, as_right, (sums, data_of(weight_rows)), 0, 1)
            if bias_sums and slice_in_group == 0:
                row = (data_of(ones), data_of(block_rows), data_of(block_columns), itemsize)
                total = (row_of(bias_sums, part) + group * outputs * itemsize, data_of(block_rows))
                _multiply((table, matrix_panel, 0), (1, outputs, rows), row, as_right, total, 0, 1)
            if grad_image:
                as_left = (mine, data_of(block_rows), data_of(block_columns), itemsize)
                sizes = (rows, run_columns, size_of(weights, 2))
                for run in range(size_of(runs, 0)):
                    filters = _packed(weights, channel_slice * size_of(runs, 0) + run)
                    place = (canvas + entry(data_of(runs), run), data_of(canvas_pixels) + 8 * first)
                    _multiply(method, sizes, as_left, filters, place, 0, 1)
            first += length

        if grad_image:
            target = row_of(grad_image, first_image)
            target += channel_slice * channels * stride_of(grad_image, 1)
            written = (target, stride_of(grad_image, 0))
            _copy_images(table, copy_out, count, (canvas, canvas_bytes), written)
