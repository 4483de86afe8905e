import itertools

import numpy as np
import pytest
import torch
from support.distribution_cases import FAMILIES, TRANSFORMS, parameters

import glassgrad as gg

# PyTorch approximates the implicit gradient of a gamma or Dirichlet sample.
IMPLICIT = {"Beta", "Chi2", "Dirichlet", "FisherSnedecor", "Gamma", "InverseGamma", "StudentT"}


def with_gradients(lib, value, leaves):
    found = [value]
    if value.requires_grad and value.isfinite().all():
        weights = lib.linspace(1, 2, value.numel(), dtype=value.dtype).reshape(value.shape)
        grads = lib.autograd.grad(value, leaves, weights, allow_unused=True, retain_graph=True)
        found += [lib.zeros_like(x) if grad is None else grad for grad, x in zip(grads, leaves)]
    return [x.detach().numpy() for x in found]


def assert_same(run, rtol=1e-7, atol=1e-9):
    """Compare what `run(lib, a, p)` gives, and its gradients, where PyTorch implements it."""
    results = []
    for lib in (torch, gg):
        lib.manual_seed(3)
        leaves = parameters(lib)
        try:
            results.append(with_gradients(lib, run(lib, *leaves), leaves))
        except NotImplementedError:
            if lib is gg:
                raise
            return
    for want, got in zip(*results, strict=True):
        np.testing.assert_allclose(got, want, rtol, atol, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FAMILIES)
def test_the_same_seed_gives_the_same_samples(name, dtype):
    def draw(lib, a, p):
        a, p = a.to(getattr(lib, dtype)), p.to(getattr(lib, dtype))
        family = FAMILIES[name](lib.distributions, a, p)
        draws = [
            family.sample(),
            family.sample((9, 2)),
            family.expand((4, *family.batch_shape)).sample(),
        ]
        return lib.cat([x.flatten() for x in draws])

    assert_same(draw, *([1e-4, 1e-5] if dtype == "float32" else []))


@pytest.mark.parametrize("name", FAMILIES)
def test_densities_moments_and_their_gradients(name):
    questions = [
        lambda x: x.log_prob(x.sample((4,))),
        lambda x: x.cdf(x.sample((4,))).detach(),
        lambda x: x.icdf(x.cdf(x.sample((4,))).detach()),
        lambda x: x.mean,
        # PyTorch gives NaN for the mode of any Kumaraswamy.
        lambda x: x.mean if name == "Kumaraswamy" else x.mode.detach(),
        lambda x: x.variance,
        lambda x: x.entropy(),
        lambda x: x.enumerate_support(),
        lambda x: x.enumerate_support(expand=False),
    ]
    for ask in questions:
        # PyTorch rounds a few constants, such as a multinomial's count, to float32.
        assert_same(lambda lib, a, p, ask=ask: ask(FAMILIES[name](lib.distributions, a, p)), 1e-6)


@pytest.mark.parametrize("name", FAMILIES)
def test_rsample_gradients(name):
    def draw(lib, a, p):
        family = FAMILIES[name](lib.distributions, a, p)
        return family.rsample((3,)) if family.has_rsample else family.sample()

    assert_same(draw, *([5e-3, 1e-3] if name in IMPLICIT else []))


def test_kl_divergence_of_every_pair_that_pytorch_defines():
    compared, (a, p) = 0, parameters(torch)
    built = {name: build(torch.distributions, a, p) for name, build in FAMILIES.items()}
    for first, second in itertools.product(FAMILIES, repeat=2):

        def divergence(lib, a, p, first=first, second=second):
            d = lib.distributions
            return d.kl_divergence(FAMILIES[first](d, a, p), FAMILIES[second](d, a.flip(1), p**2))

        try:
            torch.distributions.kl_divergence(built[first], built[second])
        except RuntimeError:  # it has no rule, or cannot broadcast this pair
            continue
        assert_same(divergence)
        compared += 1
    assert compared > 80


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    for ask in (
        lambda t, x: t(x),
        lambda t, x: t.inv(t(x).detach().requires_grad_() * 1),
        lambda t, x: t.log_abs_det_jacobian(x, t(x)),
    ):
        assert_same(lambda lib, a, p, ask=ask: ask(TRANSFORMS[name](lib.distributions, a), p))
