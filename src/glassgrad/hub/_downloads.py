"""The cache of downloaded files. A file appears in it whole and checked, or not at all."""

from __future__ import annotations

import hashlib
import importlib
import importlib.util
import io
import os
import re
import secrets
import sys
import urllib.request
import zipfile
from pathlib import Path
from typing import Any
from urllib.parse import urlparse

from glassgrad import serialization

# The start of a file's SHA-256, as in resnet18-f37072fd.pth.
HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")

_CHUNK = 1 << 17
_SILENT_SECONDS = 60
_chosen_folder: str | None = None


class _NoBar:
    """Stands for tqdm's progress bar where that is not installed."""

    def __init__(self, *args: Any, **options: Any) -> None:
        self.n = 0

    def update(self, n: int = 1) -> None:
        self.n += n

    def close(self) -> None:
        """There is nothing to erase."""

    def __enter__(self) -> _NoBar:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


tqdm: Any = importlib.import_module("tqdm").tqdm if importlib.util.find_spec("tqdm") else _NoBar


def _get_torch_home() -> str:
    caches = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return os.path.expanduser(os.environ.get("TORCH_HOME", os.path.join(caches, "torch")))


def get_dir() -> str:
    """Return the cache's folder: that of `set_dir`, $TORCH_HOME/hub or ~/.cache/torch/hub."""
    return _chosen_folder or os.path.join(_get_torch_home(), "hub")


def set_dir(d: str | os.PathLike[str]) -> None:
    """Keep downloads in the folder `d`."""
    global _chosen_folder
    _chosen_folder = os.path.expanduser(d)


def download_url_to_file(
    url: str, dst: str | os.PathLike[str], hash_prefix: str | None = None, progress: bool = True
) -> None:
    """Save `url` as `dst`, if all of it arrives and its SHA-256 starts with `hash_prefix`."""
    target = Path(dst).expanduser()
    draft = target.with_name(f"{target.name}.{secrets.token_hex(8)}.partial")
    request = urllib.request.Request(url, headers={"User-Agent": "torch.hub"})
    digest = hashlib.sha256()
    try:
        with (
            urllib.request.urlopen(request, timeout=_SILENT_SECONDS) as response,
            draft.open("xb") as file,
        ):
            size = int(response.headers.get("Content-Length", 0)) or None
            with tqdm(total=size, disable=not progress, unit="B", unit_scale=True) as bar:
                while chunk := response.read(_CHUNK):
                    file.write(chunk)
                    digest.update(chunk)
                    bar.update(len(chunk))
            if size is not None and file.tell() != size:
                raise OSError(f"The download of {url} ended after {file.tell()} of {size} bytes.")
        if not digest.hexdigest().startswith(hash_prefix or ""):
            raise RuntimeError(
                f'invalid hash value (expected "{hash_prefix}", got "{digest.hexdigest()}")'
            )
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def load_state_dict_from_url(
    url: str,
    model_dir: str | os.PathLike[str] | None = None,
    map_location: Any = None,
    progress: bool = True,
    check_hash: bool = False,
    file_name: str | None = None,
    weights_only: bool = False,
) -> Any:
    """Load the checkpoint at `url`, which is downloaded unless `model_dir` has it.

    With `check_hash`, a download named like `name-HASH.pth` must have a SHA-256 that starts so.
    """
    folder = Path(get_dir(), "checkpoints") if model_dir is None else Path(model_dir)
    name = file_name or os.path.basename(urlparse(url).path)
    if not name:
        raise ValueError(f"{url} names no file. Pass file_name.")
    path = folder / name
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        print(f'Downloading: "{url}" to {path}', file=sys.stdout)
        match = HASH_REGEX.search(name) if check_hash else None
        download_url_to_file(url, path, match[1] if match else None, progress)
    return serialization.load(_unzipped(path), map_location, weights_only=weights_only)


def _unzipped(path: Path) -> Any:
    """Older checkpoints were published as the only member of an archive."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if len(members := archive.namelist()) == 1:
                return io.BytesIO(archive.read(members[0]))
    return path
