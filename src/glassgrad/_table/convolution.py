"""Convolution and its two adjoints. Each one's derivatives are the other two."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from glassgrad._core.forms import Result, Rule, has_channels_last, image_order
from glassgrad._core.types import Array, Backend, Shape, Shaped
from glassgrad._kernels import convolution, copies
from glassgrad._kernels.kernel import Kernel
from glassgrad._kernels.numpy import windows
from glassgrad._kernels.numpy.windows import Sliding
from glassgrad._table.declare import LINEAR, MATCHING, MULTILINEAR, Ops, op, sample

_PLAIN = Sliding((1,), (0,), (1,))
_SPREAD = Sliding((2, 1), (1, 0), (1, 2))


def _to_bias(ops: Ops, grad: Any) -> Any:
    return ops.sum(grad, (0, *range(2, grad.ndim)), False)


def _as_image_or_filters(result_shape: Shape, operands: Sequence[Shaped]) -> Shape:
    if len(result_shape) == 3:
        # Of sequences, only the filters count.
        (_, channels, taps), strides = operands[1].shape, operands[1].strides
        is_last = channels > 1 and taps > 1 and strides[1] < strides[2] <= strides[0]
        return (0, 2, 1) if is_last else (0, 1, 2)
    return image_order(result_shape, any(map(has_channels_last, operands[:2])))


def _made_like(shape: Rule) -> Result:
    return Result(shape, layout=_as_image_or_filters)


@op(
    None,
    samples=[
        sample((2, 3, 4), (2, 2, 5), (3, 2, 2), (2, 2, 5), (3, 2, 2), _PLAIN, 1, True),
        sample((2, 3, 4), None, (3, 2, 2), (2, 2, 5), (3, 2, 2), _PLAIN, 1, False),
    ],
    outputs=("to_images", "to_weight", "to_bias"),
    form=(
        _made_like(lambda images_shape, weight: None if weight is None else images_shape),
        _made_like(lambda filters_shape, images: None if images is None else filters_shape),
        lambda filters_shape, with_bias: filters_shape[:1] if with_bias else None,
    ),
    kernel=Kernel("convolution", "convolve_backward"),
    public=False,
)
def convolve_backward(
    xp: Backend,
    self: Array,
    images: Array | None,
    weight: Array | None,
    images_shape: Shape,
    filters_shape: Shape,
    sliding: Sliding,
    groups: int,
    with_bias: bool,
) -> tuple[Any, ...]:
    """The gradients of `convolve`, from its result's. Each factor gives the other's."""
    shapes = (images_shape, filters_shape)
    return convolution.backward(self, images, weight, shapes, sliding, groups, with_bias)


@op(
    "ConvolutionBackward0",
    self=lambda ops, grad, weight, self_shape, sliding, groups: ops.convolve_transposed(
        grad, weight, None, self_shape[2:], sliding, groups
    ),
    weight=lambda ops, grad, self, weight_shape, sliding, groups: ops.convolve_for_weight(
        self, grad, weight_shape[2:], sliding, groups
    ),
    bias=_to_bias,
    fused=lambda ops, grad, self, weight, self_shape, weight_shape, sliding, groups, needs: (
        ops.convolve_backward(
            grad, self, weight, self_shape, weight_shape, sliding, groups, needs[2]
        )
    ),
    form=_made_like(lambda self, weight, size: (len(self), len(weight), *size)),
    promote=MATCHING,
    accepts="iufc",
    kernel=Kernel("convolution", "convolve"),
    public=False,
    samples=[
        sample((2, 2, 5), (3, 2, 2), None, size=(4,), sliding=_PLAIN, groups=1),
        sample((1, 4, 4, 5), (2, 2, 3, 2), (2,), size=(2, 3), sliding=_SPREAD, groups=2),
    ],
)
def convolve(
    xp: Backend,
    self: Array,
    weight: Array,
    bias: Array | None,
    size: Shape,
    sliding: Sliding,
    groups: int,
) -> Array:
    """Return the cross-correlation of images with filters, as images of `size`."""
    return convolution.forward(self, weight, bias, sliding, groups, size)


@op(
    "ConvolutionBackward0",
    self=lambda ops, grad, weight, self_shape, sliding, groups: ops.convolve(
        grad, weight, None, self_shape[2:], sliding, groups
    ),
    weight=lambda ops, grad, self, weight_shape, sliding, groups: ops.convolve_for_weight(
        grad, self, weight_shape[2:], sliding, groups
    ),
    bias=_to_bias,
    form=_made_like(
        lambda self, weight, size, groups: (len(self), weight.shape[1] * groups, *size)
    ),
    promote=MATCHING,
    accepts="iufc",
    kernel=Kernel("convolution", "convolve_transposed"),
    public=False,
    samples=[
        sample((2, 3, 4), (3, 2, 2), None, size=(5,), sliding=_PLAIN, groups=1),
        sample((1, 2, 2, 3), (2, 2, 3, 2), (4,), size=(4, 6), sliding=_SPREAD, groups=2),
    ],
)
def convolve_transposed(
    xp: Backend,
    self: Array,
    weight: Array,
    bias: Array | None,
    size: Shape,
    sliding: Sliding,
    groups: int,
) -> Array:
    """Return the gradient of `convolve` for images of `size`, if `self` is its result's."""
    shapes = ((len(self), weight.shape[1] * groups, *size), weight.shape)
    result = convolution.backward(self, None, weight, shapes, sliding, groups)[0]
    assert result is not None
    if bias is not None:
        copies.add_into(result, bias.reshape(-1, *(1 for _ in size)))
    return result


@op(
    "ConvolutionBackwardBackward0",
    self=lambda ops, grad, other, self_shape, sliding, groups: ops.convolve_transposed(
        other, grad, None, self_shape[2:], sliding, groups
    ),
    other=lambda ops, grad, self, other_shape, sliding, groups: ops.convolve(
        self, grad, None, other_shape[2:], sliding, groups
    ),
    form=_made_like(
        lambda self, other, kernel, groups: (other.shape[1], self.shape[1] // groups, *kernel)
    ),
    jvp=MULTILINEAR,
    promote=MATCHING,
    kernel=Kernel("convolution", "convolve_for_weight"),
    public=False,
    samples=[sample((1, 4, 4, 5), (1, 2, 2, 3), kernel=(3, 2), sliding=_SPREAD, groups=2)],
)
def convolve_for_weight(
    xp: Backend, self: Array, other: Array, kernel: Shape, sliding: Sliding, groups: int
) -> Array:
    """Return the gradient of `convolve` for its filters, if `other` is its result's."""
    shapes = (self.shape, (other.shape[1], self.shape[1] // groups, *kernel))
    result = convolution.backward(other, self, None, shapes, sliding, groups)[1]
    assert result is not None
    return result


@op(
    "Im2ColBackward0",
    self=lambda ops, grad, self_shape, kernel, sliding: ops.fold_windows(
        grad, self_shape[2:], kernel, sliding
    ),
    form=lambda self, kernel, sliding: (
        len(self),
        self.shape[1] * math.prod(kernel),
        math.prod(sliding.positions(self.shape[2:], kernel)),
    ),
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 2, 4, 5), kernel=(3, 2), sliding=_SPREAD)],
)
def unfold_windows(xp: Backend, self: Array, kernel: Shape, sliding: Sliding) -> Array:
    """Return each window of the images as a column."""
    positions = sliding.positions(self.shape[2:], kernel)
    return xp.ascontiguousarray(windows.unfold(self, kernel, sliding, positions))


@op(
    "Col2ImBackward0",
    self=lambda ops, grad, kernel, sliding: ops.unfold_windows(grad, kernel, sliding),
    form=lambda self, size, kernel: (len(self), self.shape[1] // math.prod(kernel), *size),
    jvp=LINEAR,
    public=False,
    samples=[sample((2, 12, 6), size=(4, 5), kernel=(3, 2), sliding=_SPREAD)],
)
def fold_windows(xp: Backend, self: Array, size: Shape, kernel: Shape, sliding: Sliding) -> Array:
    """Return images of `size`, with each column added to its window."""
    return windows.fold(self, size, kernel, sliding, sliding.positions(size, kernel))
