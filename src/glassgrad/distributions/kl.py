"""Kullback-Leibler divergences in closed form."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from glassgrad import _api as gg
from glassgrad import linalg
from glassgrad._api import Tensor
from glassgrad.distributions._family import BinaryOdds, ClassOdds
from glassgrad.distributions.bernoulli import Bernoulli
from glassgrad.distributions.beta import Beta
from glassgrad.distributions.binomial import Binomial
from glassgrad.distributions.categorical import Categorical
from glassgrad.distributions.cauchy import Cauchy
from glassgrad.distributions.continuous_bernoulli import ContinuousBernoulli
from glassgrad.distributions.dirichlet import Dirichlet, log_beta
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.exp_family import ExponentialFamily
from glassgrad.distributions.exponential import Exponential
from glassgrad.distributions.gamma import Gamma
from glassgrad.distributions.geometric import Geometric
from glassgrad.distributions.gumbel import Gumbel
from glassgrad.distributions.half_normal import HalfNormal
from glassgrad.distributions.independent import Independent
from glassgrad.distributions.laplace import Laplace
from glassgrad.distributions.multivariate_normal import _Gaussian
from glassgrad.distributions.normal import Normal
from glassgrad.distributions.one_hot_categorical import OneHotCategorical
from glassgrad.distributions.pareto import Pareto
from glassgrad.distributions.poisson import Poisson
from glassgrad.distributions.transformed_distribution import TransformedDistribution
from glassgrad.distributions.uniform import Uniform
from glassgrad.distributions.utils import _softplus, _sum_rightmost, euler_constant

__all__ = ["kl_divergence", "register_kl"]

_Rule = Callable[[Any, Any], Tensor]
_AnyRule = TypeVar("_AnyRule", bound=_Rule)
_KL_REGISTRY: dict[tuple[type, type], _Rule] = {}


def register_kl(type_p: type, type_q: type) -> Callable[[_AnyRule], _AnyRule]:
    """Decorate the function that gives `kl_divergence` for two classes and their subclasses."""
    for kind in (type_p, type_q):
        if not isinstance(kind, type):
            raise TypeError(f"Expected a Distribution subclass but got {kind}")

    def register(rule: _AnyRule) -> _AnyRule:
        _KL_REGISTRY[type_p, type_q] = rule
        return rule

    return register


def kl_divergence(p: Distribution, q: Distribution) -> Tensor:
    """Return KL(p ‖ q) for each pair in the batch, by the most specific registered rule."""
    for pair in itertools.product(type(p).__mro__, type(q).__mro__):
        if pair in _KL_REGISTRY:
            return _KL_REGISTRY[pair](p, q)
    raise _no_rule(p, q)


def _no_rule(p: Distribution, q: Distribution) -> NotImplementedError:
    return NotImplementedError(
        f"No KL(p || q) is implemented for p type {type(p).__name__} and q type {type(q).__name__}"
    )


def _for_each(kinds: Iterable[type], type_q: type) -> Callable[[_AnyRule], _AnyRule]:
    def register(rule: _AnyRule) -> _AnyRule:
        for type_p in kinds:
            register_kl(type_p, type_q)(rule)
        return rule

    return register


@register_kl(ExponentialFamily, ExponentialFamily)
def _bregman(p: ExponentialFamily, q: ExponentialFamily) -> Tensor:
    if type(p) is not type(q):
        raise _no_rule(p, q)
    return q._log_normalizer(*q._natural_params) - p._tangent_plane(q._natural_params)


@register_kl(Independent, Independent)
def _independent(p: Independent, q: Independent) -> Tensor:
    if p.reinterpreted_batch_ndims != q.reinterpreted_batch_ndims:
        raise _no_rule(p, q)
    return _sum_rightmost(kl_divergence(p.base_dist, q.base_dist), p.reinterpreted_batch_ndims)


@register_kl(HalfNormal, HalfNormal)
@register_kl(TransformedDistribution, TransformedDistribution)
def _transformed(p: TransformedDistribution, q: TransformedDistribution) -> Tensor:
    if p.transforms != q.transforms or p.event_shape != q.event_shape:
        raise _no_rule(p, q)
    return kl_divergence(p.base_dist, q.base_dist)


def _surprise(p: Tensor, log_ratio: Tensor, impossible: Tensor) -> Tensor:
    """Return p · log(p / q): 0 where p is, and otherwise infinite where q is `impossible`."""
    term = p * log_ratio.where((p != 0) & ~impossible, 0.0)
    return term.where(~impossible | (p == 0), math.inf)


@register_kl(Bernoulli, Bernoulli)
def _one_trial(p: BinaryOdds, q: BinaryOdds) -> Tensor:
    # Under logits, a probability that rounds to 0 or 1 is still possible.
    never, always = ((q._param == edge) for edge in q._certainties)
    success = _surprise(p.probs, _softplus(-q.logits) - _softplus(-p.logits), never)
    return success + _surprise(1 - p.probs, _softplus(q.logits) - _softplus(p.logits), always)


@register_kl(Binomial, Binomial)
def _binomial(p: Binomial, q: Binomial) -> Tensor:
    if (p.total_count < q.total_count).any():
        raise NotImplementedError(
            "KL between Binomials where q.total_count > p.total_count is not implemented"
        )
    return (p.total_count * _one_trial(p, q)).where(p.total_count == q.total_count, math.inf)


@register_kl(Geometric, Geometric)
def _geometric(p: Geometric, q: Geometric) -> Tensor:
    return _one_trial(p, q) / p.probs


@register_kl(Categorical, Categorical)
@register_kl(OneHotCategorical, OneHotCategorical)
def _categorical(p: ClassOdds, q: ClassOdds) -> Tensor:
    return _surprise(p.probs, p.logits - q.logits, q._param == q._certainties[0]).sum(-1)


@register_kl(Poisson, Poisson)
def _poisson(p: Poisson, q: Poisson) -> Tensor:
    return gg.xlogy(p.rate, p.rate) - gg.xlogy(p.rate, q.rate) - p.rate + q.rate


@register_kl(Bernoulli, Poisson)
def _bernoulli_poisson(p: Bernoulli, q: Poisson) -> Tensor:
    return q.rate - gg.xlogy(p.probs, q.rate) - p.entropy()


@register_kl(Normal, Normal)
def _normal(p: Normal, q: Normal) -> Tensor:
    ratio = p.scale / q.scale
    return 0.5 * (ratio**2 + ((p.loc - q.loc) / q.scale) ** 2 - 1) - ratio.log()


@_for_each(
    [Beta, ContinuousBernoulli, Exponential, Gamma, Gumbel, Laplace, Pareto, Uniform], Normal
)
def _to_normal(p: Distribution, q: Normal) -> Tensor:
    spread = (p.variance + (p.mean - q.loc) ** 2) / q.variance
    return q.entropy() + 0.5 * (spread - 1) - p.entropy()


@register_kl(_Gaussian, _Gaussian)
def _gaussian_vectors(p: _Gaussian, q: _Gaussian) -> Tensor:
    if p.event_shape != q.event_shape:
        raise ValueError(
            "KL-divergence between two Multivariate Normals with different event shapes cannot "
            f"be computed: {p.event_shape} and {q.event_shape}"
        )
    factors = q._unbroadcasted_scale_tril, p._unbroadcasted_scale_tril
    trace = (linalg.solve_triangular(*factors, upper=False) ** 2).sum((-2, -1))
    mismatch = trace + q._distance(p.loc - q.loc) - p.event_shape[0]
    return 0.5 * mismatch + q._log_volume() - p._log_volume()


@register_kl(Laplace, Laplace)
def _laplace(p: Laplace, q: Laplace) -> Tensor:
    gap = (p.loc - q.loc).abs()
    return (gap + p.scale * (-gap / p.scale).exp()) / q.scale - 1 - (p.scale / q.scale).log()


@register_kl(Normal, Laplace)
def _normal_laplace(p: Normal, q: Laplace) -> Tensor:
    z = (p.loc - q.loc) / (p.scale * math.sqrt(2))
    mean_gap = p.scale * math.sqrt(2) * ((-(z**2)).exp() / math.sqrt(math.pi) + z * z.erf())
    return mean_gap / q.scale + (2 * q.scale).log() - p.entropy()


@register_kl(Cauchy, Cauchy)
def _cauchy(p: Cauchy, q: Cauchy) -> Tensor:
    return (((p.scale + q.scale) ** 2 + (p.loc - q.loc) ** 2) / (4 * p.scale * q.scale)).log()


def _log_mean_exp(p: Exponential | Gamma | Gumbel | Normal | Uniform, t: Tensor) -> Tensor:
    """Return log E[exp(t · x)], for a negative t."""
    if isinstance(p, Normal):
        return t * p.loc + 0.5 * (t * p.scale) ** 2
    if isinstance(p, Gumbel):
        return t * p.loc + (1 - t * p.scale).lgamma()
    if isinstance(p, Uniform):
        width = t * (p.high - p.low)
        return t * p.low + (width.expm1() / width).log()
    return -(p.concentration if isinstance(p, Gamma) else 1) * (-t / p.rate).log1p()


@_for_each([Exponential, Gamma, Gumbel, Normal, Uniform], Gumbel)
def _to_gumbel(p: Exponential | Gamma | Gumbel | Normal | Uniform, q: Gumbel) -> Tensor:
    mean_exp = (q.loc / q.scale + _log_mean_exp(p, -1 / q.scale)).exp()
    return q.scale.log() + (p.mean - q.loc) / q.scale + mean_exp - p.entropy()


@register_kl(Uniform, Uniform)
def _uniform(p: Uniform, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).where((q.low <= p.low) & (p.high <= q.high), math.inf)


def _mean_log_between(low: Tensor, high: Tensor) -> Tensor:
    return (gg.xlogy(high, high) - gg.xlogy(low, low)) / (high - low) - 1


@register_kl(Uniform, Beta)
def _uniform_beta(p: Uniform, q: Beta) -> Tensor:
    fit = (q.concentration1 - 1) * _mean_log_between(p.low, p.high)
    fit = fit + (q.concentration0 - 1) * _mean_log_between(1 - p.high, 1 - p.low)
    divergence = log_beta(q._dirichlet.concentration) - fit - p.entropy()
    return divergence.where((p.low >= 0) & (p.high <= 1), math.inf)


@register_kl(Uniform, Exponential)
def _uniform_exponential(p: Uniform, q: Exponential) -> Tensor:
    return _to_exponential(p, q).where(p.low >= 0, math.inf)


@register_kl(Uniform, Gamma)
def _uniform_gamma(p: Uniform, q: Gamma) -> Tensor:
    return _to_gamma(p, q).where(p.low >= 0, math.inf)


@register_kl(Uniform, Pareto)
def _uniform_pareto(p: Uniform, q: Pareto) -> Tensor:
    fit = q.alpha.log() + q.alpha * q.scale.log() - (q.alpha + 1) * _mean_log(p)
    return (-fit - p.entropy()).where(p.low >= q.scale, math.inf)


@_for_each([Beta, ContinuousBernoulli, Uniform], ContinuousBernoulli)
def _to_continuous_bernoulli(p: Distribution, q: ContinuousBernoulli) -> Tensor:
    divergence = q._log_normalizer(q.logits) - q.logits * p.mean - p.entropy()
    if isinstance(p, Uniform):
        return divergence.where((p.low >= 0) & (p.high <= 1), math.inf)
    return divergence


@_for_each([Beta, ContinuousBernoulli], Uniform)
def _unit_to_uniform(p: Distribution, q: Uniform) -> Tensor:
    return (q.entropy() - p.entropy()).where((q.low <= 0) & (q.high >= 1), math.inf)


@register_kl(Pareto, Pareto)
def _pareto(p: Pareto, q: Pareto) -> Tensor:
    shift = q.alpha * (p.scale / q.scale).log()
    return (shift + kl_divergence(p.base_dist, q.base_dist)).where(p.scale >= q.scale, math.inf)


@register_kl(Dirichlet, Dirichlet)
def _dirichlet(p: Dirichlet, q: Dirichlet) -> Tensor:
    tilt = ((p.concentration - q.concentration) * p._mean_log).sum(-1)
    return tilt + log_beta(q.concentration) - log_beta(p.concentration)


@register_kl(Beta, Beta)
def _beta(p: Beta, q: Beta) -> Tensor:
    return _dirichlet(p._dirichlet, q._dirichlet)


@_for_each([Beta, ContinuousBernoulli, Exponential, Gamma, Pareto], Exponential)
def _to_exponential(p: Distribution, q: Exponential) -> Tensor:
    return q.rate * p.mean - q.rate.log() - p.entropy()


def _mean_log(p: Beta | Exponential | Gamma | Pareto | Uniform) -> Tensor:
    if isinstance(p, Beta):
        return p._dirichlet._mean_log[..., 0]
    if isinstance(p, Uniform):
        return _mean_log_between(p.low, p.high)
    if isinstance(p, Pareto):
        return p.scale.log() + 1 / p.alpha
    return (p.concentration.digamma() if isinstance(p, Gamma) else -euler_constant) - p.rate.log()


@_for_each([Beta, Exponential, Gamma, Pareto], Gamma)
def _to_gamma(p: Beta | Exponential | Gamma | Pareto | Uniform, q: Gamma) -> Tensor:
    shape = q.concentration
    normaliser = shape.lgamma() - shape * q.rate.log()
    return normaliser + q.rate * p.mean - (shape - 1) * _mean_log(p) - p.entropy()


@_for_each([Exponential, Gamma, Gumbel, Laplace, Normal, Pareto], Beta)
@_for_each([Exponential, Gamma, Gumbel, Laplace, Normal, Pareto], Uniform)
@_for_each([Exponential, Gamma, Gumbel, Laplace, Normal, Pareto], ContinuousBernoulli)
@_for_each([Beta, ContinuousBernoulli, Exponential, Gamma, Gumbel, Laplace, Normal], Pareto)
@_for_each([Gumbel, Laplace, Normal], Exponential)
@_for_each([Gumbel, Laplace, Normal], Gamma)
@register_kl(Poisson, Bernoulli)
@register_kl(Poisson, Binomial)
def _beyond_support(p: Distribution, q: Distribution) -> Tensor:
    return p.mean.new_full(gg.broadcast_shapes(p.batch_shape, q.batch_shape), math.inf)
