"""Running test programs as real ranks on this machine."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import glassgrad

PROGRAMS = Path(__file__).parent.parent / "distributed" / "programs"
GLASSGRAD = [sys.executable, "-m", "glassgrad"]
ENVIRONMENT = os.environ | {
    "PYTHONPATH": str(Path(glassgrad.__file__).parent.parent),
    "UCX_TLS": "self,sm",
    "FI_PROVIDER": "tcp",
    "FI_TCP_IFACE": "lo",
}
for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "PYTHONUNBUFFERED", "MASTER_ADDR"):
    ENVIRONMENT.pop(name, None)


def finish(command, seconds=120):
    """Run `command` to its end. A hang fails the test."""
    with subprocess.Popen(
        list(map(str, command)),
        env=ENVIRONMENT,
        text=True,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            out, err = process.communicate(timeout=seconds)
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()
    return subprocess.CompletedProcess(command, process.returncode, out, err)


def run_ranks(count, *words):
    return finish([*GLASSGRAD, "run", "--nproc", count, *words])


def checks_in(program):
    """The names of the `check_` functions in a program, which this process cannot import."""
    lines = (PROGRAMS / program).read_text().splitlines()
    return [line[4:].partition("(")[0] for line in lines if line.startswith("def check_")]
