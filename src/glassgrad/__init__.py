"""A PyTorch-compatible autograd engine that shows its work."""

from glassgrad import _engine, _ops  # noqa: F401  (`_engine` binds `Tensor.backward`)
from glassgrad._core.errors import (
    GradientWarning,
    NanGradientWarning,
    OverwrittenValueWarning,
    StaleGraphWarning,
    UntrainedParameterWarning,
)
from glassgrad._namespace import lazy_attributes as _lazy_attributes
from glassgrad._ops import *  # noqa: F403
from glassgrad._ops import _table  # noqa: F401
from glassgrad._version import VERSION as _VERSION

__version__ = _VERSION
__all__ = [
    "GradientWarning",
    "NanGradientWarning",
    "OverwrittenValueWarning",
    "StaleGraphWarning",
    "UntrainedParameterWarning",
]
__all__ += _ops.__all__

__getattr__ = _lazy_attributes(__name__, {"load": "serialization", "save": "serialization"})
