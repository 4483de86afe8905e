"""Running a row's script under each library, in alternating processes, and comparing them."""

import base64
import compileall
import importlib.util
import io
import json
import math
import os
import re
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
CACHE_VARIABLES = ("GLASSGRAD_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
MEMORY_FIGURES = ("peak_bytes", "extra_bytes", "growth_bytes")
# Over the first few steps, float32 rounding stays far below this.
LOSS_TOLERANCE = 2e-3
# An element of a call's result may be off by this share of the result's largest, or of 1.
RESULT_TOLERANCE = 2e-4
# These variants of a script run under glassgrad, and the others under PyTorch.
OUR_VARIANTS = ("products", "aligned", "float32", "alone")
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
    for round_number in range(options.rounds or row.rounds):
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
                notes.append(f"{name} did not run: {_cause(str(failure))}")
                del runs[name]
    return [
        _compare(row, case, {name: [run[case] for run in runs[name]] for name in runs}, notes)
        for case in runs["glassgrad"][0]
    ]


def _cause(errors):
    """The last exception in a process's error output, or else its last line."""
    return (re.findall(r"(?m)^[\w.]+(?:Error|Exception): .*", errors) or errors.splitlines())[-1]


def _commands(row, options):
    seconds = row.seconds if options.seconds is None else options.seconds
    flags = shlex.split(f"{row.flags} {row.odd * options.odd} {row.quick * options.quick}")
    turns = min(row.turns, 1) if options.quick else row.turns
    flags += ["--seconds", str(seconds), "--turns", str(turns), "--dtype", options.dtype]
    flags += ["--seed", str(options.seed)]
    if row.script == "calls" and options.calls:
        flags += ["--calls", options.calls]
    flags += shlex.split(options.flags)
    script = [str(WORKLOADS / f"{row.script}.py"), *flags]
    ours = [
        sys.executable,
        "-m",
        "glassgrad",
        "run",
        *["--compile"] * (row.compiled == "run"),
        *script,
    ]
    theirs = [sys.executable, *script]
    commands = {"glassgrad": [*ours, *["--compile-step"] * (row.compiled == "step")]}
    if row.torch_variant:
        commands["torch"] = [*theirs, "--variant", row.torch_variant]
    for peer in row.peers if options.peers else ():
        if peer != "jax":
            commands[peer] = [*(ours if peer in OUR_VARIANTS else theirs), "--variant", peer]
        else:
            commands[peer] = [sys.executable, str(WORKLOADS / "jax_peer.py"), row.script, *flags]
    return commands


def _turns(command, row, options):
    """Run a workload, yielding whenever it waits for its turn. Return its reports."""
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, str(options.threads))
    reports = []
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+") as errors:
        if row.cold_cache:
            environment |= dict.fromkeys(CACHE_VARIABLES, empty)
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
        "group": row.group,
        "sizes": reports["glassgrad"][0].get("sizes", {}),
        "target": row.target,
        "target_seconds": row.target_seconds,
        "memory": row.memory,
        "runs": {name: _summary(rounds) for name, rounds in reports.items()},
    }
    ours = result["runs"]["glassgrad"]
    differences = {
        name: _difference(reports["glassgrad"][0], rounds[0], row.loss_tolerance)
        for name, rounds in reports.items()
        if name not in ("glassgrad", "products")
    }
    result["disagree"] = [name for name in differences if differences[name]]
    result["notes"] = notes + [f"{differences[name]} under {name}" for name in result["disagree"]]
    has_results = ours["losses"] or "arrays" in reports["glassgrad"][0]
    result["compared"] = bool(differences and has_results)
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
    warm = {"seconds_to_warm": rounds[0].get("seconds_to_warm")}
    return {"seconds": statistics.median(times), "turns": times, "losses": losses, **warm, **memory}


def _difference(ours, theirs, loss_tolerance):
    """How two reports of one case disagree, or None."""
    if not all(
        math.isclose(mine, other, rel_tol=loss_tolerance or LOSS_TOLERANCE, abs_tol=1e-5)
        for mine, other in zip(ours["losses"], theirs["losses"], strict=True)
    ):
        return f"losses differ: {ours['losses']} here, {theirs['losses']}"
    return array_difference(_arrays(ours), _arrays(theirs))


def _arrays(report):
    if "arrays" not in report:
        return []
    return list(np.load(io.BytesIO(base64.b64decode(report["arrays"]))).values())


def array_difference(ours, theirs):
    """How two lists of arrays disagree, or None. Only floats may differ, and only by rounding."""
    forms = [[f"{array.dtype}{list(array.shape)}" for array in side] for side in (ours, theirs)]
    if forms[0] != forms[1]:
        return "results differ: {} here, {}".format(*map(", ".join, forms))
    for mine, other in zip(ours, theirs):
        if other.dtype.kind == "f":
            scale = np.abs(other).max(initial=1, where=np.isfinite(other))
            wrong = ~np.isclose(mine, other, rtol=0, atol=RESULT_TOLERANCE * scale)
        else:
            wrong = mine != other
        if wrong.any():
            count = f"{wrong.sum()} of {wrong.size} elements"
            return f"{count} differ, the first being {mine[wrong][0]} here, {other[wrong][0]}"
    return None
