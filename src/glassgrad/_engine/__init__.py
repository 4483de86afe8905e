"""The backward pass."""

from glassgrad._engine.entry import GradientEdge, backward, grad, queue_callback

__all__ = ["GradientEdge", "backward", "grad", "queue_callback"]
