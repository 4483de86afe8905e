"""One batch of every family, built alike from glassgrad's or PyTorch's `distributions`.

A builder takes that module, and two float64 tensors of the shape (2, 3): `a` is positive and `p`
lies between 0 and 1.
"""

import numpy as np


def parameters(lib, seed=0):
    rng = np.random.default_rng(seed)
    a, p = rng.uniform(0.6, 3, (2, 3)), rng.uniform(0.15, 0.85, (2, 3))
    return lib.tensor(a, requires_grad=True), lib.tensor(p, requires_grad=True)


def _positive_definite(a, p):
    return p.unsqueeze(-1) * p.unsqueeze(-2) + a.diag_embed()


FAMILIES = {
    "Bernoulli": lambda d, a, p: d.Bernoulli(p),
    "Bernoulli-logits": lambda d, a, p: d.Bernoulli(logits=a - 2),
    "Beta": lambda d, a, p: d.Beta(a, p + 1),
    "Binomial": lambda d, a, p: d.Binomial(7, p),
    "Binomial-many": lambda d, a, p: d.Binomial(90, logits=p - 0.5),
    "Categorical": lambda d, a, p: d.Categorical(a),
    "Categorical-logits": lambda d, a, p: d.Categorical(logits=a),
    "Cauchy": lambda d, a, p: d.Cauchy(p, a),
    "Chi2": lambda d, a, p: d.Chi2(a + 1),
    "Dirichlet": lambda d, a, p: d.Dirichlet(a),
    "Exponential": lambda d, a, p: d.Exponential(a),
    "FisherSnedecor": lambda d, a, p: d.FisherSnedecor(a + 2, p + 20),
    "Gamma": lambda d, a, p: d.Gamma(a, p),
    "Geometric": lambda d, a, p: d.Geometric(p),
    "Gumbel": lambda d, a, p: d.Gumbel(p, a),
    "HalfCauchy": lambda d, a, p: d.HalfCauchy(a),
    "HalfNormal": lambda d, a, p: d.HalfNormal(a),
    "Independent": lambda d, a, p: d.Independent(d.Normal(p, a), 1),
    "InverseGamma": lambda d, a, p: d.InverseGamma(a + 9, p),
    "Kumaraswamy": lambda d, a, p: d.Kumaraswamy(a + 1, p + 1),
    "Laplace": lambda d, a, p: d.Laplace(p, a),
    "LogNormal": lambda d, a, p: d.LogNormal(a, p / 2),
    "LogisticNormal": lambda d, a, p: d.LogisticNormal(a, p),
    "LowRankMultivariateNormal": lambda d, a, p: d.LowRankMultivariateNormal(p, p.T, a),
    "MixtureSameFamily": lambda d, a, p: d.MixtureSameFamily(d.Categorical(p), d.Normal(a, p)),
    "Multinomial": lambda d, a, p: d.Multinomial(5, a),
    "MultivariateNormal": lambda d, a, p: d.MultivariateNormal(p, _positive_definite(a, p)),
    "MultivariateNormal-precision": lambda d, a, p: d.MultivariateNormal(
        p, precision_matrix=_positive_definite(a, p)[0]
    ),
    "MultivariateNormal-tril": lambda d, a, p: d.MultivariateNormal(
        p[0], scale_tril=_positive_definite(a, p).tril()
    ),
    "NegativeBinomial": lambda d, a, p: d.NegativeBinomial(a + 1, p / 2),
    "Normal": lambda d, a, p: d.Normal(p, a),
    "OneHotCategorical": lambda d, a, p: d.OneHotCategorical(a),
    "OneHotCategoricalStraightThrough": lambda d, a, p: d.OneHotCategoricalStraightThrough(a),
    "Pareto": lambda d, a, p: d.Pareto(p, a + 12),
    "Poisson": lambda d, a, p: d.Poisson(a**3),
    "RelaxedBernoulli": lambda d, a, p: d.RelaxedBernoulli(a[0, 0], p),
    "RelaxedOneHotCategorical": lambda d, a, p: d.RelaxedOneHotCategorical(a[0, 0], logits=p),
    "StudentT": lambda d, a, p: d.StudentT(a + 8, p, a),
    "TransformedDistribution": lambda d, a, p: d.TransformedDistribution(
        d.Normal(p[0], p[1]), [d.TanhTransform(), d.AffineTransform(p, -a)]
    ),
    "Uniform": lambda d, a, p: d.Uniform(-p, a),
    "Uniform-narrow": lambda d, a, p: d.Uniform(p, p + a / 30),
    "Weibull": lambda d, a, p: d.Weibull(p, a + 1),
}

# Each takes a tensor of the shape (2, 3) with entries between 0 and 1.
TRANSFORMS = {
    "Affine": lambda d, a: d.AffineTransform(1.0, -a, event_dim=1),
    "Cat": lambda d, a: d.CatTransform([d.ExpTransform(), d.TanhTransform()], -1, [1, 2]),
    "Compose": lambda d, a: d.ComposeTransform([d.ExpTransform(), d.StickBreakingTransform()]),
    "CorrCholesky": lambda d, a: d.CorrCholeskyTransform(),
    "CumulativeDistribution": lambda d, a: d.CumulativeDistributionTransform(d.Normal(0, a)),
    "Exp": lambda d, a: d.ExpTransform(),
    "Independent": lambda d, a: d.IndependentTransform(d.SigmoidTransform(), 1),
    "Inverse": lambda d, a: d.SoftplusTransform().inv,
    "Power": lambda d, a: d.PowerTransform(a),
    "Reshape": lambda d, a: d.ReshapeTransform((3,), (1, 3)),
    "Sigmoid": lambda d, a: d.SigmoidTransform(),
    "Stack": lambda d, a: d.StackTransform([d.ExpTransform(), d.TanhTransform()], 0),
    "StickBreaking": lambda d, a: d.StickBreakingTransform(),
    "Tanh": lambda d, a: d.TanhTransform(),
}
