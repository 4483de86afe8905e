"""Convolutions with PyTorch's signatures and checks."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape, Sizes
from glassgrad._dispatch.exports import public
from glassgrad._functions.nn.signatures import by_signature
from glassgrad._functions.orders import in_rows
from glassgrad._functions.shapes.rearranging import constant_pad_nd
from glassgrad._kernels.numpy.windows import Sliding
from glassgrad._table.generated.convolution import convolve, convolve_transposed


def per_dim(value: Any, dims: int, name: str) -> Shape:
    """`value` as one integer for each spatial dimension."""
    if type(value) is int:
        return (value,) * dims
    try:
        sizes = tuple(map(operator.index, value if isinstance(value, Sequence) else [value]))
    except TypeError:
        raise TypeError(f"argument '{name}' must be an int or ints, not {value!r}") from None
    if len(sizes) not in (1, dims):
        raise RuntimeError(
            f"expected {name} to be a single integer value or a list of {dims} values, "
            f"but got {name}={list(sizes)}"
        )
    return sizes if len(sizes) == dims else sizes * dims


def checked_sliding(dims: int, stride: Sizes, padding: Sizes, dilation: Sizes) -> Sliding:
    sliding = Sliding(
        per_dim(stride, dims, "stride"),
        per_dim(padding, dims, "padding"),
        per_dim(dilation, dims, "dilation"),
    )
    if min(sliding.stride) <= 0:
        raise RuntimeError(f"non-positive stride is not supported, but got {list(sliding.stride)}")
    if min(sliding.padding) < 0:
        raise RuntimeError(f"negative padding is not supported, but got {list(sliding.padding)}")
    if min(sliding.dilation) <= 0:
        raise RuntimeError(
            f"dilation should be greater than zero, but got {list(sliding.dilation)}"
        )
    return sliding


def checked_kernel(kernel_size: Sizes, dims: int) -> Shape:
    kernel = per_dim(kernel_size, dims, "kernel_size")
    if min(kernel) <= 0:
        raise RuntimeError(f"kernel size should be greater than zero, but got {list(kernel)}")
    return kernel


def shape_of(tensor: Any, name: str) -> Shape:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"argument '{name}' must be Tensor, not {type(tensor).__name__}")
    return tensor._sizes


def crossed(size: Sequence[int]) -> str:
    return f"({' x '.join(map(str, size))})"


def _shapes_of(
    input: Tensor, weight: Tensor, bias: Tensor | None
) -> tuple[Shape, Shape, Shape | None]:
    """Those of three tensors of one dtype."""
    if isinstance(input, Tensor) and isinstance(weight, Tensor):
        if weight._numpy_dtype is (dtype := input._numpy_dtype):
            if bias is None:
                return input._sizes, weight._sizes, None
            if isinstance(bias, Tensor) and bias._numpy_dtype is dtype:
                return input._sizes, weight._sizes, bias._sizes
    shapes = shape_of(input, "input"), shape_of(weight, "weight")
    bias_shape = None if bias is None else shape_of(bias, "bias")
    for name, other in (("weight", weight), ("bias", bias)):
        if other is not None and other.dtype != input.dtype:
            raise RuntimeError(
                f"Input type ({input.dtype}) and {name} type ({other.dtype}) should be the same"
            )
    return *shapes, bias_shape


def _check_shapes(
    dims: int, shapes: tuple[Shape, Shape, Shape | None], groups: int, transposed: bool
) -> tuple[Shape, Shape]:
    """The image's size and the kernel's."""
    image, filters, bias = shapes
    if len(image) not in (dims + 1, dims + 2):
        raise RuntimeError(
            f"Expected {dims + 1}D (unbatched) or {dims + 2}D (batched) input to "
            f"conv{'_transpose' * transposed}{dims}d, but got input of size: {list(image)}"
        )
    if len(filters) != dims + 2:
        raise RuntimeError(
            f"Expected {dims + 2}-dimensional weight for a {dims}D convolution, "
            f"but got weight of size {list(filters)}"
        )
    if operator.index(groups) <= 0:
        raise RuntimeError(f"non-positive groups is not supported, but got {groups}")
    if filters[0] < groups or filters[0] % groups:
        raise RuntimeError(
            f"Given groups={groups}, expected weight to be "
            f"{'at least' if filters[0] < groups else 'divisible by'} {groups} at dimension 0, "
            f"but got weight of size {list(filters)} instead"
        )
    outputs, channels = filters[0], filters[1] * groups
    if transposed:
        outputs, channels = channels, outputs
    if image[-dims - 1] != channels:
        raise RuntimeError(
            f"Given {'transposed=1' if transposed else f'groups={groups}'}, weight of size "
            f"{list(filters)}, expected input{list(image)} to have {channels} channels, "
            f"but got {image[-dims - 1]} channels instead"
        )
    if bias is not None and bias != (outputs,):
        raise RuntimeError(
            f"Given weight of size {list(filters)}, expected bias to be 1-dimensional with "
            f"{outputs} elements, but got bias of size {list(bias)} instead"
        )
    if 0 in image[-dims:] and 0 not in image[:-dims]:
        raise RuntimeError(
            "Only zero batch or zero channel inputs are supported, "
            f"but got input shape: {list(image)}"
        )
    return image[-dims:], checked_kernel(filters[2:], dims)


def _named_padding(name: str, kernel: Shape, sliding: Sliding) -> tuple[Shape, Sliding]:
    """For "valid" or "same": the zeros that an odd total adds last, and the sliding."""
    if name == "valid":
        return (0,) * len(kernel), sliding
    if name != "same":
        raise RuntimeError(f"Invalid padding string: '{name}'. Use 'valid' or 'same'.")
    if max(sliding.stride) > 1:
        raise RuntimeError("padding='same' is not supported for strided convolutions")
    totals = [gap * (size - 1) for gap, size in zip(sliding.dilation, kernel)]
    halves = tuple(total // 2 for total in totals)
    return tuple(total % 2 for total in totals), sliding._replace(padding=halves)


@by_signature
def _geometry(
    dims: int,
    shapes: tuple[Shape, Shape, Shape | None],
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
) -> tuple[Shape, Sliding, int, Shape]:
    """The last three arguments of `convolve`, and any widths to pad the input by first."""
    size, kernel = _check_shapes(dims, shapes, groups, False)
    sliding = checked_sliding(dims, stride, 0 if isinstance(padding, str) else padding, dilation)
    widths: Shape = ()
    if isinstance(padding, str):
        extra, sliding = _named_padding(padding, kernel, sliding)
        size = tuple(map(operator.add, size, extra))
        widths = tuple(side for more in extra[::-1] for side in (0, more)) if any(extra) else ()
    positions = sliding.positions(size, kernel)
    if min(positions) <= 0:
        reach = [gap * (taps - 1) + 1 for gap, taps in zip(sliding.dilation, kernel)]
        raise RuntimeError(
            f"Calculated padded input size per channel: {crossed(sliding.padded(size))}. "
            f"Kernel size: {crossed(reach)}. Kernel size can't be greater than actual input size"
        )
    return positions, sliding, int(groups), widths


def _convolve(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes | str,
    dilation: Sizes,
    groups: int,
) -> Tensor:
    shapes = _shapes_of(input, weight, bias)
    size, sliding, groups, widths = _geometry(dims, shapes, stride, padding, dilation, groups)
    if widths:
        input = constant_pad_nd(input, widths)
    if len(shapes[0]) == dims + 2:
        return convolve(input, weight, bias, size, sliding, groups)
    return convolve(in_rows(input).unsqueeze(0), weight, bias, size, sliding, groups).squeeze(0)


@by_signature
def _transposed_geometry(
    dims: int,
    shapes: tuple[Shape, Shape, Shape | None],
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilation: Sizes,
) -> tuple[Shape, Sliding]:
    positions, kernel = _check_shapes(dims, shapes, groups, True)
    sliding = checked_sliding(dims, stride, padding, dilation)
    extra = per_dim(output_padding, dims, "output_padding")
    if min(extra) < 0:
        raise RuntimeError(f"negative output_padding is not supported, but got {list(extra)}")
    if any(more >= max(pair) for more, *pair in zip(extra, sliding.stride, sliding.dilation)):
        raise RuntimeError(
            "output padding must be smaller than either stride or dilation, but got "
            f"output_padding={extra}, stride={sliding.stride} and dilation={sliding.dilation}"
        )
    size = tuple(map(operator.add, sliding.span(positions, kernel), extra))
    if min(size) <= 0:
        raise RuntimeError(
            f"Given input size per channel: {crossed(positions)}. Calculated output size per "
            f"channel: {crossed(size)}. Output size is too small"
        )
    return size, sliding


def _convolve_transposed(
    dims: int,
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    output_padding: Sizes,
    groups: int,
    dilation: Sizes,
) -> Tensor:
    shapes = _shapes_of(input, weight, bias)
    size, sliding = _transposed_geometry(
        dims, shapes, stride, padding, output_padding, groups, dilation
    )
    batched = len(shapes[0]) == dims + 2
    images = input if batched else in_rows(input).unsqueeze(0)
    result = convolve_transposed(images, weight, bias, size, sliding, int(groups))
    result = in_rows(result) if dims == 3 else result
    return result if batched else result.squeeze(0)


@public
def conv1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters `(out, in / groups, *kernel)` over `([batch,] in, length)`."""
    return _convolve(1, input, weight, bias, stride, padding, dilation, groups)


@public
def conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters `(out, in / groups, *kernel)` over `([batch,] in, height, width)`."""
    return _convolve(2, input, weight, bias, stride, padding, dilation, groups)


@public
def conv3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes | str = 0,
    dilation: Sizes = 1,
    groups: int = 1,
) -> Tensor:
    """Slide filters `(out, in / groups, *kernel)` over `([batch,] in, depth, height, width)`."""
    return _convolve(3, input, weight, bias, stride, padding, dilation, groups)


@public
def conv_transpose1d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The adjoint of `conv1d`, with filters `(in, out / groups, *kernel)`."""
    return _convolve_transposed(
        1, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


@public
def conv_transpose2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The adjoint of `conv2d`, with filters `(in, out / groups, *kernel)`."""
    return _convolve_transposed(
        2, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


@public
def conv_transpose3d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Sizes = 1,
    padding: Sizes = 0,
    output_padding: Sizes = 0,
    groups: int = 1,
    dilation: Sizes = 1,
) -> Tensor:
    """The adjoint of `conv3d`, with filters `(in, out / groups, *kernel)`."""
    return _convolve_transposed(
        3, input, weight, bias, stride, padding, output_padding, groups, dilation
    )


@public
def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Sizes,
    padding: Sizes,
    dilation: Sizes,
    transposed: bool,
    output_padding: Sizes,
    groups: int,
) -> Tensor:
    """A convolution or its adjoint, in as many dimensions as `weight` has after its first two."""
    dims = len(shape_of(weight, "weight")) - 2
    if dims < 1:
        raise RuntimeError(f"weight should have at least three dimensions, but has {dims + 2}")
    if transposed:
        return _convolve_transposed(
            dims, input, weight, bias, stride, padding, output_padding, groups, dilation
        )
    return _convolve(dims, input, weight, bias, stride, padding, dilation, groups)


@public
def conv_tbc(input: Tensor, weight: Tensor, bias: Tensor, pad: int = 0) -> Tensor:
    """`conv1d` on `(time, batch, in)`, with filters `(kernel, in, out)`."""
    result = conv1d(input.permute(1, 2, 0), weight.permute(2, 1, 0), bias, padding=pad)
    return result.permute(2, 0, 1).contiguous()
