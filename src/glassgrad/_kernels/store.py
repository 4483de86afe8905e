"""Machine code on disk: one checksummed file for each kernel. A fault costs a recompile."""

import hashlib
import os
import re
import time
from pathlib import Path

from glassgrad._core.errors import warn_at_user

_CHECKSUM_BYTES = 32
_KEPT_SECONDS = 30 * 24 * 3600
# RuntimeError: there is no home folder.
_FAULTS = (OSError, RuntimeError)
_has_warned = False


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def read(family: str, key: str) -> bytes | None:
    """What was stored under two digests, if it is there and whole."""
    try:
        content = _path(family, key).read_bytes()
    except _FAULTS:
        return None
    checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
    return payload if hashlib.sha256(payload).digest() == checksum else None


def write(family: str, key: str, payload: bytes) -> None:
    global _has_warned
    try:
        path = _path(family, key)
        if not path.parent.exists():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            _remove_old_folders(path.parent.parent)
        draft = path.with_suffix(f".{os.urandom(16).hex()}")
        try:
            draft.write_bytes(hashlib.sha256(payload).digest() + payload)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except _FAULTS as error:
        if not _has_warned:
            _has_warned = True
            warn_at_user(
                f"glassgrad cannot save its kernels, so each process compiles them again: {error}. "
                "Set GLASSGRAD_CACHE_DIR to a folder that this user can write."
            )


def _path(family: str, key: str) -> Path:
    return _root() / f"kernels-{family}" / f"{key}.bin"


def _root() -> Path:
    if chosen := os.environ.get("GLASSGRAD_CACHE_DIR"):
        return Path(chosen)
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(caches) if caches else Path.home() / ".cache") / "glassgrad"


def _remove_old_folders(root: Path) -> None:
    import shutil

    for folder in root.iterdir():
        ours = re.fullmatch(r"kernels-[0-9a-f]{24}", folder.name)
        if ours and time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)
