"""Where a checkpoint is written. Every byte arrives, and a failure leaves the old file whole."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from typing import IO, Any


class Appender:
    """Writes all that it is given, or raises. It cannot seek, so pipes and gzip streams serve."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._written = 0

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        while rest:  # An unbuffered file may take only a part.
            taken: int | None = self._file.write(rest)
            # A raw file answers None if it took nothing. Other objects may just keep no count.
            if taken is None and not isinstance(self._file, io.RawIOBase):
                taken = len(rest)
            if taken is None or taken <= 0:
                raise OSError(
                    errno.EAGAIN if taken is None else errno.EIO,
                    f"The checkpoint is incomplete: the file took {self._written} bytes and then "
                    "no more. It is full, or in non-blocking mode.",
                )
            self._written += min(taken, len(rest))
            rest = rest[taken:]
        return len(data)

    def tell(self) -> int:
        return self._written

    def flush(self) -> None:
        if hasattr(self._file, "flush"):
            self._file.flush()


@contextlib.contextmanager
def writing(destination: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file whose contents `destination` has afterwards, unless the block raises.

    It is a draft that takes the old file's place once it is on disk, wherever a new file can pass
    for the old one. Elsewhere it is the old file itself, and a copy is kept to undo the writes.
    """
    path = os.fsdecode(destination)
    with _opening(path):
        old = _status(path)
    if old is not None and not stat.S_ISREG(old.st_mode):
        with _opening(path):
            stream = open(path, "wb")  # A device or a pipe has nothing to keep.
        with stream:
            yield stream
        return
    target = _behind_links(path)
    folder, name = os.path.split(target)
    if not name:
        raise RuntimeError(f"File {path!r} cannot be opened: invalid file name.")
    if old is None and not os.path.isdir(folder):
        raise RuntimeError(f"Parent directory {folder} does not exist.")
    if old is not None and not os.access(path, os.W_OK):
        raise RuntimeError(f"File {path} cannot be opened: it is read-only.")
    if old is not None and not _is_replaceable(target, old):
        with _overwriting(path, folder) as file:
            yield file
        return
    draft = os.path.join(folder, f".checkpoint-{secrets.token_hex(8)}.tmp")
    try:
        with _opening(path):
            file = open(draft, "x+b")
        with file:
            same_owner = old is None or _inherit(target, old, draft)
            yield file
            _settle(file)
        if not (same_owner and _renamed(draft, target)):
            with open(draft, "rb") as whole, _overwriting(path, folder) as file:
                shutil.copyfileobj(whole, Appender(file))
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)


@contextlib.contextmanager
def _opening(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RuntimeError(f"File {path} cannot be opened: {error.strerror}") from error


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _behind_links(path: str) -> str:
    """The name that `path` leads to. `realpath` would also drop a last `/`, or `absent/..`."""
    if not os.path.isabs(path):
        path = os.path.join(os.getcwd(), path)
    while os.path.islink(path):
        path = os.path.join(os.path.dirname(path), os.readlink(path))
    return path


def _is_replaceable(target: str, old: os.stat_result) -> bool:
    named = _status(target)  # Behind /dev/fd there may be a file that has no name.
    return (
        named is not None
        and os.path.samestat(named, old)
        and os.access(os.path.dirname(target), os.W_OK)
        and old.st_size > 0  # An empty file was made for this by someone who may hold it open.
        and not _is_open_for_writing(old)
    )


def _is_open_for_writing(file: os.stat_result) -> bool:
    """Whether this process holds `file` as it does a temporary file, and so may read it back."""
    if not os.path.isdir("/dev/fd"):
        return False  # Windows refuses to replace an open file, which `_renamed` notices.
    import fcntl

    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):  # It has been closed since.
            if os.path.samestat(os.fstat(descriptor), file):
                if fcntl.fcntl(descriptor, fcntl.F_GETFL) & (os.O_WRONLY | os.O_RDWR):
                    return True
    return False


def _inherit(target: str, old: os.stat_result, draft: str) -> bool:
    """Give `draft` the permissions of `target`, and return whether it has its owner and group."""
    new, same_owner = os.stat(draft), True
    if (new.st_uid, new.st_gid) != (old.st_uid, old.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:
            same_owner = False
    with contextlib.suppress(OSError):  # This disk has no modes.
        if same_owner:
            shutil.copystat(target, draft)
        else:
            os.chmod(draft, 0o600)
    return same_owner


def _renamed(draft: str, target: str) -> bool:
    try:
        os.replace(draft, target)
    except OSError as error:
        # The file is a mount point, as in a container, or another program has it open on Windows.
        if error.errno not in (errno.EBUSY, errno.EACCES, errno.EPERM):
            raise
        return False
    return True


def _settle(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())


@contextlib.contextmanager
def _overwriting(path: str, folder: str) -> Iterator[IO[bytes]]:
    """The file at `path`, which gets its old contents back if the block raises."""
    with _opening(path):
        file = open(path, "r+b", buffering=0)
    beside = folder if os.access(folder, os.W_OK) else None
    with file:
        descriptor, copy = tempfile.mkstemp(".old", ".checkpoint-", beside)
        is_only_copy = False
        try:
            with open(descriptor, "w+b") as old:
                shutil.copyfileobj(file, old)
                old.flush()
                if old.tell():
                    _settle(old)
                file.seek(0)
                is_only_copy = True
                try:
                    # It is cut only at the end, so that a full disk still has room for the old.
                    yield file
                    _settle(file)
                    file.truncate()
                except BaseException:
                    old.seek(0)
                    file.seek(0)
                    shutil.copyfileobj(old, Appender(file))
                    file.truncate()
                    is_only_copy = False
                    raise
                is_only_copy = False
        except BaseException as error:
            if is_only_copy:
                error.add_note(f"{path} could not be put back. Its old contents are in {copy}.")
            raise
        finally:
            if not is_only_copy:
                os.remove(copy)
