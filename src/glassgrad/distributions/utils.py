"""Helpers for writing distributions."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from typing import Any, TypeVar

from glassgrad import _api as gg
from glassgrad._api import Tensor
from glassgrad._core.locks import cached_property

__all__ = [
    "broadcast_all",
    "clamp_probs",
    "lazy_property",
    "logits_to_probs",
    "probs_to_logits",
    "tril_matrix_to_vec",
    "vec_to_tril_matrix",
]

euler_constant = 0.5772156649015329

_Value = TypeVar("_Value")


class lazy_property(cached_property[_Value]):
    """A property computed on first use, then stored.

    It is computed in grad mode, so that a first use under `no_grad` does not cut the graph for
    every later one.
    """

    def __get__(self, instance: Any, owner: Any = None) -> _Value:  # type: ignore[override]
        value: _Value
        if gg.is_grad_enabled():
            value = super().__get__(instance, owner)
        else:
            with gg.enable_grad():
                value = super().__get__(instance, owner)
        return value


def broadcast_all(*values: Tensor | float) -> tuple[Tensor, ...]:
    """Broadcast tensors and numbers together. Numbers take the first tensor's dtype."""
    for value in values:
        if not isinstance(value, Tensor) or value._sizes != values[0]._sizes:  # type: ignore[union-attr]
            break
    else:
        return values  # type: ignore[return-value]
    like = next((value for value in values if isinstance(value, Tensor)), None)
    options: dict[str, Any] = {"dtype": gg.get_default_dtype()}
    if like is not None:
        options = {"dtype": like.dtype, "device": like.device}
    for value in values:
        if not isinstance(value, (Tensor, numbers.Number)):
            raise ValueError(
                "Input arguments must all be instances of Number or torch.Tensor, "
                f"but got {type(value).__name__}"
            )
    tensors = [x if isinstance(x, Tensor) else gg.tensor(x, **options) for x in values]
    if all(x.shape == tensors[0].shape for x in tensors):
        return tuple(tensors)
    return tuple(gg.broadcast_tensors(*tensors))


def _standard_normal(shape: Sequence[int], dtype: gg.dtype, device: gg.device) -> Tensor:
    return gg.randn(shape, dtype=dtype, device=device)


def _sum_rightmost(value: Tensor, dim: int) -> Tensor:
    return value.sum(tuple(range(-dim, 0))) if dim else value


def _softplus(x: Tensor) -> Tensor:
    return gg.logaddexp(x, x.new_zeros(()))


def clamp_probs(probs: Tensor) -> Tensor:
    """Keep probabilities one rounding step away from 0 and 1."""
    eps = gg.finfo(probs.dtype).eps
    return probs.clamp(eps, 1 - eps)


def logits_to_probs(logits: Tensor, is_binary: bool = False) -> Tensor:
    """Turn log-odds (if `is_binary`), or the last dimension's log-weights, into probabilities."""
    return logits.sigmoid() if is_binary else logits.softmax(-1)


def probs_to_logits(probs: Tensor, is_binary: bool = False) -> Tensor:
    """Turn probabilities into finite log-odds (if `is_binary`) or log-probabilities."""
    probs = clamp_probs(probs)
    return probs.log() - (-probs).log1p() if is_binary else probs.log()


def tril_matrix_to_vec(mat: Tensor, diag: int = 0) -> Tensor:
    """List the entries on and below the diagonal `diag`, row by row."""
    size = mat.shape[-1]
    if not -size <= diag < size:
        raise ValueError(f"diag ({diag}) provided is outside [{-size}, {size - 1}].")
    rows, columns = gg.tril_indices(size, size, diag, device=mat.device)
    return mat[..., rows, columns]


def vec_to_tril_matrix(vec: Tensor, diag: int = 0) -> Tensor:
    """Undo `tril_matrix_to_vec`, with zeros for the other entries."""
    # Leaving out the corner beyond the last column, the entries form a triangle.
    count = vec.shape[-1] + (diag * (diag + 1) if diag > 0 else 0)
    side = math.isqrt(2 * count)
    if side * (side + 1) != 2 * count:
        raise ValueError(
            f"The size of last dimension is {vec.shape[-1]} which cannot be expressed as the "
            "lower triangular part of a square D x D matrix."
        )
    size = side - diag
    rows, columns = gg.tril_indices(size, size, diag, device=vec.device)
    mat = vec.new_zeros(*vec.shape[:-1], size, size)
    mat[..., rows, columns] = vec
    return mat
