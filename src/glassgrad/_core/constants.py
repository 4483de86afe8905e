"""Numbers as 0-d arrays, which NumPy takes twice as fast."""

from typing import Any

import numpy as np

from glassgrad._core.types import Array

_MOST_CACHED = 1024


class Constants(dict[Any, Array]):
    """Those of one dtype."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype

    def __missing__(self, number: Any) -> Array:
        # 0.0 and -0.0 are equal keys, so zeros are filed under their text.
        key = number or repr(number)
        if (array := self.get(key)) is None:
            if len(self) > _MOST_CACHED:
                self.clear()
            with np.errstate(all="ignore"):
                exact = np.array(number if abs(number) < 2**64 else number * 1.0)
                array = self[key] = exact.astype(self.dtype)
        return array


class _ByDtype(dict[Any, Constants]):
    def __missing__(self, dtype: Any) -> Constants:
        return self.setdefault(dtype, Constants(dtype))


CONSTANTS = _ByDtype()
