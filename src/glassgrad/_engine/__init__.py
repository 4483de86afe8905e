"""The backward pass."""

from glassgrad._engine import methods  # noqa: F401  (binds Tensor.backward and the hook methods)
from glassgrad._engine.entry import GradientEdge, backward, grad, queue_callback

__all__ = ["GradientEdge", "backward", "grad", "queue_callback"]
