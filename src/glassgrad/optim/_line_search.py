"""A search for a step length that meets the strong Wolfe conditions: bracket one, then zoom in."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

from glassgrad._core.tensor import Tensor

_DECREASE = 1e-4  # the share of the slope's promise that the loss must deliver
_FLATTENING = 0.9  # the share of the slope that may remain
_NARROWEST = 1e-9


class Trial(NamedTuple):
    """The loss at one distance along the search direction, with its gradient and slope."""

    length: float
    loss: float
    grad: Tensor
    slope: float


def strong_wolfe(
    evaluate: Callable[[float], Trial], start: Trial, length: float, reach: float, retries: int
) -> Trial:
    """Return an acceptable trial, or the best one after the first and `retries` more.

    `reach` is the largest entry of the direction: how far a unit of length moves a parameter.
    """

    def too_high(trial: Trial) -> bool:
        return trial.loss > start.loss + _DECREASE * trial.length * start.slope

    def flat(trial: Trial) -> bool:
        return abs(trial.slope) <= -_FLATTENING * start.slope

    last, trial = start, evaluate(length)
    for used in range(retries):
        if too_high(trial) or (used > 1 and trial.loss >= last.loss):
            break
        if flat(trial):
            return trial
        if trial.slope >= 0:
            break
        nearest = trial.length + 0.01 * (trial.length - last.length)
        last, trial = trial, evaluate(_cubic_minimum(last, trial, nearest, 10 * trial.length))
    else:
        return _by_loss(start, trial)[0]

    best, other = _by_loss(last, trial)
    crowded = False
    for _ in range(retries - used):
        low, high = sorted((best.length, other.length))
        if (high - low) * reach < _NARROWEST:
            break
        length = _cubic_minimum(best, other, low, high)
        # A trial at an end of the bracket teaches little: allow one near it, but not two in a row.
        margin = 0.1 * (high - low)
        near_end = min(high - length, length - low) < margin
        crowded = near_end and not crowded and low < length < high
        if near_end and not crowded:
            length = min(max(length, low + margin), high - margin)
        trial = evaluate(length)
        if too_high(trial) or trial.loss >= best.loss:
            best, other = _by_loss(best, trial)
        elif flat(trial):
            return trial
        elif trial.slope * (other.length - best.length) >= 0:
            best, other = trial, best
        else:
            best = trial
    return best


def _by_loss(first: Trial, second: Trial) -> tuple[Trial, Trial]:
    return (second, first) if second.loss < first.loss else (first, second)


def _cubic_minimum(a: Trial, b: Trial, low: float, high: float) -> float:
    """The minimum, within bounds, of the cubic with both trials' losses and slopes."""
    a, b = (a, b) if a.length <= b.length else (b, a)
    width = b.length - a.length
    try:
        bend = a.slope + b.slope - 3 * (b.loss - a.loss) / width
        root = math.sqrt(bend * bend - a.slope * b.slope)
        minimum = b.length - width * (b.slope + root - bend) / (b.slope - a.slope + 2 * root)
    except (ValueError, ZeroDivisionError):  # the cubic has no minimum
        minimum = math.nan
    return (low + high) / 2 if math.isnan(minimum) else min(max(minimum, low), high)
