"""Mixtures whose components are one batched distribution."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad._api import Size, Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family
from glassgrad.distributions.categorical import Categorical
from glassgrad.distributions.distribution import Distribution

__all__ = ["MixtureSameFamily"]


class MixtureSameFamily(Family):
    """Chooses among the last batch dimension of `component_distribution`."""

    def __init__(
        self,
        mixture_distribution: Categorical,
        component_distribution: Distribution,
        validate_args: bool | None = None,
    ) -> None:
        if not isinstance(mixture_distribution, Categorical):
            raise ValueError("The Mixture distribution needs to be an instance of Categorical")
        if not isinstance(component_distribution, Distribution):
            raise ValueError("The Component distribution needs to be an instance of Distribution")
        weights, components = mixture_distribution.param_shape, component_distribution.batch_shape
        if weights[-1:] != components[-1:] or any(
            a != b and 1 not in (a, b) for a, b in zip(weights[::-1], components[::-1])
        ):
            raise ValueError(
                f"`mixture_distribution`'s weights, of shape {list(weights)}, are not compatible "
                f"with `component_distribution.batch_shape` ({list(components)})"
            )
        self.mixture_distribution = mixture_distribution
        self.component_distribution = component_distribution
        self._class_dim = -1 - len(component_distribution.event_shape)
        batch = gg.broadcast_shapes(weights, components)[:-1]
        super().__init__(batch, component_distribution.event_shape, validate_args)

    def _components_over(self, batch_shape: Sequence[int]) -> Distribution:
        components = self.component_distribution
        shape = Size((*batch_shape, components.batch_shape[-1]))
        return components if shape == components.batch_shape else components.expand(shape)

    def expand(self, batch_shape: Sequence[int], _instance: Any = None) -> Self:
        new = super().expand(batch_shape, _instance)
        new.mixture_distribution = self.mixture_distribution.expand(batch_shape)
        new.component_distribution = self._components_over(batch_shape)
        return new

    @property
    def support(self) -> Any:
        support = self.component_distribution.support
        return support and constraints.MixtureSameFamilyConstraint(support)

    def _average(self, each: Tensor) -> Tensor:
        weights = self.mixture_distribution.probs
        weights = weights.reshape(*weights.shape, *[1] * len(self._event_shape))
        return (weights * each).sum(self._class_dim)

    @property
    def mean(self) -> Tensor:
        return self._average(self.component_distribution.mean)

    @property
    def variance(self) -> Tensor:
        offsets = self.component_distribution.mean - self.mean.unsqueeze(self._class_dim)
        return self._average(self.component_distribution.variance + offsets**2)

    def cdf(self, value: Tensor) -> Tensor:
        return self._average(self.component_distribution.cdf(value.unsqueeze(self._class_dim)))

    def log_prob(self, value: Tensor) -> Tensor:
        each = self.component_distribution.log_prob(self._checked(value).unsqueeze(self._class_dim))
        return (each + self.mixture_distribution.logits.log_softmax(-1)).logsumexp(-1)

    def sample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        chosen = self.mixture_distribution.expand(self._batch_shape).sample(sample_shape)
        candidates = self._components_over(self._batch_shape).sample(sample_shape)
        index = chosen.reshape(*chosen.shape, *[1] * -self._class_dim)
        index = index.expand(*chosen.shape, 1, *self._event_shape)
        return candidates.gather(self._class_dim, index).squeeze(self._class_dim)

    def __repr__(self) -> str:
        return (
            f"MixtureSameFamily(\n  {self.mixture_distribution},\n  {self.component_distribution})"
        )
