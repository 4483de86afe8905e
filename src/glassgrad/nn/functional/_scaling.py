"""Normalisations that divide by a norm, with no statistics or parameters."""

from __future__ import annotations

from glassgrad import _api as gg
from glassgrad._core.tensor import Tensor
from glassgrad.nn.common_types import Sizes


def normalize(
    input: Tensor, p: float = 2.0, dim: Sizes = 1, eps: float = 1e-12, out: Tensor | None = None
) -> Tensor:
    """Divide vectors along `dim` by their p-norm, or by `eps` if that is larger."""
    return gg.div(input, input.norm(p, dim, True).clamp_min(eps), out=out)


def local_response_norm(
    input: Tensor, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Tensor:
    """Divide (N, C, ...) by (k + alpha · the mean square of `size` neighbouring channels)^beta."""
    if input.ndim < 3:
        raise ValueError(
            f"Expected 3D or higher dimensionality input (got {input.ndim} dimensions)"
        )
    if input.numel() == 0:
        return input
    around_channels = [0, 0] * (input.ndim - 2) + [size // 2, (size - 1) // 2]
    squares = gg.constant_pad_nd(input * input, around_channels).unfold(1, size, 1).sum(-1)
    # PyTorch averages integers in their own dtype.
    mean = squares / size if input.dtype.is_floating_point else squares // size
    return input / (k + alpha * mean) ** beta
