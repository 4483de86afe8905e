"""Entry points: the functions in the `hubconf.py` of a folder, or of a repository on GitHub."""

from __future__ import annotations

import contextlib
import importlib.util
import shutil
import sys
import tempfile
import urllib.error
import zipfile
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from glassgrad.hub._downloads import download_url_to_file, get_dir

_GITHUB = "https://github.com"
_TRUSTED_OWNERS = ("pytorch", "facebookresearch")


def _confirm(owner: str, name: str, trust_repo: bool | str | None) -> None:
    """A repository's code will run, so it needs the user's consent, which is remembered."""
    record = Path(get_dir(), "trusted_list")
    entry = f"{owner}_{name}"
    if owner in _TRUSTED_OWNERS or (record.exists() and entry in record.read_text().split()):
        if trust_repo is not False:
            return
    if trust_repo is not True:
        question = f"Download {owner}/{name} and run its code, now and in future? (y/N) "
        if input(question).lower() not in ("y", "yes"):
            raise RuntimeError(f"Untrusted repository: {owner}/{name}. Pass trust_repo=True.")
    with record.open("a") as file:
        print(entry, file=file)


def _fetch(
    github: str, force_reload: bool, trust_repo: bool | str | None, verbose: bool, any_commit: bool
) -> Path:
    repository, _, ref = github.partition(":")
    owner, _, name = repository.partition("/")
    if not owner or not name or "/" in name:
        raise ValueError(f'Expected "owner/name" or "owner/name:ref", but got "{github}".')
    folders = {
        branch: Path(get_dir(), f"{owner}_{name}_{branch.replace('/', '_')}")
        for branch in ([ref] if ref else ["main", "master"])
    }
    for folder in folders.values():
        if folder.is_dir() and not force_reload:
            if verbose:
                print(f"Using cache found in {folder}", file=sys.stderr)
            return folder
    Path(get_dir()).mkdir(parents=True, exist_ok=True)
    _confirm(owner, name, trust_repo)
    # Branches and tags are the owner's own. GitHub also serves any fork's commit by its hash.
    for branch, folder in folders.items():
        for kind in [""] if any_commit else ["refs/heads/", "refs/tags/"]:
            try:
                _unpack(f"{_GITHUB}/{repository}/archive/{kind}{branch}.zip", folder)
            except urllib.error.HTTPError as error:
                error.close()
                if error.code != 404:
                    raise
            else:
                return folder
    raise ValueError(
        f"Cannot find {' or '.join(folders)} in {repository}. A commit's hash, which may be "
        "a fork's, needs skip_validation=True."
    )


def _unpack(url: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        download_url_to_file(url, Path(scratch, "archive.zip"), progress=False)
        with zipfile.ZipFile(Path(scratch, "archive.zip")) as archive:
            archive.extractall(Path(scratch, "files"))
        (top,) = Path(scratch, "files").iterdir()
        if folder.exists():
            shutil.rmtree(folder)
        top.rename(folder)


@contextlib.contextmanager
def _hubconf(folder: Path) -> Iterator[ModuleType]:
    spec = importlib.util.spec_from_file_location("hubconf", folder / "hubconf.py")
    assert spec is not None and spec.loader is not None
    module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(folder))
    try:
        spec.loader.exec_module(module)
        needed = getattr(module, "dependencies", ())
        if missing := [name for name in needed if importlib.util.find_spec(name) is None]:
            raise RuntimeError(f"Missing dependencies: {', '.join(missing)}")
        yield module
    finally:
        sys.path.remove(str(folder))


def _entry(module: ModuleType, name: str) -> Any:
    if not callable(entry := getattr(module, name, None)):
        raise RuntimeError(f"Cannot find callable {name} in hubconf")
    return entry


def load(
    repo_or_dir: str,
    model: str,
    *args: Any,
    source: str = "github",
    trust_repo: bool | str | None = "check",
    force_reload: bool = False,
    verbose: bool = True,
    skip_validation: bool = False,
    **kwargs: Any,
) -> Any:
    """Call the entry point `model` of "owner/name:ref", or with `source="local"` of a folder."""
    if source.lower() not in ("github", "local"):
        raise ValueError(f'Unknown source: "{source}". Allowed values: "github" | "local".')
    is_local = source.lower() == "local"
    folder = (
        Path(repo_or_dir)
        if is_local
        else _fetch(repo_or_dir, force_reload, trust_repo, verbose, skip_validation)
    )
    with _hubconf(folder) as module:
        return _entry(module, model)(*args, **kwargs)


def list(
    github: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
    verbose: bool = True,
) -> Any:
    """Return the names of a repository's entry points."""
    with _hubconf(_fetch(github, force_reload, trust_repo, verbose, skip_validation)) as module:
        return [name for name in dir(module) if name[0] != "_" and callable(getattr(module, name))]


def help(
    github: str,
    model: str,
    force_reload: bool = False,
    skip_validation: bool = False,
    trust_repo: bool | str | None = "check",
) -> Any:
    """Return the docstring of the entry point `model`."""
    with _hubconf(_fetch(github, force_reload, trust_repo, True, skip_validation)) as module:
        return _entry(module, model).__doc__
