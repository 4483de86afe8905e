"""The container: an uncompressed zip file with one folder, written atomically."""

from __future__ import annotations

import contextlib
import io
import os
import secrets
import shutil
import struct
import zipfile
from collections.abc import Iterator, Mapping
from typing import IO, Any, TypeAlias

import numpy as np

from glassgrad._core.types import HostArray

FileLike: TypeAlias = str | os.PathLike[str] | IO[bytes]

# PyTorch maps records straight into memory with `mmap=True`, and so wants them aligned.
_ALIGNMENT = 64
_CHUNK = 1 << 20
_ZIP_MAGIC = b"PK\x03\x04"
# The pickled number that opens a file from before PyTorch 1.6.
_LEGACY_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
# What `zipfile` raises on one kind of damage or another.
_DAMAGE = (zipfile.BadZipFile, EOFError, NotImplementedError, OSError, OverflowError, ValueError)


def damaged(reason: str) -> RuntimeError:
    return RuntimeError(
        f"PytorchStreamReader failed reading zip archive: {reason}. "
        "The checkpoint is truncated or corrupt."
    )


class Reader:
    """The records of a checkpoint. It never allocates more than the file holds."""

    def __init__(self, file: IO[bytes]) -> None:
        start = file.tell()
        _check_magic(file.read(32))
        size = file.seek(0, io.SEEK_END) - start
        try:
            self._zip = zipfile.ZipFile(file)
        except _DAMAGE as error:
            raise damaged(f"failed finding central directory ({error})") from None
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
            raise damaged(f"it declares {declared} bytes, but holds only {size}")

    def __contains__(self, name: str) -> bool:
        return name in self._records

    def read(self, name: str, expected_size: int | None = None) -> HostArray:
        """A record's bytes, in a new array, checked against its checksum."""
        member = self._records.get(name)
        if member is None:
            raise damaged(f"record {name[:80]!r} is missing")
        if expected_size not in (None, member.file_size):
            raise damaged(
                f"record {name[:80]!r} should have {expected_size} bytes, "
                f"but holds {member.file_size}"
            )
        data = np.empty(member.file_size, np.uint8)
        try:
            with self._zip.open(member) as record:
                for start in range(0, data.size, _CHUNK):
                    data.data[start : start + _CHUNK] = record.read(_CHUNK)
        except _DAMAGE as error:
            raise damaged(f"record {name[:80]!r} cannot be read ({error!r})") from None
        return data


def _check_magic(head: bytes) -> None:
    if not head:
        raise EOFError("Ran out of input: the checkpoint is empty.")
    if _LEGACY_MAGIC in head:
        raise RuntimeError(
            "This checkpoint is in the legacy format of PyTorch before 1.6, which glassgrad does "
            "not read. Convert it with PyTorch: torch.save(torch.load(old_path), new_path)."
        )
    if head.startswith(_ZIP_MAGIC):
        return
    hint = ""
    if head.startswith(b"version https://git-lfs"):
        hint = " It is a Git LFS pointer: fetch the real file with `git lfs pull`."
    elif head[8:9] == b"{":
        hint = " It looks like safetensors: use safetensors.torch.load_file."
    elif head.startswith(b"\x80"):
        hint = " It looks like a plain pickle."
    raise RuntimeError(f"This is not a checkpoint: it starts with {head[:8]!r}.{hint}")


def write(file: IO[bytes], records: Mapping[str, Any]) -> None:
    """Write each of `records`, an array of bytes on the host."""
    stream: Any = _Appender(file)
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


class _Appender:
    """Hides `seek`, so that `zipfile` writes straight through, to a pipe or a gzip stream too."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._written = 0

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest:  # An unbuffered file may take only a part.
            taken = self._file.write(rest)
            rest = rest[len(rest) if taken is None else taken :]
        self._written += len(data)
        return len(data)

    def tell(self) -> int:
        return self._written

    def flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` only once it is whole and on disk."""
    if os.path.exists(path) and not os.path.isfile(path):
        with _open(path, "wb", path) as file:  # A device or a pipe cannot be replaced.
            yield file
        return
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if not os.path.isdir(folder):
        raise RuntimeError(f"Parent directory {folder} does not exist.")
    if os.path.exists(target) and not os.access(target, os.W_OK):
        raise RuntimeError(f"File {os.fspath(path)} cannot be opened: it is read-only.")
    draft = os.path.join(folder, f".checkpoint-{secrets.token_hex(8)}.tmp")
    try:
        with _open(draft, "xb", path) as file:
            with contextlib.suppress(OSError):  # There is no old file, or no modes on this disk.
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)


def _open(path: str | os.PathLike[str], mode: str, shown: str | os.PathLike[str]) -> IO[bytes]:
    try:
        return open(path, mode)
    except OSError as error:
        raise RuntimeError(f"File {os.fspath(shown)} cannot be opened: {error.strerror}") from error
