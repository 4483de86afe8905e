"""The dtypes that libraries list in their tables, and that no tensor here can have."""

from __future__ import annotations

import functools
from typing import NoReturn

from glassgrad._core.dtypes import BY_NAME, dtype
from glassgrad._placeholders import refuse


class AbsentDtype(dtype):
    def __init__(self, name: str) -> None:
        super().__init__(name, *(("c", 4) if name == "complex32" else ("f", 1)), name)
        del BY_NAME[name]

    @property
    def _numpy(self) -> NoReturn:
        refuse(self.name)


@functools.cache
def absent_dtype(name: str) -> AbsentDtype:
    return AbsentDtype(name)


AbsentDtype.__module__ = "glassgrad"  # where pickle looks an instance up by its name
