"""Losses for regression, binary classification and distributions."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float, as_number
from glassgrad._table.generated import losses as table
from glassgrad.nn.functional._activations import logsigmoid
from glassgrad.nn.functional._cross_entropy import cross_entropy
from glassgrad.nn.functional._linear import linear
from glassgrad.nn.functional._reduction import checked, chosen_reduction, reduced


def _broadcast(input: Tensor, target: Tensor) -> Sequence[Tensor]:
    if input.shape == target.shape:
        return input, target
    warn_at_user(
        f"Using a target size ({target.shape}) that is different to the input size "
        f"({input.shape}). This will likely lead to incorrect results due to broadcasting. "
        "Please ensure they have the same size.",
        UserWarning,
    )
    return gg.broadcast_tensors(input, target)


def _weighted(losses: Tensor, weight: Tensor) -> Tensor:
    if weight.shape != losses.shape:
        raise ValueError(
            f"Weights and input must have the same size, got {weight.shape} and {losses.shape}"
        )
    return losses * weight


def _constant(weight: Tensor | None, name: str, input: Tensor) -> Tensor | None:
    """`weight` in the input's shape and dtype."""
    if weight is None:
        return None
    if weight.requires_grad and gg.is_grad_enabled():
        raise RuntimeError(
            f"This loss is not differentiable with respect to argument '{name}'. Detach it, or "
            "multiply the result of reduction='none' by it."
        )
    return weight.to(input.dtype).expand(input.shape)


def l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    weight: Tensor | None = None,
) -> Tensor:
    """The absolute error. With `weight`, the mean is a weighted mean."""
    reduction = chosen_reduction(size_average, reduce, reduction)
    input, target = _broadcast(input, target)
    losses = (input - target).abs()
    if weight is None:
        return reduced(losses, reduction)
    losses = _weighted(losses, weight)
    return losses.sum() / weight.sum() if reduction == "mean" else reduced(losses, reduction)


def smooth_l1_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    beta: float = 1.0,
) -> Tensor:
    """The absolute error, made quadratic within `beta` of zero."""
    beta = as_number(beta)
    reduction = checked(chosen_reduction(size_average, reduce, reduction))
    if beta < 0:
        raise RuntimeError(f"smooth_l1_loss does not support negative values for beta, got {beta}")
    if beta == 0:
        return l1_loss(input, target, reduction=reduction)
    input, target = _broadcast(input, target)
    return table.smooth_l1_loss(input, target, reduction, as_float(beta))


def huber_loss(
    input: Tensor,
    target: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Tensor | None = None,
) -> Tensor:
    """Half the squared error, made linear beyond `delta`."""
    if delta <= 0:
        raise RuntimeError(
            f"huber_loss does not support non-positive values for delta, got {delta}"
        )
    input, target = _broadcast(input, target)
    if weight is None:
        return table.huber_loss(input, target, checked(reduction), as_float(delta))
    return reduced(
        _weighted(table.huber_loss(input, target, "none", as_float(delta)), weight), reduction
    )


def binary_cross_entropy(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The cross-entropy of probabilities. Each logarithm counts as at least -100."""
    reduction = checked(chosen_reduction(size_average, reduce, reduction))
    if input.shape != target.shape:
        raise ValueError(
            f"Using a target size ({target.shape}) that is different to the input size "
            f"({input.shape}) is deprecated. Please ensure they have the same size."
        )
    return table.binary_cross_entropy(input, target, _constant(weight, "weight", input), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
) -> Tensor:
    """The cross-entropy of sigmoid(input). `pos_weight` scales the loss of positive targets."""
    reduction = checked(chosen_reduction(size_average, reduce, reduction))
    if input.shape != target.shape:
        raise ValueError(
            f"Target size ({target.shape}) must be the same as input size ({input.shape})"
        )
    weights = _constant(weight, "weight", input), _constant(pos_weight, "pos_weight", input)
    return table.binary_cross_entropy_with_logits(input, target, *weights, reduction)


def soft_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """log(1 + exp(-target · input)), for targets of ±1."""
    reduction = checked(chosen_reduction(size_average, reduce, reduction))
    return table.soft_margin_loss(input, target.to(input.dtype).expand(input.shape), reduction)


def multilabel_soft_margin_loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The binary cross-entropy of logits, averaged over the last dimension."""
    losses = -(target * logsigmoid(input) + (1 - target) * logsigmoid(-input))
    losses = losses if weight is None else losses * weight
    return reduced(
        losses.sum(-1) / input.shape[-1], chosen_reduction(size_average, reduce, reduction)
    )


def kl_div(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
    log_target: bool = False,
) -> Tensor:
    """target · (log target - input), where `input` holds log-probabilities.

    The reduction "batchmean" divides the sum by the batch size, and gives the true divergence.
    """
    reduction = chosen_reduction(size_average, reduce, reduction)
    if not (input.dtype.is_floating_point and target.dtype.is_floating_point):
        raise RuntimeError(
            f"kl_div needs floating-point tensors, got {input.dtype} and {target.dtype}"
        )
    losses = (
        target.exp() * (target - input) if log_target else gg.xlogy(target, target) - target * input
    )
    if reduction == "batchmean":
        return losses.sum() / len(input) if input.ndim else losses.sum()
    if reduction == "mean":
        warn_at_user(
            "reduction: 'mean' divides the total loss by both the batch size and the support size. "
            "'batchmean' divides only by the batch size, and gives the KL divergence.",
            UserWarning,
        )
    return reduced(losses, reduction)


def poisson_nll_loss(
    input: Tensor,
    target: Tensor,
    log_input: bool = True,
    full: bool = False,
    size_average: bool | None = None,
    eps: float = 1e-8,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """rate - target · log(rate). `full` adds Stirling's approximation of log(target!)."""
    losses = input.exp() - target * input if log_input else input - target * (input + eps).log()
    if full:
        # Counts up to one get no term, and must not put a NaN into the gradient.
        count = target.masked_fill(target <= 1, 1)
        stirling = count * count.log() - count + 0.5 * (2 * math.pi * count).log()
        losses = losses + stirling.masked_fill(target <= 1, 0)
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


def gaussian_nll_loss(
    input: Tensor,
    target: Tensor,
    var: Tensor | float,
    full: bool = False,
    eps: float = 1e-6,
    reduction: str = "mean",
) -> Tensor:
    """(log var + (input - target)² / var) / 2. `full` adds the constant log(2π) / 2."""
    var = var if isinstance(var, Tensor) else gg.full_like(input, var)
    if (var < 0).any():
        raise ValueError("var has negative entry/entries")
    if var.shape != input.shape and var.shape == input.shape[:-1]:
        var = var.unsqueeze(-1)
    differing = [size for size, wanted in zip(var.shape, input.shape) if size != wanted]
    if var.ndim != input.ndim or differing not in ([], [1]):
        raise ValueError(f"var is of incorrect size: {var.shape} for an input of {input.shape}")
    var = var.clone()
    # The floor changes the value only, so a variance below it can still grow.
    with gg.no_grad():
        var.clamp_(min=eps)
    losses = 0.5 * (var.log() + (input - target) ** 2 / var)
    return reduced(losses + 0.5 * math.log(2 * math.pi) if full else losses, reduction)


def linear_cross_entropy(
    input: Tensor,
    linear_weight: Tensor,
    target: Tensor,
    *,
    linear_bias: Tensor | None = None,
    weight: Tensor | None = None,
    reduction: str = "mean",
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    options: object = None,
) -> Tensor:
    """The cross-entropy of the logits that a linear map of shape (C, ..., in_features) gives.

    The logits are always computed whole: `options`, which tunes chunking, changes nothing.
    """
    if (
        input.ndim not in (1, 2)
        or linear_weight.ndim < 2
        or input.shape[-1] != linear_weight.shape[-1]
    ):
        raise RuntimeError(
            "expected input (N, in_features) or (in_features,), and linear_weight "
            f"(C, ..., in_features), but got {input.shape} and {linear_weight.shape}"
        )
    outputs = linear_weight.shape[:-1]
    if linear_bias is not None and linear_bias.shape != outputs:
        raise RuntimeError(f"expected linear_bias of shape {outputs}, got {linear_bias.shape}")
    if input.ndim == 1 and len(outputs) > 1:
        raise RuntimeError(f"logits of shape {outputs} need a batched input, got {input.shape}")
    if ignore_index is not None and target.dtype.is_floating_point:
        raise RuntimeError("ignore_index cannot be specified when target contains probabilities")
    bias = None if linear_bias is None else linear_bias.flatten()
    logits = linear(input, linear_weight.flatten(0, -2), bias).reshape(*input.shape[:-1], *outputs)
    return cross_entropy(
        logits,
        target,
        weight,
        ignore_index=-100 if ignore_index is None else ignore_index,
        reduction=reduction,
        label_smoothing=label_smoothing,
    )
