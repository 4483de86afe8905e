"""Functions that are private in PyTorch, and that vision libraries call."""

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._namespace import find


def _sample_dirichlet(input: Tensor) -> Tensor:
    draw: Tensor = find("distributions", "Dirichlet")(input, validate_args=False).sample()
    return draw


def _shape_as_tensor(input: Tensor) -> Tensor:
    return gg.tensor(input.shape, dtype=gg.int64)
