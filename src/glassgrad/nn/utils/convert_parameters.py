"""Parameters as one flat vector."""

from __future__ import annotations

from collections.abc import Iterable

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor

__all__ = ["parameters_to_vector", "vector_to_parameters"]


def parameters_to_vector(parameters: Iterable[Tensor]) -> Tensor:
    """The parameters, flattened and joined. Gradients flow back to them."""
    return gg.cat([parameter.reshape(-1) for parameter in parameters])


def vector_to_parameters(vec: Tensor, parameters: Iterable[Tensor]) -> None:
    """Point each parameter at its stretch of `vec`."""
    if not isinstance(vec, Tensor):
        raise TypeError(f"expected torch.Tensor, but got: {type(vec).__name__}")
    start = 0
    for parameter in parameters:
        parameter.data = vec.detach().narrow(0, start, parameter.numel()).view(parameter.shape)
        start += parameter.numel()
