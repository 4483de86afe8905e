import numpy as np
import pytest
from support.guarded import needs_compiler, random_array, spoil
from support.layouts import assert_agree, on_numpy, on_threads

from glassgrad._core import layout
from glassgrad._core.devices import NUMPY
from glassgrad._table import cells, sequences

pytestmark = [
    needs_compiler,
    pytest.mark.parametrize("dtype", [np.float32, np.float64]),
]


def checked(rng, op, *args):
    """The results of an op's kernel, which have to be those of its body."""
    with on_threads(int(rng.integers(1, 5))):
        got = op.kernel.on_arrays(*args)
    with on_numpy():
        want = op.body(NUMPY, *args)
    for one, other in zip(*(r if isinstance(r, tuple) else (r,) for r in (got, want)), strict=True):
        assert (one is None) == (other is None)
        if one is not None:
            assert_agree(one, other, ulps=100, terms=1)
    return got


def random_heads(rng, dtype):
    leading = rng.integers(1, 4, 2)
    queries, keys = rng.choice([1, 2, 4, 5, 17, 32, 33, 70]), rng.choice([1, 3, 32, 45, 300])
    features, width = rng.choice([1, 5, 32, 40, 70], 2)
    sizes = [(queries, features), (keys, features), (keys, width), (queries, width)]
    return [random_array(rng, (*leading, *size), dtype) for size in sizes]


def test_attention_and_its_gradients_match_numpy(dtype):
    rng = np.random.default_rng(0)
    for case in range(80):
        query, key, value, grad = random_heads(rng, dtype)
        mask = None
        if case % 3 == 0:
            whole = np.where(rng.integers(2, size=4), (*query.shape[:3], key.shape[2]), 1)
            mask = random_array(rng, whole[rng.integers(4) :], dtype).copy()
            mask[mask < -0.5] = -np.inf
        arguments = (query, key, value, mask, case % 2 == 0, 0.5 / query.shape[3])
        checked(rng, sequences.attend, *arguments)
        checked(rng, sequences.attend_backward, grad, *arguments)


def test_attention_lies_in_memory_as_its_query_does(dtype):
    rng = np.random.default_rng(3)
    for _ in range(100):
        query = random_array(rng, rng.integers(1, 4, 4), dtype).transpose(rng.permutation(4))
        output = checked(rng, sequences.attend, query, query, query, None, False, 1.0)
        want = layout.strides_in_order(output.shape, sequences._features_last(query))
        steps = zip(output.shape, layout.element_strides(output), want)
        assert all(size == 1 or got == wanted for size, got, wanted in steps)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("queries", [3, 40])
def test_a_bad_query_spoils_its_own_output_only(dtype, bad, queries):
    rng = np.random.default_rng(1)
    query, key, value = (random_array(rng, (1, 1, n, 8), dtype, "dense") for n in (queries, 40, 40))
    query[0, 0, -2, 2], key[0, 0, 0, 2] = bad, 1
    output = checked(rng, sequences.attend, query, key, value, None, True, 1.0)
    assert np.flatnonzero(np.isnan(output[0, 0]).any(1)).tolist() == [queries - 2]


def test_attention_to_no_keys_is_zero(dtype):
    query, key = np.ones((1, 2, 8, 4), dtype), np.ones((1, 2, 0, 4), dtype)
    assert sequences.attend.kernel.on_arrays(query, key, key, None, False, 1.0) is None
    output = sequences.attend.body(NUMPY, query, key, key, None, False, 1.0)
    np.testing.assert_array_equal(output, np.zeros_like(query), strict=True)


def test_lstm_steps_and_their_gradients_match_numpy(dtype):
    rng = np.random.default_rng(2)
    for case in range(60):
        steps, batch, size = rng.integers(1, 7), rng.choice([1, 3, 17]), rng.choice([1, 7, 32, 75])
        sums = random_array(rng, (steps, batch, 4 * size), dtype)
        if case % 10 == 0:
            sums = sums.copy()
            sums.flat[rng.integers(sums.size, size=3)] = [np.nan, np.inf, -1e30]
        hidden, cell, *last = (random_array(rng, (batch, size), dtype) for _ in range(4))
        weight = random_array(rng, (4 * size, size), dtype) / dtype(size)
        hiddens, _, _, *saved = checked(rng, sequences.lstm_steps, sums, hidden, cell, weight)

        grads = (random_array(rng, hiddens.shape, dtype), *last)
        operands = (hidden, cell, weight, hiddens, *saved)
        checked(rng, sequences.lstm_backward, *grads, *operands, case % 3 > 0)


def test_steps_of_cells_and_their_gradients_match_numpy(dtype):
    rng = np.random.default_rng(4)
    for case in range(30):
        batch, size = rng.choice([1, 3, 70]), rng.choice([1, 7, 32, 75])
        state, grad, other = (random_array(rng, (batch, size), dtype) for _ in range(3))
        three, four = ([random_array(rng, (batch, n * size), dtype) for _ in "ab"] for n in (3, 4))
        if case % 5 == 0:
            three[0], four[0] = spoil(rng, three[0]), spoil(rng, four[0])
        checked(rng, cells.gru_step, *three, state)
        checked(rng, cells.gru_step_backward, grad, *three, state)
        checked(rng, cells.lstm_step, *four, state)
        grads = (grad if case % 3 else None, other if case % 3 != 1 else None)
        checked(rng, cells.lstm_step_backward, *four, state, *grads)
