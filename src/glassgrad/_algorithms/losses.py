"""The top-level forms of two losses, whose reduction is a number."""

from __future__ import annotations

from glassgrad._api import Tensor
from glassgrad.nn import functional as F


def _reduced(losses: Tensor, reduction: int) -> Tensor:
    if reduction not in (0, 1, 2):
        raise ValueError(f"reduction must be 0 (none), 1 (mean) or 2 (sum), not {reduction!r}")
    return losses if reduction == 0 else losses.mean() if reduction == 1 else losses.sum()


def kl_div(
    input: Tensor, target: Tensor, reduction: int = 0, *, log_target: bool = False
) -> Tensor:
    """`F.kl_div`, with the reduction 0 (none), 1 (mean) or 2 (sum)."""
    return _reduced(F.kl_div(input, target, reduction="none", log_target=log_target), reduction)


def binary_cross_entropy_with_logits(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    pos_weight: Tensor | None = None,
    reduction: int = 0,
) -> Tensor:
    """`F.binary_cross_entropy_with_logits`, with the reduction 0 (none), 1 (mean) or 2 (sum)."""
    losses = F.binary_cross_entropy_with_logits(
        input, target, weight, reduction="none", pos_weight=pos_weight
    )
    return _reduced(losses, reduction)
