"""Distributions with a density of the form exp(⟨t(x), θ⟩ - F(θ) + k(x))."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glassgrad import _api as gg
from glassgrad import autograd
from glassgrad._api import Tensor
from glassgrad._graph.tangents import has_tangent
from glassgrad.distributions._family import Parameter
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.utils import _sum_rightmost

__all__ = ["ExponentialFamily"]


class ExponentialFamily(Distribution):
    """Derives the entropy and the KL divergence by differentiating the log-normaliser.

    A subclass defines `_natural_params` (θ), `_log_normalizer` (F) and `_mean_carrier_measure`
    (the mean of k).
    """

    _mean_carrier_measure: Any

    @property
    def _natural_params(self) -> tuple[Tensor, ...]:
        raise self._lacks("_natural_params")

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        raise self._lacks("_log_normalizer")

    def _tangent_plane(self, at: Sequence[Parameter]) -> Tensor:
        """Extrapolate the log-normaliser linearly from this distribution's θ to `at`."""
        own = self._natural_params
        tracked = gg.is_grad_enabled() and any(theta.requires_grad for theta in own)
        tracked = tracked or any(map(has_tangent, own))
        with gg.enable_grad():
            own = tuple(theta.clone().requires_grad_() for theta in own)
            height = self._log_normalizer(*own)
            slopes = autograd.grad(height.sum(), own, create_graph=tracked)
        total = height if tracked else height.detach()
        for theta, target, slope in zip(own, at, slopes):
            step = (target - (theta if tracked else theta.detach())) * slope
            total = total + _sum_rightmost(step, theta.ndim - len(self._batch_shape))
        return total

    def entropy(self) -> Tensor:
        plane = self._tangent_plane([0.0] * len(self._natural_params))
        entropy: Tensor = plane - self._mean_carrier_measure
        return entropy
