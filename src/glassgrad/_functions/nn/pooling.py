"""Max and average pooling with PyTorch's signatures and checks."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape, Sizes
from glassgrad._dispatch.exports import public
from glassgrad._functions.nn.convolution import checked_kernel, checked_sliding, crossed, shape_of
from glassgrad._functions.nn.signatures import by_signature
from glassgrad._functions.orders import in_rows
from glassgrad._kernels.pooling import Axes, Axis
from glassgrad._table.generated import pooling as table

OutputSizes: TypeAlias = int | None | Sequence[int | None]


def plane_size(name: str, input: Tensor, dims: int) -> Shape:
    """The sizes of the pooled dimensions."""
    return _plane_of(name, shape_of(input, "input"), dims)


def _plane_of(name: str, shape: Shape, dims: int) -> Shape:
    if len(shape) not in (dims + 1, dims + 2):
        raise RuntimeError(
            f"{name}{dims}d(): Expected {dims + 1}D or {dims + 2}D tensor, but got {list(shape)}"
        )
    if 0 in shape[-dims if name == "adaptive_avg_pool" else -dims - 1 :]:
        raise RuntimeError(
            f"{name}{dims}d(): Expected input to have non-zero size for non-batch dimensions, "
            f"but input has sizes {list(shape)}"
        )
    return shape[-dims:]


@by_signature
def _fixed_axes(
    name: str,
    shape: Shape,
    dims: int,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Axes:
    size = _plane_of(name, shape, dims)
    kernel = checked_kernel(kernel_size, dims)
    sliding = checked_sliding(
        dims, kernel if stride in (None, (), []) else stride, padding, dilation
    )
    axes = []
    for length, taps, step, pad, gap in zip(size, kernel, *sliding):
        if pad > taps // 2:
            raise RuntimeError(
                "pad should be at most half of effective kernel size, but got "
                f"pad={pad}, kernel_size={taps} and dilation={gap}"
            )
        if max(length + 2 * pad, step, gap) >= 1 << 61:
            raise RuntimeError(
                f"pooling with pad={pad}, stride={step} and dilation={gap} would overflow"
            )
        room = length + 2 * pad - gap * (taps - 1) - 1
        outputs = (room + step - 1 if ceil_mode else room) // step + 1
        # No window may start in the far padding.
        if ceil_mode and (outputs - 1) * step >= length + pad:
            outputs -= 1
        axes.append(Axis(length, outputs, taps, step, pad, gap))
    if any(axis.outputs <= 0 for axis in axes):
        raise RuntimeError(
            f"Given input size: {crossed(size)}. Calculated output size: "
            f"{crossed([axis.outputs for axis in axes])}. Output size is too small"
        )
    return _at_least_two(tuple(axes))


@by_signature
def _adaptive_axes(name: str, shape: Shape, dims: int, output_size: OutputSizes) -> Axes:
    size = _plane_of(name, shape, dims)
    wanted = output_size if isinstance(output_size, Sequence) else [output_size] * len(size)
    if len(wanted) != len(size):
        raise RuntimeError(f"output_size must be {len(size)} values, but got {list(wanted)}")
    axes = tuple(
        Axis(n, n if count is None else operator.index(count)) for n, count in zip(size, wanted)
    )
    if any(axis.outputs < 0 for axis in axes):
        raise RuntimeError(
            "elements of output_size must be greater than or equal to 0 "
            f"but received {list(wanted)}"
        )
    return _at_least_two(axes)


def _at_least_two(axes: Axes) -> Axes:
    """One dimension is pooled as two, of which the first has size 1."""
    return axes if len(axes) > 1 else (Axis(1, 1), *axes)


def _maxima_of_lines(op: Callable[..., Any], input: Tensor, axes: Axes, with_indices: bool) -> Any:
    values, indices = op(input.unsqueeze(-2), axes)
    return (values.squeeze(-2), indices.squeeze(-2)) if with_indices else values.squeeze(-2)


def _max_pool(
    dims: int,
    input: Tensor,
    with_indices: bool,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Any:
    shape = shape_of(input, "input")
    axes = _fixed_axes("max_pool", shape, dims, kernel_size, stride, padding, dilation, ceil_mode)
    if dims == 1:
        input = input if with_indices or input.requires_grad else in_rows(input)
        return _maxima_of_lines(table.maxima2d, input, axes, with_indices)
    both = (table.maxima3d if dims == 3 else table.maxima2d)(input, axes)
    return both if with_indices else both[0]


def _adaptive_max_pool(
    dims: int, input: Tensor, with_indices: bool, output_size: OutputSizes
) -> Any:
    axes = _adaptive_axes("adaptive_max_pool", shape_of(input, "input"), dims, output_size)
    if dims == 1:
        return _maxima_of_lines(table.adaptive_maxima2d, input, axes, with_indices)
    both = (table.adaptive_maxima3d if dims == 3 else table.adaptive_maxima2d)(input, axes)
    return both if with_indices else both[0]


def _avg_pool(
    dims: int,
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    ceil_mode: bool,
    count_padding: bool,
    divisor: int | None,
) -> Tensor:
    if divisor is not None and not (divisor := operator.index(divisor)):
        raise RuntimeError("divisor must be not zero")
    shape = shape_of(input, "input")
    axes = _fixed_axes("avg_pool", shape, dims, kernel_size, stride, padding, 1, ceil_mode)
    if dims == 1:
        return table.averages2d(input.unsqueeze(-2), axes, bool(count_padding), None).squeeze(-2)
    op = table.averages3d if dims == 3 else table.averages2d
    return op(input, axes, bool(count_padding), divisor)


def _adaptive_avg_pool(dims: int, input: Tensor, output_size: OutputSizes) -> Tensor:
    axes = _adaptive_axes("adaptive_avg_pool", shape_of(input, "input"), dims, output_size)
    if axes[0].outputs == axes[1].outputs == axes[-1].outputs == 1:
        return input.mean((-3, -2, -1)[-dims:], True)
    if dims == 1:
        return table.adaptive_averages2d(input.unsqueeze(-2), axes).squeeze(-2)
    return (table.adaptive_averages3d if dims == 3 else table.adaptive_averages2d)(input, axes)


@public
def max_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window over the last dimension, and its index if asked."""
    return _max_pool(1, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode)


def adaptive_max_pool1d(
    input: Tensor, output_size: OutputSizes, return_indices: bool = False
) -> Any:
    """`max_pool1d` with windows that cover the input in `output_size` even steps."""
    return _adaptive_max_pool(1, input, return_indices, output_size)


@public
def avg_pool1d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
) -> Tensor:
    """The mean of each window over the last dimension."""
    return _avg_pool(1, input, kernel_size, stride, padding, ceil_mode, count_include_pad, None)


@public
def adaptive_avg_pool1d(input: Tensor, output_size: OutputSizes) -> Tensor:
    """`avg_pool1d` with windows that cover the input in `output_size` even steps."""
    return _adaptive_avg_pool(1, input, output_size)


@public
def max_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window over the last two dimensions, and its index if asked."""
    return _max_pool(2, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode)


def adaptive_max_pool2d(
    input: Tensor, output_size: OutputSizes, return_indices: bool = False
) -> Any:
    """`max_pool2d` with windows that cover the input in `output_size` even steps."""
    return _adaptive_max_pool(2, input, return_indices, output_size)


def avg_pool2d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window over the last two dimensions."""
    return _avg_pool(
        2, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


def adaptive_avg_pool2d(input: Tensor, output_size: OutputSizes) -> Tensor:
    """`avg_pool2d` with windows that cover the input in `output_size` even steps."""
    return _adaptive_avg_pool(2, input, output_size)


@public
def max_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    dilation: Sizes = 1,
    ceil_mode: bool = False,
    return_indices: bool = False,
) -> Any:
    """The maximum of each window over the last three dimensions, and its index if asked."""
    return _max_pool(3, input, return_indices, kernel_size, stride, padding, dilation, ceil_mode)


def adaptive_max_pool3d(
    input: Tensor, output_size: OutputSizes, return_indices: bool = False
) -> Any:
    """`max_pool3d` with windows that cover the input in `output_size` even steps."""
    return _adaptive_max_pool(3, input, return_indices, output_size)


def avg_pool3d(
    input: Tensor,
    kernel_size: Sizes,
    stride: Sizes | None = None,
    padding: Sizes = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: int | None = None,
) -> Tensor:
    """The mean of each window over the last three dimensions."""
    return _avg_pool(
        3, input, kernel_size, stride, padding, ceil_mode, count_include_pad, divisor_override
    )


def adaptive_avg_pool3d(input: Tensor, output_size: OutputSizes) -> Tensor:
    """`avg_pool3d` with windows that cover the input in `output_size` even steps."""
    return _adaptive_avg_pool(3, input, output_size)
