"""A small job of each vision library gives PyTorch's results."""

from pathlib import Path

import pytest
from support.comparisons import Comparison

JOBS = "torchvision roi_align timm kornia captum torchinfo".split()
COMPARISON = Comparison(Path(__file__).with_name("vision_program.py"), *JOBS)


@pytest.mark.parametrize("job", JOBS)
def test_results_match(job):
    COMPARISON.check(job)
