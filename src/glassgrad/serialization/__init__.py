"""Saving and loading in PyTorch's `.pt` format."""

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad._namespace import publish as _publish
from glassgrad._tensor.memory import TypedStorage as TypedStorage
from glassgrad._tensor.pickling import rebuild_tensor
from glassgrad.serialization._allowed import (
    add_safe_globals,
    clear_safe_globals,
    get_safe_globals,
    safe_globals,
)
from glassgrad.serialization._load import load
from glassgrad.serialization._rebuild import _get_layout as _get_layout
from glassgrad.serialization._save import save

__all__ = [
    "add_safe_globals",
    "clear_safe_globals",
    "get_safe_globals",
    "load",
    "rebuild_sparse_tensor",
    "rebuild_tensor",
    "safe_globals",
    "save",
]


_publish(globals())

__getattr__ = _lazy_attributes(__name__, {"rebuild_sparse_tensor": "sparse._conversion"})
