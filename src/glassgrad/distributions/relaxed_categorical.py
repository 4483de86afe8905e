"""Differentiable relaxations of the categorical distribution (Gumbel-softmax)."""

from __future__ import annotations

import math
from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import ClassOdds, Parameter
from glassgrad.distributions._relaxed import Relaxed
from glassgrad.distributions.transforms import ExpTransform
from glassgrad.distributions.utils import broadcast_all, clamp_probs

__all__ = ["ExpRelaxedCategorical", "RelaxedOneHotCategorical"]


class ExpRelaxedCategorical(ClassOdds):
    """The logarithm of a `RelaxedOneHotCategorical`."""

    support = constraints.real_vector
    has_rsample = True

    def __init__(
        self,
        temperature: Parameter,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        self._bind_odds(probs, logits, validate_args, is_vector=True)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        logits = self.logits
        u = gg.rand(self._extended_shape(sample_shape), dtype=logits.dtype, device=logits.device)
        gumbel = -(-clamp_probs(u).log()).log()
        return ((logits + gumbel) / self.temperature).log_softmax(-1)

    def log_prob(self, value: Tensor) -> Tensor:
        logits, temperature = broadcast_all(self.logits, self.temperature)
        scores = (logits - self._checked(value) * temperature).log_softmax(-1)
        classes = self._num_events
        return scores.sum(-1) + math.lgamma(classes) + (classes - 1) * temperature[..., 0].log()


class RelaxedOneHotCategorical(Relaxed):
    """Probability vectors that approach one-hot samples as `temperature` falls to zero."""

    support = constraints.simplex

    def __init__(
        self,
        temperature: Parameter,
        probs: Tensor | None = None,
        logits: Tensor | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = ExpRelaxedCategorical(temperature, probs, logits, validate_args)
        super().__init__(base, ExpTransform(), validate_args)
