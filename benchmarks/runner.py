"""Running a row's script under each library, in alternating processes, and comparing them."""

import compileall
import importlib.util
import json
import math
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

WORKLOADS = Path(__file__).parent / "workloads"
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
MEMORY_FIGURES = ("peak_bytes", "extra_bytes", "growth_bytes")
# Over the first few steps, float32 rounding stays far below this.
LOSS_TOLERANCE = 2e-3
# After a turn, so that one library's spinning threads do not slow the next.
SETTLING_SECONDS = 0.02


class Failure(Exception):
    """A workload did not finish."""


def compile_sources():
    """Write glassgrad's bytecode, as pip has PyTorch's, so that neither import has to compile."""
    for folder in importlib.util.find_spec("glassgrad").submodule_search_locations:
        compileall.compile_dir(folder, quiet=1)


def run_row(row, options):
    """One result for each case of `row`."""
    commands = _commands(row, options)
    runs = {name: [] for name in commands}
    notes = []
    for round_number in range(options.rounds):
        # Whoever runs second finds the machine warmer, so the order alternates.
        order = list(runs)[:: -1 if round_number % 2 else 1]
        waiting = [(name, _turns(commands[name], row, options)) for name in order]
        while waiting:
            name, turns = waiting.pop(0)
            try:
                next(turns)
                waiting.append((name, turns))
            except StopIteration as finished:
                runs[name].append(finished.value)
            except Failure as failure:
                if name in ("glassgrad", "torch"):
                    raise Failure(f"{row.name} under {name}: {failure}") from None
                notes.append(f"{name}: {str(failure).splitlines()[-1]}")
                del runs[name]
    return [
        _compare(row, case, {name: [run[case] for run in runs[name]] for name in runs}, notes)
        for case in runs["glassgrad"][0]
    ]


def _commands(row, options):
    seconds = row.seconds if options.seconds is None else options.seconds
    flags = shlex.split(f"{row.flags} {row.odd * options.odd} {row.quick * options.quick}")
    flags += ["--seconds", str(seconds), "--turns", str(row.turns), "--dtype", options.dtype]
    flags += shlex.split(options.flags)
    script = [str(WORKLOADS / f"{row.script}.py"), *flags]
    ours = [sys.executable, "-m", "glassgrad", "run", *script]
    theirs = [sys.executable, *script]
    commands = {"glassgrad": ours}
    if row.torch_variant:
        commands["torch"] = [*theirs, "--variant", row.torch_variant]
    for peer in row.peers if options.peers else ():
        if peer != "jax":
            commands[peer] = [*(ours if peer == "products" else theirs), "--variant", peer]
        elif importlib.util.find_spec("jax"):
            commands[peer] = [sys.executable, str(WORKLOADS / "jax_peer.py"), row.script, *flags]
    return commands


def _turns(command, row, options):
    """Run a workload, yielding whenever it waits for its turn. Return its reports."""
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(options.threads))
    reports = []
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as errors:
        if row.cold_cache:
            environment["GLASSGRAD_CACHE_DIR"] = empty
        launched = time.time()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}
        with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
            try:
                while line := _next_line(process, options.timeout):
                    if line.strip():
                        reports.append(json.loads(line))
                        continue
                    time.sleep(SETTLING_SECONDS)
                    yield
                    print(file=process.stdin, flush=True)
                process.wait()
            finally:
                process.kill()
        if process.returncode:
            errors.seek(0)
            raise Failure(errors.read().strip() or f"exit status {process.returncode}")
    for report in reports:
        if (report["library"] == "glassgrad") != (command[1] == "-m"):
            raise Failure(f"`import torch` gave {report['library']}")
        if row.clock == "launch":
            report["turns"] = [report["first_step_at"] - launched]
    return {report["case"]: report for report in reports}


def _next_line(process, timeout):
    watchdog = threading.Timer(timeout, process.kill)
    watchdog.start()
    try:
        line = process.stdout.readline()
        if watchdog.finished.is_set() or not watchdog.is_alive():
            raise Failure(f"silent for {timeout:g} s")
        return line
    finally:
        watchdog.cancel()


def _compare(row, case, reports, notes):
    result = {
        "name": f"{row.name} {case}".strip(),
        "target": row.target,
        "memory": row.memory,
        "runs": {name: _summary(rounds) for name, rounds in reports.items()},
        "notes": notes,
    }
    ours = result["runs"]["glassgrad"]
    result["disagree"] = [
        name
        for name, run in result["runs"].items()
        if name not in ("glassgrad", "products") and not _agree(ours["losses"], run["losses"])
    ]
    if theirs := result["runs"].get("torch"):
        ratios = [mine / other for mine, other in zip(ours["turns"], theirs["turns"])]
        result["time_ratio"] = statistics.median(ratios)
        result["time_ratio_range"] = np.percentile(ratios, [25, 75]).tolist()
        if row.memory and theirs[row.memory]:
            result["memory_ratio"] = ours[row.memory] / theirs[row.memory]
    return result


def _summary(rounds):
    times = [seconds for report in rounds for seconds in report["turns"]]
    memory = {key: statistics.median(r.get(key, 0) for r in rounds) for key in MEMORY_FIGURES}
    losses = rounds[0]["losses"]
    return {"seconds": statistics.median(times), "turns": times, "losses": losses, **memory}


def _agree(ours, theirs):
    return all(
        math.isclose(mine, other, rel_tol=LOSS_TOLERANCE, abs_tol=1e-5)
        for mine, other in zip(ours, theirs, strict=True)
    )
