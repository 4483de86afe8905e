"""A user's file passes strict mypy with real types."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import glassgrad as gg

PROGRAM = Path(__file__).with_name("user_program.py")


def test_it_passes_strict_mypy_without_our_settings(tmp_path):
    # On the path, glassgrad counts as an installed package, which needs its `py.typed`.
    environment = os.environ | {"PYTHONPATH": str(Path(gg.__file__).parents[1]), "MYPYPATH": ""}
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", str(PROGRAM)]

    checked = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_it_runs():
    program = runpy.run_path(str(PROGRAM), run_name="__main__")

    assert program["accuracy"](gg.eye(2), gg.tensor([0, 0])) == 0.5
