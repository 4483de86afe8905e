"""Data loading (`utils.data`) and activation checkpointing (`utils.checkpoint`)."""

from glassgrad._namespace import lazy_attributes as _lazy_attributes

__getattr__ = _lazy_attributes(__name__)
