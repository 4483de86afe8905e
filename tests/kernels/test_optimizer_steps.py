import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.layouts import (
    assert_agree,
    examples,
    generators,
    on_numpy,
    on_threads,
    scattered,
    thread_counts,
)

from glassgrad._kernels import optimizers

SHAPES = [(), (0, 3), (5,), (211, 173), (17, 3, 2), (40_001,), (1,), (33, 64)]
flags = st.booleans()
decays = st.sampled_from([0.0, 0.1])


def tensors(rng, lists):
    """Parameters of mixed dtypes and layouts, each with `lists - 1` companions."""
    columns = []
    for shape in SHAPES:
        dtype = np.float32 if shape == (211, 173) else rng.choice(["f2", "f4", "f4", "f8"])
        model = scattered(rng, shape, dtype)
        columns.append([np.zeros_like(model) for _ in range(lists)])
        for array in columns[-1]:
            array[...] = rng.random(shape) + 0.1
    columns[-1][1] = np.asfortranarray(columns[-1][1])
    return [list(row) for row in zip(*columns)]


def assert_steps_agree(step, lists, count):
    expected = copy.deepcopy(lists)
    with on_threads(count):
        step(*lists)
    with on_numpy():
        step(*expected)
    for got, want in zip(lists, expected):
        assert_agree(tuple(got), tuple(want), ulps=8)


@examples
@given(generators, thread_counts, decays, flags, flags, flags)
def test_adam_matches_numpy(rng, count, decay, decoupled, maximize, amsgrad):
    steps = rng.integers(1, 9, len(SHAPES)).tolist()
    settings = {"lr": 0.1, "beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": decay}

    def step(params, grads, averages, squares, peaks):
        state = (averages, squares, peaks if amsgrad else None, steps)
        optimizers.adam_step(
            params, grads, *state, **settings, decoupled=decoupled, maximize=maximize
        )

    assert_steps_agree(step, tensors(rng, 5), count)


@examples
@given(generators, thread_counts, decays, flags, flags, flags)
def test_sgd_matches_numpy(rng, count, decay, nesterov, maximize, has_momentum):
    first = (rng.random(len(SHAPES)) < 0.5).tolist()
    settings = {"lr": 0.05, "momentum": 0.9, "dampening": 0.2, "weight_decay": decay}

    def step(params, grads, velocities):
        state = (velocities if has_momentum else None, first)
        optimizers.sgd_step(params, grads, *state, **settings, nesterov=nesterov, maximize=maximize)

    assert_steps_agree(step, tensors(rng, 3), count)


def test_averages_of_zero_gradients_end_at_zero_and_not_among_the_subnormals():
    param, grad, average, square = np.zeros((4, 40_000), np.float32)
    average[:] = square[:] = np.finfo(np.float32).tiny
    settings = {"lr": 0.1, "beta1": 0.9, "beta2": 0.9, "eps": 1e-8, "weight_decay": 0}

    state = ([average], [square], None, [9])
    optimizers.adam_step([param], [grad], *state, **settings, decoupled=True, maximize=False)

    assert (average.any(), square.any()) == (False, False)


@pytest.mark.parametrize("shared", [False, True])
def test_small_tensors_stepped_together_get_the_bits_of_separate_steps(shared):
    rng, steps = np.random.default_rng(0), [3, 3, 1, 3, 3, 3]
    shapes, dtypes = [(), (3, 5), (4,), (0, 2), (7,), (3, 5)], "fffdff"
    together = [[np.asarray(rng.random(s), d) for s, d in zip(shapes, dtypes)] for _ in range(5)]
    if shared:
        together[0][-1] = together[0][1]
    separate = copy.deepcopy(together)
    settings = {"lr": 0.1, "beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0.1}
    settings |= {"decoupled": False, "maximize": False}

    optimizers.adam_step(*together, steps, **settings)
    for *slot, step in zip(*separate, steps):
        optimizers.adam_step(*([array] for array in slot), [step], **settings)

    np.testing.assert_equal(together, separate)
