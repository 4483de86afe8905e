"""The container from before PyTorch 1.6: five pickles in a row, and then the storages.

The pickles are a magic number, a version, notes on the machine, the object, and its storages' keys.
Each storage is a count of elements, in eight bytes, and then those elements, all little-endian.
"""

from __future__ import annotations

import io
import pickle
import pickletools
from collections.abc import Mapping
from typing import IO, Any

from glassgrad._core.types import HostArray
from glassgrad.serialization import _safe_pickle
from glassgrad.serialization._destination import Appender
from glassgrad.serialization._rebuild import STORAGE_TYPES, UNTYPED, require
from glassgrad.serialization._records import Records

MAGIC = 0x1950A86A20F9469CFC6C
_VERSION = 1001
_MACHINE = {
    "protocol_version": _VERSION,
    "little_endian": True,
    "type_sizes": {"short": 2, "int": 4, "long": 4},
}
_ITEM_SIZES = {kind.name: kind.dtype.itemsize for kind in [UNTYPED, *STORAGE_TYPES.values()]}


class Reader(Records):
    """The records of such a file, under the names that they would have in a zip file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        start = file.tell()
        rest = _Rest(file, file.seek(0, io.SEEK_END))
        file.seek(start)
        try:
            self._places = self._index(rest)
        except (IndexError, ValueError) as error:
            raise self.damaged(f"a pickle cannot be read ({str(error)[:200]})") from None
        self._end = file.tell()
        self.sizes = {name: size for name, (_, size) in self._places.items()}

    def _index(self, rest: _Rest) -> dict[str, tuple[int, int]]:
        """The start and size of each record."""
        file = self._file
        if (rest.plain_pickle(), rest.plain_pickle()) != (MAGIC, _VERSION):
            raise self.damaged("its magic number or protocol version is wrong")
        rest.plain_pickle()
        start = file.tell()
        item_sizes = _item_sizes(rest)
        places = {"data.pkl": (start, file.tell() - start)}
        keys = rest.plain_pickle()
        require(type(keys) is list and all(type(key) is str for key in keys), "it lists no keys")
        for key in keys:
            if key not in item_sizes:
                raise self.damaged(f"storage {key[:80]!r} is not described")
            header = rest.read(8)
            size = int.from_bytes(header, "little") * item_sizes[key]
            if len(header) < 8 or size > rest.end - file.tell():
                raise self.damaged(f"unexpected EOF in storage {key[:80]!r}")
            places[f"data/{key}"] = file.tell(), size
            file.seek(size, io.SEEK_CUR)
        return places

    def _fill(self, name: str, data: HostArray) -> None:
        self._file.seek(self._places[name][0])
        self._copy(self._file, data)
        self._file.seek(self._end)  # Another checkpoint may follow.

    @staticmethod
    def damaged(reason: str) -> RuntimeError:
        return RuntimeError(f"The checkpoint is truncated or corrupt: {reason}.")


class _Rest:
    """What is left of a file. A real one would allocate whatever size a pickle asks it for."""

    def __init__(self, file: IO[bytes], end: int) -> None:
        self._file, self.end = file, end
        self.readline = file.readline

    def read(self, size: int) -> bytes:
        return self._file.read(min(size, self.end - self._file.tell()) if size > 4096 else size)

    def plain_pickle(self) -> Any:
        start = self._file.tell()
        _item_sizes(self)
        size = self._file.tell() - start
        self._file.seek(start)
        return _safe_pickle.loads(self._file.read(size), lambda _: require(False, "a bad header"))


def _item_sizes(file: Any) -> dict[str, int]:
    """Pass over one pickle, running none of it, and return its storages' bytes per element.

    Only with those can any storage be found, and tensors are built from data that is already read.
    """
    sizes: dict[str, int] = {}
    memo: dict[Any, Any] = {}
    since_mark: list[Any] = []
    for opcode, argument, _ in pickletools.genops(file):
        name = opcode.name
        if name in ("BINPUT", "LONG_BINPUT", "PUT", "MEMOIZE"):
            memo[len(memo) if argument is None else argument] = (since_mark or [None])[-1]
        elif name in ("BINGET", "LONG_BINGET", "GET"):
            since_mark.append(memo.get(argument))
        elif name == "MARK":
            since_mark = []
        elif name == "GLOBAL":
            since_mark.append(str(argument).rpartition(" ")[2])
        elif name == "STACK_GLOBAL":
            del since_mark[-2]
        elif name == "BINPERSID":
            match since_mark:
                case ["storage", str(kind), str(key), *_] if kind in _ITEM_SIZES:
                    sizes.setdefault(key, _ITEM_SIZES[kind])
            since_mark = []
        elif name != "FRAME":
            since_mark.append(argument)
    return sizes


def write(file: IO[bytes], structure: bytes, storages: Mapping[str, tuple[int, Any]]) -> None:
    """Write the pickle `structure`, and each storage, given as its count and its bytes."""
    stream = Appender(file)
    for header in (MAGIC, _VERSION, _MACHINE):
        stream.write(pickle.dumps(header, 2))
    stream.write(structure)
    stream.write(pickle.dumps(list(storages), 2))
    for count, data in storages.values():
        stream.write(count.to_bytes(8, "little"))
        stream.write(data)
    stream.flush()
