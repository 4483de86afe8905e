"""Distances and similarities between vectors."""

import math

from glassgrad._core.capacity import check_room
from glassgrad._core.dtypes import bool_, promote_types
from glassgrad._core.errors import broadcast_shape
from glassgrad._core.layout import wrap_dims
from glassgrad._core.tensor import Tensor
from glassgrad._dispatch.arguments import as_number
from glassgrad._dispatch.exports import public
from glassgrad._functions.creation.ranges import eye, triu_indices
from glassgrad._functions.linalg.norms import vector_norm
from glassgrad._functions.shapes.combining import broadcast_tensors
from glassgrad._table.generated import sums
from glassgrad._table.generated.joins import cat
from glassgrad._table.generated.magnitudes import root_of_powers
from glassgrad._table.generated.reductions import norm_over

# The differences that `pdist` and `cdist` hold at once, outside grad mode.
_BLOCK_ELEMENTS = 1 << 22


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
    if x1._sizes == x2._sizes and x1.dtype is x2.dtype and x1.dtype.is_floating_point:
        return _cosines(x1, x2, dim, eps)
    if not (x1.dtype.is_floating_point or x2.dtype.is_floating_point):
        raise RuntimeError(
            f"expected common dtype to be floating point, got {x1.dtype} and {x2.dtype}"
        )
    x1, x2 = broadcast_tensors(x1, x2)
    dtype = promote_types(x1.dtype, x2.dtype)
    return _cosines(x1.to(dtype), x2.to(dtype), dim, eps)


def _cosines(x1: Tensor, x2: Tensor, dim: int, eps: float) -> Tensor:
    dims = wrap_dims(dim, x1.ndim)
    first = x1 / norm_over(x1, 2.0, dims, True).clamp_min(eps)
    second = x2 / norm_over(x2, 2.0, dims, True).clamp_min(eps)
    return sums.sum(first * second, dims, False)


@public()
def pdist(input: Tensor, p: float = 2.0) -> Tensor:
    """The p-norm distance between each pair of rows, in the order (0, 1), (0, 2), ..., (1, 2)."""
    if input.ndim != 2:
        raise RuntimeError(f"pdist only supports 2D tensors, got: {input.ndim}D")
    if p < 0:
        raise RuntimeError(f"pdist only supports non-negative p values, got {p}")
    first, second = triu_indices(len(input), len(input), 1, device=input.device)
    pairs = max(_BLOCK_ELEMENTS // max(input.size(1), 1), 1)
    blocks = zip(first.split(pairs), second.split(pairs))
    distances = [(input[left] - input[right]).norm(p, 1) for left, right in blocks]
    return cat(distances) if len(distances) > 1 else distances[0]


@public(method=True)
def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    """Return the `p`-norm of `input - other`."""
    return vector_norm(input - other, p)


@public
def cdist(
    x1: Tensor,
    x2: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
) -> Tensor:
    """Return the `p`-norm distance from each row of `x1` to each row of `x2`.

    Euclidean distances come from a matrix product, which is faster and less exact, if either has
    more than 25 rows. "use_mm_for_euclid_dist" or "donot_use_mm_for_euclid_dist" forces the choice.
    """
    p = as_number(p)
    if x1.ndim < 2 or x2.ndim < 2:
        raise RuntimeError(
            f"cdist only supports at least 2D tensors, got {x1.ndim}D and {x2.ndim}D"
        )
    if x1.shape[-1] != x2.shape[-1]:
        raise RuntimeError(
            f"X1 and X2 must have the same number of columns. X1: {x1.shape[-1]} X2: {x2.shape[-1]}"
        )
    if p < 0:
        raise RuntimeError(f"cdist only supports non-negative p values, got {p}")
    by_product = {
        "use_mm_for_euclid_dist_if_necessary": max(x1.shape[-2], x2.shape[-2]) > 25,
        "use_mm_for_euclid_dist": True,
        "donot_use_mm_for_euclid_dist": False,
    }
    if compute_mode not in by_product:
        raise ValueError(f"{compute_mode} is not a valid value for compute_mode")
    if p == 2 and by_product[compute_mode]:
        squared = (x1 * x1).sum(-1, True) + (x2 * x2).sum(-1).unsqueeze(-2) - 2 * (x1 @ x2.mT)
        if x1 is not x2:
            return root_of_powers(squared.clamp_min(0), 2)
        # A point's distance from itself is a constant, and not the tip of a cone.
        itself = eye(x1.shape[-2], dtype=bool_, device=x1.device)
        return root_of_powers(squared.clamp_min(0).masked_fill(itself, 1), 2).masked_fill(itself, 0)
    order = p if x1.shape[-1] else 1
    batch = broadcast_shape([x1.shape[:-2], x2.shape[:-2]])
    if x1.is_cpu:
        check_room((*batch, x1.shape[-2], x2.shape[-2]), x1.itemsize)
    per_row = math.prod((*batch, *x2.shape[-2:]))
    blocks = x1.split(max(_BLOCK_ELEMENTS // max(per_row, 1), 1), -2)
    return cat(
        [vector_norm(block.unsqueeze(-2) - x2.unsqueeze(-3), order, -1) for block in blocks], -2
    )
