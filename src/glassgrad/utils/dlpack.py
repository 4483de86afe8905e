"""Sharing memory with other array libraries through DLPack capsules."""

from glassgrad._namespace import publish as _publish
from glassgrad._tensor.dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]


_publish(globals())
