"""What the relaxed discrete distributions share."""

from __future__ import annotations

from typing import Any

from glassgrad._api import Tensor
from glassgrad.distributions._family import Parameter
from glassgrad.distributions.transformed_distribution import TransformedDistribution


class Relaxed(TransformedDistribution):
    """Exposes the parameters of the unconstrained distribution that it transforms."""

    base_dist: Any

    @property
    def temperature(self) -> Parameter:
        temperature: Parameter = self.base_dist.temperature
        return temperature

    @property
    def probs(self) -> Tensor:
        probs: Tensor = self.base_dist.probs
        return probs

    @property
    def logits(self) -> Tensor:
        logits: Tensor = self.base_dist.logits
        return logits
