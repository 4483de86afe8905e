"""`torch.__version__`: a string that compares as a version."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from glassgrad._version import TORCH_VERSION

__all__ = ["TorchVersion"]


def _comparison(compare: Callable[[Any, Any], bool]) -> Callable[[str, object], bool]:
    def method(self: str, other: object) -> bool:
        from packaging.version import InvalidVersion, Version

        text = ".".join(map(str, other)) if isinstance(other, tuple) else str(other)
        try:
            return compare(Version(str(self)), Version(text))
        except InvalidVersion:
            return compare(str(self), other)

    return method


class TorchVersion(str):
    """A version string that compares by number, with strings and with tuples.

    >>> from glassgrad.compat.torch_version import TorchVersion
    >>> TorchVersion("2.13.0") >= "2.8", TorchVersion("2.13.0") < (3, 0)
    (True, True)
    """

    __slots__ = ()
    __eq__ = _comparison(operator.eq)
    __ne__ = _comparison(operator.ne)
    __lt__ = _comparison(operator.lt)
    __le__ = _comparison(operator.le)
    __gt__ = _comparison(operator.gt)
    __ge__ = _comparison(operator.ge)
    __hash__ = str.__hash__


__version__ = TorchVersion(f"{TORCH_VERSION}+glassgrad")
