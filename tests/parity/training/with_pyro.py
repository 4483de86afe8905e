"""Pyro: variational inference, Hamiltonian Monte Carlo, flows and its distributions."""

from functools import partial

import pyro
import pyro.distributions as dist
import pyro.distributions.transforms as T
import torch
from pyro import infer, poutine
from pyro.infer import autoguide, reparam

X = torch.linspace(-1, 1, 8)
Y = 2 * X + torch.sin(7 * X)


def regression():
    slope = pyro.sample("slope", dist.Normal(0.0, 2.0))
    noise = pyro.sample("noise", dist.LogNormal(0.0, 1.0))
    shift = pyro.sample("shift", dist.HalfCauchy(1.0))
    with pyro.plate("data", 8):
        pyro.sample("y", dist.Normal(slope * X + shift, noise), obs=Y)


def fit(model, guide, loss, optimizer=None):
    pyro.clear_param_store()
    svi = infer.SVI(model, guide, optimizer or pyro.optim.Adam({"lr": 0.05}), loss)
    return [svi.step() for _ in range(4)], dict(pyro.get_param_store().items())


def guided(guide, loss=infer.Trace_ELBO):
    return fit(regression, guide(regression), loss())


def discrete_guide():
    def model():
        z = pyro.sample("z", dist.Bernoulli(0.5))
        pyro.sample("x", dist.Normal(z, 0.5), obs=torch.tensor(1.0))

    def guide():
        logit = pyro.param("logit", torch.tensor(0.0))
        baseline = {"use_decaying_avg_baseline": True}
        pyro.sample("z", dist.Bernoulli(logits=logit), infer={"baseline": baseline})

    return fit(model, guide, infer.TraceGraph_ELBO(), pyro.optim.ClippedAdam({"lr": 0.1}))


def mixture():
    @infer.config_enumerate
    def model():
        weights = pyro.sample("weights", dist.Dirichlet(torch.ones(2)))
        with pyro.plate("components", 2):
            centres = pyro.sample("centres", dist.Normal(0.0, 2.0))
        with pyro.plate("data", 8):
            z = pyro.sample("z", dist.Categorical(weights))
            pyro.sample("y", dist.Normal(centres[z], 1.0), obs=Y)

    guide = autoguide.AutoDelta(poutine.block(model, hide=["z"]))
    fitted = fit(model, guide, infer.TraceEnum_ELBO(max_plate_nesting=1))
    best = infer.infer_discrete(model, first_available_dim=-2, temperature=0)
    return fitted, poutine.trace(best).get_trace().nodes["z"]["value"]


def sampled(kernel, **options):
    mcmc = infer.MCMC(kernel(regression, **options), 5, 4, disable_progbar=True)
    mcmc.run()
    return mcmc.get_samples(), infer.Predictive(regression, mcmc.get_samples(), parallel=False)()


def dependencies():
    return repr(infer.inspect.get_dependencies(regression)), repr(
        infer.inspect.get_model_relations(regression)["sample_sample"]["slope"]
    )


def flow(make):
    transform = make(3)
    flowed = dist.TransformedDistribution(dist.Normal(torch.zeros(3), 1.0).to_event(), [transform])
    optimizer = torch.optim.SGD(transform.parameters(), 0.01)
    for _ in range(2):
        optimizer.zero_grad()
        draws = flowed.rsample((4,))
        loss = (flowed.log_prob(draws) + draws.square().sum(-1)).mean()
        loss.backward()
        optimizer.step()
        flowed.clear_cache()
    return loss, list(transform.parameters())


def conditional_flow():
    transform = T.conditional_spline(2, context_dim=1)
    flowed = dist.ConditionalTransformedDistribution(dist.Normal(torch.zeros(2), 1.0), [transform])
    loss = flowed.condition(X[:, None]).log_prob(torch.randn(8, 2)).sum()
    return loss, torch.autograd.grad(loss, list(transform.parameters()))


def bayesian_layer():
    layer = pyro.nn.PyroModule[torch.nn.Linear](1, 1)
    layer.weight = pyro.nn.PyroSample(dist.Normal(0.0, 1.0).expand([1, 1]).to_event(2))

    def model():
        mean = layer(X[:, None]).squeeze(-1)
        with pyro.plate("data", 8, subsample_size=4) as rows:
            pyro.sample("y", dist.Normal(mean[rows], 1.0), obs=Y[rows])

    fitted = fit(model, autoguide.AutoNormal(model), infer.Trace_ELBO())
    pyro.get_param_store().save("store.pt")
    pyro.get_param_store().set_state(torch.load("store.pt", weights_only=False))
    return fitted


def reparametrized():
    model = poutine.reparam(regression, {"slope": reparam.LocScaleReparam()})
    return fit(model, autoguide.AutoNormal(model), infer.Trace_ELBO())


def gaussian_process():
    from pyro.contrib import gp

    pyro.clear_param_store()
    model = gp.models.SparseGPRegression(X, Y, gp.kernels.RBF(1), X[::3].clone(), jitter=1e-3)
    return gp.util.train(model, num_steps=3), model(X)


def distribution(make):
    made = make()
    wide = made.expand((2, *made.batch_shape))
    draws = wide.sample()
    return draws, wide.log_prob(draws), made.log_prob(draws)


ONES, EYE = torch.ones(3), torch.eye(3)
DISTRIBUTIONS = {
    "AsymmetricLaplace": (0.0, 1.0, 2.0), "Beta": (ONES, 2.0), "BetaBinomial": (ONES, ONES, 5),
    "Binomial": (5, ONES / 3), "Categorical": (ONES,), "Chi2": (ONES,), "Delta": (ONES,),
    "DirichletMultinomial": (ONES, 4), "Gamma": (ONES, 2.0), "GammaPoisson": (ONES, ONES),
    "Geometric": (ONES / 3,), "Gumbel": (ONES, 1.0), "HalfNormal": (ONES,),
    "InverseGamma": (ONES, ONES), "Kumaraswamy": (ONES, ONES),
    "LogNormal": (ONES, 1.0), "LogisticNormal": (ONES, ONES), "Logistic": (ONES, 1.0),
    "LowRankMultivariateNormal": (ONES, EYE[:, :2], ONES), "Multinomial": (4, ONES),
    "MultivariateNormal": (ONES, EYE), "MultivariateStudentT": (3.0, ONES, EYE),
    "NegativeBinomial": (3, ONES / 3),
    "OneHotCategorical": (ONES,), "OrderedLogistic": (ONES, X[:3]), "Pareto": (ONES, ONES),
    "Poisson": (ONES,), "ProjectedNormal": (ONES,), "RelaxedBernoulli": (ONES[0], ONES / 3),
    "RelaxedBernoulliStraightThrough": (ONES[0], ONES / 3),
    "RelaxedOneHotCategoricalStraightThrough": (ONES[0], ONES), "SoftLaplace": (ONES, 1.0),
    "StudentT": (ONES,), "Uniform": (0.0, ONES), "VonMises": (ONES, ONES), "Weibull": (ONES, ONES),

}  # fmt: skip
GUIDES = """AutoNormal AutoDelta AutoDiagonalNormal AutoMultivariateNormal AutoIAFNormal
    AutoLowRankMultivariateNormal AutoStructured AutoGaussian"""
FLOWS = """planar radial spline spline_coupling spline_autoregressive affine_coupling householder
    affine_autoregressive batchnorm block_autoregressive neural_autoregressive sylvester polynomial
    matrix_exponential"""
LOSSES = "TraceMeanField_ELBO RenyiELBO TraceGraph_ELBO"

CASES = {
    "svi": partial(guided, autoguide.AutoNormal),
    "nuts": partial(sampled, infer.NUTS, max_tree_depth=3),
    "hmc": partial(sampled, infer.HMC, num_steps=2, full_mass=True),
    **{f.__name__: f for f in (discrete_guide, mixture, dependencies, conditional_flow)},
    **{f.__name__: f for f in (bayesian_layer, reparametrized, gaussian_process)},
    **{name: partial(guided, getattr(autoguide, name)) for name in GUIDES.split()},
    **{n: partial(guided, autoguide.AutoNormal, getattr(infer, n)) for n in LOSSES.split()},
    **{name: partial(flow, getattr(T, name)) for name in FLOWS.split()},
    **{n: partial(distribution, partial(getattr(dist, n), *a)) for n, a in DISTRIBUTIONS.items()},
}
