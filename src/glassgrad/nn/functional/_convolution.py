"""Convolutions, and the moves between images and their windows."""

from __future__ import annotations

import math

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape, Sizes
from glassgrad._functions.nn.convolution import (
    checked_kernel,
    checked_sliding,
    conv1d,
    conv2d,
    conv3d,
    conv_tbc,
    conv_transpose1d,
    conv_transpose2d,
    conv_transpose3d,
    per_dim,
    shape_of,
)
from glassgrad._kernels.numpy.windows import Sliding
from glassgrad._table.generated.convolution import fold_windows, unfold_windows

__all__ = [
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_tbc",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "fold",
    "unfold",
]


def unfold(
    input: Tensor, kernel_size: Sizes, dilation: Sizes = 1, padding: Sizes = 0, stride: Sizes = 1
) -> Tensor:
    """Each window of `([batch,] channels, height, width)` as a column of `channels * taps`."""
    shape = _checked_shape(input, 3)
    kernel, sliding = checked_kernel(kernel_size, 2), checked_sliding(2, stride, padding, dilation)
    _count_windows(shape[-2:], kernel, sliding)
    if len(shape) == 4:
        return unfold_windows(input, kernel, sliding)
    return unfold_windows(input.unsqueeze(0), kernel, sliding).squeeze(0)


def fold(
    input: Tensor,
    output_size: Sizes,
    kernel_size: Sizes,
    dilation: Sizes = 1,
    padding: Sizes = 0,
    stride: Sizes = 1,
) -> Tensor:
    """The adjoint of `unfold`: each column added to its window in an image of `output_size`."""
    shape, size = _checked_shape(input, 2), per_dim(output_size, 2, "output_size")
    kernel, sliding = checked_kernel(kernel_size, 2), checked_sliding(2, stride, padding, dilation)
    if shape[-2] % math.prod(kernel):
        raise RuntimeError(
            "Expected size of input's dimension 1 to be divisible by the product of kernel_size, "
            f"but got input.size(1)={shape[-2]} and kernel_size={kernel}."
        )
    if (count := _count_windows(size, kernel, sliding)) != shape[-1]:
        raise RuntimeError(
            f"Given output_size={size}, kernel_size={kernel} and {sliding}, expected size of "
            f"input's dimension 2 to match the calculated number of sliding blocks {count}, "
            f"but got input.size(2)={shape[-1]}."
        )
    if len(shape) == 3:
        return fold_windows(input, size, kernel, sliding)
    return fold_windows(input.unsqueeze(0), size, kernel, sliding).squeeze(0)


def _checked_shape(input: Tensor, unbatched: int) -> Shape:
    shape = shape_of(input, "input")
    if len(shape) not in (unbatched, unbatched + 1) or 0 in shape[-unbatched:]:
        raise RuntimeError(
            f"Expected {unbatched}D or {unbatched + 1}D (batch mode) tensor with possibly 0 batch "
            f"size and other non-zero dimensions for input, but got: {list(shape)}"
        )
    return shape


def _count_windows(size: Shape, kernel: Shape, sliding: Sliding) -> int:
    positions = sliding.positions(size, kernel)
    if min(positions) < 1 or min(size) < 0:
        raise RuntimeError(
            f"Given spatial size {size}, kernel_size={kernel} and {sliding}, calculated shape of "
            f"the array of sliding blocks as {positions}, but its components must be at least one."
        )
    return math.prod(positions)
