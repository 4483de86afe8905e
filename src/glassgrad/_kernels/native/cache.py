"""Machine code on disk: one checksummed file for each kernel and signature.

Numba's own cache misses edits to helpers in other files, and trusts a damaged file.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import compiler, serialize
from numba.core.caching import NullCache

from glassgrad._kernels import store

_ERASE_LINE = "\r\x1b[K"


class DiskCache(NullCache):  # type: ignore[misc]
    """Takes the place of a Numba function's cache. Any fault costs a recompile and no more."""

    def __init__(self, name: str, source_file: str) -> None:
        self.name = name
        self.source_file = source_file

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        if payload := store.read(_fingerprint(), self._key(signature, context.codegen())):
            return compiler.CompileResult._rebuild(context, *pickle.loads(payload))
        _show(f"{_ERASE_LINE}glassgrad: compiling {self.name.rpartition('.')[2]} (first use only)")
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        _show(_ERASE_LINE)
        if result.library.has_dynamic_globals:
            return
        key = self._key(signature, result.codegen)
        store.write(_fingerprint(), key, serialize.dumps(result._reduce()))

    def _key(self, signature: Any, codegen: Any) -> str:
        settings = (codegen.magic_tuple(), numba.config.BOUNDSCHECK, int(numba.config.OPT))
        return store.digest(self.name, signature, settings, _file_digest(self.source_file))


@functools.cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@functools.cache
def _fingerprint() -> str:
    """Changes with the tools, and with any file that a kernel could take code from."""
    sources = [_file_digest(str(path)) for path in sorted(Path(__file__).parent.rglob("*.py"))]
    return store.digest(sources, sys.version, numba.__version__, llvmlite.__version__)


def _show(text: str) -> None:
    with contextlib.suppress(AttributeError, OSError, ValueError):
        if sys.stderr.isatty():
            print(text, end="", file=sys.stderr, flush=True)
