"""Machine code on disk: one checksummed file for each kernel. A fault costs a recompile."""

import contextlib
import hashlib
import os
import re
import time
from pathlib import Path

from glassgrad._core.errors import warn_at_user
from glassgrad._core.interrupts import is_from_signal

MOST_BYTES = 256 << 20
_CHECKSUM_BYTES = 32
_LARGEST_FILE = 16 << 20
# A file takes whole blocks of the disk.
_BLOCK = 4096
_KEPT_SECONDS = 30 * 24 * 3600
# RuntimeError: there is no home folder.
_FAULTS = (OSError, RuntimeError)
_has_warned = False
# The bytes that this process may write before it next measures the cache.
_allowance = 0


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def read(family: str, key: str) -> bytes | None:
    """What was stored under two digests, if it is there and whole."""
    try:
        path = _path(family, key)
        if not 0 < path.stat().st_size <= _LARGEST_FILE:  # A pipe has no size, and would block.
            return None
        content = path.read_bytes()
    except _FAULTS as error:
        if _is_callers(error):
            raise
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return payload if _checksum(family, key, payload) == checksum else None


def write(family: str, key: str, payload: bytes) -> None:
    global _has_warned, _allowance
    try:
        path = _path(family, key)
        if _allowance < len(payload) + _BLOCK:
            _allowance = MOST_BYTES // 16
            _prune(_root(), MOST_BYTES - _allowance)
        _allowance -= len(payload) + _BLOCK
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = path.with_suffix(f".{os.urandom(16).hex()}")
        try:
            draft.write_bytes(_checksum(family, key, payload) + payload)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except _FAULTS as error:
        if _is_callers(error):
            raise
        if not _has_warned:
            _has_warned = True
            warn_at_user(
                f"glassgrad cannot save its kernels, so each process compiles them again: {error}. "
                "Set GLASSGRAD_CACHE_DIR to a folder that this user can write."
            )


def _is_callers(error: Exception) -> bool:
    """Whether it says nothing of the disk, and so must reach the caller."""
    return isinstance(error, RecursionError) or is_from_signal(error)


def _checksum(family: str, key: str, payload: bytes) -> bytes:
    """It covers the file's place, so that one kernel cannot pass for another."""
    return hashlib.sha256(f"{family}/{key}".encode() + payload).digest()


def _path(family: str, key: str) -> Path:
    return _root() / f"kernels-{family}" / f"{key}.code"


def _root() -> Path:
    if chosen := os.environ.get("GLASSGRAD_CACHE_DIR"):
        return Path(chosen)
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(caches) if caches else Path.home() / ".cache") / "glassgrad"


def _prune(root: Path, most_bytes: int) -> None:
    """Delete kernels that have long been unused, and then the least recently used that do not fit.

    Other processes may be doing the same, so any file may be gone.
    """
    oldest, files = time.time() - _KEPT_SECONDS, []
    folders = _entries(root, r"kernels-[0-9a-f]{24}")
    for entry in (each for folder in folders for each in _entries(folder, r"[0-9a-f]{24}\.\w+")):
        with contextlib.suppress(OSError):
            status = entry.stat(follow_symlinks=False)
            size = status.st_size + -status.st_size % _BLOCK
            files.append((max(status.st_atime, status.st_mtime), size, entry.path))
    for folder in folders:
        with contextlib.suppress(OSError):
            if folder.stat().st_mtime < oldest:
                os.rmdir(folder)  # if it is empty
    total = sum(size for _, size, _ in files)
    for used, size, path in sorted(files):
        if total <= most_bytes and used >= oldest:
            break
        total -= size
        with contextlib.suppress(OSError):
            os.remove(path)


def _entries(folder: os.PathLike[str], pattern: str) -> list[os.DirEntry[str]]:
    is_ours = re.compile(pattern).fullmatch
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if is_ours(entry.name)]
    except OSError:
        return []
