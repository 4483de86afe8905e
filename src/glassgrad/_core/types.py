"""Type aliases that all layers share."""

from collections.abc import Sequence
from typing import Any, TypeAlias

# NumPy or CuPy arrays. NumPy's stubs describe neither the second nor most results of the first.
Array: TypeAlias = Any
# In the op table, these mark tensors that are neither promoted nor differentiated.
Index: TypeAlias = Any
Mask: TypeAlias = Any

Backend: TypeAlias = Any
Number: TypeAlias = bool | int | float | complex
Shape: TypeAlias = tuple[int, ...]
Sizes: TypeAlias = int | Sequence[int]
Dims: TypeAlias = int | Sequence[int] | None
