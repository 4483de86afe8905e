"""Well-known kinds of program print PyTorch's numbers, and get no warning."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.programs import python, run_quietly

PROGRAM = Path(__file__).with_name("classics_program.py")
NAMES = (
    "regression time_sequence_prediction recurrent_language_models transformer_language_model "
    "mnist vae reinforce dcgan nanogpt makemore makemore_by_hand maml burgers"
).split()


@pytest.fixture(scope="module")
def both():
    ours, theirs = json.loads(run_quietly(PROGRAM)), json.loads(python(PROGRAM, check=True).stdout)
    assert (ours.pop("torch"), theirs.pop("torch")) == ("glassgrad", "torch")
    assert list(ours) == NAMES
    return ours, theirs


@pytest.mark.parametrize("name", NAMES)
def test_the_numbers_match(name, both):
    ours, theirs = (results[name] for results in both)
    for numbers in (ours, theirs):
        assert isinstance(numbers, list), numbers

    np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-5, strict=True)
