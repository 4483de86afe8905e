"""The continuous Bernoulli distribution (Loaiza-Ganem and Cunningham, 2019)."""

from __future__ import annotations

from collections.abc import Sequence

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad.distributions import constraints
from glassgrad.distributions._family import BinaryOdds, Parameter
from glassgrad.distributions.exp_family import ExponentialFamily
from glassgrad.distributions.utils import clamp_probs

__all__ = ["ContinuousBernoulli"]

# The closed forms cancel near a logit of zero. Within this of it, their series serve.
_SERIES = 0.25


def _split(logits: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where the series serves, and arguments that are safe for it and for the closed form."""
    near = logits.abs() < _SERIES
    return near, logits.where(near, 0), logits.where(~near, 1)


def _log_integral(logits: Tensor) -> Tensor:
    """The logarithm of the integral of exp(logits * x) over [0, 1]."""
    near, t, far = _split(logits)
    s = t * t
    series = t / 2 + s * (1 / 24 - s * (1 / 2880 - s * (1 / 181440 - s / 9676800)))
    return gg.where(near, series, far.clamp(min=0) + (-(-far.abs()).expm1() / far.abs()).log())


class ContinuousBernoulli(BinaryOdds, ExponentialFamily):
    """Values in [0, 1], with a density proportional to probs^x (1 - probs)^(1 - x).

    `lims` is where PyTorch changes to an approximation. Here every logit is computed in full.
    """

    support = constraints.unit_interval
    has_rsample = True
    _mean_carrier_measure = 0

    def __init__(
        self,
        probs: Parameter | None = None,
        logits: Parameter | None = None,
        lims: tuple[float, float] = (0.499, 0.501),
        validate_args: bool | None = None,
    ) -> None:
        self._lims = lims
        self._bind_odds(probs, logits, validate_args)
        if probs is not None:
            self.probs = clamp_probs(self.probs)

    @property
    def mean(self) -> Tensor:
        near, t, far = _split(self.logits)
        s = t * t
        series = t * (1 / 12 - s * (1 / 720 - s * (1 / 30240 - s / 1209600)))
        return 0.5 + gg.where(near, series, 0.5 / (far / 2).tanh() - 1 / far)

    @property
    def variance(self) -> Tensor:
        near, t, far = _split(self.logits)
        s, down = t * t, -far.abs()
        series = 1 / 12 - s * (1 / 240 - s * (1 / 6048 - s * (1 / 172800 - s / 5322240)))
        return gg.where(near, series, 1 / far**2 - down.exp() / down.expm1() ** 2)

    def rsample(self, sample_shape: Sequence[int] = ()) -> Tensor:
        shape, like = self._extended_shape(sample_shape), self._param
        return self.icdf(gg.rand(shape, dtype=like.dtype, device=like.device))

    def log_prob(self, value: Tensor) -> Tensor:
        return self.logits * self._checked(value) - _log_integral(self.logits)

    def cdf(self, value: Tensor) -> Tensor:
        x = self._checked(value).clamp(0, 1)
        return x * (_log_integral(self.logits * x) - _log_integral(self.logits)).exp()

    def icdf(self, value: Tensor) -> Tensor:
        # The quantile is log(1 + value * expm1(logits)) / logits.
        logits = self.logits
        tiny, large = logits.abs() < 1e-3, logits > 10
        t, middle = logits.where(tiny, 0), logits.where(~tiny & ~large, 1)
        spread = value * (1 - value) * t
        series = value + spread * (
            1 / 2 + t * ((1 - 2 * value) / 6 + t * (1 - 6 * value * (1 - value)) / 24)
        )
        high = logits.where(large, 1)
        steep = 1 + (value + (1 - value) * (-high).exp()).log() / high
        usual = (value * middle.expm1()).log1p() / middle
        return gg.where(tiny, series, gg.where(large, steep, usual)).clamp(0, 1)

    def entropy(self) -> Tensor:
        return _log_integral(self.logits) - self.logits * self.mean

    @property
    def _natural_params(self) -> tuple[Tensor]:
        return (self.logits,)

    def _log_normalizer(self, *natural_params: Tensor) -> Tensor:
        return _log_integral(*natural_params)
