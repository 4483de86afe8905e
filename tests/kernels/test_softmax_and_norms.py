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
    scattered,
    thread_counts,
)

from glassgrad._kernels import normalization

flags = st.booleans()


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
