"""The collectives that autograd records."""

from glassgrad.distributed.nn import functional as functional
from glassgrad.distributed.nn.functional import *  # noqa: F403
from glassgrad.distributed.nn.functional import __all__ as __all__
