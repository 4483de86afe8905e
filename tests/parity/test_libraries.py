"""Libraries written for PyTorch give the same results under `glassgrad run`."""

import json
from pathlib import Path

import numpy as np
import pytest
from support.programs import python, run_quietly

PROGRAM = Path(__file__).with_name("libraries_program.py")
LIBRARIES = (
    "einops higher lion_pytorch opt_einsum rotary_embedding_torch safetensors torchdiffeq "
    "torchsde torchviz"
).split()


@pytest.fixture(scope="module")
def ours():
    results = json.loads(run_quietly(PROGRAM))
    assert results["torch"] == "glassgrad"
    return results


@pytest.fixture(scope="module")
def theirs():
    results = json.loads(python(PROGRAM, check=True).stdout)
    assert results["torch"] == "torch"
    return results


@pytest.mark.parametrize("library", LIBRARIES)
def test_results_match(library, ours, theirs):
    for results in (ours[library], theirs[library]):
        assert isinstance(results, list), results

    for mine, other in zip(ours[library], theirs[library], strict=True):
        if isinstance(other, dict):
            np.testing.assert_allclose(mine["values"], other["values"], 1e-4, 1e-5, strict=True)
        else:
            assert mine == other


def test_summary_writer_writes_events_through_tensorboardx(ours):
    assert ours["tensorboardX"] == [True, True]
