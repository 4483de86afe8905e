"""Distances and similarities between vectors."""

from glassgrad._core.dtypes import promote_types
from glassgrad._core.grad_mode import no_grad
from glassgrad._core.tensor import Tensor
from glassgrad._ops.composites.creation import triu_indices
from glassgrad._ops.composites.shapes import broadcast_tensors
from glassgrad._ops.declare import public


@public()
def pairwise_distance(
    x1: Tensor, x2: Tensor, p: float = 2.0, eps: float = 1e-6, keepdim: bool = False
) -> Tensor:
    """The p-norm of `x1 - x2 + eps` along the last dimension."""
    return (x1 - x2 + eps).norm(p, -1, keepdim)


@public()
def cosine_similarity(x1: Tensor, x2: Tensor, dim: int = 1, eps: float = 1e-8) -> Tensor:
    """The cosine of the angle between vectors along `dim`. A norm counts as at least `eps`."""
    if eps < 0:
        raise RuntimeError(f"eps must be non-negative, got: {eps}")
    if not (x1.dtype.is_floating_point or x2.dtype.is_floating_point):
        raise RuntimeError(
            f"expected common dtype to be floating point, got {x1.dtype} and {x2.dtype}"
        )
    x1, x2 = broadcast_tensors(x1, x2)
    dtype = promote_types(x1.dtype, x2.dtype)
    return (_direction(x1.to(dtype), dim, eps) * _direction(x2.to(dtype), dim, eps)).sum(dim)


def _direction(vectors: Tensor, dim: int, eps: float) -> Tensor:
    length = vectors.norm(2, dim, True).clone()
    # The floor changes the value only, so a tiny vector still has the gradient of its norm.
    with no_grad():
        length.clamp_(min=eps)
    return vectors / length


@public()
def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The p-norm distance between each pair of rows, in the order (0, 1), (0, 2), ..., (1, 2)."""
    if input.ndim != 2:
        raise RuntimeError(f"pdist only supports 2D tensors, got: {input.ndim}D")
    if p < 0:
        raise RuntimeError(f"pdist only supports non-negative p values, got {p}")
    first, second = triu_indices(len(input), len(input), 1, device=input.device)
    return (input[first] - input[second]).norm(p, 1)
