"""`glassgrad check`: list the PyTorch names in a program that glassgrad lacks."""

from __future__ import annotations

import argparse
import ast
import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

from glassgrad.cli._program import Commands, UsageError
from glassgrad.compat._scan import missing_names


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "check",
        help="list the PyTorch names in a program that glassgrad lacks",
        description="List the PyTorch names that glassgrad lacks, without running the program. "
        "The exit status is 1 if there are any, and 2 if a file could not be read.",
    )
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="a script or a folder")
    parser.set_defaults(execute=execute)


def execute(arguments: argparse.Namespace) -> int:
    files = list(dict.fromkeys(file for path in arguments.paths for file in _python_files(path)))
    names: set[str] = set()
    unread = 0
    for file in files:
        try:
            tree = _parse(file)
        except (OSError, SyntaxError, ValueError, RecursionError, MemoryError) as error:
            print(_printable(_describe(file, error)), file=sys.stderr)
            unread += 1
            continue
        for line, name in missing_names(tree):
            print(_printable(f"{file}:{line}: {name}"))
            names.add(name)
    lacking = _count(len(names), "name") if names else "none of the PyTorch names"
    summary = f"glassgrad lacks {lacking} in {_count(len(files) - unread, 'file')}."
    skipped = f" {_count(unread, 'file')} could not be read." if unread else ""
    print(summary + skipped, flush=True)
    return 2 if unread else 1 if names else 0


def _python_files(path: Path) -> Iterator[Path]:
    if not os.path.exists(path):
        raise UsageError(f"no such file or folder: {str(path)!r}")
    if not path.is_dir():
        yield path
        return
    found = False
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".") and not os.path.exists(Path(folder, name, "pyvenv.cfg"))
        )
        for name in sorted(names):
            if name.endswith(".py") and not name.startswith("."):
                found = True
                yield Path(folder, name)
    if not found:
        raise UsageError(f"no Python files in {str(path)!r}")


def _parse(file: Path) -> ast.Module:
    if file.suffix == ".ipynb":
        # A notebook's JSON may parse as a Python dict, which would pass with nothing checked.
        raise ValueError("export the notebook first, with `jupyter nbconvert --to script`")
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(file.read_bytes(), str(file))


def _describe(file: Path, error: Exception) -> str:
    if isinstance(error, SyntaxError):
        return f"{file}:{error.lineno or 1}: cannot be parsed: {error.msg}"
    return f"{file}: cannot be read: {getattr(error, 'strerror', None) or error}"


def _printable(text: str) -> str:
    """`text`, with control characters, and any that the terminal lacks, spelled out."""
    encoding = sys.stdout.encoding or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
