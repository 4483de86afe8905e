"""A small job for each library in `training/`. `make libraries` runs the rest."""

from pathlib import Path

import pytest
from support.comparisons import Comparison

JOBS = """
    lightning.resume torchmetrics.collection skorch.resume pyro.discrete_guide pyro.spline
    gpytorch.kiss geometric.gcn_csr geometric.indexed opacus.no_rule snntorch.leaky baselines.ppo
""".split()
COMPARISON = Comparison(Path(__file__).with_name("training_program.py"), *JOBS)


@pytest.mark.parametrize("job", JOBS)
def test_the_job_matches(job):
    COMPARISON.check(job, rtol=1e-3, atol=1e-4)
