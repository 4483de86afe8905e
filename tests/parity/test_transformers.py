"""A small job each for transformers, accelerate and peft. `make libraries` runs the rest."""

from pathlib import Path

import pytest
from support.comparisons import Comparison

JOBS = ["gpt2", "new_head", "accelerate", "lora"]
COMPARISON = Comparison(Path(__file__).with_name("transformers_program.py"), *JOBS)


@pytest.mark.parametrize("job", JOBS)
def test_results_match(job):
    COMPARISON.check(job, rtol=1e-3, atol=1e-4)
