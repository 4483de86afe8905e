"""Layers, losses and the `Module` that holds them."""

import typing as _typing

from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad.nn import functional as functional
from glassgrad.nn import init as init
from glassgrad.nn import modules as modules
from glassgrad.nn import parameter as parameter
from glassgrad.nn import utils as utils
from glassgrad.nn.modules import *  # noqa: F403
from glassgrad.nn.parameter import Buffer as Buffer
from glassgrad.nn.parameter import Parameter as Parameter
from glassgrad.nn.parameter import UninitializedBuffer as UninitializedBuffer
from glassgrad.nn.parameter import UninitializedParameter as UninitializedParameter

if _typing.TYPE_CHECKING:
    from glassgrad.compat import attention as attention
    from glassgrad.nn import parallel as parallel
    from glassgrad.nn.parallel import DataParallel as DataParallel
else:
    # Type checkers cannot follow a computed `__all__`, and would take it for a short one.
    __all__ = ["Buffer", "Parameter", "UninitializedBuffer", "UninitializedParameter"]
    __all__ += ["functional", "init", "modules", "parameter", "utils", *modules.__all__]
    # `parallel` brings in `distributed`, which few programs need.
    __getattr__ = _lazy_attributes(__name__, {"DataParallel": "nn.parallel"})
