"""The suites of writes, views and ownership, with every tensor made on the device."""

import functools

import numpy as np
import pytest
from autograd.test_lifetimes import *  # noqa: F403
from autograd.test_ownership import *  # noqa: F403
from autograd.test_random_programs import Program
from autograd.test_stale_graphs import *  # noqa: F403
from autograd.test_writes import *  # noqa: F403
from autograd.test_writes import fill_in_place
from hypothesis import settings
from hypothesis.stateful import run_state_machine_as_test

import glassgrad as gg


@pytest.fixture(autouse=True)
def new_tensors_are_on_the_device(cupy, monkeypatch):
    for name in ("tensor", "zeros", "ones", "full", "empty", "arange", "eye", "rand", "randn"):
        monkeypatch.setattr(gg, name, functools.partial(getattr(gg, name), device="cuda"))
    monkeypatch.setattr(gg.nn, "Linear", functools.partial(gg.nn.Linear, device="cuda"))


def test_prefix_recurrence_takes_linear_memory():
    def held_by_the_graph(length):
        weights = gg.full((length,), 0.5 / length, dtype=gg.float64, requires_grad=True)
        before = gg.cuda.memory_allocated()
        states = fill_in_place(weights)
        return gg.cuda.memory_allocated() - before - states.nbytes

    assert 0 < held_by_the_graph(400) < 4.5 * held_by_the_graph(100)


def test_random_programs_agree_with_the_oracle():
    assert gg.tensor(np.ones(1)).is_cuda
    examples = Program.TestCase.settings.max_examples // 2
    fewer = settings(Program.TestCase.settings, max_examples=examples)
    run_state_machine_as_test(Program, settings=fewer)
