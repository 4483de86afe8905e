import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.layouts import (
    assert_matches_numpy,
    dtypes,
    examples,
    generators,
    large_shape,
    on_threads,
    scattered,
    thread_counts,
)

from glassgrad._core.state import local
from glassgrad._kernels import normalization, softmax

flags = st.booleans()


@examples
@given(generators, dtypes, st.integers(1, 3), thread_counts, flags, flags)
def test_softmax_and_its_gradient_match_numpy(rng, dtype, ndim, count, logs, specials):
    x = scattered(rng, large_shape(rng, ndim), dtype, specials)
    grad, dim = scattered(rng, x.shape, dtype), int(rng.integers(ndim))

    result = assert_matches_numpy(softmax.softmax, count, x, dim, logs)
    assert_matches_numpy(softmax.softmax_backward, count, grad, result, dim, logs)


@examples
@given(generators, dtypes, thread_counts)
def test_the_parts_of_cross_entropy_match_numpy(rng, dtype, count):
    x = scattered(rng, large_shape(rng, 2), dtype)
    x *= 50

    tops, totals = assert_matches_numpy(softmax.row_normalizers, count, x)
    assert_matches_numpy(softmax.scaled_exps, count, x, tops, 1 / totals)


@pytest.mark.parametrize("dim", [0, 1])
def test_softmax_reports_a_nan_only_when_a_whole_line_is_masked(dim):
    scores = np.where(np.tri(201, dtype=bool), 1.0, -np.inf)
    with on_threads(2):
        local.state.invalid = False
        softmax.softmax(scores, dim, False)
        assert not local.state.invalid
        scores[-1, -1] = scores[0, 0] = -np.inf
        softmax.softmax(scores, dim, False)
        assert local.state.invalid


def parameters(rng, shape, dtype):
    return [scattered(rng, shape, dtype) if rng.random() < 0.7 else None for _ in range(2)]


@examples
@given(generators, dtypes, st.integers(1, 2), thread_counts, flags, flags)
def test_layer_norm_and_its_gradients_match_numpy(rng, dtype, dims, count, centered, specials):
    x = scattered(rng, large_shape(rng, 3), dtype, specials)
    grad = scattered(rng, x.shape, dtype)
    weight, bias = parameters(rng, x.shape[-dims:], dtype)
    settings = (dims, 0.1, centered)

    _, *moments = assert_matches_numpy(normalization.layer_norm, count, x, weight, bias, *settings)
    arguments = (grad, x, weight, *moments, *settings)
    assert_matches_numpy(normalization.layer_norm_backward, count, *arguments, ulps=256, terms=1)


@examples
@given(generators, dtypes, st.integers(2, 4), thread_counts, st.sampled_from("bceg"))
def test_batch_and_group_norm_and_their_gradients_match_numpy(rng, dtype, ndim, count, mode):
    x = scattered(rng, large_shape(rng, ndim), dtype)
    x += 1
    if mode == "c":
        x = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1)
    channels, grad = x.shape[1], scattered(rng, x.shape, dtype)
    weight, bias = parameters(rng, (channels,), dtype)
    divisors = [n for n in (1, 2, 4, channels) if channels % n == 0]
    groups = int(rng.choice(divisors)) if mode == "g" else normalization.BY_BATCH
    running = tuple(rng.random((2, channels)).astype(dtype)) if mode == "e" else None

    arguments = (x, weight, bias, groups, 0.1, running)
    _, *moments = assert_matches_numpy(normalization.channel_norm, count, *arguments, ulps=64)
    arguments = (grad, x, weight, *moments, groups, 0.1, mode == "e")
    assert_matches_numpy(normalization.channel_norm_backward, count, *arguments, ulps=256, terms=1)


def test_a_large_offset_does_not_cost_the_variance_its_accuracy():
    x = np.random.default_rng(0).standard_normal((4, 3, 20_000)).astype(np.float32) + 10_000

    by_layer = normalization.layer_norm(x, None, None, 1, 0, True)[2]
    by_batch = normalization.channel_norm(x, None, None, normalization.BY_BATCH, 0)[2]

    np.testing.assert_allclose(by_layer, x.var(2, np.float64).ravel(), rtol=1e-4)
    np.testing.assert_allclose(by_batch, x.var((0, 2), np.float64), rtol=1e-4)


def test_a_short_weight_is_refused_before_a_kernel_reads_past_it():
    x, weight = np.zeros((300, 300)), np.ones(299)
    with pytest.raises(ValueError, match="reshape"):
        normalization.layer_norm(x, weight, None, 1, 1e-5, True)
    with pytest.raises(ValueError, match="reshape"):
        normalization.channel_norm(x, weight, None, normalization.BY_BATCH, 1e-5)
