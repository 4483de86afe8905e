"""Dropout: a product with random noise, which is drawn in the input's memory order."""

import math

from glassgrad._core.layout import contiguous_strides, strides_in_order
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float
from glassgrad._dispatch.exports import public
from glassgrad._functions.nn.activations import SELU_ALPHA, SELU_SCALE
from glassgrad._functions.random.generators import stream_of
from glassgrad._graph.memory import order_of
from glassgrad._table.generated.random import dropout_noise

# The value that SELU tends to, and that alpha dropout puts in place of a dropped input.
_SATURATION = -SELU_ALPHA * SELU_SCALE


def _noise(input: Tensor, keep: float, scale: float, by_channel: bool) -> Tensor:
    shape, stream = input._sizes, stream_of(None, input)
    if by_channel:
        shape = shape[:2] + (1,) * (len(shape) - 2)
    in_rows = by_channel or input.is_contiguous()
    strides = contiguous_strides(shape) if in_rows else strides_in_order(shape, order_of(input))
    return dropout_noise(shape, strides, keep, scale, stream, input.dtype._numpy, input.device)


def drop(
    input: Tensor,
    p: float,
    train: bool,
    *,
    by_channel: bool = False,
    alpha: bool = False,
    inplace: bool = False,
) -> Tensor:
    """Any of the dropouts."""
    p = as_float(p)
    if not 0 <= p <= 1:
        raise RuntimeError(f"dropout probability has to be between 0 and 1, but got {p}")
    if p == 0 or not train or not input._numel:
        return input
    multiply = input.mul_ if inplace else input.mul
    if p == 1:
        return multiply(input.new_zeros(()))
    if by_channel and input.ndim < 2:
        raise RuntimeError("Feature dropout requires at least 2 dimensions in the input")
    if input.dtype._category < 2:
        raise RuntimeError(
            f"result type Float can't be cast to the desired output type {input.dtype._title}"
        )
    if not alpha:
        return multiply(_noise(input, 1 - p, 1 / (1 - p), by_channel))
    # An affine map restores mean 0 and variance 1.
    scale = 1 / math.sqrt((_SATURATION**2 * p + 1) * (1 - p))
    kept = _noise(input, 1 - p, 1, by_channel)
    shift = (1 - p - kept) * (_SATURATION * scale)
    result = multiply(kept * scale)
    return result.add_(shift) if inplace else result + shift


@public
def dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """In training, zero each element with the probability `p` and scale the others up to match."""
    return drop(input, p, train)


@public
def feature_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """`dropout` of whole channels."""
    return drop(input, p, train, by_channel=True)


@public
def alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """The dropout that goes with `selu`: it preserves mean 0 and variance 1."""
    return drop(input, p, train, alpha=True)


@public
def feature_alpha_dropout(input: Tensor, p: float, train: bool) -> Tensor:
    """`alpha_dropout` of whole channels."""
    return drop(input, p, train, by_channel=True, alpha=True)
