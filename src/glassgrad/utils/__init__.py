"""Data loading (`utils.data`) and activation checkpointing (`utils.checkpoint`)."""

import typing as _typing

from glassgrad._namespace import lazy_attributes as _lazy_attributes

__all__ = ["checkpoint", "data", "dlpack"]

if _typing.TYPE_CHECKING:
    from glassgrad.compat import tensorboard as tensorboard
    from glassgrad.utils import checkpoint as checkpoint
    from glassgrad.utils import data as data
    from glassgrad.utils import dlpack as dlpack
else:
    __getattr__ = _lazy_attributes(__name__)
