"""`glassgrad check`: list the PyTorch names in a program that glassgrad lacks."""

from __future__ import annotations

import argparse
import ast
import bisect
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from glassgrad._core.sites import encodable, printable
from glassgrad.cli import _notebook
from glassgrad.cli._program import Commands, UsageError
from glassgrad.compat._scan import missing_names, placeholder_names

_SUFFIXES = (".py", ".pyw", ".ipynb")
# These may hold Python, among other things.
_MIXED_SUFFIXES = (".pyx", ".ipy", ".qmd", ".rmd")
_UNREADABLE = (OSError, SyntaxError, ValueError, RecursionError, MemoryError)


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "check",
        help="list the PyTorch names in a program that glassgrad lacks",
        description="List the PyTorch names that glassgrad lacks, without running the program. "
        "The exit status is 1 if there are any, and 2 if a file could not be read.",
    )
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a script, a notebook or a folder"
    )
    parser.set_defaults(execute=execute)


def execute(arguments: argparse.Namespace) -> int:
    check = _Check()
    files = dict.fromkeys(file for path in arguments.paths for file in check.files_at(path))
    names = check.lacking
    for file in files:
        with warnings.catch_warnings(action="ignore"):
            found = check.missing_in(file)
        for place, name in found:
            print(encodable(printable(f"{place}: {name}")))
    lacking = _count(len(names), "name") if names else "none of the PyTorch names"
    failures = [f" {_count(n, noun)} could not be read." for noun, n in check.failed.items() if n]
    print(
        f"glassgrad lacks {lacking} in {_count(check.read, 'file')}.", *failures, sep="", flush=True
    )
    if check.read and not names and not failures:
        _tell("Only names were checked. `glassgrad doctor SCRIPT` looks for mistakes in training.")
    return 2 if failures or not check.read else 1 if names else 0


class _Check:
    """Reads a program's files, and tells standard error of all that it does not read."""

    def __init__(self) -> None:
        self.read = 0
        self.lacking: set[str] = set()
        self.failed = {"folder": 0, "file": 0, "cell": 0}

    def files_at(self, path: Path) -> list[Path]:
        if not os.path.exists(path):
            raise UsageError(f"no such file or folder: {str(path)!r}")
        files = list(self._files_under(path)) if path.is_dir() else [path]
        if not files:
            raise UsageError(f"no Python files in {str(path)!r}")
        return files

    def _files_under(self, root: Path) -> Iterator[Path]:
        for folder, subfolders, names in os.walk(
            root, onerror=lambda error: self._fail("folder", error.filename, error)
        ):
            subfolders[:] = [name for name in sorted(subfolders) if _enters(Path(folder, name))]
            for file in (Path(folder, name) for name in sorted(names)):
                if file.suffix.lower() in _MIXED_SUFFIXES:
                    _pass_over(file, "it is neither plain Python nor a notebook")
                elif file.suffix.lower() not in _SUFFIXES and not _is_script(file):
                    continue
                elif file.name.startswith("."):
                    _pass_over(file, "it is hidden")
                elif os.path.exists(file) and not os.path.isfile(file):
                    _pass_over(file, "it is not a regular file")
                else:
                    yield file

    def missing_in(self, file: Path) -> list[tuple[str, str]]:
        """The place and the name of all that `file` uses and glassgrad lacks."""
        try:
            data = file.read_bytes()
            # A notebook's JSON may parse as a Python dict, which would pass with nothing checked.
            if file.suffix.lower() == ".ipynb" or (file.suffix != ".py" and data.startswith(b"{")):
                found = self._missing_in_notebook(file, data)
            else:
                tree = ast.parse(data, str(file))
                found = [(f"{file}:{line}", name) for line, name in self._findings(tree)]
        except _notebook.OtherLanguage as reason:
            _pass_over(file, reason)
            return []
        except _UNREADABLE as error:
            self._fail("file", file, error)
            return []
        self.read += 1
        return found

    def _missing_in_notebook(self, file: Path, data: bytes) -> list[tuple[str, str]]:
        whole = ast.Module([], [])  # The cells share their imports.
        places, starts, commands = [], [0], 0
        for number, text in _notebook.code_cells(data):
            place = f"{file}:cell {number}"
            try:
                tree, left_out = _notebook.parse_cell(text)
            except _notebook.OtherLanguage as reason:
                _pass_over(place, reason)
            except _UNREADABLE as error:
                self._fail("cell", place, error)
            else:
                whole.body += ast.increment_lineno(tree, starts[-1]).body
                places.append(place)
                starts.append(starts[-1] + len(text.splitlines()))
                commands += left_out
        if commands:
            _pass_over(file, _count(commands, "shell or magic command"))
        found = []
        for line, name in self._findings(whole):
            index = bisect.bisect_left(starts, line) - 1
            found.append((f"{places[index]}:{line - starts[index]}", name))
        return found

    def _findings(self, tree: ast.Module) -> list[tuple[int, str]]:
        found = missing_names(tree)
        self.lacking.update(name for _, name in found)
        for line, name, raises in placeholder_names(tree):
            found.append(
                (line, f"{name} (a placeholder: {'raises' if raises else 'does nothing'})")
            )
            if raises:
                self.lacking.add(name)
        return sorted(found)

    def _fail(self, kind: str, place: object, error: Exception) -> None:
        self.failed[kind] += 1
        if isinstance(error, SyntaxError):
            _tell(f"{place}:{error.lineno or 1}: cannot be parsed: {error.msg}")
        else:
            _tell(f"{place}: cannot be read: {getattr(error, 'strerror', None) or error}")


def _enters(folder: Path) -> bool:
    if any(os.path.exists(folder / mark) for mark in ("pyvenv.cfg", "conda-meta")):
        reason = "it is a virtual environment"
    elif folder.name.startswith("."):
        reason = "it is hidden"
    elif os.path.islink(folder):
        reason = "it is a link to a folder"
    else:
        return True
    if any(name.endswith(_SUFFIXES) for _, _, names in os.walk(folder) for name in names):
        _pass_over(folder, reason)
    return False


def _is_script(file: Path) -> bool:
    """Whether `file` has no suffix, and a first line that asks for Python."""
    if file.suffix or not os.path.isfile(file) or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as source:
        line = source.readline(200)
    return line.startswith(b"#!") and b"python" in line


def _pass_over(place: object, reason: object) -> None:
    _tell(f"{place}: not read: {reason}")


def _tell(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
