"""Layer, RMS, group, batch and instance normalization: their checks and running statistics."""

import math
import operator
from collections.abc import Sequence

from glassgrad._core import dtypes
from glassgrad._core.state import local
from glassgrad._core.tensor import Tensor
from glassgrad._core.types import Shape
from glassgrad._dispatch.arguments import as_float
from glassgrad._dispatch.exports import public
from glassgrad._dispatch.promotion import is_half
from glassgrad._functions.orders import in_format_of
from glassgrad._graph.journal import HIDDEN
from glassgrad._table.generated import normalization as table

_SINGLE_EPS, _DOUBLE_EPS = 2.0**-23, 2.0**-52


def _check_dtypes(input: Tensor, *parameters: Tensor | None) -> None:
    own = input.dtype
    if not own.is_floating_point:
        raise NotImplementedError(f"normalization is not implemented for '{own._title}'")
    for parameter in parameters:
        if parameter is not None and parameter.dtype is not own:
            if not is_half(own) or parameter.dtype is not dtypes.float32:
                raise RuntimeError(
                    "mixed dtype (CPU): all inputs must share same datatype, but the input is "
                    f"{own._title} and a parameter is {parameter.dtype._title}"
                )


def _suit(input: Tensor, shape: Shape, parameters: tuple[Tensor | None, ...]) -> bool:
    """The usual case: floats of one dtype, and parameters of `shape`."""
    dtype = input._numpy_dtype
    for parameter in parameters:
        if parameter is not None and (
            parameter._sizes != shape or parameter._numpy_dtype is not dtype
        ):
            return False
    return dtype is dtypes.F32 or dtype is dtypes.F64


def _like(input: Tensor, result: Tensor) -> Tensor:
    """Wider parameters do not widen the result."""
    return result if result._numpy_dtype is input._numpy_dtype else result.to(input.dtype)


def _checked_shape(
    input: Tensor, normalized_shape: Sequence[int], weight: Tensor | None, bias: Tensor | None
) -> Shape:
    shape = tuple(map(operator.index, normalized_shape))
    if not shape:
        raise RuntimeError(
            "Expected normalized_shape to be at least 1-dimensional, i.e., containing at least "
            "one element, but got normalized_shape = []"
        )
    for name, parameter in (("weight", weight), ("bias", bias)):
        if parameter is not None and parameter._sizes != shape:
            raise RuntimeError(
                f"Expected {name} to be of same shape as normalized_shape, but got {name} of "
                f"shape {list(parameter.shape)} and normalized_shape = {list(shape)}"
            )
    if input._sizes[-len(shape) :] != shape:
        raise RuntimeError(
            f"Given normalized_shape={list(shape)}, expected input with shape "
            f"[*, {', '.join(map(str, shape))}], but got input of size{list(input.shape)}"
        )
    return shape


@public
def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enable: bool = True,
) -> Tensor:
    """Standardize over the trailing dims `normalized_shape`, then scale and shift."""
    if type(eps) is float and isinstance(normalized_shape, tuple):
        shape = input._sizes[-len(normalized_shape) :]
        if shape and shape == normalized_shape and _suit(input, shape, (weight, bias)):
            return table.normalize_layer(input, weight, bias, shape, eps)[0]
    shape = _checked_shape(input, normalized_shape, weight, bias)
    _check_dtypes(input, weight, bias)
    return _like(input, table.normalize_layer(input, weight, bias, shape, as_float(eps))[0])


@public
def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """Divide by the root mean square over the trailing dims `normalized_shape`, then scale."""
    shape = input._sizes[-len(normalized_shape) :] if isinstance(normalized_shape, tuple) else ()
    if not (shape and shape == normalized_shape and _suit(input, shape, (weight,))):
        shape = _checked_shape(input, normalized_shape, weight, None)
        _check_dtypes(input)
    if eps is None:
        eps = _DOUBLE_EPS if input._numpy_dtype == dtypes.F64 else _SINGLE_EPS
    result = _like(input, table.normalize_rms(input, weight, shape, as_float(eps))[0])
    return in_format_of(input, result) if input.ndim > 3 else result


def _channels(input: Tensor) -> int:
    if input.ndim < 2:
        raise RuntimeError(
            f"Expected at least 2 dimensions for input tensor but received {input.ndim}"
        )
    return input.shape[1]


@public
def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
    cudnn_enabled: bool = True,
) -> Tensor:
    """Standardize each sample's groups of channels, then scale and shift each channel."""
    shape = input._sizes
    if type(num_groups) is int and len(shape) > 1 and num_groups > 0:
        if shape[1] % num_groups == 0 and _suit(input, shape[1:2], (weight, bias)):
            return table.normalize_groups(input, weight, bias, num_groups, as_float(eps))[0]
    channels, num_groups = _channels(input), operator.index(num_groups)
    if num_groups <= 0:
        raise RuntimeError(f"Expected num groups to be greater than 0, got {num_groups}")
    if channels % num_groups:
        raise RuntimeError(
            "Expected number of channels in input to be divisible by num_groups, but got input "
            f"of shape {list(input.shape)} and num_groups={num_groups}"
        )
    for name, parameter in (("weight", weight), ("bias", bias)):
        if parameter is not None and parameter.shape != (channels,):
            raise RuntimeError(
                f"Expected {name} to be a vector of size equal to the number of channels in input, "
                f"but got {name} of shape {list(parameter.shape)} and input of shape "
                f"{list(input.shape)}"
            )
    _check_dtypes(input, weight, bias)
    return _like(input, table.normalize_groups(input, weight, bias, num_groups, as_float(eps))[0])


def _per_channel(input: Tensor, **vectors: Tensor | None) -> list[Tensor | None]:
    """The weight, the bias and the running statistics, checked and flat."""
    channels = _channels(input)
    for name, vector in vectors.items():
        if vector is not None and vector._numel != channels:
            raise RuntimeError(f"{name} should contain {channels} elements not {vector.numel()}")
        if (
            vector is not None
            and name.startswith("running")
            and vector.requires_grad
            and local.state.recording
        ):
            raise RuntimeError(
                f"The function 'native_batch_norm' is not differentiable with respect to argument "
                f"'{name}'. This input cannot have requires_grad True."
            )
    _check_dtypes(input, *vectors.values())
    return [v if v is None or v.ndim == 1 else v.reshape(-1) for v in vectors.values()]


def _normalize_and_track(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running: tuple[Tensor | None, Tensor | None],
    momentum: float,
    eps: float,
) -> Tensor:
    """Where `input` has several times as many channels as are tracked, track their averages."""
    running_mean, running_var = running
    if (running_mean is None) != (running_var is None):
        raise ValueError("running_mean and running_var must either both be None or neither be None")
    result, mean, variance = table.normalize_batch(input, weight, bias, as_float(eps))
    if running_mean is not None and running_var is not None and input._numel:
        count = input._numel // input._sizes[1]
        correction, momentum = count / (count - 1) if count > 1 else math.nan, as_float(momentum)
        table.track_statistic(running_mean, mean, 1.0, momentum, HIDDEN)
        table.track_statistic(running_var, variance, correction, momentum, HIDDEN)
    return _like(input, result)


@public
def batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool = True,
) -> Tensor:
    """Standardize each channel: in training by the batch's statistics, else by the running ones."""
    shape, mean, variance = input._sizes, running_mean, running_var
    if (
        len(shape) < 2
        or not _suit(input, shape[1:2], (weight, bias, mean, variance))
        or (mean is not None and mean.requires_grad)
        or (variance is not None and variance.requires_grad)
    ):
        if shape == (0,):
            return input.clone()
        weight, bias, mean, variance = _per_channel(
            input, weight=weight, bias=bias, running_mean=mean, running_var=variance
        )
    if training:
        return _normalize_and_track(input, weight, bias, (running_mean, running_var), momentum, eps)
    if mean is None or variance is None:
        missing = "running_mean" if mean is None else "running_var"
        raise RuntimeError(f"{missing} must be defined in evaluation mode")
    return _like(
        input, table.normalize_by_running(input, weight, bias, mean, variance, as_float(eps))
    )


@public
def instance_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    use_input_stats: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool = True,
) -> Tensor:
    """Standardize each channel of each sample by its own statistics, or by the running ones."""
    if not use_input_stats:
        if running_mean is None or running_var is None:
            raise RuntimeError(
                "Expected running_mean and running_var to be defined when use_input_stats is false"
            )
        return batch_norm(input, weight, bias, running_mean, running_var, False, momentum, eps)
    *parameters, _, _ = _per_channel(
        input, weight=weight, bias=bias, running_mean=running_mean, running_var=running_var
    )
    batch, channels, *extent = input.shape
    weight, bias = (None if each is None else each.repeat(batch) for each in parameters)
    planes = input.reshape(1, batch * channels, *extent)
    result = _normalize_and_track(planes, weight, bias, (running_mean, running_var), momentum, eps)
    return result.reshape(input.shape)
