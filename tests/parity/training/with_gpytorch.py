"""GPyTorch: exact and variational Gaussian processes."""

from functools import partial

import gpytorch
import torch
from gpytorch import kernels, likelihoods, mlls, priors, settings, variational
from gpytorch.distributions import MultitaskMultivariateNormal, MultivariateNormal

X = torch.linspace(0, 1, 12)[:, None]
Y = torch.sin(6 * X[:, 0]) + 0.2 * torch.cos(40 * X[:, 0])
NEW = torch.linspace(0.05, 0.95, 4)[:, None]


class Exact(gpytorch.models.ExactGP):
    def __init__(self, y, likelihood, mean, kernel, family=MultivariateNormal):
        super().__init__(X, y, likelihood)
        self.mean, self.kernel, self.family = mean, kernel, family

    def forward(self, x):
        return self.family(self.mean(x), self.kernel(x))


class Approximate(gpytorch.models.ApproximateGP):
    def __init__(self, strategy, family):
        super().__init__(strategy(self, X[::3].clone(), family(4), learn_inducing_locations=True))
        self.mean, self.kernel = gpytorch.means.ConstantMean(), kernels.MaternKernel()

    def forward(self, x):
        return MultivariateNormal(self.mean(x), self.kernel(x))


def fit(model, objective, y):
    optimizer = torch.optim.SGD(objective.parameters(), lr=0.02)
    for _ in range(3):
        optimizer.zero_grad()
        loss = -objective(model(X), y).sum()
        loss.backward()
        optimizer.step()
    objective.eval()
    with torch.no_grad(), settings.fast_pred_var():
        posterior = model(NEW)
        return loss, posterior.mean, posterior.variance, list(objective.parameters())


def exact(kernel, then=lambda model: ()):
    likelihood = likelihoods.GaussianLikelihood()
    model = Exact(Y, likelihood, gpytorch.means.ConstantMean(), kernel(likelihood))
    return fit(model, mlls.ExactMarginalLogLikelihood(likelihood, model), Y), then(model)


def iterative():
    with settings.max_cholesky_size(0), settings.min_preconditioning_size(1):
        with settings.max_preconditioner_size(3):
            return exact(KERNELS["matern"])


def afterwards(model):
    x = NEW.clone().requires_grad_()
    slope = torch.autograd.grad(model(x).mean.sum(), x)
    fantasy = model.get_fantasy_model(NEW, torch.ones(4))
    torch.save(model.state_dict(), "gp.pt")
    model.load_state_dict(torch.load("gp.pt"))
    return slope, fantasy(NEW + 0.01).mean, model.likelihood(model(NEW)).rsample(torch.Size([2]))


def sampled():
    """NUTS meets NaNs while it looks for a step size, which must not warn."""
    import pyro

    mean, kernel = gpytorch.means.ConstantMean(), KERNELS["priors"](None)
    process = Exact(Y, likelihoods.GaussianLikelihood(), mean, kernel)

    def model():
        with settings.fast_computations(False, False, False):
            drawn = process.pyro_sample_from_prior()
            pyro.sample("y", drawn.likelihood(drawn(X)), obs=Y)

    mcmc = pyro.infer.MCMC(pyro.infer.NUTS(model, max_tree_depth=2), 3, 2, disable_progbar=True)
    mcmc.run()
    return mcmc.get_samples()


def multitask():
    prior = priors.LKJCovariancePrior(2, 1.0, priors.SmoothedBoxPrior(0.1, 3.0))
    y, likelihood = torch.stack([Y, -Y], -1), likelihoods.MultitaskGaussianLikelihood(2)
    mean = gpytorch.means.MultitaskMean(gpytorch.means.ConstantMean(), 2)
    kernel = kernels.MultitaskKernel(kernels.RBFKernel(), 2, task_covar_prior=prior)
    model = Exact(y, likelihood, mean, kernel, MultitaskMultivariateNormal)
    return fit(model, mlls.ExactMarginalLogLikelihood(likelihood, model), y)


def approximate(
    strategy=variational.VariationalStrategy,
    family=variational.CholeskyVariationalDistribution,
    likelihood=likelihoods.GaussianLikelihood,
    y=Y,
):
    model = Approximate(strategy, family)
    return fit(model, mlls.VariationalELBO(likelihood(), model, 12), y)


def operators():
    from linear_operator import operators

    dense = kernels.RBFKernel()(NEW).add_jitter(0.5).evaluate_kernel()
    both = operators.KroneckerProductLinearOperator(dense, operators.DiagLinearOperator(Y[1:4]))
    return (
        torch.matmul(NEW.T, dense), torch.linalg.solve(dense, NEW), torch.logdet(both),
        torch.diagonal(both, dim1=-2, dim2=-1), torch.linalg.cholesky(dense).to_dense(),
        (NEW * dense).to_dense(), (torch.eye(4) - dense).to_dense(), torch.linalg.eigvalsh(dense),
        both[torch.tensor([0, 5]), torch.tensor([1, 5])], torch.transpose(both, 0, 1).to_dense(),
    )  # fmt: skip


KERNELS = {
    "exact": lambda _: kernels.ScaleKernel(kernels.RBFKernel()),
    "matern": lambda _: kernels.MaternKernel(1.5, lengthscale_prior=priors.GammaPrior(3.0, 6.0)),
    "sum": lambda _: kernels.PeriodicKernel() * kernels.RQKernel() + kernels.LinearKernel(),
    "priors": lambda _: kernels.ScaleKernel(
        kernels.RBFKernel(lengthscale_prior=priors.LogNormalPrior(0.0, 1.0)),
        outputscale_prior=priors.HalfCauchyPrior(1.0),
    ),
    "spectral": lambda _: kernels.SpectralMixtureKernel(2),
    "features": lambda _: kernels.RFFKernel(4, 1),
    "kiss": lambda _: kernels.GridInterpolationKernel(kernels.RBFKernel(), 10, 1),
    "inducing": lambda noise: kernels.InducingPointKernel(kernels.RBFKernel(), NEW[::2], noise),
}
CASES = {
    **{name: partial(exact, kernel) for name, kernel in KERNELS.items()},
    **{f.__name__: f for f in (iterative, multitask, approximate, operators, sampled)},
    "afterwards": partial(exact, KERNELS["priors"], afterwards),
    "unwhitened": partial(approximate, variational.UnwhitenedVariationalStrategy),
    "mean_field": partial(approximate, family=variational.MeanFieldVariationalDistribution),
    "natural": partial(approximate, family=variational.NaturalVariationalDistribution),
    "classes": partial(approximate, likelihood=likelihoods.BernoulliLikelihood, y=(Y > 0).float()),
    "student": partial(approximate, likelihood=likelihoods.StudentTLikelihood),
}
