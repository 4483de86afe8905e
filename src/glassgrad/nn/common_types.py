"""Type aliases for the arguments that layers share."""

from collections.abc import Sequence
from typing import TypeAlias

from glassgrad._core.dtypes import dtype

__all__: list[str] = []

DTypeLike: TypeAlias = dtype | None
# One value for every spatial dimension, or one for each.
Sizes: TypeAlias = int | Sequence[int]
Ratios: TypeAlias = float | Sequence[float]

# Third-party layers annotate with these.
_size_any_t: TypeAlias = int | tuple[int, ...]
_size_1_t: TypeAlias = int | tuple[int]
_size_2_t: TypeAlias = int | tuple[int, int]
_size_3_t: TypeAlias = int | tuple[int, int, int]
_size_4_t: TypeAlias = int | tuple[int, int, int, int]
_size_6_t: TypeAlias = int | tuple[int, int, int, int, int, int]
_ratio_any_t: TypeAlias = float | tuple[float, ...]
_ratio_2_t: TypeAlias = float | tuple[float, float]
_ratio_3_t: TypeAlias = float | tuple[float, float, float]
