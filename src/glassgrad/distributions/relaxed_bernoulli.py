"""Differentiable relaxations of the Bernoulli distribution."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import BinaryOdds, Parameter
from glassgrad.distributions._relaxed import Relaxed
from glassgrad.distributions.transforms import SigmoidTransform
from glassgrad.distributions.utils import _softplus, broadcast_all, probs_to_logits

__all__ = ["LogitRelaxedBernoulli", "RelaxedBernoulli"]


class LogitRelaxedBernoulli(BinaryOdds):
    """The logit of a `RelaxedBernoulli`: a logistic variable."""

    support = constraints.real
    has_rsample = True

    def __init__(
        self,
        temperature: Parameter,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        self.temperature = temperature
        self._bind_odds(probs, logits, validate_args)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        probs = self.probs
        u = gg.rand(self._extended_shape(sample_shape), dtype=probs.dtype, device=probs.device)
        return (probs_to_logits(u, True) + probs_to_logits(probs, True)) / self.temperature

    def log_prob(self, value: Tensor) -> Tensor:
        logits, temperature = broadcast_all(self.logits, self.temperature)
        z = logits - self._checked(value) * temperature
        return temperature.log() + z - 2 * _softplus(z)


class RelaxedBernoulli(Relaxed):
    """Values in (0, 1) that approach a Bernoulli's as `temperature` falls to zero."""

    support = constraints.unit_interval

    def __init__(
        self,
        temperature: Parameter,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        validate_args: bool | None = None,
    ) -> None:
        base = LogitRelaxedBernoulli(temperature, probs, logits, validate_args)
        super().__init__(base, SigmoidTransform(), validate_args)
