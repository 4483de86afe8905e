"""The handle that registering a hook returns."""

from glassgrad._graph.hooks import RemovableHandle
from glassgrad._namespace import publish as _publish

__all__ = ["RemovableHandle"]


_publish(globals())
