"""Normalization layers as functions."""

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._functions.nn.normalization import rms_norm

__all__ = ["batch_norm", "group_norm", "instance_norm", "layer_norm", "rms_norm"]


def _check_several_values(count: int, input: Tensor) -> None:
    if count == 1:
        raise ValueError(
            f"Expected more than 1 value per channel when training, got input size {input.shape}"
        )


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize over the trailing dims `normalized_shape`, then scale and shift."""
    return gg.layer_norm(input, normalized_shape, weight, bias, eps)


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each sample's groups of channels, then scale and shift each channel."""
    if input._numel == num_groups and input.ndim >= 2 and input.shape[1] == num_groups > 0:
        _check_several_values(1, input)
    return gg.group_norm(input, num_groups, weight, bias, eps)


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each channel: in training by the batch's statistics, else by the running ones.

    Training moves the running statistics towards the batch's, by the fraction `momentum`.
    """
    if training:
        shape = input._sizes
        _check_several_values(math.prod(shape[:1] + shape[2:]), input)
        if eps <= 0:
            raise ValueError(f"batch_norm eps must be positive during training, but got {eps}")
    elif eps < 0:
        raise ValueError(f"batch_norm eps must be non-negative, but got {eps}")
    return gg.batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps)


def instance_norm(
    input: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Standardize each channel of each sample by its own statistics, or by the running ones."""
    if use_input_stats and math.prod(input._sizes[2:]) == 1:
        raise ValueError(
            f"Expected more than 1 spatial element when training, got input size {input.shape}"
        )
    return gg.instance_norm(
        input, weight, bias, running_mean, running_var, use_input_stats, momentum, eps
    )
