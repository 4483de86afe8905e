"""Gamma and binomial draws, which use a varying amount of the random stream."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from glassgrad._core.types import Array
from glassgrad._kernels.random import Stream

_BINOMIAL_BY_REJECTION_FROM = 10


def gamma(stream: Stream, concentrations: Array) -> Array:
    """One standard gamma draw for each concentration, in float64."""
    with stream.fractions() as fractions:
        draws = [_gamma(alpha, stream, fractions) for alpha in concentrations.ravel().tolist()]
    return np.array(draws, np.float64).reshape(concentrations.shape)


def _gamma(alpha: float, stream: Stream, fractions: Iterator[float]) -> float:
    """Marsaglia and Tsang's method: accept or reject the cube of a shifted normal."""
    if not 0 < alpha < math.inf:
        return alpha if alpha >= 0 else math.nan
    scale = 1.0
    if alpha < 1:
        scale, alpha = (1 - next(fractions)) ** (1 / alpha), alpha + 1
    d = alpha - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = stream.normal_from(fractions)
        v = (1 + c * x) ** 3
        if v > 0 and math.log(1 - next(fractions)) < x * x / 2 + d * (1 - v + math.log(v)):
            return scale * d * v


def binomial(stream: Stream, counts: Array, probs: Array) -> Array:
    """One number of successes for each pair of equally shaped `counts` and `probs`, in float64."""
    with stream.fractions() as fractions:
        pairs = zip(counts.ravel().tolist(), probs.ravel().tolist())
        draws = [_binomial(count, p, fractions) for count, p in pairs]
    return np.array(draws, np.float64).reshape(counts.shape)


def _binomial(count: float, p: float, fractions: Iterator[float]) -> float:
    if count <= 0 or p <= 0:
        return 0
    if p >= 1:
        return count
    if not math.isfinite(count * p):
        return count * p
    if p > 0.5:
        return count - _binomial(count, 1 - p, fractions)
    if count * p >= _BINOMIAL_BY_REJECTION_FROM:
        return _binomial_by_rejection(count, p, fractions)
    # Count how many geometric waiting times fit into the trials.
    successes, trials, log_failure = -1, 0.0, math.log1p(-p)
    while trials <= count:
        u = next(fractions)
        wait = math.log(u) / log_failure if u else math.inf
        successes, trials = successes + 1, trials + math.ceil(min(wait, count + 1))
    return successes


def _binomial_by_rejection(count: float, p: float, fractions: Iterator[float]) -> float:
    """Hörmann's transformed rejection with squeeze."""

    def log_weight(k: float) -> float:
        return k * math.log(p / (1 - p)) - math.lgamma(k + 1) - math.lgamma(count - k + 1)

    spread = math.sqrt(count * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a = -0.0873 + 0.0248 * b + 0.01 * p
    while True:
        u, v = next(fractions) - 0.5, next(fractions)
        margin = 0.5 - abs(u)
        k = math.floor((2 * a / margin + b) * u + count * p + 0.5) if margin else -1
        if not 0 <= k <= count:
            continue
        if margin >= 0.07 and v <= 0.92 - 4.2 / b:
            return k
        hat = v * (2.83 + 5.1 / b) * spread / (a / margin**2 + b)
        if hat <= math.exp(log_weight(k) - log_weight(math.floor((count + 1) * p))):
            return k
