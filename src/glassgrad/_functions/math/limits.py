"""The ranges and precisions of dtypes."""

import importlib
import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from glassgrad._core import dtypes
from glassgrad._dispatch.exports import public

# The largest number, `eps` and `tiny` of the formats that NumPy lacks. Libraries ask for them as
# they are imported, and ml_dtypes can take most of a second to load.
_NARROW = {
    "bfloat16": ((2 - 2.0**-7) * 2.0**127, 2.0**-7, 2.0**-126),
    "float8_e4m3fn": (448.0, 2.0**-3, 2.0**-6),
    "float8_e4m3fnuz": (240.0, 2.0**-3, 2.0**-7),
    "float8_e5m2": (57344.0, 2.0**-2, 2.0**-14),
    "float8_e5m2fnuz": (57344.0, 2.0**-2, 2.0**-15),
}


def _limits_of(dtype: dtypes.dtype) -> Any:
    if dtype.name in _NARROW:
        largest, eps, tiny = _NARROW[dtype.name]
        known = {"max": largest, "min": -largest, "eps": eps, "tiny": tiny}
        return SimpleNamespace(dtype=dtype.name, precision=-math.log10(eps), **known)
    if dtype.itemsize == 1:
        return importlib.import_module("ml_dtypes").finfo(dtype.name)
    return np.finfo(dtype._numpy)


@public
class finfo:
    """The limits of a float dtype: `bits`, `eps`, `min`, `max`, `tiny` and `resolution`."""

    def __init__(self, type: dtypes.dtype | None = None) -> None:
        dtype = dtypes.get_default_dtype() if type is None else dtypes.as_dtype(type)
        if not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(
                "torch.finfo() requires a floating point input type. Use torch.iinfo to "
                f"handle '{dtype}'"
            )
        limits = _limits_of(dtype)
        self.bits = 8 * dtype.to_real().itemsize
        self.dtype = str(limits.dtype)
        self.eps, self.min, self.max = float(limits.eps), float(limits.min), float(limits.max)
        self.tiny = self.smallest_normal = float(limits.tiny)
        self.resolution = 10.0 ** -int(limits.precision)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, finfo) and vars(self) == vars(other)

    def __repr__(self) -> str:
        names = ("resolution", "min", "max", "eps", "smallest_normal", "tiny")
        fields = ", ".join(f"{name}={getattr(self, name):g}" for name in names)
        return f"finfo({fields}, dtype={self.dtype})"


@public
class iinfo:
    """The limits of an integer dtype: `bits`, `min` and `max`."""

    def __init__(self, type: dtypes.dtype) -> None:
        dtype = dtypes.as_dtype(type)
        if dtype.kind not in "iu":
            raise TypeError(f"torch.iinfo() requires an integer input type, but got {dtype}")
        limits = np.iinfo(dtype._numpy)
        self.bits, self.min, self.max = limits.bits, limits.min, limits.max
        self.dtype = str(limits.dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, iinfo) and vars(self) == vars(other)

    def __repr__(self) -> str:
        return f"iinfo(min={self.min:g}, max={self.max:g}, dtype={self.dtype})"
