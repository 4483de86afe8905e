"""Causal masks for `scaled_dot_product_attention`, where queries and keys differ in number."""

from __future__ import annotations

import enum
from typing import Any, Self

from glassgrad import _api as gg
from glassgrad._core.errors import warn_at_user
from glassgrad._core.tensor import Tensor

__all__ = ["CausalBias", "CausalVariant", "causal_lower_right", "causal_upper_left"]


class CausalVariant(enum.IntEnum):
    """The corner that the mask's diagonal starts from."""

    UPPER_LEFT = 1
    LOWER_RIGHT = 2


class CausalBias(Tensor):
    """A boolean mask that is True where a query may attend."""

    def __new__(cls, variant: CausalVariant, seq_len_q: int, seq_len_kv: int) -> Self:
        offset = (
            seq_len_kv - seq_len_q if CausalVariant(variant) is CausalVariant.LOWER_RIGHT else 0
        )
        if offset < 0:
            warn_at_user(
                "Lower right causal bias leaves some queries no key when seq_len_q > seq_len_kv",
                UserWarning,
            )
        return cls._make_subclass(cls, gg.ones(seq_len_q, seq_len_kv, dtype=gg.bool).tril(offset))

    def __init__(self, variant: CausalVariant, seq_len_q: int, seq_len_kv: int) -> None:
        self.variant, self.seq_len_q, self.seq_len_kv = variant, seq_len_q, seq_len_kv

    def _materialize(self, device: Any = None) -> Tensor:
        return self.detach().to(device or self.device)


def causal_upper_left(*size: int) -> CausalBias:
    """The mask for (queries, keys) in which the first query sees only the first key."""
    return CausalBias(CausalVariant.UPPER_LEFT, *size)


def causal_lower_right(*size: int) -> CausalBias:
    """The mask for (queries, keys) in which the last query sees every key."""
    return CausalBias(CausalVariant.LOWER_RIGHT, *size)
