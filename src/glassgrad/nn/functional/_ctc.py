"""The loss of connectionist temporal classification."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._table.generated.losses import ctc_terms
from glassgrad.autograd.function import Function, once_differentiable
from glassgrad.nn.functional._reduction import reduced


class CtcLoss(Function):
    """The loss of each sequence.

    The gradient is PyTorch's: probability - posterior, which is the gradient of the logits under
    a log-softmax. It passes through that log-softmax unchanged, because each row sums to zero.
    """

    @staticmethod
    def forward(
        ctx: Any,
        log_probs: Tensor,
        labels: list[Tensor],
        lengths: list[int],
        blank: int,
        zero_infinity: bool,
    ) -> Tensor:
        settings = tuple(lengths), blank, zero_infinity, ctx.needs_input_grad[0]
        losses, slopes = ctc_terms(log_probs, labels, *settings)
        ctx.save_for_backward(slopes)
        return losses

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (slopes,) = ctx.saved_tensors
        return slopes * grad[:, None], None, None, None, None


def _lengths(name: str, values: Tensor | Sequence[int], batch: int, most: int) -> list[int]:
    lengths = [
        operator.index(length) for length in gg.as_tensor(values, device="cpu").reshape(-1).tolist()
    ]
    if len(lengths) != batch:
        raise RuntimeError(f"{name} must be of size batch_size ({batch}), got {len(lengths)}")
    for length in lengths:
        if not 0 <= length <= most:
            raise RuntimeError(
                f"Expected {name} to have value at least 0 and at most {most}, but got {length}"
            )
    return lengths


def ctc_loss(
    log_probs: Tensor,
    targets: Tensor,
    input_lengths: Tensor | Sequence[int],
    target_lengths: Tensor | Sequence[int],
    blank: int = 0,
    reduction: str = "mean",
    zero_infinity: bool = False,
) -> Tensor:
    """The negated log-probability of each target, summed over its alignments to (T, N, C).

    `targets` is padded (N, S), or all targets end to end. The "mean" first divides each loss by
    its target's length. `zero_infinity` drops the sequences that have no alignment.
    """
    if log_probs.ndim not in (2, 3) or targets.ndim not in (1, 2):
        raise RuntimeError(
            "ctc_loss expects 2D or 3D log_probs and 1D or 2D targets, "
            f"but got {log_probs.shape} and {targets.shape}"
        )
    batched = log_probs if log_probs.ndim == 3 else log_probs.unsqueeze(1)
    steps, batch, classes = batched.shape
    if not 0 <= blank < classes:
        raise RuntimeError(f"blank must be in label range, got {blank} with {classes} classes")
    lengths = _lengths("input_lengths", input_lengths, batch, steps)
    counts = _lengths("target_lengths", target_lengths, batch, targets.shape[-1])
    if len(targets) != (expected := batch if targets.ndim == 2 else sum(counts)):
        raise RuntimeError(
            f"Expected targets to have size {expected} at dimension 0, but got size {len(targets)}"
        )
    rows = targets.long().unbind() if targets.ndim == 2 else targets.long().split(counts)
    labels = [row[:count] for row, count in zip(rows, counts)]
    losses: Tensor = CtcLoss.apply(batched, labels, lengths, blank, zero_infinity)
    if reduction == "mean":
        losses = losses / losses.new_tensor(counts).clamp_min(1)
    return reduced(losses if log_probs.ndim == 3 else losses[0], reduction)
