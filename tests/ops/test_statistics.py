"""Means and spreads of equal, distant, huge and tiny values, on NumPy and in compiled kernels."""

import numpy as np
import pytest

import glassgrad as gg
from glassgrad.nn import functional as F

SHAPES = [(8, 12), (1000, 12), (8, 3000)]
each_shape = pytest.mark.parametrize("shape", SHAPES, ids=str)
NORMS = {
    "layer": lambda x: F.layer_norm(x, x.shape[1:]),
    "batch": lambda x: F.batch_norm(x, None, None, training=True),
    "batch of planes": lambda x: F.batch_norm(x.view(2, 2, -1), None, None, training=True),
    "group": lambda x: F.group_norm(x.view(2, 2, -1), 1),
    "instance": lambda x: F.instance_norm(x.view(2, 2, -1)),
}


def noise(shape, seed=0):
    return gg.tensor(np.random.default_rng(seed).normal(size=shape))


def with_gradient(function, x, create_graph=False):
    x = x.detach().requires_grad_()
    y = function(x)
    seed = noise(tuple(y.shape), 1).to(y.dtype)
    return y.detach(), gg.autograd.grad(y, x, seed, create_graph=create_graph)[0].detach()


def error(actual, exact):
    return ((actual.double() - exact).abs().max() / exact.abs().max()).item()


@each_shape
@pytest.mark.parametrize("dtype", [gg.float32, gg.float64])
@pytest.mark.parametrize("name", NORMS)
def test_equal_values_normalize_to_zero(name, dtype, shape):
    assert not NORMS[name](gg.full(shape, 1234.567, dtype=dtype)).any()


@each_shape
@pytest.mark.parametrize("dtype", [gg.float32, gg.float64, gg.complex64])
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_equal_values_have_their_own_mean_and_no_spread(dim, dtype, shape):
    x = gg.full(shape, 1234.567, dtype=dtype)

    spread, gradient = with_gradient(lambda x: x.std(dim) + x.var(dim), x)

    assert not spread.any() and not gradient.any()
    assert (gg.std_mean(x, dim)[1] == x[0, 0]).all()


@each_shape
@pytest.mark.parametrize("scale", [1e-25, 1e20, 1e37])
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_std_is_right_where_the_squares_leave_float32(dim, scale, shape):
    x = (noise(shape) * scale).float()

    value, gradient = with_gradient(lambda x: x.std(dim), x)
    exact_value, exact_gradient = with_gradient(lambda x: x.std(dim), x.double())

    assert error(value, exact_value) < 3e-7
    assert error(gradient, exact_gradient) < 1e-6


@each_shape
@pytest.mark.parametrize("dim", [None, 0, 1])
def test_variance_is_accurate_far_from_zero(dim, shape):
    x = (noise(shape) + 1e6).float()

    assert error(x.var(dim), x.double().var(dim)) < 5e-7


def test_var_mean_is_finite_where_the_sums_are_not():
    x = gg.tensor([1e19, -1e19] * 50)

    assert x.var(correction=0).item() == pytest.approx(1e38, rel=1e-6)
    assert gg.var_mean(gg.full((100,), 3e38))[1].item() == pytest.approx(3e38, rel=1e-6)


def test_a_mean_down_columns_does_not_drift():
    x = gg.full((1000, 12), 1234.567)

    assert error(x.mean(0), x[0].double()) < 2e-7


@each_shape
@pytest.mark.parametrize("name", NORMS)
def test_norm_layers_lose_only_the_rounding_of_a_distant_mean(name, shape):
    x = (noise(shape) + 1e4).float()
    exact = with_gradient(NORMS[name], x.double())

    for create_graph in (False, True):
        found = with_gradient(NORMS[name], x, create_graph)
        # Half the last place of 1e4, in units of the smallest spread of eight values.
        assert max(map(error, found, exact)) < 2**-11 / 0.25


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize(("dtype", "scale", "shift"), [(gg.half, 1e3, 0), (gg.bfloat16, 2, 200)])
def test_norm_layers_keep_their_statistics_in_float32(name, dtype, scale, shift):
    x = (noise((8, 12)) * scale + shift).to(dtype)

    found, exact = with_gradient(NORMS[name], x), with_gradient(NORMS[name], x.double())

    assert max(map(error, found, exact)) < 1e-2


def test_running_statistics_of_a_half_precision_batch_stay_finite():
    norm = gg.nn.BatchNorm1d(1, momentum=1.0, affine=False)

    norm(gg.tensor([[-1000.0], [1000.0]], dtype=gg.half))

    assert norm.running_var.tolist() == [2e6]
