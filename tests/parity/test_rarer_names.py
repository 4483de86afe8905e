"""Pruning, the rarer optimizers, distributions and algorithms, under the same seed as PyTorch."""

import importlib
import warnings

import numpy as np
import pytest
import torch

import glassgrad as gg
from glassgrad._namespace import find


def module(lib, path):
    return find(path, "") if lib is gg else importlib.import_module(f"torch.{path}")


def assert_same(run, tolerance=1e-5):
    results = []
    for lib in (torch, gg):
        lib.manual_seed(0)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results.append([x.detach().numpy() for x in run(lib)])
    for want, got in zip(*results, strict=True):
        np.testing.assert_allclose(got, want, tolerance, tolerance, strict=True)


@pytest.mark.parametrize(
    ("name", "options", "shape", "tolerance"),
    [
        ("Adafactor", {}, (5,), 1e-5),
        ("Adafactor", {"weight_decay": 0.1, "maximize": True, "d": 1.1}, (2, 3, 4), 1e-5),
        # Muon computes in bfloat16, where one rounding is 4e-3 of a step of about 0.1.
        ("Muon", {}, (6, 3), 5e-3),
        ("Muon", {"nesterov": False, "adjust_lr_fn": "match_rms_adamw"}, (3, 6), 5e-3),
    ],
)
def test_optimizer(name, options, shape, tolerance):
    def run(lib):
        w = lib.randn(shape, requires_grad=True)
        optimizer = getattr(lib.optim, name)([w], lr=0.1, **options)
        for _ in range(3):
            w.grad = lib.randn(shape)
            optimizer.step()
            optimizer.load_state_dict(optimizer.state_dict())
        return [w, *optimizer.state[w].values()]

    assert_same(run, tolerance)


@pytest.mark.parametrize("shape", [(3, 3), (2, 4), (4, 2)])
@pytest.mark.parametrize("kind", [None, "matrix_exp", "cayley", "householder"])
@pytest.mark.parametrize("base", [True, False])
def test_orthogonal(shape, kind, base):
    def run(lib):
        layer = lib.nn.Linear(*shape)
        lib.nn.utils.parametrizations.orthogonal(layer, "weight", kind, use_trivialization=base)
        layer(lib.randn(2, shape[0])).sum().backward()
        lib.optim.SGD(layer.parameters(), 0.1).step()
        return [layer.weight, *layer.state_dict().values()]

    assert_same(run)


@pytest.mark.parametrize(
    "step",
    [
        "identity(a, 'weight')",
        "random_unstructured(a, 'weight', 0.3)",
        "l1_unstructured(a, 'weight', 5)",
        "l1_unstructured(a, 'weight', 0.25, lib.rand(6, 5))",
        "random_structured(a, 'weight', 2, 0)",
        "ln_structured(a, 'weight', 0.3, 2, -1)",
        "custom_from_mask(a, 'weight', lib.rand(6, 5) > 0.3)",
        "global_unstructured([(a, 'weight'), (b, 'bias')], L1Unstructured, amount=0.3)",
    ],
)
def test_pruning_twice_training_and_removing(step):
    def run(lib):
        prune, a, b = module(lib, "nn.utils.prune"), lib.nn.Linear(5, 6), lib.nn.Linear(6, 4)
        for _ in range(2):
            eval(step, vars(prune) | {"a": a, "b": b, "lib": lib})
        b(a(lib.randn(2, 5))).sum().backward()
        lib.optim.SGD(a.parameters(), 0.1).step()
        found = [x.clone() for x in (a.weight_orig.grad, *a.state_dict().values())]
        assert prune.is_pruned(a) and not prune.is_pruned(prune.remove(a, "weight"))
        return [*found, *a.parameters()]

    assert_same(run)


FAMILIES = {
    "ContinuousBernoulli(a / 3)": "mean variance entropy() cdf(x)",
    "ContinuousBernoulli(logits=a * 9 - 11.9)": "mean variance entropy() cdf(x)",
    "GeneralizedPareto(a, a, a / 2 - 0.8)": "mean variance entropy() cdf(x) mode",
    "VonMises(a, a * 2)": "mean variance",
    "LKJCholesky(2, a)": "",
    "LKJCholesky(4, a)": "",
    "Wishart(a + 5, matrix)": "mean variance entropy() mode precision_matrix",
    "Wishart(a + 5, precision_matrix=matrix)": "scale_tril",
}


@pytest.mark.parametrize("family", FAMILIES)
def test_distribution(family):
    def run(lib):
        dtype = lib.float32 if "Pareto" in family else lib.float64  # PyTorch's fails in float64.
        a = lib.tensor([0.7, 1.3, 2.2], dtype=dtype, requires_grad=True)
        matrix = lib.eye(3, dtype=lib.float64) + 0.3
        made = eval(family, vars(lib.distributions) | {"a": a, "matrix": matrix})
        x = made.sample((4,))
        if family.startswith(("LKJCholesky(4", "Wishart")):  # These draw other samples.
            x = (
                matrix
                if "Wishart" in family
                else lib.linalg.cholesky((lib.eye(4).double() + 1) / 2)
            )
        values = [eval(f"d.{name}", {"d": made, "x": x}) for name in FAMILIES[family].split()]
        density = made.expand((4, 3)).log_prob(x)
        return [x, density, *lib.autograd.grad(density.sum(), a), *values]

    assert_same(run)


def test_divergences_of_the_continuous_bernoulli():
    def run(lib):
        d, a = lib.distributions, lib.tensor([0.2, 0.7], dtype=lib.float64)
        p = d.ContinuousBernoulli(a)
        both = [d.Normal(a, 2), d.Exponential(a), d.Pareto(a, 3), d.ContinuousBernoulli(a / 2)]
        pairs = [(p, q) for q in (*both, d.Uniform(-a, 2))]
        pairs += [(q, p) for q in (*both, d.Beta(a, 2 * a), d.Uniform(a, 0.9))]
        return [d.kl_divergence(*pair) for pair in pairs]

    assert_same(run)


@pytest.mark.parametrize("options", [{}, {"scramble": True}, {"scramble": True, "seed": 4}])
def test_sobol(options):
    def run(lib):
        engine = lib.quasirandom.SobolEngine(40, **options)
        return [engine.draw_base2(2), engine.fast_forward(70).draw(5), engine.reset().draw()]

    assert_same(run, 1e-7)


@pytest.mark.parametrize("name", gg.signal.windows.__all__)
def test_window(name):
    options = {"a": [0.4, 0.5, 0.1]} if name == "general_cosine" else {}
    cases = [(length, sym) for length in (0, 2, 7, 8) for sym in (True, False)]
    assert_same(
        lambda lib: [getattr(lib.signal.windows, name)(n, sym=s, **options) for n, s in cases]
    )


@pytest.mark.parametrize("shape", [(9, 6), (2, 6, 9)])
@pytest.mark.parametrize("name", ["svd_lowrank", "pca_lowrank"])
def test_low_rank(name, shape):
    def run(lib):
        matrix = lib.randn(shape, dtype=lib.float64, requires_grad=True)
        u, s, v = getattr(lib, name)(matrix, q=3)
        return [s, u * s.unsqueeze(-2) @ v.mT, *lib.autograd.grad(s.sum(), matrix)]

    assert_same(run)


@pytest.mark.parametrize("dtype", ["float32", "complex64", "int64", "uint8", "bool"])
def test_make_tensor(dtype):
    def run(lib):
        fixed = {"dtype": getattr(lib, dtype), "device": "cpu"}
        options = [{}, {"low": 0, "high": 2, "exclude_zero": True}, {"noncontiguous": True}]
        return [lib.testing.make_tensor(2, 3, **fixed, **given) for given in options]

    assert_same(run)


def test_small_functions():
    def run(lib):
        x, y, keys = lib.randn(2, 3), lib.rand(2, 3), lib.randn(4, 3)
        bias, attend = (
            module(lib, "nn.attention.bias"),
            lib.nn.functional.scaled_dot_product_attention,
        )
        output, along = lib.func.linearize(lambda a, b: a.sin() * b, x, y)
        norm = lib.func.replace_all_batch_norm_modules_(lib.nn.BatchNorm1d(3)).eval()
        call = module(lib, "nn.utils.stateless").functional_call
        lib.testing.assert_allclose(x, x.double() + 1e-6)
        return [
            lib.kl_div(x, y),
            lib.kl_div(x, y, 1),
            lib.binary_cross_entropy_with_logits(x, y),
            lib.binary_cross_entropy_with_logits(x, y, y, y[0], 2),
            lib.special.airy_ai(x),
            attend(x, keys, keys, bias.causal_lower_right(2, 4)),
            attend(x, keys, keys, bias.causal_upper_left(2, 4)),
            output,
            along(y, x),
            call(norm, {"bias": y[0]}, x),
            lib.func.functionalize(lambda a: a.clone().add_(1))(x),
        ]

    assert_same(run)
