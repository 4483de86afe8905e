"""Runs the examples and the benchmark's programs under the doctor, and prints what is amiss."""

import contextlib
import io
import json
import runpy
import shlex
import sys
from pathlib import Path

from glassgrad import debug

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "benchmarks" / "workloads")]
EXAMPLES = {
    "digits": "--epochs 2",
    "cnn": "--epochs 1",
    "pinn": "--steps 12 --polish 4 --points 40",
    "recurrence": "--length 12 --steps 20",
    "simulation": "--steps 8 --length 20",
    "char_gpt": "--layers 1 --width 16 --context 8 --report 4 --sample 5 --steps 9",
}
# These time single calls, start other processes, or need another library.
LEFT_OUT = {"calls", "sweep", "imports", "workers", "first_digits_step"}
LEFT_OUT |= {"pretrained", "resnet18"}


def printed_by(path, flags):
    sys.argv[:] = [str(path), *shlex.split(flags)]
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")) as printed:
        runpy.run_path(str(path), run_name="__main__")
    printed.seek(0)
    return printed.read().splitlines()


def verdict(path, flags):
    with debug.doctor(quiet=True) as doctor:
        lines = printed_by(path, flags)
    report = json.loads(doctor.to_json())
    amiss = [f"{each['title']}: {each['evidence']}" for each in report["findings"]]
    return amiss + [gap for gap in report["not_checked"] if "it met" in gap], lines


def losses(lines):
    return [json.loads(line)["losses"] for line in lines]


verdicts = {
    f"examples/{name}": verdict(ROOT / "examples" / f"{name}.py", flags)[0]
    for name, flags in EXAMPLES.items()
}
for row in runpy.run_path(str(ROOT / "benchmarks" / "catalog.py"))["ROWS"]:
    if row.script not in LEFT_OUT and not row.compiled and row.clock == "step":
        if not row.name.startswith("doctor"):
            path = ROOT / "benchmarks" / "workloads" / f"{row.script}.py"
            flags = f"{row.flags} {row.quick} --seconds 0 --steps 3"
            amiss, lines = verdict(path, flags)
            if losses(lines) != losses(printed_by(path, flags)):
                amiss.append("its numbers changed")
            verdicts[row.name] = amiss
print(json.dumps(verdicts))
