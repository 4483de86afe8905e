"""Writes the generated files: `python -m tools.generate`, or `--check` to compare them."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tools.table import PACKAGE, SOURCE, DeclarationError

ROOT = SOURCE.parent


def tidied(files: dict[Path, str]) -> dict[Path, str]:
    """The files as ruff leaves them: formatted, with their imports sorted and pruned."""
    with tempfile.TemporaryDirectory() as scratch:
        copies = {path: Path(scratch, path.relative_to(ROOT)) for path in files}
        for path, copy in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_text(files[path], encoding="utf-8")
        options = ["--quiet", "--no-cache", "--config", str(ROOT / "pyproject.toml"), scratch]
        fix = ["check", "--select", "I,F401,F811,UP034", "--fix-only"]
        for command in (fix, ["format"]):
            subprocess.run([sys.executable, "-m", "ruff", *command, *options], check=True, cwd=ROOT)
        return {path: copy.read_text(encoding="utf-8") for path, copy in copies.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing; fail if out of date")
    check = parser.parse_args().check
    files: dict[Path, str] = {}
    try:
        for writer in pkgutil.iter_modules([str(Path(__file__).parent)]):
            if writer.name.startswith("generate_"):
                files |= importlib.import_module(f"tools.{writer.name}").files()
    except DeclarationError as error:
        sys.exit(str(error))
    files = tidied(files)
    obsolete = [path for path in PACKAGE.glob("**/generated/*.py*") if path not in files]
    changed = [p for p, text in files.items() if not p.exists() or p.read_text("utf-8") != text]
    if check:
        for path in obsolete + changed:
            print(f"{path.relative_to(ROOT)} is out of date: run `python -m tools.generate`")
        return int(bool(obsolete or changed))
    for path in obsolete:
        path.unlink()
    for path in changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(files[path], encoding="utf-8", newline="\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
