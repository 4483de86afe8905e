"""Gamma, beta and Dirichlet samples, differentiated twice."""

import numpy as np
import pytest
from scipy import special
from support.checks import next_line

import glassgrad as gg
from glassgrad.distributions import Beta, Gamma


@pytest.mark.parametrize("alpha", [0.3, 2.0, 150.0])
def test_a_gamma_sample_curves_as_its_quantile_does(alpha):
    gg.manual_seed(0)
    concentration = gg.full((20,), alpha, dtype=gg.float64, requires_grad=True)
    drawn = Gamma(concentration, 1.0).rsample()

    (slope,) = gg.autograd.grad(drawn.sum(), concentration, create_graph=True)
    (curvature,) = gg.autograd.grad(slope.sum(), concentration)

    level, step = special.gammainc(alpha, drawn.detach().numpy()), 1e-3 * alpha
    before, here, after = (special.gammaincinv(alpha + k * step, level) for k in (-1, 0, 1))
    np.testing.assert_allclose(curvature, (before - 2 * here + after) / step**2, 1e-3, 1e-7)


def test_beta_samples_estimate_the_curvature_of_their_mean():
    gg.manual_seed(0)

    def mean(concentrations):
        return Beta(*concentrations).rsample((4000,)).mean()

    found = gg.autograd.functional.hessian(mean, gg.tensor([2.0, 3.0], dtype=gg.float64))

    # Of a / (a + b).
    np.testing.assert_allclose(found, np.array([[-6, -1], [-1, 4]]) / 125, atol=2e-3)


def test_the_third_derivative_is_refused_with_the_line():
    concentration = gg.tensor(2.0, requires_grad=True)
    drawn = Gamma(concentration, 1.0).rsample()
    (slope,) = gg.autograd.grad(drawn, concentration, create_graph=True)
    second_at = next_line()
    (curvature,) = gg.autograd.grad(slope, concentration, create_graph=True)

    with pytest.raises(NotImplementedError, match=f"(?s)third derivative.*{second_at} "):
        curvature.backward()
