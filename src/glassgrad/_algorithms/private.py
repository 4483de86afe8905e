"""Functions that are private in PyTorch, and that libraries call."""

from typing import Any

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad._namespace import find


def _sample_dirichlet(input: Tensor) -> Tensor:
    draw: Tensor = find("distributions", "Dirichlet")(input, validate_args=False).sample()
    return draw


def _shape_as_tensor(input: Tensor) -> Tensor:
    return gg.tensor(input.shape, dtype=gg.int64)


def _softmax_backward_data(
    grad_output: Tensor, output: Tensor, dim: int, input_dtype: Any
) -> Tensor:
    weighted = grad_output * output
    return (weighted - output * weighted.sum(dim, keepdim=True)).to(input_dtype)


def _log_softmax_backward_data(
    grad_output: Tensor, output: Tensor, dim: int, input_dtype: Any
) -> Tensor:
    return (grad_output - output.exp() * grad_output.sum(dim, keepdim=True)).to(input_dtype)
