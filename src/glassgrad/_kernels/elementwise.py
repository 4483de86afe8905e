"""Compiled elementwise kernels."""

from typing import Any

from glassgrad._core.types import Array

THRESHOLD = 32_769


def try_compiled(name: str, *operands: Any, out: Array | None = None) -> Array | None:
    """Run the compiled kernel `name`, or return None where none applies."""
    return None
