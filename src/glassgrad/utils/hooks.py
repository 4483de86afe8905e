"""The handle that registering a hook returns."""

from glassgrad._graph.hooks import RemovableHandle

__all__ = ["RemovableHandle"]
