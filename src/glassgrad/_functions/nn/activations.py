"""The activations and softmaxes that are top-level functions, and need more than a table op."""

from glassgrad._core import dtypes
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float, as_number
from glassgrad._dispatch.exports import public
from glassgrad._functions.random.generators import Generator, stream_of
from glassgrad._table.generated import activations as table
from glassgrad._table.generated.random import draw_where
from glassgrad._table.generated.softmax import log_softmax_along, softmax_along

SELU_ALPHA = 1.6732632423543772
SELU_SCALE = 1.0507009873554805


@public(method=True, out=True)
def softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return exp(input), scaled to add up to 1 along `dim`. With `dtype`, cast the input first.

    >>> softmax(tensor([0.0, 0.0]), 0)
    tensor([0.5000, 0.5000])
    """
    return softmax_along(input if dtype is None else input.to(dtype), wrap_dim(dim, input.ndim))


@public(method=True, out=True)
def log_softmax(input: Tensor, dim: int, dtype: dtypes.dtype | None = None) -> Tensor:
    """Return the logarithm of `softmax`, without its underflow."""
    return log_softmax_along(input if dtype is None else input.to(dtype), wrap_dim(dim, input.ndim))


@public
def relu_(input: Tensor) -> Tensor:
    """The in-place form of `relu`."""
    return table.relu_(input)


def bounds_for(input: Tensor, *numbers: float) -> list[float]:
    """`numbers` as Python numbers that leave the dtype of `input` as it is."""
    kind = float if input.dtype.is_floating_point else int
    return [kind(as_number(number)) for number in numbers]


@public
def threshold(input: Tensor, threshold: float, value: float) -> Tensor:
    """Return the input where it is above `threshold`, and `value` elsewhere."""
    return table.thresholded(input, *bounds_for(input, threshold, value))


@public
def threshold_(input: Tensor, threshold: float, value: float) -> Tensor:
    """The in-place form of `threshold`."""
    return table.thresholded_(input, *bounds_for(input, threshold, value))


@public
def selu(input: Tensor) -> Tensor:
    """Return the scaled ELU, which keeps activations at mean 0 and variance 1."""
    return table.elu(input, SELU_ALPHA, SELU_SCALE)


@public
def selu_(input: Tensor) -> Tensor:
    """The in-place form of `selu`."""
    return table.elu_(input, SELU_ALPHA, SELU_SCALE)


def _celu_alpha(alpha: float) -> float:
    alpha = as_number(alpha)
    if alpha == 0:
        raise RuntimeError("ZeroDivisionError: alpha cannot be 0 for CELU")
    return as_float(alpha)


@public
def celu(input: Tensor, alpha: float = 1.0) -> Tensor:
    """Return the input where it is positive, and alpha * (exp(input / alpha) - 1) elsewhere."""
    return table.continuous_elu(input, _celu_alpha(alpha))


@public
def celu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """The in-place form of `celu`."""
    return table.continuous_elu_(input, _celu_alpha(alpha))


@public(method=True)
def prelu(input: Tensor, weight: Tensor) -> Tensor:
    """Multiply the negative inputs by `weight`, which is one slope or one for each channel."""
    slopes = weight.numel()
    if slopes != 1 and input.ndim == 0:
        raise RuntimeError("Not allow zero-dim input tensor.")
    channels = input.shape[1] if input.ndim > 1 else 1
    if slopes not in (1, channels):
        raise RuntimeError(
            "Mismatch of parameter numbers and input channel size. "
            f"Found parameter numbers = {slopes} and channel size = {channels}."
        )
    if weight.ndim > 1:
        raise RuntimeError(
            f"prelu: Expected `weight` to be a scalar or 1D tensor, but got: ndim = {weight.ndim}"
        )
    if weight.ndim != input.ndim:
        weight = weight.reshape([slopes if dim == 1 else 1 for dim in range(input.ndim)])
    return table.prelu_kernel(input, weight)


def _rrelu_noise(
    input: Tensor, lower: float, upper: float, training: bool, generator: Generator | None
) -> Tensor:
    lower, upper = as_float(lower), as_float(upper)
    if lower > upper:
        raise RuntimeError(
            f"Lower bound should be less than or equal to the upper bound, but {lower} > {upper}"
        )
    if not input.dtype.is_floating_point:
        raise NotImplementedError(f"\"rrelu\" not implemented for '{input.dtype._title}'")
    noise, leaking = input.new_ones(input.shape), input <= 0
    if not training:
        return noise.masked_fill_(leaking, (lower + upper) / 2)
    draw_where(noise, leaking, lower, upper, stream_of(generator, input))
    return noise


@public
def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    """A leaky ReLU whose slopes are drawn from [lower, upper) in training, and else their mean."""
    return table.rrelu_with_noise(input, _rrelu_noise(input, lower, upper, training, generator))


@public
def rrelu_(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    generator: Generator | None = None,
) -> Tensor:
    """The in-place form of `rrelu`."""
    return table.rrelu_with_noise_(input, _rrelu_noise(input, lower, upper, training, generator))
