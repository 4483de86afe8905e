"""Probability distributions, with differentiable sampling where it exists."""

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad._namespace import publish as _publish
from glassgrad.distributions import constraints, transforms, utils
from glassgrad.distributions.bernoulli import Bernoulli
from glassgrad.distributions.beta import Beta
from glassgrad.distributions.binomial import Binomial
from glassgrad.distributions.categorical import Categorical
from glassgrad.distributions.cauchy import Cauchy
from glassgrad.distributions.chi2 import Chi2
from glassgrad.distributions.constraint_registry import biject_to, transform_to
from glassgrad.distributions.continuous_bernoulli import ContinuousBernoulli
from glassgrad.distributions.dirichlet import Dirichlet
from glassgrad.distributions.distribution import Distribution
from glassgrad.distributions.exp_family import ExponentialFamily
from glassgrad.distributions.exponential import Exponential
from glassgrad.distributions.fishersnedecor import FisherSnedecor
from glassgrad.distributions.gamma import Gamma
from glassgrad.distributions.generalized_pareto import GeneralizedPareto
from glassgrad.distributions.geometric import Geometric
from glassgrad.distributions.gumbel import Gumbel
from glassgrad.distributions.half_cauchy import HalfCauchy
from glassgrad.distributions.half_normal import HalfNormal
from glassgrad.distributions.independent import Independent
from glassgrad.distributions.inverse_gamma import InverseGamma
from glassgrad.distributions.kl import kl_divergence, register_kl
from glassgrad.distributions.kumaraswamy import Kumaraswamy
from glassgrad.distributions.laplace import Laplace
from glassgrad.distributions.lkj_cholesky import LKJCholesky
from glassgrad.distributions.log_normal import LogNormal
from glassgrad.distributions.logistic_normal import LogisticNormal
from glassgrad.distributions.lowrank_multivariate_normal import LowRankMultivariateNormal
from glassgrad.distributions.mixture_same_family import MixtureSameFamily
from glassgrad.distributions.multinomial import Multinomial
from glassgrad.distributions.multivariate_normal import MultivariateNormal
from glassgrad.distributions.negative_binomial import NegativeBinomial
from glassgrad.distributions.normal import Normal
from glassgrad.distributions.one_hot_categorical import (
    OneHotCategorical,
    OneHotCategoricalStraightThrough,
)
from glassgrad.distributions.pareto import Pareto
from glassgrad.distributions.poisson import Poisson
from glassgrad.distributions.relaxed_bernoulli import RelaxedBernoulli
from glassgrad.distributions.relaxed_categorical import RelaxedOneHotCategorical
from glassgrad.distributions.studentT import StudentT
from glassgrad.distributions.transformed_distribution import TransformedDistribution
from glassgrad.distributions.transforms import (
    AbsTransform,
    AffineTransform,
    CatTransform,
    ComposeTransform,
    CorrCholeskyTransform,
    CumulativeDistributionTransform,
    ExpTransform,
    IndependentTransform,
    LowerCholeskyTransform,
    PositiveDefiniteTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    SoftplusTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
    Transform,
    identity_transform,
)
from glassgrad.distributions.uniform import Uniform
from glassgrad.distributions.von_mises import VonMises
from glassgrad.distributions.weibull import Weibull
from glassgrad.distributions.wishart import Wishart

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "CatTransform",
    "Categorical",
    "Cauchy",
    "Chi2",
    "ComposeTransform",
    "ContinuousBernoulli",
    "CorrCholeskyTransform",
    "CumulativeDistributionTransform",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "FisherSnedecor",
    "Gamma",
    "GeneralizedPareto",
    "Geometric",
    "Gumbel",
    "HalfCauchy",
    "HalfNormal",
    "Independent",
    "IndependentTransform",
    "InverseGamma",
    "Kumaraswamy",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "LogisticNormal",
    "LowRankMultivariateNormal",
    "LowerCholeskyTransform",
    "MixtureSameFamily",
    "Multinomial",
    "MultivariateNormal",
    "NegativeBinomial",
    "Normal",
    "OneHotCategorical",
    "OneHotCategoricalStraightThrough",
    "Pareto",
    "Poisson",
    "PositiveDefiniteTransform",
    "PowerTransform",
    "RelaxedBernoulli",
    "RelaxedOneHotCategorical",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "SoftplusTransform",
    "StackTransform",
    "StickBreakingTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "VonMises",
    "Weibull",
    "Wishart",
    "biject_to",
    "constraints",
    "identity_transform",
    "kl_divergence",
    "register_kl",
    "transform_to",
    "transforms",
    "utils",
]

__getattr__ = _lazy_attributes(__name__)


_publish(globals())
