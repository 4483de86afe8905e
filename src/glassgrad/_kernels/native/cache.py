"""Machine code on disk: one checksummed file for each kernel and signature.

Numba's own cache misses edits to helpers in other files, and trusts a damaged file.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import shutil
import sys
import time
import uuid
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import compiler, serialize
from numba.core.caching import NullCache

_CHECKSUM_BYTES = 32
_KEPT_SECONDS = 30 * 24 * 3600
_ERASE_LINE = "\r\x1b[K"


class DiskCache(NullCache):  # type: ignore[misc]
    """Takes the place of a Numba function's cache. Any fault costs a recompile and no more."""

    def __init__(self, name: str, source_file: str) -> None:
        self.name = name
        self.source_file = source_file

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except (OSError, RuntimeError):
            content = b""
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() == checksum:
            return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _show(f"{_ERASE_LINE}glassgrad: compiling {self.name.rpartition('.')[2]} (first use only)")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        _show(_ERASE_LINE)
        if result.library.has_dynamic_globals:
            return
        payload = serialize.dumps(result._reduce())
        # RuntimeError: there is no home folder.
        with contextlib.suppress(OSError, RuntimeError):
            path = self._path(signature, result.codegen)
            if not path.parent.exists():
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                _remove_old_folders(path.parent.parent)
            draft = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        settings = (codegen.magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT))
        key = _digest(self.name, signature, settings, _file_digest(self.source_file))
        return _root() / f"kernels-{_fingerprint()}" / f"{key}.bin"


def _root() -> Path:
    if chosen := os.environ.get("GLASSGRAD_CACHE_DIR"):
        return Path(chosen)
    caches = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return (Path(caches) if caches else Path.home() / ".cache") / "glassgrad"


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@functools.cache
def _fingerprint() -> str:
    """Changes with the tools, and with any file that a kernel could take code from."""
    sources = [_file_digest(str(path)) for path in sorted(Path(__file__).parent.rglob("*.py"))]
    return _digest(sources, sys.version, numba.__version__, llvmlite.__version__)


def _remove_old_folders(root: Path) -> None:
    for folder in root.iterdir():
        ours = re.fullmatch(r"kernels-[0-9a-f]{24}", folder.name)
        if ours and time.time() - folder.stat().st_mtime > _KEPT_SECONDS:
            shutil.rmtree(folder, ignore_errors=True)


def _show(text: str) -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if sys.stderr.isatty():
            print(text, end="", file=sys.stderr, flush=True)
