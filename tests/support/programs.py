"""Running whole programs, in processes of their own."""

import os
import subprocess
import sys
from pathlib import Path

import glassgrad

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"


def python(*arguments, check=False, **options):
    """Run `python ARGUMENTS` on the glassgrad that these tests import."""
    source = str(Path(glassgrad.__file__).parents[1])
    inherited = [p for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if "_shim" not in p]
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=os.environ
        | {
            "PYTHONPATH": os.pathsep.join(filter(None, [source, *inherited])),
            "PYTHONIOENCODING": "utf-8",
        },
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        **options,
    )
    assert not (check and done.returncode), done.stdout + done.stderr
    return done


def command(*arguments, **options):
    """Run `glassgrad ARGUMENTS`."""
    return python("-m", "glassgrad", *arguments, **options)


def run(*arguments, **options):
    """What `glassgrad run ARGUMENTS` prints. It must succeed."""
    return command("run", *arguments, check=True, **options).stdout


# `-W` cannot name the category: Python reads that option before it can import NumPy.
_WARNINGS_AS_ERRORS = """
import sys, warnings, glassgrad.cli
warnings.simplefilter("error", glassgrad.GradientWarning)
sys.exit(glassgrad.cli.main())
"""


def run_quietly(*arguments, **options):
    """As `run`, with each `GradientWarning` an error."""
    return python("-c", _WARNINGS_AS_ERRORS, "run", *arguments, check=True, **options).stdout
