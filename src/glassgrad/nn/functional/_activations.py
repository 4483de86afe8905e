"""Activation functions. With `inplace=True`, or a trailing underscore, they overwrite the input."""

import numpy as np

from glassgrad import _api as gg
from glassgrad._core.layout import wrap_dim
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float
from glassgrad._functions.nn.activations import (
    bounds_for,
    celu_,
    prelu,
    relu_,
    rrelu_,
    selu_,
    threshold_,
)
from glassgrad._table.generated import activations as table
from glassgrad._table.generated.activations import hardshrink, logsigmoid

__all__ = [
    "celu",
    "celu_",
    "elu",
    "elu_",
    "gelu",
    "glu",
    "hardshrink",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "leaky_relu",
    "leaky_relu_",
    "logsigmoid",
    "mish",
    "prelu",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "rrelu_",
    "selu",
    "selu_",
    "sigmoid",
    "silu",
    "softplus",
    "softshrink",
    "softsign",
    "tanh",
    "tanhshrink",
    "threshold",
    "threshold_",
]


def relu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return max(input, 0)."""
    return table.relu_(input) if inplace else table.relu(input)


def relu6(input: Tensor, inplace: bool = False) -> Tensor:
    """Return the input clamped to [0, 6]."""
    return hardtanh(input, 0.0, 6.0, inplace)


def threshold(input: Tensor, threshold: float, value: float, inplace: bool = False) -> Tensor:
    """Return the input where it is above `threshold`, and `value` elsewhere."""
    return (threshold_ if inplace else gg.threshold)(input, threshold, value)


def hardtanh(
    input: Tensor, min_val: float = -1.0, max_val: float = 1.0, inplace: bool = False
) -> Tensor:
    """Return the input clamped to [min_val, max_val]."""
    if min_val > max_val:
        raise ValueError(f"min_val cannot be greater than max_val, but {min_val} > {max_val}")
    if input.dtype.kind == "u" and min_val < 0:
        raise RuntimeError("cannot do hardtanh on an unsigned type with negative limits")
    return (table.hardtanh_ if inplace else table.hardtanh)(
        input, *bounds_for(input, min_val, max_val)
    )


def hardtanh_(input: Tensor, min_val: float = -1.0, max_val: float = 1.0) -> Tensor:
    """The in-place form of `hardtanh`."""
    return hardtanh(input, min_val, max_val, inplace=True)


def leaky_relu(input: Tensor, negative_slope: float = 0.01, inplace: bool = False) -> Tensor:
    """Return the input where it is positive, and `negative_slope` times it elsewhere."""
    return (leaky_relu_ if inplace else table.leaky_relu)(input, as_float(negative_slope))


def leaky_relu_(input: Tensor, negative_slope: float = 0.01) -> Tensor:
    """The in-place form of `leaky_relu`."""
    overwrite = table.rising_leaky_relu_ if negative_slope >= 0 else table.leaky_relu_
    return overwrite(input, as_float(negative_slope))


def rrelu(
    input: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """A leaky ReLU whose slopes are drawn from [lower, upper) in training, and else their mean."""
    return (rrelu_ if inplace else gg.rrelu)(input, lower, upper, training)


def elu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return the input where it is positive, and alpha * (exp(input) - 1) elsewhere."""
    return (table.elu_ if inplace else table.elu)(input, as_float(alpha))


def elu_(input: Tensor, alpha: float = 1.0) -> Tensor:
    """The in-place form of `elu`."""
    return elu(input, alpha, inplace=True)


def selu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return the scaled ELU, which keeps activations at mean 0 and variance 1."""
    return selu_(input) if inplace else gg.selu(input)


def celu(input: Tensor, alpha: float = 1.0, inplace: bool = False) -> Tensor:
    """Return the input where it is positive, and alpha * (exp(input / alpha) - 1) elsewhere."""
    return celu_(input, alpha) if inplace else gg.celu(input, alpha)


def gelu(input: Tensor, approximate: str = "none") -> Tensor:
    """Return the input times its normal distribution function, exact or through "tanh"."""
    if approximate not in ("none", "tanh"):
        raise RuntimeError(f"approximate argument must be either none or tanh. Got {approximate!r}")
    return table.gelu(input) if approximate == "none" else table.gelu_tanh(input)


def silu(input: Tensor, inplace: bool = False) -> Tensor:
    """Return input * sigmoid(input)."""
    return table.silu_(input) if inplace else table.silu(input)


def mish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return input * tanh(softplus(input))."""
    return table.mish_(input) if inplace else table.mish(input)


def softplus(input: Tensor, beta: float = 1, threshold: float = 20) -> Tensor:
    """Return log(1 + exp(beta * input)) / beta, or the input where beta * input > threshold."""
    return table.softplus(input, as_float(beta), as_float(threshold))


def hardsigmoid(input: Tensor, inplace: bool = False) -> Tensor:
    """Return input / 6 + 1 / 2, clamped to [0, 1]."""
    return table.hardsigmoid_(input) if inplace else table.hardsigmoid(input)


def hardswish(input: Tensor, inplace: bool = False) -> Tensor:
    """Return input * hardsigmoid(input)."""
    return table.hardswish_(input) if inplace else table.hardswish(input)


def softshrink(input: Tensor, lambd: float = 0.5) -> Tensor:
    """Move each element towards zero by `lambd`, stopping there."""
    largest = gg.finfo(input.dtype).max if input.dtype.is_floating_point else np.inf
    if not 0 <= lambd <= largest:
        raise RuntimeError(
            f"lambda must be in range [0, {largest:g}] for input dtype {input.dtype._title}, but "
            f"found {lambd}"
        )
    return table.softshrink(input, as_float(lambd))


def tanhshrink(input: Tensor) -> Tensor:
    """Return input - tanh(input)."""
    return input - input.tanh()


def softsign(input: Tensor) -> Tensor:
    """Return input / (1 + |input|)."""
    return input / (input.abs() + 1)


def tanh(input: Tensor) -> Tensor:
    """Return the hyperbolic tangent."""
    return input.tanh()


def sigmoid(input: Tensor) -> Tensor:
    """Return 1 / (1 + exp(-input))."""
    return input.sigmoid()


def glu(input: Tensor, dim: int = -1) -> Tensor:
    """Halve `dim`, and return the first half times the sigmoid of the second."""
    if input.ndim == 0:
        raise RuntimeError("glu does not support scalars because halving size must be even")
    dim = wrap_dim(dim, input.ndim)
    if input.shape[dim] % 2:
        raise RuntimeError(
            f"Halving dimension must be even, but dimension {dim} is size {input.shape[dim]}"
        )
    return table.glu(input, dim)
