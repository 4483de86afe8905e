"""Losses that ask for a margin between scores or distances."""

from __future__ import annotations

from collections.abc import Callable

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_float
from glassgrad.nn.functional._reduction import checked, chosen_reduction, reduced


def _check_same_rank(name: str, **tensors: Tensor) -> None:
    if len({tensor.ndim for tensor in tensors.values()}) > 1:
        shapes = ", ".join(f"{key}: {list(tensor.shape)}" for key, tensor in tensors.items())
        raise RuntimeError(
            f"{name}: the tensors should have the same number of dimensions, but got {shapes}"
        )


def margin_ranking_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin - target · (input1 - input2))."""
    _check_same_rank("margin_ranking_loss", input1=input1, input2=input2, target=target)
    losses = (-target * (input1 - input2) + as_float(margin)).clamp_min(0)
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


def hinge_embedding_loss(
    input: Tensor,
    target: Tensor,
    margin: float = 1.0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The input where the target is 1, and max(0, margin - input) where it is -1."""
    apart = gg.where(target != 1, (as_float(margin) - input).clamp_min(0), 0)
    losses = apart + gg.where(target != -1, input, 0)
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    target: Tensor,
    margin: float = 0,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """1 - cos where the target is 1, and max(0, cos - margin) where it is -1."""
    if target.ndim > 1 or not input1.ndim == input2.ndim == target.ndim + 1:
        raise RuntimeError(
            "cosine_embedding_loss expects 2D inputs with a 1D target, or 1D inputs with a 0D "
            f"target, but got {input1.shape}, {input2.shape} and {target.shape}"
        )
    squares = [(vectors * vectors).sum(-1) + 1e-12 for vectors in (input1, input2)]
    cosine = (input1 * input2).sum(-1) / (squares[0] * squares[1]).sqrt()
    apart = gg.where(target == -1, (cosine - margin).clamp_min(0), 0)
    losses = gg.where(target == 1, 1 - cosine, 0) + apart
    return reduced(losses, chosen_reduction(size_average, reduce, reduction))


def triplet_margin_with_distance_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    *,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
) -> Tensor:
    """max(0, margin + d(anchor, positive) - d(anchor, negative)).

    With `swap`, the positive stands in for the anchor where it is nearer to the negative.
    """
    if margin <= 0:
        raise ValueError(f"margin must be greater than 0, got {margin}")
    _check_same_rank("triplet loss", anchor=anchor, positive=positive, negative=negative)
    distance = gg.pairwise_distance if distance_function is None else distance_function
    near, far = distance(anchor, positive), distance(anchor, negative)
    if swap:
        far = gg.minimum(far, distance(positive, negative))
    return reduced((margin + near - far).clamp_min(0), reduction)


def triplet_margin_loss(
    anchor: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    eps: float = 1e-6,
    swap: bool = False,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """The triplet loss in which the distance is a p-norm."""
    return triplet_margin_with_distance_loss(
        anchor,
        positive,
        negative,
        distance_function=lambda a, b: gg.pairwise_distance(a, b, p, eps),
        margin=margin,
        swap=swap,
        reduction=chosen_reduction(size_average, reduce, reduction),
    )


def _as_rows(input: Tensor) -> Tensor:
    if input.ndim > 2 or input.shape[-1:] == (0,):
        raise RuntimeError(
            "Expected non-empty vector or matrix with optional 0-dim batch size, "
            f"but got: {list(input.shape)}"
        )
    return input if input.ndim == 2 else input.reshape(1, -1)


def _check_classes(target: Tensor, least: int, classes: int) -> None:
    if not target.is_meta and (invalid := (target < least) | (target >= classes)).any():
        raise RuntimeError(
            f"target out of range: {target[invalid][0].item()} with {classes} classes"
        )


def multi_margin_loss(
    input: Tensor,
    target: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Σ max(0, margin - input[target] + input[other])ᵖ over the other classes, divided by C."""
    if p not in (1, 2):
        raise ValueError(f"only p == 1 and p == 2 supported, got {p}")
    reduction = checked(chosen_reduction(size_average, reduce, reduction))
    scores = _as_rows(input)
    batch, classes = scores.shape
    if target.ndim > 1 or target.numel() != batch:
        raise RuntimeError(
            f"inconsistent target size, expected {batch} but got {list(target.shape)}"
        )
    if weight is not None and weight.shape != (classes,):
        error = RuntimeError if weight.ndim == 1 else ValueError
        raise error(f"inconsistent weight size, expected {classes} but got {list(weight.shape)}")
    _check_classes(target, 0, classes)
    column = target.reshape(batch, 1)
    gaps = (margin - scores.gather(1, column) + scores).relu().scatter(1, column, 0)
    losses = (gaps if p == 1 else gaps * gaps).sum(1) / classes
    if weight is not None:
        losses = losses * weight[column[:, 0]]
    losses = losses if input.ndim == 2 else losses.reshape(target.shape)
    return reduced(losses, reduction)


def multilabel_margin_loss(
    input: Tensor,
    target: Tensor,
    size_average: bool | None = None,
    reduce: bool | None = None,
    reduction: str = "mean",
) -> Tensor:
    """Σ max(0, 1 - input[label] + input[other]) over labels and other classes, divided by C.

    Each row of `target` lists its labels, and ends at the first -1.
    """
    reduction = checked(chosen_reduction(size_average, reduce, reduction))
    scores = _as_rows(input)
    batch, classes = scores.shape
    if target.shape != input.shape and not (
        max(input.ndim, target.ndim) < 2 and target.numel() == classes
    ):
        raise RuntimeError(
            f"inconsistent target size: {list(target.shape)} for input of size: {list(input.shape)}"
        )
    _check_classes(target, -1, classes)
    target = target.reshape(batch, classes)
    listed, labels = (target < 0).cumsum(1) == 0, target.clamp_min(0)
    is_other = gg.zeros_like(labels).scatter_add(1, labels, listed.long()) == 0
    if not target.is_meta:  # Rows list few labels, so most of the C x C pairs need no memory.
        longest = int(listed.any(0).sum())
        listed, labels = listed[:, :longest], labels[:, :longest]
    gaps = (1 - scores.gather(1, labels)[:, :, None] + scores[:, None, :]).relu()
    losses = gg.where(listed[:, :, None] & is_other[:, None, :], gaps, 0).sum((1, 2)) / classes
    return reduced(losses if input.ndim == 2 else losses[0], reduction)
