"""The gradients of convolutions as functions, for the `backward` of a custom Function."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._engine import grad
from glassgrad.nn import functional

__all__ = [
    "conv1d_input",
    "conv1d_weight",
    "conv2d_input",
    "conv2d_weight",
    "conv3d_input",
    "conv3d_weight",
]

Sizes = int | Sequence[int]


def _transposed(
    linear: Callable[[Tensor], Tensor], size: Sequence[int], other: Tensor, grad_output: Tensor
) -> Tensor:
    """Apply the transpose of `linear`, whose argument has the shape `size`, to `grad_output`."""
    tracked = gg.is_grad_enabled() and (other.requires_grad or grad_output.requires_grad)
    with gg.inference_mode(False):
        argument = grad_output.new_zeros(tuple(size)).requires_grad_()
        result: Tensor = grad(linear(argument), argument, grad_output, create_graph=tracked)[0]
    return result


def _input_gradient(convolve: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def gradient(
        input_size: Sequence[int],
        weight: Tensor,
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution with respect to its input."""
        options = (None, stride, padding, dilation, groups)
        return _transposed(lambda x: convolve(x, weight, *options), input_size, weight, grad_output)

    return gradient


def _weight_gradient(convolve: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def gradient(
        input: Tensor,
        weight_size: Sequence[int],
        grad_output: Tensor,
        stride: Sizes = 1,
        padding: Sizes = 0,
        dilation: Sizes = 1,
        groups: int = 1,
    ) -> Tensor:
        """The gradient of a convolution with respect to its weight."""
        options = (None, stride, padding, dilation, groups)
        return _transposed(lambda w: convolve(input, w, *options), weight_size, input, grad_output)

    return gradient


conv1d_input = _input_gradient(functional.conv1d)
conv1d_weight = _weight_gradient(functional.conv1d)
conv2d_input = _input_gradient(functional.conv2d)
conv2d_weight = _weight_gradient(functional.conv2d)
conv3d_input = _input_gradient(functional.conv3d)
conv3d_weight = _weight_gradient(functional.conv3d)
