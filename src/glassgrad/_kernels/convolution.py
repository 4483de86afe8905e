"""Convolution in any number of dimensions, and its gradients, on NumPy or CuPy.

Images are `[batch, channels, *size]`, and weights `[outputs, channels / groups, *kernel]`.
"""

import math

from glassgrad._core.types import Array, Shape
from glassgrad._kernels import products, reductions
from glassgrad._kernels.numpy import windows
from glassgrad._kernels.numpy.windows import Sliding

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
    columns = _by_group(windows.unfold(image, kernel, sliding, positions), groups)
    output = products.on_numpy(_as_matrices(weight, groups), columns).reshape(shape)
    if bias is not None:
        output += bias.reshape(-1, *(1 for _ in kernel))
    return output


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
    rows = _by_group(_flat_pixels(grad), groups)
    grad_image = grad_weight = None
    if weight is not None:
        columns = products.on_numpy(_as_matrices(weight, groups).swapaxes(1, 2), rows)
        columns = columns.reshape(len(grad), groups * columns.shape[2], columns.shape[3])
        grad_image = windows.fold(columns, image_shape[2:], kernel, sliding, positions)
    if image is not None:
        columns = _by_group(windows.unfold(image, kernel, sliding, positions), groups)
        grad_weight = products.on_numpy(rows, columns.swapaxes(2, 3)).sum(0).reshape(weight_shape)
    return (
        grad_image,
        grad_weight,
        reductions.sum(_flat_pixels(grad), (0, 2), False) if want_bias else None,
    )


def _check(output: Shape, image: Shape, weight: Shape, sliding: Sliding, groups: int) -> None:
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


def _flat_pixels(image: Array) -> Array:
    return image.reshape(*image.shape[:2], math.prod(image.shape[2:]))


def _by_group(rows: Array, groups: int) -> Array:
    return rows.reshape(rows.shape[0], groups, rows.shape[1] // groups, rows.shape[2])


def _as_matrices(weight: Array, groups: int) -> Array:
    return weight.reshape(groups, weight.shape[0] // groups, math.prod(weight.shape[1:]))
