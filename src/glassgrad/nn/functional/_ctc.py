"""The loss of connectionist temporal classification."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._engine.entry import grad as gradient_of
from glassgrad._table.generated.losses import ctc_terms
from glassgrad.autograd.function import Function
from glassgrad.nn.functional._reduction import reduced

# Stands for the logarithm of zero, whose second derivatives would be NaN.
_NEVER = -1e30


class CtcLoss(Function):
    """The loss of each sequence."""

    # Its backward detaches on purpose, and loses no term.
    _warns_at_second_order = True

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
        ctx.save_for_backward(slopes, log_probs, *labels)
        ctx.lengths, ctx.blank = lengths, blank
        return losses

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        slopes, log_probs, *labels = ctx.saved_tensors
        if gg.is_grad_enabled() and log_probs.numel():
            total = _total_loss(log_probs, labels, ctx.lengths, ctx.blank)
            (moving,) = gradient_of(total, log_probs, create_graph=True)
            slopes = slopes + (moving - moving.detach())
        return slopes * grad[:, None], None, None, None, None


def _total_loss(log_probs: Tensor, labels: list[Tensor], lengths: list[int], blank: int) -> Tensor:
    """The sum of the finite losses, in ordinary ops, which have derivatives of every order."""
    steps, batch, _ = log_probs.shape
    counts = [len(label) for label in labels]
    states = labels[0].new_full((batch, 2 * max(counts) + 1), blank, device=log_probs.device)
    for row, label in enumerate(labels):
        states[row, 1 : 2 * len(label) : 2] = label
    running = gg.arange(steps, device=states.device)[:, None] < states.new_tensor(lengths)
    scores = log_probs.to(gg.promote_types(log_probs.dtype, gg.float32))
    emissions = scores.gather(2, states.expand(steps, -1, -1)).where(running[..., None], 0)
    # A path may jump over a blank only between two different labels.
    cannot_jump = states == _shifted(states, 2, blank)
    sums = scores.new_full(states.shape, _NEVER)
    sums[:, 0] = 0
    for emission, is_running in zip(emissions.clamp_min(_NEVER), running):
        jumps = _shifted(sums, 2, _NEVER).masked_fill(cannot_jump, _NEVER)
        arrivals = sums.logaddexp(_shifted(sums, 1, _NEVER)).logaddexp(jumps)
        sums = (arrivals + emission).where(is_running[:, None], sums)
    # A path ends in the last label, or in the blank after it.
    ends = sums.logaddexp(_shifted(sums, 1, _NEVER))
    likelihoods = ends.gather(1, 2 * states.new_tensor(counts)[:, None])
    return -likelihoods.where(likelihoods > _NEVER / 2, 0).sum()


def _shifted(rows: Tensor, count: int, fill: float) -> Tensor:
    return gg.constant_pad_nd(rows, (count, 0), fill)[:, :-count]


def _is_normalized_leaf(log_probs: Tensor) -> bool:
    if not (log_probs.is_leaf and log_probs.requires_grad and gg.is_grad_enabled()):
        return False
    if log_probs.is_meta or log_probs.element_size() < 4:  # too coarse to tell
        return False
    with gg.no_grad():
        return bool((log_probs.logsumexp(-1).abs() <= 16 * gg.finfo(log_probs.dtype).eps).all())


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

    The gradient is exact for any scores. A leaf that holds normalized log-probabilities gets, as
    in PyTorch, the gradient among normalized ones: that of its logits.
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
    if _is_normalized_leaf(log_probs):
        batched = batched.log_softmax(2)
    losses: Tensor = CtcLoss.apply(batched, labels, lengths, blank, zero_infinity)
    if reduction == "mean":
        losses = losses / losses.new_tensor(counts).clamp_min(1)
    return reduced(losses if log_probs.ndim == 3 else losses[0], reduction)
