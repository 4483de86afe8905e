"""Gradients at the points that random samples never hit: zeros, ties, bounds and repeats."""

import itertools
import math

import numpy as np
import pytest

import glassgrad as gg


def leaf(values):
    return gg.tensor(values, dtype=gg.float64, requires_grad=True)


def gradient(function, values):
    x = leaf(values)
    return gg.autograd.grad(function(x).sum(), x)[0].tolist()


def hessian(function, values):
    x = leaf(values)
    (first,) = gg.autograd.grad(function(x), x, create_graph=True)
    return [gg.autograd.grad(part, x, retain_graph=True)[0].tolist() for part in first]


def product_hessian(values):
    size = len(values)
    result = np.zeros((size, size))
    for i, j in itertools.permutations(range(size), 2):
        result[i, j] = math.prod(v for k, v in enumerate(values) if k not in (i, j))
    return result


WITH_ZEROS = [
    [2.0, 3.0, 5.0, 7.0],
    [2.0, 0.0, 5.0, 7.0],
    [0.0, 3.0, 0.0, 7.0],
    [0.0, 0.0, 5.0, 0.0],
]
PRODUCTS = {
    "prod": lambda x: x.prod(),
    "prod along": lambda x: x.prod(0),
    "cumprod": lambda x: x.cumprod(0)[-1],
    "scatter_reduce": lambda x: x[:1].scatter_reduce(0, gg.tensor([0, 0, 0]), x[1:], "prod")[0],
}


@pytest.mark.parametrize("values", WITH_ZEROS)
@pytest.mark.parametrize("name", PRODUCTS)
def test_products_have_exact_second_derivatives_at_zeros(name, values):
    np.testing.assert_allclose(hessian(PRODUCTS[name], values), product_hessian(values), atol=1e-12)


@pytest.mark.parametrize("order", [0.5, 1, 1.5, 2, 3, math.inf])
def test_a_norm_has_zero_gradient_at_zero(order):
    assert gradient(lambda x: x.norm(order), [0.0, 0.0]) == [0, 0]


def test_std_of_equal_elements_has_zero_gradient():
    assert gradient(gg.std, [3.0, 3.0, 3.0]) == [0, 0, 0]


@pytest.mark.parametrize("mode", ["use_mm_for_euclid_dist", "donot_use_mm_for_euclid_dist"])
def test_the_distance_from_a_point_to_itself_has_zero_gradient(mode):
    assert gradient(lambda x: gg.cdist(x, x, compute_mode=mode), [[1.0, 2.0]]) == [[0, 0]]


def test_equal_extremes_share_the_gradient_unless_an_index_is_returned():
    values = [1.0, 5.0, 5.0]

    assert gradient(gg.max, values) == gradient(gg.amax, values) == [0, 0.5, 0.5]
    assert gradient(lambda x: x.max(0).values, values) == [0, 1, 0]
    assert gradient(lambda x: x.maximum(gg.tensor(5.0)), values) == [0, 0.5, 0.5]


def test_clamp_passes_gradient_at_its_bounds():
    assert gradient(lambda x: x.clamp(0, 1), [-1.0, 0.0, 1.0, 2.0]) == [0, 1, 1, 0]


@pytest.mark.parametrize("write", [gg.scatter, gg.index_copy])
def test_only_the_last_write_to_a_repeated_index_gets_gradient(write):
    def written(source):
        return write(gg.zeros(2, dtype=gg.float64), 0, gg.tensor([0, 1, 0]), source)

    assert written(leaf([1.0, 2.0, 3.0])).tolist() == [3, 2]
    assert gradient(written, [1.0, 2.0, 3.0]) == [0, 1, 1]


def test_an_excluded_element_takes_no_share_of_a_scattered_maximum():
    def largest(source):
        return source.new_full((1,), 3).scatter_reduce(
            0, gg.tensor([0, 0]), source, "amax", include_self=False
        )

    assert gradient(largest, [3.0, 3.0]) == [0.5, 0.5]


def test_repeated_reads_accumulate():
    index = gg.tensor([2, 0, 2])

    for read in (
        lambda x: x.gather(0, index),
        lambda x: x.index_select(0, index),
        lambda x: x.take(index),
    ):
        assert gradient(read, [1.0, 2.0, 3.0]) == [1, 0, 2]


def test_logcumsumexp_is_stable_over_a_wide_range():
    assert gradient(lambda x: x.logcumsumexp(0), [-1000.0, 1000.0, 0.0]) == [1, 2, 0]


def test_sinc_has_its_curvature_at_zero():
    assert hessian(lambda x: x.sinc().sum(), [0.0]) == [[pytest.approx(-(math.pi**2) / 3)]]


@pytest.mark.parametrize(("shape", "x"), [(0.5, 0.1), (3.0, 2.0), (400.0, 410.0), (2.0, 30.0)])
def test_the_incomplete_gamma_function_differentiates_by_its_shape(shape, x):
    def lower(a):
        return gg.igamma(a, gg.tensor(x, dtype=gg.float64))

    numerical = (lower(leaf(shape + 1e-5)) - lower(leaf(shape - 1e-5))).item() / 2e-5

    assert gradient(lower, shape) == pytest.approx(numerical, rel=1e-6, abs=1e-10)
