"""The samples of the families that cannot be compared with PyTorch's one by one."""

import glassgrad as gg
from glassgrad.distributions import LKJCholesky, Wishart


def test_every_lkj_correlation_has_the_variance_of_its_beta_marginal():
    gg.manual_seed(0)
    factors = LKJCholesky(4, 1.5).sample((4000,))
    rows, columns = gg.tril_indices(4, 4, -1)
    variances = (factors @ factors.mT)[:, rows, columns].var(0)
    assert (variances - 1 / (2 * 1.5 + 3)).abs().max() < 0.012


def test_wishart_samples_have_its_moments_and_a_gradient():
    gg.manual_seed(0)
    scale = gg.tensor(1.0, requires_grad=True)
    wishart = Wishart(5.0, scale * gg.tensor([[1.0, 0.5], [0.5, 2.0]]))
    samples = wishart.rsample((4000,))
    assert gg.allclose(samples.mean(0), wishart.mean, rtol=0.06)
    assert gg.allclose(samples.var(0), wishart.variance, rtol=0.12)
    assert gg.allclose(gg.autograd.grad(samples.mean(), scale)[0], samples.mean())
