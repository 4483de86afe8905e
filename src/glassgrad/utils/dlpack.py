"""Sharing memory with other array libraries through DLPack capsules."""

from glassgrad._ops.composites.dlpack import from_dlpack, to_dlpack

__all__ = ["from_dlpack", "to_dlpack"]
