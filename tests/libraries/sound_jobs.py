"""Runs the libraries' jobs and examples under the doctor, and prints what is amiss in each."""

import functools
import json
import runpy
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests"))

from libraries.tutorials_program import jobs_of, run  # noqa: E402
from parity import vision_program  # noqa: E402
from parity.training import with_torchmetrics  # noqa: E402

from glassgrad import debug  # noqa: E402


def example(name, *flags):
    sys.argv[1:] = flags
    runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")


JOBS = jobs_of("families") | jobs_of("recipes") | jobs_of("further") | with_torchmetrics.CASES
for name in "timm_training kornia_widely captum_widely torchvision timm kornia captum".split():
    JOBS[name] = getattr(vision_program, f"use_{name}")
JOBS["gpt2"] = functools.partial(example, "gpt2.py", "--tokens", "3")
JOBS["fine_tune"] = functools.partial(example, "fine_tune.py", "--steps", "7", "--length", "8")

verdicts = {}
for name in sys.argv[1:] or JOBS:
    with debug.doctor(quiet=True) as doctor:
        run(JOBS[name])
    report = json.loads(doctor.to_json())
    verdicts[name] = [f"{f['title']}: {f['evidence']} {f['location']}" for f in report["findings"]]
    verdicts[name] += [gap for gap in report["not_checked"] if "it met" in gap]
print(f"\n{json.dumps(verdicts)}")
