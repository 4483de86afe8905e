"""Matrix products."""

from glassgrad._core.types import Array


def matmul(a: Array, b: Array, bias: Array | None = None) -> Array:
    """`a @ b + bias` for two matrices, or two equal batches of them."""
    return a @ b if bias is None else a @ b + bias
