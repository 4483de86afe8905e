"""Runs a release's own tests, examples and documented examples on today's source.

    python -m tools.released [PYTEST_ARGUMENTS]

It takes them from git. A test is skipped when it uses something imported from a private module.
`tests/released/excepted.toml` lists the tests that must now fail, with the reasons.
"""

from __future__ import annotations

import ast
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

COMMIT = "3f359e3"
ROOT = Path(__file__).parents[1]
TAKEN = ("tests", "examples", "benchmarks", "docs", "README.md", "pyproject.toml")
# These test private modules, or need the release's tools, PyTorch or a GPU.
LEFT_OUT = ("cuda", "docs/test_docstrings.py", "kernels", "parity", "test_public_surface.py")


def without_private_imports(source: str) -> str:
    """`source` with a stand-in for each name that its top level imports from a private module."""
    lines = source.split("\n")
    for node in ast.parse(source).body:
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("glassgrad._"):
            names = " = ".join(alias.asname or alias.name for alias in node.names)
            first, last = node.lineno - 1, node.end_lineno or node.lineno
            lines[first:last] = [""] * (last - first)
            lines[first] = f"{names} = __import__('release_plugin').Private({node.module!r})"
    return "\n".join(lines)


def unpack(folder: Path) -> None:
    command = ["git", "archive", COMMIT, *TAKEN, *(f":!tests/{path}" for path in LEFT_OUT)]
    archive = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
    for path in (folder / "tests").rglob("*.py"):
        if path.parent.name != "programs":  # those run without pytest
            source = path.read_text(encoding="utf-8")
            path.write_text(without_private_imports(source), encoding="utf-8")
    for name in ("release_plugin.py", "excepted.toml"):
        shutil.copy(ROOT / "tests" / "released" / name, folder / "tests")


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        unpack(Path(folder))
        command = [sys.executable, "-m", "pytest", "-p", "release_plugin", *sys.argv[1:]]
        return subprocess.run(command, cwd=folder, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
