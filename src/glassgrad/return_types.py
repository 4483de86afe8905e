"""The classes of the named tuples that ops return, such as `return_types.max`."""

from glassgrad import linalg as _linalg  # noqa: F401  (it defines those of its own functions)
from glassgrad._functions.returns import result_classes as _result_classes

__all__ = sorted(_result_classes())
globals().update(_result_classes())
