"""Max and average pooling with PyTorch's signatures and checks."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape, Sizes
from glassgrad._dispatch.exports import public
from glassgrad._functions.nn.convolution import checked_kernel, checked_sliding, crossed, shape_of
from glassgrad._functions.orders import in_rows
from glassgrad._kernels.pooling import Axes, Axis
from glassgrad._table.generated import pooling as table

OutputSizes: TypeAlias = int | None | Sequence[int | None]


def plane_size(name: str, input: Tensor, dims: int) -> Shape:
    """The sizes of the pooled dimensions."""
    shape = shape_of(input, "input")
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


def _fixed_axes(
    size: Shape,
    kernel_size: Sizes,
    stride: Sizes | None,
    padding: Sizes,
    dilation: Sizes,
    ceil_mode: bool,
) -> Axes:
    kernel = checked_kernel(kernel_size, len(size))
    sliding = checked_sliding(
        len(size), kernel if stride in (None, (), []) else stride, padding, dilation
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
    return tuple(axes)


def _adaptive_axes(size: Shape, output_size: OutputSizes) -> Axes:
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
    return axes


def _pool(op: Callable[..., Any], input: Tensor, axes: Axes, *options: Any) -> Any:
    """Run a table op. One dimension is pooled as two, of which the first has size 1."""
    if len(axes) > 1:
        return op(input, axes, *options)
    result = op(input.unsqueeze(-2), (Axis(1, 1), *axes), *options)
    return tuple(x.squeeze(-2) for x in result) if isinstance(result, tuple) else result.squeeze(-2)


def _max_pool(dims: int, input: Tensor, with_indices: bool, *windows: Any) -> Any:
    axes = _fixed_axes(plane_size("max_pool", input, dims), *windows)
    if dims == 1 and not (with_indices or input.requires_grad):
        input = in_rows(input)
    both = _pool(table.maxima3d if dims == 3 else table.maxima2d, input, axes)
    return both if with_indices else both[0]


def _adaptive_max_pool(
    dims: int, input: Tensor, with_indices: bool, output_size: OutputSizes
) -> Any:
    axes = _adaptive_axes(plane_size("adaptive_max_pool", input, dims), output_size)
    both = _pool(table.adaptive_maxima3d if dims == 3 else table.adaptive_maxima2d, input, axes)
    return both if with_indices else both[0]


def _avg_pool(
    dims: int, input: Tensor, count_padding: bool, divisor: int | None, *windows: Any
) -> Tensor:
    if divisor is not None and not (divisor := operator.index(divisor)):
        raise RuntimeError("divisor must be not zero")
    axes = _fixed_axes(plane_size("avg_pool", input, dims), *windows)
    op = table.averages3d if dims == 3 else table.averages2d
    result: Tensor = _pool(op, input, axes, bool(count_padding), divisor)
    return result


def _adaptive_avg_pool(dims: int, input: Tensor, output_size: OutputSizes) -> Tensor:
    axes = _adaptive_axes(plane_size("adaptive_avg_pool", input, dims), output_size)
    if all(axis.outputs == 1 for axis in axes):
        return input.mean(tuple(range(-dims, 0)), True)
    op = table.adaptive_averages3d if dims == 3 else table.adaptive_averages2d
    result: Tensor = _pool(op, input, axes)
    return result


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
    windows = (kernel_size, stride, padding, 1, ceil_mode)
    return _avg_pool(1, input, count_include_pad, None, *windows)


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
    windows = (kernel_size, stride, padding, 1, ceil_mode)
    return _avg_pool(2, input, count_include_pad, divisor_override, *windows)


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
    windows = (kernel_size, stride, padding, 1, ceil_mode)
    return _avg_pool(3, input, count_include_pad, divisor_override, *windows)


def adaptive_avg_pool3d(input: Tensor, output_size: OutputSizes) -> Tensor:
    """`avg_pool3d` with windows that cover the input in `output_size` even steps."""
    return _adaptive_avg_pool(3, input, output_size)
