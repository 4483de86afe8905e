import numpy as np
import pytest
from support.guarded import assert_paths_agree, compiled, needs_compiler, random_array

from glassgrad._kernels import attention, recurrent

pytestmark = [needs_compiler, pytest.mark.parametrize("dtype", [np.float32, np.float64])]


def random_heads(rng, dtype):
    leading = rng.integers(1, 4, 2)
    queries, keys = rng.choice([6, 31, 32, 33, 70]), rng.choice([1, 3, 32, 45, 300])
    features, width = rng.choice([1, 5, 32, 40, 70], 2)
    sizes = [(queries, features), (keys, features), (keys, width), (queries, width)]
    return [random_array(rng, (*leading, *size), dtype) for size in sizes]


def test_attention_and_its_gradients_match_numpy(dtype):
    rng = np.random.default_rng(0)
    for case in range(80):
        query, key, value, grad = random_heads(rng, dtype)
        mask = None
        if case % 3 == 0:
            whole = (*query.shape[:3], key.shape[2])
            mask = random_array(rng, np.where(rng.integers(2, size=4), whole, 1), dtype).copy()
            mask[mask < -0.5] = -np.inf
        arguments = (query, key, value, mask, case % 2 == 0, 0.5 / query.shape[3])
        assert_paths_agree(rng, attention.forward, *arguments)
        assert_paths_agree(rng, attention.backward, grad, *arguments)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_query_spoils_its_own_output_only(dtype, bad):
    rng = np.random.default_rng(1)
    query, key, value = (random_array(rng, (1, 1, 40, 8), dtype, "dense") for _ in range(3))
    query[0, 0, 35, 2] = bad
    output = assert_paths_agree(rng, attention.forward, query, key, value, None, True, 1.0)
    assert np.flatnonzero(np.isnan(output[0, 0]).any(1)).tolist() == [35]


def test_attention_to_no_keys_is_zero(dtype):
    query, key = np.ones((1, 2, 8, 4), dtype), np.ones((1, 2, 0, 4), dtype)
    with compiled(2):
        output = attention.forward(query, key, key, None, False, 1.0)
    np.testing.assert_array_equal(output, np.zeros_like(query), strict=True)


def test_lstm_steps_and_their_gradients_match_numpy(dtype):
    rng = np.random.default_rng(2)
    for case in range(60):
        steps, batch, size = rng.integers(1, 5), rng.choice([1, 3, 17]), rng.choice([1, 7, 32, 75])
        sums = random_array(rng, (steps, batch, 4 * size), dtype).copy()
        if case % 10 == 0:
            sums.flat[rng.integers(sums.size, size=3)] = [np.nan, np.inf, -1e30]
        hidden, cell, *last = (random_array(rng, (batch, size), dtype) for _ in range(4))
        weight = random_array(rng, (4 * size, size), dtype) / dtype(size)
        _, cells, gates = assert_paths_agree(rng, recurrent.lstm_steps, sums, hidden, cell, weight)

        grads = (random_array(rng, cells.shape, dtype), *last)
        assert_paths_agree(rng, recurrent.lstm_steps_backward, grads, gates, cells, cell, weight)
