"""`glassgrad run` as the launcher of a distributed job, and as one of its ranks."""

from __future__ import annotations

import os
import sys

from glassgrad._core.launchers import adopt_cluster_variables
from glassgrad.cli._program import Program, UsageError

_KIND_FLAGS = {"script": [], "module": ["-m"], "code": ["-c"]}


def start(program: Program, count: int, options: list[str]) -> int:
    """Run `program` as `count` local ranks."""
    if count < 1:
        raise UsageError(f"--nproc needs a positive number, not {count}")
    if program.kind == "script" and program.target == "-":
        raise UsageError("--nproc needs a file: ranks cannot share standard input")
    if os.name != "posix":
        raise UsageError("--nproc needs Linux or macOS; use your MPI library's mpiexec")
    from glassgrad.distributed._launch import launch

    words = [*options, *_KIND_FLAGS[program.kind], "--", program.target, *program.arguments]
    return launch([sys.executable, "-u", "-m", "glassgrad", "run", *words], count)


def run(program: Program) -> int:
    """Run `program` in this process, which some launcher may have started as a rank."""
    adopt_cluster_variables()
    status = program.run()
    if job := sys.modules.get("glassgrad.distributed._job"):  # Most programs never load it.
        job.note_exit_status(status)
    return status
