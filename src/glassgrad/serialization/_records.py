"""What both containers offer: named runs of bytes."""

from __future__ import annotations

import abc
import os
from typing import IO, TypeAlias

import numpy as np

from glassgrad._core.types import HostArray

FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]

_CHUNK = 1 << 20


class Records(abc.ABC):
    """The records of a checkpoint. Their `sizes` add up to no more than the file holds."""

    sizes: dict[str, int]

    def check(self, name: str, expected_size: int | None = None) -> None:
        if name not in self.sizes:
            raise self.damaged(f"record {name[:80]!r} is missing")
        if expected_size not in (None, self.sizes[name]):
            raise self.damaged(
                f"record {name[:80]!r} should have {expected_size} bytes, "
                f"but holds {self.sizes[name]}"
            )

    def read(self, name: str) -> HostArray:
        """A record's bytes, in a new array."""
        self.check(name)
        data = np.empty(self.sizes[name], np.uint8)
        self._fill(name, data)
        return data

    def _copy(self, source: IO[bytes], data: HostArray) -> None:
        rest = data.data
        while rest:
            chunk = source.read(min(len(rest), _CHUNK))
            if not chunk:
                raise self.damaged("a record ends early")
            rest[: len(chunk)] = chunk
            rest = rest[len(chunk) :]

    @abc.abstractmethod
    def _fill(self, name: str, data: HostArray) -> None: ...

    @staticmethod
    @abc.abstractmethod
    def damaged(reason: str) -> RuntimeError: ...
