"""Layers, losses and the `Module` that holds them."""

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad.nn import functional, init, modules, parameter, utils
from glassgrad.nn.modules import *  # noqa: F403
from glassgrad.nn.parameter import Buffer, Parameter, UninitializedBuffer, UninitializedParameter

__all__ = [
    "Buffer",
    "Parameter",
    "UninitializedBuffer",
    "UninitializedParameter",
    "functional",
    "init",
    "modules",
    "parameter",
    "utils",
]
__all__ += modules.__all__

# `parallel` brings in `distributed`, which few programs need.
__getattr__ = _lazy_attributes(__name__, {"DataParallel": "nn.parallel"})
