"""The Dirichlet distribution."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import Family
from glassgrad.distributions._reparameterized import sample_dirichlet
from glassgrad.distributions.exp_family import ExponentialFamily

__all__ = ["Dirichlet"]


def log_beta(concentration: Tensor) -> Tensor:
    """Return the logarithm of the multivariate beta function of the last dimension."""
    return concentration.lgamma().sum(-1) - concentration.sum(-1).lgamma()


class Dirichlet(Family, ExponentialFamily):
    """Random probability vectors, with a density proportional to ∏ x^(concentration - 1)."""

    arg_constraints = {"concentration": constraints.independent(constraints.positive, 1)}
    support = constraints.simplex
    has_rsample = True

    def __init__(self, concentration: Tensor, validate_args: bool | None = None) -> None:
        if not isinstance(concentration, Tensor) or concentration.ndim < 1:
            raise ValueError("`concentration` parameter must be at least one-dimensional.")
        self.concentration = concentration
        super().__init__(concentration.shape[:-1], concentration.shape[-1:], validate_args)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.concentration.sum(-1, keepdim=True)

    @property
    def mode(self) -> Tensor:
        alpha = self.concentration
        # With every concentration below 1, the density peaks in the corners.
        in_corner = (alpha < 1).all(-1, keepdim=True)
        first = gg.arange(alpha.shape[-1], device=alpha.device) == 0
        weights = first.to(alpha.dtype).where(in_corner, (alpha - 1).clamp(min=0))
        return weights / weights.sum(-1, keepdim=True)

    @property
    def variance(self) -> Tensor:
        mean = self.mean
        return mean * (1 - mean) / (self.concentration.sum(-1, keepdim=True) + 1)

    @property
    def _mean_log(self) -> Tensor:
        alpha = self.concentration
        return alpha.digamma() - alpha.sum(-1, keepdim=True).digamma()

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        return sample_dirichlet(self.concentration.expand(self._extended_shape(sample_shape)))

    def log_prob(self, value: Tensor) -> Tensor:
        alpha = self.concentration
        return gg.xlogy(alpha - 1, self._checked(value)).sum(-1) - log_beta(alpha)

    def entropy(self) -> Tensor:
        alpha = self.concentration
        return log_beta(alpha) - ((alpha - 1) * self._mean_log).sum(-1)
