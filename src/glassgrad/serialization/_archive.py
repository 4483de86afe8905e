"""The container: an uncompressed zip file with one folder."""

from __future__ import annotations

import io
import struct
import zipfile
from collections.abc import Mapping
from typing import IO, Any

from glassgrad._core.types import HostArray
from glassgrad.serialization._destination import Appender
from glassgrad.serialization._records import Records

MAGIC = b"PK\x03\x04"
# PyTorch maps records straight into memory with `mmap=True`, and so wants them aligned.
_ALIGNMENT = 64
# What `zipfile` raises on one kind of damage or another.
_DAMAGE = (zipfile.BadZipFile, EOFError, NotImplementedError, OSError, OverflowError, ValueError)


class Reader(Records):
    """The records of a zip file, each checked against its checksum if the file has those."""

    def __init__(self, file: IO[bytes]) -> None:
        start = file.tell()
        size = file.seek(0, io.SEEK_END) - start
        try:
            self._zip = zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise self.damaged(f"failed finding central directory ({error})") from None
        members = self._zip.infolist()
        self._records = {member.filename.partition("/")[2]: member for member in members}
        if "constants.pkl" in self._records:
            raise RuntimeError(
                "This is a TorchScript archive, which glassgrad cannot run. "
                "Load it with PyTorch, and save its state_dict()."
            )
        if "data.pkl" not in self._records:
            raise RuntimeError("This zip file is not a checkpoint: it has no data.pkl.")
        if any(member.compress_type or member.flag_bits & 1 for member in members):
            raise RuntimeError(
                "This checkpoint's records are compressed or encrypted, so `save` did not write "
                "them. Unpack it, and pack it again with `zip -0`."
            )
        declared = sum(max(member.file_size, member.compress_size) for member in members)
        if declared > size:
            raise self.damaged(f"it declares {declared} bytes, but holds only {size}")
        self.sizes = {name: member.file_size for name, member in self._records.items()}
        if not any(member.CRC for member in members):  # PyTorch's `set_crc32_options(False)`
            for member in members:
                del member.CRC

    def _fill(self, name: str, data: HostArray) -> None:
        try:
            with self._zip.open(self._records[name]) as record:
                self._copy(record, data)
        except _DAMAGE as error:
            raise self.damaged(f"record {name[:80]!r} cannot be read ({error!r})") from None

    @staticmethod
    def damaged(reason: str) -> RuntimeError:
        return RuntimeError(
            f"PytorchStreamReader failed reading zip archive: {reason}. "
            "The checkpoint is truncated or corrupt."
        )


def write(file: IO[bytes], records: Mapping[str, Any]) -> None:
    """Write each of `records`, an array of bytes on the host."""
    stream: Any = Appender(file)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, data in records.items():
            member = zipfile.ZipInfo(f"archive/{name}")
            member.file_size = len(data)
            large = len(data) > zipfile.ZIP64_LIMIT // 2
            member.CRC = member.compress_size = 0
            padding = -(stream.tell() + len(member.FileHeader(large)) + 4) % _ALIGNMENT
            member.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
            with archive.open(member, "w", force_zip64=large) as record:
                record.write(memoryview(data))
