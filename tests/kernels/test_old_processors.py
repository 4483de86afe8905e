"""What a processor has no instructions for is left to NumPy."""

import numpy as np

from glassgrad._kernels.builder import tracing
from glassgrad._kernels.kernel import Map


def test_no_kernel_rounds_to_float16_without_the_instructions(monkeypatch):
    monkeypatch.setattr(tracing, "HAS_FLOAT16", False)
    rounded = Map("rounded", lambda x: x.astype(np.float16).astype(np.float32))

    assert rounded.on_arrays(np.ones(40, np.float32)) is None
