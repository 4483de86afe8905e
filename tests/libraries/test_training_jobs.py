"""Every job in `parity/training/` gives PyTorch's results."""

import pytest
from support.comparisons import Comparison
from support.programs import ROOT

LIBRARIES = "lightning torchmetrics skorch pyro gpytorch geometric opacus snntorch baselines"
COMPARISON = Comparison(ROOT / "tests" / "parity" / "training_program.py", *LIBRARIES.split())


@pytest.mark.parametrize("library", LIBRARIES.split())
def test_the_jobs_match(library):
    COMPARISON.check(library, rtol=1e-3, atol=1e-4)
