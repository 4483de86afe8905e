"""Functions that are private in PyTorch, and that vision libraries call."""

import glassgrad
from glassgrad._core.tensor import Tensor


def _sample_dirichlet(input: Tensor) -> Tensor:
    draw: Tensor = glassgrad.distributions.Dirichlet(input, validate_args=False).sample()
    return draw


def _shape_as_tensor(input: Tensor) -> Tensor:
    return glassgrad.tensor(input.shape, dtype=glassgrad.int64)
