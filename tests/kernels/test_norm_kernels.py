"""The kernels of the norms, against the bodies of their ops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.guarded import needs_compiler
from support.layouts import any_shape, dtypes, examples, generators, scattered, thread_counts
from support.op_kernels import assert_matches_body

from glassgrad._graph.op import OPS
from glassgrad._kernels.normalization import BY_BATCH

pytestmark = needs_compiler
flags = st.booleans()


def parameters(rng, shape, dtype):
    present = rng.random() < 0.7
    return [scattered(rng, shape, dtype) if present else None for _ in range(2)]


@examples
@given(generators, dtypes, st.integers(1, 2), thread_counts, flags, flags)
def test_layer_and_rms_norm_and_their_gradients(rng, dtype, dims, count, centered, specials):
    x = scattered(rng, any_shape(rng, 3), dtype, specials)
    grad, shape = scattered(rng, x.shape, dtype), x.shape[-dims:]
    weight, bias = parameters(rng, shape, dtype)
    name, given = ("normalize_layer", (weight, bias)) if centered else ("normalize_rms", (weight,))

    _, *moments = assert_matches_body(name, count, x, *given, shape, 0.1, terms=1)
    arguments = (grad, x, weight, *moments, shape, 0.1, centered)
    assert_matches_body("layer_norm_backward", count, *arguments, ulps=256, terms=1)


@pytest.mark.parametrize("mode", ["batch", "groups", "running"])
@examples
@given(generators, dtypes, st.integers(2, 5), thread_counts, flags, flags)
def test_batch_and_group_norm_and_their_gradients(mode, rng, dtype, ndim, count, last, specials):
    x = scattered(rng, any_shape(rng, ndim), dtype, specials)
    x += 1
    x = np.moveaxis(np.moveaxis(x, 1, -1).copy(), -1, 1) if last else x
    channels, grad = x.shape[1], scattered(rng, x.shape, dtype)
    weight, bias = parameters(rng, (channels,), dtype)
    divisors = [n for n in (1, 2, 4, channels) if channels % n == 0]
    groups = int(rng.choice(divisors)) if mode == "groups" else BY_BATCH
    moments = tuple(rng.random((2, channels)).astype(dtype))
    name = "normalize_by_running" if mode == "running" else f"normalize_{mode}"
    extra = {"batch": (), "groups": (groups,), "running": moments}[mode]

    found = assert_matches_body(name, count, x, weight, bias, *extra, 0.1, ulps=64, terms=1)
    moments = moments if mode == "running" else found[1:]
    arguments = (grad, x, weight, *moments, groups, 0.1, mode == "running")
    assert_matches_body("channel_norm_backward", count, *arguments, ulps=256, terms=1)


def test_a_large_offset_does_not_cost_the_variance_its_accuracy():
    x = np.random.default_rng(0).standard_normal((4, 3, 20_000)).astype(np.float32) + 10_000
    columns = x.reshape(-1, 3)

    by_layer = OPS["normalize_layer"].kernel.on_arrays(x, None, None, (20_000,), 0.0)[2]
    by_batch = OPS["normalize_batch"].kernel.on_arrays(x, None, None, 0.0)[2]
    by_column = OPS["normalize_batch"].kernel.on_arrays(columns, None, None, 0.0)[2]

    np.testing.assert_allclose(by_layer, x.var(2, np.float64).ravel(), rtol=1e-4)
    np.testing.assert_allclose(by_batch, x.var((0, 2), np.float64), rtol=1e-4)
    np.testing.assert_allclose(by_column, columns.var(0, np.float64), rtol=1e-4)


@pytest.mark.parametrize("shape", [(300, 300), (0, 299)])
def test_a_short_weight_and_an_empty_input_are_declined(shape):
    x, weight = np.zeros(shape), np.ones(299)

    assert OPS["normalize_layer"].kernel.on_arrays(x, weight, None, shape[1:], 1e-5) is None
    assert OPS["normalize_batch"].kernel.on_arrays(x, weight, None, 1e-5) is None
